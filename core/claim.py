"""A precision claim about a polynomial or about compiled C."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from galactics.core.errors import BadInput
from galactics.core.problem import ErrorKind
from galactics.core.schema import FORMAT, Format, Identifier, Keyword, Model, Text

MAX_COEFFICIENTS = 513


class CompiledFunction(Model):
    source: str
    symbol: Identifier
    input: Text
    output: Text
    output_scale: Text = "1"
    input_scale: Text = "1"
    include_dirs: tuple[str, ...] = ()
    defines: dict[Identifier, bool | Text] = Field(default_factory=dict)
    arguments: tuple[Text, ...] = ("input",)


class Claim(Model):
    format: Format = FORMAT
    function: Text
    interval: tuple[Text, Text]
    error: Annotated[ErrorKind, Keyword] = "relative"
    bits: Text
    coefficients: tuple[Text, ...] | None = None
    c: CompiledFunction | None = None

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if (self.coefficients is None) == (self.c is None):
            raise BadInput("a claim has either `coefficients` or a [c] table")
        if self.coefficients is not None and not 1 <= len(self.coefficients) <= MAX_COEFFICIENTS:
            raise BadInput(f"a claim has from 1 to {MAX_COEFFICIENTS} coefficients")
        return self
