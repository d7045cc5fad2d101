"""A claim about a polynomial or about compiled code, as its file states it."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from galactics.core.errors import BadInput
from galactics.core.numbers.problem import ErrorKind
from galactics.core.storage.schema import (
    FORMAT,
    Format,
    Identifier,
    Integer,
    Keyword,
    Model,
    Text,
)

MAX_COEFFICIENTS = 513
MAX_VARIABLES = 8
MAX_EXACT_POINTS = 1024
EVERY_INPUT = ""
"""The key of a setting that is given once for all of the inputs."""

Shape = Literal["increasing", "decreasing", "odd", "even", "nonnegative", "positive"]
Error = Literal[ErrorKind, "ulp", "exact"]


def weighing(error: Error) -> ErrorKind:
    """An error in ulps, or an exact one, is absolute, in units of the output."""
    return "absolute" if error == "ulp" or error == "exact" else error


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _files(value: object) -> object:
    if value == []:
        raise ValueError("it must name at least one file")
    return _as_list(value)


def _as_table(value: object) -> object:
    return value if isinstance(value, dict) else {EVERY_INPUT: value}


ByInput = Annotated[dict[str, Text], BeforeValidator(_as_table)]


class SourceCode(Model):
    """Where a function or a table is, and how its files are compiled."""

    source: Annotated[tuple[str, ...], BeforeValidator(_files)]
    symbol: Text
    include_dirs: tuple[str, ...] = ()
    defines: dict[Identifier, bool | Text] = Field(default_factory=dict)
    flags: tuple[str, ...] = ()


class CompiledFunction(SourceCode):
    input: ByInput = Field(default_factory=dict)
    output: Text | None = None
    output_scale: Text = "1"
    input_scale: ByInput = Field(default_factory=dict)
    arguments: tuple[Text, ...] | None = None


class Claim(Model):
    format: Format = FORMAT
    function: Text
    interval: tuple[Text, Text] | None = None
    inputs: dict[str, tuple[Text, Text]] | None = None
    error: Annotated[Error, Keyword] = "relative"
    bits: Text | None = None
    ulps: Text | None = None
    modulus: Integer | None = None
    range: tuple[Text, Text] | None = None
    shape: Annotated[tuple[Annotated[Shape, Keyword], ...], BeforeValidator(_as_list)] = ()
    exact_at: Annotated[tuple[ByInput, ...], BeforeValidator(_as_list)] = ()
    coefficients: tuple[Text, ...] | None = None
    c: CompiledFunction | None = None

    @property
    def weighing(self) -> ErrorKind:
        return weighing(self.error)

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if (self.coefficients is None) == (self.c is None):
            raise BadInput("a claim has either `coefficients` or a [c] table")
        if self.coefficients is not None and not 1 <= len(self.coefficients) <= MAX_COEFFICIENTS:
            raise BadInput(f"a claim has from 1 to {MAX_COEFFICIENTS} coefficients")
        for key in ("inputs", "modulus", "range", "shape", "exact_at"):
            if self.c is None and key in self.model_fields_set:
                raise BadInput(f"`{key}` is for a claim about code")
        return self

    @model_validator(mode="after")
    def _one_domain(self) -> Self:
        if self.interval is None and self.inputs is None:
            raise BadInput("interval is missing")
        if self.interval is not None and self.inputs is not None:
            raise BadInput("a claim has either `interval` or an [inputs] table")
        if self.inputs is not None and not 1 <= len(self.inputs) <= MAX_VARIABLES:
            raise BadInput(f"[inputs] has from 1 to {MAX_VARIABLES} variables")
        if len(self.exact_at) > MAX_EXACT_POINTS:
            raise BadInput(f"exact_at has at most {MAX_EXACT_POINTS} entries")
        return self

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        if self.error == "ulp" and (self.c is None or self.ulps is None or self.bits is not None):
            raise BadInput(
                'error = "ulp" is for a claim about code, with `ulps` in place of `bits`'
            )
        if self.error == "exact" and (self.c is None or self.bits is not None):
            raise BadInput('error = "exact" is for a claim about code, and has no `bits`')
        if self.error != "ulp" and self.ulps is not None:
            raise BadInput('`ulps` needs error = "ulp"')
        if self.error != "exact" and self.modulus is not None:
            raise BadInput('`modulus` needs error = "exact"')
        if self.error not in ("ulp", "exact") and self.bits is None:
            raise BadInput("bits is missing")
        return self
