"""The functions on words that programs call. Each language's template has `opaque` and `mul32`."""

from collections.abc import Iterable
from functools import partial

from galactics.core.programs.program import Operation, in_order
from galactics.core.specs.targets import Features
from galactics.emit.words import Routine, Word, call, parameters, routine

ONE, UINT32_MAX, INT64_MAX, UINT64_MAX = parameters("ONE UINT32_MAX INT64_MAX UINT64_MAX")
opaque, mul32 = partial(call, "opaque"), partial(call, "mul32")


def mask(bit: Word, lanes: bool = False) -> Word:
    """Return all ones or zero, hidden from the optimiser, which might make a branch of it. It makes
    none of a vector's mask, so that needs no barrier."""
    return 0 - bit if lanes else opaque(0 - bit)


def select(condition: Word, chosen: Word, otherwise: Word) -> Word:
    return otherwise ^ ((otherwise ^ chosen) & condition)


@routine("All ones if a < b, and zero otherwise.")
def below(a: Word, b: Word) -> Word:
    return mask(((~a & b) | ((~a | b) & (a - b))) >> 63)


@routine("The word from `least` to `most` that is nearest to a.")
def clamp(a: Word, least: Word, most: Word) -> Word:
    raised = select(below(a, least), least, a).named("raised")
    return select(below(most, raised), most, raised)


@routine("|x|, for x in two's complement.")
def magnitude(x: Word) -> Word:
    negative = mask(x >> 63).named("negative")
    return (x ^ negative) - negative


@routine("The product modulo 2^64.", native=partial(call, "*"))
def mul_low(a: Word, b: Word) -> Word:
    return mul32(a, b) + ((mul32(a >> 32, b) + mul32(a, b >> 32)) << 32)


@routine("floor(a * b / 2^64).", native=partial(call, "mul128"))
def mul_high(a: Word, b: Word) -> Word:
    left = (mul32(a >> 32, b) + (mul32(a, b) >> 32)).named("left")
    right = (mul32(a, b >> 32) + (left & UINT32_MAX)).named("right")
    return mul32(a >> 32, b >> 32) + (left >> 32) + (right >> 32)


@routine("a * b / 2^64, less something in [0, 3): the lowest product and the carries are left out.")
def mul_top(a: Word, b: Word) -> Word:
    middle = ((mul32(a >> 32, b) >> 32) + (mul32(a, b >> 32) >> 32)).named("middle")
    return mul32(a >> 32, b >> 32) + middle


def _is_short(n: Word) -> Word:
    return mask((n - 64) >> 63)


@routine("floor(a / 2^n), for n < 2^63.", lambda a, n: call("lshr64", a, n & 63) & _is_short(n))
def shift_right(a: Word, n: Word) -> Word:
    note = "On 32-bit processors a 64-bit shift by n branches on n, or calls a helper that does."
    b = select(mask((n >> 5) & 1), a >> 32, a).named("b", note)
    high, s = (b >> 32).named("high"), (n & 31).named("s")
    low = (call("lshr32", b, s) | call("shl32", high << 1, 31 - s)).named("low")
    return ((call("lshr32", high, s) << 32) | low) & _is_short(n)


@routine("a * 2^n modulo 2^64, for n < 64.", native=partial(call, "shl64"))
def shift_left(a: Word, n: Word) -> Word:
    b, s = select(mask(n >> 5), a << 32, a).named("b"), (n & 31).named("s")
    carried = call("lshr32", (b & UINT32_MAX) >> 1, 31 - s)
    high = (call("shl32", b >> 32, s) | carried).named("high")
    return (high << 32) | call("shl32", b, s)


@routine("Table entry i, without an index.")
def pick2(i: Word, a: Word, b: Word) -> Word:
    return select(mask(i & 1), b, a)


@routine("The same, for a table of four entries.")
def pick4(i: Word, a: Word, b: Word, c: Word, d: Word) -> Word:
    return pick2(i >> 1, pick2(i, a, b), pick2(i, c, d))


@routine("Four copies of a 16-bit number.")
def spread(a: Word) -> Word:
    return a | (a << 16) | (a << 32) | (a << 48)


@routine("For four numbers of 15 bits: 0x7fff for each that is at least `start`, and otherwise 0.")
def reaches(u: Word, start: Word) -> Word:
    tops = (((u | spread(0x8000)) - spread(start)) & spread(0x8000)).named("tops")
    return tops - (tops >> 15)


def word_helpers(features: Features) -> list[Routine]:
    """Return all of them, each after those that it calls."""
    low = mul_low.native if mul_low.native and not features.halves else mul_low
    products, shifts = [low, mul_high, mul_top], [shift_right, shift_left]
    return [below, clamp, magnitude, *products, *shifts, pick2, pick4, spread, reaches]


def called(results: Iterable[Operation], helpers: list[Routine]) -> set[str]:
    """Return the operations that the results need. C compilers warn of any other helper."""
    needed = {step.op for step in in_order(results)}
    for helper in reversed(helpers):
        if helper.name in needed:
            needed |= {step.op for step in helper.operations}
    return needed
