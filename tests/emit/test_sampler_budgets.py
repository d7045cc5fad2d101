"""No sampler holds outside its budget, be it by its samples or by its rate of rejections."""

import random
import re
import shutil
from decimal import Decimal

import mpmath
import pytest
from support import ROOT, TARGETS, cli, needs, only_quick

import galactics

long = pytest.mark.campaign
FIXTURES = ROOT / "tests/fixtures"


def refusal(folder, **keys):
    with pytest.raises(galactics.Unreachable) as caught:
        galactics.sampler(folder, **keys)
    assert not folder.exists()
    return str(caught.value)


def least_sigma(message):
    return Decimal(re.search(r"least sigma that works is (\d\.\d+)", message)[1])


def ripple_bits(sigma):
    """How little the sum of all weights changes with the centre. No rounding is in it."""
    whole, half = (
        sum(mpmath.exp(-(((z - centre) / mpmath.mpf(str(sigma))) ** 2) / 2) for z in range(-40, 41))
        for centre in (0, 0.5)
    )
    return -mpmath.log((whole - half) / (whole + half), 2)


def with_key(fixture, tmp_path, line):
    """A stored folder whose spec asks for more than its code was made for."""
    folder = shutil.copytree(fixture, tmp_path / "copy")
    with (folder / "spec.toml").open("a") as spec:
        print(line, file=spec)
    return folder


@pytest.mark.parametrize(
    ("keys", "needed"),
    [
        ({"sigma_max": "1.8"}, 44),
        ({"sigma_max": "1"}, 44),
        ({"sigma_max": "8", "bits": 50}, 44),
        ({"sigma_max": "1.8", "bits": 35}, 35),
        ({"sigma_max": "1.8", "bits": 20, "security": 256}, 44),
        pytest.param({"sigma_max": "1.8", "bits": 20, "queries": "2^64"}, 37, marks=long),
    ],
    ids=str,
)
def test_a_low_sigma_is_refused_for_the_one_at_which_the_ripple_fits(tmp_path, keys, needed):
    named = least_sigma(refusal(tmp_path / "out", sigma_min=1, **keys))
    assert needed <= ripple_bits(named) < needed + 0.1


@pytest.mark.campaign
def test_the_sigma_that_is_named_works_and_the_one_before_it_does_not(tmp_path):
    folder = tmp_path / "out"
    named = least_sigma(refusal(folder, sigma_min=1, sigma_max="1.8"))
    before = str(named - Decimal("0.0001"))
    assert least_sigma(refusal(folder, sigma_min=before, sigma_max="1.8")) == named
    result = galactics.sampler(folder, sigma_min=str(named), sigma_max="1.8", target="int128")
    entry = result.certificate["distributions"]["gaussian"]
    assert entry["within_budget"]
    assert 44 <= entry["acceptance"]["proved_bits"] <= ripple_bits(named)


@long
@pytest.mark.parametrize("seed", range(24))
def test_the_sigma_that_is_named_works_for_any_request(tmp_path, seed):
    draw, folder = random.Random(seed), tmp_path / "out"
    keys = {"target": TARGETS[seed % 4], "bits": draw.choice([None, draw.randint(28, 50)])}
    keys |= draw.choice([{}, {"security": draw.randint(64, 1024), "queries": f"2^{50 + seed}"}])
    most = Decimal(draw.choice(["1", "1.5", "3", "8"]))
    named = least_sigma(refusal(folder, sigma_min=1, sigma_max=str(most), **keys))
    limits = {"sigma_min": str(named), "sigma_max": str(max(named, most))}
    assert galactics.sampler(folder, **limits, **keys).verdict == "holds"


def test_generate_refuses_the_spec_of_a_stored_low_sigma(tmp_path):
    done = cli("generate", FIXTURES / "format1/sampler/spec.toml", "--out", tmp_path / "out")
    assert done.returncode == 1
    assert ripple_bits(least_sigma(done.stderr)) >= 44


