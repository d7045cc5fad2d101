"""The compiled trials and sampler, driven by chosen bytes and by random ones."""

import math
import random
from collections import Counter
from fractions import Fraction
from itertools import pairwise

import mpmath
import pytest
from scipy import stats
from support import ROOT, TARGETS, Emitted, cli, only_quick, threshold

SIGMA = mpmath.mpf("22.93")


def words(*values):
    return b"".join(value.to_bytes(8, "little") for value in values)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("which", "f"), [("exp", lambda t: mpmath.exp(-t)), ("sech", mpmath.sech)])
def test_trials_realise_their_probability_even_when_it_is_tiny(
    generated, tmp_path, target, which, f
):
    code = Emitted(generated(target=target), tmp_path)
    entry = code.certificate["distributions"][f"bernoulli_{which}"]
    for x in (0, 1, 2, 728, 729, 1458, 1459, 46000, 47500, 67301):
        accepted = threshold(lambda u, x=x: code.trial(which, x, lambda _: words(u, 0, 0)), 2**64)
        probes = (words(0, *divmod(1 << bit, 2**64)) for bit in range(128))
        must_be_zero = sum(not code.trial(which, x, lambda _, p=probe: p) for probe in probes)
        real, ideal = mpmath.ldexp(accepted, -64 - must_be_zero), f(x / (2 * SIGMA**2))
        assert abs(real / ideal - 1) <= 2 ** -entry["proved_bits"]
        assert (real - ideal) ** 2 <= 4 ** -entry["renyi_bits"] * ideal * (1 - ideal)
    for x in (67302, 2**63 - 1, -(2**63), -67302):
        assert code.trial(which, x, bytes) == 0


