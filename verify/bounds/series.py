"""Taylor models: a polynomial and a rigorous remainder for an expression on a range.

Every subexpression is expanded twice: at one point, which gives the polynomial, and over the whole
range, which gives Lagrange's remainder. If g vanishes at the point z, the Taylor coefficients of
g / (x - z) anywhere on the range are averages of the next coefficients of g. Dropping the leading
term of both expansions therefore removes a singularity soundly.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from galactics.core.numbers.expression import Expression
from galactics.core.numbers.polynomial import expand
from galactics.verify.bounds import intervals
from galactics.verify.bounds.balls import (
    Arithmetic,
    Ball,
    BallPolynomial,
    NotRegular,
    rational_polynomial,
)

# Derivatives at zero, which repeat, as (function, sign).
_CYCLES = {
    "sin": (("sin", 1), ("cos", 1), ("sin", -1), ("cos", -1)),
    "cos": (("cos", 1), ("sin", -1), ("cos", -1), ("sin", 1)),
    "sinh": (("sinh", 1), ("cosh", 1)),
    "cosh": (("cosh", 1), ("sinh", 1)),
}


@dataclass(frozen=True)
class TaylorModel:
    """The function at centre + radius * u is within `remainder` of `polynomial`(u), on [-1, 1]."""

    polynomial: BallPolynomial
    remainder: Ball


@dataclass(frozen=True)
class _Jet:
    """The first `length` Taylor coefficients, at the point and over the range."""

    at: BallPolynomial
    over: BallPolynomial
    length: int


def models(
    numerator: Expression,
    denominator: Expression,
    lower: Fraction,
    upper: Fraction,
    order: int,
    rings: Arithmetic,
) -> tuple[TaylorModel, TaylorModel, bool]:
    """Models of both sides of a quotient, and whether a common zero was divided out of them."""
    try:
        expansion = _Expansion(lower, upper, None, order, rings)
        jets = expansion.quotient(numerator, denominator)
    except NotRegular:
        expansion = _Expansion(lower, upper, simplest(lower, upper), order, rings)
        jets = expansion.quotient(numerator, denominator)
    divided = jets[1].length < expansion.jet(denominator).length
    return expansion.model(jets[0]), expansion.model(jets[1]), divided


def value(node: Expression, x: Fraction, rings: Arithmetic) -> Ball:
    """The value at x, or the limit where a singularity is removable."""
    try:
        return rings.balls(intervals.enclose(node, x, x, rings))
    except NotRegular:
        with suppress(NotRegular):
            return _Expansion(x, x, x, 16, rings).jet(node).at[0]
    return rings.balls(intervals.enclose(node, x, x, rings, clip=True))


def simplest(lower: Fraction, upper: Fraction) -> Fraction:
    """The fraction of least denominator in the range: where removable singularities sit."""
    if lower <= 0 <= upper:
        return Fraction(0)
    if upper < 0:
        return -simplest(-upper, -lower)
    p, q, p_before, q_before = 1, 0, 0, 1
    while (whole := math.ceil(lower)) > upper:
        whole -= 1
        p, q, p_before, q_before = whole * p + p_before, whole * q + q_before, p, q
        lower, upper = 1 / (upper - whole), 1 / (lower - whole)
    return Fraction(whole * p + p_before, whole * q + q_before)


class _Expansion:
    """Series in v, where x = point + step * v and |v| <= 1 covers the range."""

    def __init__(
        self,
        lower: Fraction,
        upper: Fraction,
        anchor: Fraction | None,
        order: int,
        rings: Arithmetic,
    ) -> None:
        self.lower, self.upper, self.rings, self.length = lower, upper, rings, order + 1
        self.anchored = anchor is not None
        self.point = (lower + upper) / 2 if anchor is None else anchor
        self.step = max(self.point - lower, upper - self.point) or Fraction(1)
        self.line = rings.polynomials([rings.ball(self.point), rings.ball(self.step)])
        span = rings.interval(*((end - self.point) / self.step for end in (lower, upper)))
        self.anywhere = rings.polynomials([rings.balls(span), 1])
        self.known: dict[Expression, _Jet] = {}

    def model(self, jet: _Jet) -> TaylorModel:
        polynomial = jet.at.truncate(jet.length - 1)
        if self.anchored:
            centre, radius = (self.lower + self.upper) / 2, (self.upper - self.lower) / 2
            line = [self.rings.ball(c / self.step) for c in (centre - self.point, radius)]
            polynomial = polynomial.compose_trunc(self.rings.polynomials(line), jet.length)
        return TaylorModel(polynomial, jet.over[jet.length - 1].above_abs())

    def quotient(self, numerator: Expression, denominator: Expression) -> tuple[_Jet, _Jet]:
        top, bottom = self.jet(numerator), self.jet(denominator)
        while bottom.at[0].is_zero() and top.at[0].is_zero() and min(top.length, bottom.length) > 2:
            top, bottom = (_Jet(j.at >> 1, j.over >> 1, j.length - 1) for j in (top, bottom))
        if bottom.over[0].contains_zero():
            raise NotRegular
        return top, bottom

    def jet(self, node: Expression) -> _Jet:
        if node not in self.known:
            jet = self._expand(node)
            ends = (s[k] for s in (jet.at, jet.over) for k in (0, jet.length - 1))
            if not all(end.is_finite() for end in ends):
                raise NotRegular
            self.known[node] = jet
        return self.known[node]

    def _expand(self, node: Expression) -> _Jet:
        exact = expand(node)
        if exact is not None:
            if self.anchored:  # an exact shift keeps exact zeros
                line = rational_polynomial((self.point, self.step))
                return self._polynomial(rational_polynomial(exact)(line).list(), shift=False)
            return self._polynomial([self.rings.ball(c) for c in exact], shift=True)
        if node.is_constant or node.op == "polynomial":
            args = node.args if node.op == "polynomial" else (node,)
            values = [intervals.enclose(arg, self.point, self.point, self.rings) for arg in args]
            return self._polynomial(values, shift=True)
        if node.op == "abs":
            sign = intervals.enclose(node.args[0], self.lower, self.upper, self.rings)
            if sign.lower() < 0 < sign.upper():
                raise NotRegular
            # A sign on the range says nothing of the limit taken at a single point.
            if self.lower == self.upper and sign.contains_zero():
                raise NotRegular
            inner = self.jet(node.args[0])
            return inner if sign.lower() >= 0 else _Jet(-inner.at, -inner.over, inner.length)
        if node.op in ("floor", "min", "max"):
            return self._one_branch(node)
        jets = self.quotient(*node.args) if node.op == "/" else [self.jet(a) for a in node.args]
        length = min(jet.length for jet in jets)
        at = _operate(node, [jet.at for jet in jets], length)
        return _Jet(at, _operate(node, [jet.over for jet in jets], length), length)

    def _one_branch(self, node: Expression) -> _Jet:
        """These are smooth only on a range in which they do not step or change sides."""
        deciding = node if node.op == "floor" else Expression("-", node.args)
        found = intervals.enclose(deciding, self.lower, self.upper, self.rings)
        if node.op == "floor":
            # A value at a single point says nothing of the limit that is taken there.
            if self.lower == self.upper or not found.is_exact():
                raise NotRegular
            return self._polynomial([found], shift=False)
        if found.lower() < 0 < found.upper() or (self.lower == self.upper and 0 in found):
            raise NotRegular
        is_first_larger = found.lower() >= 0
        return self.jet(node.args[0 if is_first_larger == (node.op == "max") else 1])

    def _polynomial(self, coefficients: Sequence[Ball], shift: bool) -> _Jet:
        whole = self.rings.polynomials([self.rings.balls(c) for c in coefficients])
        if shift:
            whole = whole.compose_trunc(self.line, max(len(coefficients), 1))
        over = whole.compose_trunc(self.anywhere, max(len(coefficients), 1))
        return _Jet(whole.truncate(self.length), over.truncate(self.length), self.length)


def _operate(node: Expression, args: Sequence[BallPolynomial], n: int) -> BallPolynomial:
    match node.op:
        case "+":
            return args[0] + args[1]
        case "-":
            return args[0] - args[1]
        case "*":
            return args[0]._mul_trunc_(args[1], n)
        case "/":
            return args[0]._mul_trunc_(_inverse(args[1], n), n)
        case "^" if (power := node.args[1].integer) is not None:
            return (args[0] if power >= 0 else _inverse(args[0], n))._power_trunc(abs(power), n)
        case "^":
            return _function("log", args[0], n)._mul_trunc_(args[1], n)._exp_series(n)
    return _function(node.op, args[0], n)


def _inverse(series: BallPolynomial, n: int) -> BallPolynomial:
    if series[0].contains_zero():
        raise NotRegular
    return series.inverse_series_trunc(n)


def _function(name: str, series: BallPolynomial, n: int) -> BallPolynomial:
    ring, start = series.parent(), series[0]
    if name in ("log", "sqrt") and not start > 0:
        raise NotRegular
    if name in ("exp", "log", "sqrt"):
        return getattr(series, f"_{name}_series")(n)
    if name in _CYCLES:
        cycle = [sign * intervals.apply(other, start) for other, sign in _CYCLES[name]]
        taylor = ring([cycle[k % len(cycle)] / math.factorial(k) for k in range(n)])
        return taylor.compose_trunc((series >> 1) << 1, n)
    slope = ring([k * series[k] for k in range(1, n)])._mul_trunc_(_derivative(name, series, n), n)
    return ring([intervals.apply(name, start), *(slope[k - 1] / k for k in range(1, n))])


def _derivative(name: str, series: BallPolynomial, n: int) -> BallPolynomial:
    """The derivative of the named function, taken at `series`."""
    square = series._mul_trunc_(series, n)
    match name:
        case "expm1":
            return series._exp_series(n)
        case "log1p" if series[0] > -1:
            return _inverse(series + 1, n)
        case "tan" | "tanh":
            return _inverse(_function(name.replace("tan", "cos"), series, n), n)._power_trunc(2, n)
        case "atan":
            return _inverse(1 + square, n)
        case "atanh" if square[0] < 1:
            return _inverse(1 - square, n)
        case "asin" | "acos":
            return _inverse(_function("sqrt", 1 - square, n), n) * (1 if name == "asin" else -1)
        case "asinh":
            return _inverse(_function("sqrt", square + 1, n), n)
        case "acosh" if series[0] > 1:
            return _inverse(_function("sqrt", square - 1, n), n)
        case "erf" | "erfc":
            factor = (2 if name == "erf" else -2) / series.base_ring().pi().sqrt()
            return (-square)._exp_series(n) * factor
    raise NotRegular
