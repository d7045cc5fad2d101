"""Claims about code with too many inputs to run."""

import ctypes
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from random_functions import FUNCTIONS, INPUTS, random_function
from support import ROOT, compile_c, only_quick, write_claim

import galactics
from galactics.core.claims.contract import Contract
from galactics.core.numbers.domain import Domain
from galactics.core.numbers.expression import input_number, number, parse
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.programs.program import Graph, Program
from galactics.core.programs.semantics import signed
from galactics.verify.bounds.balls import arithmetic
from galactics.verify.bounds.reference import Reference
from galactics.verify.proving.algebra import Algebra
from galactics.verify.proving.conditions import Conditions
from galactics.verify.proving.exploration import FULL_EFFORT, Budget
from galactics.verify.proving.polynomials import ball
from galactics.verify.proving.precision import Search
from galactics.verify.proving.regions import Region
from galactics.verify.proving.solver import witness
from galactics.verify.reading.sources import read_function
from galactics.verify.running.subject import Subject

EXPM = (ROOT / "examples/expm_limbs.c").read_text()
K = 3141592653589793238


def expm(folder, text=EXPM, bits=50):
    (folder / "expm_limbs.c").write_text(text)
    claim = (ROOT / "examples/expm-limbs.toml").read_text().replace("bits = 50", f"bits = {bits}")
    (folder / "claim.toml").write_text(claim)
    return folder / "claim.toml"


def planted(statement):
    assert EXPM.count("    return y;") == 1
    return EXPM.replace("    return y;", f"    {statement}\n    return y;")


def claim(folder, body, function, interval, bits, error="absolute", **c):
    c = {"source": "f.c", "symbol": "f", "input": "uint64_t", "output": "uint64_t"} | c
    text = f"#include <stdint.h>\n{c['output']} f({c['input']} x)\n{{\n{body}\n}}\n"
    (folder / "f.c").write_text(text)
    keys = {"function": function, "interval": interval, "bits": bits, "error": error}
    return galactics.audit(write_claim(folder / "claim.toml", c=c, **keys))


def test_falcons_polynomial_in_limbs_has_51_bits_and_not_52(tmp_path):
    """51.05 is the polynomial's own error, as examples/falcon-expm.toml finds it."""
    found = galactics.audit(expm(tmp_path))
    assert (found.verdict, found.method) == ("holds", "proved")
    assert 51.04 <= found.proved_bits <= found.attained_bits <= 51.06
    found = galactics.audit(expm(tmp_path, bits=52))
    assert (found.verdict, found.attained_bits < 52) == ("fails", True)


@pytest.mark.parametrize(
    ("statement", "first", "last"),
    only_quick(
        [0, 3, 4],
        [
            (f"if (x == {K}) y += 1 << 20;", K, K),
            (f"y ^= (((x ^ {K}) - 1) & ~(x ^ {K})) >> 63 << 20;", K, K),
            (f"if (x * 0x9e3779b97f4a7c15 == {K * 0x9E3779B97F4A7C15 % 2**64}U) y = 0;", K, K),
            (f"if (x - {K} < 1000) y -= 1 << 20;", K, K + 999),
            (f"\n#if __clang_major__ < 20\nif (x == {K}) y = 1;\n#endif", K, K),
        ],
    ),
)
def test_a_fault_on_a_few_inputs_is_found(tmp_path, statement, first, last):
    found = galactics.audit(expm(tmp_path, planted(statement)))
    assert (found.verdict, first <= int(found.worst_input) <= last) == ("fails", True)


@pytest.mark.campaign
def test_a_dropped_carry_never_holds(tmp_path, monkeypatch):
    """A carry that happens once in 2^32 inputs goes to the wrong place."""
    old = "(a >> 32) * (uint32_t)b + (lowest >> 32);"
    new = "(a >> 32) * (uint32_t)b;\n    const uint32_t sum = (uint32_t)middle + (lowest >> 63);"
    text = EXPM.replace(old, new).replace("+ (uint32_t)middle;", "+ sum;")
    text = text.replace(
        "(other >> 32);", "(other >> 32) + ((uint64_t)(sum < (uint32_t)middle) << 33);"
    )
    monkeypatch.setattr("galactics.pipeline.claims.attempt.FULL_EFFORT", FULL_EFFORT // 12)
    found = galactics.audit(expm(tmp_path, text))
    assert (text != EXPM, found.verdict != "holds") == (True, True)
    assert found.verdict == "fails" or "expm_limbs.c:" in found.obstacle


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (f"INT64_MAX + (int64_t)(x == {K})", "overflow"),
        (f"y >> (x == {K} ? 64 : 1)", "shift"),
        pytest.param(f"y / (x - {K})", "division by zero", marks=pytest.mark.campaign),
        (f"magnitudes[x == {K} ? 13 : 0]", "out of bounds"),
    ],
)
def test_undefined_behaviour_at_one_input_fails_with_it(tmp_path, statement, cause):
    found = galactics.audit(expm(tmp_path, planted(f"volatile uint64_t v = {statement};")))
    assert (found.verdict, found.worst_input, cause in found.finding) == ("fails", str(K), True)
    assert found.attained_bits > 51


