"""A claim about a sampler that cannot be read, judged by its samples."""

import hashlib
import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from galactics.core.campaign import Campaign
from galactics.core.claims.samples import SamplesClaim
from galactics.core.numbers.problem import SAMPLED
from galactics.core.storage.files import read_bytes
from galactics.pipeline.claims.statement import Curve, naming
from galactics.pipeline.results import Audit, StatisticalTest

if TYPE_CHECKING:
    from galactics.verify.statistics.allowance import Allowance
    from galactics.verify.statistics.evidence import Evidence, Outcome

_POINTS = 200
_LEAST_EXPECTED = 10
# An error below this hides nothing that the most samples could show.
_NEGLIGIBLE_ERROR = 2.0**-48


def audit(data: Mapping[str, Any], path: Path, campaign: Campaign) -> tuple[Audit, Curve]:
    claim = SamplesClaim.of(data, path)
    with naming(path):
        ideal, measure, bits = claim.ideal, claim.measure, claim.claimed_bits

    from galactics.verify.statistics.reading import MAX_BYTES, integers_of

    campaign.progress("reading the samples", 0, 0)
    file = path.parent / claim.samples.file
    content = read_bytes(file, MAX_BYTES)
    with naming(file):
        values = integers_of(content)

    from galactics.verify.statistics.allowance import Allowance
    from galactics.verify.statistics.battery import failures, run_tests
    from galactics.verify.statistics.evidence import Evidence
    from galactics.verify.statistics.ideal import ideal_of

    campaign.progress("testing the samples", 0, 0)
    evidence = Evidence(values, ideal_of(ideal))
    allowance = Allowance(measure, 0.0 if bits is None else 2.0 ** -float(bits))
    outcomes = run_tests(evidence, allowance)
    result = Audit(
        verdict="undecided",
        function=claim.title,
        error=claim.error,
        claimed_bits=None if bits is None else float(bits),
        method=SAMPLED,
        bounded=False,
        proved_bits=None,
        attained_bits=None,
        worst_input="",
        inputs=evidence.size,
        of_a_sampler=True,
        measure=None if bits is None else str(measure),
        tests=tuple(StatisticalTest(name, o.p_value, o.detail) for name, o in outcomes.items()),
        notes=(_reach(evidence, allowance),),
        sources={os.path.relpath(file, path.parent): hashlib.sha256(content).hexdigest()},
    )
    if failed := failures(outcomes):
        result = _refuted(result, evidence, failed)
    else:
        result = replace(
            result,
            obstacle="no test fails, but samples cannot show that a claim holds",
            notes=(*_tolerated(evidence, allowance), *result.notes),
        )
    return result, lambda: _curve(evidence)


def _refuted(result: Audit, evidence: "Evidence", failed: Mapping[str, "Outcome"]) -> Audit:
    from galactics.verify.statistics.causes import likely_cause
    from galactics.verify.statistics.evidence import shown

    cause = likely_cause(evidence, failed)
    outcome = failed[cause.test]
    # A moment points to no one value, and the worst fit does so only if it is more than noise.
    place = failed.get("goodness of fit", outcome) if cause.test == "moments" else outcome
    note = f'The test "{cause.test}" fails: {outcome.detail}.'
    if others := [f'"{name}"' for name in failed if name != cause.test]:
        note += f" So {'does' if len(others) == 1 else 'do'} {_listed(others, 'and')}."
    return replace(
        result,
        verdict="fails",
        worst_input="" if place.value is None else shown(place.value),
        worst_ratio=place.ratio,
        likely_cause=cause.text,
        notes=(note, *result.notes),
    )


def _tolerated(evidence: "Evidence", allowance: "Allowance") -> list[str]:
    """A note, if the samples would have failed but for the error that the claim allows."""
    from galactics.verify.statistics.battery import failures, run_tests
    from galactics.verify.statistics.causes import likely_cause

    if allowance.error < _NEGLIGIBLE_ERROR:
        return []
    failed = failures(run_tests(evidence, replace(allowance, error=0.0)))
    if not failed:
        return []
    cause = likely_cause(evidence, failed)
    return [
        f"The samples are not those of the ideal distribution: {failed[cause.test].detail}. "
        f"No test shows that this is more than the claim's bits allow. Perhaps {cause.text}."
    ]


def _reach(evidence: "Evidence", allowance: "Allowance") -> str:
    from galactics.verify.statistics.power import visible_faults

    samples = "One sample" if evidence.size == 1 else f"{evidence.size:,} samples"
    faults = visible_faults(evidence, allowance)
    if not faults:
        return f"{samples} can show only a gross fault in this claim."
    return (
        f"{samples} would show, about half of the time, {_listed(faults, 'or')}. A fault that "
        f"touches less than 2^-{math.log2(evidence.size):.0f} of the probability is seldom drawn "
        "at all."
    )


def _listed(items: list[str], conjunction: str) -> str:
    if len(items) < 3:
        return f" {conjunction} ".join(items)
    return f"{', '.join(items[:-1])}, {conjunction} {items[-1]}"


def _curve(evidence: "Evidence") -> list[tuple[float, float]]:
    """Values, and the observed over the expected count there, less 1. Cells are joined until they
    are wide enough to plot, and likely enough that the ratio is not all noise."""
    positions, expected = evidence.positions, evidence.masses * evidence.size
    least_width = (positions[-1] - positions[0]) / _POINTS
    points, start = [], 0
    for last in range(len(positions)):
        cells = slice(start, last + 1)
        total = float(expected[cells].sum())
        is_wide = (
            last + 1 == len(positions) or positions[last + 1] - positions[start] >= least_width
        )
        if is_wide and total >= min(_LEAST_EXPECTED, evidence.size / 2):
            value = evidence.edges[0] + float(positions[cells] @ (expected[cells] / total))
            points.append((value, int(evidence.counts[cells].sum()) / total - 1))
            start = last + 1
    return points
