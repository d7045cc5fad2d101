"""Claims about samples. The samplers here share no code with galactics, and each has a seed."""

import io
import json
import random
from collections import defaultdict
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from mpmath import mpf
from scipy import special
from support import cli

import galactics
from galactics.core.campaign import Campaign
from galactics.core.distributions.gaussians import Measure
from galactics.core.errors import BadInput
from galactics.pipeline.auditing import audit_claim
from galactics.verify.statistics import reading
from galactics.verify.statistics.allowance import Allowance
from galactics.verify.statistics.battery import TESTS, run_tests
from galactics.verify.statistics.evidence import Evidence
from galactics.verify.statistics.ideal import Bell, ideal_of
from galactics.verify.statistics.moments import Chernoff

MILLION = 10**6
SOME = 30_000
EXACT = Allowance(Measure("statistical", None), 0.0)


def gaussian(rng, size, sigma, centre=0.0, weight=lambda z: 1):
    values = np.arange(int(centre - 12 * sigma) - 2, int(centre + 12 * sigma) + 3)
    squares = ((values - centre) / sigma) ** 2
    weights = np.exp((squares.min() - squares) / 2) * weight(values)
    return rng.choice(values, size, p=weights / weights.sum())


def wide(rng, size, bits):
    """At sigma 2^bits: thirty bits from a double, and uniform ones below them."""
    low, shift = random.Random(int(rng.integers(2**32))), bits - 30
    high = np.floor(rng.normal(0, 2**30, size)).astype(np.int64).tolist()
    return [(each << shift) + low.getrandbits(shift) for each in high]


def inverted(rng, size, bits, sigma):
    """Each sample is the quantile of one uniform of so many bits."""
    uniforms = (rng.integers(2**bits, size=size) + 0.5) / 2**bits
    return np.rint(sigma * special.ndtri(uniforms)).astype(np.int64)


def with_shared_signs(rng, size, lag):
    """A tenth of the samples take the sign of an earlier one, which leaves the histogram right."""
    values = gaussian(rng, size, 215)
    for k in np.flatnonzero(rng.random(size - lag) < 0.1):
        values[k + lag] = np.copysign(values[k + lag], values[k])
    return values


def claim(folder, values, **keys):
    if isinstance(values, np.ndarray):
        values = npy(values)
    elif isinstance(values, list):
        values = "\n".join(map(str, values)).encode()
    (folder / "noise").write_bytes(values)
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    (folder / "claim.toml").write_text("\n".join([*lines, "[samples]", 'file = "noise"']))
    return folder / "claim.toml"


def audit(folder, values, **keys):
    return audit_claim(claim(folder, values, **keys), Campaign())[0]


def failed(result):
    return [test.name for test in result.tests if test.p_value <= 1e-6 / len(TESTS)]


def npy(values):
    stream = io.BytesIO()
    np.save(stream, values)
    return stream.getvalue()


def good(draw, **keys):
    return pytest.param(draw, keys, id=" ".join(map(str, keys.values())))


GOOD = [
    good(lambda r, n: gaussian(r, n, 3.2), sigma="3.2"),
    good(lambda r, n: gaussian(r, n, 215), sigma=215, bits=100),
    good(lambda r, n: gaussian(r, n, 0.01, 0.5), sigma="0.01", center="1/2"),
    good(lambda r, n: gaussian(r, n, 0.25), sigma="0.25"),
    good(lambda r, n: gaussian(r, n, 5000, -1e9 + 0.3), sigma=5000, center="0.3 - 10^9"),
    good(lambda r, n: gaussian(r, n, 1.82, 0, lambda z: z >= 0), sigma="1.82", distribution="half"),
    good(
        lambda r, n: np.rint(r.normal(0.3, 0.8, n)), sigma=0.8, center=0.3, distribution="rounded"
    ),
    good(lambda r, n: wide(r, n, 40), sigma="2^40"),
    good(lambda r, n: wide(r, n, 120), sigma="2^120"),
    good(lambda r, n: [abs(z) for z in wide(r, n, 64)], sigma="2^64", distribution="half"),
    good(lambda r, n: r.binomial(4, 0.5, n) - 2, distribution="binomial", eta=2, error="exact"),
    good(lambda r, n: r.integers(3329, size=n), distribution="uniform", range=[0, 3328]),
    good(
        lambda r, n: r.integers(2**64, size=n, dtype=np.uint64),
        distribution="uniform",
        range=[0, "2^64 - 1"],
    ),
    good(lambda r, n: np.full(n, 7), distribution="uniform", range=[7, 7]),
]


