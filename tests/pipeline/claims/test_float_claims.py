"""Claims about floats and doubles that are settled by proof."""

import mpmath
import pytest
from contracts import HEAD, audit, contract
from proofs import attempt
from support import needs, only_quick

import galactics
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.floats import DOUBLE
from galactics.verify.running.processor import fusing_flags

SINE = """static const double odd[] = {
    -1.66666666666666324348e-01, 8.33333333332248946124e-03, -1.98412698298579493134e-04,
    2.75573137070700676789e-06, -2.50507602534068634195e-08, 1.58969099521155010221e-10};
double f(double x) { double z = x * x, sum = odd[5];
    for (int i = 4; i >= 0; i--) sum = odd[i] + z * sum;
    return x + z * x * sum; }"""
UNFUSED = 'flags = ["-ffp-contract=off"]'


@pytest.fixture(autouse=True)
def _short_search(monkeypatch):
    monkeypatch.setattr("galactics.pipeline.claims.attempt.FULL_EFFORT", 100_000)
    monkeypatch.setattr("galactics.verify.proving.precision._POLISH_SECONDS", 0.5)


def in_ulps(function, interval, ulps):
    return f'function = "{function}"; interval = {interval}; error = "ulp"; ulps = {ulps}'


@pytest.mark.campaign
def test_fdlibms_sine_is_within_an_ulp_on_every_double(tmp_path):
    """The coefficients are fdlibm's. Sampling finds 0.716 ulp, so no proof may be below that."""
    found = audit(tmp_path, SINE, in_ulps("sin(x)", '["-pi/4", "pi/4"]', 1))
    assert found.verdict == "holds"
    assert 0.716 < found.proved_ulps <= 1


@pytest.mark.campaign
def test_and_not_within_six_tenths_by_pythons_own_doubles(tmp_path):
    found = audit(tmp_path, SINE, in_ulps("sin(x)", '["-pi/4", "pi/4"]', 0.6), UNFUSED)
    x, total = float(found.worst_input), 0.0
    for c in SINE.partition("{")[2].partition("}")[0].split(",")[::-1]:
        total = float(c) + x * x * total
    assert found.verdict == "fails"
    assert abs(x + x * x * x * total - mpmath.sin(x)) * 2**53 > 0.6


@pytest.mark.skipif(not fusing_flags(), reason="needs FMA")
@pytest.mark.parametrize("kind", only_quick([0], ["double", "float"]))
def test_a_claim_must_hold_under_contraction_unless_the_flags_settle_it(tmp_path, kind):
    """Adding a product and taking off its rounded value gives zero, but not by an FMA."""
    code = f"""{kind} f({kind} x) {{ volatile {kind} y = x, rounded = x * x;
        return y * y - rounded; }}"""
    claim = 'function = "0 * x"; error = "absolute"; bits = 90; interval = [1, 1.01]'
    found = audit(tmp_path, code, claim)
    assert found.verdict == "fails"
    assert "contracts products and sums" in found.notes[-1]
    assert audit(tmp_path, code, claim, UNFUSED).verdict == "holds"


PROVED = {
    "subnormals": (
        "double f(double x) { return x / 3; }",
        in_ulps("x / 3", "[-1e-300, 1e300]", 0.501),
    ),
    "a scaling by 2^k through the bits": (
        """double f(double x) { int k = (int)floor(x); double r = x - k;
        double y = 1 + r * (0.6565 + r * 0.3434);
        union { double v; u32 half[2]; } u = {y}; u.half[1] += (u32)k << 20; return u.v; }""",
        'function = "2^x"; bits = 8; interval = [-3, 3]',
    ),
    "a root by Newton's steps": (
        """double f(double x) { u64 i; memcpy(&i, &x, 8); i = 0x5fe6eb50c7b537a9 - (i >> 1);
        double y; memcpy(&y, &i, 8);
        for (int k = 0; k < 4; k++) y = y * (1.5 - 0.5 * x * y * y);
        return y; }""",
        'function = "1 / sqrt(x)"; bits = 51; interval = [1, 4]',
    ),
    "a formula in two inputs": (
        "double f(double a, double b) { return sqrt(a * a + b * b); }",
        'function = "sqrt(a^2 + b^2)"; bits = 51.9; [inputs]; a = [1e-99, 1e99]; b = [1e-99, 1e99]',
    ),
    "shapes": (
        "double f(double x) { return x + x * (x * x) / 6; }",
        'function = "sinh(x)"; bits = 6; interval = [-1, 1]; shape = "odd"; range = [-1.2, 1.2]',
    ),
    "a monotone one": (
        "double f(double x) { return 1 + x * (1 + x * (0.5 + x / 6)); }",
        'function = "exp(x)"; bits = 5; interval = [0, 1]; shape = "increasing"; exact_at = [0]',
    ),
}


@pytest.mark.parametrize("name", only_quick([0, 1], PROVED))
def test_a_claim_about_doubles_is_proved(tmp_path, name):
    found = audit(tmp_path, *PROVED[name])
    assert found.verdict == "holds", found
    assert found.method == "proved"


@needs("rustc")
def test_rust_is_proved_in_doubles_and_saturates_its_conversions(tmp_path):
    code = "pub fn f(x: f64) -> u8 { (x.abs().max(2.0) * 0.5) as u8 }"
    claim = in_ulps("min(max(abs(x), 2) / 2, 255)", "[-1e9, 1e9]", 1.01)
    assert audit(tmp_path, code, claim, file="f.rs").verdict == "holds"


