"""A likely cause of a failure. It is a guess, and has no part in the verdict.

One fault trips several tests: a cut tail lowers the variance, and a small sigma looks like a cut.
So each usual fault is fitted to the counts, and the one that gains most likelihood is named.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from galactics.core.distributions.finite import Uniform
from galactics.verify.statistics.allowance import TINY
from galactics.verify.statistics.evidence import Evidence, Outcome
from galactics.verify.statistics.granularity import repeated_values
from galactics.verify.statistics.ideal import Bell, ideal_of
from galactics.verify.statistics.moments import observed_moments

_LEAST_GAIN = 8
_SAMPLES_TO_INSPECT = 4096
_OF_STRUCTURE = ("cycles", "low bits", "repeats", "serial correlation")
_OF_SHAPE = {
    "heavy tail": "some samples are too far out, as after an overflow or a read past a table's end",
    "cut tail": "the tail is cut: a table is too short, or the uniform has too few bits",
    "goodness of fit": "some probabilities are wrong, as with a mistyped or a coarse table",
    "symmetry": "the sign is biased, or depends on the magnitude",
    "zero": "zero is treated differently from the other values",
    "moments": "the distribution has another shape than the one that is claimed",
}


class Cause(NamedTuple):
    """`test` is the one that shows it best."""

    test: str
    text: str


def likely_cause(evidence: Evidence, failed: Mapping[str, Outcome]) -> Cause:
    """The cause's test is among those that failed."""
    if "support" in failed:
        return Cause("support", _outside(evidence))
    gain, fitted = max(_fits(evidence))
    # Chance alone leaves a loss of half a unit for each cell, give or take this noise.
    cells = len(evidence.counts)
    unexplained = _loss(evidence.counts, evidence.masses) - cells / 2 - 3 * math.sqrt(cells / 2)
    explains = gain >= max(_LEAST_GAIN, 0.7 * unexplained)
    structural = next((name for name in _OF_STRUCTURE if name in failed), None)
    # A gross fault of shape also makes values and runs repeat.
    if explains and (structural is None or gain > evidence.size / 100):
        if fitted.test in failed:
            return fitted
        return Cause(min(failed, key=lambda name: failed[name].p_value), fitted.text)
    if structural:
        return Cause(structural, _structure(evidence, structural))
    name = next(name for name in _OF_SHAPE if name in failed)
    return Cause(name, _OF_SHAPE[name])


def _outside(evidence: Evidence) -> str:
    least, most = evidence.ideal.least or 0, evidence.ideal.most
    if most is None:
        return "the samples have a sign, and a half Gaussian has none"
    if least - 1 <= evidence.smallest and evidence.largest <= most + 1:
        return "a bound is off by one"
    if least < 0 <= evidence.smallest:
        return "negative values were saved as unsigned, or reduced by a modulus"
    return "the sampler has a wider range than the one that is claimed"


