"""Loads and stores, through pointers that may be known only in part.

A store at an unknown offset may have changed any byte that it can reach. How far that is comes from
the bounds on the offset, and is cut off at the edges of the object: the program is assumed to stay
within its buffer, its block of the heap, or its frame of the stack.
"""

from dataclasses import dataclass, field
from math import inf

from galactics.verify.timing.arithmetic import Arithmetic
from galactics.verify.timing.cells import BYTE, byte_of, cells_of, level_of, raised, value_of
from galactics.verify.timing.layout import PAGE, PAGE_BITS, ROOM, Layout
from galactics.verify.timing.linear import Argument, minus, stride
from galactics.verify.timing.memory import Below, Memory
from galactics.verify.timing.numbers import is_data, split
from galactics.verify.timing.placing import SLACK
from galactics.verify.timing.reporting import Reporter
from galactics.verify.timing.state import State
from galactics.verify.timing.values import (
    BY_LEVEL,
    DOUBT,
    LOST,
    NULL_PAGE,
    PUBLIC,
    SECRET,
    Base,
    Form,
    Public,
    Span,
    Value,
)

WIDEST = 1 << 20
"""A range of more bytes than this is not gone through cell by cell."""
_FEW = 16  # places, up to which each keeps a value of its own
_TABLE = 1024  # the same, for constants
_OFFSET = PAGE - 1


@dataclass
class Frame:
    """A call in progress. `top` is the stack pointer at its first instruction, and `back` its
    return address. `unsaved` has the preserved registers as they came, until each is stored:
    `saved` then has the cells, by their address. No array of a correct program includes such a
    place."""

    entry: int
    top: int
    back: int
    unsaved: dict[int, Value]
    saved: dict[int, list[Value]] = field(default_factory=dict)


@dataclass(frozen=True)
class Reach:
    """The first bytes of an access lie in `starts`. Unless it is `sure`, that is a guess from the
    object's edges, and so it may be far too wide."""

    base: Base | None
    starts: range
    sure: bool


