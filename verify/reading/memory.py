"""The memory of a program that is being run on symbols."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from galactics.core.programs.program import Graph, Operation
from galactics.verify.reading.llvm import Access, Type
from galactics.verify.reading.pointers import (
    UNSET,
    Cells,
    Choice,
    Object,
    Pointer,
    Value,
    mapped,
    moved,
)
from galactics.verify.reading.refusals import OTHER_FLOATS, OutOfReach, Unsupported

MAX_TABLE = 1 << 16
_LONGEST_CELL = 16
_LONGEST_COPY = 1 << 20
_UNDEFINED = "undefined behaviour: "


@dataclass
class Footprint:
    """The bytes that something may have read or written."""

    touched: set[tuple[Object, int]] = field(default_factory=set)
    written: set[tuple[Object, int]] = field(default_factory=set)

    def conflicts_with(self, other: "Footprint") -> bool:
        return bool(self.written & other.touched or self.touched & other.written)


@dataclass
class Memory:
    """`report` is told of each way to reach undefined behaviour, and `leak` of each address that
    depends on a symbol. `on_free` sees each object before its life ends."""

    graph: Graph
    report: Callable[[Operation, str], None]
    leak: Callable[[str], None]
    on_free: Callable[[Object], None] = lambda _: None
    objects: dict[Object, Cells] = field(default_factory=dict)
    _watchers: list[tuple[Footprint, Callable[[Pointer], bool]]] = field(default_factory=list)
    _guard: Operation | None = None  # when the option of a choice that is at hand is the one taken

    def hazard(self, condition: Operation, cause: str) -> None:
        guarded = self.graph.make("&", self._guard, condition) if self._guard else condition
        self.report(guarded, _UNDEFINED + cause)

    def each(self, pointer: Value, action: Callable[[Pointer], Value]) -> Value:
        """Act on each option of a choice under its own condition, and join the results."""
        if isinstance(pointer, Pointer):
            return action(pointer)
        g, outer, results = self.graph, self._guard, []
        conditions = pointer.condition, g.inverse(pointer.condition)
        try:
            for condition, option in zip(conditions, pointer.options, strict=True):
                self._guard = g.make("&", outer, condition) if outer else condition
                results.append(self.each(option, action))
        finally:
            self._guard = outer
        return self.merged(pointer.condition, *results)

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
            yield mapped(pointer, lambda each: replace(each, bases=each.bases | {base}))
        if through.conflicts_with(beside):
            raise Unsupported("a restrict parameter whose target may also be reached another way")

    @contextmanager
    def promising(self, promise: str, result: Object | None) -> Iterator[None]:
        """A call of a `pure` function writes nothing outside it but its `result`, and one of a
        `const` function reads nothing either. A compiler drops and merges such calls."""
        outside = self.objects.keys() - {result}
        with self.watching(lambda pointer: pointer.target in outside) as footprint:
            yield
        if footprint.written or (promise == "const" and footprint.touched):
            raise Unsupported(f"a function that is declared {promise}, and is not")

    def allocate(self, size: int, name: str = "", align: int = 0) -> Pointer:
        target = Object(name, size, align=align)
        self.objects[target] = {}
        return Pointer(target)

    def initialise(self, target: Object, value: Value) -> None:
        """Give a global its value. That is no access, so nothing watches or guards it."""
        assert target.layout is not None
        alone = Memory(self.graph, self.report, self.leak, objects={target: {}})
        alone.store(Pointer(target), target.layout, value)
        target.cells = alone.objects[target]

    def free(self, target: Object) -> None:
        if target in self.objects:
            self.on_free(target)
            del self.objects[target]

    def is_dead(self, pointer: Pointer) -> bool:
        """Any use of such a pointer is undefined, a comparison included."""
        target = pointer.target
        if target is None or target in self.objects or target.function or target.cells is not None:
            return False
        self.hazard(self.graph.constant(1, 1), "a dangling pointer, or one that was never set")
        return True

    def check_inside(self, pointer: Pointer, size: int) -> None:
        """So many bytes from the pointer on must lie in its member, or else in its object."""
        whole = pointer.target.size if pointer.target else 0
        start, skipped, room, _ = pointer.member or (0, 0, whole, "")
        inner = Pointer(None, pointer.offset - start, pointer.indices[skipped:])
        if inner.indices or not 0 <= inner.offset <= room - size:
            g, step = self.graph, math.gcd(inner.offset, *(stride for _, stride in inner.indices))
            count = g.constant(max((room - size) // (step or 1) + 1, 0))
            outside = g.inverse(g.test("<", self.index(inner, step or 1), count))
            self.hazard(
                outside,
                f"a pointer out of the bounds of its {'member' if pointer.member else 'object'}",
            )

    def checked(self, pointer: Value, size: int, access: Access) -> Value:
        """The pointer, once the rules of alignment and of aliasing have been applied to it."""
        if isinstance(pointer, Choice):
            self.each(pointer, lambda option: self.checked(option, size, access))
        if isinstance(pointer, Choice) or pointer.target is None:
            return pointer
        step = math.gcd(pointer.offset, *(stride for _, stride in pointer.indices))
        # Where clang sees through a cast it asks for less than the type needs, but gcc does not.
        needed = max(access.align, math.gcd(size, 8) if access.plain else 1)
        if 0 < pointer.target.align < needed or (needed > access.align and step % needed):
            raise Unsupported("an access that needs more alignment than its place is sure to have")
        if step % access.align:
            g, index = self.graph, self.index(pointer, 1)
            aligned = g.test("==", g.make("&", index, g.constant(access.align - 1)), g.constant(0))
            self.hazard(g.inverse(aligned), "a misaligned access")
        owner = pointer.member.owner if pointer.member else ""
        for at in _bytes(pointer, size) if access.type and pointer.target in self.objects else ():
            for seen, name in ((pointer.target.types, access.type), (pointer.target.owners, owner)):
                if name and seen.setdefault(at, name) != name:
                    raise Unsupported(
                        f"one object used as {seen[at]} and {name}, against strict aliasing"
                    )
        return pointer

    def load(self, pointer: Pointer | Choice, kind: Type) -> Value:
        if isinstance(pointer, Choice):
            return self.each(pointer, lambda option: self.load(option, kind))
        if kind.kind in ("struct", "array", "vector"):
            return tuple(self.load(moved(pointer, at), part) for at, part in kind.parts)
        if kind.kind == "float" and not kind.width:
            raise OutOfReach(OTHER_FLOATS)
        size = -(-kind.width // 8) or kind.size
        cells, index, offsets = self._places(pointer, size)
        options = [self._read(cells, at, size) for at in offsets]
        options = options or [self.graph.undefined(8 * size)]
        if kind.kind == "ptr":
            if len(options) > 1:
                raise OutOfReach("a table of pointers")
            return _as_pointer(options[0])
        if not all(isinstance(option, Operation) for option in options):
            raise Unsupported("a pointer that is read as a number")
        value = self.graph.make("lookup", index, *options) if index and options[1:] else options[0]
        return self.graph.resized(value, kind.width) if kind.width % 8 else value

    def store(self, pointer: Value, kind: Type, value: Value) -> None:
        if isinstance(value, tuple):
            for (at, part), each in zip(kind.parts, value, strict=True):
                self.store(moved(pointer, at), part, each)
        else:
            size = -(-kind.width // 8) or kind.size
            self.put(
                pointer, self.graph.resized(value, 8 * size) if kind.width % 8 else value, size
            )

    def put(self, pointer: Value, value: Value, size: int) -> None:
        if isinstance(pointer, Choice):
            self.each(pointer, lambda option: self.put(option, value, size))
            return
        cells, index, offsets = self._places(pointer, size, writes=True)
        if pointer.target not in self.objects:
            if offsets:
                raise Unsupported("a write to a global variable")
            return
        for k, at in enumerate(offsets):
            new = (
                self.merged(self._guard, value, self._read(cells, at, size))
                if self._guard
                else value
            )
            if index is not None:
                chosen = self.graph.test("==", index, self.graph.constant(k))
                new = self.merged(chosen, new, self._read(cells, at, size))
            if cells.get(at, (None, 0))[1] != size:
                self._clear(cells, at, size)
            cells[at] = new, size

    def transfer(self, function: str, to: Pointer, source: Value, count: Operation) -> None:
        """memcpy, memmove or memset."""
        g, size = self.graph, count.value
        if count.op != "constant" or size > _LONGEST_COPY:
            raise OutOfReach(
                f"a {function} whose size depends on the input, or is above {_LONGEST_COPY}"
            )
        if function == "memset":
            for k in range(size):
                self.put(moved(to, k), g.resized(source, 8), 1)
            return
        if Choice in (type(to), type(source)):
            self.each(
                to, lambda a: self.each(source, lambda b: self.transfer(function, a, b, count))
            )
            return
        self.copy(to, source, size)
        if function == "memcpy" and size and to.target is source.target:
            # A struct may be assigned to itself, which clang also writes as a memcpy.
            strides = (stride for _, stride in to.indices + source.indices)
            if 0 < math.gcd(to.offset - source.offset, *strides) < size:
                gap = g.make("-", self.index(to, 1), self.index(source, 1))
                near = g.test("<", g.make("+", gap, g.constant(size - 1)), g.constant(2 * size - 1))
                overlaps = g.make("&", near, g.inverse(g.test("==", gap, g.constant(0))))
                self.hazard(overlaps, "a memcpy between ranges that overlap")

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
            for at, size, a, b in self.differences(theirs, ours):
                self.overwrite(ours, at, size, self.merged(condition, a, b))

    def differences(self, one: Cells, other: Cells) -> list[tuple[int, int, Value, Value]]:
        """The offset and size of each scalar that two states of an object do not share, with what
        each of them has there."""
        spans = {(at, size) for at, (_, size) in one.items() ^ other.items()}
        return [(*span, self._read(one, *span), self._read(other, *span)) for span in sorted(spans)]

    def overwrite(self, cells: Cells, at: int, size: int, value: Value) -> None:
        """That is no access, so nothing watches or guards it."""
        self._clear(cells, at, size)
        cells[at] = value, size

    def merged(self, condition: Operation, a: Value, b: Value) -> Value:
        """a where the condition is set, and b elsewhere."""
        if isinstance(a, tuple) and isinstance(b, tuple):
            return tuple(self.merged(condition, *pair) for pair in zip(a, b, strict=True))
        if isinstance(a, Operation) and isinstance(b, Operation):
            return self.graph.make("select", condition, a, b)
        if a == b:
            return a
        a, b = _as_pointer(a), _as_pointer(b)
        if (
            Choice in (type(a), type(b))
            or (a.member and a.member.indices)
            or (a.target, a.bases, a.member) != (b.target, b.bases, b.member)
        ):
            return Choice(condition, (a, b))
        step = math.gcd(a.offset - b.offset, *(s for _, s in a.indices + b.indices))
        index = self.graph.make("select", condition, *(self.index(p, step) for p in (a, b)))
        return Pointer(a.target, a.offset % step, ((index, step),), a.bases, a.member)

    def index(self, pointer: Pointer, step: int) -> Operation:
        g, index = self.graph, self.graph.constant(pointer.offset // step)
        for term, stride in pointer.indices:
            index = g.make("+", index, g.make("*", term, g.constant(stride // step)))
        return index

    def _places(
        self, pointer: Pointer, size: int, writes: bool = False
    ) -> tuple[Cells, Operation | None, range]:
        """The offsets that an access may have, and which of them it has."""
        target = pointer.target
        cells = self.objects.get(target, target.cells) if target else None
        if target is None or cells is None:
            self.hazard(self.graph.constant(1, 1), "a null or dangling pointer, or one never set")
            return {}, None, range(0)
        if pointer.member:
            self.check_inside(pointer, size)
        for watcher, through in self._watchers if target in self.objects else ():
            touched = {(target, at) for at in _bytes(pointer, size)} if through(pointer) else set()
            watcher.touched |= touched
            watcher.written |= touched if writes else set()
        offsets = _offsets(pointer, size)
        if offsets and not pointer.indices:
            return cells, None, offsets
        if pointer.indices:
            self.leak("indexes memory with a secret")
        index = self.index(moved(pointer, -offsets.start), offsets.step)
        inside = self.graph.test("<", index, self.graph.constant(len(offsets)))
        self.hazard(self.graph.inverse(inside), "an access out of bounds")
        return cells, index, offsets

    def _read(self, cells: Cells, at: int, size: int) -> Value:
        value, length = cells.get(at, (None, 0))
        if length == size:
            return value
        if not any(self._covering(cells, at + k) is not None for k in range(size)):
            return self.graph.undefined(8 * size)
        pieces = [self._byte(cells, at)]
        for byte in (self._byte(cells, at + k) for k in range(1, size)):
            # The bytes of one scalar are put together first, as the two halves of a double are.
            is_same = byte.op == pieces[-1].op == "slice" and byte.args == pieces[-1].args
            pieces[-1:] = [self.graph.joined([pieces[-1], byte])] if is_same else [pieces[-1], byte]
        return self.graph.joined(pieces)

    def _covering(self, cells: Cells, at: int) -> int | None:
        starts = range(at, at - _LONGEST_CELL, -1)
        return next((start for start in starts if start + cells.get(start, (0, 0))[1] > at), None)

    def _byte(self, cells: Cells, at: int) -> Operation:
        start = self._covering(cells, at)
        if start is None or not isinstance(cells[start][0], Operation):  # a pointer has no bytes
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
    first = 0
    if pointer.member and not pointer.member.indices:  # to leave it is a hazard of its own
        first = max(pointer.member.start, 0)
        last = min(last, pointer.member.start + pointer.member.size - size)
    offsets = range(first + (pointer.offset - first) % step, last + 1, step) if step else range(0)
    if len(offsets) > MAX_TABLE:
        raise OutOfReach(f"a table of more than {MAX_TABLE} entries")
    return offsets


def _bytes(pointer: Pointer, size: int) -> Iterator[int]:
    return (at + k for at in _offsets(pointer, size) for k in range(size))


def _as_pointer(value: Value) -> Value:
    if not isinstance(value, Operation):
        return value
    if value.op == "constant" and not value.value:
        return Pointer(None)
    if value.op == "undefined":
        return UNSET
    raise Unsupported("a number that is used as a pointer")
