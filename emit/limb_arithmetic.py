"""Numbers in several words: sums of products in limbs, and bits that lie across words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add, or_
from typing import NamedTuple

from galactics.core.distributions.limb_envelope import LIMB_BITS, to_limbs
from galactics.emit import helpers as h
from galactics.emit.words import Word

LIMB_MASK = 2**LIMB_BITS - 1


class Limb(NamedTuple):
    """A word of at most `most`, which counts 2^(LIMB_BITS * `column`) times."""

    word: Word
    column: int
    most: int


class Bits(NamedTuple):
    """A word of so many bits, whose lowest stands at `low` in a longer number."""

    word: Word
    low: int
    width: int


def literal(value: int) -> Word:
    return Word("constant", (), value=value)


def constant_limbs(value: int, count: int) -> list[Limb]:
    """Those that are not zero, out of so many."""
    digits = to_limbs(value, count)
    return [Limb(literal(digit), k, digit) for k, digit in enumerate(digits) if digit]


def products(pairs: Iterable[tuple[Limb, Limb]]) -> list[Limb]:
    """Those down to column -1. Each one further down is less than a unit of column 0."""
    return [
        Limb(h.mul32(a.word, b.word), a.column + b.column, a.most * b.most)
        for a, b in pairs
        if a.column + b.column >= -1
    ]


def carried(terms: Sequence[Limb], name: str, count: int = 0) -> list[Limb]:
    """Their sum, rounded down to column 0. It has `count` limbs, or else as few as a 32-bit
    multiplier can take. Each but the top one is below 2^LIMB_BITS."""
    columns = defaultdict[int, list[Limb]](list)
    for term in terms:
        columns[term.column].append(term)
    limbs, column, last = list[Limb](), min(*columns, 0), max(columns)
    while True:
        parts = columns[column]
        total, most = reduce(add, (part.word for part in parts)), sum(part.most for part in parts)
        is_top = column == count - 1 if count else column >= max(last, 0) and most < 2**32
        if is_top:
            return [*limbs, Limb(named(total, f"{name}_{column}"), column, most)]
        if column >= 0:
            total = named(total, f"{name}_sum{column}")
            low = (total & LIMB_MASK).named(f"{name}_{column}")
            limbs.append(Limb(low, column, min(most, LIMB_MASK)))
        column += 1
        columns[column].append(Limb(total >> LIMB_BITS, column, most >> LIMB_BITS))


def named(word: Word, name: str) -> Word:
    """A variable keeps the name that it has, and a number needs none."""
    return word if word.name or word.op == "constant" else word.named(name)


def taken(pieces: Iterable[Bits], low: int, width: int) -> Word:
    """So many bits of a number, from `low` up. Those that no piece has are zero."""
    parts = []
    for word, start, size in pieces:
        if start >= low + width or start + size <= low:
            continue
        part = word if start == low else word << start - low if start > low else word >> low - start
        parts.append(part & 2**width - 1 if start + size > low + width and width < 64 else part)
    return reduce(or_, parts) if parts else literal(0)


def clipped(pieces: Iterable[Bits], low: int, width: int) -> list[Bits]:
    """Those bits of a number alone, as a number of their own."""
    found = []
    for piece in pieces:
        first, end = max(piece.low, low), min(piece.low + piece.width, low + width)
        if first < end:
            found.append(Bits(taken([piece], first, end - first), first - low, end - first))
    return found


def shifted_down(words: Sequence[Word], amount: Word, name: str, lanes: bool) -> list[Word]:
    """A number, lowest word first, over 2^amount. The amount is taken modulo the least power of
    two that is not below the number's bits. A word that is a constant must be zero."""
    near = (amount & 63).named(f"{name}_shift")
    moved = []
    for k, word in enumerate(words):
        parts = [] if word.op == "constant" else [h.shift_right(word, near)]
        if k + 1 < len(words) and words[k + 1].op != "constant":
            parts.append(h.shift_left(words[k + 1] << 1, 63 - near))
        moved.append(reduce(or_, parts or [word]).named(f"{name}{k}"))
    for level in range((len(words) - 1).bit_length()):
        step = 1 << level
        is_far = h.mask((amount >> 6 + level) & 1, lanes).named(f"{name}_by{64 * step}")
        for k, word in enumerate(moved):
            has_source = k + step < len(moved)
            chosen = h.select(is_far, moved[k + step], word) if has_source else word & ~is_far
            moved[k] = chosen.named(f"{name}{k}_by{64 * step}")
    return moved
