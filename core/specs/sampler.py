"""A request for a sampler and nothing else."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import model_validator

from galactics.core.distributions import budget
from galactics.core.distributions.budget import Budget
from galactics.core.distributions.designs import Sampling
from galactics.core.errors import BadInput
from galactics.core.numbers.numeric import constant
from galactics.core.specs.spec import MAX_EMITTED_BITS, MIN_EMITTED_BITS, Spec
from galactics.core.specs.targets import TARGETS, Features
from galactics.core.storage.schema import FORMAT, Integer, Text

MAX_RATIO = 8
CHECKED_FORMAT = 2
"""That of a folder with a secret centre. At format 1, its code takes any sigma."""


class SamplerSpec(Spec):
    """For one `sigma` and the centre 0, or for a secret centre and a secret sigma in a range."""

    format: Integer = FORMAT
    kind: Literal["sampler"] = "sampler"
    sigma: Text | None = None
    sigma_min: Text | None = None
    sigma_max: Text | None = None
    bits: Integer | None = None
    security: Integer = budget.DEFAULT_SECURITY
    queries: Integer | None = None

    @model_validator(mode="before")
    @classmethod
    def _latest_format(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and "sigma_min" in data:
            return {"format": CHECKED_FORMAT, **data}
        return data

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if not (self.sigma is None) == (self.sigma_min is not None) == (self.sigma_max is not None):
            raise BadInput("give either a sigma, or both a least and a largest sigma")
        latest = CHECKED_FORMAT if self.sigma is None else FORMAT
        if not FORMAT <= self.format <= latest:
            cause = f"this release reads up to format {latest}, not {self.format}"
            raise BadInput(f"{cause}; upgrade galactics", "format")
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

    def to_write(self, security_given: bool) -> Self:
        """The same request, as this release stores it.

        Every stored spec has a `security`, so its default value does not show that a budget was
        asked for. That changes the design for a secret centre, and `queries` then records it.
        """
        if self.sigma is not None:
            return self
        changes = {"format": CHECKED_FORMAT}
        if security_given and not self.binds_budget:
            changes["queries"] = budget.SAMPLER_QUERIES
        return self.model_copy(update=changes)

    @property
    def unchecked(self) -> bool:
        """Whether it is stored beside code that gives samples for a sigma out of range."""
        return self.sigma is None and self.format < CHECKED_FORMAT

    @property
    def binds_budget(self) -> bool:
        return budget.binds(self.bits, self.security, self.queries)

    @property
    def sampling(self) -> Sampling:
        limits = (self.sigma_min, self.sigma_max) if self.sigma is None else (self.sigma,) * 2
        least, most = (constant(str(text), "sigma") for text in limits)
        allowed = Budget(
            self.security, budget.SAMPLER_QUERIES if self.queries is None else self.queries
        )
        bits = self.bits or max(budget.EXP_FLOOR, allowed.bits)
        set_aside = not self.binds_budget and bits < allowed.bits
        return Sampling(least, most, self.sigma is None, bits, allowed, set_aside)

    @property
    def features(self) -> Features:
        """Samples that depend on each other, or fill several words, gain nothing from vectors."""
        features, sampling = TARGETS[self.target], self.sampling
        if features.lanes and (sampling.secret_centre or sampling.wide):
            return replace(TARGETS["portable"], int128_on_x86=True)
        return features
