"""Generating C, and writing it out once it has passed. Sage is imported after the cheap checks."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from galactics.core.campaign import Campaign
from galactics.core.errors import BadInput
from galactics.core.specs.function import FunctionSpec
from galactics.core.specs.spec import Spec
from galactics.pipeline.functions.refusals import check_feasible
from galactics.pipeline.output import (
    CERTIFICATE,
    Report,
    check_replaceable,
    check_writable,
    write_folder,
)
from galactics.pipeline.results import Verification
from galactics.verify.running.compiler import compiler
from galactics.verify.running.names import check_name

if TYPE_CHECKING:
    from galactics.verify.certify.evidence import Evidence


def write_verified(
    spec: Spec,
    out: Path,
    report: Report | None,
    campaign: Campaign,
    more: Callable[[Mapping[str, str], "Evidence"], dict[str, str]] = lambda *_: {},
    security_given: bool = False,
) -> Verification:
    """`more` gives further files, from those that have just passed."""
    if isinstance(spec, FunctionSpec):
        spec.check_request()
        if spec.is_reduced:
            check_feasible(spec)
    names = [*spec.source_names, "spec.toml", CERTIFICATE]
    try:
        check_writable(out / name for name in spec.crate_names)
    except BadInput as error:
        raise BadInput(f"{error} With --no-crate, the module is written alone.") from None
    check_replaceable(out, names)
    check_writable(filter(None, [report.path if report else None]))
    for language in {"c", spec.language or "c"}:
        compiler(language)
    check_name(
        spec.name, isinstance(spec, FunctionSpec), bool(spec.language), bool(spec.crate_names)
    )

    from galactics.pipeline.generation import generate_files

    files, evidence = generate_files(spec, campaign, security_given)
    written = {out / name: text for name, text in (files | more(files, evidence)).items()}
    result = Verification("holds", evidence.certificate, (), tuple(evidence.notes))
    if report is not None:
        written[report.path] = report.render(result, evidence)
    write_folder(out, names, written)
    return replace(result, files=tuple(map(str, written)))
