"""All that is known at one point of one run of the analysis."""

from dataclasses import dataclass, field

from galactics.verify.timing.linear import Facts
from galactics.verify.timing.memory import Memory
from galactics.verify.timing.values import Base, Value


@dataclass(slots=True)
class State:
    """`registers` go by their offset in p-code's space, a word or a flag at a time. One that is
    missing is secret. `heap` has the blocks that may be in use. `spoiled` has the objects that were
    written over too wide a range to list, with a byte that allows whatever was written. `limits`
    are sizes, for the cells that are `Below` them. The `pinned` symbols are in registers that a
    summary has put aside, and so they must keep their meanings."""

    memory: Memory
    registers: dict[int, Value] = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)
    heap: frozenset[Base] = frozenset()
    spoiled: dict[Base, Value] = field(default_factory=dict)
    limits: dict[int, Value] = field(default_factory=dict)
    pinned: frozenset[int] = frozenset()

    def copy(self, facts: Facts | None = None) -> "State":
        return State(
            self.memory.copy(),
            self.registers.copy(),
            facts or self.facts.copy(),
            self.heap,
            self.spoiled.copy(),
            self.limits.copy(),
            self.pinned,
        )
