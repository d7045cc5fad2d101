"""A bitsliced gadget as Thumb-2, in which every transition is a value of its circuit.

A register, a bus or a cell of memory that goes from a to b shows a xor b. Here each is given a zero
before it is given a wire, so what it shows is one wire at a time. The one exception is an xor in
place, whose transition is its other operand, and so a wire too. Whatever holds for probes on the
circuit's wires therefore holds for probes on the code's transitions, at any order.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from galactics.core.programs.circuit import Circuit
from galactics.core.specs.spec import MARK
from galactics.templates import render

SEPARATES = "@ separates"
"""Ends each instruction that is there only to come between two wires."""

# r0 to r3 keep the arguments, lr is zero, and so is the word at sp.
_WORKING = ("r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12")
_ZERO, _POINTERS, _REACH = "lr", 4, 4095


@dataclass(frozen=True)
class _Step:
    mnemonic: str
    wire: int
    args: tuple[int, ...]


@dataclass(frozen=True)
class Routine:
    """`frame` is the bytes of stack that `lines` use, from sp up."""

    circuit: Circuit
    lines: tuple[str, ...]
    frame: int


def routine(circuit: Circuit) -> Routine:
    """It takes the arguments of the gadget's C, but `out` must not overlap the others."""
    if len(circuit.inputs) + 2 > _POINTERS:
        raise ValueError(f"{circuit.name} has more arguments than are passed in registers")
    return _Allocator(circuit, _steps(circuit)).run()


def sources(circuits: Sequence[Circuit], prefix: str) -> tuple[str, str]:
    """The assembly, and the C header that declares it."""
    routines = [routine(circuit) for circuit in circuits]
    values = {"routines": routines, "prefix": prefix, "mark": MARK}
    return render("masking/thumb.S.j2", **values), render("masking/thumb.h.j2", **values)


def _steps(circuit: Circuit) -> list[_Step]:
    """The gates as instructions. An AND takes a NOT into itself, as BIC."""
    gates, steps = circuit.gates, list[_Step]()
    needed = {wire for row in circuit.output.wires for wire in row}
    for wire, gate in reversed(list(enumerate(gates))):
        if wire in needed and gate.args:
            step = _Step({"xor": "eor", "and": "and", "not": "mvn"}[gate.op], wire, gate.args)
            for plain, negated in (gate.args, gate.args[::-1]) if gate.op == "and" else ():
                if gates[negated].op == "not":
                    step = _Step("bic", wire, (plain, *gates[negated].args))
            needed.update(step.args)
            steps.append(step)
    return steps[::-1]


class _Allocator:
    """Keeps wires in registers, and when those run out gives up the one that is needed last."""

    def __init__(self, circuit: Circuit, steps: list[_Step]) -> None:
        self.circuit, self.steps, self.lines = circuit, steps, list[str]()
        self.uses: dict[int, list[int]] = defaultdict(list)  # the next one is last
        for k, step in reversed(list(enumerate(steps))):
            for wire in set(step.args):
                self.uses[wire].append(k)
        self.held, self.slots, self.words = dict[int, str](), dict[int, int](), 1
        arrays = [[w for row in port.wires for w in row] for port in circuit.inputs]
        self.homes = {
            wire: _address(f"r{pointer}", k)
            for pointer, wires in enumerate([*arrays, circuit.random], 1)
            for k, wire in enumerate(wires)
        }
        self.outputs: dict[int, list[str]] = defaultdict(list)
        for k, wire in enumerate(w for row in circuit.output.wires for w in row):
            self.outputs[wire].append(_address("r0", k))

    def run(self) -> Routine:
        for wire in self.outputs:
            if not self.circuit.gates[wire].args:  # no instruction will compute it
                self._deliver(wire, self._fetch(wire, ()))
                self._release(wire)
        for step in self.steps:
            self._compute(step)
        self.lines += [f"str {_ZERO}, {_address('sp', k)}" for k in range(self.words)]
        return Routine(self.circuit, tuple(self.lines), 4 * self.words)

    def _compute(self, step: _Step) -> None:
        operands = [self._fetch(wire, step.args) for wire in step.args]
        for wire in set(step.args):
            self.uses[wire].pop()
        spent = [self.held[w] for w in step.args if w in self.held and not self.uses[w]]
        if step.mnemonic == "eor" and spent:
            target = spent[0]
        else:
            target = self._vacant(step.args)
            self.lines.append(f"mov {target}, {_ZERO} {SEPARATES}")
        self.lines.append(f"{step.mnemonic} {', '.join([target, *operands])}")
        self.held[step.wire] = target
        self._deliver(step.wire, target)
        for wire in (*step.args, step.wire):
            self._release(wire)

    def _fetch(self, wire: int, pinned: tuple[int, ...]) -> str:
        if self.circuit.gates[wire].op == "zero":
            return _ZERO
        if wire not in self.held:
            self.held[wire] = register = self._vacant(pinned)
            # One load of zero clears both the register and the bus.
            self.lines += [
                f"ldr {register}, [sp] {SEPARATES}",
                f"ldr {register}, {self.homes[wire]}",
            ]
        return self.held[wire]

    def _vacant(self, pinned: tuple[int, ...]) -> str:
        for register in _WORKING:
            if register not in self.held.values():
                return register
        wire = max((w for w in self.held if w not in pinned), key=lambda w: self.uses[w][-1])
        if wire not in self.homes:
            slot = next(k for k in count(1) if k not in self.slots.values())
            self.slots[wire], self.words = slot, max(self.words, slot + 1)
            self._store(wire, self.held[wire], _address("sp", slot))
        return self.held.pop(wire)

    def _deliver(self, wire: int, register: str) -> None:
        for address in self.outputs.get(wire, ()):
            self._store(wire, register, address)

    def _store(self, wire: int, register: str, address: str) -> None:
        if register != _ZERO:  # one store of zero clears both the bus and the cell
            self.lines.append(f"str {_ZERO}, {address} {SEPARATES}")
        self.lines.append(f"str {register}, {address}")
        self.homes.setdefault(wire, address)

    def _release(self, wire: int) -> None:
        if not self.uses[wire]:
            self.held.pop(wire, None)
            self.slots.pop(wire, None)


def _address(base: str, word: int) -> str:
    if 4 * word > _REACH:
        raise ValueError(f"word {word} of an array is beyond the reach of a load")
    return f"[{base}, #{4 * word}]"
