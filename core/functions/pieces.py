"""What range reduction leaves to polynomials: a function on a short range, cut into pieces."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from galactics.core.numbers.numeric import Real

Powers = Literal["all", "even", "odd"]


@dataclass(frozen=True, eq=False)
class Reduced:
    """The function g of the reduced argument s.

    `slack` gives, for a value of g, how far the code may be from it before its last rounding. At
    the `anchors` less is allowed, as listed. `direction` is that in which the code must be
    monotone, if any, and it must stay within its `bounds`. Past its `limits`, g saturates.
    A polynomial is tried at the `samples`, in ascending order, for what its nodes may have missed.
    """

    g: Callable[[Real], Real]
    slack: Callable[[Real], float]
    anchors: tuple[tuple[Real, float], ...] = ()
    direction: int = 0
    bounds: tuple[Real, Real] = (-math.inf, math.inf)
    limits: tuple[int, int] | None = None
    samples: Sequence[int] = ()


@dataclass(frozen=True)
class Seam:
    """Where two pieces meet, each stays on its own `side` of one `value`: 1 above it, or -1."""

    s: Fraction
    value: Real
    side: int


@dataclass(frozen=True, eq=False)
class Piece:
    """From `lower` to `upper` in s, with a polynomial in t, where s = centre + unit * t.

    |t| is at most 1/2, so that t is a signed word with all of its bits after the point.
    """

    lower: Fraction
    upper: Fraction
    centre: Fraction
    unit: Fraction
    powers: Powers = "all"
    seams: tuple[Seam, ...] = ()

    @property
    def reach(self) -> float:
        """A bound on |t|, which also holds once t has been rounded down to a multiple of 1/16."""
        farthest = max(self.centre - self.lower, self.upper - self.centre) / self.unit
        return max(-(-16 * farthest // 1), 1) / 16
