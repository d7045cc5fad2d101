"""What is known of a processor's registers and memory, byte by byte.

A byte is its value, if that is the same in every run, or else a set of the flags below. The stack
and the file lie at fixed addresses, so that spills and tables can be followed exactly.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from galactics.verify.timing.image import Image

Bytes = list[int]

PUBLIC = 1 << 8  # set in every byte whose value is not known
DOUBTFUL = PUBLIC | 1 << 9  # it may be secret, but only because something was lost track of
SECRET = PUBLIC | 1 << 10
# What it may point into. The caller's memory is secret, whatever has been written to it.
STACK, IMAGE, CALLER = 1 << 11, 1 << 12, 1 << 13
ANYWHERE = STACK | IMAGE | CALLER
STACK_TOP = 0x6B80_0000
_STACK_BYTE = STACK_TOP >> 24


def known(value: int, size: int) -> Bytes:
    return list((value & (1 << 8 * size) - 1).to_bytes(size, "little"))


def value_of(data: Bytes) -> int | None:
    return int.from_bytes(bytes(data), "little") if max(data) < PUBLIC else None


def is_private(flags: int) -> bool:
    return bool(flags & (SECRET | DOUBTFUL) & ~PUBLIC)


class Layout:
    """An address shows by its fourth byte what it points into, even once the rest is not known."""

    def __init__(self, image: Image) -> None:
        self.image, self.regions = image, {_STACK_BYTE: STACK}
        for each in image.sections:
            for top in range(each.start >> 24, (each.start + each.size >> 24) + 1):
                self.regions[top & 255] = self.regions.get(top & 255, 0) | IMAGE

    def flags(self, *values: Bytes) -> int:
        """Those of anything that is computed from the values."""
        found = PUBLIC
        for data in values:
            found |= reduce(or_, data, 0) & ~255
            for top in data[3::4]:
                found |= self.regions.get(top, 0)
        return found

    def joined(self, a: int, b: int, address: int) -> int:
        if a == b:
            return a
        tops = self.regions.get(a, 0) | self.regions.get(b, 0) if address % 4 == 3 else 0
        return (a | b) & ~255 | PUBLIC | tops


@dataclass
class State:
    """Registers and stack that were never written are secret. `globals_` has the flags of variables
    that were not written at a known address. `calls` are the return addresses."""

    layout: Layout
    registers: dict[int, int]
    memory: dict[int, int]
    globals_: int = PUBLIC | IMAGE | CALLER
    calls: tuple[int, ...] = ()

    def copy(self) -> "State":
        return replace(self, registers=dict(self.registers), memory=dict(self.memory))

    def _at(self, address: int) -> int:
        region = self.layout.regions.get(address >> 24, 0)
        return self.memory.get(address, self.globals_ if region == IMAGE else SECRET)

    def load(self, pointer: Bytes, size: int) -> Bytes:
        address, flags = value_of(pointer), self.layout.flags(pointer)
        if address is not None:
            fixed = self.layout.image.fixed(address, size)
            rest = range(address + len(fixed), address + size)
            return [*fixed, *map(self._at, rest)]
        if is_private(flags) or not flags & (STACK | IMAGE):
            return [flags & ~ANYWHERE | (0 if is_private(flags) else SECRET)] * size
        if flags & (STACK | CALLER):
            return [DOUBTFUL | ANYWHERE] * size
        written = (byte for at, byte in self.memory.items() if at >> 24 != _STACK_BYTE)
        flags = _doubted(reduce(or_, written, self.globals_) & ~255)
        # Anything as long as a pointer may be one.
        return [flags | ANYWHERE if size >= 4 else flags & ~ANYWHERE] * size

    def store(self, pointer: Bytes, data: Bytes) -> None:
        address = value_of(pointer)
        if address is None:
            self.scatter(self.layout.flags(pointer), self.layout.flags(data))
        elif address >> 24 in self.layout.regions:
            self.memory.update(zip(range(address, address + len(data)), data, strict=True))

    def scatter(self, regions: int, flags: int) -> None:
        """A store somewhere in the regions: every byte there may now hold what was stored."""
        flags = _doubted(flags)
        self.globals_ |= flags if regions & IMAGE else 0
        for at, byte in self.memory.items() if regions & (STACK | IMAGE) else ():
            if self.layout.regions.get(at >> 24, 0) & regions:
                self.memory[at] = self.layout.joined(byte, flags, at)

    def joined(self, other: "State") -> "State":
        """A state that allows whatever either allows."""
        join, ours, theirs = self.layout.joined, self.registers, other.registers
        registers = {
            k: join(ours.get(k, SECRET), theirs.get(k, SECRET), k) for k in _keys(ours, theirs)
        }
        memory = {k: join(self._at(k), other._at(k), k) for k in _keys(self.memory, other.memory)}
        return replace(
            self, registers=registers, memory=memory, globals_=self.globals_ | other.globals_
        )

    def allows(self, other: "State") -> bool:
        join, ours, theirs = self.layout.joined, self.registers, other.registers
        for k, _ in ours.items() ^ theirs.items():
            if join(ours.get(k, SECRET), theirs.get(k, SECRET), k) != ours.get(k, SECRET):
                return False
        for k, _ in self.memory.items() ^ other.memory.items():
            if join(self._at(k), other._at(k), k) != self._at(k):
                return False
        return not other.globals_ & ~self.globals_


def _keys(a: dict[int, int], b: dict[int, int]) -> Iterable[int]:
    return a.keys() | b.keys()


def _doubted(flags: int) -> int:
    return flags & ~SECRET | DOUBTFUL if is_private(flags) else flags
