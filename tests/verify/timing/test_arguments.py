"""Arguments are counted as in the prototype, wherever the processor's convention puts them."""

import pytest
from objects import BRANCH, HOLDS, PROCESSORS, UNDECIDED, audit, build, builder, secret, settle

from galactics import BadInput

# Each function branches on its parameter `x`, and on nothing else.
SIGNATURES = {
    "after_wide": ("u32 a, u64 b, u32 x, u32 c", "x"),
    "high_half": ("u32 a, u64 x, u32 b", "x >> 32"),
    "after_small_struct": ("struct small a, u32 x, u32 b", "x"),
    "after_pair": ("struct pair a, u32 x, u32 b", "x"),
    "end_of_pair": ("u32 a, struct pair x, u32 b", "x.high"),
    "after_large_struct": ("struct large a, u32 x, u32 b", "x"),
    "end_of_large_struct": ("u32 a, struct large x, u32 b", "x.words[9]"),
    "after_floats": ("float a, u32 b, double c, u32 x, u32 d", "x"),
    "on_the_stack": ("u8 a, u8 b, u8 c, u8 d, u8 e, u8 f, u8 g, u8 h, u8 i, u8 x, u8 j", "x"),
    "wide_on_the_stack": (
        "u8 a, u8 b, u8 c, u8 d, u8 e, u8 f, u8 g, u64 h, u8 i, u64 x",
        "x >> 32",
    ),
    "pair_at_the_last_register": ("u8 a, u8 b, u8 c, u8 d, u8 e, struct pair f, u8 x, u8 g", "x"),
    "pair_at_the_eighth": ("u8 a, u8 b, u8 c, u8 d, u8 e, u8 f, u8 g, struct pair h, u8 x", "x"),
    "split_struct": ("u8 a, u8 b, u8 c, struct words d, u8 x, u8 e", "x"),
    "returning_large": ("u32 a, u32 x, u32 b", "x"),
    "returning_pair": ("u32 a, u32 x, u32 b", "x"),
    "returning_small": ("u32 a, u32 x, u32 b", "x"),
}
SOURCE = """
struct small { u8 a, b, c; };
struct words { u32 low, high; };
struct pair { u64 low, high; };
struct large { u32 words[10]; };
struct floats { float a, b; };
struct __attribute__((packed)) packed { u8 a; u64 b; };
union either { u64 a; double b; };
void after_odd_floats(struct floats a, u32 b, u32 x) { BRANCH(x); }
void after_odd_packed(struct packed a, u32 b, u32 x) { BRANCH(x); }
void after_odd_union(union either a, u32 b, u32 x) { BRANCH(x); }
void after_odd_complex(_Complex float a, u32 b, u32 x) { BRANCH(x); }
void after_odd_long(long double a, u32 b, u32 x) { BRANCH(x); }
void scale(float a, double b, float c, float *out) { *out = c * c; }
void fixed(int k, u32 x) { if (k != -5) BRANCH(x); }
void fixed_wide(u64 k, u32 x) { if (k != 0x500000007) BRANCH(x); }
void ranged(u32 k, u32 x) { if (k > 9) BRANCH(x); }
void variadic(u32 a, ...)
{
    __builtin_va_list rest;
    __builtin_va_start(rest, a);
    BRANCH(__builtin_va_arg(rest, u32));
}
"""
for name, (parameters, leaked) in SIGNATURES.items():
    kind = f"struct {name.partition('_')[2]}" if name.startswith("returning") else "u32"
    SOURCE += f"{kind} {name}({parameters}) {{ {kind} r = {{0}}; BRANCH({leaked}); return r; }}\n"

