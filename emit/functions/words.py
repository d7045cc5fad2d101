"""Straight-line programs on integers, each in the narrowest word that holds its range.

A word has 32 bits, 64 bits, or more as an array of 32-bit limbs. It is signed unless only its
unsigned reading holds its range. An operation that is given `bits` is modulo 2^bits instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from galactics.core.numbers.fixed_point import IntegerType

LIMB = 32


@dataclass(eq=False)
class Word:
    """The result of `op`, from `lower` to `upper`. `detail` is a constant, a shift or a table."""

    op: str
    args: tuple["Word", ...]
    detail: Any
    bits: int
    lower: int
    upper: int
    name: str = ""
    comment: str = ""

    @property
    def is_constant(self) -> bool:
        return self.op == "constant"

    @property
    def is_array(self) -> bool:
        return self.bits > 64 or self.op in ("limbs", "row")

    @property
    def is_unsigned(self) -> bool:
        return self.upper >= 1 << self.bits - 1

    @property
    def limbs(self) -> int:
        return self.bits // LIMB

    def within(self, lower: int, upper: int) -> "Word":
        """State a range that the operation alone does not show."""
        if not self.is_constant:
            self.lower, self.upper = lower, upper
        return self

    def called(self, name: str, comment: str = "") -> "Word":
        self.name, self.comment = self.name or name, self.comment or comment
        return self


Operand = Word | int


def signed_width(lower: int, upper: int) -> int:
    return round_up(max(max(upper, 0).bit_length(), max(~lower, 0).bit_length()) + 1)


def width(lower: int, upper: int) -> int:
    return round_up(upper.bit_length()) if lower >= 0 else signed_width(lower, upper)


def round_up(bits: int) -> int:
    return max(-(-bits // LIMB), 1) * LIMB


class Builder:
    """`words` are in the order in which they were made, and none is made twice.

    Once `modulus` is set, only so many low bits of a sum or a left shift are needed.
    """

    def __init__(self) -> None:
        self.words: list[Word] = []
        self.modulus: int | None = None
        self._made: dict[object, Word] = {}

    def make(
        self, op: str, args: Sequence[Word], bits: int, span: Sequence[int] = (), detail: Any = 0
    ) -> Word:
        """The word is taken as signed if `span` is missing, or too long for it."""
        key = op, *args, bits, detail
        if key not in self._made:
            if not span or width(min(span), max(span)) > bits:
                span = -(1 << bits - 1), (1 << bits - 1) - 1
            self._made[key] = Word(op, tuple(args), detail, bits, min(span), max(span))
            self.words.append(self._made[key])
        return self._made[key]

    def input(self, kind: IntegerType) -> Word:
        return self.make("input", (), round_up(kind.bits), (kind.least, kind.most))

    def word(self, a: Operand, bits: int = 0) -> Word:
        """With `bits`, it is extended or cut to that width."""
        if isinstance(a, Word):
            return self.shifted(a, 0, bits) if bits else a
        bits = bits or width(a, a)
        if width(a, a) > bits:
            a = IntegerType(bits, True).wrapped(a)
        return self.make("constant", (), bits, (a,), a)

    def _width(self, span: Sequence[int], *operands: Word) -> int:
        needed = width(min(span), max(span))
        return min(needed, max([self.modulus or needed, *(each.bits for each in operands)]))

    def add(self, a: Operand, b: Operand, bits: int = 0) -> Word:
        a, b = self.word(a), self.word(b)
        if a.is_constant and not b.is_constant:
            a, b = b, a
        if b.is_constant and b.lower < 0:
            return self.sub(a, -b.lower, bits)
        return self._sum("add", a, b, (a.lower + b.lower, a.upper + b.upper), bits)

    def sub(self, a: Operand, b: Operand, bits: int = 0) -> Word:
        a, b = self.word(a), self.word(b)
        return self._sum("sub", a, b, (a.lower - b.upper, a.upper - b.lower), bits)

    def _sum(self, op: str, a: Word, b: Word, span: tuple[int, int], bits: int) -> Word:
        bits = bits or self._width(span, a, b)
        if a.is_constant and b.is_constant:
            return self.word(span[0], bits)
        if b.is_constant and not b.lower:
            return self.word(a, bits)
        return self.make(op, (self.word(a, bits), self.word(b, bits)), bits, span)

    def bitwise(self, op: str, a: Operand, mask: Operand, bits: int = 0) -> Word:
        """`op` is "and" or "xor". A secret mask must be the second operand."""
        a, mask = self.word(a), self.word(mask)
        bits = bits or max(a.bits, mask.bits)
        if mask.is_constant and mask.lower in (0, -1) and (op, mask.lower) != ("xor", -1):
            return self.word(0 if (op, mask.lower) == ("and", 0) else a, bits)
        if a.is_constant and not a.lower:
            return self.word(0 if op == "and" else mask, bits)
        is_gate = op == "and" and -1 <= mask.lower <= mask.upper <= 0
        span = (a.lower, a.upper, 0) if is_gate else ()
        if a.is_constant and bits <= 64 and (bit := a.lower % 2**bits).bit_count() == 1:
            # A compiler would see that the result has two values, and might branch on it.
            a = self.shifted(self._hidden(self.word(1)), 1 - bit.bit_length(), bits)
        return self.make(op, (self.word(a, bits), self.word(mask, bits)), bits, span)

    def shifted(self, a: Word, right: int, bits: int = 0) -> Word:
        """floor(a / 2^right), where `right` may be negative."""
        span = [end >> right if right >= 0 else end << -right for end in (a.lower, a.upper)]
        bits = bits or (self._width(span, a) if right < 0 else min(width(*span), a.bits))
        if a.is_constant:
            return self.word(span[0], bits)
        if not right and bits == a.bits:
            return a
        if a.bits <= 64 and bits <= 64:
            if -right >= bits:
                return self.word(0, bits)
            return self.make("shift", (a,), bits, span, (min(right, 63), a.is_unsigned))
        source = a if a.is_array else self.limbs(a)
        if a.is_unsigned and right + bits > a.bits:  # the helper would copy its top bit
            extended = self.make("window", (source,), bits, (), right)
            low = (1 << max(a.bits - right, 0)) - 1
            return self.make("and", (extended, self.word(low, bits)), bits, span)
        return self.make("window", (source,), bits, span, right)

    def limbs(self, a: Word) -> Word:
        return a if a.is_array else self.make("limbs", (a,), a.bits, (a.lower, a.upper))

    def signed(self, a: Operand) -> Word:
        a = self.word(a)
        return self.word(a, a.bits + LIMB) if a.is_unsigned else a

    def product(self, a: Word, b: Word) -> Word:
        """All 64 bits, of two signed words of 32."""
        return self.make("product", (a, b), 64, _products(a, b))

    def high(self, a: Word, b: Word) -> Word:
        """floor(a b / 2^bits of b), of two signed words, of which a is no narrower."""
        if a.bits == LIMB:
            return self.shifted(self.product(a, b), LIMB, LIMB)
        span = [each >> b.bits for each in _products(a, b)]
        return self.make("high", (a, self.limbs(b) if a.is_array else b), a.bits, span)

    def times(self, a: Word, factor: int, bits: int = 0) -> Word:
        span = a.lower * factor, a.upper * factor
        if factor > 0 and factor.bit_count() == 1:
            return self.shifted(a, 1 - factor.bit_length(), bits)
        bits = bits or width(min(span), max(span))
        if bits <= 64:
            return self.make("mul", (self.word(a, bits), self.word(factor, bits)), bits, span)
        a = self.signed(a)
        return self.word(self.high(self.signed(factor << a.bits), a), bits)

    def shift_left(self, a: Word, amount: Word) -> Word:
        """Modulo the word's width, which the amount must be below."""
        if amount.is_constant:
            return self.shifted(a, -amount.lower, a.bits)
        return self.make("shift_left", (a, self._hidden(amount)), a.bits)

    def shift_right(self, a: Word, amount: Word) -> Word:
        """Of a signed word."""
        if amount.is_constant:
            return self.shifted(a, amount.lower)
        span = [end >> n for end in (a.lower, a.upper) for n in (amount.lower, amount.upper)]
        return self.make("shift_right", (a, self._hidden(amount)), a.bits, span)

    def leading_zeros(self, a: Word) -> Word:
        """Of a positive word."""
        span = [a.bits - end.bit_length() for end in (a.lower, a.upper)]
        return self.word(span[0]) if span[0] == span[1] else self.make("clz", (a,), LIMB, span)

    def negative(self, a: Word) -> Word:
        """-1 if it is, and else 0, as a mask that a compiler cannot see through."""
        if a.lower >= 0 or a.upper < 0:
            return self.word(-(a.upper < 0))
        sign = self.shifted(a, a.bits - 1, LIMB)
        return self._hidden(sign).within(-1, 0).called("mask")

    def _hidden(self, a: Word) -> Word:
        return a if a.op == "clz" else self.make("opaque", (a,), LIMB, (a.lower, a.upper))

    def below(self, a: Operand, b: Operand) -> Word:
        """The mask for a < b. The difference is never cut short."""
        a, b = self.word(a), self.word(b)
        if a.upper < b.lower or a.lower >= b.upper:
            return self.word(-(a.upper < b.lower))
        bits = signed_width(a.lower - b.upper, a.upper - b.lower)
        if bits > b.bits >= 64 and a.is_constant:
            return self.bitwise("xor", self.below(b, a.lower + 1), -1).within(-1, 0)
        if bits > a.bits >= 64 and b.is_constant:
            return self._below_in_place(a, b.lower)
        return self.negative(self.sub(a, b, bits))

    def _below_in_place(self, a: Word, limit: int) -> Word:
        """In a word that the difference may overflow. It does so only where a and the limit lie in
        different halves of their range, and there the half of a decides."""
        gap = self.make("sub", (a, self.word(limit, a.bits)), a.bits)
        top = self.make("shift" if a.bits == 64 else "window", (a,), LIMB, (-1, 0), _sign_of(a))
        is_low = self._hidden(top)
        if a.is_unsigned:
            is_low = self.bitwise("xor", is_low, -1).within(-1, 0)
        both = self.bitwise("and", self.negative(gap), is_low)
        if limit < a.is_unsigned << a.bits - 1:
            return both.within(-1, 0)
        either = self.bitwise("xor", self.bitwise("xor", self.negative(gap), is_low), both)
        return either.within(-1, 0)

    def select(self, mask: Word, chosen: Operand, other: Operand) -> Word:
        chosen, other = self.word(chosen), self.word(other)
        span = min(chosen.lower, other.lower), max(chosen.upper, other.upper)
        if mask.is_constant:
            return chosen if mask.lower else other
        bits = max(self._width(span, other), other.bits)
        if chosen.lower == chosen.upper == 0:
            cleared = self.sub(other, self.bitwise("and", other, mask, bits), bits)
            return cleared.within(*_held(span, bits))
        change = self.bitwise("and", self.sub(chosen, other, bits), mask)
        return self._sum("add", other, change, span, bits).within(*_held(span, bits))

    def negated_if(self, a: Word, mask: Word, span: Sequence[int] = ()) -> Word:
        span = span or (min(a.lower, -a.upper), max(a.upper, -a.lower))
        bits = max(self._width(span, a), a.bits)
        flipped = self.bitwise("xor", a, mask, bits)
        return self.sub(flipped, mask, bits).within(*_held(span, bits))

    def at_most(self, a: Word, limit: int) -> Word:
        if a.upper <= limit or a.lower >= limit:
            return a if a.upper <= limit else self.word(limit)
        bits = max(signed_width(a.lower - limit, a.upper - limit), a.bits)
        # Hidden, a short limit is loaded once, where a compiler would add it twice in two parts.
        top = self._hidden(self.word(limit)) if bits == LIMB and 2**12 < limit < 2**16 else limit
        excess = self.sub(a, top, bits)
        kept = self.bitwise("and", excess, self.negative(excess))
        result = self.add(kept, top, width(a.lower, limit))
        return result.within(a.lower, limit)

    def at_least(self, a: Word, limit: int) -> Word:
        if a.lower >= limit or a.upper <= limit:
            return a if a.lower >= limit else self.word(limit)
        bits = max(signed_width(a.lower - limit, a.upper - limit), a.bits)
        excess = self.sub(a, limit, bits)
        missing = self.bitwise("and", excess, self.negative(excess))
        return self.sub(a, missing, width(limit, a.upper)).within(limit, a.upper)

    def clamped(self, a: Word, least: int, most: int) -> Word:
        """With shortcuts for an input. A proof would not see a result's clamp in them."""
        # With the negative values out of the way, the difference needs no wider word.
        if a.lower < 0 < least and signed_width(a.lower - least, a.upper) > a.bits:
            a = self.at_least(a, 0)
        if a.lower == least - 1 < a.upper - 1:
            a = self.sub(a, self.below(a, least), a.bits).within(least, a.upper)
        # Past 64 bits a wider word is an array, and far slower than a selection.
        if a.lower < least < a.upper and 64 <= a.bits < signed_width(
            a.lower - least, a.upper - least
        ):
            a = self.select(self.below(a, least), least, a).within(least, a.upper)
        if a.lower < most < a.upper and 64 <= a.bits < signed_width(a.lower - most, a.upper - most):
            a = self.select(self.below(a, most), a, most).within(a.lower, most)
        return self.at_most(self.at_least(a, least), most)

    def needed_by(self, result: Word) -> list[Word]:
        needed = {result}
        for word in reversed(self.words):
            if word in needed:
                needed.update(word.args)
        return [word for word in self.words if word in needed]


def _sign_of(a: Word) -> object:
    """The detail of a shift that spreads its top bit, even if the word is unsigned."""
    return (63, False) if a.bits == 64 else a.bits - 1


def _products(a: Word, b: Word) -> list[int]:
    if a is b:
        return [0, max(a.lower**2, a.upper**2)]
    return [x * y for x in (a.lower, a.upper) for y in (b.lower, b.upper)]


def _held(span: Sequence[int], bits: int) -> Sequence[int]:
    return span if width(span[0], span[1]) <= bits else (-(1 << bits - 1), (1 << bits - 1) - 1)
