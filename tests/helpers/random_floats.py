"""Seeded functions of two floats: arithmetic, conversions, branches and tricks on bits."""

import random

HEAD = """#include <math.h>
#include <stdint.h>
#include <string.h>
static uint32_t bits32(float x) { uint32_t w; memcpy(&w, &x, 4); return w; }
static uint64_t bits64(double x) { uint64_t w; memcpy(&w, &x, 8); return w; }
static float real32(uint32_t w) { float x; memcpy(&x, &w, 4); return x; }
static double real64(uint64_t w) { double x; memcpy(&x, &w, 8); return x; }
"""


def random_function(seed):
    """The C of `f7` for the seed 7, and its width."""
    draw, width = random.Random(seed), 32 if seed % 2 else 64
    kind, f, fraction = ("float", "f", 23) if width == 32 else ("double", "", 52)
    bits, real, one = f"bits{width}", f"real{width}", f"(uint{width}_t)1"
    names, lines = ["x", "y"], []
    for k in range(draw.randint(2, 7)):
        number = draw.choice([1, -1, 0, 0.5, 2, 3, 0.1, -1 / 6, 1.5 * 2**fraction, 2.0**-70, 4097])
        c = f"({kind}){float(number).hex()}"
        a, b, d = draw.choice(names[-2:]), draw.choice([*names, c]), draw.choice([*names, c])
        plain = [f"{a} + {b}", f"{a} - {b}", f"{a} * {b}", f"{a} * {b} + {d}", f"{d} - {a} * {b}"]
        others = [
            *(f"{a} / {b}", f"-{a}", f"fabs{f}({a})", f"sqrt{f}(fabs{f}({a}))"),
            *(f"({a} + {b}) - {b}", f"fma{f}({a}, {b}, {d})", f"copysign{f}({a}, {b})"),
            f"{draw.choice(['floor', 'ceil', 'trunc', 'round', 'rint'])}{f}({a})",
            f"fabs{f}({a}) < 1e9 ? ({kind})(int32_t){a} : 0",
            f"{a} {draw.choice(['<', '<=', '>', '==', '!='])} {b} ? {a} * {d} : {d}",
            f"ldexp{f}({a}, {draw.choice([-140, -3, 5, -1040])})",
            f"({kind})({'(float)' if width == 64 else '(double)'}{a} * 0.7)",
            f"{real}({bits}({a}) + ({one} << {fraction}))",
            f"{real}({bits}({a}) >> {fraction // 2} << {fraction // 2})",
            f"({kind})({bits}({a}) >> {draw.choice([fraction, fraction - 4, width - 1])})",
            f"isnormal({a}) ? {a} : {b}",
        ]
        lines.append(f"{kind} v{k} = {draw.choice(draw.choice([plain, plain, others]))};")
        names.append(f"v{k}")
    return (
        f"{kind} f{seed}({kind} x, {kind} y) {{ {' '.join(lines)} return {names[-1]}; }}\n",
        width,
    )


def random_range(draw, kind):
    """The numbers of some floats: ordinary, subnormal, about a power of two, or about zero."""
    middle = draw.choice([1, 2, 0.7, -1.3, -4, 1e-3, 100.5, 0, 2.0**kind.least_exponent, 1e-20])
    reach = 2 ** draw.choice(
        [2, 8, kind.fraction_bits - 6, kind.fraction_bits - 1, kind.fraction_bits + 3]
    )
    n = kind.nearest(middle)
    return n - draw.randrange(reach), n + draw.randrange(reach)
