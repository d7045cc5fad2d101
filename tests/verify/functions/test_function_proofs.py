"""The proofs about a function with range reduction, each on a fault that is planted for it."""

import json
import random
import re
import shutil
import subprocess
from dataclasses import replace
from fractions import Fraction

import pytest
from support import ROOT, needs, only_quick

import galactics
from galactics.core.campaign import Campaign
from galactics.core.functions.forms import period
from galactics.core.functions.target import Target
from galactics.core.numbers.expression import parse
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.numeric import value_of
from galactics.core.programs.program import Graph, Program
from galactics.pipeline.verification import load
from galactics.verify.bounds.balls import arithmetic
from galactics.verify.certify.evidence import Evidence
from galactics.verify.functions import builds, shape
from galactics.verify.functions.cells import Cell, Cutter
from galactics.verify.functions.every_input import run_every_input
from galactics.verify.functions.limbs import are_equal
from galactics.verify.functions.models import POINT, Model, extent, line, model
from galactics.verify.functions.precision import Precision
from galactics.verify.functions.terms import Atoms, Sum
from galactics.verify.reading.refusals import Unsupported

FIXTURES = ROOT / "tests/fixtures/format2"
INT32 = IntegerType(32, True)
OUTPUT = "    const fixture_output output = (fixture_output)"


@pytest.mark.parametrize("name", only_quick((0,), ["log2", "sin", "wide"]))
def test_a_stored_folder_still_verifies(name):
    assert galactics.verify_output(FIXTURES / name).findings == ()


def edited(tmp_path, name, old, new, file="fixture.c"):
    folder = shutil.copytree(FIXTURES / name, tmp_path / name)
    text, count = re.subn(old, new, (folder / file).read_text(), count=1)
    assert count == 1
    (folder / file).write_text(text)
    return folder


def at_input(n, change):
    """Adds to the result at one input that no sample has, in constant time."""
    before, upto = (f"fixture_opaque((uint32_t)(((int64_t)input - {m}) >> 63))" for m in (n, n + 1))
    mask = f"({before} ^ {upto})"
    return f"{OUTPUT}(\\1 + ({mask} & {change % 2**32}u));"


LAST = re.escape(OUTPUT) + r"(\w+);"
FAULTS = [
    ("log2", r"\+ UINT32_C\(0x2570", "+ UINT32_C(0x2571", "more than was asked for"),
    ("log2", LAST, at_input(987654321, 3), "987654321"),
    ("log2", r"x1 - v2", "x1 - (v2 & 0x3fffffff)", "outside the interval|leading zeros|cases"),
    ("log2", r"mask2 = fixture_opaque\((\w+)\)", r"mask2 = \1", "no barrier"),
    ("log2", "return hidden;", "return hidden & 0x7fffffff;", "without GNU C gives another"),
    ("log2", LAST, OUTPUT + r"(input == 77 ? 5 - \1 : \1);", "time may depend"),
    ("log2", r"x3 << zeros1", "x3 << (zeros1 + 1) >> 1", "undefined behaviour"),
    ("log2", LAST, at_input(-987654321, 1), "-987654321 is outside the interval"),
    ("sin", r"0x28be60db9", "0x28be60dbb", "more than was asked for"),
    ("sin", LAST, at_input(1234567891, 3), "1234567891|phase|cases"),
    ("wide", r"\(a\[i\] & b_sign\)", "(a[i] & b_sign & 0xfffffffe)", "asked for|cases|bounded"),
]


@pytest.mark.parametrize(
    ("name", "old", "new", "finding"), only_quick((0, 1, 3, 4, 5, 6, 7), FAULTS)
)
def test_a_planted_fault_is_not_certified(tmp_path, name, old, new, finding):
    folder = edited(tmp_path, name, old, new, "proof/fixture.c" if name == "wide" else "fixture.c")
    result = galactics.verify_output(folder, recertify=True)
    assert result.verdict != "holds"
    assert re.search(finding, result.findings[0])


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("log2", "0x257028d9", "0x257058d9"),
        # The phase drifts by under half an ulp, and only at the far end of the format.
        ("sin", "0x28be60db9391", "0x28be60dbb391"),
    ],
)
def test_the_proof_refuses_a_small_error_with_no_help_from_samples(
    tmp_path, monkeypatch, name, old, new
):
    monkeypatch.setattr("galactics.verify.certify.reduced._SAMPLES", 0)
    result = galactics.verify_output(edited(tmp_path, name, old, new), recertify=True)
    assert re.search("more than was asked for|could not be bounded", result.findings[0])


