"""Between values and the cells of memory that hold their bytes."""

from collections.abc import Iterable
from itertools import groupby

from galactics.verify.timing.arithmetic import Arithmetic
from galactics.verify.timing.memory import Below, Memory
from galactics.verify.timing.values import (
    BY_LEVEL,
    DOUBT,
    LOST,
    PUBLIC,
    SECRET,
    Form,
    Opaque,
    Parts,
    Public,
    Test,
    Value,
)

BYTE = PUBLIC[8]


def cells_of(value: Value, address: int, size: int, memory: Memory) -> list[Value]:
    kind = type(value)
    if value is SECRET or value is DOUBT or value is LOST or (kind is int and size == 1):
        return [value] * size
    if kind is Public and value.bits >= 8 * size:
        return [BYTE] * size
    if kind is Parts:
        cells: list[Value] = []
        for piece, length in value.pieces:
            cells += cells_of(piece, address + len(cells), length, memory)
        return cells
    if kind is Form:
        memory.forms.add((address, size))
    return [(PUBLIC[1] if kind is Test else value, address, size)] * size


def value_of(cells: list[Value], address: int, numbers: Arithmetic) -> Value:
    pieces: list[tuple[Value, int]] = []
    for cell, run in groupby(cells):
        size = len(list(run))
        if type(cell) is tuple:
            value, start, length = cell
            if size < length:
                value = numbers.piece(value, 8 * length, 8 * (address - start), 8 * size)
        elif type(cell) is int:
            value = int.from_bytes(bytes([cell]) * size, "little")
        else:
            value = PUBLIC[8 * size] if cell is BYTE else SECRET if type(cell) is Below else cell
        pieces.append((value, size))
        address += size
    return pieces[0][0] if len(pieces) == 1 else numbers.concatenate(pieces)


def level_of(cells: Iterable[Value], numbers: Arithmetic) -> int:
    """The greatest level among the cells."""
    level = 0
    for cell in set(cells):
        if type(cell) is Opaque:
            level = max(level, cell.level)
        elif type(cell) is tuple:
            level = max(level, numbers.level(cell[0]))
        elif type(cell) is Below:
            return SECRET.level
    return level


def byte_of(level: int) -> Value:
    return BY_LEVEL[level] or BYTE


def raised(cells: list[Value], level: int, numbers: Arithmetic) -> list[Value]:
    """Cells that allow both what these do and any byte of that level."""
    if level == SECRET.level:
        return [SECRET] * len(cells)
    table = {cell: byte_of(max(level, level_of([cell], numbers))) for cell in set(cells)}
    if level == 0:
        table |= {cell: cell for cell in table if type(cell) is Below}
    return [table[cell] for cell in cells]
