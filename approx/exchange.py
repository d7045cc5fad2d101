"""Discrete minimax by exchange: a dual simplex that can be resumed after fixing a variable.

Unlike Remez's algorithm it needs no alternation, so gaps in the monomials, parity and side
constraints are no special case. Enumeration resumes it thousands of times, which is why it is not
left to a general solver.
"""

import copy
import math

import numpy as np

from galactics.approx.frame import Floats

_FAR = 1e5
_TOLERANCE = 1e-6
_PIVOTS_PER_VARIABLE = 60


class Exchange:
    """Minimise t subject to |residual - matrix y| <= t and |offsets + limits y| <= room."""

    def __init__(
        self,
        matrix: Floats,
        residual: Floats,
        limits: tuple[Floats, Floats, Floats] | None = None,
    ) -> None:
        points, n = matrix.shape
        box, offsets, room = limits or (np.zeros((0, n)), np.zeros(0), np.zeros(0))
        slopes = np.concatenate([np.ones(2 * points), np.zeros(2 * len(box))])
        self._rows = np.column_stack([np.vstack([matrix, -matrix, box, -box]), slopes])
        self._sides = np.concatenate([residual, -residual, -room - offsets, offsets - room])
        # The start is the corner y = -far, t = 0. A slight cost on y makes it dual feasible, and
        # keeps symmetric problems from cycling.
        self._cost = np.append(1e-9 * (1 + np.sqrt(np.arange(2, n + 2)) % 1), 1.0)
        self._inverse = np.eye(n + 1)
        self._values = np.append(np.full(n, -_FAR * max(np.abs(residual).max(), 1.0)), 0.0)
        self._free = np.ones(n + 1, dtype=bool)
        self.reference = np.full(n + 1, -1)
        self.point = self._values.copy()

    @property
    def level(self) -> float:
        """A lower bound on t, and its least value once `solve` has returned True."""
        return float(self.point[-1])

    def solve(self, cutoff: float = math.inf) -> bool:
        """False as soon as the optimum is known not to be below `cutoff`."""
        for _ in range(_PIVOTS_PER_VARIABLE * len(self.point)):
            if self.level >= cutoff:
                return False
            excess = self._sides - self._rows @ self.point
            worst = int(excess.argmax())
            if excess[worst] <= _TOLERANCE * max(self.level, 1e-3):
                break
            left = self._pivot(self._rows[worst], self._sides[worst])
            if left is None:
                return False
            self.reference[left] = worst
        return True

    def fixing(self, variable: int, value: float) -> "Exchange | None":
        """The same problem with y[variable] = value; None if that is infeasible."""
        child = copy.copy(self)
        child._values, child._free = self._values.copy(), self._free.copy()
        child.reference = self.reference.copy()
        row = np.zeros(len(self.point))
        row[variable] = 1.0 if value >= self.point[variable] else -1.0
        left = child._pivot(row, row[variable] * value)
        if left is None:
            return None
        child._free[left], child.reference[left] = False, -1
        return child

    def _pivot(self, row: Floats, side: float) -> int | None:
        alpha = row @ self._inverse
        usable = (alpha * self._free > 1e-9).nonzero()[0]
        if not len(usable):
            return None
        left = int(usable[((self._cost @ self._inverse)[usable] / alpha[usable]).argmin()])
        column = self._inverse[:, left] / alpha[left]
        self._inverse = self._inverse - column[:, None] * alpha
        self._inverse[:, left] = column
        self._values[left] = side
        self.point = self._inverse @ self._values
        return left
