"""A claim about a table that stands in someone's C or Rust."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from galactics.core.claims.function import SourceCode
from galactics.core.claims.table import TableLayout
from galactics.core.errors import BadInput
from galactics.core.specs.languages import language_of
from galactics.pipeline.claims.locating import located
from galactics.pipeline.claims.provenance import provenance
from galactics.pipeline.claims.statement import Curve
from galactics.pipeline.results import Audit
from galactics.verify.reading.c_tables import read_c_table
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.rust_tables import read_rust_table
from galactics.verify.reading.tables import SourceTable
from galactics.verify.running.subject import Subject

_IN_C = re.compile(r"(([A-Za-z_]\w*)?::)?[A-Za-z_]\w*", re.ASCII)
_IN_RUST = re.compile(r"([A-Za-z_]\w*::)*[A-Za-z_]\w*", re.ASCII)

Judge = Callable[[TableLayout], tuple[Audit, Curve]]


def audit_source(
    layout: TableLayout, code: SourceCode, folder: Path, judge: Judge, blank: Audit
) -> tuple[Audit, Curve]:
    """`judge` audits a table whose list is known, and `blank` is the result if it is not."""
    subject = _subject(code, folder)
    built = provenance(subject, folder)
    try:
        is_rust = subject.language == "rust"
        found = read_rust_table(subject) if is_rust else read_c_table(subject, code.symbol)
    except Unsupported as refusal:
        return _undecided(replace(blank, **built), str(refusal), []), list
    try:
        layout = layout.with_rows(found.rows)
    except BadInput as error:
        if found.doubt:  # the values that it starts with need not be a table yet
            return _undecided(replace(blank, **built), found.doubt, []), list
        raise BadInput(f"{found.name} at {found.place}: {error}") from None
    result, curve = judge(layout)
    notes = _what_was_read(found, layout)
    if not found.doubt:
        return replace(result, notes=(*notes, *result.notes), **built), curve
    if result.verdict != "undecided":
        figure = "" if result.proved_bits is None else f", with {result.proved_bits} bits"
        notes.append(f"Of the values that it starts with, the claim {result.verdict}{figure}.")
    return _undecided(replace(blank, **built), found.doubt, notes), list


def _subject(code: SourceCode, folder: Path) -> Subject:
    languages = {language_of(Path(name)) for name in code.source}
    if "c++" in languages:
        raise BadInput("a table is read from C or from Rust; from C++, paste its list")
    if "rust" in languages:
        if not _IN_RUST.fullmatch(code.symbol):
            raise BadInput(f"symbol: {code.symbol!r} is not a name or a path in Rust")
        return located(code, folder)
    if not _IN_C.fullmatch(code.symbol):
        raise BadInput(f"symbol: {code.symbol!r} is not of the form name, function::name or ::name")
    return located(code.model_copy(update={"symbol": code.symbol.rpartition(":")[2]}), folder)


def _what_was_read(found: SourceTable, layout: TableLayout) -> list[str]:
    entries = layout.entries
    count = "1 entry" if len(entries) == 1 else f"{len(entries)} entries"
    notes = [f"Read {count} of {layout.key} from {found.name}, at {found.place}."]
    # A zero changes nothing in the other lists. Here, a scan that reached it would count it.
    if layout.key == "cumulative" and (padding := len(entries) - len(layout.table.tails)):
        notes.append(
            f"The zeros at its end, {padding} in all, are taken as padding, with which the sampler "
            "must not compare."
        )
    return notes


def _undecided(blank: Audit, obstacle: str, notes: list[str]) -> Audit:
    return replace(
        blank, obstacle=obstacle, notes=(*notes, f"In the way of a verdict: {obstacle}.")
    )
