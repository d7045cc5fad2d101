"""From a straight-line program to calls on masked words, in as few slots as are live at once."""

from collections.abc import Sequence
from dataclasses import dataclass

_NAMES = {"+": "add", "-": "subtract"}


@dataclass(frozen=True)
class Step:
    """`args` are the positions of earlier steps. `value` is a constant, or a shift's amount."""

    op: str
    args: tuple[int, ...]
    value: int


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


def lower(steps: Sequence[Step], result: int, quotient: int) -> Lowered:
    """Step 0 is the argument. Each value is computed when it is first needed."""
    uses = [
        sum(step.args.count(k) for step in steps) + (k in (result, quotient))
        for k in range(len(steps))
    ]
    slot, calls = {0: 0}, list[Call]()
    busy = {0}

    def compute(k: int) -> int:
        if k not in slot:
            step = steps[k]
            is_pick = step.op.startswith("pick")
            operands = step.args[:1] if is_pick else step.args
            for operand in sorted(operands, reverse=True):  # the deeper one first
                compute(operand)
            slot[k] = min(set(range(len(busy) + 1)) - busy)
            busy.add(slot[k])
            op, numbers = _NAMES.get(step.op, step.op), (step.value,)
            if is_pick:
                op, table = "pick", [steps[a].value for a in step.args[1:]]
                calls.append(Call(op, slot[k], (slot[operands[0]],), tuple((table * 2)[:4])))
            else:
                calls.append(Call(op, slot[k], tuple(slot[a] for a in operands), numbers))
            for operand in operands:
                uses[operand] -= 1
                if not uses[operand]:
                    busy.remove(slot[operand])
        return slot[k]

    places = compute(result), compute(quotient)
    return Lowered(tuple(calls), max(slot.values()) + 1, *places)
