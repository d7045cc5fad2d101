"""How far a scan or an envelope, as `sampler_definitions` has it, is from the Gaussian.

The measure is the d of distribution.py. docs/samplers.md has the derivations.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

from galactics.core.distributions.designs import (
    DISTANCE_POINT,
    EXPONENT_POINT,
    FARTHEST,
    INVERSE_POINT,
    SCAN_BITS,
    Envelope,
    Sampling,
    Scan,
)
from galactics.verify.bounds import series
from galactics.verify.bounds.balls import Ball, above, arithmetic, below
from galactics.verify.reading.refusals import Mismatch

# Past this v, the code sees at least FARTHEST or has no candidate, and the weight is exactly zero.
_LAST_DISTANCE = FARTHEST + 1


@dataclass(frozen=True)
class EnvelopeBounds:
    """For every centre and sigma, a candidate is kept with the probability `kept`, up to a relative
    error of `variation`. Whatever probability is named, some centre is `least_variation` off it.

    `divergence` is the d of a sample, and `joint` that of a sample and its number of rejections.
    No value is more than 1 + `excess` times as likely as it should be.
    """

    divergence: float
    excess: float
    kept: Ball
    variation: float
    least_variation: float
    joint: float


def scan_divergence(sampling: Sampling, scan: Scan) -> float:
    masses, rate = scan.masses, 1 / (2 * sigma_balls(sampling)[0] ** 2)
    if min(masses) < 0:
        raise Mismatch(f"the table rises at row {masses.index(min(masses))}")
    *heights, next_one = ((2 if z else 1) * (-rate * z * z).exp() for z in range(len(masses) + 1))
    total = sum(heights)
    # Past the cut, each term is at most exp(-2 rate cut) times the one before.
    cut = next_one / (1 - (-2 * rate * len(masses)).exp()) / total
    ratios = [
        mass * total / height >> SCAN_BITS for mass, height in zip(masses, heights, strict=True)
    ]
    spread = sum(h * abs(r - 1) ** 2 for r, h in zip(ratios, heights, strict=True)) / total + cut
    largest = reduce(lambda a, b: a.max(b), ratios)
    return normalised(spread.above_abs().sqrt(), largest, sampling)


def envelope_bounds(sampling: Sampling, envelope: Envelope, core_error: float) -> EnvelopeBounds:
    """A value at the distance s sigma is kept for floor(A exp(-s^2 / 2) (1 + e)) uniforms. Below,
    `weight` is A sigma where sigma varies, `fixed + slope * v` bounds |e|, and v = root * s."""
    least, most = _covered(sampling, envelope)
    pi, root = least.parent().pi(), 1 / (2 * _ball(2).log()).sqrt()
    fixed, slope = _exponent_error(envelope, root / least, root)
    peak = _ball(2) ** (envelope.uniform_bits - _ball(Fraction(envelope.start, 2**EXPONENT_POINT)))
    error = _ball(min(core_error, 1))
    if envelope.inverses:
        # The rate is rounded down, and so is its product with a core's result of about 2^62.
        gain = _ball(envelope.rate) << envelope.inverse_shift + INVERSE_POINT - 128
        error = (1 + error) * (1 + (most / gain >> 61)) - 1
        weight = peak * gain
    else:
        weight = peak * least
    fixed, slope = error + (1 + error) * fixed, (1 + error) * slope
    largest = 1 + fixed + slope * _LAST_DISTANCE
    if not 4 * largest < 5:
        raise Mismatch("the sampler's weights are too far from those of its sigma")
    _check_rows(envelope, weight * largest, least, most)

    # By Poisson's formula, the sum of exp(-s^2 / 2) is sigma sqrt(2 pi) (1 +- ripple).
    first = (-2 * pi**2 * least**2).exp()
    ripple = 2 * first / (1 - first)
    total = least * (2 * pi).sqrt() * (1 - ripple)
    # A sum over one hump is at most its integral plus its top. s^2 exp(-s^2 / 2) has two humps.
    mean_square = (least * (2 * pi).sqrt() + 4 / _ball(1).exp()) / total
    lost = lost_squares(weight / most, envelope.reach / most, least) / total
    deviation = fixed + slope * root * mean_square.sqrt() + lost.sqrt()
    kept = weight * (pi / 2).sqrt() >> envelope.offset_bits + envelope.uniform_bits
    variation = (1 + deviation) * (1 + ripple) - 1
    # The terms of Poisson's sum alternate at the centre 1/2, and are all positive at the centre 0.
    highest = (1 + 2 * first) * (1 - deviation)
    lowest = (1 - 2 * first + 2 * first**4) * (1 + deviation)
    spread = ((highest - lowest) / (highest + lowest)).max(_ball(0))
    return EnvelopeBounds(
        normalised(deviation, largest, sampling),
        above(largest / (1 - deviation) - 1) if deviation < 1 else math.inf,
        kept,
        above(variation),
        below(spread),
        _joint(kept, variation, largest * (1 + ripple), sampling.budget.order),
    )


def _joint(kept: Ball, variation: Ball, largest: Ball, order: int) -> float:
    """d for a sample and its number of rejections, against an exact sampler that keeps each
    candidate with the probability `kept`, whatever the secrets.

    One candidate is either kept as some z, or rejected. For the first, the ratio r to the exact
    sampler is at most `largest`, and `variation` bounds the root mean square of r - 1. The sum of
    r^order over a whole run is a geometric series, whose ratio is the term of a rejection.
    """
    rejected = 1 - kept
    if not rejected > 0:
        return math.inf
    rejection_ratio = 1 + variation * kept / rejected
    series_ratio = rejected * rejection_ratio**order
    if not series_ratio < 1:
        return math.inf
    mean_square = kept * variation**2 / rejected
    peak = largest.max(rejection_ratio) ** (order - 2)
    return above((mean_square * peak / (1 - series_ratio)).sqrt())


def _covered(sampling: Sampling, envelope: Envelope) -> tuple[Ball, Ball]:
    """The limits of sigma that the code serves, which must take in those that were asked for."""
    least, most = sigma_balls(sampling)
    if not envelope.inverses:
        return least, most
    lower, upper = (_ball(Fraction(2**INVERSE_POINT, n)) for n in reversed(envelope.inverses))
    if not (lower <= least and most <= upper):
        raise Mismatch("the sampler's limits of sigma cover less than its range")
    return lower, upper


def _exponent_error(envelope: Envelope, factor: Ball, root: Ball) -> tuple[Ball, Ball]:
    """(a, b) such that y is within a + b v of `start` + v^2, at v = `factor` * distance.

    For small errors that also bounds the relative error of 2^-y, since ln 2 is below 1.
    """
    last_bit, rate = _ball(1) >> EXPONENT_POINT, _ball(envelope.rate)
    if envelope.squares_first:
        largest = envelope.reach**2 * envelope.rate >> envelope.shift
        slope = _LAST_DISTANCE * abs((rate >> EXPONENT_POINT + envelope.shift) / factor**2 - 1)
        errors = last_bit, slope
        fits = bool(envelope.reach * factor <= _LAST_DISTANCE)
    else:
        largest, point = FARTHEST**2 << EXPONENT_POINT, DISTANCE_POINT - envelope.shift
        if envelope.inverses:
            factor = root << 64 - INVERSE_POINT - envelope.inverse_shift
        # The distance, a secret rate and their product are each rounded by at most one unit.
        off = (_ball(3) >> point) + _LAST_DISTANCE * abs(
            (rate >> envelope.magnitude_bits + point) / factor - 1
        )
        errors = last_bit + off**2, 2 * off
        fits = bool(2 * off < 1)
    if not fits or (largest + envelope.start) >> 64:
        raise Mismatch("the exponent of the sampler's weights leaves its word")
    return errors


def _check_rows(envelope: Envelope, weight: Ball, least: Ball, most: Ball) -> None:
    """A row must have as many uniforms as any of its values is to be kept for."""
    if min(envelope.widths) < 1 or len(envelope.widths) > 1 << envelope.row_bits:
        raise Mismatch("the sampler's table must fall, and its rows must fit ROW_BITS")
    for row, width in enumerate(envelope.widths):
        distance = _ball(row * envelope.stride)
        sigma = distance.max(least).min(most)  # where exp(-distance^2 / 2 sigma^2) / sigma peaks
        needed = weight / sigma * (-((distance / sigma) ** 2) / 2).exp()
        if not needed <= width << envelope.middle_bits + envelope.low_bits:
            raise Mismatch(f"row {row} of the sampler's table is too narrow for its weights")


def lost_squares(peak: Ball, reach: Ball, sigma: Ball) -> Ball:
    """Bounds the sum of rho times the squared relative error from rounding down, and from the cut.

    Up to any distance p that all candidates reach, a term is at most 1 / (peak^2 rho), and beyond
    it at most rho. The two meet where the weight is 1.
    """
    if not peak > 2:
        raise Mismatch("the sampler's weights are too small")
    p = (2 * peak.log()).sqrt().min(reach).below_abs()
    rho = (-(p**2) / 2).exp()
    return 2 * ((2 * sigma / p + 1) / (peak**2 * rho) + (sigma / p + 1) * rho)


def normalised(deviation: Ball, largest: Ball, sampling: Sampling) -> float:
    """d, from the root mean square of r - 1 and the largest r, where r is only in proportion to the
    true ratio. Its mean is within `deviation` of 1, and centring only lowers a mean square."""
    if not deviation < 1:
        return math.inf
    peak = (largest / (1 - deviation)).max(_ball(1)) ** (sampling.budget.order - 2)
    return above(deviation * peak.sqrt() / (1 - deviation))


def sigma_balls(sampling: Sampling) -> tuple[Ball, Ball]:
    least, most = (
        series.value(s, Fraction(0), arithmetic()) for s in (sampling.least, sampling.most)
    )
    return least, most


def _ball(value: Fraction | float) -> Ball:
    return arithmetic().ball(value)
