"""The best table of a given width for a Gaussian.

Both errors are a sum of one convex function of each row's weight. So a table is optimal as soon as
no single unit can move from one row to another with gain. Rounding to nearest is not enough: at a
high order, one rare row that is rounded up can cost tens of bits.
"""

import heapq
from collections.abc import Callable
from functools import cache

import gmpy2

from galactics.core.distributions.gaussians import Gaussian, Measure
from galactics.core.distributions.tables import ScannedTable
from galactics.core.numbers.numeric import Real, evaluate

_PRECISION = 768
_RAREST = 2.0**-12  # in units: a row below this never gets one


class TableSearch:
    def __init__(self, gaussian: Gaussian, measure: Measure) -> None:
        self._gaussian, self._measure = gaussian, measure
        with gmpy2.context(precision=_PRECISION):
            self._probability = _probabilities(gaussian)

    def best(self, bits: int) -> ScannedTable:
        gaussian, signed = self._gaussian, self._gaussian.is_symmetric
        with gmpy2.context(precision=_PRECISION):

            def ideal(z: int) -> Real:
                return gmpy2.mul_2exp(self._probability(z), bits + (signed and z != 0))

            first = last = gaussian.mode
            while ideal(last) > _RAREST:
                last += 1
            while ideal(first) > _RAREST and (
                first or not (signed or gaussian.distribution == "half")
            ):
                first -= 1
            weights = self._allocate([ideal(z) for z in range(first, last + 1)], 1 << bits)
        used = [k for k, weight in enumerate(weights) if weight]
        start = 0 if signed else used[0]
        return ScannedTable.of_weights(bits, weights[start : used[-1] + 1], first + start, signed)

    def _allocate(self, ideals: list[Real], total: int) -> list[int]:
        """From the weights rounded down, add each missing unit where it costs least. Then move
        units for as long as that gains."""
        order = gmpy2.mpfr(self._measure.order)

        @cache
        def cost(k: int, weight: int) -> Real:
            if self._measure.error == "statistical":
                return abs(weight - ideals[k])
            return ideals[k] * (weight / ideals[k]) ** order

        def step(k: int, weight: int) -> Real:
            return cost(k, weight + 1) - cost(k, weight)

        weights = [int(gmpy2.floor(ideal)) for ideal in ideals]
        cheapest = [(step(k, weight), k) for k, weight in enumerate(weights)]
        heapq.heapify(cheapest)

        def add() -> int:
            k = cheapest[0][1]
            weights[k] += 1
            heapq.heapreplace(cheapest, (step(k, weights[k]), k))
            return k

        for _ in range(total - sum(weights)):
            add()
        # A unit that was just added was the cheapest, so it is never the one to take away.
        dearest = [(-step(k, weight - 1), k) for k, weight in enumerate(weights) if weight]
        heapq.heapify(dearest)
        while -dearest[0][0] - cheapest[0][0] > gmpy2.exp2(-_PRECISION + 300):
            add()
            k = heapq.heappop(dearest)[1]
            weights[k] -= 1
            if weights[k]:
                heapq.heappush(dearest, (-step(k, weights[k] - 1), k))
        return weights


def _probabilities(gaussian: Gaussian) -> Callable[[int], Real]:
    centre = evaluate(gaussian.centre, None)
    scale = evaluate(gaussian.sigma, None) * gmpy2.sqrt(2)

    @cache
    def beyond(distance: Real) -> Real:
        return gmpy2.erfc(distance / scale) / 2

    @cache
    def weight(z: int) -> Real:
        if gaussian.distribution == "rounded":
            return beyond(abs(z - centre) - 0.5) - beyond(abs(z - centre) + 0.5)
        return gmpy2.exp(-(((z - centre) / scale) ** 2))

    reach = int(scale * _PRECISION**0.5) + 2
    values = range(gaussian.mode - reach, gaussian.mode + reach)
    if gaussian.distribution == "half":
        values = range(max(values.start, 0), values.stop)
    total = 1 if gaussian.distribution == "rounded" else gmpy2.fsum(map(weight, values))
    return lambda z: weight(z) / total