@pytest.mark.parametrize(
    ("statement", "construct"),
    [
        ("y += (uint64_t)((long double)x * 1e-30);", "floating point"),
        ('__asm__("nop" : "+r"(y));', "inline assembly"),
        ("static uint64_t calls; calls++;", "global variable"),
        (f"uint64_t z; if (x != {K}) z = 0; y += z & 1;", "never set"),
    ],
)
def test_what_cannot_be_proved_is_undecided_with_its_line(tmp_path, statement, construct):
    found, line = galactics.audit(expm(tmp_path, planted(statement))), EXPM.count("\n") - 1
    assert (found.verdict, found.method, found.proved_bits) == ("undecided", "sampled", None)
    assert f"expm_limbs.c:{line}: " in found.obstacle
    assert (construct in found.obstacle, 51 < found.attained_bits < 51.2) == (True, True)


HIGH = "(uint64_t)((unsigned __int128){} * {} >> 64)".format
STEPS = ", ".join(str(round(2 ** (62 - k / 64))) for k in range(64))
STYLES = {
    "a quotient, and a shift by it": (
        f"""uint64_t q = x / 0x0b17217f7d1cf79a, r = x % 0x0b17217f7d1cf79a << 4, y = 1ULL << 63;
        for (int k = 14; k; k--) y = (1ULL << 63) - {HIGH("y", "r")} / k;
        return y >> q;""",
        ("exp(-x)", [0, "2^63"], 47, "relative"),
        {"input_scale": "2^-60", "output_scale": "2^-63"},
    ),
    "a table by the top bits": (
        f"""static const uint64_t steps[] = {{{STEPS}}};
        uint64_t r = {HIGH("(x << 6 >> 6)", "0xb17217f7d1cf79ab")}, y = steps[x >> 58];
        return y - {HIGH("y", f"(r - {HIGH('r', 'r')} / 2)")};""",
        ("2^-x", [0, "2^64-1"], 22, "relative"),
        {"input_scale": "2^-64", "output_scale": "2^-62"},
    ),
    "leading zeros, and a division": (
        """int n = __builtin_clzll(x); int64_t m = (int64_t)(x << n >> 34);
        int64_t s = (m - (3 << 28)) * (1 << 30) / (m + (3 << 28));
        int64_t log = 2 * (s + (s * s >> 30) * s / (3221225472));
        return (63 - n) * INT64_C(744261118) + 435364845 + log;""",
        ("log(x)", [1, "2^64-1"], 12, "absolute"),
        {"output": "int64_t", "output_scale": "2^-30"},
    ),
    "a signed input, by its size": (
        f"""uint64_t sign = (uint64_t)(x >> 63), a = (((uint64_t)x ^ sign) - sign) << 2;
        uint64_t y = (a - {HIGH(HIGH("a", "a"), "a")} / 6) >> 2;
        return (int64_t)((y ^ sign) - sign);""",
        ("sin(x)", ["-2^60", "2^60"], 16, "absolute"),
        {"input": "int64_t", "output": "int64_t", "input_scale": "2^-62", "output_scale": "2^-62"},
    ),
}


@pytest.mark.campaign
@pytest.mark.parametrize("style", STYLES)
def test_range_reductions_are_proved_tightly(tmp_path, style):
    body, statement, c = STYLES[style]
    found = claim(tmp_path, body, *statement, **c)
    assert (found.verdict, found.method) == ("holds", "proved"), found
    assert statement[2] <= found.proved_bits <= found.attained_bits < found.proved_bits + 0.5
    assert found.attained_bits < statement[2] + 2


def test_a_wrong_proof_is_caught_by_the_run_beside_it(tmp_path, monkeypatch):
    arguments = tmp_path, "return 3 * x + (x % 1000 == 77);", "3*x/4", [0, 9999], 1
    assert claim(*arguments, output_scale="1/4").proof_bits is not None
    monkeypatch.setattr(Algebra, "_equal", lambda self, op: self.value(self.graph.constant(0)))
    monkeypatch.setattr(Search, "_probe", lambda *_: None)
    found = claim(*arguments, output_scale="1/4")
    assert (found.verdict, "worse than what was proved" in str(found.notes)) == ("undecided", True)


