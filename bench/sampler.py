"""1024 samples at sigma = 215 on each target, ChaCha20 included."""

import tempfile
from pathlib import Path

from measure import ROOT, in_yardsticks, library

import galactics
from galactics.core.targets import TARGETS

loops = {}
for target in TARGETS:
    with tempfile.TemporaryDirectory() as folder:
        galactics.generate(folder, sigma=215, target=target)
        flags = [f"-I{folder}", f"-I{ROOT}/c_runtime/common"]
        flags += ["-DGALACTICS_PORTABLE"] * (target != "avx2")
        loops[target] = library([ROOT / "bench/sampler.c", Path(folder, "galactics.c")], flags).draw
for target, ratio in in_yardsticks(loops).items():
    print(f"1024 samples, {target:9} {ratio:.3f} Y")
