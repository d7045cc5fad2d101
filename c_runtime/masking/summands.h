/* Arithmetic sharings, modulo 2^32 or modulo a number below 2^15, and the way to and from bitsliced
 * ones. A `modulus` of 0 stands for 2^32. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_SUMMANDS_H
#define GALACTICS_SUMMANDS_H

#include "numbers.h"

typedef struct {
    uint32_t s[SHARES];
} sum;

/* `inverse` is floor(2^32 / modulus). */
typedef struct {
    uint32_t modulus;
    uint32_t inverse;
} ring;

#define RING_OF(modulus) ((ring){(modulus), (uint32_t)((UINT64_C(1) << 32) / (uint32_t)(modulus))})
#define WORDS ((ring){0, 0})

/* By Barrett's method. The result is hidden, so that sums of shares are formed in the order given.
 */
INLINE uint32_t reduced(uint32_t a, ring r)
{
    if (r.modulus != 0) {
        a -= (uint32_t)((uint64_t)a * r.inverse >> 32) * r.modulus + r.modulus;
        a += r.modulus & opaque(0 - (a >> 31));
    }
    return (uint32_t)sealed(a);
}

INLINE uint32_t uniform(ring r, masker *m)
{
    for (;;) {
        const uint64_t draw = (uint32_t)*fresh(m, 1);
        if (r.modulus == 0) {
            return (uint32_t)draw;
        }
        /* Whether a draw is thrown away says nothing about the one that is kept. */
        if (declassified((uint32_t)((draw - (uint64_t)r.inverse * r.modulus) >> 63))) {
            return reduced((uint32_t)draw, r);
        }
    }
}

INLINE sum sum_add(sum a, sum b, ring r)
{
    for (size_t s = 0; s < SHARES; s++) {
        a.s[s] = reduced(a.s[s] + b.s[s], r);
    }
    return a;
}

/* factor * a + offset, for public numbers. */
INLINE sum sum_scale(sum a, uint32_t factor, uint32_t offset, ring r)
{
    for (size_t s = 0; s < SHARES; s++) {
        a.s[s] = reduced(a.s[s] * factor + (s == 0 ? offset : 0), r);
    }
    return a;
}

/* The refresh gadget, in this ring. */
INLINE sum sum_refresh(sum a, ring r, masker *m)
{
    for (size_t i = 0; i < SHARES; i++) {
        for (size_t j = i + 1; j < SHARES; j++) {
            const uint32_t mask = uniform(r, m);
            a.s[i] = reduced(a.s[i] + mask, r);
            a.s[j] = reduced(a.s[j] + r.modulus - mask, r);
        }
    }
    return a;
}

/* a b + mask, as (1 - a) mask + a (b + mask). */
INLINE uint32_t cross_term(uint32_t a, uint32_t b, uint32_t mask, ring r)
{
    const uint32_t first = reduced(reduced(r.modulus + 1 - a, r) * mask, r);
    return reduced(first + reduced(a * reduced(b + mask, r), r), r);
}

/* The AND gadget, in this ring. */
INLINE sum sum_multiply(sum a, sum b, ring r, masker *m)
{
    sum c;
    for (size_t i = 0; i < SHARES; i++) {
        c.s[i] = reduced(a.s[i] * b.s[i], r);
    }
    for (size_t i = 0; i < SHARES; i++) {
        for (size_t j = i + 1; j < SHARES; j++) {
            const uint32_t mask = uniform(r, m);
            c.s[i] = reduced(c.s[i] + cross_term(a.s[i], b.s[j], mask, r), r);
            c.s[j] = reduced(c.s[j] + cross_term(a.s[j], b.s[i], r.modulus - mask, r), r);
        }
    }
    return c;
}

/* Makes a number public. The caller says why that is safe. */
INLINE uint32_t sum_reveal(sum a, ring r, masker *m)
{
    uint32_t value = 0;
    a = sum_refresh(a, r, m);
    for (size_t s = 0; s < SHARES; s++) {
        value = reduced(value + a.s[s], r);
    }
    GALACTICS_DECLASSIFY(&value, sizeof value);
    return value;
}

/* Lane `lane` of a conversion gadget's output. */
INLINE sum from_lane(const word *rows, size_t width, size_t lane)
{
    sum a;
    for (size_t s = 0; s < SHARES; s++) {
        uint32_t share = 0;
        for (size_t b = 0; b < width; b++) {
            share |= (uint32_t)(rows[s * width + b] >> lane & 1) << b;
        }
        a.s[s] = opaque(share);
    }
    return a;
}

/* A number, laid out as the conversion gadgets take it. */
static void to_rows(word *rows, const bit *x, size_t width)
{
    for (size_t s = 0; s < SHARES; s++) {
        for (size_t b = 0; b < width; b++) {
            rows[s * width + b] = x[b].s[s];
        }
    }
}

/* Up to LANES numbers modulo 2^32, as one number of 32 bits. */
static void to_bits(bit *out, const sum *values, size_t count, masker *m)
{
    struct {
        word rows[SHARES * 32], random[TO_BOOLEAN_RANDOM];
    } w;
    memset(w.rows, 0, sizeof w.rows);
    for (size_t s = 0; s < SHARES; s++) {
        for (size_t lane = 0; lane < count; lane++) {
            for (size_t b = 0; b < 32; b++) {
                w.rows[s * 32 + b] |= (word)(values[lane].s[s] >> b & 1) << lane;
            }
        }
    }
    uniform_words(w.random, TO_BOOLEAN_RANDOM, &m->generator);
    GADGET_NAME(to_boolean_mod4294967296)(w.rows, w.rows, w.random);
    for (size_t s = 0; s < SHARES; s++) {
        for (size_t b = 0; b < 32; b++) {
            out[b].s[s] = w.rows[s * 32 + b];
        }
    }
    wipe(&w, sizeof w);
}

#endif
