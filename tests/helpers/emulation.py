"""Cross-compiling for microcontrollers, and running the result."""

import io
import subprocess
import sys

import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const, riscv_const

PROCESSORS = {
    "cortex-m4": ["-target", "thumb-freestanding-eabi", "-mcpu=cortex_m4"],
    "rv32im": ["-target", "riscv32-freestanding", "-mcpu=generic_rv32+m"],
}
DATA, STACK, STOP = 0x2000_0000, 0x2002_0000, 0x2003_0000


def zig(processor, *arguments):
    flags = [*PROCESSORS[processor], "-ffreestanding", "-fno-sanitize=all", "-fno-unwind-tables"]
    subprocess.run([sys.executable, "-m", "ziglang", "cc", *flags, *arguments], check=True)


class Processor:
    def __init__(self, processor, image):
        if processor == "rv32im":
            self.machine = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self.registers = [
                getattr(riscv_const, f"UC_RISCV_REG_{r}")
                for r in ("SP", "RA", "A0", "A1", "A2", "A3")
            ]
        else:
            self.machine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            self.registers = [
                getattr(arm_const, f"UC_ARM_REG_{r}") for r in ("SP", "LR", "R0", "R1", "R2", "R3")
            ]
        elf = ELFFile(io.BytesIO(image.read_bytes()))
        self.entry = elf["e_entry"]
        self.machine.mem_map(0, 0x10_0000)
        self.machine.mem_map(DATA, 0x4_0000)
        for segment in elf.iter_segments("PT_LOAD"):
            self.machine.mem_write(segment["p_vaddr"], segment.data())

    def call(self, *arguments):
        """Run the entry point, on up to four arguments."""
        values = (STACK, STOP | self.entry & 1, *arguments)
        for register, value in zip(self.registers, values, strict=False):
            self.machine.reg_write(register, value)
        self.machine.emu_start(self.entry, STOP, count=10**7)
