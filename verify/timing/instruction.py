"""One instruction, as the steps of its p-code."""

from dataclasses import dataclass
from typing import NamedTuple

JUMPS = ("BRANCH", "CBRANCH", "BRANCHIND", "CALL", "CALLIND", "RETURN")
SPARE = 1 << 40
"""Where the temporaries begin that p-code does not use."""


class Node(NamedTuple):
    """`space` is const, register, unique (a temporary) or ram."""

    space: str
    offset: int
    size: int

    def part(self, start: int, size: int) -> "Node":
        if self.space == "const":
            return Node("const", self.offset >> 8 * start & (1 << 8 * size) - 1, size)
        return Node(self.space, self.offset + start, size)


class Step(NamedTuple):
    """`name` is that of an operation which p-code leaves undefined, as it does most vector ones.

    Beyond p-code's own, `op` may be MIX, whose result depends on its inputs in some way; SELECT,
    which takes a bit and two values; or EFFECT, which calls the interpreter's method `name`.
    """

    op: str
    output: Node | None
    inputs: tuple[Node, ...]
    name: str = ""

    @property
    def is_inner_jump(self) -> bool:
        return self.op in JUMPS[:2] and self.inputs[0].space == "const"

    @property
    def distance(self) -> int:
        """A jump within an instruction counts in steps."""
        return (self.inputs[0].offset + 2**31) % 2**32 - 2**31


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

    @property
    def transfer(self) -> Step | None:
        """The jump, call or return that ends it. A branch to the next instruction is one too."""
        last = self.steps[-1] if self.steps else None
        return last if last and last.op in JUMPS and not last.is_inner_jump else None

    @property
    def guards(self) -> list[int]:
        """The steps that skip the rest of it, where that has a jump or an access to memory. Whether
        those happen can be seen. Any other skip is a conditional move."""
        found, is_seen = [], self.transfer is not None
        for k in reversed(range(len(self.steps) - is_seen)):
            step = self.steps[k]
            if step.op == "CBRANCH" and not step.is_inner_jump:
                found += [k] if is_seen else []
            elif step.op not in JUMPS:
                nodes = (*step.inputs, step.output)
                is_seen |= step.op in ("LOAD", "STORE") or any(
                    n and n.space == "ram" for n in nodes
                )
        return found
