"""Copying, filling and declassifying runs of bytes, whose length may be known only in part."""

from galactics.verify.timing.access import WIDEST, Access, Reach
from galactics.verify.timing.cells import BYTE, byte_of, cells_of, level_of
from galactics.verify.timing.layout import PAGE, PAGE_BITS, ROOM
from galactics.verify.timing.memory import Below
from galactics.verify.timing.values import DOUBT, LOST, PUBLIC, SECRET, Base, Form, Opaque, Value


class Blocks(Access):
    def _extents(
        self, pointer: Value, size: Value, at: int, writes: bool
    ) -> list[tuple[Reach, int]]:
        """For each object, the bytes that may be reached, and how many of the first are sure to
        be."""
        width = self.layout.width
        least, most = self.bounds(size, width)
        if most == 0:
            return []
        reaches = self.targets(pointer, 1, at) if writes else self.reaches(pointer, 1, at) or []
        # The bound on the end may be better than the sum of those on the start and on the size.
        ends = self.options(self.add(pointer, size, width)) if type(pointer) is Form else None
        found = []
        for reach in reaches:
            start, stop, sure = reach.starts[0], reach.starts[-1] + int(most), reach.sure
            base = reach.base or self.layout.area_of(start) or self.layout.caller
            if ends and len(ends) == 1 and not isinstance(ends[0], int) and ends[0].base is base:
                stop = int(min(stop, max(ends[0].high, start + 1)))
            if base is not self.layout.caller and stop > (edge := self.edges(base, start)[1]):
                if len(reach.starts) == 1 and start + least > edge and base.kind != "stack":
                    self.reporter.outside(at, base)
                if start + least > edge and base.kind == "stack":
                    edge = start + int(min(least, WIDEST))
                stop, sure = max(edge, start + 1), sure and base.high - base.origin == ROOM // 2
                self.guesses += 1
            is_exact = len(reaches) == 1 == len(reach.starts) and reach.sure
            certain = int(min(least, stop - start, WIDEST)) if is_exact else 0
            found.append((Reach(reach.base, range(start, stop), sure), certain))
        return found

    def level_of_bytes(self, pointer: Value, size: Value, at: int) -> int:
        if self.level(pointer) > LOST.level:
            return self.level(pointer)
        extents = self._extents(pointer, size, at, False)
        if not extents:
            return DOUBT.level if self.bounds(size, self.layout.width)[1] else 0
        return max(self.level_within(reach, 1) for reach, _ in extents)

    def fill(self, pointer: Value, byte: Value, size: Value, at: int) -> None:
        self.require("address", at, pointer)
        self.require("branch", at, size)
        cell = byte if type(byte) is int else byte_of(self.level(byte))
        for reach, certain in self._extents(pointer, size, at, True):
            if certain < len(reach.starts):
                self.smear(reach, 1, self.level(byte))
            self.put(reach.starts[0], [cell] * certain)

    def copy(self, pointer: Value, source: Value, size: Value, at: int) -> None:
        self.require("address", at, pointer, source)
        self.require("branch", at, size)
        is_followed = self.level(source) <= LOST.level
        sources = self._extents(source, size, at, False) if is_followed else []
        level = self.level_of_bytes(source, size, at)
        if level == 0 and any(self._may_hold_addresses(reach) for reach, _ in sources):
            level = LOST.level
        for reach, certain in self._extents(pointer, size, at, True):
            start, cells = reach.starts[0], [byte_of(level)] * certain
            if len(sources) == 1 and sources[0][1] >= certain and self._is_listed(sources[0][0]):
                cells = self._moved_cells(sources[0][0].starts[0], start, certain)
            if certain < len(reach.starts):
                self.smear(reach, 1, level)
            self.put(start, cells)

    def _is_listed(self, reach: Reach) -> bool:
        return reach.base is not self.layout.caller and self._spoilage(reach) is None

    def _may_hold_addresses(self, reach: Reach) -> bool:
        return reach.starts[0] < 1 << 64 and self._holds_addresses(
            reach.starts, self.layout.machine.word
        )

    def _moved_cells(self, source: int, target: int, size: int) -> list[Value]:
        """A word's cells name its address, so each word is made anew."""
        self.spans.add((source, source + size))
        cells = self.memory.read(source, source + size)
        moved: dict[Value, Value] = {}
        for cell in set(cells):
            if type(cell) is tuple:
                moved[cell] = cells_of(cell[0], cell[1] - source + target, cell[2], self.memory)[0]
            elif type(cell) is Below:
                moved[cell] = SECRET
        return [moved.get(cell, cell) for cell in cells] if moved else cells

    def reset(self, block: Base) -> None:
        """A block of the heap, as malloc gives it."""
        self.state.spoiled.pop(block, None)
        if block.high - block.low <= WIDEST:
            self.put(block.low, [DOUBT] * (block.high - block.low))
            return
        self.guesses += 1
        for number in self._pages_in(block.low, block.high):
            self.memory.write(number << PAGE_BITS, [DOUBT] * PAGE)

    def classify(self, pointer: Value, size: Value, at: int) -> None:
        self.fill(pointer, SECRET, size, at)

    def declassify(self, pointer: Value, size: Value, at: int, cause: str) -> None:
        """Only bytes that are sure to be meant become public."""
        self.reporter.declassified(at, cause)
        if max(self.level(pointer), self.level(size)) > LOST.level:
            return
        for reach, certain in self._extents(pointer, size, at, False):
            start, stop = reach.starts[0], reach.starts[-1] + 1
            is_exact = type(pointer) in (int, tuple) or certain
            if not is_exact or self._is_foreign(reach) or stop - start > WIDEST:
                continue
            cells = self.memory.read(start, stop)
            hidden = {cell for cell in set(cells) if level_of([cell], self) > LOST.level}
            mark = Below(start)
            opened = [_opened(cell) if cell in hidden else cell for cell in cells[:certain]]
            if certain < len(cells) and type(size) is Form and not self.level(size):
                form = self.window((size.terms, size.constant), self.layout.width)
                if self.value(form, self.layout.width) == Form(*form):
                    self.state.limits[start] = Form(*form)
                    self.guesses += 1
                    opened += [mark if cell in hidden else cell for cell in cells[certain:]]
            self.put(start, opened)


def _opened(cell: Value) -> Value:
    is_narrow = type(cell) is tuple and type(cell[0]) is Opaque and cell[0].bits
    return (PUBLIC[cell[0].bits], *cell[1:]) if is_narrow else BYTE
