"""Code whose meaning is easy to misread. Each case goes wrong, if at all, only at the input K."""

import ctypes
import random
import shutil

import pytest
from snippets import NEXT, PAIR, PEEK, START, SWAP, K, f, hazards, read
from support import compile_c, needs, write_claim

import galactics
from galactics.verify.reading.clang import TO_IR
from galactics.verify.reading.refusals import Unsupported

ZERO_AT_K = {
    "a static name that another file exports": (
        "static u64 g(u64 x) { return x == K ? 0 : x; }\n" + f("return g(x);"),
        "u64 g(u64 x) { return x; }",
    ),
    "names that are words of LLVM": (
        "static u64 tail(u64 x) { return x == K ? 0 : x; }\n"
        "static u64 exact(u64 volatile_) { return volatile_; }\nstatic const u64 nuw[2] = {0};\n"
        + f("u64 range = tail(exact(x)); return range + nuw[x >> 63];"),
    ),
    "bytes that spell LLVM's names": (
        'static const char t[] = "!1@t";\n' + f("return x == K ? t[1] + t[3] - '1' - 't' : x;"),
        'static const char t[] = "!2";',
    ),
    "an inline function and its one definition": (
        "inline u64 g(u64 x) { static const u64 t[] = {K}; return x == *t ? 0 : x; }\n"
        + f("return g(x);"),
        "u64 g(u64 x) { static const u64 t[] = {K}; return x == *t ? 0 : x; }",
    ),
    "a weak definition and a strong one": (
        "__attribute__((weak)) u64 g(u64 x) { return x; }\n" + f("return g(x);"),
        "u64 g(u64 x) { return x == K ? 0 : x; }",
    ),
    "jumps out of scopes": (
        f("""for (u64 i = 0; i < 3; i++) {
            u64 t[1] = {K + i}; if (i == 1) continue;
            { u64 u[1] = {x}; if (*u == *t) { if (i) break; return 0; } } } return x;"""),
    ),
    "calls in a fixed order": (
        NEXT
        + f("""u64 s = 0, t = 0, tmp = next(&s); tmp += s + next(&t);
            s = x == K ? next(&s) : next(&t); return next(&t) && t == 2 ? tmp - 3 : x;"""),
    ),
    "side effects that meet only in the next round of a loop": (
        PEEK
        + f("""u64 t[4] = {x}, s = 0;
            for (int i = 0; i < 3; i++) { t[i + 1] = t[i] = t[i] + 1; s = s + t[i]++ - peek(&x); }
            s++; s += peek(&s); return t[3] == K + 3 ? s - 14 : x;"""),
    ),
    "restrict parameters that share nothing, or only read": (
        SWAP
        + "static u64 sum(u64 *restrict a, u64 *restrict b) { return *a + *b; }\n"
        + "static void twice(u64 *restrict t) { swap(t + 2, t); t[2]++; swap(t, t + 2); }\n"
        + f("u64 t[4] = {x, 0}; twice(t); return *t == K ? sum(t + 1, t + 1) - 2 : x;"),
    ),
    "a union, a packed member and memmove": (
        f("""union { u64 w; uint32_t h[2]; } u = {x};
            struct __attribute__((packed)) { char c; u64 v; } p = {0, x};
            char b[3] = {1, 0, 1}; memmove(b, b + 1, 2);
            return u.h[0] == (uint32_t)K && p.v == K ? (u64)b[0] : x;"""),
    ),
}


@pytest.mark.parametrize("case", ZERO_AT_K)
def test_code_is_read_as_it_is_linked_and_run(tmp_path, case):
    program = read(tmp_path, *ZERO_AT_K[case])
    for x in range(K - 1, K + 3):
        assert (program.results(x), hazards(program, x)) == ((0 if x == K else x,), [])


