"""What a register or a word of memory may be known to hold, from the most exact kind to the least.

| Value | Meaning |
| --- | --- |
| `int` | The same number in every run. The addresses in the files are such numbers |
| `(Base, address)` | A pointer into the stack, a buffer or the heap, at a known offset |
| `Form` | Public: a linear form, modulo the width. With a `Base` among its symbols, a pointer |
| `Test` | Public: the bit that a comparison gives |
| `Choice` | Public: one of a few numbers, or a pointer into one of a few objects |
| `Public` | Any public number of so many bits |
| `Parts` | Neighbouring bytes of different kinds |
| `LOST` | Public, but made from a pointer in a way that was not followed |
| `DOUBT` | Never written, or perhaps secret only because something was lost track of |
| `SECRET` | Depends on a secret |
"""

from dataclasses import dataclass
from functools import cache
from math import inf
from typing import Any, NamedTuple

from galactics.verify.timing.linear import Terms, serial

Value = Any
"""One of the kinds above. The hot paths tell them apart by `type`, which mypy cannot follow."""

NULL_PAGE = 4096
"""No object lies below this address."""


class Base(int):
    """The symbol for the address of an object. It is negative, and so comes first in a form.

    Objects are kept apart at made-up addresses above 2^64, from `low` to before `high`, and the
    symbol stands for the true address of `origin`. That is a multiple of `alignment`. The files'
    own sections are not moved: their symbol is zero, and only tells where a pointer came from.

    `kind` is stack, buffer, heap, files, or caller for memory that is secret whatever is stored.
    """

    kind: str
    origin: int
    low: int
    high: int
    alignment: int

    @classmethod
    def of(cls, kind: str, origin: int, low: int, high: int, alignment: int = 1) -> "Base":
        base = cls(-next(serial))
        base.kind, base.origin, base.low, base.high = kind, origin, low, high
        base.alignment = alignment
        return base


@dataclass(frozen=True, slots=True)
class Form:
    terms: Terms
    constant: int


@dataclass(frozen=True, slots=True)
class Test:
    """`op` is ==, < (unsigned), s< or overflow (of a - b) on two numbers of this width. Or it is
    not, and or or, on other tests."""

    op: str
    a: Value
    b: Value = 0
    width: int = 8


class Span(NamedTuple):
    """The addresses from `low` to `high`, both included, in steps of `step`. If there is no
    bound, `anchor` is the address to which the unknown index was added, if that is known."""

    base: Base
    low: float
    high: float
    step: int = 1
    anchor: float = inf


@dataclass(frozen=True, slots=True)
class Choice:
    options: frozenset[int | Span]


@dataclass(frozen=True, slots=True)
class Parts:
    """Each value with its size in bytes, the lowest first."""

    pieces: tuple[tuple[Value, int], ...]


class Public:
    """At most `ones` of its bits are set. Two that say the same are the same object."""

    __slots__ = ("bits", "ones")

    def __init__(self, bits: int, ones: int) -> None:
        self.bits, self.ones = bits, ones

    def __repr__(self) -> str:
        return f"Public({self.bits})"


class Opaque:
    """Whatever is computed from it has at least its level. Nothing else is known of it, unless it
    has only so many `bits`. That matters once it is declassified."""

    __slots__ = ("bits", "level")

    def __init__(self, level: int, bits: int | None = None) -> None:
        self.level, self.bits = level, bits

    def __repr__(self) -> str:
        return ("public", "lost", "doubt", "secret")[self.level]


sparse = cache(Public)
PUBLIC: list[Value] = [0, *(sparse(bits, bits) for bits in range(1, 129))]
LOST, DOUBT, SECRET = Opaque(1), Opaque(2), Opaque(3)
NARROW_SECRETS = [0, *(Opaque(3, bits) for bits in range(1, 9))]
BY_LEVEL = (None, LOST, DOUBT, SECRET)


def symbols_of(value: Value) -> list[int]:
    if type(value) is Form:
        return [symbol for symbol, _ in value.terms]
    if type(value) is Test:
        return symbols_of(value.a) + symbols_of(value.b)
    if type(value) is Parts:
        return [symbol for piece, _ in value.pieces for symbol in symbols_of(piece)]
    return []
