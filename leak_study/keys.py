"""A BLISS key for the study. The secret is s1 and then s2, as one vector."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from galactics.core.specs.bliss import BlissSpec

Integers = NDArray[np.int64]
Reals = NDArray[np.floating]


@dataclass(frozen=True)
class Key:
    """`public` is s2 / s1 modulo q."""

    secret: Integers
    public: Integers


def rotations(a: Integers) -> Integers:
    """Row k is X^k a, modulo X^n + 1."""
    return np.lib.stride_tricks.sliding_window_view(np.append(-a, a), len(a))[:0:-1]


def make_key(spec: BlissSpec, rng: np.random.Generator) -> Key:
    n, q = spec.n, spec.q
    root = next(r for r in range(2, q) if pow(r, n, q) == q - 1)
    powers = np.array([pow(root, k, q) for k in range(2 * n)])
    exponents = np.outer(2 * np.arange(n) + 1, np.arange(n))
    sizes = np.repeat([1, 2, 0], [spec.d1, spec.d2, n - spec.d1 - spec.d2])
    while True:
        s1, g = (rng.permutation(sizes) * rng.choice([-1, 1], n) for _ in range(2))
        s2 = 2 * g + (np.arange(n) == 0)
        below, above = (powers[exponents % (2 * n)] @ s % q for s in (s1, s2))
        if below.all() and _n_kappa(s1, s2, spec.kappa) < spec.key_bound:
            values = above * [pow(n * int(v), -1, q) for v in below] % q
            return Key(np.append(s1, s2), values @ powers[-exponents % (2 * n)] % q)


def _n_kappa(s1: Integers, s2: Integers, kappa: int) -> int:
    gram = rotations(rotations(s1) @ s1 + rotations(s2) @ s2)
    return int(np.sort(np.sort(gram)[:, -kappa:].sum(axis=1))[-kappa:].sum())
