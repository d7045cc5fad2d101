"""How far the distribution P of a table or a sampler is from its ideal Q, in ball arithmetic.

R - 1 can be 2^-250 while the terms of its sum are near 1, so the precision follows the width.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache

from galactics.core.distributions.finite import Finite
from galactics.core.distributions.gaussians import Gaussian, Measure
from galactics.core.distributions.tables import ScannedTable
from galactics.core.numbers.numeric import value_of
from galactics.verify.bounds import intervals, series
from galactics.verify.bounds.balls import Ball, above, arithmetic, magnitude
from galactics.verify.bounds.enclosure import Enclosure

_SPARE_BITS = 256
_MOST_MAGNITUDE = 1 << 20
_OPTIMAL_BITS = 40  # a table that is within this part of the least error counts as the best


class Ideal:
    """The probabilities of a Gaussian."""

    def __init__(self, gaussian: Gaussian, precision: int) -> None:
        self.gaussian, self.rings = gaussian, arithmetic(precision)
        sigma, self._centre = (
            series.value(x, Fraction(0), self.rings) for x in (gaussian.sigma, gaussian.centre)
        )
        self._scale, self._mode = sigma * self.rings.ball(2).sqrt(), gaussian.mode
        self._weight, self._beyond = cache(self._gauss), cache(self._erfc)
        self._total = self.rings.ball(1) if gaussian.distribution == "rounded" else self._sum()

    def __call__(self, z: int) -> Ball:
        if self.gaussian.distribution == "half" and z < 0:
            return self.rings.ball(0)
        if self.gaussian.distribution != "rounded":
            return self._weight(z) / self._total
        side = 1 if z >= self._mode else -1  # erfc loses nothing on the far side of the centre
        return (self._beyond(2 * z - side, side) - self._beyond(2 * z + side, side)) / 2

    def _gauss(self, z: int) -> Ball:
        return (-(((z - self._centre) / self._scale) ** 2)).exp()

    def _erfc(self, halves: int, side: int) -> Ball:
        return intervals.apply(
            "erfc", (self.rings.balls(halves) / 2 - self._centre) * side / self._scale
        )

    def _sum(self) -> Ball:
        reach = math.ceil(value_of(self.gaussian.sigma) * math.sqrt(2 * self.rings.precision)) + 2
        first, last = self._mode - reach, self._mode + reach
        ends = [last + 1, first - 1]
        if self.gaussian.distribution == "half" and first <= 0:
            first, ends = 0, ends[:1]
        total: Ball = sum(map(self._weight, range(first, last + 1)))
        for z in ends:  # from there on, each term is at most `ratio` times the one before
            ratio = (-2 * abs(z - self._centre) / self._scale**2).exp()
            total = total.add_error(self._weight(z) / (1 - ratio))
        return total


@lru_cache(maxsize=8)
def ideal_for(gaussian: Gaussian, bits: int) -> Ideal:
    return Ideal(gaussian, 2 * bits + _SPARE_BITS)


def probabilities_of(ideal: Gaussian | Finite, bits: int) -> Callable[[int], Ball]:
    if isinstance(ideal, Gaussian):
        return cache(ideal_for(ideal, bits))
    return cache(lambda z: arithmetic(2 * bits + _SPARE_BITS).ball(ideal.probability(z)))


@dataclass(frozen=True)
class Distance:
    """`error` is infinite if the table reaches a value that the ideal does not. `costs` has each
    row's share of the error, as log2, and `cut` that of the values which the table never gives."""

    error: Ball
    costs: list[float]
    cut: float

    @property
    def worst_row(self) -> int:
        return self.costs.index(max(self.costs))

    def enclosure(self, table: ScannedTable) -> Enclosure:
        return enclosure_of(self.error, table.first + self.worst_row)


def enclosure_of(error: Ball, worst: int) -> Enclosure:
    if not error.is_finite():
        return Enclosure(math.inf, 0, error, str(worst))
    if error > (huge := error.parent()(1) << _MOST_MAGNITUDE):  # from a value far out in the tail
        return Enclosure(math.inf, 0, huge, str(worst))
    scale = 0 if error.is_zero() else math.floor(magnitude(error))
    return Enclosure(above(error >> scale), scale, error.below_abs(), str(worst))


