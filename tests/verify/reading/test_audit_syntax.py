"""Undefined code whose instructions look like those of sound code. Only its text gives it away."""

import pytest
from snippets import NEXT, PEEK, START, K, f, hazards, read
from support import needs, write_claim

import galactics
from galactics.verify.reading import clang
from galactics.verify.reading.refusals import Unsupported

HELPERS = (
    NEXT
    + PEEK
    + """static void poke(const void *p) { *(char *)p = 1; }
    static u64 minus(u64 a, u64 b) { return a - b; }
    typedef struct { u64 v[4]; } Wide; typedef const u64 Fixed; typedef u64 *__restrict Only;
    #define MAX(a, b) ({ u64 a_ = (a), b_ = (b); a_ > b_ ? a_ : b_; })
    """
)
LANGUAGES = [".c", pytest.param(".cpp", marks=needs("c++"))]

REFUSED = [
    ("return (x = 3) + peek(&x);", "order of evaluation"),
    ("return peek(&x) + (x = UINT64_C(3));", "order of evaluation"),
    ("return (next(&x), 1) + x;", "order of evaluation"),
    ("return minus((next(&x), 1), x);", "order of evaluation"),
    ("return ({ x++; 1; }) + x;", "order of evaluation"),
    ("u64 t[2] = {0}; return (next(t), t)[*t];", "order of evaluation"),
    ("u64 t[2] = {0}; t[*t] = (next(t), 5); return t[1];", "order of evaluation"),
    ("u64 t[2] = {0}; (next(t), t)[1] += *t; return t[1];", "order of evaluation"),
    ("u64 t[4] = {next(&x), next(&x)}; return *t;", "order of evaluation"),
    ("u64 *p = &x; *p = (x = 3) + 1; return x;", "order of evaluation"),
    ("u64 coerced = x; return (next(&coerced), 1) + coerced;", "order of evaluation"),
    ("x += (next(&x), 1); return x;", "order of evaluation"),
    (
        "Wide w = {{x}}, t[2] = {{{0}}}; t[*t->v] = (next(t->v), w); return x;",
        "order of evaluation",
    ),
    ("u64 s = 0; return s + ({ for (int i = 0; i < 2; i++) x++; x; });", "loop or a jump"),
    ("const u64 c = x; __typeof__(c) t[1] = {x}; poke(t); return *t;", "write to a const"),
    ("const u64 \u03c3 = x; poke(&\u03c3); return x;", "write to a const"),
    ("u64 s = 0; return s + ({ if (x == K) return 0; x; });", "loop or a jump"),
    ("u64 t[2] = {x, t[0]}; return t[1];", "its own variable"),
    ("const u64 c = x; if (x == K) *(u64 *)&c = 0; return c;", "write to a const"),
    ("Fixed c[2] = {x, x}; if (x == K) poke(c + 1); return c[1];", "write to a const"),
    ("const u64 c = x; { const u64 c = 1, d = c; poke(&c); } return c;", "write to a const"),
    ("const Wide w = {{x}}; memset((void *)&w, 0, 8); return *w.v;", "write to a const"),
    ("u64 *const p = &x; *(u64 **)&p = &x; return *p;", "write to a const"),
    ("struct { const u64 v; } s = {x}; poke(&s); return s.v;", "const member"),
    ("Only p = &x; *p = 1; return x;", "restrict"),
    ("struct { u64 *__restrict p; } s = {&x}; *s.p = 1; return x;", "restrict"),
    ("char b[8] = {0}; return x + *(u64 *)b;", "alignment"),
    ("static const char b[8] = {1}; return x + *(const u64 *)b;", "alignment"),
    ("u64 t[2] = {0}; return x + *(u64 *)((char *)t + 1);", "align"),
    (f"u64 {'s' * 2**16}; return (x = 3) + peek(&x);", "past column"),
]


def cases(table):
    """The two languages share nearly all of their tree, so C++ waits for the campaign."""
    slow = [needs("c++"), pytest.mark.campaign]
    return [
        pytest.param(*row, suffix, marks=marks, id=f"{k}{suffix}")
        for k, row in enumerate(table)
        for suffix, marks in ((".c", []), (".cpp", slow))
    ]


