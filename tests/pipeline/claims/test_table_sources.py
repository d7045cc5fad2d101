"""Tables that are read from C and Rust, against the numbers from which the tests write the code."""

import json
import random

import pytest
from support import ROOT, cli

import galactics
from galactics.core.claims.function import SourceCode
from galactics.core.claims.table import with_lists_quoted
from galactics.core.errors import BadInput
from galactics.pipeline.claims.locating import located
from galactics.verify.reading.c_tables import read_c_table
from galactics.verify.reading.clang import home
from galactics.verify.reading.rust_tables import read_rust_table

campaign = pytest.mark.campaign

FALCON = (ROOT / "examples/falcon-table.toml").read_text()
HEAD, _, LISTED = FALCON.partition("tails")
TAILS = [int(text) for text in LISTED.split('"')[1::2]]
LIMBS = ", ".join(f"{t >> shift & 0xFFFFFF}u" for t in TAILS for shift in (48, 24, 0))
# The table {200, 90, 20} holds this, and {200, 190, 20} does not.
SMALL = 'sigma = 1.9\ndistribution = "half"\nerror = "statistical"\nbits = 2\n[table]\nbits = 8\n'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(("#include <stdint.h>\n" if name[-2:] == ".c" else "") + text)


def claim(folder, files, symbol="t", head=SMALL, key="tails", more="", source=None):
    write(folder, files)
    source = json.dumps(source or next(iter(files)))
    line = f'{key} = {{ source = {source}, symbol = "{symbol}"{more} }}\n'
    (folder / "claim.toml").write_text(head + line)
    return folder / "claim.toml"


def audit(folder, files, *arguments, **keys):
    return galactics.audit(claim(folder, files, *arguments, **keys))


def literal(folder, text):
    (folder / "literal.toml").write_text(text)
    return galactics.audit(folder / "literal.toml")


def rows(folder, files, symbol="t", **keys):
    write(folder, files)
    name = next(iter(files))
    is_rust = name.endswith(".rs")
    plain = symbol if is_rust else symbol.rpartition(":")[2]
    subject = located(SourceCode.of({"source": name, "symbol": plain, **keys}), folder)
    found = read_rust_table(subject) if is_rust else read_c_table(subject, symbol)
    assert not found.doubt
    return [list(row) if isinstance(row, tuple) else row for row in found.rows]


def slow(*values):
    return pytest.param(*values, marks=campaign)


def test_a_static_inside_a_function_is_read_and_a_changed_limb_is_caught(tmp_path):
    code = f"static inline int f(int k) {{\n static const uint32_t dist[] = {{{LIMBS}}};\n"
    code += " return dist[k]; }"
    head = HEAD + "limb_bits = 24\n"
    found = audit(tmp_path, {"gauss.c": code}, "dist", head)
    assert found.verdict == "holds"
    assert found.proved_bits == literal(tmp_path, FALCON).proved_bits
    assert found.notes[0] == "Read 18 entries of tails from f::dist, at gauss.c:3."
    assert list(found.sources) == ["gauss.c"]
    assert (
        audit(tmp_path, {"gauss.c": code.replace("198u", "199u")}, "dist", head).verdict == "fails"
    )


def test_a_private_table_in_a_rust_module_is_read_and_the_users_files_are_left_alone(tmp_path):
    files = {
        "lib.rs": "#![no_std]\n#![forbid(unsafe_code)]\nmod gauss;",
        "gauss/mod.rs": f"// const T: u8 = 1;\nstatic T: &[u128] = &{TAILS};",
    }
    found = audit(tmp_path, files, "T", HEAD)
    assert found.verdict == "holds"
    assert found.proved_bits == literal(tmp_path, FALCON).proved_bits
    assert found.notes[0] == "Read 18 entries of tails from gauss::T, at mod.rs:2."
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_the_preprocessor_and_the_padding_are_the_compilers(tmp_path):
    code = """#include "size.h"
    #if LEVEL == 1
    const struct { int8_t high; uint64_t low; } t[N] = {{1, 1}};
    #else
    const struct { int8_t high; uint64_t low; } t[N] = {
    #include "rows.inc"
        [2] = { .low = UINT64_MAX } }, other[] = {{9, 9}};
    #endif"""
    files = {"a.c": code, "inc/size.h": "enum { N = 2 * 2 };", "rows.inc": "{-LEVEL, 1ull << 40},"}
    found = rows(tmp_path, files, include_dirs=["inc"], defines={"LEVEL": 3})
    assert found == [[-3, 2**40], [0, 0], [0, 2**64 - 1], [0, 0]]


