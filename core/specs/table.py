"""A request for the best table for a Gaussian, and for a sampler that scans it."""

from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import model_validator

from galactics.core.distributions.gaussians import Distribution, Divergence, Gaussian, Measure
from galactics.core.errors import BadInput
from galactics.core.numbers.numeric import constant, value_of
from galactics.core.numbers.problem import check_bits
from galactics.core.specs.spec import Spec, check_order
from galactics.core.storage.schema import Integer, Keyword, Text

WIDTHS = range(8, 257)


class TableSpec(Spec):
    """The best table of `table_bits` bits, or the narrowest that reaches `bits`."""

    kind: Literal["table"] = "table"
    sigma: Text
    center: Text = "0"
    distribution: Annotated[Distribution, Keyword] = "discrete"
    error: Annotated[Divergence, Keyword] = "renyi"
    order: Text | None = None
    table_bits: Integer | None = None
    bits: Text | None = None
    masking_order: Integer | None = None

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        _, order, bits = self.gaussian, self.measure.order, self.bits_value
        if order is None or order <= 1:
            raise BadInput("to find a table, the order must be finite and above 1")
        if (self.table_bits is None) == (bits is None):
            raise BadInput("give either the table's width in bits, or the bits that it must reach")
        if self.table_bits is not None and self.table_bits not in WIDTHS:
            raise BadInput(f"the table must have from {WIDTHS[0]} to {WIDTHS[-1]} bits")
        if bits is not None:
            check_bits(bits)
        if self.masking_order is not None:
            check_order(self.masking_order)
        return self

    @property
    def gaussian(self) -> Gaussian:
        return Gaussian.parse(self.distribution, self.sigma, self.center, ("0.1", "1000"))

    @property
    def measure(self) -> Measure:
        return Measure.parse(self.error, self.order)

    @property
    def bits_value(self) -> Fraction | None:
        return None if self.bits is None else value_of(constant(self.bits, "bits"))

    @property
    def limb_bits(self) -> int:
        """Whole bytes, with room above them for a borrow, in the target's word or vector lane."""
        return 24 if self.features.halves or self.features.lanes else 56
