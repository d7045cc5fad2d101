"""What an expression's text shows of the range reductions that apply to it."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import gmpy2

from galactics.core.numbers.expression import Expression, number
from galactics.core.numbers.numeric import Real, evaluate

_PERIODIC = {"sin": 1, "cos": 1, "tan": 2}  # periods in 2 pi


@dataclass(frozen=True)
class Form:
    """factor * kind(slope * x + offset) + constant, with numbers in the caller's precision.

    `kind` is "log", "exp", "sin" or "power". With the `power` 1, it is an affine function.
    """

    kind: str
    factor: Real
    constant: Real
    slope: Real
    offset: Real
    power: Real = 1

    def times(self, factor: Real) -> "Form":
        return replace(self, factor=self.factor * factor, constant=self.constant * factor)

    def plus(self, constant: Real) -> "Form":
        return replace(self, constant=self.constant + constant)


def form_of(node: Expression) -> Form | None:
    one, zero = gmpy2.mpfr(1), gmpy2.mpfr(0)
    if node.op == "x":
        return Form("power", one, zero, one, zero)
    varying = [arg for arg in node.args if not arg.is_constant]
    if len(varying) != 1 or (inner := form_of(varying[0])) is None:
        return None
    fixed = [evaluate(arg, None) for arg in node.args if arg.is_constant]
    is_first = node.args[0] is varying[0]
    match node.op:
        case "+":
            return inner.plus(fixed[0])
        case "-":
            return inner.plus(-fixed[0]) if is_first else inner.times(-1).plus(fixed[0])
        case "*":
            return inner.times(fixed[0])
        case "/" if is_first:
            return inner.times(1 / fixed[0])
        case "/":
            inverse = _raised(inner, -one)
            return inverse and inverse.times(fixed[0])
        case "sqrt":
            return _raised(inner, one / 2)
        case "^" if is_first:
            return _raised(inner, fixed[0])
        case "^" if fixed[0] > 0:
            return _applied("exp", inner.times(gmpy2.log(fixed[0])))
        case "exp" | "log" | "sin":
            return _applied(node.op, inner)
        case "cos":
            return _applied("sin", inner.plus(gmpy2.const_pi() / 2))
        case "log1p":
            return _applied("log", inner.plus(1))
        case "expm1":
            whole = _applied("exp", inner)
            return whole and whole.plus(-1)
    return None


def _applied(kind: str, inner: Form) -> Form | None:
    if inner.kind != "power" or inner.power != 1 or not inner.factor * inner.slope:
        return None
    offset = inner.factor * inner.offset + inner.constant
    return Form(kind, gmpy2.mpfr(1), gmpy2.mpfr(0), inner.factor * inner.slope, offset)


def _raised(inner: Form, power: Real) -> Form | None:
    if affine := _applied("power", inner):
        return replace(affine, power=power)
    if inner.constant or inner.factor <= 0:
        return None
    outer = replace(inner, factor=inner.factor**power)
    if inner.kind == "exp":
        return replace(outer, slope=inner.slope * power, offset=inner.offset * power)
    return replace(outer, power=inner.power * power) if inner.kind == "power" else None


def period(node: Expression) -> Expression | None:
    """A period of the function, exactly. Proofs rest on it.

    There is one if x stands only in sines, cosines and tangents of affine arguments, whose slopes
    are rational multiples of one another.
    """
    found = _frequencies(node)
    if not found or len({tuple(sorted(map(str, rest))) for _, rest in found}) > 1:
        return None
    ratios = [ratio for ratio, _ in found]
    common = math.lcm(*(ratio.denominator for ratio in ratios))
    lowest = Fraction(math.gcd(*(int(ratio * common) for ratio in ratios)), common)
    if not lowest:
        return None
    length = Expression("pi") * number(2 / lowest)
    for factor in found[0][1]:
        length = length / factor
    return length


Slope = tuple[Fraction, tuple[Expression, ...]]
"""A rational number, times some other constants."""


def _frequencies(node: Expression) -> list[Slope] | None:
    if node.is_constant:
        return []
    if node.op in _PERIODIC and (slope := _slope(node.args[0])):
        return [(slope[0] * _PERIODIC[node.op], slope[1])]
    found = [_frequencies(arg) for arg in node.args]
    if node.op in ("x", "input", "polynomial") or None in found:
        return None
    return [slope for each in found for slope in each or ()]


def _slope(node: Expression) -> Slope | None:
    """That of an affine function."""
    if node.op == "x":
        return Fraction(1), ()
    varying = [arg for arg in node.args if not arg.is_constant]
    if node.op not in ("+", "-", "*", "/") or len(varying) != 1:
        return None
    is_first, inner = node.args[0] is varying[0], _slope(varying[0])
    if inner is None or (node.op == "/" and not is_first):
        return None
    if node.op in ("+", "-"):
        return inner if is_first or node.op == "+" else (-inner[0], inner[1])
    ratio, rest = _factors(node.args[is_first], inverted=node.op == "/")
    return inner[0] * ratio, inner[1] + rest


def _factors(node: Expression, inverted: bool) -> Slope:
    if node.op == "number" and node.value:
        return 1 / node.value if inverted else node.value, ()
    if node.op in ("*", "/"):
        left = _factors(node.args[0], inverted)
        right = _factors(node.args[1], inverted != (node.op == "/"))
        return left[0] * right[0], left[1] + right[1]
    return Fraction(1), (number(1) / node if inverted else node,)
