"""How far the sampler on limbs is from the Gaussian, given the errors of its stages.

A value z is kept for floor(A rho(z) (1 + e)) uniforms, where rho(z) = exp(-z^2 / 2 sigma^2) and A
is the same for all z. docs/noise.md has the derivation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from galactics.core.distributions.designs import Sampling
from galactics.core.distributions.limb_envelope import (
    LIMB_BITS,
    PICK_BITS,
    STEP_BITS,
    LimbEnvelope,
    from_limbs,
    sigmas_of,
)
from galactics.verify.bounds.balls import Ball, above, arithmetic, below
from galactics.verify.proving.samplers import lost_squares, normalised, sigma_balls
from galactics.verify.reading.refusals import Mismatch

# From this v on the exponent is above 255, and so the weight is zero for every uniform.
_LAST_DISTANCE = 16
_SMALL = Fraction(1, 64)  # an error in the exponent, up to which that still holds


@dataclass(frozen=True)
class StageErrors:
    """The absolute errors of v and of the exponent, each given its operands, and the relative one
    of 2^t."""

    scale: Fraction
    square: Fraction
    power: float


@dataclass(frozen=True)
class LimbBounds:
    """Each holds for every sigma that gives samples.

    No value is more than 1 + `excess` times as likely as it should be. Those that never come have
    an ideal mass of at most `cut_mass`, and none is further than `tail_cut` sigmas from 0.
    `divergence` is the d of distribution.py, and `kept` the least chance that a candidate is kept.
    """

    distance: float
    excess: float
    cut_mass: float
    tail_cut: float
    divergence: float
    kept: float


def limb_bounds(
    sampling: Sampling, design: LimbEnvelope, errors: StageErrors, rows: Sequence[Sequence[int]]
) -> LimbBounds:
    """`rows` has, for each plan, how many picks lead to each row."""
    each = [_of_plan(sampling, design, errors, k, sizes) for k, sizes in enumerate(rows)]
    return LimbBounds(
        max(bounds.distance for bounds in each),
        max(bounds.excess for bounds in each),
        max(bounds.cut_mass for bounds in each),
        max(bounds.tail_cut for bounds in each),
        max(bounds.divergence for bounds in each),
        min(bounds.kept for bounds in each),
    )


def _of_plan(
    sampling: Sampling, design: LimbEnvelope, errors: StageErrors, k: int, sizes: Sequence[int]
) -> LimbBounds:
    """`narrowest` and `widest` are the plan's sigmas in rows. `sigma` is its least in integers,
    at which every sum is furthest from its integral."""
    ball, plan, point = arithmetic().ball, design.plans[k], LIMB_BITS * design.limbs
    unit_rate, last_bit = 1 / (2 * ball(2).log()).sqrt(), ball(1) >> point
    limbs = from_limbs(plan[design.rate_words])
    if design.limits:
        narrowest, widest = map(ball, sigmas_of(design.steps[k]))
        sigma, dividend = narrowest, ball((plan[-1] << point) + limbs) >> point
        if plan[-1] >> 63:
            raise Mismatch(f"the dividend of plan {k} is too large for the division")
        # The divisor is at least 2^63, and the quotient is rounded down.
        meant = unit_rate << 63 - (design.steps[k] >> STEP_BITS)
        rate_error = (abs(dividend - meant) >> 63) + last_bit
    else:
        sigma = sigma_balls(sampling)[0]
        narrowest = widest = sigma >> design.offset_bits
        rate_error = abs((ball(limbs) >> point) - unit_rate / widest)
    error = _weight_error(design, errors, rate_error)
    start = ball(plan[0]) >> LIMB_BITS
    peak = ball(2) ** (design.uniform_bits - 1 - start)
    if not peak * (1 - error) > 2:
        raise Mismatch("the sampler's weights are too small")
    for row, size in enumerate(sizes):
        needed = peak * (1 + error) * (-((row / widest) ** 2) / 2).exp()
        if not needed <= size << design.uniform_bits - PICK_BITS:
            raise Mismatch(f"row {row} of the sampler's table is too narrow for its weights")

    # By Poisson's formula, the sum of rho is at least this at the centre 0.
    total = sigma * (2 * sigma.parent().pi()).sqrt()
    # Every value within so many sigmas is a candidate, and has a weight of at least 1.
    reach = len(sizes) / widest
    inner = (2 * (peak * (1 - error)).log()).sqrt().min(reach).below_abs()
    cut_mass = 2 * (sigma / inner + 1) * (-(inner**2) / 2).exp() / total
    lost = (2 * inner * sigma + 1) / (peak * total) + cut_mass
    # The weights sum to at least this share of A times the sum of rho.
    share = 1 - error - lost
    if not share > 0:
        raise Mismatch("the sampler's weights are too far from those of its sigma")
    deviation = error + (lost_squares(peak, reach, sigma) / total).sqrt()
    return LimbBounds(
        distance=above(error + lost),
        excess=above((2 * error + lost) / share),
        cut_mass=above(cut_mass),
        tail_cut=above((2 * (peak * (1 + error)).log()).sqrt()),
        divergence=normalised(deviation, 1 + error, sampling),
        kept=below(share * peak * narrowest * total / sigma >> design.uniform_bits + 1),
    )


def _weight_error(design: LimbEnvelope, errors: StageErrors, rate_error: Ball) -> Ball:
    """The bound on |e|, for every value whose true v is up to _LAST_DISTANCE."""
    ball, point = arithmetic().ball, LIMB_BITS * design.distance_limbs
    # A distance is at most 2^row_bits. One that is cut short is then multiplied by a rate below 1.
    v_error = ball(errors.scale) + (rate_error << design.row_bits)
    if design.offset_bits > point:
        v_error += ball(1) >> point
    exponent_error = 2 * _LAST_DISTANCE * v_error + v_error**2 + ball(errors.square)
    if not (exponent_error < ball(_SMALL) and errors.power < _SMALL):
        raise Mismatch("the sampler's weights are too far from those of its sigma")
    return ball(2) ** exponent_error * (1 + ball(errors.power)) - 1
