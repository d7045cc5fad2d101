"""Claims that are not what their author meant: a wrong count of bits, type or fixed argument."""

import shutil

import pytest
from support import ROOT, needs, only_quick, write_claim

import galactics
from galactics.core.errors import Undecided
from galactics.core.numbers.fixed_point import IntegerType
from galactics.pipeline.claims.types import typed
from galactics.verify.running.subject import Input, Subject

LINE = {"function": "x", "interval": [0, 9], "error": "absolute", "bits": 9}
INT32 = IntegerType(32, signed=True)


def check_types(source, *fixed):
    typed(Subject(source, "f", (INT32,), INT32, (*fixed, Input())), [INT32], INT32)


def audit(folder, text, file="f.c", **c):
    head = "" if file.endswith(".rs") else "#include <stdint.h>\n"
    (folder / file).write_text(head + text)
    c = {"source": file, "symbol": "f", "input": "int32_t", "output": "int32_t"} | c
    return galactics.audit(write_claim(folder / "claim.toml", c=c, **LINE))


@pytest.mark.parametrize("bits", [-50, "2^-50", 0, 0.99])
@pytest.mark.parametrize(
    "rest",
    [
        'function = "x"\ninterval = [0, 1]\ncoefficients = [0, 1]',
        'function = "x"\ninterval = [0, 1]\n[c]\nsource = "f.c"\nsymbol = "f"\n'
        'input = "int"\noutput = "int"',
        "sigma = 2\n[table]\nbits = 8\ntails = [100, 10]",
    ],
    ids=["polynomial", "code", "table"],
)
def test_a_claim_of_less_than_one_bit_is_refused(tmp_path, rest, bits):
    (tmp_path / "claim.toml").write_text(f'bits = "{bits}"\n{rest}')
    with pytest.raises(galactics.BadInput, match="bits must be from 1 to"):
        galactics.audit(tmp_path / "claim.toml")


@pytest.mark.parametrize("bits", [-50, "2^-50"])
def test_a_search_for_less_than_one_bit_is_refused_with_what_was_meant(tmp_path, bits):
    with pytest.raises(galactics.BadInput, match=r"for an error of 2\^-50, write 50"):
        galactics.approximate("exp(x)", (0, 1), bits=bits)
    with pytest.raises(galactics.BadInput, match=r"for an error of 2\^-50, write 50"):
        galactics.generate_function(tmp_path, "x", (0, 1), bits=bits, input="Q9", output="Q9")


def test_no_claim_is_stored_that_the_audit_would_refuse(tmp_path):
    with pytest.raises(galactics.Unreachable, match="no claim was written"):
        galactics.approximate("exp(9*x)", (0, 1), degree=1, claim=tmp_path / "claim.toml")
    assert not list(tmp_path.iterdir())


@pytest.mark.campaign
def test_a_stored_spec_of_less_than_one_bit_still_verifies(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/format1/function", tmp_path, dirs_exist_ok=True)
    spec = tmp_path / "spec.toml"
    lines = [line for line in spec.read_text().splitlines() if not line.startswith("bits")]
    spec.write_text("\n".join([*lines, 'bits = "0.5"']))
    assert galactics.verify_output(tmp_path, recertify=True).verdict == "holds"


@pytest.mark.parametrize(
    ("text", "c", "message"),
    only_quick(
        range(9),
        [
            ("int f(unsigned x) { return x; }", {}, "takes uint32_t, but the claim's input is int"),
            ("unsigned f(int x) { return x; }", {}, "returns uint32_t, but the claim's output"),
            ("int f(double x) { return x; }", {}, "takes double"),
            ("int f(int x) { return x; }", {"input": "float"}, "takes int32_t"),
            ("int f(_Bool x) { return x; }", {"input": "uint8_t"}, "takes _Bool"),
            ("typedef enum { A } e; int f(e x) { return x; }", {}, "takes uint32_t"),
            ("int g(short x) { return x; }\n#define f(x) (g(x))", {}, "takes int16_t"),
            ("#pragma GCC system_header\nint f(short x) { return x; }", {}, "takes int16_t"),
            ("int f(const short &x) { return x; }", {"file": "f.cpp"}, "takes int16_t"),
            ("long f(int x) { return x; }", {}, "returns int64_t"),
            ("float f(int x) { return x; }", {}, "returns float"),
            ("int f(__int128 x) { return x; }", {"input": "int64_t"}, "takes __int128"),
            ("int g(short x) { return x; }\nint (*const f)(short) = g;", {}, "takes int16_t"),
            ("auto f = [](short x) -> int { return x; };", {"file": "f.cpp"}, "takes int16_t"),
            (
                "struct N { int v; N(short x) : v(x) {} };\nint f(N n) { return n.v; }",
                {"file": "f.cpp"},
                "takes int16_t",
            ),
            (
                "template <class T> unsigned f(T x) { return x; }",
                {"file": "f.cpp"},
                "returns uint32_t",
            ),
        ],
    ),
)
def test_a_type_that_is_not_the_functions_is_refused(tmp_path, text, c, message):
    with pytest.raises(galactics.BadInput, match=message):
        audit(tmp_path, text, **c)


def test_a_compiler_that_gives_no_warnings_hides_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "cc -w")
    with pytest.raises(galactics.BadInput, match="takes int16_t"):
        audit(tmp_path, "int f(short x) { return x; }")


