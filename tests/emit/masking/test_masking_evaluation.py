"""What `generate --masking-order` writes, and how `verify` judges it."""

import ctypes
import re
import shutil
import subprocess

import mpmath
import numpy as np
import pytest
from scipy import stats
from support import ROOT, STRICT, Emitted, cli, compile_c, filler, needs, only_quick

import galactics
from galactics.emit.masking.evaluation import evaluation_sources
from galactics.verify.reading import released
from galactics.verify.reading.masked_outline import check_masked
from galactics.verify.reading.refusals import Mismatch

long = pytest.mark.campaign
SCALE = 2 * mpmath.mpf("22.93") ** 2
PAPER = {"masking_order": 1, "masked_cosh": "direct", "masked_sampler": "scan"}


class Masked(Emitted):
    def __init__(self, folder, scratch, *flags):
        super().__init__(folder, scratch, folder / "g_masked.c", *flags)
        self.shares = self.certificate["masked"]["order"] + 1
        self.rng = np.random.default_rng(1)

    def shared(self, values):
        rows = self.rng.integers(0, 2**64, (len(values), self.shares), np.uint64)
        rows[:, 0] ^= np.bitwise_xor.reduce(rows, axis=1) ^ np.array(values, np.int64).view("u8")
        return rows

    def call(self, name, outputs, count, *inputs):
        out = np.zeros((outputs, count + 1, self.shares), np.uint64)
        arrays = (array.ctypes for array in (*out, *inputs))
        self.function(f"_masked_{name}")(
            *arrays, ctypes.c_size_t(count), filler(self.rng.bytes), None
        )
        assert not out[:, count].any()
        return out[:, :count]

    def values(self, name, outputs, inputs):
        return np.bitwise_xor.reduce(
            self.call(name, outputs, len(inputs), self.shared(inputs)), axis=2
        )


def inputs_for(code, which):
    last = code.parameters[f"{which.upper()}_MAX"]
    drawn = code.rng.integers(-last * (which == "cosh"), last, 120) >> code.rng.integers(0, 12, 120)
    return [0, 1, last, last + 1, 2**40, -1, -(2**63), *drawn.tolist()]


@pytest.mark.parametrize(
    "options",
    [{"masking_order": 1}]
    + [pytest.param({"masking_order": 2, "sigma": 1, "bits": 16, "target": "avx2"}, marks=long)]
    + [pytest.param({"masking_order": order}, marks=long) for order in range(2, 8)]
    + [pytest.param({"masking_order": 1, "sigma": "2^24", "bits": 56}, marks=long)],
    ids=str,
)
def test_recombined_results_are_the_unmasked_ones(generated, tmp_path, options):
    word = "uint32_t" if "bits" in options else "uint64_t"
    code = Masked(generated(**options), tmp_path, f"-DGALACTICS_WORD={word}")
    for which in ("exp", "cosh"):
        inputs = inputs_for(code, which)
        results, exponents = code.values(which, 2, inputs)
        pairs = zip(results.tolist(), exponents.view(np.int64).tolist(), strict=True)
        assert list(pairs) == [code.scaled(which, x) for x in inputs]
    rows = code.shared(inputs)
    sums = code.call("to_arithmetic", 1, len(rows), rows)[0]
    assert sums.sum(axis=1).view(np.int64).tolist() == inputs
    assert len(set(sums.ravel())) == sums.size
    back = code.call("to_boolean", 1, len(rows), np.ascontiguousarray(sums))[0]
    assert np.bitwise_xor.reduce(back, axis=1).view(np.int64).tolist() == inputs


@long
def test_the_direct_cosh_stays_within_its_certificate(generated, tmp_path):
    code = Masked(generated(**PAPER), tmp_path)
    entry, inputs = code.certificate["masked"]["functions"]["cosh"], inputs_for(code, "cosh")
    assert (entry["form"], entry["proved_bits"] >= 37) == ("direct", True)
    results, exponents = code.values("cosh", 2, inputs)
    for x, m, e in zip(inputs, results.tolist(), exponents.view(np.int64).tolist(), strict=True):
        exact = mpmath.cosh(min(abs(x), code.parameters["COSH_MAX"]) / SCALE)
        assert abs(mpmath.ldexp(m, e) / exact - 1) <= 2 ** -entry["proved_bits"]