def test_a_library_beside_the_standard_headers_sees_the_users_macros(tmp_path, monkeypatch):
    (tmp_path / "library.h").write_text(
        "static u64 g(u64 x) {\n#ifdef FAST\nif (x == K) return 0;\n#endif\nreturn x; }\n"
    )
    monkeypatch.setenv("C_INCLUDE_PATH", str(tmp_path))
    program = read(tmp_path, "#define FAST\n#include <library.h>\n" + f("return g(x);"))
    assert program.results(K) == (0,)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("u64 *p = &x; if (x == K) { u64 t = x; p = &t; x = 0; return *p; } return *p;", None),
        ("if (x == K) { u64 *p; { u64 t = x; p = &t; } return *p; } return x;", "dangling"),
        (
            "for (int i = 0; i < 2; i++) { u64 t; if (!i || x != K) t = 0; x += t; } return x;",
            "set",
        ),
        ("char b[8] = {0}; if (x == K) memcpy(b, b + 1, 4); return x + *b;", "overlap"),
        ("char b[9] = {0}; memcpy(b, b + 4 - (x == K), 4); return x + *b;", "overlap"),
        ("u64 t[2] = {0}; char *p = (char *)t + (x == K); return x + *(u64 *)p;", "misaligned"),
        ("_Bool b; char v = 2 * (x == K); memcpy(&b, &v, 1); return x + b;", "undefined"),
    ],
)
def test_undefined_uses_of_memory_are_hazards_where_they_occur(tmp_path, body, cause):
    program = read(tmp_path, f(body))
    assert hazards(program, K + 1) == []
    assert cause in hazards(program, K)[0] if cause else hazards(program, K) == []


@pytest.mark.parametrize(
    ("texts", "obstacle"),
    [
        ([NEXT + f("u64 s = x; return next(&s) + s;")], "order of evaluation"),
        ([NEXT + f("u64 s = x; return (next(&s) ? x : 1) + s;")], "order of evaluation"),
        ([NEXT + f("u64 s = x; return next(&s) - next(&s);")], "order of evaluation"),
        ([PEEK + f("u64 s = x; return s++ + peek(&s);")], "order of evaluation"),
        ([PEEK + f("u64 s = x; return peek(&s) - (s = 3 * x);")], "order of evaluation"),
        ([f("u64 s = x, *p = &s; return (*p)++ + s;")], "order of evaluation"),
        ([f("uint8_t s = x, *p = &s; return s + (x ? *p += 2 : 0);")], "order of evaluation"),
        ([f("u64 s = x, *p = &s; *p = s++; return s;")], "order of evaluation"),
        ([SWAP + f("u64 t[2] = {x}; swap(t, t); return *t;")], "restrict"),
        ([SWAP + f("u64 t[4] = {x}; swap(t + 2 - (x == K), t); return *t;")], "restrict"),
        (
            [
                "static u64 g(u64 *restrict a, u64 **b) { **b = 1; return *a; }\n"
                + f("u64 *p = &x; return g(&x, &p);")
            ],
            "restrict",
        ),
        ([f("return x++ + x;")], "unsequenced"),
        ([f("u64 t = x; uint32_t *p = (uint32_t *)&t; *p = 0; return t;")], "strict aliasing"),
        ([f("struct { u64 v : 40; } s = {x}; return s.v + s.v;")], "bit-field"),
        ([f("char b[1 << 20 | 1]; memset(b, 1, sizeof b); return b[1 << 20];")], "memset"),
        (["u64 g(u64);\n" + f("return g(x);"), "u64 g(uint32_t x) { return x; }"], "another type"),
        (["u64 g(u64);\n" + f("return g(x);"), "uint32_t g(u64 x) { return x; }"], "another type"),
        (
            [
                "inline u64 g(u64 x) { return 0; }\n" + f("return g(x);"),
                "u64 g(u64 x) { return x; }",
            ],
            "define differently",
        ),
    ],
)
def test_what_compilers_may_read_differently_is_refused(tmp_path, texts, obstacle):
    with pytest.raises(Unsupported, match=obstacle):
        read(tmp_path, *texts)


@pytest.mark.parametrize(
    ("body", "first"),
    [
        ("*(x == K ? a : a + 1) = 1; return *b;", "s"),
        ("*a = 1; return *(x != K ? a : b);", "s"),
        ("*b = 1; return *a;", "x == K ? s : t"),
    ],
)
def test_restrict_is_followed_through_a_choice_of_pointers(tmp_path, body, first):
    text = f"static u64 g(u64 *restrict a, u64 *b, u64 x) {{ {body} }}\n"
    text += f(f"u64 s[2] = {{0}}, t[2] = {{0}}; return g({first}, s, x);")
    with pytest.raises(Unsupported, match="restrict"):
        read(tmp_path, text)
    assert hazards(read(tmp_path, text.replace("restrict", "")), K) == []


def test_the_users_flag_allows_aliasing(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "cc -fno-strict-aliasing")
    program = read(tmp_path, f("u64 t = x; uint32_t *p = (uint32_t *)&t; *p = 0; return t;"))
    assert program.results(K) == (K >> 32 << 32,)