@pytest.mark.parametrize(
    "text", ["int f();", "int f(int x, ...);", "int f(x, k) int x; short k; { return x; }"]
)
def test_a_function_with_no_full_prototype_is_undecided(tmp_path, text):
    with pytest.raises(galactics.Undecided, match="no prototype"):
        audit(tmp_path, text, arguments=["input", "2^40"])


@pytest.mark.parametrize(
    ("kind", "fits", "does_not"),
    only_quick(
        range(6),
        [
            ("uint32_t", 2**32 - 1, 2**40),
            ("int32_t", -(2**31), -(2**31) - 1),
            ("uint64_t", 2**64 - 1, -1),
            ("float", 2**40, 2**24 + 1),
            ("enum mode", 256, 2**32),
            ("const void *", 0, 1),
            ("int64_t", -(2**63), 2**63),
            ("_Bool", 1, 2),
            ("char", 127, 256),
            ("double", -(2**53) + 1, 2**53 + 1),
        ],
    ),
)
def test_a_fixed_argument_must_fit_its_parameter(tmp_path, kind, fits, does_not):
    source = tmp_path / "f.c"
    source.write_text(f"#include <stdint.h>\nenum mode {{ A }};\nint f({kind} k, int x);")
    check_types(source, fits)
    with pytest.raises(galactics.BadInput, match=f"the argument {does_not} does not fit"):
        check_types(source, does_not)


@pytest.mark.parametrize("body", ["g((k) + 0, x)", "(1 + g(k, x))", "g(0, g((k) | 1, x))"])
def test_nor_may_a_macro_cut_one_on_the_way(tmp_path, body):
    source = tmp_path / "f.c"
    source.write_text(f"int g(int k, int x);\n#define f(k, x) {body}\n")
    check_types(source, -(2**20))
    with pytest.raises(Undecided, match=f"may cut the argument {2**40} to int32_t"):
        check_types(source, 2**40)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("f.c", "#define f(x) ((x) + 0)"),
        ("f.c", "typedef int word;\nword f(const word x) { int g(void) { return x; } return x; }"),
        ("f.cpp", "int f(short);\nint f(int x, char = 0);\nlong f(long);"),
    ],
    ids=["macro", "body that clang cannot read", "overloads"],
)
@needs("gcc", "c++")
def test_the_right_types_are_accepted(tmp_path, monkeypatch, file, text):
    monkeypatch.setenv("CC", "gcc")
    (tmp_path / file).write_text(text)
    check_types(tmp_path / file)


@needs("rustc")
@pytest.mark.parametrize(
    ("c", "message"),
    [
        ({"arguments": ["input", "2^40"]}, "literal out of range for `u32`"),
        ({"arguments": ["input", -1]}, r"f\(i32, -1\) -> i32 does not fit"),
        ({"arguments": ["input", 1], "input": "i16"}, "mismatched types"),
        ({"arguments": ["input", 1], "output": "u32"}, "mismatched types"),
    ],
)
def test_rust_is_held_to_its_types_too(tmp_path, c, message):
    text = "#![allow(overflowing_literals)]\nfn f(x: i32, k: u32) -> i32 { x + k as i32 }"
    with pytest.raises(galactics.BadInput, match=message):
        audit(tmp_path, text, "f.rs", **c)


@pytest.mark.parametrize(
    ("body", "verdict"),
    only_quick(
        [0],
        [
            ("static float t[10]; float *volatile p = t + 1; return x + (int)p[x];", "undecided"),
            ("return (int)(float)x;", "holds"),
            ("static const int t[10] = {0}; const int *p = t; return x + p[x];", "holds"),
        ],
    ),
)
def test_pointers_that_nothing_checked_are_undecided(tmp_path, monkeypatch, body, verdict):
    compiler = tmp_path / "cc-without-libraries"
    compiler.write_text(
        '#!/bin/sh\ncase "$*" in *trap-on-error*) ;; *-fsanitize*"-o run") exit 1;; esac\n'
        'exec cc "$@"\n'
    )
    compiler.chmod(0o700)
    monkeypatch.setenv("CC", str(compiler))
    assert audit(tmp_path, f"int f(int x) {{ {body} }}").verdict == verdict
