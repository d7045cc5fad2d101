"""A formula on a range, as a polynomial with a bound on what its floors add to that.

Polynomials are in u, from -1 to 1, with balls for coefficients. Bounds are integers in units of
2^-`POINT`, since they may be past the range of a double.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from galactics.verify.bounds.balls import Arithmetic, Ball, BallPolynomial
from galactics.verify.functions.terms import Atom, Formula, Range, Sum
from galactics.verify.reading.refusals import Unsupported

POINT = 80
_MOST_DEGREE = 512
_NODES_PER_DEGREE = 16


@dataclass(frozen=True)
class Model:
    """The value is within `radius` of `polynomial`."""

    polynomial: BallPolynomial
    radius: int = 0

    def extent(self) -> Range:
        lower, upper = extent(self.polynomial)
        return lower - self.radius, upper + self.radius


def line(lower: Fraction | int, upper: Fraction | int, rings: Arithmetic) -> BallPolynomial:
    halves = (Fraction(lower + upper, 2), Fraction(upper - lower, 2))
    return rings.polynomials(list(map(rings.ball, halves)))


def above(ball: Ball) -> int:
    """A bound on its size."""
    return int((ball.above_abs() << POINT).upper().ceil())


def model(formula: Formula, span: Range, variable: Model, rings: Arithmetic) -> Model:
    """The formula's start lies in `span`, and is modelled by `variable`.

    What the polynomial's own variable has lost in rounding may be far more than the noise after it.
    So that loss is multiplied by the polynomial's true slope, and not by the sizes of its stages.
    """
    ranges = formula.ranges(*span)
    products = [atom.number for atom in formula.atoms if atom.kind == "product"]
    gates = [gate for gate in formula.gates if products and gate.number < products[-1]]
    if not gates:
        return _plain(formula, variable, ranges, rings)
    inner = _plain(Formula(Sum.of(gates[-1]), formula.start), variable, ranges, rings)
    if not inner.radius:
        return _plain(Formula(formula.total, gates[-1]), inner, ranges, rings)
    # The true value and its model both lie in this range, and so does all between them.
    margin = (inner.radius >> POINT) + 1
    lower, upper = ranges[gates[-1]][0] - margin, ranges[gates[-1]][1] + margin
    outer = _plain(
        Formula(formula.total, gates[-1]), Model(line(lower, upper, rings)), ranges, rings
    )
    steepest = max(map(abs, slope(outer.polynomial)))
    lost = -(-2 * inner.radius * steepest // (upper - lower << POINT))
    place = (inner.polynomial * 2 - (lower + upper)) * rings.ball(Fraction(1, upper - lower))
    length = _checked(outer.polynomial.degree() * place.degree()) + 1
    return Model(outer.polynomial.compose_trunc(place, max(length, 1)), outer.radius + lost)


def _plain(
    formula: Formula, variable: Model, ranges: Mapping[Atom, Range], rings: Arithmetic
) -> Model:
    models = {formula.start: variable}

    def of(total: Sum) -> Model:
        polynomial, radius = rings.polynomials(rings.balls(total.constant)), 0
        for atom, c in total.parts:
            own = models[atom]
            polynomial += own.polynomial if c == 1 else own.polynomial * rings.balls(c)
            radius += abs(c) * own.radius
        return Model(polynomial, radius)

    for atom in formula.atoms:
        a = of(atom.args[0])
        if atom.kind == "floor":
            # It takes away from 0 to 1 - 2^-shift.
            most = rings.balls((1 << atom.shift) - 1) >> 1
            polynomial = (a.polynomial - most) * (rings.balls(1) >> atom.shift)
            radius = -(-a.radius - ((1 << atom.shift) - 1 << POINT - 1) >> atom.shift)
        else:
            assert atom.kind == "product"
            b = of(atom.args[1])
            sizes = [max(map(abs, arg.within(ranges))) for arg in atom.args]
            _checked(a.polynomial.degree() + b.polynomial.degree())
            polynomial = a.polynomial * b.polynomial
            radius = sizes[0] * b.radius + sizes[1] * a.radius + (a.radius * b.radius >> POINT) + 1
        models[atom] = Model(polynomial, radius)
    return of(formula.total)


def _checked(degree: int) -> int:
    if degree > _MOST_DEGREE:
        raise Unsupported(f"a polynomial of a degree above {_MOST_DEGREE}")
    return int(degree)


def slope(polynomial: BallPolynomial) -> Range:
    """Bounds on its derivative."""
    return extent(polynomial.parent()([k * c for k, c in enumerate(polynomial.list())][1:]))


def extent(polynomial: BallPolynomial) -> Range:
    """Bounds on its values. They are within half a percent of its variation.

    By the theorem of Ehlich and Zeller, a polynomial of degree n exceeds its greatest size at N
    Chebyshev nodes by at most the factor 1 / cos(n pi / 2N).
    """
    ends = [(c << POINT).endpoints() for c in polynomial.list()]
    whole = [int(lower.floor()) for lower, _ in ends] or [0]
    loose = sum(int(upper.ceil()) for _, upper in ends) - sum(whole)
    count = len(whole)
    terms = [each >> count for each in np.array(whole, dtype=object).dot(_to_chebyshev(count))]
    loose += count
    total = sum(map(abs, terms[1:]))
    lower, upper = -total, total
    if total:
        values = _at_nodes(count).dot([0.0, *(each / total for each in terms[1:])])
        middle, half = (values.max() + values.min()) / 2, (values.max() - values.min()) / 2
        half = (half + 2.0**-30) * (1 + 2.0**-30) / math.cos(math.pi / 2 / _NODES_PER_DEGREE)
        lower = max(lower, math.floor(Fraction(float(middle - half)) * total))
        upper = min(upper, math.ceil(Fraction(float(middle + half)) * total))
    return terms[0] + lower - loose, terms[0] + upper + loose


@cache
def _to_chebyshev(count: int) -> Any:
    """Row k has the Chebyshev coefficients of u^k, times 2^count."""
    rows = np.zeros((count, count), dtype=object)
    for k in range(count):
        for j in range(k + 1):
            rows[k, abs(k - 2 * j)] += math.comb(k, j) << count - k
    return rows


@cache
def _at_nodes(count: int) -> Any:
    """The Chebyshev polynomials at the nodes. Doubles have them to far better than 2^-30."""
    nodes = _NODES_PER_DEGREE * count
    return np.cos(np.outer(np.pi * (np.arange(nodes) + 0.5) / nodes, np.arange(count)))
