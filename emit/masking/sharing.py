"""Shared bits, and the recording of their gates as a circuit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from galactics.core.errors import BadInput
from galactics.core.programs.circuit import Circuit, Encoding, Gate, Port
from galactics.emit.masking import mixing

MAX_ORDER = 15


@dataclass(frozen=True)
class Bit:
    """The xor of `shares` and the public `flip`. A share that is left out is zero.

    An AND uses only the shares that its operands have. This is the gadget embedding of Bronchain
    and Cassiers, and is what makes a conversion quadratic in the number of shares.
    """

    builder: "Builder"
    shares: Mapping[int, int] = field(default_factory=dict)
    flip: bool = False

    def __invert__(self) -> "Bit":
        return Bit(self.builder, self.shares, not self.flip)

    def __xor__(self, other: "Bit") -> "Bit":
        shares = dict(self.shares)
        for index, wire in other.shares.items():
            shares[index] = self.builder.add(shares[index], wire) if index in shares else wire
        return Bit(self.builder, shares, self.flip != other.flip)

    def __and__(self, other: "Bit") -> "Bit":
        for public, rest in ((self, other), (other, self)):
            if not public.shares:
                return rest if public.flip else public
        builder, indices = self.builder, sorted({*self.shares, *other.shares})
        a, b = self.wires(indices), other.wires(indices)
        product = mixing.product(builder, list(a.values()), list(b.values()))
        return Bit(builder, dict(zip(indices, product, strict=True)))

    def wires(self, indices: Sequence[int]) -> dict[int, int]:
        """A wire for each share, with the flip in the first one that exists."""
        wires = {i: self.shares.get(i, self.builder.zero) for i in indices}
        if self.flip:
            first = min(self.shares, default=indices[0])
            wires[first] = self.builder.gate("not", wires[first])
        return wires

    def refreshed(self) -> "Bit":
        shares = list(self.wires(self.builder.indices).values())
        return Bit(self.builder, dict(enumerate(mixing.refreshed(self.builder, shares))))

    def unmasked_into(self, index: int) -> "Bit":
        """The whole value as one share. Only for a value that something else masks."""
        shares = list(self.wires(self.builder.indices).values())
        return Bit(self.builder, {index: mixing.unmasked(self.builder, shares)})


Number = list[Bit]
"""Least significant bit first."""


class Recorder:
    """Collects gates and inputs, and makes a circuit of those that the output needs."""

    def __init__(self, order: int) -> None:
        if not 1 <= order <= MAX_ORDER:
            raise BadInput(f"the masking order must be from 1 to {MAX_ORDER}")
        self.order, self.indices = order, range(order + 1)
        self.gates, self.inputs = list[Gate](), list[Port]()

    def record(self, gate: Gate) -> int:
        self.gates.append(gate)
        return len(self.gates) - 1

    def pruned(self, name: str, output: Port) -> Circuit:
        live = {wire for row in output.wires for wire in row}
        for k in reversed(range(len(self.gates))):
            if k in live or self.gates[k].op == "input":
                live |= {k, *self.gates[k].args}
        place = {old: new for new, old in enumerate(sorted(live))}
        gates = tuple(
            replace(self.gates[k], args=tuple(place[a] for a in self.gates[k].args)) for k in place
        )
        *inputs, output = (
            replace(port, wires=tuple(tuple(place[w] for w in row) for row in port.wires))
            for port in [*self.inputs, output]
        )
        return Circuit(name, self.order, gates, tuple(inputs), output)


class Builder(Recorder):
    """Gates on bits. Those on a share that is known to be zero are left out."""

    def __init__(self, order: int) -> None:
        super().__init__(order)
        self.zero = self.record(Gate("zero"))

    def gate(self, op: str, *args: int) -> int:
        return self.record(Gate(op, args))

    def random(self) -> int:
        return self.gate("random")

    def add(self, a: int, b: int) -> int:
        return self.gate("xor", a, b) if a and b else a or b

    subtract = add

    def multiply(self, a: int, b: int) -> int:
        return self.zero if self.zero in (a, b) else self.gate("and", a, b)

    def negate(self, a: int) -> int:
        return a

    def one_minus(self, a: int) -> int:
        return self.gate("not", a)

    def is_zero(self, a: int) -> bool:
        return a == self.zero

    def constant(self, value: int, width: int) -> Number:
        return [Bit(self, flip=bool(value >> k & 1)) for k in range(width)]

    def shares(self, name: str, encoding: Encoding, modulus: int) -> list[Number]:
        """A new input, as one number for each share. A mask has one row fewer."""
        rows = self.indices[: -1 if encoding == "mask" else None]
        wires = tuple(tuple(self.gate("input") for _ in range(width_of(modulus))) for _ in rows)
        self.inputs.append(Port(name, encoding, modulus, wires))
        return [[Bit(self, {index: wire}) for wire in row] for index, row in enumerate(wires)]

    def boolean(self, name: str, modulus: int) -> Number:
        rows = self.shares(name, "boolean", modulus)
        return [reduce(Bit.__xor__, column) for column in zip(*rows, strict=True)]

    def circuit(self, name: str, encoding: Encoding, modulus: int, result: Number) -> Circuit:
        """For an arithmetic result, share s of each bit is that bit of the s-th summand."""
        columns = [bit.wires(self.indices) for bit in result]
        rows = tuple(tuple(column[s] for column in columns) for s in self.indices)
        return self.pruned(name, Port("out", encoding, modulus, rows))


def width_of(modulus: int) -> int:
    return (modulus - 1).bit_length()
