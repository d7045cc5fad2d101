"""Whether a wide distribution's samples use all of its values, which no histogram can show."""

import math

import numpy as np

from galactics.verify.statistics.allowance import Allowance
from galactics.verify.statistics.evidence import (
    Evidence,
    Outcome,
    least_of,
    shown,
    two_sided,
    word_of,
)
from galactics.verify.statistics.reading import Integers

_MODULI = (3, 4, 5, 7, 16, 256)
_BITS_OF_A_BYTE = (np.arange(256)[:, None] >> np.arange(8)) & 1


def allowed_repeats(evidence: Evidence, allowance: Allowance) -> float | None:
    """A bound on the mean number of samples that equal an earlier one. None if most may.

    After i samples, the next repeats one with an ideal chance of at most i times the peak. What
    the claim allows is concave in that chance, so its value at the mean i bounds its mean.
    """
    chance = evidence.ideal.peak * (evidence.size - 1) / 2
    if not 0 < chance < 0.5:
        return None
    return evidence.size * float(allowance.most(chance))


def repeats_p_value(count: float, allowed: float) -> float:
    """Chernoff's bound. It holds since each chance is bounded whatever the earlier samples were."""
    if count <= allowed:
        return 1.0
    return math.exp(count - allowed - count * math.log(count / allowed))


def repeats(evidence: Evidence, allowance: Allowance) -> Outcome | None:
    allowed = allowed_repeats(evidence, allowance)
    if allowed is None:
        return None
    repeated = repeated_values(evidence)
    about = f"{allowed:,.0f}" if allowed >= 100 else f"{allowed:.3g}"
    detail = f"{len(repeated):,} samples repeat an earlier one, against at most {about} expected"
    if len(repeated):
        detail += f"; one is {shown(int(repeated[len(repeated) // 2]))}"
    return Outcome(repeats_p_value(len(repeated), allowed), detail)


def repeated_values(evidence: Evidence) -> Integers:
    return np.asarray(evidence.ordered[1:][evidence.ordered[1:] == evidence.ordered[:-1]])


def low_bits(evidence: Evidence, allowance: Allowance) -> Outcome | None:
    """Each bit well below sigma is fair, and each remainder by a small number equally likely.

    A sum over every m-th term of a sequence with one peak is within that peak of an m-th of the
    whole sum. For bit j the terms are blocks of 2^j values. Magnitudes are tested too, since a
    random sign makes a stuck bit look fair in two's complement.
    """
    peak = evidence.ideal.peak
    width = math.floor(-math.log2(peak)) - 3
    if width < 1:
        return None
    events = []
    for values, form in ((evidence.values, "set"), (np.abs(evidence.values), "set in magnitude")):
        for bit, count in enumerate(_bit_counts(values, width)):
            events.append((count, 0.5, peak * 2**bit, f"have bit {bit} {form}"))
    remainders = (evidence.values % math.lcm(*_MODULI)).astype(np.int64)
    for modulus in (each for each in _MODULI if each * peak < 0.5):
        for remainder, count in enumerate(np.bincount(remainders % modulus, minlength=modulus)):
            events.append((count, 1 / modulus, peak, f"are {remainder} modulo {modulus}"))
    counts, masses, margins, places = (np.array(column) for column in zip(*events, strict=True))
    least, most = allowance.least(masses - margins), allowance.most(masses + margins)
    k, p_value = least_of(two_sided(counts, evidence.size, least, most))
    expected = evidence.size * masses[k]
    detail = f"{counts[k]:,} samples {places[k]}, against about {expected:,.0f} expected"
    return Outcome(p_value, detail)


def _bit_counts(values: Integers, width: int) -> list[int]:
    counts: list[int] = []
    for index in range(math.ceil(width / 64)):
        columns = word_of(values, index).astype("<u8").view(np.uint8).reshape(-1, 8).T
        for column in columns[: math.ceil((width - len(counts)) / 8)]:
            counts += (np.bincount(column, minlength=256) @ _BITS_OF_A_BYTE).tolist()
    return counts[:width]
