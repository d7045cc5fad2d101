"""Fixed-against-random t-tests on Thumb-2 machine code, by running every trace at once.

The model has no noise. It is the Hamming weight of each result, and the Hamming distance of each
change to a register, to a flag, to the word on a bus, and to a word of memory. What an instruction
means comes from its p-code, and c/lockstep.c runs that.
"""

import ctypes
import re
import tempfile
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
from scipy import stats
from support import ROOT, compile_c

from galactics.verify.timing.image import Image
from galactics.verify.timing.pcode import Decoder

FLASH_BYTES, RAM, RAM_BYTES = 1 << 20, 0x2000_0000, 1 << 18
RETURN = FLASH_BYTES - 8
SOURCE = ROOT / "tests/c/lockstep.c"
CODES = re.findall(r"(?m)^    X\((\w+)", SOURCE.read_text())
CODES += ["LOAD", "STORE", "WRITE", "SKIP_IF", "JUMP_IF", "JUMP"]
STOPPED, UNDECODED, DIVERGED = range(3)
KINDS = ("result", "register", "bus", "memory")
NO_EFFECT = ("setISAMode", "DataMemoryBarrier", "ExclusiveAccess", "ClearExclusiveLocal")
REGISTERS = [*(f"r{k}" for k in range(13)), "sp", "lr", "NG", "ZR", "CY", "OV", "Q"]
# Slots: the tracer's own, the registers, an instruction's temporaries, and then constants.
FIRST_REGISTER, FIRST_TEMPORARY, FIRST_CONSTANT, SLOTS = 8, 32, 96, 1 << 17
VALUE = np.dtype([("same", "u8"), ("varies", "u8"), ("lanes", "u8")])


class Diverged(Exception):
    """A branch or an address was not the same in every trace."""


