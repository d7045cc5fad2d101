"""Processors that run one instruction on given registers: this one, and four that are emulated.

A state maps p-code's name of each register to its bytes, and "memory" to those around DATA.
"""

import ctypes
import re
from itertools import product
from pathlib import Path

import unicorn
from support import ROOT, compile_c
from unicorn import arm64_const, arm_const, riscv_const

DATA = 0x6B70_0000
MEMORY = range(DATA - 128, DATA + 256)
_CPU = Path("/proc/cpuinfo")
_FEATURES = set(_CPU.read_text().split()) if _CPU.exists() else set()
HAS_AVX2 = "avx2" in _FEATURES
HAS_AVX512 = {"avx512f", "avx512vl", "avx512bw", "avx512dq"} <= _FEATURES


class Native:
    """Its encodings name only the registers below, and memory only by rsi."""

    machine = ("EM_X86_64", 64)
    general = ("RAX", "RCX", "RDX", "RBX")
    vectors = ("YMM0", "YMM1", "YMM2", "YMM3")
    if HAS_AVX512:
        vectors = tuple(f"ZMM{k}" for k in (0, 1, 2, 3, 16, 17, 18, 19))
    flags = (("CF", 0), ("PF", 2), ("ZF", 6), ("SF", 7), ("OF", 11))

    def __init__(self, folder):
        source = ROOT / "tests/c/one_instruction.c"
        flags = ["-shared", "-fPIC", *["-mavx512f"] * HAS_AVX512]
        self._code = ctypes.CDLL(str(compile_c(folder / "one.so", *flags, source)))
        assert self._code.map_pages(ctypes.c_void_p(DATA))

    @staticmethod
    def encodings(draw):
        prefixes, escapes = (b"", b"\x66", b"\xf2", b"\xf3"), (b"", b"\x0f", b"\x0f8", b"\x0f:")
        legacy = [b"".join(parts) for parts in product(prefixes, (b"", b"\x48"), escapes)]
        while True:
            source = draw.choice([0x78, 0x68])  # xmm0 or none, and xmm2
            vex = bytes([0xC4, 0xE0 + draw.randint(1, 3), draw.getrandbits(8) & 0x87 | source])
            modrm = draw.choice([0xC3, 0xC1, 0x06]) | draw.randrange(8) << 3
            rest = bytes([draw.getrandbits(8), modrm, draw.choice([0, 1, 2, 3, 7, 0x31, 0xAC])])
            code = draw.choice([vex, draw.choice(legacy)]) + rest + draw.randbytes(8)
            if HAS_AVX512 and draw.random() < 0.3:
                code = _evex(draw)
            if not re.match(
                rb"[\x66\xf2\xf3]?\x48[\x40-\x4f\x66\xf2\xf3]", code
            ):  # REX must come last
                yield code

    def run(self, code, _, state):
        flags = sum(state[name][0] << bit for name, bit in self.flags).to_bytes(8, "little")
        parts = {
            name: state.get(name, flags) for name in (*self.general, "", "memory", *self.vectors)
        }
        data = ctypes.create_string_buffer(b"".join(parts.values()))
        if not self._code.run(data, ctypes.c_void_p(DATA), code, ctypes.c_size_t(len(code))):
            return None
        rest = data.raw
        for name, part in parts.items():
            parts[name], rest = rest[: len(part)], rest[len(part) :]
        flags = int.from_bytes(parts.pop(""), "little")
        return parts | {name: bytes([flags >> bit & 1]) for name, bit in self.flags}


def _evex(draw):
    """It has no mask. A displacement of one byte is in units of the operand's size."""
    modrm = draw.choice([0xC3, 0xC1, 0x06, 0x46]) | draw.randrange(4) << 3
    high_result, high_source = draw.getrandbits(1), draw.getrandbits(1) * (modrm >= 0xC0)
    first = (0xF0 ^ high_result << 4 ^ high_source << 6) + draw.randint(1, 3)
    second = draw.getrandbits(8) & 0x83 | draw.choice([0x7C, 0x6C])
    third = draw.randrange(3) << 5 | draw.choice([0, 0, 0x10]) | draw.choice([0, 8, 8])
    constants = draw.choices([1, 2, 3, 0xFF], k=2)
    return bytes([0x62, first, second, third, draw.getrandbits(8), modrm, *constants])


