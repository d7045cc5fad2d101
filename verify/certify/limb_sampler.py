"""The certificate for the sampler on limbs.

Its stages are proved one by one. The functions that chain them, and those that gather the kept
candidates, are compared with the templates, and are run on both sides of each decision.
"""

import math
from dataclasses import replace

from galactics.core.distributions.designs import OUT_OF_RANGE, Sampling
from galactics.core.distributions.limb_envelope import (
    LIMB_BITS,
    MOST_UNIFORM_BITS,
    PICK_BITS,
    LimbEnvelope,
    offset_bits_of,
)
from galactics.core.numbers.problem import PROVED
from galactics.core.specs.sampler import SamplerSpec
from galactics.verify.certify.configurations import CConfiguration
from galactics.verify.certify.evidence import (
    ALGEBRA,
    SOLVER,
    TEMPLATE,
    bits,
    distribution_entry,
    statistical_entry,
    within,
)
from galactics.verify.certify.judge import Judge
from galactics.verify.certify.limb_calls import LimbCalls
from galactics.verify.certify.limb_stages import Stages
from galactics.verify.proving.limb_bounds import LimbBounds, limb_bounds
from galactics.verify.reading.refusals import Mismatch

_SAMPLING = ("gaussian", "gaussian_wide", "sample", "sample_wide", "samples", "samples_wide")


def judge_limb_sampler(spec: SamplerSpec, judge: Judge) -> None:
    sampling, evidence = spec.sampling, judge.evidence
    design = _read_design(judge, sampling)
    judge.expect(design=design)
    judge.campaign.progress("proving the sampler", 0, 0)
    stages, place = Stages(design, judge.primary), judge.macro_place("UNIFORM_BITS")
    configurations, words = judge.configurations, [word for plan in design.plans for word in plan]
    for config in configurations:
        # The Rust's table is compared with the installed text, which has the C's.
        if isinstance(config, CConfiguration) and config.table("plans") != words:
            raise Mismatch(f"{place}: the plans must be the same on every platform")
    code = judge.aside(lambda: list(map(stages.prove, configurations)))
    errors, rows = stages.errors(), [stages.rows(plan) for plan in design.plans]
    evidence.certificate["sampler_core"] = {
        "power": {"method": PROVED, "proved_bits": bits(errors.power)}
    }
    with judge.at(place):
        bounds = limb_bounds(sampling, design, errors, [list(map(len, each)) for each in rows])
    judge.calls += LimbCalls(stages, rows, spec.buffered)
    code()
    _record(judge, sampling, place, bounds)


def _read_design(judge: Judge, sampling: Sampling) -> LimbEnvelope:
    """From the macros and the table: only a guess at what the code does, until it is proved."""
    take, limits = judge.parameter, sampling.limits
    row_bits = take("ROW_BITS", range(2, 9))
    # A narrow magnitude is below that of OUT_OF_RANGE, and a wide one fits two words.
    offsets = range((127 if sampling.wide else OUT_OF_RANGE.bit_length() - 1) - row_bits)
    if limits:
        needed = offset_bits_of(limits[1])
        offsets = offsets[needed : needed + 1]
    design = LimbEnvelope(
        take("UNIFORM_BITS", range(PICK_BITS + 1, MOST_UNIFORM_BITS + 1)),
        take("OFFSET_BITS", offsets),
        row_bits,
        take("ROW_WORDS", range(1, 17)),
        take("LIMBS", range(1, 7)),
        take("POWER_POINT", range(1, 6 * LIMB_BITS + 1)),
        sampling.wide,
        limits,
    )
    words, widths = judge.primary.table(), design.plan_widths
    count = len(design.steps) if limits else 1
    pairs = zip(words, widths * count, strict=False)
    if len(words) != count * len(widths) or any(word >> width for word, width in pairs):
        cause = (
            f"the table must have {count * len(widths)} words, and its limbs must fit their bits"
        )
        raise Mismatch(f"{judge.macro_place('ROW_WORDS')}: {cause}")
    plans = (tuple(words[at : at + len(widths)]) for at in range(0, len(words), len(widths)))
    judge.evidence.certificate["table"] = list(map(hex, words))
    judge.evidence.places |= {f"table.{k}": judge.number_place(x) for k, x in enumerate(words)}
    return replace(design, plans=tuple(plans))


def _record(judge: Judge, sampling: Sampling, place: str, bounds: LimbBounds) -> None:
    evidence, wanted = judge.evidence, sampling.bits
    if sampling.error == "statistical":
        entry = statistical_entry(evidence, place, bounds.distance, wanted)
        if within(bounds.distance, wanted) and not within(bounds.excess, wanted):
            cause = f"the greatest ratio of probabilities has {bits(bounds.excess)} bits"
            evidence.findings.append(f"{place}: {cause}, not {wanted}")
    else:
        error = bounds.divergence
        entry = distribution_entry(
            evidence, place, "gaussian", error, error, wanted, sampling.budget
        )
        evidence.notes.append(
            "These are Renyi bits, as a signature scheme needs them. For noise flooding or "
            "privacy noise, ask for --error statistical."
        )
    entry["greatest_ratio_bits"] = bits(bounds.excess)
    entry["cut_mass_bits"] = bits(bounds.cut_mass)
    entry["tail_cut"] = f"{math.ceil(100 * bounds.tail_cut) / 100:.2f}"
    entry["acceptance"] = {
        "method": PROVED,
        "least_probability": f"{math.floor(100 * bounds.kept) / 100:.2f}",
    }
    evidence.certificate["distributions"] = {"gaussian": entry}
    methods = dict.fromkeys(_SAMPLING, (ALGEBRA, SOLVER, TEMPLATE))
    for function, used in {**methods, "set_sigma": (SOLVER, TEMPLATE)}.items():
        if judge.primary.has(function):
            judge.covered(function, *used)
    for function in ("init", "clear"):
        judge.covered(function, TEMPLATE)
