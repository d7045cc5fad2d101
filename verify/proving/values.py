"""A value of a program on a region, as a range and as forms, and the ways to split the region."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from gmpy2 import mpq

from galactics.core.numbers.floats import Rational, power_of_two
from galactics.core.programs.program import Operation
from galactics.verify.proving.forms import Form
from galactics.verify.proving.regions import Case

NO_GRID = -(1 << 20)
"""The `zeros` of a real number that may be any multiple of anything, as a quotient may."""
_ALL_ZEROS = 1 << 12


class Origin(NamedTuple):
    """How a value was made from `sources`.

    `kind` is "+", "*", "/", "sqrt", or "times" the number `factor`. It is "nearest" for the
    rounding to a float whose width is the `factor`, and "either" where a compiler may leave that
    rounding out. Or it is "monotone": some other function that never goes down, as a shift is.
    """

    kind: str
    sources: tuple["Value", ...]
    factor: Rational = 1


@dataclass(eq=False)
class Value:
    """A multiple of 2^`zeros` in [lower, upper]. For an integer, `zeros` is not negative.

    `deep` and `shallow` both equal it. `deep` is expanded, so that sums cancel. `shallow` gives a
    name to whatever holds a product, so that the terms of the next product stay few.
    """

    lower: Any
    upper: Any
    deep: Form
    shallow: Form
    zeros: int = 0
    tight: bool = False
    origin: Origin | None = None

    @staticmethod
    @lru_cache(maxsize=4096)
    def exactly(value: Rational) -> "Value":
        top, bottom, form = int(value.numerator), int(value.denominator), Form.constant(value)
        if bottom == 1:
            return Value(
                top, top, form, form, (top & -top).bit_length() - 1 if top else _ALL_ZEROS, True
            )
        zeros = 1 - bottom.bit_length() if bottom.bit_count() == 1 else NO_GRID
        return Value(mpq(value), mpq(value), form, form, zeros, True)

    @property
    def is_constant(self) -> bool:
        return bool(self.lower == self.upper)

    @property
    def size(self) -> Rational:
        return max(-self.lower, self.upper)

    @property
    def least_size(self) -> Rational:
        return max(self.lower, -self.upper, 0)

    @property
    def unit(self) -> Rational:
        """Two values that differ do so by at least this."""
        return 1 if self.zeros >= 0 else power_of_two(self.zeros) if self.has_grid else 0

    @property
    def has_grid(self) -> bool:
        return self.zeros > NO_GRID // 2

    def __add__(self, other: "Value") -> "Value":
        deep = shallow = self.deep + other.deep
        if self.shallow is not self.deep or other.shallow is not other.deep:
            shallow = self.shallow + other.shallow
        ends = self.lower + other.lower, self.upper + other.upper
        zeros = min(self.zeros, other.zeros)
        return Value(*ends, deep, shallow, zeros, origin=Origin("+", (self, other)))

    def __sub__(self, other: "Value") -> "Value":
        return self + other.times(-1)

    def times(self, factor: Rational) -> "Value":
        lower, upper = sorted((self.lower * factor, self.upper * factor))
        zeros, origin = self.zeros + Value.exactly(factor).zeros, Origin("times", (self,), factor)
        return Value(lower, upper, *self._scaled(factor), zeros, origin=origin)

    def divided(self, divisor: Rational, lower: int, upper: int) -> "Value":
        """The quotient is an integer, and is known to lie in the given range."""
        zeros = max(self.zeros - Value.exactly(divisor).zeros, 0) if self.has_grid else 0
        origin = Origin("times", (self,), 1 / mpq(divisor))
        return Value(lower, upper, *self._scaled(origin.factor), zeros, origin=origin)

    def _scaled(self, factor: Rational) -> tuple[Form, Form]:
        deep = self.deep.times(factor)
        return deep, deep if self.shallow is self.deep else self.shallow.times(factor)

    def within(self, lower: Rational, upper: Rational) -> "Value":
        return replace(self, lower=max(self.lower, lower), upper=min(self.upper, upper))

    def following(self, source: "Value") -> "Value":
        return replace(self, origin=Origin("monotone", (source,)))

    def on_grid(self, lower: Rational, upper: Rational) -> tuple[Rational, Rational]:
        """The least and the greatest multiple of 2^`zeros` in a range."""
        if self.zeros >= 0:
            first, last = -int(-lower // 1), int(upper // 1)
            return -(-first >> self.zeros) << self.zeros, last >> self.zeros << self.zeros
        unit = self.unit
        return (-(-lower // unit) * unit, upper // unit * unit) if unit else (lower, upper)

    def narrow(self, lower: Rational, upper: Rational) -> None:
        """Record that it lies in this range too."""
        if lower > self.lower or upper < self.upper:
            self.lower, self.upper = self.on_grid(max(self.lower, lower), min(self.upper, upper))


@dataclass(frozen=True)
class Split:
    """Something that is not the same on the whole region. It changes about once in each `step` of
    `value`, and where it does, so does one of `keys`. `edge` is a value at which it does.

    One that is not `needed` can be taken for rounding. `cases` cover all that it can be, and serve
    where no cut of the inputs settles it.
    """

    value: Value
    step: Rational
    keys: tuple[Operation, ...]
    edge: Rational | None = None
    needed: bool = False
    cases: tuple[Case, ...] = ()

    @property
    def count(self) -> int:
        return int((self.value.upper - self.value.lower) // self.step)
