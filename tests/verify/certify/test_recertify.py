"""Sources that a user has restyled, and the sampler's decision at every size."""

import json
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import TARGETS, cli, cli_json

import galactics
from galactics.core.campaign import Campaign
from galactics.core.distributions.tables import GaussianTable
from galactics.core.specs.spec import GaussianSpec
from galactics.emit.sources import gaussian_sources, outline
from galactics.pipeline.planning import plan_cosh, plan_exp
from galactics.verify.certify import certify, gaussian_code
from galactics.verify.proving.solver import Bounded

long = pytest.mark.campaign
HELPERS = "opaque below clamp mul32 mul_high mul_top shift_right pick2 wipe load load32 all_zero"
HELPERS += " draw locate candidate groups power_core shift_left spread"
HELPERS += " candidates magnitude exp_core cosh_core core one tails is_small exp_avx2 load_x4 lanes"
LOCALS = "t q y even odd value uniform bytes accepted done count i row inside first"
FORMULAS = {
    r"0 - \(\(\(~a & b\) \| \(\(~a \| b\) & \(a - b\)\)\) >> 63\)": (
        "0 - ((a ^ ((a ^ b) | ((a - b) ^ b))) >> 63)"
    ),
    r"const uint64_t raised = .*\n.*": (
        "const uint64_t raised = a + ((least - a) & g_below(a, least));\n"
        "const uint64_t over = g_below(most, raised);\n return (most & over) | (raised & ~over);"
    ),
}
SWAPS = (
    r"(    const uint64_t uniform = g_load.*\n)(    /\* cosh.*\n.*\n)",
    r"(    const \w+ last = .*\n)(    (?:uint64_t row|const uint64_t extra).*\n)",
    r"(    g_wipe\((?:bytes|places), sizeof \w+\);\n)(    g_wipe\(value.*\n)",
    r"(    int32_t value\[G_(?:BLOCK|GROUP)\];\n)(.*\n)",
    r"(    const uint64_t q = .*\n)(.*\n)",
)


def restyle(folder, swaps=SWAPS):
    source = folder / "g.c"
    text = source.read_text()
    for pattern, new in [*FORMULAS.items(), *((swap, r"\2\1") for swap in swaps)]:
        text, count = re.subn(pattern, new, text, count=1)
        assert count, pattern
    text = re.sub(rf"\bg_({HELPERS.replace(' ', '|')})\b", r"my_\1_helper", text)
    text = re.sub(rf"\b({LOCALS.replace(' ', '|')})\b", r"the_\1", text)
    source.write_text(f"/* Ask a@example.org. */\n{text}")
    formatter = Path(sys.executable).with_name("clang-format")
    subprocess.run([formatter, "-i", "--style=GNU", *folder.glob("*.[ch]")], check=True)


def without_hashes(folder):
    return json.loads((folder / "certificate.json").read_text()) | {"sha256": None}


@pytest.mark.parametrize(
    "options",
    [
        {"sigma": "3", "bits": 12},
        pytest.param({"masking_order": 1}, marks=long),
        pytest.param({"sigma": "3", "target": "avx2", "bits": 12}, marks=long),
        *(pytest.param({"target": target}, marks=long) for target in TARGETS[1:]),
    ],
    ids=str,
)
def test_restyled_sources_recertify_with_the_same_bounds(generated, tmp_path, options):
    folder = shutil.copytree(generated(**options), tmp_path / "copy")
    restyle(folder)
    status, result = cli_json("verify", folder, "--recertify")
    assert (status, result["findings"]) == (0, [])
    assert without_hashes(folder) == without_hashes(generated(**options))
    assert result["certificate"]["coverage"]["g_gaussian"][-2:] == ["solver", "template"]


@long
def test_verify_points_to_recertify_and_holds_after_it(tmp_path):
    formats = {"input": "int16_t:Q14", "output": "int32_t:Q30", "target": "avx2", "name": "g"}
    galactics.generate_function(tmp_path, "exp(x)/2", (-1, 1), bits=20, **formats)
    before = without_hashes(tmp_path)
    restyle(tmp_path, swaps=())
    assert "--recertify" in galactics.verify_output(tmp_path).findings[-1]
    assert galactics.verify_output(tmp_path, recertify=True).verdict == "holds"
    assert (galactics.verify_output(tmp_path).verdict, without_hashes(tmp_path)) == (
        "holds",
        before,
    )


def test_a_branch_on_a_secret_fails_and_what_cannot_be_read_is_undecided(generated, tmp_path):
    source = shutil.copytree(generated("3", "portable", 12), tmp_path / "copy") / "g.c"
    text, formula = source.read_text(), next(iter(FORMULAS))
    stored = (source.parent / "certificate.json").read_text()
    source.write_text(re.sub(formula, "a < b ? a * 0 - 1 : a * 0", text))
    result = galactics.verify_output(source.parent, recertify=True)
    assert result.verdict == "fails"
    assert "branches on a secret" in result.findings[0]
    source.write_text(re.sub(formula, "0 - (uint64_t)((double)a < (double)b)", text))
    done = cli("verify", source.parent, "--recertify")
    assert (done.returncode, "floating point" in done.stdout) == (3, True)
    assert (source.parent / "certificate.json").read_text() == stored


@pytest.fixture(scope="module")
def widest():
    spec = GaussianSpec.of(
        {"sigma": 2**24, "bits": 8, "exp_max": 2**58, "name": "g", "sampler": "original"}
    )
    return spec, plan_exp(spec, lambda *_: None), plan_cosh(spec, lambda *_: None)


@pytest.mark.parametrize(
    ("target", "low_bits", "offset_bits"),
    [
        pytest.param(*case, marks=[] if case == ("int128", 63, 9) else long)
        for case in ((t, low, k) for t in TARGETS for low in (32, 63) for k in range(27))
        if case[0] == "avx2" or case[2] in (0, 8, 9, 26)  # its files have the scalar form too
    ],
)
def test_the_decision_is_proved_at_every_size(widest, target, low_bits, offset_bits):
    """The table is arbitrary, with rows of each kind that the scan tells apart."""
    spec, exp, cosh = widest
    draw, spec = random.Random(offset_bits), spec.model_copy(update={"target": target})
    tails = draw.getrandbits(62 + low_bits), draw.getrandbits(50) << low_bits, draw.getrandbits(62)
    table = GaussianTable(offset_bits, low_bits, tails)

    def judge(spec, bench):
        bench.expect(design=table, near={})
        function = gaussian_code.read_core(bench.configurations[0], "exp", spec.exp_limit)
        bench.prover.cores.append(Bounded(function.core, spec.exp_limit, 800, 2**63))
        for config in bench.configurations:
            gaussian_code.prove_sampler(config, function, table)
        bench.evidence.findings.append("every configuration is proved")

    files = gaussian_sources(spec, {"exp": exp, "cosh": cosh}, {}, table, None)
    evidence = certify(spec, files, judge, outline, Campaign())
    assert evidence.findings == ["every configuration is proved"]
