"""Checking a contract on every input, where `exhaustion.py` cannot.

The compiled code writes down its results, a stretch at a time. They are screened as arrays, and
those that may be wrong, or may be the worst, go to an `Observer`.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from galactics.core.campaign import Campaign, cores
from galactics.core.claims.contract import ERROR, Contract
from galactics.core.errors import Undecided
from galactics.core.numbers.domain import Point, Type, negated
from galactics.core.numbers.floats import FloatType
from galactics.core.numbers.integer_terms import NotRational, Ratio, as_ratio, whole
from galactics.verify.bounds.reference import Reference
from galactics.verify.running import screening
from galactics.verify.running.building import Executable
from galactics.verify.running.listing import Array, Failure, column, run_columns, values
from galactics.verify.running.observations import MOST_SHOWN, Observer, Runs
from galactics.verify.running.shard import NOT_FINITE, Fault

_STRETCH = 1 << 18
_ALWAYS_FINISHED = 1 << 24  # past so many inputs, the first stretch that fails is the last
_MOST_JUDGED = 1 << 17  # results that the screen could not settle


@dataclass
class _Stretch:
    """The results that are to be judged for their `errors`, and for `others` of the properties.
    The error of all the rest is at most `bound`, unless the screen `is_refuted` or `is_unsettled`.
    """

    count: int = 0
    fault: Failure | None = None
    errors: dict[Point, int] = field(default_factory=dict)
    others: dict[Point, int] = field(default_factory=dict)
    bound: float = 0.0
    is_refuted: bool = False
    is_unsettled: bool = False


def ratio_of(contract: Contract) -> Ratio | None:
    """An exact contract's function in integers, if it can be had."""
    if contract.is_exact and not any(k.is_float for k in (*contract.domain.types, contract.output)):
        with suppress(NotRational):
            return as_ratio(contract.function / contract.unit, contract.domain.box)
    return None


def is_slow(contract: Contract) -> bool:
    """Whether the screen would need integers of more than 64 bits."""
    if max(kind.bits for kind in (*contract.domain.types, contract.output)) > 64:
        return True
    if (ratio := ratio_of(contract)) is None:
        return contract.modulus is not None
    return not screening.fits_words(ratio.numerator * whole(4))


