"""A float that is made from a wide uniform, as in `(next_u64() >> 11) * 0x1p-53 < p`.

It has too many values to list. But each step keeps or reverses their order, rounding included. So
a comparison with it is one of the integer with a threshold, which a bisection finds.
"""

import math
from collections.abc import Container
from dataclasses import dataclass
from functools import cache, cached_property, partial

from galactics.core.numbers.floats import FloatType
from galactics.core.programs.program import Operation
from galactics.verify.counting.cases import Cases, Partition, word_of
from galactics.verify.counting.circuits import Circuits
from galactics.verify.counting.diagrams import Diagrams, Word

_CONVERSIONS = ("uitofp", "sitofp")
_WITH_A_CONSTANT = ("fadd", "fmul", "fdiv", "^")
_MOST_INTEGERS = 1 << 14


def is_monotone(op: Operation, position: int, known: Container[Operation]) -> bool:
    """Whether it keeps or reverses the order of the operand at that position, and is never NaN."""
    if op.op in _CONVERSIONS or op.args[position] not in known:
        return op.op in _CONVERSIONS and op.args[0] not in known
    if op.op in ("fconvert", "fround"):
        return op.op == "fround" or op.width != op.args[0].width
    if op.op not in _WITH_A_CONSTANT or (other := op.args[1 - position]).op != "constant":
        return False
    if op.op == "^":  # which is how a float is negated
        return other.value == 1 << op.width - 1
    value = FloatType(op.width).native(other.value)
    is_divisor = op.op == "fdiv" and position == 1
    return math.isfinite(value) and (op.op == "fadd" or (value != 0 and not is_divisor))


@dataclass(frozen=True)
class Monotone:
    """`steps` lead from the integer to the float. Each has the position of its varying operand.
    An integer's rank is its place in the order of the floats."""

    integer: Word
    steps: tuple[tuple[Operation, int], ...] = ()

    def then(self, op: Operation, position: int) -> "Monotone":
        return Monotone(self.integer, (*self.steps, (op, position)))

    def compared(
        self, d: Diagrams, circuits: Circuits, test: Operation, position: int, bounds: Cases
    ) -> Word:
        """The test, with this at the position and a bound as its other operand."""
        limits = [*map(FloatType(test.args[0].width).native, bounds.values)]

        def is_below(or_equal: bool) -> Word:
            counts = [*map(cache(partial(self._count_below, or_equal)), limits)]
            ends = word_of(d, Cases(bounds.partition, counts), len(self.integer) + 1)
            return circuits.apply("<", 0, 1, self._ranks(d, circuits), ends)

        if test.op == "f==":
            return circuits.apply("^", 0, 1, is_below(False), is_below(True))
        if position == 0:
            return is_below(False)
        is_number = word_of(d, Cases(bounds.partition, [not math.isnan(x) for x in limits]), 1)
        return circuits.apply("^", 0, 1, is_number, is_below(True))

    def truncated(self, d: Diagrams, circuits: Circuits, width: int) -> Cases | None:
        """As in `(int)(u * n)`, unless that has too many values."""
        first, last = self._at(0), self._at(2 ** len(self.integer) - 1)
        if not last - first <= _MOST_INTEGERS or max(-first, last) > 2**52:
            return None
        cells, values, before, ranks = [], [], d.false, self._ranks(d, circuits)
        for n in range(int(first), int(last) + 1):
            count = self._count_below(True, n) if n < 0 else self._count_below(False, n + 1)
            ((below,),) = d.placed(circuits.apply("<", 0, 1, ranks, d.constant(count, len(ranks))))
            if below != before:
                cells.append(below & ~before)
                values.append(n % 2**width)
            before = below
        return Cases(Partition(cells), values)

    def _ranks(self, d: Diagrams, circuits: Circuits) -> Word:
        width = len(self.integer)
        return [
            *circuits.apply("^", 0, width, self.integer, d.constant(self._turn, width)),
            d.false,
        ]

    @cached_property
    def _turn(self) -> int:
        """The bits in which an integer and its rank differ."""
        ones = (1 << len(self.integer)) - 1
        sign = (ones + 1) // 2 * (self.steps[0][0].op == "sitofp")
        return sign if self._float(sign) <= self._float(sign ^ ones) else sign ^ ones

    def _count_below(self, or_equal: bool, limit: float) -> int:
        low, high = 0, 1 << len(self.integer)
        while low < high:
            value = self._at(middle := (low + high) // 2)
            if value <= limit if or_equal else value < limit:
                low = middle + 1
            else:
                high = middle
        return low

    def _at(self, rank: int) -> float:
        return self._float(rank ^ self._turn)

    def _float(self, word: int) -> float:
        for op, position in self.steps:
            word = op.apply(*(word if k == position else a.value for k, a in enumerate(op.args)))
        return FloatType(self.steps[-1][0].width).native(word)
