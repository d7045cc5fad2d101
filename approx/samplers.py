"""Designing a sampler: each design that can meet a request, and the cheapest of them."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import accumulate

import gmpy2

from galactics.core.distributions.designs import (
    DISTANCE_POINT,
    EXPONENT_POINT,
    INVERSE_POINT,
    MOST_SAMPLER_BITS,
    SCAN_BITS,
    SCAN_LOW_BITS,
    Envelope,
    Sampling,
    Scan,
)
from galactics.core.numbers.numeric import to_fraction, working

_MOST_SCANNED_BITS = 45
_MOST_SCANNED_SIGMA = 6
# The cut tail and the uniform's last bit each add about 2^-width to the squared error.
_SPARE_BITS = 9


@dataclass(frozen=True)
class _Costs:
    """Instructions for one candidate: under an envelope, for each common row of that, and likewise
    for a scan. Those of the generator are counted in."""

    candidate: float
    common_row: float
    sample: float
    scanned_row: float


_COSTS = {
    "words": _Costs(190, 1.7, 40, 3),
    "halves": _Costs(600, 3.5, 200, 5),
    "lanes": _Costs(40, 0.125, 14, 0.5),
}


def cheapest(sampling: Sampling, machine: str) -> Scan | Envelope:
    """For the centre 0, where the rate of rejections has nothing to hide."""
    costs, options = _COSTS[machine], list[tuple[float, Scan | Envelope]]()
    for envelope, kept in envelopes(sampling, machine == "lanes"):
        options.append((instructions(envelope, kept, machine), envelope))
    sigma = sampling.sigmas[1]
    if sampling.bits <= _MOST_SCANNED_BITS and sigma <= _MOST_SCANNED_SIGMA:
        scan = _scan(sigma, sampling.bits)
        options.append((costs.sample + costs.scanned_row * len(scan.tails), scan))
    return min(options, key=lambda option: option[0])[1]


def instructions(envelope: Envelope, kept: float, machine: str) -> float:
    """About how many one sample takes, if the share `kept` of the candidates is kept."""
    costs = _COSTS[machine]
    return (costs.candidate + costs.common_row * len(envelope.tails)) / kept


def most_bits(envelope: Envelope) -> int:
    """The core may have whatever error the rest leaves, if that is at least a fifth."""
    return min(math.floor(-math.log2(1.25 * rounding_error(envelope))), MOST_SAMPLER_BITS)


def covered(sampling: Sampling) -> tuple[Fraction, Fraction]:
    """The least and the largest sigma that the code serves. A secret one has the slack."""
    if not sampling.secret_centre:
        return sampling.sigmas
    lower, upper = sampling.inverses
    return Fraction(2**INVERSE_POINT, upper), Fraction(2**INVERSE_POINT, lower)


def rounding_error(envelope: Envelope) -> float:
    """About what a sample's error owes to everything but the core. The bound is the verifier's."""
    distance = 0 if envelope.squares_first else 8 * 2.0 ** (envelope.shift - DISTANCE_POINT)
    spread = 4 * envelope.inverses[1] / envelope.inverses[0] if envelope.inverses else 4
    return 2.0 ** (1 - EXPONENT_POINT) + distance + math.sqrt(spread / 2**envelope.uniform_bits)


def _scan(sigma: Fraction, bits: int) -> Scan:
    """Masses are rounded down, as the divergence forgives too little, and not far too much."""
    with working(256):
        rate = gmpy2.mpfr(1 / (2 * sigma**2))
        weights = [2 * gmpy2.exp(-rate * z * z) for z in range(1, math.ceil(20 * sigma))]
        unit = gmpy2.exp2(SCAN_BITS) / (1 + sum(weights))
        masses = [int(gmpy2.floor(weight * unit)) for weight in weights]
    kept = [mass for mass in masses if mass >> max(SCAN_BITS - 2 * bits - 4, 0)]
    tails = list(accumulate(reversed(kept)))[::-1]
    half = 1 << SCAN_LOW_BITS - 1
    return Scan(tuple(t + half >> SCAN_LOW_BITS << SCAN_LOW_BITS if t >> 63 else t for t in tails))


def envelopes(sampling: Sampling, lanes: bool = False) -> Iterator[tuple[Envelope, float]]:
    """For each stride that is worth trying, with the share of candidates that it keeps."""
    least, most = covered(sampling)
    width = 2 * sampling.bits + _SPARE_BITS
    reach = float(most) * math.sqrt(2 * math.log(2) * width)
    top = int(sampling.sigmas[1]).bit_length()
    for offset_bits in range(max(top - 5, -sampling.secret_centre), top + 1):
        rows = math.ceil(reach / 2**offset_bits)
        row_bits = max((rows - 1).bit_length(), 2)
        if row_bits > 7:
            continue
        # The offset shares four or eight bytes with the uniform's middle, if that leaves it long
        # enough. A wide one does so only in batches, and otherwise has words of its own.
        table_bits, batched = 16 - row_bits, sampling.wide and lanes
        needed = width - 2 - table_bits - 63
        shares = batched and row_bits + offset_bits < 64 and 64 - offset_bits >= needed
        taken = max(offset_bits, 0) if shares or not sampling.wide else 0
        size = 32 if 32 - taken >= needed and taken < 32 else 64
        middle_bits = min(size - taken, 62 - table_bits)
        shape = Envelope((0,), row_bits, offset_bits, middle_bits, 63, 0, 0, 0, batched=batched)
        shape = replace(shape, secret_centre=sampling.secret_centre, wide=sampling.wide)
        shape, gain = _with_rate(shape, sampling)
        heights = [_height(row * shape.stride, least, most) for row in range(rows)]
        peak, tails = staircase(heights, table_bits, gain, sampling.bits)
        start = math.ceil(math.log2(gain / peak) * 2**EXPONENT_POINT)
        kept = peak * float(least / shape.stride) * math.sqrt(math.pi / 2)
        yield replace(shape, tails=tails, start=start), kept


def _height(distance: Fraction, least: Fraction, most: Fraction) -> float:
    """The largest of (least / sigma) exp(-distance^2 / 2 sigma^2), over the range of sigma."""
    sigma = min(max(distance, least), most)
    return float(least / sigma) * math.exp(-(float(distance / sigma) ** 2) / 2)


def staircase(
    heights: list[float], table_bits: int, most: float, bits: int
) -> tuple[float, tuple[int, ...]]:
    """The largest peak, up to `most`, for which every row covers its height; and their tails."""
    whole, steps = 1 << table_bits, 1 << 24
    margin = 1 + 2.0 ** -min(bits - 2, 20)  # a weight may be too large by its error

    def widths(step: int) -> list[int]:
        return [max(math.ceil(most * step / steps * margin * h * whole), 1) for h in heights]

    step = bisect_left(range(steps + 1), True, key=lambda k: sum(widths(k)) > whole) - 1
    rest = widths(step)[1:]  # what they leave goes to the first row
    common = sum(width > 1 for width in rest)
    return most * step / steps, tuple(sum(rest[row:]) for row in range(common + 1))


def unit_rate() -> Fraction:
    """c, for which exp(-x^2 / 2) = 2^-(c x)^2."""
    with working(256):
        return to_fraction(1 / gmpy2.sqrt(2 * gmpy2.const_log2()))


def _with_rate(shape: Envelope, sampling: Sampling) -> tuple[Envelope, float]:
    """Sets `rate` and `shift`. Also gives the factor that the weights get at the least sigma."""
    least = sampling.sigmas[0]
    root = unit_rate()
    if shape.squares_first:
        factor = (root / least) ** 2 * 2**EXPONENT_POINT
        shift = min(64 - int(factor).bit_length(), 32)
        return replace(shape, rate=math.floor(factor * 2**shift), shift=shift), 1.0
    factor = root / least
    if sampling.secret_centre:
        shape = replace(shape, inverses=sampling.inverses)
        factor = root * Fraction(2) ** (64 - INVERSE_POINT - shape.inverse_shift)
    factor *= 2 ** (shape.magnitude_bits + DISTANCE_POINT)
    shift = max(int(factor).bit_length() - 64, 0)
    shape = replace(shape, rate=int(factor) >> shift, shift=shift)
    if not shape.inverses:
        return shape, 1.0
    return shape, (shape.inverses[1] << shape.inverse_shift) * shape.rate / 2**128
