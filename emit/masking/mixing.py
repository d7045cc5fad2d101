"""The only three ways in which shares meet: the product, the refresh and unmasking.

Each is written once, for any ring. Bits are the ring in which addition is xor. Everything else
works on one share at a time, which is trivially probe-isolating (PINI). The product is PINI, and
PINI composes, so a circuit made of these is PINI up to its unmasking.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from typing import Protocol

Shares = list[int]
"""A wire for each share."""


class Gates(Protocol):
    """Each method records a gate, and returns its wire."""

    def random(self) -> int: ...
    def add(self, a: int, b: int) -> int: ...
    def subtract(self, a: int, b: int) -> int: ...
    def multiply(self, a: int, b: int) -> int: ...
    def negate(self, a: int) -> int: ...
    def one_minus(self, a: int) -> int: ...
    def is_zero(self, a: int) -> bool: ...


def product(ring: Gates, x: Sequence[int], y: Sequence[int]) -> Shares:
    """PINI1, from Cassiers and Standaert: x_i y_j + r is formed without forming x_i y_j."""
    result = [ring.multiply(a, b) for a, b in zip(x, y, strict=True)]
    for i, j in combinations(range(len(x)), 2):
        mask = ring.random()
        opposite = ring.negate(mask)
        result[i] = ring.add(result[i], cross_term(ring, x[i], y[j], mask))
        result[j] = ring.add(result[j], cross_term(ring, x[j], y[i], opposite))
    return result


def cross_term(ring: Gates, a: int, b: int, mask: int) -> int:
    """a b + mask, as (1 - a) mask + a (b + mask)."""
    if ring.is_zero(a) or ring.is_zero(b):
        return mask
    return ring.add(ring.multiply(ring.one_minus(a), mask), ring.multiply(a, ring.add(b, mask)))


def refreshed(ring: Gates, x: Sequence[int]) -> Shares:
    """One mask for each pair of shares, after Ishai, Sahai and Wagner: strongly non-interfering."""
    result = list(x)
    for i, j in combinations(range(len(x)), 2):
        mask = ring.random()
        result[i], result[j] = ring.add(result[i], mask), ring.subtract(result[j], mask)
    return result


def unmasked(ring: Gates, x: Sequence[int]) -> int:
    """The value. Without the refresh, one probe of a partial sum would see several shares."""
    return reduce(ring.add, refreshed(ring, x))
