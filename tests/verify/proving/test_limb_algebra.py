"""The algebra of limbs, against running the same programs."""

import random
from fractions import Fraction

import pytest

from galactics.core.programs.program import Graph, Program
from galactics.verify.proving.limb_algebra import LimbAlgebra
from galactics.verify.reading.refusals import Unsupported

BITS = 3


def horner(g, draw, t):
    """On three small limbs. Some products and carries are left out at random."""
    total = []
    for _ in range(draw.randint(2, 5)):
        columns = {k: [g.constant(draw.randrange(1, 2**BITS))] for k in range(3)}
        for i, a in enumerate(total):
            for j, b in enumerate(t):
                if draw.random() < 0.9:
                    columns.setdefault(i + j - len(t), []).append(g.make("mul32", a, b))
        total, carry = [], g.constant(0)
        for k in range(min(columns), 3):
            for term in columns.get(k, []):
                carry = g.make("+", carry, term)
            total += [carry if k == 2 else g.make("&", carry, g.constant(2**BITS - 1))] * (k >= 0)
            carry = g.make(">>", carry, value=BITS) if draw.random() < 0.95 else g.constant(0)
    return total


@pytest.mark.parametrize("seed", range(40))
def test_every_input_is_within_the_bound_of_the_polynomial_that_is_found(seed):
    g, algebra = Graph(), LimbAlgebra()
    inputs = tuple(g.input(k, BITS) for k in range(2))
    limbs = horner(g, random.Random(seed), [g.resized(x, 64) for x in inputs])
    total, t = algebra.number(limbs, BITS, 0), algebra.number(inputs, BITS, 2 * BITS)
    coefficients, error = algebra.polynomial(total, t)
    for n in range(4**BITS):
        results = Program(inputs, tuple(limbs)).results(n % 2**BITS, n >> BITS)
        meant = sum(c * Fraction(n, 4**BITS) ** k for k, c in enumerate(coefficients))
        assert abs(sum(x << BITS * k for k, x in enumerate(results)) - meant) <= error
        assert all(x <= algebra.largest(limb) for x, limb in zip(results, limbs, strict=True))


def test_the_bound_on_one_rounding_is_attained():
    g, algebra = Graph(), LimbAlgebra()
    x = g.input(0, 8)
    rounded = g.make(">>", g.make("mul32", g.resized(x, 64), g.constant(77)), value=8)
    found = algebra.polynomial(algebra.number([rounded], 8, 0), algebra.number([x], 8, 8))
    assert found == ([0, 77], Fraction(255, 256))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda g, x: g.make("mul32", g.make("<<", x, value=3), x), "over 32 bits"),
        (lambda g, x: g.make("<<", x, value=35), "leave its word"),
        (lambda g, x: g.make("-", x, g.constant(1)), "leave its word"),
        (lambda g, x: g.make("^", x, g.constant(255)), "leave its word"),
        (lambda g, x: g.make("&", x, g.constant(6)), "run of low bits"),
        (lambda g, x: g.make("|", x, g.constant(1)), "the operation |"),
    ],
)
def test_what_is_no_polynomial_is_refused(build, cause):
    g = Graph()
    with pytest.raises(Unsupported, match=cause.replace("|", r"\|")):
        LimbAlgebra().largest(build(g, g.resized(g.input(0, 30), 64)))
