"""The helpers that judge generated functions, tried on mocks whose faults and costs are known."""

import math

import pytest
from call_cost import cost, spread
from every_input import CASES, Q15, Q16, Q31, check, inputs_of
from support import needs

AROUND_ZERO = range(-200_000, 200_000)


def mock(folder, formula, fault="", format=Q16):
    """Write an f.c that rounds a formula in t correctly, and then may spoil the result y."""
    c_type, fraction = format.split(":Q")
    limit = c_type.removesuffix("_t").upper()
    (folder / "f.c").write_text(f"""
        #include <math.h>
        #include <stdint.h>
        {c_type} f({c_type} x) {{
            const double one = ldexp(1, {fraction}), t = x / one;
            {c_type} y = rint(fmax(fmin(({formula}) * one, {limit}_MAX), {limit}_MIN));
            {fault};
            return y;
        }}""")
    return folder


def test_there_is_a_case_for_each_function_in_each_format():
    assert len({str(case) for case in CASES}) == 33
    assert {len(case.inputs) for case in CASES} == {2**15, 2**16, 2**31, 2**32}


def test_an_interval_holds_its_ends_unless_the_format_cannot():
    assert inputs_of(Q15, ("-1/3", "1/2")) == range(-10922, 16385)
    assert inputs_of(Q15, ("0", "1")) == range(32768)


@pytest.mark.parametrize(
    ("function", "formula", "format", "inputs", "shape"),
    [
        ("sin", "sin(t)", Q15, inputs_of(Q15), {"odd", "nondecreasing"}),
        ("cos", "cos(t)", Q16, AROUND_ZERO, {"even"}),
        ("1/x", "1 / t", Q16, AROUND_ZERO, {"odd"}),
        # No pair tells against oddness here, since every output up to 0 is saturated.
        ("log2", "log2(fmax(t, 0))", Q16, AROUND_ZERO, {"nondecreasing", "odd"}),
        ("sqrt", "sqrt(fmax(t, 0))", Q31, AROUND_ZERO, {"nondecreasing", "nonnegative"}),
    ],
)
def test_correct_rounding_is_half_an_ulp_off(tmp_path, function, formula, format, inputs, shape):
    found = check(mock(tmp_path, formula, format=format), function, format, format, inputs)
    assert found.worst == pytest.approx(0.5, abs=2**-12)
    assert found.shape == shape
    assert found.count == len(inputs)


@pytest.mark.parametrize(
    ("x", "inputs"),
    [
        (123_457, AROUND_ZERO),
        (-(2**31), range(-(2**31), -(2**31) + 5000)),
        (2**31 - 1, range(2**31 - 5000, 2**31)),
    ],
)
def test_one_output_that_is_off_by_two_is_found(tmp_path, x, inputs):
    found = check(mock(tmp_path, "sin(t)", f"y += 2 * (x == {x})"), "sin", Q16, Q16, inputs)
    truth = math.sin(x / 2**16) * 2**16
    assert found.where == x
    assert found.worst == pytest.approx(round(truth) + 2 - truth)


@pytest.mark.parametrize("x", [700_001, 700 * 1024, 1 - 700 * 1024])
def test_one_step_down_is_found_within_a_block_or_between_two(tmp_path, x):
    folder = mock(tmp_path, "tanh(t)", f"y -= x == {x}")
    found = check(folder, "tanh", Q16, Q16, range(x - 3000, x + 3000))
    assert found.broken["nondecreasing"] == x


@pytest.mark.parametrize(
    ("function", "symmetry", "x"),
    [("atan", "odd", -54_321), ("atan", "odd", 0), ("cos", "even", 1)],
)
def test_one_output_that_breaks_a_symmetry_is_found(tmp_path, function, symmetry, x):
    folder = mock(tmp_path, f"{function}(t)", f"y += x == {x}")
    assert check(folder, function, Q16, Q16, AROUND_ZERO).broken[symmetry] == abs(x)


def test_one_negative_output_is_found(tmp_path):
    folder = mock(tmp_path, "exp(t)", "y -= x == -1000000")
    found = check(folder, "exp", Q16, Q16, range(-1_100_000, -900_000))
    assert found.broken["nonnegative"] == -1_000_000


def test_a_range_past_the_format_is_refused(tmp_path):
    with pytest.raises(ValueError, match="consecutive inputs"):
        check(tmp_path, "sin", Q15, Q15, range(32769))


@needs("arm-none-eabi-gcc")
def test_the_cost_counts_skipped_instructions_and_no_unused_code(tmp_path):
    lines = ["cmp r0, #0", "it lt", "neglt r0, r0", "cbz r0, 1f", "add.w r0, r0, #256", "1: bx lr"]
    (tmp_path / "f.c").write_text(f"""
        __attribute__((naked)) int f(int x) {{ __asm__("{"; ".join(lines)}"); }}
        int unused(int x) {{ return x * x; }}""")
    spent = cost([tmp_path / "f.c"], spread(range(-3, 4)))
    assert spent.least == 5
    assert spent.most == 6
    assert spent.size == 16  # fourteen, padded to a whole word
    assert spent.outputs[-3] == 259
