"""Reading a claim, and handing it to the steps for its kind."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from galactics.core.campaign import Campaign
from galactics.core.claims.table import with_lists_quoted
from galactics.core.claims.timing_results import ConstantTime
from galactics.core.errors import BadInput
from galactics.core.storage.documents import parse_toml
from galactics.core.storage.files import read_text
from galactics.pipeline.claims import KINDS
from galactics.pipeline.claims.statement import Curve, naming
from galactics.pipeline.results import Audit

MAX_CLAIMS = 10_000


def audit_claim(path: Path, campaign: Campaign) -> tuple[Audit | ConstantTime, Curve]:
    text = read_text(path)
    with naming(path):
        text = with_lists_quoted(text)
    data = parse_toml(text, path)
    kind = next((kind for key, kind in KINDS.items() if key in data), "polynomial")
    steps = import_module(f"galactics.pipeline.claims.{kind}")
    found: tuple[Audit | ConstantTime, Curve] = steps.audit(data, path, campaign)
    return found


def claim_files(locations: Iterable[Path]) -> list[Path]:
    """A folder stands for the .toml files in it and below it, other than hidden ones. One that has
    none is refused, so that a mistyped path does not pass for a folder of claims that hold."""
    found: list[Path] = []
    for path in locations:
        if not path.is_dir():
            found.append(path)
            continue
        inside = sorted(
            each
            for each in path.rglob("*.[tT][oO][mM][lL]")
            if not any(part.startswith(".") for part in each.relative_to(path).parts)
        )
        if not inside:
            raise BadInput(f"the folder {path} has no .toml file")
        found += inside
    if not 1 <= len(found) <= MAX_CLAIMS:
        raise BadInput(f"name from 1 to {MAX_CLAIMS} claims")
    return list(dict.fromkeys(found))
