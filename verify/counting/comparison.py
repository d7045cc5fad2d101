"""A sampler's exact distribution beside the ideal one."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property

from gmpy2 import mpq

from galactics.core.distributions.finite import Finite
from galactics.core.distributions.gaussians import Gaussian, Measure
from galactics.core.numbers.problem import Verdict
from galactics.verify.bounds.balls import Ball, approximately
from galactics.verify.bounds.divergence import divergence, enclosure_of, log2_of, probabilities_of
from galactics.verify.bounds.enclosure import Enclosure

_LEAST_BITS = 128  # of the error that are resolved, whatever is claimed


class Comparison:
    """`realised` also has the values beside those that are given, with the probability zero, since
    one that is missing may be the furthest off. An exact claim has no `claimed` bits."""

    def __init__(
        self,
        exact: Mapping[int, mpq],
        ideal: Gaussian | Finite,
        measure: Measure,
        claimed: Fraction | None,
    ) -> None:
        self.exact, self.ideal, self.measure = exact, ideal, measure
        self.claimed, self.bits = claimed, max(math.ceil(claimed or 0), _LEAST_BITS)
        self.wanted = probabilities_of(ideal, self.bits)
        self.mode = (
            ideal.mode
            if isinstance(ideal, Gaussian)
            else (ideal.support[0] + ideal.support[-1]) // 2
        )
        self.ball = self.wanted(self.mode).parent()
        beside = {self.mode, *(z + step for z in exact for step in (-1, 1))} - exact.keys()
        self.realised = {z: self.ball(0) for z in beside if not self.wanted(z).is_zero()}
        self.realised |= {z: self.as_ball(p) for z, p in exact.items()}
        self.error, self._shares, _ = divergence(self.realised, self.wanted, measure)
        if self.is_exact:
            self.error = self.ball(0)

    def as_ball(self, p: mpq) -> Ball:
        return self.ball(p.numerator) / self.ball(p.denominator)

    @cached_property
    def is_exact(self) -> bool:
        """Both add up to 1, so the values that are given are enough to tell."""
        ideal = self.ideal
        return not isinstance(ideal, Gaussian) and all(
            p == ideal.probability(z) for z, p in self.exact.items()
        )

    @cached_property
    def is_within_support(self) -> bool:
        return not any(self.wanted(z).is_zero() for z in self.exact)

    @cached_property
    def worst(self) -> int:
        """The value with the largest share of the error. Of equals, the nearest to the mode."""
        costs = {z: log2_of(share) for z, share in self._shares.items()}
        return max(costs, key=lambda z: (costs[z], -abs(z - self.mode), z))

    @property
    def verdict(self) -> Verdict:
        """Between rationals, a distance that equals the claim is settled too."""
        ideal, bits = self.ideal, self.claimed
        if bits is None:
            return "holds" if self.is_exact else "fails"
        if isinstance(ideal, Gaussian) or self.measure.error == "renyi" or bits.denominator > 1:
            return self.enclosure.verdict(bits)
        distance = sum(max(p - ideal.probability(z), 0) for z, p in self.exact.items())
        return "holds" if distance * 2 ** int(bits) <= 1 else "fails"

    @property
    def enclosure(self) -> Enclosure:
        return enclosure_of(self.error, self.worst)

    def excess(self, z: int) -> float:
        """The realised over the ideal probability, less 1."""
        if self.is_exact or self.wanted(z).is_zero():
            return 0.0 if self.is_exact else math.inf
        return approximately(self.realised[z] / self.wanted(z) - 1)
