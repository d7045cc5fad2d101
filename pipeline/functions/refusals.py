"""Why a function cannot be had as it was asked for, and what could be."""

import math
from fractions import Fraction

import gmpy2

from galactics.core.errors import Unreachable
from galactics.core.functions.target import Target
from galactics.core.numbers.numeric import decimal, to_fraction
from galactics.core.specs.function import FunctionSpec

MOST_PIECES = 256
LEAST_ULPS = 0.501
"""Rounding takes half an ulp. A tolerance must leave the polynomial something more."""


def check_feasible(spec: FunctionSpec) -> None:
    """Refuse a request that samples show its output format cannot meet."""
    target = Target(spec)
    _ = target.shape  # which refuses a function that is undefined somewhere
    with target.working():
        allowed = target.tolerance(target.value(target.tightest))
        if allowed >= LEAST_ULPS:
            return
        worst = max((target.tightest, *target.samples), key=lambda n: _excess(target, n))
        if _excess(target, worst) > 1:
            value = decimal(to_fraction(target.value(worst)) * target.output.unit, 6)
            cause = (
                f"at x = {target.shown(worst)} the function is {value}, and rounding that to the "
                f"format {target.output} is already more error than was asked for"
            )
        else:
            cause = (
                f"at x = {target.shown(target.tightest)} the error may be only {allowed:.3g} ulp, "
                f"and galactics keeps half an ulp for rounding to the format {target.output}"
            )
        raise Unreachable(f"nothing was written, because {cause}. {_advice(target, allowed)}")


def _nearest(target: Target, n: int) -> float:
    value = gmpy2.mpfr(target.saturated(n))
    return 0.0 if target.exactly(n) is not None else float(abs(value - gmpy2.rint(value)))


def _excess(target: Target, n: int) -> float:
    """The least possible error, over the tolerance."""
    return _nearest(target, n) / (target.tolerance(target.value(n)) or 1e-300)


def _advice(target: Target, allowed: float) -> str:
    spec = target.spec
    if spec.ulps:
        return f"Ask for {LEAST_ULPS} ulps or more, or give the output more fractional bits."
    ways = ["--ulps 1"]
    if allowed:
        missing = math.log2(1 / allowed)
        if (bits := math.floor((spec.bits_value or 0) - Fraction(missing))) >= 1:
            ways.append(f"--bits {bits}")
        ways.append(f"an output with {math.ceil(missing)} more fractional bits")
    return f"What would work: {', or '.join(ways)}."


def no_plan(target: Target, covered: int | None) -> Unreachable:
    """`covered` is the input that far fewer pieces reach, where their number was the obstacle."""
    if covered is None:
        cause = "no plan was found that has that precision. Ask for less, or narrow the interval."
    else:
        start = max(-covered, target.first) if target.mirror else target.first
        end = min(covered, target.last)
        cause = (
            f"no range reduction serves {target.spec.problem.name}, and without one it needs more "
            f"than {MOST_PIECES} pieces, which is the limit. The interval from "
            f"{target.shown_within(start, end)} to {target.shown_within(end, start)} would work."
        )
    return Unreachable(f"nothing was written, because {cause}")
