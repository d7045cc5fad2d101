"""The closest lattice polynomial in the sup norm itself.

Coordinates in a reduced basis are fixed one at a time, as in Babai's algorithm, but after each one
the rest are fitted again by minimax. That fit bounds everything below it in the tree, so a search
that ends within its node limit has found the best polynomial on the grid for these exponents.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

import gmpy2
import numpy as np

from galactics.approx.exchange import Exchange
from galactics.approx.frame import Floats, bits
from galactics.approx.lattice import Candidate, Lattice
from galactics.approx.minimax import ChebyshevSpace
from galactics.approx.reduction import Basis
from galactics.approx.sobolev import exponents_for, finest_exponents, truncated

_WORTHWHILE = 2**-0.003
# Exponent choices to try, and tree nodes for each coefficient on the first of them. A node's cost
# grows with the cube of the number of coefficients, so long polynomials get less of both.
SHORT = 24
_EFFORT = {True: (80, 300), False: (2, 2)}
# Extra bits of width, and of resolution, for the searches that suggest exponents.
_RELAXATIONS = ((2, 0), (4, 2), (6, 0), (14, 0), (40, 0))
_RELAXED_STEPS = 4


class SupNormSearch:
    """Polynomials with `count` free coefficients."""

    def __init__(self, space: ChebyshevSpace, count: int, basis: Basis | None = None) -> None:
        self.space, self.count, self.basis = space, count, basis
        self.minimax = space.minimax(count)

    def exponents(self, width: int, goal: float = math.inf) -> tuple[int, ...]:
        return exponents_for(self.minimax.coefficients, width, self._finest(goal))

    def is_dense(self, width: int, goal: float) -> bool:
        """Whether the lattice has a point in each cube whose side is the error that is allowed.

        By the Gaussian heuristic, a sparser one has no point close enough to a typical target.
        """
        factor, exponents = self.space.frame.factor, self.exponents(width, goal)
        return sum(e + goal - bits(factor[i][i]) for i, e in enumerate(exponents)) <= 0

    def measured(self, candidate: Candidate) -> Candidate:
        """The same polynomial, with its precision on the grid."""
        frame, n = self.space.frame, self.count
        with frame.context():
            values = _coefficients(candidate)
            rest = [
                frame.target[k] - sum(values[i] * frame.factor[i][k] for i in range(k, n))
                for k in range(n)
            ] + frame.target[n:]
            unit = max(map(abs, rest))
            error = np.abs(self.space.grid @ np.array([float(r / unit) for r in rest])).max()
        return Candidate(candidate.mantissas, candidate.exponents, bits(unit * float(error)))

    def best(self, width: int, start: Candidate | None, goal: float = math.inf) -> Candidate:
        """Improve on `start`, trying other exponents wherever a coefficient can change binade."""
        first = self.exponents(width, goal)
        known = [truncated(self.space.frame, self.minimax.coefficients, first)]
        best = max(map(self.measured, known + ([start] if start else [])), key=lambda c: c.bits)
        tried: dict[tuple[int, ...], float] = {}
        trials, nodes = _EFFORT[self.count <= SHORT]
        choices = iter([first])
        for trial in range(trials):
            # The less there is left to gain, the sooner the search ends.
            if best.bits >= min(self.minimax.bits - 0.004 * (1 + trial), goal):
                break
            # The lattice is scaled to the best error so far, so a large gain calls for a new try.
            fresh = (e for e in choices if tried.get(e, -math.inf) < best.bits - 3)
            if (exponents := next(fresh, None)) is None:
                break
            tried[exponents] = best.bits
            better = self.search(
                exponents, width, best.bits, goal, max(nodes // (1 + trial) ** 2, nodes // 20, 2)
            )
            if not trial or (better and better.bits > best.bits + 0.01):
                choices = chain([first], self._neighbours(better or best, width, goal))
            best = better or best
        return best

    def search(
        self,
        exponents: Sequence[int],
        width: int,
        beat: float,
        goal: float,
        nodes_per_coefficient: int,
    ) -> Candidate | None:
        """The best polynomial found above `beat` bits; reaching `goal` ends the search."""
        n, space = self.count, self.space
        beat = math.ceil(beat * 2**14 + 0.5) / 2**14  # the same lattice on every processor
        unit = gmpy2.exp2(-beat)
        lattice = Lattice(space.frame, exponents, unit, self.basis, width)
        self.basis, centre = lattice.basis, lattice.nearest()
        tree = _Tree(lattice, centre, space.grid[:, :n], space.tail(n, unit), width)
        tree.explore(n * nodes_per_coefficient, min(2 ** (beat - goal), 1.0))
        if tree.mantissas is None:
            return None
        return Candidate(
            tree.mantissas, tuple(exponents), beat - math.log2(max(tree.error, 1e-300))
        )

    def _finest(self, goal: float) -> list[int]:
        return finest_exponents(self.space.frame, self.count, min(self.minimax.bits, goal))

    def _neighbours(self, best: Candidate, width: int, goal: float) -> Iterator[tuple[int, ...]]:
        """Exponents that are tight for `best`, and then changes to those that its error allows."""
        frame, finest = self.space.frame, self._finest(goal)

        def fitting(candidate: Candidate) -> tuple[int, ...]:
            with frame.context():
                return exponents_for(_coefficients(candidate), width, finest)

        tight = fitting(best)
        yield tight
        with frame.context():
            values, error = _coefficients(best), gmpy2.exp2(-best.bits)
        reach = [frame.mobility(i, self.count) * error / 2 for i in range(self.count)]
        pairs = list(zip(values, reach, strict=True))
        low = exponents_for([max(abs(v) - r, abs(v) / 4) for v, r in pairs], width, finest)
        high = exponents_for([abs(v) + min(r, abs(v)) for v, r in pairs], width, finest)
        if low == high:
            return
        # Small coefficients may have to grow by many binades to make up for the rounding of large
        # ones. A search with room to spare shows where they want to be.
        helps = self.search(tight, width + _RELAXATIONS[-1][0], best.bits, math.inf, 1) is not None
        for spare, finer in (each for each in _RELAXATIONS if helps or each[1]):
            exponents = tuple(e - finer * (e > least) for e, least in zip(tight, low, strict=True))
            for _ in range(_RELAXED_STEPS):
                relaxed = self.search(exponents, width + spare, best.bits, math.inf, 1)
                if relaxed is None or fitting(relaxed) == exponents:
                    break
                exponents = fitting(relaxed)
                yield exponents
        yield high
        yield low
        for other in (low, high):
            for i in range(self.count):
                yield (*tight[:i], other[i], *tight[i + 1 :])


def _coefficients(candidate: Candidate) -> list[gmpy2.mpfr]:
    pairs = zip(candidate.mantissas, candidate.exponents, strict=True)
    return [mantissa * gmpy2.exp2(exponent) for mantissa, exponent in pairs]


class _Tree:
    """Depth-first search around `centre`. Errors are in the lattice's unit, and start at 1."""

    def __init__(
        self, lattice: Lattice, centre: tuple[int, ...], grid: Floats, tail: Floats, width: int
    ) -> None:
        n = lattice.count
        self._lattice, self._centre, self._width = lattice, centre, width
        offset = lattice.residual(centre)
        self._matrix, self._residual = grid @ lattice.directions[:n], grid @ offset[:n] + tail
        self._box = lattice.directions[n:]
        self._offsets = -offset[n:]
        self._steps = np.zeros(n)
        self._nodes, self._enough, self._demand = 0, 0.0, _WORTHWHILE
        self.error = 1.0
        self.mantissas: tuple[int, ...] | None = None

    def explore(self, nodes: int, enough: float) -> None:
        self._enough = enough
        self._consider()
        if self.error < enough or not self.error:
            return
        # Rows are scaled to unit length, so that one tolerance serves them all.
        lengths = np.maximum(np.linalg.norm(self._box, axis=1), 1e-12)
        room = np.full(len(lengths), 1 - 2.0**-self._width)
        limits = self._box / lengths[:, None], self._offsets / lengths, room / lengths
        root = Exchange(self._matrix, self._residual, limits)
        if not root.solve(self.error * _WORTHWHILE):
            return
        # The first descent gives an error to beat. Asking next for half of what is left to gain
        # keeps the search from spending its nodes on small gains at the bottom of the tree.
        n = len(self._steps)
        for share, limit in ((0.0, n), (0.5, nodes // 4), (0.15, nodes // 4), (0.0, nodes // 2)):
            self._demand = min(_WORTHWHILE, (max(root.level, 0.0) / self.error) ** share)
            self._nodes = limit
            self._descend(root, n - 1)
            if nodes <= n or (self._nodes and self._demand == _WORTHWHILE):
                return

    def _descend(self, relaxed: Exchange, k: int) -> None:
        if k < 0:
            self._consider()
            return
        row = self._lattice.triangle[k]
        base = row[k + 1 :] @ self._steps[k + 1 :]
        ideal = (relaxed.point[k] - base) / row[k]
        # The bound is convex in this coordinate, so each side ends at its first failure.
        sides = {-1: np.floor(ideal), 1: np.floor(ideal) + 1}
        while sides and self._nodes > 0 and self.error >= self._enough:
            if relaxed.level >= self.error * self._demand:
                return
            side = min(sides, key=lambda s: abs(sides[s] - ideal))
            self._nodes -= 1
            child = relaxed.fixing(k, base + row[k] * sides[side])
            if child is None or not child.solve(self.error * self._demand):
                del sides[side]
                continue
            self._steps[k] = sides[side]
            self._descend(child, k - 1)
            sides[side] += side

    def _consider(self) -> None:
        move = self._lattice.triangle @ self._steps
        error = float(np.abs(self._residual - self._matrix @ move).max())
        if error < self.error:
            mantissas = self._lattice.moved(self._centre, self._steps.tolist())
            if max(abs(mantissa).bit_length() for mantissa in mantissas) <= self._width:
                self.error, self.mantissas = error, mantissas
