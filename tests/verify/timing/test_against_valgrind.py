"""The constant-time analysis against valgrind's memcheck, on the same objects of random C.

Memcheck sees only the paths that it runs, and the analysis must cover them all. So a leak that
memcheck sees must never hold, while an alarm that it does not confirm is only counted.
"""

import platform
import random
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from random_leaks import compile_functions, memcheck, random_function
from support import needs

import galactics

pytestmark = [
    needs("valgrind", "gcc", "clang", "objdump"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64"),
]
CPU = Path("/proc/cpuinfo")
HAS_AVX2 = CPU.exists() and "avx2" in CPU.read_text()
LEVELS = ["-O2", "-O3", "-O0", "-Os", "-O1"]
VERDICTS = ["holds", "fails", "undecided"]
ROWS = ["memcheck saw a leak", "memcheck saw none", "  and the source has none"]


def build_of(batch):
    """Ten batches in a row have both compilers at each level. Valgrind 3.19 needs DWARF 4."""
    draw = random.Random(batch)
    vectors, debug, fixed = (draw.random() < share for share in (0.4, 0.5, 0.2))
    flags = ["-mavx2"] * (vectors and HAS_AVX2) + ["-gdwarf-4"] * debug + ["-fno-pic"] * fixed
    return [("gcc", "clang")[batch % 2], LEVELS[batch % 5], *flags]


def compare(folder, batches, size, audit=galactics.audit):
    cases = []
    for batch in batches:
        (here := folder / f"{batch}{''.join(build_of(batch))}").mkdir()
        functions = [random_function(1000 * batch + k) for k in range(size)]
        path = compile_functions(here, functions, *build_of(batch))
        leaks = memcheck(path, functions)
        for function in functions:
            (claim := here / f"{function.name}.toml").write_text(function.claim(path.name))
            try:
                verdict = audit(claim).verdict
            except Exception as error:  # so that one crash does not hide the other results
                verdict = repr(error)
            seen, clean = leaks[function.name], not function.slips
            cases.append(SimpleNamespace(claim=claim, verdict=verdict, seen=seen, clean=clean))
    return cases


def judge(cases):
    """Prints and returns the counts, and fails on a leak that was missed or on a crash."""
    counts = Counter((ROWS[not case.seen], case.verdict) for case in cases)
    counts.update((ROWS[2], case.verdict) for case in cases if case.clean and not case.seen)
    print(f"\n{'':26}" + "".join(f"{verdict:>11}" for verdict in VERDICTS))
    for row in ROWS:
        print(f"{row:26}" + "".join(f"{counts[row, verdict]:11}" for verdict in VERDICTS))
    missed = [f"{c.claim}: {c.seen[0]}" for c in cases if c.seen and c.verdict == "holds"]
    assert not missed, "These leak and were said to hold:\n" + "\n".join(missed)
    crashes = [f"{c.claim}: {c.verdict}" for c in cases if c.verdict not in VERDICTS]
    assert not crashes, "The analysis crashed on these:\n" + "\n".join(crashes)
    return counts


@pytest.mark.parametrize(
    ("batches", "size"),
    [
        pytest.param(range(1), 8, id="quick"),
        pytest.param(range(10, 70), 12, id="long", marks=pytest.mark.campaign),
    ],
)
def test_no_leak_that_memcheck_sees_holds(tmp_path, batches, size):
    cases = compare(tmp_path, batches, size)
    counts = judge(cases)
    # The comparison would be empty if nothing leaked, or if nothing held.
    assert 0.25 <= sum(bool(case.seen) for case in cases) / len(cases) <= 0.75
    assert counts[ROWS[2], "holds"]


def test_a_wrong_verdict_is_caught(tmp_path):
    cases = compare(tmp_path, [2], 4, audit=lambda _: SimpleNamespace(verdict="holds"))
    with pytest.raises(AssertionError, match="were said to hold"):
        judge(cases)
