"""The values of a program on a range of inputs, as forms: sums, products and remainders.

A value is known modulo 2^width, so a wrap that cancels later costs nothing. An operation that reads
the word itself takes a view of it, which needs the range to lie between two multiples of 2^width.
A shift a >> k is (a - r) / 2^k, and a mask of the low k bits is that same r.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

from gmpy2 import mpq

from galactics.core.programs.program import Graph, Operation
from galactics.verify.proving.forms import Form, Unknowns
from galactics.verify.proving.models import Rational

# A quotient with more values than this is taken for rounding, and the range is not cut at them.
MOST_CUTS = 1 << 16


@dataclass
class Value:
    """An integer in [lower, upper] whose last `zeros` bits are zero.

    `deep` and `shallow` both equal it. `deep` is expanded, so that sums cancel. `shallow` gives a
    name to whatever holds a product, so that the terms of the next product stay few.
    """

    lower: int
    upper: int
    deep: Form
    shallow: Form
    zeros: int = 0
    tight: bool = False

    @staticmethod
    @lru_cache(maxsize=4096)
    def exactly(value: int) -> "Value":
        form = Form.constant(value)
        zeros = (value & -value).bit_length() - 1 if value else 999
        return Value(int(value), int(value), form, form, zeros, True)

    @property
    def is_constant(self) -> bool:
        return self.lower == self.upper

    def __add__(self, other: "Value") -> "Value":
        deep = shallow = self.deep + other.deep
        if self.shallow is not self.deep or other.shallow is not other.deep:
            shallow = self.shallow + other.shallow
        ends = self.lower + other.lower, self.upper + other.upper
        return Value(*ends, deep, shallow, min(self.zeros, other.zeros))

    def __sub__(self, other: "Value") -> "Value":
        return self + other.times(-1)

    def times(self, factor: int) -> "Value":
        lower, upper = sorted((self.lower * factor, self.upper * factor))
        return Value(lower, upper, *self._scaled(factor), self.zeros + Value.exactly(factor).zeros)

    def divided(self, divisor: int, lower: int, upper: int) -> "Value":
        """The division is exact, and its result is known to lie in the given range."""
        return Value(lower, upper, *self._scaled(mpq(1, divisor)))

    def _scaled(self, factor: Rational) -> tuple[Form, Form]:
        deep = self.deep.times(factor)
        return deep, deep if self.shallow is self.deep else self.shallow.times(factor)

    def within(self, lower: int, upper: int) -> "Value":
        return replace(self, lower=max(self.lower, lower), upper=min(self.upper, upper))


@dataclass(frozen=True)
class Split:
    """Something that is not the same on the whole range. It changes about once in each `step` of
    `value`, and where it does, so does one of `keys`. `edge` is a value at which it does.

    One that is not `needed` can be taken for rounding.
    """

    value: Value
    step: Rational
    keys: tuple[Operation, ...]
    edge: int | None = None
    needed: bool = False

    @property
    def count(self) -> int:
        return int((self.value.upper - self.value.lower) // self.step)


class Values:
    """`splits` are where cutting the range would help. `obstacles` are the operations about which
    little was found, with the reason. `Algebra` supplies the meaning of each operation."""

    def __init__(self, graph: Graph, first: int, last: int) -> None:
        self.graph, self.first, self.last = graph, first, last
        self.unknowns = Unknowns(first, last)
        self.splits: list[Split] = []
        self.obstacles: dict[Operation, str] = {}
        self.known: dict[Operation, Value] = {}
        self._parts: dict[tuple[Operation, int], Value] = {}

    def operate(self, op: Operation) -> Value:
        raise NotImplementedError

    def value(self, op: Operation) -> Value:
        if (value := self.known.get(op)) is None:
            value = self.operate(op)
            value = self.known[op] = Value.exactly(value.lower) if value.is_constant else value
        return value

    def tighten(self, value: Value) -> Value:
        """Ranges forget how operands depend on each other. Forms and models do not."""
        if not value.tight:
            lower, upper = self.unknowns.range(value.deep)
            least, most = self.unknowns.model(value.deep).reach()
            value.lower = int(max(value.lower, -(-lower // 1), least))
            value.upper, value.tight = int(min(value.upper, upper // 1, most)), True
        return value

    def unknown(self, lower: int, upper: int) -> Value:
        form = self.unknowns.new(lower, upper)
        return Value(lower, upper, form, form, tight=True)

    def abbreviated(self, value: Value) -> Value:
        """A shallow form may hold one value that follows the input, and any remainders."""
        moving = [m for m in value.shallow.terms if any(map(self.unknowns.follows_input, m))]
        if len(moving) < 2 and all(len(m) < 2 for m in value.shallow.terms):
            return value
        return replace(value, shallow=self.unknowns.alias(value.lower, value.upper, value.deep))

    def product(self, a: Value, b: Value) -> Value:
        if a.is_constant or b.is_constant:
            return b.times(a.lower) if a.is_constant else a.times(b.lower)
        ends = [x * y for x in (a.lower, a.upper) for y in (b.lower, b.upper)]
        least = max(min(ends), 0) if a.deep.key == b.deep.key else min(ends)
        form = self.abbreviated(a).shallow * self.abbreviated(b).shallow
        return self.abbreviated(Value(least, max(ends), form, form, a.zeros + b.zeros))

    def near(self, value: Value, width: int, middle: int) -> Value:
        """The same modulo 2^width, with its range around `middle`."""
        wraps = ((value.lower + value.upper >> 1) - middle + (1 << width - 1)) >> width
        return value + Value.exactly(-wraps << width) if wraps else value

    def view(self, op: Operation, signed: bool = False) -> Value:
        """The word itself, as C reads it."""
        if not signed:
            return self.remainder(op, op.width)
        if (found := self._parts.get((op, -1))) is None:
            half = 1 << op.width - 1
            found = self._reduced(op, op.width, -half)
            if found is None:
                found = self.remainder(op, op.width - 1).times(2) - self.remainder(op, op.width)
                found = found.within(-half, half - 1)
            self._parts[op, -1] = found
        return found

    def remainder(self, op: Operation, bits: int) -> Value:
        """Modulo 2^bits, for no more bits than it has."""
        value = self.value(op)
        if value.lower >= 0 and not value.upper >> bits:
            return value
        if (found := self._parts.get((op, bits))) is None:
            found = Value.exactly(0) if value.zeros >= bits else self._reduced(op, bits, 0)
            found = self._parts[op, bits] = found or self._low_bits(op, bits)
        return found

    def _reduced(self, op: Operation, bits: int, least: int) -> Value | None:
        """In [least, least + 2^bits), if the same multiple of 2^bits takes every value there."""
        value, whole = self.value(op), bits == op.width

        def crossings() -> int:
            return (value.upper - least >> bits) - (value.lower - least >> bits)

        if crossings() and (whole or crossings() < MOST_CUTS):
            self.tighten(value)
        if not crossings():
            wraps = value.lower - least >> bits
            return value + Value.exactly(-wraps << bits) if wraps else value
        key = self.graph.make(">>", op, value=bits - whole)
        edge = (value.upper - least >> bits << bits) + least if whole else None
        self.splits.append(Split(value, 1 << bits, (key,), edge, whole))
        if whole and crossings() < MOST_CUTS:
            self.obstacles[op] = f"a value that may wrap around in {bits} bits"
        return None

    def _low_bits(self, op: Operation, bits: int) -> Value:
        """Fields of one word must come to the same unknowns, by whatever way they were cut out."""
        a, k = op.args[0] if op.args else op, op.value
        if op.op in (">>", "sar", "slice", "zext", "sext") and k + bits <= a.width:
            upper = self.remainder(a, k + bits)
            return (upper - self.remainder(a, k)).divided(
                1 << k, upper.lower >> k, upper.upper >> k
            )
        if op.op == "<<":
            return self.remainder(a, bits - k).times(1 << k)
        for kept, other in (op.args, op.args[::-1]) if op.op in ("+", "|", "&") else ():
            known, ones = self.value(other), (1 << bits) - 1
            if (
                known.zeros >= bits
                if op.op != "&"
                else known.is_constant and known.lower & ones == ones
            ):
                return self.remainder(kept, bits)
        form = self.unknowns.remainder(self.value(op).deep, bits)
        return Value(0, (1 << bits) - 1, form, form, self.value(op).zeros, tight=True)