@pytest.mark.parametrize(("body", "obstacle", "suffix"), cases(REFUSED))
def test_what_only_the_text_shows_is_refused_with_its_line(tmp_path, body, obstacle, suffix):
    line = 5 + HELPERS.count("\n")
    with pytest.raises(Unsupported, match=rf"^unit0\{suffix}:{line}: .*{obstacle}"):
        read(tmp_path, HELPERS + f(body), suffix=suffix)


@pytest.mark.parametrize(
    "text",
    [
        "static u64 g(const u64 y) { poke(&y); return y; }\n" + f("return g(x);"),
        "static u64 g(const Wide w) { poke(&w); return *w.v; }\n"
        + f("Wide w = {{x}}; return g(w);"),
        "static Wide g(u64 x) { const Wide w = {{x}}; poke(&w); return w; }\n"
        + f("return g(x).v[0];"),
        "typedef struct { u64 v; } One;"
        "static One g(u64 x) { const One w = {x}; poke(&w); return w; }\n" + f("return g(x).v;"),
        f("const u64 *p = (const u64[]){x}; poke(p); return *p;"),
    ],
    ids=["parameter", "struct by value", "returned struct", "small struct", "compound literal"],
)
def test_a_write_to_any_const_object_is_refused(tmp_path, text):
    with pytest.raises(Unsupported, match="write to a const"):
        read(tmp_path, HELPERS + text)
    plain = text.replace("const ", "")
    assert read(tmp_path, HELPERS + plain).results(0x500) == (0x501,)


@pytest.mark.parametrize("suffix", LANGUAGES)
def test_the_sound_forms_of_the_same_constructs_are_read(tmp_path, suffix):
    body = """u64 s = 0, high, t[2] = {0}; const u64 one = 1, *p = &s; poke(p); p = t + one;
        const u64 c[2] = {high = 2, next(&s)}, n = sizeof c; high += peek(c) + c[1];
        u64 u[2] = {sizeof u, 1}; s = (next(&s), next(&s)); t[0] = t[1] = u[1];
        for (int i = 0; i < 2; i++) { const u64 d[1] = {s + i}; s += peek(d); }
        s = ({ u64 sum = s; for (int i = 0; i < 2; i++) sum += t[i]; sum; });
        __attribute__((aligned(8))) char b[8] = {1}; u64 *const q = &s; *q += *(u64 *)b;
        return x + MAX(s, high) + MAX(n, high) + (next(t) && next(t));"""
    text = HELPERS + f(body)
    program = read(tmp_path, text, suffix=suffix)
    assert (program.results(K), hazards(program, K)) == ((K + 20 + 16 + 1,), [])


@pytest.mark.parametrize("words", [1, 3, 4, 9])
def test_a_struct_argument_is_read_in_no_fixed_order(tmp_path, words):
    """These sizes go in one register, in two by way of a copy, in two, and in memory."""
    start = f"""{HELPERS} typedef struct {{ uint32_t v[{words}]; }} S;
        static const S table[2] = {{{{{{1}}}}, {{{{2}}}}}};
        static S add(S a, S b) {{ *a.v += *b.v; return a; }}
        static S bump(S *a) {{ ++*a->v; return *a; }}
        """
    for call in ("add(s, bump(&s))", "add(bump(&s), s)", "add(s, (poke(&s), table[0]))"):
        with pytest.raises(Unsupported, match="order of evaluation"):
            read(tmp_path, start + f(f"S s = {{{{x}}}}; return {call}.v[0];"))
    body = """S s = {{x}}, t = s; s = add(add(s, bump(&t)), add((S){{3}}, table[1]));
        t = bump(&t); return *s.v + *t.v;"""
    assert read(tmp_path, start + f(body)).results(10) == (26 + 12,)


def test_a_files_text_says_nothing_of_another(tmp_path):
    """The two stand at the same lines and columns."""
    both = "static u64 a(u64 x) {{ return (x = 3) {} peek(&x); }}\n".format
    second = PEEK + both("+")
    third = PEEK + both(",") + "u64 h(u64 x) { return a(x); }"
    assert read(tmp_path, "u64 h(u64);\n" + f("return h(x);"), second, third).results(0) == (3,)


