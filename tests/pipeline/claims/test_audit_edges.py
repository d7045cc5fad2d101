"""C audits against mpmath, at zeros, ends, exact values, saturation and extreme scales."""

import random

import mpmath
import pytest
from mpmath import mpf
from snippets import claim

import galactics

TYPES = {
    f"{u}int{bits}_t": (0, 2**bits - 1) if u else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    for bits in (8, 16, 32, 64)
    for u in ("", "u")
}
# Each with an oracle that is exact at the function's zeros and ones.
FUNCTIONS = {
    "x": lambda x: x,
    "1 + x": lambda x: 1 + x,
    "x^2 - x": lambda x: x * x - x,
    "sin(x)": mpmath.sin,
    "sin(pi * x)": mpmath.sinpi,
    "cos(pi * x)": mpmath.cospi,
    "exp(-x)": lambda x: mpmath.exp(-x),
    "expm1(x)": mpmath.expm1,
    "abs(x)": abs,
    "x + 2^-200 * x^2": lambda x: x + mpmath.ldexp(x * x, -200),
    "x * 2^-1500 + 2^-1495": lambda x: mpmath.ldexp(x + 32, -1500),
    "2^1500 * atan(x)": lambda x: mpmath.ldexp(mpmath.atan(x), 1500),
}


def random_case(draw):
    name, error = draw.choice(list(FUNCTIONS)), draw.choice(["absolute", "relative", "complement"])
    source, output = draw.choice(list(TYPES)), draw.choice(list(TYPES))
    (low, high), count = TYPES[source], draw.choice([2, 3, 11, 64, 65, 200])
    first = draw.choice([0, 0, 1 - count, -count // 2, low, high])
    first = min(max(first, low), high - count + 1)
    inputs = range(first, first + count)
    step = draw.choice([0, 2, 6, 40]) + max(abs(first).bit_length() - 9, 0)
    exact = [FUNCTIONS[name](mpmath.ldexp(n, -step)) for n in inputs]
    least, most = TYPES[output]
    fits = most.bit_length() - int(mpmath.mag(max(map(abs, exact)) or 1))
    point = draw.choice([fits, fits, fits + 1, fits - 5, step, step, 1200, -1200])
    table = [int(mpmath.nint(mpmath.ldexp(value, point))) for value in exact]
    special = [k for k, value in enumerate(exact) if value in (0, 1)]
    for k in draw.sample(
        [0, count - 1, draw.randrange(count), *special], draw.choice([0, 0, 1, 2])
    ):
        table[k] += draw.choice([1, -1, 2, 2**40])
    table = [min(max(entry, least), most) for entry in table]
    errors = []
    for entry, value in zip(table, exact, strict=True):
        weight = {"absolute": 1, "relative": value, "complement": 1 - value}[error]
        distance = abs(mpmath.ldexp(entry, -point) - value)
        errors.append(distance / abs(weight) if weight else mpmath.inf if distance else mpf(0))
    words = ", ".join(f"{entry % 2**64}ULL" for entry in table)
    keys = {
        "body": f"return ({output})table[(uint64_t)x - {first % 2**64}ULL];",
        "head": f"static const uint64_t table[] = {{{words}}};",
        "first": str(first),
        "last": str(inputs[-1]),
        "function": name,
        "error": error,
        "input": source,
        "output": output,
        "input_scale": f"2^{-step}",
        "output_scale": f"2^{-point}",
    }
    return keys, dict(zip(inputs, errors, strict=True))


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(s, marks=pytest.mark.campaign) for s in range(12, 600))]
)
def test_verdict_bounds_and_worst_input_agree_with_mpmath(tmp_path, seed):
    draw = random.Random(seed)
    with mpmath.workprec(4000):
        keys, errors = random_case(draw)
        worst = max(errors.values())
        truth = -mpmath.log(worst, 2)
        near = mpmath.floor(min(max(truth, 1.125), 500) * 8) / 8
        bits = float(near + draw.choice([-0.07, 0.19]))
        found = galactics.audit(claim(tmp_path, bits=bits, **keys))
        assert found.verdict == ("holds" if truth >= bits else "fails")
        assert (found.method, found.inputs) == ("checked on every input", len(errors))
        assert errors[int(found.worst_input)] >= worst * 0.999
        if worst == mpmath.inf:
            assert (found.bounded, found.proved_bits) == (False, None)
        elif not worst:
            assert (found.proved_bits > 512, found.attained_bits) == (True, None)
        else:
            proved, attained = mpf(repr(found.proved_bits)), mpf(repr(found.attained_bits))
            assert truth - 0.003 <= proved <= truth <= attained <= truth + 0.003


@pytest.mark.parametrize("wrong", [1, 2, -1])
def test_any_result_but_zero_at_a_zero_fails_there(tmp_path, wrong):
    body = f"return x == 0 ? {wrong} : x;"
    path = claim(tmp_path, body, 10, error="relative", bits=50, input="int", output="int")
    found = galactics.audit(path)
    assert (found.verdict, found.worst_input, found.bounded) == ("fails", "0", False)
    assert "infinite" in found.notes[0]


def test_a_zero_that_is_not_recognised_never_holds(tmp_path):
    keys = {
        "function": "log(x) / 3 - log(2)",
        "error": "relative",
        "first": 8,
        "last": 9,
        "bits": 1,
    }
    found = galactics.audit(claim(tmp_path, "return x - 8;", output_scale="0.04", **keys))
    assert found.verdict == "undecided"
    found = galactics.audit(claim(tmp_path, "return 1;", output_scale="0.04", **keys))
    assert (found.verdict, found.worst_input) == ("fails", "8")


@pytest.mark.parametrize("scale", ["1", "2^-20", "1/10"])
def test_exact_code_holds_under_complement_error(tmp_path, scale):
    one = {"1": 1, "2^-20": 2**20, "1/10": 10}[scale]
    keys = {"function": "1 + x", "error": "complement", "input_scale": scale, "output_scale": scale}
    assert (
        galactics.audit(claim(tmp_path, f"return {one} + x;", bits=50, **keys)).verdict == "holds"
    )


def test_errors_too_small_to_resolve_on_many_inputs_are_labelled(tmp_path):
    found = galactics.audit(claim(tmp_path, "return x;", 2**20, function="x + 2^-300 * x^2"))
    assert (found.verdict, found.worst_input, found.attained_bits) == ("holds", str(2**20), 260)
    assert "sample" in found.notes[0]


def test_one_undefined_input_leaves_the_precision_of_all_the_others(tmp_path):
    found = galactics.audit(claim(tmp_path, "return x + 4 * (x == 900) + 0 / (x - 777);"))
    assert (found.verdict, found.worst_input, found.worst_other_input) == ("fails", "777", "900")
    assert (found.method, found.inputs, found.attained_bits) == ("checked on every input", 1000, -2)


def test_a_stretch_of_undefined_inputs_is_not_called_checked(tmp_path):
    keys = {"function": "x^2", "input": "int", "output": "int"}
    found = galactics.audit(claim(tmp_path, "return x * x;", 10**5, **keys))
    assert (found.worst_input, found.method, found.inputs) == ("46341", "sampled", 46341)
