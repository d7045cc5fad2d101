"""Each way to declassify makes public what it names and nothing else, and is listed."""

from pathlib import Path

import pytest
from objects import (
    ADDRESS,
    BRANCH,
    DIVISION,
    HOLDS,
    PROCESSORS,
    audit,
    build,
    builder,
    public,
    secret,
    settle,
)
from support import only_quick

from galactics import BadInput
from galactics.templates import render

# Each build defines OPEN(address, size) in its own way.
BYTES = r"""
void middle(u8 *p, size_t k) { OPEN(p + 4, 4); BRANCH(p[k]); }
void too_late(u8 *p) { BRANCH(p[0]); OPEN(p, 1); }
void on_one_path(u8 *p, u32 k) { if (k) OPEN(p, 1); HIDE(p); BRANCH(p[0]); }
void one_of_two(u8 *p, u32 k) { OPEN(p + (k & 1), 1); BRANCH(p[0]); }
void some_bytes(u8 *p, size_t n) { OPEN(p, n); BRANCH(p[3]); }
void those_bytes(u8 *p, size_t n) { OPEN(p, n); for (size_t i = 0; i < n; i++) INDEX(p[i]); }
void one_more(u8 *p, size_t n) { OPEN(p, n); for (size_t i = 0; i <= n; i++) INDEX(p[i]); }
void opened_twice(u8 *p, size_t n, u8 x)
{
    OPEN(p, n);
    p[8] = x;
    OPEN(p, n / 2);
    if (n > 8) BRANCH(p[8]);
}
void a_copy(u8 *p) { u8 copy = p[0]; OPEN(&copy, 1); BRANCH(p[0]); }
void written_again(u8 *p) { OPEN(p, 1); p[0] = p[1]; HIDE(p); BRANCH(p[0]); }
"""
CALL = """
APART void reveal(void *p, size_t n) { __asm__ volatile("" : : "r"(p), "r"(n) : "memory"); }
#define OPEN reveal
"""
FUNCTIONS = r"""
APART void helper(u32 x) { BRANCH(x); }
APART void reject(u32 x) { BRANCH(x); }
APART void reject_more(u32 x) { BRANCH(x >> 1); }
APART void reject_by_table(u32 x) { BRANCH(x); INDEX(x); }
APART void reject_by_division(u32 x) { BRANCH(x); sink = 1000 / x; }
APART void reject_by_helper(u32 x) { BRANCH(x); helper(x >> 1); sink = 0; }
APART u32 reject_and_tell(u32 x) { if (x & 1) { sink = 1; return x; } return 0; }
static inline __attribute__((always_inline)) void inlined(u32 x) { BRANCH(x); }
void with_reject(u32 x) { reject(x); sink = 0; }
void with_both(u32 x) { reject(x); reject_more(x); }
void with_the_result(u32 x) { INDEX(reject_and_tell(x)); }
void with_inlined(u32 x) { inlined(x); sink = 0; }
void beside_inlined(u32 x) { inlined(x); BRANCH(x >> 1); }

APART u32 is_valid(u32 x) { return x * x >> 31; }
void by_result(u32 x) { BRANCH(is_valid(x)); }
void by_operand(u32 x) { sink = is_valid(x); BRANCH(x); }
APART void send(u32 tag, const u8 *p) { sink = tag + p[0]; }
void by_sent(u8 *p, size_t k) { send(0, p); BRANCH(p[k]); }
APART void leaky_reveal(u8 *p, size_t n) { INDEX(p[n]); }
void by_leaky_reveal(u8 *p) { leaky_reveal(p, 1); sink = 0; }
void outer_reveal(void *, size_t);
void by_outer_reveal(u8 *p) { outer_reveal(p, 1); BRANCH(p[0]); }
"""
VALGRIND = """
#include <valgrind/memcheck.h>
#define OPEN VALGRIND_MAKE_MEM_DEFINED
void closed(u8 *p, size_t k) { VALGRIND_MAKE_MEM_UNDEFINED(p + 4, 4); BRANCH(p[k]); }
void only_checked(u8 *p) { VALGRIND_CHECK_MEM_IS_DEFINED(p, 1); BRANCH(p[0]); }
void unless_watched(u32 x) { if (!RUNNING_ON_VALGRIND) BRANCH(x); }
"""
HEADERS = Path("/usr/include/valgrind")
WAYS = ["call", "mark", "valgrind"]


@pytest.fixture(scope="module")
def ways(tmp_path_factory):
    """From the name of a way and a compiler to the object, and the keys that its claims need."""
    mark = render("c/declassify.j2") + "\n#define OPEN GALACTICS_DECLASSIFY\n"
    heads = dict(zip(WAYS, (CALL, mark, VALGRIND), strict=True))
    flags = "-g", "-ffreestanding", "-idirafter", str(HEADERS.parent)
    builders = {way: builder(tmp_path_factory, heads[way] + BYTES, *flags) for way in WAYS}

    def built(way, compiler="gcc"):
        if way == "valgrind" and not (HEADERS / "memcheck.h").exists():
            pytest.skip("needs valgrind's headers")
        return builders[way](compiler), {"declassify": [{"call": "reveal"}] * (way == "call")}

    return built


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return builder(tmp_path_factory, FUNCTIONS, "-g")


@pytest.mark.parametrize("way", WAYS)
def test_just_the_bytes_that_are_named_become_public(ways, way):
    path, keys = ways(way)
    assert settle(path, "middle", secret(16), {"range": [4, 7]}, **keys) == HOLDS
    assert settle(path, "middle", secret(16), 3, **keys) == BRANCH
    assert settle(path, "middle", secret(16), 8, **keys) == BRANCH