@pytest.fixture
def rng():
    return np.random.default_rng(27)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("size", [1, 5000])
@pytest.mark.parametrize(("draw", "keys"), GOOD)
def test_good_samples_are_undecided(tmp_path, rng, draw, keys, size):
    result = audit(tmp_path, draw(rng, size), **keys)
    assert result.verdict == "undecided"
    assert result.method == "sampled"
    assert result.inputs == size
    assert all(0 < test.p_value <= 1 for test in result.tests)
    json.dumps(result.to_json(), allow_nan=False)


def fault(test, cause, draw, **keys):
    return pytest.param(test, cause, draw, keys, id=f"{test}: {cause}")


NARROW, WIDE = {"sigma": "3.2"}, {"sigma": "2^40"}
RESIDUES = {"distribution": "uniform", "range": [0, 3328]}
FAULTS = [
    fault("support", "off by one", lambda r: r.integers(3330, size=SOME), **RESIDUES),
    fault(
        "support",
        "reduced by a modulus",
        lambda r: (r.binomial(4, 0.5, 50) - 2) % 3329,
        distribution="binomial",
        eta=2,
    ),
    fault("support", "a sign", lambda r: gaussian(r, 99, 3.2), distribution="half", **NARROW),
    fault("zero", "twice", lambda r: gaussian(r, SOME, 3.2, 0, lambda z: 1 + (z == 0)), **NARROW),
    fault("zero", "halved", lambda r: gaussian(r, SOME, 3.2, 0, lambda z: 2 - (z == 0)), **NARROW),
    fault(
        "goodness of fit",
        "modulo bias",
        lambda r: r.integers(2**13, size=SOME) % 3329,
        **RESIDUES,
    ),
    fault(
        "goodness of fit",
        "mistyped",
        lambda r: gaussian(r, SOME, 215, 0, lambda z: z != 100),
        sigma=215,
    ),
    fault(
        "goodness of fit",
        "coarse table",
        lambda r: gaussian(r, SOME, 40, 0, lambda z: r.uniform(0.8, 1.2, len(z))),
        sigma=40,
    ),
    fault("moments", "sigma is about 3.3", lambda r: gaussian(r, SOME, 3.35), **NARROW),
    fault("moments", "sqrt(2 pi)", lambda r: gaussian(r, SOME, 3.2 / 2.5066), **NARROW),
    fault("moments", "centre is about -0.", lambda r: gaussian(r, SOME, 3.2, -0.5), **NARROW),
    fault("moments", "rounded", lambda r: np.rint(r.normal(0, 0.8, SOME)), sigma="0.8"),
    fault("moments", "centre is about 1e+50", lambda r: [10**50] * 99, **WIDE),
    fault(
        "symmetry", "sign", lambda r: gaussian(r, SOME, 3.2, 0, lambda z: 9 + np.sign(z)), **NARROW
    ),
    fault(
        "cut tail", "cut", lambda r: gaussian(r, SOME, 215, 0, lambda z: abs(z) < 645), sigma=215
    ),
    fault("heavy tail", "too far out", lambda r: np.append(gaussian(r, 999, 3.2), 32), **NARROW),
    fault("heavy tail", "overflow", lambda r: [*wide(r, 999, 40), -(10**3000)], **WIDE),
    fault("repeats", "about 24 random bits", lambda r: inverted(r, SOME, 24, 2**40), **WIDE),
    fault("low bits", "a double", lambda r: r.normal(0, 2**60, 999), sigma="2^60"),
    fault("low bits", "a float", lambda r: r.normal(0, 2**40, 999).astype(np.float32), **WIDE),
    fault("low bits", "scaled up", lambda r: [z << 8 for z in wide(r, 999, 32)], **WIDE),
    fault(
        "low bits",
        "not random",
        lambda r: [(abs(z) | 1 << 70) * (1 if z > 0 else -1) for z in wide(r, 999, 120)],
        sigma="2^120",
    ),
    fault("serial correlation", "share", lambda r: with_shared_signs(r, SOME, 1), sigma=215),
    fault("serial correlation", "weak", lambda r: with_shared_signs(r, SOME, 256), sigma=215),
    fault("serial correlation", "sorted", lambda r: sorted(wide(r, 999, 40)), **WIDE),
    fault("cycles", "starts again", lambda r: np.resize(gaussian(r, 4901, 3.2), 5000), **NARROW),
]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("test", "cause", "draw", "keys"), FAULTS)
def test_a_planted_fault_fails_its_test_and_is_named(tmp_path, rng, test, cause, draw, keys):
    result = audit(tmp_path, draw(rng), **keys)
    assert result.verdict == "fails"
    assert test in failed(result)
    assert f'The test "{test}" fails' in result.notes[0]
    assert cause in result.likely_cause
    json.dumps(result.to_json(), allow_nan=False)


