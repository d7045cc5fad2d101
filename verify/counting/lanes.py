"""The independent candidates of a sampler that draws a batch of them, each counted by itself.

One diagram over all of them would repeat each candidate's cases. Independence is taken from the
diagrams, and not from the text, since candidates may share a machine word. Candidates that are the
same function of their own bits are counted once.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from operator import or_

from galactics.core.programs.program import Operation, in_order
from galactics.verify.counting.evaluation import Evaluation, needs_cases
from galactics.verify.counting.tallies import Mass, Tally, Witness

Lane = tuple[Operation, ...]
"""Values that share no random bit with those of any other lane."""

_FEWEST = 3


class Lanes:
    """An operation is late if it, or one on which it depends, needs cases. The others are early,
    and their diagrams are cheap."""

    def __init__(self, evaluation: Evaluation, count: Callable[[Lane], Tally]) -> None:
        self._evaluation, self._count = evaluation, count
        self._seen, self._early = set[Operation](), set[Operation]()
        self._support = cache(self._support_of)
        self._counted: dict[tuple[object, ...], tuple[Tally, list[int]]] = {}

    def is_late(self, root: Operation) -> bool:
        for op in in_order([root], self._seen):
            self._seen.add(op)
            if not needs_cases(op) and self._early.issuperset(op.args):
                self._early.add(op)
        return root not in self._early

    def of(self, roots: Sequence[Operation]) -> list[Lane]:
        """Lanes from whose values the roots follow. There are none unless it is worth it."""
        late, _ = self._parts(roots)
        hard = [op for op in late if needs_cases(op)]
        if sum(self._early.issuperset(op.args) for op in hard) < _FEWEST:
            return []
        islands = [mask for mask in _merged(map(self._support, hard)) if mask]
        if len(islands) < _FEWEST:
            return []
        rest = ~reduce(or_, islands)

        @cache
        def joins_islands(mask: int) -> bool:
            first = next((island for island in islands if island & mask), 0)
            return bool(mask & ~first & ~rest)

        glue = {op for op in late if joins_islands(self._support(op))}
        used = [*(arg for op in late if op in glue for arg in op.args), *roots]
        columns = [op for op in dict.fromkeys(used) if op not in glue and op.op != "constant"]
        lanes: list[Lane] = [(op,) for op in columns if not self._support(op)]
        for mask in filter(None, _merged(map(self._support, columns))):
            lanes.append(tuple(op for op in columns if self._support(op) & mask))
        return lanes if len(lanes) >= _FEWEST else []

    def tally(self, lane: Lane) -> Tally:
        late, early = self._parts(lane)
        shape, bits = self._evaluation.diagrams.shape(self._evaluation.words(early))
        numbers = {op: k for k, op in enumerate([*early, *late])}
        steps = tuple((op.op, op.value, op.width, *map(numbers.get, op.args)) for op in late)
        key = shape, steps, tuple(numbers[op] for op in lane)
        if key not in self._counted:
            self._counted[key] = self._count(lane), bits
        found, theirs = self._counted[key]
        names = dict(zip(theirs, bits, strict=True))
        return {row: Mass(p, Witness(each.condition, names)) for row, (p, each) in found.items()}

    def _parts(self, roots: Sequence[Operation]) -> tuple[list[Operation], list[Operation]]:
        """The late operations on which the roots depend, and the early ones that those use."""
        late = in_order(filter(self.is_late, roots), self._early)
        used = [*(arg for op in late for arg in op.args), *roots]
        return late, [op for op in dict.fromkeys(used) if op in self._early]

    def _support_of(self, op: Operation) -> int:
        if op not in self._early:
            return reduce(or_, map(self._support, op.args))
        return self._evaluation.diagrams.support(*self._evaluation.words([op]))


def _merged(masks: Iterable[int]) -> list[int]:
    """The unions of those that overlap."""
    groups: list[int] = []
    for mask in dict.fromkeys(masks):
        union = reduce(or_, (group for group in groups if group & mask), mask)
        groups = [*(group for group in groups if not group & mask), union]
    return groups
