"""Seeded exact contracts on small domains, about reductions and roundings as people write them.

About half are broken, by a constant that is a little off, a missing correction, or a range that is
one too tight. The truth comes from running the C on every input, against plain Python.
"""

import ctypes
import itertools
import random
from dataclasses import dataclass, field

import numpy as np

HEAD = "#include <stdint.h>\n"


@dataclass
class Case:
    """`body` is that of `int32_t f(int32_t a, int32_t b)`, and `truth` is `function` in Python."""

    body: str
    function: str
    truth: object
    box: list
    modulus: int | None = None
    keys: dict = field(default_factory=dict)


def nudged(draw, value):
    return value + draw.choice([-2, -1, 1, 2]) * (draw.random() < 0.25)


def corrected(draw, q, sign="-"):
    """Statements that take r from [0, 2q) to [0, q), or with `+` from [-q, q)."""
    limit = nudged(draw, q)
    if sign == "+":
        return draw.choice([f"r += (r >> 31) & {q};", f"if (r < {limit - q}) r += {q};"])
    return draw.choice(
        [
            f"if (r >= {limit}) r -= {q};",
            f"r -= {q}; r += (r >> 31) & {q};",
            f"r -= {q} & -(int32_t)(r >= {limit});",
            f"r = r < {limit} ? r : r - {q};",
            f"{{ int32_t d = r - {q}, m = d >> 31; r = (r & m) | (d & ~m); }}",
            f"r -= {q} & (({limit - 1} - r) >> 31);",
            "",
        ]
    )


def montgomery(draw):
    k = draw.choice([8, 16])
    q = draw.randrange(3, 120, 2)
    inverse, wide = nudged(draw, pow(q, -1, 2**k)), draw.random() < 0.5
    narrow = f"(int{k}_t)"
    t = f"int32_t p = {'a * b' if wide else 'a'}, t = {narrow}((uint32_t)p * {inverse}u);"
    end = draw.choice([f"(p - t * {q}) >> {k}", f"(p >> {k}) - (t * {q} >> {k})"])
    box = [(-128, 127), (-q, q)] if wide else [(-draw.randrange(2**14), draw.randrange(2**15))]
    scale = pow(2**k, -1, q)
    function = f"{'a * b' if wide else 'a'} / 2^{k}"
    return Case(f"{t} return {end};", function, lambda a, b: (a * b if wide else a) * scale, box, q)


