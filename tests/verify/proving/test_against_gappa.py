"""Problems that Gappa takes with no hints: code whose only error is its rounding."""

import math
import re
import subprocess

import numpy as np
import pytest
from proofs import attempt
from support import needs, only_quick

from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.floats import FloatType

EXP = [1 / math.factorial(k) for k in range(10)]
SINE = [(-1) ** k / math.factorial(2 * k + 1) for k in range(1, 6)]
LOG = [(-1) ** k / (k + 1) for k in range(8)]


def horner(coefficients, x="x"):
    first, *rest = coefficients
    return f"({first!r} + {x} * {horner(rest, x)})" if rest else f"({first!r})"


UNIT, ABOUT_ONE = {"x": [0, 1]}, {"x": [1, 2], "y": [1, 2]}
FORMULAS = {
    "exp by Horner": (horner(EXP), {"x": [-0.375, 0.375]}),
    "exp on a unit": (horner(EXP), UNIT),
    "sine": (f"x + x * (x * x) * {horner(SINE, '(x * x)')}", {"x": [0.125, 0.75]}),
    "log1p": (f"x * {horner(LOG)}", {"x": [2**-20, 0.25]}),
    "Estrin": ("(1.0 + x) + (x * x) * ((0.5 + 0.17 * x) + (x * x) * (0.04 + 0.008 * x))", UNIT),
    "Pade": ("(12.0 + x * (6.0 + x)) / (12.0 - x * (6.0 - x))", {"x": [0, 0.5]}),
    "x (1 - x)": ("x * (1.0 - x)", {"x": [0.125, 0.875]}),
    "a cube over many binades": ("x * x * x", {"x": [2**-30, 2**30]}),
    "a root": ("sqrt(1.0 + x * x)", {"x": [0, 100]}),
    "a product": ("x * y", {"x": [2**-10, 1000], "y": [1, 1000]}),
    "a quotient": ("(x + 1.0) / (y + 3.0)", {"x": [1, 1000], "y": [1, 1000]}),
    "hypot": ("sqrt(x * x + y * y)", {"x": [1, 100], "y": [1, 100]}),
    "a difference of squares": ("(x + y) * (x - y)", {"x": [3, 4], "y": [1, 2]}),
    "a dot product": ("x * y + z * 0.3 + x * z", ABOUT_ONE | {"z": [1, 2]}),
}
FLOATS = [(n, w, e) for n in FORMULAS for w in (64, 32) for e in ("absolute", "relative")]
FIXED = {"exp": EXP, "log1p": LOG, "sine": [1, *SINE]}
FIXEDS = [(name, point, way) for name in FIXED for point in (15, 30, 62) for way in ("dn", "nu")]


def gappas_bits(script):
    done = subprocess.run(["gappa"], input=script, capture_output=True, text=True, check=True)
    ends = re.search(r" in \[(.*)\]", done.stdout + done.stderr)[1]
    exact = re.findall(r"(-?\d+)(?:b(-?\d+))?", re.sub(r"\{.*?\}", "", ends))
    return -max(math.log2(abs(int(m))) + int(e or 0) for m, e in exact if int(m))


def our_bits(folder, text, types, output, keys, **c):
    (folder / "f.c").write_text(f"#include <math.h>\n#include <stdint.h>\n{text}")
    done = attempt(folder / "f.c", "f", types, output, keys, 4, flags=("-ffp-contract=off",), **c)
    assert done.defined.is_proved
    return done.bound.enclosure.proved_bits


@needs("gappa")
@pytest.mark.parametrize(("name", "width", "error"), only_quick([0, 45], FLOATS))
def test_a_bound_in_floats_is_within_half_a_bit_of_gappas(tmp_path, name, width, error):
    (formula, inputs), kind = FORMULAS[name], FloatType(width)
    nearest, suffix = (float, "") if width == 64 else (np.float32, "f")

    def written(ending):
        return re.sub(r"\d+\.[\de-]+", lambda c: float(nearest(c[0])).hex() + ending, formula)

    rounding, exact = f"float<ieee_{width}, ne>", written("")
    script = "".join(f"{x} = {rounding}({x}_);\n" for x in inputs)
    script += f"r {rounding}= {exact};\nR = {exact};\n{{ "
    script += " /\\ ".join(
        f"{x} in [{float(a).hex()}, {float(b).hex()}]" for x, (a, b) in inputs.items()
    )
    theirs = gappas_bits(script + f" -> r {'-/' if error == 'relative' else '-'} R in ? }}\n")
    code = f"{kind} f({', '.join(f'{kind} {x}' for x in inputs)}) "
    code += f"{{ return {written(suffix).replace('sqrt', 'sqrt' + suffix)}; }}"
    scale = max(math.ceil(2 - theirs), 0)  # since a claim has at least one bit
    keys = {"function": f"({exact}) / 2^{scale}", "inputs": inputs, "error": error}
    keys["bits"] = theirs + scale - 0.5
    ours = our_bits(tmp_path, code, [kind] * len(inputs), kind, keys, output_scale=f"2^-{scale}")
    print(f"against Gappa: {ours - scale - theirs:+.2f} bits, {name}, {kind}, {error}")
    assert ours - scale >= theirs - 0.5


@needs("gappa")
@pytest.mark.parametrize(("name", "point", "way"), only_quick([2], FIXEDS))
def test_a_bound_in_fixed_point_is_within_half_a_bit_of_gappas(tmp_path, name, point, way):
    *lower, top = (round(c * 2**point) for c in FIXED[name])
    code, rounded, exact, ours = f"{top}", f"({top}b-{point})", f"({top}b-{point})", f"({top})"
    for c in reversed(lower):
        half = 2 ** (point - 1) * (way == "nu")
        code = f"({c} + (int64_t)(((__int128){code} * x + {half}) >> {point}))"
        rounded = f"({c}b-{point} + fixed<-{point}, {way}>({rounded} * x))"
        exact, ours = f"({c}b-{point} + {exact} * x)", f"({c} + {ours} * x)"
    theirs = gappas_bits(
        f"r = {rounded};\nR = {exact};\n{{ @FIX(x, -{point}) /\\ x in [0, 0.5] -> r - R in ? }}\n"
    )
    keys = {"function": f"{ours} / 2^{point}", "interval": [0, 2 ** (point - 1)]}
    keys |= {"error": "absolute", "bits": theirs - 0.5}
    word, scales = (
        IntegerType(64, True),
        dict.fromkeys(("input_scale", "output_scale"), f"2^-{point}"),
    )
    found = our_bits(
        tmp_path, f"int64_t f(int64_t x) {{ return {code}; }}", [word], word, keys, **scales
    )
    print(f"against Gappa: {found - theirs:+.2f} bits, {name}, Q{point}, {way}")
    assert found >= theirs - 0.5
