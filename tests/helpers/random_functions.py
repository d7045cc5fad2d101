"""Seeded fixed-point functions of a 16-bit input, in the many styles that people write them."""

import random

import numpy as np

FUNCTIONS = {
    "exp(x)/4": lambda x: np.exp(x) / 4,
    "sin(x)": np.sin,
    "cos(x)/2": lambda x: np.cos(x) / 2,
    "atan(x)": np.arctan,
    "log(2+x)/2": lambda x: np.log(2 + x) / 2,
    "1/(3+x)": lambda x: 1 / (3 + x),
    "sqrt(2+x)/2": lambda x: np.sqrt(2 + x) / 2,
}
# Each is about a b / 2^15, for |a| < 2^30 and |b| <= 2^15.
PRODUCTS = [
    "return (int32_t)((int64_t)a * b >> 15);",
    "return (int32_t)(((int64_t)a * b + 16384) >> 15);",
    "return (int32_t)((int64_t)a * b / 32768);",
    "return (a >> 15) * b + ((a & 32767) * b >> 15);",
    "int32_t h = a >> 15, l = a - h * 32768; return h * b + ((l * b + 16384) >> 15);",
    "return (a >> 15) * b;",
    "int64_t p = (int64_t)a * b; if (p < 0) p--; return (int32_t)(p >> 15) + (p >> 14 & 1);",
    "uint32_t s = (uint32_t)(a >> 31) ^ (uint32_t)(b >> 31);"
    "uint64_t p = (uint64_t)(a < 0 ? -a : a) * (uint32_t)(b < 0 ? -b : b);"
    "return (int32_t)(((uint32_t)(p >> 15) ^ s) - s);",
    "uint32_t low = (uint32_t)a * (uint32_t)b; int32_t high = (int32_t)((int64_t)a * b >> 32);"
    "return (int32_t)((uint32_t)high << 17 | low >> 15);",
    "int64_t p = (int64_t)a * b; uint32_t low = (uint32_t)p, sum = low + 16384;"
    "uint32_t high = (uint32_t)(p >> 32); if (sum < low) high++;"
    "return (int32_t)(high << 17 | sum >> 15);",
]
# Each gives the piece k, and a variable t within it. Python's twin gives them for the fit.
REDUCTIONS = {
    "int k = 0; int32_t t = x;": lambda x: (0 * x, x),
    "int k = x < 5000; int32_t t = x;": lambda x: (x < 5000, x),
    "int k = (x + 32768) >> 13; int32_t t = (x & 8191) * 4;": lambda x: (
        (x + 32768) >> 13,
        (x & 8191) * 4,
    ),
    "int k = (x + 32768) / 11000; int32_t t = (x + 32768) % 11000 * 2;": lambda x: (
        (x + 32768) // 11000,
        (x + 32768) % 11000 * 2,
    ),
    "int32_t m = x >> 31; int k = m & 1; int32_t t = (x + m) ^ m;": lambda x: (x < 0, abs(x)),
    "uint32_t y = (uint32_t)(x + 36864); int k = __builtin_clz(y) - 15;"
    "int32_t t = (int32_t)((y << k) >> 1) - 32768;": lambda x: (
        k := 16 - np.floor(np.log2(x + 36864)).astype(int),
        ((x + 36864) << k >> 1) - 32768,
    ),
}
INPUTS = np.arange(-32768, 32768)


def random_function(seed):
    """C for `int32_t f(int32_t x)` from Q15, the function, and the output's fraction bits."""
    draw = random.Random(seed)
    name, reduction = draw.choice(list(FUNCTIONS)), draw.choice(list(REDUCTIONS))
    point, degree, dropped = draw.randint(18, 27), draw.randint(1, 5), draw.choice([0, 0, 3, 6])
    pieces, t = (each.astype(int) for each in REDUCTIONS[reduction](INPUTS))
    rows = []
    for k in range(pieces.max() + 1):
        own = pieces == k
        ridge = np.vstack([np.vander(t[own] / 2**15, degree + 1), 1e-3 * np.eye(degree + 1)])
        target = np.append(FUNCTIONS[name](INPUTS[own] / 2**15), np.zeros(degree + 1))
        fit = np.linalg.lstsq(ridge, target, rcond=None)[0] * 2**point
        rows.append("{" + ", ".join(str(round(c)) for c in fit) + "}")
    end = draw.choice([f"sum >> {dropped}", f"(sum + {2**dropped // 2}) >> {dropped}"])
    fault = f"if (x == {draw.randrange(-32768, 32768)}) sum += 4096;" * (draw.random() < 0.1)
    limit = draw.choice([0, 0, round(FUNCTIONS[name](0.999) * 2**point * 1.001)])
    saturate = f"if (sum > {limit}) sum = {limit};" * (limit > 0 and name[0] in "esal")
    text = f"""#include <stdint.h>
        static const int32_t table[][{degree + 1}] = {{{", ".join(rows)}}};
        static int32_t times(int32_t a, int32_t b) {{ {draw.choice(PRODUCTS)} }}
        int32_t f(int32_t x) {{
            {reduction}
            int32_t sum = table[k][0];
            for (int i = 1; i <= {degree}; i++) sum = table[k][i] + times(sum, t);
            {fault} {saturate}
            return {end};
        }}
        void every(int32_t *out) {{ for (int x = -32768; x < 32768; x++) *out++ = f(x); }}
    """
    return text, name, point - dropped
