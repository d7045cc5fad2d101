"""Samples beside the distribution that they are said to have, and what a test finds in them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from galactics.verify.statistics.ideal import Floats, Ideal, Listed
from galactics.verify.statistics.reading import WORD_LIMIT, Integers

Counts = NDArray[np.int64]

MAX_CELLS = 4096
_SAMPLES_IN_A_CELL = 64
_RAREST_CELL = 26  # in bits: beyond what the most samples reach


@dataclass(frozen=True)
class Outcome:
    """A sampler that meets the claim gives a `p_value` of at most p with a chance of at most p.

    `value` is where the test points, and `ratio` the observed over the expected count there.
    """

    p_value: float
    detail: str
    value: int | None = None
    ratio: float | None = None


class Evidence:
    """The integers are cut into cells at `edges`, with ideal `masses` and observed `counts`.

    The cells are about equally likely, and finer in the tails. They depend on the number of
    samples and never on their values, as the tests' bounds require.
    """

    def __init__(self, values: Integers, ideal: Ideal) -> None:
        self.values, self.ideal, self.size = values, ideal, len(values)
        if values.dtype == object:  # Python sorts its own integers faster than numpy does.
            self.ordered = np.array(sorted(values.tolist()), dtype=object)
        else:
            self.ordered = np.sort(values)
        self.smallest, self.largest = int(self.ordered[0]), int(self.ordered[-1])
        self.edges = cell_edges(ideal, min(max(self.size // _SAMPLES_IN_A_CELL, 16), MAX_CELLS))
        self.positions = middles(self.edges)
        self.masses, self.counts = ideal.masses(self.edges), self.counted(self.edges)

    def counted(self, edges: Sequence[int]) -> Counts:
        """The samples in the cells of `Ideal.masses`."""
        if self.ordered.dtype != object:
            edges = [min(max(edge, -WORD_LIMIT), WORD_LIMIT) for edge in edges]
        ranks = np.searchsorted(self.ordered, np.array(edges, dtype=self.ordered.dtype))
        return np.diff(ranks, prepend=0, append=self.size)

    @cached_property
    def words(self) -> NDArray[np.uint64]:
        """The low 64 bits of each sample, in two's complement."""
        return word_of(self.values, 0)

    def span(self, start: int, stop: int) -> tuple[str, int]:
        """The cells from `start` to before `stop` in words, and a value among them."""
        if start == 0:
            last = self.edges[min(stop, len(self.edges)) - 1] - 1
            return f"at or below {last}", last
        first = self.edges[start - 1]
        if stop > len(self.edges):
            return f"at or above {first}", first
        last = self.edges[stop - 1] - 1
        if first == last:
            return f"equal to {first}", first
        return f"from {first} to {last}", (first + last) // 2

    def compared(
        self, p_value: float, count: int, mass: float, place: str, value: int | None
    ) -> Outcome:
        """The outcome of a test that counted the samples in one place."""
        expected = self.size * float(mass)
        ratio = int(count) / expected if expected > 1e-290 else None
        about = f"{expected:,.0f}" if expected >= 100 else f"{expected:.3g}"
        verb = "sample is" if count == 1 else "samples are"
        return Outcome(p_value, f"{count:,} {verb} {place}, against {about} expected", value, ratio)


def word_of(values: Integers, index: int) -> NDArray[np.uint64]:
    """Bits 64 `index` and up of each value, in two's complement."""
    if values.dtype == object:
        return np.asarray((values >> 64 * index) & (2**64 - 1)).astype(np.uint64)
    return (values >> min(64 * index, 63)).astype(np.uint64)


def shown(value: int) -> str:
    """A sample may be far too long for a sentence."""
    if value.bit_length() <= 256:
        return str(value)
    return f"about {'-' if value < 0 else ''}2^{math.log2(abs(value)):.0f}"


def two_sided(counts: ArrayLike, trials: ArrayLike, least: ArrayLike, most: ArrayLike) -> Floats:
    """Exact p-values of binomial counts, whose chances may be anything from `least` to `most`."""
    too_few = stats.binom.cdf(counts, trials, least)
    return np.asarray(np.minimum(1, 2 * np.minimum(too_few, too_many(counts, trials, most))))


def too_many(counts: ArrayLike, trials: ArrayLike, most: ArrayLike) -> Floats:
    return np.asarray(stats.binom.sf(np.asarray(counts) - 1, trials, most))


def least_of(p_values: Floats, surprise: ArrayLike = 0) -> tuple[int, float]:
    """The place of the least p-value, and that value corrected for their number (Bonferroni).

    Several may underflow to zero, and `surprise` then says which to name.
    """
    tied = p_values == p_values.min()
    place = int(np.argmax(np.where(tied, surprise, -np.inf)))
    return place, min(1.0, float(p_values[place]) * len(p_values))


def worst_of(outcomes: Sequence[Outcome]) -> Outcome:
    place, p_value = least_of(np.array([each.p_value for each in outcomes]))
    worst = outcomes[place]
    return Outcome(p_value, worst.detail, worst.value, worst.ratio)


def middles(edges: Sequence[int]) -> Floats:
    """The middle of each cell, as a distance from the first edge. The two outer cells have no
    middle, and stand at their inner ends."""
    offsets = np.array([float(edge - edges[0]) for edge in edges])
    return np.concatenate([[-1], (offsets[:-1] + offsets[1:] - 1) / 2, offsets[-1:]])


def cell_edges(ideal: Ideal, cells: int) -> list[int]:
    tail = 2.0 ** -np.arange(math.log2(cells) + 0.5, _RAREST_CELL, 0.5)
    edges = set(ideal.quantiles(np.concatenate([tail, np.arange(1, cells) / cells, 1 - tail])))
    if isinstance(ideal, Listed):
        # A value that is as likely as a whole cell gets one to itself.
        edges |= {z + 1 for z in edges if ideal.probabilities[z - ideal.first] * cells >= 1}
        edges.add(ideal.quantiles(1 - tail[-1:])[0] + 1)
    return sorted(edges)
