"""Fixed-point functions as firmware gets them: their error, shape and cost, and refusals."""

import json
import random
import re
import subprocess
from fractions import Fraction

import mpmath
import pytest
from call_cost import cost, spread
from every_input import CASES, Q15, Q16, check
from support import ROOT, cli, needs, only_quick

import galactics

WHOLE_Q16 = ("-32768", "32768")


def write(folder, function, interval, source, output=None, **options):
    request = {"input": source, "output": output or source, "name": "f"}
    request |= options if "bits" in options else {"ulps": 1, **options}
    return galactics.generate_function(folder, function, interval, **request).certificate


def proved_shape(certificate):
    """In the words of the oracle."""
    shape = certificate["shape"]
    return {shape["monotone"] if key == "monotone" else key for key in shape} - {"exact"}


def check_case(folder, case, stride):
    certificate = write(folder, case.expression, case.interval, str(case.input), str(case.output))
    found = case.check(folder, stride=stride)
    assert found.worst < 1
    assert found.worst <= certificate["functions"]["f"]["proof"]["proved_ulps"] + 2**-10
    assert case.shape <= proved_shape(certificate)
    assert proved_shape(certificate) <= found.shape
    assert certificate["constant_time"]["functions"] == {"f": "holds"}


QUICK = ("sqrt-Q15", "sin-Q16", "log-Q16", "1/x-Q16", "atan-Q31")


@pytest.mark.parametrize("case", [case for case in CASES if str(case) in QUICK], ids=str)
def test_a_whole_format_is_within_an_ulp_on_a_sample(tmp_path, case):
    check_case(tmp_path, case, 1 if case.input == Q15 else 4099)


@pytest.mark.campaign
@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_whole_format_is_within_an_ulp_on_every_input(tmp_path, case):
    check_case(tmp_path, case, 1)


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize(
    ("function", "interval", "form", "public", "most"),
    only_quick(
        (0, 2),
        [
            ("sin(2*pi*x)", (0, 1), Q15, False, 28),
            ("sin(2*pi*x)", (-1, 1), Q15, False, 28),
            ("log2(x)", (0, 32768), Q16, False, 40),
            ("sqrt(x)", (0, 32768), Q16, True, 45),
        ],
    ),
)
def test_instructions_on_a_cortex_m4(tmp_path, function, interval, form, public, most):
    certificate = write(tmp_path, function, interval, form, public_input=public)
    first, last = map(int, certificate["functions"]["f"]["inputs"])
    found = cost([tmp_path / "f.c"], spread(range(first, last + 1)))
    assert found.most <= most
    assert ("not constant-time" in (tmp_path / "f.h").read_text()) == public
    assert ("constant_time" in certificate) != public


@pytest.mark.campaign
@needs("arm-none-eabi-gcc")
def test_size_takes_fewer_bytes_and_speed_fewer_instructions(tmp_path):
    costs = {}
    for aim in ("speed", "size"):
        write(tmp_path / aim, "atan(x)", (-1, 1), "Q1.31", optimize=aim)
        costs[aim] = cost([tmp_path / aim / "f.c"], [0, 12345])
    assert costs["size"].size < costs["speed"].size
    assert costs["speed"].most < costs["size"].most


@pytest.mark.campaign
@pytest.mark.parametrize(
    ("function", "interval", "exact"),
    [("exp(x)", (-12, 10), {"0": "65536"}), ("tanh(x)", (-8, 8), {"0": "0"})],
)
def test_a_loose_tolerance_keeps_the_shape(tmp_path, function, interval, exact):
    certificate = write(tmp_path, function, interval, Q16, bits=10, error="absolute")
    inputs = range(interval[0] << 16, (interval[1] << 16) + 1)
    found = check(tmp_path, function.removesuffix("(x)"), Q16, Q16, inputs)
    assert found.worst <= 64
    assert proved_shape(certificate) == found.shape
    assert "nondecreasing" in found.shape
    assert certificate["shape"]["exact"] == exact
    assert galactics.load(tmp_path).f(0) == int(exact["0"])


def test_a_property_that_cannot_be_had_is_named_and_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr("galactics.verify.functions.shape.is_monotone", lambda *_: False)
    monkeypatch.setattr("galactics.pipeline.generation._MAX_ATTEMPTS", 1)
    request = {"input": "Q1.7", "output": "Q1.7", "ulps": 1}
    result = galactics.generate_function(tmp_path, "sin(x)", (-1, 1), **request)
    assert "monotone" not in result.certificate["shape"]
    assert "is not proved monotone" in result.notes[0]


