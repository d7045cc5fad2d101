"""What a claim about code promises, once its texts are parsed and its types are known."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from galactics.core.claims.function import Error, Shape
from galactics.core.numbers.domain import Domain, Point, Type, negated
from galactics.core.numbers.expression import Expression

ERROR, RANGE, EXACT_AT = "error", "range", "exact_at"
"""With the shapes, these name the properties of a contract."""
MONOTONE, SYMMETRIC = ("increasing", "decreasing"), ("odd", "even")


@dataclass(frozen=True)
class Contract:
    """`function` is of the inputs as the code takes them, so their scales are in it. It is compared
    with the result times `unit`. `name` is the function as the claim wrote it.

    `limits` are the least and the most that the result may be, for `range` and for the shapes that
    are about its sign. `rising` says, for a monotone shape, whether the result is to go up with
    the input. That differs from the shape's name where just one of the scales is negative.
    """

    domain: Domain
    output: Type
    function: Expression
    unit: Expression
    name: str
    error: Error
    modulus: int | None = None
    limits: tuple[tuple[str, Fraction, Fraction], ...] = ()
    rising: tuple[tuple[Shape, bool], ...] = ()
    symmetries: tuple[Shape, ...] = ()
    exact_at: tuple[Point, ...] = ()

    @property
    def is_exact(self) -> bool:
        return self.error == "exact"

    @property
    def extras(self) -> list[str]:
        """The properties beside the error that are about every input."""
        limited, monotone = [each[0] for each in self.limits], [each[0] for each in self.rising]
        return [*limited, *monotone, *self.symmetries]

    @property
    def properties(self) -> list[str]:
        return [ERROR, *self.extras, *([EXACT_AT] if self.exact_at else [])]

    @cached_property
    def mirrored(self) -> tuple[int, int]:
        """The first and the last input, from 0 up, whose negation is an input too."""
        (kind,), ((first, last),) = self.domain.types, self.domain.box
        return 0, min(last, negated(kind, first))
