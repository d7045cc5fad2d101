"""C's `float` and `double`, which are IEEE 754's binary32 and binary64.

The values of a type are numbered in order: +0 is 0, and -0 is -1. A range of floats is thus a range
of integers, and the infinities and NaNs lie beyond its `least` and `most`.
"""

import struct
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from gmpy2 import mpq

from galactics.core.errors import BadInput

Rational = Any
"""An `int`, a `Fraction` or one of gmpy2's `mpq`."""

_LAYOUTS = {32: struct.Struct("<f"), 64: struct.Struct("<d")}


def power_of_two(exponent: int) -> Rational:
    return mpq(1 << exponent) if exponent >= 0 else mpq(1, 1 << -exponent)


def nearest_integer(value: Rational) -> int:
    """A tie goes to the even one."""
    rounded = round(value)
    return int(rounded)  # from gmpy2's own type


def binade(value: Rational) -> int:
    """The floor of log2 of a positive number."""
    guess = int(value.numerator.bit_length() - value.denominator.bit_length())
    return guess if value >= power_of_two(guess) else guess - 1


@dataclass(frozen=True)
class FloatType:
    bits: int
    signed = is_float = True

    def __str__(self) -> str:
        return "float" if self.bits == 32 else "double"

    @property
    def rust(self) -> str:
        return f"f{self.bits}"

    @property
    def fraction_bits(self) -> int:
        return 23 if self.bits == 32 else 52

    @property
    def least_exponent(self) -> int:
        """That of the least normal number."""
        return -126 if self.bits == 32 else -1022

    @property
    def sign_bit(self) -> int:
        return 1 << self.bits - 1

    @property
    def most(self) -> int:
        return self.sign_bit - (1 << self.fraction_bits) - 1

    @property
    def least(self) -> int:
        return ~self.most

    def word(self, n: int) -> int:
        return n if n >= 0 else ~n | self.sign_bit

    def number(self, word: int) -> int:
        return word if word < self.sign_bit else ~(word ^ self.sign_bit)

    def line(self, n: int) -> tuple[Fraction, int]:
        """Throughout the binade of number n, the value is step * (n - origin). Gives both."""
        field = max((n if n >= 0 else ~n) >> self.fraction_bits, 1) - 1
        origin = field << self.fraction_bits
        step = Fraction(2) ** (field + self.least_exponent - self.fraction_bits)
        return step, origin if n >= 0 else ~origin

    def value(self, n: int) -> Fraction:
        """The two infinities count as the next power of two."""
        step, origin = self.line(n)
        return step * (n - origin)

    def native(self, word: int) -> float:
        """As Python's own float, which holds every value of both types."""
        found: float = _LAYOUTS[self.bits].unpack(word.to_bytes(self.bits // 8, "little"))[0]
        return found

    def from_native(self, value: float) -> int:
        """The word of the nearest value of this type."""
        try:
            return int.from_bytes(_LAYOUTS[self.bits].pack(value), "little")
        except OverflowError:
            return self.word(self.most + 1 if value > 0 else self.least - 1)

    def shown(self, n: int) -> str:
        return repr(self.native(self.word(n)))

    def quantum(self, size: Rational) -> int:
        """log2 of the spacing of floats at a size, which is one ulp there."""
        exponent = max(binade(size), self.least_exponent) if size else self.least_exponent
        return exponent - self.fraction_bits

    def half_ulp(self, size: Rational) -> Rational:
        """The most that rounding moves a number of at most this size. One that is just above a
        power of two moves to that power, or not as far."""
        quantum = self.quantum(size)
        half = power_of_two(quantum - 1)
        if quantum == self.quantum(0):
            return half
        return min(half, max(half / 2, size - power_of_two(quantum + self.fraction_bits)))

    def nearest(self, value: Rational) -> int:
        """The number of the nearest float, or of an infinity. A tie goes to the even one."""
        size = abs(mpq(value))
        quantum = self.quantum(size)
        field = quantum + self.fraction_bits - self.least_exponent
        n = (field << self.fraction_bits) + nearest_integer(size * power_of_two(-quantum))
        n = min(n, self.most + 1)
        return ~n if value < 0 else n

    def between(self, lower: Fraction, upper: Fraction) -> tuple[int, int]:
        """The first and the last in an interval. One that starts at 0 leaves out -0."""
        if max(-lower, upper) > self.value(self.most + 1):
            raise BadInput(f"the interval does not fit the type {self}")
        first, last = self.nearest(lower), self.nearest(upper)
        first = max(first + (self.value(first) < lower), self.least)
        last = min(last - (self.value(last) > upper), self.most)
        if first > last:
            raise BadInput(f"the interval holds no {self}")
        return first, last


SINGLE, DOUBLE = FloatType(32), FloatType(64)