def test_positions_are_kept_apart_between_files_and_inclusions(tmp_path):
    (tmp_path / "body.h").write_text("static u64 NAME(u64 x) { return (x = 3) JOIN peek(&x); }\n")
    both = '#define NAME {}\n#define JOIN {}\n#include "body.h"\n#undef NAME\n#undef JOIN\n'.format
    start = PEEK + both("sound", ",") + both("wrong", "+")
    caller = "u64 g(u64);\n" + f("return g(x);")
    assert read(tmp_path, caller, start + "u64 g(u64 x) { return sound(x); }").results(0) == (3,)
    with pytest.raises(Unsupported, match=r"^body\.h:1: .*order of evaluation"):
        read(tmp_path, caller, start + "u64 g(u64 x) { return wrong(x); }")


@needs("c++")
def test_templates_methods_and_lambdas_are_surveyed(tmp_path):
    start = (
        "#include <algorithm>\n" + HELPERS + "struct N { u64 v; N(u64 a, u64 b) : v(a - b) {} };"
    )
    for text, obstacle in [
        ("template <class T> T g(T x) { return (x = 3) + peek(&x); }", "order of evaluation"),
        ("u64 g(u64 x) { return N((next(&x), 1), x).v; }", "order of evaluation"),
        ("u64 g(u64 x) { const u64 &r = x + 1; poke(&r); return r; }", "write to a const"),
        ("auto g = [](const u64 x) { poke(&x); return x; };", "write to a const"),
        ("u64 g(u64 x) { const N n(x, 1); poke(&n); return n.v; }", "write to a const"),
    ]:
        with pytest.raises(Unsupported, match=obstacle):
            read(tmp_path, start + text + f("return g(x);"), suffix=".cpp")
    body = """const N n(x, 1); const u64 k = x; u64 s = 0;
        auto add = [k, &s](const u64 y) { s += k + y; return s; };
        add(1); return std::max(n.v, x) + std::min(add(2), 2 * k + 3);"""
    assert read(tmp_path, start + f(body), suffix=".cpp").results(5) == (18,)


NUMBER = """struct Q {
    u64 v;
    Q &operator+=(Q b) { v += b.v; return *this; }
    Q &add(const Q &b) { v += b.v; return *this; }
    Q half() const { return {v / 2}; }
};
static Q operator-(Q a, Q b) { return {a.v - b.v}; }
static Q operator*(const Q &a, const Q &b) { return {a.v * b.v}; }
"""


@needs("c++")
def test_a_call_is_no_rival_of_its_own_arguments(tmp_path):
    start = HELPERS + NUMBER
    body = """Q t[2] = {{x}, {2}}; t[0] += t[0].half(); t[1].add(t[1].half()).add({1});
        t[0] = t[0] - t[1].half(); return (t[0] * t[1].half() * Q{1} * (t[1] * Q{1}).half()).v;"""
    assert read(tmp_path, start + f(body), suffix=".cpp").results(8) == (40,)
    body = "Q t[2] = {}; t[t->v] += (next(&t->v), Q{5}); return t[1].v;"
    with pytest.raises(Unsupported, match="order of evaluation"):
        read(tmp_path, start + f(body), suffix=".cpp")


def test_an_error_of_clang_names_the_users_file(tmp_path):
    with pytest.raises(Unsupported) as refusal:
        read(tmp_path, f("return x++ + x;"))
    assert f"\n  {tmp_path}/unit0.c:5:" in str(refusal.value)


def test_a_tree_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(clang, "MAX_TREE", 1 << 20)
    assert read(tmp_path, f("return x;")).results(K) == (K,)
    with pytest.raises(Unsupported, match="syntax tree is above 1 MiB"):
        read(tmp_path, f("return x" + " + x" * 200 + ";"))


def test_undefined_code_that_runs_well_is_undecided(tmp_path):
    c = {"source": "f.c", "symbol": "f", "input": "uint64_t", "output": "uint64_t"}
    keys = {"function": "x", "interval": [0, "2^64-1"], "bits": 20, "error": "absolute"}
    claim = write_claim(tmp_path / "claim.toml", c=c, **keys)
    for qualifier, verdict in (("", "holds"), ("const", "undecided")):
        body = f"{qualifier} u64 c = 0; if (x == K) *(u64 *)&c = 1; return x + 0 * c;"
        (tmp_path / "f.c").write_text(START + f(body))
        assert galactics.audit(claim).verdict == verdict
