"""Loops are joined and calls are summarised, and no secret is lost on the way."""

import subprocess

import pytest
from objects import BRANCH, HOLDS, audit, builder, public, secret, settle, write_claim
from support import command, only_quick

SOURCE = r"""
#define TEN(x) x x x x x x x x x x
APART static void ten(void) { TEN(sink = 0;) }
APART static void thousand(void) { TEN(TEN(ten();)) }
APART static void many(void) { TEN(TEN(thousand();)) }
APART static void more(void) { TEN(TEN(many();)) }
void billion(u32 x) { BRANCH(x); TEN(TEN(more();)) BRANCH(x >> 1); }

APART void stir(u32 *w)
{
    for (u32 i = 0; i < 200; i++)
        w[i & 3] += w[(i + 1) & 3] * 5 ^ i;
}
APART u32 hash(u32 x) { for (u32 i = 0; i < 300; i++) x = x * x + i; return x; }
APART void look(const u32 *w) { sink = hash(sink = 1); BRANCH(w[0]); }
static u32 shared;
APART u32 hash_shared(void) { return hash(shared); }
APART void put(u32 *w, u32 x) { w[1] = hash(x); }
APART u32 ninth(u32 a, u32 b, u32 c, u32 d, u32 e, u32 f, u32 g, u32 h, u32 i) { return hash(i); }
#define START u32 w[4] = {k, k, k, k}; stir(w); stir(w); stir(w);
void public_then_secret(u32 x, u32 k) { START w[3] = x; stir(w); BRANCH(w[0]); }
void secret_then_public(u32 x, u32 k)
{
    START w[3] = x; stir(w); stir(w);
    w[0] = w[1] = w[2] = w[3] = k; stir(w); BRANCH(w[0]);
}
void by_register(u32 x, u32 k) { TEN(BRANCH(hash(3));) BRANCH(hash(x)); }
void by_stack(u32 x, u32 k) { TEN(ninth(0, 0, 0, 0, 0, 0, 0, 0, 3);)
                              BRANCH(ninth(0, 0, 0, 0, 0, 0, 0, 0, x)); }
void by_global(u32 x, u32 k) { shared = 1; TEN(hash_shared();) shared = x; BRANCH(hash_shared()); }
void within_the_callee(u32 x, u32 k) { u32 w[1] = {1}; TEN(look(w);) w[0] = x; look(w); }
void kept_across(u32 x, u32 k) { TEN(sink = hash(3);) BRANCH(x); }
void written_again(u32 x, u32 k) { u32 w[2]; TEN(put(w, x); w[1] = 0;) put(w, x); BRANCH(w[1]); }

/* A generator's position is not known after a while, so the summary of a draw keeps its range. */
typedef struct { volatile u32 position; volatile u8 pool[64], after; } generator;
APART void draw(generator *g, u32 step)
{
    u32 at = g->position;
    sink = hash(sink = 1);
    g->pool[at & 63] = 0;
    if (step) g->position = (at + step) & 63;
}
APART void spill(generator *g) { sink = hash(sink = 1); g->pool[g->position] = g->pool[0]; }
APART void peek(generator *g) { sink = hash(sink = 1); if (g->position == 40) BRANCH(g->after); }
#define DRAWN(call) generator g = {0}; if (k > 63) return; TEN(g.position = k >> 3; call;)
void moved_by_a_call(u32 x, u32 k)
{
    DRAWN(draw(&g, 9))
    g.position = k >> 3;
    draw(&g, 9);
    if (g.position == 16) BRANCH(x);
}
void left_by_a_call(u32 x, u32 k)
{
    DRAWN(draw(&g, 0))
    g.position = k >> 3;
    draw(&g, 0);
    if (g.position == 7) BRANCH(x);
}
void beyond_the_range(u32 x, u32 k) { DRAWN(peek(&g)) g.after = x; g.position = k; peek(&g); }
void written_at_the_position(u32 x, u32 k)
{
    DRAWN(g.pool[0] = x; spill(&g))
    g.position = k;
    spill(&g);
    BRANCH(g.pool[63]);
}
void within_the_range(u32 x, u32 k) { DRAWN(g.after = x; peek(&g)) }

void add_all(u8 *to, const u8 *from, size_t n) { for (size_t i = 0; i < n; i++) to[i] += from[i]; }
void in_blocks(const u8 *from, size_t n)
{
    struct { u8 block[16]; volatile u32 count; } s = {{0}, 0};
    for (size_t done = 0; done < n; done += 16, s.count++) {
        for (size_t i = 0; i < 16 && i < n - done; i++)
            ((volatile u8 *)s.block)[i] ^= from[done + i];
        BRANCH(s.count);
    }
}
void in_a_late_round(u32 x, size_t n)
{
    u32 v = 0;
    for (size_t i = 0; i < n; i++) { BRANCH(v); if (i == 3000000) v = x; HIDE(v); }
}
void down_a_chain(u32 x, size_t n)
{
    volatile u32 v[40] = {0};
    for (size_t i = 0; i < n; i++) {
        BRANCH(v[0]);
        for (size_t j = 0; j < 39; j++) v[j] = v[j + 1];
        v[39] = x;
    }
}
void after_no_rounds(u32 x, size_t n)
{
    for (size_t i = 0; i < n; i++) { x = 0; HIDE(x); }
    BRANCH(x);
}
void at_the_far_end(u32 x, size_t n)
{
    volatile u8 v[3000];
    v[2999] = 0;
    for (size_t i = 0; i < n && i < 3000; i++) v[i] = x;
    BRANCH(v[2999]);
}
void after_a_wrap(u32 x, size_t n)
{
    u32 count = 1;
    for (size_t i = 0; i < n; i++) { count += 1; HIDE(count); if (!count) BRANCH(x); }
}
void by_swapped_pointers(u32 x, size_t n)
{
    u32 a = 0, b = x, *p = &a, *q = &b;
    for (size_t i = 0; i < n; i++) { u32 *t = p; p = q; q = t; HIDE(p); }
    BRANCH(*p);
}
void of_a_fixed_length(u32 x, size_t n)
{
    for (u32 i = 0; i < 100000000; i++) { HIDE(i); if (i == 99999999) BRANCH(x); }
}
APART void by_recursion(u32 x, size_t n) { if (n) { by_recursion(x, n - 1); sink = 0; } }
"""
SUMMARISED = [
    "public_then_secret",
    "by_register",
    "by_stack",
    "by_global",
    "within_the_callee",
    "kept_across",
    "written_again",
]
COUNTED = ["moved_by_a_call", "left_by_a_call", "beyond_the_range", "written_at_the_position"]
LOOPS = [
    "in_a_late_round",
    "down_a_chain",
    "after_no_rounds",
    "at_the_far_end",
    "after_a_wrap",
    "by_swapped_pointers",
    "of_a_fixed_length",
]
BUILDS = [("gcc", "-O2"), ("gcc", "-O0"), ("x86-64", "-O3"), ("AArch64", "-O2")]
BUILDS += [("gcc Thumb-2", "-Os"), ("RV32", "-O2"), ("RV64", "-O1")]


