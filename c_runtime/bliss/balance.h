/* The bound on N_kappa, which keeps |Sc| small for every challenge. SPDX-License-Identifier: 0BSD
 */
#ifndef GALACTICS_BLISS_BALANCE_H
#define GALACTICS_BLISS_BALANCE_H

#include "ring.h"

/* A falling list of at least the KAPPA largest entries, padded to whole vectors. */
enum { LIST = (KAPPA + 15) & ~15, ROW_SUM_BITS_AT_MOST = 21 };

typedef char row_sums_must_fit[2 * Q * KAPPA < 1 << ROW_SUM_BITS_AT_MOST ? 1 : -1];

/* t[k] += <s, X^k s>, which is the product of s(X) and s(1/X). */
INLINE void add_autocorrelation(poly *t, const poly *s)
{
    struct {
        poly adjoint, values, adjoint_values;
    } w;
    w.adjoint.at[0] = s->at[0];
    for (size_t i = 1; i < N; i++) {
        w.adjoint.at[i] = (int16_t)-s->at[N - i];
    }
    ntt(&w.values, s);
    ntt_centred(&w.adjoint_values, &w.adjoint);
    multiply_ntts(&w.adjoint, &w.values, &w.adjoint_values);
    for (size_t i = 0; i < N; i++) {
        t->at[i] = (int16_t)(t->at[i] + centre(w.adjoint.at[i], Q));
    }
    wipe(&w, sizeof w);
}

/* max(a - b, 0), for operands that are not negative. `ones` is -1, through `opaque`: if clang sees
 * the maximum, it may compile it to a branch, and a barrier here would stop loops from vectorising.
 */
INLINE int16_t excess(int16_t a, int16_t b, int16_t ones)
{
    const int16_t difference = (int16_t)(a - b);
    return (int16_t)(difference & ((difference >> 15) ^ ones));
}

/* Inserts a value into a falling list, whose entry 0 is larger than any. Entry j becomes the value,
 * clamped between the old entries j and j - 1, so no entry waits for another. */
INLINE void insert(int16_t *restrict out, const int16_t *restrict list, int16_t value, int16_t ones)
{
    for (size_t j = 1; j <= LIST; j++) {
        out[j] =
            (int16_t)(list[j] + excess(value, list[j], ones) - excess(value, list[j - 1], ones));
    }
}

/* The sum of the KAPPA largest entries, if each of `sums` stands in the list twice. For the
 * KAPPA-th largest entry as a threshold, that is KAPPA times the threshold plus all that exceeds
 * it. The threshold is found bit by bit. */
INLINE uint32_t sum_of_largest(const uint32_t sums[HALF_N])
{
    uint32_t threshold = 0;
    for (unsigned b = ROW_SUM_BITS_AT_MOST; b-- > 0;) {
        const uint32_t trial = threshold | 1U << b;
        uint32_t below = 0;
        for (size_t i = 0; i < HALF_N; i++) {
            below += (sums[i] - trial) >> 31;
        }
        threshold |= 1U << b & ~mask_below(N - 2 * below, KAPPA);
    }
    const uint32_t one = opaque(1); /* so that the mask below is not turned into a branch */
    uint32_t above = 0;
    for (size_t i = 0; i < HALF_N; i++) {
        const uint32_t difference = sums[i] - threshold;
        above += difference & ((difference >> 31) - one);
    }
    return KAPPA * threshold + 2 * above;
}

/* All ones if N_kappa(S) < KEY_BOUND. Requires the weights of a key, which keep every |t[k]| below
 * q / 2.
 *
 * Entry (i, j) of the Gram matrix is t[|i - j|], so row i holds t[1..i] and t[0..N-1-i], as does
 * row N-1-i. The largest entries of every prefix come from one pass. Entries are shifted by q to
 * make them positive, which leaves zero to stand for "none". */
INLINE uint32_t is_balanced(const poly *s1, const poly *s2)
{
    struct {
        poly t;
        int16_t prefix[2][1 + LIST], left[HALF_N][KAPPA];
        uint32_t sums[HALF_N];
    } w;
    memset(&w, 0, sizeof w);
    add_autocorrelation(&w.t, s1);
    add_autocorrelation(&w.t, s2);
    const int16_t ones = (int16_t)-(int32_t)opaque(1);
    w.prefix[0][0] = w.prefix[1][0] = INT16_MAX;
    for (size_t i = 1; i < N; i++) {
        const int16_t *largest = w.prefix[i & 1] + 1;
        insert(w.prefix[i & 1], w.prefix[~i & 1], (int16_t)(w.t.at[i] + Q), ones);
        if (i < HALF_N) {
            memcpy(w.left[i], largest, sizeof *w.left);
            continue;
        }
        /* t[0] is the largest entry. The KAPPA - 1 largest of two falling lists are the larger
         * members of the pairs (first, last), (second, second to last), and so on. */
        const int16_t *others = w.left[N - 1 - i];
        uint32_t sum = (uint32_t)(w.t.at[0] + Q);
        for (size_t j = 0; j + 1 < KAPPA; j++) {
            sum += (uint32_t)(largest[j] + excess(others[KAPPA - 2 - j], largest[j], ones));
        }
        w.sums[i - HALF_N] = sum;
    }
    const uint32_t total = sum_of_largest(w.sums);
    wipe(&w, sizeof w);
    return mask_below(total, KEY_BOUND + KAPPA * KAPPA * Q);
}

#endif
