"""A sampler and nothing else: for one sigma of any width, or for a secret centre."""

from collections.abc import Iterator

from galactics.core.campaign import Campaign
from galactics.core.specs.sampler import SamplerSpec
from galactics.emit.sources import sampler_sources
from galactics.pipeline.planning import plan_sampler
from galactics.verify.certify.sampler import judge_sampler

judge = judge_sampler


def sources(spec: SamplerSpec, campaign: Campaign) -> Iterator[dict[str, str]]:
    """There are none for a format that is no longer written."""
    if not spec.unchecked:
        yield sampler_sources(spec, *plan_sampler(spec, campaign.progress))
