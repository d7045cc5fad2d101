"""p-code's registers, which overlap, cut into slots that do not: a word or a flag each."""

import re
from collections.abc import Mapping

from galactics.verify.timing.architectures import Architecture
from galactics.verify.timing.instruction import Node

# p-code's own scratch registers. Like the flags, they carry nothing into or out of a function.
_SCRATCH = re.compile(r"pc|RIP|mult_\w+|[XYZ]mm(Result|Mask)|(?i:tmp)\w*|xmmTmp\w*")
_VECTORS = re.compile(r"[XYZ]MM\d+|MM\d|[zq]\d+|d\d+|f[tsa]\d+|v\d+")


class Slots:
    """A slot goes by its offset. Sets of slots are masks, with the bits that `bit` gives."""

    def __init__(self, machine: Architecture, registers: Mapping[str, Node]) -> None:
        self.named, self.word = registers, machine.word
        self.sizes: dict[int, int] = {}
        self.vector_bytes: set[int] = set()
        self._owner: dict[int, int] = {}
        self._bits: dict[int, int] = {}
        self._scratch = {
            n.offset + k
            for name, n in registers.items()
            if _SCRATCH.fullmatch(name)
            for k in range(n.size)
        }
        for name, node in sorted(registers.items(), key=lambda entry: -entry[1].size):
            if _VECTORS.fullmatch(name):
                self.vector_bytes.update(range(node.offset, node.offset + node.size))
            for start in range(node.offset, node.offset + node.size, self.word):
                span = range(start, min(start + self.word, node.offset + node.size))
                if not any(at in self._owner for at in span):
                    self._owner.update(dict.fromkeys(span, start))
                    self.sizes[start] = len(span)
        self._kept = {self.of(name) for name in machine.cleared}
        self.volatile: set[int] = set()
        self.volatile_mask = 0

    def of(self, name: str) -> int:
        return self.named[name].offset

    def holding(self, offset: int) -> int:
        if offset not in self._owner:  # p-code has a few registers with no name
            self._owner[offset], self.sizes[offset] = offset, 1
        return self._owner[offset]

    def bit(self, slot: int) -> int:
        if slot not in self._bits:
            self._bits[slot] = 1 << len(self._bits)
            if (self.sizes[slot] == 1 and slot not in self._kept) or slot in self._scratch:
                self.volatile.add(slot)
                self.volatile_mask |= self._bits[slot]
        return self._bits[slot]

    @property
    def used(self) -> Mapping[int, int]:
        """The bit of each slot that any code has touched so far."""
        return self._bits
