"""Running compiled code on chosen inputs, where there are too many to run them all."""

import random
from collections.abc import Iterable

import numpy as np

from galactics.core.errors import Undecided
from galactics.verify.running.building import Executable
from galactics.verify.running.oracle import listing
from galactics.verify.running.shard import BLOCK, Fault, Lost, run_shard
from galactics.verify.running.sharding import Failure

SAMPLES = 2048
_MOST_FAULTS = 16


def spread(first: int, last: int, count: int = SAMPLES) -> list[int]:
    """Both ends, the powers of two and their neighbours, and an input from each stretch."""
    draw, total = random.Random(0), last - first + 1
    round_ones = {sign * 2**k + step for k in range(65) for sign in (1, -1) for step in (-1, 0)}
    stretches = {first + (total * k + draw.randrange(total)) // count for k in range(count)}
    return sorted(x for x in {first, last} | round_ones | stretches if first <= x <= last)


def run_inputs(
    executable: Executable, inputs: Iterable[int]
) -> tuple[list[tuple[int, int, int]], list[Failure]]:
    """Each input with its output and exponent. After a hang or many faults, the rest are left."""
    left, faults = list(dict.fromkeys(inputs)), list[Failure]()
    while left:
        job = b"".join(block.record.tobytes() for x in left for block in listing(x, x))
        try:
            outcome = run_shard(executable.image, job)
        except Lost as error:
            raise Undecided(f"the code could not be run: {error}") from None
        if not isinstance(outcome, Fault):
            results = np.frombuffer(outcome, BLOCK)["worst"][:, 0].tolist()
            return [(x, r[2], r[3]) for x, r in zip(left, results, strict=True)], faults
        at = [x % 2**64 for x in left].index(outcome.word)
        faults.append(Failure(left[at], outcome.cause))
        spent = outcome.hung or len(faults) >= _MOST_FAULTS
        # Faults come in stretches, so each one skips further than the last.
        left = left[:at] + ([] if spent else left[at + 2 ** (len(faults) - 1) :])
    return [], faults
