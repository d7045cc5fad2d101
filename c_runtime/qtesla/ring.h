/* Polynomials modulo X^N + 1 and 2^32, of which q is a factor. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_QTESLA_RING_H
#define GALACTICS_QTESLA_RING_H

#include "params.h"
#include "platform.h"

enum { LEAF = 64 };

typedef struct {
    uint32_t at[N];
} poly;

/* -a and then a. Entry N + i - j is the entry (i, j) of the matrix that multiplies by a. */
typedef struct {
    uint32_t at[2 * N];
} toeplitz;

/* c is the sum of (-1)^negative[k] X^position[k]. */
typedef struct {
    uint16_t position[WEIGHT];
    uint8_t negative[WEIGHT];
} sparse;

/* out = a + b, or a - b if `negative` is all ones, for a multiple of LEAF entries. `out` may be a.
 */
INLINE void combine_body(uint32_t *out, const uint32_t *a, const uint32_t *b, uint32_t negative,
                         size_t count)
{
    for (size_t i = 0; i < count; i += 8) {
        uint32_t eight[8];
        for (size_t k = 0; k < 8; k++) {
            eight[k] = a[i + k] + ((b[i + k] ^ negative) - negative);
        }
        for (size_t k = 0; k < 8; k++) {
            out[i + k] = eight[k];
        }
    }
}

FOR_EACH_CPU(combine,
             (uint32_t *out, const uint32_t *a, const uint32_t *b, uint32_t negative, size_t count),
             (out, a, b, negative, count))
SHARED(combine, FOR_THIS_CPU(combine),
       (uint32_t *out, const uint32_t *a, const uint32_t *b, uint32_t negative, size_t count),
       (out, a, b, negative, count))

static inline void leaf_portable(uint32_t *restrict out, const uint32_t *t, const uint32_t *v)
{
    memset(out, 0, LEAF * sizeof *out);
    for (size_t j = 0; j < LEAF; j++) {
        for (size_t i = 0; i < LEAF; i++) {
            out[i] += t[LEAF + i - j] * v[j];
        }
    }
}

#ifdef GALACTICS_HAS_AVX2
typedef uint32_t eight_words __attribute__((vector_size(32), aligned(1), may_alias));

VECTOR void leaf_avx2(uint32_t *out, const uint32_t *t, const uint32_t *v)
{
    eight_words totals[LEAF / 8] = {{0}};
    for (size_t j = 0; j < LEAF; j++) {
        UNROLL
        for (size_t i = 0; i < LEAF / 8; i++) {
            totals[i] += *(const eight_words *)(t + LEAF + 8 * i - j) * v[j];
        }
    }
    UNROLL
    for (size_t i = 0; i < LEAF / 8; i++) {
        *(eight_words *)(out + 8 * i) = totals[i];
    }
}
#endif

/* A Toeplitz matrix of blocks (T1 T0; T2 T1) times (v0, v1) is T1 (v0 + v1), plus (T0 - T1) v1
 * above and (T2 - T1) v0 below: three products of half the size. `scratch` has room for 3 `size`
 * words. */
LOCAL void toeplitz_product(uint32_t *out, const uint32_t *t, const uint32_t *v, size_t size,
                            uint32_t *scratch)
{
    if (size == LEAF) {
        FOR_THIS_CPU(leaf)(out, t, v);
        return;
    }
    const size_t half = size >> 1;
    uint32_t *common = scratch + size, *rest = common + half;
    combine(scratch, v, v + half, 0, half);
    toeplitz_product(common, t + half, scratch, half, rest);
    for (size_t at = 0; at < size; at += half) {
        combine(scratch, t + 2 * at, t + half, UINT32_MAX, size);
        toeplitz_product(out + at, scratch, v + half - at, half, rest);
        combine(out + at, out + at, common, 0, half);
    }
}

LOCAL void toeplitz_multiply(poly *out, const toeplitz *a, const poly *b)
{
    uint32_t scratch[3 * N];
    toeplitz_product(out->at, a->at, b->at, N, scratch);
    wipe(scratch, sizeof scratch);
}

/* Fills the first half from the second. */
LOCAL void mirror(toeplitz *a)
{
    for (size_t i = 0; i < N; i++) {
        a->at[i] = 0 - a->at[N + i];
    }
}

/* Adds a c to out, or subtracts it. c is public. */
LOCAL void add_sparse(poly *out, const toeplitz *a, const sparse *c, int negative)
{
    for (size_t k = 0; k < WEIGHT; k++) {
        const uint32_t sign = 0 - (uint32_t)(c->negative[k] ^ negative);
        combine(out->at, out->at, a->at + N - c->position[k], sign, N);
    }
}

#endif