class Access(Arithmetic):
    """`at` is always the address of the instruction. `touched` and `spans` record the bytes that
    were read or written, the former as 16 * address + size. `guesses` counts the stores that
    depended on the frames of the callers."""

    def __init__(self, layout: Layout, reporter: Reporter) -> None:
        super().__init__(layout)
        self.reporter, self.frames, self.guesses = reporter, list[Frame](), 0
        self._tables: dict[tuple[Reach, int, bool], Value] = {}
        self.touched: set[int] = set()
        self.spans: set[tuple[int, int]] = set()
        self.enter(State(Memory(layout)))

    def enter(self, state: State) -> None:
        self.state, self.memory, self.facts = state, state.memory, state.facts

    def require(self, kind: str, at: int, *values: Value) -> bool:
        """Report it unless these are public."""
        level = max(map(self.level, values), default=0)
        if level > LOST.level:
            self.reporter.leak(at, kind, is_sure=level == SECRET.level)
        return level <= LOST.level

    def load(self, pointer: Value, size: int, at: int, listed: bool = False) -> Value:
        """With `listed`, the entries of a constant table are kept apart, for a jump."""
        if type(pointer) is tuple and pointer[0].low <= pointer[1] <= pointer[0].high - size:
            address = pointer[1]
        elif type(pointer) is int and pointer >= NULL_PAGE:
            address = pointer
        else:
            return self._load_somewhere(pointer, size, at, listed)
        if self.state.spoiled:
            return self._load_somewhere(pointer, size, at, listed)
        self.touched.add(address << 4 | size)
        page = self.memory.pages.get(address >> PAGE_BITS) or self.layout.page(address >> PAGE_BITS)
        offset = address & _OFFSET
        cells = page[offset : offset + size]
        first = cells[0]
        if cells.count(first) == size:
            if first is SECRET:
                return SECRET
            if type(first) is tuple and first[2] == size:
                return first[0]
            if first is BYTE:
                return PUBLIC[8 * size]
        return self._value_at(address, size)

    def recall(self, pointer: Value, size: int, at: int) -> Value:
        """A load for a comparison. What that shows then holds of the word in memory too."""
        value = self.load(pointer, size, at)
        if type(value) is Public:
            value = self.name(value, 8 * size)
            if type(pointer) is tuple and pointer[0].kind == "stack":
                self.memory.write(pointer[1], cells_of(value, pointer[1], size, self.memory))
        return value

    def _value_at(self, address: int, size: int) -> Value:
        cells = self.memory.read(address, address + size)
        if self.state.limits:
            cells = self._settled(cells, (((), address + size)))
        return value_of(cells, address, self)

    def _settled(self, cells: list[Value], end: Value) -> list[Value]:
        """For an access that ends there, with BYTE for each `Below` that is sure to be public."""
        for mark in [cell for cell in set(cells) if type(cell) is Below]:
            limit = self.state.limits.get(mark.start)
            size = None if limit is None else self.number(limit, self.layout.width)
            size = size and self.window(size, self.layout.width)
            if size and self.facts.range(minus(end, size))[1] <= mark.start:
                cells = [BYTE if cell == mark else cell for cell in cells]
        return cells

    def _load_somewhere(self, pointer: Value, size: int, at: int, listed: bool) -> Value:
        if not self.require("address", at, pointer):
            return self.mix(8 * size, pointer)
        reaches = self.reaches(pointer, size, at)
        if not reaches:
            return DOUBT
        values = [self._load_from(each, size, pointer, listed) for each in reaches]
        return values[0] if len(values) == 1 else self.either(values, 8 * size, listed)

    def _load_from(self, reach: Reach, size: int, pointer: Value, listed: bool) -> Value:
        if reach.base is None or not self._is_constant(reach.base) or len(reach.starts) == 1:
            return self._load_within(reach, size, pointer, listed)
        key = reach, size, listed
        if key not in self._tables:
            self._tables[key] = self._load_within(reach, size, pointer, listed)
        return self._tables[key]

    def _load_within(self, reach: Reach, size: int, pointer: Value, listed: bool) -> Value:
        starts = reach.starts
        if reach.base is self.layout.caller:
            return SECRET
        are_constants = reach.sure and bool(self.layout.image.fixed(starts[0], 1))
        is_spoiled = bool(self.state.spoiled) and self._spoilage(reach) is not None
        if len(starts) <= (_TABLE if are_constants else _FEW) and not is_spoiled:
            self.spans.add((starts[0], starts[-1] + size))
            if len(starts) == 1:
                return self._value_at(starts[0], size)
            if not self.state.limits:
                values = [self._value_at(address, size) for address in starts]
                return self._doubted(self.either(values, 8 * size, listed), values, reach)
        level = self.level_within(reach, size, pointer)
        if (
            not level
            and size == self.layout.machine.word
            and reach.base
            and reach.base.kind == "files"
        ):
            level = LOST.level if self._holds_addresses(starts, size) else 0
        return BY_LEVEL[level] or PUBLIC[8 * size]

    def _holds_addresses(self, starts: range, size: int) -> bool:
        """Constant bytes are not kept as words, so a pointer among them has to be looked for."""
        data = self.layout.image.fixed(starts[0] + -starts[0] % size, starts[-1] + size - starts[0])
        words = (int.from_bytes(data[k : k + size], "little") for k in range(0, len(data), size))
        return any(map(self.layout.area_of, words))

    def _doubted(self, value: Value, values: list[Value], reach: Reach) -> Value:
        is_guess = value is SECRET and not reach.sure and values.count(SECRET) < len(values)
        return DOUBT if is_guess else value

    def _spoilage(self, reach: Reach) -> Value:
        return self.state.spoiled.get(
            reach.base or self.layout.area_of(reach.starts[0]) or self.layout.caller
        )

    def level_within(self, reach: Reach, size: int, pointer: Value = None) -> int:
        """Of the bytes that an access of that size may read. If its reach is a guess, a secret
        counts as certain only where that begins."""
        start, stop, step = reach.starts[0], reach.starts[-1] + size, reach.starts.step
        if reach.base is self.layout.caller:
            return SECRET.level
        cells = set() if (spoilage := self._spoilage(reach)) is None else {spoilage}
        if stop - start > WIDEST:
            self.guesses += 1
            cells.add(self._fill(start))
            cells.update(*(self.memory.pages[number] for number in self._pages_in(start, stop)))
        else:
            chunk = step * -(-PAGE // step)
            for at in range(start, stop, chunk):
                found = self.memory.read(at, min(at + chunk, stop))
                cells.update(*([found] if step <= size else (found[k::step] for k in range(size))))
                if SECRET in cells:
                    stop = min(at + chunk, stop)
                    break
            self.spans.add((start, stop))
        if self.state.limits and type(pointer) is Form and reach.base:
            end = split(pointer.terms)[1], reach.base.origin + pointer.constant + size
            cells = set(self._settled(list(cells), end))
        level = level_of(cells, self)
        is_guess = not reach.sure and self.memory.read(start, start + 1) != [SECRET]
        return min(level, DOUBT.level) if is_guess else level

    def _fill(self, address: int) -> Value:
        return BYTE if self.layout.image.fixed(address, 1) else self.layout.fill_at(address)

    def _pages_in(self, start: int, stop: int) -> list[int]:
        return [n for n in self.memory.pages if start >> PAGE_BITS <= n <= stop - 1 >> PAGE_BITS]

    def store(self, pointer: Value, size: int, at: int, value: Value) -> None:
        if type(value) is Form and is_data(value) and not self._is_counter(pointer, size):
            value = self.coarse(value, 8 * size)
        if type(pointer) is tuple and pointer[0].low <= pointer[1] <= pointer[0].high - size:
            address, memory = pointer[1], self.memory
            self.touched.add(address << 4 | size)
            number, offset = address >> PAGE_BITS, address & _OFFSET
            cells = [SECRET] * size if value is SECRET else cells_of(value, address, size, memory)
            if offset + size <= PAGE:
                page = memory.pages[number] if number in memory.owned else memory.writable(number)
                page[offset : offset + size] = cells
            else:
                memory.write(address, cells)
        else:
            self.store_somewhere(pointer, size, at, value)

    def _is_counter(self, pointer: Value, size: int) -> bool:
        """A guess, from the word that is there."""
        cell = self.memory.read(pointer[1], pointer[1] + 1)[0] if type(pointer) is tuple else None
        return type(cell) is tuple and type(cell[0]) in (int, Form) and cell[2] == size >= 4

    def save(self, pointer: Value, size: int, at: int, value: Value, register: int) -> None:
        """A store of a preserved register. The first in a function is what preserves it."""
        frame = self.frames[-1]
        self.store(pointer, size, at, value)
        is_own = type(pointer) is tuple and pointer[0].origin == frame.top > pointer[1]
        if is_own and register in frame.unsaved and frame.unsaved.pop(register) == value:
            frame.saved[pointer[1]] = self.memory.read(pointer[1], pointer[1] + size)

    def store_if(self, bit: Value, pointer: Value, size: int, at: int, value: Value) -> None:
        """Part of an atomic instruction, whose access to memory does not depend on the bit."""
        self.store(
            pointer, size, at, self.select(bit, value, self.load(pointer, size, at), 8 * size)
        )

    def store_somewhere(self, pointer: Value, size: int, at: int, value: Value) -> None:
        reaches = self.targets(pointer, size, at)
        if len(reaches) == 1 and len(reaches[0].starts) == 1 and reaches[0].sure:
            self.put(reaches[0].starts[0], cells_of(value, reaches[0].starts[0], size, self.memory))
            return
        for reach in reaches:
            if (
                reach.sure
                and len(reach.starts) <= (_FEW if size == 1 else 4 * _FEW)
                and reach.starts.step >= size
                and self.level(value) <= LOST.level
            ):
                for address in reach.starts:
                    if not self._is_saved(address, size):
                        both = self.either([self._value_at(address, size), value], 8 * size)
                        self.put(address, cells_of(both, address, size, self.memory))
            else:
                self.smear(reach, size, self.level(value))

    def put(self, address: int, cells: list[Value]) -> None:
        self.spans.add((address, address + len(cells)))
        self.memory.write(address, cells)

    def targets(self, pointer: Value, size: int, at: int, least: int | None = None) -> list[Reach]:
        """Where a store may go. Foreign memory is left out, since it is secret in any case."""
        if not self.require("address", at, pointer):
            return []
        reaches = self.reaches(pointer, size, at, least)
        if reaches is None:
            self.reporter.lost(at, "a store through a pointer whose object is not known")
        kept = [each for each in reaches or () if not self._is_foreign(each)]
        for each in kept:
            if all(self.layout.image.fixed(each.starts[k], 1) for k in (0, -1)):
                self.reporter.lost(at, "a store to code or to a constant")
        if len(kept) == 1 < len(reaches or ()):  # It may have gone to the caller's memory instead.
            kept *= 2
        return kept

    def _is_foreign(self, reach: Reach) -> bool:
        """Memory that stays secret whatever is stored in it: the caller's, variables that no file
        defines, and fixed addresses outside the files, which may be a device's registers."""
        if reach.starts[0] in self.layout.image.missing:
            return True
        if reach.base is not None:
            return reach.base is self.layout.caller
        start, stop = reach.starts[0], reach.starts[-1]
        return all(stop < a.low - SLACK or a.high + SLACK < start for a in self.layout.areas)

    def smear(self, reach: Reach, size: int, level: int) -> None:
        """Any of the bytes that the access may write now has at least that level."""
        starts = reach.starts
        start, stop = starts[0], starts[-1] + size
        level = min(level, DOUBT.level) if not reach.sure else level
        if stop - start > WIDEST:
            base = reach.base or self.layout.area_of(start) or self.layout.caller
            self.guesses += 1
            if level > level_of([self._fill(start)], self) or base.kind == "files":
                before = self.state.spoiled.get(base, BYTE)
                self.state.spoiled[base] = byte_of(max(level, level_of([before], self)))
            for number in self._pages_in(start, stop):
                self.memory.write(
                    number << PAGE_BITS, raised(self.memory.pages[number], level, self)
                )
            return
        before = self.memory.read(start, stop)
        if before.count(SECRET) == len(before):
            self.spans.add((start, stop))
            return
        cells = before.copy()
        if starts.step <= size:
            cells = raised(before, level, self)
        for k in range(size) if starts.step > size else ():
            cells[k :: starts.step] = raised(before[k :: starts.step], level, self)
        for span in (
            self._saved_in(start, stop) if reach.base and reach.base.kind == "stack" else ()
        ):
            kept = slice(max(span.start - start, 0), span.stop - start)
            cells[kept] = before[kept]
        self.put(start, cells)

    def _saved_in(self, start: int, stop: int) -> list[range]:
        """Another path of the function may use the same place for something else."""
        spans = [
            range(at, at + len(cells))
            for frame in self.frames
            for at, cells in frame.saved.items()
            if start - len(cells) < at < stop and self.memory.read(at, at + len(cells)) == cells
        ]
        self.guesses += bool(spans)
        return spans

    def _is_saved(self, address: int, size: int) -> bool:
        return bool(self._saved_in(address, address + size))

    def reaches(
        self, pointer: Value, size: int, at: int, least: int | None = None
    ) -> list[Reach] | None:
        """For an access of from `least` to `size` bytes. None if its object is not known."""
        options, found = self.options(pointer), []
        if options is None:
            # With no object in it, only its bounds can tell where it points.
            low, high = self.bounds(pointer, self.layout.width)
            if self.level(pointer) or high - low > WIDEST:
                return None
            step = (
                stride(pointer.terms)
                if type(pointer) is Form and not (high - low) % stride(pointer.terms)
                else 1
            )
            return [Reach(None, range(int(low), int(high) + 1, step), True)]
        for each in options:
            if isinstance(each, int):
                if each >= NULL_PAGE or self.layout.image.section_at(each):
                    found.append(Reach(None, range(each, each + 1), True))
                elif len(options) == 1:
                    self.reporter.lost(at, "an access through a null pointer")
            elif each.base is self.layout.caller:
                self._note_pointer(pointer)
                found.append(Reach(each.base, range(1), True))
            elif (reach := self._clipped(each, size if least is None else least)) is not None:
                found.append(reach)
            elif len(options) == 1:
                self.reporter.outside(at, each.base)
        return found

    def _note_pointer(self, pointer: Value) -> None:
        """An argument that is followed is an address, and so it is not near either end of
        memory."""
        is_near = type(pointer) is Form and 0 <= pointer.constant < NULL_PAGE
        if is_near and [(type(symbol), each) for symbol, each in pointer.terms] == [(Argument, 1)]:
            self.facts.restrict((pointer.terms, 0), 1, (1 << self.layout.width) - WIDEST)

    def edges(self, base: Base, anchor: float) -> tuple[int, int]:
        """Of the object. A frame ends where the next begins, unless a pointer may lead from it to
        the arguments that lie above it."""
        if base.kind != "stack":
            return base.low, base.high
        tops = [frame.top for frame in self.frames]
        floor = (self.memory.floor << PAGE_BITS) - WIDEST // 16
        low = max((top for top in tops if top < base.origin), default=min(floor, base.origin))
        above = min((top for top in tops if top > base.origin), default=base.origin + WIDEST // 16)
        is_open = anchor >= base.origin - 2 * self.layout.machine.word or self._is_open(base.origin)
        return low, above if is_open else base.origin

    def _is_open(self, top: int) -> bool:
        """Arm and RISC-V pass the start of a struct or of a variable list in registers, and the
        function stores those next to the rest. Then its first word is no register that it
        preserves."""
        machine = self.layout.machine
        frame = next((each for each in reversed(self.frames) if each.top == top), None)
        return top in self.passed or (
            machine.splits and not (frame and top - machine.word in frame.saved)
        )

    def _is_constant(self, base: Base) -> bool:
        return base.kind == "files" and bool(self.layout.image.fixed(base.low, 1))

    def _clipped(self, span: Span, size: int) -> Reach | None:
        base, low, high, step, anchor = span
        slack = 0 if self._is_constant(base) and low < high else SLACK
        if base.kind == "files" and base.low - slack <= low and high <= base.high + slack:
            return Reach(base, range(int(low), int(high) + 1, step), True)
        if base.kind == "files" and low == high:
            return Reach(None, range(int(low), int(low) + 1), True)
        if low == high and base.low <= low <= base.high - size:
            return Reach(base, range(int(low), int(low) + 1), True)
        start, stop = self.edges(base, anchor if low == -inf else low)
        if base.kind == "files" and not self._is_constant(base):
            start -= SLACK
        stop -= size
        if start <= low and high <= stop:
            return Reach(base, range(int(low), int(high) + 1, step), True)
        if low == -inf:
            step = 1
        elif low < start:
            start += (int(low) - start) % step
        starts = range(int(max(low, start)), int(min(high, stop)) + 1, step)
        self.guesses += base.kind == "stack"
        # An object of unknown size may really be that long.
        return Reach(base, starts, base.high - base.origin == ROOM // 2) if starts else None
