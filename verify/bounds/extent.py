"""The range of a polynomial on [-1, 1], rigorously, from its values at Chebyshev nodes.

With u = cos(theta), a polynomial p of degree n is a trigonometric polynomial of degree n. By the
inequality of Ehlich and Zeller, its largest value is at most 1 / cos(n pi / 2m) times its largest
value at the m Chebyshev nodes. The bound is applied to p minus the middle of its range, so that it
tightens as p flattens.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from galactics.verify.bounds.balls import TINY, UP, BallPolynomial, approximately, arithmetic

MAX_LENGTH = 256
_NODES_PER_TERM = 32
# Relative to the sum of |coefficients|: covers the rounding of nodes, powers and dot products,
# each at most MAX_LENGTH * 2^-53.
_ROUNDING = 2.0**-42


@dataclass(frozen=True)
class Extent:
    """p stays in [lower, upper], and |p(peak_at)| is at least `peak`."""

    lower: float
    upper: float
    peak: float
    peak_at: float

    @property
    def largest(self) -> float:
        return max(-self.lower, self.upper)

    @property
    def least(self) -> float:
        """A lower bound on |p|."""
        return max(self.lower, -self.upper, 0.0)


@cache
def _powers(length: int) -> NDArray[np.float64]:
    """The nodes and both ends, each raised to the powers below `length`."""
    count, balls = _NODES_PER_TERM * length, arithmetic(64).balls
    angle = balls.pi() / (2 * count)
    half = [approximately((angle * (2 * j + 1)).cos()) for j in range(count // 2)]
    nodes = np.array([1.0, *half])
    return np.vander(np.concatenate([nodes, -nodes]), length, increasing=True)


def extent(polynomial: BallPolynomial) -> Extent:
    balls = polynomial.list()
    if not balls:
        return Extent(0.0, 0.0, 0.0, 0.0)
    if len(balls) > MAX_LENGTH:
        raise ValueError("the rounding bound does not cover this degree")
    middles = [approximately(ball) for ball in balls]
    radius = approximately(sum(ball.rad_as_ball() for ball in balls))
    size = sum(map(abs, middles))
    if not size + radius < 1 / TINY:  # also catches NaN
        return Extent(-math.inf, math.inf, 0.0, 0.0)
    powers = _powers(max(8, 1 << (len(balls) - 1).bit_length()))
    values = powers[:, : len(balls)] @ np.array(middles)
    slack = (size * _ROUNDING + radius) * UP + TINY
    low, high = float(values.min()) - slack, float(values.max()) + slack
    angle = (len(balls) - 1) * math.pi / (2 * (len(values) - 2))
    gap = (high - low) / 2 * angle**2 * 0.51  # 1 / cos(a) - 1 < 0.51 a^2 for a < pi / 64
    best = int(np.abs(values).argmax())
    peak = max(abs(float(values[best])) - slack, 0.0)
    return Extent(low - gap, high + gap, peak, float(powers[best, 1]))
