"""A claim that a whole operation takes constant time."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from galactics.core.campaign import Campaign
from galactics.core.claims.constant_time import ConstantTimeClaim
from galactics.core.claims.timing_results import ConstantTime
from galactics.pipeline.claims.provenance import digests
from galactics.pipeline.claims.statement import Curve, naming
from galactics.verify.timing.checking import check


def audit(data: dict[str, Any], path: Path, campaign: Campaign) -> tuple[ConstantTime, Curve]:
    claim = ConstantTimeClaim.of(data, path)
    campaign.progress(f"following secrets through {claim.constant_time.symbol}", 0, 0)
    with naming(path):
        result = check(claim.constant_time, path.parent)
    files = (path.parent / name for name in claim.constant_time.files)
    return replace(result, sources=digests(filter(Path.is_file, files), path.parent)), list
