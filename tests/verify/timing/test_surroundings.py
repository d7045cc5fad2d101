"""What the code does not choose: where it is put, how it is called, and what a library does."""

import pytest
from objects import (
    ADDRESS,
    BRANCH,
    DIVISION,
    HOLDS,
    PROCESSORS,
    UNDECIDED,
    audit,
    build,
    builder,
    run_tool,
    secret,
    settle,
)

from galactics.core.claims.constant_time import ConstantTimeClaim
from galactics.core.errors import BadInput
from galactics.verify.timing.checking import Checker
from galactics.verify.timing.image import Image

PLACED = r"""
typedef __UINTPTR_TYPE__ word;
__attribute__((section(".data.one"), aligned(16))) u8 one[128] = {1};
__attribute__((section(".data.other"), aligned(16))) u8 other[128] = {1};
__attribute__((aligned(64))) const u8 constant[64] = {1};
u8 *const pointers[2] = {one, other};

/* One of each pair leaks at the addresses of the analysis, and the other somewhere else. */
#define PAIR(name, test) \
    void name##_so(u8 x) { word a = (word)one, b = (word)other; HIDE(a); HIDE(b); \
                           if (test) INDEX(x); } \
    void name##_not(u8 x) { word a = (word)one, b = (word)other; HIDE(a); HIDE(b); \
                            if (!(test)) INDEX(x); }
PAIR(bit, a & 16)
PAIR(plain_bit, (word)one & 16)
PAIR(low_byte, (u8)a < 128)
PAIR(high_bit, a >> 30)
PAIR(shifted_out, (u32)(a << 26) < 1u << 31)
PAIR(gap, -a & 32)
PAIR(remainder, a % 48 == 0)
PAIR(order, a < b)
PAIR(region, a < 0x20000000)
PAIR(distance, b - a == 128)
PAIR(alike, (a ^ b) & 64)
PAIR(either, (a | b) & 32)
PAIR(stored, *(const volatile u8 *)pointers & 16)

void known_bits(u8 x) { word a = (word)one + 16; HIDE(a); if (a & 15) INDEX(x); }
void known_order(u8 x)
{
    u8 *a = one + 16, *b = one + 64;
    HIDE(a); HIDE(b);
    if (b - a != 48 || b < a) INDEX(x);
}

#define ALIGNED(k) void aligned_##k(u8 x) { \
    for (int i = 0; i < 128; i++) ((volatile u8 *)one)[i] = 0; \
    *(volatile u8 *)(((word)one + 63) & ~(word)63) = x; \
    INDEX(((volatile u8 *)one)[k]); }
ALIGNED(0) ALIGNED(16) ALIGNED(32) ALIGNED(48) ALIGNED(64)

void from_constant_to_variable(u8 x, word choice)
{
    word mask = -(choice & 1);
    one[0] = x;
    HIDE(mask);
    INDEX(*(u8 *)((word)constant + (((word)one - (word)constant) & mask)));
}
void device(u8 x)
{
    *(volatile u32 *)0x40001000 = 0;
    if (*(volatile u32 *)0x40001000) INDEX(x);
}
"""
TESTS = "bit plain_bit low_byte high_bit shifted_out gap remainder order region distance alike"


@pytest.fixture(scope="module")
def placed(tmp_path_factory):
    return builder(tmp_path_factory, PLACED)


@pytest.mark.parametrize("compiler", ["gcc", "AArch64", "Thumb-2", "RV64"])
def test_a_test_of_an_address_may_go_either_way(placed, compiler):
    checker = Checker(Image([placed(compiler)]))
    for name in (*TESTS.split(), "either", "stored"):
        for symbol in (f"{name}_so", f"{name}_not"):
            claim = ConstantTimeClaim.of({"constant_time": {"files": ["-"], "symbol": symbol}})
            assert checker.check(claim.constant_time).verdict == "fails", symbol


