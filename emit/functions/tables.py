"""The numbers that differ from piece to piece, and how the code gets those of its input's piece."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from galactics.core.specs.function import FunctionSpec
from galactics.emit.functions.words import LIMB, Builder, Word, width

MOST_INDEXED = 64
"""The rows of a table that a public input indexes."""
_MOST_INLINE = 400  # numbers that are picked one by one, which is faster than a loop, and longer


@dataclass(frozen=True)
class Column:
    """One that is `stored` stays in the table even if its values are all the same."""

    values: Sequence[int]
    bits: int = 0
    stored: bool = False

    @property
    def width(self) -> int:
        return self.bits or width(min(self.values), max(self.values))


class Table:
    """A secret index reads every row, and keeps one by a mask. A public one reads its row alone.

    `masks`, if the caller has them, say for each row but the first whether the index is below it.
    """

    def __init__(
        self,
        b: Builder,
        columns: Mapping[Hashable, Column],
        index: Word,
        spec: FunctionSpec,
        masks: Sequence[Word] = (),
    ) -> None:
        self.b, self.columns = b, columns
        varying = {k: c for k, c in columns.items() if c.stored or len(set(c.values)) > 1}
        count = max((len(column.values) for column in columns.values()), default=1)
        is_narrow = all(column.width <= 64 and not column.stored for column in varying.values())
        self._masks, self._offsets = list(masks), dict[Hashable, int]()
        public, numbers = bool(spec.public_input), count * len(varying)
        is_short = count <= 2 if spec.optimize == "size" else numbers <= _MOST_INLINE
        if is_narrow and (numbers <= 2 or (is_short and not public)):
            self._masks = self._masks or [b.below(index, k) for k in range(1, count)]
            return
        rows: list[list[int]] = [[] for _ in range(count)]
        for key, column in varying.items():
            self._offsets[key] = len(rows[0])
            for row, value in zip(rows, column.values, strict=True):
                row += [value >> k & 2**LIMB - 1 for k in range(0, column.width, LIMB)]
        op = "indexed" if count == 1 or (public and count <= MOST_INDEXED) else "row"
        self._row = b.make(op, (index,), LIMB * len(rows[0]) or LIMB, (), tuple(map(tuple, rows)))
        self._row.called("row")

    def __getitem__(self, key: Hashable) -> Word:
        b, column = self.b, self.columns[key]
        values, bits = column.values, column.width
        if key in self._offsets:
            return b.make("cell", (self._row,), bits, values, (self._offsets[key], 0))
        picked = b.word(values[-1], bits)
        steps = zip(self._masks, pairwise(values), strict=False)
        for mask, (before, after) in steps:  # a mask is set from the input's row on
            picked = b.add(picked, b.bitwise("and", b.word(before - after, bits), mask), bits)
        return picked.within(min(values), max(values))

    def in_turn(self, key: Hashable, loop: Word) -> Word:
        """In a loop, this stored column and then each of those after it."""
        bits = self.columns[key].width
        return self.b.make("cell", (self._row, loop), bits, (), (self._offsets[key], bits // LIMB))
