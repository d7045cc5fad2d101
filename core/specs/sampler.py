"""A request for a sampler and nothing else."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, model_validator

from galactics.core.distributions import budget
from galactics.core.distributions.budget import Budget
from galactics.core.distributions.designs import (
    MOST_SAMPLER_BITS,
    MOST_STATISTICAL_BITS,
    Sampling,
)
from galactics.core.distributions.gaussians import Divergence
from galactics.core.errors import BadInput
from galactics.core.numbers.numeric import constant
from galactics.core.specs.spec import MAX_EMITTED_BITS, MIN_EMITTED_BITS, Spec, unless
from galactics.core.specs.targets import TARGETS, Features
from galactics.core.storage.schema import FORMAT, Integer, Keyword, Text

MAX_RATIO = 8
CHECKED_FORMAT = 2
"""That of a folder with a secret centre. At format 1, its code takes any sigma."""
LATEST_FORMAT = 3
"""That of a folder with a statistical distance or a public sigma, and of a wide sampler on lanes.
At format 1, a wide sampler has no vector code."""
_PUBLIC = "A sigma that is public, with the centre 0, has no such limit: add --public-sigma."


class SamplerSpec(Spec):
    """For the centre 0 and one `sigma`, or a `public_sigma` in a range. Or for a secret centre and
    a secret sigma in a range."""

    format: Integer = FORMAT
    kind: Literal["sampler"] = "sampler"
    sigma: Text | None = None
    sigma_min: Text | None = None
    sigma_max: Text | None = None
    public_sigma: Annotated[bool, AfterValidator(unless(False))] | None = None
    error: Annotated[Divergence, Keyword, AfterValidator(unless("renyi"))] | None = None
    bits: Integer | None = None
    security: Integer = budget.DEFAULT_SECURITY
    queries: Integer | None = None
    crate: Annotated[bool, AfterValidator(unless(False))] | None = None

    @model_validator(mode="before")
    @classmethod
    def _checked_by_default(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and "sigma_min" in data:
            return {"format": CHECKED_FORMAT, **data}
        return data

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if not (self.sigma is None) == (self.sigma_min is not None) == (self.sigma_max is not None):
            raise BadInput("give either a sigma, or both a least and a largest sigma")
        if self.public_sigma and self.sigma is not None:
            raise BadInput("it needs a least and a largest sigma, and not one", "public_sigma")
        if not FORMAT <= self.format <= LATEST_FORMAT:
            cause = f"this release reads up to format {LATEST_FORMAT}, not {self.format}"
            raise BadInput(f"{cause}; upgrade galactics", "format")
        if self.crate and self.language != "rust":
            raise BadInput("only Rust is written as a crate", "crate")
        self._check_precision()
        self._check_sigmas()
        return self

    def _check_precision(self) -> None:
        most = MOST_STATISTICAL_BITS if self.error else MAX_EMITTED_BITS
        if self.bits is not None and not MIN_EMITTED_BITS <= self.bits <= most:
            hint = ""
            if most < self.bits <= MOST_STATISTICAL_BITS:
                hint = f". With --error statistical they go up to {MOST_STATISTICAL_BITS}"
            raise BadInput(f"bits must be from {MIN_EMITTED_BITS} to {most}{hint}")
        if self.error and self.secret_centre and self.sampling.bits > MOST_SAMPLER_BITS:
            raise BadInput(
                f"with a secret centre and sigma, bits must be at most {MOST_SAMPLER_BITS}, "
                f"not {self.sampling.bits}. {_PUBLIC}"
            )
        self._refuse_budget(self.security != budget.DEFAULT_SECURITY or self.queries is not None)

    def _refuse_budget(self, is_given: bool) -> None:
        """With a secret centre there still is one, for the numbers of rejections."""
        if is_given and self.error and not self.secret_centre:
            raise BadInput(
                "security and queries are for the Renyi budget. A statistical distance adds over "
                "the samples, so give bits: the security level, plus log2 of their number"
            )

    def _check_sigmas(self) -> None:
        least, most = self.sampling.sigmas
        if self.sigma is not None and not 1 <= least <= 2**120:
            hint = " Below 1, use `galactics table`." * (0 < least < 1)
            raise BadInput(f"sigma must be from 1 to 2^120, not {self.sigma}.{hint}")
        top = 20 if self.secret_centre else 120
        if not 1 <= least <= most <= 2**top:
            hint = f". {_PUBLIC}" if 1 <= least <= most <= 2**120 else ""
            raise BadInput(
                f"the limits of sigma must be in order, and from 1 to 2^{top}, "
                f"not {self.sigma_min} and {self.sigma_max}{hint}"
            )
        if self.secret_centre and most > MAX_RATIO * least:
            cause = f"the largest sigma can be at most {MAX_RATIO} times the least"
            raise BadInput(f"{cause}. {_PUBLIC}")

    def to_write(self, security_given: bool, was_stored: bool) -> Self:
        """The same request, as this release stores it.

        One that was stored keeps its files, and the samples that its bytes give. Every stored spec
        has a `security`, so its default value does not show that a budget was asked for. That
        changes the design for a secret centre, and `queries` then records it.
        """
        self._refuse_budget(security_given)
        changes: dict[str, object] = {}
        if self.secret_centre:
            changes["format"] = CHECKED_FORMAT
            if security_given and not self.binds_budget:
                changes["queries"] = budget.SAMPLER_QUERIES
        has_lanes = TARGETS[self.target].lanes
        if self.error or self.on_limbs or (self.sampling.wide and has_lanes and not was_stored):
            changes["format"] = LATEST_FORMAT
        # Every target gives the same samples on limbs, and this one compiles wherever C99 does.
        if self.on_limbs and not self.language and "target" not in self.model_fields_set:
            changes["target"] = "avx2"
        if self.error:
            changes["bits"] = self.sampling.bits
        if self.language == "rust" and not was_stored and "crate" not in self.model_fields_set:
            changes["crate"] = True
        return self.model_copy(update=changes)

    @property
    def secret_centre(self) -> bool:
        return self.sigma is None and not self.public_sigma

    @property
    def on_limbs(self) -> bool:
        """Whether its design is a `LimbEnvelope`."""
        return not self.secret_centre and bool(self.error or self.public_sigma)

    @property
    def buffered(self) -> int:
        """The samples that a state holds, or with a secret centre the candidates."""
        is_batched = self.on_limbs or self.features.lanes or not self.sampling.wide
        return 128 if is_batched and not self.secret_centre else 64

    @property
    def unchecked(self) -> bool:
        """Whether it is stored beside code that gives samples for a sigma out of range."""
        return self.secret_centre and self.format < CHECKED_FORMAT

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
        usual = MOST_STATISTICAL_BITS if self.error else max(budget.EXP_FLOOR, allowed.bits)
        bits = self.bits or usual
        set_aside = not self.binds_budget and bits < allowed.bits
        error, is_public = self.error or "renyi", bool(self.public_sigma)
        return Sampling(least, most, self.secret_centre, bits, allowed, set_aside, error, is_public)

    @property
    def features(self) -> Features:
        """Samples that depend on each other gain nothing from vectors."""
        features = TARGETS[self.target]
        predates_lanes = self.sampling.wide and self.format < LATEST_FORMAT and not self.on_limbs
        if features.lanes and (self.secret_centre or predates_lanes):
            return replace(TARGETS["portable"], int128_on_x86=True)
        return features
