"""Keeping states apart by a flag. A compiler may leave the outcome of a comparison in a register,
and branch on it after two paths have met. A join would forget what the comparison was about."""

from collections.abc import Iterator, Sequence

from galactics.verify.timing.machine import Machine
from galactics.verify.timing.state import State
from galactics.verify.timing.values import Parts, Test, Value

MOST_FLAGS = 2


def _low(value: Value) -> Value:
    return value.pieces[0][0] if type(value) is Parts else value


def flags_of(states: Sequence[State]) -> Iterator[int]:
    """The registers that hold a test in some of the states, and not the same one in all."""
    for state in states:
        for slot, value in state.registers.items():
            if type(_low(value)) is Test and any(s.registers.get(slot) != value for s in states):
                yield slot


def case_of(state: State, flags: Sequence[int]) -> tuple[int | None, ...]:
    lows = (_low(state.registers.get(slot)) for slot in flags)
    return tuple(low & 255 if type(low) is int and low & 255 <= 1 else None for low in lows)


def split(state: State, flags: Sequence[int], machine: Machine) -> Iterator[State]:
    """The same state as several, in which each of these tests has a known outcome."""
    slot = next((each for each in flags if type(_low(state.registers.get(each))) is Test), None)
    if slot is None:
        yield state
        return
    machine.enter(state)
    value = state.registers[slot]
    for bit, facts in enumerate(machine.outcomes(_low(value))):
        if facts is not None:
            case = state.copy(facts)
            is_part = type(value) is Parts
            case.registers[slot] = (
                Parts(((bit, value.pieces[0][1]), *value.pieces[1:])) if is_part else bit
            )
            yield from split(case, flags, machine)