def test_every_statistical_test_has_a_planted_fault():
    assert {each.values[0] for each in FAULTS} == set(TESTS)


def test_a_failure_and_its_curve_say_where(tmp_path, rng):
    values = gaussian(rng, SOME, 8, 0, lambda z: 1 + (z == -5))
    result, curve = audit_claim(claim(tmp_path, values, sigma=8), Campaign())
    assert result.worst_input == "-5"
    assert result.worst_ratio == pytest.approx(1.92, abs=0.15)
    assert dict(curve())[-5] == pytest.approx(result.worst_ratio - 1)


def test_the_stated_fault_is_about_the_least_that_shows(tmp_path, rng):
    note = audit(tmp_path, gaussian(rng, SOME, 3.2), **NARROW).notes[-1]
    excess = float(note.split("a sigma ")[1].split("%")[0]) / 100
    larger, smaller = (gaussian(rng, SOME, 3.2 * (1 + k * excess)) for k in (1.5, 0.5))
    assert audit(tmp_path, larger, **NARROW).verdict == "fails"
    assert audit(tmp_path, smaller, **NARROW).verdict == "undecided"


def with_outliers(rng):
    return np.where(rng.random(SOME) < 2**-7, -(2**50), gaussian(rng, SOME, 3.2))


def cut_at_8(rng):
    """This drops 2^-7.03 of the probability."""
    return gaussian(rng, SOME, 3.2, 0, lambda z: abs(z) <= 8)


@pytest.mark.parametrize(
    ("draw", "keys"),
    [
        (with_outliers, {"error": "statistical"}),
        (cut_at_8, {"error": "statistical"}),
        (cut_at_8, {"order": 1}),
        (cut_at_8, {"order": 513}),
        (cut_at_8, {"order": "inf"}),
    ],
)
def test_a_deviation_fails_only_past_the_claims_bits(tmp_path, rng, draw, keys):
    values = draw(rng)
    allowed = audit(tmp_path, values, bits=7, **NARROW, **keys)
    assert allowed.verdict == "undecided"
    assert "not those of the ideal" in allowed.notes[0]
    assert audit(tmp_path, values, bits=9, **NARROW, **keys).verdict == "fails"


def test_only_a_renyi_claim_is_refuted_by_one_value_outside_the_support(tmp_path, rng):
    values = np.append(rng.integers(3329, size=999), -1)
    assert audit(tmp_path, values, bits=8, **RESIDUES).verdict == "fails"
    assert audit(tmp_path, values, bits=8, error="statistical", **RESIDUES).verdict == "undecided"


@pytest.mark.parametrize("order", ["1/2", "2", "513"])
@pytest.mark.parametrize("ideal", [0.5, 1e-4, 1e-20])
def test_the_allowance_reaches_the_claims_divergence_and_no_further(order, ideal):
    a, q, error = mpf(Fraction(order).numerator) / Fraction(order).denominator, mpf(ideal), 2**-15

    def excess(p):
        return (p**a / q ** (a - 1) + (1 - p) ** a / (1 - q) ** (a - 1)) ** (1 / (a - 1)) - 1

    allowance = Allowance(Measure("renyi", Fraction(order)), error)
    for bound in (mpf(float(allowance.least(ideal))), mpf(float(allowance.most(ideal)))):
        assert bound == 0 or excess(bound) >= error
        assert excess(q + (bound - q) * 0.98) < error


