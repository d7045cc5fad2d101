"""Arb balls from SageMath, and conversions to and from them that keep the direction of a bound."""

import math
from fractions import Fraction
from functools import cache
from typing import Any

import galactics.core.interrupts  # noqa: F401

from sage.rings.polynomial.polynomial_ring_constructor import PolynomialRing
from sage.rings.rational_field import QQ
from sage.rings.real_arb import RealBallField
from sage.rings.real_mpfi import RealIntervalField

Ball = Any
Interval = Any
BallPolynomial = Any
RationalPolynomial = Any

PRECISION = 320
# Covers the rounding of a few hundred double operations on non-negative terms.
UP = 1 + 2.0**-44
DOWN = 1 - 2.0**-44
# Covers underflow. Smaller errors are reported as this one.
TINY = 2.0**-1000

RATIONAL_POLYNOMIALS = PolynomialRing(QQ, "x")


class NotRegular(Exception):
    """The expression is undefined or not smooth somewhere on the range, as far as balls show."""


class Arithmetic:
    """The rings of one precision."""

    def __init__(self, precision: int) -> None:
        self.precision = precision
        self.balls = RealBallField(precision)
        self.intervals = RealIntervalField(precision)
        self.polynomials = PolynomialRing(self.balls, "u")
        # Made once, since Sage searches for a module whenever it makes a ball of a float.
        self.infinity = self.balls(math.inf)

    def ball(self, value: Fraction | int | float) -> Ball:
        return self.balls(QQ(Fraction(value)))

    def interval(self, lower: Fraction, upper: Fraction) -> Interval:
        return self.intervals(QQ(lower), QQ(upper))


@cache
def arithmetic(precision: int = PRECISION) -> Arithmetic:
    return Arithmetic(precision)


def rational_polynomial(coefficients: tuple[Fraction, ...]) -> RationalPolynomial:
    return RATIONAL_POLYNOMIALS([QQ(c) for c in coefficients])


def fraction(exact: Any) -> Fraction:
    """A Sage rational or floating-point number, exactly."""
    numerator, denominator = exact.as_integer_ratio()
    return Fraction(int(numerator), int(denominator))


def approximately(ball: Ball) -> float:
    """The midpoint, to the nearest double."""
    try:
        return float(ball.mid())
    except RuntimeError:  # past MPFR's exponent range, which Arb does not have
        return 0.0 if ball.above_abs() < 1 else math.inf


def above(ball: Ball) -> float:
    """A double that is at least |ball|, and zero only for an exact zero."""
    if ball.is_zero():
        return 0.0
    return approximately(ball.above_abs()) * UP + TINY if ball.is_finite() else math.inf


def below(ball: Ball) -> float:
    """A finite double from zero to |ball|."""
    if not ball.is_finite():
        return 0.0
    return max(0.0, min(approximately(ball.below_abs()), 1 / TINY) * DOWN - TINY)


def magnitude(ball: Ball) -> float:
    """About log2 of the upper end of |ball|, at any size."""
    return -math.inf if ball.is_zero() else approximately(ball.above_abs().log()) / math.log(2)


def bits_below(error: float, scale: int = 0) -> float | None:
    """-log2(error * 2^scale), rounded down to three places; None for no error."""
    if not error:
        return None
    return 0.0 - _thousandths_above(arithmetic().ball(error).log(2) + scale)


def bits_above(error: Ball) -> float | None:
    """-log2 of the lower end of |error|, rounded up to three places.

    It is None if the error may be zero, or is infinite.
    """
    if not error.is_finite() or error.contains_zero():
        return None
    least, nearest = error.below_abs(), round(magnitude(error))
    if least >> nearest == 1:  # a logarithm in balls would never be exact
        return _thousandths_above(error.parent()(-nearest))
    return _thousandths_above(-least.log(2))


def _thousandths_above(ball: Ball) -> float:
    """A double that prints as a number of at most three places, which is at least the ball."""
    bound = Fraction(int((ball * 1000).upper().ceil()), 1000)
    near = float(bound)
    return near if Fraction(repr(near)) >= bound else math.nextafter(near, math.inf)
