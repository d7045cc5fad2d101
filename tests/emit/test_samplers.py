"""`galactics sampler`: what its compiled code does with chosen bits, and with random ones."""

import ctypes
import math
import random
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import mpmath
import numpy as np
import pytest
from noise import exact_figures
from scipy import stats
from support import ROOT, TARGETS, Emitted, cli, compile_c, filler, needs, only_quick, threshold

import galactics
from galactics.approx import isochrony, samplers
from galactics.pipeline.kinds import requested

long = pytest.mark.campaign
PARTS = ROOT / "tests/c/sampler_parts.c"
FALCON = {"sigma": None, "sigma_min": "1.2778", "sigma_max": "1.8205", "target": "int128"}
EIGHTFOLD = {"sigma": None, "sigma_min": "5", "sigma_max": "40", "target": "mul32"}
ONE_SIGMA = {"sigma": None, "sigma_min": "1000000", "sigma_max": "1e6", "bits": 20}
NARROW, WIDE = {"sigma": "215", "target": "avx2"}, {"sigma": "2^100"}
CENTRES = (0, 1, 2**63, 2**64 - 1)
OUT_OF_RANGE = -(2**30)


class Opened(Emitted):
    """A sampler with tests/c/sampler_parts.c around it."""

    def __init__(self, folder, scratch):
        super().__init__(folder, scratch)
        self.entry = self.certificate["distributions"]["gaussian"]
        self.centred = "sigma_min" in self.certificate["request"]
        flags = ["-O2", "-shared", "-fPIC", f"-I{folder}", *["-DCENTRED"] * self.centred]
        self.parts = ctypes.CDLL(str(compile_c(scratch / f"parts{id(self)}.so", PARTS, *flags)))

    def candidate(self, uniform, side, offset, centre=0, inverse=0, value=ctypes.c_int32):
        rest, low = divmod(uniform, 2 ** self.parameters["LOW_BITS"])
        first, middle = divmod(rest, 2 ** self.parameters["MIDDLE_BITS"])
        fields = first, middle, low, side, offset % 2**64, offset >> 64, centre, inverse
        out = value()
        return self.parts.candidate(ctypes.byref(out), (ctypes.c_uint64 * 8)(*fields)), out

    @property
    def rows(self):
        """The first uniform of each, and how many it has."""
        tails = [int(tail, 16) for tail in self.certificate["table"]]
        edges = [2 ** (16 - self.parameters["ROW_BITS"]), *tails, *range(tails[-1] - 1, -1, -1)]
        unit = 2 ** (self.parameters["MIDDLE_BITS"] + self.parameters["LOW_BITS"])
        return [(b * unit, (a - b) * unit) for a, b in pairwise(edges)]

    def exact(self, centre, inverse):
        """How many random inputs give each value, out of how many."""
        counts, offsets = Counter(), 2 ** max(self.parameters["OFFSET_BITS"], 0)
        for start, size in self.rows:
            for side, offset in np.ndindex(2, offsets):
                rest = side, offset, centre, inverse
                kept = threshold(lambda k, s=start, r=rest: self.candidate(s + k, *r)[0], size)
                counts[self.candidate(start, *rest)[1].value] += kept
        return counts, 2 * offsets * sum(self.rows[0])

    def check(self, counts, inputs, centre, sigma):
        """Against the certificate: the Renyi divergence, and the share that is kept."""
        c, order = mpmath.ldexp(centre, -64), 2 * self.entry["budget"]["security"]
        reach = math.ceil(20 * sigma)
        ideal = {z: mpmath.exp(-(((z - c) / sigma) ** 2) / 2) for z in range(-reach, reach)}
        total, mass = mpmath.mpf(sum(counts.values())), sum(ideal.values())
        moment = sum(
            (n / total) ** order / (ideal[z] / mass) ** (order - 1) for z, n in counts.items() if n
        )
        bound = order / 2 * mpmath.mpf(4) ** -self.entry["renyi_bits"]
        assert bound / 2**14 < moment ** (mpmath.mpf(1) / (order - 1)) - 1 <= bound
        allowed = 1e-5 + 2 ** -self.entry["renyi_bits"]
        assert abs(total / inputs - float(self.entry["acceptance"]["probability"])) < allowed
        return total / inputs, moment

    def check_everywhere(self, count, sigmas, centres):
        """With a secret sigma, also at both ends of the slack."""
        inverses, found = [int(2**62 / Fraction(sigma)) for sigma in sigmas], []
        if self.centred:
            inverses += with_slack(self.certificate["request"])
        for inverse in inverses:
            sigma = mpmath.mpf(2**62) / inverse
            found += [self.check(*count(centre, inverse), centre, sigma) for centre in centres]
        if self.centred:
            self.check_rejections(found)

    def check_rejections(self, found):
        """Against an exact sampler with one rate. `found` has the results of `check`."""
        acceptance, order = self.entry["acceptance"], 2 * self.entry["budget"]["security"]
        rates = [kept for kept, _ in found]
        error = mpmath.mpf(2) ** -acceptance["proved_bits"]
        assert 1 < max(rates) / min(rates) <= (1 + error) / (1 - error)
        ideal = (max(rates) + min(rates)) / 2
        for kept, moment in found:
            stop = moment * kept**order / ideal ** (order - 1)
            again = (1 - kept) ** order / (1 - ideal) ** (order - 1)
            divergence = (stop / (1 - again)) ** (mpmath.mpf(1) / (order - 1))
            assert divergence - 1 <= order / 2 * mpmath.mpf(4) ** -acceptance["renyi_bits"]