class Program:
    """An image, whose instructions are turned into the tracer's steps as they are reached."""

    def __init__(self, path):
        self.image = Image([path])
        self.decoder = Decoder(self.image)
        self.flash = np.zeros(FLASH_BYTES, np.uint8)
        for section in self.image.sections:
            if section.data is not None:
                self.flash[section.start : section.start + section.size] = section.data
        self.steps, self.used = np.zeros((1 << 20, 6), np.uint32), 1
        self.entries, self.constants = np.zeros(FLASH_BYTES // 2, np.uint32), {}
        self.slots = np.zeros(SLOTS, VALUE)
        self.registers = {
            self.decoder.registers[name][:2]: (
                FIRST_REGISTER + k,
                self.decoder.registers[name].size,
            )
            for k, name in enumerate(REGISTERS)
        }

    def constant(self, number):
        slot = self.constants.setdefault(number, FIRST_CONSTANT + len(self.constants))
        self.slots["same"][slot] = number
        return slot

    def decode(self, address):
        steps = _Lifting(self, self.decoder.at(address)).steps()
        self.steps[self.used : self.used + len(steps)] = steps
        self.entries[address // 2], self.used = self.used, self.used + len(steps)

    def describe(self, address):
        return "{}+{}: ".format(*self.image.place(address)) + self.decoder.at(address).text


class _Lifting:
    """Each register is written once, at the end, so that its transition is the instruction's."""

    def __init__(self, program, instruction):
        self.program, self.instruction, self.done = program, instruction, []
        self.names, self.numbers = dict(program.registers), count(SLOTS)

    def steps(self):
        last = ("JUMP", self.program.constant(self.instruction.end), 0)
        for step in self.instruction.steps:
            if step.op == "CBRANCH":
                space, target, _ = step.inputs[0]
                assert space == "ram", self.instruction.text
                code = "SKIP_IF" if target == self.instruction.end else "JUMP_IF"
                self.done.append(
                    (code, 0, self.program.constant(target), self.read(step.inputs[1]))
                )
            elif step.op in ("BRANCH", "CALL"):
                last = ("JUMP", self.program.constant(step.inputs[0].offset), 0)
            elif step.op in ("BRANCHIND", "CALLIND", "RETURN"):
                last = ("JUMP", self.read(step.inputs[0]), 0)
            elif step.op == "STORE":
                self.done.append(("STORE", 0, *map(self.read, step.inputs), step.inputs[1].size))
            elif step.name == "hasExclusiveAccess":  # nothing interrupts, so a strex succeeds
                self.names[step.output[:2]] = self.program.constant(1), step.output.size
            elif step.op == "CALLOTHER" and self.instruction.text.startswith("teq"):
                pass  # the carry of a mark of GALACTICS_DECLASSIFY, which nothing reads
            elif step.name not in NO_EFFECT:
                self.names[step.output[:2]] = self.result(step), step.output.size
        for name, (slot, _) in self.program.registers.items():
            if self.names[name][0] != slot:
                self.done.append(("WRITE", slot, self.names[name][0], 0))
        return self.packed([*self.done, (last[0], 0, *last[1:])])

    def result(self, step):
        op, size, constant = step.op, step.inputs[0].size, self.program.constant
        a, b = [*map(self.read, step.inputs), constant(0)][:2]
        if op == "COPY" or (op == "INT_ZEXT" and step.output.size <= 4):
            return a
        op, a, b = {
            "INT_ZEXT": ("INT_OR", a, b),
            "INT_2COMP": ("INT_SUB", b, a),
            "INT_NEGATE": ("INT_XOR", a, constant(256**size - 1)),
            "BOOL_NEGATE": ("INT_XOR", a, constant(1)),
            "SUBPIECE": ("INT_RIGHT", a, constant(8 * step.inputs[-1].offset * (op == "SUBPIECE"))),
        }.get(op, (op.replace("BOOL", "INT"), a, b))
        return self.emit(op, a, b, size, step.output.size)

    def emit(self, op, a, b, size, out_size):
        self.done.append((op, slot := next(self.numbers), a, b, size, out_size))
        return slot

    def read(self, node):
        space, offset, size = node
        if space == "const":
            return self.program.constant(offset % 256**size)
        if space == "ram":
            return self.emit("LOAD", self.program.constant(offset), 0, 4, size)
        for skipped in range(8):
            slot, whole = self.names.get((space, offset - skipped), (0, 0))
            if whole == size and not skipped:
                return slot
            if whole >= skipped + size:
                return self.emit("INT_RIGHT", slot, self.program.constant(8 * skipped), whole, size)
        raise KeyError(f"{self.instruction.text} reads {node}")

    def packed(self, steps):
        """Without what nothing uses, which is most of the work on flags."""
        needed, kept = set(), []
        for step in reversed(steps):
            if CODES.index(step[0]) >= CODES.index("LOAD") or step[1] in needed:
                needed.update(step[2:4])
                kept.append(step)
        places = dict(zip(sorted({s[1] for s in kept if s[1] >= SLOTS}), count(FIRST_TEMPORARY)))
        assert len(places) <= FIRST_CONSTANT - FIRST_TEMPORARY
        return [
            (CODES.index(op), *(places.get(s, s) for s in (out, a, b)), *(8 * n for n in sizes))
            for op, out, a, b, *given in reversed(kept)
            for sizes in [[*given, 4, 4][:2]]
        ]


class _State(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint64) for name in ("traces", "pc", "instructions", "samples")),
        *((name, ctypes.c_uint64) for name in ("worst_pc", "worst_kind", "ram_start", "ram_words")),
        *((name, ctypes.c_uint64) for name in ("flash_bytes", "last_was_store", "is_masked")),
        ("worst", ctypes.c_double),
        *(
            (name, ctypes.c_void_p)
            for name in ("slots", "ram", "steps", "entries", "flash", "stops")
        ),
    )


@cache
def _tracer():
    with tempfile.TemporaryDirectory() as name:
        flags = ["-O3", "-march=native", "-shared", "-fPIC", SOURCE, "-lm"]
        return ctypes.CDLL(str(compile_c(Path(name, "lockstep.so"), *flags)))


@dataclass
class Score:
    """The largest |t| among some samples, and where it is."""

    t: float = 0
    place: str = ""
    samples: int = 0

    def __or__(self, other):
        worst = max(self, other, key=lambda score: score.t)
        return Score(worst.t, worst.place, self.samples + other.samples)


