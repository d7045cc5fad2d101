"""The first four moments, by Chernoff's bound.

A sample counts as the middle of its cell. That makes each statistic bounded, with a moment
generating function that is a finite sum, so the bound is true for any number of samples.
"""

import math

import numpy as np
from scipy import special

from galactics.verify.statistics.allowance import Allowance
from galactics.verify.statistics.evidence import (
    MAX_CELLS,
    Evidence,
    Outcome,
    cell_edges,
    middles,
    worst_of,
)
from galactics.verify.statistics.ideal import Floats

NAMES = ("mean", "standard deviation", "skewness", "excess kurtosis")
BOUNDS = 2 * len(NAMES)  # Each moment may be too high or too low.
_LARGEST_DISTANCE = 2**256  # Its square fits a double.
_TILTS = 2.0 ** np.arange(-4, 12, 0.25)


class Chernoff:
    """Bounds on the chance that the mean of `size` scores is high. Each cell has one score."""

    def __init__(self, scores: Floats, masses: Floats, size: int, allowance: Allowance) -> None:
        # The worst sampler gives every set of highest scores the most that the claim allows.
        order = np.argsort(-scores)
        reached = np.maximum.accumulate(allowance.most(np.cumsum(masses[order])))
        reached[-1] = 1
        worst = np.diff(reached, prepend=0)
        self._size, self._tilts = size, _TILTS / math.sqrt(size)
        exponents = np.outer(self._tilts, scores[order][worst > 0]) + np.log(worst[worst > 0])
        highest = exponents.max(axis=1)
        self._cumulants = highest + np.log(np.exp(exponents - highest[:, None]).sum(axis=1))

    def p_value(self, mean: float) -> float:
        exponent = self._size * float(np.min(self._cumulants - self._tilts * mean))
        return math.exp(min(exponent, 0))

    def critical(self, p_value: float) -> float:
        """The least mean that has this p-value."""
        return float(np.min((self._cumulants - math.log(p_value) / self._size) / self._tilts))


def moments(evidence: Evidence, allowance: Allowance) -> Outcome | None:
    if not (all_scores := scores_of(evidence)):
        return None
    edges = cell_edges(evidence.ideal, MAX_CELLS)
    meant = _summary(edges[0], middles(edges), evidence.ideal.masses(edges))
    seen = observed_moments(evidence)
    places = 3 - math.floor(math.log10(meant[1]))
    outcomes = []
    for name, scores, observed, expected, digits in zip(
        NAMES, all_scores, seen, meant, (places, places, 3, 3), strict=True
    ):
        observed, expected = round(observed, digits) + 0, round(expected, digits) + 0
        detail = f"the {name} is {observed:.12g}, against {expected:.12g} expected"
        for signed in (scores, -scores):
            bound = Chernoff(signed, evidence.masses, evidence.size, allowance)
            mean = float(evidence.counts @ signed) / evidence.size
            outcomes.append(Outcome(bound.p_value(mean), detail))
    return worst_of(outcomes)


def scores_of(evidence: Evidence) -> list[Floats]:
    """Hermite's polynomials of each cell's standardised value. For a Gaussian each answers to one
    moment alone. There are none for a distribution that is all but constant."""
    centred = evidence.positions - evidence.masses @ evidence.positions
    deviation = math.sqrt(evidence.masses @ centred**2)
    if deviation < 1e-4:
        return []
    return [special.eval_hermitenorm(degree, centred / deviation) for degree in (1, 2, 3, 4)]


def observed_moments(evidence: Evidence) -> tuple[float, float, float, float]:
    """Those of the samples themselves, and not of their cells. They are only for showing."""
    median = int(evidence.ordered[evidence.size // 2])
    distances = evidence.ordered - median
    if max(median - evidence.smallest, evidence.largest - median) > _LARGEST_DISTANCE:
        distances = np.clip(distances, -_LARGEST_DISTANCE, _LARGEST_DISTANCE)
    origin = min(max(median, -_LARGEST_DISTANCE), _LARGEST_DISTANCE)
    return _summary(origin, distances.astype(np.float64), np.full(evidence.size, 1 / evidence.size))


def _summary(origin: int, distances: Floats, weights: Floats) -> tuple[float, float, float, float]:
    """The moments of `NAMES`."""
    mean = float(weights @ distances)
    centred = distances - mean
    deviation = math.sqrt(weights @ centred**2)
    standard = centred / deviation if deviation else centred
    squares = standard**2
    skewness, kurtosis = float(weights @ (squares * standard)), float(weights @ squares**2)
    return origin + mean, deviation, skewness, kurtosis - 3
