"""The method of section 4.2 of the GALACTICS paper: project, then round, in the Sobolev norm.

The norm is |u|^2 = (1/|I|) int u^2 + |I| int u'^2, and sup |u| <= sqrt(2) |u|. Here u is the
weighted error, so one norm serves relative, absolute and complement error. The integrals are
Gauss-Legendre sums.
"""

import math
from collections.abc import Sequence
from functools import cache

import gmpy2
import numpy as np

from galactics.approx.frame import Column, Frame, Sampler, bits, portable
from galactics.approx.lattice import Candidate, Lattice
from galactics.approx.reduction import Basis
from galactics.approx.shape import Shape
from galactics.core.numbers.numeric import Real
from galactics.core.numbers.problem import Problem

_FINEST_STEP = 12  # a step this many bits below the error gains nothing
_MAX_ADJUSTMENTS = 12
_gauss_legendre = cache(np.polynomial.legendre.leggauss)


class SobolevSpace:
    """The first `size` free monomials under the Sobolev norm."""

    def __init__(self, problem: Problem, shape: Shape, size: int, depth: float) -> None:
        self.sampler, self.depth = Sampler(problem, shape, size), depth
        self.frame = Frame(self._columns, size, depth)
        self.basis: Basis | None = None

    def reach(self, count: int) -> float:
        """The paper's kappa: the precision that projection on `count` monomials guarantees."""
        return bits(self.frame.distance(count)) - 0.5

    def projection(self, count: int) -> list[Real]:
        return self.frame.coefficients(self.frame.target[:count])

    def rounded(self, exponents: Sequence[int]) -> Candidate:
        count = len(exponents)
        unit = max(self.frame.distance(count), gmpy2.exp2(-self.depth))
        start = self.basis if self.basis is not None and self.basis.nrows() == count else None
        lattice = Lattice(self.frame, exponents, unit, start)
        self.basis, mantissas = lattice.basis, lattice.nearest()
        norm = math.hypot(*lattice.residual(mantissas), 1.0)
        return Candidate(mantissas, tuple(exponents), bits(unit * norm) - 0.5)

    def at_width(self, count: int, width: int, goal: float = math.inf) -> Candidate:
        """Round with mantissas below 2^width. Rounding moves coefficients, so exponents follow."""
        real = self.projection(count)
        finest = finest_exponents(self.frame, count, min(self.reach(count), goal, self.depth))
        exponents = exponents_for(real, width, finest)
        for _ in range(_MAX_ADJUSTMENTS):
            candidate = self.rounded(exponents)
            if candidate.width <= width:
                return candidate
            exponents = tuple(
                exponent + max(abs(mantissa).bit_length() - width, 0)
                for mantissa, exponent in zip(candidate.mantissas, exponents, strict=True)
            )
        return truncated(self.frame, real, exponents_for(real, width, finest))

    def _columns(self) -> list[Column]:
        nodes, weights = _gauss_legendre(2 * len(self.sampler.powers) + 16)
        length = gmpy2.mpfr(self.sampler.upper - self.sampler.lower)
        # At twice the frame's precision, a difference quotient is as good as a derivative.
        step = gmpy2.exp2(-(gmpy2.get_context().precision // 2))
        columns = []
        for x, weight in zip(self.sampler.points(nodes), portable(weights).tolist(), strict=True):
            root = math.sqrt(weight / 2)
            here, there = self.sampler.column(x), self.sampler.column(x + step * length)
            columns.append([value * root for value in here])
            columns.append([(b - a) / step * root for a, b in zip(here, there, strict=True)])
        return columns


def finest_exponents(frame: Frame, count: int, precision: float) -> list[int]:
    return [math.floor(bits(frame.length(i)) - precision) - _FINEST_STEP for i in range(count)]


def exponents_for(real: Sequence[Real], width: int, finest: Sequence[int]) -> tuple[int, ...]:
    """The least exponents at which these coefficients have mantissas below 2^width."""
    return tuple(
        max(int(gmpy2.get_exp(value)) - width, least) if value else least
        for value, least in zip(real, finest, strict=True)
    )


def truncated(frame: Frame, real: Sequence[Real], exponents: Sequence[int]) -> Candidate:
    """Each coefficient cut on its own: poor, but always in range. Its precision is not known."""
    with frame.context():
        cut = [gmpy2.trunc(v * gmpy2.exp2(-e)) for v, e in zip(real, exponents, strict=True)]
    return Candidate(tuple(map(int, cut)), tuple(exponents), -math.inf)
