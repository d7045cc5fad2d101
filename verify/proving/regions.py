"""The parts into which a proof divides its domain: by the inputs, and by cases of a value."""

from dataclasses import dataclass, replace

from gmpy2 import mpq

from galactics.core.numbers.domain import Box, Point, Type
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.floats import FloatType, Rational, nearest_integer
from galactics.core.programs.program import Operation

_MANY_BINADES = 8


class Infeasible(Exception):
    """No input of the box meets the region's cases, so there is nothing to prove of it."""


@dataclass(frozen=True)
class Case:
    """The operation's word is from `lower` to `upper`, modulo 2^width. If the case is `real`, it
    is the float in that word which is."""

    op: Operation
    lower: Rational
    upper: Rational
    real: bool = False


@dataclass(frozen=True)
class Region:
    """The inputs in the box that meet all of the cases. Models have their high degree in the input
    whose number is `main`. `cuts` lists the inputs along which it was cut, once for each time.
    The rounding of the `iterates` is followed as `iterates.py` says."""

    inputs: tuple[Operation, ...]
    types: tuple[Type, ...]
    box: Box
    main: int = 0
    cases: tuple[Case, ...] = ()
    cuts: tuple[int, ...] = ()
    iterates: frozenset[Operation] = frozenset()

    @classmethod
    def of(cls, x: Operation, first: int, last: int) -> "Region":
        """A range of one integer."""
        return cls((x,), (IntegerType(x.width, signed=first < 0),), ((first, last),))

    @property
    def ranges(self) -> list[tuple[Rational, Rational]]:
        """The least and the greatest value of each input."""
        return [
            (mpq(kind.value(first)), mpq(kind.value(last))) if kind.is_float else (first, last)
            for kind, (first, last) in zip(self.types, self.box, strict=True)
        ]

    @property
    def axes(self) -> list[int]:
        """The inputs that can still be cut, those first that were cut least."""
        wide = (k for k, (first, last) in enumerate(self.box) if first < last)
        return sorted(wide, key=self.cuts.count)

    def words(self, point: Point) -> list[int]:
        return [kind.word(n) for kind, n in zip(self.types, point, strict=True)]

    def point(self, places: dict[int | None, float]) -> Point:
        """The input nearest to these places in [-1, 1]. None stands for the main input."""
        found = []
        for k, (kind, (low, high)) in enumerate(zip(self.types, self.ranges, strict=True)):
            place = mpq(places.get(None if k == self.main else k, 0))
            value = (low + high + (high - low) * place) / 2
            n = kind.nearest(value) if isinstance(kind, FloatType) else nearest_integer(value)
            found.append(min(max(n, self.box[k][0]), self.box[k][1]))
        return tuple(found)

    def cut(self, axis: int, after: int) -> list["Region"]:
        (first, last), cuts = self.box[axis], (*self.cuts, axis)
        return [
            replace(self, box=(*self.box[:axis], ends, *self.box[axis + 1 :]), cuts=cuts)
            for ends in ((first, after), (after + 1, last))
        ]

    def halves(self, axis: int) -> list["Region"]:
        """Cut before the roundest number near the middle, where leading bits change.

        Nearly all floats are tiny, and most code treats those alike. So a range of many binades
        is cut near its larger end, and further from that each time.
        """
        kind, (first, last) = self.types[axis], self.box[axis]
        if isinstance(kind, FloatType):
            if first < 0 <= last:
                return self.cut(axis, -1)
            low, high = (end >> kind.fraction_bits for end in (first, last))
            if high - low > _MANY_BINADES:
                kept = min(2 << self.cuts.count(axis), (high - low) // 2)
                start = high + 1 - kept if first >= 0 else low + kept
                return self.cut(axis, (start << kind.fraction_bits) - 1)
        low, high = first + (last - first) // 4, last - (last - first) // 4
        place = (low ^ high).bit_length() - 1
        return self.cut(axis, -1 if low < 0 <= high else (high >> place << place) - 1)

    def in_cases(self, cases: tuple[Case, ...]) -> list["Region"]:
        return [replace(self, cases=(*self.cases, case)) for case in cases]
