"""A finding's function and source line, in JSON, in text and in the report."""

import pytest
from objects import ZIG, audit, build, builder, run_tool, write_claim
from support import cli, cli_json, only_quick

import galactics

SOURCE = r"""void absent(void);
static inline __attribute__((always_inline)) void inner(u32 x)
{
    INDEX(x);
}
APART void reject(u32 x) { BRANCH(x); }
void outer(u32 x, u32 y)
{
    sink = y / x;
    inner(x);
    reject(y);
    absent();
    sink = 0;
}
void twice(u32 x) { reject(x); reject(x + 1); sink = 0; }
"""
CPP = """namespace kem {
template <int N> APART u32 look(u32 x) { return table[x % N]; }
u32 decode(u32 x) { return look<16>(x) + 1; }
}
"""
EXCUSE = [{"branches_in": "reject", "reason": "<b>rejections</b> are public"}]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return builder(tmp_path_factory, SOURCE, "-g")


@pytest.fixture(scope="module")
def cpp(tmp_path_factory):
    return build(tmp_path_factory.mktemp("cpp"), "kem.cpp", CPP, "-g", compiler="x86-64")


def lines(result):
    return {each.kind: (each.function, each.file, each.line) for each in result.findings}


EXPECTED = {
    "division": ("outer", "code.c", 9),
    "address": ("outer", "code.c", 4),
    "branch": ("reject", "code.c", 6),
}
BUILDS = ["gcc", "gcc Thumb-2", "RV32", "x86-64", "AArch64", "Thumb-2", "RV64"]


@pytest.mark.parametrize(
    ("compiler", "flag"),
    only_quick(
        [0, 4, 8],
        [(c, f) for c in BUILDS for f in ("-gdwarf-5", "-gdwarf-4", "-ffunction-sections")],
    ),
)
def test_each_finding_has_its_source_line(built, compiler, flag):
    assert lines(audit(built(compiler, flag), "outer")) == EXPECTED


def test_so_has_one_in_a_shared_library(built):
    path = built("x86-64", "-fPIC")
    run_tool(path.parent, *ZIG, "ld.lld", "-shared", path, "-o", "code.so")
    assert lines(audit(path.with_suffix(".so"), "outer")) == EXPECTED


def test_a_finding_names_the_function_that_was_inlined(built):
    assert {each.inlined for each in audit(built(), "outer").findings} == {None, "inner"}


def test_with_no_debug_information_a_finding_has_no_line(built):
    assert lines(audit(built("gcc", "-g0"), "reject")) == {"branch": ("reject", None, None)}


def test_a_place_that_is_reached_twice_is_listed_once(built):
    assert len(audit(built(), "twice").findings) == 1


def test_the_offset_is_from_the_start_of_the_function(tmp_path):
    text = ".globl f\n.fill 9, 1, 0x90\nf: nop; nop; nop; mov (%rdi), %al; ret\n"
    assert audit(build(tmp_path, "f.s", text), "f").findings[0].offset == 3


@pytest.mark.parametrize("symbol", ["_ZN3kem6decodeEj", "kem::decode(unsigned int)"])
def test_names_are_demangled(cpp, symbol):
    assert "kem::look<16>(unsigned int)" in audit(cpp, symbol).findings[0].function


def test_the_json_has_three_lists_of_places(built):
    status, found = cli_json("audit", write_claim(built(), "outer", declassify=EXCUSE))
    lists = [found[key] for key in ("findings", "not_followed", "declassified")]
    assert status == 1
    assert found["verdict"] == "fails"
    assert [sorted(entry["line"] for entry in each) for each in lists] == [[4, 9], [12], [6]]
    assert all({"function", "offset", "cause", "file"} <= each[0].keys() for each in lists)


def test_the_text_shows_all_three(built):
    done = cli("audit", write_claim(built(), "outer", declassify=EXCUSE))
    shown = done.stdout + done.stderr
    assert "code.c:9: outer+" in shown
    assert "not followed: code.c:12" in shown
    assert "declassified: code.c:6" in shown


def test_the_report_lists_every_place_and_escapes_the_reason(built, tmp_path):
    galactics.audit(write_claim(built(), "outer", declassify=EXCUSE), report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert [line for line in (4, 6, 9, 12) if f"code.c:{line}:" not in page] == []
    assert "&lt;b&gt;rejections" in page
    assert "<b>rejections" not in page
