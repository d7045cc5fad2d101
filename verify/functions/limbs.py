"""Proof that sums and products of limbs, with their carries, make up one wide operation.

A solver does not finish on these, but exact algebra does. Every word is a polynomial with integer
coefficients in the limbs of the inputs, and in floors of such polynomials over powers of two.
Floors have one normal form, in which the carries of a schoolbook product cancel.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from galactics.core.programs.program import Operation, in_order
from galactics.core.programs.semantics import signed

Polynomial = dict[tuple[int, ...], int]
"""Coefficients by their monomials, each a sorted tuple of the numbers of atoms."""

_LIMB = 32
_MOST_PRODUCTS = 4096


class _Value(NamedTuple):
    """An integer from `lower` to `upper`, which the word equals modulo 2^width."""

    polynomial: Polynomial
    lower: int
    upper: int


class _Unknown(Exception):
    """An operation that is no polynomial."""


def are_equal(a: Operation, b: Operation) -> bool:
    """Whether the algebra shows that two words of one width are equal on every input."""
    algebra = _Algebra()
    try:
        for op in in_order([a, b]):
            algebra.values[op] = algebra.value(op)
    except _Unknown:
        return False
    gap = _sum((algebra.values[a], 1), (algebra.values[b], -1)).polynomial
    return a.width == b.width and not any(c % 2**a.width for c in gap.values())


def _constant(value: int) -> _Value:
    return _Value({(): value} if value else {}, value, value)


def _sum(*parts: tuple[_Value, int]) -> _Value:
    total = _collected((m, c * k) for part, k in parts for m, c in part.polynomial.items())
    ends = [sorted((part.lower * k, part.upper * k)) for part, k in parts]
    return _Value(total, sum(end[0] for end in ends), sum(end[1] for end in ends))


def _product(a: _Value, b: _Value) -> _Value:
    if len(a.polynomial) * len(b.polynomial) > _MOST_PRODUCTS:
        raise _Unknown
    pairs = ((m, c, n, d) for m, c in a.polynomial.items() for n, d in b.polynomial.items())
    ends = [x * y for x in (a.lower, a.upper) for y in (b.lower, b.upper)]
    total = _collected((tuple(sorted(m + n)), c * d) for m, c, n, d in pairs)
    return _Value(total, min(ends), max(ends))


def _collected(terms: Iterable[tuple[tuple[int, ...], int]]) -> Polynomial:
    total: Polynomial = defaultdict(int)
    for monomial, coefficient in terms:
        total[monomial] += coefficient
    return {monomial: c for monomial, c in total.items() if c}


class _Algebra:
    """Every atom is an integer from 0 to its entry in `_largest`."""

    def __init__(self) -> None:
        self.values: dict[Operation, _Value] = {}
        self._largest: list[int] = []
        self._floors: dict[int, tuple[Polynomial, int]] = {}
        self._numbers: dict[object, int] = {}

    def value(self, op: Operation) -> _Value:
        args = [self.values[arg] for arg in op.args]
        match op.op:
            case "constant":
                return _constant(signed(op.value, op.width))
            case "input":
                return self._input(op.width)
            case "+" | "-":
                return _sum((args[0], 1), (args[1], 1 if op.op == "+" else -1))
            case "|" if not op.args[0].possible_bits & op.args[1].possible_bits:
                return _sum((args[0], 1), (args[1], 1))
            case "*":
                return _product(*args)
            case "<<":
                return _sum((args[0], 1 << op.value))
            case "slice":
                return self._floor(args[0], op.value)
            case ">>" | "sar" | "zext" | "sext":
                return self._floor(self._read(op.args[0], op.op in ("sar", "sext")), op.value)
            case "concat":
                return _sum((self._read(op.args[0], False), 1), (args[1], 1 << op.args[0].width))
            case "&" | "^":
                for other, mask in (args, args[::-1]):
                    if -1 <= mask.lower <= mask.upper <= 0:
                        kept = _product(other, _sum((mask, -1)))
                        return kept if op.op == "&" else _sum((other, 1), (kept, -2), (mask, 1))
        raise _Unknown

    def _input(self, width: int) -> _Value:
        """Its limbs are atoms, and so is its top bit, which may be a sign."""
        cuts, terms = sorted({*range(0, width, _LIMB), width - 1, width}), Polynomial()
        for low, high in pairwise(cuts):
            terms[len(self._largest),] = 1 << low
            self._largest.append((1 << high - low) - 1)
        return _Value(terms, 0, (1 << width) - 1)

    def _read(self, op: Operation, is_signed: bool) -> _Value:
        """The very number that the word stands for."""
        value, least = self.values[op], -(1 << op.width - 1) if is_signed else 0
        turns = [end - least >> op.width for end in (value.lower, value.upper)]
        if turns[0] == turns[1]:
            return _sum((value, 1), (_constant(turns[0]), -(1 << op.width)))
        if is_signed:
            value = self._read(op, False)
        whole = self._floor(value, op.width - is_signed)
        rest = _sum((value, 1), (whole, -(1 << op.width))).polynomial
        return _Value(rest, least, least + (1 << op.width) - 1)

    def _floor(self, value: _Value, k: int) -> _Value:
        if not k:
            return value
        return _Value(self._normal_floor(value.polynomial, k), value.lower >> k, value.upper >> k)

    def _normal_floor(self, polynomial: Polynomial, k: int) -> Polynomial:
        """Multiples of 2^k come out of the floor, and a floor within it joins it."""
        whole = [(monomial, c >> k) for monomial, c in polynomial.items()]
        rest = _collected((monomial, c % (1 << k)) for monomial, c in polynomial.items())
        largest = sum(c * math.prod(self._largest[atom] for atom in m) for m, c in rest.items())
        if not largest >> k:
            return _collected(whole)
        alone = (m for m, c in rest.items() if c == 1 and len(m) == 1 and m[0] in self._floors)
        if inner := next(alone, None):
            numerator, j = self._floors[inner[0]]
            others = ((monomial, c << j) for monomial, c in rest.items() if monomial != inner)
            joined = self._normal_floor(_collected([*numerator.items(), *others]), j + k)
            return _collected([*whole, *joined.items()])
        atom = self._numbers.setdefault((frozenset(rest.items()), k), len(self._largest))
        if atom == len(self._largest):
            self._largest.append(largest >> k)
            self._floors[atom] = rest, k
        return _collected([*whole, ((atom,), 1)])