def precision_of(function):
    """At 1 ulp, from and to Q16.16."""
    return Precision(load(FIXTURES / "log2")[0].model_copy(update={"function": function}))


def test_a_result_that_follows_the_function_out_of_its_format_is_refused():
    precision = precision_of("x + 32767")
    x = Atoms().x
    exact = Cell(0, 2**17, x, Sum(32767 << 16).plus(Sum.of(x)))
    assert precision.prove([replace(exact, high=INT32.most)])
    with pytest.raises(Unsupported, match="may wrap around"):
        precision.prove([exact])


def test_a_proof_that_cannot_reach_the_end_of_its_cell_stops_early(monkeypatch):
    precision = precision_of("log(1+exp(x))")
    x, tried, taylor_model = Atoms().x, [], precision.reference.model
    monkeypatch.setattr(
        precision.reference, "model", lambda *a: tried.append(a) or taylor_model(*a)
    )
    assert precision.prove([Cell(2**22, 2**24, x, Sum.of(x))])
    tried.clear()
    with pytest.raises(Unsupported, match="could not be bounded"):
        precision.prove([Cell(2**22, 2**31 - 1, x, Sum.of(x))])
    assert len(tried) < 1000


def test_short_stretches_beside_a_kink_do_not_stop_a_proof():
    x = Atoms().x
    stretches = precision_of("sqrt(x^2) + x - sqrt(x^2)").prove([Cell(0, 2**31 - 1, x, Sum.of(x))])
    assert len(stretches) > 40


def test_a_helper_that_is_wrong_on_one_word_is_not_taken_for_its_operation(tmp_path):
    gap = "(a - 987654321u)"
    rare = f"__builtin_clz(a) + fixture_opaque((({gap} | (0 - {gap})) >> 31) ^ 1)"
    folder = edited(tmp_path, "log2", r"__builtin_clz\(a\)", rare)
    assert galactics.verify_output(folder, recertify=True).verdict != "holds"


def test_a_build_that_differs_from_its_text_fails(monkeypatch):
    results = builds.results
    monkeypatch.setattr(builds, "results", lambda *given: [*results(*given)[:-1], 5])
    found = galactics.verify_output(FIXTURES / "log2")
    assert "as built by the user's compiler: it gives 5" in found.findings[0]


def test_a_build_that_indexes_by_its_input_is_not_constant_time(tmp_path):
    table = "    static const volatile uint32_t t[2] = {0, 1};\n" + OUTPUT + r"(\1 + t[input & 1]);"
    spec, files, _ = load(edited(tmp_path, "log2", LAST, table))
    build = next(builds.builds(spec, files, tmp_path / "build", None))
    assert builds.constant_time(spec, build)[0].verdict == "fails"


@pytest.fixture(scope="module")
def square(tmp_path_factory):
    folder = tmp_path_factory.mktemp("square")
    request = {"input": "Q1.7", "output": "Q2.6", "ulps": 16, "name": "fixture"}
    galactics.generate_function(folder, "x^2", (-1, 1), **request)
    return folder


def test_a_run_on_every_input_catches_a_bound_that_is_too_small(square):
    target, evidence = Target(load(square)[0]), Evidence({})
    run_every_input(target, square / "fixture.c", Fraction(1, 2**9), evidence, Campaign(jobs=1))
    assert "above what was proved" in evidence.findings[0]


def test_one_negative_result_loses_the_sign_and_the_symmetry(square, tmp_path):
    source = shutil.copytree(square, tmp_path / "copy") / "fixture.c"
    source.write_text(re.sub(LAST, at_input(3, -5), source.read_text()))
    result = galactics.verify_output(source.parent, recertify=True)
    assert "shape.nonnegative is no longer proved" in result.findings[0]
    assert "shape.even is no longer proved" in result.findings[1]


def test_a_checkpoint_does_not_ask_for_every_input(tmp_path):
    request = {"input": "Q63", "output": "Q15", "bits": 8}
    campaign = Campaign(checkpoint=tmp_path / "checkpoint")
    result = galactics.generate_function(tmp_path, "exp(x)", (0, 1), campaign=campaign, **request)
    assert result.certificate["functions"]["approximation"]["methods"] == ["proved"]