def _structure(evidence: Evidence, test: str) -> str:
    if evidence.smallest == evidence.largest:
        return "the sampler always gives the same value"
    if any(np.array_equal(evidence.values, evidence.ordered[::step]) for step in (1, -1)):
        return "the samples are sorted; save them in the order in which they were drawn"
    if test == "cycles":
        return "the generator starts again: a seed is used twice, or a buffer is not refilled"
    if test == "serial correlation":
        return "samples share randomness, or the generator is weak"
    if test == "repeats":
        pairs = evidence.size * (evidence.size - 1) / 2
        distinct = evidence.size - len(repeated_values(evidence))
        # While repeats are rare they come by pairs. Once they are common, every value is seen.
        outputs = pairs / (evidence.size - distinct) if 2 * distinct > evidence.size else distinct
        return f"a sample is made from only about {math.log2(outputs):.0f} random bits"
    magnitudes = [abs(int(value)) for value in evidence.values[:_SAMPLES_TO_INSPECT] if value]
    widths = [each.bit_length() for each in magnitudes]
    significant = max(((each // (each & -each)).bit_length() for each in magnitudes), default=0)
    for bits, kind in ((24, "float"), (53, "double")):
        if significant == bits and sum(width > bits + 1 for width in widths) > len(widths) / 1000:
            # A scaled integer ends in as many zeros when it is small as when it is large.
            is_scaled = min(each & -each for each in magnitudes) >> max(max(widths) - bits, 0)
            if not is_scaled:
                return f"the samples went through a {kind}: none has over {bits} significant bits"
    return "the low bits are not random, as when a narrower sample is scaled up"


def _loss(counts: ArrayLike, masses: ArrayLike) -> float:
    """How much less likely the counts are under these masses than under their own, in nats."""
    expected = np.maximum(np.sum(counts) * np.asarray(masses), TINY)
    return float(np.sum(special.xlogy(counts, counts) - counts * np.log(expected)))


def _fits(evidence: Evidence) -> Iterator[tuple[float, Cause]]:
    """Usual faults, each with the logarithm of the likelihood that it gains over the ideal."""
    ideal, size = evidence.ideal, evidence.size
    kept = ideal.masses([evidence.smallest, evidence.largest + 1])[1]
    is_uniform = isinstance(ideal.shape, Uniform)
    cut = "the range is too short: a bound is off" if is_uniform else _OF_SHAPE["cut tail"]
    # A range that holds next to nothing is in the wrong place, and not merely cut.
    yield (-size * math.log(kept) if kept > 0.4 else 0.0), Cause("cut tail", cut)
    zeros, mass = int(evidence.counted([0, 1])[1]), ideal.probability(0)
    if 0 < mass < 1 and zeros < size:
        odds = zeros / (size - zeros) * (1 - mass) / mass
        yield _loss([zeros, size - zeros], [mass, 1 - mass]), Cause("zero", _zero(odds, is_uniform))
    if is_uniform:
        yield _step(evidence)
    elif ideal.mirror is not None and ideal.peak < 0.99:
        sides = [(ideal.mirror + 1) // 2, ideal.mirror // 2 + 1]
        masses = ideal.masses(sides)[::2]
        gain = _loss(evidence.counted(sides)[::2], masses / masses.sum())
        yield gain, Cause("symmetry", _OF_SHAPE["symmetry"])
    if isinstance(ideal.shape, Bell):
        yield from _other_bells(evidence, ideal.shape)


def _zero(odds: float, is_uniform: bool) -> str:
    if 1.6 < odds < 2.5 and is_uniform:
        return "zero is counted twice: a bound that is off by one wraps around to it"
    if 1.6 < odds < 2.5:
        return "zero is counted twice: it is kept with either sign, or values are cut towards it"
    if 0.4 < odds < 0.6:
        return "zero is halved once too often"
    return _OF_SHAPE["zero"]


def _step(evidence: Evidence) -> tuple[float, Cause]:
    """A remainder makes the values below some point more likely than the rest."""
    counts, masses = np.cumsum(evidence.counts)[:-1], np.cumsum(evidence.masses)[:-1]
    masses, size = np.clip(masses, 1e-12, 1 - 1e-12), evidence.size
    gains = special.rel_entr(counts, size * masses)
    gains += special.rel_entr(size - counts, size * (1 - masses))
    gains[(counts < size * masses) | (counts == size)] = 0
    k = int(np.argmax(gains))
    text = f"a modulo bias: the values below about {evidence.edges[k]} are too likely"
    return float(gains[k]), Cause("goodness of fit", text)


def _other_bells(evidence: Evidence, bell: Bell) -> Iterator[tuple[float, Cause]]:
    own = _loss(evidence.counts, evidence.masses)

    def gain(other: Bell) -> float:
        return own - _loss(evidence.counts, ideal_of(other).masses(evidence.edges))

    def scaled(exponent: float) -> Bell:
        return replace(bell, sigma=bell.sigma * math.exp(exponent))

    best = optimize.minimize_scalar(
        lambda exponent: -gain(scaled(exponent)), bounds=(-3, 3), options={"xatol": 1e-4}
    )
    ratio = math.exp(best.x)
    text = f"sigma is about {bell.sigma * ratio:.4g}, or {ratio:.3f} times what is claimed"
    if abs(best.x) > 2.9:
        text = f"sigma is far {'larger' if best.x > 0 else 'smaller'} than is claimed"
    for factor, name in ((math.sqrt(math.tau), "sqrt(2 pi)"), (math.sqrt(2), "sqrt(2)")):
        if abs(abs(best.x) - math.log(factor)) < 0.02:
            text += f": a factor of {name} is misplaced"
    yield -best.fun, Cause("moments", text)
    if bell.is_half:
        return
    mean = observed_moments(evidence)[0]
    text = f"the centre is about {mean:.5g}, and not {float(bell.centre):.5g}"
    yield gain(replace(bell, centre=Fraction(mean))), Cause("moments", text)
    other = replace(bell, distribution="rounded" if bell.distribution == "discrete" else "discrete")
    text = f"the samples are of a {other.distribution} Gaussian, and not a {bell.distribution} one"
    # This has no parameter to fit, so it is preferred to a sigma that does about as well.
    if gain(other) >= _LEAST_GAIN:
        yield gain(other) + 4, Cause("moments", text)
