"""`approx --out` over formats, signs and intervals: what is asked for, and possible, is written."""

import ctypes
import math
import random
from fractions import Fraction

import mpmath
import pytest
from support import TARGETS, Emitted, only_quick

import galactics

FUNCTIONS = {
    "sin(x)": mpmath.sin,
    "exp(x)": mpmath.exp,
    "-cos(x/4)": lambda x: -mpmath.cos(x / 4),
    "tanh(x/2)": lambda x: mpmath.tanh(x / 2),
}
INTERVALS = [(0, 0.5), (-0.75, 0), (-1, 1), (-3, 3), (1, 3), (-3, -0.25), (0, 3.125)]


def check(folder, function, interval, error, bits, source, output, target="portable"):
    """A format is (signed, width, fraction bits)."""
    names = [f"{'u' * (not s)}int{width}_t:Q{point}" for s, width, point in (source, output)]
    request = {"input": names[0], "output": names[1], "error": error, "target": target}
    galactics.generate_function(folder / "o", function, interval, bits=bits, name="f", **request)
    takes, gives = (getattr(ctypes, f"c_{name.split('_')[0]}") for name in names)
    emitted = Emitted(folder / "o", folder)
    first, last = map(int, emitted.certificate["functions"]["f"]["inputs"])
    inputs = {first + (last - first) * k // 300 for k in range(301)}
    for n in inputs | {min(max(first, n), last) for n in (-1, 0, 1)}:
        exact = FUNCTIONS[function](mpmath.ldexp(n, -source[2]))
        result = mpmath.ldexp(emitted.function("", gives)(takes(n)), -output[2])
        assert abs(result - exact) <= 2.0**-bits * (abs(exact) if error == "relative" else 1)


def test_an_input_that_spans_more_than_63_bits(tmp_path):
    check(tmp_path, "sin(x)", ("-pi", "pi"), "absolute", 30, (True, 64, 61), (True, 64, 62))


@pytest.mark.parametrize(("lower", "bits"), [(0, 10), (-0.5, 23)])
def test_relative_error_through_a_zero(tmp_path, lower, bits):
    check(tmp_path, "sin(x)", (lower, 0.5), "relative", bits, (True, 8, 7), (True, 32, 30))


@pytest.mark.parametrize("seed", only_quick(range(1), range(150)))
def test_any_format_that_has_room_for_the_precision(tmp_path, seed):
    draw = random.Random(seed)
    function, (lower, upper) = draw.choice(list(FUNCTIONS)), draw.choice(INTERVALS)

    def fitting(least, most, widths):
        signed, width = least < 0 or draw.random() < 0.5, draw.choice(widths)
        whole = max(math.floor(math.log2(max(-least, most))) + 1, 0)
        return signed, width, width - signed - whole - draw.choice([0, 0, 1])

    source = fitting(lower, upper, [8, 16, 64, 64])
    step = Fraction(1, 2 ** source[2])
    points = [lower + (upper - lower) * Fraction(k, 64) for k in range(65)]
    points += [x for x in (-step, step) if lower <= x <= upper]
    values = [FUNCTIONS[function](mpmath.mpmathify(x)) for x in points]
    output = fitting(min(values), max(values), [16, 32, 64])
    # Rounding to the output, and to the words in between, leaves this many bits of absolute error.
    room = min(output[2], 52)
    relative = room + math.floor(mpmath.log(min(abs(v) for v in values if v), 2))
    error = "relative" if relative > 8 and upper < 3.1 and draw.random() < 0.7 else "absolute"
    bits = draw.randint(4, min(relative if error == "relative" else room, 34) - 2)
    check(tmp_path, function, (lower, upper), error, bits, source, output, draw.choice(TARGETS))
