"""What stays the same of a variable's address, wherever a linker and a loader put the files.

The files are analysed at one set of addresses, and the program that ships has others. A section of
an object moves as a whole and keeps its alignment, and so does a shared library. Anything else that
is computed from such an address must count as unknown.
"""

from bisect import bisect
from collections.abc import Callable, Iterable
from typing import NamedTuple

SLACK = 4096
"""A compiler may fold a constant of an index into an array's address, and so a number that is this
near to the array may stand for it."""


class Piece(NamedTuple):
    """Addresses that move together. `stop`, which is just past its last byte, is one of them."""

    start: int
    stop: int
    alignment: int


class Placing:
    """No movable address lies outside `span`. Code is left out: jumps need every bit of it."""

    def __init__(self, pieces: Iterable[Piece], is_code: Callable[[int], bool]) -> None:
        self._pieces, self._is_code = sorted(pieces), is_code
        ends = [end for piece in self._pieces for end in piece[:2]]
        self.span = range(min(ends) - SLACK, max(ends) + SLACK) if ends else range(0)

    def _near(self, number: int) -> list[Piece]:
        k = bisect(self._pieces, number, key=lambda piece: piece.start)
        return self._pieces[max(k - 2, 0) : k + 1]

    def _holding(self, number: int) -> list[Piece]:
        return [piece for piece in self._near(number) if piece.start <= number <= piece.stop]

    def moves(self, number: int) -> bool:
        return (
            number in self.span
            and any(each.start - SLACK <= number < each.stop + SLACK for each in self._near(number))
            and not self._is_code(number)
        )

    def is_within(self, number: int) -> bool:
        return any(piece.start < number < piece.stop for piece in self._near(number))

    def alignment(self, number: int) -> int:
        """A power of two that divides whatever distance the address moves by."""
        if not self.moves(number):
            return 1 << 64
        return min((piece.alignment for piece in self._holding(number)), default=1)

    def are_together(self, a: int, b: int) -> bool:
        """Whether their distance is the same in every program. Where one piece ends and the next
        begins, it is not known which of the two is meant."""
        if not self.moves(a) or not self.moves(b):
            return self.moves(a) == self.moves(b)
        return a == b or (len(own := self._holding(a)) == 1 and own == self._holding(b))
