"""A claim about a sampler's table."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import Any, get_args

from galactics.core.campaign import Campaign
from galactics.core.claims.table import TableClaim, TableLayout
from galactics.core.distributions.budget import Budget
from galactics.core.distributions.gaussians import Distribution, Gaussian, Measure
from galactics.core.errors import BadInput
from galactics.core.numbers.numeric import constant, value_of
from galactics.core.numbers.problem import MAX_BITS, PROVED, check_bits
from galactics.pipeline.claims.statement import Curve, naming
from galactics.pipeline.results import Audit

_SIGMAS = ("0.01", "4096")


def audit(data: Mapping[str, Any], path: Path, campaign: Campaign) -> tuple[Audit, Curve]:
    claim = TableClaim.of(data, path)
    with naming(path):
        gaussian = Gaussian.parse(claim.distribution, claim.sigma, claim.center, _SIGMAS)
        measure = Measure.parse(claim.error, claim.order)
        bits = value_of(constant(claim.bits, "bits"))
        check_bits(bits, 2 * MAX_BITS)
        budget = None if claim.security is None else Budget(claim.security, claim.queries or 0)

    def judge(layout: TableLayout) -> tuple[Audit, Curve]:
        campaign.progress("bounding the table's error", 0, 0)
        return _judged(claim.model_copy(update={"table": layout}), gaussian, measure, bits, budget)

    if claim.table.source is None:
        return judge(claim.table)

    from galactics.pipeline.claims.table_sources import audit_source

    campaign.progress("reading the table", 0, 0)
    with naming(path):
        blank = _blank(claim, gaussian, measure, bits)
        return audit_source(claim.table, claim.table.source, path.parent, judge, blank)


def _blank(claim: TableClaim, gaussian: Gaussian, measure: Measure, bits: Fraction) -> Audit:
    """The result while nothing is known of the table."""
    name = f"{claim.distribution} Gaussian, sigma {claim.sigma}"
    if gaussian.centre.integer != 0:
        name += f", center {claim.center}"
    return Audit(
        verdict="undecided",
        function=name,
        error=claim.error,
        claimed_bits=float(bits),
        method=PROVED,
        bounded=False,
        proved_bits=None,
        attained_bits=None,
        worst_input="",
        measure=str(measure),
    )


def _judged(
    claim: TableClaim, gaussian: Gaussian, measure: Measure, bits: Fraction, budget: Budget | None
) -> tuple[Audit, Curve]:
    from galactics.verify.bounds.divergence import distance, ideal_for

    table = claim.table.table
    found = distance(table, ideal_for(gaussian, table.bits), measure)
    error, row = found.enclosure(table), found.worst_row
    result = replace(
        _blank(claim, gaussian, measure, bits),
        verdict=error.verdict(bits),
        bounded=error.is_bounded,
        proved_bits=error.proved_bits,
        attained_bits=error.attained_bits,
        worst_input=error.worst_input,
        worst_row=row,
    )
    notes = []
    if not error.is_bounded:
        notes.append(
            f"Row {row} gives a negative value, which is outside the support of a half Gaussian. "
            "The divergence is infinite."
        )
    elif found.cut > found.costs[row]:
        notes.append("The values that the table never gives cost more than any one row.")
    if result.verdict == "fails" and (
        other := next(_other_readings(claim, gaussian, measure, bits), None)
    ):
        result = replace(result, holds_as=other[0])
        notes.append(f"The claim holds, with {other[1]} bits, if it is read with {other[0]}.")
    if budget is not None:
        left, sentence = _security(
            budget, measure, error.proved_bits if error.is_bounded else -math.inf
        )
        result = replace(result, security_left=left)
        notes.append(sentence)
    curve = [(float(table.first + k), cost) for k, cost in enumerate(found.costs)]
    return replace(result, notes=tuple(notes)), lambda: curve


def _other_readings(
    claim: TableClaim, gaussian: Gaussian, measure: Measure, bits: Fraction
) -> Iterator[tuple[str, float | None]]:
    """Those under which the claim holds, with the fewest changes first. Schemes differ in each of
    these conventions, and seldom say which they follow."""
    from galactics.verify.bounds.divergence import distance, ideal_for

    layout, s = claim.table, f"({claim.sigma}) / sqrt(2*pi)"
    sigmas = {claim.sigma: gaussian.sigma, s: constant(s, "sigma")}
    ideals = {
        (kind, text): Gaussian(kind, sigma, gaussian.centre)
        for kind in get_args(Distribution)
        for text, sigma in sigmas.items()
    }
    written = {"distribution": claim.distribution, "sigma": claim.sigma}
    written |= {"signed": str(layout.signed).lower(), "inclusive": str(layout.inclusive).lower()}
    configurations = []
    for (kind, sigma), signed, inclusive in product(
        ideals, (False, True), (False, True)[: 1 + (layout.cumulative is not None)]
    ):
        values = kind, sigma, str(signed).lower(), str(inclusive).lower()
        changes = [
            f"{key} = {value}" if key in ("signed", "inclusive") else f'{key} = "{value}"'
            for (key, was), value in zip(written.items(), values, strict=True)
            if value != was
        ]
        configurations.append(
            (changes, ideals[kind, sigma], {"signed": signed, "inclusive": inclusive})
        )
    for changes, ideal, flags in sorted(configurations, key=lambda reading: len(reading[0]))[1:]:
        try:
            table = layout.model_copy(update=flags).table
        except BadInput:  # an entry of 2^bits cannot be inclusive
            continue
        error = distance(table, ideal_for(ideal, table.bits), measure).enclosure(table)
        if error.verdict(bits) == "holds":
            yield " and ".join(changes), error.proved_bits


def _security(budget: Budget, measure: Measure, bits: float | None) -> tuple[float, str]:
    """The bits that are sure to be left, rounded down, of a scheme that is secure with the ideal.

    Over Q samples an attack's success grows from e to at most (e R^Q)^((a - 1) / a), or to e + Q
    times the statistical distance. See "Improved Security Proofs in Lattice-Based Cryptography", by
    Bai, Langlois, Lepoint, Stehle and Steinfeld.
    """
    spent = math.log2(budget.queries) - (math.inf if bits is None else bits)
    if measure.error == "statistical":
        most = max(spent, -budget.security)
        left = -most - math.log2(1 + 2 ** -abs(spent + budget.security))
        scope = "against any attack"
    else:
        kept = 1.0 if measure.order is None else max(1 - 1 / float(measure.order), 0)
        left = (budget.security - 2 ** min(spent, 64) / math.log(2)) * kept
        scope = "against forgery and key recovery. Decision problems need another argument"
    left = math.floor(max(left, 0) * 100 * (1 - 2.0**-40)) / 100
    start = (
        f"A scheme with {budget.security} bits of security, which draws "
        f"2^{math.log2(budget.queries):g} samples,"
    )
    if not left:
        return left, f"{start} keeps none that this bound can vouch for."
    lost = f"loses at most {budget.security - left:.2f} bits to this table"
    return left, f"{start} {lost}. It keeps {left:g}, {scope}."
