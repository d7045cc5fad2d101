"""exp, cosh, their trials and the sampler, for one sigma."""

from collections.abc import Iterator, Mapping

from galactics.approx.gaussian_table import gaussian_table
from galactics.approx.near_zero import near_zero
from galactics.core.background import background
from galactics.core.campaign import Campaign
from galactics.core.distributions.tables import NearZero
from galactics.core.progress import silent
from galactics.core.specs.spec import MAX_EMITTED_BITS, GaussianSpec
from galactics.emit.masking.evaluation import evaluation_sources
from galactics.emit.program import Plan
from galactics.emit.sources import Design, gaussian_sources
from galactics.pipeline.masking import evaluation_files
from galactics.pipeline.planning import plan_cosh, plan_exp, plan_sampler
from galactics.verify.certify import masked
from galactics.verify.certify.evidence import Evidence
from galactics.verify.certify.gaussian import judge_gaussian

judge = judge_gaussian
masked_sources = evaluation_files


def sources(spec: GaussianSpec, campaign: Campaign) -> Iterator[dict[str, str]]:
    def rest() -> tuple[dict[str, Plan], Design | None, Plan | None]:
        cosh = {"cosh": plan_cosh(spec, silent)} if "cosh" in spec.cores else {}
        return cosh, *_sampler(spec)

    with background(rest, campaign.jobs) as planned:
        exp = {"exp": plan_exp(spec, campaign.progress)} if "exp" in spec.cores else {}
        cosh, design, power = planned()
    yield gaussian_sources(spec, exp | cosh, _series(spec), design, power)


def _series(spec: GaussianSpec) -> dict[str, NearZero]:
    bits = min(spec.trial_budget.bits, spec.bits or MAX_EMITTED_BITS)
    powers = {"exp": 1, "cosh": 2}
    found = {label: near_zero(spec.sigma_value, power, bits) for label, power in powers.items()}
    return {label: series for label, series in found.items() if series}


def _sampler(spec: GaussianSpec) -> tuple[Design | None, Plan | None]:
    if "gaussian" not in spec.parts:
        return None, None
    if spec.has_original_sampler:
        return gaussian_table(spec.sigma_value, spec.exp_bits), None
    return plan_sampler(spec, silent)


def judge_masked(
    spec: GaussianSpec, files: Mapping[str, str], evidence: Evidence, campaign: Campaign
) -> None:
    installed = evaluation_sources(spec.name, spec.masking_order or 0, parameter_text="")
    masked.judge_masked(spec, files, installed, evidence, campaign)
