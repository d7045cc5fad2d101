"""Whether the number of rejections hides a secret centre and sigma as well as was asked."""

from galactics.core.specs.sampler import SamplerSpec
from galactics.verify.certify.evidence import Evidence, bits, within
from galactics.verify.proving.samplers import EnvelopeBounds
from galactics.verify.reading.refusals import Mismatch, Unsupported

_REMEDY = (
    "`galactics generate spec.toml --out .` writes a sampler that hides them, or names the least "
    "sigma that works."
)


def judge_rejections(
    spec: SamplerSpec, evidence: Evidence, place: str, bounds: EnvelopeBounds
) -> None:
    """A bound that falls short never holds. It fails if the rate is also proved to vary too much,
    and is otherwise undecided."""
    sampling, entry = spec.sampling, evidence.certificate["distributions"]["gaussian"]
    budget, acceptance = sampling.budget, entry["acceptance"]
    pair_in_budget = within(bounds.joint, budget.pair_bits)
    acceptance["proved_bits"] = bits(bounds.variation)
    if not spec.unchecked:  # a certificate of format 1 has the budget of the samples alone
        acceptance["required_bits"] = sampling.rate_bits
        acceptance["renyi_bits"] = bits(bounds.joint)
        entry["within_budget"] &= pair_in_budget and within(bounds.variation, budget.bits)

    subject = f"{place}: the rate of rejections"
    constancy = f"it is proved constant to {bits(bounds.variation)} bits, not {sampling.rate_bits}."
    if bounds.least_variation > 2.0**-sampling.rate_bits:
        raise Mismatch(f"{subject} depends on the secrets too much: {constancy} {_REMEDY}")
    if not within(bounds.variation, sampling.rate_bits):
        raise Unsupported(f"{subject} may depend on the secrets too much: {constancy} {_REMEDY}")
    if pair_in_budget:
        return
    shortfall = (
        f"{budget} needs {float(budget.pair_bits):g} bits of a sample and its number of rejections "
        f"together, and {bits(bounds.joint) if bounds.joint < 1 else 'none'} are proved."
    )
    if not sampling.budget_set_aside:
        raise Unsupported(f"{subject} may depend on the secrets too much: {shortfall} {_REMEDY}")
    evidence.notes.append(f"The rate of rejections is outside the Renyi budget: {shortfall}")