@pytest.mark.parametrize(
    "options",
    # A high budget takes the series near zero out to where it rejects often enough to be seen.
    [
        {"masking_order": 1},
        pytest.param(PAPER, marks=long),
        pytest.param({"masking_order": 1, "bits": 55, "queries": "2^100"}, marks=long),
    ],
    ids=["default", "paper", "series"],
)
def test_trials_and_samples_have_their_distributions(generated, tmp_path, options):
    code = Masked(generated(**options), tmp_path)
    for x in (0, 120, 500, 1500, 4000, -2000, 2**40):
        ideal = {"exp": mpmath.exp(-x / SCALE) * (x >= 0), "sech": mpmath.sech(x / SCALE)}
        for which, p in ideal.items():
            ones = int(code.values(f"bernoulli_{which}", 1, [x] * 1280).sum())
            assert stats.binomtest(ones, 1280, float(p)).pvalue > 1e-4
    samples = np.bitwise_xor.reduce(code.call("gaussian", 1, 100_001)[0], axis=1).view(np.int64)
    weights = np.exp(-(np.arange(-70, 71) ** 2) / float(SCALE))
    counts = np.bincount(samples[abs(samples) <= 70] + 70)
    assert stats.chisquare(counts, weights * counts.sum() / weights.sum()).pvalue > 1e-3
    assert abs(samples.std() / 22.93 - 1) < 0.01


DIRECT_TERM = r"(direct\[DIRECT_TERMS.*\n.*\n.*?\), UINT64_C\(0x\w{11})\w{5}"


@pytest.mark.parametrize(
    ("file", "old", "new", "finding"),
    only_quick(
        [1, 5],
        [
            ("c", r"(FACTORS\] = \{\n.*0x\w{8})\w{8}", r"\g<1>00000000", "masked gaussian has"),
            ("c", r"op_add\(v", "op_subtract(v", "masked exp is not the program"),
            ("c", DIRECT_TERM, r"\g<1>00000", "masked cosh has"),
            ("c", r"COSH_QUOTIENT \d+", "COSH_QUOTIENT 9", "COSH_QUOTIENT cannot be"),
            ("c", "#define ROWS", "#define value_barrier(a) a\n#define ROWS", "fixed"),
            ("c", r"= \*random\+\+", "= 0", "fixed"),
            ("h", "SHARES 2", "SHARES 1", "fixed"),
        ],
    ),
)
def test_verify_catches_a_planted_fault(generated, tmp_path, file, old, new, finding):
    source = generated(**PAPER) if old == DIRECT_TERM else generated(masking_order=1)
    path = shutil.copytree(source, tmp_path / "copy") / f"g_masked.{file}"
    text, count = re.subn(old, new, path.read_text(), count=1)
    path.write_text(text)
    expected = "is not the text that galactics emits" if finding == "fixed" else finding
    assert count == 1
    assert expected in galactics.verify_output(path.parent).findings[0]


@pytest.mark.campaign
def test_running_the_code_catches_a_fault_in_the_installed_text(generated, tmp_path, monkeypatch):
    def faulty(text):
        return text.replace("set(w->scratch, 64, 63)", "set(w->scratch, 64, 62)")

    path = shutil.copytree(generated(masking_order=1), tmp_path / "copy") / "g_masked.c"
    path.write_text(faulty(path.read_text()))
    installed = {file: faulty(text) for file, text in evaluation_sources("g", 1, "").items()}
    monkeypatch.setattr(
        "galactics.pipeline.kinds.gaussian.evaluation_sources", lambda *_, **__: installed
    )
    mark = re.search(r"fingerprint (\w+)", galactics.verify_output(path.parent).findings[0])[1]
    monkeypatch.setitem(released.MASKED_WITH_SERIES, mark, 1)
    assert "masked cosh differs" in galactics.verify_output(path.parent).findings[0]


