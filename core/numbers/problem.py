"""A function on an interval, and the kind of error by which an approximation is judged."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from galactics.core.errors import BadInput
from galactics.core.numbers.expression import Expression, number, parse
from galactics.core.numbers.numeric import constant, log2, value_of

ErrorKind = Literal["relative", "absolute", "complement"]
Verdict = Literal["holds", "fails", "undecided"]

# How a figure was found.
PROVED, EXHAUSTED, SAMPLED = "proved", "checked on every input", "sampled"

MAX_BITS = 512
_MAX_END_BITS = 1024


@dataclass(frozen=True)
class Problem:
    """The error of P at x is |P(x) - function(x)| / |weight(x)|."""

    function: Expression
    lower: Expression
    upper: Expression
    error: ErrorKind = "relative"
    name: str = "the function"

    @classmethod
    def parse(cls, function: str, interval: tuple[str, str], error: ErrorKind) -> "Problem":
        lower, upper = (constant(end, "the interval's end") for end in interval)
        start, stop = value_of(lower), value_of(upper)
        shown = f"the interval [{interval[0]}, {interval[1]}]"
        if start > stop:
            raise BadInput(f"{shown} is reversed: its lower end comes first")
        if start == stop:
            raise BadInput(f"{shown} is a single point")
        if max(-start, stop, 1 / (stop - start)) > 2**_MAX_END_BITS:
            raise BadInput(f"{shown} is too wide or too narrow (the limit is 2^{_MAX_END_BITS})")
        name = " ".join(function.split())
        problem = cls(parse(function, "the function"), lower, upper, error, name)
        if problem.weight.integer == 0:
            raise BadInput(f"the {error} error of {name} is undefined. Use absolute error.")
        return problem

    @property
    def weight(self) -> Expression:
        if self.error == "absolute":
            return number(1)
        return self.function if self.error == "relative" else number(1) - self.function


def check_bits(bits: Fraction, most: int = MAX_BITS) -> None:
    """A count below 1 is nearly always the error itself, or its logarithm, written by mistake."""
    if 1 <= bits <= most:
        return
    meant = round(-log2(bits), 2) if 0 < bits < 1 else -bits
    hint = ""
    if 1 <= meant <= most:
        hint = f"; for an error of 2^-{float(meant):g}, write {float(meant):g}"
    raise BadInput(f"bits must be from 1 to {most}{hint}")
