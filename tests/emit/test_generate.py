import ctypes
import random
import signal
import subprocess
import time
from dataclasses import replace
from fractions import Fraction

import mpmath
import pytest
from support import ROOT, STRICT, TARGETS, Emitted, cli, cli_json, command, compile_c, only_quick

import galactics
from galactics.pipeline import planning


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def check_against_mpmath(code, sigma, exp_bits, cosh_bits):
    rate = mpmath.mpf(sigma.denominator) ** 2 / (2 * sigma.numerator**2)
    draw = random.Random(1)
    for which, f, sign, bits in (
        ("exp", mpmath.exp, 1, exp_bits),
        ("cosh", mpmath.cosh, -1, cosh_bits),
    ):
        last, entry = code.parameters[f"{which.upper()}_MAX"], code.certificate["functions"][which]
        assert last >= 128 * sigma**2
        worst = int(entry.get("exhaustion", {}).get("worst_input", 1))
        errors = {}
        for x in (0, 1, last, worst, *(sign * draw.randint(0, last) for _ in range(200))):
            result, exponent = code.scaled(which, x)
            errors[x] = abs(mpmath.ldexp(result, exponent) / f(-x * rate) - 1)
        assert errors[0] == 0
        assert max(errors.values()) <= mpmath.mpf(2) ** -entry["proof"]["proved_bits"] <= 2.0**-bits
        if run := entry.get("exhaustion"):
            assert (
                run["proved_bits"] <= -mpmath.log(max(errors.values()), 2) <= run["attained_bits"]
            )
        assert code.scaled(which, sign * (2**63 - 1)) == code.scaled(which, last)


@pytest.mark.parametrize(
    ("k", "sigma", "cosh_input"),
    only_quick(
        [1],
        [
            (0, 100, 996800),
            (1, 215, 5534960),
            (2, 107, 4739672),
            (3, 250, 7290000),
            (4, 271, 9756985),
        ],
    ),
)
def test_committed_presets_are_fresh_and_meet_the_budget(tmp_path, k, sigma, cosh_input):
    result = galactics.generate(tmp_path / "out", preset=f"bliss-{k}")
    assert contents(tmp_path / "out") == contents(ROOT / f"generated/bliss{k}")
    code = Emitted(tmp_path / "out", tmp_path)
    check_against_mpmath(code, Fraction(sigma), 45, 37)
    assert code.parameters["COSH_MAX"] >= cosh_input
    assert all(entry["within_budget"] for entry in result.certificate["distributions"].values())
    assert all(
        p["complement_bits"] >= 45 for p in result.certificate["functions"]["exp"]["polynomials"]
    )


CASES = [("3", 12, "portable")]
SWEEP = [(f"{random.Random(b).uniform(0, 7.6):.2f}", b, TARGETS[b % 4]) for b in range(16, 57)]
LONG = [(f"{2.718 ** float(s):.3f}", b, t) for s, b, t in SWEEP] + [
    ("1.8205", 16, "int128"),
    ("16777216", 56, "portable"),
    ("1", 56, "mul32"),
    ("2000", 56, "portable"),
    ("3.2", 56, "avx2"),
]


@pytest.mark.parametrize(
    ("sigma", "bits", "target"),
    CASES + [pytest.param(*case, marks=pytest.mark.campaign) for case in LONG],
)
def test_any_sigma_at_any_precision(generated, tmp_path, sigma, bits, target):
    code = Emitted(generated(sigma, target, bits), tmp_path)
    check_against_mpmath(code, Fraction(sigma), bits, bits)
    exhausted = "checked on every input" in code.certificate["functions"]["exp"]["methods"]
    assert exhausted == (Fraction(sigma) <= 2000)


@pytest.mark.campaign
@pytest.mark.parametrize(
    ("target", "other", "flags"),
    [("portable", "int128", []), ("avx2", "avx2", ["-DGALACTICS_PORTABLE"])],
)
def test_twin_targets_give_the_same_bits(generated, tmp_path, target, other, flags):
    a, b = (
        Emitted(generated(target=target), tmp_path),
        Emitted(generated(target=other), tmp_path, *flags),
    )
    for which in ("exp", "cosh"):
        assert all(
            a.scaled(which, x) == b.scaled(which, x) for x in range(a.parameters["EXP_MAX"] + 1)
        )
    for count in (0, 1, 9, 5000):
        assert a.gaussian(count, random.Random(2).randbytes) == b.gaussian(
            count, random.Random(2).randbytes
        )


