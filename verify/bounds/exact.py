"""Exact values of an expression, where they are a rational number plus a rational multiple of pi.

Balls can show that a value is not zero, but seldom that it is. A fixed-point sine is asked for
sin(pi) all the same, and its relative error there turns on whether that is exactly zero.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import gmpy2

from galactics.core.numbers.expression import EXTREMES, MAX_NUMBER_BITS, Expression
from galactics.core.numbers.numeric import log2

# By Niven's theorem, sin(k pi / 6) gives the only rational sines of rational multiples of pi.
_SINES = {0: Fraction(0), 1: Fraction(1, 2), 3: Fraction(1), 5: Fraction(1, 2)}
_ZERO_AT_ZERO = ("expm1", "log1p", "erf", "asin", "atan", "sinh", "tanh", "asinh", "atanh")
_ONE_AT_ZERO = ("exp", "cosh", "erfc")
_ZERO_AT_ONE = ("log", "acos", "acosh")
_ANGLES: dict[tuple[str, Fraction | int], Fraction] = {
    **{("atan", sign): Fraction(sign, 4) for sign in (1, -1)},
    **{("asin", sign): Fraction(sign, 2) for sign in (1, -1)},
    **{("acos", -1): Fraction(1), ("acos", 0): Fraction(1, 2)},
}


class Exact(NamedTuple):
    """`rational` + `pis` * pi. As pi is irrational, it is zero only if both parts are."""

    rational: Fraction
    pis: Fraction = Fraction(0)

    def times(self, factor: Fraction) -> "Exact":
        return Exact(self.rational * factor, self.pis * factor)


ZERO, ONE = Exact(Fraction(0)), Exact(Fraction(1))


def exact_value(node: Expression, x: Fraction) -> Exact | None:
    """None where the value is of another form, or is not known to be of this one."""
    match node.op:
        case "number" | "x":
            return Exact(x if node.op == "x" else node.value)
        case "pi":
            return Exact(Fraction(0), Fraction(1))
        case "/" if node.args[0].op == node.args[1].op == "log":
            return _logarithm(*(exact_value(arg.args[0], x) for arg in node.args))
    args = [exact_value(arg, x) for arg in node.args]
    match node.op, args:
        case "+" | "-", [Exact() as a, Exact() as b]:
            b = b.times(Fraction(1 if node.op == "+" else -1))
            return Exact(a.rational + b.rational, a.pis + b.pis)
        case "*", [Exact() as a, Exact() as b] if not (a.pis and b.pis):
            return b.times(a.rational) if b.pis else a.times(b.rational)
        case "/", [Exact() as a, Exact() as b] if b.rational and not b.pis:
            return a.times(1 / b.rational)
        case "/", [Exact() as a, Exact() as b] if b.pis and not (a.rational or b.rational):
            return Exact(a.pis / b.pis)
        case name, [Exact() as a, Exact() as b] if name in EXTREMES and not (a.pis or b.pis):
            return Exact(EXTREMES[name](a.rational, b.rational))
        case "^", [Exact() as a, Exact() as b] if not (a.pis or b.pis):
            return _power(a.rational, b.rational)
        case name, [Exact() as a]:
            return _function(name, a)
    return None


def _power(base: Fraction, exponent: Fraction) -> Exact | None:
    size = max(abs(base.numerator), base.denominator).bit_length()
    if size * abs(exponent) > MAX_NUMBER_BITS or (not base and exponent <= 0):
        return None
    if exponent.denominator > 1 and base not in (0, 1):
        if base < 0 or exponent.denominator > size:
            return None
        roots = [gmpy2.iroot(part, exponent.denominator) for part in base.as_integer_ratio()]
        if not all(is_exact for _, is_exact in roots):
            return None
        base = Fraction(*(int(root) for root, _ in roots))
    return Exact(base**exponent.numerator)


def _logarithm(a: Exact | None, base: Exact | None) -> Exact | None:
    """Where it is an integer, as log2(8) is."""
    if a is None or base is None or a.pis or base.pis or min(a.rational, base.rational) <= 0:
        return None
    if not log2(base.rational):
        return None
    guess = Fraction(round(log2(a.rational) / log2(base.rational)))
    return Exact(guess) if _power(base.rational, guess) == a else None


def _function(name: str, a: Exact) -> Exact | None:
    if name in ("sin", "cos") and not a.rational and (6 * a.pis).denominator == 1:
        half_turns, sixths = divmod(int(6 * a.pis) + 3 * (name == "cos"), 6)
        return Exact(_SINES[sixths] * (1 - half_turns % 2 * 2)) if sixths in _SINES else None
    if name == "tan" and not a.rational and (4 * a.pis).denominator == 1:
        return {0: ZERO, 1: ONE, 3: Exact(Fraction(-1))}.get(int(4 * a.pis) % 4)
    if a.pis:
        return None
    if name in ("abs", "floor"):
        return Exact(abs(a.rational) if name == "abs" else Fraction(math.floor(a.rational)))
    if name == "sqrt":
        return _power(a.rational, Fraction(1, 2))
    if (name, a.rational) in _ANGLES:
        return Exact(Fraction(0), _ANGLES[name, a.rational])
    if a == ZERO and name in _ONE_AT_ZERO:
        return ONE
    vanishes = (a == ZERO and name in _ZERO_AT_ZERO) or (a == ONE and name in _ZERO_AT_ONE)
    return ZERO if vanishes else None
