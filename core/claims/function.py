"""A precision claim about a polynomial or about compiled C."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from galactics.core.errors import BadInput
from galactics.core.numbers.problem import ErrorKind
from galactics.core.storage.schema import FORMAT, Format, Identifier, Keyword, Model, Text

MAX_COEFFICIENTS = 513


def _as_list(value: object) -> object:
    if value == []:
        raise ValueError("it must name at least one file")
    return [value] if isinstance(value, str) else value


class CompiledFunction(Model):
    source: Annotated[tuple[str, ...], BeforeValidator(_as_list)]
    symbol: Text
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
    error: Annotated[Literal[ErrorKind, "ulp"], Keyword] = "relative"
    bits: Text | None = None
    ulps: Text | None = None
    coefficients: tuple[Text, ...] | None = None
    c: CompiledFunction | None = None

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if (self.coefficients is None) == (self.c is None):
            raise BadInput("a claim has either `coefficients` or a [c] table")
        if self.error == "ulp" and (self.c is None or self.ulps is None or self.bits is not None):
            raise BadInput(
                'error = "ulp" is for a claim about code, with `ulps` in place of `bits`'
            )
        if self.error != "ulp" and self.ulps is not None:
            raise BadInput('`ulps` needs error = "ulp"')
        if self.error != "ulp" and self.bits is None:
            raise BadInput("bits is missing")
        if self.coefficients is not None and not 1 <= len(self.coefficients) <= MAX_COEFFICIENTS:
            raise BadInput(f"a claim has from 1 to {MAX_COEFFICIENTS} coefficients")
        return self
