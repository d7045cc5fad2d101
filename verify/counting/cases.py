"""A narrow value as a list of plain numbers, each with the condition under which it is taken.

A product's diagram is huge in any order of the variables. But what reaches one in a sampler has few
values, so it is worked out for each. See "MultiSE: Multi-Path Symbolic Execution using Value
Summaries", by Sen, Necula, Gong and Choi.
"""

from collections import defaultdict
from collections.abc import Sequence, Sized
from dataclasses import dataclass, field

from oxidd.bcdd import BCDDFunction as Diagram

from galactics.verify.counting.diagrams import Diagrams, Word
from galactics.verify.reading.refusals import OutOfReach

MAX_CASES = 1 << 17


class TooWide(OutOfReach):
    """A value has more than `MAX_CASES` cases."""


@dataclass(eq=False)
class Partition:
    """Exactly one of the `cells` holds for any random bits. `parents` has, for each partition that
    this one refines, the cell of that in which each of these lies."""

    cells: list[Diagram]
    parents: dict["Partition", Sequence[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Cases:
    partition: Partition
    values: Sequence[int]

    def on(self, finer: Partition) -> Sequence[int]:
        if finer is self.partition:
            return self.values
        return [self.values[k] for k in finer.parents[self.partition]]


def split(d: Diagrams, within: Diagram, word: Word) -> list[tuple[Diagram, int]]:
    """Each value that the word takes within a condition, and where it does."""
    if within == d.true and 1 << len({b for b in word if isinstance(b, int)}) > MAX_CASES:
        raise _too_wide()
    masks = defaultdict[Diagram, int](int)  # a sign's copies are one function, and one split
    for k, bit in reversed(list(enumerate(d.placed(word)[0]))):
        masks[bit] |= 1 << k
    masks.pop(d.false, None)
    false = d.false
    parts = [(within, masks.pop(d.true, 0))] * (within != false)
    for bit, mask in masks.items():
        finer, clear = [], ~bit
        for cell, value in parts:
            if (high := cell & bit) == false:
                finer.append((cell, value))
            elif high == cell:
                finer.append((cell, value | mask))
            else:
                finer += [(cell & clear, value), (high, value | mask)]
        check_count(parts := finer)
    return parts


def check_count(parts: Sized) -> None:
    if len(parts) > MAX_CASES:
        raise _too_wide()


def _too_wide() -> TooWide:
    return TooWide(f"a value that would have to be split into more than {MAX_CASES} cases")


def cases_of(d: Diagrams, word: Word) -> Cases:
    cells, values = zip(*split(d, d.true, word), strict=True)
    return Cases(Partition(list(cells)), values)


def word_of(d: Diagrams, cases: Cases, width: int) -> Word:
    groups = defaultdict[int, list[Diagram]](list)
    for cell, value in zip(cases.partition.cells, cases.values, strict=True):
        groups[value].append(cell)
    pairs = [(value, d.any_of(cells)) for value, cells in groups.items()]
    return [d.any_of([cell for value, cell in pairs if value >> k & 1]) for k in range(width)]


def constant_on(d: Diagrams, partition: Partition, word: Word) -> Cases | None:
    """The word's value in each cell, if it has just one."""
    if any(isinstance(bit, int) for bit in word):
        return None
    values, columns = [0] * len(partition.cells), dict[Diagram, list[bool]]()
    for k, bit in enumerate(d.placed(word)[0]):
        if bit not in columns:
            columns[bit] = []
            for cell in partition.cells:
                if (high := cell & bit) not in (cell, d.false):
                    return None
                columns[bit].append(high == cell)
        values = [value | is_set << k for value, is_set in zip(values, columns[bit], strict=True)]
    return Cases(partition, values)


def refinement(d: Diagrams, a: Partition, b: Partition) -> Partition:
    """The coarsest one that is finer than both."""
    numbers = word_of(d, Cases(b, range(len(b.cells))), len(b.cells).bit_length())
    parts: list[tuple[Diagram, int, int]] = []
    for i, cell in enumerate(a.cells):
        parts += [(finer, i, j) for finer, j in split(d, cell, numbers)]
        check_count(parts)
    cells, *owners = zip(*parts, strict=True)
    found = Partition(list(cells))
    for coarse, indices in zip((a, b), owners, strict=True):
        found.parents[coarse] = indices
        found.parents |= {each: [own[k] for k in indices] for each, own in coarse.parents.items()}
    return found


def remainders(d: Diagrams, word: Word, modulus: int, is_signed: bool) -> Cases:
    """By an automaton that reads from the lowest bit up. It has one state for each residue, so its
    diagram is no larger than the modulus times the width."""
    (bits,), residues = d.placed(word), [d.true, *[d.false] * (modulus - 1)]
    for k, bit in enumerate(bits):
        if bit != d.false:
            weight = (-1 if is_signed and k == len(bits) - 1 else 1) * 2**k % modulus
            residues = list(map(bit.ite, residues[-weight:] + residues[:-weight], residues))
    parts = [(cell, r) for r, cell in enumerate(residues)]
    if is_signed:  # C's remainder has the sign of the dividend
        negative = [(cell & bits[-1], (r - modulus) % 2 ** len(bits)) for cell, r in parts[1:]]
        parts = [parts[0], *((cell & ~bits[-1], r) for cell, r in parts[1:]), *negative]
    cells, values = zip(*(part for part in parts if part[0] != d.false), strict=True)
    return Cases(Partition(list(cells)), values)
