import itertools
from fractions import Fraction

import mpmath
import pytest
from support import cli, cli_json

import galactics
from galactics.core.numbers.problem import Problem
from galactics.verify.bounds.optimality import most_bits

EXP = "exp(x/92450)", (-64082, 0)


@pytest.mark.parametrize(("degree", "width", "bits"), [(9, 35, 43.19), (11, 45, 53.38)])
def test_the_sobolev_method_reproduces_the_paper(degree, width, bits):
    found = galactics.approximate(
        *EXP, degree=degree, coefficient_bits=width, method="sobolev", fix={0: 1}
    )
    assert found.proved_bits == pytest.approx(bits, abs=0.005)
    assert found.coefficient_bits <= width


@pytest.mark.parametrize(("method", "degrees"), [("sobolev", [9, 11]), ("best", [8, 10])])
def test_degrees_are_found(method, degrees):
    found = [galactics.approximate(*EXP, bits=bits, method=method) for bits in (40, 48)]
    assert [each.degree for each in found] == degrees
    assert found[0].proved_bits >= 40
    assert found[1].proved_bits >= 48
    assert [each.lower_degree.ruled_out for each in found] == [method == "best"] * 2


# What Sollya 8.0's fpminimax reaches, and whether we must do better.
@pytest.mark.parametrize(
    ("problem", "degree", "width", "options", "sollya", "beaten"),
    [
        (EXP, 8, 35, {"fix": {0: 1}}, 39.83, True),
        (EXP, 8, 37, {"fix": {0: 1}}, 40.11, False),
        (EXP, 9, 30, {"fix": {0: 1}}, 38.31, True),
        (EXP, 9, 35, {"fix": {0: 1}}, 43.51, True),
        (EXP, 10, 40, {"fix": {0: 1}}, 47.88, True),
        (EXP, 10, 41, {"fix": {0: 1}}, 49.43, True),
        (EXP, 11, 45, {"fix": {0: 1}}, 53.75, True),
        (("cosh(x/92450)", (0, 5534960)), 82, 110, {"fix": {0: 1}, "parity": "even"}, 50.70, False),
        (("2^x", (0, 1)), 5, 16, {}, 22.45, True),
        (("sin(x)", (0, "pi/4")), 7, 24, {"parity": "odd"}, 27.81, True),
        (("log1p(x)", (0, 1)), 8, 20, {"error": "absolute"}, 24.89, True),
        (("1/cosh(x)", (0, 2)), 16, 32, {"parity": "even"}, 17.17, False),
    ],
)
def test_no_row_is_lost_to_sollya(problem, degree, width, options, sollya, beaten):
    found = galactics.approximate(*problem, degree=degree, coefficient_bits=width, **options)
    assert found.proved_bits >= sollya + (0.05 if beaten else -0.01)
    assert found.coefficient_bits <= width
    assert found.proved_bits <= found.minimax_bits


def test_direct_cosh_needs_degree_82():
    found = galactics.approximate("cosh(x/92450)", (0, 5534960), bits=48, parity="even")
    assert (found.degree, found.lower_degree.ruled_out) == (82, True)
    assert all(term.power % 2 == 0 for term in found.coefficients)


def test_tiny_case_matches_brute_force():
    points = [k / 64 for k in range(65)]
    values = sorted({m / 2**e for m in range(8) for e in range(6) if m / 2**e < 2})
    best = min(
        max(abs(a + b * x + c * x * x - 2.718281828459045**x) for x in points)
        for a, b, c in itertools.product(values, repeat=3)
    )
    found = galactics.approximate("exp(x)", (0, 1), degree=2, coefficient_bits=3, error="absolute")
    assert found.proved_bits == pytest.approx(float(-mpmath.log(best, 2)), abs=0.01)


