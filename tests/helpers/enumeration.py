"""A compiled sampler's distribution, from runs alone. It shares no code with the count."""

import ctypes
from collections import Counter
from fractions import Fraction
from functools import cache

import mpmath
from specimens import GENERATORS, weight
from support import compile_c

_HARNESS = """#include <stddef.h>
#include <stdint.h>
#include <string.h>
static void *next_round[5];
static const uint8_t *tapes[5];
static size_t left[5];
static void take(int tape, void *out, size_t size)
{
    if (size > left[tape]) __builtin_longjmp(next_round, 1);
    for (size_t k = 0; k < size; k++) ((uint8_t *)out)[k] = *tapes[tape]++;
    left[tape] -= size;
}
uint8_t next_u8(void) { uint8_t x; take(0, &x, 1); return x; }
uint16_t next_u16(void) { uint16_t x; take(1, &x, 2); return x; }
uint32_t next_u32(void) { uint32_t x; take(2, &x, 4); return x; }
uint64_t next_u64(void) { uint64_t x; take(3, &x, 8); return x; }
void randombytes(uint8_t *out, size_t size) { take(4, out, size); }
int64_t call(void);

/* One round, on the generators' bytes laid end to end. It gives INT64_MIN for a retry. */
int64_t run(const uint8_t *bytes, const size_t *sizes)
{
    for (int k = 0; k < 5; bytes += sizes[k++]) tapes[k] = bytes, left[k] = sizes[k];
    return __builtin_setjmp(next_round) ? INT64_MIN : call();
}
void run_all(int64_t *results, uint32_t count, const size_t *sizes)
{
    for (uint32_t x = 0; x < count; x++) results[x] = run((const uint8_t *)&x, sizes);
}
"""
_RETRY = -(2**63)


def compiled(folder, specimen, *more):
    """The s.c that is in the folder."""
    call = f"int64_t call(void) {{ return sample({', '.join(map(str, specimen.arguments))}); }}"
    (folder / "whole.c").write_text(f'#include "s.c"\n{call}\n')
    (folder / "harness.c").write_text(_HARNESS)
    flags = "-O2", "-w", "-shared", "-fPIC", "-fno-semantic-interposition", "-ffp-contract=off"
    sources = folder / "whole.c", folder / "harness.c"
    library = ctypes.CDLL(str(compile_c(folder / "oracle.so", *flags, *sources, *more)))
    library.run.restype = ctypes.c_int64
    return library


@cache
def _sizes(*sizes):
    return (ctypes.c_size_t * 5)(*sizes)


def distribution(library, specimen):
    """The probability of each output, and that of a round's being the last."""
    weights = (
        _by_fields(library, specimen) if specimen.fields else _by_every_input(library, specimen)
    )
    total = sum(weights.values())
    accepted = total - weights.pop(_RETRY, 0)
    return {z: Fraction(w, accepted) for z, w in weights.items()}, Fraction(accepted, total)


def _by_every_input(library, specimen):
    import numpy as np

    results = np.empty(256 ** sum(specimen.sizes.values()), np.int64)
    sizes = _sizes(*(specimen.sizes.get(name, 0) for name in GENERATORS))
    library.run_all(ctypes.c_void_p(results.ctypes.data), len(results), sizes)
    return dict(
        zip(*(each.tolist() for each in np.unique(results, return_counts=True)), strict=True)
    )


def _by_fields(library, specimen, values=()):
    """Over a field of "steps", what follows is taken to be constant between two points at which
    it is the same. That is so of a scan and of a comparison."""
    if len(values) == len(specimen.fields):
        tapes = specimen.tapes(*values)
        tapes = [tapes.get(name, b"") for name in GENERATORS]
        return {library.run(b"".join(tapes), _sizes(*map(len, tapes))): 1}
    (kind, bits), total = specimen.fields[len(values)], Counter()

    def at(x):
        return _by_fields(library, specimen, (*values, x))

    def add(weights, times):
        total.update({z: w * times for z, w in weights.items()})

    def between(low, first, high, last):
        if first == last or high == low + 1:
            return add(first, high - low)
        middle = (low + high) // 2
        between(low, first, middle, found := at(middle))
        between(middle, found, high, last)

    if kind == "each":
        for x in range(2**bits):
            add(at(x), 1)
    else:
        between(0, at(0), 2**bits - 1, last := at(2**bits - 1))
        add(last, 1)
    return dict(total)


def bits_of(realised, ideal):
    """-log2 of the error, for a claim's keys."""
    q = _ideal(ideal)
    if ideal.get("error") == "exact":
        return mpmath.inf if realised == q else -mpmath.inf
    p = {z: mpmath.mpf(x.numerator) / x.denominator for z, x in realised.items()}
    if ideal.get("error") == "statistical":
        return -mpmath.log(sum(abs(p.get(z, 0) - q.get(z, 0)) for z in {*p, *q}) / 2, 2)
    if p.keys() - q.keys():
        return -mpmath.inf
    order = ideal.get("order", 513)
    total = sum(p[z] * (p[z] / q[z]) ** (order - 1) for z in p)
    return -mpmath.log(total ** (mpmath.mpf(1) / (order - 1)) - 1, 2)


def _ideal(keys):
    kind = keys.get("distribution", "discrete")
    if kind == "uniform":
        values = range(keys["range"][0], keys["range"][1] + 1)
        return dict.fromkeys(values, Fraction(1, len(values)))
    if kind == "binomial":
        ways = Counter(x.bit_count() - keys["eta"] for x in range(4 ** keys["eta"]))
        return {z: Fraction(count, 4 ** keys["eta"]) for z, count in ways.items()}
    sigma, centre = (mpmath.mpf(str(keys.get(key, 0))) for key in ("sigma", "center"))
    reach = int(20 * sigma)
    values = range(0 if kind == "half" else int(centre) - reach, int(centre) + reach)
    if kind == "rounded":
        return {
            z: mpmath.ncdf(0.5 - abs(z), 0, sigma) - mpmath.ncdf(-0.5 - abs(z), 0, sigma)
            for z in values
        }
    weights = {z: weight(z, sigma, centre) for z in values}
    total = sum(weights.values())
    return {z: w / total for z, w in weights.items()}
