"""Shapes, exact values, and routines that iterate."""

import math

import pytest
from contracts import ANY_WORD, audit, contract, exactly, verdicts
from support import only_quick

import galactics
from galactics.verify.proving.monotone import Steps

LINES = """static const u32 start[] = {65402, 77777, 92493, 109993};
static const u32 slope[] = {49599, 58984, 70144, 84016};
u32 f(u32 x) { return start[x >> 14] + ((x & 0x3FFF) * slope[x >> 14] >> 16); }"""
STAIRS = """static const u64 start[] = {0, 1ULL << 40, (2ULL << 40) - SEAM, 3ULL << 40};
u64 f(u64 x) { return start[x >> 62] + (x << 2 >> 24); }"""
SINE = 'function = "sin(x)"; error = "absolute"; bits = 16; interval = ["-2^60", "2^60"]'
Q62 = 'input_scale = "2^-62"; output_scale = "2^-62"'


def test_every_step_down_is_listed_beside_the_bits_and_the_wrong_end(tmp_path):
    claim = 'function = "2^x"; interval = [0, 65535]; bits = 8; exact_at = [0]'
    scales = 'input_scale = "2^-16"; output_scale = "2^-16"'
    found = audit(tmp_path, LINES, claim + '; shape = ["increasing", "positive"]', scales)
    assert verdicts(found) == {
        **{"error": "holds", "positive": "holds"},
        **{"increasing": "fails", "exact_at": "fails"},
    }
    steps = tuple((str(x - 1), str(x)) for x in (16384, 32768, 49152))
    assert found.properties[2].counterexamples == steps
    assert found.properties[3].detail == "it gives 65402 at 0, and not 65536"
    assert found.attained_bits == 8.63


@pytest.mark.parametrize(("seam", "verdict"), [(1, "holds"), (2, "fails")])
def test_the_seams_of_two_to_the_64_inputs_are_checked(tmp_path, seam, verdict):
    claim = f'function = "x"; error = "absolute"; bits = 30; interval = {ANY_WORD}'
    c = f'input_scale = "2^-64"; output_scale = "2^-42"; defines.SEAM = {seam}'
    found = audit(tmp_path, STAIRS, claim + '; shape = "increasing"; exact_at = [0.25]', c)
    assert found.verdict == verdict
    pairs = ((str(2**63 - 1), str(2**63)),) * (verdict == "fails")
    assert found.properties[1].counterexamples == pairs


FLAT = {
    "by Horner's rule": (
        """u64 f(u64 x) { u64 y = (1ULL << 60) / 6;
        for (int k = 2; k >= 0; k--) y = (1ULL << 60) / (k + !k) + ((u128)y * x >> 64);
        return y >> 20; }""",
        "exp(x)",
        "increasing",
    ),
    "from the upper bits alone": (
        """u64 f(u64 x) { u64 z = x >> 44, y = (1ULL << 40) - (z << 40 >> 22);
        return (1ULL << 40) - (y * z >> 21); }""",
        "1 - x / 2 + x^2 / 8",
        "decreasing",
    ),
}


@pytest.mark.campaign
@pytest.mark.parametrize("name", FLAT)
def test_a_result_that_mostly_stands_still_is_proved_monotone(tmp_path, name):
    code, function, shape = FLAT[name]
    claim = f'function = "{function}"; bits = 5; interval = {ANY_WORD}; shape = "{shape}"'
    found = audit(tmp_path, code, claim, 'input_scale = "2^-64"; output_scale = "2^-40"')
    assert found.verdict == "holds"
    assert found.properties[1].method == "proved"


WOBBLE = "u64 f(u64 x) { return (x >> 20) - (x / 3 >> 20); }"