def limit(samples, traces):
    """For one false alarm in 10^5, over all the samples."""
    return stats.t.isf(0.5e-5 / max(samples, 1), traces // 2 - 1)


class Machine:
    """`hooks` has a function for some addresses, which is called before that instruction is run."""

    def __init__(self, program, traces, ram_bytes=RAM_BYTES):
        self.program, self.traces, self.hooks = program, traces, {}
        self.words = np.zeros((ram_bytes // 4, traces), np.uint32)
        self.ram, self.slots = np.zeros(len(self.words), VALUE), program.slots
        self._lanes = np.zeros((FIRST_CONSTANT, 2 * traces), np.uint32)
        self.slots[:FIRST_CONSTANT] = 0
        for values, lanes in ((self.ram, self.words), (self.slots[:FIRST_CONSTANT], self._lanes)):
            values["lanes"] = lanes.ctypes.data + lanes.strides[0] * np.arange(len(lanes))
        self._stops = np.zeros(FLASH_BYTES // 2, np.uint8)
        self._stops[RETURN // 2] = 1
        self.state = _State(traces, ram_start=RAM, ram_words=len(self.ram), flash_bytes=FLASH_BYTES)
        arrays = {"slots": self.slots, "ram": self.ram, "stops": self._stops}
        for name in ("slots", "ram", "stops", "steps", "entries", "flash"):
            array = arrays[name] if name in arrays else getattr(program, name)
            setattr(self.state, name, array.ctypes.data)

    def hook(self, address, function):
        self.hooks[address & ~1], self._stops[address // 2] = function, 1

    def __getitem__(self, register):
        same, varies, _ = self.slots[FIRST_REGISTER + REGISTERS.index(register)]
        assert not varies
        return int(same)

    def __setitem__(self, register, number):
        slot = self.slots[FIRST_REGISTER + REGISTERS.index(register)]
        slot["same"], slot["varies"] = number, 0

    def _cells(self, address, size):
        assert address % 4 == 0
        return slice((address - RAM) // 4, (address - RAM) // 4 + size)

    def write(self, address, words):
        """Bytes for all the traces, or a row for each word with a column for each trace."""
        if isinstance(words, bytes):
            words = np.frombuffer(words + bytes(-len(words) % 4), np.uint32)[:, None]
        cells = self._cells(address, len(words))
        varies = (words != words[:, :1]).any(axis=1)
        self.ram["same"][cells], self.ram["varies"][cells] = words[:, 0], varies
        if varies.any():
            self.words[cells] = words

    def read(self, address, size):
        cells = self.ram[self._cells(address, size)]
        same = cells["same"].astype(np.uint32)[:, None]
        return np.where(cells["varies"][:, None], self.words[self._cells(address, size)], same)

    def call(self, symbol, *arguments):
        self["sp"], self["lr"] = RAM + 4 * len(self.ram) - 64, RETURN | 1
        for k, argument in enumerate(arguments[:4]):
            self[f"r{k}"] = argument
        self.write(self["sp"], np.array([*arguments[4:], 0], np.uint32).tobytes())
        self.state.pc = self.program.image.function(symbol) & ~1
        while self.state.pc != RETURN:
            status = _tracer().run(ctypes.byref(self.state))
            if status == UNDECODED:
                self.program.decode(self.state.pc)
            elif status == DIVERGED:
                raise Diverged(self.program.describe(self.state.pc))
            else:
                assert status == STOPPED, self.program.describe(self.state.pc)
                while self.state.pc in self.hooks and self.hooks[self.state.pc](self):
                    self.state.pc = self["lr"] & ~1  # the hook has stood in for the function

    def forget(self, stack_bytes):
        """Clears the registers, the buses, the top of the stack and the samples so far."""
        for values in (self.slots[:FIRST_CONSTANT], self.ram[-stack_bytes // 4 :]):
            values["same"] = values["varies"] = 0
        self.score()

    def score(self):
        """Of the samples since this was last called."""
        state, place = self.state, ""
        if state.worst:
            place = f"{KINDS[state.worst_kind]} at {self.program.describe(state.worst_pc)}"
        found = Score(state.worst, place, state.samples)
        state.worst = state.samples = 0
        return found
