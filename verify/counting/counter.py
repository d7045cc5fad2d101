"""Counting the random bits that lead to each outcome."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from galactics.core.programs.program import Operation
from galactics.verify.counting.cases import TooWide, check_count, split
from galactics.verify.counting.evaluation import Evaluation
from galactics.verify.counting.lanes import Lanes
from galactics.verify.counting.pivoting import Tangled, combined
from galactics.verify.counting.tallies import Mass, Tally, Witness


class Counter:
    def __init__(self, at_work: Callable[[str], None] = lambda place: None) -> None:
        self._evaluation = Evaluation(at_work)
        self.diagrams = self._evaluation.diagrams
        self._lanes = Lanes(self._evaluation, self._directly)
        self.possible = cache(self._possible)

    def tally(self, condition: Operation, columns: Sequence[Operation]) -> Tally:
        """The probability that the condition is set and the columns have each list of values."""
        if lanes := self._lanes.of([condition, *columns]):
            with suppress(TooWide, Tangled):
                return combined([condition, *columns], lanes, self._lanes.tally)
        return self._directly(columns, condition)

    def is_cheap(self, condition: Operation) -> bool:
        """Whether it needs no split into cases."""
        return not self._lanes.is_late(condition)

    def _possible(self, condition: Operation) -> bool:
        return bool(self.tally(condition, ()))

    def _directly(self, columns: Sequence[Operation], condition: Operation | None = None) -> Tally:
        d, evaluation = self.diagrams, self._evaluation
        within = d.placed(*evaluation.words([condition]))[0][0] if condition else d.true
        if within == d.false:
            return {}
        # A flag's diagram is often the largest, so it is cut last, when the parts are small.
        order = sorted(range(len(columns)), key=lambda k: -columns[k].width)
        parts = [(within, dict[int, int]())]
        for k in order[:1]:
            parts = [(cell, {k: x}) for cell, x in evaluation.values(columns[k], within)]
        for k in order[1:]:
            (word,) = evaluation.words([columns[k]])
            with evaluation.working_on(columns[k]):
                parts, coarse = [], parts
                for cell, values in coarse:
                    parts += [(own, values | {k: x}) for own, x in split(d, cell, word)]
                    check_count(parts)
        chances = d.probabilities([cell for cell, _ in parts])
        return {
            tuple(values[k] for k in range(len(columns))): Mass(chance, Witness(cell))
            for (cell, values), chance in zip(parts, chances, strict=True)
        }
