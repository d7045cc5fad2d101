"""Taylor models of a contract's function, on a box of several inputs.

A part that has one input and no steps is expanded as a polynomial's claim is. The rest is the
arithmetic of models, and a function of a model is its own Taylor model on that model's range.
"""

import math
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from operator import mul

from gmpy2 import mpq

from galactics.core.numbers.expression import EXTREMES, Expression, X, number
from galactics.core.numbers.floats import Rational
from galactics.verify.bounds import intervals, series
from galactics.verify.bounds.balls import NotRegular, arithmetic, fraction
from galactics.verify.proving.analysis import ORDER
from galactics.verify.proving.models import Model
from galactics.verify.proving.polynomials import (
    OTHER_DEGREE,
    Polynomial,
    Range,
    ball,
    rational,
    size_above,
)
from galactics.verify.proving.regions import Region

_INNER_ORDER = 12
_MOST_POWER = 16


class FunctionModels:
    """Each method raises `NotRegular` where the function may have a pole, or be undefined."""

    def __init__(self, region: Region) -> None:
        self._ranges, self._main = region.ranges, region.main
        self._known: dict[Expression, Model] = {}

    def model(self, node: Expression) -> Model:
        if node not in self._known:
            self._known[node] = self._model(node)
        return self._known[node]

    def least_size(self, node: Expression) -> Rational:
        """Intervals are exact for a monotone function, and models are better for most others."""
        lower, upper = self.model(node).reach()
        least = max(lower, -upper, 0)
        if len(node.inputs) < 2:
            with suppress(NotRegular):
                lower, upper = _enclosed(*self._alone(node))
                least = max(least, lower, -upper)
        return least

    def _alone(self, node: Expression) -> tuple[Expression, Range]:
        """Of a node with one input at most: itself in x, and the range of that."""
        return node.of([X] * len(self._ranges)), self._ranges[min(node.inputs, default=0)]

    def _model(self, node: Expression) -> Model:
        if len(node.inputs) < 2 and not node.has_steps:
            k = min(node.inputs, default=self._main)
            order = ORDER if k == self._main else OTHER_DEGREE + 1
            terms, lower, upper = _expanded(*self._alone(node), order)
            return Model(Polynomial.of(terms, None if k == self._main else k), lower, upper)
        a, *rest = map(self.model, node.args)
        match node.op:
            case "+" | "-" | "*":
                return (
                    a + rest[0]
                    if node.op == "+"
                    else a - rest[0]
                    if node.op == "-"
                    else a * rest[0]
                )
            case "/":
                if not (least := self.least_size(node.args[1])):
                    raise NotRegular
                return a.divided(rest[0], least)
            case "^" if 0 < (node.args[1].integer or 0) <= _MOST_POWER:
                return reduce(mul, [a] * (node.args[1].integer or 0))
            case "^" if node.args[1].is_constant:
                return _composed(Expression("^", (X, node.args[1])), a)
            case "^":
                logarithm = _composed(Expression("log", (X,)), a)
                return _composed(Expression("exp", (X,)), logarithm * rest[0])
            case "floor":
                lower, upper = map(math.floor, a.reach())
                return Model.between(lower, upper) if lower == upper else a + Model.between(-1, 0)
            case "min" | "max":  # which is b + min(a - b, 0), and likewise
                lower, upper = (EXTREMES[node.op](end, 0) for end in (a - rest[0]).reach())
                passes = 0 not in (lower, upper)
                return a if passes else rest[0] + Model.between(lower, upper)
        return _composed(Expression(node.op, (X,)), a)


def _enclosed(function: Expression, ends: Range) -> Range:
    found = intervals.enclose(function, fraction(ends[0]), fraction(ends[1]), arithmetic())
    return rational(found.lower()), rational(found.upper())


def _expanded(
    function: Expression, ends: Range, order: int
) -> tuple[list[object], Rational, Rational]:
    """The coefficients of a model on the range, and its interval. Far from a series' centre, or
    where there is no series, the function's bare range says more."""
    lower, upper = map(fraction, ends)
    try:
        if lower == upper or function.is_constant:
            return [series.value(function, lower, arithmetic())], 0, 0
        found = series.models(function, number(Fraction(1)), lower, upper, order, arithmetic())[0]
    except NotRegular:
        return [], *_enclosed(function, ends)
    terms = found.polynomial.list()
    if (
        terms
        and not found.remainder < abs(terms[0]) + abs(found.polynomial[1])
        and not found.remainder.is_zero()
    ):
        with suppress(NotRegular):
            return [], *_enclosed(function, ends)
    remainder = size_above(found.remainder)
    return terms, -remainder, remainder


def _composed(function: Expression, inner: Model) -> Model:
    lower, upper = inner.reach()
    terms, least, most = _expanded(function, (lower, upper), _INNER_ORDER)
    total = Model.between(0, 0)
    if lower < upper:
        centre, shrink = mpq(lower + upper) / 2, 2 / mpq(upper - lower)
        scaled = inner.polynomial.plus(ball(-centre)).times(ball(shrink))
        inner = Model(scaled, inner.lower * shrink, inner.upper * shrink)
    for term in reversed(terms):
        total = total * inner + Model(Polynomial.of([term]))
    return total + Model.between(least, most)
