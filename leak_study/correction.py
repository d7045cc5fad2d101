"""Section 2.4: mending the doubtful coefficients of an estimate with the public key.

a s1 = s2 gives n equations modulo q. Elimination solves them for the n most doubtful coefficients
in terms of the next few, and those are a short vector of a small lattice. So only the surest 44% of
the coefficients have to be right.
"""

import galactics.core.interrupts  # noqa: F401

import numpy as np
from fpylll import GSO, LLL, IntegerMatrix

from galactics.core.specs.bliss import BlissSpec
from galactics.leak_study.estimators import Estimate
from galactics.leak_study.keys import Integers, rotations

_FREE, _EQUATIONS = 64, 40


def corrected(spec: BlissSpec, public: Integers, estimate: Estimate) -> Integers | None:
    """A vector of a key's shape that gives this public key, if one is found."""
    n, q = spec.n, spec.q
    relation = np.hstack([rotations(public).T, -np.eye(n, dtype=np.int64)])
    doubtful = np.argsort(-estimate.doubt, kind="stable")[: n + _FREE]
    units = np.where(doubtful < n, 1, 2)
    system = np.column_stack([relation[:, doubtful] * units, -relation @ estimate.guess]) % q
    pivots = _eliminate(system, q)
    free = np.setdiff1d(np.arange(len(doubtful)), pivots)
    mixing, target = system[: len(pivots), free], system[: len(pivots), -1]
    errors = np.zeros(len(doubtful), np.int64)
    errors[free] = _short_solution(mixing[-_EQUATIONS:], target[-_EQUATIONS:], q)
    errors[pivots] = target - mixing @ errors[free]
    key = estimate.guess.copy()
    key[doubtful] = (key[doubtful] + errors * units + q // 2) % q - q // 2
    is_key = key[:n] @ key[:n] == spec.d1 + 4 * spec.d2 and abs(key).max() <= 5
    return key if is_key and not (relation @ key % q).any() else None


def _eliminate(system: Integers, q: int) -> list[int]:
    """Reduces all columns but the last in place, and returns those that have a pivot."""
    pivots: list[int] = []
    for column in range(system.shape[1] - 1):
        row = len(pivots)
        for other in row + np.flatnonzero(system[row:, column] % q)[:1]:
            system[[row, other]] = system[[other, row]]
            pivot = system[row, column:] % q * pow(int(system[row, column]), -1, q) % q
            system[:, column:] -= np.outer(system[:, column] % q, pivot)
            system[row, column:] = pivot
            pivots.append(column)
    system %= q
    return pivots


def _short_solution(mixing: Integers, target: Integers, q: int) -> list[int]:
    """A small x for which target - mixing x is small modulo q, by LLL and Babai's method."""
    rows, size = mixing.shape
    basis = q * np.eye(rows + size, dtype=np.int64)
    basis[rows:] = np.hstack([mixing.T, np.eye(size, dtype=np.int64)])
    reduced = LLL.reduction(IntegerMatrix.from_matrix(basis.tolist()))
    gso = GSO.Mat(reduced, update=True)
    return list(reduced.multiply_left(gso.babai([*target.tolist(), *[0] * size])))[rows:]
