"""The proof by evaluation, against trying every input."""

import random
from itertools import product

from galactics.core.programs.program import Graph, Program
from galactics.verify.proving.lanes import are_zero


def packed(g):
    xs = [g.input(k, 3) for k in range(2)]
    return xs, g.joined(g.resized(x, 4) for x in xs)


def test_a_sum_that_stays_in_its_lanes_is_proved():
    g = Graph()
    xs, word = packed(g)
    high = g.make("slice", g.make("+", word, word), value=4, width=4)
    assert are_zero(g, [g.make("-", high, g.make("<<", g.resized(xs[1], 4), value=1))])


def test_a_fault_that_needs_two_lanes_at_once_is_not_passed():
    g = Graph()
    xs, _ = packed(g)
    a, b = (g.resized(x, 4) for x in xs)
    carry = g.make(">>", g.make("+", a, b), value=3)
    for fault in (carry, g.make("&", a, b), g.make("*", a, b), g.make("&", g.undefined(4), a)):
        assert not are_zero(g, [fault])


def test_whatever_is_passed_is_zero_on_every_input():
    draw, passed = random.Random(0), 0
    for _ in range(1500):
        g = Graph()
        xs, word = packed(g)
        values = [word, *(g.resized(x, 8) for x in xs), g.constant(draw.getrandbits(8), 8)]
        for _ in range(3):
            op = draw.choice(["+", "-", "&", "|", "^", "*", "<<", ">>", "sar", "concat"])
            operands = draw.choices(values, k=1 if op in ("<<", ">>", "sar") else 2)
            if op == "concat":
                values.append(g.joined(g.resized(each, 4) for each in operands))
            else:
                values.append(g.make(op, *operands, value=draw.randrange(8) * (not operands[1:])))
        # This is zero wherever one input is, so only the argument about sums can refuse it.
        whole, zero = values[-1], g.constant(0, 3)
        a, b, neither = (
            g.rewritten([whole], dict.fromkeys(s, zero))[0] for s in (xs[:1], xs[1:], xs)
        )
        rest = g.make("-", g.make("+", whole, neither), g.make("+", a, b))
        if are_zero(g, [rest]):
            passed += 1
            program = Program(tuple(xs), (rest,))
            assert not any(program.runs(list(product(range(8), repeat=2)))[rest])
    assert 300 < passed < 1400
