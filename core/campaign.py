"""How long work is carried out, as opposed to what it is."""

from dataclasses import dataclass
from pathlib import Path

from galactics.core.progress import Progress, silent


@dataclass(frozen=True)
class Campaign:
    """Shards run on `jobs` local cores (all, by default), or on the cluster at `scheduler`.

    Finished shards are recorded in `checkpoint`, and skipped when the same work is asked again.
    `exhaust` runs emitted code on every input even past the usual limit of 2^32.
    """

    scheduler: str | None = None
    checkpoint: Path | None = None
    jobs: int | None = None
    exhaust: bool = False
    progress: Progress = silent
