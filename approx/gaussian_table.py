"""The sampler's base table and stride, derived from sigma.

A candidate is z = stride * row + offset, with `row` drawn from a half Gaussian of parameter
sigma / stride and `offset` uniform below the stride. It is accepted with probability
exp(-(z^2 - (stride * row)^2) / (2 sigma^2)).
"""

import math
from fractions import Fraction
from itertools import accumulate

import gmpy2

from galactics.core.distributions.tables import HIGH_BITS, GaussianTable
from galactics.core.numbers.numeric import working

# What a candidate costs apart from the table scan, in rows of the scan.
_FIXED_COST = 120


def gaussian_table(sigma: Fraction, bits: int) -> GaussianTable:
    """A table for a sampler of `bits` bits.

    Rounding and the cut tail add about 2^-width to a squared error whose budget is 2^(-2 bits).
    Rows are rounded down, since the Renyi divergence forgives a probability that is too small
    but not one that is many times too large.
    """
    low_bits = 32 if 2 * bits + 5 <= HIGH_BITS + 32 else 63
    width = min(HIGH_BITS + low_bits, 2 * bits + 8)
    offset_bits = min(range(int(sigma).bit_length() + 1), key=lambda k: _cost(sigma / 2**k, width))
    tails = _tails(sigma / 2**offset_bits, low_bits, width)
    if low_bits == 32:
        # A large entry needs no low word and a small one fits one word, so each is one comparison.
        tails = tuple(t + (1 << 31) >> 32 << 32 if t >> HIGH_BITS else t for t in tails)
    return GaussianTable(offset_bits, low_bits, tails)


def scanned_table(sigma: Fraction, bits: int) -> GaussianTable:
    """One row for every magnitude. More rows lie in the cut tail, so it starts further out."""
    width = min(2 * HIGH_BITS, 2 * bits + 8 + int(sigma).bit_length())
    return GaussianTable(0, HIGH_BITS, _tails(sigma, HIGH_BITS, width))


def _tails(sigma: Fraction, low_bits: int, width: int) -> tuple[int, ...]:
    with working(256):
        base = gmpy2.mpfr(sigma)
        weights = [gmpy2.exp(-((row / base) ** 2) / 2) for row in range(math.ceil(20 * base) + 1)]
        unit = gmpy2.exp2(HIGH_BITS + low_bits) / sum(weights)
        masses = [int(gmpy2.floor(weight * unit)) for weight in weights[1:]]
    kept = [mass for mass in masses if mass >> HIGH_BITS + low_bits - width]
    return tuple(accumulate(reversed(kept)))[::-1]


def _cost(base: Fraction, width: int) -> float:
    rows = float(base) * math.sqrt(2 * width * math.log(2))
    half_mass = float(base) * math.sqrt(math.pi / 2)
    return (_FIXED_COST + rows) * (half_mass + 0.5) / half_mass
