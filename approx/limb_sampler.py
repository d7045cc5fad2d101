"""Designing the sampler on limbs: its widths, its staircases and its polynomial.

The errors that are estimated here only guide the design. The certificate's are the verifier's.
"""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, pairwise

import gmpy2

from galactics.approx.samplers import staircase, unit_rate
from galactics.core.distributions.designs import Sampling
from galactics.core.distributions.limb_envelope import (
    LIMB_BITS,
    PICK_BITS,
    ROWS_PER_WORD,
    STEP_BITS,
    STRIDE_BITS,
    LimbEnvelope,
    offset_bits_of,
    sigmas_of,
    to_limbs,
)
from galactics.core.numbers.numeric import to_fraction, working
from galactics.core.numbers.polynomial import Coefficients, compose

# The bits that each part has beyond the sampler's own. The rate's error grows with the row and
# with v, and each step of Horner's rule loses a few units.
_RATE_GUARD, _HORNER_GUARD, _POLYNOMIAL_GUARD = 16, 10, 4
_LEAST_TOP_BITS = 10  # with fewer in the weight's top limb, its range could not be proved
_MOST_PEAK = 0.5  # of the uniform's range, so that a weight always fits its words
_PRECISION = 400


def limb_envelope(sampling: Sampling) -> tuple[LimbEnvelope, Coefficients]:
    """The design, and its polynomial for 2^t on [0, 1]."""
    # A ratio of probabilities has the weights' error twice: once itself, and once in their total.
    bits = sampling.bits if sampling.error == "statistical" else sampling.bits - 1
    point = bits + _HORNER_GUARD
    point += max(_LEAST_TOP_BITS - 1 - (point - 1) % LIMB_BITS, 0)
    limbs = -(-(bits + _RATE_GUARD) // LIMB_BITS)
    shape = LimbEnvelope(0, 0, 0, 0, limbs, point, sampling.wide, sampling.limits)
    least, most = sampling.limits or sampling.sigmas
    # `widths` has the largest sigma of each plan, in rows.
    if sampling.limits:
        offset_bits = offset_bits_of(most)
        widths = [sigmas_of(step)[1] for step in shape.steps]
    else:  # a power of two takes the narrower rows, which fit more closely
        offset_bits = max((math.ceil(most) - 1).bit_length() - 1 - STRIDE_BITS, 0)
        widths = [most / 2**offset_bits]
    uniform_bits = _uniform_bits(sampling, float(widths[-1]), float(least))
    shape = replace(shape, uniform_bits=uniform_bits, offset_bits=offset_bits)
    if not sampling.limits:  # bits that are drawn anyway, as long as they need no further word
        spare = min(shape.spare_bits - offset_bits, -uniform_bits % 64)
        shape = replace(shape, uniform_bits=uniform_bits + spare)
    return _with_plans(shape, widths, bits), _economised(bits + _POLYNOMIAL_GUARD)


def _uniform_bits(sampling: Sampling, width: float, sigma: float) -> int:
    """Enough that rounding the weights down, and the cut tail, take half of the error allowed."""
    peak = 0.9 * min(1 / (width * math.sqrt(math.pi / 2) + 0.5), _MOST_PEAK)
    allowed = -(sampling.bits + 1) * (1 if sampling.error == "statistical" else 2)
    bits = PICK_BITS + 1
    while True:
        reach = math.sqrt(2 * math.log(peak * 2**bits))
        if sampling.error == "statistical":
            lost = 2 * reach + 2 / reach + 3 / sigma
        else:
            lost = 6 / reach + 4 / sigma
        if math.log2(lost / peak / math.sqrt(2 * math.pi)) - bits <= allowed:
            return bits
        bits += 1


def _with_plans(shape: LimbEnvelope, widths: list[Fraction], bits: int) -> LimbEnvelope:
    def rows_for(width: Fraction, least: int) -> tuple[float, list[int]]:
        """The peak, and the uniforms of each row up to where a weight is below one of them."""
        count = max(math.ceil(width * math.sqrt(2 * math.log(2) * shape.uniform_bits)), least)
        heights = [math.exp(-(float(row / width) ** 2) / 2) for row in range(count)]
        peak, tails = staircase(heights, PICK_BITS, _MOST_PEAK, bits)
        starts = [1 << PICK_BITS, *tails, *reversed(range(tails[-1]))]
        return peak, [a - b for a, b in pairwise(starts)]

    common = sum(size > 1 for size in rows_for(widths[-1], 0)[1])
    row_words, plans, most_rows = -(-common // ROWS_PER_WORD), [], 0
    common = row_words * ROWS_PER_WORD
    for k, width in enumerate(widths):
        peak, sizes = rows_for(width, common + 1)
        most_rows = max(most_rows, len(sizes))
        start = math.ceil(math.log2(_MOST_PEAK / peak) * 2**LIMB_BITS)
        table = _packed(list(accumulate(sizes[:common]))) + _packed(sizes[:common])
        # A public sigma is m 2^(octave - 63), so its rate is this dividend over m.
        divisor = Fraction(2) ** ((shape.steps[k] >> STEP_BITS) - 63) if shape.limits else width
        rate = int(unit_rate() / divisor * 2 ** (LIMB_BITS * shape.limbs))
        *limbs, head = to_limbs(rate, shape.limbs + 1)
        plans.append((start, *limbs, *table, head) if shape.limits else (start, *limbs, *table))
    row_bits = (most_rows - 1).bit_length()
    return replace(shape, row_bits=row_bits, row_words=row_words, plans=tuple(plans))


def _packed(numbers: list[int]) -> list[int]:
    groups = (numbers[k : k + ROWS_PER_WORD] for k in range(0, len(numbers), ROWS_PER_WORD))
    return [sum(number << 16 * k for k, number in enumerate(group)) for group in groups]


def _economised(bits: int) -> Coefficients:
    """Lanczos's economisation of Taylor's series for 2^t. For a function this smooth, it is
    within a fraction of a bit of the minimax polynomial."""
    with working(_PRECISION):
        log_two = to_fraction(gmpy2.const_log2())
    series = [Fraction(1)]
    while series[-1] > Fraction(1, 2 ** (bits + 8)):
        series.append(Fraction(round(series[-1] * log_two / len(series) * 2**_PRECISION)))
        series[-1] /= 2**_PRECISION
    chebyshev = [[1], [0, 1]]
    while len(chebyshev) < len(series):
        before, last = chebyshev[-2:]
        chebyshev.append([2 * a - b for a, b in zip([0, *last], [*before, 0, 0], strict=True)])
    error = series[-1]
    while True:
        own = tuple(map(Fraction, chebyshev[len(series) - 1]))
        shifted = compose(own, (Fraction(-1), Fraction(2)))
        size = series[-1] / shifted[-1]
        error += abs(size)
        if error > Fraction(1, 2**bits):
            return tuple(series)
        series = [c - size * term for c, term in zip(series[:-1], shifted, strict=False)]
