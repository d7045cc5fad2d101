"""A claim about samples, for a sampler whose code cannot be read."""

from typing import Self

from pydantic import model_validator

from galactics.core.claims.distribution import DistributionClaim
from galactics.core.errors import BadInput
from galactics.core.storage.schema import Model, Text


class SampleFile(Model):
    file: Text

    @model_validator(mode="after")
    def _is_a_path(self) -> Self:
        if not self.file or "\0" in self.file:
            raise BadInput("samples.file must name a file")
        return self


class SamplesClaim(DistributionClaim):
    """Without `bits`, the samples are said to come from the ideal distribution itself."""

    samples: SampleFile
