"""ML-DSA built for a Cortex-M4 by its own Makefile, and called in an emulator."""

import os
import subprocess
import sys

import numpy as np
import unicorn
from elftools.elf.elffile import ELFFile
from lockstep import FLASH_BYTES, RAM, RAM_BYTES, RETURN, Machine, Program
from support import ROOT
from unicorn import arm_const

from galactics.emit.signer import signer_sources
from galactics.pipeline.presets import signer_scheme

GCC = "arm-none-eabi-gcc"
COMPILERS = {GCC: [], "clang": ["--target=thumbv7em-none-eabi"]}
# Where the arguments lie. The stack has the upper half of the RAM.
LENGTH, MESSAGE, RND, SEED, SIGNATURE, PUBLIC, RENEWED = (
    RAM + offset for offset in (0, 0x100, 0x200, 0x300, 0x400, 0x2000, 0x3000)
)
STORED, STACK, PAINT = 0x8_0000, RAM + RAM_BYTES // 2, 0xA5
STRING_H = """#include <stddef.h>
void *memcpy(void *, const void *, size_t), *memset(void *, int, size_t);
#define memcmp(a, b, size) (*(a) != *(b)) /* the one use compares words */
"""


def compiled(cc, output, source, *flags):
    machine = [*COMPILERS[cc], "-mcpu=cortex-m4", "-mthumb", "-O2", "-ffreestanding"]
    subprocess.run([cc, *machine, *flags, "-c", source, "-o", output], check=True)
    return output


def portable_flags(cc, folder):
    """For portable C on bare metal, with STRING_H in `folder`."""
    plain_memcpy = ["-meabi", "gnu"] if cc == "clang" else []
    return ["-fno-pic", f"-I{folder}", "-DGALACTICS_NO_OS", *plain_memcpy]


def linked(image, *inputs):
    """Anything that they leave undefined is an error."""
    command = [sys.executable, "-m", "ziglang", "ld.lld", "-e0", "--image-base=0", "-o", image]
    subprocess.run([*command, *inputs], check=True)
    return image


