"""The least faults that so many samples would show, about half of the time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy import stats

from galactics.verify.statistics import granularity, moments, tails
from galactics.verify.statistics.allowance import Allowance
from galactics.verify.statistics.battery import THRESHOLD
from galactics.verify.statistics.evidence import Evidence, too_many
from galactics.verify.statistics.ideal import Bell, ideal_of

_HALVINGS = 12


def visible_faults(evidence: Evidence, allowance: Allowance) -> list[str]:
    """Each is the fault whose expected statistic just fails its test."""
    finders = (_moments, _cut, _zero, _random_bits)
    return [fault for find in finders for fault in find(evidence, allowance)]


def _least(is_seen: Callable[[float], bool], low: float, high: float) -> float | None:
    """The least size of fault that is seen, by bisection of its logarithm."""
    if not is_seen(high):
        return None
    for _ in range(_HALVINGS):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if is_seen(middle) else (middle, high)
    return high


def _percent(part: float) -> str:
    return f"{float(f'{100 * part:.2g}'):,g}%"


def _moments(evidence: Evidence, allowance: Allowance) -> Iterator[str]:
    if not (scores := moments.scores_of(evidence)[:2]):
        return
    bounds = [moments.Chernoff(each, evidence.masses, evidence.size, allowance) for each in scores]
    limits = [bound.critical(THRESHOLD / moments.BOUNDS) for bound in bounds]
    if isinstance(bell := evidence.ideal.shape, Bell):

        def is_seen(excess: float) -> bool:
            masses = ideal_of(replace(bell, sigma=bell.sigma * (1 + excess))).masses(evidence.edges)
            return any(masses @ each >= limit for each, limit in zip(scores, limits, strict=True))

        if excess := _least(is_seen, 1e-4, 4):
            yield f"a sigma {_percent(excess)} too large"
    if limits[0] < scores[0].max():
        yield f"a mean off by {limits[0]:.2g} standard deviations"


def _cut(evidence: Evidence, allowance: Allowance) -> Iterator[str]:
    masses = np.geomspace(1e-8, 0.5, 2048)
    unseen = stats.binom.cdf(0, evidence.size, allowance.least(masses))
    seen = masses[unseen <= THRESHOLD / tails.CUTS]
    seen = seen[seen < 1 - evidence.ideal.peak]
    if not seen.size:
        return
    fault = f"a cut that drops 2^{math.log2(seen[0]):.1f} of the probability"
    bell = evidence.ideal.shape
    # Below this sigma the integers are too coarse for the continuous quantile to say much.
    if isinstance(bell, Bell) and bell.sigma >= 1 and not (bell.is_half and bell.centre):
        fault += f" (at {stats.norm.isf(seen[0] / 2):.1f} sigma)"
    yield fault


def _zero(evidence: Evidence, allowance: Allowance) -> Iterator[str]:
    mass, size = evidence.ideal.probability(0), evidence.size
    if mass * size < 1:
        return
    most = allowance.most(mass)

    def is_seen(excess: float) -> bool:
        count = math.floor(size * min(mass * (1 + excess), 1))
        return bool(2 * too_many(count, size, most) <= THRESHOLD)

    if excess := _least(is_seen, 1e-4, 16):
        yield f"a zero {_percent(excess)} too likely"


def _random_bits(evidence: Evidence, allowance: Allowance) -> Iterator[str]:
    allowed, size = granularity.allowed_repeats(evidence, allowance), evidence.size
    if allowed is None:
        return
    for bits in range(64, 0, -1):
        distinct = -(2**bits) * math.expm1(size * math.log1p(-(2.0**-bits)))
        if granularity.repeats_p_value(round(size - distinct), allowed) <= THRESHOLD:
            yield f"only {bits} random bits in a sample"
            return
