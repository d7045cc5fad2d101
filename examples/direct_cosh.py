"""The paper's direct polynomial for cosh, for each BLISS set, stored as claims for `audit`."""

import sys
from pathlib import Path

import galactics
from galactics.pipeline.presets import PRESETS, preset

for spec in map(preset, PRESETS):
    found = galactics.approximate(
        f"cosh(x/{2 * int(spec.sigma) ** 2})",
        (0, spec.cosh_max),
        bits=48,
        parity="even",
        fix={0: 1},
        claim=Path(sys.argv[1], f"{spec.name}.toml"),
    )
    print(f"{spec.name}: degree {found.degree}, {found.proved_bits} bits")