@pytest.mark.parametrize(
    ("function", "interval", "degree", "error", "minimax"),
    [
        ("x^5", (-1, 1), 4, "absolute", 2**-4),  # Chebyshev
        ("abs(x)", (-1, 1), 6, "absolute", 0.2755743724 / 6),  # Varga and Carpenter
        ("sqrt(x)", (0, 1), 6, "absolute", 0.2789675 / 12),
        ("cos(3*x)", (-1, 1), 9, "absolute", 2 * mpmath.besselj(10, 3)),
        ("expm1(x)/x", ("-1/256", "1/256"), 3, "relative", 2.0**-32 / 120 / 8),
    ],
)
def test_awkward_problems_come_close_to_their_known_minimax(
    function, interval, degree, error, minimax
):
    found = galactics.approximate(function, interval, degree=degree, error=error)
    assert found.minimax_bits == pytest.approx(float(-mpmath.log(minimax, 2)), abs=0.01)
    assert found.minimax_bits - 0.07 <= found.proved_bits <= found.minimax_bits


@pytest.mark.campaign
def test_a_fast_oscillation_at_degree_80():
    found = galactics.approximate("sin(x^2)", (0, 10), degree=80, error="absolute")
    assert 11 < found.minimax_bits - 0.07 <= found.proved_bits


@pytest.mark.parametrize(
    ("function", "exact"), [("0", [0, 0, 0, 0, 0]), ("x^2 - x", [0, -1, 1, 0, 0])]
)
def test_a_polynomial_is_its_own_approximation(function, exact):
    found = galactics.approximate(function, (-1, 1), degree=4, error="absolute")
    assert ([term.coefficient for term in found.coefficients], found.proved_bits) == (exact, None)


def test_complement_error_fixes_the_constant_term():
    found = galactics.approximate(*EXP, bits=45, error="complement")
    assert found.coefficients[0].coefficient == 1
    for x in map(mpmath.mpf, (-1, "-1e-9", -30000, -64082)):
        value = sum(
            term.mantissa * mpmath.mpf(2) ** term.exponent * x**term.power
            for term in found.coefficients
        )
        assert abs(value - mpmath.exp(x / 92450)) < -mpmath.expm1(x / 92450) / 2**45


def test_the_lower_bound_is_true_for_any_points_and_refuses_points_outside():
    problem = Problem.parse("x^2", ("-1", "1"), "absolute")
    signs = (1, -1, 1)

    def bound(*points):
        return most_bits(problem, (0, 1), (), list(zip(map(Fraction, points), signs, strict=True)))

    assert bound(-1, 0, 1) == 1
    assert bound(-1, "1/3", "1/2") > 1
    assert bound(-4, 0, 4) is None


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("log(x) --interval 1 3/2 --degree 3", 2, "log(x) is zero at x = 1"),
        ("sin(x) --interval 3 4 --degree 3", 2, "zero at x = 3.14159"),
        ("exp(x) --interval 0 1", 2, "either bits or a degree"),
        ("exp(x) --interval 0 1 --degree 999", 2, "from 0 to 128"),
        ("exp(x) --interval 0 1 --degree 3 --fix 1=1/3", 2, "power of two"),
        ("exp(x) --interval 0 1 --degree 3 --bitz 4", 2, "--bitz"),
        pytest.param(
            "exp(x) --interval 0 1 --bits 40 --coefficient-bits 4",
            1,
            "wider coefficients",
            marks=pytest.mark.campaign,
        ),
        ("exp(x) --interval 0 1 --bits 20 --out x", 2, "--input"),
    ],
)
def test_hopeless_requests_name_the_cause(arguments, status, cause):
    done = cli("approx", *arguments.split())
    assert (done.returncode, cause in done.stderr) == (status, True), done.stderr


def test_negative_words_claims_and_sweeps_on_the_command_line(tmp_path):
    arguments = ["-x*exp(x)+2", "--interval", "-1/512", "1/512", "--bits", 30, "--sweep"]
    status, result = cli_json(
        "approx", *arguments, "--out", tmp_path, "--claim", tmp_path / "c.toml"
    )
    assert (status, result["degree"]) == (0, 2)
    assert set(result["coefficients"][0]) == {"power", "mantissa", "exponent"}
    assert galactics.audit(tmp_path / "c.toml").proved_bits == result["proved_bits"]
    assert {point["degree"] for point in result["sweep"]} == {0, 1, 2, 3, 4}
    assert "<svg" in (tmp_path / "sweep.svg").read_text()
