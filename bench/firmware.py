"""Instructions for one sample at Falcon-512's range, on an emulated Cortex-M4."""

import random
import sys
import tempfile
from pathlib import Path

import unicorn
from measure import ROOT

import galactics

sys.path.insert(0, str(ROOT / "tests/helpers"))
from emulation import DATA, Processor, zig

SAMPLES = 2000

with tempfile.TemporaryDirectory() as folder:
    galactics.sampler(folder, sigma_min="1.2778", sigma_max="1.8205", target="mul32")
    sources = ROOT / "bench/firmware.c", Path(folder, "galactics.c")
    zig("cortex-m4", "-O2", "-nostdlib", f"-I{folder}", *sources, "-o", Path(folder, "image"))
    chip, executed = Processor("cortex-m4", Path(folder, "image")), []
chip.machine.mem_write(DATA, random.Random(0).randbytes(40 * SAMPLES))
chip.machine.hook_add(unicorn.UC_HOOK_CODE, lambda *_: executed.append(1))
chip.call(DATA, SAMPLES)
print(f"Cortex-M4, from a pool: {len(executed) / SAMPLES:.0f} instructions a sample")
