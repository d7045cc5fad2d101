"""The public numbers in memory that a summary leaves open, such as a stream cipher's counter or the
position in its buffer. Only a range is known of each, and nothing that ties it to another."""

from collections.abc import Iterable, Mapping, Sequence

from galactics.verify.timing.blocks import Blocks
from galactics.verify.timing.cells import cells_of, level_of, value_of
from galactics.verify.timing.linear import Range, hull
from galactics.verify.timing.values import PUBLIC, Form, Value

Word = tuple[int, int]
"""An address and a size."""
Blanks = Mapping[Word, Range]

_PATIENCE = 4
_WIDEST = 1 << 12  # A number with more values than this is no index, and may as well be any.


def offsets(words: Iterable[Word], start: int, length: int) -> list[int]:
    """Of the words' bytes in a run of cells."""
    return [
        k for at, size in words for k in range(at - start, at - start + size) if 0 <= k < length
    ]


def anything(word: Word) -> Range:
    return 0, 256 ** word[1] - 1


def value_in(word: Word, machine: Blocks) -> Value:
    """None unless it is a public number."""
    cells = machine.memory.read(word[0], sum(word))
    return None if level_of(cells, machine) else value_of(cells, word[0], machine)


def are_vague(words: Iterable[Word], machine: Blocks) -> bool:
    """Whether any of them is not known exactly. Otherwise it would be a loss to blur them."""
    return any(type(value_in(word, machine)) is not int for word in words)


def range_of(value: Value, size: int, machine: Blocks) -> Range:
    low, high = machine.bounds(value, 8 * size)
    return (low, high) if high - low < _WIDEST else anything((0, size))


def widened(word: Word, earlier: Sequence[Range], machine: Blocks) -> Range:
    """A range for the word as it is now, and as it was, the latest first. One that keeps growing
    goes on by powers of two."""
    own = range_of(value_in(word, machine), word[1], machine)
    if not earlier or (both := hull(own, earlier[0])) == earlier[0]:
        return earlier[0] if earlier else own
    most = both[1] if len(set(earlier)) < _PATIENCE else 4 << int(both[1]).bit_length()
    return (0, most) if most < min(_WIDEST, anything(word)[1]) else anything(word)


def within(bounds: Range, size: int, machine: Blocks) -> Value:
    """Any number in that range."""
    if bounds == anything((0, size)):
        return PUBLIC[8 * size]
    return (
        int(bounds[0]) if bounds[0] == bounds[1] else Form(((machine.facts.fresh(*bounds), 1),), 0)
    )


def write(blanks: Blanks, machine: Blocks) -> None:
    for (address, size), bounds in blanks.items():
        cells = cells_of(within(bounds, size, machine), address, size, machine.memory)
        machine.memory.write(
            address, [(PUBLIC[8 * size], address, size)] * size if cells[0] is PUBLIC[8] else cells
        )
