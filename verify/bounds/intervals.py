"""Enclosures of an expression's values from the ends of a range. No smoothness is needed."""

from fractions import Fraction
from functools import lru_cache
from math import inf

import galactics.core.interrupts  # noqa: F401

from sage.rings.complex_arb import ComplexBallField
from sage.rings.rational_field import QQ

from galactics.core.errors import BadInput
from galactics.core.numbers.expression import ARITHMETIC, MAX_NUMBER_BITS, Expression
from galactics.core.numbers.polynomial import expand
from galactics.verify.bounds.balls import (
    Arithmetic,
    Ball,
    Interval,
    NotRegular,
    RationalPolynomial,
    rational_polynomial,
)
from galactics.verify.bounds.exact import exact_value

MAX_ANGLE_BITS = 1100
_PAST_A_PERIOD = 7
_SAGE_NAMES = {f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
# Domains that hold an end at which the function is not smooth.
_DOMAINS = {"sqrt": (0, inf), "^": (0, inf), "asin": (-1, 1), "acos": (-1, 1), "acosh": (1, inf)}


def apply(name: str, argument: Ball) -> Ball:
    """A primitive function of a ball."""
    if name in ("sin", "cos", "tan"):
        _check_angle(name, argument.below_abs())
    if name == "erfc":
        return ComplexBallField(argument.parent().precision())(argument).erfc().real()
    return getattr(argument, _SAGE_NAMES.get(name, name))()


def enclose(
    node: Expression, lower: Fraction, upper: Fraction, rings: Arithmetic, clip: bool = False
) -> Interval:
    """An interval that holds every value of `node` on [lower, upper].

    With `clip`, an argument that only partly leaves its function's domain is cut back to it. That
    is for ranges so short that rounding alone may have pushed it out, as in sqrt(x^2 - 2).
    """
    exact = expand(node)
    if exact is not None and (len(exact) <= 2 or lower == upper):
        # Exact ends keep sqrt(x - 0.1) defined at x = 0.1.
        line = _exactly(node)
        return rings.intervals(*sorted((line(QQ(lower)), line(QQ(upper)))))
    # An interval around an integer, such as log2(8), does not show on which side its value is.
    is_one_step = node.op == "floor" and (lower == upper or node.is_constant)
    if is_one_step and (known := exact_value(node, lower)) is not None:
        return rings.interval(known.rational, known.rational)
    args = [enclose(arg, lower, upper, rings, clip) for arg in node.args]
    if clip and node.op in _DOMAINS and (node.op != "^" or node.args[1].integer is None):
        domain = rings.intervals(*_DOMAINS[node.op])
        if not args[0].overlaps(domain):
            raise NotRegular
        args[0] = args[0].intersection(domain)
    result = operate(node, args, rings.interval(lower, upper), rings)
    if result.is_NaN() or result.magnitude().is_infinity():
        raise NotRegular
    return result


@lru_cache(maxsize=256)
def _exactly(node: Expression) -> RationalPolynomial:
    return rational_polynomial(expand(node) or ())


def operate(node: Expression, args: list[Interval], x: Interval, rings: Arithmetic) -> Interval:
    match node.op:
        case "pi":
            return rings.intervals.pi()
        case "polynomial":
            total = args[-1]
            for coefficient in reversed(args[:-1]):
                total = total * x + coefficient
            return total
        case "/" if args[1].contains_zero():
            raise NotRegular
        case op if op in ARITHMETIC:
            return ARITHMETIC[op](*args)
        case "^":
            return _power(args[0], args[1], node.args[1].integer)
        case "abs":
            return abs(args[0])
        case "min" | "max":
            return getattr(args[0], node.op)(args[1])
        case "floor":
            return args[0].floor()
        case "sin" | "cos" | "tan":
            return _periodic(node.op, args[0])
        case "cosh":
            return args[0].cosh()
    # The remaining functions are monotone on a domain that is an interval.
    ends = [apply(node.op, rings.balls(end)) for end in args[0].endpoints()]
    if not all(end.is_finite() for end in ends):
        raise NotRegular
    try:
        return rings.intervals(ends[0]).union(rings.intervals(ends[1]))
    except ArithmeticError:  # past MPFR's exponent range
        if all(end.above_abs() < 1 for end in ends):
            tiny = rings.intervals(-1, 1) >> MAX_NUMBER_BITS
            held = [rings.intervals(end) for end in ends if not end.above_abs() < tiny.upper()]
            return tiny.union(held[0]) if held else tiny
        raise NotRegular from None


def _periodic(name: str, angle: Interval) -> Interval:
    _check_angle(name, angle.mignitude())
    if angle.absolute_diameter() < _PAST_A_PERIOD:
        return getattr(angle, name)()
    if name == "tan":
        raise NotRegular
    return angle.parent()(-1, 1)


def _check_angle(name: str, least: Ball) -> None:
    """The time to reduce an angle grows with its size: MPFI takes seconds for one near 2^60000."""
    if least > 1 << MAX_ANGLE_BITS:
        raise BadInput(f"the argument of {name} is too large (the limit is 2^{MAX_ANGLE_BITS})")


def _power(base: Interval, exponent: Interval, integer: int | None) -> Interval:
    if integer is not None:
        result = (base if integer % 2 else abs(base)) ** abs(integer)
        return result if integer >= 0 else 1 / result
    if base.lower() > 0 or (base.lower() == 0 and exponent.lower() > 0):
        return (base.log() * exponent).exp()
    raise NotRegular