@campaign
@pytest.mark.parametrize(
    ("code", "symbol", "expected"),
    [
        ("static const int16_t t[2][3] = {{1, -2}, {3}};", "t", [[1, -2, 0], [3, 0, 0]]),
        ("const __int128 t[] = {(__int128)5 << 100, -1};", "t", [5 << 100, -1]),
        ('const unsigned char t[3] = "\\310;";', "t", [200, 59, 0]),
        ("const uint8_t t[3] = {0};", "t", [0, 0, 0]),
        ("extern const int t[3];\nconst int t[] = {4, 2};", "t", [4, 2, 0]),
        ("typedef const int R[2]; _Alignas(64) R t[] = {1, 2, 3};", "t", [[1, 2], [3, 0]]),
        (
            "const struct __attribute__((packed)) { char a; int b[2]; } t[] = {1, 2, 3};",
            "t",
            [[1, 2, 3]],
        ),
        ("int f(int k) { const int t[] = {7, 1}; return t[k]; }", "t", [7, 1]),
        (
            "static int t[] = {7, 1}; int f(int k) { return *(t + k) + t[0] + sizeof t; }",
            "t",
            [7, 1],
        ),
        (
            "const int t[] = {1}; int f(int t) { return t; } int g(void) { int t = 2; return t; }",
            "t",
            [1],
        ),
        (
            "const int t[] = {1}; int f(void) { static const int t[] = {2}; return *t; }",
            "f::t",
            [2],
        ),
        ("const int t[] = {1}; int f(void) { static const int t[] = {2}; return *t; }", "::t", [1]),
        ('const char *s = "é;"; const int t[] = {1, 2}; int main(void) { return 0; }', "t", [1, 2]),
        ("const int t[] = {\n#ifdef __clang__\n1\n#else\n2\n#endif\n};", "t", [2]),
    ],
)
def test_each_shape_in_c_gives_its_numbers(tmp_path, monkeypatch, code, symbol, expected):
    monkeypatch.setenv("CC", "gcc")
    assert rows(tmp_path, {"a.c": code}, symbol) == expected


@campaign
@pytest.mark.parametrize(
    ("code", "symbol", "expected"),
    [
        ("const T: [[i16; 2]; 2] = [[1, -2], [3, 4]]; fn main() {}", "T", [[1, -2], [3, 4]]),
        ("pub static T: [(u8, u64); 1] = [(1, u64::MAX)];", "T", [[1, 2**64 - 1]]),
        ("const T: [u8; 3] = { let mut t = [0; 3]; t[1] = 1 << 2; t };", "T", [0, 4, 0]),
        ('const T: &[u8; 2] = b";\\"";', "T", [59, 34]),
        ("fn f<A>() { const T: &[&[u8]] = &[&[1, 2]]; }", "T", [[1, 2]]),
        ("struct S; impl S { fn f() { const T: [u8; 1] = [6]; } }", "T", [6]),
        ("#[cfg(any())] const T: [u8; 1] = [1]; #[cfg(all())] const T: [u8; 1] = [2];", "T", [2]),
        ("/* /* */ const T: [u8; 1] = [1]; */ const T: [u8; 1] = [2] // ;\n;", "T", [2]),
        ("const T: f32 = 1.0; mod a { mod b { const T: [u8; 1] = [2]; } }", "b::T", [2]),
        ("const T: [u8; 1] = [1]; mod a { const T: [u8; 1] = [2]; }", "crate::T", [1]),
        ("macro_rules! m { ($n:ident) => { const $n: [u8; 1] = [3]; } } m!(T);", "T", [3]),
        ("struct S; impl S { const T: [u8; 1] = [4]; } const T: [u8; 1] = [5];", "S::T", [4]),
        ("struct S<const T: usize = 1>; mod a { const T: [u8; 1] = [2]; }", "T", [2]),
    ],
)
def test_each_shape_in_rust_gives_its_numbers(tmp_path, code, symbol, expected):
    assert rows(tmp_path, {"a.rs": code}, symbol) == expected


