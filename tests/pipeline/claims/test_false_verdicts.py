"""Code that some real build gets wrong at one input, in ways that a reader could pass over."""

import pytest
from snippets import START, K, f
from support import ROOT, needs, write_claim

import galactics

pytestmark = needs("gcc")

RARE = "const u64 part = x == K;"
PURE = "__attribute__((pure, noinline)) static int add(u64 *s, u64 t) { *s += t; return 0; }\n"
BIG = 'struct __attribute__((scalar_storage_order("big-endian"))) word { uint16_t v; };\n'
FIELD = "static const struct { unsigned b : 3; } v;\n"


def rare(condition):
    return f(f"return x + (({condition}) && x == K);")


def under(condition):
    return f(f"\n#if {condition}\nreturn x + (x == K);\n#else\nreturn x;\n#endif\n")


WRONG = {
    "a pointer to a loop's local": (
        f(f"""{RARE} const u64 *last = &part;
        for (int i = 0; i < 2; i++) {{ last = &(u64){{part}}; }}
        return x - part + part * *last;"""),
        "dangling",
    ),
    "a store past a member": (
        f(f"""{RARE} struct {{ u64 low[2], high; }} p = {{{{0, 0}}, 0}};
        u64 *word = &p.low[2 * part]; *word = part; return x - part + p.high;"""),
        "out",
    ),
    "an unset pointer": (f("const u64 *offset; return offset ? x + *offset : x;"), "never set"),
    "a pure function that writes": (
        PURE + f(f"{RARE} u64 sum = x - part; add(&sum, part); return sum;"),
        "pure",
    ),
    "another storage order": (
        BIG
        + f(f"""{RARE} const union {{ struct word w; uint8_t b[2]; }} both = {{{{part}}}};
        return x - part + both.b[0];"""),
        "scalar_storage_order",
    ),
    "a weak function that is missing": (
        "extern void hook(void) __attribute__((weak));\n" + f("return hook ? x : x + (x == K);"),
        "hook",
    ),
    "a pragma for one compiler": (
        "#pragma scalar_storage_order big-endian\n" + f("return x;"),
        "pragma",
    ),
    "a flag in an attribute": (
        '__attribute__((optimize("no-wrapv")))\n' + f("return x;"),
        "optimize",
    ),
    "a constructor": (
        "static u64 at; __attribute__((constructor)) static void set(void) { at = K; }\n"
        + f("return x + (at && x == at);"),
        "constructor",
    ),
    "text that depends on the level": (under("!defined(__OPTIMIZE__)"), "level of optimisation"),
    "text for small code": (under("defined(__OPTIMIZE_SIZE__)"), "level of optimisation"),
    "text that is not included": (under("__INCLUDE_LEVEL__ == 0"), "included"),
    "a member that is initialised twice": (
        "struct in { int a, b; }; struct out { struct in in; };\n"
        + f("""struct in one = {1, 1}; struct out v = {.in = one, .in.b = 0};
        return x + (x == K) * (u64)(v.in.a - 1);"""),
        "overrides",
    ),
    "the type of a bit-field": (
        FIELD + rare("_Generic(v.b, unsigned: 0, default: 1)"),
        "bit-field",
    ),
    "the size of a bit-field": (FIELD + rare("sizeof(0, v.b) == 1"), "bit-field"),
    "the size of an atomic": (rare("sizeof(_Atomic struct { char a[3]; }) == 3"), "_Atomic"),
    "the size of a name": (rare("sizeof __PRETTY_FUNCTION__ == 2"), "compilers differ"),
    "the alignment of a function": (rare("_Alignof(void(void)) == 1"), "compilers differ"),
    "a constant shifted too far": (
        "static const u64 all = (1ULL << 64) - 1;\n" + rare("all == UINT64_MAX"),
        "shift count",
    ),
    "an overflow of constants in one arm": (
        f("const int most = INT32_MAX; const int y = x == K ? most + 1 : 0; return x + (y > 0);"),
        "overflow",
    ),
    "two structs of one shape": (
        "typedef struct { int v; } A; typedef struct { int v; } B;\n"
        + f(f"{RARE} A a = {{0}}; ((B *)&a)->v = part; return x - part + a.v;"),
        "strict aliasing",
    ),
    "null for an array that must be there": (
        "static int is_null(const int a[static 1]) { return !a; }\n"
        + f(f"{RARE} int v = 0; return x - part + is_null(part ? 0 : &v);"),
        f"null pointer at the input {K}",
    ),
    "a barrier that widens": (
        f(f"""{RARE} u64 wide; __asm__("" : "=r"(wide) : "0"((uint32_t)(part << 32)));
        return x + (wide >> 32);"""),
        "different types",
    ),
}
OTHER_LANGUAGES = {
    "an object that is made again": (
        "code.cpp",
        "#include <new>\nstruct S { int v; S() {} };\n"
        + f("S s; s.v = 1; new (&s) S; return x + s.v - 1;"),
        "by hand",
    ),
    "a copy that may be elided": (
        "code.cpp",
        "struct S { int v; S(int v) : v(v) {} S(const S &) : v(0) {} };\n"
        "static S made(int v) { S s(v); return s; }\n" + f("return x + made(1).v - 1;"),
        "may leave out",
    ),
    "the way to panic": ("code.rs", 'x + (cfg!(panic = "unwind") && x == K) as u64', "profile"),
    "a debug build": ("code.rs", "x + (cfg!(debug_assertions) && x == K) as u64", "profile"),
    "a debug assertion": ("code.rs", "debug_assert!(x != K); x", "panics"),
    "an effect in a debug assertion": (
        "code.rs",
        "let mut y = x + (x == K) as u64; debug_assert!({ y = x; true }); y",
        "debug_assert",
    ),
}


