"""A contract's function on arrays of inputs, to pick out the results worth judging one by one.

A function that is rational is evaluated exactly. Any other is enclosed in doubles. Their
arithmetic is IEEE 754's, and the functions of numpy and SciPy are taken to be right to 40 bits.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

import numpy as np
from scipy import special

from galactics.core.numbers.expression import Expression
from galactics.core.numbers.floats import DOUBLE, FloatType
from galactics.core.numbers.integer_terms import Ratio, Term, in_order, input_term
from galactics.verify.bounds import intervals
from galactics.verify.bounds.balls import arithmetic, fraction
from galactics.verify.bounds.reference import Reference
from galactics.verify.running.listing import Array

Bounds = tuple[Array, Array]
"""A lower and an upper one for each input. NaN stands for one that is not known."""

_OPERATIONS = {
    **{"+": np.add, "*": np.multiply, "//": np.floor_divide, "<<": np.left_shift},
    **{"min": np.minimum, "max": np.maximum},
}
_MONOTONE = {
    **{name: getattr(np, name) for name in ("exp", "expm1", "log", "log1p", "sinh", "tanh")},
    **{f"a{n}": getattr(np, f"arc{n}") for n in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{"erf": special.erf, "erfc": special.erfc},
}
_ROUNDING, _LIBRARY = 2.0**-51, 2.0**-40
_UNDERFLOW = 2.0**-1020
_MOST_POWER = 64
_ONE = np.ones(1), np.ones(1)


def fits_words(term: Term) -> bool:
    """If not, it is evaluated on Python's own integers, which is about thirty times slower."""
    return max(each.size for each in in_order([term])) < 2**63


