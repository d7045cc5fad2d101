"""From a spec to files that have passed verification."""

import json
from collections.abc import Iterator
from itertools import islice

from galactics.approx.gaussian_table import gaussian_table
from galactics.core.campaign import Campaign
from galactics.core.errors import Unreachable
from galactics.core.spec import GaussianSpec, Spec
from galactics.emit.sources import function_sources, gaussian_sources
from galactics.pipeline.approximation import check_shape, request_of
from galactics.pipeline.masking import evaluation_files
from galactics.pipeline.output import CERTIFICATE
from galactics.pipeline.planning import plan_cosh, plan_exp, plan_function
from galactics.verify.certify import certify
from galactics.verify.certify.evidence import Evidence
from galactics.verify.certify.masked import judge_masked

_MAX_ATTEMPTS = 4


def generate_files(spec: Spec, campaign: Campaign) -> tuple[dict[str, str], Evidence]:
    """The C, spec.toml and the certificate, by name."""
    cause = "no program on 64-bit words has that precision. Narrow the interval, or ask for less."
    for sources in islice(_sources(spec, campaign), _MAX_ATTEMPTS):
        files = sources | {"spec.toml": spec.to_toml()}
        evidence = certify(spec, files, campaign)
        if isinstance(spec, GaussianSpec) and spec.masking_order and not evidence.findings:
            files |= evaluation_files(spec, evidence, campaign.progress)
            judge_masked(spec, files, evidence, campaign)
        if not evidence.findings:
            return files | {
                CERTIFICATE: json.dumps(evidence.certificate, indent=1) + "\n"
            }, evidence
        cause = f"the emitted C failed verification: {evidence.findings[0]}"
    raise Unreachable(f"nothing was written, because {cause}")


def _sources(spec: Spec, campaign: Campaign) -> Iterator[dict[str, str]]:
    progress = campaign.progress
    if isinstance(spec, GaussianSpec):
        table = gaussian_table(spec.sigma_value, spec.exp_bits)
        yield gaussian_sources(spec, plan_exp(spec, progress), plan_cosh(spec, progress), table)
        return
    request = request_of(spec)
    check_shape(request.problem, request.shape)
    for program in plan_function(spec, request, progress):
        yield function_sources(spec, program)