def distance(table: ScannedTable, ideal: Ideal, measure: Measure) -> Distance:
    ball, weights = ideal.rings.balls, Counter[int]()
    signs = (1, -1)[: 1 + table.signed]
    for row, weight in enumerate(table.weights):
        for sign in signs:
            weights[sign * (table.first + row)] += weight
    realised = {z: ball(w) >> table.bits + table.signed for z, w in weights.items() if w}
    error, shares, cut_share = divergence(realised, ideal, measure)
    costs = []
    for row in range(len(table.weights)):
        values = {sign * (table.first + row) for sign in signs}
        costs.append(log2_of(sum((shares[z] for z in values if z in shares), ball(0))))
    return Distance(error, costs, log2_of(cut_share))


def divergence(
    realised: Mapping[int, Ball], ideal: Callable[[int], Ball], measure: Measure
) -> tuple[Ball, dict[int, Ball], Ball]:
    """The error, each listed value's share of it, and that of all the other values together."""
    pairs = {z: (p, ideal(z)) for z, p in realised.items()}
    cut: Ball = 1 - sum(q for _, q in pairs.values())
    ball = cut.parent()
    order = None if measure.order is None else arithmetic(ball.precision()).ball(measure.order)
    shares = {z: _share(p, q, measure, order) for z, (p, q) in pairs.items()}
    cut_share = cut * _share(ball(0), ball(1), measure, order)
    error = sum(shares.values(), cut_share)
    if not error.is_finite():
        error = ball(math.inf)
    elif measure.error == "renyi" and order is None:
        error = ball(0).max(*shares.values())
    elif measure.error == "renyi" and order is not None:
        # The shares add up to (sum of P^a / Q^(a-1) - 1) / (a - 1), or at order 1 to log R.
        error = (error if order == 1 else (error * (order - 1)).log1p() / (order - 1)).expm1()
        if order < 1 and not error.is_finite():  # the two have next to nothing in common
            error = ball(math.inf)
    return error, shares, cut_share


def _share(p: Ball, q: Ball, measure: Measure, order: Ball | None) -> Ball:
    """What one value adds to the error. A multiple of p - q is taken off, which sums to zero over
    all values, so that no share is negative and they can be compared."""
    if measure.error == "statistical":
        return abs(p - q) / 2
    if q.is_zero():
        below_one = measure.order is not None and measure.order < 1
        return p * order / (1 - order) if below_one and order is not None else p.parent()(math.inf)
    if order is None:
        return (p / q - 1).max(p * 0)
    if measure.order == 1:
        return q if p.is_zero() else p * (p / q).log() - p + q
    return q if p.is_zero() else (q * (p / q) ** order - q - order * (p - q)) / (order - 1)


def log2_of(ball: Ball) -> float:
    return magnitude(ball) if ball.is_finite() else math.inf


def is_optimal(table: ScannedTable, ideal: Ideal, measure: Measure) -> bool:
    """Whether no table of this width, signed alike, has a smaller error, up to a part in 2^40.

    Each row's share is convex in its weight. So moving a unit gains at most the largest saving of
    any row less the smallest cost of any, and there are 2^bits units. A row past either end costs
    more than the one just beyond it, if the table spans the mode.
    """
    gaussian, ball = ideal.gaussian, ideal.rings.balls
    order = None if measure.order is None else ideal.rings.ball(measure.order)
    rows = dict(enumerate([0, *table.weights, 0], table.first - 1))
    if (
        gaussian.mode not in rows
        or table.signed != gaussian.is_symmetric
        or (table.signed and table.first)
    ):
        return False
    savings, costs, total = [], [], ball(0)
    for z, weight in rows.items():
        if z < 0 and (table.signed or gaussian.distribution == "half"):
            if weight:
                return False
            continue
        q = ideal(z) << int(table.signed and z != 0)
        less, now, more = (
            _share(ball(max(weight + d, 0)) >> table.bits, q, measure, order) for d in (-1, 0, 1)
        )
        savings += [(now - less).upper()] * (weight > 0)
        costs.append((more - now).lower())
        total += now
    return bool(ball(max(savings) - min(costs)) << table.bits < total >> _OPTIMAL_BITS)