@campaign
@pytest.mark.parametrize("edition", ["2018", "2024"])
def test_other_editions_of_rust_are_read(tmp_path, edition):
    files = {"a.rs": "mod a { const T: [u8; 2] = [2, 1]; }"}
    assert rows(tmp_path, files, "T", flags=[f"--edition={edition}"]) == [2, 1]


@campaign
@pytest.mark.parametrize("seed", range(12))
def test_random_rows_of_mixed_types_come_back_from_both_languages(tmp_path, seed):
    chance = random.Random(seed)
    kinds = [(chance.choice("iu"), chance.choice([8, 16, 32, 64])) for _ in range(2 + seed % 4)]
    table = [
        [chance.getrandbits(bits) - (sign == "i") * 2 ** (bits - 1) for sign, bits in kinds]
        for _ in range(chance.randint(1, 40))
    ]
    members = "".join(f"{'u' * (s == 'u')}int{bits}_t m{k};" for k, (s, bits) in enumerate(kinds))
    in_c = ",\n".join("{" + ", ".join(f"{x}ull" for x in row) + "}" for row in table)
    assert rows(tmp_path, {"a.c": f"const struct {{ {members} }} t[] = {{{in_c}}};"}) == table
    row = ", ".join(f"{sign}{bits}" for sign, bits in kinds)
    in_rust = f"const T: &[({row})] = &{[tuple(each) for each in table]};"
    assert rows(tmp_path, {"a.rs": in_rust}, "T") == table


GOOD = "{200, 90, 20}"
ODD_ORDER = '__attribute__((scalar_storage_order("big-endian")))'
BY_LEVEL = "\n#ifdef __OPTIMIZE__\n90\n#else\n190\n#endif\n"


@pytest.mark.parametrize(
    ("file", "code", "cause"),
    [
        ("a.c", f"static uint8_t t[] = {GOOD};\nvoid f(void) {{ t[1] = 190; }}", "a.c:3: t may be"),
        ("a.c", f"const struct {ODD_ORDER} {{ short a; }} t[] = {GOOD};", "different values"),
        slow("a.c", f"uint8_t t[] = {GOOD};", "another file may write"),
        slow("a.h", f"static int t[] = {GOOD};", "another file may write"),
        slow(
            "a.c",
            f"static int t[] = {GOOD}; void g(const int *); void f(void) {{ g(t); }}",
            "may be written",
        ),
        slow(
            "a.c",
            f"static int t[] = {GOOD}; void f(void) {{ extern int t[]; t[0]++; }}",
            "may be written",
        ),
        slow("a.c", f"static int t[] = {GOOD}; int *p = &t[1];", "may be written"),
        slow(
            "a.c",
            f'static int t[] = {GOOD}; void f(void) {{ __asm__("" : "=m"(t[1])); }}',
            "may be written",
        ),
        slow(
            "a.c",
            f'static int t[] = {GOOD}; extern int u[3] __attribute__((alias("t")));',
            "another name",
        ),
        slow(
            "a.c",
            f"int f(void) {{ const int t[] = {GOOD}; *(int *)t = 1; return *t; }}",
            "may be written",
        ),
        slow("a.c", "static int t[3] = {1, 2}; void f(void) { t[0] = 9; }", "may be written"),
        slow(
            "a.c", f"static int t[] = {GOOD}; void f(void) {{ int a[t[1] = 190]; }}", "not followed"
        ),
        slow("a.c", "static uint8_t t[3];", "filled at run time"),
        slow("a.c", "int f(int k) { const int t[] = {k, 1}; return t[k]; }", "as a constant"),
        slow("a.c", f"const int t[] __attribute__((weak)) = {GOOD};", "weak"),
        slow("a.c", f"const int t[] = {GOOD};\n#pragma weak t", "weak"),
        slow("a.c", f"const volatile int t[] = {GOOD};", "volatile"),
        slow("a.c", f"const double t[] = {GOOD};", "floating point"),
        slow("a.c", f"const struct {{ unsigned a : 9; }} t[] = {GOOD};", "bit-field"),
        slow("a.c", "const union { int a[3]; char b; } t = {{200, 90, 20}};", "union"),
        slow("a.c", f"const int u[] = {GOOD}; const int *t = u;", "pointer"),
        slow("a.c", f"const int t[] = {{200, {BY_LEVEL}, 20}};", "level of optimisation"),
        slow("a.c", "const int t[] = {200, 90, 1 << 40};", "shift count"),
        slow(
            "a.c",
            "enum { N = 190 }; void f(void) { static const int t[] = {200, N, 20}, N = 90; }",
            "hide N",
        ),
        slow("a.rs", "static mut t: [u8; 3] = [200, 90, 20];", "static mut"),
        slow(
            "a.rs",
            "static mut U: [u8; 3] = [200, 90, 20];static t: &[u8; 3] = unsafe { &*&raw const U };",
            "unsafe",
        ),
        slow("a.rs", "const t: [f64; 1] = [1.0];", "[f64; 1]"),
        slow(
            "a.rs",
            "use std::sync::*; static t: LazyLock<[u8; 1]> = LazyLock::new(|| [9]);",
            "LazyLock",
        ),
        slow(
            "a.rs",
            "const t: [u8; 3] = [200, if cfg!(debug_assertions) { 90 } else { 190 }, 20];",
            "profile",
        ),
    ],
)
def test_a_table_that_may_be_another_is_undecided(tmp_path, monkeypatch, file, code, cause):
    monkeypatch.setenv("CC", "gcc")
    found = audit(tmp_path, {file: code})
    assert found.verdict == "undecided"
    assert cause in found.obstacle
    assert found.proved_bits is None


