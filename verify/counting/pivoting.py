"""The distribution of what a sampler makes of independent lanes, from that of each lane.

It takes each value of one column in turn, and folds what is then constant. A flag that says whether
a candidate is kept has the fewest values and so goes first, and then either that candidate or all
the later ones drop out.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from gmpy2 import mpq

from galactics.core.programs.program import Operation, Program, in_order
from galactics.core.programs.rounds import SamplerGraph
from galactics.verify.counting.cases import MAX_CASES
from galactics.verify.counting.lanes import Lane
from galactics.verify.counting.tallies import Mass, Tally, Witness, add

_MAX_STEPS = 1 << 21

Given = frozenset[tuple[int, int]]
"""The values that some columns are known to have, by their numbers."""
Row = tuple[tuple[int, ...], Mass]


class Tangled(Exception):
    """The lanes do not drop out as their values are taken."""


def combined(
    roots: Sequence[Operation], lanes: Sequence[Lane], count: Callable[[Lane], Tally]
) -> Tally:
    """The first root is the condition, and the others are the columns."""
    graph, columns = SamplerGraph(), [op for lane in lanes for op in lane]
    new = {op: graph.input(k, op.width) for k, op in enumerate(columns)}
    for op in in_order(roots, set(columns)):
        args = [new[arg] for arg in op.args]
        made = graph.make(op.op, *args, value=op.value, width=op.width) if args else None
        new[op] = made or graph.constant(op.value, op.width)
    pivoting = _Pivoting(graph, [len(lane) for lane in lanes], [count(lane) for lane in lanes])
    return pivoting.tally(tuple(new[root] for root in roots), frozenset())


class _Pivoting:
    def __init__(self, graph: SamplerGraph, sizes: Sequence[int], tallies: Sequence[Tally]) -> None:
        self._graph, self._tallies, self._steps = graph, tallies, 0
        self._places = [(lane, k) for lane, size in enumerate(sizes) for k in range(size)]
        self._rows, self._groups = cache(self._rows_of), cache(self._groups_of)
        self._found: dict[tuple[tuple[Operation, ...], Given], Tally] = {}
        self._anything = Witness(next(iter(tallies[0].values())).witness.condition.manager.true())

    def tally(self, roots: tuple[Operation, ...], given: Given) -> Tally:
        """With probabilities that are conditional on what is given."""
        if roots[0].op == "constant" and not roots[0].value:
            return {}
        operations = in_order(roots)
        inputs = [op for op in operations if op.op == "input"]
        lanes = {self._places[x.value][0] for x in inputs}
        given = self._about(lanes, given)
        if (roots, given) not in self._found:
            self._spend(len(operations))
            step = self._pivot if len(lanes) > 1 else self._run
            self._found[roots, given] = step(roots, inputs, given)
        return self._found[roots, given]

    def _pivot(self, roots: tuple[Operation, ...], inputs: list[Operation], given: Given) -> Tally:
        g, options = self._graph, {}
        for x in inputs:
            lane = self._places[x.value][0]
            options[x] = self._groups(x.value, self._about([lane], given))
        fixed = {x: g.constant(min(own), x.width) for x, own in options.items() if len(own) == 1}
        if fixed:
            return self.tally(g.rewritten(roots, fixed), given)
        pivot, found = min(inputs, key=lambda x: len(options[x])), Tally()
        for value, (chance, witness) in options[pivot].items():
            rest = g.rewritten(roots, {pivot: g.constant(value, pivot.width)})
            outcomes = self.tally(rest, given | {(pivot.value, value)})
            self._spend(1 + len(outcomes) // 4)
            for outcome, (p, later) in outcomes.items():
                add(found, outcome, Mass(chance * p, witness.then(later)))
            if len(found) > MAX_CASES:
                raise Tangled
        return found

    def _run(self, roots: tuple[Operation, ...], inputs: list[Operation], given: Given) -> Tally:
        """The roots on each row of the one lane that is left."""
        if not inputs:
            return {Program((), roots).results()[1:]: Mass(mpq(1), self._anything)}
        lane, positions = (
            self._places[inputs[0].value][0],
            [self._places[x.value][1] for x in inputs],
        )
        rows, found = self._rows(lane, given), Tally()
        values = Program(tuple(inputs), roots).runs(
            [[row[k] for k in positions] for row, _ in rows]
        )
        outcomes = zip(*(values[root] for root in roots), strict=True)
        for (is_met, *outcome), (_, mass) in zip(outcomes, rows, strict=True):
            if is_met:
                add(found, tuple(outcome), mass)
        return found

    def _about(self, lanes: Iterable[int], given: Given) -> Given:
        lanes = set(lanes)
        return frozenset(pair for pair in given if self._places[pair[0]][0] in lanes)

    def _rows_of(self, lane: int, given: Given) -> list[Row]:
        known = [(self._places[column][1], value) for column, value in given]
        rows = [row for row in self._tallies[lane].items() if all(row[0][k] == x for k, x in known)]
        total = sum(mass.probability for _, mass in rows)
        self._spend(len(self._tallies[lane]) // 4)
        return [(row, Mass(p / total, witness)) for row, (p, witness) in rows]

    def _groups_of(self, column: int, given: Given) -> dict[int, Mass]:
        (lane, position), found = self._places[column], dict[int, Mass]()
        for row, mass in self._rows(lane, given):
            add(found, row[position], mass)
        return found

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise Tangled
