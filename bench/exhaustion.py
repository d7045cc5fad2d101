"""Inputs checked each second on one core, beside a C loop over mpfr_exp; and time and memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import ROOT, library, seconds

from galactics import Campaign
from galactics.core.numbers.expression import parse
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.problem import Problem
from galactics.verify.running import exhaustion
from galactics.verify.running.building import build
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.subject import Subject

WORD = IntegerType(64, signed=False)
CLAIM = """function = "exp(-x)"
interval = [0, {last}]
bits = 30
c = {{ source = "{source}", symbol = "horner", input = "uint64_t", output = "uint64_t", \
input_scale = "2^-29", output_scale = "2^-63" }}
"""


def rate(subject: Subject, function: str, scales: tuple[str, str], count: int) -> float:
    """The oracle's construction counts, and compiling does not."""
    oracle = Oracle(Problem.parse(function, ("0", "1"), "relative"), *map(parse, scales), False)
    executable = build(subject)
    exhaustion.build = lambda _: executable
    return count / seconds(
        lambda _: exhaustion.exhaust(subject, oracle, 0, count - 1, Campaign(jobs=1))
    )


def footprint(*arguments: str | Path) -> str:
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "galactics", *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


with tempfile.TemporaryDirectory() as folder:
    for k in range(5):
        used = footprint("generate", "--preset", f"bliss-{k}", "--out", Path(folder, str(k)))
        print(f"generate --preset bliss-{k}: {used}")
    for last in (2**28 // 10, 2**28 - 1):
        claim = Path(folder, "claim.toml")
        claim.write_text(CLAIM.format(last=last, source=ROOT / "bench/horner.c"))
        print(f"audit of {last + 1} inputs: {footprint('audit', claim)}")

check = library([ROOT / "bench/mpfr_loop.c"], ["-lmpfr"]).check
preset = Subject(
    ROOT / "generated/bliss1/bliss1.c", "bliss1_exp", (WORD,), WORD, exponent=True, emitted=True
)
audited = Subject(ROOT / "bench/horner.c", "horner", (WORD,), WORD, watched=True)
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
for name, case in {
    "bliss1_exp": (preset, "exp(-x/92450)", ("1", "1"), 5916801),
    "audit of a Horner exp": (audited, "exp(-x)", ("2^-29", "2^-63"), 2**28),
}.items():
    ours, theirs = rate(*case), 1 / seconds(check, 200_000)
    print(f"{name}: {ours / 1e6:.0f} million inputs a second, {ours / theirs:.0f} times mpfr_exp")
