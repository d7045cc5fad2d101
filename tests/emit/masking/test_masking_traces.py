"""Fixed-against-random t-tests on the gadgets at order 1, compiled for a Cortex-M4 and emulated.

The model is the value of every register after every instruction, with no noise. Lanes are
independent, so a register's Hamming weight is a sum over lanes, and each lane is taken as a trace
of its own. That shows the same leaks without the other 31 lanes as noise.
"""

import numpy as np
import pytest
import unicorn
from emulation import DATA, Processor, zig
from masked import GADGETS, entry_point, inputs, random_secrets, square, unrefreshed_cross_term
from scipy import stats
from support import ROOT
from unicorn import arm_const

from galactics.emit.masking import gadgets, mixing

REGISTERS = [getattr(arm_const, f"UC_ARM_REG_R{k}") for k in range(13)] + [arm_const.UC_ARM_REG_LR]
QUICK = ["and", "full adder", "to arithmetic mod 2^k"]
OUTPUT = DATA + 0x8000


def scores(circuit, scratch, traces, masked=True):
    """The largest |t| for values and for transitions, and a threshold for a false alarm in 10^5."""
    (scratch / "a.c").write_text(gadgets.header([circuit]) + entry_point(circuit, "_start"))
    zig(
        "cortex-m4",
        "-O2",
        "-nostdlib",
        f"-I{ROOT}/c_runtime/masking",
        scratch / "a.c",
        "-o",
        scratch / "image",
    )
    processor, rng, states = Processor("cortex-m4", scratch / "image"), np.random.default_rng(1), []
    processor.machine.hook_add(
        unicorn.UC_HOOK_CODE, lambda machine, *_: states.append(machine.reg_read_batch(REGISTERS))
    )
    ones = [0, 0]
    for run in range(traces // 32):
        secrets = [values * (run % 2) for values in random_secrets(circuit, 32, rng)]
        processor.machine.mem_write(DATA, inputs(circuit, secrets, rng, masked).tobytes())
        for register in REGISTERS:
            processor.machine.reg_write(register, 0)
        states.clear()
        processor.call(OUTPUT, DATA)
        values = np.array(states, np.uint32)
        ones[run % 2] += np.bitwise_count([values[1:], values[1:] ^ values[:-1]]).astype(np.int64)
    size = traces // 64 * 32
    fixed, varying = ones[0] / size, ones[1] / size
    spread = np.sqrt((fixed * (1 - fixed) + varying * (1 - varying) + 1 / size) / size)
    value, transition = np.abs((fixed - varying) / spread).max(axis=(1, 2))
    return value, transition, stats.norm.isf(0.5e-5 / fixed[0].size)


@pytest.mark.parametrize(
    ("name", "traces"),
    [(name, 6400) for name in QUICK]
    + [pytest.param(name, 100_032, marks=pytest.mark.campaign) for name in GADGETS],
)
def test_no_register_leaks_at_first_order(tmp_path, name, traces):
    make, _, sizes, _ = GADGETS[name]
    value, transition, threshold = scores(make(1, *sizes), tmp_path, traces)
    print(f"\n{name}: values {value:.1f}, transitions {transition:.1f}, limit {threshold:.1f}")
    assert value < threshold


def test_masks_off_leaks(tmp_path):
    value, _, threshold = scores(gadgets.conjunction(1, 8), tmp_path, 6400, masked=False)
    assert value > threshold


def test_an_and_without_its_inner_refresh_leaks(tmp_path, monkeypatch):
    sound, _, threshold = scores(square(), tmp_path, 6400)
    monkeypatch.setattr(mixing, "cross_term", unrefreshed_cross_term)
    assert sound < threshold < scores(square(), tmp_path, 6400)[0]
