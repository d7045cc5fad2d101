"""Planted faults. Each is planted with the stored hash updated to match."""

import hashlib
import json
import re
import shutil
import subprocess

import pytest
from support import ROOT, cli, cli_json, needs, only_quick

import galactics
from galactics.core.campaign import Campaign
from galactics.emit.sources import outline
from galactics.pipeline.kinds import steps
from galactics.pipeline.verification import load
from galactics.verify.certify import certify, judge
from galactics.verify.proving.proof import Stretch

SMALL = ("3", "portable", 12)


def tampered(source, folder, file, pattern, replacement):
    """A copy with the first match replaced, and the line of that match."""
    shutil.copytree(source, folder, dirs_exist_ok=True)
    text = (folder / file).read_text()
    match = re.search(pattern, text)
    changed = text[: match.start(1)] + replacement(match[1]) + text[match.end(1) :]
    assert changed != text
    (folder / file).write_text(changed)
    stored = folder / "certificate.json"
    old, new = (hashlib.sha256(each.encode()).hexdigest() for each in (text, changed))
    stored.write_text(stored.read_text().replace(old, new))
    return text.count("\n", 0, match.start(1)) + 1


def other_digit(digit):
    return "2" if digit == "1" else "1"


@pytest.mark.parametrize(
    ("file", "pattern"),
    only_quick(
        [0, 8],
        [
            ("g.c", r"g_mul32\(x, UINT64_C\(0x\w{12}(\w)"),
            ("g.c", r"p2 = UINT64_C\(0x\w{15}(\w)"),
            ("g.c", r"even = UINT64_C\(0x\w{4}(\w)"),
            ("g.c", r"q = y >> \d(\d)"),
            ("g.c", r"define G_RATE UINT64_C\(0x\w{15}(\w)"),
            ("g.c", r"define G_OFFSET_BITS (\d)"),
            ("g.c", r"define G_EXP_WORDS (\d)"),
            ("g.c", r"define G_LOW_BITS (\d)"),
            ("g.h", r"define G_COSH_MAX (\d)"),
        ],
    ),
)
def test_a_changed_digit_in_the_c_is_located(generated, tmp_path, file, pattern):
    line = tampered(generated(), tmp_path, file, pattern, other_digit)
    result = galactics.verify_output(tmp_path)
    assert result.verdict == "fails"
    assert any(f"{file}:{line}" in finding for finding in result.findings), result.findings


@pytest.mark.parametrize(
    ("pattern", "new", "cause"),
    [
        (r"exponent = -(63)", "62", "g_exp is wrong"),
        (r"sample = \((row) \^", "(row + (i == 7))", "g_draw is wrong"),
        (r"\(right >> (32)\)", "31", "g_bernoulli_sech was not proved"),
        (r"(\*quotient = q;)", "if (x == 9) return 1;\n    *quotient = q;", "branches on a secret"),
        (r"(return value);", "return value + (value >> 9)", "exp is proved to"),
        (r"(/\* Marks)", "// \\ \n/* Marks", "never contains"),
        (r"(int g_bernoulli_sech)", "} int g_bernoulli_sech", "compiler failed"),
        (r"(int g_bernoulli_sech)", "int more(void) { return 1; } int g_bernoulli_sech", "more"),
        (
            r"(volatile uint64_t hidden = a);",
            "volatile uint64_t hidden = a + (((a - 1) & ~a) >> 63)",
            "is wrong",
        ),
        (r"(uint64_t bits = 0);", "static uint64_t bits", "global variable"),
        (r"(uint64_t bits = 0);", "uint64_t bits = sizeof(size_t) - 8", "g_bernoulli_exp is wrong"),
        (r"(uint64_t bits = 0);", "uint64_t bits = __STDC_HOSTED__", "depends on the compiler"),
        (
            r"(return bits|    return g_below\(bits)",
            "#ifdef A\nbits = 0;\n#endif\nreturn g_below(bits",
            "directive",
        ),
        (r"(g_wipe\(bytes, sizeof bytes\);)", "", "does not wipe"),
        (r"(done \+= count \* G_GROUP);", "done += count", "g_gaussian is not the text"),
    ],
)
def test_changed_code_is_refused(generated, tmp_path, pattern, new, cause):
    line = tampered(generated(*SMALL), tmp_path, "g.c", pattern, lambda _: new)
    before = (tmp_path / "certificate.json").read_text()
    result = galactics.verify_output(tmp_path, recertify=True)
    assert result.verdict != "holds"
    assert cause in result.findings[0]
    assert re.search(rf"g\.c:({line}|{line + 1})\b", "\n".join(result.findings))
    assert (tmp_path / "certificate.json").read_text() == before


