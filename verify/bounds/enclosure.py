"""A two-sided enclosure of a polynomial's worst error, with an input that shows it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from galactics.core.errors import Undecided
from galactics.core.numbers.expression import Expression
from galactics.core.numbers.numeric import decimal, log2
from galactics.core.numbers.problem import MAX_BITS, Problem, Verdict
from galactics.verify.bounds import intervals
from galactics.verify.bounds.balls import (
    PRECISION,
    TINY,
    Arithmetic,
    Ball,
    NotRegular,
    approximately,
    arithmetic,
    below,
    bits_above,
    bits_below,
    fraction,
    magnitude,
)
from galactics.verify.bounds.supnorm import MAX_CELLS, Cover, ErrorFunction, OutOfScale, cover

_MAX_PRECISION = 32768
_LEAST_RESOLVED = 8  # bits of the error, without which no cell can be settled
_SAMPLES = 7
_MOST_RESCALINGS = 12
_CURVE_POINTS = 800


@dataclass(frozen=True)
class Enclosure:
    """The worst error is at most `bound` * 2^`scale`, and it is `attained` at `worst_input`."""

    bound: float
    scale: int
    attained: Ball
    worst_input: str

    @property
    def is_bounded(self) -> bool:
        return self.bound < math.inf

    @property
    def proved_bits(self) -> float | None:
        return bits_below(self.bound, self.scale) if self.is_bounded else None

    @property
    def attained_bits(self) -> float | None:
        return bits_above(self.attained)

    def verdict(self, bits: Fraction) -> Verdict:
        rings = arithmetic()
        return self.verdict_at(rings.ball(2) ** rings.ball(-bits))

    def verdict_at(self, claimed: Ball) -> Verdict:
        if self.worst_input and self.attained.mid().is_infinity():
            return "fails"
        if self.is_bounded and (arithmetic().ball(self.bound) << self.scale) <= claimed:
            return "holds"
        return "fails" if abs(self.attained) > claimed else "undecided"


def enclose_error(
    problem: Problem,
    approximation: Expression,
    claimed: Fraction | None = None,
    report: Callable[[Callable[[], Enclosure]], None] = lambda _: None,
) -> Enclosure:
    """Enclose the worst error to 0.005 bit, and more closely if that is needed to judge a claim.

    After each step, `report` is given a function that says what is known so far.
    """
    error, largest = _error_function(problem, approximation)
    (lower, inner_lower), (inner_upper, upper) = _ends(problem, error.rings)
    # Below this floor an error is not told from zero, as for sin(x)^2 + cos(x)^2 against 1.
    floor_bits = max(-largest, float(claimed or 0)) + 24
    error.scale = math.floor(largest)

    def power(bits: float) -> float:
        return _power_of_two(-bits - error.scale)

    def threshold() -> float:
        return 0.0 if claimed is None else power(float(claimed))

    def enclosure(bound: float, peak_at: Fraction) -> Enclosure:
        x = min(max(peak_at, inner_lower), inner_upper)
        worst_input, attained = _short_witness(error, x, inner_lower, inner_upper, threshold())
        return Enclosure(0.0 if error.is_zero else bound, error.scale, attained, worst_input)

    found = _rescaling(
        error,
        lambda again: cover(
            error,
            lower,
            upper,
            floor=max(power(floor_bits), 4 * TINY),
            threshold=threshold(),
            rescale=again,
            report=lambda *so_far: report(partial(enclosure, *so_far)),
        ),
    )
    return enclosure(found.bound, found.peak_at)


def check_defined(problem: Problem, approximation: Expression) -> None:
    """Raise the message for a pole or a zero of the weight, without looking for the worst error."""
    error, largest = _error_function(problem, approximation)
    error.scale, error.order = math.floor(largest), 12
    (lower, _), (_, upper) = _ends(problem, error.rings)
    found = _rescaling(
        error, lambda again: cover(error, lower, upper, floor=1 / TINY, rescale=again)
    )
    if found.bound == math.inf:
        raise Undecided(f"{problem.name} varies too fast to bound it in {MAX_CELLS} subintervals")


def error_curve(problem: Problem, approximation: Expression) -> list[tuple[float, float]]:
    """Samples (x, log2 |error|), for plots."""
    error, _ = _error_function(problem, approximation)
    (_, lower), (upper, _) = _ends(problem, error.rings)
    points = [
        lower + (upper - lower) * Fraction(k, _CURVE_POINTS) for k in range(_CURVE_POINTS + 1)
    ]
    return [(approximately(error.rings.ball(x)), magnitude(error.at(x))) for x in points]


def _rescaling(error: ErrorFunction, attempt: Callable[[bool], Cover]) -> Cover:
    """Start again in a larger unit while the error overflows. Beside a pole it always would."""
    for _ in range(_MOST_RESCALINGS):
        try:
            return attempt(True)
        except OutOfScale as found:
            error.scale = found.scale
    return attempt(False)


def _power_of_two(exponent: float) -> float:
    return math.exp2(min(max(exponent, -1000.0), 1000.0))


def _ends(problem: Problem, rings: Arithmetic) -> list[tuple[Fraction, Fraction]]:
    """Rational numbers on both sides of each end: equal to it, where it is rational."""
    ends = []
    for end in (problem.lower, problem.upper):
        if end.op == "number":
            ends.append((end.value, end.value))
            continue
        try:
            low, high = intervals.enclose(end, Fraction(0), Fraction(0), rings).endpoints()
        except NotRegular:
            raise Undecided(f"the interval's end {end} could not be enclosed") from None
        ends.append((fraction(low), fraction(high)))
    return ends


def _error_function(problem: Problem, approximation: Expression) -> tuple[ErrorFunction, float]:
    """Choose a precision and an order that resolve the error, and give about log2 of its size."""
    (_, lower), (upper, _) = _ends(problem, arithmetic(2048))
    narrowness = max(log2(max(-lower, upper) / (upper - lower)), 0)
    precision = PRECISION + 64 * int(narrowness // 32)
    while True:
        error = ErrorFunction(problem, approximation, arithmetic(precision), 0)
        step = (upper - lower) / _SAMPLES
        offset = Fraction(math.sqrt(2) - 1)  # no special point
        points = [lower + step * (k + offset) for k in range(_SAMPLES)]
        samples = [error.at(x) for x in points]
        largest = max(magnitude(sample) for sample in samples)
        # A polynomial is evaluated exactly at a point, but expanded in balls. Far from zero its
        # terms cancel by many bits, which only an expansion shows.
        expanded = [error.expanded_at(x) for x in (points[0], points[-1])]
        noise = max(magnitude(sample.rad_as_ball()) for sample in samples + expanded)
        resolved = max(largest, -2 * MAX_BITS) - noise
        if precision >= _MAX_PRECISION and resolved < _LEAST_RESOLVED:
            raise Undecided(
                f"the error against {problem.name} is lost in rounding: its terms cancel by more "
                f"than the limit of {_MAX_PRECISION} bits"
            )
        if resolved > 160 or precision >= _MAX_PRECISION:
            # Samples that show nothing say nothing about the error between them.
            largest = largest if -1.5 * MAX_BITS < largest < 2**60 else -MAX_BITS
            error.order = min(max(24, 12 - int(largest) // 4), 128)
            return error, largest
        precision *= 2


def _short_witness(
    error: ErrorFunction, x: Fraction, lower: Fraction, upper: Fraction, threshold: float
) -> tuple[str, Ball]:
    """A short decimal in the interval at which the error is all but as large as at x."""
    full = below(error.at(x) >> error.scale)
    enough = max(full * (1 - 2.0**-14), threshold if full > threshold else 0.0)
    candidates = []
    for digits in (12, 20, 40, 80, 400, 2000):
        nudge = abs(x) / 10 ** (digits - 1)
        for near in (x, x - nudge, x + nudge):
            text = decimal(near, digits)
            if lower <= Fraction(text) <= upper:
                candidates.append((text, error.at(Fraction(text))))
                if below(candidates[-1][1] >> error.scale) >= enough:
                    return candidates[-1]
    return candidates[-1]
