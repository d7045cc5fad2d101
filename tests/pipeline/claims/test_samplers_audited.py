"""Claims about a whole sampler: its verdict, its likely cause, and what is left undecided."""

import json
from fractions import Fraction
from math import comb

import mpmath
import pytest
from sampler_mutants import audit_exactly
from specimens import (
    BIASED,
    DROP_NEGATIVE_ZERO,
    UNBIASED,
    audit,
    centred,
    proposal,
    scan,
    tails,
    write,
)
from support import ROOT, cli, needs, only_quick

import galactics
from galactics.verify.counting import circuits, diagrams

NEAR = 'sigma = "3.2"\nerror = "statistical"\nbits = 60'
NEAR_2 = NEAR.replace("3.2", "2")
COIN = 'distribution = "uniform"\nrange = [0, 1]\nerror = "exact"'
DIE = COIN.replace("1]", "5]")
CENTRED = 'sigma = "1.5"\ncenter = "0.25"\nbits = 77'
RIGHT = tails("3.2", 63)


def sampler(body, before=""):
    return f"{before}\nint sample(void)\n{{\n{body}\n}}"


def test_a_doubled_zero_fails_with_its_place_its_cause_and_a_plot(tmp_path):
    claim = write(tmp_path, scan(tails("3.2", 63, zero=1)), NEAR)
    done = cli("audit", claim, "--json", "--report", tmp_path / "report.html")
    found, zero = json.loads(done.stdout), 1 / (mpmath.mpf("3.2") * mpmath.sqrt(2 * mpmath.pi))
    assert (done.returncode, found["verdict"], found["method"]) == (1, "fails", "proved")
    assert (found["proved_bits"], found["acceptance"], found["worst_input"]) == (3.365, 1, "0")
    assert found["worst_ratio"] == pytest.approx(float(2 / (1 + zero)))
    page = (tmp_path / "report.html").read_text()
    assert "zero is counted twice" in page
    assert "realised / ideal probability" in page


def changed(table, row, by):
    return [each + by * (k == row) for k, each in enumerate(table)]


CAUSES = [
    (proposal(BIASED), NEAR_2, "a modulo bias: some values are drawn 1 + 2^-26.8 times"),
    (scan(RIGHT[:18]), NEAR, "the tail is cut: it gives only values from -18 to 18"),
    (scan(tails(3.2, 63)), NEAR, "sigma is off by one part in 2^54.0, as if it had passed"),
    (scan(tails("3.232", 63)), NEAR, "sigma is 3.232"),
    (scan(tails(3.2 / mpmath.sqrt(2 * mpmath.pi), 63)), NEAR, "the parameter s of"),
    (scan([*RIGHT, 0, 0, 0], "u <= tails[i]"), 'sigma = "3.2"\nbits = 60', "off by one"),
    (scan(changed(RIGHT, 4, 10**6)), NEAR, "border between 4 and 5"),
    (scan(RIGHT, end="return (word & 1 ? -row : row) + 1;"), NEAR, "the centre is 1"),
    (scan(RIGHT, end="return next_u16() < 32767 ? -row : row;"), NEAR, "its sign is not fair"),
    (
        scan(RIGHT, end="return (word & 1 ? -row : row) + 3329 * (row && word & 1);"),
        NEAR,
        "with 3329 added",
    ),
    ("uint64_t sample(void) { return (next_u8() & 7u) - 3ul; }", "sigma = 2\nbits = 9", "unsigned"),
    (scan(tails("3.2", 63, zero=1), end="return row;"), NEAR, 'distribution = "half"'),
    (scan(tails("3.2", 16), "u >> 47 < tails[i]"), NEAR, "too few random bits"),
    (sampler("return next_u8() % 6;"), DIE, "There is a remainder at s.c:11"),
    (sampler("return next_u8() * 6 >> 8;"), DIE, "a modulo bias"),
    (sampler("int x; do x = next_u8() & 7; while (x > 6); return x;"), DIE, "from 0 to 6"),
    (sampler("return next_u8() >> 8;"), DIE, "it always gives 0"),
]


@pytest.mark.parametrize(("code", "claim", "cause"), only_quick({0, 1, 2, 5}, CAUSES))
def test_a_usual_fault_is_named(tmp_path, code, claim, cause):
    result = audit(tmp_path, code, claim)
    assert result.verdict == "fails"
    assert cause in result.likely_cause


