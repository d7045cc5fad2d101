"""`make ct-check` runs all of this. Without the campaign cases it is the quick form."""

import subprocess

import numpy as np
import pytest
from scipy import stats
from signers import divisions_in, folder, mutated, sources
from support import ROOT, compile_c, needs

PATHS = {"avx2": [], "portable": ["-DGALACTICS_PORTABLE"]}
QUICK = [
    (0, "clang", "-O2", "avx2"),
    (4, "cc", "-O0", "portable"),
]
ALL = [
    (k, cc, f"-O{level}", path)
    for k in range(5)  # the length of a loop decides how it is compiled
    for cc in ("cc", "clang")
    for level in "0123s"
    for path in PATHS
]
BUILDS = [
    pytest.param(*build, marks=[needs(build[1])] + [pytest.mark.campaign] * (build not in QUICK))
    for build in dict.fromkeys(QUICK + ALL)
]


def valgrind_report(path, scratch, cc, *flags):
    hooks = ["-include", ROOT / "tests/c/valgrind_hooks.h", ROOT / "tests/c/signer_secrets.c"]
    program = compile_c(
        scratch / "secrets", *flags, *hooks, *sources(path, "keygen", "sign", "verify"), cc=cc
    )
    done = subprocess.run(
        ["valgrind", "-q", "--error-exitcode=9", program], capture_output=True, text=True
    )
    assert done.returncode in (0, 9), done.stderr
    return done.stderr


def divisions(path, scratch, cc, *flags):
    library = compile_c(
        scratch / "a.so", "-shared", "-fPIC", *flags, *sources(path, "keygen", "sign"), cc=cc
    )
    return divisions_in(library)


def timing_score(path, scratch, count):
    """The largest Welch t over several crops of the slow tail, as dudect takes it."""
    program = compile_c(
        scratch / "timing", "-O3", ROOT / "tests/c/bliss_timing.c", *sources(path, "keygen")
    )
    group, times = (
        np.array(subprocess.check_output([program, str(count)]).split(), int).reshape(-1, 2).T
    )
    crops = [times <= np.quantile(times, share) for share in (0.6, 0.8, 0.9, 0.99)]
    return max(
        abs(
            stats.ttest_ind(
                *(times[crop & (group == g)] for g in (0, 1)), equal_var=False
            ).statistic
        )
        for crop in crops
    )


@needs("valgrind", "objdump")
@pytest.mark.parametrize(("k", "cc", "level", "path"), BUILDS)
def test_no_secret_branch_address_or_division(tmp_path, k, cc, level, path):
    assert valgrind_report(folder(k), tmp_path, cc, level, *PATHS[path]) == ""
    assert divisions(folder(k), tmp_path, cc, level, *PATHS[path]) == []


@needs("valgrind")
@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        (
            "sign.c",
            "indicator(&t->c, t->result.indices);",
            "indicator(&t->c, t->result.indices); t->c.at[t->result.indices[0]] = 1;",
        ),
        pytest.param(
            "keygen.c",
            "ones -= is_one;",
            "if (is_one) { ones = opaque(ones - 1); wipe(bytes, 0); }",
            marks=pytest.mark.campaign,
        ),
    ],
)
def test_valgrind_sees_a_planted_leak(tmp_path, file, old, new):
    assert "uninitialised" in valgrind_report(
        mutated(1, tmp_path, file, old, new), tmp_path, "cc", "-O1"
    )


@needs("objdump")
def test_the_scan_sees_a_planted_division(tmp_path):
    assert divisions(
        mutated(1, tmp_path, "sign.c", "KEY_BOUND - norm", "KEY_BOUND / norm"),
        tmp_path,
        "cc",
        "-O1",
    )


@pytest.mark.campaign
@pytest.mark.parametrize("count", [30_000, 2_000_000])
def test_time_does_not_depend_on_the_key(tmp_path, count):
    assert timing_score(folder(1), tmp_path, count) < 10


@pytest.mark.campaign
def test_timing_sees_a_planted_leak(tmp_path):
    old = "second_secret(&w.s[1], &w.g);"
    slow = "for (volatile int i = 0; i < 4000 * (w.g.at[0] + 2 * w.g.at[1] != 0); i++) {}"
    assert timing_score(mutated(1, tmp_path, "sign.c", old, old + slow), tmp_path, 30_000) > 10
