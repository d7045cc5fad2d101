"""Running the compiled function on every input, against a reference that shares nothing with the
proof's cells."""

from fractions import Fraction
from itertools import pairwise
from pathlib import Path

from galactics.core.campaign import Campaign
from galactics.core.errors import BadInput, Undecided
from galactics.core.functions.target import Target
from galactics.core.numbers.expression import Expression, number
from galactics.core.numbers.problem import EXHAUSTED, Problem
from galactics.verify.bounds.balls import below
from galactics.verify.certify.evidence import NO_BOUND, Evidence, Json
from galactics.verify.functions.reference import Reference
from galactics.verify.running.exhaustion import exhaust
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.subject import Subject

# More inputs than these are run only on request. Requests in ulps are mostly for whole 32-bit
# formats, whose run takes several times as long as their proof.
_MOST_INPUTS, _MOST_WITH_ULPS = 2**32, 2**24


def run_every_input(
    target: Target, source: Path, bound: Fraction, evidence: Evidence, campaign: Campaign
) -> Json | None:
    """`bound` is the proved one, as `--bits` counts it."""
    spec = target.spec
    (first, last), forms = spec.inputs, (spec.input_format, spec.output_format)
    if last - first >= (_MOST_WITH_ULPS if spec.ulps else _MOST_INPUTS) and not campaign.exhaust:
        return None
    if spec.is_wide:
        if campaign.exhaust:
            evidence.notes.append("Words of over 64 bits are not run on every input.")
        return None
    problem, output, reference = spec.problem, spec.output_format, Reference(spec)
    function, extent = problem.function, reference.over(first, last)
    if extent is None or set(extent) & set(reference.limits):
        ends = [number(end * output.unit) for end in (output.type.least, output.type.most)]
        function = Expression("min", (Expression("max", (function, ends[0])), ends[1]))
    saturated = Problem(function, problem.lower, problem.upper, problem.error, problem.name)
    oracle = Oracle(saturated, number(forms[0].unit), number(output.unit), output.type.signed)
    subject = Subject(source, spec.name, (forms[0].type,), output.type, emitted=True)
    # The harness has no reference at a singularity. The builds were run there by themselves.
    marks = {first, 0, last, *target.marks}
    poles = [n for n in sorted(marks) if first <= n <= last and reference.is_singular(n)]
    spans = [(a + 1, b - 1) for a, b in pairwise([first - 1, *poles, last + 1]) if b - a > 1]
    try:
        runs = [exhaust(subject, oracle, *span, campaign) for span in spans]
    except (BadInput, Undecided):
        if campaign.exhaust or campaign.checkpoint or campaign.scheduler:
            raise
        evidence.notes.append(
            f"{spec.name} is proved, but its text is too hard to run on every input."
        )
        return None
    for run in runs:
        wrong = [(each.input, each.cause) for each in run.faults]
        wrong += [(n, "its error is infinite") for n in run.infinite]
        if run.worst is not None and below(run.enclosure.attained) > bound:
            cause = "its error is above what was proved of its text; suspect the compiler"
            wrong.append((run.worst, cause))
        evidence.findings += [f"{spec.name} at the input {n}: {cause}" for n, cause in wrong[:1]]
    if not runs:
        return None
    worst = max(runs, key=lambda run: below(run.enclosure.attained))
    evidence.runs[spec.name], found = worst, worst.enclosure
    bounds = [run.enclosure.proved_bits for run in runs if run.enclosure.proved_bits is not None]
    is_bounded = all(run.enclosure.is_bounded for run in runs)
    return {
        "method": EXHAUSTED,
        "proved_bits": min(bounds, default=None) if is_bounded else NO_BOUND,
        "attained_bits": found.attained_bits,
        "worst_input": found.worst_input,
    }