def worst_error(folder, certificate, truth, fractions, limits, relative=False):
    """In ulps, or relative, against mpmath on inputs of every size."""
    first, last = map(int, certificate["functions"]["f"]["inputs"])
    draw, size = random.Random(0), max(-first, last).bit_length()
    near = (draw.choice([1, -1]) * draw.getrandbits(draw.randint(1, size)) for _ in range(400))
    inputs = {first, last, *near, *(draw.randint(first, last) for _ in range(100))}
    inputs = sorted(n for n in inputs if first <= n <= last)
    results, worst = list(map(int, galactics.load(folder).f(inputs))), 0
    with mpmath.workprec(700):
        for n, result in zip(inputs, results, strict=True):
            true = mpmath.ldexp(truth(mpmath.ldexp(n, -fractions[0])), fractions[1])
            true = min(max(true, limits[0]), limits[1])
            worst = max(worst, abs(result - true) / ((abs(true) or 1) if relative else 1))
    direction = certificate["shape"].get("monotone")
    assert not direction or results == sorted(results, reverse=direction == "nonincreasing")
    return worst


def exp(x):
    return mpmath.exp(max(min(x, 1000), -1000))


@pytest.mark.parametrize(
    ("function", "truth", "lower", "bits", "language"),
    only_quick(
        (1,),
        [
            ("exp(x)", exp, "-2^63", 128, "c"),
            ("log2(x)", lambda x: mpmath.log(x, 2), "0", 128, "c"),
            ("exp(x)", exp, "-2^63", 128, "rust"),
            ("log(x)", mpmath.log, "0", 128, "rust"),
            ("exp(x)", exp, "-2^127", 256, "c"),
            ("log(x)", mpmath.log, "0", 256, "rust"),
        ],
    ),
)
def test_wide_words_are_within_an_ulp(tmp_path, function, truth, lower, bits, language):
    half = bits // 2
    interval = lower, f"2^{half - 1}"
    certificate = write(tmp_path, function, interval, f"int{bits}:Q{half}", language=language)
    limits = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    assert certificate["functions"]["f"]["proof"]["proved_ulps"] <= 1
    assert certificate["shape"]["monotone"] == "nondecreasing"
    assert worst_error(tmp_path, certificate, truth, (half, half), limits) < 1


@needs("rustc")
@pytest.mark.campaign
def test_rust_takes_and_gives_wide_words(tmp_path):
    write(tmp_path, "1/x", (1, 2), "uint128:Q64", "uint256:Q128", bits=62, language="rust")
    main = 'mod f; fn main() { let y = f::f(3 << 63); println!("{} {}", y[1], y[2] | y[3]); }'
    (tmp_path / "main.rs").write_text(main)
    subprocess.run(["rustc", "--edition=2021", "-Dwarnings", "main.rs"], cwd=tmp_path, check=True)
    printed = subprocess.run(tmp_path / "main", capture_output=True, check=True).stdout
    middle, top = map(int, printed.split())
    assert abs(middle - Fraction(2**65, 3)) <= 4
    assert top == 0


