"""The Chebyshev series of a piece, which shows what degree it needs and is where a fit starts.

The polynomial of a piece is t^o R(v). With all powers, v is t and o is 0. With even or odd ones, v
is t^2 and o is 0 or 1. Where the slack nearly vanishes, as at a zero under relative error, R is
pinned to its target: R = L + Z Q, where Z vanishes at the pins and L interpolates there. The series
is that of Q, whose slack is then of one size throughout.
"""

import math
from bisect import bisect_left, bisect_right
from functools import cache, cached_property
from typing import Any

import gmpy2
import numpy as np
from numpy.polynomial import polynomial

from galactics.core.functions.pieces import Piece, Reduced
from galactics.core.numbers.numeric import Real

Reals = Any
"""A numpy array of multiprecision numbers. As a polynomial, it has ascending powers."""

_PINNED = 2.0**-10  # of the piece's largest slack
_SPARE_TERMS = 6
_MOST_CHECKS = 128


class Series:
    """It has enough terms for any degree up to `most`. Use it in the target's precision."""

    def __init__(self, reduced: Reduced, piece: Piece, most: int) -> None:
        self.reduced, self.piece, self.most = reduced, piece, most
        self._centre, self._unit = gmpy2.mpfr(piece.centre), gmpy2.mpfr(piece.unit)
        ends = [self.t_of(piece.lower), self.t_of(piece.upper)]
        if piece.powers != "all":
            ends = [max(ends[0], gmpy2.mpfr(0)) ** 2, max(map(abs, ends)) ** 2]
        self.middle, self.radius = (ends[0] + ends[1]) / 2, (ends[1] - ends[0]) / 2
        self._nodes, self._transform = _cosines(most + _SPARE_TERMS, gmpy2.get_context().precision)
        self.ts = self.points(self._nodes)
        self.values = self.g(self.ts)

    def t_of(self, s: Any) -> Real:
        return (gmpy2.mpfr(s) - self._centre) / self._unit

    def points(self, places: Reals) -> Reals:
        """The values of t at places from -1 to 1."""
        vs = places * self.radius + self.middle
        return vs if self.piece.powers == "all" else reals(gmpy2.sqrt(abs(v)) for v in vs)

    def v_of(self, t: Any) -> Any:
        return t if self.piece.powers == "all" else t * t

    def g(self, ts: Reals) -> Reals:
        """A point at which the text is 0 / 0 is replaced by one just beside it."""
        g, beside = self.reduced.g, gmpy2.exp2(-gmpy2.get_context().precision // 3)
        found = [(s, g(s)) for s in ts * self._unit + self._centre]
        return reals(g(s + beside) if gmpy2.is_nan(value) else value for s, value in found)

    @cached_property
    def _checks(self) -> Reals:
        """The ends and the samples are no nodes, so they show a kink or a bend between those."""
        samples, lower, upper = self.reduced.samples, self.piece.lower, self.piece.upper
        inside = samples[bisect_right(samples, lower) : bisect_left(samples, upper)]
        return reals(map(self.t_of, (lower, upper, *inside[:: len(inside) // _MOST_CHECKS + 1])))

    @cached_property
    def _checked(self) -> Reals:
        return self.g(self._checks)

    @cached_property
    def _slacks(self) -> list[float]:
        return [self.reduced.slack(value) for value in (*self.values, *self._checked)]

    @cached_property
    def anchors(self) -> list[tuple[Real, float]]:
        """In t."""
        lower, upper = self.piece.lower, self.piece.upper
        return [(self.t_of(s), slack) for s, slack in self.reduced.anchors if lower <= s <= upper]

    @cached_property
    def least_slack(self) -> float:
        return min([*self._slacks, *(slack for _, slack in self.anchors)])

    @cached_property
    def constant(self) -> Real | None:
        """A constant that serves for the whole piece, if there is one."""
        values = [*self.values, *self._checked]
        if any(map(gmpy2.is_nan, values)):
            return None
        lowest, highest = min(values), max(values)
        if limits := self.reduced.limits:
            lowest, highest = (min(max(each, limits[0]), limits[1]) for each in (lowest, highest))
        is_flat = highest - lowest <= self.least_slack and self.piece.powers != "odd"
        return (gmpy2.mpfr(lowest) + highest) / 2 if is_flat else None

    @cached_property
    def pins(self) -> list[Real]:
        """In t. An odd polynomial is zero at 0 already."""
        found: dict[Real, Real] = {}
        for t, slack in self.anchors:
            if slack < _PINNED * max(self._slacks) and (t or self.piece.powers != "odd"):
                found.setdefault(self.v_of(t), t)
        return list(found.values())

    @cached_property
    def _pinned(self) -> tuple[Reals, Reals]:
        """L and Z, by Newton's interpolation."""
        base, factor = reals([gmpy2.mpfr(0)]), reals([gmpy2.mpfr(1)])
        for t, value in zip(self.pins, self.g(reals(self.pins)), strict=True):
            v = self.v_of(t)
            missing = value / self.outer(t) - polynomial.polyval(v, base)
            base = _sum(base, factor * (missing / polynomial.polyval(v, factor)))
            factor = np.convolve(factor, reals([-v, 1]))
        return base, factor

    def outer(self, t: Any) -> Any:
        return t if self.piece.powers == "odd" else 1

    def factor(self, ts: Reals) -> Reals:
        """What multiplies Q."""
        return polynomial.polyval(self.v_of(ts), self._pinned[1]) * self.outer(ts)

    def evaluated(self, coefficients: Reals, ts: Reals) -> Reals:
        """t^o R(v)."""
        return polynomial.polyval(self.v_of(ts), coefficients) * self.outer(ts)

    @cached_property
    def slack(self) -> float:
        """That of Q."""
        factors = np.abs(self.factor(self.ts).astype(float))
        return float((np.array(self._slacks[: len(self.ts)]) / factors).min())

    @cached_property
    def terms(self) -> Reals:
        rest = self.values - self.evaluated(self._pinned[0], self.ts)
        return self._transform.dot(rest / self.factor(self.ts))

    @cached_property
    def _tails(self) -> list[float]:
        """For each number of terms, about the least error of Q with so many, over its slack."""
        values = [*self.values, *self._checked]
        limit = 4 * max(map(abs, self.reduced.limits)) if self.reduced.limits else math.inf
        if not all(abs(value) < limit for value in values):
            return []
        sizes = np.abs(self.terms.astype(float)) / self.slack
        if sizes[self.most + 1 :].max() > 1:
            return []
        found = self.evaluated(self.polynomial(self.terms), self._checks)
        gaps = zip(found - self._checked, self._slacks[len(self.ts) :], strict=True)
        if any(abs(gap) > max(slack, self.least_slack) / 2 for gap, slack in gaps):
            return []
        tails = np.cumsum(sizes[::-1])[::-1]
        return list(np.maximum(np.maximum.accumulate(sizes[::-1])[::-1], tails / 2))

    def degree(self, share: float) -> int | None:
        """About the least degree of R whose error is within this share of the slack."""
        if self.constant is not None:
            return 0
        pins = len(self.pins)
        counts = (k for k, tail in enumerate(self._tails) if k and tail <= share)
        degree = next(counts, self.most + 2) - 1 + pins
        return degree if degree <= self.most else None

    def truncated(self, degree: int) -> Reals:
        """R, with so many coefficients even if it needs fewer."""
        if self.constant is not None:
            return reals([self.constant, *[gmpy2.mpfr(0)] * degree])
        return self.polynomial(self.terms[: degree + 1 - len(self.pins)])

    def polynomial(self, terms: Reals) -> Reals:
        """R for these terms of Q, by Clenshaw's recurrence."""
        place = reals([-self.middle / self.radius, 1 / self.radius])
        later = last = reals([gmpy2.mpfr(0)])
        for term in terms[:0:-1]:
            later, last = last, _sum(np.convolve(last, 2 * place), -later, reals([term]))
        rest = _sum(np.convolve(last, place), -later, terms[:1])[: len(terms)]
        return _sum(self._pinned[0], np.convolve(self._pinned[1], rest))


def reals(values: Any) -> Reals:
    return np.array(list(values), dtype=object)


def _sum(*polynomials: Reals) -> Reals:
    total = np.zeros(max(map(len, polynomials)), dtype=object)
    for each in polynomials:
        total[: len(each)] += each
    return total


@cache
def _cosines(count: int, precision: int) -> tuple[Reals, Reals]:
    """An even number of Chebyshev nodes, so that none is 0, and the matrix that takes values there
    to the terms of the series."""
    count += count % 2
    circle = [gmpy2.cos(gmpy2.const_pi(precision) * k / (2 * count)) for k in range(4 * count)]
    rows = [
        [circle[k * (2 * j + 1) % (4 * count)] * (2 if k else 1) / count for j in range(count)]
        for k in range(count)
    ]
    return reals(circle[1 : 2 * count : 2]), np.array(rows, dtype=object)
