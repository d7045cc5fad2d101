"""Whether each sample is independent of those before it."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from galactics.verify.statistics.allowance import Allowance
from galactics.verify.statistics.evidence import Evidence, Outcome, least_of

LAGS = (*range(1, 9), *(2**k for k in range(4, 13)))
_RUN_BITS = 64
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def serial_correlation(evidence: Evidence, allowance: Allowance) -> Outcome | None:
    """Fisher's exact test, on pairs that share no sample.

    It holds for independent samples of any one distribution, so it needs no allowance. A lag's
    pairs are taken in two sets, which together have them all.
    """
    tables, places = [], []
    for (trait, marks), lag, phase in product(_traits(evidence).items(), LAGS, (0, 1)):
        blocks = (evidence.size - phase * lag) // (2 * lag)
        if blocks < 1:
            continue
        pairs = marks[phase * lag :][: 2 * lag * blocks].reshape(blocks, 2, lag)
        first, second = pairs[:, 0], pairs[:, 1]
        tables.append([first.size, *map(np.count_nonzero, (first, second, first & second))])
        places.append(f"pairs of samples {lag} apart are both {trait}")
    if not tables:
        return None
    pairs, firsts, seconds, both = np.array(tables).T
    expected = firsts * seconds / pairs
    # Too many with the second mark are too few without it, so one tail serves for both.
    is_high = both > expected
    marked = np.where(is_high, pairs - seconds, seconds)
    tails = stats.hypergeom.cdf(np.where(is_high, firsts - both, both), pairs, marked, firsts)
    k, p_value = least_of(np.minimum(1, 2 * tails), np.abs(both - expected))
    return Outcome(p_value, f"{both[k]:,} {places[k]}, against {expected[k]:,.0f} expected")


def cycles(evidence: Evidence, allowance: Allowance) -> Outcome | None:
    """A run of samples that comes twice, as it does when a generator starts again.

    Each sample of the later run must equal a given earlier one, even if the runs overlap. The runs
    are long enough that this has a chance below 2^-64, over all pairs of places.
    """
    peak, size = float(allowance.most(evidence.ideal.peak)), evidence.size
    if peak >= 1:
        return None
    needed = (_RUN_BITS + 2 * math.log2(size)) / -math.log2(peak)
    if 4 * max(needed, 2) > size:
        return None
    hashes, length = evidence.words, 1
    while length < max(needed, 2):
        mixed = hashes[:-length] * _ODD_MULTIPLIER
        mixed = (mixed ^ (mixed >> np.uint64(29))) * _ODD_MULTIPLIER
        hashes, length = (mixed ^ (mixed >> np.uint64(32))) + hashes[length:], 2 * length
    ordered = np.sort(hashes)
    twice = ordered[1:][ordered[1:] == ordered[:-1]]
    if twice.size:
        suspect = hashes[np.argmax(np.isin(hashes, twice))]
        first, second = np.flatnonzero(hashes == suspect)[:2].tolist()
        if np.array_equal(evidence.values[first:][:length], evidence.values[second:][:length]):
            detail = f"the {length} samples from number {first + 1:,} come again at {second + 1:,}"
            return Outcome(size**2 / 2 * peak**length, detail)
    return Outcome(1.0, f"no run of {length} samples comes twice")


def _traits(evidence: Evidence) -> dict[str, NDArray[np.bool_]]:
    """Properties that about half of the samples have."""
    low, median, high = evidence.ideal.quantiles(np.array([0.25, 0.5, 0.75]))
    below, _, above = evidence.ideal.masses([median, median + 1])
    start = median if below > above else median + 1
    values = evidence.values
    return {
        f"at least {start}": values >= start,
        f"outside [{low}, {high}]": (values < low) | (values > high),
        "odd": (evidence.words & np.uint64(1)).astype(np.bool_),
    }
