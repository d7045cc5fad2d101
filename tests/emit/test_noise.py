"""Samplers with a statistical distance or a public sigma: their compiled code against mpmath."""

import json
import math
import random
import re
import shutil
import subprocess
from fractions import Fraction
from types import SimpleNamespace

import mpmath
import numpy as np
import pytest
from emulation import PROCESSORS, zig
from folders import rendered
from noise import LEAST, RANGE, SMALL_RANGE, STATISTICAL, Noise, exact_figures, rho
from support import ROOT, TARGETS, cli, compile_c, needs, only_quick

import galactics
from galactics.approx.limb_sampler import limb_envelope
from galactics.pipeline.kinds import spec_of
from galactics.verify.certify.limb_calls import LimbCalls

long = pytest.mark.campaign
NARROW = STATISTICAL | {"sigma": "3.2", "target": "portable"}
STORED = ["format3/crate", "format3/range", "format3/wide", "format1/sampler-wide"]
SHOWN = [
    (NARROW, "3.2"),
    *((STATISTICAL | {"sigma": sigma}, sigma) for sigma in ("2^20", "2^40", "2^100")),
    *((RANGE | {"bits": bits}, sigma) for bits in (128, 64) for sigma in ("2", "1000.1", "2^60")),
]


def check_exactly(code, sigma):
    """Every value's probability, against each figure of the certificate."""
    counts, entry = code.weights(), code.entry
    distance, excess, cut = exact_figures(counts, sigma)
    assert distance <= 2 ** -mpmath.mpf(entry["proved_bits"])
    assert excess <= 2 ** -mpmath.mpf(entry["greatest_ratio_bits"])
    assert cut <= 2 ** -mpmath.mpf(entry["cut_mass_bits"])
    assert max(map(abs, counts)) <= float(entry["tail_cut"]) * sigma
    inputs = 2 ** (code.parameters["UNIFORM_BITS"] + 1 + code.offset_bits)
    assert sum(counts.values()) / inputs >= float(entry["acceptance"]["least_probability"])
    return distance


def check_weights(code, sigma, bits):
    """Some values of every row, against the weight of zero."""
    draw, rows = random.Random(0), code.rows()
    _, peak = code.weight(rows[0], 0, 0)
    for row in rows:
        value, count = code.weight(row, draw.getrandbits(1), draw.getrandbits(code.offset_bits))
        if count:
            assert abs(count - peak * rho(value, sigma)) <= 2 + count * mpmath.ldexp(1, -bits)
    assert rho(len(rows) << code.offset_bits, sigma) < mpmath.ldexp(1, -bits)


def test_every_probability_is_within_the_certificate(generated, tmp_path):
    code = Noise(generated(**NARROW), tmp_path)
    distance = check_exactly(code, mpmath.mpf(32) / 10)
    assert 128 <= code.entry["proved_bits"] <= -mpmath.log(distance, 2) < 133


def test_so_is_the_renyi_error_of_a_public_sigma(generated, tmp_path):
    keys = RANGE | {"sigma_max": "2.2", "error": None, "bits": 12, "target": "portable"}
    code = Noise(generated(**keys), tmp_path)
    assert code.set_sigma(2) == 0
    counts, ideal = code.weights(), {z: rho(z, 2) for z in range(-60, 61)}
    total, mass = sum(counts.values()), sum(ideal.values())
    square = sum(w / mass * (counts[z] * mass / (total * w) - 1) ** 2 for z, w in ideal.items())
    bound = 2 ** -mpmath.mpf(code.entry["renyi_bits"])
    assert bound / 16 < mpmath.sqrt(square) <= bound


@pytest.mark.parametrize("sigma", only_quick([0], [2.0, 3.2, 4.4999, 7.999, 9.0, 31.5]))
def test_so_it_is_at_a_public_sigma(generated, tmp_path, sigma):
    code = Noise(generated(**RANGE), tmp_path)
    assert code.set_sigma(int(sigma * 2**51), -51) == 0
    check_exactly(code, mpmath.mpf(sigma))


@pytest.mark.parametrize(
    ("mantissa", "exponent"), only_quick([0], [(2**64 - 1, -4), (1, 60), (3, 31)])
)
def test_a_wide_public_sigma_has_its_weights(generated, tmp_path, mantissa, exponent):
    code = Noise(generated(**RANGE), tmp_path)
    assert code.set_sigma(mantissa, exponent) == 0
    check_weights(code, mpmath.ldexp(mantissa, exponent), 128)