class Emulated:
    vectors, flags, mode = (), (), 0

    def __init__(self, _):
        self.cpu = self.start()
        self.cpu.mem_map(0, 1 << 26)
        self.cpu.mem_map(DATA - (1 << 16), 1 << 17)

    def run(self, code, address, state):
        cpu, names = self.cpu, {name: self.number(name) for name in self.general + self.vectors}
        cpu.mem_write(address, code)
        cpu.mem_write(MEMORY.start, state["memory"])
        for name, number in names.items():
            cpu.reg_write(number, int.from_bytes(state[name], "little"))
        if self.flags:
            cpu.reg_write(self.status, self.mode | sum(state[n][0] << k for n, k in self.flags))
        try:
            cpu.emu_start(address | bool(self.mode), address + len(code), count=8)
        except unicorn.UcError:
            return None
        after = {
            n: cpu.reg_read(k).to_bytes(16, "little")[: len(state[n])] for n, k in names.items()
        }
        after |= {name: bytes([cpu.reg_read(self.status) >> bit & 1]) for name, bit in self.flags}
        return after | {"memory": bytes(cpu.mem_read(MEMORY.start, len(MEMORY)))}


class AArch64(Emulated):
    machine, status = ("EM_AARCH64", 64), arm64_const.UC_ARM64_REG_NZCV
    general, vectors = tuple(f"x{k}" for k in range(30)), tuple(f"q{k}" for k in range(32))
    flags = (("NG", 31), ("ZR", 30), ("CY", 29), ("OV", 28))

    def start(self):
        cpu = unicorn.Uc(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)
        cpu.ctl_set_cpu_model(arm64_const.UC_CPU_ARM64_MAX)
        cpu.reg_write(arm64_const.UC_ARM64_REG_CPACR_EL1, 3 << 20)  # allows vectors
        return cpu

    def number(self, name):
        return getattr(arm64_const, f"UC_ARM64_REG_{name.upper()}")

    @staticmethod
    def encodings(draw):
        while True:
            yield (draw.getrandbits(32) & ~draw.choice([0, 0x180318, 0x1F0318])).to_bytes(
                4, "little"
            )


class Thumb(Emulated):
    machine, status, mode = ("EM_ARM", 32), arm_const.UC_ARM_REG_CPSR, 0x30  # user mode, Thumb
    general, vectors = tuple(f"r{k}" for k in range(13)), tuple(f"d{k}" for k in range(32))
    flags = (*AArch64.flags, *((f"GE{k + 1}", 16 + k) for k in range(4)))

    def start(self):
        cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        cpu.ctl_set_cpu_model(arm_const.UC_CPU_ARM_MAX)
        cpu.reg_write(arm_const.UC_ARM_REG_C1_C0_2, 15 << 20)  # these two allow vectors
        cpu.reg_write(arm_const.UC_ARM_REG_FPEXC, 1 << 30)
        return cpu

    def number(self, name):
        return getattr(arm_const, f"UC_ARM_REG_{name.upper()}")

    @staticmethod
    def encodings(draw):
        while True:
            first = draw.randrange(draw.choice([0, 0xE800, 0xE800, 0xE800]), 0x10000)
            second = draw.getrandbits(16) | draw.choice([0, 0, 0xF000, 0xF0F0, 0xF080])
            if first >> 4 in (0xFA9, 0xFAB):  # REV, CLZ and their kin name their operand twice
                second = second & ~15 | first & 15
            is_branch = first >> 11 == 0x1E and second >> 15
            if first >> 8 != 0xBF and not is_branch:  # IT has a test of its own
                yield first.to_bytes(2, "little") + second.to_bytes(2, "little")


class RV32(Emulated):
    machine = ("EM_RISCV", 32)
    general = tuple(f"{kind}{k}" for kind, n in (("a", 8), ("s", 12), ("t", 7)) for k in range(n))

    def start(self):
        return unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)

    def number(self, name):
        return getattr(riscv_const, f"UC_RISCV_REG_{name.upper()}")

    @staticmethod
    def encodings(draw):
        while True:
            yield (draw.getrandbits(32) & ~draw.choice([0, 0xBC << 24])).to_bytes(4, "little")


class RV64(RV32):
    machine = ("EM_RISCV", 64)

    def start(self):
        return unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV64)
