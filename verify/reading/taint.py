"""Where a value comes from one that is unknown, such as a variable that was never set."""

from collections.abc import Callable
from functools import partial, reduce

from galactics.core.programs.program import Graph, Operation, in_order

NEVER_SET = "undefined behaviour: a value that was never set"


class Taint:
    """Gives the condition under which an operation depends on a source. It may say so of one that
    does not, as where the unknown bits are masked off, but never the other way round."""

    def __init__(
        self, graph: Graph, is_source: Callable[[Operation], bool] = lambda op: op.op == "undefined"
    ) -> None:
        self._graph, self._is_source = graph, is_source
        self._found: dict[Operation, Operation] = {}

    def __call__(self, root: Operation) -> Operation:
        g, found = self._graph, self._found
        never = g.constant(0, 1)
        for op in in_order([root], found):
            parts = [found[arg] for arg in op.args]
            if op.op in ("select", "lookup") and any(part is not never for part in parts[1:]):
                parts = [parts[0], g.make(op.op, op.args[0], *parts[1:])]
            elif op.op == "&" and op.width == 1:  # a path's later conditions count only on it
                parts[1] = g.make("&", op.args[0], parts[1])
            tainted = (part for part in parts if part is not never)
            found[op] = reduce(partial(g.make, "|"), tainted, g.constant(self._is_source(op), 1))
        return found[root]
