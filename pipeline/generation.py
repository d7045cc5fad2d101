"""From a spec to files that have passed verification."""

import json
from itertools import islice

from galactics.core.campaign import Campaign
from galactics.core.errors import Undecided, Unreachable
from galactics.core.specs.function import FunctionSpec
from galactics.core.specs.spec import Spec
from galactics.emit.sources import outline
from galactics.pipeline.kinds import steps
from galactics.pipeline.output import CERTIFICATE
from galactics.verify.certify import certify
from galactics.verify.certify.evidence import Evidence

_MAX_ATTEMPTS = 4


def generate_files(
    spec: Spec, campaign: Campaign, security_given: bool = False
) -> tuple[dict[str, str], Evidence]:
    """The C, spec.toml and the certificate, by name.

    A user who gave a security level is held to the budget, even if that level is the default.
    A function that lacks some of its shape is taken only if no other form has more.
    """
    kind, undecided = steps(spec), False
    passed: list[tuple[dict[str, str], Evidence]] = []
    cause = "no program on 64-bit words has that precision. Narrow the interval, or ask for less."
    for sources in islice(kind.sources(spec, campaign), _MAX_ATTEMPTS):
        files = sources | {"spec.toml": spec.to_toml()}
        evidence = certify(spec, files, kind.judge, outline, campaign)
        if spec.masked_files and not evidence.findings:
            files |= kind.masked_sources(spec, evidence, campaign.progress)
            kind.judge_masked(spec, files, evidence, campaign)
        if not evidence.findings:
            if (security_given or spec.binds_budget) and (missed := missed_budget(evidence)):
                raise Unreachable(f"nothing was written, because {missed}")
            passed.append((files | {CERTIFICATE: certificate_text(evidence)}, evidence))
            if not evidence.left_out:
                break
            continue
        cause = f"the emitted C failed verification: {evidence.findings[0]}"
        if undecided and evidence.undecided and isinstance(spec, FunctionSpec):
            break  # the obstacle is in the function, and not in one plan
        undecided = evidence.undecided
    if passed:
        files, evidence = min(passed, key=lambda each: len(each[1].left_out))
        if evidence.left_out:
            evidence.notes.append("No plan that was tried has more of the shape at this precision.")
        return files, evidence
    raise (Undecided if undecided else Unreachable)(f"nothing was written, because {cause}")


def missed_budget(evidence: Evidence) -> str | None:
    """Which distribution is farthest outside its budget, if any is."""
    if not evidence.budgets_missed:
        return None
    label, reached, budget = min(evidence.budgets_missed, key=lambda entry: entry[1])
    return (
        f"{budget} needs {budget.bits} bits, and {label} reaches {reached:g}. "
        f"{budget.advice(reached)} With --bits, and neither --security nor --queries, "
        "the budget is only reported."
    )


def certificate_text(evidence: Evidence) -> str:
    return json.dumps(evidence.certificate, indent=1) + "\n"
