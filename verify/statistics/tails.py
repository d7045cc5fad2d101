"""The ends of the distribution: values that never come, come too often, or cannot come at all."""

import numpy as np
from scipy import stats

from galactics.verify.statistics.allowance import Allowance
from galactics.verify.statistics.evidence import (
    Evidence,
    Outcome,
    least_of,
    shown,
    too_many,
    worst_of,
)

CUTS = 3  # above, below, or both
_TAIL_MASS = 0.02


def support(evidence: Evidence, allowance: Allowance) -> Outcome | None:
    least, most = evidence.ideal.least, evidence.ideal.most
    if least is None:
        return None
    stop = max(evidence.largest, least) + 1 if most is None else most + 1
    below, _, above = evidence.counted([least, stop])
    place = f"below {least}" if most is None else f"outside [{least}, {most}]"
    if not below + above:
        return Outcome(1.0, f"no sample is {place}")
    index = int(np.argmax((evidence.values < least) | (evidence.values >= stop)))
    value = int(evidence.values[index])
    p_value = float(too_many(below + above, evidence.size, allowance.outside))
    verb = "sample is" if below + above == 1 else "samples are"
    detail = f"{below + above:,} {verb} {place}; sample {index + 1:,} is {shown(value)}"
    return Outcome(p_value, detail, value)


def cut_tail(evidence: Evidence, allowance: Allowance) -> Outcome:
    """The chance that the most extreme sample is no further out than it is."""
    ideal, low, high = evidence.ideal, evidence.smallest, evidence.largest
    below, _, above = ideal.masses([low, high + 1])
    gaps = [(above, f"above {shown(high)}", high + 1), (below, f"below {shown(low)}", low - 1)]
    if ideal.mirror is not None:
        # The two ends count together only at one distance, so that there is one statistic.
        high = max(high, ideal.mirror - low)
        low = ideal.mirror - high
        below, _, above = ideal.masses([low, high + 1])
        gaps.insert(0, (below + above, f"outside [{shown(low)}, {shown(high)}]", high + 1))
    p_values = stats.binom.cdf(0, evidence.size, allowance.least([gap[0] for gap in gaps]))
    k, p_value = least_of(p_values, [gap[0] for gap in gaps])
    return evidence.compared(p_value, 0, *gaps[k])


def heavy_tail(evidence: Evidence, allowance: Allowance) -> Outcome:
    """One sample that is too far out, or too many beyond some edge."""
    low, high, size = evidence.smallest, evidence.largest, evidence.size
    outcomes = []
    for value, edge, side, words in ((high, high, 1, "above"), (low, low + 1, 0, "below")):
        mass, count = evidence.ideal.masses([edge])[side], evidence.counted([edge])[side]
        p_value = float(too_many(1, size, allowance.most(mass)))
        place = f"at or {words} {shown(value)}"
        outcomes.append(evidence.compared(p_value, count, mass, place, value))
    for step in (1, -1):
        masses, counts = np.cumsum(evidence.masses[::step]), np.cumsum(evidence.counts[::step])
        rare = max(int(np.sum(masses <= _TAIL_MASS)), 1)
        k, p_value = least_of(too_many(counts[:rare], size, allowance.most(masses[:rare])))
        span = (0, k + 1) if step == 1 else (len(masses) - 1 - k, len(masses))
        outcomes.append(evidence.compared(p_value, counts[k], masses[k], *evidence.span(*span)))
    return worst_of(outcomes)
