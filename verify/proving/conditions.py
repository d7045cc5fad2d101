"""Proving that conditions on a program's values are never met, or finding an input that meets one.

Undefined behaviour is such a condition. So is a result that is not the contract's, or is out of its
range. On each region the algebra either shows a condition to be false, or says how to divide it.
What that does not soon settle is also given to the solver, which is better at tricks with bits.
"""

import itertools
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce

from galactics.core.numbers.domain import Domain, Point, points_in, size
from galactics.core.programs.program import Graph, Hazard, Program, deeply
from galactics.verify.proving.analysis import Analysis
from galactics.verify.proving.exploration import FULL_EFFORT, Budget, Exploration
from galactics.verify.proving.regions import Infeasible, Region
from galactics.verify.reading.refusals import Unsupported

_FEW = 32
_REGION_COST = 40
_SOLVER_SECONDS = 8  # for the full effort, and less in proportion


@dataclass(frozen=True)
class Ruling:
    """A property is proved, unless it is refuted at `inputs`, or an `obstacle` is in the way.

    `met` is the condition that those inputs meet. They are for the caller to confirm by a run.
    """

    inputs: tuple[Point, ...] = ()
    obstacle: str = ""
    met: Hazard | None = None

    @property
    def is_proved(self) -> bool:
        return not (self.inputs or self.obstacle)


class Conditions(Exploration):
    """For the `exact` algebra, see `congruences.py`."""

    def __init__(
        self, graph: Graph, program: Program, domain: Domain, budget: Budget, exact: bool
    ) -> None:
        super().__init__(graph, program, domain, budget)
        self._exact = exact
        self._judged = Program(program.inputs, (), program.hazards)

    def run(self) -> Ruling:
        """Regions are taken from both ends of the queue. The newest lead down to one input, and
        the oldest keep a hard corner from hiding a fault elsewhere."""
        pending = deque([(self.whole, self.program.hazards)] if self.program.hazards else [])
        ask_after: float = self.budget.work + min(self.budget.effort, FULL_EFFORT) // 32
        with deeply():
            for turn in itertools.count():
                if not pending:
                    break
                region, goals = pending.pop() if turn % 4 else pending.popleft()
                is_small = size(region.box) <= _FEW
                points = self._points(region, is_small)
                if refuted := self._tried(points):
                    return refuted
                if is_small and not self.is_open(self._judged, points):
                    continue
                try:
                    analysis, goals = self._open(region, goals)
                except Infeasible:
                    continue
                if goals and self.budget.work > ask_after:
                    ask_after = float("inf")
                    if ruling := self._by_solver(
                        goals, [*(g for _, each in pending for g in each)]
                    ):
                        return ruling
                if goals and (self.budget.is_spent or not region.axes):
                    return Ruling(obstacle=self._obstacle(analysis, goals[0]))
                pending += [(part, goals) for part in self._parts(analysis)] if goals else []
        return Ruling()

    def _points(self, region: Region, all_of_them: bool) -> list[Point]:
        box = region.box
        if all_of_them:
            return list(points_in(box))
        return [*zip(*box, strict=True), self.corner(box), self.anywhere(box)]

    def _tried(self, points: Sequence[Point]) -> Ruling | None:
        values = self._judged.runs([self.domain.words(point) for point in points])
        self.budget.work += len(points) * (1 + len(values) // 64)
        for k, point in enumerate(points):
            for goal in self.program.hazards:
                if values[goal.condition][k]:
                    return Ruling((point,), met=goal)
        return None

    def _open(self, region: Region, goals: Sequence[Hazard]) -> tuple[Analysis, tuple[Hazard, ...]]:
        """The goals that may be met there. The splits are those of the first."""
        self.budget.work += _REGION_COST
        analysis = self.analyse(region, self._exact)
        goals = tuple(goal for goal in goals if analysis.view(goal.condition).upper)
        if goals and not analysis.view(goals[0].condition).is_constant:
            analysis.keep_to(goals[0].condition)
        self.charge(analysis)
        return analysis, goals

    def _parts(self, analysis: Analysis) -> list[Region]:
        regions = analysis.at_change(analysis.splits, or_cases=True)
        self.charge(analysis)
        return regions or analysis.region.halves(analysis.region.axes[0])

    def _by_solver(self, *goals: Sequence[Hazard]) -> Ruling | None:
        """It knows little of products, so an input that it finds may not meet the condition."""
        conditions = dict.fromkeys(goal.condition for each in goals for goal in each)
        seconds = _SOLVER_SECONDS * min(self.budget.effort / FULL_EFFORT, 1)
        with suppress(Unsupported):
            point = self.solved(reduce(partial(self.graph.make, "|"), conditions), seconds)
            return Ruling() if point is None else self._tried([point])
        return None

    def _obstacle(self, analysis: Analysis, goal: Hazard) -> str:
        if not goal.place:
            return self.obstacle(analysis, f"{goal.cause} was not ruled out")
        where = self.domain.described(analysis.region.box)
        return f"{goal.place}: {goal.cause} was not ruled out, {where}"
