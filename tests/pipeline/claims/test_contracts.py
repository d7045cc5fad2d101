"""Exact contracts: several inputs, pointers, wide words, congruences and ranges."""

import hashlib

import pytest
from contracts import ANY_WORD, audit, contract, exactly, verdicts
from support import ROOT, needs, only_quick

import galactics
from galactics.verify.proving.conditions import Conditions, Ruling
from galactics.verify.running import screening

Q, P = 8380417, 1152921504606830593
MONTGOMERY = f"""int32_t f(int64_t a) {{
    const int32_t t = (int32_t)((u32)a * 58728449u);
    return (int32_t)((a - (int64_t)t * {Q}) >> 32); }}"""
BARRETT = f"""u64 f(u64 a, u64 b) {{
    const u128 whole = (u128)a * b;
    u64 r = (u64)whole - (u64)((whole >> 59) * (u64)(((u128)1 << 120) / {P}) >> 61) * {P};
    for (int i = 0; i < CORRECTIONS; i++) r -= {P} & -(u64)(r >= {P});
    return r; }}"""
RESIDUES = f"[inputs]; a = [0, {P - 1}]; b = [0, {P - 1}]"
WORDS = f"[inputs]; a = {ANY_WORD}; b = {ANY_WORD}"


def test_montgomery_reduction_leaves_its_range_at_the_last_input_alone(tmp_path):
    def claim(last):
        ends = f"[inputs]; a = [{-Q * 2**31}, {last}]"
        return exactly("a / 2^32", f"modulus = {Q}", f"range = [{1 - Q}, {Q - 1}]", ends)

    found = audit(tmp_path, MONTGOMERY, claim(Q * 2**31))
    assert verdicts(found) == {"error": "holds", "range": "fails"}
    assert found.worst_input == {"a": str(Q * 2**31)}
    assert f"gives {Q}" in found.finding
    found = audit(tmp_path, MONTGOMERY, claim(Q * 2**31 - 1))
    assert found.verdict == "holds"
    assert found.method == "proved"


def test_barrett_reduction_needs_its_corrections(tmp_path):
    claim = exactly(f"mod(a * b, {P})", RESIDUES)
    assert audit(tmp_path, BARRETT, claim, "defines = { CORRECTIONS = 2 }").verdict == "holds"
    found = audit(tmp_path, BARRETT, claim, 'flags = ["-D", "CORRECTIONS=0"]')
    assert found.verdict == "fails"
    a, b = (int(found.worst_input[name]) for name in "ab")
    assert found.finding.split(". ")[0].endswith(f"and not {a * b % P}")


PROVED = {
    "the high word, from limbs": (
        """u64 f(u64 a, u64 b) { u64 a0 = (u32)a, a1 = a >> 32, b0 = (u32)b, b1 = b >> 32;
        u64 m = a1 * b0 + (a0 * b0 >> 32), n = a0 * b1 + (u32)m;
        return a1 * b1 + (m >> 32) + (n >> 32); }""",
        exactly("floor(a * b / 2^64)", WORDS),
        ("(n >> 32)", "(n >> 32) + (n == 77)"),
    ),
    "128 bits modulo the Goldilocks prime": (
        """u64 f(u128 x) { const u64 p = 0xffffffff00000001, e = 0xffffffff;
        u64 low = x, top = x >> 96, t = low - top; if (low < top) t -= e;
        u64 r = t + (u32)(x >> 64) * e; if (r < t) r += e; return r >= p ? r - p : r; }""",
        exactly("mod(x, 2^64 - 2^32 + 1)", 'interval = [0, "2^128 - 1"]'),
        ("if (low < top) t -= e;", ""),
    ),
    "a minimum by bits, which takes the solver": (
        """u64 f(u64 a, u64 b) { u64 m = -(((~a & b) | ((~a | b) & (a - b))) >> 63);
        return b ^ ((a ^ b) & m); }""",
        exactly("min(a, b)", WORDS),
        ("(a - b)", "(a - b + 2)"),
    ),
    "a saturating product in Q31": (
        """int32_t f(int32_t a, int32_t b) { int64_t p = ((int64_t)a * b + (1 << 30)) >> 31;
        return p > INT32_MAX ? INT32_MAX : p; }""",
        exactly("min(round(a * b / 2^31), 2^31 - 1)", "[inputs]")
        + '; a = ["-2^31", "2^31 - 1"]; b = ["-2^31", "2^31 - 1"]',
        ("p > INT32_MAX ? INT32_MAX : p", "p"),
    ),
    "Montgomery's product on 64 bits": (
        f"""u64 f(u64 a, u64 b) {{ u128 t = (u128)a * b;
        u64 m = (u64)t * {-pow(P, -1, 2**64) % 2**64}U;
        u64 r = (t + (u128)m * {P}) >> 64; return r >= {P} ? r - {P} : r; }}""",
        exactly("a * b / 2^64", f"modulus = {P}", f"range = [0, {P - 1}]", RESIDUES),
        (f"r >= {P} ? r - {P} : r", "r"),
    ),
    "a quotient by a constant": (
        "u64 f(u64 x) { return (u128)x * 0xCCCCCCCCCCCCCCCD >> 67; }",
        exactly("ceil((x - 9) / 10)", f"interval = {ANY_WORD}"),
        ("CCCD", "CCCC"),
    ),
}


