"""A sampler as a straight-line program, in which each rejection loop stands as one round."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce

from galactics.core.programs.program import Graph, Hazard, Operation


@dataclass(frozen=True)
class Draw:
    """One call for randomness, which is made where `path` is set. Its `inputs` are fresh and
    uniform: one word, or the bytes of a buffer. They are numbered in the order of the calls."""

    generator: int
    inputs: tuple[Operation, ...]
    path: Operation


@dataclass(frozen=True, eq=False)
class Loop:
    """A round starts where `entry` is set. Where `retry` is set, the sampler comes back to the
    state in which it started. The round's own inputs have the numbers from `first_input` on.

    `inner` counts the loops after this one in the list whose rounds start within this round.
    Of two loops, the one with the lesser `depth` is the outer.
    """

    entry: Operation
    retry: Operation
    first_input: int
    inner: int
    depth: tuple[int, int]
    place: str


@dataclass(frozen=True)
class Rounds:
    """`result` counts where no loop retries. Every condition implies that none has retried before
    it, so at most one `retry` is set. `loops` are in the order in which their rounds start."""

    result: Operation
    draws: tuple[Draw, ...]
    loops: tuple[Loop, ...]
    hazards: tuple[Hazard, ...]

    @property
    def inputs(self) -> tuple[Operation, ...]:
        return tuple(each for draw in self.draws for each in draw.inputs)


class SamplerGraph(Graph):
    """It keeps a remainder as one operation, since that is far cheaper to count than a quotient.
    It also lets a set bit absorb a disjunction, so that what no longer matters drops out."""

    def any_of(self, conditions: Iterable[Operation]) -> Operation:
        return reduce(partial(self.make, "|"), conditions, self.constant(0, 1))

    def all_of(self, conditions: Iterable[Operation]) -> Operation:
        return reduce(partial(self.make, "&"), conditions, self.constant(1, 1))

    def where(self, condition: Operation, value: Operation) -> Operation:
        """The value where the condition is set, and zero elsewhere."""
        return self.make("select", condition, value, self.constant(0, value.width))

    def _simplified(
        self, op: str, args: tuple[Operation, ...], value: int, width: int
    ) -> Operation | None:
        if op == "-" and args[1].op == "*":
            quotient, divisor = args[1].args
            if quotient.op in ("udiv", "sdiv") and quotient.args == (args[0], divisor):
                return self.make(f"{quotient.op[0]}rem", *quotient.args)
        if op == "|" and (ones := self.constant(-1, width)) in args:
            return ones
        return super()._simplified(op, args, value, width)
