"""How far a sampler that meets its claim can move the probability of one event."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from galactics.core.distributions.gaussians import Measure
from galactics.verify.statistics.ideal import RELATIVE_ERROR, Floats

TINY = 1e-300
_HALVINGS = 24


@dataclass(frozen=True)
class Allowance:
    """The sampler is within `error` of the ideal, by `measure`.

    Asking only whether an event happened cannot increase a divergence. So the two coins "it
    happened" are within `error` of each other too, and that bounds the event's probability.
    Both bounds also cover the rounding of the ideal's probabilities.
    """

    measure: Measure
    error: float

    @property
    def outside(self) -> float:
        """The most probability that can lie outside the ideal's support."""
        order = self.measure.order
        if self.measure.error == "renyi" and (order is None or order >= 1):
            return 0.0
        return float(self.most(0.0)) if self.error else 0.0

    def most(self, ideal: ArrayLike) -> Floats:
        # A probability that has underflowed is not zero, and a low order lets it grow a lot.
        start = np.clip(np.asarray(ideal) * (1 + RELATIVE_ERROR), TINY, 1)
        return self._furthest(start, 1)

    def least(self, ideal: ArrayLike) -> Floats:
        return self._furthest(np.clip(np.asarray(ideal) * (1 - RELATIVE_ERROR), 0, 1), -1)

    def shares(self, one: Floats, other: Floats) -> tuple[Floats, Floats]:
        """The least and the most chance of `one` of two disjoint events, given that either came."""
        least, most = self.least(one), self.most(one)
        return least / (least + self.most(other)), most / (most + self.least(other))

    def _furthest(self, ideal: Floats, direction: int) -> Floats:
        if self.measure.error == "statistical" or not self.error:
            return np.clip(ideal + direction * self.error, 0, 1)
        # The search is for the logarithm of the step, and keeps the end that is too far.
        near, far = np.full_like(ideal, math.log(TINY)), np.zeros_like(ideal)
        for _ in range(_HALVINGS):
            middle = (near + far) / 2
            moved = np.clip(ideal + direction * np.exp(middle), 0, 1)
            is_allowed = self._divergence(moved, ideal) <= math.log1p(self.error)
            near, far = np.where(is_allowed, middle, near), np.where(is_allowed, far, middle)
        return np.asarray(np.clip(ideal + direction * np.exp(far), 0, 1))

    def _divergence(self, real: Floats, ideal: Floats) -> Floats:
        """The logarithm of the Renyi divergence of two coins."""
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.array([np.log(real), np.log1p(-real)])
            ratios = logs - np.array([np.log(ideal), np.log1p(-ideal)])
            occurs = logs > -np.inf
            if self.measure.order is None:
                return np.asarray(np.where(occurs, ratios, -np.inf).max(axis=0))
            # The formula cancels near order 1. A lower order allows more, so it is safe to use.
            power = float(self.measure.order) - 1
            if abs(power) < 0.01:
                power = -0.01
            terms = np.where(occurs, logs + power * ratios, -np.inf)
            return np.asarray(np.logaddexp(terms[0], terms[1]) / power)
