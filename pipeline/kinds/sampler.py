"""A sampler and nothing else: for one sigma of any width, a public sigma, or a secret centre."""

from collections.abc import Iterator

from galactics.approx.limb_sampler import limb_envelope
from galactics.core.campaign import Campaign
from galactics.core.errors import Unreachable
from galactics.core.specs.sampler import SamplerSpec
from galactics.core.specs.spec import MAX_EMITTED_BITS
from galactics.emit.sources import limb_sources, sampler_sources
from galactics.pipeline.planning import plan_sampler
from galactics.verify.certify.judge import Judge
from galactics.verify.certify.limb_sampler import judge_limb_sampler
from galactics.verify.certify.sampler import judge_sampler


def judge(spec: SamplerSpec, bench: Judge) -> None:
    (judge_limb_sampler if spec.on_limbs else judge_sampler)(spec, bench)


def sources(spec: SamplerSpec, campaign: Campaign) -> Iterator[dict[str, str]]:
    """There are none for a format that is no longer written."""
    sampling = spec.sampling
    if spec.on_limbs:
        if not spec.error and sampling.bits > MAX_EMITTED_BITS:
            raise Unreachable(
                f"this sampler reaches {MAX_EMITTED_BITS} Renyi bits, not {sampling.bits}. "
                + sampling.budget.advice(MAX_EMITTED_BITS)
            )
        yield limb_sources(spec, *limb_envelope(sampling))
    elif not spec.unchecked:
        yield sampler_sources(spec, *plan_sampler(spec, campaign.progress))