@pytest.mark.parametrize("recertify", [True, pytest.param(False, marks=long)])
def test_a_stored_low_sigma_opens_and_fails_by_its_rejections_alone(tmp_path, recertify):
    folder = shutil.copytree(FIXTURES / "format1/sampler", tmp_path / "copy")
    result = galactics.verify_output(folder, recertify=recertify)
    assert result.verdict == "fails"
    (finding,) = result.findings
    assert "constant to 27.477 bits, not 44" in finding
    assert not result.files


@pytest.mark.parametrize(
    "fixture",
    [
        "format1/sampler-falcon",
        "format2/sampler",
        pytest.param("format1/sampler-header", marks=long),
        pytest.param("format1/sampler-rust", marks=[long, needs("rustc")]),
    ],
)
def test_a_stored_sampler_within_its_budget_holds(fixture):
    assert galactics.verify_output(FIXTURES / fixture).verdict == "holds"


def test_a_rate_that_is_neither_proved_nor_refuted_is_undecided(tmp_path):
    folder = with_key(FIXTURES / "format2/sampler", tmp_path, 'queries = "2^80"')
    result = galactics.verify_output(folder, recertify=True)
    assert result.verdict == "undecided"
    assert "bits, not 45" in result.findings[0]


@long
@needs("rustc")
def test_a_constant_rate_is_not_enough_where_rejections_are_rare(tmp_path):
    folder = with_key(FIXTURES / "format1/sampler-rust", tmp_path, 'queries = "2^36"')
    result = galactics.verify_output(folder, recertify=True)
    assert result.certificate["distributions"]["gaussian"]["acceptance"]["proved_bits"] >= 23
    assert result.verdict == "undecided"
    assert "needs 22.5 bits of a sample and its number of rejections" in result.findings[0]


@long
def test_a_stored_spec_is_written_again_with_the_range_check(tmp_path):
    folder = shutil.copytree(FIXTURES / "format1/sampler-falcon", tmp_path / "copy")
    result = galactics.generate(folder, spec=folder / "spec.toml")
    assert result.certificate["format"] == 2
    assert "STORED_OUT_OF_RANGE" in (folder / "stored.h").read_text()


@pytest.mark.parametrize(
    "keys", only_quick([1, 2], [{"security": 256}, {"security": 128}, {"queries": 2**64}]), ids=str
)
def test_bits_do_not_set_aside_a_budget_that_was_asked_for(tmp_path, keys):
    assert "covers --queries" in refusal(tmp_path / "out", sigma=2, bits=12, **keys)


@long
def test_generate_holds_bits_to_a_budget_that_was_asked_for(tmp_path):
    with pytest.raises(galactics.Unreachable, match="256-bit security"):
        galactics.generate(tmp_path / "out", sigma=9, bits=16, security=256)


@long
def test_a_secret_centre_gets_the_bits_that_a_given_budget_needs(tmp_path):
    result = galactics.sampler(tmp_path, sigma_min=2, sigma_max=3, bits=12, security=256)
    assert result.certificate["distributions"]["gaussian"]["within_budget"]
    assert galactics.generate(tmp_path, spec=tmp_path / "spec.toml") == result


def test_samples_outside_a_budget_that_was_asked_for_are_not_recertified(generated, tmp_path):
    folder = with_key(generated(2, bits=12, kind="sampler"), tmp_path, 'queries = "2^64"')
    result = galactics.verify_output(folder, recertify=True)
    assert result.verdict == "fails"
    assert "needs 37 bits" in result.findings[0]


def test_a_budget_beyond_the_words_is_refused_for_one_that_is_not(tmp_path):
    message = refusal(tmp_path / "out", sigma_min=2, sigma_max=3, queries="2^128")
    assert "covers --queries 2^92" in message


@long
@pytest.mark.parametrize(("most", "target"), [(2, "mul32"), (3, "int128"), (16, "portable")])
def test_the_queries_that_are_named_can_be_had(tmp_path, most, target):
    keys = {"sigma_min": 2, "sigma_max": most, "target": target}
    message = refusal(tmp_path / "out", queries="2^128", **keys)
    queries = re.search(r"--queries (2\^\d+)", message)[1]
    assert galactics.sampler(tmp_path / "out", queries=queries, **keys).verdict == "holds"