@pytest.mark.parametrize("compiler", ["gcc", "Thumb-2"])
def test_alignment_and_distances_within_a_section_are_known(placed, compiler):
    assert settle(placed(compiler), "known_bits") == HOLDS
    assert settle(placed(compiler), "known_order") == HOLDS


def test_a_pointer_that_is_aligned_by_hand_may_lie_anywhere_before_the_boundary(placed):
    for offset in (0, 16, 32, 48):
        assert settle(placed(), f"aligned_{offset}") == ADDRESS
    assert settle(placed(), "aligned_64") == HOLDS


def test_a_shared_library_moves_by_pages_and_a_program_not_at_all(placed):
    code = placed("gcc", "-fPIC")
    run_tool(code.parent, "gcc", "-shared", code, "-o", "code.so")
    run_tool(code.parent, "gcc", "-nostdlib", "-static", "-ebit_so", code, "-o", "program")

    def verdicts(file, name):
        return {settle(code.parent / file, f"{name}_{k}")[0] for k in ("so", "not")}

    assert verdicts("code.so", "bit") == verdicts("program", "high_bit") == {"holds", "fails"}
    assert verdicts("code.so", "high_bit") == {"fails"}


def test_a_distance_may_lead_from_a_constant_to_a_variable(placed):
    assert settle(placed(), "from_constant_to_variable", "secret", "public") == UNDECIDED


def test_a_device_does_not_keep_what_was_stored(placed):
    assert settle(placed("Thumb-2"), "device")[0] == "fails"


PASSED = r"""
struct bytes { u8 at[40]; };
APART u8 get(struct bytes s, u32 i) { return s.at[i]; }
APART u8 put(struct bytes s, u32 i, u8 x) { s.at[i] = x; HIDE(i); return s.at[39]; }
struct pair { size_t at[2]; };
APART u8 get_last(size_t i, int b, int c, int d, int e, int f, int g, struct pair s)
{
    return s.at[i & 1];
}
APART int nth(size_t n, ...)
{
    __builtin_va_list list;
    int found = 0;
    __builtin_va_start(list, n);
    while (n--) found = __builtin_va_arg(list, int);
    __builtin_va_end(list);
    return found;
}
void loads(u8 x, u32 i) { struct bytes s = {0}; s.at[39] = x; if (i < 40) INDEX(get(s, i)); }
void loads_anywhere(u8 x, u32 i) { struct bytes s = {0}; s.at[39] = x; INDEX(get(s, i)); }
void stores(u8 x, u32 i) { struct bytes s = {0}; if (i < 40) INDEX(put(s, i, x)); }
void stores_anywhere(u8 x, u32 i) { struct bytes s = {0}; INDEX(put(s, i, x)); }
void straddles(u8 x, u32 i) { struct pair s = {{0, x}}; INDEX(get_last(i, 0, 0, 0, 0, 0, 0, s)); }
void lists(u8 x, u32 n) { if (n <= 9) INDEX(nth(n, 0, 0, 0, 0, 0, 0, 0, 0, x)); }
"""


@pytest.mark.parametrize("compiler", ["gcc", "gcc Thumb-2", *PROCESSORS])
def test_arguments_may_lie_on_both_sides_of_the_stack_pointer(tmp_path, compiler):
    code = build(tmp_path, "code.c", PASSED, compiler=compiler)
    for symbol in ("loads", "loads_anywhere", "stores", "stores_anywhere", "straddles", "lists"):
        assert settle(code, symbol, "secret", "public") != HOLDS, symbol


STATIC = r"""
static __attribute__((noinline)) int publish(void *unused, const u8 *said, const u8 *key, u32 n)
{
    int sum = 0;
    for (u32 i = 0; i < n; i++) sum += said[i] ^ key[i];
    return sum;
}
static __attribute__((noinline)) void show(const u8 *said) { sink = *said; }
void f(const u8 *said, const u8 *key, u32 n) { sink = publish(0, said, key, n); INDEX(key[0]); }
void g(const u8 *said) { HIDE(said); show(said); HIDE(said); INDEX(said[0]); }
"""


