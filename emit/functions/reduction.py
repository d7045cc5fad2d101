"""What a range reduction is: it leaves a function of a fraction s, and rebuilds the result.

On every stretch of inputs over which s runs once, the function is gain * g(s) + shift.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import gmpy2

from galactics.core.functions.pieces import Piece, Reduced
from galactics.core.numbers.numeric import Real
from galactics.emit.functions.domain import Domain
from galactics.emit.functions.horner import Fixed
from galactics.emit.functions.words import Builder, Word

OWN_SHARE = 1 / 16
"""Of the slack, for the reduction's own roundings."""


@dataclass(frozen=True)
class Argument:
    """`word` has all of its bits after the point. From one input to the next it stays the same, or
    changes by at least `step`. `rebuild` takes the polynomial's value to the rounded result."""

    word: Word
    step: float
    rebuild: Callable[[Fixed], Word]


class Reduction:
    """With none, s is the input itself.

    `adds_half` says that the polynomial is to be 1/2 too large, so that a shift rounds it. The
    rebuilding loses up to `lost` units of the polynomial's last place, and needs `seam_room`.
    """

    title = "no reduction"
    adds_half, keeps_sign, lost, seam_room, stretches = True, False, 0, 0.0, 1

    def __init__(self, domain: Domain) -> None:
        self.domain = domain

    @cached_property
    def reduced(self) -> Reduced:
        d = self.domain
        anchors = tuple((gmpy2.mpfr(a), slack) for a, slack in d.bands.items())
        bounds = self.bounds()
        return Reduced(d.value, d.slack, anchors, d.shape.direction, bounds, d.limits, d.samples)

    def peaks(self, pieces: Sequence[Piece]) -> list[Real]:
        """Values of the function that samples of its inputs may have missed."""
        ends = (int(end) for piece in pieces for end in (piece.lower, piece.upper))
        return list(map(self.domain.target.value, ends))

    def bounds(self) -> tuple[Real, Real]:
        """Those on g."""
        return self.domain.bounds if self.domain.is_bounded else (-math.inf, math.inf)

    def argument(self, b: Builder, a: Word) -> Argument:
        return Argument(a, 1, lambda p: b.shifted(p.word, p.scale).called("y", "Rounding."))


class Fractional(Reduction):
    """`orientation` is the sign of the slope of s."""

    orientation = 1

    def g(self, s: Real) -> Real:
        raise NotImplementedError

    def locate(self, a: int) -> tuple[Real, Real]:
        """s at an input, and the gain there."""
        raise NotImplementedError

    def copies(self) -> Sequence[tuple[Real, Real]]:
        """The gain and the shift of each stretch."""
        raise NotImplementedError

    @cached_property
    def reduced(self) -> Reduced:
        d, ends = self.domain, [self.g(gmpy2.mpfr(s)) for s in (0, 0.5, 1)]

        def slack_on(copies: Sequence[tuple[Real, Real]], value: Real) -> float:
            least = min(d.slack(gain * value + shift) / abs(gain) for gain, shift in copies)
            return float(least) * (1 - OWN_SHARE)

        anchors = []
        for a, slack in d.bands.items():
            s, gain = self.locate(a)
            anchors.append((s, float(slack / abs(gain)) * (1 - OWN_SHARE)))
        # Only the stretches with the least slack need to be asked at every point.
        ranked = sorted(self.copies(), key=lambda c: min(slack_on([c], end) for end in ends))
        tightest = ranked[: 1 if d.target.spec.error == "absolute" else 4]
        for s in (0, 1):
            anchors.append((gmpy2.mpfr(s), slack_on(tightest, ends[2 * s])))
        direction = d.shape.direction * self.orientation
        return Reduced(
            self.g, partial(slack_on, tightest), tuple(anchors), direction, self.bounds()
        )

    @property
    def repeats(self) -> float:
        """How often s runs from 0 to 1."""
        return self.stretches

    def peaks(self, pieces: Sequence[Piece]) -> list[Real]:
        return []

    @cached_property
    def blur(self) -> float:
        """The error that s may have, at the steepest slope that 64 samples show."""
        values = [self.g(gmpy2.mpfr(k) / 64) for k in range(65)]
        slope = 64 * max(abs(b - a) for a, b in pairwise(values))
        slacks = [*map(self.reduced.slack, values), *(each for _, each in self.reduced.anchors)]
        return min(OWN_SHARE * min(slacks) / float(1.25 * slope or 1), 2.0**-8)


def scaled(b: Builder, p: Fixed, exponent: Word, constant: int) -> Word:
    """p * 2^exponent + constant, rounded to the nearest."""
    modulus, b.modulus = b.modulus, None
    more = max(exponent.upper + 1 - p.scale, 0)
    value = b.signed(b.shifted(p.word, -more))
    amount = b.at_most(b.sub(p.scale + more - 1, exponent), value.bits - 1)
    halves = b.shift_right(value, amount).called("halves", "Scaling and rounding.")
    rounded = b.shifted(b.add(halves, 1), 1).called("y")
    b.modulus = modulus
    return b.add(rounded, constant)


def integer(value: Real) -> int | None:
    nearest = gmpy2.rint(value)
    is_near = abs(value - nearest) < gmpy2.exp2(-gmpy2.get_context().precision // 3)
    return int(nearest) if is_near else None
