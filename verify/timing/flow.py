"""Following secrets through machine code, on every path and for every public value.

This is an abstract interpretation. Values that are the same in every run are computed, other public
values are linear forms with bounds, and of a secret nothing is known but that it is one.
"""

from collections import Counter
from functools import cache

from galactics.core.programs.program import deeply
from galactics.verify.timing.access import Frame
from galactics.verify.timing.calling import RETURN, Convention
from galactics.verify.timing.image import Image, demangled
from galactics.verify.timing.joining import Join
from galactics.verify.timing.layout import Layout
from galactics.verify.timing.library import NEVER_RETURNS, Library
from galactics.verify.timing.machine import Machine
from galactics.verify.timing.pcode import Decoder
from galactics.verify.timing.procedure import Effort, NewEdges, Procedure
from galactics.verify.timing.program import Program
from galactics.verify.timing.question import Answer, Hook, Question
from galactics.verify.timing.relating import Widening
from galactics.verify.timing.reporting import Reporter
from galactics.verify.timing.state import State
from galactics.verify.timing.summaries import Call, Returns, Summaries
from galactics.verify.timing.values import PUBLIC, SECRET

MAX_WORK = 200_000_000
"""In instructions. A join counts as `_JOIN` of them."""
_JOIN = 200
_MAX_DEPTH, _MAX_RECURSION = 200, 24
_WORTH_A_SUMMARY = 400  # instructions
QUICK = Effort(rounds=2048, forking_rounds=20, instructions=100_000, patience=0, summarises=True)
CAREFUL = Effort(
    rounds=1 << 16, forking_rounds=1 << 16, instructions=2_000_000, patience=40, summarises=False
)


class _Exhausted(Exception):
    pass


