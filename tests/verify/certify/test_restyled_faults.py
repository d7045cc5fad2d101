"""Restyled helpers that are wrong on some platform, or that leak. The domain is too large to run,
so nothing but the proof and the second opinion stands between them and a certificate."""

import re
import shutil

import pytest
from support import needs, only_quick

import galactics
from galactics.verify.certify import gaussian_code

PARTS = """static inline uint64_t g_add(uint64_t a, uint64_t b) { return a + b; }
static inline void g_parts(uint64_t a, uint64_t b, uint64_t *hi, uint64_t *c)
{ *hi = (uint64_t)(uint32_t)a * (uint32_t)b; *c = 0; }
"""
PRODUCT = "(uint64_t)(uint32_t)a * (uint32_t)b"
BORROW = "((~a & b) | ((~a | b) & (a - b))) >> 63"
WRONG = {
    "a fast type": ("mul32", "return (uint64_t)(uint_fast32_t)a * (uint_fast32_t)b;"),
    "unsigned long": (
        "mul32",
        "#if defined(__GNUC__)\nreturn (unsigned long)(uint32_t)a * (uint32_t)b;\n"
        f"#else\nreturn {PRODUCT};\n#endif",
    ),
    "a dead local": (
        "mul32",
        "const uint64_t *p; { const uint64_t low = (uint32_t)a; p = &low; }\n"
        "return *p * (uint32_t)b;",
    ),
    "unordered operands": (
        "mul32",
        "uint64_t hi = 0, c = 0; return g_add((g_parts(a, b, &hi, &c), c), hi);",
    ),
    "size_t": ("mul32", "return (size_t)(uint32_t)a * (uint32_t)b;"),
    "a long constant": ("mul32", "return 1UL * (uint32_t)a * (uint32_t)b;"),
    "plain char": ("mul32", f"return {PRODUCT} + (uint64_t)((char)-1 + 1);"),
    "a narrow fast type": ("mul32", f"return {PRODUCT} + sizeof(uint_fast16_t) - sizeof(size_t);"),
    "a layout": (
        "mul32",
        f"struct {{ uint32_t a; uint64_t b; }} p; return {PRODUCT} + 16 - sizeof p;",
    ),
    "a size in C++": ("mul32", f"return {PRODUCT} + 4 - sizeof(a == b);"),
}
LEAKY = {
    "an index": (
        "below",
        f"static const uint64_t masks[2] = {{0, UINT64_MAX}}; return g_opaque(masks[{BORROW}]);",
        "indexes memory",
    ),
    "no barrier": ("opaque", "return a;", "barrier"),
    "no barrier in plain C": (
        "opaque",
        '#if defined(__GNUC__)\n__asm__("" : "+r"(a));\n#endif\nreturn a;',
        "barrier",
    ),
    "a barrier left out": ("below", f"return 0 - ({BORROW});", "barrier"),
    "a branch": ("below", "if (a < b) { return g_opaque(UINT64_MAX); } return 0;", "branches"),
    "a comparison": ("below", "return g_opaque(0 - (uint64_t)(a < b));", "compares secrets"),
    "a shift that selects": (
        "below",
        f"const uint64_t n = 32 - (({BORROW}) << 5);"
        "return g_opaque(g_opaque(UINT64_MAX) >> n >> n);",
        "barrier",
    ),
    "a division": ("mul32", f"return {PRODUCT} + a / (b | 1) - a / (b | 1);", "secret"),
}


@pytest.fixture
def recertified(generated, tmp_path):
    """The result for a helper with another body. A refusal must leave the certificate alone."""

    def recertify(helper, body):
        folder = shutil.copytree(generated("100000", only="exp"), tmp_path / "copy")
        stored, text = (folder / "certificate.json").read_text(), (folder / "g.c").read_text()
        pattern = rf"(static inline uint64_t g_{helper}\(.*\n\{{\n)(?s:.*?)(?=\n\}}\n)"
        front = PARTS if "g_parts" in body else ""
        text, count = re.subn(pattern, lambda found: front + found[1] + body, text)
        assert count == 1
        (folder / "g.c").write_text(text)
        result = galactics.verify_output(folder, recertify=True)
        is_kept = (folder / "certificate.json").read_text() == stored
        assert is_kept == (result.verdict != "holds")
        return result

    return recertify


@pytest.mark.parametrize("case", only_quick(range(4), WRONG))
def test_a_helper_that_some_build_gets_wrong_does_not_hold(recertified, case):
    result = recertified(*WRONG[case])
    assert result.verdict != "holds"
    assert re.search(r"g\.c:\d+", result.findings[0])


@pytest.mark.parametrize("case", LEAKY)
def test_a_helper_that_leaks_fails(recertified, case):
    helper, body, cause = LEAKY[case]
    result = recertified(helper, body)
    assert result.verdict == "fails"
    assert cause in result.findings[0]


def test_a_helper_with_harmless_attributes_and_a_right_long_holds(recertified):
    body = "const unsigned long low __attribute__((unused)) = (uint32_t)a;\n"
    assert recertified("mul32", body + "return (uint64_t)low * (uint32_t)b;").findings == ()


def test_the_second_opinion_shows_the_input_of_a_fault_that_the_proof_missed(
    generated, tmp_path, monkeypatch
):
    source = shutil.copytree(generated("100000", only="exp"), tmp_path / "copy") / "g.c"
    rare = "*exponent = (int32_t)(g_below(x ^ 1, 1) >> 63) + "
    source.write_text(source.read_text().replace("*exponent = ", rare))
    monkeypatch.setattr(gaussian_code, "prove_scaled", lambda *_: None)
    result = galactics.verify_output(source.parent, recertify=True)
    assert result.verdict == "fails"
    assert re.search(r"g_exp at the input \d+, as built by", result.findings[0])


@pytest.mark.campaign
@needs("rustc")
def test_a_lone_carriage_return_does_not_end_a_comment_in_rust(generated, tmp_path):
    folder = generated("12.5", bits=20, only="exp,trials", language="rust")
    module = shutil.copytree(folder, tmp_path / "copy") / "g.rs"
    drawn = b"fill(&mut bytes);"
    module.write_bytes(module.read_bytes().replace(drawn, b"// Draw.\r" + drawn, 1))
    result = galactics.verify_output(module.parent, recertify=True)
    assert result.verdict == "fails"
    assert "g.rs:" in result.findings[0]


@needs("rustc")
def test_an_inferred_usize_is_not_understood(generated, tmp_path):
    folder = generated("12.5", bits=20, only="exp,trials", language="rust")
    module = shutil.copytree(folder, tmp_path / "copy") / "g.rs"
    narrowed = r"\g<0>let a = a & W(![0u8; 0].len() as u64);"
    module.write_text(re.sub(r"fn clamp.*\n", narrowed, module.read_text()))
    result = galactics.verify_output(module.parent, recertify=True)
    assert result.verdict == "undecided"
    assert re.match(r"g\.rs:\d+: arithmetic on usize", result.findings[0])
