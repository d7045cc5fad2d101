"""The inputs of a function under audit: a range of numbers for each of its variables."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.floats import FloatType

Type = IntegerType | FloatType
Point = tuple[int, ...]
"""A number for each variable. An integer is its own number, and floats are numbered in order."""
Box = tuple[tuple[int, int], ...]
"""The first and the last number of each variable."""
Shown = str | dict[str, str]
"""A point as a result gives it."""


def size(box: Box) -> int:
    return math.prod(last - first + 1 for first, last in box)


def points_in(box: Box) -> Iterator[Point]:
    return itertools.product(*(range(first, last + 1) for first, last in box))


@dataclass(frozen=True)
class Domain:
    """There are no `names` where the claim gives an `interval` in place of [inputs]."""

    types: tuple[Type, ...]
    box: Box
    names: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        return size(self.box)

    def __contains__(self, point: Point) -> bool:
        return all(first <= n <= last for n, (first, last) in zip(point, self.box, strict=True))

    def words(self, point: Point) -> list[int]:
        return [kind.word(n) for kind, n in zip(self.types, point, strict=True)]

    def shown(self, point: Point | None) -> Shown:
        """None, for no input at all, is shown as an empty text or object."""
        texts = [kind.shown(n) for kind, n in zip(self.types, point or (), strict=False)]
        return dict(zip(self.names, texts, strict=False)) if self.names else "".join(texts)

    def text(self, point: Point) -> str:
        return as_text(self.shown(point))

    def described(self, box: Box) -> str:
        firsts, lasts = zip(*box, strict=True)
        if firsts == lasts:
            return f"at the input {self.text(firsts)}"
        return f"on the inputs {self.text(firsts)} to {self.text(lasts)}"


def as_text(shown: Shown) -> str:
    if isinstance(shown, str):
        return shown
    return ", ".join(f"{name} = {value}" for name, value in shown.items())


def negated(kind: Type, n: int) -> int:
    """The number of the value with the other sign."""
    return ~n if kind.is_float else -n
