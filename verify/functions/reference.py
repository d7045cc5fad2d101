"""Enclosures of the true function, in ulps, saturated to the output's range."""

import math
from contextlib import suppress
from fractions import Fraction

from galactics.core.functions.forms import period
from galactics.core.numbers.expression import Expression, number
from galactics.core.specs.function import FunctionSpec
from galactics.verify.bounds import intervals, series
from galactics.verify.bounds.balls import Ball, Interval, NotRegular, arithmetic
from galactics.verify.bounds.exact import ZERO, exact_value
from galactics.verify.functions.models import POINT, Model, above
from galactics.verify.functions.terms import Range

# For these, MPFI's own functions take infinite ends, and give them where a value overflows.
_EXTENDED = ("exp", "log", "atan", "tanh", "sinh", "cosh", "sqrt")
_ONE = number(1)


class Reference:
    """Ranges are in units of 2^-`POINT` ulp."""

    def __init__(self, spec: FunctionSpec) -> None:
        self.function, self._last = spec.problem.function, spec.inputs[1]
        source, self._output = spec.input_format, spec.output_format
        self._unit = source.unit
        bits = (max(form.type.bits, form.fraction) for form in (source, self._output))
        self.rings = arithmetic(sum(bits) + 192)
        self.limits = self._output.type.least << POINT, self._output.type.most << POINT

    def saturated(self, span: Range) -> Range:
        least, most = self.limits
        return min(max(span[0], least), most), min(max(span[1], least), most)

    def period(self) -> Ball | None:
        """In inputs."""
        if (length := period(self.function)) is None:
            return None
        with suppress(NotRegular):
            return series.value(length, Fraction(0), self.rings) / self.rings.ball(self._unit)
        return None

    def model(self, lower: Fraction, upper: Fraction, order: int) -> Model | None:
        """A Taylor model, which knows nothing of saturation."""
        ends, bits = (lower * self._unit, upper * self._unit), self._output.fraction
        try:
            found, _, _ = series.models(self.function, _ONE, *ends, order, self.rings)
        except NotRegular:
            return None
        sizes = [found.remainder, *found.polynomial.list()]
        if not all(each.is_finite() and each.above_abs() < 2**2048 for each in sizes):
            return None
        scaled = found.polynomial * (self.rings.balls(1) << bits)
        return Model(scaled, above(found.remainder << bits))

    def over(self, lower: Fraction | int, upper: Fraction | int) -> Range | None:
        try:
            found = self._enclosed(self.function, lower * self._unit, upper * self._unit)
        except NotRegular:
            return None
        return self._range(found)

    def at(self, n: int) -> Range | None:
        """A singularity that is removable has its limit. A pole has that from the right, unless the
        interval ends there."""
        x = n * self._unit
        exact = exact_value(self.function, x)
        if exact is not None and not exact.pis:
            value = exact.rational * (1 << POINT + self._output.fraction)
            return self.saturated((math.floor(value), math.ceil(value)))
        found = self.over(n, n)
        if found and found[1] - found[0] < 1 << POINT - 16:
            return found
        with suppress(NotRegular):
            limit = series.value(self.function, x, self.rings)
            return self._range(self.rings.intervals(limit))
        step = Fraction(abs(n) or 1, 2 ** (self.rings.precision - 64))
        near = n - step if n == self._last else n + step
        beside = self.over(near, near) if _has_pole(self.function, x) else None
        return beside if beside and beside[0] == beside[1] in self.limits else None

    def is_singular(self, n: int) -> bool:
        """Whether the text itself has no finite value there."""
        try:
            intervals.enclose(self.function, n * self._unit, n * self._unit, self.rings)
        except NotRegular:
            return True
        return False

    def _range(self, found: Interval) -> Range:
        lower, upper = (found << POINT + self._output.fraction).endpoints()
        least, most = self.limits
        return (
            least if lower <= least else most if lower >= most else int(lower.floor()),
            least if upper <= least else most if upper >= most else int(upper.ceil()),
        )

    def _enclosed(self, node: Expression, lower: Fraction, upper: Fraction) -> Interval:
        """As `intervals.enclose`, but an end may be infinite."""
        with suppress(NotRegular):
            return intervals.enclose(node, lower, upper, self.rings)
        args = [self._enclosed(arg, lower, upper) for arg in node.args]
        if node.op in _EXTENDED and (node.op not in ("log", "sqrt") or args[0].lower() >= 0):
            found = getattr(args[0], node.op.replace("atan", "arctan"))()
        elif node.op == "expm1":
            found = args[0].exp() - 1
        elif node.op == "log1p" and args[0].lower() >= -1:
            found = (args[0] + 1).log()
        elif node.op == "/" and args[1].contains_zero():
            is_one_sided = (args[1].lower() == 0) != (args[1].upper() == 0)
            if not is_one_sided or args[0].contains_zero():
                raise NotRegular
            found = args[0] * self._inverse(args[1])
        elif node.op == "^" and (power := node.args[1].integer) is not None and power < 0:
            found = self._enclosed(
                _ONE / Expression("^", (node.args[0], number(-power))), lower, upper
            )
        elif node.op == "^" and args[0].lower() >= 0:
            found = self._arithmetic(node.args[0] * node.args[1], [args[0].log(), args[1]]).exp()
        elif node.op in ("+", "-", "*", "/", "abs", "min", "max"):
            found = self._arithmetic(node, args)
        else:
            raise NotRegular
        if found.is_NaN():
            raise NotRegular
        return found

    def _inverse(self, divisor: Interval) -> Interval:
        """Of an interval with one end at zero."""
        size = self.rings.intervals(
            (1 / self.rings.intervals(divisor.magnitude())).lower(), math.inf
        )
        return size if divisor.lower() == 0 else -size

    def _arithmetic(self, node: Expression, args: list[Interval]) -> Interval:
        """0 times infinity has no value, whatever MPFI makes of it."""
        infinite = [arg.magnitude().is_infinity() for arg in args]
        if node.op == "*" and any(infinite[k] and args[1 - k].contains_zero() for k in range(2)):
            raise NotRegular
        if node.op == "/" and all(infinite):
            raise NotRegular
        return intervals.operate(node, args, None, self.rings)


def _has_pole(node: Expression, x: Fraction) -> bool:
    """Whether some part of it divides by exactly zero there."""
    divisor = None
    if node.op == "tan":
        divisor = Expression("cos", node.args)
    elif node.op in ("/", "^"):
        divisor = node.args[node.op == "/"]
    if divisor is not None and exact_value(divisor, x) == ZERO:
        return True
    return any(_has_pole(arg, x) for arg in node.args)