@pytest.mark.parametrize(("sigma", "centre"), [(4096, 0.3), (4097, 0.3), (4097, -250_000)])
def test_a_half_gaussians_tail_agrees_with_plain_sums(sigma, centre):
    values = np.arange(30 * sigma)
    weights = np.exp((centre**2 - (values - centre) ** 2) / (2 * sigma**2))
    edges = [3, 50, 900] if centre < 0 else [3, sigma, 15 * sigma]
    expected = [part.sum() / weights.sum() for part in np.split(weights, edges)]
    masses = ideal_of(Bell("half", sigma, Fraction(centre))).masses(edges)
    assert masses == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize("sigma", [0.3, 100.0, 2.0**120])
def test_a_rounded_gaussians_far_tails_agree_with_mpmath(sigma):
    edge = int(20 * sigma)
    below, _, above = ideal_of(Bell("rounded", sigma, Fraction(1, 4))).masses([-edge, edge])
    assert below == pytest.approx(float(mpmath.ncdf(-edge - mpf(0.75), 0, sigma)), rel=1e-9, abs=0)
    assert above == pytest.approx(float(mpmath.ncdf(mpf(0.75) - edge, 0, sigma)), rel=1e-9, abs=0)


def test_the_bound_on_a_moment_is_true_in_the_far_tail_of_a_skewed_score():
    size, rare = 40, mpf("0.001")
    bound = Chernoff(np.array([0.0, 30.0]), np.array([0.999, 0.001]), size, EXACT)
    for count in range(1, 9):
        exact = mpmath.betainc(count, size - count + 1, 0, rare, regularized=True)
        assert exact <= bound.p_value(30 * count / size) < 100 * exact


@pytest.mark.campaign
@pytest.mark.parametrize("size", [3, 40, 2000])
@pytest.mark.parametrize("sigma", [0.3, 3.2, 215, 2**14])
def test_no_p_value_is_small_more_often_than_it_says(rng, sigma, size):
    ideal, sets, p_values = ideal_of(Bell("discrete", sigma, Fraction(0))), 1000, defaultdict(list)
    for values in gaussian(rng, (sets, size), sigma):
        for name, outcome in run_tests(Evidence(values, ideal), EXACT).items():
            p_values[name].append(outcome.p_value)
    for name, found in p_values.items():
        for level in (0.1, 0.01, 0.001):
            count = np.sum(np.array(found) <= level)
            assert count <= sets * level + 4 * (sets * level) ** 0.5, name


@pytest.mark.campaign
@pytest.mark.parametrize("seed", range(100))
def test_a_hundred_good_sets_of_a_million_do_not_fail(tmp_path, seed):
    draw, keys = GOOD[seed % len(GOOD)].values
    values = draw(np.random.default_rng(seed), MILLION)
    assert audit(tmp_path, values, **keys).verdict == "undecided"


@pytest.mark.campaign
@pytest.mark.parametrize("sigma", [1.8205, 3.2, 215, 5000])
@pytest.mark.parametrize(
    ("test", "scale", "weight"),
    [
        ("cut tail", 1, lambda t: abs(t) <= 3.8),
        ("zero", 1, lambda t: 1 + (t == 0)),
        ("moments", 1.01, lambda t: 1),
        ("moments", 0.99, lambda t: 1),
    ],
)
def test_a_million_samples_show_the_usual_faults(tmp_path, rng, sigma, test, scale, weight):
    values = gaussian(rng, MILLION, sigma * scale, 0, lambda z: weight(z / sigma))
    assert test in failed(audit(tmp_path, values, sigma=sigma))


def test_a_million_samples_of_32_random_bits_fail(tmp_path, rng):
    result = audit(tmp_path, inverted(rng, MILLION, 32, 2**40), bits=64, **WIDE)
    assert failed(result) == ["repeats"]
    assert "32 random bits" in result.likely_cause


