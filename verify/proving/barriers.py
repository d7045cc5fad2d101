"""Masks that a compiler can see through.

A compiler that knows a word to be all ones or zero may replace `a & mask` by a branch. Emitted code
hides each such mask behind a barrier. This finds those that meet other data without one.
"""

import random
from collections.abc import Mapping

from galactics.core.programs.program import Graph, Operation, Program, in_order
from galactics.verify.reading.refusals import Mismatch

_FIRST_INPUT = 1 << 22  # which no function's own argument has
_RUNS = 32
_OWN_BARRIERS = ("barrier", "clamp", "shift_right", "pick2", "pick4", "clz")


def check_masks(g: Graph, combined: Mapping[Operation, str]) -> None:
    """`combined` has the place of each scalar `&`, `|`, `^`, `*` and shift by a secret.

    What a compiler cannot know is made random: all that comes out of a barrier, and whether each
    comparison holds. A word that then still takes only two values is one that it can see through.
    """
    unknown: dict[Operation, Operation] = {}
    operands = list({arg: None for op in combined for arg in op.args})
    for op in in_order(operands):
        fresh = g.input(_FIRST_INPUT + len(unknown), op.width)
        if op.op in (*_OWN_BARRIERS, "input") or (op.width == 1 and op.args):
            unknown[op] = fresh
        elif op.op in ("shl", "lshr", "ashr") and _is_hidden(op.args[1]):
            unknown[op] = fresh  # a random amount would shift every bit out
        elif op.op in (">>", "sar") and op.value == op.width - 1:
            unknown[op] = g.make(op.op, fresh, value=op.value)
    seen = dict(zip(operands, g.rewritten(operands, unknown), strict=True))
    inputs = tuple(op for op in in_order(seen.values()) if op.op == "input")
    draw = random.Random(0)
    arguments = [[draw.getrandbits(x.width) for x in inputs] for _ in range(_RUNS)]
    runs = Program(inputs, tuple(seen.values())).runs(arguments)
    values = {operand: set(runs[twin]) for operand, twin in seen.items()}
    for op, place in combined.items():
        for flag, other in (op.args, op.args[::-1]):
            if len(values[flag]) == 2 and _selects(op, flag, other, values):
                raise Mismatch(
                    f"{place} selects by a secret mask with no barrier, so a compiler may branch "
                    "on it. Pass the mask through `opaque`."
                )


def _is_hidden(amount: Operation) -> bool:
    """Whether it comes from a barrier or a count of zeros, perhaps widened or cut short."""
    while amount.op in ("zext", "&"):
        last = amount.args[-1]
        if amount.op == "&" and not (last.op == "constant" and last.value in (31, 63)):
            return False
        amount = amount.args[0]
    return amount.op in ("barrier", "clz")


def _selects(
    op: Operation, flag: Operation, other: Operation, values: Mapping[Operation, set[int]]
) -> bool:
    """A single bit only selects as a factor or as the amount of a shift.
    A mask may flip a hidden word, or flip by a bit that
    is taken straight from one: there is then no choice that a branch would make cheaper."""
    low, high = values[flag]
    is_data = len(values[other]) > 2
    if op.op not in ("&", "|", "^"):
        return is_data
    if 2 * (low ^ high).bit_count() < op.width and low ^ high not in (0xFF, 0xFFFF):
        return False
    if op.op != "^":
        return is_data or (len(values[other]) == 1 and min(values[other]).bit_count() > 1)
    while flag.op in ("-", "&", "slice", "zext", "sext"):
        flag = max(flag.args, key=lambda arg: arg.op != "constant")
    return is_data and "barrier" not in (other.op, flag.op)
