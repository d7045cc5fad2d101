"""The error of a direct cosh polynomial, as c_runtime/evaluation/direct_cosh.h evaluates it."""

import math
from dataclasses import replace
from fractions import Fraction

from galactics.core.distributions.tables import DirectCosh
from galactics.core.numbers.expression import number, polynomial
from galactics.core.numbers.problem import Problem
from galactics.verify.bounds import series
from galactics.verify.bounds.balls import UP, above, arithmetic
from galactics.verify.bounds.enclosure import enclose_error
from galactics.verify.proving.distribution import Span
from galactics.verify.reading.refusals import Mismatch

_RATIO = 8


def prove_direct(direct: DirectCosh, problem: Problem, last: int) -> tuple[list[Span], float]:
    """Bounds for the inputs 0 to `last`, and the part of them that rounding adds.

    As u < 1, each product's rounding costs less than one unit in the end, and no partial sum
    exceeds the sum of the terms' sizes. cosh is at least 1, so that error is also a relative one.
    """
    terms, unit = direct.terms, Fraction(1, 2**direct.point)
    if last >> direct.input_bits or terms[0] * unit != 1 or 2 * direct.input_bits > direct.width:
        raise Mismatch("the direct polynomial must hold every input, and be exactly 1 at 0")
    if (sum(map(abs, terms)) + len(terms)) >> direct.width - 1:
        raise Mismatch("the direct polynomial may overflow")
    exact = [Fraction(0)] * (2 * len(terms) - 1)
    exact[::2] = (term * unit / 4 ** (direct.input_bits * k) for k, term in enumerate(terms))
    rounding = (float(len(terms) * unit) + 2.0**-62) * UP
    spans, first = [Span(0, 0, 0, 0.0)], 1
    while first <= last:
        end = min(first * _RATIO, last)
        part = replace(problem, lower=number(min(first, end - 1)), upper=number(end))
        found = enclose_error(part, polynomial(tuple(exact)))
        bound = (math.ldexp(found.bound, found.scale) + rounding) * UP
        if not bound < 0.5:
            raise Mismatch(f"the direct polynomial is far from cosh near {end}")
        largest = above(series.value(problem.function, Fraction(end), arithmetic())) * (1 + bound)
        spans.append(Span(first, end, math.frexp(largest * UP)[1] - 1, bound, normalised=True))
        first = end + 1
    return spans, rounding
