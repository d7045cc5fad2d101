"""An orthonormal frame for weighted monomials under a Euclidean norm.

Monomials are nearly collinear on an interval, so their Gram matrix is formed exactly from
fixed-point samples and factored at whatever precision its conditioning needs. In the resulting
frame everything is well conditioned, and the searches that follow can use doubles.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import galactics.core.interrupts  # noqa: F401

import gmpy2
import numpy as np
from numpy.typing import NDArray
from sage.matrix.constructor import matrix
from sage.rings.integer_ring import ZZ

from galactics.approx.shape import Shape
from galactics.core.errors import Undecided
from galactics.core.numbers.expression import MAX_NUMBER_BITS
from galactics.core.numbers.numeric import Real, evaluate, value_of, working
from galactics.core.numbers.problem import Problem

Floats = NDArray[np.float64]
Column = list[Real]
"""One linear functional of each weighted monomial, and last of the weighted target."""

_FIRST_PRECISION = 144
_MAX_PRECISION = 2048
_GUARD = 48
# The squares of the target's coordinates must stay within the exponents of `working`.
_MOST_TARGET_BITS = MAX_NUMBER_BITS // 2 - 2 * _MAX_PRECISION
_OUT_OF_RANGE = "the function's values are too large or too small to work with"


class Sampler:
    """Evaluates the weighted monomials and the weighted target at the current precision."""

    def __init__(self, problem: Problem, shape: Shape, size: int) -> None:
        self.problem, self.powers = problem, shape.free[:size]
        self.fixed = [term for term in shape.fixed if term.mantissa]
        self.lower, self.upper = value_of(problem.lower), value_of(problem.upper)

    def points(self, nodes: Floats) -> list[Real]:
        """Nodes of [-1, 1], moved to the interval, and a hair off its ends and its middle."""
        centre = gmpy2.mpfr((self.lower + self.upper) / 2)
        radius = gmpy2.mpfr((self.upper - self.lower) / 2)
        return [
            centre + radius * node
            for node in (portable(nodes) * (1 - 2.0**-48) + 2.0**-50).tolist()
        ]

    def column(self, x: Real) -> Column:
        """Zero at a removable singularity, where the neighbouring points speak for it."""
        f = evaluate(self.problem.function, x)
        kind = self.problem.error
        weight = f if kind == "relative" else 1 - f if kind == "complement" else gmpy2.mpfr(1)
        if not gmpy2.is_finite(f) or not weight:
            return [gmpy2.mpfr(0)] * (len(self.powers) + 1)
        for term in self.fixed:
            f -= term.mantissa * gmpy2.exp2(term.exponent) * x**term.power
        column, entry, reached = [], 1 / weight, 0
        for power in self.powers:
            entry *= x if power == reached + 1 else x ** (power - reached)
            column.append(entry)
            reached = power
        return [*column, f / weight]


class Frame:
    """The Cholesky factor of the Gram matrix of `size` weighted monomials and the target.

    Row i of `factor` holds the coordinates of monomial i, and its last row those of the target.
    The factor is triangular, so its first rows serve every lower degree. Errors below 2^-`depth`
    are not resolved.
    """

    def __init__(self, columns: Callable[[], list[Column]], size: int, depth: float) -> None:
        self.size, self.precision = size, _FIRST_PRECISION
        while True:
            with self.context():
                rows = list(zip(*columns(), strict=True))
                if abs(_exponent(rows[-1])) > _MOST_TARGET_BITS:
                    raise Undecided(_OUT_OF_RANGE)
                self._shifts = [self.precision - _exponent(row) for row in rows]
                samples = self._fixed_point(rows)
                self._scaled = _cholesky(samples * samples.transpose())
                self.factor = [
                    [entry * gmpy2.exp2(-shift) for entry in row]
                    for row, shift in zip(self._scaled, self._shifts, strict=True)
                ]
            lost = [self.precision - gmpy2.get_exp(row[-1]) for row in self._scaled]
            visible = depth + self.precision - self._shifts[-1]
            needed = max(lost[:-1], default=0) + min(lost[-1], max(visible, 0)) + _GUARD
            if needed <= self.precision:
                return
            if self.precision == _MAX_PRECISION:
                raise Undecided(
                    "the monomials are too close to dependent on this interval. "
                    "Lower the degree, or substitute a variable that is centred on it."
                )
            self.precision = min(max(int(needed) + 32, self.precision * 3 // 2), _MAX_PRECISION)

    def context(self) -> Any:
        """Twice the precision of the samples, as their Gram matrix needs."""
        return working(2 * self.precision + 64)

    @property
    def target(self) -> Column:
        return self.factor[-1]

    def distance(self, count: int) -> Real:
        """From the target to the span of the first `count` monomials."""
        with self.context():
            return gmpy2.sqrt(sum(entry**2 for entry in self.target[count:]))

    def coefficients(self, coordinates: Sequence[Real]) -> list[Real]:
        """The polynomial that has these coordinates."""
        count = len(coordinates)
        with self.context():
            return [
                sum(coordinates[k] * self._inverse[k][i] for k in range(i, count))
                * gmpy2.exp2(self._shifts[i])
                for i in range(count)
            ]

    def mobility(self, index: int, count: int) -> Real:
        """How far a coefficient can move while the polynomial moves by one unit of the norm."""
        with self.context():
            squares = sum(self._inverse[k][index] ** 2 for k in range(index, count))
            return gmpy2.sqrt(squares) * gmpy2.exp2(self._shifts[index])

    def length(self, index: int) -> Real:
        with self.context():
            return gmpy2.sqrt(sum(entry**2 for entry in self.factor[index]))

    def orthonormal(self, columns: list[Column]) -> Floats:
        """The frame's own vectors under other functionals: one row for each of `columns`."""
        unit = self.precision + 96
        with self.context():
            inverse = matrix(
                ZZ,
                [
                    [gmpy2.mpz(gmpy2.mul_2exp(entry, unit)) for entry in row]
                    + [0] * (self.size + 1 - len(row))
                    for row in self._inverse
                ],
            )
            product = inverse * self._fixed_point(list(zip(*columns, strict=True)))
        entries = [float(entry >> unit - 80) for entry in product.list()]
        vectors: Floats = np.array(entries).reshape(self.size + 1, -1) * 2.0**-80
        return vectors.T

    @cached_property
    def _inverse(self) -> list[Column]:
        inverse: list[Column] = []
        with self.context():
            for i, row in enumerate(self._scaled):
                sums = [sum(row[k] * inverse[k][j] for k in range(j, i)) for j in range(i)]
                inverse.append([-total / row[i] for total in sums] + [1 / row[i]])
        return inverse

    def _fixed_point(self, rows: Sequence[Sequence[Real]]) -> Any:
        scales = [gmpy2.exp2(shift) for shift in self._shifts]
        return matrix(
            ZZ,
            [[gmpy2.mpz(v * scale) for v in row] for row, scale in zip(rows, scales, strict=True)],
        )


def portable(values: Floats) -> Floats:
    """Drop the last bits, which differ between processors: lattice reduction would amplify them."""
    return np.rint(values * 2.0**32) / 2.0**32


def bits(error: Real) -> float:
    return -float(gmpy2.log2(error)) if error else math.inf


def _exponent(row: Sequence[Real]) -> int:
    largest = max(map(abs, row))
    if not gmpy2.is_finite(largest):
        raise Undecided(_OUT_OF_RANGE)
    return int(gmpy2.get_exp(largest))


def _cholesky(gram: Any) -> list[Column]:
    """Pivots are kept above the rounding noise of the samples, which is 1."""
    factor: list[Column] = []
    for i, entries in enumerate(gram.rows()):
        row: Column = []
        for j in range(i):
            known = gmpy2.fsum(a * b for a, b in zip(row, factor[j], strict=False))
            row.append((gmpy2.mpz(entries[j]) - known) / factor[j][j])
        rest = gmpy2.mpz(entries[i]) - gmpy2.fsum(a * a for a in row)
        factor.append([*row, gmpy2.sqrt(max(rest, gmpy2.mpfr(1)))])
    return factor
