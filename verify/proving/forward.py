"""The error of floating-point code that is its function's own formula, such as sqrt(a^2 + b^2).

All of its error is then rounding, and the textbook's forward analysis bounds that (Higham,
Accuracy and Stability of Numerical Algorithms). It carries a relative error beside the absolute
one, so one region may span any number of binades, where Taylor models would need thousands.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from operator import mul

from gmpy2 import mpq

from galactics.core.numbers.expression import Expression
from galactics.core.numbers.floats import FloatType, Rational, power_of_two
from galactics.verify.proving.forms import Form
from galactics.verify.proving.models import square_roots
from galactics.verify.proving.polynomials import ball, size_above
from galactics.verify.proving.values import Value

_MOST_TERMS = 64
_MOST_POWER = 32
_USELESS = mpq(1)  # a relative error from which nothing follows


class _Unlike(Exception):
    """The code or the function is no formula in + - * / and roots, or too long a one."""


@dataclass(frozen=True)
class _Formula:
    """A quotient of forms in the inputs, and in the roots that `Forward` has numbered."""

    top: Form
    bottom: Form

    def __post_init__(self) -> None:
        if len(self.top.terms) + len(self.bottom.terms) > _MOST_TERMS:
            raise _Unlike

    @classmethod
    def of(cls, form: Form) -> "_Formula":
        return cls(form, Form.constant(1))

    def __add__(self, other: "_Formula") -> "_Formula":
        return _Formula(
            self.top * other.bottom + other.top * self.bottom, self.bottom * other.bottom
        )

    def __mul__(self, other: "_Formula") -> "_Formula":
        return _Formula(self.top * other.top, self.bottom * other.bottom)

    def times(self, factor: Rational) -> "_Formula":
        return _Formula(self.top.times(factor), self.bottom)

    def inverse(self) -> "_Formula":
        if not self.top.terms:
            raise _Unlike
        return _Formula(self.bottom, self.top)

    def equals(self, other: "_Formula") -> bool:
        return (self.top * other.bottom).terms == (other.top * self.bottom).terms


@dataclass(frozen=True)
class Error:
    """A value is within `absolute` of what it would be with no rounding. Unless `relative` is 1,
    it is also within that share of it."""

    absolute: Rational
    relative: Rational

    @classmethod
    def of(cls, value: Value, absolute: Rational, relative: Rational) -> "Error":
        """Each of the two bounds gives one of the other kind."""
        if relative < 1:
            absolute = min(absolute, relative * value.size / (1 - relative))
        if value.least_size > absolute:
            relative = min(relative, absolute / (value.least_size - absolute))
        relative = relative if absolute else 0
        return cls(_above(absolute), min(_above(relative), _USELESS))


class Forward:
    """For values of one analysis, whose first unknowns are so many `inputs`."""

    def __init__(self, inputs: int) -> None:
        self._inputs = [Form.unknown(k) for k in range(inputs)]
        self._roots: list[_Formula] = []
        self._known: dict[Value, tuple[_Formula, Error]] = {}

    def error(self, value: Value, function: Expression) -> Error | None:
        """None unless the value, with no rounding, is that function."""
        try:
            wanted = self._of_function(function)
            formula, error = self._of(value)
        except _Unlike:
            return None
        return error if formula.equals(wanted) else None

    def _of_function(self, node: Expression) -> _Formula:
        if node.op in ("number", "input"):
            is_number = node.op == "number"
            return _Formula.of(
                Form.constant(node.value) if is_number else self._inputs[int(node.value)]
            )
        if node.op not in ("+", "-", "*", "/", "^", "sqrt"):
            raise _Unlike
        a, *rest = map(self._of_function, node.args)
        if node.op in ("+", "-"):
            return a + rest[0].times(1 if node.op == "+" else -1)
        if node.op in ("*", "/"):
            return a * (rest[0] if node.op == "*" else rest[0].inverse())
        if node.op == "sqrt" or (node.args[1].op, node.args[1].value) == ("number", Fraction(1, 2)):
            return self._root(a)
        if not 0 < abs(power := node.args[1].integer or 0) <= _MOST_POWER:
            raise _Unlike
        return reduce(mul, [a if power > 0 else a.inverse()] * abs(power))

    def _root(self, square: _Formula) -> _Formula:
        if not any(map(square.equals, self._roots)):
            self._roots.append(square)
        return _Formula.of(Form.unknown(-1 - [*map(square.equals, self._roots)].index(True)))

    def _of(self, value: Value) -> tuple[_Formula, Error]:
        if value not in self._known:
            if value.is_constant:
                found = _Formula.of(Form.constant(value.lower)), Error(0, 0)
            elif any(value.deep.terms == each.terms for each in self._inputs):
                found = _Formula.of(value.deep), Error(0, 0)
            else:
                formula, absolute, relative = self._by_origin(value)
                found = formula, Error.of(value, absolute, relative)
            self._known[value] = found
        return self._known[value]

    def _by_origin(self, value: Value) -> tuple[_Formula, Rational, Rational]:
        if value.origin is None or value.origin.kind == "monotone":
            raise _Unlike
        kind, sources, factor = value.origin
        a, b = sources[0], sources[-1]
        (f, of_a), (g, of_b) = self._of(a), self._of(b)
        if kind == "times":
            return f.times(factor), of_a.absolute * abs(factor), of_a.relative
        if kind == "+":
            have_one_sign = min(a.lower, b.lower) >= 0 or max(a.upper, b.upper) <= 0
            relative = max(of_a.relative, of_b.relative) if have_one_sign else _USELESS
            return f + g, of_a.absolute + of_b.absolute, relative
        if kind == "*":
            absolute = a.size * of_b.absolute + (b.size + of_b.absolute) * of_a.absolute
            return f * g, absolute, _both(of_a.relative, of_b.relative)
        if kind == "/":
            if of_b.relative >= 1:
                raise _Unlike
            # a / b - A / B = ((a - A) - (a / b) (b - B)) / B, for the true values A and B.
            least = b.least_size / (1 + of_b.relative)
            absolute = (of_a.absolute + value.size * of_b.absolute) / least
            return (
                f * g.inverse(),
                absolute,
                _both(of_a.relative, of_b.relative / (1 - of_b.relative)),
            )
        if kind == "sqrt":
            if of_a.relative >= 1:  # so the true value might be negative
                raise _Unlike
            relative = of_a.relative / (1 + square_roots(1 - of_a.relative, 1)[0])
            return self._root(f), square_roots(0, of_a.absolute)[1], relative
        rounding = FloatType(factor)
        is_normal = a.least_size >= power_of_two(rounding.least_exponent)
        unit = power_of_two(-rounding.fraction_bits - 1) if is_normal else _USELESS
        return f, of_a.absolute + rounding.half_ulp(a.size), _both(of_a.relative, unit)


def _both(a: Rational, b: Rational) -> Rational:
    return a + b + a * b


def _above(bound: Rational) -> Rational:
    """A short number, so that the fractions do not grow."""
    return size_above(ball(mpq(bound)))
