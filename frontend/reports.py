"""One self-contained HTML page for a verification or an audit."""

import math
from collections.abc import Iterable

from galactics.core.claims.timing_results import ConstantTime
from galactics.core.numbers.domain import Shown
from galactics.core.numbers.problem import EXHAUSTED
from galactics.core.specs.spec import MARK
from galactics.pipeline.results import Audit, Verification
from galactics.plots import Curve, error_plot, ratio_plot
from galactics.tables import Table, audit_table, budget_table, certificate_table
from galactics.templates import render
from galactics.verify.certify.evidence import Evidence

_RUN = "worst error in each stretch of inputs"


def _logarithmic(errors: Iterable[tuple[float, float]]) -> Curve:
    return [(float(x), math.log2(error)) for x, error in errors if error > 0]


def certificate_report(result: Verification, evidence: Evidence) -> str:
    certificate, figures = result.certificate, {}
    bounds = dict(evidence.bounds)
    for label, proof in evidence.proofs.items():
        start = 0 if proof.goal.core.quotient else int(certificate["functions"][label]["inputs"][0])
        bounds[label] = [(start + x, s.bound) for s in proof.stretches for x in (s.first, s.last)]
    for label, ends in bounds.items():
        entry = certificate["functions"][label]
        if run := evidence.runs.get(label):
            worst = _worst(run.enclosure.worst_input, run.enclosure.attained_bits)
            figures[label] = error_plot(run.curve, _RUN, entry["required_bits"], worst)
        else:
            figures[label] = error_plot(
                _logarithmic(ends), "proved bound", entry["required_bits"], None
            )
    request = Table((), [(key, str(value)) for key, value in certificate["request"].items()])
    tables = {
        "Precision": certificate_table(certificate),
        "Renyi budget": budget_table(certificate),
    }
    title = certificate["request"]["name"]
    return _page(title, result.verdict, [*result.findings, *result.notes], tables, figures, request)


def _audit_plot(result: Audit, curve: Curve) -> str:
    if result.of_a_sampler:
        output = float(str(result.worst_input)) if result.worst_input and not result.tests else None
        return ratio_plot(curve, "observed" if result.tests else "realised", output)
    label = _RUN if result.method == EXHAUSTED else "error at sampled inputs"
    worst = _worst(result.worst_other_input or result.worst_input, result.attained_bits)
    if result.worst_row is not None:
        label, worst = "each row's share of the error", curve[result.worst_row]
    return error_plot(curve, label, result.claimed_bits, worst)


def audit_report(result: Audit | ConstantTime, curve: Curve) -> str:
    if isinstance(result, ConstantTime):
        return _constant_time_report(result)
    figures = {result.function: _audit_plot(result, curve)} if curve else {}
    tables = {"Precision": audit_table(result)}
    if result.compiler is not None:
        build = [("compiler", result.compiler), ("flags", " ".join(result.flags))]
        tables["Build, and the SHA-256 of each source"] = Table(
            (), [*build, *result.sources.items()]
        )
    return _page(result.function, result.verdict, list(result.notes), tables, figures, None)


def _constant_time_report(result: ConstantTime) -> str:
    lists = {
        "Findings": result.findings,
        "Not followed": result.not_followed,
        "Declassified": result.declassified,
    }
    tables = {
        title: Table(
            ("Place", "Instruction", "Cause"), [(e.place, e.instruction, e.cause) for e in entries]
        )
        for title, entries in lists.items()
    }
    tables["Assumed"] = Table((), [(str(k), text) for k, text in enumerate(result.assumed, 1)])
    remarks = [f"Constant time, from the machine code for {result.architecture}.", *result.notes]
    return _page(result.symbol, result.verdict, remarks, tables, {}, None)


def _worst(where: Shown, bits: float | None) -> tuple[float, float] | None:
    """Of several inputs, the first is plotted."""
    if bits is None:
        return None
    return float(where if isinstance(where, str) else next(iter(where.values()))), -bits


def _page(
    title: str,
    verdict: str,
    remarks: list[str],
    tables: dict[str, Table],
    figures: dict[str, str],
    request: Table | None,
) -> str:
    return render(
        "report.html.j2",
        mark=MARK,
        title=title,
        verdict=verdict,
        remarks=remarks,
        tables=tables,
        figures=figures,
        request=request,
    )
