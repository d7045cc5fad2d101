"""An ideal distribution's probabilities, as doubles that keep their precision in the tails.

Every distribution here is log-concave, and so has one peak. Some tests rely on that.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from galactics.core.distributions.finite import Binomial, Finite
from galactics.core.distributions.gaussians import Distribution, Gaussian
from galactics.core.numbers.numeric import value_of

Floats = NDArray[np.float64]

RELATIVE_ERROR = 1e-6
"""No probability is too low by more than this, nor too high by more within 16 sigma."""

_MAX_LISTED_SIGMA = 4096
_MAX_LISTED_RANGE = 1 << 16
_SIGMAS_TO_UNDERFLOW = 40


@dataclass(frozen=True)
class Bell:
    """A Gaussian whose parameters are plain numbers, so that others near it can be tried."""

    distribution: Distribution
    sigma: float
    centre: Fraction

    @property
    def is_half(self) -> bool:
        return self.distribution == "half"


Shape = Bell | Finite


class Ideal(ABC):
    """`least` and `most` end the support, where it ends. `mirror` is the integer nearest to twice
    the centre, so that z faces `mirror` - z. `peak` is at least the probability of any value."""

    peak: float

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.least: int | None = None
        self.most: int | None = None
        self.mirror: int | None = None
        if not isinstance(shape, Bell):
            self.least, self.most = shape.support[0], shape.support[-1]
            self.mirror = self.least + self.most
        elif shape.is_half:
            self.least = 0
        else:
            self.mirror = round(2 * shape.centre)

    @abstractmethod
    def masses(self, edges: Sequence[int]) -> Floats:
        """The probability below the first edge, from each edge to before the next, and from the
        last on. The edges do not fall."""

    @abstractmethod
    def quantiles(self, levels: Floats) -> list[int]:
        """For each level, a value that has about that much probability below it."""

    @abstractmethod
    def probability(self, z: int) -> float: ...


class Listed(Ideal):
    """The probability of each value from `first` on. Those of the others underflow."""

    def __init__(self, shape: Shape, first: int, weights: Floats) -> None:
        super().__init__(shape)
        self.first = first
        self.probabilities: Floats = weights / weights.sum()
        self.peak = float(self.probabilities.max())
        self._below = np.concatenate([[0], np.cumsum(self.probabilities)])
        self._above = np.concatenate([np.cumsum(self.probabilities[::-1])[::-1], [0]])

    def masses(self, edges: Sequence[int]) -> Floats:
        size = len(self.probabilities)
        places = [min(max(edge - self.first, 0), size) for edge in edges]
        return _between(self._below[[0, *places, size]], self._above[[0, *places, size]])

    def quantiles(self, levels: Floats) -> list[int]:
        places = np.searchsorted(self._below, levels) - 1
        return [self.first + place for place in places.tolist()]

    def probability(self, z: int) -> float:
        return float(self.masses([z, z + 1])[1])


class WideBell(Ideal):
    """Sums are taken as integrals. At t sigma that is too high by a part t^2 / (24 sigma^2)."""

    def __init__(self, bell: Bell) -> None:
        super().__init__(bell)
        self._sigma, self._centre, self._is_half = bell.sigma, float(bell.centre), bell.is_half
        self._start = (-0.5 - self._centre) / bell.sigma if bell.is_half else -math.inf
        # As a logarithm, since a half Gaussian may be a tail that starts at 64 sigma.
        self._log_total = float(special.log_ndtr(-self._start))
        mode = max(self._centre, 0) if bell.is_half else self._centre
        self.peak = self._density(mode) * (1 + RELATIVE_ERROR)

    def masses(self, edges: Sequence[int]) -> Floats:
        reach = int(256 * self._sigma) + 2**31
        near = np.array([float(min(max(edge, -reach), reach)) for edge in edges])
        inner = np.maximum((near - 0.5 - self._centre) / self._sigma, self._start)
        points = np.concatenate([[self._start], inner, [math.inf]])
        above = np.exp(special.log_ndtr(-points) - self._log_total)
        if self._start > 0:
            return _between(1 - above, above)
        below = (special.ndtr(points) - special.ndtr(self._start)) / math.exp(self._log_total)
        return _between(below, above)

    def quantiles(self, levels: Floats) -> list[int]:
        points = -special.ndtri_exp(np.log1p(-levels) + self._log_total)
        return [round(z) for z in (self._centre + self._sigma * points).tolist()]

    def probability(self, z: int) -> float:
        return 0.0 if self._is_half and z < 0 else self._density(z)

    def _density(self, z: float) -> float:
        point = (z - self._centre) / self._sigma
        return math.exp(-point * point / 2 - self._log_total) / (self._sigma * math.sqrt(math.tau))


class WideUniform(Ideal):
    def __init__(self, shape: Finite) -> None:
        super().__init__(shape)
        self._first, self._size = shape.support.start, shape.support.stop - shape.support.start
        self.peak = 1 / self._size

    def masses(self, edges: Sequence[int]) -> Floats:
        places = [min(max(edge - self._first, 0), self._size) for edge in edges]
        return np.array([(b - a) / self._size for a, b in pairwise([0, *places, self._size])])

    def quantiles(self, levels: Floats) -> list[int]:
        return [self._first + int(level * self._size) for level in levels.tolist()]

    def probability(self, z: int) -> float:
        return self.peak if 0 <= z - self._first < self._size else 0.0


def ideal_of(shape: Gaussian | Shape) -> Ideal:
    if isinstance(shape, Gaussian):
        shape = Bell(shape.distribution, float(value_of(shape.sigma)), value_of(shape.centre))
    if isinstance(shape, Bell):
        return WideBell(shape) if shape.sigma > _MAX_LISTED_SIGMA else _listed_bell(shape)
    if isinstance(shape, Binomial):
        heads = np.arange(2 * shape.eta + 1)
        return Listed(shape, -shape.eta, stats.binom.pmf(heads, 2 * shape.eta, 0.5))
    size = shape.most - shape.least + 1
    if size > _MAX_LISTED_RANGE:
        return WideUniform(shape)
    return Listed(shape, shape.least, np.ones(size))


def _listed_bell(bell: Bell) -> Listed:
    mode = max(round(bell.centre), 0) if bell.is_half else round(bell.centre)
    reach = math.ceil(_SIGMAS_TO_UNDERFLOW * bell.sigma) + 1
    first = max(mode - reach, 0) if bell.is_half else mode - reach
    distances = np.abs(np.arange(mode + reach + 1 - first) + float(first - bell.centre))
    if bell.distribution == "rounded":
        nearer, further = (distances - 0.5) / bell.sigma, (distances + 0.5) / bell.sigma
        return Listed(bell, first, special.ndtr(-nearer) - special.ndtr(-further))
    exponents = (distances / bell.sigma) ** 2 / 2
    return Listed(bell, first, np.exp(exponents.min() - exponents))


def _between(below: Floats, above: Floats) -> Floats:
    """Differences of whichever tail is smaller, so that a rare cell does not cancel to nothing."""
    masses = np.where(below[1:] < above[:-1], np.diff(below), -np.diff(above))
    return np.where(masses > 0, np.minimum(masses, 1), 0.0)
