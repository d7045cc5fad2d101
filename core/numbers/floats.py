"""C's `float`, IEEE 754 binary32. Its values are numbered in order: +0 is 0, and -0 is -1."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from fractions import Fraction

from galactics.core.errors import BadInput

FRACTION_BITS = 23
LEAST_EXPONENT = -126  # of a normal number
_COUNT = 0x7F800000  # of the finite ones of each sign


@dataclass(frozen=True)
class FloatType:
    bits = 32
    signed = is_float = True
    rust = "f32"

    def __str__(self) -> str:
        return "float"


def line(n: int) -> tuple[Fraction, int]:
    """Throughout the binade of number n, the value is step * (n - origin). Gives both."""
    field = max((n if n >= 0 else ~n) >> FRACTION_BITS, 1) - 1
    origin = field << FRACTION_BITS
    return Fraction(2) ** (field + LEAST_EXPONENT - FRACTION_BITS), origin if n >= 0 else ~origin


def value(n: int) -> Fraction:
    step, origin = line(n)
    return step * (n - origin)


def between(lower: Fraction, upper: Fraction) -> tuple[int, int]:
    """The first and the last in an interval. One that starts at 0 leaves out -0."""
    numbers = range(-_COUNT, _COUNT)
    if max(-lower, upper) > 2**128:
        raise BadInput("the interval does not fit the input type float")
    first = bisect_left(numbers, lower, key=value) - _COUNT + (lower == 0)
    last = bisect_right(numbers, upper, key=value) - _COUNT - 1
    if first > last:
        raise BadInput("the interval holds no float")
    return first, last
