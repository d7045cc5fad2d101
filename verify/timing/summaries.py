"""Summaries of functions: what a call did, to be done again wherever it finds the same inputs.

Keccak runs on public states and on secret ones, so a summary is of a function in one situation: its
arguments, its stack pointer, and the cells of memory that it touched. The other registers are
hidden from it behind tokens, so that it cannot depend on them. A token that is still in its place
at the return shows that the register was left alone.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from galactics.verify.timing.blocks import Blocks
from galactics.verify.timing.layout import STACK
from galactics.verify.timing.memory import Below
from galactics.verify.timing.registers import Slots
from galactics.verify.timing.state import State
from galactics.verify.timing.values import DOUBT, SECRET, Base, Opaque, Value, symbols_of

Returns = dict[int, State]
"""The states in which a call ends, by the address to which it returns."""
_MOST_KEPT = 4  # for the same arguments


@dataclass(frozen=True)
class Summary:
    """`footprint` has each run of cells, before and after. `results` has the registers that were
    changed."""

    footprint: list[tuple[int, list[Value], list[Value]]]
    results: dict[int, Value]
    heap: frozenset[Base]


class Summaries:
    def __init__(self, machine: Blocks, slots: Slots) -> None:
        self._machine, self._slots = machine, slots
        self._known: dict[object, list[Summary]] = {}

    def call(
        self,
        entry: int,
        inputs: Iterable[int],
        state: State,
        top: int,
        back: int,
        run: Callable[[State], Returns],
    ) -> Returns:
        """`inputs` are the slots that the function is shown."""
        shown = {slot: state.registers.get(slot, SECRET) for slot in inputs}
        if state.spoiled or any(map(symbols_of, shown.values())):
            return run(state)
        link = self._machine.layout.machine.link
        key = (
            entry,
            state.heap,
            *(v for k, v in shown.items() if not link or k != self._slots.of(link)),
        )
        for summary in self._known.get(key, ()):
            if all(state.memory.read(at, at + len(old)) == old for at, old, _ in summary.footprint):
                return {back: self._replayed(summary, state)}
        return self._recorded(key, shown, state, top, back, run)

    def _replayed(self, summary: Summary, state: State) -> State:
        for address, before, after in summary.footprint:
            self._machine.spans.add((address, address + len(before)))
            if after is not before:
                state.memory.write(address, after)
        state.registers.update(summary.results)
        state.heap = summary.heap
        return state

    def _recorded(
        self,
        key: object,
        shown: dict[int, Value],
        state: State,
        top: int,
        back: int,
        run: Callable[[State], Returns],
    ) -> Returns:
        machine, before, hidden = self._machine, state.memory.copy(), state.registers
        tokens = {slot: Opaque(DOUBT.level) for slot in self._slots.used if slot not in shown}
        pinned = state.pinned
        state.pinned = pinned.union(*map(symbols_of, hidden.values()))
        state.memory.forget_stack_below(top)
        outer, guesses = (machine.touched, machine.spans), machine.guesses
        machine.touched, machine.spans = set(), set()
        state.registers = tokens | shown
        try:
            returns = run(state)
        finally:
            spans = self._spans(top)
            machine.touched, machine.spans = outer
            machine.spans.update(spans)
        results = {}
        for after in returns.values():
            results = {
                k: after.registers.get(k, SECRET)
                for k in self._slots.used
                if k not in tokens or after.registers.get(k) is not tokens[k]
            }
            after.registers, after.pinned = hidden | results, pinned
        if list(returns) == [back] and guesses == machine.guesses:
            memory = returns[back].memory
            footprint = [
                (start, before.read(start, stop), memory.read(start, stop)) for start, stop in spans
            ]
            cells = {cell for _, old, new in footprint for cell in (*old, *new)}
            if not any(type(c) is Below or (type(c) is tuple and symbols_of(c[0])) for c in cells):
                if not any(map(symbols_of, results.values())):
                    footprint = [
                        (at, old, old if new == old else new) for at, old, new in footprint
                    ]
                    kept = self._known.setdefault(key, [])
                    kept[:] = [
                        Summary(footprint, results, returns[back].heap),
                        *kept[: _MOST_KEPT - 1],
                    ]
        return returns

    def _spans(self, top: int) -> list[tuple[int, int]]:
        """What the call touched, outside its own frames and the constants."""
        machine = self._machine
        own = range(
            STACK.start,
            top + (machine.layout.machine.word if machine.layout.machine.link is None else 0),
        )
        spans = [
            (each >> 4, (each >> 4) + (each & 15))
            for each in machine.touched
            if each >> 4 not in own
        ]
        spans += [(own.stop if start in own else start, stop) for start, stop in machine.spans]
        merged: list[tuple[int, int]] = []
        for start, stop in sorted(spans):
            if start >= stop or (
                start < 1 << 64
                and len(machine.layout.image.fixed(start, stop - start)) == stop - start
            ):
                continue
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(merged[-1][1], stop)
            else:
                merged.append((start, stop))
        return merged
