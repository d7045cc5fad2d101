"""One instruction, as the steps of its p-code."""

from dataclasses import dataclass
from typing import NamedTuple


class Node(NamedTuple):
    """`space` is const, register, unique (a temporary) or ram."""

    space: str
    offset: int
    size: int


class Step(NamedTuple):
    """`name` is that of an operation which p-code leaves undefined, as it does most vector ones."""

    op: str
    output: Node | None
    inputs: tuple[Node, ...]
    name: str = ""


@dataclass(frozen=True)
class Instruction:
    """`sources` are the registers that its text names after the first, and `addressing` those that
    it names in brackets."""

    address: int
    end: int
    mnemonic: str
    text: str
    steps: tuple[Step, ...]
    sources: tuple[Node, ...] = ()
    addressing: tuple[Node, ...] = ()