BUILDS = [*PROCESSORS, "Thumb-2 hard", "gcc", "gcc Thumb-2"]
CASES = [
    pytest.param(compiler, symbol, marks=[pytest.mark.campaign] * ((j + k) % 21 != 0))
    for j, compiler in enumerate(BUILDS)
    for k, symbol in enumerate(SIGNATURES)
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return builder(tmp_path_factory, SOURCE, "-g", "-ffreestanding")


def stated(symbol, own, others):
    return [own if each.endswith(" x") else others for each in SIGNATURES[symbol][0].split(",")]


@pytest.mark.parametrize(("compiler", "symbol"), CASES)
def test_a_secret_argument_is_not_taken_for_its_public_neighbours(built, compiler, symbol):
    assert settle(built(compiler), symbol, *stated(symbol, "secret", "public")) == BRANCH


@pytest.mark.parametrize(("compiler", "symbol"), CASES)
def test_a_public_argument_is_found_among_secret_ones(built, compiler, symbol):
    assert settle(built(compiler), symbol, *stated(symbol, "public", "secret")) == HOLDS


@pytest.mark.parametrize(
    ("compiler", "kind"),
    [
        pytest.param(compiler, kind, marks=[pytest.mark.campaign] * (j != k))
        for j, compiler in enumerate(BUILDS)
        for k, kind in enumerate(["floats", "packed", "union", "complex", "long"])
    ],
)
def test_a_type_with_special_rules_does_not_shift_the_rest(built, compiler, kind):
    assert audit(built(compiler), f"after_odd_{kind}", "public", "public").verdict != "holds"


@pytest.mark.parametrize("compiler", ["x86-64", "AArch64", "Thumb-2", "Thumb-2 hard"])
def test_a_float_is_secret_or_public_as_stated(built, compiler):
    path = built(compiler)
    assert audit(path, "scale", "public", "public", "secret", secret(4)).verdict == "fails"
    assert audit(path, "scale", "secret", "secret", "public", secret(4)).verdict == "holds"


@pytest.mark.parametrize("compiler", ["x86-64", "RV64"])
def test_a_fixed_argument_has_its_value(built, compiler):
    assert settle(built(compiler), "fixed", -5) == HOLDS
    assert settle(built(compiler), "fixed", 5) == BRANCH


def test_a_fixed_argument_may_take_two_registers(built):
    assert settle(built("Thumb-2"), "fixed_wide", 0x500000007) == HOLDS
    assert settle(built("Thumb-2"), "fixed_wide", 7) == BRANCH


def test_a_range_includes_its_end(built):
    assert settle(built(), "ranged", {"range": [0, 9]}) == HOLDS
    assert settle(built(), "ranged", {"range": [0, 10]}) == BRANCH


def test_a_variadic_argument_is_secret_unless_stated(built):
    assert settle(built(), "variadic", "public") == BRANCH
    assert settle(built(), "variadic", "public", "public") == HOLDS


@pytest.mark.parametrize("compiler", ["Thumb-2", "RV32"])
def test_with_no_debug_information_a_wide_argument_is_marked(built, compiler):
    path, wide = built(compiler, "-g0"), {"wide": True, "public": True}
    assert settle(path, "after_wide", "public", wide, "secret", "public") == BRANCH
    assert settle(path, "after_wide", "secret", {"wide": True}, "public") == HOLDS


def test_with_no_debug_information_the_assumption_is_stated(built):
    found = audit(built("RV32", "-g0"), "ranged", "public", "public")
    assert "no debug information" in found.assumed[0]


@pytest.mark.parametrize("version", ["-gdwarf-3", "-gdwarf-4", "-gz"])
def test_other_forms_of_debug_information_give_the_prototype(built, version):
    assert settle(built("gcc", version), "end_of_pair", "public", "secret", "public") == BRANCH


@pytest.mark.parametrize(
    ("symbol", "arguments", "message"),
    [
        ("ranged", ["public"] * 3, "takes 2 arguments, not 3"),
        ("ranged", [{"wide": True}], "is not wide"),
        ("ranged", [1 << 32], "does not fit"),
        ("ranged", [{"range": [0, 1 << 32]}], "the range ends at"),
        ("ranged", [secret(4)], "cannot have buffer"),
        ("scale", [3], "cannot have value"),
    ],
)
def test_an_argument_that_does_not_suit_the_prototype_is_bad(built, symbol, arguments, message):
    with pytest.raises(BadInput, match=message):
        audit(built(), symbol, *arguments)


@pytest.mark.parametrize(
    "fields",
    ["", "static int shared;", "struct {} inner;", "alignas(16) u64 a;", "u64 : 64; u64 a;"],
)
@pytest.mark.parametrize("compiler", ["g++", "x86-64"])
def test_a_struct_with_a_word_of_padding_does_not_shift_a_public_argument(
    tmp_path, compiler, fields
):
    text = f'struct s {{ {fields} }}; extern "C" void f(s a, u64 n, u64 x) {{ BRANCH(x); }}'
    for level in ("-O2", "-O0"):  # At -O0 the debug information does not show the registers.
        path = build(tmp_path, "code.cpp", text, "-g", level, compiler=compiler)
        assert audit(path, "f", "secret", "public").verdict != "holds", level


def test_a_struct_that_an_array_fills_is_placed(tmp_path):
    text = "struct s { u8 a[2][7], b : 3; }; void f(struct s a, u64 n) { BRANCH(n); }"
    assert settle(build(tmp_path, "code.c", text, "-g"), "f", "secret", "public") == HOLDS


WINDOWS = "__attribute__((ms_abi)) void f(u64 x, u64 a, u64 b, u64 n) { BRANCH(x); }"
SOFT = """__attribute__((pcs("aapcs"))) void f(float x, u32 a, u32 b, u32 n)
    { u32 bits; __builtin_memcpy(&bits, &x, 4); BRANCH(bits); sink = a; }"""
PAIR = "struct s { u64 a, b; }; void f(struct s x, u64 a, u64 b, u64 n) { BRANCH(x.b); }"


@pytest.mark.parametrize(
    ("compiler", "text", "flags"),
    [
        ("gcc", WINDOWS, "-O2"),
        ("gcc", WINDOWS, "-O0"),
        ("gcc Thumb-2", SOFT, "-mfloat-abi=hard -mfpu=fpv4-sp-d16"),
        ("gcc", PAIR, "-gsplit-dwarf"),
        ("gcc", PAIR, "-fdebug-types-section"),
    ],
    ids=["ms_abi", "ms_abi at -O0", "pcs", "split", "type units"],
)
def test_arguments_that_cannot_be_placed_are_undecided(tmp_path, compiler, text, flags):
    path = build(tmp_path, "code.c", text, "-g", *flags.split(), compiler=compiler)
    assert settle(path, "f", "secret", "public", "public", "public") == UNDECIDED
