"""The interpreter that translated code calls: its operations, and the effects of instructions."""

from collections.abc import Callable
from typing import Any

from galactics.verify.timing.blocks import Blocks
from galactics.verify.timing.layout import Layout
from galactics.verify.timing.reporting import Reporter
from galactics.verify.timing.state import State
from galactics.verify.timing.values import DOUBT, LOST, SECRET, Form, Value

# The codes of memcheck's requests.
_UNDEFINED, _DEFINED, _DEFINED_IF_ADDRESSABLE = 0x4D43_0001, 0x4D43_0002, 0x4D43_000B


class Machine(Blocks):
    """`forks` collects the states that leave a block by a branch which could go either way."""

    def __init__(self, layout: Layout, reporter: Reporter) -> None:
        super().__init__(layout, reporter)
        self.forks: list[tuple[int, State]] = []
        self.excuse: Callable[[int], str | None] = lambda _: None
        names = (name for name in dir(self) if not name.startswith("_"))
        self.methods: dict[str, Any] = {name: getattr(self, name) for name in names} | {
            "SECRET": SECRET
        }

    def fork(self, bit: Value, kind: str, at: int, target: int) -> bool:
        """Whether the current state takes the branch. If both ways are open, a copy takes it."""
        if self.level(bit) > LOST.level:
            self.check_branch(bit, kind, at)
            self.forks.append((target, self.state.copy()))
            return False
        otherwise, then = self.outcomes(bit)
        if then and otherwise:
            self.forks.append((target, self.state.copy(then)))
        self.state.facts = self.facts = otherwise or then or self.facts
        return otherwise is None

    def simplify(self, state: State) -> None:
        """After a branch. Compilers reuse a register that a test has shown to be zero."""
        self.enter(state)
        for slot, value in state.registers.items():
            if type(value) is Form:
                state.registers[slot] = self.exact(value, 8 * self.layout.register_sizes[slot])

    def check_branch(self, value: Value, kind: str, at: int) -> None:
        """An instruction that is skipped or not is a branch too, as far as an excuse goes."""
        if (cause := self.excuse(at)) is None:
            self.require(kind, at, value)
        else:
            self.reporter.declassified(at, cause)

    def unset(self) -> Value:
        return DOUBT

    def joined(self, *pieces: Value) -> Value:
        """Each value is followed by its size."""
        return self.concatenate(list(zip(pieces[::2], pieces[1::2], strict=True)))

    def touch(self, at: int, *values: Value) -> None:
        self.require("address", at, *values)

    def repeat_store(
        self, at: int, down: Value, to: Value, value: Value, unit: int, size: Value
    ) -> None:
        """x86's rep stos, which writes `size` bytes, `unit` at a time."""
        self._require_upward(at, down)
        is_uniform = type(value) is int and len(set(value.to_bytes(unit, "little"))) == 1
        self.fill(to, value & 255 if is_uniform else self.mix(8, value), size, at)

    def repeat_copy(self, at: int, down: Value, to: Value, source: Value, size: Value) -> None:
        """x86's rep movs. Unlike memmove, it may read what it has just written."""
        self._require_upward(at, down)
        distance = self.subtract(to, source, self.layout.width)
        if type(distance) is int and 0 < distance < self.bounds(size, self.layout.width)[1]:
            self.reporter.lost(at, "a copy that overlaps its source")
        self.copy(to, source, size, at)

    def _require_upward(self, at: int, down: Value) -> None:
        if down != 0:
            self.reporter.lost(at, "a string instruction that may run downwards")

    def mark(self, at: int, pointer: Value, size: Value) -> None:
        self.declassify(pointer, size, at, "GALACTICS_DECLASSIFY")

    def request(self, at: int, pointer: Value) -> None:
        """To valgrind. Any request but these does nothing, as on a real processor."""
        word = self.layout.machine.word
        places = (self.add(pointer, k * word, 8 * word) for k in range(3))
        code, address, size = (self.load(place, word, at) for place in places)
        if type(code) is not int:
            self.reporter.lost(at, "a request to valgrind whose code is not known")
        elif code == _UNDEFINED:
            self.classify(address, size, at)
        elif code in (_DEFINED, _DEFINED_IF_ADDRESSABLE):
            self.declassify(address, size, at, "VALGRIND_MAKE_MEM_DEFINED")