class Tabulation:
    """`limit` is about the most that the error may be, or None if that is judged elsewhere."""

    def __init__(self, executable: Executable, reference: Reference, limit: float | None) -> None:
        self._executable, self._reference, self._limit = executable, reference, limit
        self._contract, self._domain = reference.contract, reference.domain
        self._ratio, self._stop = ratio_of(self._contract), threading.Event()
        self._screen = screening.Screen(reference)

    def run(self, campaign: Campaign, report: Callable[[Runs], None]) -> Runs:
        runs, total = Runs(checks_memory=self._executable.checks_memory), self._domain.count
        observer, judged = Observer(self._reference, runs), 0
        jobs = campaign.jobs or cores()
        with ThreadPoolExecutor(jobs) as pool:
            try:
                for stretch in self._stretches(pool, jobs):
                    if stretch.fault:
                        runs.faults.append(stretch.fault)
                        return runs
                    judged += len(stretch.errors)
                    if stretch.is_unsettled or judged > _MOST_JUDGED + total // _STRETCH * 16:
                        runs.doubts[ERROR] = "too many results are too close to the claim to judge"
                        return runs
                    observer.judge_errors(stretch.errors)
                    if stretch.is_refuted and ERROR not in runs.violations:
                        raise Undecided("the screen of arrays and direct evaluation disagree")
                    observer.allow(stretch.bound)
                    observer.judge_others(stretch.others)
                    runs.inputs += stretch.count
                    campaign.progress("running every input", runs.inputs, total)
                    report(runs)
                    if runs.violations and _ALWAYS_FINISHED < runs.inputs < total:
                        return runs
            finally:
                self._stop.set()
                pool.shutdown(cancel_futures=True)
        runs.covers = True
        return runs

    def _stretches(self, pool: ThreadPoolExecutor, jobs: int) -> Iterator[_Stretch]:
        pending: deque[Future[_Stretch]] = deque()
        for start in range(0, self._domain.count, _STRETCH):
            pending.append(pool.submit(self._stretch, start))
            if len(pending) > jobs:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)

    def _stretch(self, start: int) -> _Stretch:
        """It runs one input more than its own, for the step to the next stretch."""
        domain, contract = self._domain, self._contract
        rows = np.arange(start, min(start + _STRETCH + 1, domain.count), dtype=np.int64)
        offsets = np.unravel_index(rows, [last - first + 1 for first, last in domain.box])
        table = self._table([first for first, _ in domain.box], offsets)
        stretch = _Stretch(min(_STRETCH, len(rows)), table.fault)
        if table.fault:
            return stretch
        results, suspects = table.results, []
        for _, least, most in contract.limits:
            ends = map(float if isinstance(contract.output, FloatType) else int, (least, most))
            suspects.append(_first((results < next(ends)) | (results > next(ends))))
        for _, is_rising in contract.rising:
            steps = _first(results[1:] < results[:-1] if is_rising else results[1:] > results[:-1])
            suspects += [steps, steps + 1]
        stretch.others = table.listed(np.concatenate([np.zeros(0, int), *suspects]))
        if contract.symmetries:
            self._mirror(table, stretch)
        if self._limit is not None:
            self._screen_errors(table, stretch, self._limit)
        return stretch

    def _mirror(self, table: "_Table", stretch: _Stretch) -> None:
        """Run the negations of those of its inputs that are not negative, where they are inputs."""
        (first,), (last,) = table.point(0), table.point(len(table.results) - 1)
        low, high = max(first, 0), min(last, self._contract.mirrored[1])
        if low > high:
            return
        start = negated(self._domain.types[0], high)
        mirror = self._table([start], (np.arange(high - low, -1, -1),))
        stretch.fault = mirror.fault
        own = table.results[low - first : high - first + 1]
        for name in () if mirror.fault else self._contract.symmetries:
            if name == "even":
                differs = own != mirror.results
            else:  # a sum may wrap around to zero, but then both have one sign
                differs = (own + mirror.results != 0) | (np.sign(own) * np.sign(mirror.results) > 0)
            wrong = _first(differs)
            stretch.others |= table.listed(wrong + (low - first)) | mirror.listed(wrong)

    def _screen_errors(self, table: "_Table", stretch: _Stretch, limit: float) -> None:
        inputs, results, modulus = table.inputs, table.results, self._contract.modulus
        if self._ratio is not None:
            wrong = _first(screening.inexact(self._ratio, modulus, inputs, results))
            stretch.errors, stretch.is_refuted = table.listed(wrong), bool(wrong.size)
            return
        least, most = self._screen.errors(inputs, results)
        if modulus is not None:
            least, most = np.zeros(len(results)), np.full(len(results), np.nan)
        is_open = ~(most <= limit * (1 - 2.0**-30))
        worst = np.argmax(np.nan_to_num(least))
        if least[worst] > limit * (1 + 2.0**-30):  # it fails, so a bound is all that is wanted
            stretch.is_refuted = self._contract.is_exact
            is_open = np.zeros_like(is_open) if stretch.is_refuted else ~np.isfinite(most)
        stretch.is_unsettled = int(is_open.sum()) > _MOST_JUDGED
        if not stretch.is_unsettled:
            stretch.errors = table.listed(np.append(np.flatnonzero(is_open), worst))
            stretch.bound = float(most[~is_open].max(initial=0.0))

    def _table(self, firsts: list[int], offsets: tuple[Array, ...]) -> "_Table":
        types, output = self._domain.types, self._contract.output
        columns = [*map(column, types, firsts, offsets)]
        found = run_columns(self._executable, columns, len(offsets[0]), output, self._stop)
        return _Table(firsts, offsets, [*map(values, types, columns)], output, found)


class _Table:
    """The inputs whose numbers are `firsts` + `offsets`, and their results or their first fault."""

    def __init__(
        self,
        firsts: list[int],
        offsets: tuple[Array, ...],
        inputs: list[Array],
        output: Type,
        found: bytes | Fault,
    ) -> None:
        self._firsts, self._offsets, self._output = firsts, offsets, output
        self.inputs, self.fault = inputs, None
        if isinstance(found, Fault):
            self.fault = Failure(self.point(min(found.word, len(offsets[0]) - 1)), found.cause)
            return
        self._words, self.results = found, values(self._output, found)
        if self._output.is_float and not (is_finite := np.isfinite(self.results)).all():
            self.fault = Failure(self.point(int(is_finite.argmin())), NOT_FINITE)

    def point(self, row: int) -> Point:
        return tuple(
            f + int(each[row]) for f, each in zip(self._firsts, self._offsets, strict=True)
        )

    def listed(self, rows: Array) -> dict[Point, int]:
        """The inputs of these rows, each with the number of its result."""
        size = self._output.bits // 8
        words = {row: self._words[row * size : (row + 1) * size] for row in rows.tolist()}
        return {
            self.point(row): self._output.number(int.from_bytes(word, "little"))
            for row, word in words.items()
        }


def _first(flags: Array) -> Array:
    return np.flatnonzero(flags)[:MOST_SHOWN]
