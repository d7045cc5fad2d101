"""The code of an image, decoded and translated as the analysis reaches it."""

from collections.abc import Collection
from functools import cache

from galactics.verify.timing.graph import Block, Graph, Source
from galactics.verify.timing.instruction import Instruction
from galactics.verify.timing.library import NEVER_RETURNS
from galactics.verify.timing.lifting import Lifted, Lifter
from galactics.verify.timing.machine import Machine
from galactics.verify.timing.pcode import Decoder
from galactics.verify.timing.registers import Slots
from galactics.verify.timing.translation import Code, translate


class Program:
    def __init__(self, decoder: Decoder, machine: Machine) -> None:
        self.image, self._machine = machine.layout.image, machine
        architecture = self.image.architecture
        self.slots = Slots(architecture, decoder.registers)
        machine.layout.register_sizes = self.slots.sizes
        self.preserved = [self.slots.of(name) for name in architecture.preserved]
        self.saved = [*self.preserved, *map(self.slots.of, filter(None, [architecture.link]))]
        passed = (*architecture.arguments, *architecture.floating, architecture.result_pointer)
        self._passed = sum(self.slots.bit(self.slots.of(name)) for name in passed if name)
        self._lifter = Lifter(self.slots, machine, self.saved)
        self._starts = set(self.image.replaceable) | {
            symbol.value & ~architecture.thumb
            for symbol in self.image.functions
            if symbol.kind == "STT_FUNC" and ".cold" not in symbol.name
        }
        self._source = Source(
            decoder.modelled, self._lift, self.begins_function, self._returns, self.slots
        )
        self._graphs: dict[int, Graph] = {}
        self._lifted: dict[tuple[int, int], Lifted] = {}
        self._reads: dict[int, int] = {}
        self.callees: dict[int, set[int]] = {}
        self._translate = cache(self._translate_for)

    def stop_at(self, entries: Collection[int]) -> None:
        """A claim says something of these functions, so no graph may run on into them."""
        if not all(map(self.begins_function, entries)):
            self._starts.update(entries)
            self._graphs.clear()

    def begins_function(self, address: int) -> bool:
        return address in self._starts or address in self.image.outside

    def graph(self, entry: int) -> Graph:
        if entry not in self._graphs:
            self._graphs[entry] = Graph(entry, self._source, {})
        return self._graphs[entry]

    def add_edges(self, entry: int, at: int, targets: Collection[int]) -> None:
        edges = self._graphs[entry].edges
        self._graphs[entry] = Graph(
            entry, self._source, edges | {at: {*edges.get(at, ()), *targets}}
        )

    def code(self, block: Block) -> Code:
        block.code = self._translate(block.start, block.instructions[-1].end, block.live_out)
        return block.code

    def _translate_for(self, start: int, end: int, live: int) -> Code:
        lifted = self._lifted[start, end]
        return translate(
            lifted, lambda slot: bool(live & self.slots.bit(slot)), self._machine.methods
        )

    def _lift(self, run: list[Instruction]) -> Lifted:
        key = run[0].address, run[-1].end
        if key not in self._lifted:
            self._lifted[key] = self._lifter.lift(run)
        return self._lifted[key]

    def _returns(self, call: Instruction) -> bool:
        """What follows a call that cannot return may be data. If it does return, that is found
        then."""
        assert call.transfer
        name = self.image.outside.get(call.transfer.inputs[0].offset, "")
        is_last = self.image.holder(call.address) != self.image.holder(call.end)
        return not NEVER_RETURNS.fullmatch(name) and not is_last

    def inputs(self, entry: int) -> list[int]:
        """The slots that a summary of the function is shown: the arguments that it may read, and
        the registers that the calling convention fixes. Leaving one out is safe, since the function
        then finds a value that is in doubt."""
        machine, slots = self.image.architecture, self.slots
        fixed = filter(None, (machine.stack, machine.link, *machine.cleared, *machine.thread))
        mask = self._read_by(entry) & self._passed
        return [*map(slots.of, fixed), *(slot for slot, bit in slots.used.items() if bit & mask)]

    def _read_by(self, entry: int) -> int:
        if entry not in self._reads and entry in self._graphs:
            self._reads[entry] = self._passed  # for a call of itself
            self._reads[entry] = self._graphs[entry].reads(self._read_beyond)
        if entry in self.image.outside:  # few models take more than these
            return sum(
                self.slots.bit(self.slots.of(n)) for n in self.image.architecture.arguments[:3]
            )
        return self._reads.get(entry, self._passed)

    def _read_beyond(self, block: Block) -> int:
        if block.kind == "function":
            return self._read_by(block.start)
        mask = 0
        for callee in self.callees.get(block.start, ()):
            mask |= self._read_by(callee)
        return mask
