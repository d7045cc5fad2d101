"""Single stages of the portable masked C on a Cortex-M4, under the tracer of lockstep.py.

They are the stages that tracing.py runs on x86-64, and c/stages.h says how they ask for secrets.
"""

import re

import numpy as np
from device import STRING_H, compiled, linked, portable_flags
from elftools.elf.elffile import ELFFile
from lockstep import RAM_BYTES, Machine, Program, limit
from masked import masks_that_are_kept
from support import ROOT

MASKS, SECRET, STEER = range(3)
_LAYOUT = """SECTIONS {
    .text 0x100 : { *(.text*) *(.rodata*) }
    .bss 0x20000000 : { *(.bss*) }
    /DISCARD/ : { *(.ARM.exidx*) }
}
"""


class Stages:
    """`folder` has the masked C at `order`, whose arithmetic masks are drawn below `moduli`.

    With `only`, gcc compiles nothing but those stages, which saves most of its time.
    """

    def __init__(self, scratch, harness, folder, order, cc, *flags, moduli=(), only=()):
        self.shares, self.moduli = order + 1, moduli
        kept = ", ".join(f"prepare_{stage}(void), stage_{stage}(void)" for stage in only)
        text = f'#include "{ROOT}/tests/c/{harness}"\n'
        if only:
            text = f"__attribute__((externally_visible)) void {kept};\n{text}"
            # Without the second flag, gcc would drop the results, since nothing reads them.
            flags += ("-fwhole-program", "-fno-ipa-reference-addressable")
        (scratch / "stages.c").write_text(text)
        (scratch / "string.h").write_text(STRING_H)
        flags += (*portable_flags(cc, scratch), f"-I{folder}", f"-I{folder}/src")
        flags += (f"-I{ROOT}/c_runtime/common", f'-DMASKED_UNIT="masked{order}.c"')
        objects = [
            compiled(cc, scratch / "stages.o", scratch / "stages.c", "-ffunction-sections", *flags),
            compiled(cc, scratch / "bare_metal.o", ROOT / "tests/c/bare_metal.c"),
        ]
        with objects[0].open("rb") as file:
            symbols = ELFFile(file).get_section_by_name(".symtab").iter_symbols()
            roots = [f"-u{s.name}" for s in symbols if re.match("prepare_|stage_", s.name)]
        (scratch / "layout.ld").write_text(_LAYOUT)
        image = linked(scratch / "image", "--gc-sections", scratch / "layout.ld", *roots, *objects)
        self.program = Program(image)

    def excess(self, stage, traces, masked=True):
        """The largest |t| of a stage, divided by its limit."""
        machine, rng = Machine(self.program, traces), np.random.default_rng(3)

        def masks(rows, below=2**32):
            return rng.integers(0, below, (rows, traces), np.uint32) * np.uint32(masked)

        def secrets(rows):
            drawn = rng.integers(0, 2**32, (rows, traces), np.uint32)
            return drawn * (np.arange(traces) >= traces // 2)

        def fill(_):
            use, address, size = (machine[register] for register in ("r0", "r1", "r2"))
            rows = -(-size // 4)
            if use == MASKS:
                words = masks_that_are_kept(rows, self.moduli, masks)
            elif use == SECRET:
                words = secrets(rows)
            else:
                shares = machine.read(address, rows).reshape(self.shares, -1, traces)
                words = np.bitwise_xor.reduce(shares[1:]) ^ secrets(shares.shape[1])
            machine.write(address, words)
            return True

        machine.hook(self.program.image.function("fill"), fill)
        machine.call(f"prepare_{stage}")
        machine.forget(stack_bytes=RAM_BYTES // 4)
        machine.call(f"stage_{stage}")
        score = machine.score()
        most = limit(score.samples, traces)
        print(f"\n{stage}, {traces} traces: t {score.t:.1f}, limit {most:.1f}, {score.place}")
        return score.t / most
