"""The integer programs for exp and cosh.

With y = x / (2 sigma^2 ln 2) = q + t, q an integer and 0 <= t < 1:

    exp(-x / 2 sigma^2) = 2^-q * 2^-t
    cosh(x / 2 sigma^2) = 2^(q - 1) * (2^t + 4^-q * 2^-t)

For cosh, one polynomial for 2^t on [-1, 1] is split into even and odd parts, whose sum and
difference give both exponentials. The odd part then cancels exactly at q = 0, so the error vanishes
with cosh - 1, as the probability of a rejection does.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import gmpy2

from galactics.core.numbers.numeric import to_fraction, working
from galactics.emit import program as ops
from galactics.emit.evaluation import Evaluator, Pieces, Scheme, split
from galactics.emit.program import HALF, WORD, Plan, Value, constant
from galactics.emit.targets import Machine


@dataclass(frozen=True)
class Reduction:
    """x = (q + t) * 2 sigma^2 ln 2, to within `error` in t. Rounding is always downwards."""

    q: Value
    t: Value
    error: float


def reduction(sigma: Fraction, limit: int, bits: float) -> Reduction:
    """The cheaper of two forms that keeps t to `bits` bits, for x up to `limit`.

    The constant 1 / (2 sigma^2 ln 2) is irrational and its rounding error grows with x, so both
    forms add a correction from the constant's next word.
    """
    with working(256):
        factor = 1 / (2 * sigma**2 * to_fraction(gmpy2.const_log2()))
    x = ops.argument("x", limit)
    point = 64 - math.floor(limit * factor).bit_length()
    scale = 31 - math.floor(math.log2(factor))
    if limit < HALF and point - 2 >= bits and scale <= point:
        high, low = divmod(math.floor(factor * 2 ** (scale + 32)), HALF)
        main = ops.mul32(x, constant(high, scale)).at_scale(point)
        correction = ops.mul32(x, constant(low, scale + 32)).at_scale(point)
        y = (main + correction).named("y", f"x / (2 sigma^2 ln 2), Q{point}")
        q, t, error = y >> point, y << 64 - point, 3 * 2.0**-point
    else:
        high, low = divmod(math.floor(factor * WORD**2), WORD)
        part = ops.mul_low(x, constant(high, 64)).wrapped() >> 1
        correction = ops.mul_high(x, constant(low >> 1, 127))
        y = (part + correction).named("y", "x / (2 sigma^2 ln 2) less an integer, Q63")
        q, t, error = ops.mul_high(x, constant(high, 64)) + (y >> 63), y << 1, 2.0**-62
    return Reduction(
        q.within(0, math.floor(limit * factor)).named("q", "the integer part"),
        t.wrapped().named("t", "the fraction, Q64"),
        error,
    )


def exp_program(reduced: Reduction, pieces: Pieces, machine: Machine, scheme: Scheme) -> Plan:
    """`pieces` approximate 2^-t. The result is in Q63, and is to be divided by 2^q."""
    variable, index = split(reduced.t, len(pieces))
    result = Evaluator(variable, index, machine, scheme).evaluate(pieces, 63).named("value")
    error = 2 * result.error / 2**63 + reduced.error
    return Plan.of(result, reduced.q, error=error, description=scheme.describe(pieces))


def power_program(pieces: Pieces, machine: Machine, scheme: Scheme) -> Plan:
    """2^-t alone, in Q63, for a sampler that splits its own exponent."""
    variable, index = split(ops.argument("x", WORD - 1).rescaled(64), len(pieces))
    result = Evaluator(variable, index, machine, scheme).evaluate(pieces, 63).named("value")
    return Plan.of(result, error=2 * result.error / 2**63, description=scheme.describe(pieces))


def cosh_program(reduced: Reduction, pieces: Pieces, machine: Machine, scheme: Scheme) -> Plan:
    """`pieces` holds one polynomial for 2^t. The result is in Q63, and is to be scaled by 2^q."""
    evaluator = Evaluator(reduced.t, None, machine, scheme)
    even, odd = (
        evaluator.evaluate((tuple(c * (k % 2 == parity) for k, c in enumerate(pieces[0])),), 62)
        for parity in (0, 1)
    )
    even, odd = even.named("even", "cosh(t ln 2), Q62"), odd.named("odd", "sinh(t ln 2), Q62")
    falling = ops.shift_right(even - odd, reduced.q << 1)
    result = (even + odd + falling).named("result", "2^t + 4^-q * 2^-t, Q62")
    error = (even.error + odd.error + 1) / 2**62 + reduced.error
    return Plan.of(result, reduced.q, error=error, description=scheme.describe(pieces))
