"""The Gaussians that a sampler's table may stand for, and how its distance from one is measured."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from galactics.core.errors import BadInput
from galactics.core.numbers.expression import Expression
from galactics.core.numbers.numeric import constant, value_of

Distribution = Literal["discrete", "half", "rounded"]
Divergence = Literal["renyi", "statistical"]

DEFAULT_ORDER = "513"
MAX_ORDER = 2**16
MAX_CENTRE = 2**30


@dataclass(frozen=True)
class Gaussian:
    """The weight of z is exp(-(z - centre)^2 / (2 sigma^2)): on all integers if it is `discrete`,
    and on z >= 0 if it is `half`. A `rounded` one is continuous, and rounded to the nearest."""

    distribution: Distribution
    sigma: Expression
    centre: Expression

    @classmethod
    def parse(
        cls, distribution: Distribution, sigma: str, centre: str, sigmas: tuple[str, str]
    ) -> "Gaussian":
        """`sigmas` are the least and the most that is allowed."""
        found = cls(distribution, constant(sigma, "sigma"), constant(centre, "center"))
        if not Fraction(sigmas[0]) <= value_of(found.sigma) <= Fraction(sigmas[1]):
            raise BadInput(f"sigma must be from {sigmas[0]} to {sigmas[1]}, not {sigma}")
        if abs(value_of(found.centre)) > MAX_CENTRE:
            raise BadInput("center must be from -2^30 to 2^30")
        if distribution == "half" and value_of(found.centre) < -64 * value_of(found.sigma):
            raise BadInput("the center of a half Gaussian must be above -64 sigma")
        return found

    @property
    def is_symmetric(self) -> bool:
        return self.distribution != "half" and self.centre.integer == 0

    @property
    def mode(self) -> int:
        """The most likely value. The others are the less likely the further they are from it."""
        nearest = round(value_of(self.centre))
        return max(nearest, 0) if self.distribution == "half" else nearest


@dataclass(frozen=True)
class Measure:
    """Statistical distance, or R - 1 for the Renyi divergence R. An `order` of None is infinity."""

    error: Divergence
    order: Fraction | None

    @classmethod
    def parse(cls, error: Divergence, order: str | None) -> "Measure":
        if order is not None and error != "renyi":
            raise BadInput("an order is for the Renyi divergence, and not for statistical distance")
        if (order or "").lower() in ("inf", "infinity"):
            return cls(error, None)
        value = value_of(constant(order or DEFAULT_ORDER, "order"))
        if not 0 < value <= MAX_ORDER:
            raise BadInput(f"order must be above 0 and at most {MAX_ORDER}, or inf")
        return cls(error, value)

    def __str__(self) -> str:
        order = "infinity" if self.order is None else f"{float(self.order):g}"
        return (
            f"Renyi divergence of order {order}"
            if self.error == "renyi"
            else "statistical distance"
        )
