"""exp, cosh, their trials and the sampler, for one sigma."""

from collections.abc import Iterator, Mapping

from galactics.approx.gaussian_table import gaussian_table
from galactics.core.campaign import Campaign
from galactics.core.progress import Progress
from galactics.core.spec import GaussianSpec
from galactics.emit.masking.evaluation import evaluation_sources
from galactics.emit.sources import gaussian_sources
from galactics.pipeline.masking import evaluation_files
from galactics.pipeline.planning import plan_cosh, plan_exp
from galactics.verify.certify import masked
from galactics.verify.certify.evidence import Evidence
from galactics.verify.certify.gaussian import judge_gaussian

judge = judge_gaussian
masked_sources = evaluation_files


def sources(spec: GaussianSpec, progress: Progress) -> Iterator[dict[str, str]]:
    table = gaussian_table(spec.sigma_value, spec.exp_bits)
    yield gaussian_sources(spec, plan_exp(spec, progress), plan_cosh(spec, progress), table)


def judge_masked(
    spec: GaussianSpec, files: Mapping[str, str], evidence: Evidence, campaign: Campaign
) -> None:
    installed = evaluation_sources(spec.name, spec.masking_order or 0, parameter_text="")
    masked.judge_masked(spec, files, installed, evidence, campaign)
