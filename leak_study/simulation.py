"""Signing, and what an observer has of each signature: w = z c* and the number of restarts.

The restarts depend on <z, Sc> = <w, S>. No message is hashed: c is drawn at random, and y is a
rounded normal.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.stats import norm

from galactics.core.specs.bliss import TAIL, BlissSpec
from galactics.leak_study.keys import Integers, Key, Reals, rotations

Trial = Callable[[Integers], tuple[NDArray[np.bool_], Integers]]
"""From each x = 2 <z, Sc> to a result of probability 1 / cosh(x / 2 sigma^2), and its restarts."""

Batch = tuple[NDArray[np.int16], Integers]

_ATTEMPTS = 2048


def signatures(
    spec: BlissSpec, key: Key, trial: Trial, compressed: bool, rng: np.random.Generator
) -> Iterator[Batch]:
    n, variance = spec.n, spec.sigma_float**2
    multiples = np.hstack([rotations(s) for s in key.secret.reshape(2, n)]).astype(np.int16)
    while True:
        places = rng.random((_ATTEMPTS, n), np.float32).argpartition(spec.kappa)[:, : spec.kappa]
        sc = np.zeros((_ATTEMPTS, 2 * n), np.float32)
        for column in places.T:
            sc += multiples[column]
        passed = rng.random(_ATTEMPTS) < np.exp(
            ((sc**2).sum(axis=1) - spec.key_bound) / (2 * variance)
        )
        places, sc = places[passed], sc[passed]
        y = np.rint(rng.standard_normal(sc.shape, np.float32) * (variance - 1 / 12) ** 0.5)
        z = y + rng.choice(np.array([-1, 1], np.float32), (len(sc), 1)) * sc
        kept, restarts = trial(2 * (z * sc).sum(axis=1, dtype=float).astype(np.int64))
        seen = z[kept].astype(np.int16).reshape(-1, 2, n)
        if compressed:
            # The verifier has u - z2. With the compressed z2, that puts z2 in a known interval.
            start = seen[:, 1] - rng.integers(0, spec.step, (len(seen), n), np.int16)
            seen[:, 1] = np.rint(_intervals(spec)[1])[start + _reach(spec)]
        yield _times_adjoint(seen, places[kept]), restarts[kept]


def seen_variance(spec: BlissSpec, compressed: bool) -> float:
    """Of what stands for a coefficient of z2."""
    masses, means = _intervals(spec)
    return float(masses @ means**2 / spec.step) if compressed else spec.sigma_float**2


def _reach(spec: BlissSpec) -> int:
    return int(TAIL * spec.sigma_float) + spec.step


def _intervals(spec: BlissSpec) -> tuple[Reals, Reals]:
    """The probability and the mean of z2 in each interval of 2^d integers, by its start."""
    sigma = spec.sigma_float
    low = (np.arange(-_reach(spec), _reach(spec)) - 0.5) / sigma
    high = low + spec.step / sigma
    masses = np.where(low > 0, norm.sf(low) - norm.sf(high), norm.cdf(high) - norm.cdf(low))
    return masses, sigma * (norm.pdf(low) - norm.pdf(high)) / np.maximum(masses, 1e-300)


def _times_adjoint(z: NDArray[np.int16], places: NDArray[Any]) -> NDArray[np.int16]:
    windows = sliding_window_view(np.concatenate([z, -z], axis=2), z.shape[2], axis=2)
    total = np.zeros_like(z)
    for column in places.T:
        total += windows[np.arange(len(z)), :, column]
    return total.reshape(len(z), 2 * z.shape[2])
