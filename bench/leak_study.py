"""The fewest traces from which each estimator recovers the key, on a grid with steps of 19%.

The spectral estimator is tried only from the count at which phase retrieval has succeeded.
"""

import sys
from itertools import product

from galactics.core.progress import silent
from galactics.leak_study.study import ESTIMATORS
from galactics.pipeline.leakage import opened_study
from galactics.pipeline.presets import PRESETS, preset

GRID = [int(float(f"{4000 * 2 ** (k / 4):.2g}")) for k in range(37)]

for compressed, name in product((False, True), sys.argv[1:] or PRESETS):
    left, found = list(ESTIMATORS), dict.fromkeys(ESTIMATORS, f"over {GRID[-1]}")
    with opened_study(preset(name), "leaky", compressed, seed=1) as study:
        for count in GRID:
            while left:
                study.collect(count, silent)
                if not study.score(left[-1], silent).recovered:
                    break
                found[left.pop()] = str(count)
    print(f"{name}, {'compressed' if compressed else 'whole z2'}: {found}", flush=True)
