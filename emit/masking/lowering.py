"""From a straight-line program to calls on masked words, in as few slots as are live at once."""

from collections import Counter
from dataclasses import dataclass

from galactics.core.programs.program import Core, Operation

_NAMES = {"+": "add", "-": "subtract"}


@dataclass(frozen=True)
class Call:
    """Slot 0 holds the argument at first."""

    op: str
    out: int
    slots: tuple[int, ...] = ()
    numbers: tuple[int, ...] = ()


@dataclass(frozen=True)
class Lowered:
    calls: tuple[Call, ...]
    slots: int
    result: int
    quotient: int


def lower(core: Core) -> Lowered:
    """Each value is computed when it is first needed."""
    uses = Counter([*core.outputs, *(arg for op in core.operations for arg in _operands(op))])
    slot, calls, busy, depth = {core.inputs[0]: 0}, list[Call](), {0}, dict[Operation, int]()
    for op in core.operations:
        depth[op] = 1 + max((depth[arg] for arg in op.args), default=0)

    def compute(op: Operation) -> int:
        if op not in slot:
            operands = _operands(op)
            for operand in sorted(operands, key=depth.__getitem__, reverse=True):
                compute(operand)
            slot[op] = min(set(range(len(busy) + 1)) - busy)
            busy.add(slot[op])
            name, numbers = _NAMES.get(op.op, op.op), [op.value]
            if op.op.startswith("pick"):
                name, numbers = "pick", ([arg.value for arg in op.args[1:]] * 2)[:4]
            calls.append(Call(name, slot[op], tuple(slot[a] for a in operands), tuple(numbers)))
            for operand in operands:
                uses[operand] -= 1
                if not uses[operand]:
                    busy.remove(slot[operand])
        return slot[op]

    places = [compute(output) for output in core.outputs]
    return Lowered(tuple(calls), max(slot.values()) + 1, *places)


def _operands(op: Operation) -> tuple[Operation, ...]:
    """A table's entries are public, and take no slot."""
    return op.args[:1] if op.op.startswith("pick") else op.args
