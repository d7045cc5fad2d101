"""Running compiled code on a table of inputs, as `listing.c` does."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from galactics.core.errors import Undecided
from galactics.core.numbers.domain import Domain, Point, Type
from galactics.verify.running.building import Executable
from galactics.verify.running.shard import NOT_FINITE, Fault, Lost, run_job

Array = NDArray[Any]

_MOST_FAULTS = 16


class Failure(NamedTuple):
    """An input that gave no result."""

    point: Point
    cause: str


def run_columns(
    executable: Executable,
    columns: Sequence[bytes],
    count: int,
    output: Type,
    stop: threading.Event | None = None,
) -> bytes | Fault:
    """Each column has the words of one input. The results come back in the same way."""
    inputs = b"".join(column + bytes(-len(column) % 16) for column in columns)
    try:
        content = run_job(
            executable.image, inputs + bytes(count * output.bits // 8), count, count, stop
        )
    except Lost as error:
        raise Undecided(f"the code could not be run: {error}") from None
    return content if isinstance(content, Fault) else content[len(inputs) :]


def run_points(
    executable: Executable, domain: Domain, output: Type, points: Iterable[Point]
) -> tuple[dict[Point, int], list[Failure]]:
    """Each input with the number of its result. After a hang or many faults, the rest are left."""
    left, faults, size = list(dict.fromkeys(points)), list[Failure](), output.bits // 8
    while left:
        columns = [
            b"".join(kind.word(point[k]).to_bytes(kind.bits // 8, "little") for point in left)
            for k, kind in enumerate(domain.types)
        ]
        found = run_columns(executable, columns, len(left), output)
        if not isinstance(found, Fault):
            words = (
                int.from_bytes(found[k : k + size], "little") for k in range(0, len(found), size)
            )
            results = dict(zip(left, map(output.number, words), strict=True))
            finite = {point: n for point, n in results.items() if output.least <= n <= output.most}
            return finite, faults + [Failure(p, NOT_FINITE) for p in results if p not in finite]
        at = min(found.word, len(left) - 1)
        faults.append(Failure(left[at], found.cause))
        spent = found.hung or len(faults) >= _MOST_FAULTS
        # Faults come in stretches, so each one skips further than the last.
        left = left[:at] + ([] if spent else left[at + 2 ** (len(faults) - 1) :])
    return {}, faults


def column(kind: Type, first: int, offsets: Array) -> bytes:
    """The words of the numbers `first` + `offsets`."""
    low = offsets.astype(np.uint64) + np.uint64(first % 2**64)
    if kind.bits == 128:
        high = np.uint64((first >> 64) % 2**64) + (low < np.uint64(first % 2**64))
        return np.stack([low, high], axis=1).tobytes()
    words = low.astype(f"u{kind.bits // 8}")
    if kind.is_float:
        words ^= (words >> kind.bits - 1) * (2 ** (kind.bits - 1) - 1)
    return words.tobytes()


def values(kind: Type, words: bytes) -> Array:
    """As doubles for a float, and as Python's own integers for 128 bits."""
    letter = "f" if kind.is_float else "i" if kind.signed else "u"
    if kind.bits < 128:
        found = np.frombuffer(words, f"{letter}{kind.bits // 8}")
        return found.astype(np.float64) if kind.is_float else found
    low, high = np.frombuffer(words, "u8")[::2], np.frombuffer(words, f"{letter}8")[1::2]
    joined: Array = high.astype(object) * 2**64 + low.astype(object)
    return joined