@pytest.mark.campaign
@pytest.mark.parametrize(
    ("code", "claim", "verdict", "bits"),
    [
        (proposal(BIASED), NEAR_2, "fails", 55.02),
        (proposal(UNBIASED), NEAR_2, "holds", 61.38),
        (scan(tails("3.2", 63, zero=1), end=DROP_NEGATIVE_ZERO), NEAR, "holds", 60.45),
        (centred("0.69314718"), CENTRED, "fails", 56.16),
    ],
)
def test_known_figures(tmp_path, code, claim, verdict, bits):
    result = audit(tmp_path, code, claim, arguments=[0.25, 1.5] * (claim == CENTRED))
    assert result.verdict == verdict
    assert result.proved_bits == pytest.approx(bits, abs=0.3)


def below(n):
    return f"do x = next_u8(); while (x >= {n});"


THIRDS = Fraction(1, 3)
LAWS = {
    "an inner loop whose rate depends on the outer's draw": (
        f"""int n, x;
do {{ n = (next_u8() & 3) + 1; {below("n")} }} while (x == 0 && n != 1);
return x;""",
        {0: Fraction(12, 35), 1: Fraction(13, 35), 2: Fraction(7, 35), 3: Fraction(3, 35)},
    ),
    "loops in a row": (
        f"int x, sum = 0; for (int k = 0; k < 2; k++) {{ {below(3)} sum += x; }} return sum;",
        {z: Fraction(3 - abs(z - 2), 9) for z in range(5)},
    ),
    "a loop on one side of a branch": (
        f"int x = 5; if (next_u8() & 1) {{ {below(3)} }} return x;",
        {5: Fraction(1, 2), **dict.fromkeys(range(3), Fraction(1, 6))},
    ),
    "a jump out of the inner loop": (
        """again:; const int n = next_u8() & 1;
for (;;) { const int x = next_u8() & 3; if (x == 0) return n; if (x == 1 && n) goto again; }""",
        {0: 2 * THIRDS, 1: THIRDS},
    ),
    "a flag and a buffer that is zeroed first": (
        """uint8_t b[2] = {0}; int is_kept = 0;
while (!is_kept) { randombytes(b, 2); is_kept = b[0] < 3; } return b[0];""",
        dict.fromkeys(range(3), THIRDS),
    ),
    "a first draw before the loop": (
        "int x = next_u8() & 3; while (x == 3) x = next_u8() & 3; return x;",
        dict.fromkeys(range(3), THIRDS),
    ),
    "a bounded number of tries": (
        "for (int k = 0; k < 3; k++) { const int x = next_u8() & 1; if (x) return k; } return 9;",
        {0: Fraction(1, 2), 1: Fraction(1, 4), 2: Fraction(1, 8), 9: Fraction(1, 8)},
    ),
    "a Knuth-Yao die, a bit at a time": (
        """unsigned v = 1, c = 0;
for (;;) {
    v *= 2, c = 2 * c + (next_u8() & 1);
    if (v >= 6) { if (c < 6) return (int)c; v -= 6, c -= 6; }
}""",
        dict.fromkeys(range(6), Fraction(1, 6)),
    ),
    "a remainder by an earlier draw": (
        "const unsigned n = (next_u8() & 1) + 2; return (int)(next_u32() % n);",
        {
            0: Fraction(1, 4) + Fraction(2**32 // 3 + 1, 2**33),
            1: Fraction(1, 4) + Fraction(2**32 // 3, 2**33),
            2: Fraction(2**32 // 3, 2**33),
        },
    ),
    "counts of bits": (
        "return __builtin_popcountll(next_u64()) - __builtin_popcountll(next_u64());",
        {z: Fraction(comb(128, 64 + z), 2**128) for z in range(-64, 65)},
    ),
    "a uniform double, turned round": (
        "const double u = 1 - (next_u32() >> 1) / 0x1p31; return (u >= 0.25) + (-u <= -1);",
        {0: Fraction(2**29 - 1, 2**31), 1: Fraction(3, 4), 2: Fraction(1, 2**31)},
    ),
    "a uniform double, cut to an integer": (
        "return (int)((int32_t)next_u32() * 0x1p-30);",
        {k: Fraction(n, 2**32) for k, n in {-2: 1, -1: 2**30, 0: 2**31 - 1, 1: 2**30}.items()},
    ),
    "a large modulus": (
        "return (int)(next_u32() % 3329);",
        {z: Fraction(len(range(z, 2**32, 3329)), 2**32) for z in range(3329)},
    ),
    "a uniform double, with its rounding": (
        "return (double)next_u64() * 0x1p-64 < 1.0;",
        {0: Fraction(2**10, 2**64), 1: 1 - Fraction(2**10, 2**64)},
    ),
}


@pytest.mark.parametrize("name", only_quick({0, 1, 3, 4}, LAWS))
def test_a_law_that_is_known_in_closed_form(tmp_path, name):
    body, law = LAWS[name]
    result, counted = audit_exactly(write(tmp_path, sampler(body), DIE))
    assert counted[:1] == [law], result.obstacle


CARRIED = "state that is carried"
UNDECIDED = [
    ("int k = 0;\nwhile (next_u8() & 1) k++;\nreturn k & 1;", "", f"s.c:12: {CARRIED}"),
    ("return (int)(next_u32() * next_u32() >> 31);", "", "s.c:11: a value that would have to be"),
    ("static int left; left ^= 1; return (next_u8() & 1) ^ left;", "", "a write to a global"),
    ("static uint8_t b; randombytes(&b, 1); return b & 1;", "", "a write to a global"),
    ("return exp(next_u8()) > 1e55;", "#include <math.h>", "exp"),
    ("while (next_u8() < 256) {}\nreturn 0;", "", "s.c:11: a loop that may never end"),
    ("if (next_u64() == 7) while (next_u8() < 256) {}\nreturn next_u8() & 1;", "", "never end"),
    ("int x; if (next_u64() != 7) x = next_u8() & 1; return x;", "", "never set"),
    ("return next_u8() & other();", "int other(void);", "other, whose source is not here"),
    ("const double x = next_u8(); return x / x > 0.5;", "", "NaN"),
    ("return next_u8() & 1;", "uint8_t next_u8(void) __attribute__((const));", "declared const"),
    (
        "const int x = next_u8() & 1; return calls ? 0 : x;",
        "static int calls; uint8_t next_u8(void) { return (uint8_t)++calls; }",
        "the variable calls, which a generator may change",
    ),
    (
        "struct pool { int used; } p = {0}; const int x = draw(&p) & 1; return p.used ? 0 : x;",
        "int draw(void *);",
        "handed to a generator",
    ),
    (
        "const int x = draw(&used) & 1; return used ? 0 : x;",
        "int used, draw(int *);",
        "variable used",
    ),
]


@pytest.mark.parametrize(("body", "before", "obstacle"), only_quick({0, 1, 2, 11, 12}, UNDECIDED))
def test_what_is_not_understood_is_undecided(tmp_path, body, before, obstacle):
    keys = {"uniform": ["draw"]} if "draw" in body else {}
    result = audit(tmp_path, sampler(body, before), COIN, **keys)
    assert result.verdict == "undecided"
    assert obstacle in result.obstacle


def test_a_count_that_grows_too_large_is_undecided_with_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(diagrams, "MAX_NODES", 1 << 16)
    body = "const uint64_t x = next_u64();\nreturn x + 1 < __builtin_bswap64(x);"
    result = audit(tmp_path, sampler(body), COIN)
    assert result.verdict == "undecided"
    assert result.obstacle.startswith("s.c:12: the count grows too large")


@pytest.mark.parametrize(
    ("body", "finding"),
    only_quick(
        {0},
        [
            (
                "const int t[2] = {0, 1}; return t[next_u64() == 7 ? 2 : next_u8() & 1];",
                "0700000000",
            ),
            (
                "const uint64_t x = next_u64() ^ 7; return (int)(x & 1) + 1 / (x != 0) - 1;",
                "0700000000",
            ),
            ("const int t[2] = {0, 1}; int k = 2; return t[k] & next_u8();", "index 2"),
        ],
    ),
)
def test_a_rare_crash_is_shown_on_the_compiled_code(tmp_path, body, finding):
    result = audit(tmp_path, sampler(body), COIN)
    assert result.verdict == "fails"
    assert finding in result.finding


def test_the_second_opinion_catches_a_model_that_is_not_the_code(tmp_path, monkeypatch):
    """The fault is that the compiled code is not the one that was read, in one input of 2^63."""
    from galactics.verify.running import replaying

    replaced = replaying.replaced

    def other_code(*arguments):
        return replaced(*arguments).replace("u < tails[i]", "u <= tails[i]")

    claim = write(tmp_path, scan(RIGHT), NEAR)
    assert galactics.audit(claim).verdict == "holds"
    monkeypatch.setattr(replaying, "replaced", other_code)
    result = galactics.audit(claim)
    assert result.verdict == "undecided"
    assert "the compiled code is not what was read" in result.obstacle


def test_the_second_opinion_catches_a_wrong_diagram(tmp_path, monkeypatch):
    is_below = circuits.Circuits._is_below
    monkeypatch.setattr(circuits.Circuits, "_is_below", lambda own, a, b: ~is_below(own, b, a))
    result = audit(tmp_path, sampler("return next_u32() < 0x7FFFFFFF;"), COIN)
    assert result.verdict == "undecided"
    assert "disagree" in result.obstacle


@pytest.mark.campaign
def test_a_verdict_that_rests_on_fusing_or_not_is_undecided(tmp_path):
    body = "const double x = 1 + 0x1p-30 * (next_u8() & 1); return x * x - 1 == 0x1p-29;"
    result = audit(tmp_path, sampler(body), COIN)
    assert (result.verdict, "-ffp-contract=off" in result.obstacle) == ("undecided", True)
    assert audit(tmp_path, sampler(body), COIN, flags=["-ffp-contract=off"]).verdict == "holds"


@pytest.mark.campaign
@pytest.mark.parametrize("faulty", ["", "!"])
def test_each_answer_of_the_processor_is_counted(tmp_path, faulty):
    body = f'return next_u8() & ({faulty}__builtin_cpu_supports("avx2") ? 3 : 1);'
    assert audit(tmp_path, sampler(body), COIN).verdict != "holds"


NAMESAKES = """struct Source(u8);
struct Die(Source);
impl Source { fn next(&mut self) -> u8 { self.0 } }
impl Die { fn next(&mut self) -> u8 { loop { let x = self.0.next(); if x < 6 { break x } } } }
fn sample() -> u8 { Die(Source(0)).next() }"""
DICE = {
    "a callback and an output": (
        """void sample(int *out, void (*fill)(void *, uint8_t *, size_t), void *state)
{ uint8_t b; do fill(state, &b, 1); while (b >= 252); *out = b % 6; }""",
        {"arguments": ["&result", "fill", "context"]},
    ),
    "a static generator with a state of its own": (
        """static struct { uint64_t s; } state;
static inline uint32_t lcg(void) { return (uint32_t)((state.s *= 25214903917u) >> 16); }
int sample(void) { uint32_t x; do x = lcg() >> 29; while (x > 5); return (int)x; }""",
        {"uniform": "lcg"},
    ),
    "the C library's": (
        """#include <stdlib.h>
int sample(void) { int x; do x = rand() / (1 << 28); while (x > 5); return x; }""",
        {"uniform": [{"name": "rand", "bits": 31}]},
    ),
    "a generator that has a status": (
        """int get(unsigned char *, int);
int sample(void)
{ unsigned char b; do if (get(&b, 1) != 1) return -1; while (b > 5); return b; }""",
        {"random": [{"name": "get", "returns": 1}]},
    ),
    "C++": (
        """namespace noise { struct Source { unsigned s; unsigned next() { return s *= 69069; } };
int sample(Source *from) { unsigned x; do x = from->next() & 7; while (x > 5); return x; } }""",
        {"file": "s.cpp", "symbol": "noise::sample", "arguments": ["context"], "uniform": ["next"]},
    ),
    "C++, with an engine and a namesake": (
        """struct Engine { unsigned s; unsigned char operator()() { return s++; } };
struct Die { Engine *engine;
    int operator()() { int x; do x = (*engine)(); while (x > 251); return x % 6; } };
int sample(Engine *engine) { return Die{engine}(); }""",
        {"file": "s.cpp", "arguments": ["context"], "uniform": ["Engine::operator()"]},
    ),
    "a callback that has a status": (
        """int sample(int (*fill)(void *, unsigned char *, size_t))
{ unsigned char b; do if (fill(0, &b, 1) != 0) return -1; while (b > 5); return b; }""",
        {"arguments": ["fill"]},
    ),
    "Rust, with a namesake": (NAMESAKES, {"file": "s.rs", "uniform": ["Source::next"]}),
    "Rust, with a method": (
        """pub struct Source(u32);
impl Source { fn next(&mut self) -> u32 { self.0 = self.0.wrapping_mul(69069); self.0 } }
pub fn sample(from: &mut Source, scale: f64) -> u32 {
    loop {
        let x = (0..3).fold(0, |x, _| 2 * x + (from.next() & 1));
        if f64::from(x) * scale < 12.0 { return x; }
    }
}""",
        {"file": "s.rs", "arguments": ["context", "2.0"], "uniform": ["next"]},
    ),
    "Rust, with a trait": (
        """trait Source { fn fill(&mut self, out: &mut [u8]); }
struct Zeros;
impl Source for Zeros { fn fill(&mut self, out: &mut [u8]) { out.fill(0) } }
fn die<S: Source>(from: &mut S) -> usize {
    let mut b = [0; 2];
    loop { from.fill(&mut b); let x = u16::from_le_bytes(b); if x < 65532 { break x as usize % 6 } }
}
fn sample() -> usize { die(&mut Zeros) }""",
        {"file": "s.rs", "random": ["fill"]},
    ),
    "Rust, with a closure": (
        """pub fn sample(fill: &mut impl FnMut(&mut [u8])) -> i8 {
    let mut b = [255];
    while b[0] > 5 { fill(&mut b); debug_assert!(b.len() == 1); }
    b[0] as i8
}""",
        {"file": "s.rs", "arguments": ["fill"]},
    ),
}


@needs("c++", "rustc")
@pytest.mark.parametrize("name", only_quick({0, 1, 7}, DICE))
def test_each_way_to_name_a_generator(tmp_path, name):
    code, keys = DICE[name]
    result = audit(tmp_path, code, DIE, **keys)
    assert (result.verdict, result.proved_bits) == ("holds", None), result.obstacle


@pytest.mark.parametrize(
    ("claim", "code", "keys", "message"),
    [
        (COIN, "int sample(void) { return 4; }", {}, "where the sampler's randomness comes from"),
        (COIN, sampler("return 0;"), {"uniform": ["missing"]}, "missing is no function"),
        (COIN, sampler("return 0;"), {"uniform": ["randombytes"]}, "belongs in `random`"),
        (COIN, sampler("return 0;"), {"random": ["next_u8"]}, "takes a pointer to bytes"),
        (COIN, sampler("return rand();", "int rand(void);"), {"uniform": "rand"}, "bits = 31"),
        (COIN, "double sample(void) { return next_u8(); }", {}, "a sample is an integer"),
        (COIN, "int sample(int n) { return n; }", {"arguments": ["fill"]}, "is a number"),
        (COIN, "int sample(int n) { return next_u8() & n; }", {}, "takes 1 argument"),
        (COIN, sampler("return below(2);", "int below(int);"), {"uniform": "below"}, "a bound"),
        (COIN + "\nbits = 3", sampler("return next_u8();"), {}, "has no `bits`"),
        ('sigma = 2\nerror = "exact"', sampler("return next_u8();"), {}, "irrational"),
        ("sigma = 2", sampler("return next_u8();"), {}, "bits is missing"),
    ],
)
def test_a_mistake_in_the_claim_is_named(tmp_path, claim, code, keys, message):
    with pytest.raises(galactics.BadInput, match=message):
        audit(tmp_path, code, claim, **keys)


@pytest.mark.parametrize("language", only_quick({0}, ["c", "c++", "rust"]))
def test_a_name_that_two_functions_have_is_refused(tmp_path, language):
    """To replace the outer one would give a byte that is uniform, and the sampler's is not."""
    (tmp_path / "t.c").write_text(
        "static char next(void) { return 4; }\nint die(void) { return next() % 6; }"
    )
    code, keys = {
        "c": (
            "int die(void);\nstatic char next(void) { return die(); }\n"
            + sampler("return next();"),
            {"source": ["s.c", "t.c"]},
        ),
        "c++": (
            "char next() { return 4; } struct Die { char next() { return ::next() % 6; } };\n"
            + sampler("return Die().next();"),
            {"file": "s.cpp"},
        ),
        "rust": (NAMESAKES, {"file": "s.rs"}),
    }[language]
    with pytest.raises(galactics.BadInput, match="the generator next could be any of"):
        audit(tmp_path, code, DIE, uniform=["next"], **keys)


@pytest.mark.campaign
@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ('range = [0, 3]\nerror = "statistical"\nbits = 1', "holds"),
        ('range = [0, 4]\nerror = "statistical"\nbits = 1', "fails"),
        ('range = [0, "2^64"]\nerror = "exact"', "fails"),
        ("range = [5, 9]\norder = 0.5\nbits = 1", "fails"),
    ],
)
def test_a_claim_at_an_extreme(tmp_path, claim, verdict):
    claim = f'distribution = "uniform"\n{claim}'
    assert audit(tmp_path, sampler("return next_u8() & 1;"), claim).verdict == verdict


def test_stored_claims_about_a_sampler_still_open():
    folder = ROOT / "tests/fixtures/format1/sampler_claims"
    code, table, samples = (
        galactics.audit(folder / f"{k}.toml") for k in ("sampler", "table", "samples")
    )
    assert (code.verdict, table.verdict, samples.verdict) == ("holds", "holds", "undecided")
    assert (code.proved_bits, samples.inputs) == (table.proved_bits, 8)
