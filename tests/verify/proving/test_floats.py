"""The reading and the algebra of floating point, against what compilers make of the same text."""

import ctypes
import math
import random
import shutil
from fractions import Fraction

import numpy as np
import pytest
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st
from random_floats import HEAD, random_function, random_range
from support import compile_c

from galactics.core.numbers.floats import DOUBLE, SINGLE, FloatType
from galactics.core.programs.program import Graph
from galactics.verify.proving.analysis import Analysis
from galactics.verify.proving.polynomials import ball
from galactics.verify.proving.regions import Infeasible, Region
from galactics.verify.reading.sources import read_function
from galactics.verify.running.processor import fusing_flags
from galactics.verify.running.subject import Input, Subject


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_the_nearest_float_is_numpys(x):
    with np.errstate(over="ignore"):
        wanted = float(np.float32(x))
    assert SINGLE.native(SINGLE.word(SINGLE.nearest(Fraction(x)))) == wanted
    assert DOUBLE.value(DOUBLE.nearest(Fraction(x))) == x


def test_a_tie_goes_to_the_even_float():
    assert [SINGLE.value(SINGLE.nearest(2**24 + k)) - 2**24 for k in (1, 3)] == [0, 4]


def builds(folder, text):
    """The first contracts nothing, and the others all that they can."""
    (folder / "all.c").write_text(text)
    ways = [("cc", ["-ffp-contract=off"])]
    ways += [(cc, fusing_flags()) for cc in ("gcc", "clang") if fusing_flags() and shutil.which(cc)]
    options = ["-O2", "-shared", "-fPIC", folder / "all.c", "-lm"]
    files = [compile_c(folder / f"{k}.so", *options, *w[1], cc=w[0]) for k, w in enumerate(ways)]
    return [ctypes.CDLL(str(file)) for file in files]


def encloses(analysis, value, point, result):
    """Whether the result is in the value's range, on its grid, and in its model."""
    model, region = analysis.unknowns.in_inputs(value.deep), analysis.region
    places = [
        ball((2 * mpq(kind.value(n)) - low - high) / (high - low or 1))
        for kind, n, (low, high) in zip(region.types, point, region.ranges, strict=True)
    ]
    rest = ball(result)
    for monomial, part in model.polynomial.parts.items():
        rest -= part(places[0]) * math.prod(places[k] for k in monomial)
    is_modelled = not (rest < ball(mpq(model.lower)) or rest > ball(mpq(model.upper)))
    return (
        is_modelled
        and value.on_grid(result, result) == (result, result)
        and value.lower <= result <= value.upper
    )


def strays(seeds, folder):
    """The seeds on which a build leaves what was proved, and how many regions had a value."""
    functions = {seed: random_function(seed) for seed in seeds}
    libraries = builds(folder, HEAD + "".join(text for text, _ in functions.values()))
    wrong, bounded = set(), 0
    for seed, (text, width) in functions.items():
        kind, draw, graph = FloatType(width), random.Random(seed), Graph()
        (path := folder / f"f{seed}.c").write_text(HEAD + text)
        subject = Subject(path, f"f{seed}", (kind, kind), kind, (Input(0), Input(1)), ("-O2",))
        program = read_function(subject, graph, lambda _: True)
        own = ctypes.c_float if width == 32 else ctypes.c_double
        compiled = [ctypes.CFUNCTYPE(own, own, own)((f"f{seed}", each)) for each in libraries]
        for _ in range(12):
            box = random_range(draw, kind), random_range(draw, kind)
            region = Region(program.inputs, (kind, kind), box)
            analyses = [Analysis(graph, region, exact=draw.random() < 0.3)]
            analyses[0].real(program.outputs[0])
            cases = analyses[0].by_cases(analyses[0].splits)
            covers = [[region], *filter(None, [cases])]
            for regions in covers:
                found = [*filter(None, (valued(graph, each, program) for each in regions))]
                if any(value is None for _, value in found):
                    continue
                bounded += 1
                for _ in range(8):
                    point = [draw.choice([*ends, *[draw.randint(*ends)] * 4]) for ends in box]
                    words = region.words(point)
                    results = [f(*map(kind.native, words)) for f in compiled]
                    if kind.native(program.results(*words)[0]) != results[0] or not all(
                        math.isfinite(r) and any(encloses(*each, point, mpq(r)) for each in found)
                        for r in results
                    ):
                        wrong.add(seed)
    return sorted(wrong), bounded


def valued(graph, region, program):
    try:
        analysis = Analysis(graph, region)
        value = analysis.real(program.outputs[0])
        return analysis, value and analysis.tighten(value)
    except Infeasible:
        return None


@pytest.mark.parametrize(
    "seeds",
    [range(16), *(pytest.param(range(k, k + 500), marks=pytest.mark.campaign) for k in (0, 500))],
    ids=str,
)
def test_every_build_gives_a_result_within_what_is_proved(tmp_path, seeds):
    wrong, bounded = strays(seeds, tmp_path)
    assert wrong == []
    assert bounded > 8 * len(seeds)


def test_a_rounding_that_is_taken_too_small_is_caught(tmp_path, monkeypatch):
    half_ulp = FloatType.half_ulp
    monkeypatch.setattr(FloatType, "half_ulp", lambda *arguments: half_ulp(*arguments) / 2)
    assert strays(range(3), tmp_path)[0] != []
