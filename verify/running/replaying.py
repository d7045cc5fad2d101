"""Running a compiled sampler on recorded bytes, as `replay.c.j2` does."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from galactics.core.errors import Undecided
from galactics.verify.reading.rust_generators import replaced_in_crate
from galactics.verify.running.building import Executable, build
from galactics.verify.running.replacing import Generator, replaced
from galactics.verify.running.shard import Fault, Lost, run_job
from galactics.verify.running.subject import Subject

EXHAUSTED = "it draws more bytes than were recorded"
_PARTS = "listing.c", "replay.c.j2"

Tapes = Sequence[bytes]
"""What the callback gives, and then what each generator does."""


class Replayed(NamedTuple):
    word: int
    bytes_left: int


def build_replay(subject: Subject, generators: Sequence[Generator]) -> Executable:
    if subject.language == "rust":
        return build(subject, parts=_PARTS, crate_texts=replaced_in_crate(generators, subject))
    return build(subject, parts=_PARTS, edit=partial(replaced, generators))


def replay(executable: Executable, rows: Sequence[Tapes]) -> list[Replayed] | Fault:
    """One call of the sampler for each row."""
    width = 2 + 2 * len(rows[0])
    words, at = [len(rows[0])], 8 * (1 + width * len(rows))
    for tapes in rows:
        words += [0, 0]
        for tape in tapes:
            words += [at, at := at + len(tape)]
    content = np.array(words, "u8").tobytes() + b"".join(tape for row in rows for tape in row)
    try:
        found = run_job(executable.image, content, len(rows), len(rows))
    except Lost as error:
        raise Undecided(f"the code could not be run: {error}") from None
    if isinstance(found, Fault):
        return found
    table = np.frombuffer(found, "u8", width * len(rows), 8).reshape(-1, width).tolist()
    return [Replayed(row[0] | row[1] << 64, sum(row[3::2]) - sum(row[2::2])) for row in table]