def test_released_text_is_recognised_under_any_name_until_it_is_withdrawn(monkeypatch):
    folder = ROOT / "tests/fixtures/format1/masked"
    files = {path.name: path.read_text() for path in folder.glob("*_masked.*")}
    for name in ("galactics", "NAME", "x"):
        renamed = {
            file.replace("fixture", name): text.replace("fixture_masked", f"{name}_masked").replace(
                "FIXTURE_MASKED", f"{name.upper()}_MASKED"
            )
            for file, text in files.items()
        }
        assert check_masked(name, 1, renamed, evaluation_sources(name, 1, "")).cores
        with pytest.raises(Mismatch, match="is not the text"):
            check_masked(name, 2, renamed, evaluation_sources(name, 2, ""))
    monkeypatch.setitem(released.WITHDRAWN, next(iter(released.MASKED)), "it leaks a bit")
    with pytest.raises(Mismatch, match="withdrawn: it leaks a bit"):
        check_masked("fixture", 1, files, evaluation_sources("fixture", 1, ""))


@pytest.mark.parametrize("kind", only_quick([0], ["masked_table", "masked_later"]))
def test_a_released_folder_with_no_guard_for_order_1_still_verifies(kind):
    assert galactics.verify_output(ROOT / "tests/fixtures/format1" / kind).findings == ()


def test_only_released_text_that_evaluates_a_series_may_have_one():
    def with_a_series(kind):
        paths = (ROOT / "tests/fixtures/format1" / kind).glob("*_masked.*")
        more = "#define EXP_NEAR_BITS 1\n#define ROWS "
        files = {path.name: path.read_text().replace("#define ROWS ", more) for path in paths}
        return check_masked("fixture", 1, files, evaluation_sources("fixture", 1, ""))

    assert "EXP_NEAR_BITS" in with_a_series("masked_later").macros
    with pytest.raises(Mismatch, match="is not the text"):
        with_a_series("masked")


@pytest.mark.parametrize(
    ("old", "new"),
    [("#define ROWS ", "#define ROWS 1 + "), ("= *random++;", "= 0;")],
    ids=["table", "gadget"],
)
def test_a_released_scan_that_was_edited_is_refused(tmp_path, old, new):
    copy = shutil.copytree(ROOT / "tests/fixtures/format1/masked_table", tmp_path / "copy")
    path = copy / "fixture_masked.c"
    path.write_text(path.read_text().replace(old, new, 1))
    assert "is not the text" in galactics.verify_output(copy).findings[0]


@long
def test_exhaust_runs_the_masked_code_on_every_input(tmp_path):
    job = galactics.Campaign(exhaust=True)
    result = galactics.generate(tmp_path, sigma=2, bits=16, masking_order=1, campaign=job)
    assert result.certificate["masked"]["functions"]["cosh"]["exhaustion"]["inputs"] == "1025"
    assert galactics.verify_output(tmp_path).verdict == "holds"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--sigma 3 --masking-order 0", "from 1 to 7"),
        ("--sigma 3 --masking-order 8", "from 1 to 7"),
        ("--sigma 3 --masked-cosh direct", "needs a masking order"),
        ("--sigma 3000 --masking-order 1 --masked-sampler scan", "up to 2000"),
    ],
)
def test_bad_masking_options_are_refused(tmp_path, arguments, message):
    done = cli("generate", *arguments.split(), "--out", tmp_path / "out")
    assert (done.returncode, message in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


@needs("valgrind")
@pytest.mark.parametrize(
    ("cc", "level"),
    [pytest.param("clang", "-O2", marks=needs("clang"))]
    + [
        pytest.param(cc, f"-O{k}", marks=[long, needs(cc)])
        for cc in ("cc", "clang")
        for k in "013s"
    ],
)
@pytest.mark.parametrize(
    "options", [{"masking_order": 1}, pytest.param(PAPER, marks=long)], ids=["default", "paper"]
)
def test_the_masked_evaluation_is_constant_time(generated, tmp_path, options, cc, level):
    path, hooks = generated(**options), ["-include", ROOT / "tests/c/valgrind_hooks.h"]
    sources = [f"-I{path}", path / "g_masked.c", ROOT / "tests/c/evaluation_secrets.c"]
    program = compile_c(tmp_path / "a", *STRICT, level, *hooks, *sources, cc=cc)
    done = subprocess.run(["valgrind", "-q", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
