"""A float that is made from a wide uniform, as in `(next_u64() >> 11) * 0x1p-53 < p`.

It has too many values to list. But each step keeps their order, rounding included, so a comparison
with it is a comparison of the integer with a threshold, which a bisection finds.
"""

import math
from collections.abc import Container
from dataclasses import dataclass
from functools import cache

from galactics.core.numbers.floats import FloatType
from galactics.core.programs.program import Operation
from galactics.verify.counting.cases import Cases, word_of
from galactics.verify.counting.circuits import Circuits
from galactics.verify.counting.diagrams import Diagrams, Word

_CONVERSIONS = ("uitofp", "sitofp")


def is_monotone(op: Operation, position: int, known: Container[Operation]) -> bool:
    """Whether it never falls as the operand at that position rises, and is never NaN."""
    if op.op in _CONVERSIONS or op.args[position] not in known:
        return op.op in _CONVERSIONS
    if op.op == "fconvert":
        return op.width != op.args[0].width
    if op.op not in ("fadd", "fmul", "fdiv") or (other := op.args[1 - position]).op != "constant":
        return False
    value = FloatType(op.width).native(other.value)
    is_divisor = op.op == "fdiv" and position == 1
    return math.isfinite(value) and (op.op == "fadd" or (value > 0 and not is_divisor))


@dataclass(frozen=True)
class Monotone:
    """`steps` lead from the integer to the float. Each has the position of its varying operand."""

    integer: Word
    steps: tuple[tuple[Operation, int], ...] = ()

    def then(self, op: Operation, position: int) -> "Monotone":
        return Monotone(self.integer, (*self.steps, (op, position)))

    def compared(
        self, d: Diagrams, circuits: Circuits, test: Operation, position: int, bounds: Cases
    ) -> Word:
        """The test, with this at the position and a bound as its other operand."""
        width, kind = len(self.integer), FloatType(test.args[0].width)
        # With its sign bit turned, a signed integer is in the order of an unsigned one.
        turn = (self.steps[0][0].op == "sitofp") << width - 1
        ranks = [*circuits.apply("^", 0, width, self.integer, d.constant(turn, width)), d.false]

        def is_below(or_equal: bool) -> Word:
            @cache
            def count(bound: int) -> int:
                low, high, limit = 0, 1 << width, kind.native(bound)
                while low < high:
                    value = kind.native(self._at((middle := (low + high) // 2) ^ turn))
                    if value <= limit if or_equal else value < limit:
                        low = middle + 1
                    else:
                        high = middle
                return low

            counts = Cases(bounds.partition, [*map(count, bounds.values)])
            return circuits.apply("<", 0, 1, ranks, word_of(d, counts, width + 1))

        if test.op == "f==":
            return circuits.apply("^", 0, 1, is_below(False), is_below(True))
        if position == 0:
            return is_below(False)
        numbers = [not math.isnan(kind.native(bound)) for bound in bounds.values]
        is_number = word_of(d, Cases(bounds.partition, numbers), 1)
        return circuits.apply("^", 0, 1, is_number, is_below(True))

    def _at(self, word: int) -> int:
        for op, position in self.steps:
            word = op.apply(*(word if k == position else a.value for k, a in enumerate(op.args)))
        return word
