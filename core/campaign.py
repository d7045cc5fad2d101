"""How long work is carried out, as opposed to what it is."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from galactics.core.progress import Progress, silent


@dataclass(frozen=True)
class Campaign:
    """Shards run on `jobs` local cores (all, by default), or on the cluster at `scheduler`.

    Finished shards are recorded in `checkpoint`, and skipped when the same work is asked again.
    `exhaust` runs emitted code on every input even past the usual limit of 2^32.

    An audit gives `interim` the best that it knows, as it goes. It plans its work so as to end by
    `deadline`, a time of the monotonic clock, which it sets itself from its time limit.
    """

    scheduler: str | None = None
    checkpoint: Path | None = None
    jobs: int | None = None
    exhaust: bool = False
    progress: Progress = silent
    interim: Callable[[Any], None] = lambda _: None
    deadline: float = math.inf


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
