"""Proof by evaluation, for words that hold several small numbers side by side.

The solver is slow on the carries between such numbers. But if a value is a sum of one function of
each input, it is known everywhere once each input has been varied alone, with the others at zero.
"""

from collections.abc import Sequence
from functools import reduce
from operator import and_, or_

from galactics.core.programs.program import Graph, Operation, Program, in_order

WIDEST = 11
_LINEAR = ("+", "-", "<<")
_BITWISE = ("&", "|", "^")
_MOVES = (">>", "slice", "zext", "concat")


def are_zero(g: Graph, roots: Sequence[Operation]) -> bool:
    """Whether all are zero on every input. False only means that this method does not show it."""
    order = in_order(roots)
    inputs = [op for op in order if not op.args and op.op != "constant"]
    if not inputs or any(x.op != "input" or x.width > WIDEST for x in inputs):
        return False
    changed = {op: list[int]() for op in order}  # the bits that each input changes
    for x in inputs:
        alone = g.rewritten(order, {y: g.constant(0, y.width) for y in inputs if y is not x})
        values = Program((x,), alone).runs([[value] for value in range(1 << x.width)])
        for op, each in zip(order, alone, strict=True):
            changed[op].append(reduce(or_, values[each]) ^ reduce(and_, values[each]))
            if op in roots and any(values[each]):
                return False
    return all(_stays_a_sum(op, [changed[arg] for arg in op.args]) for op in order)


def _stays_a_sum(op: Operation, changed: Sequence[Sequence[int]]) -> bool:
    """Given that its operands are such sums. Terms that change no bit in common never carry into
    each other, so each bit of those operands follows one input, and so does each of the result."""
    masks = [mask for each in zip(*changed, strict=True) if (mask := reduce(or_, each))]
    if op.op in _LINEAR or len(masks) < 2:
        return True
    if op.op in _MOVES:
        return all(map(_are_disjoint, changed))
    return op.op in _BITWISE and _are_disjoint(masks)


def _are_disjoint(masks: Sequence[int]) -> bool:
    return sum(masks) == reduce(or_, masks)