@pytest.fixture
def opened(generated, tmp_path):
    return lambda keys: Opened(generated(kind="sampler", **keys), tmp_path)


@pytest.mark.parametrize(
    ("keys", "sigmas", "centres"),
    [
        (FALCON, ("1.5",), (*CENTRES, 2**63 - 1, 2**64 // 3)),
        pytest.param(EIGHTFOLD, (), (2**64 // 7,), marks=long),
        pytest.param(NARROW, ("215",), (0,), marks=long),
    ],
    ids=["falcon", "eightfold", "narrow"],
)
def test_the_exact_distribution_is_within_the_certificate(opened, keys, sigmas, centres):
    code = opened(keys)
    assert (code.entry["proved_bits"] >= 45, code.entry["within_budget"]) == (True, True)
    code.check_everywhere(code.exact, sigmas, centres)


@long
def test_so_is_the_statistical_distance_with_a_secret_centre(opened):
    code = opened(FALCON | {"error": "statistical", "bits": 45})
    keys = "proved_bits", "greatest_ratio_bits", "cut_mass_bits"
    for inverse in (2**63 // 3, *with_slack(code.certificate["request"])):
        counts, _ = code.exact(0, inverse)
        figures = exact_figures(+counts, mpmath.mpf(2**62) / inverse)
        for key, figure in zip(keys, figures, strict=True):
            assert figure <= 2 ** -mpmath.mpf(code.entry[key])


@pytest.mark.parametrize(
    ("keys", "sigmas", "centres"),
    [
        pytest.param({"sigma": 12}, (12,), (0,), marks=pytest.mark.campaign),
        ({"sigma_min": 2, "sigma_max": 3}, (), (0, 2**63, 2**64 // 5)),
    ],
    ids=["fixed", "centred"],
)
def test_on_small_words_every_random_input_agrees_with_the_certificate(
    tmp_path, monkeypatch, keys, sigmas, centres
):
    def shortened(*request, envelopes=samplers.envelopes):
        for envelope, kept in envelopes(*request):
            yield replace(envelope, middle_bits=4, low_bits=7), kept

    monkeypatch.setattr(samplers, "envelopes", shortened)
    monkeypatch.setattr(isochrony, "envelopes", shortened)
    galactics.sampler(tmp_path, name="g", bits=8, security=4, queries=4, target="int128", **keys)
    code = Opened(tmp_path, tmp_path)
    code.parts.enumerate.restype = ctypes.c_uint64

    def count(centre, inverse):
        counts = (ctypes.c_uint64 * 1024)()
        secrets = map(ctypes.c_uint64, (centre, inverse))
        inputs = code.parts.enumerate(ctypes.byref(counts, 8 * 512), *secrets)
        return {z - 512: n for z, n in enumerate(counts)}, inputs

    code.check_everywhere(count, sigmas, centres)


def chi_square(samples, centre, sigma):
    """Values beyond 3.5 sigma share a cell."""
    edge = math.ceil(3.5 * sigma)
    values = np.arange(-4 * edge, 4 * edge + 1)
    density = np.exp(-(((values - centre) / sigma) ** 2) / 2)
    expected = np.bincount(np.clip(values, -edge, edge) + edge, density) / density.sum()
    observed = np.bincount(np.clip(samples, -edge, edge) + edge, minlength=len(expected))
    return stats.chisquare(observed, expected * len(samples)).pvalue


def draw_at(code, n, centre, inverse, seed=1):
    """The samples, and how many candidates they took."""
    out, draw, sizes = np.zeros(n, np.int32), random.Random(seed), []
    fill = filler(lambda size: sizes.append(size) or draw.randbytes(size))
    secrets = map(ctypes.c_uint64, (centre, inverse))
    left = code.parts.draw_at(
        out.ctypes.data_as(ctypes.c_void_p), ctypes.c_size_t(n), *secrets, fill
    )
    return out, 64 * len(sizes) - left


@pytest.mark.parametrize(
    "keys", [FALCON, pytest.param(EIGHTFOLD, marks=long)], ids=["falcon", "eightfold"]
)
def test_samples_pass_chi_square_at_each_corner_and_rejections_do_not_tell_it(opened, keys):
    code, n, tried = opened(keys), 200_000, []
    for sigma in (Fraction(keys["sigma_min"]), Fraction(keys["sigma_max"])):
        for centre in CENTRES:
            samples, count = draw_at(code, n, centre, int(2**62 / sigma), seed=len(tried))
            assert chi_square(samples, centre / 2**64, float(sigma)) > 1e-4
            assert chi_square(samples, centre / 2**64 + float(sigma) / 20, float(sigma)) < 1e-9
            tried.append([n, count - n])
    assert stats.chi2_contingency(tried).pvalue > 1e-3
    tried[0][1] *= 1.03
    assert stats.chi2_contingency(tried).pvalue < 1e-3


def with_slack(keys):
    """The least and the largest inverse_sigma that docs/samplers.md allows."""
    least = math.floor((2**62 - 2**42) / Fraction(keys["sigma_max"]))
    return least, math.ceil((2**62 + 2**42) / Fraction(keys["sigma_min"]))


@pytest.mark.parametrize(
    "keys", only_quick([0], [FALCON, EIGHTFOLD, ONE_SIGMA]), ids=["falcon", "eightfold", "one"]
)
def test_a_sigma_out_of_range_gives_no_sample_and_takes_the_same_candidates(opened, keys):
    code, (least, most) = opened(keys), with_slack(keys)
    beyond = {least: (0, 1, least // 6, least - 1), most: (most + 1, 2**63, 2**64 - 1)}
    for limit, inverses in beyond.items():
        samples, candidates = draw_at(code, 500, 5, limit)
        assert OUT_OF_RANGE not in samples
        for inverse in inverses:
            samples, count = draw_at(code, 500, 5, inverse)
            assert set(samples) == {OUT_OF_RANGE}
            assert count == candidates


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("end", ["sigma_min", "sigma_max"])
def test_an_end_of_the_range_that_was_rounded_to_a_float_gives_samples(generated, real, end):
    code, nearest = galactics.load(generated(kind="sampler", **FALCON)), 1 / real(FALCON[end])
    rounded = [np.nextafter(nearest, real(0)), nearest, np.nextafter(nearest, real(1))]
    samples = code.sample_at(0, [int(float(inverse) * 2**62) for inverse in rounded])
    assert OUT_OF_RANGE not in samples


@long
def test_equal_limits_give_samples_of_that_sigma(opened):
    samples, _ = draw_at(opened(ONE_SIGMA), 50_000, 2**63, 2**62 // 10**6)
    assert stats.kstest(samples, "norm", (0.5, 1e6)).pvalue > 1e-3


@pytest.mark.parametrize("folder", ["format1/sampler-falcon", "format2/sampler"])
def test_python_gets_no_sample_for_a_sigma_out_of_range(folder):
    code, (least, most) = galactics.load(ROOT / "tests/fixtures" / folder), with_slack(FALCON)
    samples = code.sample_at(0, [0, least - 1, least, most, most + 1, 2**64 - 1])
    assert code.OUT_OF_RANGE == OUT_OF_RANGE
    assert list(samples == OUT_OF_RANGE) == [True, True, False, False, True, True]


_RUST_CALLER = """
mod g;
#[no_mangle]
#[inline(never)]
pub fn refusals(inverse: u64) -> i32 {
    let mut seed = 1u64;
    let mut state = g::init(|out: &mut [u8]| {
        for byte in out {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
            *byte = (seed >> 56) as u8;
        }
    });
    (0..200)
        .map(|_| g::sample_at(&mut state, 5, std::hint::black_box(inverse)))
        .map(|sample| i32::from(sample == -(1 << 30)))
        .sum()
}
fn main() {
    std::process::exit(refusals(std::env::args().nth(1).unwrap().parse().unwrap()));
}
"""


@long
@needs("rustc")
@needs("valgrind")
def test_rust_refuses_a_sigma_out_of_range_in_as_many_instructions(generated, tmp_path):
    shutil.copy(generated(kind="sampler", language="rust", **FALCON) / "g.rs", tmp_path)
    (tmp_path / "main.rs").write_text(_RUST_CALLER)
    subprocess.run(["rustc", "--edition=2021", "-O", "main.rs"], check=True, cwd=tmp_path)

    def run(inverse):
        """How many of 200 calls were refused, and the instructions that they took."""
        command = [
            "valgrind",
            "--tool=callgrind",
            "--toggle-collect=refusals",
            "./main",
            str(inverse),
        ]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        return done.returncode, int(re.search(r"Collected : (\d+)", done.stderr)[1])

    least, most = with_slack(FALCON)
    for limit, beyond in ((least, least - 1), (most, most + 1)):
        refused, instructions = run(limit)
        assert refused == 0
        assert instructions > 200 * 50
        refused, as_many = run(beyond)
        assert refused == 200
        assert as_many == instructions


@long
@needs("rustc")
def test_the_proof_of_the_rust_catches_a_wrong_limit(generated, tmp_path, monkeypatch):
    folder = generated(kind="sampler", language="rust", **FALCON)
    module = shutil.copytree(folder, tmp_path / "copy") / "g.rs"
    module.write_text(module.read_text().replace("below(W(0), inverse ^", "below(W(1), inverse ^"))
    assert "is not the text" in galactics.verify_output(module.parent).findings[0]
    # With the template changed alike, comparing the text cannot tell.
    monkeypatch.setattr("galactics.verify.certify.rust.check_module", lambda *_: None)
    assert "checked is wrong" in galactics.verify_output(module.parent).findings[0]


def wide_samples(code, n, words):
    out = (ctypes.c_uint64 * (words * n + 1))()
    code.function("_gaussian_wide")(
        out, ctypes.c_size_t(n), filler(random.Random(2).randbytes), None
    )
    assert out[-1] == 0
    data, size = bytes(out), 8 * words
    return [
        int.from_bytes(data[k * size : (k + 1) * size], "little", signed=True) for k in range(n)
    ]


@pytest.mark.parametrize(
    ("power", "words", "target"),
    [
        pytest.param(100, 2, "portable", marks=long),
        (40, 1, "avx2"),
        pytest.param(25, 1, "mul32", marks=long),
        *(
            pytest.param(*case, marks=long)
            for case in ((59, 1, "int128"), (60, 2, "portable"), (50, 1, "avx2"), (120, 2, "avx2"))
        ),
    ],
)
def test_wide_samples_are_right_in_their_top_and_bottom_bits(opened, power, words, target):
    code, sigma = opened({"sigma": f"2^{power}", "target": target}), 2**power
    samples = wide_samples(code, 100_000, words)
    top = np.array([z >> power - 4 for z in samples])
    cells = np.diff(stats.norm.cdf([-np.inf, *np.arange(-55, 57) / 16, np.inf]))
    assert stats.chisquare(np.bincount(np.clip(top, -56, 56) + 56), cells * len(top)).pvalue > 1e-4
    for start in range(0, power - 12, 6):
        assert stats.chisquare(np.bincount([z >> start & 255 for z in samples])).pvalue > 1e-5

    # The number of uniforms that keep a value is in proportion to its weight.
    draw, value, scales = random.Random(3), ctypes.c_uint64 * words, []
    for start, size in code.rows[:12]:
        rest = draw.getrandbits(1), draw.getrandbits(64 * words), 0, 0, value
        z = int.from_bytes(code.candidate(start, *rest)[1], "little", signed=True)
        kept = threshold(lambda k, s=start, r=rest: code.candidate(s + k, *r)[0], size)
        scales.append(kept * mpmath.exp((mpmath.mpf(z) / sigma) ** 2 / 2))
    assert max(scales) / min(scales) - 1 < 2 * 2 ** -code.entry["proved_bits"]


@pytest.mark.parametrize("power", [25, 33, 40, 43, 58, 60])
@pytest.mark.parametrize("bits", [20, 45, 50, 52])
def test_lanes_cost_a_wide_sampler_none_of_its_precision(power, bits):
    keys = {"kind": "sampler", "sigma": f"2^{power}", "bits": bits}
    sampling = requested(keys, None, False).sampling
    lanes, words = (samplers.most_bits(samplers.cheapest(sampling, m)) for m in ("lanes", "words"))
    assert min(lanes, bits) >= min(words, bits)


@long
@pytest.mark.parametrize(("power", "bits"), [(40, 50), (33, 52), (58, 20)])
def test_a_wide_sampler_on_lanes_is_proved_in_each_layout(generated, tmp_path, power, bits):
    code = Opened(generated(kind="sampler", sigma=f"2^{power}", target="avx2", bits=bits), tmp_path)
    assert code.entry["proved_bits"] >= bits


@long
@pytest.mark.parametrize(
    ("power", "old", "new"),
    [
        (40, "(__m256i)value0", "(__m256i)(value0 << 32 >> 32)"),
        (100, "{pairs0[0], pairs0[2],", "{pairs0[0], pairs0[0],"),
    ],
)
def test_a_fault_in_the_lanes_of_a_wide_sampler_is_refused(generated, tmp_path, power, old, new):
    folder = generated(kind="sampler", sigma=f"2^{power}", target="avx2")
    source = shutil.copytree(folder, tmp_path / "copy") / "g.c"
    source.write_text(source.read_text().replace(old, new))
    findings = galactics.verify_output(source.parent, recertify=True).findings
    assert "g_candidates_x16 is wrong" in findings[0]


def test_a_small_sigma_is_scanned_with_no_rejection_and_within_its_certificate(generated, tmp_path):
    for flags in ([], ["-DGALACTICS_PORTABLE"]):
        code = Emitted(generated("3.2", "avx2", kind="sampler"), tmp_path, *flags)

        def sample(u, sign=0, code=code):
            fields = (u >> 32 | sign << 63).to_bytes(8, "little"), (u % 2**32).to_bytes(4, "little")
            (value,) = set(code.gaussian(16, lambda _: b"".join(field * 16 for field in fields)))
            return value

        tails = [threshold(lambda u, z=z: sample(u) > z, 2**95) for z in range(sample(0) + 1)]
        assert [sample(tail - 1, 1) for tail in tails[:-1]] == [-1 - z for z in range(sample(0))]
    sigma, masses = mpmath.mpf("3.2"), [a - b for a, b in pairwise([2**95, *tails])]
    ideal = [(2 if z else 1) * mpmath.exp(-((z / sigma) ** 2) / 2) for z in range(99)]
    moment = sum(
        mpmath.ldexp(n, -95) ** 512 / (q / sum(ideal)) ** 511
        for n, q in zip(masses, ideal, strict=False)
    )
    entry = code.certificate["distributions"]["gaussian"]
    assert (
        0
        < moment ** (mpmath.mpf(1) / 511) - 1
        <= 256 * mpmath.mpf(4) ** -entry["renyi_bits"]
        <= 2.0**-82
    )


def test_sigma_215_takes_at_most_18_bytes_and_one_at_a_time_gives_the_same(generated, tmp_path):
    code, sizes, draw = Emitted(generated(kind="sampler", **NARROW), tmp_path), [], random.Random(1)
    samples = code.gaussian(500_000, lambda size: sizes.append(size) or draw.randbytes(size))
    assert (sum(sizes) <= 18 * len(samples), chi_square(samples, 0, 215) > 1e-3) == (True, True)

    state, fill = ctypes.create_string_buffer(4096), filler(random.Random(2).randbytes)
    code.function("_init")(state, fill, None)
    singly = [code.function("_sample", ctypes.c_int32)(state) for _ in range(300)]
    source = random.Random(2).randbytes
    assert singly == [z for _ in range(3) for z in code.gaussian(128, source)][:300]
    code.function("_clear")(state)
    assert not any(state.raw)
    assert [
        name for name in ("exp", "cosh", "bernoulli_exp") if hasattr(code.library, f"g_{name}")
    ] == []


@needs("valgrind")
@pytest.mark.parametrize("cc", ["cc", pytest.param("clang", marks=needs("clang"))])
@pytest.mark.parametrize("keys", [FALCON, EIGHTFOLD, NARROW, WIDE], ids=str)
@pytest.mark.parametrize("levels", [["-O2"], pytest.param(["-O0", "-O3", "-Os"], marks=long)])
def test_only_the_accept_bits_are_public_under_valgrind(generated, tmp_path, cc, keys, levels):
    def leaks(*flags):
        flags += (f"-I{generated(kind='sampler', **keys)}", *["-DCENTRED"] * ("sigma_min" in keys))
        program = compile_c(tmp_path / "run", PARTS, "-DWITH_VALGRIND", *flags, cc=cc)
        return subprocess.run(["valgrind", "-q", program], capture_output=True, text=True).stderr

    assert [leaks(level) for level in levels] == [""] * len(levels)
    if keys is FALCON:
        assert "uninitialised" in leaks("-O2", "-DPLANTED_LEAK")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    only_quick(
        [0, 2, 3, 4, 5],
        [
            ("g_power_core(y << 8), rate)", "g_power_core(y << 8), G_RATE)", "g_candidate"),
            (
                "(fraction ^ side)",
                "(fraction ^ side ^ g_below(fraction ^ 77, 1) << 63)",
                "g_candidate",
            ),
            ("<< G_ROW_BITS) | 1)", "<< G_ROW_BITS))", "g_locate is wrong"),
            ("state->left--", "state->left", "g_sample_at is not the text"),
            ("G_START UINT64_C(0x0", "G_START UINT64_C(0x0000000000000000) //", "too narrow"),
            ("G_LOW_BITS 63", "G_LOW_BITS 30", "gaussian has"),
            (
                "G_LEAST_INVERSE UINT64_C(0x23",
                "G_LEAST_INVERSE UINT64_C(0x24",
                "less than its range",
            ),
        ],
    ),
)
def test_a_planted_fault_is_refused(generated, tmp_path, old, new, cause):
    source = shutil.copytree(generated(kind="sampler", **FALCON), tmp_path / "copy") / "g.c"
    assert source.read_text().count(old) == 1
    source.write_text(source.read_text().replace(old, new))
    result = galactics.verify_output(source.parent, recertify=True)
    assert (result.verdict != "holds", cause in result.findings[0]) == (True, True), result.findings


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("g.c", "(G_MOST_INVERSE, inv", "(G_MOST_INVERSE + 1, inv", "g_checked is wrong"),
        ("g.c", "return g_checked(value, inverse_sigma)", "return value", "g_sample_at is not"),
        ("g.h", "(-1073741824)", "(-1)", "g.h is not the text"),
        pytest.param("g.c", "= too_wide |", "= too_wide &", "g_checked is wrong", marks=long),
        pytest.param("g.c", "0x2327b77e1103ddf8", "0x2327b77e1103ddf9", "slack", marks=long),
    ],
)
def test_a_planted_fault_in_the_range_check_is_refused(generated, tmp_path, file, old, new, cause):
    source = shutil.copytree(generated(kind="sampler", **FALCON), tmp_path / "copy") / file
    assert source.read_text().count(old) == 1
    source.write_text(source.read_text().replace(old, new))
    result = galactics.verify_output(source.parent, recertify=True)
    assert result.verdict == "fails"
    assert cause in result.findings[0]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("", 2, "either a sigma"),
        ("--sigma-min 2", 2, "either a sigma"),
        ("--sigma 2 --sigma-min 2 --sigma-max 3", 2, "either a sigma"),
        ("--sigma 0.5", 2, "galactics table"),
        ("--sigma 2^120+1", 2, "from 1 to 2^120"),
        ("--sigma-min 3 --sigma-max 2", 2, "in order"),
        ("--sigma-min 2^19 --sigma-max 2^21", 2, "to 2^20"),
        ("--sigma-min 2 --sigma-max 16.1", 2, "8 times"),
        ("--sigma 215 --queries 2^128", 1, "covers --queries 2^94"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(tmp_path, arguments, status, cause):
    done = cli("sampler", "--out", tmp_path / "o", *arguments.split())
    assert (done.returncode, cause in done.stderr, list(tmp_path.iterdir())) == (status, True, [])


@long
@pytest.mark.parametrize("seed", range(60))
def test_any_request_within_the_limits_is_met(tmp_path, seed):
    draw = random.Random(seed)
    least = round(2 ** draw.uniform(0.34, draw.choice([3, 17])), 3)
    keys = draw.choice(
        [
            {"sigma": f"2^{draw.uniform(0, draw.choice([4, 26, 120])):.2f}"},
            {"sigma_min": least, "sigma_max": round(least * draw.uniform(1.01, 7.9), 3)},
        ]
    )
    bits = draw.choice([None, draw.randint(8, 50)])
    result = galactics.sampler(tmp_path, bits=bits, target=TARGETS[seed % 4], **keys)
    assert result.certificate["distributions"]["gaussian"]["proved_bits"] >= (bits or 45)