@pytest.mark.parametrize("which", ["exp", "cosh"])
def test_batches_of_any_length_match_single_calls(generated, tmp_path, which):
    code = Emitted(generated(target="avx2"), tmp_path)
    inputs = [0, -1, 2**63 - 1, -(2**63), 67301, 67302, 5, -40000, 31337]
    for n in range(len(inputs) + 1):
        results, exponents = (ctypes.c_uint64 * 10)(), (ctypes.c_int32 * 10)()
        code.function(f"_{which}_batch")(
            results, exponents, (ctypes.c_int64 * 9)(*inputs), ctypes.c_size_t(n)
        )
        expected = [code.scaled(which, x) for x in inputs[:n]] + [(0, 0)] * (10 - n)
        assert list(zip(results, exponents, strict=True)) == expected


def test_two_outputs_link_into_one_program(tmp_path):
    folders = [ROOT / "generated/bliss0", ROOT / "generated/bliss1"]
    (tmp_path / "main.c").write_text(
        '#include "bliss0.h"\n#include "bliss1.h"\n'
        "int main(void) { int32_t e; return bliss0_exp(0, &e) != bliss1_exp(0, &e); }\n"
    )
    sources = [part for folder in folders for part in (f"-I{folder}", folder / f"{folder.name}.c")]
    assert (
        subprocess.run(
            [compile_c(tmp_path / "main", *STRICT, tmp_path / "main.c", *sources)]
        ).returncode
        == 0
    )


