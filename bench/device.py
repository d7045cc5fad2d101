"""Masked ML-DSA on an emulated Cortex-M4: stack, code, instructions and masks.

The number of attempts varies widely, so a signature's cost is fitted as a line in it, and given at
the expected number of FIPS 204, table 1. memcpy and memset go a byte at a time.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import ROOT

sys.path.insert(0, str(ROOT / "tests/helpers"))
from device import RENEWED, Chip, Firmware

ATTEMPTS = {44: 4.25, 65: 5.1, 87: 3.85}
GCC = "arm-none-eabi-gcc"
BUILDS = [(44, 1, GCC), (44, 1, "clang"), (44, 2, GCC), (44, 3, GCC), (65, 1, GCC), (87, 1, GCC)]

print("| Set | Order | Compiler | Stack, signing | Stack, key generation ", end="")
print("| Code, signing | Code, all | Instructions | Masks |")
for level, order, cc in BUILDS:
    with tempfile.TemporaryDirectory() as folder:
        firmware = Firmware(Path(folder), level, order, cc)
        code = firmware.code_bytes("signature_on_device"), firmware.code_bytes()
    chip = Chip(firmware)
    chip.keypair(bytes(32))
    keygen = len(chip.stack)
    chip.sign(msk := chip.read(RENEWED, firmware.key_bytes), b"")
    attempts, *costs = np.transpose([firmware.cost(msk, bytes([k])) for k in range(16)])
    work, masks = (np.polyval(np.polyfit(attempts, each, 1), ATTEMPTS[level]) for each in costs)
    sizes = " | ".join(f"{size / 1000:.1f} KB" for size in (len(chip.stack), keygen, *code))
    print(f"| {level} | {order} | {cc} | {sizes} | {work / 1e6:.1f} M | {masks / 1000:.0f} KB |")