def test_two_roundings_that_pull_apart_are_refuted_with_neighbours(tmp_path):
    claim = f'function = "x / 3 / 2^19"; error = "ulp"; ulps = 2; interval = {ANY_WORD}'
    code = WOBBLE.replace("x / 3", "(x + 5) / 3")
    found = audit(tmp_path, code, claim + '; shape = "increasing"')
    low, high = map(int, found.properties[1].counterexamples[0])
    assert high == low + 1
    assert (low >> 20) - ((low + 5) // 3 >> 20) > (high >> 20) - ((high + 5) // 3 >> 20)


def test_a_false_proof_of_a_shape_is_caught_by_the_run_beside_it(tmp_path, monkeypatch):
    monkeypatch.setattr(Steps, "of", lambda *_: (0, 0))
    claim = exactly("mod(x, 1000)", f"interval = {ANY_WORD}", 'shape = "increasing"')
    found = audit(tmp_path, "u64 f(u64 x) { return x % 1000; }", claim)
    assert found.verdict == "fails"
    assert "worse than what was proved" in found.obstacle


def test_a_sine_by_its_size_is_odd_and_one_that_rounds_down_is_not(tmp_path):
    by_size = """int64_t f(int64_t x) { u64 s = x >> 63, a = (((u64)x ^ s) - s) << 2;
        u64 square = (u128)a * a >> 64, y = (a - (u64)((u128)square * a >> 64) / 6) >> 2;
        return (y ^ s) - s; }"""
    assert audit(tmp_path, by_size, SINE + '; shape = "odd"', Q62).verdict == "holds"
    signed = """int64_t f(int64_t x) { int64_t square = (__int128)x * x >> 62;
        return x - (int64_t)((__int128)square * x >> 62) / 6; }"""
    found = audit(tmp_path, signed, SINE + '; shape = "odd"', Q62)
    assert verdicts(found) == {"error": "holds", "odd": "fails"}
    assert sum(map(int, found.properties[1].counterexamples[0])) == 0


@pytest.mark.parametrize(
    ("code", "function", "scale", "wanted"),
    only_quick(
        [0, 1],
        [
            ("int8_t f(int8_t x) { return x / 2; }", "-x / 2", -1, {"decreasing", "odd"}),
            (
                "uint8_t f(int8_t x) { return x < 0 ? -x : x; }",
                "abs(x)",
                1,
                {"even", "nonnegative"},
            ),
            (
                "uint8_t f(int8_t x) { return x ? 128 : 0; }",
                "128 * min(abs(x), 1)",
                1,
                {"even", "nonnegative"},
            ),
            (
                "int f(int8_t x) { return x - 128; }",
                "128 - x",
                -1,
                {"decreasing", "nonnegative", "positive"},
            ),
        ],
    ),
)
def test_each_shape_is_of_the_value_and_is_checked_on_every_input(
    tmp_path, code, function, scale, wanted
):
    shapes = ["increasing", "decreasing", "odd", "even", "nonnegative", "positive"]
    claim = f'function = "{function}"; error = "ulp"; ulps = 1; interval = [-128, 127]'
    found = audit(tmp_path, code, f"{claim}; shape = {shapes}", f"output_scale = {scale}")
    assert {name for name in shapes if verdicts(found)[name] == "holds"} == wanted
    assert "undecided" not in verdicts(found).values()


ROOT_BY_BITS = """WORD f(WORD n) { WORD r = 0;
    for (WORD b = (WORD)1 << (8 * sizeof n - 2); b; b >>= 2)
        if (n >= r + b) { n -= r + b; r = (r >> 1) + b; } else r >>= 1;
    return r; }"""
ANGLES = ", ".join(str(round(math.atan(2**-k) * 2**30)) for k in range(24))
CORDIC = f"""int32_t f(int16_t a) {{ static const int32_t angles[] = {{{ANGLES}}};
    int32_t z = a * 32768, x = 652032874, y = 0;
    for (int k = 0; k < 24; k++) {{ int32_t s = z < 0 ? -1 : 1, old = x;
        x -= s * (y >> k); y += s * (old >> k); z -= s * angles[k]; }}
    return y; }}"""


@pytest.mark.campaign
def test_a_root_by_bits_is_run_where_it_can_be_and_else_its_loop_is_named(tmp_path):
    claim = exactly("floor(sqrt(x))", "interval = [0, 65535]", 'shape = "increasing"')
    found = audit(tmp_path, ROOT_BY_BITS, claim, 'defines.WORD = "uint16_t"')
    assert found.verdict == "holds"
    assert found.inputs == 65536
    claim = f'function = "sqrt(x)"; error = "ulp"; ulps = 1; interval = {ANY_WORD}'
    path = contract(tmp_path, ROOT_BY_BITS, claim, 'defines.WORD = "u64"')
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("galactics.pipeline.claims.attempt.FULL_EFFORT", 3000)
        found = galactics.audit(path)
    assert found.verdict == "undecided"
    assert found.obstacle.startswith("f.c:9: a choice that depends on the input, in each of 3")


@pytest.mark.campaign
def test_cordic_is_run_on_every_angle(tmp_path):
    claim = 'function = "sin(x)"; error = "absolute"; bits = 22; interval = [-32768, 32767]'
    found = audit(tmp_path, CORDIC, claim, 'input_scale = "2^-15"; output_scale = "2^-30"')
    assert found.verdict == "holds"
    assert found.inputs == 65536


def test_newtons_steps_correct_the_rounding_of_a_short_first_guess(tmp_path):
    """That guess has 12 bits, so a proof that counted its rounding twice would end near 9."""
    code = """u64 f(u64 x) { u64 y = (0xBA82000000000000 - x / 2) >> 50 << 50;
        for (int k = 0; k < 4; k++) y = (u128)y * ((1ULL << 63) - (u64)((u128)x * y >> 64)) >> 62;
        return y; }"""
    claim = 'function = "1 / x"; bits = 55; interval = ["2^63", "2^64 - 1"]'
    found = audit(tmp_path, code, claim, 'input_scale = "2^-64"; output_scale = "2^-62"')
    assert found.verdict == "holds"
    assert found.attained_bits - found.proved_bits < 0.5
