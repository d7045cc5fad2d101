/* The bound on N_kappa, which keeps |Sc| small for every challenge. SPDX-License-Identifier: 0BSD
 */
#ifndef GALACTICS_BLISS_BALANCE_H
#define GALACTICS_BLISS_BALANCE_H

#include "ring.h"

/* t[k] += <s, X^k s>, which is the product of s(X) and s(1/X). */
static void add_autocorrelation(poly *t, const poly *s)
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

static uint32_t larger(uint32_t a, uint32_t b)
{
    return a ^ ((a ^ b) & mask_below(a, b));
}

/* Keeps the KAPPA largest values, in falling order. */
static void insert(uint32_t top[KAPPA], uint32_t value)
{
    for (size_t j = 0; j < KAPPA; j++) {
        const uint32_t kept = larger(top[j], value);
        value ^= top[j] ^ kept;
        top[j] = kept;
    }
}

/* All ones if N_kappa(S) < KEY_BOUND.
 *
 * Entry (i, j) of the Gram matrix is t[|i - j|], so row i holds t[1..i] and t[0..N-1-i], as does
 * row N-1-i. The largest entries of every prefix come from one pass. Entries are shifted by q to
 * make them positive, which leaves zero to stand for "none". */
static uint32_t is_balanced(const poly *s1, const poly *s2)
{
    struct {
        poly t;
        uint16_t left[HALF_N][KAPPA];
        uint32_t prefix[KAPPA], rows[KAPPA];
    } w;
    memset(&w, 0, sizeof w);
    add_autocorrelation(&w.t, s1);
    add_autocorrelation(&w.t, s2);
    for (size_t i = 1; i < N; i++) {
        insert(w.prefix, (uint32_t)(w.t.at[i] + Q));
        if (i < HALF_N) {
            for (size_t j = 0; j < KAPPA; j++) {
                w.left[i][j] = (uint16_t)w.prefix[j];
            }
            continue;
        }
        /* t[0] is the largest entry. The KAPPA - 1 largest of two falling lists are the larger
         * members of the pairs (first, last), (second, second to last), and so on. */
        uint32_t sum = (uint32_t)(w.t.at[0] + Q);
        for (size_t j = 0; j + 1 < KAPPA; j++) {
            sum += larger(w.prefix[j], w.left[N - 1 - i][KAPPA - 2 - j]);
        }
        insert(w.rows, sum);
        insert(w.rows, sum);
    }
    uint32_t total = 0;
    for (size_t j = 0; j < KAPPA; j++) {
        total += w.rows[j];
    }
    wipe(&w, sizeof w);
    return mask_below(total, KEY_BOUND + KAPPA * KAPPA * Q);
}

#endif