def outcome_of(seed, folder):
    """Whether a claim half a bit to either side of the truth is decided. Neither may be wrong."""
    text, name, point = random_function(seed)
    (source := folder / f"f{seed}.c").write_text(text)
    library = compile_c(folder / f"f{seed}.so", "-O1", "-shared", "-fPIC", source)
    results = np.zeros(len(INPUTS), np.int32)
    ctypes.CDLL(str(library)).every(ctypes.c_void_p(results.ctypes.data))
    truth = -math.log2(abs(results / 2**point - FUNCTIONS[name](INPUTS / 2**15)).max())
    graph, kind = Graph(), IntegerType(32, True)
    program = read_function(Subject(source, "f", (kind,), kind), graph, lambda _: True)
    domain, function = (
        Domain((kind,), ((-32768, 32767),)),
        parse(name).at(input_number(0) / number(2**15)),
    )
    contract = Contract(domain, kind, function, number(Fraction(1, 2**point)), name, "absolute")
    bits = truth + (0.5 if seed % 3 == 0 else -0.5)
    limit = arithmetic().ball(2.0**-bits)
    found = Search(graph, program, Reference(contract), limit, Budget(FULL_EFFORT // 16)).run()
    defined = Conditions(graph, program, domain, Budget(FULL_EFFORT // 16), exact=False).run()
    assert not defined.inputs, seed
    assert (found.enclosure.proved_bits or 0) <= truth <= found.enclosure.attained_bits + 1e-6, seed
    verdict = found.enclosure.verdict_at(limit)
    assert verdict in ("undecided", "fails" if bits > truth else "holds"), seed
    return verdict != "undecided" and defined.is_proved


@pytest.mark.parametrize("count", [10, pytest.param(300, marks=pytest.mark.campaign)])
def test_random_functions_get_no_more_than_every_input_shows(tmp_path, count):
    undecided = [seed for seed in range(count) if not outcome_of(seed, tmp_path)]
    print("undecided:", undecided)
    assert len(undecided) <= count // 10


def random_program(draw, graph):
    """Any operations at all, on 8 and 16 bits, most of them meaningless."""
    x = graph.input(0, 8)
    pool = [graph.resized(x, 16, draw.random() < 0.5)]
    for _ in range(draw.randint(2, 9)):
        number = draw.choice([draw.getrandbits(draw.randint(1, 16)), -draw.getrandbits(5), 255])
        a, b = draw.choice(pool[-3:]), draw.choice([*pool, *[graph.constant(number, 16)] * 2])
        kind = draw.choice([*"++--**&&|^", "udiv", "sdiv", "shl", "ashr", *range(9)])
        test = graph.test(draw.choice(["<", "<", "slt", "==", "overflow+", "overflow*"]), a, b)
        options = [
            graph.make(draw.choice(["<<", ">>", "sar"]), a, value=draw.randrange(16)),
            graph.make(draw.choice([">>", "sar"]), a, value=draw.choice([1, 4, 15])),
            graph.resized(graph.resized(a, draw.randint(1, 12)), 16, draw.random() < 0.5),
            graph.resized(test, 16, draw.random() < 0.5),
            graph.make("select", test, b, draw.choice(pool)),
            graph.make("clz", a),
            graph.joined([graph.resized(b, 8), graph.make("slice", a, value=5, width=8)]),
            graph.resized(graph.test("<", graph.make("+", a, b), a), 16),
            graph.make("lookup", graph.resized(a, 2), a, b, pool[0], graph.constant(7, 16)),
        ]
        pool.append(options[kind] if isinstance(kind, int) else graph.make(kind, a, b))
    return Program((x,), tuple(pool))


@pytest.mark.parametrize("count", [400, pytest.param(20000, marks=pytest.mark.campaign)])
def test_every_value_lies_in_its_range_and_its_model(count):
    for seed in range(count):
        draw, graph = random.Random(seed), Graph()
        program, first = random_program(draw, graph), draw.randrange(-128, 120)
        last = min(first + draw.choice([3, 20, 255]), 127)
        algebra, op = (
            Algebra(graph, Region.of(program.inputs[0], first, last), exact=seed % 2),
            program.outputs[-1],
        )
        is_signed, u = draw.random() < 0.5, algebra.unknowns
        value = algebra.tighten(algebra.view(op, is_signed))
        models = u.model(value.deep), u.model(value.shallow)
        for x in {first, last, *(draw.randint(first, last) for _ in range(12))}:
            word = program.run(x)[op]
            word = signed(word, 16) if is_signed else word
            assert value.lower <= word <= value.upper, seed
            for model in models:
                rest = word - model.polynomial.main(ball((x - u.centre) / u.radius))
                assert not rest < ball(model.lower), seed
                assert not rest > ball(model.upper), seed


def test_the_solver_allows_whatever_a_program_does():
    for seed in range(150):
        draw, graph = random.Random(seed), Graph()
        program, x = random_program(draw, graph), draw.randrange(256)
        at = graph.test("==", program.inputs[0], graph.constant(x, 8))
        for op, value in zip(program.outputs, program.results(x), strict=True):
            at = graph.make("&", at, graph.test("==", op, graph.constant(value, 16)))
        assert witness(at) is not None, seed
