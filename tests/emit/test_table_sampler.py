"""The sampler that `table --out` writes."""

import ctypes
import io
import random
import re
import shutil
import subprocess
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats
from support import ROOT, STRICT, TARGETS, Emitted, compile_c, filler, needs

import galactics

FALCON = {"sigma": "1.8205", "distribution": "half", "table_bits": 72}


def write(folder, **options):
    return galactics.table(out=folder, name="g", **options)


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signed")
    write(folder, sigma="3.2", bits=60, target="avx2", masking_order=1)
    return folder


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("portable", {"sigma": "2.8", "table_bits": 16}),
        ("int128", {"sigma": "0.1", "table_bits": 8}),
        ("mul32", {"sigma": "4", "center": "-1.3", "table_bits": 11}),
        ("avx2", {"sigma": "2.8", "distribution": "rounded", "table_bits": 15}),
    ],
)
def test_every_uniform_gives_exactly_the_weights(tmp_path, target, options):
    found = write(tmp_path / "g", target=target, **options)
    width = found.table_bits + found.signed
    data = io.BytesIO(b"".join(u.to_bytes(-(-width // 8), "little") for u in range(2**width)))
    expected = Counter()
    for z, (a, b) in enumerate(pairwise([2**found.table_bits, *found.tails, 0]), found.first):
        expected += Counter({z: a - b}) + Counter({-z: (a - b) * found.signed})
    assert Counter(Emitted(tmp_path / "g", tmp_path).gaussian(2**width, data.read)) == expected
    assert (data.read(), found.verification.verdict) == (b"", "holds")


@pytest.mark.parametrize(
    ("target", "options"),
    [
        pytest.param("portable", {"sigma": "3.2", "table_bits": 256}, marks=pytest.mark.campaign),
        ("avx2", FALCON),
        *(
            pytest.param(target, {"sigma": sigma, "table_bits": bits}, marks=pytest.mark.campaign)
            for target, sigma, bits in [
                *((t, 2, n) for t in TARGETS for n in (23, 24, 25, 55, 56, 57, 112, 256)),
                ("avx2", 1000, 40),
            ]
        ),
    ],
)
def test_both_sides_of_every_entry(tmp_path, target, options):
    found = write(tmp_path / "g", target=target, **options)
    uniforms = [tail - step for tail in found.tails for step in (0, 1)] * 2
    size, sign = (found.table_bits + found.signed + 7) // 8, found.signed << found.table_bits
    data = io.BytesIO(b"".join((u | sign).to_bytes(size, "little") for u in uniforms))
    rows = [sum(u < tail for tail in found.tails) * (-1 if sign else 1) for u in uniforms]
    assert Emitted(tmp_path / "g", tmp_path).gaussian(len(rows), data.read) == rows


def test_masked_samples_pass_chi_square_and_no_share_shows_them(signed, tmp_path):
    library = compile_c(
        tmp_path / "m.so", *STRICT, "-O2", "-shared", "-fPIC", signed / "g_masked.c"
    )
    shares, fill = np.zeros((100_001, 2), np.uint64), filler(random.Random(1).randbytes)
    arguments = ctypes.c_void_p(shares.ctypes.data), ctypes.c_size_t(len(shares)), fill, None
    ctypes.CDLL(str(library)).g_masked_gaussian(*arguments)
    samples = (shares[:, 0] ^ shares[:, 1]).view(np.int64)
    counts, weights = (
        np.bincount(samples[abs(samples) <= 11] + 11),
        np.exp(-(np.arange(-11, 12) ** 2) / 20.48),
    )
    assert stats.chisquare(counts, weights * counts.sum() / weights.sum()).pvalue > 1e-3
    for share in shares.T:
        table = stats.contingency.crosstab(share & np.uint64(7), np.clip(samples, -4, 4)).count
        assert stats.chi2_contingency(table).pvalue > 1e-3


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("g.c", r"(= \{\n    \{0x\w+, 0x)\w", r"\g<1>0", "the table has"),
        ("g.c", r"entry\[k\] - borrow\)", "entry[k])", "g_below is wrong"),
        ("g.c", r"u\[k\] \+ borrow;", "u[k] - borrow;", "g_below_x8 is wrong"),
        ("g.c", r"\^ -negative\) \+ negative;\n\}", "^ -negative);\n}", "g_store is wrong"),
        ("g.c", r"size_t j = 0", "size_t j = 1", "g_scan is not the text"),
        ("g.c", r"G_SIGNED 1", "G_SIGNED 0", "the table has|g.h is not"),
        ("g.c", r"G_LIMBS\] = \{", "G_LIMBS + 1] = {", "out of range"),
        ("g_masked.c", r"(= \{\n    \{0x)\w", r"\g<1>2", r"g_masked.c:\d+: this is not the text"),
    ],
)
def test_verify_catches_a_planted_fault(signed, tmp_path, file, old, new, cause):
    path = shutil.copytree(signed, tmp_path / "copy") / file
    text, count = re.subn(old, new, path.read_text(), count=1)
    path.write_text(text)
    result = galactics.verify_output(path.parent, recertify=True)
    assert (count, result.verdict) == (1, "fails")
    assert re.search(cause, result.findings[0]), result.findings


def test_the_run_catches_a_compiler_that_is_wrong(signed, tmp_path, monkeypatch):
    wrong = tmp_path / "cc"
    edit = 'case "$*" in *driver.in*) sed -i.old "s/j = 0/j = 1/" g.c;; esac'
    wrong.write_text(f'#!/bin/sh\n{edit}\nexec cc "$@"\n')
    wrong.chmod(0o755)
    monkeypatch.setenv("CC", str(wrong))
    assert "as built by the user's compiler" in galactics.verify_output(signed).findings[0]


def test_the_spec_writes_the_folder_again_and_the_first_format_verifies(signed, tmp_path):
    galactics.generate(tmp_path, spec=signed / "spec.toml", report=tmp_path / "r.html")
    assert all(path.read_text() == (tmp_path / path.name).read_text() for path in signed.iterdir())
    assert galactics.verify_output(ROOT / "tests/fixtures/format1/table").findings == ()


@needs("valgrind")
@pytest.mark.parametrize("cc", ["cc", pytest.param("clang", marks=needs("clang"))])
def test_the_scan_is_constant_time(signed, tmp_path, cc):
    sources = [
        f"-I{signed}",
        ROOT / "tests/c/table_secrets.c",
        signed / "g.c",
        signed / "g_masked.c",
    ]
    for flags, leaks in (([], False), (["-DPLANTED_LEAK"], True)):
        program = compile_c(tmp_path / "a", *STRICT, "-O2", *flags, *sources, cc=cc)
        done = subprocess.run(["valgrind", "-q", program], capture_output=True, text=True)
        assert (done.returncode, "uninitialised" in done.stderr) == (0, leaks)