@pytest.mark.parametrize(
    ("pattern", "new", "cause"),
    only_quick(
        [],
        [
            (r"( & ~twice)", " & ~(twice << 1)", "g_candidates is wrong"),
            (
                r"(accepted\[i\] = )",
                "accepted[i] = (count == 40 && i == 7) | ",
                "g_candidates is wrong",
            ),
            (r"tails.*\n.*\n +\{UINT64_C\(0x\w(\w\w)", "ff", "gaussian has"),
        ],
    ),
)
def test_a_changed_original_sampler_is_refused(generated, tmp_path, pattern, new, cause):
    folder = generated(*SMALL, sampler="original", only="gaussian")
    tampered(folder, tmp_path, "g.c", pattern, lambda _: new)
    assert cause in galactics.verify_output(tmp_path, recertify=True).findings[0]


@pytest.mark.campaign
@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (r"G_COSH_TERM_0 UINT64_C\(0x(\w)", "bernoulli_sech"),
        (r"factor1 = g_load\(bytes \+ (16)", "g_bernoulli_sech is wrong"),
    ],
)
def test_a_changed_series_near_zero_is_refused(generated, tmp_path, pattern, cause):
    tampered(generated("2^12", only="trials"), tmp_path, "g.c", pattern, lambda _: "0")
    result = galactics.verify_output(tmp_path)
    assert (result.verdict, cause in str(result.findings + result.notes)) == ("fails", True)


def test_changed_vector_code_is_located(generated, tmp_path):
    pattern = r"g_mul32_x4\(x, g_splat_x4\(UINT64_C\(0x\w{15}(\w)"
    line = tampered(generated(target="avx2"), tmp_path, "g.c", pattern, other_digit)
    first, changes, *_ = galactics.verify_output(tmp_path).findings
    assert ("g_exp_avx2 is wrong" in first, f"g.c:{line}" in changes) == (True, True)


@pytest.mark.parametrize(
    ("pattern", "path"),
    only_quick(
        [0],
        [
            (r'"proved_bits": \d(\d)', "functions.exp.proof.proved_bits"),
            (r'"mantissa": "-?\d{8}(\d)', "functions.exp.polynomials.0.coefficients.1.mantissa"),
            (r'"worst_input": "(\d)', "functions.exp.exhaustion.worst_input"),
            (r'"renyi_bits": (\d)', "distributions.bernoulli_exp.renyi_bits"),
            (r'"table": \[\s+"0x(\w)', "table.0"),
            (r'"sigma": "(\d)', "request.sigma"),
            (r'"g.c": "(\w)', "sha256.g.c"),
        ],
    ),
)
def test_a_changed_digit_in_the_certificate_is_located(generated, tmp_path, pattern, path):
    tampered(generated(), tmp_path, "certificate.json", pattern, other_digit)
    result = galactics.verify_output(tmp_path)
    assert (result.verdict, len(result.findings)) == ("fails", 1)
    assert f"{path} is" in result.findings[0]


@pytest.mark.parametrize(
    ("sigma", "pattern", "new", "causes"),
    only_quick(
        [0, 4],
        [
            (
                "22.93",
                r"p2 = UINT64_C\(0x\w{10}(\w)",
                other_digit,
                ["exp is proved to", "g_exp at the input"],
            ),
            ("16777216", r"p2 = UINT64_C\(0x\w{10}(\w)", other_digit, ["exp is proved to"]),
            ("22.93", r"even = UINT64_C\(0x(4)", lambda _: "f", ["cosh"]),
            ("22.93", r"define G_RATE UINT64_C\(0x\w{9}(\w)", other_digit, ["gaussian has"]),
            ("22.93", r"define G_COSH_WORDS (\d)", other_digit, ["too few random words"]),
        ],
    ),
)
def test_wrong_code_fails_on_its_merits_with_no_certificate_to_compare(
    generated, tmp_path, sigma, pattern, new, causes
):
    tampered(generated(sigma), tmp_path, "g.c", pattern, new)
    spec, files, _ = load(tmp_path)
    findings = "\n".join(certify(spec, files, steps(spec).judge, outline, Campaign()).findings)
    assert all(cause in findings for cause in causes), findings