@pytest.mark.campaign
def test_a_spec_file_gives_the_same_bytes_as_options_and_as_its_own_output(tmp_path):
    spec = tmp_path / "mine.toml"
    text = 'name = "uint64"\r\nsigma = 3.2\r\nbits = "2^4"\r\nonly = "trials"\r\n'
    spec.write_bytes(text.encode("utf-8-sig"))
    status, result = cli_json(
        "generate", spec, "--out", tmp_path / "a", "--report", tmp_path / "r.html"
    )
    galactics.generate(tmp_path / "b", sigma=3.2, bits=16, name="uint64", only="trials")
    galactics.generate(tmp_path / "b", spec=tmp_path / "b/spec.toml")
    assert (status, result["verdict"]) == (0, "holds")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert "outside the Renyi budget" in result["notes"][0]
    assert "Renyi budget" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--sigma 0", "from 1 to 2^24"),
        ("--sigma -3", "from 1 to 2^24"),
        ("--sigma nan", "not a finite number"),
        ("--sigma 2^24+1", "from 1 to 2^24"),
        ("--sigma 3 --bits 57", "out of reach"),
        ("--sigma 3 --bits 0", "bits must be"),
        ("--sigma 3 --queries 2^120", "out of reach"),
        ("--sigma 3 --queries 0", "queries must be"),
        ("--sigma 3 --name 2x", "not a C identifier"),
        ("--sigma 3 --name a;b", "not a C identifier"),
        ("--sigma 3 --name int", "reserved"),
        ("--sigma 3 --target arm", "--target"),
        ("--sigma 3 --preset bliss-1", "exactly one"),
        ("--preset bliss-9", "unknown preset"),
        ("missing.toml", "cannot read"),
        ("typo.toml", "did you mean 'sigma'"),
        ("--sigma 3 --out typo.toml/inside", "cannot write"),
    ],
)
def test_bad_requests_get_one_message_and_write_nothing(tmp_path, arguments, cause):
    (tmp_path / "typo.toml").write_text("sigam = 3")
    done = cli("generate", "--out", "out", *arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["typo.toml"]


def test_a_missing_compiler_is_named(tmp_path):
    done = cli("generate", "--sigma", 3, "--out", tmp_path, env={"CC": "no-such-cc"})
    assert (done.returncode, "'no-such-cc' was not found" in done.stderr) == (2, True)


def test_only_our_own_unedited_files_are_replaced(tmp_path):
    galactics.generate(tmp_path, sigma=1, bits=8, only="exp")
    with pytest.raises(galactics.BadInput, match="holds the certificate of"):
        galactics.generate(tmp_path, sigma=1, name="other")
    source = tmp_path / "galactics.c"
    for text, cause in (
        (source.read_text() + "/* note */\n", "was edited"),
        ("mine", "did not write"),
    ):
        source.write_text(text)
        before = contents(tmp_path)
        with pytest.raises(galactics.BadInput, match=cause):
            galactics.generate(tmp_path, sigma=2)
        assert contents(tmp_path) == before


@pytest.mark.campaign
def test_ctrl_c_leaves_earlier_output_intact(tmp_path):
    galactics.generate(tmp_path, sigma=1, bits=8)
    before = contents(tmp_path)
    process = subprocess.Popen(
        command("generate", "--sigma", 4000, "--out", tmp_path),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    process.stderr.readline()  # the first line of progress
    time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1].split() == ["error:", "interrupted"]
    assert (process.returncode, contents(tmp_path)) == (130, before)


def test_nothing_is_written_when_verification_fails(tmp_path, monkeypatch):
    design = planning.cheapest
    monkeypatch.setattr(planning, "cheapest", lambda wanted, m: design(replace(wanted, bits=30), m))
    with pytest.raises(galactics.Unreachable, match="gaussian has"):
        galactics.generate(tmp_path / "out", sigma=3)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("function", "f", "interval", "formats", "options"),
    only_quick(
        [0, 4],
        [
            (
                "exp(-x)",
                lambda x: mpmath.exp(-x),
                (0, "log(2)"),
                ("uint64_t:Q63", "uint64_t:Q63"),
                {"bits": 52},
            ),
            (
                "sin(x)",
                mpmath.sin,
                (-1, 1),
                ("int16_t:Q15", "int32_t:Q31"),
                {"bits": 28, "error": "absolute", "target": "avx2"},
            ),
            (
                "cos(x)",
                mpmath.cos,
                (-1, 1),
                ("int64_t:Q63", "int64_t:Q63"),
                {"bits": 45, "parity": "even", "target": "mul32"},
            ),
            (
                "log(x)",
                mpmath.log,
                (1, 2),
                ("uint32_t:Q16", "uint16_t:Q16"),
                {"degree": 6, "error": "absolute"},
            ),
            ("1/2", lambda x: 0.5, (0, 1), ("uint8_t:Q7", "uint8_t:Q7"), {"degree": 1}),
        ],
    ),
)
def test_any_function_between_formats(tmp_path, function, f, interval, formats, options):
    out = tmp_path / "out"
    result = galactics.generate_function(
        out, function, interval, input=formats[0], output=formats[1], name="f", **options
    )
    entry = result.certificate["functions"]["f"]
    assert entry["proof"]["proved_bits"] is None or entry["proof"]["proved_bits"] >= options.get(
        "bits", 16
    )
    (source, source_point), (kind, point) = (form.split("_t:Q") for form in formats)
    compiled = Emitted(out, tmp_path).function("", getattr(ctypes, f"c_{kind}"))
    compiled.argtypes = [getattr(ctypes, f"c_{source}")]
    first, last = map(int, entry["inputs"])
    for n in (
        first,
        last,
        max(first, 0),
        *(random.Random(k).randint(first, last) for k in range(300)),
    ):
        exact = f(mpmath.ldexp(n, -int(source_point)))
        error = abs(mpmath.ldexp(compiled(n), -int(point)) - exact) / (
            1 if "error" in options else exact
        )
        assert error <= 2.0 ** -(entry["proof"]["proved_bits"] or 500)
    if source.startswith("u"):
        assert (compiled(0), compiled(last + 9)) == (compiled(first), compiled(last))
    assert galactics.verify_output(out).verdict == "holds"


@pytest.mark.parametrize(
    ("output", "error", "cause"),
    [
        ("uint32_t:Q31", galactics.BadInput, "cannot hold"),
        ("Q10", galactics.Unreachable, "rounding"),
        ("float", galactics.BadInput, "format"),
    ],
)
def test_formats_that_cannot_work_are_explained(tmp_path, output, error, cause):
    with pytest.raises(error, match=cause):
        galactics.generate_function(tmp_path, "exp(x)", (0, 3), input="Q20", output=output, bits=20)


@pytest.mark.campaign
def test_the_bytes_do_not_depend_on_the_processor(tmp_path):
    """numpy and OpenBLAS choose their kernels by processor, and those round differently."""
    older = {"OPENBLAS_CORETYPE": "Nehalem", "NPY_DISABLE_CPU_FEATURES": "AVX2 FMA3 X86_V3 X86_V4"}
    assert cli("generate", "--preset", "bliss-0", "--out", tmp_path, env=older).returncode == 0
    assert contents(tmp_path) == contents(ROOT / "generated/bliss0")
