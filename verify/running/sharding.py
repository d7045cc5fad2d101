"""Cutting a range of inputs into shards that can be spread out and resumed, and that may fault."""

import heapq
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from galactics.core.errors import Undecided
from galactics.verify.bounds.balls import UP
from galactics.verify.running.journal import Journal, Peak, Size
from galactics.verify.running.oracle import Block, Oracle
from galactics.verify.running.shard import BLOCK, Fault
from galactics.verify.running.workers import Workers

_MAX_BLOCKS_IN_SHARD = 4096
# Each fault costs a process, and each hang several seconds, so their search has an end.
_MOST_FAULTS = 96
_MOST_HANGS = 2


class Failure(NamedTuple):
    """An input that gave no result."""

    input: int
    cause: str


class _Job(NamedTuple):
    first: int
    last: int
    whole_shard: bool
    blocks: list[Block]
    future: "Future[bytes | Fault]"


class Shards:
    """A fault ends its shard. The ranges on both sides of it are then run, the longest first."""

    def __init__(self, oracle: Oracle, workers: Workers, journal: Journal, log_part: int) -> None:
        self.oracle, self._workers, self._journal = oracle, workers, journal
        self.faults: list[Failure] = []
        self._log_part, self._hangs = log_part, 0
        self._around: list[tuple[int, int, int]] = []

    def run(self, first: int, last: int, length: int) -> Iterator[tuple[int, list[Peak]]]:
        """Peaks with the number of inputs behind them. Only a few shards are in memory at once."""
        pending: deque[_Job] = deque()
        for start in range(first, last + 1, length):
            stop = min(start + length - 1, last)
            if (known := self._journal.get(start)) is not None:
                yield stop - start + 1, known
            elif self._hangs < _MOST_HANGS:
                pending.append(self._submit(start, stop, whole_shard=True))
            while pending and (len(pending) > self._workers.capacity or pending[0].future.done()):
                yield self._collect(pending.popleft())
        while pending:
            yield self._collect(pending.popleft())
        while self._around:
            yield self._collect(self._submit(*heapq.heappop(self._around)[1:], whole_shard=False))

    def judge(self, blocks: Sequence[Block]) -> list[Peak]:
        """Run inputs again that have already given a result."""
        job = b"".join(block.record.tobytes() for block in blocks)
        outcome = self._workers.result(self._workers.submit(job), blocks[0].first)
        if isinstance(outcome, Fault):
            raise Undecided(
                f"the code does not repeat its results: on a second run {outcome.cause}"
            )
        return self._peaks(blocks, outcome)

    def _submit(self, first: int, last: int, whole_shard: bool) -> _Job:
        blocks = []
        for block in self.oracle.blocks(first, last, self._log_part):
            blocks.append(block)
            if len(blocks) > _MAX_BLOCKS_IN_SHARD:
                raise Undecided(
                    f"{self.oracle.problem.name} changes too fast from one input to the next, near "
                    f"{block.first}. Check input_scale."
                )
        job = b"".join(block.record.tobytes() for block in blocks)
        return _Job(first, last, whole_shard, blocks, self._workers.submit(job))

    def _collect(self, job: _Job) -> tuple[int, list[Peak]]:
        outcome = self._workers.result(job.future, job.first)
        if isinstance(outcome, Fault):
            self._go_around(job, outcome)
            return 0, []
        peaks = self._peaks(job.blocks, outcome)
        if job.whole_shard:
            self._journal.add(job.first, peaks)
        return job.last - job.first + 1, peaks

    def _go_around(self, job: _Job, fault: Fault) -> None:
        """Inputs run in order, so those before the fault are known to give a result.

        Those after it are halved, because faults come in stretches, as when a product overflows.
        """
        at = job.first + (fault.word - job.first) % 2**64
        self.faults.append(Failure(at, fault.cause))
        self._hangs += fault.hung
        spent = len(self.faults) >= _MOST_FAULTS or self._hangs >= _MOST_HANGS
        middle = (at + job.last) // 2
        ranges = [(job.first, at - 1)] + [(at + 1, middle), (middle + 1, job.last)] * (not spent)
        for first, last in ranges if at <= job.last else ():
            if first <= last:
                heapq.heappush(self._around, (first - last, first, last))

    def _peaks(self, blocks: Sequence[Block], outcome: bytes) -> list[Peak]:
        peaks = []
        for block, record in zip(blocks, np.frombuffer(outcome, BLOCK), strict=True):
            parts = record["worst"][: 1 << int(record["log_length"] - record["log_part"])]
            for error, word, output, exponent in parts.tolist():
                at = block.first + (word - block.first) % 2**64
                if not error >= 0:
                    raise Undecided(f"the inputs from {block.first} on were not all measured")
                if block.listed:
                    peaks.append(self.oracle.judged(at, output, exponent))
                    continue
                scale = block.scale + block.excess * (output != 0)
                bound = Size.of((error * block.unit + block.slack) * UP, scale)
                peaks.append(Peak(Size.of(error * block.unit, scale), bound, at, output, exponent))
        return peaks
