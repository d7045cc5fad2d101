"""Gadgets on whole integers, one value at a time: refresh, product and unmasking in any ring."""

from dataclasses import dataclass

from galactics.core.programs.circuit import Circuit, Encoding, Gate, Port
from galactics.core.specs.spec import MARK
from galactics.emit.masking import mixing
from galactics.emit.masking.mixing import Shares
from galactics.emit.masking.sharing import Recorder
from galactics.templates import render

CALLERS_RING = 0
"""As a modulus, it makes the ring an argument of the C function."""


class Tape(Recorder):
    def shares(self, name: str, encoding: Encoding, modulus: int) -> Shares:
        wires = [self.record(Gate("input")) for _ in self.indices]
        self.inputs.append(Port(name, encoding, modulus, tuple((wire,) for wire in wires)))
        return wires

    def constant(self, value: int) -> int:
        return self.record(Gate("constant", value=value))

    def xor(self, a: int, b: int) -> int:
        return self.record(Gate("xor", (a, b)))

    def scale(self, a: int, factor: int, shift: int) -> int:
        return self.record(Gate("scale", (a,), value=factor, shift=shift))


@dataclass(frozen=True)
class Ring:
    tape: Tape
    modulus: int

    def gate(self, op: str, *args: int) -> int:
        return self.tape.record(Gate(op, args, self.modulus))

    def add(self, a: int, b: int) -> int:
        return self.gate("add", a, b)

    def subtract(self, a: int, b: int) -> int:
        return self.gate("subtract", a, b)

    def multiply(self, a: int, b: int) -> int:
        return self.gate("multiply", a, b)

    def random(self) -> int:
        return self.gate("random")

    def negate(self, a: int) -> int:
        return self.subtract(self.tape.constant(0), a)

    def one_minus(self, a: int) -> int:
        return self.subtract(self.tape.constant(1), a)

    def is_zero(self, a: int) -> bool:
        return False

    def circuit(self, name: str, result: Shares, encoding: Encoding = "arithmetic") -> Circuit:
        rows = tuple((wire,) for wire in result)
        return self.tape.pruned(name, Port("out", encoding, self.modulus, rows))


def refresh(order: int, modulus: int = CALLERS_RING) -> Circuit:
    ring = Ring(Tape(order), modulus)
    return ring.circuit(
        "ring_refresh", mixing.refreshed(ring, ring.tape.shares("x", "arithmetic", modulus))
    )


def multiplication(order: int, modulus: int = CALLERS_RING) -> Circuit:
    ring = Ring(Tape(order), modulus)
    x, y = (ring.tape.shares(name, "arithmetic", modulus) for name in "xy")
    return ring.circuit("ring_product", mixing.product(ring, x, y))


def unmasking(order: int, modulus: int = CALLERS_RING) -> Circuit:
    ring = Ring(Tape(order), modulus)
    x = ring.tape.shares("x", "arithmetic", modulus)
    return ring.circuit("ring_unmask", [mixing.unmasked(ring, x)])


def basic(order: int) -> list[Circuit]:
    """What c_runtime/masking/summands.h builds on."""
    return [refresh(order), multiplication(order), unmasking(order)]


def header(circuits: list[Circuit]) -> str:
    return render("masking/rings.h.j2", circuits=circuits, mark=MARK)
