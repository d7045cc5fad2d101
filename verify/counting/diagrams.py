"""Conditions on a sampler's random bits, as binary decision diagrams.

The size of a diagram depends on the order of its variables. A random bit gets its place only when
arithmetic first touches it, below all that have one. So a row comes before the uniform with which
its weight is compared, and a word that was put together from bytes is ordered as a number.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import or_

from gmpy2 import mpq
from oxidd.bcdd import BCDDFunction as Diagram
from oxidd.bcdd import BCDDManager

from galactics.core.programs.program import Operation

MAX_NODES = 1 << 24
_CACHE_ENTRIES = 1 << 20
_MANY = 100
_STRIDE = 128  # no input is wider

Bit = Diagram | int
"""A function of the random bits, or the number of one random bit."""
Word = Sequence[Bit]
"""The lowest bit comes first."""
Assignment = dict[int, bool]
"""Of some random bits, by their numbers."""


def bits_of(x: Operation) -> range:
    """The numbers of an input's bits."""
    return range(_STRIDE * x.value, _STRIDE * x.value + x.width)


class Diagrams:
    def __init__(self) -> None:
        self._manager = BCDDManager(MAX_NODES, _CACHE_ENTRIES, 1)
        self.false, self.true = self._manager.false(), self._manager.true()
        self._variables: dict[int, Diagram] = {}
        self._order: list[int] = []
        self._supports: dict[Diagram, int] = {self.false: 0, self.true: 0}
        self._ranks: dict[int, int] = {}

    def constant(self, value: int, width: int) -> list[Diagram]:
        return [self.true if value >> k & 1 else self.false for k in range(width)]

    def value(self, word: Word) -> int | None:
        """None unless it is constant."""
        if not all(bit in (self.false, self.true) for bit in word):
            return None
        return sum((bit == self.true) << k for k, bit in enumerate(word))

    def placed(self, *words: Word) -> list[list[Diagram]]:
        """New bits are placed from the most significant down, with those of the words in turn."""
        for column in reversed(list(zip(*words, strict=True))):
            for bit in column:
                if isinstance(bit, int) and bit not in self._variables:
                    self._variables[bit] = self._manager.var(self._manager.add_vars(1)[0])
                    self._order.append(bit)
        known = self._variables
        return [[known[bit] if isinstance(bit, int) else bit for bit in word] for word in words]

    def any_of(self, conditions: Sequence[Diagram]) -> Diagram:
        """In a balanced tree, so that most of the diagrams on the way are small."""
        while len(conditions) > 1:
            pairs = map(or_, conditions[::2], conditions[1::2])
            conditions = [*pairs, *conditions[len(conditions) & ~1 :]]
        return conditions[0] if conditions else self.false

    def probabilities(self, conditions: Sequence[Diagram]) -> list[mpq]:
        """The library is the faster for each node. But the residues of a remainder are large and
        share their nodes, so those are better counted together."""
        count = len(self._order)
        known = {self.false: 0, self.true: 1 << count}

        def shared(node: Diagram) -> int:
            if node not in known:
                known[node] = sum(map(shared, _branches(node))) >> 1
            return known[node]

        are_large = len(conditions) > _MANY and conditions[0].node_count() > _MANY**2
        counts = (shared(each) if are_large else each.sat_count(count) for each in conditions)
        return [mpq(each, 1 << count) for each in counts]

    def example(self, condition: Diagram, prefer: Callable[[], bool]) -> Assignment:
        """Bits that meet the condition. Each is as preferred, unless it then could not be met."""
        found = {}
        while (variable := condition.node_var()) is not None:
            high, low = _branches(condition)
            is_set = low == self.false or (high != self.false and prefer())
            found[self._order[variable]], condition = is_set, high if is_set else low
        return found

    def support(self, word: Word) -> int:
        """The random bits on which it truly depends, as a mask. Only whether two such masks meet
        has a meaning."""
        return reduce(or_, map(self._support, word), 0)

    def _support(self, bit: Bit) -> int:
        if isinstance(bit, int):
            return 1 << self._ranks.setdefault(bit, len(self._ranks))
        if (found := self._supports.get(bit)) is None:
            high, low = _branches(bit)
            found = self._support(self._bit_at(bit)) | self._support(high) | self._support(low)
            self._supports[bit] = found
        return found

    def shape(self, words: Iterable[Word]) -> tuple[tuple[object, ...], list[int]]:
        """A description of the words that leaves out which random bits they use, and those bits.

        Words of the same shape are the same functions, each of its own list of bits.
        """
        names: dict[int, int] = {}
        nodes: dict[Bit, int] = {self.false: -1, self.true: -2}
        rows: list[tuple[int, ...]] = []

        def visit(bit: Bit) -> int:
            if (found := nodes.get(bit)) is None:
                if isinstance(bit, int):
                    number, branches = bit, (-2, -1)
                else:
                    high, low = _branches(bit)
                    number, branches = self._bit_at(bit), (visit(high), visit(low))
                rows.append((names.setdefault(number, len(names)), *branches))
                found = nodes[bit] = len(rows)
            return found

        tops = tuple(tuple(map(visit, word)) for word in words)
        return (tops, tuple(rows)), list(names)

    def _bit_at(self, node: Diagram) -> int:
        variable = node.node_var()
        assert variable is not None
        return self._order[variable]


def _branches(node: Diagram) -> tuple[Diagram, Diagram]:
    found = node.cofactors()
    assert found is not None
    return found