def inexact(ratio: Ratio, modulus: int | None, inputs: Sequence[Array], results: Array) -> Array:
    """Whether each result differs from the ratio, or that may have no value modulo the modulus."""
    wrong = ratio.gap_to(input_term(len(inputs), int(results.min()), int(results.max())))
    kind = np.int64 if fits_words(wrong) and (modulus or 0) < 2**63 else object
    values: dict[Term, Array] = {}
    for term in in_order([wrong, ratio.denominator]):
        if term.op == "number":
            values[term] = np.array([term.lower], kind if term.size < 2**63 else object)
        elif term.op == "input":
            values[term] = (*inputs, results)[term.value].astype(kind)
        else:
            values[term] = _OPERATIONS[term.op](*(values[arg] for arg in term.args))
    found = values[wrong] != 0
    if modulus is not None and math.gcd(ratio.denominator.constant or 0, modulus) == 1:
        found = values[wrong] % modulus != 0
    elif modulus is not None:
        common = np.gcd(values[wrong], values[ratio.denominator])  # for the ratio's lowest terms
        has_no_inverse = np.gcd(values[ratio.denominator] // common, modulus) != 1
        found = (values[wrong] // common % modulus != 0) | has_no_inverse
    return np.broadcast_to(found, results.shape)


class Screen:
    """Its constants are enclosed beforehand, so that any thread may use it."""

    def __init__(self, reference: Reference) -> None:
        self._reference, self._constants = reference, dict[Expression, Bounds]()
        pending = [reference.function, reference.unit]
        for node in pending:
            if not node.is_constant:
                pending += node.args
                continue
            ends = intervals.enclose(node, Fraction(0), Fraction(0), arithmetic()).endpoints()
            lower, upper = _double(fraction(ends[0]), -1), _double(fraction(ends[1]), 1)
            self._constants[node] = lower, lower if lower == upper else upper

    def errors(self, inputs: Sequence[Array], results: Array) -> Bounds:
        """Of each result, as `Reference.error` has them."""
        reference = self._reference
        with np.errstate(all="ignore"):
            wanted = self._enclosed(reference.function, [*map(_exactly, inputs)])
            found = _product(_exactly(results), self._constants[reference.unit])
            error = _size(_sum(found, _negated(wanted)))
            if reference.spaced:
                least, most = (_spacing(reference.spaced, end) for end in _size(wanted))
                return _widened(error[0] / most, error[1] / least, _ROUNDING)
            if reference.kind == "absolute":
                return error
            weight = wanted if reference.kind == "relative" else _sum(_ONE, _negated(wanted))
            return _size(_quotient(error, _size(weight)))

    def _enclosed(self, node: Expression, inputs: Sequence[Bounds]) -> Bounds:
        if node in self._constants:
            return self._constants[node]
        if node.op == "input":
            return inputs[int(node.value)]
        a, *rest = (self._enclosed(arg, inputs) for arg in node.args)
        match node.op:
            case "+" | "-":
                return _sum(a, rest[0] if node.op == "+" else _negated(rest[0]))
            case "*" | "/":
                return _product(a, rest[0]) if node.op == "*" else _quotient(a, rest[0])
            case "^" if 0 < abs(power := node.args[1].integer or 0) <= _MOST_POWER:
                found = reduce(_product, [a if power % 2 else _size(a)] * abs(power))
                return found if power > 0 else _quotient(_ONE, found)
            case "^":
                return _function("exp", _product(_function("log", a), rest[0]))
            case "min" | "max":
                pick = _OPERATIONS[node.op]
                return pick(a[0], rest[0][0]), pick(a[1], rest[0][1])
        return _function(node.op, a)


def _function(name: str, a: Bounds) -> Bounds:
    match name:
        case "abs":
            return _size(a)
        case "floor":
            return np.floor(a[0]), np.floor(a[1])
        case "sqrt":
            return _widened(np.sqrt(a[0]), np.sqrt(a[1]), _ROUNDING)
        case "tan":
            return _quotient(_function("sin", a), _function("cos", a))
        case "sin" | "cos":  # whose slopes are at most one
            value, width = getattr(np, name)(a[0]), (a[1] - a[0]) * 2
            return _sum(_widened(value, value, _LIBRARY), (-width, width))
        case "cosh":
            least, most = _size(a)
            return _widened(np.cosh(least), np.cosh(most), _LIBRARY)
    first, last = _MONOTONE[name](a[0]), _MONOTONE[name](a[1])
    return _widened(np.minimum(first, last), np.maximum(first, last), _LIBRARY)


def _double(value: Fraction, way: int) -> Array:
    """The next double in that direction."""
    n = DOUBLE.nearest(value)
    n += way * ((DOUBLE.value(n) - value) * way < 0)
    return np.array([DOUBLE.native(DOUBLE.word(n))])


def _exactly(values: Array) -> Bounds:
    doubles = values.astype(np.float64)
    if values.dtype.kind == "f" or np.abs(doubles).max() < 2**53:
        return doubles, doubles
    return _widened(doubles, doubles, _ROUNDING)


def _widened(lower: Array, upper: Array, share: float) -> Bounds:
    return lower - (np.abs(lower) * share + _UNDERFLOW), upper + (
        np.abs(upper) * share + _UNDERFLOW
    )


def _negated(a: Bounds) -> Bounds:
    return -a[1], -a[0]


def _size(a: Bounds) -> Bounds:
    return np.maximum(np.maximum(a[0], -a[1]), 0), np.maximum(-a[0], a[1])


def _sum(a: Bounds, b: Bounds) -> Bounds:
    """One that is exact stays so, by Knuth's TwoSum, so that the floor of an integer is known."""
    ends = []
    for x, y, way in ((a[0], b[0], -np.inf), (a[1], b[1], np.inf)):
        total = x + y
        part = total - x
        is_exact = (x - (total - part)) + (y - part) == 0
        ends.append(np.where(is_exact, total, np.nextafter(total, way)))
    return ends[0], ends[1]


def _product(a: Bounds, b: Bounds) -> Bounds:
    """One by a power of two is exact, where undoing it gives the other factor back."""
    for factor, other in ((a, b), (b, a)):
        if factor[0] is factor[1] and factor[0].size == 1 and abs(np.frexp(factor[0])[0]) == 0.5:
            ends = [
                np.where(end * factor[0] / factor[0] == end, end * factor[0], np.nan)
                for end in other
            ]
            return (ends[0], ends[1]) if factor[0] > 0 else (ends[1], ends[0])
    products = [x * y for x in _distinct(a) for y in _distinct(b)]
    return _widened(reduce(np.minimum, products), reduce(np.maximum, products), _ROUNDING)


def _quotient(a: Bounds, b: Bounds) -> Bounds:
    if b[0] is b[1] and b[0].size == 1 and abs(np.frexp(b[0])[0]) == 0.5:
        inverse = 1 / b[0]
        return _product(a, (inverse, inverse))
    divisors = [np.where((b[0] > 0) | (b[1] < 0), end, np.nan) for end in _distinct(b)]
    ratios = [x / y for x in _distinct(a) for y in divisors]
    return _widened(reduce(np.minimum, ratios), reduce(np.maximum, ratios), _ROUNDING)


def _distinct(a: Bounds) -> Sequence[Array]:
    return a[:1] if a[0] is a[1] else a


def _spacing(kind: FloatType, size: Array) -> Array:
    exponent = np.frexp(np.maximum(size, 2.0**kind.least_exponent))[1] - 1
    return np.where(np.isfinite(size), np.ldexp(1.0, exponent - kind.fraction_bits), np.nan)
