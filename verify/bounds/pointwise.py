"""The error of one result at one input, in balls and without any model."""

from fractions import Fraction

from galactics.core.numbers.expression import Expression, number
from galactics.core.numbers.floats import FloatType
from galactics.core.numbers.problem import Problem
from galactics.verify.bounds import series
from galactics.verify.bounds.balls import PRECISION, Arithmetic, Ball, NotRegular, arithmetic
from galactics.verify.bounds.exact import ZERO, exact_value
from galactics.verify.bounds.supnorm import ErrorFunction

_PRECISIONS = (PRECISION, 8 * PRECISION)
_ACCURACY = 64  # bits of an error that are enough


def error_at(
    problem: Problem, x: Fraction, result: Expression, spaced: FloatType | None, shown: str
) -> tuple[Ball, Ball]:
    """The least and the most that it can be. With `spaced`, it is in ulps of that type.

    Where the weight is zero, an exact result has no error, and any other an infinite one.
    """
    difference = Expression("-", (result, problem.function))
    for precision in _PRECISIONS:
        rings = arithmetic(precision)
        top, bottom = (value_at(problem, n, x, rings, shown) for n in (difference, problem.weight))
        if min(top.accuracy(), bottom.accuracy()) > _ACCURACY:
            break
        if exact_value(difference, x) == ZERO:
            top = rings.ball(0)
            break
    if top.is_zero():
        return top, top
    if spaced:
        least, most = spacing_at(problem, x, spaced, rings, shown)
        return top.below_abs() >> most, top.above_abs() >> least
    if not bottom.contains_zero():
        return (top / bottom).below_abs(), (top / bottom).above_abs()
    if bottom.is_zero() or exact_value(problem.weight, x) == ZERO:
        return rings.ball(0) if top.contains_zero() else rings.infinity, rings.infinity
    return (top.below_abs() / bottom.above_abs()).below_abs(), rings.infinity


def spacing_at(
    problem: Problem, x: Fraction, kind: FloatType, rings: Arithmetic, shown: str
) -> tuple[int, int]:
    """The least and the most that log2 of an ulp can be, at the true value."""
    value = abs(value_at(problem, problem.function, x, rings, shown))
    smallest = rings.ball(2) ** kind.least_exponent
    least, most = (_binade(end) for end in value.max(smallest).endpoints())
    if least < most and (exact := exact_value(problem.function, x)) and not exact.pis:
        return (kind.quantum(abs(exact.rational)),) * 2
    return max(least, kind.least_exponent) - kind.fraction_bits, most - kind.fraction_bits


def value_at(
    problem: Problem, node: Expression, x: Fraction, rings: Arithmetic, shown: str
) -> Ball:
    """Of the problem's function, or of an expression that is made from it."""
    try:
        return series.value(node, x, rings)
    except NotRegular:
        probe = ErrorFunction(problem, number(0), rings, 8)
        raise probe.singularity(x, x, f"the input {shown}") from None


def _binade(value: Ball) -> int:
    """The floor of log2 of an MPFR number, which is far down for one that is not positive."""
    sign, mantissa, exponent = value.sign_mantissa_exponent()
    return int(mantissa).bit_length() + int(exponent) - 1 if sign > 0 < mantissa else -(2**30)
