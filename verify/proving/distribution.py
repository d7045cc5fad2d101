"""How far the trials and the sampler, as coded, are from the distributions that they stand for.

Let r be the ratio of the realised to the ideal probability of an outcome. By Taylor's theorem, the
Renyi divergence of order a is at most 1 + (a/2) d^2, where

    d^2 = E[(r - 1)^2] * (max r)^(a - 2),

with the mean taken over the ideal distribution. So d takes the place of the relative error in the
budget, and it also covers outcomes that never occur, such as a tail that was cut.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from galactics.core.distributions.tables import HIGH_BITS, GaussianTable, NearZero
from galactics.core.numbers.expression import Expression, number
from galactics.core.specs.spec import GaussianSpec
from galactics.verify.bounds import series
from galactics.verify.bounds.balls import Ball, above, arithmetic
from galactics.verify.proving.proof import Proof
from galactics.verify.reading.refusals import Mismatch


@dataclass(frozen=True)
class Trial:
    """`accept` bounds the relative error of the probability of 1; `divergence` is d."""

    accept: float
    divergence: float


@dataclass(frozen=True)
class Span:
    """On these inputs a core has this quotient, and a relative error of at most `bound`.

    If it is `normalised`, the quotient is the result's binary exponent, and this is its largest.
    """

    first: int
    last: int
    quotient: int
    bound: float
    normalised: bool = False


def spans(proof: Proof) -> list[Span]:
    return [Span(s.first, s.last, s.quotient, s.bound) for s in proof.stretches]


def trial(
    spec: GaussianSpec, label: str, core: Sequence[Span], most: int, near: NearZero | None
) -> Trial:
    """For the trial on exp or on cosh, whose code draws enough bits for a shift of `most`."""
    argument = spec.scaled_x if label == "cosh" else number(-1) * spec.scaled_x
    rest = [span for span in core if not near or span.last >> near.bits]
    by_core = _sech_trial if label == "cosh" else _exp_trial
    found = by_core(Expression(label, (argument,)), rest, spec.trial_budget.order, most)
    small = _near_zero(spec, near) if near else found
    return Trial(max(found.accept, small.accept), max(found.divergence, small.divergence))


def _near_zero(spec: GaussianSpec, near: NearZero) -> Trial:
    """exp(-w) and sech(w) have series in w^power whose terms alternate and fall."""
    step, count = (_rate(spec) << near.bits) ** near.power, len(near.terms)
    if not 4 * step < 3 or any(a < b for a, b in pairwise([2**63, *near.terms])):
        raise Mismatch("a trial's series is used too far from zero, or its terms do not fall")
    inverse = [_ball(1) / math.factorial(near.power * k) for k in range(count + 2)]
    exact = arithmetic().polynomials(inverse).inverse_series_trunc(count + 2)
    *ideal, rest = (abs(exact[k]) * step**k << 63 + near.shift for k in range(1, count + 2))
    # Each step of Horner's rule rounds a product, whose operand may be a rounded square.
    off = sum(abs(a - b) for a, b in zip(ideal, near.terms, strict=True)) + rest + 2 * count
    rarer = off / (ideal[0] - [*ideal, rest][1])  # the relative error of the probability of 0
    odds = step / near.power / (1 - step / near.power)  # the most that 0 has against 1
    error = rarer * odds
    squared = error * rarer * (1 + error.max(rarer)) ** (spec.trial_budget.order - 2)
    return Trial(above(error), above(squared.above_abs().sqrt()))


def _exp_trial(function: Expression, core: Sequence[Span], order: int, most: int) -> Trial:
    """P(1) = min(m / 2^63, 1) * 2^-q: the value of the core, unless that exceeds 2^-q."""
    return _trial(core, order, most, lambda s: (_ideal(function, s), s.quotient, _ball(s.bound)))


def _sech_trial(function: Expression, core: Sequence[Span], order: int, most: int) -> Trial:
    """P(1) is the inverse of the core's value, rounded up to a multiple of 2^-64 of 2^-shift."""

    def odds(span: Span) -> tuple[Ball, int, Ball]:
        error = _ball(span.bound)
        if not error < 1:
            raise Mismatch(f"cosh is too far off at {span.first} for its trial")
        # The bracket is below 4, so the rounding is below 2^-62 of its inverse.
        exact = span.last == 0 and span.bound == 0
        total = (1 + (0 if exact else _ball(2.0**-62))) / (1 - error) - 1
        # A normalised bracket is at least 2 wherever there is a shift, so no cap applies.
        shift = 0 if span.normalised else max(span.quotient - 1, 0)
        return 1 / _ideal(function, span), shift, total

    return _trial(core, order, most, odds)


