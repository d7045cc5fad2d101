import math
import random
from fractions import Fraction

import mpmath
import pytest
from support import ROOT, cli, cli_json, write_claim

import galactics
from galactics.verify.bounds import balls

FUNCTIONS = {
    **{
        name: getattr(mpmath, name)
        for name in ("exp", "expm1", "log", "log1p", "sqrt", "erf", "erfc")
    },
    **{name: getattr(mpmath, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{
        name: getattr(mpmath, name)
        for name in ("asin", "acos", "atan", "asinh", "atanh", "sech", "cot")
    },
    "log2": lambda x: mpmath.log(x, 2),
    "exp2": lambda x: 2**x,
    "abs": abs,
    "acosh": mpmath.acosh,
}


def audit(tmp_path, function, interval, coefficients, error="absolute", bits=10):
    keys = {"function": function, "interval": interval, "coefficients": coefficients}
    return galactics.audit(write_claim(tmp_path / "claim.toml", error=error, bits=bits, **keys))


@pytest.mark.parametrize(
    ("name", "verdict", "bits", "near"),
    [
        ("falcon-expm", "holds", 51.05, 0.1034),
        ("galactics-exp-40", "holds", 43.19, -2407),
        ("galactics-exp-48", "holds", 53.38, -2107),
        ("galactics-exp-40-complement", "fails", 36.57, -1),
        ("galactics-cosh-48", "fails", -2.60, 5534960),
    ],
)
def test_published_claims_get_the_independently_computed_answers(name, verdict, bits, near):
    found = galactics.audit(ROOT / "examples" / f"{name}.toml")
    assert found.verdict == verdict
    assert found.proved_bits <= found.attained_bits <= found.proved_bits + 0.01
    assert found.proved_bits == pytest.approx(bits, abs=0.01)
    assert float(found.worst_input) == pytest.approx(near, rel=0.02)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", FUNCTIONS)
def test_enclosure_holds_what_dense_sampling_finds(tmp_path, name, seed):
    draw = random.Random(f"{name} {seed}")
    a, b = Fraction(draw.randint(1, 30), 64), Fraction(draw.randint(10, 30), 64) + (name == "acosh")
    error = draw.choice(["absolute", "relative", "complement"])
    sign = -1 if name == "abs" else 1

    def f(x):
        return (
            9
            + FUNCTIONS[name](a.numerator * x * x / a.denominator + sign * mpmath.mpf(float(b)))
            * (x + 1) ** 0.5
        )

    fit = mpmath.chebyfit(f, [0, 1], draw.randint(1, 12))[::-1]
    coefficients = [Fraction(int(c * 2**40), 2**40) for c in fit]
    text = f"9 + {name}({a} * x^2 + {sign * b}) * (x + 1)^0.5"
    found = audit(tmp_path, text, [0, 1], list(map(str, coefficients)), error)

    def bits(x):
        value = mpmath.polyval(
            [mpmath.mpf(c.numerator) / c.denominator for c in coefficients[::-1]], x
        )
        weight = {"absolute": 1, "relative": f(x), "complement": 1 - f(x)}[error]
        return float(-mpmath.log(abs((value - f(x)) / weight), 2))

    assert found.proved_bits <= min(bits(mpmath.mpf(k) / 400) for k in range(401))
    assert bits(mpmath.mpf(found.worst_input)) == pytest.approx(found.attained_bits, abs=0.0011)
    assert found.attained_bits - found.proved_bits <= 0.01


@pytest.mark.parametrize(
    ("function", "interval", "error", "coefficients", "worst"),
    [
        (
            "sin(x)",
            ["-1/2", "pi/4"],
            "relative",
            [0, 1],
            lambda: mpmath.pi / 4 / mpmath.sin(mpmath.pi / 4) - 1,
        ),
        ("expm1(x)/x", [-1, 1], "absolute", [1, "1/2"], lambda: mpmath.e - 2.5),
        ("exp(x)", [-1, 0], "complement", [1, 1], lambda: 1 / (mpmath.e - 1)),
        ("cos(x)", [-1, 1], "complement", [1, 0, -0.5], lambda: 0.5 / (1 - mpmath.cos(1)) - 1),
        ("log(x)", [1, 1.5], "relative", [-1, 1], lambda: 0.5 / mpmath.log(1.5) - 1),
        ("sin(x-0.1)/(x-0.1)", [0, 1], "absolute", [1], lambda: 1 - mpmath.sinc(0.9)),
        ("sqrt(x-0.1)", [0.1, 1.1], "absolute", [-0.1, 1], lambda: 0.25),
        ("abs(x-1/3)", [0, 1], "absolute", [0.9], lambda: 0.9),
        ("exp(-x)", [0, 2000], "relative", [1], lambda: mpmath.exp(2000)),
        ("1 + exp(-1e40*(x-0.3141)^2)", [0, 1], "absolute", [1], lambda: 1),
        ("1 + 1e-3/(1+1e40*(x-pi/4)^2)", [0, 1], "absolute", [1], lambda: 1e-3),
    ],
)
def test_singularities_kinks_and_spikes(tmp_path, function, interval, error, coefficients, worst):
    found = audit(tmp_path, function, interval, coefficients, error)
    assert (
        found.proved_bits
        <= -mpmath.log(worst(), 2)
        <= found.attained_bits
        <= found.proved_bits + 0.01
    )


@pytest.mark.parametrize(("bits", "verdict"), [("43.1894", "holds"), ("43.19", "fails")])
def test_a_claim_closer_than_the_tolerance_is_still_settled(tmp_path, bits, verdict):
    text = (
        (ROOT / "examples/galactics-exp-40.toml").read_text().replace("bits = 40", f"bits = {bits}")
    )
    (tmp_path / "claim.toml").write_text(text)
    assert galactics.audit(tmp_path / "claim.toml").verdict == verdict


def test_no_error_is_null_and_a_tie_is_undecided(tmp_path):
    assert audit(tmp_path, "x^2/3 - x", [0, 1], [0, -1, "1/3"]).to_json()["proved_bits"] is None
    claim = write_claim(
        tmp_path / "tie.toml",
        function="sin(x) / 2",
        interval=[0, 2],
        error="absolute",
        bits=1,
        coefficients=[0],
    )
    status, result = cli_json("audit", claim)
    assert (status, result["verdict"]) == (3, "undecided")


@pytest.mark.parametrize(
    ("function", "interval", "error", "cause"),
    [
        ("1/(x-0.3)", [0, 1], "absolute", "pole.* x = 0.3"),
        ("tan(x)", [0, 2], "absolute", "pole.* x = 1.5707"),
        ("sqrt(x)", [-1, 1], "absolute", "undefined"),
        ("exp(exp(exp(x)))", [0, 100], "absolute", "overflows"),
        ("sin(x)", [3, 4], "relative", "zero at x = 3.14159"),
        ("exp(x)", [-1, 1], "complement", "is 1 at x = 0"),
        ("0", [0, 1], "relative", "undefined"),
        ("exp(x)", [1, 0], "relative", "reversed"),
        ("exp(x)", [0, "x"], "relative", "must be a number"),
        ("exp(x)", [0, 1], "relatif", "error"),
    ],
)
def test_ill_posed_claims_name_the_cause(tmp_path, function, interval, error, cause):
    with pytest.raises(galactics.BadInput, match=cause):
        audit(tmp_path, function, interval, [2], error)


def test_a_claim_saved_on_windows_reads_the_same(tmp_path):
    source = ROOT / "examples/falcon-expm.toml"
    (tmp_path / "claim.toml").write_bytes(
        source.read_text().replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert galactics.audit(tmp_path / "claim.toml") == galactics.audit(source)
    (tmp_path / "claim.toml").write_bytes(source.read_text().encode("utf-16"))
    with pytest.raises(galactics.BadInput, match="UTF-8"):
        galactics.audit(tmp_path / "claim.toml")


def test_report_is_one_page_with_the_verdict_and_the_curve(tmp_path):
    page = tmp_path / "report.html"
    done = cli("audit", ROOT / "examples/galactics-cosh-48.toml", "--report", page)
    text = page.read_text()
    assert (done.returncode, done.stdout.split()[-1]) == (1, "fails")
    assert all(part in text for part in ('class="fails"', "<svg", "5534960", "claimed: 2^-48"))
    assert "src=" not in text
    page.write_text("mine")
    assert cli("audit", ROOT / "examples/falcon-expm.toml", "--report", page).returncode == 2
    assert page.read_text() == "mine"


@pytest.mark.parametrize("k", range(5))
def test_direct_cosh_polynomials_hold(k):
    found = galactics.audit(ROOT / f"generated/direct_cosh/bliss{k}.toml")
    assert (found.verdict, found.claimed_bits) == ("holds", 48)


@pytest.mark.parametrize("end", [10_000, 10**9])
def test_a_function_that_is_only_tiny_is_not_called_zero(tmp_path, end):
    found = audit(tmp_path, "exp(-x)", [0, end], [1, -1], "relative")
    truth = -mpmath.log((end - 1) * mpmath.exp(end) + 1, 2)
    assert (found.verdict, float(found.worst_input)) == ("fails", end)
    assert found.proved_bits <= truth <= found.attained_bits <= found.proved_bits + 0.01


@pytest.mark.parametrize(
    ("function", "interval", "largest"),
    [
        ("sqrt(x^2 - 2)", ["sqrt(2)", 2], mpmath.sqrt(2)),
        ("sqrt(3 - x^2)", [1, "sqrt(3)"], mpmath.sqrt(2)),
        ("sqrt(x - x^2)", [0, 1], 0.5),
        ("sqrt(sin(pi * x))", [0, 1], 1),
        ("acos(x / pi)", [0, "pi"], mpmath.pi / 2),
        ("(x - log(2))^1.5", ["log(2)", "log(2) + 1"], 1),
    ],
)
def test_a_domain_may_end_where_the_interval_does(tmp_path, function, interval, largest):
    found = audit(tmp_path, f"({function}) / 4", interval, [0], bits=1)
    assert found.proved_bits <= 2 - mpmath.log(largest, 2) <= found.proved_bits + 0.01


@pytest.mark.parametrize(
    ("function", "interval"),
    [("sqrt(x^2 - 2)", ["1.4142135623730950488", 2]), ("sqrt(x - 2^-300)", [0, 1])],
)
def test_a_domain_that_ends_just_inside_the_interval_is_refused(tmp_path, function, interval):
    with pytest.raises(galactics.BadInput, match="undefined"):
        audit(tmp_path, function, interval, [0])


@pytest.mark.parametrize("start", [2**60, 2**200])
def test_working_precision_follows_the_interval(tmp_path, start):
    with mpmath.workprec(6000):
        local = mpmath.chebyfit(lambda t: mpmath.sin(start + t), [0, 1], 10)
        fit = [Fraction(int(c * 2**80), 2**80) for c in reversed(local)]
    shifted = [
        sum(c * math.comb(n, k) * (-start) ** (n - k) for n, c in enumerate(fit) if n >= k)
        for k in range(10)
    ]
    found = audit(
        tmp_path, "sin(x)", [str(start), str(start + 1)], list(map(str, shifted)), bits=35
    )
    t = Fraction(found.worst_input) - start
    error = mpmath.mpmathify(sum(c * t**n for n, c in enumerate(fit))) - mpmath.sin(
        start + mpmath.mpmathify(t)
    )
    assert found.verdict == "holds"
    assert found.proved_bits <= -mpmath.log(abs(error), 2) <= found.proved_bits + 0.01


@pytest.mark.parametrize("offset", [0, 2**-45, -(2**-45), 2**-200, -(2**-200)])
@pytest.mark.parametrize("thousandths", [-7000, 0, 1, 40_000, 51_053, 10**11])
def test_printed_bits_are_rounded_outward(thousandths, offset):
    rings, truth = balls.arithmetic(), Fraction(thousandths, 1000) + Fraction(offset)
    error = rings.ball(2) ** rings.ball(-truth)
    assert truth <= Fraction(repr(balls.bits_above(error))) <= truth + Fraction(1, 1000)
    lower = Fraction(repr(balls.bits_below(1 + offset, -thousandths)))
    assert -0.0011 <= float(lower - thousandths) <= -mpmath.log(1 + offset, 2)
