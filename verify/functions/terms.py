"""Integer formulas in one variable: sums, products, and floors over powers of two.

They are what a program on words comes to, on a range of inputs in which no word wraps around and
every mask is fixed. Equal formulas are equal objects.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

Range = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Atom:
    """A "floor" is that of its argument over 2^`shift`. A "negative" is min(argument, 0).

    Its `number` is above those of all the atoms in its arguments.
    """

    kind: Literal["variable", "floor", "product", "negative"]
    args: tuple["Sum", ...]
    shift: int
    number: int

    @cached_property
    def has_product(self) -> bool:
        return self.kind == "product" or any(arg.has_product for arg in self.args)


class Sum(NamedTuple):
    """A constant, plus atoms with their coefficients, in the order of their numbers."""

    constant: int
    parts: tuple[tuple[Atom, int], ...] = ()

    @classmethod
    def of(cls, atom: Atom) -> "Sum":
        return cls(0, ((atom, 1),))

    @property
    def has_product(self) -> bool:
        return any(atom.has_product for atom, _ in self.parts)

    def plus(self, other: "Sum", factor: int = 1) -> "Sum":
        constant = self.constant + factor * other.constant
        if not other.parts:
            return Sum(constant, self.parts)
        total = dict(self.parts)
        for atom, coefficient in other.parts:
            total[atom] = total.get(atom, 0) + factor * coefficient
        parts = sorted((part for part in total.items() if part[1]), key=lambda p: p[0].number)
        return Sum(constant, tuple(parts))

    def times(self, factor: int) -> "Sum":
        return Sum(0).plus(self, factor)

    def within(self, ranges: Mapping[Atom, Range]) -> Range:
        lower = upper = self.constant
        for atom, c in self.parts:
            low, high = ranges[atom]
            lower, upper = (
                lower + c * (low if c > 0 else high),
                upper + c * (high if c > 0 else low),
            )
        return lower, upper


class Atoms:
    """`x` is the input, and `phase` stands for a word that wraps around many times."""

    def __init__(self) -> None:
        self.x, self.phase = (Atom("variable", (), 0, k) for k in range(2))
        self._made: dict[object, Atom] = {}

    def make(
        self, kind: Literal["floor", "product", "negative"], *args: Sum, shift: int = 0
    ) -> Atom:
        if (key := (kind, args, shift)) not in self._made:
            self._made[key] = Atom(kind, args, shift, 2 + len(self._made))
        return self._made[key]


def atoms_of(total: Sum, start: Atom | None = None) -> list[Atom]:
    """All that it depends on, each after its arguments. It looks no further than `start`."""
    found = {atom for atom, _ in total.parts}
    waiting = list(found)
    while waiting:
        atom = waiting.pop()
        new = {inner for arg in atom.args for inner, _ in arg.parts} - found
        if atom is not start:
            found |= new
            waiting += new
    return sorted(found, key=lambda atom: atom.number)


def range_of(atom: Atom, ranges: Mapping[Atom, Range]) -> Range:
    """By interval arithmetic, which is exact at a single point."""
    lower, upper = atom.args[0].within(ranges)
    if atom.kind == "floor":
        return lower >> atom.shift, upper >> atom.shift
    if atom.kind == "negative":
        return min(lower, 0), min(upper, 0)
    if atom.args[0] == atom.args[1] and lower < 0 < upper:
        return 0, max(lower * lower, upper * upper)
    return times((lower, upper), atom.args[1].within(ranges))


def times(a: Range, b: Range) -> Range:
    ends = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    return min(ends), max(ends)


class Formula:
    """A sum as a function of one atom, through which all of its dependence goes."""

    def __init__(self, total: Sum, start: Atom) -> None:
        self.total, self.start = total, start
        self.atoms = [atom for atom in atoms_of(total, start) if atom is not start]

    def ranges(self, lower: int, upper: int) -> dict[Atom, Range]:
        found = {self.start: (lower, upper)}
        for atom in self.atoms:
            found[atom] = range_of(atom, found)
        return found

    def at(self, value: int) -> int:
        return self.total.within(self.ranges(value, value))[0]

    @cached_property
    def gates(self) -> list[Atom]:
        """The atoms through which every path from the start passes, the start first."""
        earliest = _earliest([self.total], self.start.number)
        found = []
        for atom in reversed([self.start, *self.atoms]):
            if earliest >= atom.number:
                found.append(atom)
            earliest = min(earliest, _earliest(atom.args, earliest))
        return found[::-1]


def _earliest(sums: Iterable[Sum], default: int) -> int:
    return min((atom.number for each in sums for atom, _ in each.parts), default=default)