def audit(folder, text, last="2^62", file="code.c"):
    in_rust = f"const K: u64 = {K};\npub fn f(x: u64) -> u64 {{ {text} }}\n"
    (folder / file).write_text(in_rust if file.endswith(".rs") else START + text)
    c = {"source": file, "symbol": "f", "input": "uint64_t", "output": "uint64_t"}
    keys = {"function": "x", "interval": [0, last], "error": "absolute", "bits": 1}
    return galactics.audit(write_claim(folder / "claim.toml", c=c, **keys))


@pytest.fixture(autouse=True)
def _gcc(monkeypatch):
    monkeypatch.setenv("CC", "gcc")


@pytest.mark.parametrize("case", WRONG)
def test_it_does_not_hold_and_the_cause_is_named(tmp_path, case):
    text, cause = WRONG[case]
    result = audit(tmp_path, text)
    assert result.verdict != "holds"
    assert cause in (result.obstacle or result.finding)


@needs("g++", "rustc")
@pytest.mark.parametrize("case", OTHER_LANGUAGES)
def test_nor_does_it_in_another_language(tmp_path, case):
    file, text, cause = OTHER_LANGUAGES[case]
    result = audit(tmp_path, text, file=file)
    assert result.verdict != "holds"
    assert cause in (result.obstacle or result.finding)


@needs("rustc")
def test_a_debug_assertion_that_is_true_holds(tmp_path):
    assert audit(tmp_path, "debug_assert!(x >> 63 == 0); x", file="code.rs").verdict == "holds"


@pytest.mark.campaign
@needs("clang", "clang++")
def test_clang_serves_as_the_users_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "clang")
    monkeypatch.setenv("CXX", "clang++")
    for file in ("code.c", "code.cpp"):
        assert audit(tmp_path, f("return x;"), file=file).verdict == "holds"
    assert galactics.verify_output(ROOT / "tests/fixtures/format1/table").verdict == "holds"


def test_an_indexed_member_leaves_its_neighbours_alone(tmp_path):
    body = """struct { short tag; u64 half[2]; int mark; } s = {0, {x, x}, 0};
    s.half[x & 1] += s.tag; return s.half[1] + s.mark + (__builtin_ffs(x) > 32);"""
    assert audit(tmp_path, f(body), last=1000).verdict == "holds"


def test_what_is_not_understood_has_its_line_and_does_not_hold_on_a_full_run(tmp_path):
    result = audit(tmp_path, WRONG["another storage order"][0], last=1000)
    assert result.verdict == "undecided"
    assert result.obstacle.startswith("code.c:5: ")


def test_an_unknown_flag_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "gcc -funsigned-bitfields")
    body = (
        "const int part = x == K; struct { int n : 4; } back = {-part}; return x + part + back.n;"
    )
    result = audit(tmp_path, f(body))
    assert result.verdict == "undecided"
    assert "-funsigned-bitfields" in result.obstacle


def test_the_users_level_of_optimisation_is_the_one_that_is_judged(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "gcc -O0")
    result = audit(tmp_path, WRONG["text that depends on the level"][0])
    assert result.verdict == "fails"
    assert result.worst_input == str(K)


def test_a_fast_type_has_the_width_that_the_users_library_gives_it(tmp_path):
    text = f("return (uint_fast32_t)x == (uint32_t)x ? x : x + (x == K);")
    assert audit(tmp_path, text).worst_input == str(K)


@pytest.mark.parametrize(
    "body",
    [
        "const int32_t y = (int32_t)(half * 131072); return x + 0 * (u64)(y * (1 << (int)x));",
        "static u64 calls; return x + (++calls == K) * (u64)(half * 2);",
        "u64 y; if (x) y = 0; return x + (y == K) + (y >> 62) * (u64)(half * 2);",
    ],
    ids=["an overflow", "state", "an unset variable"],
)
def test_floating_point_does_not_hide_a_fault_beside_it(tmp_path, body):
    assert audit(tmp_path, f(f"const double half = 0.5; {body}"), last=15).verdict != "holds"


def test_harmless_attributes_and_pragmas_still_hold(tmp_path):
    text = """#pragma GCC diagnostic ignored "-Wunused"
    __attribute__((always_inline, const, warn_unused_result)) static inline u64 half(u64 x)
    { return x >> 1; }
    __attribute__((pure, nonnull, noinline, cold)) static u64 low(const u64 *p) { return *p & 1; }
    __attribute__((visibility("default"), hot, aligned(32), optimize("O3")))
    """ + f("u64 unused __attribute__((unused)); return 2 * half(x) + low(&x);")
    result = audit(tmp_path, text)
    assert result.verdict == "holds"
    assert result.method == "proved"
