"""Finding the iterates of Newton's method in a program.

In y (2 - x y), an error in y goes into both factors, and cancels to first order. An interval for
it would count it twice in every step. So the rounding of such a value is made a variable of the
models, where it cancels too. That costs time, and is kept to values that look like this.
"""

from collections import defaultdict

from galactics.core.programs.program import Operation, Program, in_order

_MOST_USES = 3  # as in y (3 - x y y) / 2. The variable of Horner's rule has more.


def iterates(program: Program) -> frozenset[Operation]:
    """The values that are multiplied by something made from a product of themselves."""
    uses: dict[Operation, list[tuple[Operation, Operation]]] = defaultdict(list)
    for op in in_order(program.outputs):
        if op.op in ("*", "fmul") and all(arg.op != "constant" for arg in op.args):
            for factor, other in (op.args, op.args[::-1]):
                uses[_core(factor)].append((op, other))
    found = set()
    for value, pairs in uses.items():
        products = {op for op, _ in pairs}
        if value.op != "input" and 2 <= len(products) <= _MOST_USES:
            others = in_order((other for _, other in pairs), known={value})
            found |= {value} if products.intersection(others) else set()
    return frozenset(found)


def _core(op: Operation) -> Operation:
    """What a factor was before it was widened. A shift right is part of a value's own rounding."""
    while op.op in ("zext", "sext", "fconvert") and op.width >= op.args[0].width:
        op = op.args[0]
    return op
