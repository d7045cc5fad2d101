"""Choosing an envelope whose number of rejections hides a secret centre and sigma.

The figures here are estimates. docs/samplers.md derives them, and the verifier proves the result.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from galactics.approx.samplers import covered, envelopes, instructions, most_bits
from galactics.core.distributions.designs import MOST_SAMPLER_BITS, Envelope, Sampling
from galactics.core.errors import Unreachable
from galactics.core.numbers.expression import number

_STEPS = 10**4  # the least sigma that works is named to four decimals
_SMOOTH = 2  # from this sigma on, the ripple is below 2^-112
_MARGIN = 1.002  # for the terms that the estimates leave out
_FRACTIONS = (0.75, 0.5, 0.25, 0)  # a part of a bit can save the polynomial a degree
_COST_OF_A_BIT = 1.005  # a longer polynomial, as a factor on the instructions


class Choice(NamedTuple):
    """An envelope, the share of candidates that it keeps, and the bits that its weights need."""

    envelope: Envelope
    kept: float
    bits: float


def isochronous(sampling: Sampling, machine: str) -> Choice:
    """The cheapest envelope that hides the secrets as well as was asked."""

    def cost(choice: Choice) -> float:
        precision = math.pow(_COST_OF_A_BIT, choice.bits)
        return instructions(choice.envelope, choice.kept, machine) * precision

    choices = list(_choices(sampling))
    if not choices:
        raise Unreachable(_refusal(sampling))
    return min(choices, key=cost)


def _choices(sampling: Sampling) -> Iterator[Choice]:
    """More precise weights leave more room for the ripple, and so does a lower share kept."""
    for bits in range(sampling.bits, MOST_SAMPLER_BITS + 1):
        for envelope, kept in envelopes(replace(sampling, bits=bits)):
            if bits > most_bits(envelope):
                continue
            for needed in (bits - fraction for fraction in _FRACTIONS):
                if needed >= sampling.bits and _hides(sampling, kept, needed):
                    yield Choice(envelope, kept, needed)


def _hides(sampling: Sampling, kept: float, bits: float) -> bool:
    ripple = 2 * math.exp(-2 * (math.pi * covered(sampling)[0]) ** 2)
    variation = _MARGIN * (2.0**-bits + ripple)
    if variation > 2.0**-sampling.rate_bits:
        return False
    if sampling.budget_set_aside:
        return True
    # The samples must also meet the budget alone, which fewer `bits` would not see to.
    alone = bits - _higher_terms(sampling, 2.0**-bits)
    together = _pair_bits(sampling, kept, variation)
    return alone >= sampling.budget.bits and together >= sampling.budget.pair_bits


def _pair_bits(sampling: Sampling, kept: float, variation: float) -> float:
    """The Renyi bits of a sample together with its number of rejections."""
    rejected = 1 - kept
    first_order = -math.log2(variation / math.sqrt(rejected))
    return first_order - _higher_terms(sampling, variation / rejected)


def _higher_terms(sampling: Sampling, error: float) -> float:
    """The bits that are lost where the error is not small beside 1 / order."""
    return sampling.budget.order * error / math.log(2)


def _refusal(sampling: Sampling) -> str:
    least, most = sampling.sigmas

    def starting_at(sigma: Fraction) -> Sampling:
        return replace(sampling, least=number(sigma), most=number(max(sigma, most)))

    def works(steps: int) -> bool:
        return any(_choices(starting_at(Fraction(steps, _STEPS))))

    if least >= _SMOOTH or not works(_SMOOTH * _STEPS):
        return _too_precise(starting_at(max(least, Fraction(_SMOOTH))))
    steps = range(math.floor(least * _STEPS) + 1, _SMOOTH * _STEPS + 1)
    found = steps[bisect_left(steps, True, key=works)]
    limit = f"{sampling.bits} bits" if sampling.budget_set_aside else str(sampling.budget)
    return (
        f"at so small a sigma, the rate of rejections depends on the secrets too much for {limit}. "
        f"The least sigma that works is {found / _STEPS:.4f}."
    )


def _too_precise(sampling: Sampling) -> str:
    """The refusal where the words are too short, whatever the ripple."""
    finest = replace(sampling, bits=MOST_SAMPLER_BITS)
    reaches = [(most_bits(envelope), kept) for envelope, kept in envelopes(finest)]
    most = max(bits for bits, _ in reaches)
    if sampling.bits > max(most, sampling.budget.bits):
        return f"this sampler reaches {most} bits in 64-bit words, not {sampling.bits}."
    # The rate is never quite as precise as the weights, so a budget must be below `most`.
    spare = sampling.budget.bits - sampling.budget.pair_bits
    together = max(_pair_bits(sampling, kept, _MARGIN * 2.0**-bits) for bits, kept in reaches)
    reached = min(most - 1, math.floor(together + spare))
    return (
        f"with its rate of rejections, this sampler meets a budget of {reached} bits in 64-bit "
        f"words, not {sampling.budget.bits}. {sampling.budget.advice(reached)}"
    )
