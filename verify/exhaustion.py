"""Checking compiled code on every input, in shards that can be spread out and resumed."""

import hashlib
import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from galactics.core.campaign import Campaign
from galactics.core.errors import Undecided
from galactics.verify.balls import UP, arithmetic
from galactics.verify.enclosure import Enclosure
from galactics.verify.journal import Journal, Peak
from galactics.verify.oracle import Block, Oracle
from galactics.verify.shard import BLOCK, Fault
from galactics.verify.subject import Subject, build
from galactics.verify.workers import Workers

MAX_INPUTS = 2**40
_MAX_BLOCKS_IN_SHARD = 4096
_LOG_BINS = 9
_LOG_SHORTEST_SHARD = 20
_LOG_LONGEST_SHARD = 28


@dataclass(frozen=True)
class Exhaustion:
    """`curve` has the worst input and error of each of a few hundred stretches of the inputs."""

    inputs: int
    enclosure: Enclosure
    curve: tuple[tuple[int, float], ...]
    fault: str | None
    checks_memory: bool


def exhaust(
    subject: Subject, oracle: Oracle, first: int, last: int, campaign: Campaign
) -> Exhaustion:
    """Every shard is accounted for before this returns a bound; a lost one raises `Undecided`."""
    total = last - first + 1
    if total > MAX_INPUTS:
        raise Undecided(f"{total} inputs are too many to run; the limit is 2^40")
    log_bin = max(total.bit_length() - _LOG_BINS, 0)
    log_shard = min(max(log_bin + 4, _LOG_SHORTEST_SHARD), _LOG_LONGEST_SHARD)
    executable = build(subject)
    identity = f"{executable.identity} {oracle.identity} {first} {last} {log_shard}"
    journal = Journal(campaign.checkpoint, hashlib.sha256(identity.encode()).hexdigest())
    bins: dict[int, Peak] = {}
    done = 0
    with Workers(executable.image, campaign.scheduler, campaign.jobs) as workers:
        shards = _Shards(oracle, workers, journal, min(log_bin, log_shard))
        for count, outcome in shards.run(first, last, 1 << log_shard):
            if isinstance(outcome, Fault):
                at = first + (outcome.word - first) % 2**64
                nothing = Enclosure(math.inf, 0, arithmetic().ball(0), str(at))
                return Exhaustion(total, nothing, (), outcome.cause, executable.checks_memory)
            for peak in outcome:
                index = (peak.input - first) >> log_bin
                bins[index] = bins[index].merged(peak) if index in bins else peak
            done += count
            campaign.progress(f"running {subject.symbol} on every input", done, total)
    if done != total:
        raise Undecided(f"only {done} of {total} inputs were run")
    peaks = [bins[index] for index in sorted(bins)]
    worst = max(peaks, key=lambda peak: peak.error)
    output = worst.output - (worst.output >> 63 << 64) * subject.output.signed
    attained = oracle.error(worst.input, output, worst.exponent)
    enclosure = Enclosure(max(peak.bound for peak in peaks), 0, attained, str(worst.input))
    if (
        attained.below_abs() > arithmetic().ball(min(enclosure.bound, 1e308))
        and enclosure.is_bounded
    ):
        raise Undecided(f"the block oracle and direct evaluation disagree at {worst.input}")
    curve = tuple((peak.input, peak.error) for peak in peaks)
    return Exhaustion(total, enclosure, curve, None, executable.checks_memory)


@dataclass(frozen=True)
class _Shards:
    oracle: Oracle
    workers: Workers
    journal: Journal
    log_part: int

    def run(self, first: int, last: int, length: int) -> Iterator[tuple[int, list[Peak] | Fault]]:
        """Outcomes with the number of inputs in each. Only a few shards are in memory at once."""
        pending: deque[tuple[int, list[Block], Future[bytes | Fault]]] = deque()
        for start in range(first, last + 1, length):
            stop = min(start + length - 1, last)
            if (known := self.journal.get(start)) is not None:
                yield stop - start + 1, known
                continue
            blocks = self._blocks(start, stop)
            job = b"".join(block.record.tobytes() for block in blocks)
            pending.append((start, blocks, self.workers.submit(job)))
            while pending and (len(pending) > self.workers.capacity or pending[0][2].done()):
                yield self._collect(*pending.popleft())
        while pending:
            yield self._collect(*pending.popleft())

    def _blocks(self, start: int, stop: int) -> list[Block]:
        blocks = []
        for block in self.oracle.blocks(start, stop, self.log_part):
            blocks.append(block)
            if len(blocks) > _MAX_BLOCKS_IN_SHARD:
                raise Undecided(
                    f"{self.oracle.problem.name} changes too fast from one input to the next, near "
                    f"{block.first}. Check input_scale."
                )
        return blocks

    def _collect(
        self, start: int, blocks: list[Block], future: "Future[bytes | Fault]"
    ) -> tuple[int, list[Peak] | Fault]:
        outcome = self.workers.result(future, start)
        if isinstance(outcome, Fault):
            return 0, outcome
        peaks, count = [], 0
        for block, record in zip(blocks, np.frombuffer(outcome, BLOCK), strict=True):
            count += 1 << int(record["log_length"])
            parts = record["worst"][: 1 << int(record["log_length"] - record["log_part"])]
            for error, word, output, exponent in parts.tolist():
                if error < 0:  # a zero of the weight, at which the result is exact
                    error, word = 0.0, block.first
                at = block.first + (word - block.first) % 2**64
                bound = (error * block.unit + block.slack) * UP
                peaks.append(Peak(error * block.unit, bound, at, output, exponent))
        self.journal.add(start, peaks)
        return count, peaks
