"""A masked gadget as data: gates on single shares. Its C and its probing check both read this."""

from dataclasses import dataclass
from typing import Literal

Encoding = Literal["boolean", "arithmetic", "mask"]


@dataclass(frozen=True)
class Gate:
    """`args` are the positions of earlier gates.

    On bits, `op` is input, random, zero, not, xor or and. On integers it is input, constant
    (`value`), xor, and, scale (floor(a * `value` / 2^`shift`)), or one of these modulo `modulus`:
    random, add, subtract, multiply, negate_if.
    """

    op: str
    args: tuple[int, ...] = ()
    modulus: int = 0
    value: int = 0
    shift: int = 0


@dataclass(frozen=True)
class Port:
    """A number below `modulus`. `wires[s][b]` is bit b of share s, or all of it in one wire.

    Boolean shares give it by xor, and arithmetic ones by their sum modulo `modulus`. A mask is no
    secret: each of its rows is an independent uniform number that the caller draws.
    """

    name: str
    encoding: Encoding
    modulus: int
    wires: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Circuit:
    name: str
    order: int
    gates: tuple[Gate, ...]
    inputs: tuple[Port, ...]
    output: Port

    @property
    def random(self) -> list[int]:
        return [k for k, gate in enumerate(self.gates) if gate.op == "random"]