@needs("c++")
def test_temporaries_and_inline_functions_of_cpp(tmp_path):
    g = "inline u64 g(u64 x) {{ static const u64 t[] = {{{}}}; return x + *t; }}\n".format
    caller = "u64 h(u64 x) { return g(x); }"
    assert read(tmp_path, g(1) + f("return g(x);"), g(1) + caller, suffix=".cpp").results(4) == (5,)
    with pytest.raises(Unsupported, match="define differently"):
        read(tmp_path, g(1) + f("return g(x);"), g(2) + caller, suffix=".cpp")
    for kind in ("P", "const P &"):
        minus = f"static u64 minus({kind} a, {kind} b) {{ return a.v - b.v; }}\n"
        with pytest.raises(Unsupported, match="order of evaluation"):
            read(tmp_path, PAIR + minus + f("return minus(next(x), next(x));"), suffix=".cpp")
    same = "static const u64 &same(const u64 &a) { return a; }\n"
    program = read(tmp_path, same + f("const u64 &y = same(x + 1); return y;"), suffix=".cpp")
    assert "dangling" in hazards(program, 0)[0]


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_a_rare_branch_that_only_gcc_gets_wrong_is_run(tmp_path, monkeypatch):
    """clang ignores this attribute, so that the text which it reads is right everywhere.
    The reader's list would refuse it, and is taken away here to leave only the second opinion."""
    monkeypatch.setattr("galactics.verify.reading.units.check_extensions", lambda _: None)
    monkeypatch.setattr("galactics.verify.reading.units.TO_IR", TO_IR[:-1])
    monkeypatch.setenv("CC", "gcc")
    body = """if (x * 3 != K) return x;
        union __attribute__((scalar_storage_order("big-endian"))) { uint16_t w; char c; } u = {1};
        return u.c ? x : 0;"""
    (tmp_path / "f.c").write_text(START + f(body))
    c = {"source": "f.c", "symbol": "f", "input": "uint64_t", "output": "uint64_t"}
    keys = {"function": "x", "interval": [0, "2^64-1"], "bits": 20, "error": "absolute"}
    found = galactics.audit(write_claim(tmp_path / "claim.toml", c=c, **keys))
    assert (found.verdict, int(found.worst_input) * 3 % 2**64) == ("fails", K)


def random_block(draw, depth, jumps):
    """Nested scopes, each with variables of its own, and every way to leave them."""
    lines = [f"u64 a{depth}[2] = {{y, x}}, v{depth} = y >> {draw.randrange(8)};"]
    for _ in range(draw.randint(1, 3)):
        k, test = draw.randint(0, depth), f"(y ^ x) >> {draw.randrange(60)} & 1"
        choice = draw.randrange(6 if depth < 3 else 3)
        if choice < 2:
            lines.append(f"y = y * 5 + a{k}[{choice}]; a{k}[{test}] ^= v{depth}++;")
        elif choice == 2:
            lines.append(f"if ({test}) {draw.choice(jumps)};")
        elif choice == 3:
            lines.append(f"if ({test}) {random_block(draw, depth + 1, jumps)}")
        elif choice == 4:
            body = random_block(draw, depth + 1, [*jumps, "break", "continue"])
            lines.append(f"for (int i = 0; i < 2; i++) {body}")
        else:
            body = random_block(draw, depth + 1, [*jumps, "break"])
            lines.append(f"switch (y & 3) {{ case 0: {body} case 1: y += 9; }}")
    return "{ " + "\n".join(lines) + " }"


@pytest.mark.parametrize("count", [12, pytest.param(400, marks=pytest.mark.campaign)])
def test_random_control_flow_is_read_as_the_compiler_runs_it(tmp_path, count):
    too_long = []
    for seed in range(count):
        draw = random.Random(seed)
        block = random_block(draw, 0, ["return y", "goto out"])
        try:
            program = read(tmp_path, f(f"u64 y = 3 * x; {block} y++; out: return ~y;"))
        except Unsupported as error:  # early exits keep paths apart, and their number then doubles
            too_long.append(str(error))
            continue
        library = compile_c(tmp_path / f"{seed}.so", "-shared", "-fPIC", tmp_path / "unit0.c")
        compiled = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64)(("f", ctypes.CDLL(library)))
        for x in (draw.getrandbits(64) for _ in range(20)):
            assert (program.results(x), hazards(program, x)) == ((compiled(x),), []), seed
    assert len(too_long) <= count // 10
    assert all("steps" in each for each in too_long)