@long
@pytest.mark.parametrize("seed", range(120))
def test_any_request_within_the_limits_is_met_and_true(generated, tmp_path, seed):
    draw = random.Random(seed)
    bits, is_renyi = draw.choice([128, draw.randint(8, 128), draw.randint(8, 30)]), seed % 5 == 4
    least = round(2 ** draw.uniform(0, draw.choice([3, 26, 120])), draw.choice([0, 2]))
    keys = STATISTICAL | {"sigma": least, "target": TARGETS[seed % 4], "bits": bits}
    sigma = mpmath.mpf(str(least))
    if seed % 3 == 0 or is_renyi:
        most = min(least * 2 ** draw.choice([0, draw.uniform(0, 3), draw.uniform(0, 99)]), 2**120)
        keys |= {"sigma": None, "sigma_min": least, "sigma_max": most, "public_sigma": True}
        sigma = mpmath.mpf(draw.uniform(least, draw.choice([most, min(most, 2 * least)])))
    if is_renyi:
        keys |= {"error": None, "bits": (bits := min(bits, 56))}
    code = Noise(generated(**keys), tmp_path)
    assert code.entry["proved_bits"] >= bits
    if code.is_public:
        assert code.set_sigma(*map(int, sigma.man_exp)) == 0
    check_weights(code, sigma, bits - is_renyi)
    if sigma < 20 and not is_renyi:
        check_exactly(code, sigma)


@pytest.mark.parametrize("bits", only_quick([12], range(8, 129)))
def test_every_number_of_bits_is_met(generated, tmp_path, bits):
    """At 20 bits, and every 30 more, the weight's top limb has all of 32 bits."""
    power = bits * 47 % 121
    keys = STATISTICAL | {"sigma": f"2^{power}", "bits": bits, "target": "portable"}
    check_weights(Noise(generated(**keys), tmp_path), mpmath.ldexp(1, power), bits)


@pytest.mark.parametrize("keys", [SMALL_RANGE, RANGE], ids=["narrow", "wide"])
def test_a_sigma_out_of_range_gives_no_sample_and_draws_nothing(generated, tmp_path, keys):
    code, source = Noise(generated(**keys), tmp_path), random.Random(0).randbytes
    least, top, refusal = float(keys["sigma_min"]), int(keys["sigma_max"][2:]), LEAST[code.words]
    assert code.sample(None) == refusal
    below = int(math.nextafter(least, 0) * 2**60), -60
    for sigma in (below, (2**63 + 1, top - 63), (0, 5), (1, 2**31 - 1), (2**64 - 1, -(2**31))):
        assert code.set_sigma(1, top) == 0
        assert code.sample(source) != refusal
        assert code.set_sigma(*sigma) != 0
        assert code.sample(None) == refusal
        assert code.samples(3, None) == [refusal] * 3
    assert code.set_sigma(int(least * 2**60), -60) == 0


def test_a_new_sigma_drops_the_samples_of_the_last(generated, tmp_path):
    code, source = Noise(generated(**RANGE), tmp_path), random.Random(0).randbytes
    code.set_sigma(1, 60)
    assert abs(code.sample(source)) > 2**40
    code.set_sigma(2)
    assert max(abs(code.sample(source)) for _ in range(200)) < 28


def test_lanes_and_words_give_the_same_samples_from_few_bytes(generated, tmp_path):
    lanes, words = (Noise(generated(**RANGE), tmp_path, *f) for f in ([], ["-DGALACTICS_PORTABLE"]))
    assert lanes.certificate["request"]["target"] == "avx2"
    for power, most_bytes in ((3, 23), (40, 28), (60, 33)):
        drawn, draw = [], random.Random(power)
        assert lanes.set_sigma(1, power) == words.set_sigma(2**20, power - 20) == 0
        found = lanes.samples(4000, lambda n, to=drawn, r=draw: to.append(n) or r.randbytes(n))
        assert found == words.samples(4000, random.Random(power).randbytes)
        assert sum(drawn) <= most_bytes * 4000


@pytest.mark.parametrize(("keys", "sigma"), only_quick([0, 6], SHOWN))
def test_samples_pass_the_statistical_tests(generated, tmp_path, keys, sigma):
    code, source = galactics.load(generated(**keys)), np.random.default_rng(1).bytes
    setting = {"sigma": sigma} if "public_sigma" in keys else {}
    drawn = getattr(code, code.functions[0])(10**5, random=source, **setting)
    values = (int.from_bytes(row.tobytes(), "little", signed=True) for row in drawn)
    (tmp_path / "z.txt").write_text("\n".join(map(str, values)))
    for claimed, verdict in ((sigma, "undecided"), (f"1.03 * {sigma}", "fails")):
        (tmp_path / "c.toml").write_text(f'sigma = "{claimed}"\n[samples]\nfile = "z.txt"')
        assert galactics.audit(tmp_path / "c.toml").verdict == verdict


