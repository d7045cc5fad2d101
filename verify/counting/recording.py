"""Running the program that was read, round by round, and recording the bytes that it draws."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from galactics.core.programs.program import Operation, Program
from galactics.core.programs.rounds import Rounds
from galactics.verify.counting.diagrams import Assignment, bits_of

_MOST_RETRIES = 40


@dataclass
class Recording:
    """`inputs` are those of its last round, and the draws before `first_input` are on the tapes.
    It has a `result` once it has ended."""

    inputs: list[int]
    tapes: list[bytearray]
    first_input: int = 0
    result: int | None = None


class Recorder:
    def __init__(self, rounds: Rounds, tape_count: int, source: random.Random) -> None:
        self._rounds, self._tape_count, self._source = rounds, tape_count, source
        conditions = [*(draw.path for draw in rounds.draws), *(loop.retry for loop in rounds.loops)]
        self._program = Program(rounds.inputs, (rounds.result, *conditions))

    @property
    def cost(self) -> int:
        """The operands that one round reads."""
        return sum(len(op.args) for op in self._program.operations) + len(self._program.inputs)

    def started(self, bits: Assignment, filler: bool | None) -> Recording:
        """The other bits are all the filler, or random without one."""
        inputs = []
        for x in self._program.inputs:
            value = (
                self._source.getrandbits(x.width)
                if filler is None
                else filler * 2**x.width - filler
            )
            for k, bit in enumerate(bits_of(x) if bits else ()):
                value = value & ~(1 << k) | bits[bit] << k if bit in bits else value
            inputs.append(value)
        return Recording(inputs, [bytearray() for _ in range(self._tape_count)])

    def play(self, recordings: Sequence[Recording], most_retries: int = _MOST_RETRIES) -> None:
        """After a retry, the inputs of that loop's round are drawn anew."""
        for _ in range(1 + most_retries):
            if pending := [each for each in recordings if each.result is None]:
                values = self._program.runs([each.inputs for each in pending])
                for row, each in enumerate(pending):
                    self._round(each, {op: values[op][row] for op in self._program.outputs})

    def _round(self, recording: Recording, values: dict[Operation, int]) -> None:
        inputs = recording.inputs
        for draw in self._rounds.draws:
            for x in draw.inputs if values[draw.path] else ():
                if x.value >= recording.first_input:
                    word = inputs[x.value].to_bytes(-(-x.width // 8), "little")
                    recording.tapes[draw.generator] += word
        if loop := next((loop for loop in self._rounds.loops if values[loop.retry]), None):
            recording.first_input = first = loop.first_input
            inputs[first:] = [
                self._source.getrandbits(x.width) for x in self._program.inputs[first:]
            ]
        else:
            recording.result = values[self._rounds.result]