@pytest.mark.parametrize(
    "content",
    [
        b"3\n-1\n0\n12\n",
        b"\xef\xbb\xbf3\r\n-1\r\n\r\n0\r\n12",
        b"3\r-1\r0\r12\r",
        b"3,-1,0,12,",
        b"noise,\n3,\n-1,\n0,\n12,\n",
        b"+3;-1\t-0  12",
        b"[3 -1 0 12]",
        b"noise = [[3, -1],\n [0, 12]]",
        b"array([ 3, -1,  0, 12], dtype=int16)",
        b"static const int16_t noise[4] = {\n  3, -1, /* 5,\n 6 */ 0, 0xC // 7\n};",
        b"# sigma = 3.2\n3\n-1 # 9\n0\n12",
        b'"noise"\n"3"\n"-1"\n"0"\n"12"',
        b"3.0\n-1.000000000000000000e+00\n0.\n1.2e1",
        "3 \N{MINUS SIGN}1\N{NO-BREAK SPACE}0 12".encode(),
        npy(np.array([3, -1, 0, 12], dtype=">i2")),
        npy(np.array([3, -1, 0, 12], dtype=np.float16)),
        npy(np.asfortranarray([[3, -1], [0, 12]])),
    ],
)
def test_samples_are_read_as_people_save_them(content):
    assert reading.integers_of(content).tolist() == [3, -1, 0, 12]


def test_wide_samples_keep_every_bit():
    values = [2**63 + 1, -(2**200) - 1, 5]
    assert reading.integers_of(str(values).encode()).tolist() == values
    assert reading.integers_of(npy(np.array([2**64 - 1], np.uint64))).tolist() == [2**64 - 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"# nothing\n", "no samples"),
        (b"1\n/* a\nb */\n2.5\n", "line 4: '2.5' is not an integer"),
        (b"nan\n1\n", "line 1: 'nan' is not an integer"),
        (b"1\n" * 600_000 + b"x", "line 600001: 'x'"),
        (b"[1 2 ... 3]", "left out"),
        (b"1\n2 /* 3", "line 2 is not closed"),
        (b"7\n1.09951E+12", "line 2: '1.09951E.12' may have lost"),
        (b"1.152921504606846976e+18", "may have lost"),
        (b"12\n-1,204\n7", "line 2: '-1,204' may be one number or several"),
        (b"3,0\n-1,0\n", "may be one number or several"),
        (b",0\n" + b"".join(b"%d,-1\n" % k for k in range(20)), "first column counts the rows"),
        (b"5\n(12)\n", "line 2: .* may be negative"),
        (b"5\n#DIV/0!\n", "line 2: .* a spreadsheet's error"),
        (b"1" * 4001, "limit of 4000 digits"),
        ("1\n2".encode("utf-16"), "UTF-8"),
        (npy(np.array([2**70], dtype=object)), "pickled"),
        (npy(np.array([1, 0.5])), "entry 1, 0.5, is not an integer"),
        (npy(np.array(["1"])), "must be integers"),
        (npy(np.arange(9))[:-3], "promises 72 bytes"),
        (npy(np.arange(9))[:30], "header is damaged"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(BadInput, match=f"noise: .*{message}"):
        audit(tmp_path, content, **NARROW)


@pytest.mark.parametrize("content", [b"1 2 3 4", npy(np.arange(4))], ids=["text", "npy"])
def test_too_many_samples_are_refused(monkeypatch, content):
    monkeypatch.setattr(reading, "MAX_SAMPLES", 3)
    with pytest.raises(BadInput, match="limit of 3 samples"):
        reading.integers_of(content)


def test_a_missing_file_is_named(tmp_path):
    path = claim(tmp_path, [1], **NARROW)
    (tmp_path / "noise").unlink()
    with pytest.raises(BadInput, match=r"cannot read .*noise"):
        galactics.audit(path)


def test_the_command_gives_the_tests_without_loading_sage(tmp_path, rng):
    path = claim(tmp_path, gaussian(rng, 999, 3.2).tolist(), **NARROW)
    done = cli("audit", path, "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 3
    assert {"name", "p_value"} <= set(json.loads(done.stdout)["tests"][0])
    assert " sage." not in done.stderr
