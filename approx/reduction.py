"""LLL reduction, which for long polynomials first works on small blocks of the basis."""

import math
from itertools import pairwise
from typing import Any

import galactics.core.interrupts  # noqa: F401

from fpylll import FPLLL, GSO, LLL, IntegerMatrix
from sage.matrix.constructor import matrix
from sage.rings.integer_ring import ZZ

Basis = Any  # a unimodular Sage matrix

_BLOCK = 40
_MOST_ROUNDS = 60
_BLOCK_BITS = 30  # of the shortest Gram-Schmidt vector in a block
_WIDEST_BLOCK = 900  # bits between its longest and shortest, which doubles must hold


def reduce(generators: Any, start: Basis | None, shortest_bits: int) -> Basis:
    """A unimodular matrix that reduces `generators`, going on from `start` if there is one.

    No Gram-Schmidt vector of the generators is much shorter than 2^`shortest_bits`.
    """
    n = generators.nrows()
    if start is None:
        start = _flatten(generators, shortest_bits) if n > _BLOCK else matrix.identity(ZZ, n)
    return _lll(_truncated(start * generators, shortest_bits - 64 - 3 * n)) * start


def _flatten(generators: Any, shortest_bits: int) -> Basis:
    """Level the Gram-Schmidt lengths, by reducing overlapping blocks of the triangular factor.

    From monomials, LLL needs very many swaps, and each costs it a pass over whole rows of long
    integers. Within a block the same swaps act on a few short ones. The idea is that of Ryan and
    Heninger, "Fast Practical Lattice Reduction through Iterated Compression".
    """
    n = generators.nrows()
    basis, before = matrix.identity(ZZ, n), math.inf
    spread = int(generators.height()).bit_length() - shortest_bits
    gram = generators * generators.transpose()
    for step in range(_MOST_ROUNDS):
        products = _truncated(gram, 2 * shortest_bits - 64)
        change = IntegerMatrix.identity(n)
        with FPLLL.precision(2 * spread + 32):
            factor = GSO.Mat(products, U=change, float_type="mpfr", gram=True)
            LLL.Reduction(factor).size_reduction()
            factor.update_gso()
            logs = [factor.get_log_det(i, i + 1) / math.log(4) for i in range(n)]
            potential = sum((n - i) * log for i, log in enumerate(logs))  # each swap lowers it
            if not n * n / 20 < before - potential or max(logs) - min(logs) > _WIDEST_BLOCK:
                break
            spread = math.ceil(max(logs) - min(logs))
            cuts = sorted({0, n, *range(step % 2 * _BLOCK // 2, n, _BLOCK)})
            blocks = [_lll(_block(factor, logs, range(*ends)), 0.8) for ends in pairwise(cuts)]
        move = matrix.block_diagonal(blocks) * _from_fpylll(change)
        basis, gram, before = move * basis, move * gram * move.transpose(), potential
    return basis


def _block(factor: Any, logs: list[float], span: range) -> IntegerMatrix:
    unit = min(logs[j] for j in span) - _BLOCK_BITS
    return IntegerMatrix.from_matrix(
        [
            [int((factor.get_mu(i, j) if j < i else j == i) * 2 ** (logs[j] - unit)) for j in span]
            for i in span
        ]
    )


def _lll(rows: IntegerMatrix, delta: float = 0.99) -> Basis:
    change = IntegerMatrix.identity(rows.nrows)
    LLL.reduction(rows, change, delta=delta)
    return _from_fpylll(change)


def _truncated(rows: Any, dropped_bits: int) -> IntegerMatrix:
    shift = max(dropped_bits, 0)
    return IntegerMatrix.from_matrix([[int(e) >> shift for e in row] for row in rows.rows()])


def _from_fpylll(square: IntegerMatrix) -> Basis:
    return matrix(ZZ, square.to_matrix([[0] * square.nrows for _ in range(square.nrows)]))