def written(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def with_own_flags(files):
    """An edit that compiles with the given flags alone, as another build system would."""
    makefile = files["Makefile"].replace("$(CHECKED)", "-ffreestanding")
    return files | {"Makefile": makefile.replace(" -DGALACTICS_LINK_ONCE", "")}


class Firmware:
    """`edit` may change the folder's files, by path, before they are built."""

    def __init__(self, folder, level, order, cc, flags="-O2", target="cortex-m4", edit=None):
        self.scheme = signer_scheme({"preset": f"ml-dsa-{level}"})
        self.folder, self.order, self.prefix = folder, order, f"galactics_{self.scheme.name}_"
        self.key_bytes, self.target = self.scheme.masked_key_bytes(order), target
        files = signer_sources(self.scheme, [order], target)
        written(folder, edit(files) if edit else files)
        if target == "portable":
            (folder / "string.h").write_text(STRING_H)
            machine = [*COMPILERS[cc], "-mcpu=cortex-m4", "-mthumb", "-ffreestanding"]
            flags = " ".join([flags, *machine, *portable_flags(cc, folder), "-DGALACTICS_SMALL"])
        make = ["make", "-s", "-C", folder, f"CC={cc}", f"CFLAGS={flags} -Werror"]
        quiet = {"stdout": subprocess.DEVNULL, "env": os.environ | {"MAKEFLAGS": ""}}
        subprocess.run(make, check=True, **quiet)
        self.inputs = [compiled(cc, folder / "bare_metal.o", ROOT / "tests/c/bare_metal.c")]
        self.inputs += ["--whole-archive", *folder.glob("*.a")]
        self.image = linked(folder / "image", *self.inputs)
        self.program = Program(self.image)

    def symbol(self, name):
        return f"{self.prefix}masked{self.order}_{name}"

    def code_bytes(self, only=None):
        """With its tables: of the whole library, or of what one function needs."""
        flags = ["--gc-sections", "-u", self.symbol(only)] if only else []
        with linked(self.folder / "sized", *flags, *self.inputs).open("rb") as file:
            return sum(s["sh_size"] for s in ELFFile(file).iter_sections() if s["sh_flags"] & 2)

    def signing(self, size, msk, renewed, rnd=RND):
        """The symbol and the arguments of a call on a message of this size."""
        fill = self.program.image.function("fill")
        arguments = SIGNATURE, LENGTH, MESSAGE, size, 0, 0, msk, renewed, rnd, fill, 0
        return self.symbol("signature_on_device"), *arguments

    def cost(self, msk, message):
        """The attempts of one signature, its instructions with masks aside, and their bytes."""
        machine, drawn, attempts = Machine(self.program, 2), [], []
        machine.write(MESSAGE, message)
        machine.write(RENEWED, msk)
        for symbol in self.program.image.functions:
            if symbol.name.startswith("masked_challenge"):
                machine.hook(symbol.value, attempts.append)
        # Masks decide no branch, so they may stay zero.
        machine.hook(self.program.image.function("fill"), lambda m: not drawn.append(m["r2"]))
        machine.call(*self.signing(len(message), RENEWED, RENEWED))
        assert machine["r0"] == 0
        return len(attempts), machine.state.instructions, sum(drawn)


class Chip:
    """The firmware in Unicorn, which shares nothing with the tracer. Its flash is read-only."""

    def __init__(self, firmware):
        self.firmware, self.rng = firmware, np.random.default_rng(1)
        self.uc = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        self.uc.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
        self.uc.mem_map(0, FLASH_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self.uc.mem_map(RAM, RAM_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        self.uc.mem_write(0, firmware.program.flash.tobytes())
        fill = firmware.program.image.function("fill") & ~1
        self.uc.hook_add(unicorn.UC_HOOK_CODE, self._fill, begin=fill, end=fill)

    def _fill(self, uc, *_):
        out, size = (uc.reg_read(r) for r in (arm_const.UC_ARM_REG_R1, arm_const.UC_ARM_REG_R2))
        uc.mem_write(out, self.rng.bytes(size))

    def read(self, address, size):
        return bytes(self.uc.mem_read(address, size))

    def call(self, symbol, *arguments):
        """Returns the status, and leaves in `stack` all of the stack that was touched."""
        top = RAM + RAM_BYTES - 64
        self.uc.mem_write(STACK, bytes([PAINT]) * (top - STACK))
        self.uc.mem_write(top, np.array([*arguments[4:], 0], np.uint32).tobytes())
        names, values = ("SP", "LR", "R0", "R1", "R2", "R3"), (top, RETURN | 1, *arguments)
        for name, value in zip(names, values, strict=False):
            self.uc.reg_write(getattr(arm_const, f"UC_ARM_REG_{name}"), value)
        self.uc.emu_start(self.firmware.program.image.function(symbol), RETURN)
        self.stack = self.read(STACK, top - STACK).lstrip(bytes([PAINT]))
        return (self.uc.reg_read(arm_const.UC_ARM_REG_R0) + 2**31) % 2**32 - 2**31

    def keypair(self, seed):
        self.uc.mem_write(SEED, seed)
        assert self.call(self.firmware.symbol("keypair_from_seed"), PUBLIC, RENEWED, SEED) == 0
        size = self.firmware.scheme.sizes["PUBLICKEYBYTES"]
        return self.read(PUBLIC, size), self.read(RENEWED, self.firmware.key_bytes)

    def imported(self, sk):
        self.uc.mem_write(STORED, sk)
        assert self.call(self.firmware.symbol("import_from_seed"), RENEWED, STORED, SEED) == 0
        return self.read(RENEWED, self.firmware.key_bytes)

    def sign(self, msk, message, rnd=bytes(32), renewed=RENEWED):
        """The signature, or the status. The key is in flash."""
        for address, data in ((STORED, msk), (MESSAGE, message), (RND, rnd or b"")):
            self.uc.mem_write(address, data)
        status = self.call(*self.firmware.signing(len(message), STORED, renewed, RND if rnd else 0))
        return status or self.read(SIGNATURE, self.firmware.scheme.sizes["BYTES"])