@pytest.mark.campaign
@needs("rustc")
def test_rust_that_differs_from_its_c_is_not_certified(tmp_path):
    folder = edited(
        tmp_path,
        "wide",
        r"carry = 0_u64;\n(\s+for i in 0..n)",
        r"carry = 1_u64 << 31;\n\1",
        "fixture.rs",
    )
    assert galactics.verify_output(folder, recertify=True).verdict != "holds"


def test_a_step_down_within_the_tolerance_loses_the_shape(tmp_path):
    folder = edited(tmp_path, "log2", LAST, at_input(2000000001, 3))
    spec = folder / "spec.toml"
    spec.write_text(spec.read_text().replace('ulps = "1"', 'ulps = "8"'))
    header = folder / "fixture.h"
    header.write_text(header.read_text().replace("at most 1 ulp", "at most 8 ulp"))
    result = galactics.verify_output(folder, recertify=True)
    assert result.verdict == "fails"
    assert "shape.monotone is no longer proved" in result.findings[0]
    assert "monotone" not in result.certificate["shape"]
    assert result.certificate["functions"]["fixture"]["proof"]["proved_ulps"] > 2


@pytest.mark.parametrize(
    ("old", "new"),
    only_quick(
        (0,),
        [
            ('"monotone"', '"odd": true, "monotone"'),
            (r'"proved_ulps": 0.\d+', '"proved_ulps": 0.5'),
        ],
    ),
)
def test_a_certificate_that_claims_more_fails(tmp_path, old, new):
    folder = edited(tmp_path, "log2", old, new, "certificate.json")
    assert json.loads((folder / "certificate.json").read_text())
    assert galactics.verify_output(folder).verdict == "fails"


@needs("gappa", "sollya")
def test_gappa_and_sollya_confirm_a_proof_and_refuse_a_stronger_one(tmp_path):
    request = {"input": "Q63", "output": "Q63", "bits": 50, "name": "f"}
    galactics.generate_function(tmp_path / "f", "exp(-x)", (0, "log(2)"), **request)
    galactics.verify_output(tmp_path / "f", export_proof=tmp_path)

    def sollya():
        return subprocess.run(["sollya", script], capture_output=True, text=True).stdout

    script = tmp_path / "f.sollya"
    for piece in tmp_path.glob("*.gappa"):
        subprocess.run(["gappa", piece], capture_output=True, check=True)
    assert sollya() == "proved\n"
    script.write_text(script.read_text().replace("2^(-(50))", "2^(-(53))"))
    assert sollya().endswith("not proved\n")


def cells_of(build, first, last, sign=1, atoms=None):
    g = Graph()
    x = g.input(0, 32)
    program = Program((x,), (build(g, x),))
    return program, Cutter(program, INT32, atoms or Atoms(), False, sign).cells(first, last)


def high(g, a, b):
    product = g.make("*", g.resized(a, 64, True), g.resized(b, 64, True))
    return g.make("slice", product, value=32, width=32)


def random_program(draw):
    def build(g, x):
        words = [x, g.make("<<", x, value=draw.randint(18, 24))]
        for _ in range(6):
            a, b, k = draw.choice(words), draw.choice(words), draw.randint(1, 31)
            constant = g.constant(draw.getrandbits(32), 32)
            choices = [
                g.make(draw.choice("+-"), a, draw.choice([b, constant])),
                g.make(draw.choice(["sar", ">>"]), a, value=k),
                g.make("&", a, g.constant(draw.choice([-(1 << k), (1 << k) - 1]), 32)),
                g.make(draw.choice("&^|"), a, g.make("sar", words[1], value=31)),
                high(g, a, draw.choice([b, constant])),
                g.make("clz", a),
            ]
            words.append(draw.choice(choices))
        return g.make("+", words[-1], words[-2])

    return build


