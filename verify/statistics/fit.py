"""Whether values and ranges of values come as often as they should."""

import numpy as np
from scipy import special, stats

from galactics.verify.statistics.allowance import TINY, Allowance
from galactics.verify.statistics.evidence import (
    Counts,
    Evidence,
    Outcome,
    least_of,
    two_sided,
    worst_of,
)
from galactics.verify.statistics.ideal import Floats, Listed

_BAND_LEVELS = np.array([0.6, 0.7, 0.8, 0.9, 0.97, 0.99, 0.999, 0.9999])


def zero(evidence: Evidence, allowance: Allowance) -> Outcome | None:
    """Zero has a test to itself, since a sign that is put on a magnitude so often doubles it."""
    mass = evidence.ideal.probability(0)
    if not mass:
        return None
    count = evidence.counted([0, 1])[1]
    p_value = two_sided(count, evidence.size, allowance.least(mass), allowance.most(mass))
    return evidence.compared(float(p_value), count, mass, "equal to 0", 0)


def goodness_of_fit(evidence: Evidence, allowance: Allowance) -> Outcome:
    """A fault may be in one value, in one range, or spread thinly over all of them."""
    levels = _levels(evidence)
    outcomes = [_ranges(evidence, allowance, levels)]
    if isinstance(evidence.ideal, Listed):
        outcomes.insert(0, _single_values(evidence, evidence.ideal, allowance))
    local = worst_of(outcomes)
    detail = f"the counts are uneven as a whole; at worst, {local.detail}"
    spread = Outcome(_chi_square(levels, allowance), detail, local.value, local.ratio)
    return worst_of([local, spread])


def symmetry(evidence: Evidence, allowance: Allowance) -> Outcome | None:
    """Of the samples beyond some distance from the centre, each side must have its share."""
    ideal, mirror = evidence.ideal, evidence.ideal.mirror
    if mirror is None:
        return None
    nearest = mirror // 2 + 1
    starts = sorted({nearest, *(max(z, nearest) for z in ideal.quantiles(_BAND_LEVELS))})
    pairs = [[mirror - start + 1, start] for start in starts]
    below, _, above = np.array([evidence.counted(pair) for pair in pairs]).T
    mass_below, _, mass_above = np.array([ideal.masses(pair) for pair in pairs]).T
    shares = allowance.shares(mass_above, mass_below)
    k, p_value = least_of(two_sided(above, above + below, *shares))
    detail = (
        f"{above[k]:,} samples are at or above {starts[k]} and {below[k]:,} at or below "
        f"{mirror - starts[k]}, against {evidence.size * mass_above[k]:,.0f} and "
        f"{evidence.size * mass_below[k]:,.0f} expected"
    )
    expected = evidence.size * float(mass_above[k])
    ratio = int(above[k]) / expected if expected > 1e-290 else None
    return Outcome(p_value, detail, starts[k], ratio)


def _levels(evidence: Evidence) -> list[tuple[Counts, Floats]]:
    """The cells, then their pairs, and so on up to two halves. Empty cells pad an odd level."""
    counts, masses, levels = evidence.counts, evidence.masses, []
    while len(counts) > 1:
        padding = (0, len(counts) % 2)
        counts, masses = np.pad(counts, padding), np.pad(masses, padding)
        levels.append((counts, masses))
        counts, masses = counts[::2] + counts[1::2], masses[::2] + masses[1::2]
    return levels


def _worst_count(
    counts: Counts, masses: Floats, size: int, allowance: Allowance
) -> tuple[int, float]:
    p_values = two_sided(counts, size, allowance.least(masses), allowance.most(masses))
    return least_of(p_values, special.kl_div(counts, np.maximum(size * masses, TINY)))


def _single_values(evidence: Evidence, ideal: Listed, allowance: Allowance) -> Outcome:
    first, stop = evidence.edges[0], evidence.edges[-1]
    counts = evidence.counted(range(first, stop + 1))[1:-1]
    masses = ideal.probabilities[first - ideal.first : stop - ideal.first]
    k, p_value = _worst_count(counts, masses, evidence.size, allowance)
    return evidence.compared(p_value, counts[k], masses[k], f"equal to {first + k}", first + k)


def _ranges(
    evidence: Evidence, allowance: Allowance, levels: list[tuple[Counts, Floats]]
) -> Outcome:
    spans = [
        (k << height, (k + 1) << height)
        for height, (counts, _) in enumerate(levels)
        for k in range(len(counts))
    ]
    counts, masses = (np.concatenate(column) for column in zip(*levels, strict=True))
    real = np.flatnonzero([start < len(evidence.counts) for start, _ in spans])
    place, p_value = _worst_count(counts[real], masses[real], evidence.size, allowance)
    k = real[place]
    return evidence.compared(p_value, counts[k], masses[k], *evidence.span(*spans[k]))


def _chi_square(levels: list[tuple[Counts, Floats]], allowance: Allowance) -> float:
    """A chi-square test that needs no approximation, at each fineness of the cells.

    Given how many samples a range has, those in its left part are binomial. The exact p-value of
    that split, turned into a squared normal score, is stochastically at most a chi-square of one
    degree, whatever the coarser splits were. So the sum over m splits is at most one of m degrees.
    Pearson's statistic has no such bound: one sample in a rare cell makes it huge.
    """
    total, degrees, p_values = 0.0, 0, []
    for counts, masses in reversed(levels):
        real = (masses[::2] > 0) & (masses[1::2] > 0)
        left, right = counts[::2][real], counts[1::2][real]
        shares = allowance.shares(masses[::2][real], masses[1::2][real])
        splits = np.maximum(two_sided(left, left + right, *shares), TINY)
        total += float(np.sum(special.ndtri(splits / 2) ** 2))
        degrees += len(splits)
        p_values.append(stats.chi2.sf(total, degrees) if degrees else 1.0)
    return least_of(np.array(p_values))[1]