@campaign
def test_a_string_of_raw_bytes_is_not_misread(tmp_path):
    path = claim(tmp_path, {"a.c": ""})
    (tmp_path / "a.c").write_bytes(b'const unsigned char t[] = "\xc8\x5a";')
    assert "not UTF-8" in galactics.audit(path).obstacle


@campaign
def test_the_small_claim_tells_its_two_tables_apart(tmp_path):
    assert audit(tmp_path, {"a.c": f"const int t[] = {GOOD};"}).verdict == "holds"
    assert audit(tmp_path, {"a.c": "const int t[] = {200, 190, 20};"}).verdict == "fails"


@pytest.mark.parametrize(
    ("file", "code", "message"),
    [
        (
            "a.c",
            "const int t[] = {1};\nvoid f(void) { static const int t[] = {2}; }",
            "::t at a.c:2 and f::t at a.c:3",
        ),
        ("a.c", "extern const int t[3];", "a.c:2 only declares t"),
        ("a.cpp", "const int t[] = {1};", "from C or from Rust"),
        slow(
            "a.c",
            "void f(void) { { const int t[] = {1}; } { const int t[] = {2}; } }",
            "more than one",
        ),
        slow("a.c", "#if 0\nconst int t[] = {1};\n#endif", "no table t is defined in a.c"),
        slow("a.c", "const int t[] = {1}; oops", "the C compiler failed"),
        slow(
            "a.c",
            "const int8_t t[] = {200, 90};",
            "t at a.c:2: entry 0 of tails, -56, does not fit",
        ),
        slow("a.c", "const int t[][2] = {{1, 2}};", "needs limb_bits"),
        slow("a.c", "const int t[1 << 28] = {1};", "more than the limit"),
        slow(
            "a.rs",
            "const t: [u8; 1] = [1];\nmod m { const t: [u8; 1] = [2]; }",
            "crate::t at a.rs:1 and crate::m::t at a.rs:2",
        ),
        slow(
            "a.rs",
            "macro_rules! m { ($n:ident) => { const $n: [u8; 1] = [3]; } }"
            "mod a { m!(t); } const t: [u8; 1] = [1];",
            "more than one",
        ),
        slow(
            "a.rs",
            "macro_rules! m { ($x:expr) => { const t: [u8; 1] = [$x]; } }"
            "mod a { m!(1); } mod b { m!(2); }",
            "more than one",
        ),
        slow("a.rs", "const u: [u8; 1] = [1];", "no table t"),
        slow("a.rs", "const t: [u8; 0] = [];", "is empty"),
        slow("a.rs", "const t: [u8; 1] = [1, 2];", "the Rust compiler failed"),
    ],
)
def test_a_symbol_that_names_no_one_table_is_bad_input(tmp_path, file, code, message):
    with pytest.raises(BadInput) as raised:
        audit(tmp_path, {file: code})
    assert message in str(raised.value)


