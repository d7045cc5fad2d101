"""Proof that no polynomial on given monomials, even with real coefficients, beats some error.

Take weights on n + 1 points that annihilate each of n weighted monomials. The weighted sum of the
errors at those points is then the same for every choice of coefficients, so one of the errors is
at least that sum over the sum of the |weights|. This is de la Vallee Poussin's argument without
its need for alternation. The points come from the search, but any points give a true bound.
"""

from collections.abc import Sequence
from fractions import Fraction

import galactics.core.interrupts  # noqa: F401

from sage.matrix.constructor import matrix
from sage.rings.complex_arb import ComplexBallField

from galactics.core.numbers.expression import polynomial
from galactics.core.numbers.polynomial import Term, dense
from galactics.core.numbers.problem import Problem
from galactics.verify.bounds import series
from galactics.verify.bounds.balls import Ball, NotRegular, arithmetic, bits_above


def most_bits(
    problem: Problem,
    free: Sequence[int],
    fixed: Sequence[Term],
    reference: Sequence[tuple[Fraction, int]],
) -> float | None:
    """An upper bound on the precision, or None where these points show no error."""
    if len(reference) != len(free) + 1:
        return None
    rest = problem.function - polynomial(dense(fixed))
    first = max(320, 64 * (len(free) // 10))  # monomials lose some five bits for each degree
    for precision in (first, 4 * first, 16 * first):
        rings = arithmetic(precision)
        try:
            lower, upper = (
                series.value(end, Fraction(0), rings) for end in (problem.lower, problem.upper)
            )
            points = [rings.ball(x) for x, _ in reference]
            if any(not lower <= x <= upper for x in points):
                return None
            weights = [1 / series.value(problem.weight, x, rings) for x, _ in reference]
            rows = [[x**k * w for x, w in zip(points, weights, strict=True)] for k in free]
            field = ComplexBallField(precision)
            system = matrix(field, [*rows, [sign for _, sign in reference]])
            solution = system.solve_right(matrix(field, [[0]] * len(free) + [[1]]))
            multipliers = [entry.real() for entry in solution.list()]
            total = sum(
                m * w * series.value(rest, x, rings)
                for m, w, (x, _) in zip(multipliers, weights, reference, strict=True)
            )
        except (NotRegular, ValueError, ZeroDivisionError):
            continue
        least: Ball = total / sum(map(abs, multipliers))
        if least.accuracy() > 20:
            return bits_above(least)
    return None
