"""Reading a sampler: each call for randomness is a fresh input, and a rejection loop is one round.

A loop is unrolled as any other, until it comes back to a state in which it has been. What follows
from there is what followed before, on fresh inputs, so the way ends as a retry. Nothing is assumed
about the shape of the loop: the states are compared, on every input that leads there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Protocol

from galactics.core.programs.program import Hazard, Operation
from galactics.core.programs.rounds import Loop, Rounds, SamplerGraph
from galactics.verify.reading.bodies import Block, Body
from galactics.verify.reading.cycles import Start, starts
from galactics.verify.reading.drawing import DrawingReader
from galactics.verify.reading.instructions import Registers
from galactics.verify.reading.llvm import Module
from galactics.verify.reading.pointers import UNSET, Cells, Object, Value
from galactics.verify.reading.refusals import NoReturn, OutOfReach
from galactics.verify.reading.syntax import Syntax
from galactics.verify.reading.taint import NEVER_SET, Taint
from galactics.verify.running.replacing import Generator

MAX_ROUNDS = 300  # of one loop, each of which may be its last, before its state must repeat
CARRIED = "state that is carried from one round of a loop to the next"
NEVER_ENDS = "a loop that may never end"
_FIRST_DEAR_QUESTION = 32
_MOST_CELLS_ASKED = 32


class Oracle(Protocol):
    def possible(self, condition: Operation) -> bool: ...
    def is_cheap(self, condition: Operation) -> bool: ...


@dataclass(eq=False)
class _Visit:
    """The state at the start of a round. `serial` counts the visits before it, and `horizon` those
    before its last retry."""

    depth: int
    start: Start
    path: Operation
    registers: list[Value]
    memory: dict[Object, Cells]
    first_input: int
    serial: int
    horizon: int = 0
    retries: list[Operation] = field(default_factory=list)


@dataclass(frozen=True)
class _Changes:
    """Pairs of an earlier value and the present one. Those of memory come with their cells."""

    registers: list[tuple[Operation, Operation]]
    cells: dict[tuple[Object, int, int], tuple[Operation, Operation]]


class SamplerReader(DrawingReader):
    max_nesting = 4096  # a scan that stops early, or a Knuth-Yao walk, has a branch for each entry

    def __init__(
        self,
        module: Module,
        syntax: Syntax | None,
        graph: SamplerGraph,
        oracle: Oracle,
        generators: Sequence[Generator],
        foreign: set[str],
    ) -> None:
        super().__init__(module, syntax, graph, oracle.possible, generators, foreign)
        self._g, self._oracle, self._unknown = graph, oracle, Taint(graph)
        self._starts = cache(partial(starts, draws=self.may_draw))
        self._visits: list[_Visit] = []  # those that the present way has passed
        self._retries: list[tuple[_Visit, Operation]] = []
        self._visit_count = 0

    def rounds(self, result: Operation) -> Rounds:
        """What has been read, once the entry point has returned."""
        g, loops = self._g, list[Loop]()
        visits = sorted({visit for visit, _ in self._retries}, key=lambda visit: visit.serial)
        for k, visit in reversed(list(enumerate(visits))):
            # An inner loop may retry after this one's last retry, and bring its own inner loops.
            inside = [j for j, each in enumerate(visits[k + 1 :]) if each.serial < visit.horizon]
            inner = max((j + 1 + loops[j].inner for j in inside), default=0)
            depth, retry = (visit.depth, -visit.start.size), g.any_of(visit.retries)
            loops.insert(
                0, Loop(visit.path, retry, visit.first_input, inner, depth, visit.start.place)
            )
        return Rounds(result, tuple(self.draws), tuple(loops), self._all_hazards(result))

    def without_an_end(self, refusal: NoReturn) -> Rounds:
        """What has been read, if it has a hazard that may be why no way leads to a return."""
        found = self.rounds(self._g.constant(0))
        if not any(self.possible(each.condition) for each in found.hazards):
            raise OutOfReach(NEVER_ENDS).at(found.loops[0].place) if found.loops else refusal
        return found

    def require_set(self, results: Sequence[Operation]) -> None:
        """That is left to `rounds`, which tells the kinds of unknown value apart."""

    def _all_hazards(self, result: Operation) -> tuple[Hazard, ...]:
        """A value that is unknown here has some value in a later round. So neither the result, nor
        a branch, nor a hazard may depend on it."""
        g, found = self._g, list(self.hazards.values())
        watched = [*self.paths, *(each.condition for each in found), g.where(self.path, result)]
        stale = []
        for (cause, place), values in self.forgotten.items():
            depends = Taint(g, values.__contains__)
            stale.append(Hazard(g.any_of(map(depends, watched)), cause, place))
        unset = [Hazard(self._unknown(each), NEVER_SET, each.place) for each in watched]
        unset[-1] = replace(unset[-1], place=result.place)
        never = g.constant(0, 1)
        return tuple(each for each in (*stale, *found, *unset) if each.condition is not never)

    def _run(self, body: Body, registers: Registers, label: str, stop: str) -> bool:
        """A visit within a call or a way is not on the path of what comes after that."""
        passed = len(self._visits)
        try:
            return super()._run(body, registers, label, stop)
        finally:
            del self._visits[passed:]

    def _fork(
        self,
        body: Body,
        registers: Registers,
        source: str,
        ways: list[tuple[Operation, str]],
        meeting: str,
    ) -> bool:
        before = len(self._retries)
        meets = super()._fork(body, registers, source, ways, meeting)
        retried = self._g.any_of(condition for _, condition in self._retries[before:])
        self.path = self._g.make("&", self.path, self._g.inverse(retried))
        return meets

    def _may_take(self, block: Block, condition: Operation) -> bool:
        """Following a way that no input takes does no harm. So a question that needs a split into
        cases is put only each time that a long loop has doubled its length."""
        count = self._nesting.count(block)
        if not count:
            return True
        taken = self._g.make("&", self.path, condition)
        is_due = count >= _FIRST_DEAR_QUESTION and count.bit_count() == 1
        return self.possible(taken) if is_due or self._oracle.is_cheap(taken) else True

    def _goes_on(self, body: Body, registers: Registers, label: str) -> bool:
        if (start := self._starts(body).get(label)) is None:
            return True
        self.graph.place, values = start.place, [registers.get(key) for key in start.live]
        own = [each for each in self._visits if each.start is start and each.depth == self.depth]
        # On one and the same path nothing has been rejected, so the loop only counts.
        earlier = [each for each in own if each.path is not self.path]
        if len({each.path for each in earlier}) >= MAX_ROUNDS:
            raise OutOfReach(f"{CARRIED}: it does not repeat within {MAX_ROUNDS} rounds")
        for visit in reversed(earlier):
            is_worth_asking = visit is earlier[0] or visit is earlier[-1]
            changes = self._changes(visit, values)
            if changes and (is_worth_asking or not changes.registers):
                self._compare(visit, changes)
                if not self.possible(self.path):
                    return False
                if not changes.registers:
                    break
        state = values, self.memory.fork()
        self._visits.append(
            _Visit(self.depth, start, self.path, *state, self.input_count, self._visit_count)
        )
        self._visit_count += 1
        return True

    def _changes(self, visit: _Visit, values: Sequence[Value]) -> _Changes | None:
        """None if the state is plainly another, as it is when a counter has moved."""
        registers = [
            pair for pair in zip(visit.registers, values, strict=True) if not _covers(*pair)
        ]
        if not all(_may_be_equal(*pair) for pair in registers):
            return None
        if visit.memory.keys() != self.memory.objects.keys():
            return None
        cells = {}
        for target, now in self.memory.objects.items():
            for at, size, *pair in self.memory.differences(visit.memory[target], now):
                if not _covers(*pair):
                    if not _may_be_equal(*pair):
                        return None
                    cells[target, at, size] = pair[0], pair[1]
        return _Changes(registers, cells)

    def _compare(self, visit: _Visit, changes: _Changes) -> None:
        """Record a retry where the state is that of the visit, and take that off the path.

        Memory that changes while the registers stay is taken for scratch space, such as a buffer
        that was zeroed before the loop. It is forgotten, so that the next round can repeat this.
        """
        g = self._g
        same = g.all_of(self._is_same(*pair) for pair in changes.registers)
        back = g.make("&", self.path, same)
        if not self.possible(back):
            return
        moved = {cell: g.inverse(self._is_same(*pair)) for cell, pair in changes.cells.items()}
        if not self.possible(g.make("&", back, g.any_of(moved.values()))):
            visit.retries.append(back)
            visit.horizon = self._visit_count
            self._retries.append((visit, back))
            self.path = g.make("&", self.path, g.inverse(same))
            self._effects += 1
            return
        for cell, condition in moved.items():
            if len(moved) > _MOST_CELLS_ASKED or self.possible(g.make("&", back, condition)):
                self.forget(*cell, CARRIED)

    def _is_same(self, before: Operation, now: Operation) -> Operation:
        """Where the earlier value was unknown, nothing came to depend on it, and any will do."""
        g = self._g
        equal = g.make("&", g.inverse(self._unknown(now)), g.test("==", before, now))
        return g.make("|", self._unknown(before), equal)


def _covers(before: Value, now: Value) -> bool:
    is_unknown = isinstance(before, Operation) and before.op == "undefined"
    return bool(before is None or before is UNSET or is_unknown or before == now)


def _may_be_equal(before: Value, now: Value) -> bool:
    are_numbers = isinstance(before, Operation) and isinstance(now, Operation)
    return are_numbers and not before.op == now.op == "constant"