@pytest.mark.parametrize("seed", only_quick(range(25), range(1000)))
def test_cells_models_and_directions_are_true_of_a_random_program(seed):
    program, cells = cells_of(random_program(random.Random(seed)), -150, 150)
    rings = arithmetic()
    assert [n for cell in cells for n in range(cell.first, cell.last + 1)] == [*range(-150, 151)]
    for cell in cells:
        inputs = range(cell.first, cell.last + 1)
        values = [cell.at(n) for n in inputs]
        assert [value % 2**32 for value in values] == [program.results(n)[0] for n in inputs]
        for way in (1, -1):
            if shape.is_monotone([cell], way, rings):
                assert values == sorted(values, reverse=way < 0)
        span = cell.first, cell.last
        found = model(cell.formula, span, Model(line(*span, rings)), rings)
        for n in inputs[:: len(inputs) // 8 + 1] if len(inputs) > 1 else ():
            u = rings.ball(Fraction(2 * n - sum(span), cell.last - cell.first))
            gap = abs(found.polynomial(u) - cell.formula.at(n)) * 2**POINT
            assert not gap > found.radius


def test_noise_that_outweighs_a_step_is_not_monotone():
    def noisy(g, x):
        third = g.constant(2**32 // 3, 32)
        return g.make("-", high(g, x, g.constant(2**30 + 2**29, 32)), high(g, x, third))

    def coarse(g, x):
        return noisy(g, g.make("&", x, g.constant(-64, 32)))

    rings = arithmetic()
    assert not shape.is_monotone(cells_of(noisy, 0, 2**30)[1], 1, rings)
    assert shape.is_monotone(cells_of(coarse, 0, 2**30)[1], 1, rings)
    assert not shape.is_monotone(cells_of(coarse, 0, 2**30)[1], -1, rings)


def test_a_rising_polynomial_whose_roundings_step_down_is_not_monotone():
    def noisy(g, x):
        lower = g.make("-", x, g.constant(2**28, 32))
        return g.make("-", high(g, x, x), high(g, x, lower))

    program, cells = cells_of(noisy, 2**29, 2**30)
    values = [program.results(n)[0] for n in range(2**29, 2**29 + 200)]
    assert values != sorted(values)
    assert not shape.is_monotone(cells, 1, arithmetic())


def test_a_floor_is_not_odd_and_a_square_is_even():
    def sides(build):
        atoms = Atoms()
        return [cells_of(build, 1, 2**30, sign, atoms)[1] for sign in (1, -1)]

    assert not shape.are_opposite(*sides(lambda g, x: g.make("sar", x, value=3)), INT32)
    assert shape.are_opposite(*sides(lambda g, x: x), INT32)
    assert shape.are_equal(*sides(lambda g, x: high(g, x, x)))
    assert not shape.are_equal(*sides(lambda g, x: g.make("+", high(g, x, x), x)))


@pytest.mark.parametrize("drops_carry", [False, True])
def test_the_algebra_of_limbs_sees_a_lost_carry(drops_carry):
    g = Graph()
    a, b = g.input(0), g.input(1, 32)
    low, top = (g.resized(g.make("slice", a, value=k, width=32), 64) for k in (0, 32))
    factor = g.resized(b, 64)
    carry = g.make(">>", g.make("*", low, factor), value=32 + drops_carry)
    found = g.make("+", g.make("*", top, factor), carry)
    meant = g.make("slice", g.make("*", g.resized(a, 96), g.resized(b, 96)), value=32, width=64)
    assert are_equal(found, meant) != drops_carry


@pytest.mark.parametrize("seed", range(5))
def test_the_extent_of_a_polynomial_holds_its_values_and_little_more(seed):
    draw, rings = random.Random(seed), arithmetic()
    coefficients = [draw.randint(-1000, 1000) for _ in range(draw.randint(2, 20))]
    values = [
        sum(c * (u / 999) ** k for k, c in enumerate(coefficients)) for u in range(-999, 1000)
    ]
    lower, upper = (end / 2**POINT for end in extent(rings.polynomials(coefficients)))
    spare = (max(values) - min(values)) / 100
    assert min(values) - spare <= lower <= min(values) + 1e-9
    assert max(values) - 1e-9 <= upper <= max(values) + spare


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("sin(2*pi*x)", "1"),
        ("tan(x/2) + cos(3*x - 1)^2", "2*pi"),
        ("exp(sin(2*x)) * cos(1 - 4*x/3)", "3*pi"),
        ("sin(x) + x", None),
        ("sin(x) + cos(pi*x)", None),
        ("sin(x^2)", None),
        ("sin(1/x)", None),
    ],
)
def test_a_period_is_claimed_only_where_there_is_one(text, length):
    found = period(parse(text))
    assert (found is None) == (length is None)
    assert found is None or abs(value_of(found) - value_of(parse(length))) < 2**-400