class Flow:
    """`is_approximate` says whether a loop was joined or a function summarised."""

    def __init__(self, image: Image) -> None:
        self._image = image
        decoder = Decoder(image)
        self.machine = Machine(Layout(image), Reporter(decoder.text))
        self.program = Program(decoder, self.machine)
        self._convention = Convention(self.machine, self.program.slots)
        self.joins = 0
        self._library = Library(self.machine, self._convention.stacked)

    def analyse(self, question: Question) -> Answer:
        """Both efforts are sound. The second loses less, and is tried for a while if the first
        finds anything, since that may be its own fault."""
        first, is_complete = self.run(question, QUICK, MAX_WORK)
        if not is_complete or not self.is_approximate or not (first.findings or first.not_followed):
            return first
        second, is_complete = self.run(question, CAREFUL, max(3 * self.work, 3_000_000))
        return second if is_complete else first

    def run(self, question: Question, effort: Effort, limit: int) -> tuple[Answer, bool]:
        """The answer, and whether it was reached within the limit of work."""
        machine, reporter, entry = self.machine, self.machine.reporter, question.entry
        self._question, machine.excuse = question, cache(question.excuse)
        self.program.stop_at(question.hooks)
        machine.landmarks, machine.touched, machine.spans = {}, set(), set()
        self.effort, self._limit, self.work, self.is_approximate = effort, limit, 0, False
        self._summaries = Summaries(machine, self.program.slots)
        self._costs: Counter[int] = Counter()
        self._endless: set[int] = set()
        reporter.answer, machine.frames, machine.forks = Answer(), [], []
        start = entry & ~self._image.architecture.thumb
        if self._image.architecture.thumb and not entry & 1:
            reporter.lost(entry, "ARM code, where only Thumb is followed")
            return reporter.answer, True
        try:
            with deeply():
                returns = self.call(
                    start, self._convention.first_state(self._question), RETURN, start
                )
        except _Exhausted:
            return reporter.answer, False
        used = (*(each >> 4 for each in machine.touched), *(start for start, _ in machine.spans))
        reporter.answer.globals_ = {address for address in used if address < 1 << 64}
        if not returns and not reporter.answer.not_followed:
            reporter.lost(start, "a function that never returns")
        return reporter.answer, True

    def spend(self, instructions: int, at: int) -> None:
        self.work += instructions
        self.machine.reporter.answer.instructions += instructions
        if self.work > self._limit:
            self.machine.reporter.lost(
                at, f"the analysis stopped here, after {self._limit:,} steps"
            )
            raise _Exhausted

    def join(self, first: State, second: State, widening: Widening | None = None) -> bool:
        self.work += _JOIN
        self.joins += 1
        self.is_approximate |= widening is not None
        return Join(first, second, self.machine, widening).changed

    def call(self, entry: int, state: State, back: int, at: int) -> Returns:
        machine, convention = self.machine, self._convention
        for slot in self.program.slots.volatile:
            state.registers.pop(slot, None)
        machine.enter(state)
        pointer = convention.read(self._image.architecture.stack)
        if type(pointer) is not tuple or pointer[0].kind != "stack":
            machine.reporter.lost(at, "a call with a stack pointer that is not known")
            return self.skip(state, back)
        hooks = self._question.hooks.get(entry, ())
        for hook in hooks:
            self._before(hook, at)
        is_source = any(hook.kind in ("random", "fill") for hook in hooks)
        if is_source or entry in self._image.outside:
            self._library.disturb()
        if is_source:
            returns = convention.returning(state, back, [PUBLIC[machine.layout.width]])
        elif entry in self._image.outside:
            returns = self._modelled(self._image.outside[entry], hooks, state, back, at)
        else:
            if entry in self._image.replaceable:
                name = demangled(self._image.replaceable[entry])
                machine.reporter.lost(at, f"{name} is weak, so another file may replace it")
            returns = self._followed(entry, state, back, at, pointer[1])
        for after in returns.values():
            machine.enter(after)
            convention.resume(pointer[0])
            for hook in hooks:
                if hook.kind == "result":
                    machine.reporter.declassified(at, hook.cause)
                    convention.declassify_result()
        return returns

    def _before(self, hook: Hook, at: int) -> None:
        machine, arguments = self.machine, self._convention.arguments()
        if hook.kind == "random":
            machine.classify(arguments[0], arguments[1], at)
        elif hook.kind == "fill":
            machine.classify(arguments[1], arguments[2], at)
        elif hook.kind == "call":
            machine.declassify(arguments[0], arguments[1], at, hook.cause)
        elif hook.kind == "argument":
            machine.declassify(self._convention.read(hook.argument), hook.size, at, hook.cause)

    def skip(self, state: State, back: int) -> Returns:
        """Past a call that is not followed. The verdict cannot be `holds` now, but the code after
        it may have findings of its own."""
        self.machine.enter(state)
        return self._convention.returning(state, back, [])

    def _modelled(
        self, name: str, hooks: tuple[Hook, ...], state: State, back: int, at: int
    ) -> Returns:
        machine, convention = self.machine, self._convention
        if NEVER_RETURNS.fullmatch(name):
            return {}
        if any(hook.kind == "call" for hook in hooks):
            return self.skip(state, back)
        if (model := self._library.model(name)) is None:
            machine.reporter.lost(at, f"a call of {demangled(name)}, which is not in the files")
            return self.skip(state, back)
        machine.reporter.callee, self._library.floats = name, convention.floats()
        results = model(at, *convention.arguments())
        machine.reporter.callee = ""
        self.work += _JOIN // 10
        returns = convention.returning(state, back, results)
        if self._library.has_floats(name) and self._image.has_hard_float:
            convention.return_floats(results)
        return returns

    def _followed(self, entry: int, state: State, back: int, at: int, top: int) -> Returns:
        machine, frames = self.machine, self.machine.frames
        depth = sum(frame.entry == entry for frame in frames)
        if len(frames) > _MAX_DEPTH or depth > (0 if entry in self._endless else _MAX_RECURSION):
            self._endless.add(entry)
            machine.reporter.lost(at, "a recursion with no bound in sight")
            return self.skip(state, back)
        self._convention.begin_frame(top)

        def run(state: State) -> Returns:
            start = self.work
            machine.enter(state)
            unsaved = {slot: state.registers.get(slot, SECRET) for slot in self.program.saved}
            frames.append(Frame(entry, top, back, unsaved, self._convention.return_slot(top)))
            returns = self._interpreted(entry, state, at)
            frames.pop()
            self._costs[entry] = max(self._costs[entry], self.work - start)
            return returns

        if not self.effort.summarises or self._costs[entry] < _WORTH_A_SUMMARY:
            return run(state)
        self.is_approximate = True
        return self._summaries.call(Call(entry, top, back, run), self.program.inputs(entry), state)

    def _interpreted(self, entry: int, state: State, at: int) -> Returns:
        frames = self.machine.frames
        depth, frame = len(frames), frames[-1]
        while True:
            graph = self.program.graph(entry)
            try:
                return Procedure(self, graph, frame, at).run(state.copy())
            except NewEdges as found:
                del frames[depth:]
                self.program.add_edges(entry, found.at, found.targets)
