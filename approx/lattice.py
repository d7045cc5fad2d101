"""The lattice of polynomials with given exponents: LLL reduction and Babai's nearest plane."""

from collections.abc import Sequence
from dataclasses import dataclass

import galactics.core.interrupts  # noqa: F401

import gmpy2
import numpy as np
from sage.matrix.constructor import matrix
from sage.rings.integer_ring import ZZ

from galactics.approx.frame import Floats, Frame
from galactics.approx.reduction import Basis, reduce
from galactics.core.numbers.numeric import Real


@dataclass(frozen=True)
class Candidate:
    """Free coefficients mantissa * 2^exponent, and the precision that the search expects."""

    mantissas: tuple[int, ...]
    exponents: tuple[int, ...]
    bits: float

    @property
    def width(self) -> int:
        return max((abs(mantissa).bit_length() for mantissa in self.mantissas), default=0)


class Lattice:
    """A reduced basis in the frame's coordinates, measured in multiples of `unit`.

    Rounding coefficients one by one loses several bits, because monomials are nearly collinear. A
    reduced basis lets one rounding error cancel another. Reducing the Cholesky factor is the same
    as reducing the Gram matrix.

    With a `width`, each mantissa is a further coordinate, scaled so that 2^width is one unit. The
    basis is then also short in the sense of keeping mantissas inside their range.
    """

    def __init__(
        self,
        frame: Frame,
        exponents: Sequence[int],
        unit: Real,
        start: Basis | None = None,
        width: int | None = None,
    ) -> None:
        n = self.count = len(exponents)
        with frame.context():
            steps = [gmpy2.exp2(exponent) / unit for exponent in exponents]
            sizes = [int(gmpy2.get_exp(frame.factor[i][i] * steps[i])) for i in range(n)]
            shortest = min(sizes) if width is None else max(min(sizes), -width)
            self._bits = max(-shortest, width or 0) + frame.precision + max(max(sizes), 0)
            one = gmpy2.exp2(self._bits)
            rows = [
                [gmpy2.mpz(entry * step * one) for entry in row] + [0] * (n - len(row))
                for row, step in zip(frame.factor, steps, strict=False)
            ]
            self._target = [int(entry / unit * one) for entry in frame.target[:n]]
        self._generators = matrix(ZZ, rows)
        if width is not None:
            box = matrix.identity(ZZ, n) * (1 << self._bits - width)
            self._generators = self._generators.augment(box)
            self._target += [0] * n
        self.basis = reduce(self._generators, start, self._bits + shortest)
        self.vectors = self._floats((self.basis * self._generators).list()).reshape(n, -1)
        self.directions, self.triangle = np.linalg.qr(self.vectors.T)

    def residual(self, mantissas: Sequence[int]) -> Floats:
        """The target minus this lattice point."""
        point = (matrix(ZZ, [list(mantissas)]) * self._generators).list()
        return self._floats([t - int(p) for t, p in zip(self._target, point, strict=True)])

    def moved(self, mantissas: Sequence[int], steps: Sequence[float]) -> tuple[int, ...]:
        """The mantissas after so many steps along each reduced vector."""
        change = (matrix(ZZ, [[int(step) for step in steps]]) * self.basis).list()
        return tuple(m + int(c) for m, c in zip(mantissas, change, strict=True))

    def nearest(self) -> tuple[int, ...]:
        """Babai's nearest plane. Each pass in doubles gains some 50 bits on the exact residual."""
        mantissas, distance = (0,) * self.count, np.inf
        while True:
            rest = self.directions.T @ self.residual(mantissas)
            distance, before = np.abs(rest).max(), distance
            steps = np.zeros(self.count)
            for k in reversed(range(self.count)):
                steps[k] = np.rint(rest[k] / self.triangle[k, k])
                rest -= steps[k] * self.triangle[:, k]
            mantissas = self.moved(mantissas, steps.tolist())
            if not distance < before / 4 or np.abs(steps).max() < 2**20:
                return mantissas

    def _floats(self, entries: Sequence[int]) -> Floats:
        one = 1 << self._bits
        return np.array([int(entry) / one for entry in entries])
