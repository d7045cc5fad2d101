"""Taylor models: a polynomial in u on [-1, 1], and an interval for all that it leaves out."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from gmpy2 import mpq

from galactics.verify.bounds.balls import Ball, BallPolynomial, above, arithmetic
from galactics.verify.bounds.extent import extent

Rational = Any
Range = tuple[Rational, Rational]

_LENGTH = 48  # terms that a model keeps
_HUGE = 2.0**900


@lru_cache(maxsize=4096)
def ball(value: Rational) -> Ball:
    return arithmetic().balls(int(value.numerator)) / int(value.denominator)


def product(a: Range, b: Range) -> Range:
    ends = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    return min(ends), max(ends)


def spread(polynomial: BallPolynomial) -> Range:
    """A quick bound on its values: the constant term, give or take all the others."""
    start, *rest = polynomial.list() or [arithmetic().balls(0)]
    size = mpq(min(above(sum(map(abs, rest), start.rad_as_ball())), _HUGE))
    middle = mpq(*start.mid().as_integer_ratio()) if size < _HUGE else 0
    return middle - size, middle + size


@dataclass(frozen=True)
class Model:
    """For each input, the value less the polynomial is from `lower` to `upper`. That interval holds
    the rounding. The coefficients are balls, which hold only the error of our own arithmetic."""

    polynomial: BallPolynomial
    lower: Rational = 0
    upper: Rational = 0

    @classmethod
    def between(cls, lower: Rational, upper: Rational) -> "Model":
        return cls(arithmetic().polynomials(0), lower, upper)

    @property
    def noise(self) -> Rational:
        """How far a value can be from the middle of the model."""
        return mpq(self.upper - self.lower) / 2

    @cached_property
    def middle(self) -> BallPolynomial:
        return self.polynomial + ball(mpq(self.lower + self.upper) / 2)

    def shortened(self) -> "Model":
        if self.polynomial.degree() < _LENGTH:
            return self
        least, most = spread(self.polynomial - self.polynomial.truncate(_LENGTH))
        return Model(self.polynomial.truncate(_LENGTH), self.lower + least, self.upper + most)

    def reach(self) -> tuple[float, float]:
        """The least and the most that a model of an integer can be."""
        start, slope, rest = self.polynomial[0], self.polynomial[1], self.polynomial.list()[2:]
        if abs(slope) >= sum(abs(c) * k for k, c in enumerate(rest, 2)):
            ends = [self.polynomial(start.parent()(u)) for u in (-1, 1)]
        else:
            found = extent((self.polynomial >> 1) << 1)
            ends = [start + start.parent()(end) for end in (found.lower, found.upper)]
        if not all(end.is_finite() for end in ends):
            return -math.inf, math.inf
        least = min(int((end + ball(mpq(self.lower))).lower().ceil()) for end in ends)
        return least, max(int((end + ball(mpq(self.upper))).upper().floor()) for end in ends)

    def divided(self, other: "Model", least: int) -> "Model":
        """By a value that is at least `least` in size: a / b = q + (a - q b) / b, for any q."""
        top, bottom = (_squashed(each.middle) for each in (self, other))
        if bottom[0] == 0:
            return Model.between(-(2**200), 2**200)
        guess = _squashed(top._mul_trunc_(bottom.inverse_series_trunc(24), 24))
        residue = max(map(abs, spread(self.middle - guess * other.middle)))
        size = (residue + self.noise + max(map(abs, spread(guess))) * other.noise) / least
        return Model(guess, -size, size)


def _squashed(polynomial: BallPolynomial) -> BallPolynomial:
    return polynomial.parent()([c.squash() for c in polynomial.list()])
