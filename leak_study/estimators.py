"""Two estimates of the key, up to sign, from traces and public parameters alone.

Throughout, u = <w, S> / sigma^2 is the sampler's argument.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, ndimage, special

from galactics.core.specs.bliss import BlissSpec
from galactics.leak_study.keys import Integers, Reals, rotations
from galactics.leak_study.leaky import likelihood
from galactics.leak_study.traces import MOST_RESTARTS, Traces

_SIZES = np.arange(-2, 3)
_STEP = 0.005
_GRID = np.arange(-1600, 1601) * _STEP
_LIKELIHOODS = np.array(
    [likelihood(t, _GRID, t == MOST_RESTARTS) for t in range(MOST_RESTARTS + 1)]
)
_DAMPING = 0.7
_START = 0.2


@dataclass(frozen=True)
class Estimate:
    """The likeliest value of each coefficient, and the probability that it is wrong."""

    guess: Integers
    doubt: Reals


@dataclass(frozen=True)
class Setting:
    """What is public. `seen` is the variance of what stands for a coefficient of z2."""

    spec: BlissSpec
    seen: float

    @cached_property
    def units(self) -> Integers:
        """s1 is small, and s2 twice something small, but for one odd coefficient."""
        return np.repeat([1, 2], self.spec.n)

    @cached_property
    def prior(self) -> Reals:
        d1, d2, n = self.spec.d1, self.spec.d2, self.spec.n
        return np.array([count / (2 * n) for count in (d2, d1, 2 * (n - d1 - d2), d1, d2)])

    @cached_property
    def key_variances(self) -> Reals:
        return self.units**2 * float(self.prior @ _SIZES**2)

    @cached_property
    def covariance(self) -> Reals:
        """Of w. It is not white, as c has no negative coefficients."""
        n, kappa = self.spec.n, self.spec.kappa
        ones, both = rotations(np.ones(n, np.int64)) * 1.0, kappa * (kappa - 1) / (n * (n - 1))
        half = (kappa - n * both) * np.eye(n) + both * ones @ ones.T
        return np.kron(np.diag([self.spec.sigma_float**2, self.seen]), half)

    def spread(self, variances: Reals) -> float:
        """The variance of u, given that of each coefficient, with what compression hides."""
        square = self.spec.sigma_float**2
        hidden = self.spec.kappa * (square - self.seen) * self.key_variances[self.spec.n :].sum()
        return float(self.covariance.diagonal() @ variances + hidden) / square**2

    def posterior(self, centre: Reals, noise: Reals) -> Reals:
        """For each coefficient, the probability of each size, given it plus normal noise."""
        misfit = (centre[:, None] - np.outer(self.units, _SIZES)) ** 2 / (2 * noise[:, None])
        return np.asarray(special.softmax(np.log(self.prior + 1e-300) - misfit, axis=1))

    def estimate(self, posterior: Reals) -> Estimate:
        doubt = np.sort(posterior)[:, :-1].sum(axis=1)
        doubt[self.spec.n] = 1
        return Estimate(self.units * _SIZES[posterior.argmax(axis=1)], doubt)


def spectral(setting: Setting, traces: Traces) -> Estimate:
    """Section 2.2: traces with no restart are thinnest along the key."""
    direction = _principal(setting, traces, -np.eye(MOST_RESTARTS + 1)[0])
    noise = np.full_like(direction, 0.1) * setting.key_variances.mean()
    return setting.estimate(setting.posterior(direction, noise))


def phase_retrieval(setting: Setting, traces: Traces) -> Iterator[Estimate]:
    """Section 2.3: a spectral start, then Wirtinger flow. Yields an estimate after each step.

    The flow climbs the likelihood of the restart counts themselves, blurred by what is still
    unknown of u, and each step is followed by the mean under the key's known coefficient sizes.
    The term that takes back a trace's own last pull is that of "Generalized Approximate Message
    Passing for Estimation with Random Linear Mixing", by Rangan.
    """
    square, variances = setting.spec.sigma_float**2, setting.key_variances
    weights = _LIKELIHOODS * np.exp(-(_GRID**2) / (2 * setting.spread(variances)))
    phases = weights @ _GRID**2 / weights.sum(axis=1)
    s = _START * _principal(setting, traces, 1 - phases.min() / phases)
    inverse, pulls = np.linalg.inv(setting.covariance), np.zeros(len(traces), np.float32)
    values = np.outer(setting.units, _SIZES)
    while True:
        spread = setting.spread(variances)
        own, scores = spread - setting.spread(0 * variances), _scores(spread)
        gradient, information, at = np.zeros(len(s)), 1e-9, 0
        scaled = (s / square).astype(np.float32)
        for w, restarts in traces.batches():
            pull = pulls[at : (at := at + len(w))]
            cell = np.rint((w @ scaled - own * pull) / _STEP).astype(int) + len(_GRID) // 2
            score = scores[restarts, cell.clip(0, len(_GRID) - 1)]
            pull += _DAMPING * (score - pull)
            gradient += pull @ w
            information += float(score @ score)
        noise = square**2 / information * inverse.diagonal()
        posterior = setting.posterior(s + square / information * inverse @ gradient, noise)
        mean = (posterior * values).sum(axis=1)
        s += _DAMPING * (mean - s)
        variances = variances + _DAMPING * (
            (posterior * values**2).sum(axis=1) - mean**2 - variances
        )
        yield setting.estimate(posterior)


def _scores(spread: float) -> Reals:
    """For each count and each mean of u, the slope of the log-likelihood."""
    blurred = ndimage.gaussian_filter1d(_LIKELIHOODS, max(spread**0.5 / _STEP, 4), mode="nearest")
    return np.asarray(np.gradient(np.log(blurred), _STEP, axis=1))


def _principal(setting: Setting, traces: Traces, weights: Reals) -> Reals:
    """Where the traces, weighed by their restarts, spread most beside all traces. It is as long
    as a key."""
    centred = weights - weights @ traces.counts / len(traces)
    whole, last = traces.grams.sum(axis=0) + setting.covariance, traces.dimension - 1
    _, vectors = linalg.eigh(
        np.tensordot(centred, traces.grams, 1), whole, subset_by_index=[last, last]
    )
    return np.asarray(vectors[:, 0] * setting.key_variances.sum() ** 0.5 / np.linalg.norm(vectors))
