"""Masked code, derived from the C that has just been verified."""

from galactics.approx.gaussian_table import gaussian_table, scanned_table
from galactics.core.errors import Unreachable
from galactics.core.progress import Progress
from galactics.core.specs.spec import GaussianSpec
from galactics.emit.masking.evaluation import (
    MaskedParts,
    direct_cosh,
    evaluation_sources,
    parameters,
)
from galactics.emit.masking.lowering import Lowered, lower
from galactics.pipeline.planning import plan_direct_cosh
from galactics.verify.certify.evidence import Evidence
from galactics.verify.certify.masked import judge_parameters
from galactics.verify.reading.masked_outline import read_parameters

_PARAMETERS = "src/masked_params.h"


def evaluation_files(spec: GaussianSpec, evidence: Evidence, progress: Progress) -> dict[str, str]:
    assert spec.masking_order is not None
    cores, quotients = _cores(evidence)
    design = scanned_table if spec.masked_sampler == "scan" else gaussian_table
    table, direct = design(spec.sigma_value, spec.exp_bits), None
    if spec.masked_cosh == "direct":
        direct = direct_cosh(plan_direct_cosh(spec, progress), spec.cosh_limit)
        del cores["cosh"]
    text = parameters(spec, MaskedParts(table, cores, quotients, evidence.near, direct))
    return evaluation_sources(spec.name, spec.masking_order, text)


def signer_parameters(spec: GaussianSpec, evidence: Evidence, trials: bool) -> str:
    """What a masked signer takes from its sampler, once it has passed the same proof."""
    table = gaussian_table(spec.sigma_value, spec.exp_bits)
    parts = MaskedParts(table, *_cores(evidence), evidence.near) if trials else MaskedParts(table)
    text = parameters(spec, parts)
    found = judge_parameters(spec, _PARAMETERS, read_parameters(_PARAMETERS, text), evidence)
    if evidence.findings:
        raise Unreachable(f"nothing was written, because {evidence.findings[0]}")
    proved = found["distributions"]["gaussian"]["proved_bits"]
    evidence.notes.append(f"The masked sampler is proved to {proved} bits.")
    return text


def _cores(evidence: Evidence) -> tuple[dict[str, Lowered], dict[str, int]]:
    proofs = evidence.proofs.items()
    return (
        {name: lower(proof.goal.core) for name, proof in proofs},
        {name: max(s.quotient for s in proof.stretches) for name, proof in proofs},
    )
