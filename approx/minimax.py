"""The best real polynomial in the sup norm, on a dense grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import gmpy2
import numpy as np

from galactics.approx.exchange import Exchange
from galactics.approx.frame import Column, Floats, Frame, Sampler, bits
from galactics.approx.shape import Shape
from galactics.core.numbers.numeric import Real, to_fraction, working
from galactics.core.numbers.problem import Problem

# 22 points to each oscillation miss its peak by 0.004 bit at most.
_GRID_DENSITY = 22
_FRAME_DENSITY = 4


@dataclass(frozen=True)
class Minimax:
    """The error peaks at the `reference` points, with the given signs."""

    coefficients: tuple[Real, ...]
    bits: float
    reference: tuple[tuple[Fraction, int], ...]


class ChebyshevSpace:
    """The first `size` free monomials, under the mean square at Chebyshev nodes.

    That norm is the Euclidean stand-in for the sup norm, which is taken on a finer grid and at
    `extra` points.
    """

    def __init__(
        self, problem: Problem, shape: Shape, size: int, depth: float, extra: Sequence[Fraction]
    ) -> None:
        self.sampler, self.depth, self._extra = Sampler(problem, shape, size), depth, extra
        self.frame = Frame(self._columns, size, depth)
        self._solved: dict[int, Minimax] = {}

    def ceiling(self, count: int) -> float:
        """A cheap upper bound on the minimax precision: no mean square exceeds the maximum."""
        return bits(self.frame.distance(count))

    def minimax(self, count: int) -> Minimax:
        if count not in self._solved:
            unit = self.frame.distance(count)
            solver = Exchange(self.grid[:, :count], self.tail(count, unit))
            solver.solve()
            with self.frame.context():
                moves = zip(self.frame.target, solver.point[:-1].tolist(), strict=False)
                real = self.frame.coefficients([centre + unit * move for centre, move in moves])
            size = len(self._points)
            reference = tuple(
                (to_fraction(self._points[row % size]), 1 if row < size else -1)
                for row in solver.reference.tolist()
                if row >= 0
            )
            level = min(bits(unit * max(solver.level, 0.0)), self.depth)
            self._solved[count] = Minimax(tuple(real), level, reference)
        return self._solved[count]

    def tail(self, count: int, unit: Real) -> Floats:
        """On the grid, the part of the target that is orthogonal to the first `count` monomials."""
        coordinates = [float(entry / unit) for entry in self.frame.target[count:]]
        tail: Floats = self.grid[:, count:] @ np.array(coordinates)
        return tail

    @cached_property
    def grid(self) -> Floats:
        with working(self.frame.precision + 112):  # room for cancellation beside a removed pole
            return self.frame.orthonormal([self.sampler.column(x) for x in self._points])

    @cached_property
    def _points(self) -> list[Real]:
        with self.frame.context():
            return self._nodes(_GRID_DENSITY) + [gmpy2.mpfr(x) for x in self._extra]

    def _nodes(self, density: int) -> list[Real]:
        """Extrema of a Chebyshev polynomial."""
        count = 2 * (density * (len(self.sampler.powers) + 2) // 2) + 1
        return self.sampler.points(np.cos(np.linspace(0, math.pi, count)))

    def _columns(self) -> list[Column]:
        points = self._nodes(_FRAME_DENSITY) + [gmpy2.mpfr(x) for x in self._extra]
        root = 1 / math.sqrt(len(points))
        return [[value * root for value in self.sampler.column(x)] for x in points]