def _trial(
    core: Sequence[Span], order: int, most: int, odds: Callable[[Span], tuple[Ball, int, Ball]]
) -> Trial:
    """`odds` gives the largest ideal probability on a span, its shift and its relative error.

    The code draws enough bits for a shift of `most`.
    """
    accept = divergence = 0.0
    for span in core:
        p, shift, error = odds(span)
        if shift > most:
            raise Mismatch(f"a trial draws too few random words for the input {span.first}")
        # Then capping the probability at 2^-shift can only move it towards the ideal one.
        if not p <= _ball(1) >> shift:
            raise Mismatch(f"the quotient is too large at the input {span.first}")
        accept = max(accept, above(error))
        if not error.is_zero():
            rarer = error * p / (1 - p)  # the relative error of the probability of 0
            squared = error * rarer * (1 + error.max(rarer)) ** (order - 2)
            divergence = max(divergence, above(squared.above_abs().sqrt()))
    return Trial(accept, divergence)


def sampler(spec: GaussianSpec, table: GaussianTable, exp: Proof) -> float:
    """d for one sample, where a candidate is kept by comparing a uniform with exp."""

    def trial_error(last: int) -> Ball:
        bound = max(s.bound for s in exp.stretches if s.first <= last)
        # The threshold is cut to a multiple of 2^-63.
        return _ball(bound) + ((_rate(spec) * last).exp() >> 63 if last else 0)

    return _sampler(spec, table, trial_error)


def factored_sampler(
    spec: GaussianSpec, table: GaussianTable, factors: Sequence[int], width: int
) -> float:
    """d for one sample, where each set bit b of the argument passes with `factors`[b] / 2^width."""
    if table.largest_argument(len(table.tails)) >> len(factors) or max(factors) >> width:
        raise Mismatch("the factors do not cover the sampler's argument")
    errors = [abs((_rate(spec) * 2**b).exp() * f / 2**width - 1) for b, f in enumerate(factors)]
    return _sampler(
        spec, table, lambda last: math.prod(1 + e for e in errors[: last.bit_length()]) - 1
    )


def _sampler(spec: GaussianSpec, table: GaussianTable, trial_error: Callable[[int], Ball]) -> float:
    """`trial_error` bounds the trial's relative error on the arguments up to a given one."""
    stride, rows = table.stride, len(table.tails) + 1
    whole = 1 << HIGH_BITS + table.low_bits
    masses = [a - b for a, b in pairwise([whole, *table.tails, 0])]
    if min(masses) < 0:
        raise Mismatch(f"the table rises at row {masses.index(min(masses))}")
    if table.largest_argument(rows - 1) > spec.exp_limit or 2 * stride * rows >= 2**31:
        raise Mismatch("the sampler's candidates leave the domain of exp")

    rate = _rate(spec)
    heights = [(-rate * (stride * row) ** 2).exp() for row in range(rows + 1)]
    # An accepted z has the ideal weight times masses[row] / heights[row], up to the trial's error.
    unit = sum(heights[:rows]) / whole
    total = _normaliser(rate)
    # Past the cut, each term is at most exp(-2 rate cut) times the one before.
    spread = 2 * heights[rows] / (1 - (-2 * rate * stride * rows).exp()) / total
    drift, largest = spread, _ball(0)
    for row, mass in enumerate(masses):
        error = trial_error(table.largest_argument(row))
        ratio = mass * unit / heights[row]
        deviation = abs(ratio - 1) + ratio * error
        share = _share(rate, stride, row, heights[row]) / total
        spread += share * deviation**2
        drift += share * deviation
        largest = largest.max(ratio * (1 + error))
    # Normalising divides by a mean within `drift` of 1, and centring only lowers the mean square.
    if not drift < 1:
        return math.inf
    peak = (largest / (1 - drift)).max(_ball(1)) ** (spec.sampler_budget.order - 2)
    return above((spread * peak).sqrt() / (1 - drift))


def _ball(value: float) -> Ball:
    return arithmetic().ball(min(value, 1e300))


def _ideal(function: Expression, span: Span) -> Ball:
    return series.value(function, Fraction(span.first), arithmetic())


def _rate(spec: GaussianSpec) -> Ball:
    return series.value(spec.scaled_x, Fraction(1), arithmetic())


def _normaliser(rate: Ball) -> Ball:
    """At most the sum of exp(-rate z^2) over the integers, by Poisson's formula."""
    return (rate.parent().pi() / rate).sqrt()


def _share(rate: Ball, stride: int, row: int, height: Ball) -> Ball:
    """At least the weight of the row's values of both signs: the first, plus an integral."""
    root = rate.sqrt()
    ends = [(root * z).erf() for z in (stride * row, stride * (row + 1) - 1)]
    return (2 if row else 1) * height + _normaliser(rate) * (ends[1] - ends[0])
