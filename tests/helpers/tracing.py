"""Fixed-against-random t-tests on code as gcc compiles it for x86-64.

The compiler's own assembly gets a record after each instruction that computes a value, so the
trace is of the real register allocation, at native speed. The model is the Hamming weight of each
result, with no noise.
"""

import ctypes
import platform
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import ROOT, compile_c, needs

CPU = Path("/proc/cpuinfo")
HAS_AVX2 = platform.machine() == "x86_64" and CPU.exists() and "avx2" in CPU.read_text()
TRACEABLE = [needs("gcc"), pytest.mark.skipif(not HAS_AVX2, reason="needs x86-64 with AVX2")]

_NAMES = [
    *(f"r{r}x e{r}x {r}x {r}l {r}h" for r in "abcd"),
    *(f"r{r} e{r} {r} {r}l" for r in ("si", "di", "bp")),
    *(f"r{k} r{k}d r{k}w r{k}b" for k in range(8, 14)),
]
_WHOLE = {
    f"%{part}": (k, names.split()[0]) for k, names in enumerate(_NAMES) for part in names.split()
}
_NO_RESULT = re.compile(r"j|call|ret|push|v?p?test|cmp|bt[lq]?$|nop|endbr|leave|vzero|rep|prefetch")
_IN_MEMORY = re.compile(r"(?:add|sub|xor|and|or|not|neg|s[ah][lr]|ro[lr])([bwlq])")
_MEMORY, _VECTOR = 15, 16


def _results(operation, operands):
    """For each value that an instruction writes: its register's number, and how to store it."""
    places = operands[-1:]
    if re.fullmatch(r"i?(mul|div)[lq]?", operation) and len(operands) == 1:
        places = ["%rax", "%rdx"]
    elif operation.startswith(("mulx", "xchg")):
        places = operands[-2:]
    elif not operands:
        places = ["%rax"]
    for place in [] if _NO_RESULT.match(operation) else places:
        if place in _WHOLE:
            yield _WHOLE[place][0], 0, f"movq %{_WHOLE[place][1]}"
        elif found := re.fullmatch(r"%([xy])mm(\d+)", place):
            move = "vmovdqu" if operation[0] == "v" else "movdqu"
            yield _VECTOR + int(found[2]), 1 + (found[1] == "y"), f"{move} {place}"
        elif "(" in place and (found := _IN_MEMORY.fullmatch(operation)):
            load = {"b": "movzbq", "w": "movzwq", "l": "movl", "q": "movq"}[found[1]]
            yield _MEMORY, 0, f"{load} {place}, %r14{'d' * (load == 'movl')}; movq %r14"


def instrumented(assembly):
    """The new text, and the function and instruction of each record."""
    lines, labels, function = [], [], ""
    for line in assembly.splitlines():
        lines.append(line)
        if found := re.fullmatch(r"([A-Za-z_][\w.]*):", line):
            function = found[1]
        found = re.fullmatch(r"\t([a-z]\w*)(?:\s+(.*))?", line)
        if found and not re.search("untraced|chacha", function):
            operands = re.findall(r"(?:[^,( ]|\(.*?\))+", found[2] or "")
            for register, size, store in _results(found[1], operands):
                tag, step = len(labels) << 8 | register << 2 | size, 4 + (8 << size)
                lines.append(f"\tmovl ${tag}, (%r15); {store}, 4(%r15); leaq {step}(%r15), %r15")
                labels.append(f"{function}: {' '.join(line.split())}")
    return "\n".join([*lines, ""]), labels


@dataclass
class Scores:
    """The largest |t|, where that is, and a limit for one false alarm in 10^5 over the trace."""

    value: float
    place: str
    transition: float
    limit: float
    samples: int

    def __str__(self):
        figures = f"values {self.value:.1f}, transitions {self.transition:.1f}"
        return f"{figures}, limit {self.limit:.1f}, {self.samples} samples"


class Tracer:
    def __init__(self, harness, scratch, *flags, libraries=()):
        common = f"-I{ROOT}/c_runtime/common"
        reserved = ["-DTRACING", "-ffixed-r14", "-ffixed-r15", "-mpopcnt", "-fPIC"]
        reserved.append("-DGALACTICS_NO_AVX512")  # which only unmasked code uses
        assembly = subprocess.check_output(
            ["gcc", "-O2", "-S", *reserved, *flags, common, ROOT / "tests/c" / harness, "-o", "-"],
            text=True,
        )
        text, self.labels = instrumented(assembly)
        # The records may change r14, which the caller of the library expects to keep.
        text += ".text\n.globl traces\ntraces: push %r14; call untraced_traces@PLT; pop %r14; ret\n"
        (scratch / "traced.s").write_text(text)
        library = compile_c(
            scratch / "traced.so",
            "-shared",
            "-Wl,-Bsymbolic",
            scratch / "traced.s",
            *libraries,
            cc="gcc",
        )
        self.library = ctypes.CDLL(str(library))

    def array(self, name, *shape):
        kind = ctypes.c_uint32 * int(np.prod(shape))
        return np.ctypeslib.as_array(kind.in_dll(self.library, name)).reshape(shape)

    def varying(self, stage):
        """For each sample, whether it changes with the secret when masks are off."""
        scores = self.scores(stage, 40, masked=False)
        moments = self.array("sums", 2, 1 << 24, 4)[1, : scores.samples].astype(np.int64)
        runs = np.diff(self.array("begin", len(self.labels) + 1))
        own = np.repeat([": pop" not in label for label in self.labels], runs)  # not the caller's
        return own & (moments[:, 1] * self.array("sizes", 2)[1] != moments[:, 0] ** 2)

    def scores(self, stage, count, masked=True):
        functions = (getattr(self.library, f"{role}_{stage}") for role in ("prepare", "stage"))
        self.library.traces(*functions, count, masked, len(self.labels))
        length, sizes = int(self.array("length", 1)[0]), self.array("sizes", 2, 1, 1).astype(float)
        moments = self.array("sums", 2, 1 << 24, 4)[:, :length] / sizes
        means = moments[..., ::2]
        # The last term keeps t finite where a sample never varies.
        variance = ((moments[..., 1::2] - means**2 + 1 / sizes) / (sizes - 1)).sum(axis=0)
        t = np.abs(means[0] - means[1]) / np.sqrt(variance)
        worst = np.searchsorted(self.array("begin", len(self.labels)), t[:, 0].argmax(), "right")
        limit = stats.t.isf(0.5e-5 / length, sizes.min() - 1)
        return Scores(t[:, 0].max(), self.labels[worst - 1], t[:, 1].max(), limit, length)


def check_stage(tracer, stage, count):
    """No sample leaks with masks, and some sample leaks without."""
    scores = tracer.scores(stage, count)
    print(f"\n{stage}, {count} traces: {scores}")
    assert scores.value < scores.limit, scores.place
    bare = tracer.scores(stage, 60, masked=False)
    assert bare.value > bare.limit


def cases(stages, slow=()):
    """Every stage with a few traces, and again in full for the campaign."""
    full = [pytest.param(stage, 10_000, marks=pytest.mark.campaign) for stage in [*stages, *slow]]
    return [(stage, 100) for stage in stages] + full
