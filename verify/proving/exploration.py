"""What every search of a program's domain needs: regions, values at a point, and a budget."""

import math
import random
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce

from galactics.core.numbers.domain import Box, Domain, Point, Type
from galactics.core.numbers.floats import Rational
from galactics.core.programs.program import Graph, Operation, Program, in_order
from galactics.verify.proving.analysis import Analysis
from galactics.verify.proving.regions import Region
from galactics.verify.proving.solver import witness
from galactics.verify.proving.values import Value
from galactics.verify.reading.refusals import Unsupported

FULL_EFFORT = 600_000
_SPARE_SECONDS = 3
_MOST_QUESTIONS = 16
_PRODUCTS = ("*", "fmul", "fma", "fdiv", "udiv", "sdiv")
_MANY_ROUNDS = 6


@dataclass
class Budget:
    """Work is counted in operations analysed, so that a verdict does not depend on the machine's
    load. Only the `deadline`, a time of the monotonic clock, does."""

    effort: int = FULL_EFFORT
    deadline: float = math.inf
    work: int = 0

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    @property
    def is_short(self) -> bool:
        """Whether time is too short to spend on a figure, once the verdict is known."""
        return time.monotonic() > self.deadline - _SPARE_SECONDS

    @property
    def is_spent(self) -> bool:
        return self.work >= self.effort or self.is_late

    def seconds(self, wanted: float) -> float:
        """For the solver, which cannot count its work."""
        return max(min(wanted, self.deadline - time.monotonic()), 0.01)


def inside(graph: Graph, inputs: tuple[Operation, ...], domain: Domain) -> Operation:
    """Whether the inputs' words are in the domain."""
    tests = []
    for x, kind, (first, last) in zip(inputs, domain.types, domain.box, strict=True):
        if kind.is_float:  # its number has all but the sign inverted, where that is set
            flip = graph.make(">>", graph.make("sar", x, value=x.width - 1), value=1)
            x = graph.make("^", x, flip)
        offset = graph.make("-", x, graph.constant(first, x.width))
        tests.append(graph.inverse(graph.test("<", graph.constant(last - first, x.width), offset)))
    return reduce(partial(graph.make, "&"), tests)


def point_of(domain: Domain, words: list[int]) -> Point:
    return tuple(kind.number(word) for kind, word in zip(domain.types, words, strict=True))


class Exploration:
    """`facts` are values that the solver has shown some operations always to have."""

    def __init__(self, graph: Graph, program: Program, domain: Domain, budget: Budget) -> None:
        self.graph, self.program, self.domain, self.budget = graph, program, domain, budget
        self.whole = Region(program.inputs, domain.types, domain.box, _main_input(program))
        self.facts: dict[Operation, int] = {}
        self.draw = random.Random(0)

    def analyse(self, region: Region, exact: bool = False) -> Analysis:
        return Analysis(self.graph, region, self.facts, exact)

    def charge(self, analysis: Analysis) -> None:
        """For what it has done since it was last charged. A float or a second input costs more."""
        done = len(analysis.known) + 8 * len(analysis.reals)
        done = done * len(self.domain.types) + analysis.work
        self.budget.work, analysis.charged = self.budget.work + done - analysis.charged, done

    def anywhere(self, box: Box) -> Point:
        return tuple(self.draw.randint(first, last) for first, last in box)

    def corner(self, box: Box) -> Point:
        return tuple(map(self.draw.choice, box))

    def is_open(self, program: Program, points: Iterable[Point]) -> bool:
        """Whether running it on these does not show what every build gives."""
        return any(program.is_open_at(*self.domain.words(point)) for point in points)

    def possible_results(self, point: Point, result: "Result") -> tuple[Rational, Rational] | None:
        """The least and the most in any build, by the algebra. None if it may not be finite."""
        box = tuple((n, n) for n in point)
        analysis = self.analyse(Region(self.whole.inputs, self.whole.types, box))
        found = result.of(analysis)
        self.charge(analysis)
        return None if found is None else (analysis.tighten(found).lower, found.upper)

    def find_facts(self, analysis: Analysis) -> list[Point]:
        """A value that is the same on all of some inputs, though the algebra cannot see why, is
        either always so or is hiding a rare input. This gives the inputs."""
        g, program, found = self.graph, self.program, []
        runs = [program.run(*self.domain.words(self.anywhere(self.domain.box))) for _ in range(32)]
        open_ = [op for op, v in analysis.known.items() if not v.is_constant and op in runs[0]]
        steady = [op for op in open_ if len({run[op] for run in runs}) == 1]
        for op in steady[:_MOST_QUESTIONS]:
            usual = g.test("==", op, g.constant(runs[0][op], op.width))
            with suppress(Unsupported):
                if (point := self.solved(g.inverse(usual), 0.5)) is None:
                    self.facts[op] = runs[0][op]
                else:
                    found.append(point)
        return found

    def solved(self, condition: Operation, seconds: float) -> Point | None:
        """An input that may meet it, or None if none does. A timeout is `Unsupported`."""
        inputs = self.program.inputs
        question = self.graph.make("&", condition, inside(self.graph, inputs, self.domain))
        if (found := witness(question, seconds=self.budget.seconds(seconds))) is None:
            return None
        firsts = self.domain.words(tuple(first for first, _ in self.domain.box))
        return point_of(self.domain, [*map(found.get, inputs, firsts)])

    def obstacle(self, analysis: Analysis, otherwise: str) -> str:
        """What a loop does in every round counts most, as on the whole domain."""
        where = self.domain.described(analysis.region.box)
        late = ". The time ran out" if self.budget.is_late else ""
        whole = self.analyse(self.whole)
        for output in self.program.outputs:
            whole.value(output)
        rounds = Counter((op.place, op.op) for op in whole.obstacles if op.place)
        for (place, _), count in rounds.most_common(1) if analysis.obstacles else ():
            if count >= _MANY_ROUNDS:
                return (
                    f"{place}: a choice that depends on the input, in each of {count} rounds. A "
                    f"proof would need an invariant of the loop, or up to 2^{count} cases{late}"
                )
        for op, reason in analysis.obstacles.items():
            return f"{op.place}: {reason}, {where}{late}"
        return f"{otherwise}, {where}{late}"


@dataclass(frozen=True)
class Result:
    """The operation that is judged, and its type."""

    op: Operation
    type: Type

    def of(self, analysis: Analysis) -> Value | None:
        """None for a float that may be infinite or NaN."""
        if self.type.is_float:
            return analysis.real(self.op)
        return analysis.view(self.op, self.type.signed)

    def at(self, program: Program, words: list[int]) -> Fraction | None:
        n = self.type.number(program.run(*words)[self.op])
        return self.type.value(n) if self.type.least <= n <= self.type.most else None


def _main_input(program: Program) -> int:
    """The one that goes through most products, since it will have the highest degree."""
    counts = []
    for x in program.inputs if program.inputs[1:] else ():
        reached = {x}
        for op in in_order(program.outputs):
            if not reached.isdisjoint(op.args):
                reached.add(op)
        counts.append(sum(op.op in _PRODUCTS for op in reached))
    return counts.index(max(counts)) if counts else 0