@needs("rustc", "clippy-driver", "g++", "clang")
@pytest.mark.parametrize(
    ("function", "interval", "form", "options"),
    only_quick(
        (),
        [
            ("atan(x)", WHOLE_Q16, Q16, {"optimize": "size"}),
            ("atan(x)", WHOLE_Q16, Q16, {"public_input": True}),
            ("x^(1/3)", (0, "2^31"), "Q32.32", {"target": "int128"}),
            ("sqrt(x)", (0, "2^31"), "Q32.32", {"target": "mul32"}),
            ("tanh(x)", (-9, 9), "Q64.64", {"optimize": "size", "public_input": True}),
            ("log(x)", (0, "2^127"), "UQ128.128", {}),
            ("1/x", (-1, 1), Q15, {}),
        ],
    ),
)
def test_the_code_compiles_without_a_warning(tmp_path, function, interval, form, options):
    write(tmp_path, function, interval, form, language="rust", **options)
    strict = ["-O2", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror", "-c", "proof/f.c"]
    crate = ["--edition=2021", "--crate-type=lib", "--emit=metadata", "-Dwarnings", "f.rs"]
    for command in (["g++", *strict], ["clang", *strict], ["clippy-driver", *crate]):
        subprocess.run(command, cwd=tmp_path, check=True)


def test_the_relative_error_of_log_holds_beside_1(tmp_path):
    certificate = write(tmp_path, "log(x)", ("2^-16", 8), Q16, "Q8.56", bits=30)
    near = list(range(65530, 65543))
    for n, result in zip(near, galactics.load(tmp_path).f(near), strict=True):
        true = mpmath.ldexp(mpmath.log(mpmath.mpf(n) / 65536), 56)
        assert abs(int(result) - true) <= abs(true) / 2**30
    limits = -(2**63), 2**63
    assert worst_error(tmp_path, certificate, mpmath.log, (16, 56), limits, True) <= 2**-30


# Each function, with the ends of its domain where it has any.
FUNCTIONS = [
    ("cos(3*x+1)", lambda x: mpmath.cos(3 * x + 1), None, None),
    ("2*cos(pi*x)-1", lambda x: 2 * mpmath.cospi(x) - 1, None, None),
    ("exp(sin(x))", lambda x: mpmath.exp(mpmath.sin(x)), None, None),
    ("atan(x)", mpmath.atan, None, None),
    ("1-exp(-x)", lambda x: 1 - exp(-x), None, None),
    ("-exp2(x)", lambda x: -exp(x * mpmath.ln2), None, None),
    ("log(1-x)", lambda x: mpmath.log(1 - x), None, 1),
    ("x^1.5", lambda x: x**1.5, 0, None),
    ("x^(1/3)", mpmath.cbrt, 0, None),
    ("sqrt(-x)", lambda x: mpmath.sqrt(-x), None, 0),
    ("1/x", lambda x: 1 / x if x else mpmath.inf, None, None),
    ("erf(x)", mpmath.erf, None, None),
    ("sigmoid(x)", lambda x: 1 / (1 + exp(-x)), None, None),
    ("x*sigmoid(x)", lambda x: x / (1 + exp(-x)), -100, 100),
    ("asin(x)", mpmath.asin, -1, 1),
    ("tan(x)", mpmath.tan, -4, 4),
    ("abs(x-0.3)", lambda x: abs(x - mpmath.mpf(3) / 10), None, None),
]


@pytest.mark.parametrize("seed", only_quick((0, 56, 81), range(200)))
def test_any_function_between_any_formats(tmp_path, seed):
    draw = random.Random(seed)
    function, truth, lower, upper = draw.choice(FUNCTIONS)

    def form(signed):
        bits = draw.choice([8, 16, 32, 32, 64])
        fraction = draw.choice([bits // 2, bits - 1, draw.randint(2, bits - 1)])
        least = -(2 ** (bits - 1)) if signed else 0
        return f"{'i' if signed else 'u'}{bits}:Q{fraction}", fraction, (least, least + 2**bits - 1)

    source, output = form(True), form(draw.random() < 0.7)
    first, last = (Fraction(end, 2 ** source[1]) for end in source[2])
    interval = (
        first if lower is None else max(first, lower),
        min(last, last if upper is None else upper),
    )
    ulps = draw.choice([0.6, 1, 1, 3, 1000])
    options = {"optimize": draw.choice(["speed", "size"]), "public_input": draw.random() < 0.3}
    certificate = write(tmp_path, function, interval, source[0], output[0], ulps=ulps, **options)
    worst = worst_error(tmp_path, certificate, truth, (source[1], output[1]), output[2])
    assert worst <= certificate["functions"]["f"]["proof"]["proved_ulps"] + 2**-40
    assert worst <= ulps


@pytest.mark.parametrize(
    ("function", "interval", "options", "error", "message"),
    [
        ("sqrt(x)", (-1, 1), {}, "BadInput", "undefined at x = -1. Let the interval start at 0"),
        ("x*log(x)", (0, 1), {}, "BadInput", r"start at 1/2\^16"),
        ("sin(x)", (0, 40000), {}, "BadInput", "goes from -32768 to 32768"),
        ("sin(x)", (0, 1), {"ulps": 0.5}, "Unreachable", "0.501 ulps or more"),
        ("sin(x)", (-4, 4), {"bits": 20}, "Unreachable", "rounding that.*--ulps 1"),
        ("exp(x)", (0, 1), {"bits": 20}, "Unreachable", "--bits 16, or an output with 4 more"),
        ("exp(x)", (0, 20), {"bits": 10}, "BadInput", "cannot hold.*ask in ulps"),
        ("sin(x^2)", WHOLE_Q16, {}, "Unreachable", "256 pieces.*from -.*would work"),
        ("sin(x)", (0, 1), {"target": "avx2"}, "BadInput", "ulps does not go with the target"),
        ("sin(x)", (0, 1), {"error": "relative"}, "BadInput", "ulps are an absolute error"),
    ],
)
def test_a_refusal_says_what_would_work(tmp_path, function, interval, options, error, message):
    with pytest.raises(getattr(galactics, error), match=message):
        write(tmp_path / "out", function, interval, Q16, **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("function", "interval", "results"),
    only_quick(
        (0,),
        [
            ("tan(pi*x)", (-0.5, 0.5), {-16384: -32768, 8192: 256, 16384: 32767}),
            ("1/cos(pi*x)", (0, 1), {0: 256, 16384: -32768}),
            ("128*x/sqrt(x^2)", (0.5, 1), {20000: 32767}),
        ],
    ),
)
def test_a_pole_on_an_input_saturates(tmp_path, function, interval, results):
    request = {"input": Q15, "output": "Q8.8", "ulps": 1, "name": "input"}
    galactics.generate_function(tmp_path, function, interval, **request)
    assert list(galactics.load(tmp_path).input(list(results))) == list(results.values())


@pytest.mark.parametrize(
    ("function", "limit"),
    only_quick((0,), [("(1-cos(x))/x^2", 2**15), ("6*(x-sin(x))/x^3", 2**16)]),
)
def test_a_zero_of_higher_order_cancels_to_its_limit(tmp_path, function, limit):
    write(tmp_path, function, (0, 1), Q16)
    assert list(galactics.load(tmp_path).f([0])) == [limit]


@pytest.mark.campaign
@pytest.mark.parametrize("function", ["tan(x)", "sin(x^2)"])
def test_the_interval_that_a_refusal_suggests_can_be_had(tmp_path, function):
    with pytest.raises(galactics.Unreachable) as refusal:
        write(tmp_path, function, WHOLE_Q16, Q16)
    interval = re.search(r"from (\S+) to (\S+) would work", str(refusal.value)).groups()
    assert write(tmp_path, function, interval, Q16)["functions"]["f"]["proof"]["proved_ulps"] <= 1


def test_a_function_that_always_saturates_gets_a_note(tmp_path):
    request = {"input": "Q8.0", "output": "Q8.0", "ulps": 1}
    result = galactics.generate_function(tmp_path, "exp(x)", (20, 30), **request)
    assert "outside the format int8_t:Q0" in result.notes[0]


def test_the_bits_that_a_refusal_suggests_can_be_had(tmp_path):
    certificate = write(tmp_path, "exp(x)", (0, 1), Q16, bits=16)
    assert certificate["functions"]["f"]["proof"]["proved_bits"] >= 16


@pytest.mark.campaign
def test_the_command_writes_what_its_stored_spec_writes_again(tmp_path):
    formats = ["--input", "Q32.64", "--output", "UQ0.16", "--optimize", "size", "--public-input"]
    request = ["sqrt(x)", "--interval", "1/4", "1", "--ulps", "2", *formats]
    done = cli("approx", *request, "--out", tmp_path / "a", "--json")
    assert json.loads(done.stdout)["certificate"]["shape"]["exact"] == {str(2**62): "32768"}
    galactics.generate(tmp_path / "b", spec=tmp_path / "a/spec.toml")
    for name in ("approximation.c", "approximation.h", "certificate.json"):
        assert (tmp_path / "a" / name).read_text() == (tmp_path / "b" / name).read_text()


def test_a_stored_spec_of_format_1_keeps_its_format(tmp_path):
    result = galactics.generate(tmp_path, spec=ROOT / "tests/fixtures/revision2/function/spec.toml")
    stored = ROOT / "tests/fixtures/revision2/function/fixture.c"
    assert result.certificate["format"] == 1
    assert (tmp_path / "fixture.c").read_text() == stored.read_text()


@pytest.mark.campaign
@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os"])
@pytest.mark.parametrize("case", [case for case in CASES if case.input == Q16], ids=str)
def test_a_cortex_m4_build_is_constant_time(tmp_path, case, level):
    write(tmp_path, case.expression, case.interval, Q16)
    flags = ["-mcpu=cortex-m4", "-mthumb", level, "-c", "f.c"]
    subprocess.run(["arm-none-eabi-gcc", *flags], cwd=tmp_path, check=True)
    assert cli("constant-time", tmp_path / "f.o", "--symbol", "f").returncode == 0