def on_each_build(symbols):
    cases = [(compiler, level, each) for compiler, level in BUILDS for each in symbols]
    return pytest.mark.parametrize(
        ("compiler", "level", "symbol"), only_quick(range(len(symbols)), cases)
    )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return builder(tmp_path_factory, SOURCE, "-ffreestanding")


@pytest.mark.parametrize("argument", only_quick([0], [0, "public"]))
def test_a_billion_instructions_of_nested_calls_hold_within_seconds(built, argument):
    """The argument stays in its register throughout, and no callee reads it."""
    claim = write_claim(built(), "billion", argument)
    assert subprocess.run(command("audit", claim), timeout=60).returncode == 0


@pytest.mark.campaign
def test_a_leak_after_a_billion_instructions_is_listed(built):
    found = audit(built(), "billion")
    assert len(found.findings) == 2
    assert found.not_followed == ()


@on_each_build(SUMMARISED)
def test_a_summary_of_a_call_on_public_data_is_not_used_for_a_secret(
    built, compiler, level, symbol
):
    assert settle(built(compiler, level), symbol, "secret", "public") == BRANCH


@on_each_build(["secret_then_public"])
def test_nor_is_one_of_a_call_on_a_secret_used_for_public_data(built, compiler, level, symbol):
    assert settle(built(compiler, level), symbol, "secret", "public") == HOLDS


@on_each_build(COUNTED)
def test_a_summary_that_leaves_a_counter_open_covers_its_range_and_no_more(
    built, compiler, level, symbol
):
    assert audit(built(compiler, level), symbol, "secret", "public").verdict == "fails"
    assert settle(built(compiler, level), "within_the_range", "secret", "public") == HOLDS


@on_each_build(LOOPS)
def test_a_leak_that_needs_some_number_of_rounds_never_holds(built, compiler, level, symbol):
    assert audit(built(compiler, level), symbol, "secret", "public").verdict != "holds"


@on_each_build(["add_all"])
def test_a_loop_over_buffers_of_any_size_holds(built, compiler, level, symbol):
    assert settle(built(compiler, level), symbol, secret("any"), public("any"), "size") == HOLDS


@on_each_build(["in_blocks"])
def test_a_partial_block_does_not_spill_into_the_field_after_it(built, compiler, level, symbol):
    if (compiler, level) == ("x86-64", "-O3"):
        pytest.skip("a known false alarm: clang's unrolled loop ends on a bound that a join loses")
    assert settle(built(compiler, level), symbol, secret("any"), "size") == HOLDS


def test_a_loop_of_a_secret_length_fails(built):
    assert audit(built(), "add_all", secret("any"), public("any"), "secret").verdict == "fails"


def test_a_recursion_holds_only_if_it_has_a_bound(built):
    assert audit(built(), "by_recursion", "secret", 5).verdict == "holds"
    assert audit(built(), "by_recursion", "secret", "public").verdict == "undecided"
