"""The scan of a table of Falcon's size on each target, beside the portable one."""

import statistics
import tempfile
from pathlib import Path

from measure import ROOT, ROUNDS, library, seconds

import galactics
from galactics.core.specs.targets import TARGETS

loops = {}
for target in TARGETS:
    with tempfile.TemporaryDirectory() as folder:
        galactics.table("1.8205", distribution="half", table_bits=72, out=folder, target=target)
        sources = [ROOT / "bench/table.c", Path(folder, "galactics.c")]
        loops[target] = library(sources, [f"-I{folder}"]).draw
for target, loop in loops.items():
    ratios = [seconds(loops["portable"], 4000) / seconds(loop, 4000) for _ in range(ROUNDS)]
    print(f"table scan, {target:9} {statistics.median(ratios):.2f} times as fast as portable")
