"""Checking compiled code on every input: the worst error, and what had no finite error at all."""

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from galactics.core.campaign import Campaign
from galactics.core.errors import Undecided
from galactics.verify.bounds.balls import TINY, arithmetic
from galactics.verify.bounds.enclosure import Enclosure
from galactics.verify.running.building import Executable, build
from galactics.verify.running.journal import Journal, Peak, Size
from galactics.verify.running.oracle import Oracle, listing
from galactics.verify.running.sharding import Failure, Shards
from galactics.verify.running.subject import Subject
from galactics.verify.running.workers import Workers

MAX_INPUTS = 2**40
_LOG_BINS = 9
_LOG_SHORTEST_SHARD = 20
_LOG_LONGEST_SHARD = 28
# An error is resolved once it is known to this many bits.
_RESOLVED = 0.001
_MOST_LISTED = 2**14


@dataclass(frozen=True)
class Exhaustion:
    """`inputs` gave a result, and `skipped` were not tried, because of `faults` around them.

    At the inputs in `infinite` the error's weight is zero, and the result is not exact.
    `enclosure` covers the rest. Its input, `worst`, is the worst of a sample unless `resolved`.
    `curve` has the worst input and log2 of its error, for each of a few hundred stretches.
    """

    inputs: int
    skipped: int
    enclosure: Enclosure
    resolved: bool
    curve: list[tuple[float, float]]
    faults: list[Failure]
    infinite: list[int]
    checks_memory: bool
    worst: int | None


def exhaust(
    subject: Subject,
    oracle: Oracle,
    first: int,
    last: int,
    campaign: Campaign,
    executable: Executable | None = None,
    report: Callable[[Callable[[], Exhaustion]], None] = lambda _: None,
) -> Exhaustion:
    """Every shard is accounted for before this returns a bound; a lost one raises `Undecided`.

    After each shard, `report` is given a function that says what was found so far.
    """
    total = last - first + 1
    if total > MAX_INPUTS:
        raise Undecided(f"{total} inputs are too many to run; the limit is 2^40")
    log_bin = max(total.bit_length() - _LOG_BINS, 0)
    log_shard = min(max(log_bin + 4, _LOG_SHORTEST_SHARD), _LOG_LONGEST_SHARD)
    executable = executable or build(subject)
    identity = f"{executable.identity} {oracle.identity} {first} {last} {log_shard}"
    journal = Journal(campaign.checkpoint, hashlib.sha256(identity.encode()).hexdigest())
    bins, done = _Bins(first, log_bin), 0
    with Workers(executable.image, campaign.scheduler, campaign.jobs) as workers:
        shards = Shards(oracle, workers, journal, min(log_bin, log_shard))

        def found(resolved: bool = True) -> Exhaustion:
            peaks = [bins.peaks[index] for index in sorted(bins.peaks)]
            return Exhaustion(
                done,
                total - done - len(shards.faults),
                _enclosure(peaks, oracle),
                resolved,
                [(float(oracle.shown(p.input)), p.error.log2) for p in peaks if p.error.mantissa],
                sorted(shards.faults),
                sorted(bins.infinite),
                executable.checks_memory,
                max(peaks, key=lambda peak: peak.rank).input if peaks else None,
            )

        for count, peaks in shards.run(first, last, 1 << log_shard):
            bins.add(peaks)
            done += count
            campaign.progress(f"running {subject.symbol} on every input", done, total)
            report(found)
        if done != total and not shards.faults:
            raise Undecided(f"only {done} of {total} inputs were run")
        # Emitted code needs none of this: its proof gives the bound, and its run only confirms it.
        return found(subject.emitted or _resolve(bins, shards, last))


class _Bins:
    """The worst finite error in each stretch of 2^`log_bin` inputs."""

    def __init__(self, first: int, log_bin: int) -> None:
        self.first, self.log_bin = first, log_bin
        self.peaks: dict[int, Peak] = {}
        self.infinite: set[int] = set()

    def add(self, peaks: Iterable[Peak]) -> None:
        for peak in peaks:
            index = (peak.input - self.first) >> self.log_bin
            if peak.error.mantissa == math.inf:
                self.infinite.add(peak.input)
            else:
                self.peaks[index] = self.peaks.get(index, peak).merged(peak)


def _resolve(bins: _Bins, shards: Shards, last: int) -> bool:
    """Find the worst error where it is below what the blocks' references can tell from zero.

    Those results are listed, and judged one by one. Where there are too many for that, a sample
    gives a worse input than noise would, and the bound stays as it is.
    """
    oracle = shards.oracle
    for index, peak in bins.peaks.items():
        error = oracle.judged(peak.input, peak.output, peak.exponent).error
        bins.peaks[index] = peak._replace(error=error)
    worst = max((peak.error for peak in bins.peaks.values()), default=Size.of(0))
    if all(peak.bound.log2 <= worst.log2 + _RESOLVED for peak in bins.peaks.values()):
        return True
    if shards.faults:
        return False
    length = 1 << bins.log_bin
    whole = last - bins.first < _MOST_LISTED
    if whole:
        ranges = [(bins.first, last)]
        bins.peaks.clear()
    else:
        ranges = [(x, x) for x in (*range(bins.first, last, max(length // 2, 1)), last)]
    bins.add(shards.judge([block for ends in ranges for block in listing(*ends)]))
    return whole


def _enclosure(peaks: Sequence[Peak], oracle: Oracle) -> Enclosure:
    if not peaks:
        return Enclosure(math.inf, 0, arithmetic().ball(0), "")
    worst, bound = max(peaks, key=lambda peak: peak.rank), max(peak.bound for peak in peaks)
    if oracle.judged(worst.input, worst.output, worst.exponent).error > bound:
        raise Undecided(f"the block oracle and direct evaluation disagree at {worst.input}")
    attained, _ = oracle.error(worst.input, worst.output, worst.exponent)
    if math.isinf(bound.exponent):  # a run has always reported a number, even for exact code
        return Enclosure(bound.mantissa or TINY, 0, attained, oracle.shown(worst.input))
    return Enclosure(bound.mantissa, int(bound.exponent), attained, oracle.shown(worst.input))
