"""Taylor models: a polynomial on the unit box, and an interval for all that it leaves out."""

from dataclasses import dataclass
from functools import cached_property

from gmpy2 import mpq

from galactics.core.numbers.floats import Rational
from galactics.verify.proving.polynomials import Polynomial, Range, ball, rational

_LENGTH = 48  # powers of u that a model keeps


def product(a: Range, b: Range) -> Range:
    ends = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    return min(ends), max(ends)


def square_roots(lower: Rational, upper: Rational) -> Range:
    """Bounds on the root of every number in a range that is not negative."""
    return rational(ball(mpq(lower)).sqrt().lower()), rational(ball(mpq(upper)).sqrt().upper())


@dataclass(frozen=True)
class Model:
    """For each input, the value less the polynomial is from `lower` to `upper`. That interval holds
    the rounding. The coefficients are balls, which hold only the error of our own arithmetic."""

    polynomial: Polynomial
    lower: Rational = 0
    upper: Rational = 0

    @classmethod
    def between(cls, lower: Rational, upper: Rational) -> "Model":
        return cls(Polynomial(), lower, upper)

    @property
    def noise(self) -> Rational:
        """How far a value can be from the middle of the model."""
        return mpq(self.upper - self.lower) / 2

    @cached_property
    def middle(self) -> Polynomial:
        return self.polynomial.plus(ball(mpq(self.lower + self.upper) / 2))

    def __add__(self, other: "Model") -> "Model":
        ends = self.lower + other.lower, self.upper + other.upper
        return Model(self.polynomial + other.polynomial, *ends)

    def __sub__(self, other: "Model") -> "Model":
        ends = self.lower - other.upper, self.upper - other.lower
        return Model(self.polynomial - other.polynomial, *ends)

    def __mul__(self, other: "Model") -> "Model":
        own, theirs = (self.lower, self.upper), (other.lower, other.upper)
        errors = [product(own, theirs)]
        for rounding, factor in ((own, other), (theirs, self)):
            if any(rounding):
                errors.append(product(rounding, factor.polynomial.spread()))
        ends = map(sum, zip(*errors, strict=True))
        return Model(self.polynomial * other.polynomial, *ends).shortened()

    def shortened(self) -> "Model":
        kept, dropped = self.polynomial.truncated(_LENGTH)
        if not dropped.parts:
            return self
        least, most = dropped.spread()
        return Model(kept, self.lower + least, self.upper + most)

    def reach(self) -> Range:
        """The least and the most that its value can be."""
        least, most = self.polynomial.reach()
        return least + self.lower, most + self.upper

    def divided(self, other: "Model", least: Rational) -> "Model":
        """By a value that is at least `least` in size: a / b = q + (a - q b) / b, for any q."""
        guess = Polynomial()
        if not other.middle.main[0].contains_zero():
            guess = (self.middle.guess() * other.middle.power(-1)).guess()
        residue = max(map(abs, (self.middle - guess * other.middle).spread()))
        size = (residue + self.noise + max(map(abs, guess.reach())) * other.noise) / least
        return Model(guess, -size, size)

    def root(self, least: Rational) -> "Model | None":
        """Of a value that is at least `least`: sqrt(a) = s + (a - s^2) / (sqrt(a) + s)."""
        if not self.middle.main[0] > 0:
            return None
        guess = self.middle.power(mpq(1, 2))
        if (below := square_roots(least, least)[0] + guess.reach()[0]) <= 0:
            return None
        size = (max(map(abs, (self.middle - guess * guess).spread())) + self.noise) / below
        return Model(guess, -size, size)
