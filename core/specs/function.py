"""What a user can ask of one function: a polynomial, or code between two fixed-point formats."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import gmpy2
from pydantic import AfterValidator, model_validator

from galactics.core.errors import BadInput
from galactics.core.numbers.fixed_point import FixedPoint
from galactics.core.numbers.numeric import (
    constant,
    decimal,
    evaluate,
    to_fraction,
    value_of,
    whole,
    working,
)
from galactics.core.numbers.polynomial import Term, is_dyadic
from galactics.core.numbers.problem import MAX_BITS, ErrorKind, Problem, check_bits
from galactics.core.specs.spec import (
    MAX_DEGREE,
    MAX_WIDTH,
    FixedPointText,
    Method,
    Name,
    Parity,
    Spec,
    StoredSpec,
    unless,
)
from galactics.core.storage.schema import FORMAT, Integer, Keyword, Text

Optimize = Literal["speed", "size"]

REDUCED_FORMAT = 2
"""That of a function with range reduction and a shape. At format 1 it is plain polynomials on
64-bit words, which is what a request for a given degree, or for AVX2 lanes, still gets."""
# The keys that describe a polynomial, and so leave the search no choice of plan.
_OF_A_POLYNOMIAL = ("degree", "coefficient_bits", "parity", "fix")


class PolynomialSpec(StoredSpec):
    """A polynomial: of the least degree that reaches `bits`, or the best of its `degree`."""

    function: Text
    interval: tuple[Text, Text]
    error: Annotated[ErrorKind, Keyword] = "relative"
    bits: Text | None = None
    degree: Integer | None = None
    coefficient_bits: Integer | None = None
    parity: Annotated[Parity, Keyword] | None = None
    fix: tuple[Text, ...] = ()
    method: Annotated[Method, Keyword] = "best"

    @model_validator(mode="after")
    def _well_posed(self) -> Self:
        _ = self.problem, self.fixed
        self._check_one_aim()
        # A stored spec may have less than one bit. `check_request` refuses that in a new one.
        if self.bits_value is not None and not 0 < self.bits_value <= MAX_BITS:
            check_bits(self.bits_value)
        if self.coefficient_bits is not None and not 1 <= self.coefficient_bits <= MAX_WIDTH:
            raise BadInput(f"coefficient bits must be from 1 to {MAX_WIDTH}")
        least = max([self.parity == "odd", *self.fixed])
        most = MAX_DEGREE * (2 if self.parity else 1) - (self.parity == "odd")
        if self.degree is not None and not least <= self.degree <= most:
            raise BadInput(f"the degree must be from {least:d} to {most} for this shape")
        return self

    def _check_one_aim(self) -> None:
        if (self.bits is None) == (self.degree is None):
            raise BadInput("give either bits or a degree")

    def check_request(self) -> None:
        if self.bits_value is not None:
            check_bits(self.bits_value)

    @property
    def problem(self) -> Problem:
        return Problem.parse(self.function, self.interval, self.error)

    @property
    def bits_value(self) -> Fraction | None:
        return None if self.bits is None else value_of(constant(self.bits, "bits"))

    @property
    def fixed(self) -> dict[int, Fraction]:
        """The entries POWER=VALUE of `fix`."""
        fixed: dict[int, Fraction] = {}
        for text in self.fix:
            left, equals, right = text.partition("=")
            if not equals:
                raise BadInput(f"a fixed coefficient is written POWER=VALUE, not {text!r}")
            power, value = whole(left, "the power"), constant(right, "the fixed coefficient")
            if not 0 <= power < MAX_DEGREE or power in fixed:
                raise BadInput(f"fixed powers must differ, and lie from 0 to {MAX_DEGREE - 1}")
            if value.op != "number" or not is_dyadic(value.value):
                raise BadInput(f"the fixed coefficient {right} is no integer times a power of two")
            if abs(Term.of(power, value.value).mantissa) >> (self.coefficient_bits or MAX_WIDTH):
                raise BadInput(f"the fixed coefficient {right} is wider than the width allowed")
            fixed[power] = value.value
        return fixed


class FunctionSpec(PolynomialSpec, Spec):
    """C for one function, from a fixed-point input to a fixed-point output."""

    format: Integer = FORMAT
    kind: Literal["function"] = "function"
    name: Name = "approximation"
    input: FixedPointText
    output: FixedPointText
    ulps: Text | None = None
    optimize: Annotated[Optimize, Keyword, AfterValidator(unless("speed"))] | None = None
    public_input: Annotated[bool, AfterValidator(unless(False))] | None = None

    @model_validator(mode="before")
    @classmethod
    def _defaults(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        latest = FORMAT if _plain_because(data) else REDUCED_FORMAT
        return {"format": latest, "error": "absolute" if "ulps" in data else "relative", **data}

    def _check_one_aim(self) -> None:
        if [self.bits, self.degree, self.ulps].count(None) != 2:
            raise BadInput("give either bits or a degree, or else ulps")

    @model_validator(mode="after")
    def _fits_its_format(self) -> Self:
        if not FORMAT <= self.format <= REDUCED_FORMAT:
            cause = f"this release reads up to format {REDUCED_FORMAT}, not {self.format}"
            raise BadInput(f"{cause}; upgrade galactics", "format")
        if self.ulps_value is not None and not 0 < self.ulps_value <= 2**256:
            raise BadInput("it must be above 0, and at most 2^256", "ulps")
        if self.ulps and self.error != "absolute":
            raise BadInput(f"ulps are an absolute error; for a {self.error} one, give bits")
        plain = _plain_because(self.to_json())
        if self.is_reduced and plain:
            raise BadInput(f"format {REDUCED_FORMAT} does not go with {plain}")
        if not self.is_reduced and (needs := self.needs_reduction):
            raise BadInput(f"{needs} does not go with {plain or 'format 1'}; leave one of them out")
        return self

    @property
    def is_reduced(self) -> bool:
        return self.format == REDUCED_FORMAT

    @property
    def is_wide(self) -> bool:
        return max(self.input_format.type.bits, self.output_format.type.bits) > 64

    @property
    def needs_reduction(self) -> str | None:
        """What in the request only the latest format can give, if anything."""
        if self.is_wide:
            return "a word of more than 64 bits"
        return next((k for k in ("ulps", "optimize", "public_input") if getattr(self, k)), None)

    @property
    def ulps_value(self) -> Fraction | None:
        return None if self.ulps is None else value_of(constant(self.ulps, "ulps"))

    @model_validator(mode="after")
    def _fits_formats(self) -> Self:
        first, last = self.inputs
        kind = self.input_format.type
        if first >= last:
            raise BadInput(f"the interval holds fewer than two values of the format {self.input}")
        if first < kind.least or last > kind.most:
            unit = self.input_format.unit
            ends = (decimal(end * unit, 40) for end in (kind.least, kind.most + 1))
            raise BadInput(
                f"the interval does not fit the input format {self.input_format}, "
                f"which goes from {' to '.join(ends)}"
            )
        form = self.output_format
        for value in () if self.ulps else (min(self.samples), max(self.samples)):
            if not form.type.least - 1 <= value / form.unit <= form.type.most + 1:
                raise BadInput(
                    f"{self.function} reaches {decimal(value, 6)}, which {form} cannot hold. "
                    "Give the output more whole bits, or ask in ulps, and the result saturates."
                )
        return self

    @cached_property
    def samples(self) -> list[Fraction]:
        """The function at evenly spaced inputs, and at and beside 0, wherever it is defined."""
        (first, last), unit, function = self.inputs, self.input_format.unit, self.problem.function
        points = {first + (last - first) * k // 256 for k in range(257)}
        points |= {min(max(first, n), last) for n in (-1, 0, 1)}
        with working(256):
            values = [evaluate(function, gmpy2.mpfr(n * unit)) for n in points]
        return [to_fraction(value) for value in values if gmpy2.is_finite(value)] or [Fraction(0)]

    @property
    def input_format(self) -> FixedPoint:
        return FixedPoint.parse(self.input, signed=value_of(self.problem.lower) < 0)

    @property
    def output_format(self) -> FixedPoint:
        return FixedPoint.parse(self.output, signed=min(self.samples) < 0)

    @property
    def inputs(self) -> tuple[int, int]:
        """The first and last input. [-1, 1] in int32_t:Q31 stops one short of 1, as usual."""
        problem, form = self.problem, self.input_format
        last = math.floor(value_of(problem.upper) / form.unit)
        return math.ceil(value_of(problem.lower) / form.unit), last - (last == form.type.most + 1)


def _plain_because(data: Mapping[str, Any]) -> str | None:
    """The key of a request that asks for plain polynomials, if there is one."""
    for key, value in (("method", "sobolev"), ("target", "avx2")):
        if str(data.get(key)).strip().lower() == value:
            return f"the {key} {value}"
    return next((key for key in _OF_A_POLYNOMIAL if data.get(key) not in (None, [], ())), None)