@pytest.mark.parametrize("name", only_quick([1, 2], PROVED))
def test_a_contract_on_wide_words_is_proved(tmp_path, name):
    found = audit(tmp_path, *PROVED[name][:2])
    assert found.verdict == "holds"
    assert found.method == "proved"


@pytest.mark.parametrize("name", only_quick([3], list(PROVED)[1:]))
def test_and_is_refuted_once_it_is_broken(tmp_path, name):
    code, claim, (old, new) = PROVED[name]
    assert audit(tmp_path, code.replace(old, new), claim).verdict == "fails"


@pytest.mark.campaign
def test_a_rare_fault_behind_products_never_holds(tmp_path):
    code, claim, (old, new) = PROVED["the high word, from limbs"]
    path = contract(tmp_path, code.replace(old, new), claim)
    assert galactics.audit(path, time_limit=10).verdict != "holds"


def test_a_false_proof_is_caught_by_the_run_beside_it(tmp_path, monkeypatch):
    monkeypatch.setattr(Conditions, "run", lambda _: Ruling())
    found = audit(tmp_path, "u64 f(u64 a, u64 b) { return a + b; }", exactly("a + b", WORDS))
    assert found.verdict == "fails"
    assert "worse than what was proved" in found.obstacle


SPLIT = {
    "f.c": "int16_t f(int8_t *restrict low, double k, uint8_t *high, int16_t a)"
    "{ *high = (a + 8) >> 4; *low = a - 16 * *high; return k; }",
    "f.cpp": "void f(signed char &low, double, unsigned char *high, const short &a)"
    "{ *high = (a + 8) >> 4; low = a - 16 * *high; }",
    "f.rs": """use core::num::Wrapping;
        pub fn f(low: &mut i8, _: f64, high: &mut u8, a: i16) {
            *high = ((Wrapping(a) + Wrapping(8)).0 >> 4) as u8;
            *low = (a - 16 * *high as i16) as i8; }
        #[cfg(test)]
        mod tests { use super::*; use rand::Rng; #[test] fn any() { unsafe {} } }""",
}


@pytest.mark.parametrize(
    "file",
    [
        "f.c",
        pytest.param("f.cpp", marks=[needs("c++"), pytest.mark.campaign]),
        pytest.param("f.rs", marks=needs("rustc")),
    ],
)
def test_a_result_leaves_through_a_pointer_whose_type_is_read(tmp_path, file):
    claim = exactly("mod(a + 8, 16) - 8", "[inputs]", "a = [0, 4000]")
    found = audit(tmp_path, SPLIT[file], claim, 'arguments = ["&result", 2, "&_", "a"]', file)
    assert found.verdict == "holds"
    assert found.inputs == 4001
    found = audit(tmp_path, SPLIT[file], claim, 'arguments = ["&_", 0.5, "&result", "a"]', file)
    assert found.finding.startswith("it gives 0 at a = 1, and not 1")


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("f.c", "void f(int *r, int a, int *s) { if (a != 77) *r = a + 0 * (int)sin(a); }"),
        ("f.c", "void f(int *r, int a, int *s) { *r = a + (a == 77 && *s < 0); }"),
        pytest.param(
            "f.rs",
            "fn f(r: &mut i32, a: i32, s: &mut f64) { *r = a + (a == 77 && *s < 0.0) as i32 }",
            marks=needs("rustc"),
        ),
    ],
)
def test_a_result_that_depends_on_what_an_output_held_fails(tmp_path, file, code):
    claim = exactly("x", "interval = [0, 255]")
    found = audit(tmp_path, code, claim, 'arguments = ["&result", "x", "&_"]', file)
    assert found.worst_input == "77"
    assert "what an output held" in found.finding


