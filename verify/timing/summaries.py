"""Summaries of functions: what a call did, to be done again wherever it finds the same inputs.

Keccak runs on public states and on secret ones, so a summary is of a function in one situation: its
arguments, its stack pointer, and the cells of memory that it touched. The other registers are
hidden from it behind tokens, so that it cannot depend on them. A token that is still in its place
at the return shows that the register was left alone.

Two things may be left open. A pointer with an unknown offset is replaced by one to a stand-in, an
object full of secrets. A number in memory that differs from call to call is replaced by a blank,
which is any public number in some range. Such a summary is made on trial, and is dropped if the
function turns out to need more than that.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

from galactics.verify.timing import blanks
from galactics.verify.timing.access import Reach
from galactics.verify.timing.blanks import Blanks, Word
from galactics.verify.timing.blocks import Blocks
from galactics.verify.timing.layout import ROOM, STACK
from galactics.verify.timing.numbers import moving
from galactics.verify.timing.question import Answer
from galactics.verify.timing.registers import Slots
from galactics.verify.timing.state import State
from galactics.verify.timing.summary import Summary, summarised
from galactics.verify.timing.values import (
    DOUBT,
    SECRET,
    Base,
    Form,
    Opaque,
    Value,
    symbols_of,
)

Returns = dict[int, State]
"""The states in which a call ends, by the address to which it returns."""

_MOST_KEPT = 4  # for the same arguments
_MOST_BLANKS = 8


@dataclass(frozen=True)
class Call:
    entry: int
    top: int
    back: int
    run: Callable[[State], Returns]


class Summaries:
    def __init__(self, machine: Blocks, slots: Slots) -> None:
        self._machine, self._slots, self._layout = machine, slots, machine.layout
        self._known: dict[object, list[Summary]] = {}
        self._last: dict[object, list[tuple[int, list[Value]]]] = {}
        self._stand_ins: dict[int, Base] = {}
        self._failed: set[tuple[int, bool, bool]] = set()  # the kinds of trial, by the function

    def call(self, call: Call, inputs: Iterable[int], state: State) -> Returns:
        """`inputs` are the slots that the function is shown."""
        shown = {slot: state.registers.get(slot, SECRET) for slot in inputs}
        open_ = [slot for slot, value in shown.items() if symbols_of(value)]
        if state.spoiled or not all(_is_pointer(shown[slot]) for slot in open_):
            return call.run(state)
        shown |= {slot: self._stand_in(slot) for slot in open_}
        link = self._layout.machine.link and self._slots.of(self._layout.machine.link)
        key = call.entry, state.heap, *(value for slot, value in shown.items() if slot != link)
        self._machine.enter(state)
        for summary in self._known.get(key, ()):
            if summary.fits(self._machine):
                return self._replayed(summary, call, state)
        varying = self._varying(key, state)
        kind = call.entry, bool(open_), blanks.are_vague(varying, self._machine)
        if not open_ and (not varying or kind in self._failed):
            return self._recorded(key, call, shown, state, {})[0]
        if kind in self._failed:
            return call.run(state)
        if found := self._tried(key, call, shown, state, varying):
            return self._replayed(found, call, state)
        # The first call has no blanks yet, and so it may have failed for want of one.
        if varying.keys() >= self._varying(key, state).keys():
            self._failed.add(kind)
        return call.run(state)

    def _stand_in(self, slot: int) -> Value:
        if slot not in self._stand_ins:
            self._stand_ins[slot] = self._layout.allocate("buffer", None, SECRET)
            self._stand_ins[slot].low -= ROOM // 2
        return self._stand_ins[slot], self._stand_ins[slot].origin

    def _varying(self, key: object, state: State) -> Blanks:
        """The words of the last footprint that are public numbers, and other ones now."""
        machine, known = self._machine, self._known.get(key, ())
        earlier = [summary.blanks for summary in known]
        machine.enter(state)
        words = set[Word]().union(*earlier)
        for start, before in self._last.get(key, ()):
            for old, new in zip(before, state.memory.read(start, start + len(before)), strict=True):
                if type(new) is tuple and (old != new or symbols_of(new[0])):
                    words.add(new[1:])
                elif type(old) is tuple and old != new:
                    words.add(old[1:])
        public = sorted(word for word in words if blanks.value_in(word, machine) is not None)
        if len(words) > _MOST_BLANKS or any(sum(a) > b[0] for a, b in pairwise(public)):
            return {}
        if not blanks.are_vague(public, machine):
            return {word: blanks.anything(word) for word in public}
        return {
            word: blanks.widened(word, [e[word] for e in earlier if word in e], machine)
            for word in public
        }

    def _replayed(self, summary: Summary, call: Call, state: State) -> Returns:
        machine = self._machine
        machine.enter(state)
        pointers = {self._stand_ins[slot]: state.registers[slot] for slot in summary.reached}
        reaches = [
            self._reach(state.registers[k], span) for k, span in summary.reached.items() if span
        ]
        spans = [reach.starts for reach in reaches if reach]
        others = [range(start, start + len(cells)) for start, cells, _ in summary.footprint]
        # The stand-ins overlapped nothing, and so the real objects must not.
        pairs = [*combinations(spans, 2), *((a, b) for a in spans for b in others)]
        if None in reaches or any(a.start < b.stop and b.start < a.stop for a, b in pairs):
            return call.run(state)
        for reach in filter(None, reaches):
            machine.smear(reach, 1, SECRET.level)
        summary.write(machine)
        for slot, value in summary.results.items():
            if type(value) is tuple and value[0] in pointers:
                offset = (value[1] - value[0].origin) % (1 << self._layout.width)
                value = machine.add(pointers[value[0]], offset, self._layout.width)
            state.registers[slot] = value
        return {call.back: state}

    def _reach(self, pointer: Value, offsets: range) -> Reach | None:
        """All that the real pointer may have reached, if it is in its object and none of it is
        public."""
        machine = self._machine
        (span,) = machine.options(pointer) or [0]
        if isinstance(span, int) or span.high - span.low > 1 << 16:
            return None
        start, stop = int(span.low) + offsets.start, int(span.high) + offsets.stop
        low, high = machine.edges(span.base, start)
        if (
            start < low
            or high < stop
            or not set(machine.memory.read(start, stop)) <= {SECRET, DOUBT}
        ):
            return None
        return Reach(span.base, range(start, stop), True)

    def _tried(
        self,
        key: object,
        call: Call,
        shown: dict[int, Value],
        state: State,
        open_: Blanks,
    ) -> Summary | None:
        reporter, trial = self._machine.reporter, state.copy()
        self._machine.enter(trial)
        blanks.write(open_, self._machine)
        # A join must not give their symbols other meanings, or a change would pass unseen.
        trial.pinned |= trial.facts.single.keys() - state.facts.single.keys()
        answer, reporter.answer = reporter.answer, Answer()
        try:
            summary = self._recorded(key, call, shown, trial, open_)[1]
        finally:
            answer.instructions += reporter.answer.instructions
            said, reporter.answer = reporter.answer, answer
        self._machine.enter(state)
        is_clean = not (said.findings or said.not_followed or said.declassified)
        if summary and is_clean and summary.fits(self._machine):
            return summary
        if summary:
            self._known[key].remove(summary)
        return None

    def _recorded(
        self,
        key: object,
        call: Call,
        shown: dict[int, Value],
        state: State,
        open_: Blanks,
    ) -> tuple[Returns, Summary | None]:
        machine, hidden, pinned = self._machine, state.registers, state.pinned
        tokens = {slot: Opaque(DOUBT.level) for slot in self._slots.used if slot not in shown}
        state.pinned = pinned.union(*map(symbols_of, hidden.values()))
        state.memory.forget_stack_below(call.top)
        before, outer, guesses = (
            state.memory.copy(),
            (machine.touched, machine.spans),
            machine.guesses,
        )
        machine.touched, machine.spans = set(), set()
        state.registers = tokens | shown
        try:
            returns = call.run(state)
        finally:
            spans = self._spans(call.top)
            machine.touched, machine.spans = outer
        stand_ins = {
            k: base for k, base in self._stand_ins.items() if shown.get(k) == (base, base.origin)
        }
        reached = {slot: _within(spans, base) for slot, base in stand_ins.items()}
        spans = [s for s in spans if not any(b.low <= s[0] < b.high for b in stand_ins.values())]
        machine.spans.update(spans)
        self._last[key] = [(start, before.read(start, stop)) for start, stop in spans]
        results = {}
        for after in returns.values():
            results = {k: after.registers.get(k, SECRET) for k in self._slots.used}
            results = {k: value for k, value in results.items() if value is not tokens.get(k)}
            after.registers, after.pinned = hidden | results, pinned
        if list(returns) != [call.back] or guesses != machine.guesses:
            return returns, None
        summary = summarised(before, returns[call.back].copy(), spans, results, open_, machine)
        summary = replace(summary, reached=reached)
        if not summary.is_general([stand_ins[slot] for slot in reached]):
            return returns, None
        self._known[key] = [summary, *self._known.get(key, [])[: _MOST_KEPT - 1]]
        return returns, summary

    def _spans(self, top: int) -> list[tuple[int, int]]:
        """What the call touched, outside its own frames and the constants."""
        machine, processor = self._machine, self._layout.machine
        own = range(STACK.start, top + (processor.word if processor.link is None else 0))
        spans = [
            (each >> 4, (each >> 4) + (each & 15))
            for each in machine.touched
            if each >> 4 not in own
        ]
        spans += [(own.stop if start in own else start, stop) for start, stop in machine.spans]
        merged: list[tuple[int, int]] = []
        for start, stop in sorted(spans):
            if start >= stop or len(self._layout.image.fixed(start, stop - start)) == stop - start:
                continue
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(merged[-1][1], stop)
            else:
                merged.append((start, stop))
        return merged


def _is_pointer(value: Value) -> bool:
    return type(value) is Form and [each for _, each in moving(value.terms)] == [1]


def _within(spans: list[tuple[int, int]], base: Base) -> range:
    own = [span for span in spans if base.low <= span[0] < base.high]
    return range(own[0][0] - base.origin, own[-1][1] - base.origin) if own else range(0)
