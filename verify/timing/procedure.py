"""One call of one function: its blocks in order, and each loop walked or brought to a fixed
point."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from galactics.verify.timing.access import Frame
from galactics.verify.timing.cases import MOST_FLAGS, case_of, flags_of, split
from galactics.verify.timing.graph import Block, Graph, Loop
from galactics.verify.timing.joining import is_long
from galactics.verify.timing.linear import EVERYTHING, Range
from galactics.verify.timing.machine import Machine
from galactics.verify.timing.program import Program
from galactics.verify.timing.relating import Widening
from galactics.verify.timing.state import State
from galactics.verify.timing.summaries import Returns
from galactics.verify.timing.values import LOST, Choice, Value

_MOST_ROUNDS = 200
_LEAST_ROUNDS = 80
_FEW_ROUNDS = 16
_MOST_APART = 2
_MOST_STALE = 40  # symbols


@dataclass(frozen=True)
class Effort:
    """A loop whose count is known is walked, which keeps every store exact. Its states are joined
    instead after `rounds` rounds, or once it has taken `instructions` and 80 rounds, or after
    `forking_rounds` if those took as many joins. A loop that may have ended already is walked for
    `patience` rounds more, if those are cheap."""

    rounds: int
    forking_rounds: int
    instructions: int
    patience: int
    summarises: bool


class Caller(Protocol):
    machine: Machine
    program: Program
    effort: Effort
    work: int
    joins: int

    def spend(self, instructions: int, at: int) -> None: ...
    def join(self, first: State, second: State, widening: Widening | None = None) -> bool: ...
    def call(self, entry: int, state: State, back: int, at: int) -> Returns: ...
    def skip(self, state: State, back: int) -> Returns: ...


@dataclass
class _Progress:
    """Whether a loop that may end at any round looks set to end within a few in any case."""

    symbols: Mapping[int, Range] = field(default_factory=dict)
    gaps: Mapping[int, int] = field(default_factory=dict)
    rounds: int = 0

    def is_near_end(self, symbols: Mapping[int, Range], gaps: Mapping[int, int]) -> bool:
        """From the bounds on the symbols, and the distance of a counter from its limit at each
        exit."""
        old_symbols, old_gaps = self.symbols, self.gaps
        self.symbols, self.gaps, self.rounds = dict(symbols), gaps, self.rounds + 1
        for symbol, (low, high) in symbols.items():
            least, most = old_symbols.get(symbol, EVERYTHING)
            if high - low < most - least <= _FEW_ROUNDS:
                return True
        if self.rounds <= 2 and gaps:  # It takes two rounds to see how fast a gap closes.
            return True
        return any(
            gap <= _FEW_ROUNDS * (old_gaps.get(at, 0) - gap) for at, gap in gaps.items() if gap
        )


class NewEdges(Exception):
    """A computed jump has targets that the graph lacks, so the call must begin again."""

    def __init__(self, at: int, targets: Sequence[int]) -> None:
        self.at, self.targets = at, targets


class Procedure:
    """`site` is the call's own instruction. `arrivals` counts the states that reached each block,
    and under None those that returned."""

    def __init__(self, flow: Caller, graph: Graph, frame: Frame, site: int) -> None:
        self._flow, self._graph, self._frame, self._site = flow, graph, frame, site
        self._machine, self._slots = flow.machine, flow.program.slots
        self._pending: dict[int, list[State]] = {}
        self._sources: dict[int, int] = {}
        self._arrivals: Counter[int | None] = Counter()
        self._gaps: dict[int, int] = {}
        self._returns: Returns = {}

    def run(self, state: State) -> Returns:
        self._pending[self._graph.entry] = [state]
        self._visit(self._graph.order)
        return self._returns

    def _visit(self, elements: list[Block | Loop]) -> None:
        pending = self._pending
        for element in elements:
            if isinstance(element, Loop):
                if not element.members.isdisjoint(pending):
                    self._loop(element)
            elif element.start in pending:
                for state in pending.pop(element.start):
                    self._execute(element, state)

    def _take(self, block: Block) -> State:
        """All that are waiting there, as one."""
        first, *others = self._pending.pop(block.start)
        for other in others:
            self._prune(first, block)
            self._flow.join(first, other)
        return first

    def _left(self, loop: Loop) -> int:
        return sum([self._arrivals[each] for each in (*loop.exits, None)])

    def _loop(self, loop: Loop) -> None:
        flow, pending, head = self._flow, self._pending, loop.head
        effort, start, left = flow.effort, flow.work, self._left(loop)
        if head.start not in pending:  # It was entered in the middle.
            self._visit(loop.body)
        rounds, doubtful, known, joins = 0, 0, 0, flow.joins
        progress = _Progress()
        while head.start in pending:
            state, spent = self._take(head), flow.work - start
            gaps = {at: self._gaps.pop(at) for at in loop.ends if at in self._gaps}
            is_near_end = progress.is_near_end(state.facts.single, gaps)
            doubtful += self._left(loop) > left and not is_near_end
            has_run_long = (
                rounds >= effort.rounds
                or (rounds >= _LEAST_ROUNDS and spent > effort.instructions)
                or min(rounds, flow.joins - joins) >= effort.forking_rounds
            )
            if (
                has_run_long
                or doubtful > effort.patience
                or (doubtful and spent > effort.instructions)
            ):
                self._settle(loop, state)
                if self._left(loop) == left:
                    self._machine.reporter.lost(head.start, "a loop that seems to have no way out")
                return
            is_stale = len(state.facts.single) > known + _MOST_STALE
            if is_stale or (
                state.facts.single and any(map(is_long, state.registers.values()))
            ):  # A join tidies up.
                self._prune(state, head)
                flow.join(state, state.copy())
                known = len(state.facts.single)
            self._execute(head, state)
            self._visit(loop.body)
            rounds += 1

    def _settle(self, loop: Loop, held: State) -> None:
        """Go round until the state at the head allows the one that comes back to it."""
        head, widening = loop.head, Widening(self._machine.landmarks)
        while widening.rounds < _MOST_ROUNDS:
            state = held.copy()
            state.facts.propagate(set(state.facts.single))
            self._execute(head, state)
            self._visit(loop.body)
            if head.start not in self._pending:
                return
            self._prune(held, head)
            widening.rounds += 1
            if not self._flow.join(held, self._take(head), widening):
                return
        self._machine.reporter.lost(head.start, "a loop whose analysis does not settle")

    def _prune(self, state: State, block: Block) -> None:
        bits, live = self._slots.used, block.live
        state.registers = {k: v for k, v in state.registers.items() if bits[k] & live}

    def _arrive(self, target: int, state: State, at: int) -> None:
        self._arrivals[target] += 1
        self._sources[target] = at
        waiting, block = self._pending.setdefault(target, []), self._graph.blocks[target]
        waiting.append(state)
        # Flags that are still to be read may tell these paths apart, as after a conditional store.
        if len(waiting) <= (_MOST_APART if block.needed & self._slots.volatile_mask else 1):
            return
        known, bits = self._graph.flags, self._slots.used
        known.update((slot, None) for slot in flags_of(waiting) if bits[slot] & block.needed)
        flags = [slot for slot in known if bits[slot] & block.needed][:MOST_FLAGS]
        cases: dict[object, State] = {}
        for case in [case for each in waiting for case in split(each, flags, self._machine)]:
            first = cases.setdefault(case_of(case, flags), case)
            if first is not case:
                self._prune(first, block)
                self._flow.join(first, case)
        waiting[:] = cases.values() or waiting

    def _execute(self, block: Block, state: State) -> None:
        machine = self._machine
        if not block.instructions:
            self._hand_over(block, state)
            return
        at = block.instructions[-1].address
        self._flow.spend(len(block.instructions), at)
        machine.enter(state)
        machine.gap = None
        result = (block.code or self._flow.program.code(block))(state.registers)
        if machine.gap is not None and not machine.forks:
            self._gaps[block.start] = abs(machine.gap)
        if machine.forks:
            forks, machine.forks = machine.forks, []
            machine.simplify(state)
            for target, other in forks:
                machine.simplify(other)
                self._arrive(target, other, at)
        if type(result) is int:
            self._arrive(result, state, at)
        elif result is None:
            if block.kind != "trap":
                self._arrive(block.instructions[-1].end, state, at)
        elif block.kind == "plain":
            self._arrive(result[0], state, at)
        else:
            self._transfer(block, state, *result)

    def _hand_over(self, block: Block, state: State) -> None:
        at = self._sources.get(block.start, self._site)
        if block.kind == "function":
            self._tail_call(block.start, state, at)
        else:
            is_code = self._flow.program.image.is_code(block.start)
            self._machine.reporter.lost(block.start if is_code else at, block.cause)

    def _tail_call(self, entry: int, state: State, at: int) -> None:
        # A stub of the linker is in no function, and its caller is the place that a user knows.
        holder = self._flow.program.image.holder(at)
        is_stub = holder is None or holder.name.startswith(("__Thumb", "__ARM", "__AArch64"))
        self._return(self._flow.call(entry, state, self._frame.back, self._site if is_stub else at))

    def _return(self, returns: Returns) -> None:
        for target, state in returns.items():
            self._arrivals[None] += 1
            waiting = self._returns.setdefault(target, state)
            if waiting is not state:
                self._flow.join(waiting, state)

    def _targets(self, block: Block, target: Value, mode: Value) -> list[int] | None:
        machine, last = self._machine, block.instructions[-1]
        thumb = machine.layout.machine.thumb
        options: list[Value] | None = None
        if type(target) in (int, Choice):
            options = [target] if type(target) is int else list(target.options)
        if options is None and not machine.level(target) > LOST.level:
            options = machine.listed(target)
        if options is None or not all(type(each) is int for each in options):
            if machine.level(target) > LOST.level:
                machine.require("branch", last.address, target)
            machine.reporter.lost(last.address, "a jump to an address that is not known")
            return None
        found = sorted({each & ~thumb for each in options if each or len(options) == 1})
        if mode == 0 and not all(each in machine.layout.image.outside for each in found):
            machine.reporter.lost(last.address, "ARM code, where only Thumb is followed")
            return None
        return found

    def _transfer(self, block: Block, state: State, target: Value, mode: Value) -> None:
        flow, last = self._flow, block.instructions[-1]
        targets = self._targets(block, target, mode)
        if block.kind == "leave":
            for slot in self._slots.volatile:
                state.registers.pop(slot, None)
            if targets is None:  # Go on as if it were a return or a tail call, to list the rest.
                is_return = last.transfer is not None and last.transfer.op == "RETURN"
                self._return(
                    {self._frame.back: state} if is_return else flow.skip(state, self._frame.back)
                )
            else:
                self._leave(block, state, targets)
            return
        outcomes = [flow.skip(state, last.end)] if targets is None else []
        for entry in targets or ():
            flow.program.callees.setdefault(block.start, set()).add(entry)
            own = state if targets and entry == targets[-1] else state.copy()
            outcomes.append(flow.call(entry, own, last.end, last.address))
        for returns in outcomes:
            for address, after in returns.items():
                self._reclaim_stack(after)
                self._leave(block, after, [address])

    def _reclaim_stack(self, state: State) -> None:
        """The stack pointer is in this function's frame again."""
        slot = self._slots.of(self._machine.layout.machine.stack)
        pointer = state.registers.get(slot)
        if type(pointer) is tuple and pointer[0].kind == "stack":
            state.memory.forget_stack_below(pointer[1])

    def _leave(self, block: Block, state: State, targets: list[int]) -> None:
        """For addresses that were computed: a return, a tail call, or a jump within the
        function."""
        last, program = block.instructions[-1], self._flow.program
        backs = {frame.back for frame in self._machine.frames}
        pointer = state.registers.get(self._slots.of(self._machine.layout.machine.stack))
        if type(pointer) is tuple and pointer[1] < self._frame.top and block.kind == "leave":
            backs.clear()  # Its frame is still in use, so this is no return.
        resumes = last.end if block.kind == "call" else None
        inner = [
            t for t in targets if t == resumes or not (t in backs or program.begins_function(t))
        ]
        if missing := [each for each in inner if each not in block.successors]:
            raise NewEdges(last.address, missing)
        for target in targets:
            own = state if target == targets[-1] else state.copy()
            if target in inner:
                self._arrive(target, own, last.address)
            elif target in backs:
                self._return({target: own})
            else:
                program.callees.setdefault(block.start, set()).add(target)
                self._tail_call(target, own, last.address)
