"""Results as rows of text, for both the terminal and the reports."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from galactics.core.claims.timing_results import ConstantTime
from galactics.core.numbers.domain import as_text
from galactics.pipeline.results import (
    Approximation,
    Audit,
    Audited,
    Audits,
    BestTable,
    LeakStudy,
    Sweep,
)

_SMALL_EXCESS = 2.0**-12


@dataclass(frozen=True)
class Table:
    """An empty `head` makes it a list of labelled values."""

    head: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]


def bits(value: float | str | None) -> str:
    return f"{value:.3f}" if isinstance(value, float) else value or "exact"


_PRIVACY = {"greatest_ratio_bits": "greatest ratio, less 1", "cut_mass_bits": "mass that is cut"}


def certificate_table(certificate: Mapping[str, Any]) -> Table:
    rows = []
    for label, entry in certificate.get("functions", {}).items():
        needed = f"{entry['required_bits']:g}" if entry.get("required_bits") else "-"
        needed = f"{entry['required_ulps']:g} ulp" if "required_ulps" in entry else needed
        for key, suffix in (("proof", ""), ("exhaustion", ""), ("avx2_exhaustion", ", AVX2")):
            if found := entry.get(key):
                worst = found.get("worst_input", "")
                reached = bits(found["proved_bits"])
                reached += f" ({found['proved_ulps']:g} ulp)" if "proved_ulps" in found else ""
                rows.append((label + suffix, needed, reached, found["method"], worst))
    for key, value in certificate.get("shape", {}).items():
        what = f"exact at {', '.join(value)}" if key == "exact" else key if value is True else value
        rows.append((what, "-", "-", "proved", ""))
    masked = certificate.get("masked", {})
    for prefix, entries in (
        ("", certificate.get("distributions", {})),
        ("masked ", masked.get("functions", {})),
        ("masked ", masked.get("distributions", {})),
    ):
        for label, entry in entries.items():
            needed = f"{entry['required_bits']:g}" if entry["required_bits"] else "-"
            label += f", {entry['error']}" if "cut_mass_bits" in entry and "error" in entry else ""
            rows.append((prefix + label, needed, bits(entry["proved_bits"]), entry["method"], ""))
            for key, what in _PRIVACY.items():
                rows += [(what, "-", bits(entry[key]), entry["method"], "")] if key in entry else []
            if cut := entry.get("tail_cut"):
                rows.append((f"no sample past {cut} sigma", "-", "-", entry["method"], ""))
            if hidden := entry.get("acceptance", {}).get("proved_bits"):
                needed = str(entry["acceptance"].get("required_bits", "-"))
                rows.append(("constant rate of rejection", needed, bits(hidden), "proved", ""))
    if verdicts := certificate.get("constant_time", {}).get("functions"):
        worst = next((each for each in ("fails", "undecided") if each in verdicts.values()), None)
        rows.append(("constant time, as built", "-", "-", worst or "proved", ""))
    for label, run in certificate.get("rust", {}).get("same_results_as_the_c", {}).items():
        rows.append((f"{label}, Rust", "-", "as the C", run["method"], ""))
    return Table(("", "bits needed", "bits", "how", "worst input"), rows)


def budget_table(certificate: Mapping[str, Any]) -> Table:
    rows = [
        (
            label,
            str(entry["budget"]["security"]),
            f"2^{int(entry['budget']['queries']).bit_length() - 1}"
            if int(entry["budget"]["queries"]).bit_count() == 1
            else entry["budget"]["queries"],
            str(entry["budget"]["bits"]),
            bits(entry["renyi_bits"]),
            "yes" if entry["within_budget"] else "no",
        )
        for label, entry in certificate.get("distributions", {}).items()
        if "budget" in entry
    ]
    return Table(("", "security", "queries", "bits needed", "Renyi bits", "within budget"), rows)


def audit_table(audit: Audit) -> Table:
    limit = ", exactly" * (audit.error == "exact")
    if audit.claimed_ulps:
        limit = f", {audit.claimed_ulps:g} ulps"
    elif audit.claimed_bits is not None:
        limit = f", {audit.measure or f'{audit.error} error'}, {audit.claimed_bits:g} bits"
    rows = [("claim", audit.function + limit)]
    if audit.of_a_sampler:
        return Table((), rows + _sampler_rows(audit))
    if audit.worst_row is not None:
        least = f"{bits(audit.proved_bits)}, {audit.method}" if audit.bounded else "no bound"
        costliest = f"{audit.worst_row}, whose value is {audit.worst_input}"
        return Table((), [*rows, ("bits", least), ("costliest row", costliest)])
    is_fault = audit.is_faulty
    if is_fault:
        rows += [("finding", audit.finding or ""), ("at input", as_text(audit.worst_input))]
    if audit.error != "exact" and not (is_fault and audit.worst_other_input is None):
        rows += _error_rows(audit, " elsewhere" if is_fault else "")
    if not is_fault and (audit.error == "exact" or audit.properties[1:]):
        for each in audit.properties:
            how = f", {each.method}" if each.verdict == "holds" else ""
            why = f": {each.detail}" if each.verdict == "fails" and each.detail else ""
            rows.append((each.name, each.verdict + how + why))
    if audit.wrapping is not None:
        rows.append(("under wrapping", audit.wrapping.verdict))
        rows += [(f"  {name}", text) for name, text in audit_table(audit.wrapping).rows[1:]]
    return Table((), rows)


def _sampler_rows(audit: Audit) -> list[tuple[str, str]]:
    rows = [("finding", audit.finding or ""), ("in the way", audit.obstacle or "")]
    if audit.tests:
        rows = [("samples", f"{audit.inputs:,}, {audit.method}")]
        rows += [(each.name, f"p = {each.p_value:.2g}") for each in audit.tests]
    elif audit.acceptance is not None:
        rows.append(("bits", f"{bits(audit.proved_bits)}, proved" if audit.bounded else "no bound"))
        rows.append(("acceptance", f"{audit.acceptance:.6g}"))
        several = audit.loops if len(audit.loops) > 1 else ()
        rows += [(f"  loop at {each.place}", f"{each.acceptance:.6g}") for each in several]
    if audit.worst_input:
        rows.append(("furthest off", _furthest_off(audit)))
    rows.append(("likely cause", audit.likely_cause or ""))
    return [row for row in rows if row[1]]


def _furthest_off(audit: Audit) -> str:
    ratio, excess = audit.worst_ratio, audit.worst_excess
    if not ratio:
        return f"{audit.worst_input}{', which it never gives' * (ratio == 0)}"
    shown = f"{ratio:.6g}"
    if excess and abs(excess) < _SMALL_EXCESS:
        shown = f"1 {'+' if excess > 0 else '-'} 2^{math.log2(abs(excess)):.2f}"
    return f"{audit.worst_input}, at {shown} times its ideal probability"


def summary(audited: Audited) -> str:
    """One line on why a claim has its verdict."""
    result = audited.result
    if result is None:
        return " ".join(str(audited.failure).split())
    if isinstance(result, ConstantTime):
        return "; ".join(map(str, (*result.findings, *result.not_followed)[:3])) or "constant time"
    figure = "exact" if result.proved_bits is None else f"{bits(result.proved_bits)} bits"
    figure = "exact" if result.error == "exact" and not result.of_a_sampler else figure
    if result.proved_ulps is not None:
        figure = f"at most {result.proved_ulps} ulps"
    if result.verdict == "holds":
        return f"{figure}, {result.method}"
    if result.verdict == "undecided":
        return result.obstacle or "the error is too close to the claim to tell them apart"
    if result.of_a_sampler:
        parts = [f"{figure} at {result.worst_input}"] * (result.attained_bits is not None)
        return result.finding or ": ".join([*parts, result.likely_cause or "no usual cause"])
    place = as_text(result.worst_input)
    if result.finding:
        return result.finding if place in result.finding else f"{result.finding}, at {place}"
    if result.attained_ulps is not None:
        return f"{result.attained_ulps} ulps at {place}"
    return (
        "an infinite error"
        if result.attained_bits is None
        else f"{bits(result.attained_bits)} bits at {place}"
    )


def audits_table(audits: Audits) -> Table:
    rows = [
        ("bad input" if each.status == 2 else each.verdict, each.claim, summary(each))
        for each in audits.claims
    ]
    return Table((), rows)


def _error_rows(audit: Audit, others: str) -> list[tuple[str, str]]:
    count = "" if audit.inputs is None else f" ({audit.inputs:,})"
    is_sampled = audit.method == "sampled" and bool(audit.obstacle or not audit.bounded)
    how = "proved" if is_sampled or audit.method == "proved" else f"{audit.method}{count}"
    least = f"{bits(audit.proved_bits)}, {how}" if audit.bounded else "no bound"
    rows = [(f"bits{others}, at least", least)]
    if audit.proof_bits is not None:
        rows.append(("bits by proof alone", bits(audit.proof_bits)))
    worst = as_text(audit.worst_other_input or audit.worst_input)
    if audit.attained_bits is not None:
        how = f", sampled{count}" if is_sampled else ""
        rows.append((f"bits{others}, at most", bits(audit.attained_bits) + how))
        if audit.attained_ulps is not None:
            most = "" if audit.proved_ulps is None else f", at most {audit.proved_ulps}"
            rows.append((f"ulps{others}", f"at least {audit.attained_ulps}{most}"))
        rows.append((f"worst input{others}", worst))
    elif audit.verdict == "fails" and not audit.finding:
        rows.append(("worst input", worst))
    return rows


def tail_table(found: BestTable) -> Table:
    sign = "+-" * found.signed
    rows = [
        (f"{sign * bool(z)}{z}", str(tail)) for z, tail in enumerate([*found.tails, 0], found.first)
    ]
    return Table(("value", f"tail, of 2^{found.table_bits}"), rows)


def best_table(found: BestTable) -> Table:
    best = ", and none of this width is better" * found.optimal
    rows = [
        (
            "table",
            f"{len(found.tails)} entries of {found.table_bits} bits{', and a sign' * found.signed}",
        )
    ]
    return Table((), [*rows, ("bits", f"{bits(found.proved_bits)}, proved{best}")])


def coefficient_table(found: Approximation) -> Table:
    rows = [(str(t.power), str(t.mantissa), str(t.exponent)) for t in found.coefficients]
    return Table(("power", "mantissa", "exponent"), rows)


def approximation_table(found: Approximation) -> Table:
    rows = [
        ("polynomial", f"degree {found.degree}, mantissas below 2^{found.coefficient_bits}"),
        (
            f"{found.error} error",
            f"{bits(found.proved_bits)} bits, proved"
            if found.proved_bits is not None
            else "zero, proved",
        ),
    ]
    if found.attained_bits is not None:
        rows.append(("worst input", f"{found.worst_input} ({bits(found.attained_bits)} bits)"))
    if found.minimax_bits is not None:
        rows.append(("real minimax", f"at most {bits(found.minimax_bits)} bits, proved"))
    if (lower := found.lower_degree) and lower.most_bits is not None:
        rows.append((f"degree {lower.degree}", f"at most {bits(lower.most_bits)} bits, proved"))
    return Table((), rows)


def sweep_table(sweep: Sweep) -> Table:
    """Proved bits by degree and width, with a bar for the best in each row."""
    widths = sorted({point.coefficient_bits for point in sweep.points})
    top = max([1.0, *(point.proved_bits or 0 for point in sweep.points)])
    rows = []
    for degree in sorted({point.degree for point in sweep.points}):
        found = [point.proved_bits for point in sweep.points if point.degree == degree]
        best = max(top if value is None else value for value in found)
        rows.append((str(degree), *map(bits, found), "#" * round(20 * max(best, 0) / top)))
    return Table(("degree", *(f"{width}-bit" for width in widths), ""), rows)


def leak_table(study: LeakStudy) -> Table:
    rows = [
        (
            point.estimator.replace("_", " "),
            str(point.traces),
            f"{point.correct} of {study.coefficients_total}",
            "the whole key" if point.recovered else "no key",
        )
        for point in study.points
    ]
    return Table(("estimator", "traces", "coefficients right", "after correction"), rows)