def published(code):
    entry = {"argument_of": "publish", "number": 2, "size": 4, "reason": "it is sent"}
    return audit(code, "f", secret(4), secret(4), {"range": [0, 4]}, declassify=[entry])


@pytest.mark.parametrize("flags", [["-g"], ["-gdwarf-4"], []])
def test_a_static_function_may_have_lost_a_parameter(tmp_path, flags):
    result = published(build(tmp_path, "code.c", STATIC, *flags, compiler="x86-64"))
    assert result.verdict == "undecided"
    assert "publish is static" in result.not_followed[0].cause


def test_gcc_renames_such_a_function(tmp_path):
    with pytest.raises(BadInput, match=r"publish became publish\.(constprop|isra)"):
        published(build(tmp_path, "code.c", STATIC, "-g"))


def test_debug_information_shows_that_a_static_function_kept_its_parameters(tmp_path):
    code = build(tmp_path, "code.c", STATIC, "-g", "-O1", compiler="x86-64")
    entry = {"argument_of": "show", "number": 1, "size": 4, "reason": "it is sent"}
    assert settle(code, "g", secret(4), declassify=[entry]) == HOLDS
    assert published(build(tmp_path, "code.c", STATIC, "-g", "-O0", compiler="x86-64")).findings


def test_a_function_that_is_not_followed_may_set_errno(tmp_path):
    text = """#include <errno.h>
        #include <sys/random.h>
        void f(u8 x) { u8 b[8]; errno = 0; if (getrandom(b, 8, 0) < 0 && errno) BRANCH(x); }"""
    assert settle(build(tmp_path, "code.c", text), "f") == BRANCH


def test_the_handler_of_an_exception_is_not_followed(tmp_path):
    text = """char *volatile kept;
        extern "C" void f(u8 x, size_t n)
        { try { kept = new char[n]; } catch (...) { BRANCH(x); } }"""
    result = audit(build(tmp_path, "code.cpp", text, compiler="g++"), "f", "secret", "public")
    assert result.verdict == "undecided"
    assert "new may throw" in result.not_followed[0].cause


def thumb(folder, body):
    text = f".syntax unified\n.thumb\n.globl f\n.thumb_func\nf: {body}; bx lr\n"
    return build(folder, "code.s", text, compiler="Thumb-2")


@pytest.mark.parametrize(
    "body", ["pld [r0]", "pld [r1, r0]", "pli [r0, #4]", "pli [r1, r0, lsl #2]"]
)
def test_a_prefetch_shows_its_address_on_thumb(tmp_path, body):
    assert settle(thumb(tmp_path, body), "f", "secret", "public") == ADDRESS


def test_a_division_that_may_be_skipped_shows_its_condition(tmp_path):
    code = thumb(tmp_path, "cmp r0, #0; it eq; udiveq r1, r1, r2")
    assert settle(code, "f", "secret", "public", "public") == DIVISION
    assert settle(code, "f", "public", "public", "public") == HOLDS


def test_a_flag_for_saturation_is_not_read(tmp_path):
    assert settle(thumb(tmp_path, "ssat r0, #8, r0; mrs r0, apsr"), "f") == UNDECIDED
    text = ".globl f\nf: sqadd v0.16b, v0.16b, v0.16b; mrs x0, fpsr; ret\n"
    assert settle(build(tmp_path, "code.s", text, compiler="AArch64"), "f") == UNDECIDED


@pytest.mark.parametrize("storage", ["extern", ""])
def test_two_variables_may_be_neighbours_in_either_order(tmp_path, storage):
    text = f"""{storage} u8 a[40], b[40];
        #define AFTER(p, q) void p##_first(u8 x) {{ u8 *end = p + 40; HIDE(end); \\
                                                   if (end == q) INDEX(x); }}
        AFTER(a, b) AFTER(b, a)"""
    path = build(tmp_path, "code.c", text, "-fdata-sections")
    assert [settle(path, symbol) for symbol in ("a_first", "b_first")] == [ADDRESS] * 2
