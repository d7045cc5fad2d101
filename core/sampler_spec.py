"""A request for a sampler and nothing else."""

from dataclasses import replace
from typing import Literal, Self

from pydantic import model_validator

from galactics.core import budget
from galactics.core.budget import Budget
from galactics.core.errors import BadInput
from galactics.core.numeric import constant
from galactics.core.samplers import Sampling
from galactics.core.schema import Integer, Text
from galactics.core.spec import MAX_EMITTED_BITS, MIN_EMITTED_BITS, Spec
from galactics.core.targets import TARGETS, Features

MAX_RATIO = 8


class SamplerSpec(Spec):
    """For one `sigma` and the centre 0, or for a secret centre and a secret sigma in a range."""

    kind: Literal["sampler"] = "sampler"
    sigma: Text | None = None
    sigma_min: Text | None = None
    sigma_max: Text | None = None
    bits: Integer | None = None
    security: Integer = budget.DEFAULT_SECURITY
    queries: Integer | None = None

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if not (self.sigma is None) == (self.sigma_min is not None) == (self.sigma_max is not None):
            raise BadInput("give either a sigma, or both a least and a largest sigma")
        if self.bits is not None and not MIN_EMITTED_BITS <= self.bits <= MAX_EMITTED_BITS:
            raise BadInput(f"bits must be from {MIN_EMITTED_BITS} to {MAX_EMITTED_BITS}")
        least, most = self.sampling.sigmas
        if self.sigma is not None and not 1 <= least <= 2**120:
            hint = " Below 1, use `galactics table`." * (0 < least < 1)
            raise BadInput(f"sigma must be from 1 to 2^120, not {self.sigma}.{hint}")
        if self.sigma is None and not 1 <= least <= most <= 2**20:
            raise BadInput(
                "the limits of sigma must be in order, and from 1 to 2^20, "
                f"not {self.sigma_min} and {self.sigma_max}"
            )
        if most > MAX_RATIO * least:
            raise BadInput(f"the largest sigma can be at most {MAX_RATIO} times the least")
        return self

    @property
    def sampling(self) -> Sampling:
        limits = (self.sigma_min, self.sigma_max) if self.sigma is None else (self.sigma,) * 2
        least, most = (constant(str(text), "sigma") for text in limits)
        allowed = Budget(
            self.security, budget.SAMPLER_QUERIES if self.queries is None else self.queries
        )
        bits = self.bits or max(budget.EXP_FLOOR, allowed.bits)
        return Sampling(least, most, self.sigma is None, bits, allowed)

    @property
    def features(self) -> Features:
        """Samples that depend on each other, or fill several words, gain nothing from vectors."""
        features, sampling = TARGETS[self.target], self.sampling
        if features.lanes and (sampling.secret_centre or sampling.wide):
            return replace(TARGETS["portable"], int128_on_x86=True)
        return features