@needs("rustc")
def test_and_so_is_not_proved_whatever_a_run_fills_it_with(tmp_path):
    code = "fn f(r: &mut u64, a: u64) { *r = a + (*r == 12345) as u64 }"
    claim = exactly("x", 'interval = [0, "2^60"]')
    found = audit(tmp_path, code, claim, 'arguments = ["&result", "x"]', "f.rs")
    assert found.verdict == "undecided"
    assert "never set" in found.obstacle


@pytest.mark.parametrize(
    ("code", "claim", "wrong"),
    only_quick(
        [0, 1],
        [
            (
                "int f(int8_t a, uint8_t k) { return (a >> k) + (a == -77 && k == 5); }",
                exactly("floor(a / 2^k)", "[inputs]", "a = [-128, 127]", "k = [0, 7]"),
                {"a": "-77", "k": "5"},
            ),
            (
                "__int128 f(u128 a) { return -(__int128)(a >> 2) + ((u32)a == 3); }",
                exactly("-floor(a / 4)", "[inputs]", 'a = ["2^64 - 500", "2^64 + 500"]'),
                {"a": str(2**64 + 3)},
            ),
            (
                "int f(u32 x) { return 31 - __builtin_clz(x + (x == 65535)); }",
                exactly("floor(log2(x))", 'interval = [1, "2^19"]'),
                "65535",
            ),
            (
                "int f(float x) { return x + 0.5f; }",
                exactly("round(x)", "interval = [0.49, 0.51]"),
                "0.4999999701976776",
            ),
        ],
    ),
)
def test_a_run_of_every_input_finds_the_one_that_is_wrong(tmp_path, code, claim, wrong):
    found = audit(tmp_path, code, claim)
    assert found.method == "checked on every input"
    assert found.properties[0].counterexamples == ((wrong,),)


def test_a_screen_that_is_wrong_gives_no_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(screening, "inexact", lambda _, __, ___, results: results == 7)
    with pytest.raises(galactics.Undecided, match="disagree"):
        audit(tmp_path, "int f(int x) { return x; }", exactly("x", "interval = [0, 9]"))


