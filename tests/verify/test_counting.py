"""The count of random programs, against running them on every input."""

import gc
import random
from collections import Counter as Counts
from fractions import Fraction
from itertools import product

import pytest

from galactics.core.programs.program import Program, deeply
from galactics.core.programs.rounds import SamplerGraph
from galactics.verify.counting import cases, counter
from galactics.verify.counting.counter import Counter
from galactics.verify.counting.diagrams import bits_of
from galactics.verify.reading.refusals import OutOfReach

WIDTH = 7
BINARY = ("+", "-", "*", "&", "|", "^", "shl", "lshr", "ashr", "udiv", "sdiv", "urem", "srem")
TESTS = ("==", "<", "slt", "overflow+", "overflow-", "overflow*")


def expression(g, source, values, steps):
    values = list(values)

    def operand():
        return g.constant(source.getrandbits(WIDTH), WIDTH) if source.random() < 0.3 else recent()

    def recent():
        return source.choice(values[-4:])

    for _ in range(steps):
        a, b, k = recent(), operand(), source.randrange(1, WIDTH)
        test = g.test(source.choice(TESTS), *source.sample([a, b], 2))
        options = [
            *(g.make(op, *source.sample([a, b], 2)) for op in source.sample(BINARY, 8)),
            g.make(source.choice(("<<", ">>", "sar")), a, value=k),
            g.make("select", test, operand(), operand()),
            g.resized(test, WIDTH, signed=source.random() < 0.5),
            g.make("lookup", a, *(operand() for _ in range(k))),
            g.joined([g.make("slice", a, value=k, width=WIDTH - k), g.resized(b, k)]),
            g.make("clz", a),
        ]
        values.append(source.choice(options))
    return values[-1]


def check(inputs, condition, columns):
    program = Program(tuple(inputs), (condition, *columns))
    rows = list(product(*(range(2**x.width) for x in inputs)))
    values = program.runs(rows)
    seen = Counts(zip(*(values[op] for op in program.outputs), strict=True))
    gc.collect(1)  # each counter has large tables
    own = Counter()
    with deeply():
        found = own.tally(condition, columns)
    wanted = {row[1:]: Fraction(count, len(rows)) for row, count in seen.items() if row[0]}
    assert {row: mass.probability for row, mass in found.items()} == wanted
    for row, mass in found.items():
        bits = mass.witness.example(own.diagrams, lambda: True)
        words = [sum(bits.get(b, 0) << k for k, b in enumerate(bits_of(x))) for x in inputs]
        assert program.results(*words) == (1, *row)


def one_program(seed):
    g, source = SamplerGraph(), random.Random(seed)
    inputs = [g.input(0, WIDTH), g.input(1, 3)]
    values = [g.resized(x, WIDTH) for x in inputs]
    values += [expression(g, source, values, 3) for _ in range(2)]
    check(
        inputs, g.test("<", values[2], g.constant(100, WIDTH)), [expression(g, source, values, 3)]
    )


@pytest.mark.parametrize(
    "seeds", [range(20), pytest.param(range(4000), marks=pytest.mark.campaign)]
)
def test_any_program(seeds):
    for seed in seeds:
        one_program(seed)


@pytest.mark.parametrize(
    "seeds", [range(15), pytest.param(range(2000), marks=pytest.mark.campaign)]
)
def test_an_operand_that_is_too_wide_to_split(monkeypatch, seeds):
    monkeypatch.setattr(cases, "MAX_CASES", 100)
    counted = 0
    for seed in seeds:
        try:
            one_program(seed)
            counted += 1
        except OutOfReach:
            pass
    assert counted > len(seeds) / 3


@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(1500), marks=pytest.mark.campaign)]
)
def test_lanes_that_share_a_word(monkeypatch, seeds):
    """Most are the same function of their own bits. Some are another, and some share a bit."""
    joined, combined = [], counter.combined
    monkeypatch.setattr(counter, "combined", lambda *x: joined.append(len(x)) or combined(*x))
    for seed in seeds:
        g, source = SamplerGraph(), random.Random(seed)
        word, lanes = g.input(0, 12), []
        mixed = g.make("^", word, g.constant(-1, 12))
        for low in (0, 3, 6, source.choice((9, 9, 8))):
            x = g.resized(g.make("slice", mixed, value=low, width=3), WIDTH)
            own = random.Random(seed + (source.random() < 0.2))
            value = expression(g, own, [x, g.make("*", x, x)], 2)
            lanes.append((g.test("<", g.make("*", x, x), g.constant(20, WIDTH)), value))
        first = g.constant(0, WIDTH)
        for is_kept, value in reversed(lanes):
            first = g.make("select", is_kept, value, first)
        other = expression(g, source, [value for _, value in lanes], 2)
        check([word], g.any_of(is_kept for is_kept, _ in lanes), [first, other][: 1 + seed % 2])
    assert len(joined) > len(seeds) / 2