def barrett(draw):
    q, k, wide = draw.randrange(20, 256), draw.randint(15, 19), draw.random() < 0.5
    factor = nudged(draw, 2**k // q)
    body = f"int32_t p = {'a * b' if wide else 'a'}, r = p - (p * {factor} >> {k}) * {q};"
    box = [(0, q - 1)] * 2 if wide else [(0, draw.randrange(2**13, 2**16))]
    function = f"mod({'a * b' if wide else 'a'}, {q})"
    body += f" {corrected(draw, q)} return r;"
    return Case(body, function, lambda a, b: (a * b if wide else a) % q, box)


def centred(draw):
    q, k = draw.randrange(101, 4000, 2), draw.randint(20, 26)
    factor, half = nudged(draw, (2**k + q // 2) // q), nudged(draw, 2 ** (k - 1))
    body = f"return a - (int32_t)(((int64_t)a * {factor} + {half}) >> {k}) * {q};"
    return Case(body, "a", lambda a, b: a, [(-(2**15), draw.randrange(2**15))], q)


def sum_or_difference(draw):
    q, sign = draw.randrange(90, 256), draw.choice("+-")
    body = f"int32_t r = a {sign} b; {corrected(draw, q, '-' if sign == '+' else '+')} return r;"
    function = f"mod(a {sign} b, {q})"
    return Case(
        body, function, lambda a, b: (a + b if sign == "+" else a - b) % q, [(0, q - 1)] * 2
    )


def quotient(draw):
    d, k = draw.randrange(3, 3000), draw.randint(20, 30)
    way, offset = draw.choice([("floor", 0), ("ceil", d - 1), ("round", d // 2)])
    factor = nudged(draw, -(-(2**k) // d))
    body = f"return (int32_t)((int64_t)(a + {nudged(draw, offset + 2) - 2}) * {factor} >> {k});"
    box = [(0, draw.randrange(2**13, 2**16))]
    return Case(body, f"{way}(a / {d})", lambda a, b: (a + offset) // d, box)


def fixed_product(draw):
    k, top = draw.randint(3, 8), draw.randrange(20, 200)
    body = f"int32_t r = (a * b + {nudged(draw, 2 ** (k - 1))}) >> {k};"
    limit = nudged(draw, top)
    body += draw.choice(
        [
            f"return r > {limit} ? {top} : r;",
            f"int32_t d = r - {limit}; return {top} + (d & (d >> 31));",
        ]
    )
    return Case(
        body,
        f"min(round(a * b / 2^{k}), {top})",
        lambda a, b: np.minimum((a * b + 2 ** (k - 1)) // 2**k, top),
        [(-128, 127)] * 2,
    )


def low_part(draw):
    k, last = draw.randint(4, 11), draw.randrange(2**13, 2**16)
    half = 2 ** (k - 1)
    body = draw.choice(
        [
            f"return a - ((a + {nudged(draw, half - 1)}) >> {k} << {k});",
            f"int r = a & {2**k - 1}; return r - ({2**k} & (({nudged(draw, half)} - r) >> 31));",
            f"return (a + {half - 1}) % {2**k} - {nudged(draw, half - 1)};",
        ]
    )
    function = f"mod(a + {half - 1}, 2^{k}) - {half - 1}"
    return Case(body, function, lambda a, b: (a + half - 1) % 2**k - half + 1, [(0, last)])


def folding(draw):
    k = draw.randint(6, 8)
    q = 2**k - 1
    body = f"int32_t p = a * b, r = (p & {q}) + (p >> {k}); {corrected(draw, q)} return r;"
    return Case(body, f"mod(a * b, {q})", lambda a, b: a * b % q, [(0, nudged(draw, q - 1))] * 2)


def signed_quotient(draw):
    d = draw.randrange(2, 500)
    body, function, truth = draw.choice(
        [
            (
                f"return a / {d} - (a % {d} < {nudged(draw, 0)});",
                f"floor(a / {d})",
                lambda a, b: a // d,
            ),
            (
                f"int32_t r = a % {d}; {corrected(draw, d, '+')} return r;",
                f"mod(a, {d})",
                lambda a, b: a % d,
            ),
            (
                f"int m = (a - {nudged(draw, 0)}) >> 31; return ((a ^ m) - m) / {d};",
                f"floor(abs(a) / {d})",
                lambda a, b: abs(a) // d,
            ),
        ]
    )
    last = draw.randrange(2**12, 2**15)
    return Case(body, function, truth, [(-last, last)])


KINDS = [
    *(montgomery, barrett, centred, sum_or_difference, quotient),
    *(fixed_product, low_part, folding, signed_quotient),
]


def random_case(seed):
    return KINDS[seed % len(KINDS)](random.Random(seed))


def source(cases):
    """One file for them all: `f7` for the seed 7, and `every7`, which lists its results."""
    text = HEAD
    for seed, case in cases.items():
        (a0, a1), (b0, b1) = [*case.box, (0, 0)][:2]
        text += f"""int32_t f{seed}(int32_t a, int32_t b) {{ {case.body} }}
            void every{seed}(int32_t *out) {{
                for (int a = {a0}; a <= {a1}; a++) for (int b = {b0}; b <= {b1}; b++)
                    *out++ = f{seed}(a, b); }}\n"""
    return text


def with_properties(seed, case, library):
    """Give the case a range and shapes near the true ones. Return which of its properties hold."""
    draw, box = random.Random(-seed), [*case.box, (0, 0)][:2]
    a, b = np.array([*itertools.product(*(range(low, high + 1) for low, high in box))]).T
    results = np.zeros(len(a), np.int32)
    getattr(library, f"every{seed}")(ctypes.c_void_p(results.ctypes.data))
    results = results.astype(np.int64)
    wrong = results - case.truth(a, b)
    truths = {"error": not (wrong % case.modulus if case.modulus else wrong).any()}
    least, most = int(results.min()), int(results.max())
    slack = draw.choice([0, 0, 1, (most - least) // 8])
    ends = [least - slack + (draw.random() < 0.15), most + slack - (draw.random() < 0.15)]
    if ends[0] <= ends[1]:
        case.keys["range"], truths["range"] = ends, ends[0] <= least and most <= ends[1]
    shapes = {"nonnegative": least >= 0}
    if len(case.box) == 1:
        shapes["increasing"] = bool((np.diff(results) >= 0).all())
        if box[0][0] == -box[0][1]:
            shapes["even"] = bool((results == results[::-1]).all())
            shapes["odd"] = bool((results == -results[::-1]).all())
    case.keys["shape"] = [name for name in shapes if draw.random() < 0.4]
    return truths | {name: shapes[name] for name in case.keys["shape"]}