@campaign
def test_several_files_may_share_a_definition_but_not_a_name(tmp_path):
    files = {
        "a.c": '#include "t.h"',
        "b.c": '#include "t.h"',
        "t.h": f"static const int t[] = {GOOD};",
    }
    assert audit(tmp_path, files, source=["a.c", "b.c"]).verdict == "holds"
    files = {"a.c": "extern const int t[];", "b.c": f"const int t[] = {GOOD};"}
    assert audit(tmp_path, files, source=["a.c", "b.c"]).verdict == "holds"
    files["a.c"] = "static const int t[] = {200, 190, 20};"
    with pytest.raises(BadInput, match="more than one"):
        audit(tmp_path, files, source=["a.c", "b.c"])


@campaign
def test_the_other_lists_are_read_and_padding_is_named(tmp_path):
    bits = literal(tmp_path, SMALL + "tails = [200, 90, 20]").proved_bits
    weights = audit(tmp_path, {"a.c": "const int t[] = {56, 110, 70, 20};"}, key="weights")
    assert weights.proved_bits == bits
    padded = audit(tmp_path, {"a.c": "const int t[5] = {56, 166, 236};"}, key="cumulative")
    assert padded.proved_bits == bits
    assert "2 in all, are taken as padding" in padded.notes[1]


@campaign
def test_the_users_compiler_may_be_clang(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", str(tmp_path / "clang"))
    zig = home()
    (tmp_path / "clang").write_text(
        f'#!/bin/sh\nexec {zig}/zig clang -isystem {zig}/lib/include -ffreestanding "$@"\n'
    )
    (tmp_path / "clang").chmod(0o755)
    code = "static int f(int k) { static const uint8_t t[] = {2, 1}; return t[k]; }"
    assert rows(tmp_path, {"a.c": code}) == [2, 1]


@campaign
def test_an_undecided_table_has_a_status_a_report_and_its_first_values(tmp_path):
    path = claim(tmp_path, {"a.c": f"uint8_t t[] = {GOOD};"})
    done = cli("audit", path, "--report", tmp_path / "report.html")
    assert done.returncode == 3
    assert "Of the values that it starts with, the claim holds" in done.stdout + done.stderr
    assert "another file may write it" in (tmp_path / "report.html").read_text()


@campaign
def test_pqcleans_falcon_has_the_table_of_the_specification(tmp_path):
    from libraries import crates

    root = crates()["pqcrypto-falcon"] / "pqclean"
    source, more = (
        root / "crypto_sign/falcon-512/clean/sign.c",
        f', include_dirs = ["{root}/common"]',
    )
    found = audit(tmp_path, {}, "dist", HEAD + "limb_bits = 24\n", more=more, source=str(source))
    assert found.verdict == "holds"
    assert found.proved_bits == literal(tmp_path, FALCON).proved_bits


@pytest.mark.parametrize(
    "line",
    [
        'tails = { source = "a.c", symbol = "t" }',
        'table.weights = {"symbol"="t", source = ["a.c"]}',
        "cumulative = { defines.N = 1, source = 'a.c', symbol = 't' }",
    ],
)
def test_an_inline_table_is_not_taken_for_a_pasted_list(line):
    assert with_lists_quoted(line) == line


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ('{ source = "a.c" }', "table.tails: symbol is missing"),
        ('{ source = "a.c", symbl = "t" }', "did you mean 'symbol'"),
        ('{ source = "a.c", symbol = "t[0]" }', "is not of the form"),
        ('{ source = "a.c", symbol = "t" }', "does not exist"),
    ],
)
def test_a_malformed_source_names_its_fault(tmp_path, value, message):
    with pytest.raises(BadInput, match=message):
        literal(tmp_path, f"{SMALL}tails = {value}")


def test_a_literal_list_needs_no_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    assert literal(tmp_path, SMALL + "tails = { UINT8_C(200), 90u, 20 };").verdict == "holds"