@pytest.mark.parametrize("target", only_quick([0], ["portable", "avx2"]))
def test_a_narrow_one_of_the_default_name_is_audited_from_its_code(generated, tmp_path, target):
    rendered(tmp_path, **NARROW | {"target": target})
    (tmp_path / "claim.toml").write_text(
        'sigma = "3.2"\nerror = "statistical"\nbits = 128\n[sampler]\nsource = "galactics.c"\n'
        'symbol = "galactics_gaussian"\narguments = ["&result", 1, "fill", "context"]'
    )
    result = galactics.audit(tmp_path / "claim.toml")
    assert result.verdict == "holds"
    counts = Noise(generated(**NARROW), tmp_path).weights()
    distance, _, _ = exact_figures(counts, mpmath.mpf(32) / 10)
    assert result.proved_bits == pytest.approx(-float(mpmath.log(distance, 2)), abs=0.002)


@needs("valgrind")
@pytest.mark.parametrize(
    ("cc", "flags"),
    only_quick(
        [0],
        [
            (cc, [level, *portable])
            for cc in filter(shutil.which, ("cc", "clang"))
            for level in ("-O1", "-O0", "-O2", "-O3", "-Os")
            for portable in ([], ["-DGALACTICS_PORTABLE"])
        ],
    ),
)
def test_only_the_accept_bits_are_public_under_valgrind(generated, tmp_path, cc, flags):
    def leaks(*more):
        source, folder = ROOT / "tests/c/noise_secrets.c", generated(**RANGE)
        program = compile_c(tmp_path / "run", source, f"-I{folder}", *flags, *more, cc=cc)
        return subprocess.run(["valgrind", "-q", program], capture_output=True, check=True).stderr

    assert leaks() == b""
    assert b"uninitialised" in leaks("-DPLANTED_LEAK", "-DGALACTICS_PORTABLE")


@long
@pytest.mark.parametrize("processor", PROCESSORS)
def test_firmware_needs_no_helper_of_the_compiler(tmp_path, processor):
    rendered(tmp_path, **RANGE | {"target": "mul32", "name": "g"})
    zig(processor, "-O2", "-c", tmp_path / "g.c", "-o", tmp_path / "g.o")
    assert subprocess.check_output(["nm", "-u", tmp_path / "g.o"]) == b""


def test_load_fills_an_array_in_place(generated):
    code, out = galactics.load(generated(**SMALL_RANGE)), np.zeros((30, 40), np.int32)
    assert code.gaussian(out=out, sigma=1000, random=random.Random(0).randbytes) is out
    again = code.gaussian((30, 40), sigma=Fraction(1000), random=random.Random(0).randbytes)
    assert np.array_equal(out, again)
    assert 900 < out.std() < 1100
    for unfit in (
        out.T,
        out.astype(np.int64),
        out.astype(">i4"),
        [0],
        np.frombuffer(bytes(8), "i4"),
    ):
        with pytest.raises(galactics.BadInput, match="`out` must be"):
            code.gaussian(out=unfit, sigma=4)
    for sigma in (3.29, "2^22 + 1", -4):
        with pytest.raises(galactics.BadInput, match=r"from 3\.3 to 2\^22"):
            code.gaussian(1, sigma=sigma)
    with pytest.raises(TypeError, match="public sigma"):
        code.gaussian(1)


