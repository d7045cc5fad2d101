"""What the readers of tables in C and in Rust share: the result, and how a name picks an object."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from galactics.core.claims.table import MAX_NUMBERS, Rows
from galactics.core.errors import BadInput


@dataclass(frozen=True)
class SourceTable:
    """`name` is qualified, and `place` is its file and line. `doubt` says why the program may come
    to see other values than these, which it starts with."""

    name: str
    place: str
    rows: Rows
    doubt: str = ""


def as_rows(rows: Iterable[Sequence[int]]) -> Rows:
    """A row of several numbers is one of limbs."""
    return tuple(row[0] if len(row) == 1 else tuple(row) for row in rows)


def check_size(name: str, numbers: int) -> None:
    if not numbers:
        raise BadInput(f"{name} is empty")
    if numbers > MAX_NUMBERS:
        raise BadInput(f"{name} has more than the limit of {MAX_NUMBERS} numbers")


def is_named(name: str, symbol: str) -> bool:
    """Whether the symbol is the qualified name, or an end of it."""
    return name == symbol or name.endswith(f"::{symbol}")


def not_one(symbol: str, file: str, objects: Sequence[tuple[str, str]]) -> BadInput:
    """`objects` are the qualified names and the places of all that the symbol's last part names."""
    matching = [each for each in objects if is_named(each[0], symbol)]
    listed = " and ".join(f"{name} at {place}" for name, place in (matching or objects)[:8])
    if not objects:
        return BadInput(f"no table {symbol} is defined in {file}, as it is compiled")
    if not matching:
        return BadInput(f"no table {symbol} is defined in {file}, which has {listed}")
    if len({name for name, _ in matching}) == 1:
        return BadInput(
            f"{symbol} names more than one object: {listed}; rename one, or leave it out"
        )
    return BadInput(f"{symbol} names more than one object: {listed}; give one of these as symbol")
