"""Objects, and the pointers into them, of a program that is being run on symbols."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from galactics.core.programs.program import Operation
from galactics.verify.reading.llvm import Type

Value = Any
"""An operation, a pointer, or a tuple of values for a vector or a structure."""
Cells = dict[int, tuple[Value, int]]
"""Each scalar and its size in bytes, by its offset."""


@dataclass(eq=False)
class Object:
    """A variable or a function. A global keeps its `cells` here, apart from the paths' state, and
    has its `layout`.

    `types` has the type as which each byte has been accessed, on any path, and `owners` the struct
    through which it was. `align` is 0 where the text does not say how the object is aligned.
    """

    name: str
    size: int
    cells: Cells | None = None
    function: Callable[..., Value] | None = None
    types: dict[int, str] = field(default_factory=dict)
    owners: dict[int, str] = field(default_factory=dict)
    align: int = 0
    layout: Type | None = None


class Member(NamedTuple):
    """A member of a struct, or a row of an array. It starts where its pointer was when that had the
    offset `start` and only its first `indices`. `owner` names the innermost struct around it."""

    start: int
    indices: int
    size: int
    owner: str


@dataclass(frozen=True, slots=True)
class Pointer:
    """At `offset` bytes, plus each 64-bit index times its stride. A null one has no target.

    `bases` are the `restrict` parameters that it is based on, in the sense of C11 6.7.3.1. It may
    not leave its `member`.
    """

    target: Object | None
    offset: int = 0
    indices: tuple[tuple[Operation, int], ...] = ()
    bases: frozenset[object] = frozenset()
    member: Member | None = None


@dataclass(frozen=True)
class Choice:
    """The first of two pointers where the condition is set, and elsewhere the second."""

    condition: Operation
    options: tuple[Value, Value]


UNSET = Pointer(Object("", 0))
"""A pointer that was never set is like one to an object whose life is over."""


def mapped(pointer: Value, change: Callable[[Pointer], Pointer]) -> Value:
    if isinstance(pointer, Choice):
        first, second = (mapped(option, change) for option in pointer.options)
        return Choice(pointer.condition, (first, second))
    return change(pointer)


def moved(pointer: Value, offset: int) -> Value:
    if isinstance(pointer, Choice):
        return mapped(pointer, lambda each: moved(each, offset))
    at = pointer.offset + offset
    return Pointer(pointer.target, at, pointer.indices, pointer.bases, pointer.member)


def targets(pointer: Value) -> Iterator[Object]:
    if isinstance(pointer, Choice):
        for option in pointer.options:
            yield from targets(option)
    elif pointer.target is not None:
        yield pointer.target


def narrowed(pointer: Pointer, size: int, owner: str = "") -> Pointer:
    """The pointer, held to the member of that size which starts where it is."""
    is_whole = not pointer.indices and pointer.target and pointer.target.size == size
    if (is_whole and not owner) or not size:  # a flexible array has the size 0
        return pointer
    owner = owner or (pointer.member.owner if pointer.member else "")
    return replace(pointer, member=Member(pointer.offset, len(pointer.indices), size, owner))


def within_global(pointer: Pointer, element: Type) -> Pointer:
    """clang folds the address of a global's member to a number. This finds that member again: the
    array of such elements that the pointer is in."""
    kind, start = pointer.target.layout if pointer.target else None, 0
    if kind is None or pointer.member or pointer.indices or element.size == 1:
        return pointer
    while kind.size > element.size and 0 <= pointer.offset - start < kind.size:
        if kind.declared:
            at, kind = next(
                part for part in kind.members[::-1] if start + part[0] <= pointer.offset
            )
        elif kind.kind == "array" and (row := kind.members[0][1]).size > element.size:
            at, kind = (pointer.offset - start) // row.size * row.size, row
        else:
            break
        start += at
    return replace(narrowed(replace(pointer, offset=start), kind.size), offset=pointer.offset)