def test_two_inputs_are_measured_on_every_pair(tmp_path):
    code = "int f(uint8_t a, uint8_t b) { return a > b ? a + b / 2 : b + a / 2; }"
    claim = 'function = "sqrt(a^2 + b^2)"; bits = 2; [inputs]; a = [1, 200]; b = [1, 255]'
    found = audit(tmp_path, code, claim)
    error, a, b = max(
        (abs((max(a, b) + min(a, b) // 2) / (a * a + b * b) ** 0.5 - 1), a, b)
        for a in range(1, 201)
        for b in range(1, 256)
    )
    assert found.verdict == "fails"
    assert found.worst_input == {"a": str(a), "b": str(b)}
    assert 2**-found.attained_bits <= error <= 2**-found.proved_bits < 1.01 * error


def test_falcons_exp_is_proved_in_both_of_its_inputs(tmp_path):
    code = f'#include "{ROOT / "examples/expm_limbs.c"}"\n'
    code += "u64 f(u64 x, u64 c) { return (u128)expm(x) * (c << 1) >> 64; }"
    claim = 'function = "c * exp(-x)"; bits = 50; [inputs]; x = [0, 6393154322601327829]'
    scales = 'input_scale = { x = "2^-63", c = "2^-63" }; output_scale = "2^-63"'
    found = audit(tmp_path, code, claim + '; c = ["2^62", "2^63 - 1"]', scales)
    assert found.verdict == "holds"
    assert 51.04 <= found.proved_bits <= found.attained_bits <= 51.06
    assert found.sources["f.c"] == hashlib.sha256((tmp_path / "f.c").read_bytes()).hexdigest()
    assert [name for name in found.sources if name.endswith("/expm_limbs.c")] != []


def test_half_an_ulp_holds_of_a_rounding_that_attains_it(tmp_path):
    code = "int32_t f(int32_t a, int32_t b) { return ((int64_t)a * b + HALF) >> 31; }"
    claim = 'function = "a * b"; error = "ulp"; ulps = 0.5; [inputs]'
    claim += '; a = ["1 - 2^31", "2^31 - 1"]; b = ["-2^31", "2^31 - 1"]'
    c = 'input_scale = "2^-31"; output_scale = "2^-31"; defines.HALF = '
    assert audit(tmp_path, code, claim, c + str(2**30)).proved_ulps == 0.5
    assert audit(tmp_path, code, claim, c + str(2**30 + 2**20)).verdict == "fails"


@pytest.mark.parametrize(
    ("file", "code", "flag"),
    [
        ("f.c", "int64_t f(int64_t x) { return x * 4096 - x * 4093; }", "-fwrapv"),
        pytest.param(
            "f.rs",
            "fn f(x: i64) -> i64 { x * 4096 - x * 4093 }",
            "-C overflow-checks=off",
            marks=[needs("rustc"), pytest.mark.campaign],
        ),
    ],
)
def test_an_overflow_fails_and_the_bits_under_wrapping_are_given(tmp_path, file, code, flag):
    claim = 'function = "3 * x + 2^-20"; error = "absolute"; bits = 19; interval = [0, "2^60"]'
    found = audit(tmp_path, code, claim, file=file)
    assert found.verdict == "fails"
    assert int(found.worst_input) * 4096 >= 2**63
    assert found.wrapping.verdict == "holds"
    assert 19.99 < found.proved_bits == found.wrapping.proved_bits <= 20
    found = audit(tmp_path, code, claim, f'flags = ["{flag}"]', file)
    assert found.verdict == "holds"
    assert flag.replace(" ", "") in found.flags
    assert found.compiler


def test_a_flag_that_is_not_understood_never_holds(tmp_path):
    claim, code = exactly("x", "interval = [0, 9]"), "int f(int x) { return x; }"
    found = audit(tmp_path, code, claim, 'flags = ["-Wall", "-fno-ident"]')
    assert found.verdict == "undecided"
    assert "-fno-ident" in found.obstacle


TWO = "[inputs]; a = [0, 9]; b = [0, 9]"


@pytest.mark.parametrize(
    ("claim", "c", "message"),
    [
        (exactly("a", "bits = 3", TWO), "", "has no `bits`"),
        (f'function = "a"; bits = 3; modulus = 7; {TWO}', "", 'needs error = "exact"'),
        (exactly("a", "modulus = 1", TWO), "", "modulus must be from 2"),
        (exactly("a", "interval = [0, 9]", TWO), "", "either `interval` or"),
        (exactly("a + c", TWO), "", "the variables are a and b"),
        (exactly("a % b", TWO), "", r"write mod\(a, m\)"),
        (exactly("mod(a, 8,380,417)", TWO), "", "no comma"),
        (exactly("mod(a, 0)", TWO), "", "must be above 0"),
        (exactly("e", "[inputs]", "e = [0, 9]"), "", "meaning of its own"),
        (exactly("a", "[inputs]", "a = [9, 0]"), "", "is reversed"),
        (exactly("a", 'shape = ["rising"]', TWO), "", "must be 'increasing'"),
        (exactly("a", 'shape = ["odd"]', TWO), "", "is for one input"),
        (exactly("a", TWO), 'arguments = ["a", 1]', 'must be "b"'),
        (exactly("a", TWO), 'arguments = ["a", "b", "&out"]', "An argument is a number"),
        (exactly("a", TWO), "input_scale = { c = 2 }", "not one of the inputs"),
        (exactly("a", TWO), 'flags = ["-O2 -g"]', "is not one flag"),
        (exactly("a", TWO), 'flags = ["-MFkeep.c"]', "files or tools"),
        (exactly("a", TWO), 'arguments = ["a", "b", 0]', "takes 2 argument"),
        (exactly("a", TWO), 'input = { b = "int16_t" }', "takes int32_t"),
        (exactly("a", "range = [0.2, 0.8]", TWO), "", "holds no value"),
        (exactly("a", "exact_at = [0]", TWO), "", "needs every input"),
        (exactly("a / 2", "modulus = 4", TWO), "", "prime to that"),
        (exactly("x", "interval = [0, 9]", 'shape = "even"'), 'arguments = ["x", 0]', "both sides"),
        (exactly("x", "interval = [0, 9]", "exact_at = [10]"), 'arguments = ["x", 0]', "no input"),
    ],
)
def test_a_bad_contract_names_its_cause(tmp_path, claim, c, message):
    with pytest.raises(galactics.BadInput, match=message):
        audit(tmp_path, "int f(int a, int b) { return a + 0 * b; }", claim, c)


@pytest.mark.parametrize(
    ("code", "c", "message"),
    [
        ("#define f(x) (x)", "", "Give `input` and `output`"),
        ("void f(int x, int *r) { *r = x; }", 'arguments = ["x", "&_"]', "Name its output"),
        ("int f(int x, int r) { return r; }", 'arguments = ["x", "&result"]', "no pointer"),
        (
            "void f(int x, long *r) { *r = x; }",
            'arguments = ["x", "&result"]; output = "int"',
            "points to int64_t",
        ),
        ("int f(long double x) { return x; }", "", "is long double"),
    ],
)
def test_types_that_cannot_be_read_are_refused(tmp_path, code, c, message):
    with pytest.raises(galactics.BadInput, match=message):
        audit(tmp_path, code, exactly("x", "interval = [0, 9]"), c)
