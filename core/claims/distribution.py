"""What claims about a whole sampler and about its samples share: the distribution that is meant."""

from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import model_validator

from galactics.core.distributions.finite import Binomial, Finite, Uniform
from galactics.core.distributions.gaussians import Distribution, Divergence, Gaussian, Measure
from galactics.core.errors import BadInput
from galactics.core.numbers.numeric import constant, value_of
from galactics.core.numbers.problem import MAX_BITS, check_bits
from galactics.core.storage.schema import FORMAT, Format, Integer, Keyword, Model, Text

MAX_ETA = 1024
MAX_END = 2**128
_SIGMAS = ("0.01", str(2**120))
_OWN_KEYS = {"binomial": ("eta",), "uniform": ("range",)}
_GAUSSIAN_KEYS = ("sigma", "center")


class DistributionClaim(Model):
    format: Format = FORMAT
    distribution: Annotated[Literal[Distribution, "binomial", "uniform"], Keyword] = "discrete"
    sigma: Text | None = None
    center: Text = "0"
    eta: Integer | None = None
    range: tuple[Integer, Integer] | None = None
    error: Annotated[Literal[Divergence, "exact"], Keyword] = "renyi"
    order: Text | None = None
    bits: Text | None = None

    @model_validator(mode="after")
    def _keys_of_its_distribution(self) -> Self:
        own = _OWN_KEYS.get(self.distribution, _GAUSSIAN_KEYS)
        for key in (*_GAUSSIAN_KEYS, "eta", "range"):
            if key in self.model_fields_set and key not in own:
                raise BadInput(f'`{key}` is not for distribution = "{self.distribution}"')
        if getattr(self, own[0]) is None:
            raise BadInput(f"{own[0]} is missing")
        if self.eta is not None and not 1 <= self.eta <= MAX_ETA:
            raise BadInput(f"eta must be from 1 to {MAX_ETA}")
        if self.range is not None and not -MAX_END <= self.range[0] <= self.range[1] <= MAX_END:
            raise BadInput("range is the least value and then the greatest, within +-2^128")
        if self.error == "exact" and (self.bits is not None or self.order is not None):
            raise BadInput('error = "exact" has no `bits` and no `order`')
        return self

    @property
    def ideal(self) -> Gaussian | Finite:
        if self.distribution == "binomial":
            return Binomial(self.eta or 0)
        if self.distribution == "uniform":
            return Uniform(*self.range or (0, 0))
        return Gaussian.parse(self.distribution, self.sigma or "", self.center, _SIGMAS)

    @property
    def measure(self) -> Measure:
        """An exact claim says that the statistical distance is zero."""
        return Measure.parse("statistical" if self.error == "exact" else self.error, self.order)

    @property
    def claimed_bits(self) -> Fraction | None:
        if self.bits is None:
            return None
        bits = value_of(constant(self.bits, "bits"))
        check_bits(bits, 2 * MAX_BITS)
        return bits

    @property
    def title(self) -> str:
        if self.eta is not None:
            return f"centred binomial, eta {self.eta}"
        if self.range is not None:
            return f"uniform, from {self.range[0]} to {self.range[1]}"
        centre = "" if self.center == "0" else f", center {self.center}"
        return f"{self.distribution} Gaussian, sigma {self.sigma}{centre}"
