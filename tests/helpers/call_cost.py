"""What one C function of one integer costs on an emulated Cortex-M4, when gcc builds it."""

import io
import random
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import unicorn
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from emulation import STOP, Processor
from unicorn import arm_const

GCC = ["arm-none-eabi-gcc", "-O2", "-mcpu=cortex-m4", "-mthumb"]


@dataclass(frozen=True)
class Cost:
    least: int
    most: int
    """Instructions in a call. They include the return, and those that an IT block skips."""
    size: int
    """Bytes of code and constants, with whatever the function calls."""
    outputs: dict[int, int]


def spread(inputs, count=500):
    """Return some of a range: its ends, powers of two, and draws uniform in value and in length."""
    draw = random.Random(0)
    magnitudes = [2**k + step for k in range(32) for step in (-1, 0, 1)]
    magnitudes += [draw.getrandbits(draw.randint(1, 31)) for _ in range(count // 2)]
    chosen = {inputs[0], inputs[-1], *draw.choices(inputs, k=count)}
    chosen |= {x for magnitude in magnitudes for x in (magnitude, -magnitude) if x in inputs}
    return sorted(chosen)


def cost(sources, inputs, name="f", *, flags=(), adapter=None):
    """Build the C files, and call the function `name` on each input.

    A function with another signature is called through `adapter`, a function of one integer in a
    file of its own. The adapter's instructions and bytes are not counted.
    """
    with tempfile.TemporaryDirectory() as folder:
        objects = [Path(folder, f"{k}.o") for k in range(len(sources))]
        for source, path in zip(sources, objects, strict=True):
            sections = ["-ffunction-sections", "-fdata-sections"]
            subprocess.run([*GCC, *sections, *flags, "-c", source, "-o", path], check=True)
        image = Path(folder, "image")
        elf = _link(objects, name, image)
        size = sum(s["sh_size"] for s in elf.iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC)
        uncounted = range(0)
        if adapter:
            symbols = _link(objects, adapter, image).get_section_by_name(".symtab")
            (symbol,) = symbols.get_symbol_by_name(adapter)
            start = symbol["st_value"] & ~1
            uncounted = range(start, start + symbol["st_size"])
        chip = Processor("cortex-m4", image)
    counts, outputs = _run(chip, inputs, uncounted)
    return Cost(min(counts), max(counts), size, outputs)


def _link(objects, entry, image):
    options = f"-Wl,--gc-sections,--entry={entry},--require-defined={entry}"
    subprocess.run([*GCC, "-nostartfiles", options, *objects, "-o", image], check=True)
    return ELFFile(io.BytesIO(image.read_bytes()))


def _run(chip, inputs, uncounted):
    """Count by basic blocks, since the hook for single instructions misses those that IT skips."""
    machine, counts, outputs = chip.machine, [], {}

    @cache
    def instructions(address, size):
        code, offset, count = machine.mem_read(address, size), 0, 0
        while offset < size:
            # A halfword that starts with 11101, 11110 or 11111 opens a 32-bit instruction.
            offset += 4 if code[offset + 1] >= 0xE8 else 2
            count += 1
        return count

    def enter(_machine, address, size, _data):
        if address not in uncounted:
            counts[-1] += instructions(address, size)

    machine.hook_add(unicorn.UC_HOOK_BLOCK, enter)
    for x in inputs:
        counts.append(0)
        chip.call(x % 2**32)
        if machine.reg_read(arm_const.UC_ARM_REG_PC) != STOP:
            raise RuntimeError(f"the call on {x} did not return")
        outputs[x] = (machine.reg_read(arm_const.UC_ARM_REG_R0) + 2**31) % 2**32 - 2**31
    return counts, outputs