def test_load_sets_the_sigma_that_the_c_is_given(generated, tmp_path):
    folder = generated(**RANGE)
    code, compiled = galactics.load(folder), Noise(folder, tmp_path)
    compiled.set_sigma(-(-(2**65) // 3), -5)
    out = np.empty((50, 2), np.uint64)
    code.gaussian_wide(out=out, sigma="2^60 / 3", random=random.Random(0).randbytes)
    meant = compiled.samples(50, random.Random(0).randbytes)
    assert code.signed(out).tolist() == meant
    assert code.signed(out[:, :1]).tolist() == meant
    assert code.gaussian_wide(1, sigma=2.0**60).shape == (1, 2)
    with pytest.raises(galactics.BadInput, match="last axis"):
        code.gaussian_wide(out=np.empty(50, np.uint64), sigma=4)


def test_the_second_opinion_sets_a_sigma_in_every_octave_and_for_every_plan():
    spec = spec_of({key: value for key, value in RANGE.items() if value is not None})
    stages = SimpleNamespace(design=limb_envelope(spec.sampling)[0])
    sigmas = [m * Fraction(2) ** e for m, e in LimbCalls(stages, [], 0)._sigmas() if abs(e) < 99]
    inside = [sigma for sigma in sigmas if 2 <= sigma <= 2**60]
    octaves = [int(sigma).bit_length() - 1 for sigma in inside]
    assert set(octaves) == set(range(1, 61))
    pairs = zip(inside, octaves, strict=True)
    assert len({(min(k, 2), int(8 * sigma / 2**k)) for sigma, k in pairs}) == 16


@long
@needs("rustc")
@pytest.mark.parametrize("level", "3s")
def test_a_candidate_in_rust_is_constant_time_in_a_release_build(tmp_path, level):
    rendered(tmp_path, **RANGE | {"language": "rust", "target": "portable", "name": "g"})
    text = (tmp_path / "g.rs").read_text()
    arrays = "".join(re.findall(r"let mut \w+ = \[W\(0\); \d+\];", text.partition("fn gather")[2]))
    stages = re.search(r"(?s)locate\(&mut place.*?decide\(.*?;", text)[0]
    for ending, verdict in (("", "holds"), ("if kept[0].0 == 1 { black_box(1); }", "fails")):
        (tmp_path / "lib.rs").write_text(
            f'{text}#[no_mangle] pub extern "C" fn one(group: &[u8; GROUP_BYTES], plan: &[u64; 21])'
            f" -> u64 {{ {arrays} unpack(&mut pick, &mut fields, group, 5); {stages} {ending}"
            " kept[0].0 ^ value[0].0 ^ value[1].0 }"
        )
        flags = ["--edition=2021", "--crate-type=lib", "--emit=obj", f"-Copt-level={level}"]
        subprocess.run(["rustc", *flags, "-Awarnings", "lib.rs"], check=True, cwd=tmp_path)
        assert galactics.constant_time(tmp_path / "lib.o", "one", public=[1, 2]).verdict == verdict


@long
def test_a_secret_centre_takes_a_statistical_distance(generated):
    keys = {"kind": "sampler", "sigma": None, "sigma_min": 2, "sigma_max": 3, "bits": 20}
    folder = generated(error="statistical", **keys)
    entry = json.loads((folder / "certificate.json").read_text())["distributions"]["gaussian"]
    # The distance is at most half of the root mean square of the ratios' errors.
    assert entry["proved_bits"] == pytest.approx(entry["renyi_bits"] + 1, abs=0.002)
    assert entry["cut_mass_bits"] == pytest.approx(2 * entry["renyi_bits"], abs=0.003)


@long
def test_a_name_may_begin_as_a_standard_header_does(tmp_path):
    assert galactics.sampler(tmp_path, sigma=3, bits=10, name="stdev").verdict == "holds"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--sigma 9 --error statistical --bits 129", "from 8 to 128"),
        ("--sigma 9 --bits 128", "With --error statistical"),
        ("--sigma 9 --error statistical --queries 2^30", "adds over the samples"),
        ("--sigma 9 --error statistical --security 256", "adds over the samples"),
        ("--sigma 9 --public-sigma", "a least and a largest"),
        ("--sigma-min 2 --sigma-max 2^60", "add --public-sigma"),
        ("--sigma-min 2 --sigma-max 3 --error statistical", "at most 52, not 128"),
        ("--sigma-min 0.9 --sigma-max 3 --public-sigma", "from 1 to 2^120"),
        ("--sigma-min 2 --sigma-max 2^121 --public-sigma", "from 1 to 2^120"),
        ("--sigma 9 --crate", "only Rust"),
        pytest.param("--sigma 9 --language rust --name gen", "of a crate", marks=needs("rustc")),
    ],
)
def test_a_bad_request_names_its_cause(tmp_path, arguments, cause):
    done = cli("sampler", "--out", tmp_path / "o", *arguments.split())
    assert done.returncode == 2
    assert cause in done.stderr
    assert list(tmp_path.iterdir()) == []


@needs("rustc")
@pytest.mark.parametrize("folder", only_quick([0], STORED))
def test_a_stored_folder_verifies(folder):
    assert galactics.verify_output(ROOT / "tests/fixtures" / folder).findings == ()


@long
@pytest.mark.parametrize("folder", STORED)
def test_a_stored_spec_gives_the_same_samples(tmp_path, folder):
    stored = ROOT / "tests/fixtures" / folder
    galactics.generate(tmp_path, spec=stored / "spec.toml")
    setting = {"sigma": 100} if "range" in folder else {}
    old, new = (
        getattr(code, code.functions[0])(99, random=random.Random(0).randbytes, **setting)
        for code in map(galactics.load, (stored, tmp_path))
    )
    assert np.array_equal(old, new)