def test_a_proof_that_claims_too_much_is_caught(generated, monkeypatch):
    folder = generated()
    monkeypatch.setattr(Stretch, "bound", 2.0**-60)
    assert "above what was proved" in galactics.verify_output(folder).findings[0]


@pytest.mark.campaign
def test_a_certificate_with_a_longer_run_still_holds_and_says_so(generated, monkeypatch):
    monkeypatch.setattr(judge, "EXHAUSTED_INPUTS", 10)
    result = galactics.verify_output(ROOT / "tests/fixtures/format1/gaussian")
    assert result.verdict == "holds"
    assert any("was not run again" in note for note in result.notes)


def test_exit_statuses(generated, tmp_path):
    assert cli_json("verify", generated("100000", only="exp"))[0] == 0
    assert cli("verify", tmp_path).returncode == 2
    tampered(generated(), tmp_path, "g.c", r"define G_ROWS (\d)", lambda _: "9")
    status, result = cli_json("verify", tmp_path, "--report", tmp_path / "r.html")
    assert (status, result["verdict"]) == (1, "fails")
    (tmp_path / "certificate.json").write_text(json.dumps({"format": 2}))
    assert "format" in cli("verify", tmp_path).stderr


@pytest.mark.parametrize("kind", only_quick([1], ["gaussian", "function", "masked"]))
def test_format_1_still_verifies_even_with_windows_line_ends(tmp_path, kind):
    for path in (ROOT / "tests/fixtures/format1" / kind).iterdir():
        (tmp_path / path.name).write_text(path.read_text(), newline="\r\n")
    assert galactics.verify_output(tmp_path).findings == ()


def test_a_certificate_of_revision_2_still_verifies():
    assert galactics.verify_output(ROOT / "tests/fixtures/revision2/function").findings == ()


def test_format_1_checkpoint_still_opens(tmp_path):
    checkpoint = shutil.copy(ROOT / "tests/fixtures/format1/checkpoint", tmp_path / "checkpoint")
    found = galactics.audit(
        ROOT / "examples/exp_q41.toml", campaign=Campaign(checkpoint=checkpoint)
    )
    assert found == galactics.audit(ROOT / "examples/exp_q41.toml")


def checker_accepts(script):
    done = subprocess.run([script.suffix[1:], script], capture_output=True, text=True)
    return done.stdout == "proved\n" if script.suffix == ".sollya" else done.returncode == 0


@needs("gappa", "sollya")
@pytest.mark.parametrize("kind", [pytest.param("gaussian", marks=pytest.mark.campaign), "function"])
def test_gappa_and_sollya_confirm_the_proof_and_refuse_a_stronger_one(tmp_path, kind):
    galactics.verify_output(ROOT / "tests/fixtures/format1" / kind, export_proof=tmp_path)
    gappa, sollya = sorted(tmp_path.glob("*.gappa")), sorted(tmp_path.glob("*.sollya"))
    assert all(map(checker_accepts, gappa + sollya))
    gappa[-1].write_text(re.sub(r"in \[\S+, \S+\] }", "in [1b60, 1b61] }", gappa[-1].read_text()))
    sollya[0].write_text(sollya[0].read_text().replace("total <= 2^", "total * 2^12 <= 2^"))
    assert not checker_accepts(sollya[0])
    assert not checker_accepts(gappa[-1])


@pytest.mark.campaign
@needs("gappa", "sollya")
@pytest.mark.parametrize(
    ("sigma", "target"),
    [("100000", "mul32"), ("250", "portable"), ("12.5", "int128")],
)
def test_gappa_confirms_pieces_on_which_it_is_less_sharp(generated, tmp_path, sigma, target):
    """In cosh's third piece the odd parts cancel. The fourth has a product near zero, and later
    ones a shifted polynomial that is constant."""
    folder = generated(sigma, target, only=["exp", "cosh"])
    galactics.verify_output(folder, export_proof=tmp_path)
    scripts = [*tmp_path.glob("*.gappa"), *tmp_path.glob("*.sollya")]
    assert len(scripts) > 4
    assert [script.name for script in scripts if not checker_accepts(script)] == []
