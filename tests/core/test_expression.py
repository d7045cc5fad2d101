from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_claim

import galactics
from galactics.core.numbers.expression import parse
from galactics.core.numbers.numeric import value_of


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3.2", Fraction(16, 5)),
        ("2^64", 2**64),
        ("2**64", 2**64),
        ("1e6", 10**6),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("0x10", 16),
        ("0x1e", 30),
        ("0xFFULL", 255),
        ("-0x7FFFFFFFFFFF4800u * 2^-63", Fraction(-0x7FFFFFFFFFFF4800, 2**63)),
        ("0x1.8p-3", Fraction(3, 16)),
        ("0x1.8p-3f", Fraction(3, 16)),
        ("0.1f", Fraction(13421773, 2**27)),
        (".5L", Fraction(1, 2)),
        ("1_000", 1000),
        ("\N{MINUS SIGN}1/512\N{NO-BREAK SPACE}", Fraction(-1, 512)),
    ],
)
def test_numbers_are_exact(text, value):
    node = parse(text)
    assert (node.op, node.value) == ("number", value)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_hex_floats_round_trip(value):
    assert value_of(parse(value.hex())) == Fraction(value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os')", "only numbers"),
        ("x.real", "only numbers"),
        ("9^9^9^9", "too large"),
        ("1e999999999", "too large"),
        ("(" * 9000 + "x" + ")" * 9000, "nested"),
        ("(" * 10_000 + "x" + ")" * 10_000, "too long"),
        ("-" * 9000 + "x", "nested"),
        ("x+" * 5000 + "x", "nested"),
        ("expo(x)", "did you mean exp"),
        ("y + 1", "unknown name 'y'"),
        ("2x", "malformed"),
        ("3,2", "comma"),
        ("010", "octal"),
        ("1/0", "divides by zero"),
        ("0^-1", "divides by zero"),
        ("nan", "not a finite number"),
        ("x\N{SUPERSCRIPT TWO}", "SUPERSCRIPT TWO"),
        ("", "empty"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_expressions_name_their_fault(text, cause):
    with pytest.raises(galactics.BadInput, match=cause):
        parse(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *(("round(5/2)", 3), ("round(-5/2)", -2), ("ceil(-5/2)", -2), ("floor(-5/2)", -3)),
        *(("mod(-1, 3329)", 3328), ("min(2, 1/2) + max(2, 1/2)", Fraction(5, 2))),
    ],
)
def test_roundings_of_numbers_are_numbers(text, value):
    assert parse(text).op == "number"
    assert parse(text).value == value


@pytest.mark.parametrize(
    ("function", "coefficients", "bits"),
    [("min(x, 1/2)", ["1/8", "1/2"], 3), ("floor(4 * x) / 4", ["-1/8", 1], 3)],
)
def test_a_polynomial_is_measured_against_a_kink_or_steps(tmp_path, function, coefficients, bits):
    keys = {"function": function, "interval": [0, 1], "error": "absolute", "bits": bits - 0.1}
    found = galactics.audit(write_claim(tmp_path / "claim.toml", coefficients=coefficients, **keys))
    assert found.verdict == "holds"
    assert found.proved_bits <= bits <= found.attained_bits < bits + 0.1


@given(st.text("x0123456789+-*/^(). epiabsnlog,'_[]", max_size=20))
def test_any_text_is_refused_or_prints_back_to_itself(text):
    try:
        node = parse(text)
    except galactics.BadInput:
        return
    if len(str(node)) < 1000:
        assert str(parse(str(parse(str(node))))) == str(parse(str(node)))


@pytest.mark.parametrize(
    ("security", "queries", "bits"),
    [(256, "2^64", 37), (256, "2^78", 44), (128, 2**64, 37), (257, "2^64", 38)],
)
def test_budget_of_known_cases(security, queries, bits):
    assert galactics.precision(security, queries).bits == bits


@given(st.integers(1, 1024), st.integers(1, 2**100))
def test_budget_is_the_least_precision_that_suffices(security, queries):
    bits = galactics.precision(security, queries).bits
    assert (
        Fraction(security, 4**bits)
        <= Fraction(1, 4 * queries)
        < Fraction(security, 4 ** (bits - 1))
    )
