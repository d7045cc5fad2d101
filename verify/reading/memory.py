"""The memory of a program that is being run on symbols."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from galactics.core.programs.program import Graph, Operation
from galactics.verify.reading.llvm import Access, Type
from galactics.verify.reading.refusals import Unsupported

Value = Any
"""An operation, a pointer, or a tuple of values for a vector or a structure."""
Cells = dict[int, tuple[Value, int]]
"""Each scalar and its size in bytes, by its offset."""

MAX_TABLE = 1 << 16
_LONGEST_CELL = 16
_LONGEST_COPY = 1 << 20


@dataclass(eq=False)
class Object:
    """A variable or a function. A constant keeps its `cells` here, apart from the paths' state.

    `types` has the type as which each byte has been accessed, on any path. `align` is 0 where the
    text does not say how the object is aligned.
    """

    name: str
    size: int
    cells: Cells | None = None
    function: Callable[..., Value] | None = None
    types: dict[int, str] = field(default_factory=dict)
    align: int = 0


@dataclass(frozen=True)
class Pointer:
    """At `offset` bytes, plus each 64-bit index times its stride. A null one has no target.

    `bases` are the `restrict` parameters that it is based on, in the sense of C11 6.7.3.1.
    """

    target: Object | None
    offset: int = 0
    indices: tuple[tuple[Operation, int], ...] = ()
    bases: frozenset[object] = frozenset()


@dataclass(frozen=True)
class Choice:
    """A pointer into one of two objects, as std::max returns. It can be read through."""

    condition: Operation
    options: tuple[Value, Value]


@dataclass
class Footprint:
    """The bytes that something may have read or written."""

    touched: set[tuple[Object, int]] = field(default_factory=set)
    written: set[tuple[Object, int]] = field(default_factory=set)

    def conflicts_with(self, other: "Footprint") -> bool:
        return bool(self.written & other.touched or self.touched & other.written)


@dataclass
class Memory:
    """`hazard` is told of each access that may be out of bounds, and of when it is."""

    graph: Graph
    hazard: Callable[[Operation, str], None]
    objects: dict[Object, Cells] = field(default_factory=dict)
    _watchers: list[tuple[Footprint, Callable[[Pointer], bool]]] = field(default_factory=list)

    @contextmanager
    def watching(self, through: Callable[[Pointer], bool] = lambda _: True) -> Iterator[Footprint]:
        self._watchers.append((Footprint(), through))
        try:
            yield self._watchers[-1][0]
        finally:
            self._watchers.pop()

    @contextmanager
    def restricting(self, pointer: Value) -> Iterator[Value]:
        """A `restrict` parameter, for one call. A compiler may move what is done through it past
        any other access, so the order in the text holds only if the two never meet."""
        base = object()
        with (
            self.watching(lambda p: base in p.bases) as through,
            self.watching(lambda p: base not in p.bases) as beside,
        ):
            yield _based_on(pointer, base)
        if through.conflicts_with(beside):
            raise Unsupported("a restrict parameter whose target may also be reached another way")

    def allocate(self, size: int, name: str = "", align: int = 0) -> Pointer:
        target = Object(name, size, align=align)
        self.objects[target] = {}
        return Pointer(target)

    def checked(self, pointer: Value, size: int, access: Access) -> Value:
        """The pointer, once the rules of alignment and of aliasing have been applied to it."""
        for option in pointer.options if isinstance(pointer, Choice) else ():
            self.checked(option, size, access)
        if not isinstance(pointer, Pointer) or pointer.target is None:
            return pointer
        step = math.gcd(pointer.offset, *(stride for _, stride in pointer.indices))
        # Where clang sees through a cast it asks for less than the type needs, but gcc does not.
        needed = max(access.align, math.gcd(size, 8) if access.plain else 1)
        if 0 < pointer.target.align < needed or (needed > access.align and step % needed):
            raise Unsupported("an access that needs more alignment than its place is sure to have")
        if step % access.align:
            g, index = self.graph, self._index(pointer, 1)
            aligned = g.test("==", g.make("&", index, g.constant(access.align - 1)), g.constant(0))
            self.hazard(g.inverse(aligned), "undefined behaviour: a misaligned access")
        for at in _bytes(pointer, size) if access.type and pointer.target in self.objects else ():
            if (other := pointer.target.types.setdefault(at, access.type)) != access.type:
                raise Unsupported(
                    f"one object used as {other} and {access.type}, against strict aliasing"
                )
        return pointer

    def load(self, pointer: Pointer | Choice, kind: Type) -> Value:
        if isinstance(pointer, Choice):
            return self.merged(pointer.condition, *(self.load(p, kind) for p in pointer.options))
        if kind.members:
            return tuple(self.load(moved(pointer, at), part) for at, part in kind.parts)
        if kind.kind == "float":
            raise Unsupported("floating point")
        size = -(-kind.width // 8) or kind.size
        cells, index, offsets = self._places(pointer, size)
        options = [self._read(cells, at, size) for at in offsets] or [
            self.graph.undefined(8 * size)
        ]
        if any(isinstance(option, Pointer | Choice) != (kind.kind == "ptr") for option in options):
            raise Unsupported("a pointer that is not set, or is read as a number")
        if len(options) > 1 and kind.kind == "ptr":
            raise Unsupported("a table of pointers")
        value = self.graph.make("lookup", index, *options) if index and options[1:] else options[0]
        return self.graph.resized(value, kind.width) if kind.width % 8 else value

    def store(self, pointer: Pointer, kind: Type, value: Value) -> None:
        if kind.members:
            for (at, part), each in zip(kind.parts, value, strict=True):
                self.store(moved(pointer, at), part, each)
        else:
            size = -(-kind.width // 8) or kind.size
            self.put(
                pointer, self.graph.resized(value, 8 * size) if kind.width % 8 else value, size
            )

    def put(self, pointer: Pointer, value: Value, size: int) -> None:
        cells, index, offsets = self._places(pointer, size, writes=True)
        if pointer.target not in self.objects:
            if offsets:
                raise Unsupported("a write to a global variable")
            return
        for k, at in enumerate(offsets):
            new = value
            if index is not None:
                chosen = self.graph.test("==", index, self.graph.constant(k))
                new = self.merged(chosen, value, self._read(cells, at, size))
            if cells.get(at, (None, 0))[1] != size:
                self._clear(cells, at, size)
            cells[at] = new, size

    def transfer(self, function: str, to: Pointer, source: Value, count: Operation) -> None:
        """memcpy, memmove or memset."""
        g, size = self.graph, count.value
        if count.op != "constant" or size > _LONGEST_COPY:
            raise Unsupported(
                f"a {function} whose size depends on the input, or is above {_LONGEST_COPY}"
            )
        if function == "memset":
            for k in range(size):
                self.put(moved(to, k), g.resized(source, 8), 1)
            return
        self.copy(to, source, size)
        if function == "memcpy" and size and to.target is source.target:
            # A struct may be assigned to itself, which clang also writes as a memcpy.
            strides = (stride for _, stride in to.indices + source.indices)
            if 0 < math.gcd(to.offset - source.offset, *strides) < size:
                gap = g.make("-", self._index(to, 1), self._index(source, 1))
                near = g.test("<", g.make("+", gap, g.constant(size - 1)), g.constant(2 * size - 1))
                overlaps = g.make("&", near, g.inverse(g.test("==", gap, g.constant(0))))
                self.hazard(overlaps, "undefined behaviour: a memcpy between ranges that overlap")

    def copy(self, to: Pointer, source: Pointer, size: int) -> None:
        """Whole scalars move as they are, so that pointers and products stay what they were."""
        cells, index, offsets = self._places(source, size)
        at, pieces = 0, []
        while at < size:
            value, length = cells.get(source.offset + at, (None, 0))
            if index or not offsets or not 0 < length <= size - at:
                length = math.gcd(size, at, 8) if index else 1
                value = self.load(moved(source, at), Type("int", length, 1, 8 * length))
            pieces.append((moved(to, at), value, length))
            at += length
        for piece in pieces:
            self.put(*piece)

    def fork(self) -> dict[Object, Cells]:
        return {target: dict(cells) for target, cells in self.objects.items()}

    def join(self, condition: Operation, taken: dict[Object, Cells]) -> None:
        """Memory becomes `taken` where the condition is set, and stays as it is elsewhere."""
        for target, theirs in taken.items():
            ours = self.objects.setdefault(target, {})
            spans = {(at, size) for at, (_, size) in theirs.items() ^ ours.items()}
            pairs = [(*s, self._read(theirs, *s), self._read(ours, *s)) for s in sorted(spans)]
            for at, size, a, b in pairs:
                self._clear(ours, at, size)
                ours[at] = self.merged(condition, a, b), size

    def merged(self, condition: Operation, a: Value, b: Value) -> Value:
        """a where the condition is set, and b elsewhere."""
        if isinstance(a, tuple) and isinstance(b, tuple):
            return tuple(self.merged(condition, *pair) for pair in zip(a, b, strict=True))
        if isinstance(a, Operation) and isinstance(b, Operation):
            return self.graph.make("select", condition, a, b)
        if a == b:
            return a
        if not all(isinstance(p, Choice) or (isinstance(p, Pointer) and p.target) for p in (a, b)):
            return self.graph.undefined(64)  # which no load takes for a pointer
        if Choice in (type(a), type(b)) or (a.target, a.bases) != (b.target, b.bases):
            return Choice(condition, (a, b))
        step = math.gcd(a.offset - b.offset, *(s for _, s in a.indices + b.indices))
        index = self.graph.make("select", condition, *(self._index(p, step) for p in (a, b)))
        return Pointer(a.target, a.offset % step, ((index, step),), a.bases)

    def _index(self, pointer: Pointer, step: int) -> Operation:
        g, index = self.graph, self.graph.constant(pointer.offset // step)
        for term, stride in pointer.indices:
            index = g.make("+", index, g.make("*", term, g.constant(stride // step)))
        return index

    def _places(
        self, pointer: Pointer, size: int, writes: bool = False
    ) -> tuple[Cells, Operation | None, range]:
        """The offsets that an access may have, and which of them it has."""
        if not isinstance(pointer, Pointer):
            raise Unsupported("a pointer that depends on the input")
        target = pointer.target
        cells = self.objects.get(target, target.cells) if target else None
        if target is None or cells is None:
            self.hazard(
                self.graph.constant(1, 1), "undefined behaviour: a null or dangling pointer"
            )
            return {}, None, range(0)
        for watcher, through in self._watchers if target in self.objects else ():
            touched = {(target, at) for at in _bytes(pointer, size)} if through(pointer) else set()
            watcher.touched |= touched
            watcher.written |= touched if writes else set()
        offsets = _offsets(pointer, size)
        if offsets and not pointer.indices:
            return cells, None, offsets
        index = self._index(pointer, offsets.step)
        inside = self.graph.test("<", index, self.graph.constant(len(offsets)))
        self.hazard(self.graph.inverse(inside), "undefined behaviour: an access out of bounds")
        return cells, index, offsets

    def _read(self, cells: Cells, at: int, size: int) -> Value:
        value, length = cells.get(at, (None, 0))
        if length == size:
            return value
        if not any(self._covering(cells, at + k) is not None for k in range(size)):
            return self.graph.undefined(8 * size)
        return self.graph.joined(self._byte(cells, at + k) for k in range(size))

    def _covering(self, cells: Cells, at: int) -> int | None:
        starts = range(at, at - _LONGEST_CELL, -1)
        return next((start for start in starts if start + cells.get(start, (0, 0))[1] > at), None)

    def _byte(self, cells: Cells, at: int) -> Operation:
        start = self._covering(cells, at)
        if start is None or not isinstance(cells[start][0], Operation):
            return self.graph.undefined(8)
        return self.graph.make("slice", cells[start][0], value=8 * (at - start), width=8)

    def _clear(self, cells: Cells, at: int, size: int) -> None:
        """Make room for a scalar. What is left of those that it overlaps stays, as bytes."""
        if not cells:
            return
        for start in {self._covering(cells, at), *cells.keys() & range(at, at + size)} - {None}:
            assert start is not None
            rest = [k for k in range(start, start + cells[start][1]) if not at <= k < at + size]
            kept = {k: (self._byte(cells, k), 1) for k in rest}
            del cells[start]
            cells |= kept


def _offsets(pointer: Pointer, size: int) -> range:
    """Those within its object at which an access of that size may start."""
    last = pointer.target.size - size if pointer.target else -1
    if not pointer.indices:
        return range(pointer.offset, pointer.offset + (0 <= pointer.offset <= last))
    step = math.gcd(*(stride for _, stride in pointer.indices))
    offsets = range(pointer.offset % step, last + 1, step) if step else range(0)
    if len(offsets) > MAX_TABLE:
        raise Unsupported(f"a table of more than {MAX_TABLE} entries")
    return offsets


def _bytes(pointer: Pointer, size: int) -> Iterator[int]:
    return (at + k for at in _offsets(pointer, size) for k in range(size))


def _based_on(pointer: Value, base: object) -> Value:
    if isinstance(pointer, Choice):
        a, b = (_based_on(option, base) for option in pointer.options)
        return Choice(pointer.condition, (a, b))
    if isinstance(pointer, Pointer):
        return replace(pointer, bases=pointer.bases | {base})
    return pointer


def moved(pointer: Pointer, offset: int) -> Pointer:
    if not isinstance(pointer, Pointer):
        raise Unsupported("a pointer that depends on the input")
    return Pointer(pointer.target, pointer.offset + offset, pointer.indices, pointer.bases)
