"""What one call did, with no symbol in it, so that it means the same in any state that it fits."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from galactics.verify.timing import blanks
from galactics.verify.timing.blanks import Blanks, Word
from galactics.verify.timing.blocks import Blocks
from galactics.verify.timing.cells import BYTE
from galactics.verify.timing.linear import Range, hull
from galactics.verify.timing.memory import Below, Memory
from galactics.verify.timing.state import State
from galactics.verify.timing.values import Base, Form, Opaque, Public, Value, symbols_of

_PLAIN = (int, Public, Opaque)


@dataclass(frozen=True)
class Summary:
    """`footprint` has each run of cells, before and after, with the `blanks` among them. `moved`
    has the words of which only a range is known afterwards. `results` has the registers that were
    changed, and `counts` those of them with only a range. `reached` has the offsets that were
    touched in the stand-in for each register."""

    footprint: list[tuple[int, list[Value], list[Value]]]
    blanks: Blanks
    moved: Blanks
    results: dict[int, Value]
    counts: dict[int, Range]
    heap: frozenset[Base]
    reached: dict[int, range] = field(default_factory=dict)

    def is_general(self, stand_ins: Collection[Base]) -> bool:
        """A stand-in's address must not be left anywhere but in a register."""
        for start, before, after in self.footprint:
            own = {before[k] for k in blanks.offsets(self.blanks, start, len(before))}
            for cell in {*before, *after} - own:
                value = cell[0] if type(cell) is tuple else cell
                is_plain = type(value) in _PLAIN or (
                    type(value) is tuple and value[0] not in stand_ins
                )
                if type(value) is Below or symbols_of(value) or (stand_ins and not is_plain):
                    return False
        values = self.results.values()
        return not any(
            symbols_of(v) or (stand_ins and type(v) not in (*_PLAIN, tuple)) for v in values
        )

    def fits(self, machine: Blocks) -> bool:
        for start, before, _ in self.footprint:
            cells = machine.memory.read(start, start + len(before))
            for k in blanks.offsets(self.blanks, start, len(cells)):
                cells[k] = before[k]
            if cells != before:
                return False
        for word, bounds in self.blanks.items():
            value = blanks.value_in(word, machine)
            if value is None or hull(bounds, blanks.range_of(value, word[1], machine)) != bounds:
                return False
        return not (self.moved and self.blanks) or blanks.are_vague(self.blanks, machine)

    def write(self, machine: Blocks) -> None:
        """All but the `results`, which may point into stand-ins."""
        for start, before, after in self.footprint:
            machine.spans.add((start, start + len(before)))
            if after is not before:
                cells, kept = after.copy(), machine.memory.read(start, start + len(after))
                for k in blanks.offsets(self.blanks, start, len(cells)):
                    cells[k] = kept[k] if after[k] is before[k] else after[k]
                machine.memory.write(start, cells)
        blanks.write(self.moved, machine)
        for slot, bounds in self.counts.items():
            size = machine.layout.register_sizes[slot]
            machine.state.registers[slot] = blanks.within(bounds, size, machine)
        machine.state.heap = self.heap


def summarised(
    before: Memory,
    after: State,
    spans: Sequence[tuple[int, int]],
    changed: dict[int, Value],
    open_: Blanks,
    machine: Blocks,
) -> Summary:
    """`after` is used up. `spans` are the bytes that the call touched, and `changed` the
    registers."""
    machine.enter(after)
    results, counts, moved = {}, {}, dict[Word, Range]()
    for slot, value in changed.items():
        size = machine.layout.register_sizes[slot]
        if type(value) is Form and not machine.level(value):
            counts[slot] = blanks.range_of(value, size, machine)
        else:
            results[slot] = machine.either([value], 8 * size) if symbols_of(value) else value
    for address, size in dict.fromkeys((*(w[1:] for w in after.memory.live_forms()), *open_)):
        extent = address, address + size
        is_own = any(start <= address and address + size <= stop for start, stop in spans)
        if is_own and after.memory.read(*extent) != before.read(*extent):
            value = blanks.value_in((address, size), machine)
            if value is not None and type(value) is not int:
                moved[address, size] = blanks.range_of(value, size, machine)
    for address, size in moved:
        after.memory.write(address, [BYTE] * size)
    runs = ((start, before.read(start, end), after.memory.read(start, end)) for start, end in spans)
    footprint = [(start, old, old if new == old else new) for start, old, new in runs]
    return Summary(footprint, open_, moved, results, counts, after.heap)
