"""What a straight-line core computes: on each piece of its domain, a polynomial plus rounding.

Every value is an exact polynomial in the input, a bound on its distance from that polynomial, and
an integer range. Sums and left shifts are tracked without reduction modulo 2^64. An operation that
reads the word itself needs the range to lie between two multiples of 2^64, and one that selects
needs it to be a single number. Where that fails, the piece is cut.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import galactics.core.interrupts  # noqa: F401

from sage.rings.rational_field import QQ

from galactics.core.programs.program import Core, Operation
from galactics.core.programs.semantics import MOST_INDEX, MOST_SHIFT
from galactics.verify.bounds.balls import RATIONAL_POLYNOMIALS, UP, RationalPolynomial, arithmetic
from galactics.verify.bounds.extent import MAX_LENGTH, extent
from galactics.verify.reading.refusals import Mismatch, Unsupported

MAX_ATTEMPTS = 8000
_WORD = 1 << 64


@dataclass(frozen=True)
class Word:
    """An integer in [lower, upper], at most `under` below `polynomial` and `over` above it."""

    polynomial: RationalPolynomial
    lower: int
    upper: int
    under: float = 0.0
    over: float = 0.0

    @classmethod
    def exactly(cls, value: int) -> "Word":
        return cls(RATIONAL_POLYNOMIALS(value), value, value)

    @property
    def error(self) -> float:
        return max(self.under, self.over)

    def __add__(self, other: "Word") -> "Word":
        ends = self.lower + other.lower, self.upper + other.upper
        errors = (self.under + other.under) * UP, (self.over + other.over) * UP
        return Word(self.polynomial + other.polynomial, *ends, *errors)

    def __neg__(self) -> "Word":
        return Word(-self.polynomial, -self.upper, -self.lower, self.over, self.under)

    def __mul__(self, other: "Word") -> "Word":
        """Of values that are not negative: ab - AB = a (b - B) + b (a - A) - (a - A)(b - B)."""
        cross = self.error * other.error
        under = (self.upper * other.under + other.upper * self.under + cross) * UP
        over = (self.upper * other.over + other.upper * self.over + cross) * UP
        ends = self.lower * other.lower, self.upper * other.upper
        return Word(self.polynomial * other.polynomial, *ends, under, over)

    def __lshift__(self, amount: int) -> "Word":
        k = 1 << amount
        return Word(
            self.polynomial * k, self.lower * k, self.upper * k, self.under * k, self.over * k
        )

    def __rshift__(self, amount: int) -> "Word":
        k = 1 << amount
        errors = (self.under / k + (amount > 0)) * UP, self.over / k
        return Word(self.polynomial / k, self.lower // k, self.upper // k, *errors)


class _Cut(Exception):
    """The piece must end at the input `at`, because of the operation at `place`."""

    def __init__(self, at: int, place: str) -> None:
        self.at, self.place = at, place


@dataclass
class Piece:
    """The inputs from `first` to `last` of the operation `start`.

    `wraps` has the multiple of 2^64 that each operand read as a word loses on this piece.
    """

    start: Operation
    first: int
    last: int
    values: dict[Operation, Word] = field(default_factory=dict)
    wraps: dict[Operation, int] = field(default_factory=dict)

    def value(self, operation: Operation) -> Word:
        if operation not in self.values:
            word = self._operate(operation)
            self.values[operation] = Word.exactly(word.lower) if word.lower == word.upper else word
        return self.values[operation]

    def word(self, operation: Operation, least: int = 0, size: int = _WORD) -> Word:
        """The value modulo 2^64, which must lie in [least, least + size)."""
        value = self.value(operation)
        if (value.lower - least) // _WORD != (value.upper - least) // _WORD or size < _WORD:
            value = self.values[operation] = self._tightened(value)
        wraps = self.wraps[operation] = (value.lower - least) // _WORD * _WORD
        if value.upper - wraps >= least + size:
            raise self._cut(operation, wraps + least + size)
        return value + Word.exactly(-wraps) if wraps else value

    def constant(self, operation: Operation) -> int:
        value = self.word(operation)
        if value.lower < value.upper:
            raise self._cut(operation, self.wraps[operation] + value.lower + 1)
        return value.lower

    def _cut(self, operation: Operation, boundary: int) -> _Cut:
        """Where a rising linear value reaches `boundary`; any other is cut in the middle."""
        if self.first == self.last:
            raise Mismatch(f"{operation.place}: this value is out of range at input {self.first}")
        line, at = self.values[operation].polynomial, (self.first + self.last) // 2
        if line.degree() == 1 and line[1] > 0:
            crossing = int(((boundary - line[0]) / line[1]).ceil()) - 1
            # Rounding may put the crossing just outside, and then one input is taken off.
            at = crossing if self.first - 2 <= crossing <= self.last + 2 else at
        return _Cut(min(max(at, self.first), self.last - 1), operation.place)

    def _tightened(self, value: Word) -> Word:
        """Ranges forget how operands depend on each other. The polynomial does not."""
        if value.polynomial.degree() <= 1:
            ends = [value.polynomial(QQ(end)) for end in (self.first, self.last)]
            lower, upper = int(min(ends).floor()), int(max(ends).ceil())
        else:
            line = RATIONAL_POLYNOMIALS([self.first + self.last, self.last - self.first]) / 2
            local = value.polynomial(line)
            centre = int(local[0].floor())
            found = extent(arithmetic().polynomials((local - centre).list()))
            if found.largest == math.inf:
                return value
            lower, upper = centre + math.floor(found.lower), centre + math.ceil(found.upper)
        lower, upper = lower - math.ceil(value.under), upper + math.ceil(value.over)
        return replace(value, lower=max(value.lower, lower), upper=min(value.upper, upper))

    def _operate(self, operation: Operation) -> Word:
        args = operation.args
        if operation is self.start:
            return Word(RATIONAL_POLYNOMIALS.gen(), self.first, self.last)
        match operation.op:
            case "constant":
                return Word.exactly(operation.value)
            case "+":
                return self.value(args[0]) + self.value(args[1])
            case "-":
                return self.value(args[0]) + -self.value(args[1])
            case "<<":
                return self.value(args[0]) << operation.value
            case ">>":
                return self.word(args[0]) >> operation.value
            case "shift_right":
                if (amount := self.constant(args[1])) > MOST_SHIFT:
                    raise Mismatch(f"{operation.place}: the shift is too large")
                return self.word(args[0]) >> min(amount, 64)
            case "pick2" | "pick4":
                if (index := self.constant(args[0])) > MOST_INDEX:
                    raise Mismatch(f"{operation.place}: the index is too large")
                return self.value(args[1 + index % (len(args) - 1)])
            case "clamp":
                return self._clamp(operation)
            case "mul32":
                return self._product(operation, 1 << 32)
            case "mul_low":
                return self._product(operation, _WORD)
            case "mul_high":
                return self._product(operation, _WORD) >> 64
            case "mul_top":
                return self._top(operation)
            case "input":
                raise Mismatch(f"{self.start.place}: the input is used other than through this")
        raise Unsupported(
            f"{operation.place}: this is not an operation that galactics emits in a core"
        )

    def _product(self, operation: Operation, size: int) -> Word:
        a, b = (self._operand(arg, size) for arg in operation.args)
        if a.polynomial.degree() + b.polynomial.degree() >= MAX_LENGTH:
            raise Mismatch(f"{operation.place}: the degree is too high")
        return a * b

    def _operand(self, operation: Operation, size: int) -> Word:
        value = self.word(operation)
        return value if value.upper < size else self.word(operation, 0, size)

    def _top(self, operation: Operation) -> Word:
        a, b = map(self.word, operation.args)
        if a.lower == a.upper and b.lower == b.upper:
            return Word.exactly(operation.apply(a.lower, b.lower))
        high = self._product(operation, _WORD) >> 64
        return replace(high, lower=max(high.lower - 2, 0), under=(high.under + 2) * UP)

    def _clamp(self, operation: Operation) -> Word:
        least, most = map(self.constant, operation.args[1:])
        self.values[operation.args[0]] = self._tightened(self.value(operation.args[0]))
        a = self.word(operation.args[0])
        lower, upper = (min(max(end, least), most) for end in (a.lower, a.upper))
        raised, cut = max(lower - a.lower, 0), max(a.upper - upper, 0)
        # The range is not exact, so the move is overstated. Shorter pieces overstate it less.
        if max(raised, cut) > 4 * (a.error + 1) and self.first < self.last and lower < upper:
            raise _Cut((self.first + self.last) // 2, operation.place)
        return Word(a.polynomial, lower, upper, (a.under + cut) * UP, (a.over + raised) * UP)


def pieces(
    core: Core,
    start: Operation,
    ranges: Sequence[tuple[int, int]],
    words: Sequence[Operation],
    window: tuple[int, int] = (0, _WORD),
) -> Iterator[Piece]:
    """Pieces, in order, on which each of `words` lies in the window (least, size).

    Where `start` is the core's argument, its quotient is constant on each piece too.
    """
    pending, place = list(reversed(ranges)), start.place
    for _ in range(MAX_ATTEMPTS):
        piece = Piece(start, *pending.pop())
        try:
            if core.quotient is not None and start is core.inputs[0]:
                piece.constant(core.quotient)
            for operation in words:
                piece.word(operation, *window)
        except _Cut as cut:
            place = cut.place
            pending += [(cut.at + 1, piece.last), (piece.first, cut.at)]
            continue
        yield piece
        if not pending:
            return
    raise Mismatch(f"{place}: this value cannot be shown to stay in range")