@pytest.mark.campaign
@pytest.mark.parametrize(
    ("sigma", "queries"),
    [
        ("16777216", None),
        ("2000", None),
        ("131072", None),
        ("131072", "2^86"),
        ("1048576", "2^102"),
    ],
)
def test_trials_are_within_the_budget_where_a_rejection_is_rarest(
    generated, tmp_path, sigma, queries
):
    code = Emitted(generated(sigma, queries=queries), tmp_path)
    assert all(entry["within_budget"] for entry in code.certificate["distributions"].values())
    rate = 1 / (2 * mpmath.mpf(sigma) ** 2)
    for which, key, f, power in (
        ("exp", "EXP", lambda t: mpmath.exp(-t), 1),
        ("sech", "COSH", mpmath.sech, 2),
    ):
        edge = 2 ** code.parameters.get(f"{key}_NEAR_BITS", 0)
        for x in sorted({1, 3, edge // 3 + 1, max(edge - 1, 1), edge, 2 * edge + 1}):

            def passing(k, x=x, which=which):
                """How many values of word k give what zeros give, beside zeros in the others."""
                trial = lambda u: code.trial(which, x, lambda _: words(*[0] * k, u, 0, 0, 0, 0))  # noqa: E731
                return mpmath.ldexp(threshold(lambda u: trial(u) == trial(0), 2**64), -64)

            share = math.prod(map(passing, range(3 + power)))
            rejection, ideal = share if x < edge else 1 - share, 1 - f(x * rate)
            allowed = (
                mpmath.mpf(4)
                ** -code.certificate["distributions"][f"bernoulli_{which}"]["renyi_bits"]
            )
            assert (rejection - ideal) ** 2 <= allowed * ideal * (1 - ideal)


@pytest.mark.campaign
def test_a_budget_out_of_reach_gives_status_1_and_says_what_can_be_had(tmp_path):
    done = cli(
        "generate",
        "--sigma",
        "131072",
        "--queries",
        "2^88",
        "--only",
        "trials",
        "--out",
        tmp_path / "o",
    )
    assert (done.returncode, "covers --queries 2^" in done.stderr, list(tmp_path.iterdir())) == (
        1,
        True,
        [],
    )


def candidate(code, uniform_row, offset, negative, uniform):
    """Bytes for eight equal candidates, and then for ones that give 1."""
    high, low = divmod(uniform_row, 2**32)
    first = (
        words(high << 1 | negative) * 8
        + words(uniform << 1) * 8
        + low.to_bytes(4, "little") * 8
        + bytes([offset]) * 8
    )
    blocks = iter([first, words(2**64 - 2) * 8 + bytes(64 + 32) + bytes([1]) * 8])
    return code.gaussian(1, lambda _: next(blocks))[0]


@pytest.mark.campaign
@pytest.mark.parametrize("target", ["avx2", "mul32"])
def test_the_original_sampler_realises_the_certified_divergence(generated, tmp_path, target):
    code = Emitted(generated(target=target, sampler="original"), tmp_path)
    stride, tails = (
        2 ** code.parameters["OFFSET_BITS"],
        [int(t, 16) for t in code.certificate["table"]],
    )
    weights = {}
    for row, (upper, lower) in enumerate(pairwise([2**95, *tails, 0])):
        for end in (lower, upper - 1):
            assert candidate(code, end, 2, 1, 0) == -(stride * row + 2)
        for offset in range(stride):
            z = stride * row + offset
            result, exponent = code.scaled("exp", z * z - (stride * row) ** 2)
            limit = result >> -exponent - 63
            if z > 1:
                assert candidate(code, lower, offset, 0, limit - 1) == z
                assert limit == 2**63 or candidate(code, lower, offset, 0, limit) == 1
            weights[z] = weights[-z] = (upper - lower) * limit
    assert (candidate(code, 2**95 - 1, 0, 0, 0), candidate(code, 2**95 - 1, 0, 1, 0)) == (0, 1)

    ideal = {z: mpmath.exp(-(z**2) / (2 * SIGMA**2)) for z in range(-700, 701)}
    total, mass = sum(weights.values()), sum(ideal.values())
    moment = sum(
        (mpmath.mpf(w) / total) ** 512 / (ideal[z] / mass) ** 511 for z, w in weights.items()
    )
    bound = 256 * mpmath.mpf(4) ** -code.certificate["distributions"]["gaussian"]["renyi_bits"]
    assert 0 < moment ** (mpmath.mpf(1) / 511) - 1 <= bound <= 2.0**-80


def chi_square(samples, sigma):
    counts, edge = Counter(samples), math.ceil(3.5 * sigma)
    density = {z: math.exp(-z * z / (2 * sigma**2)) for z in range(-4 * edge, 4 * edge + 1)}
    expected = Counter()
    observed = Counter()
    for z, value in density.items():
        cell = max(-edge, min(edge, z))
        expected[cell] += value
        observed[cell] += counts[z]
    scale = len(samples) / sum(expected.values())
    return stats.chisquare(
        [observed[z] for z in expected], [scale * e for e in expected.values()]
    ).pvalue


@pytest.mark.parametrize(
    ("sigma", "target", "bits"),
    only_quick([1, 2], [("1", "mul32", 56), ("22.93", "int128", None), ("215", None, None)]),
)
def test_samples_pass_chi_square_and_a_wrong_sigma_would_not(
    generated, tmp_path, sigma, target, bits
):
    folder = generated(sigma, target, bits) if target else ROOT / "generated/bliss1"
    samples = Emitted(folder, tmp_path).gaussian(1_000_000, random.Random(3).randbytes)
    assert chi_square(samples, float(Fraction(sigma))) > 1e-3
    assert chi_square(samples, float(Fraction(sigma)) * 1.02) < 1e-6


@pytest.mark.campaign
@pytest.mark.parametrize("target", ["portable", "avx2"])
@pytest.mark.parametrize("bits", [None, 56])
def test_large_samples_have_the_right_shape_and_uniform_low_bits(generated, tmp_path, target, bits):
    code = Emitted(generated("16777216", target, bits), tmp_path)
    samples = code.gaussian(200_000, random.Random(4).randbytes)
    assert stats.kstest(samples, "norm", (0, 2**24)).pvalue > 1e-3
    assert stats.chisquare(list(Counter(z % 1024 for z in samples).values())).pvalue > 1e-3