@pytest.mark.parametrize(
    ("code", "interval", "cause"),
    only_quick(
        [0, 1],
        [
            ("double f(double x) { return x * 0x1p30 / 0x1p30; }", "[1, 1e300]", "infinity"),
            ("double f(double x) { return (int)x + (x - floor(x)); }", '[1, "2^31"]', "outside"),
        ],
    ),
)
def test_a_float_that_leaves_its_range_fails(tmp_path, code, interval, cause):
    found = audit(tmp_path, code, in_ulps("x", interval, 2))
    assert found.verdict == "fails"
    assert cause in found.finding


@pytest.mark.parametrize(
    ("code", "c", "obstacle"),
    only_quick(
        [0, 2],
        [
            ("double f(double x) { return x * 1.5; }", 'flags = ["-ffast-math"]', "-ffast-math"),
            ("double f(double x) { return exp(log(x)) * 1.5; }", "", "log, whose source"),
            (
                "double fabs(double x) { return 0; }\ndouble f(double x) { return fabs(x) * 1.5; }",
                "",
                "fabs of the code's own",
            ),
        ],
    ),
)
def test_floating_point_that_is_not_fixed_by_its_text_is_undecided(tmp_path, code, c, obstacle):
    found = audit(tmp_path, code, in_ulps("1.5 * x", "[1, 2]", 100), c)
    assert found.verdict == "undecided"
    assert obstacle in found.obstacle


def test_a_function_with_a_name_of_the_c_library_is_the_one_that_is_audited(tmp_path):
    code = "float fabsf(float x) { return x; }"
    path = contract(tmp_path, code, in_ulps("abs(x)", "[-1.001, -1]", 1), 'symbol = "fabsf"')
    assert galactics.audit(path).verdict == "fails"


# At this one input, a build can give what no reading of the text as IEEE 754's gives.
RARE = "1.25 + 0x1p-50"
OPEN = {
    "the sign of a NaN": "signbit(sqrt(1 - x)) != 0",
    "a NaN that clang works out": "copysign(1, 0.0 / 0.0) < 0",
    "a signalling NaN": "isnan(fmin(real(0x7ff0000000000001), x))",
    "the greater of two zeros": f"signbit(fmax(x - ({RARE}), -0.0)) != 0",
    "a half that is fused": "x * 0x1p-1073 / 2 + 0x1p-1074 != 0x3p-1074",
    "a float's product in a double": "(float)(double)((float)x * 0.1f) - 0.125f != 0",
    "a product that is narrowed": "(float)((double)(float)x * (double)0.1f) - 0.125f != 0",
    "a scaling by one": "ldexp(x * 0.1, 0) - ROUNDED != 0",
}


@pytest.mark.parametrize("name", OPEN)
def test_no_proof_rests_on_what_builds_differ_in(tmp_path, name):
    code = f"""static double real(u64 w) {{ double x; memcpy(&x, &w, 8); return x; }}
        #define ROUNDED {(1.25 + 2**-50) * 0.1!r}
        int f(double x) {{ return x == {RARE} && ({OPEN[name]}); }}"""
    (tmp_path / "f.c").write_text(HEAD + code)
    keys = {"function": "0", "interval": [1.25, "1.25 + 2^-48"], "error": "absolute", "bits": 1}
    done = attempt(tmp_path / "f.c", "f", [DOUBLE], IntegerType(32, True), keys)
    assert done.bound.enclosure.verdict(1) != "holds"


def test_the_sign_that_clang_gives_a_constant_is_not_trusted(tmp_path):
    code = f"double f(double x) {{ return x == {RARE} && signbit(0.0 / 0.0) ? 0 : x; }}"
    found = audit(tmp_path, code, in_ulps("x", "[1, 2]", 1))
    assert (found.verdict, found.obstacle) == ("undecided", "f.c:7: signbit of a constant")
    code = "double f(double x) { return signbit(x) ? 0 : x; }"
    assert audit(tmp_path, code, in_ulps("x", "[1, 2]", 1)).method == "proved"


def test_code_that_asks_for_fma_is_undecided_until_the_flags_say(tmp_path):
    code = "double f(double x) {\n#ifdef FP_FAST_FMA\nreturn x + 1;\n#endif\nreturn x; }"
    claim = in_ulps("x", "[1, 2]", 1)
    assert "whether there is FMA" in audit(tmp_path, code, claim).obstacle


def test_half_an_ulp_holds_of_one_rounding(tmp_path):
    claim = 'function = "a * b"; error = "ulp"; ulps = 0.5; [inputs]; a = [0, 1e9]; b = [-1, 1]'
    found = audit(tmp_path, "double f(double a, double b) { return a * b; }", claim)
    assert found.verdict == "holds"
    assert found.proved_ulps == 0.5


def test_exact_at_zero_covers_both_zeros(tmp_path):
    code = "double f(double x) { return signbit(x) ? x + 1e-9 : x; }"
    claim = 'function = "x"; error = "absolute"; bits = 9; interval = [-1, 1]; exact_at = [0]'
    assert audit(tmp_path, code, claim).finding == "it gives 1e-09 at -0.0, and not 0"