@pytest.mark.parametrize(
    ("way", "compiler"),
    only_quick(
        [2, 6, 7, 9, 11],
        [(way, each) for way in WAYS[:2] for each in PROCESSORS]
        + [("valgrind", "x86-64"), ("valgrind", "AArch64")],
    ),
)
def test_a_declassification_is_seen_and_listed_on_each_processor(ways, way, compiler):
    path, keys = ways(way, compiler)
    found = audit(path, "middle", secret(16), 4, **keys)
    assert found.verdict == "holds"
    assert [each.function for each in found.declassified] == ["middle"]


NOT_COVERED = {
    "too_late": [],
    "on_one_path": ["public"],
    "one_of_two": ["public"],
    "some_bytes": [{"range": [3, 16]}],
    "one_more": [{"range": [0, 15]}],
    "opened_twice": [{"range": [0, 16]}, "secret"],
    "a_copy": [],
    "written_again": [],
}


@pytest.mark.parametrize(
    ("way", "symbol"), only_quick(range(8), [(way, each) for way in WAYS for each in NOT_COVERED])
)
def test_a_byte_that_is_not_sure_to_be_declassified_never_holds(ways, way, symbol):
    path, keys = ways(way)
    assert audit(path, symbol, secret(16), *NOT_COVERED[symbol], **keys).verdict != "holds"


def test_a_declassification_may_have_a_size_that_is_not_known(ways):
    path, keys = ways("call")
    assert settle(path, "those_bytes", secret(16), {"range": [0, 16]}, **keys) == HOLDS


def test_a_call_declassifies_only_if_the_claim_says_so(ways):
    assert settle(ways("call")[0], "middle", secret(16), 4) == BRANCH


def test_the_function_that_declassifies_is_itself_checked(built):
    declassify = [{"call": "leaky_reveal"}]
    assert settle(built(), "by_leaky_reveal", secret(4), declassify=declassify) == ADDRESS


def test_the_function_that_declassifies_need_not_be_in_the_files(built):
    declassify = [{"call": "outer_reveal"}]
    assert settle(built(), "by_outer_reveal", secret(4), declassify=declassify) == HOLDS


@pytest.mark.parametrize("alias", ["wipe", "reveal_nothing"])
def test_a_function_with_the_same_address_as_another_is_refused(tmp_path, alias):
    text = CALL + f'void {alias}(void *, size_t) __attribute__((alias("reveal")));'
    text += f"void f(u8 *p) {{ {alias}(p, 1); BRANCH(*p); }}"
    with pytest.raises(BadInput, match="cannot be told apart"):
        audit(build(tmp_path, "a.c", text), "f", secret(1), declassify=[{"call": "reveal"}])


@pytest.mark.parametrize(("index", "expected"), [(7, BRANCH), (8, HOLDS)])
def test_valgrind_can_be_asked_to_make_bytes_secret(ways, index, expected):
    assert settle(ways("valgrind")[0], "closed", public(16), index) == expected


def test_no_other_request_to_valgrind_declassifies(ways):
    assert settle(ways("valgrind")[0], "only_checked", secret(16)) == BRANCH


def test_a_request_gives_what_it_gives_with_no_valgrind(ways):
    assert settle(ways("valgrind")[0], "unless_watched") == BRANCH


def excusing(name):
    return {"declassify": [{"branches_in": name, "reason": "a rejection shows nothing"}]}


def test_an_excuse_for_a_function_that_was_folded_with_another_is_refused(tmp_path):
    text = 'void reject(u32 x) { BRANCH(x); } void leak(u32) __attribute__((alias("reject")));'
    with pytest.raises(BadInput, match="cannot be told apart"):
        audit(build(tmp_path, "a.c", text), "leak", **excusing("reject"))


def test_an_excused_branch_is_listed_with_its_reason(built):
    found = audit(built(), "with_reject", **excusing("reject"))
    assert found.verdict == "holds"
    assert [each.function for each in found.declassified] == ["reject"]
    assert "a rejection shows nothing" in found.declassified[0].cause


@pytest.mark.parametrize(
    ("symbol", "excused", "expected"),
    [
        ("reject_by_table", "reject_by_table", ADDRESS),
        ("reject_by_division", "reject_by_division", DIVISION),
        ("reject_by_helper", "reject_by_helper", BRANCH),
        ("with_both", "reject", BRANCH),
        ("with_the_result", "reject_and_tell", ADDRESS),
        ("beside_inlined", "inlined", BRANCH),
        ("with_inlined", "with_inlined", BRANCH),
    ],
)
def test_an_excuse_covers_only_the_branches_of_its_function(built, symbol, excused, expected):
    assert settle(built(), symbol, **excusing(excused)) == expected


@pytest.mark.parametrize("compiler", ["gcc", "gcc Thumb-2", "x86-64", "RV32"])
def test_an_excuse_covers_a_function_that_was_inlined(built, compiler):
    assert settle(built(compiler), "with_inlined", **excusing("inlined")) == HOLDS


def test_with_no_debug_information_an_inlined_function_is_not_found(built):
    with pytest.raises(BadInput, match="compile with -g"):
        audit(built("gcc", "-g0"), "with_inlined", **excusing("inlined"))


def test_a_result_may_be_declassified_without_the_operand(built):
    declassify = [{"result_of": "is_valid", "reason": "the caller is told"}]
    assert settle(built(), "by_result", declassify=declassify) == HOLDS
    assert settle(built(), "by_operand", declassify=declassify) == BRANCH


@pytest.mark.parametrize(("index", "expected"), [(3, HOLDS), (4, BRANCH)])
def test_the_bytes_behind_an_argument_may_be_declassified(built, index, expected):
    declassify = [{"argument_of": "send", "number": 2, "size": 4, "reason": "it is sent"}]
    assert settle(built(), "by_sent", secret(8), index, declassify=declassify) == expected
