"""Reading a claim, and handing it to the steps for its kind."""

from importlib import import_module
from pathlib import Path

from galactics.core.campaign import Campaign
from galactics.core.claims.table import with_lists_quoted
from galactics.core.claims.timing_results import ConstantTime
from galactics.core.storage.documents import parse_toml
from galactics.core.storage.files import read_text
from galactics.pipeline.claims import KINDS
from galactics.pipeline.claims.statement import Curve, naming
from galactics.pipeline.output import Report, check_writable, write_all
from galactics.pipeline.results import Audit


def audit_claim(path: Path, campaign: Campaign, report: Report | None) -> Audit | ConstantTime:
    text = read_text(path)
    with naming(path):
        text = with_lists_quoted(text)
    data = parse_toml(text, path)
    check_writable([report.path] if report else [])
    kind = next((kind for key, kind in KINDS.items() if key in data), "polynomial")
    steps = import_module(f"galactics.pipeline.claims.{kind}")
    found: tuple[Audit | ConstantTime, Curve] = steps.audit(data, path, campaign)
    result, curve = found
    if report is not None:
        write_all({report.path: report.render(result, curve())})
    return result
