/* The steps of FIPS 204 that the masked and unmasked signers share with the verifier.
 * SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MLDSA_STEPS_H
#define GALACTICS_MLDSA_STEPS_H

#include "encoding.h"
#include "shake_four.h"

/* FIPS 204 allows a limit of at least 814 attempts, and its list of corrections makes that 821. */
enum { MAX_CONTEXT = 255, MAX_TRIES = 1000, ALPHA = 2 * GAMMA2, ENTRIES = K * L };

/* The transform of A, row by row. */
typedef struct {
    poly at[ENTRIES];
} matrix;

LOCAL void expand_matrix(matrix *a, const uint8_t rho[SEED_BYTES])
{
    for (size_t first = 0, row = 0, column = 0; first < ENTRIES; first += WAYS) {
        shake_four sponge;
        uint8_t blocks[WAYS][SHAKE128_RATE + 8] = {{0}};
        uint16_t counters[WAYS];
        size_t done[WAYS], missing = 1;
        for (size_t way = 0; way < WAYS; way++) {
            done[way] = first + way < ENTRIES ? 0 : N;
            counters[way] = (uint16_t)(row << 8 | column);
            column = column + 1 == L ? 0 : column + 1;
            row += column == 0;
        }
        shake_four_start(&sponge, SHAKE128_RATE, rho, SEED_BYTES, counters);
        while (missing) {
            shake_four_block(&sponge, (uint8_t *)blocks, sizeof *blocks);
            missing = 0;
            for (size_t way = 0; way < WAYS; way++) {
                size_t count = done[way];
                for (size_t at = 0; at < SHAKE128_RATE && count < N; at += 3) {
                    const uint32_t value = load32(blocks[way] + at) & ((1U << Q_BITS) - 1);
                    a->at[first + way].at[count] = value;
                    count += value < Q;
                }
                done[way] = count;
                missing |= N - count;
            }
        }
    }
}

/* The transform of c. Its seed is public, even for an attempt that is then rejected. */
LOCAL void challenge(poly *c, const uint8_t seed[CHALLENGE_BYTES])
{
    shake sponge = {{0}, 0};
    uint8_t signs[8];
    shake_absorb(&sponge, seed, CHALLENGE_BYTES);
    shake_finish(&sponge);
    shake_squeeze(&sponge, signs, sizeof signs);
    memset(c, 0, sizeof *c);
    for (size_t k = 0, i = N - TAU; i < N; k++, i++) {
        uint8_t j;
        do {
            shake_squeeze(&sponge, &j, 1);
        } while (j > i);
        c->at[i] = c->at[j];
        c->at[j] = 1 - 2 * (uint32_t)(signs[k >> 3] >> (k & 7) & 1);
    }
    ntt(c, c);
    wipe(&sponge, sizeof sponge);
    wipe(signs, sizeof signs);
}

LOCAL void message_digest(uint8_t mu[DIGEST_BYTES], const uint8_t tr[DIGEST_BYTES],
                          const uint8_t *m, size_t mlen, const uint8_t *context,
                          size_t context_size)
{
    const uint8_t prefix[2] = {0, (uint8_t)context_size};
    shake sponge = {{0}, 0};
    shake_absorb(&sponge, tr, DIGEST_BYTES);
    shake_absorb(&sponge, prefix, sizeof prefix);
    shake_absorb(&sponge, context, context_size);
    shake_absorb(&sponge, m, mlen);
    shake_finish(&sponge);
    shake_squeeze(&sponge, mu, DIGEST_BYTES);
    wipe(&sponge, sizeof sponge);
}

INLINE void commit(uint8_t seed[CHALLENGE_BYTES], const uint8_t mu[DIGEST_BYTES], const poly w1[K])
{
    uint8_t packed[K * W1_BYTES];
    for (size_t row = 0; row < K; row++) {
        PACK(packed + row * W1_BYTES, w1[row].at, N, W1_FIELD);
    }
    shake_pair(seed, CHALLENGE_BYTES, mu, DIGEST_BYTES, packed, sizeof packed);
    GALACTICS_DECLASSIFY(seed, CHALLENGE_BYTES);
    wipe(packed, sizeof packed);
}

/* For 0 <= r < q. The low bits are then centre(r - ALPHA * high_bits(r)). */
INLINE uint32_t high_bits(uint32_t r)
{
    const uint32_t quotient =
        ((r + GAMMA2 - 1) >> ALPHA_SHIFT) * ALPHA_RECIPROCAL >> RECIPROCAL_BITS;
    return quotient & sign_mask(quotient - HIGH_VALUES);
}

/* Nonzero if some |coefficient| is `bound` or more. */
INLINE uint32_t reaches(const poly *a, uint32_t bound)
{
    uint32_t outside = 0;
    for (size_t i = 0; i < N; i++) {
        outside |= (bound - 1 - a->at[i]) | (bound - 1 + a->at[i]);
    }
    return outside >> 31;
}

/* One row of t, from [0, q), into the public key and the packed t0. */
INLINE void store_rounded(uint8_t *pk, uint8_t *t0, poly *t, size_t row)
{
    PACK(t0 + row * T0_BYTES, t->at, N, T0_FIELD);
    for (size_t i = 0; i < N; i++) {
        t->at[i] = (t->at[i] + (1 << (DROPPED_BITS - 1)) - 1) >> DROPPED_BITS;
    }
    PACK(pk + SEED_BYTES + row * T1_BYTES, t->at, N, T1_FIELD);
}

/* An attempt whose z and r0 = w0 - c s2 are within their bounds. Such a pair follows from the
 * signature and t, and the scheme's security does not rest on hiding t0. */
typedef struct {
    uint8_t seed[CHALLENGE_BYTES];
    poly c, z[L], w1[K], r0[K];
} transcript;

/* Adds the hints. Returns whether they fit, and then only, has written a whole signature. */
INLINE int finish(uint8_t *sig, const transcript *t, const uint8_t *t0)
{
    uint8_t hints[OMEGA + K] = {0};
    poly ct0, low;
    size_t count = 0, row = 0;
    for (; row < K; row++) {
        UNPACK(low.at, t0 + row * T0_BYTES, N, T0_FIELD);
        ntt(&low, &low);
        product(&ct0, &t->c, &low, 1);
        for (size_t i = 0; i < N; i++) {
            const uint32_t w1 = t->w1[row].at[i];
            ct0.at[i] = centre(ct0.at[i]);
            low.at[i] = high_bits(lift(centre(w1 * ALPHA + t->r0[row].at[i] + ct0.at[i]))) ^ w1;
        }
        if (!is_publicly_zero(reaches(&ct0, GAMMA2))) {
            break;
        }
        for (size_t i = 0; i < N; i++) {
            low.at[i] = (0 - low.at[i]) >> 31;
        }
        GALACTICS_DECLASSIFY(&low, sizeof low);
        for (size_t i = 0; i < N && count <= OMEGA; i++) {
            if (low.at[i]) {
                hints[count++] = (uint8_t)i;
            }
        }
        if (count > OMEGA) {
            break;
        }
        hints[OMEGA + row] = (uint8_t)count;
    }
    wipe(&ct0, sizeof ct0);
    wipe(&low, sizeof low);
    if (row == K) {
        memcpy(sig, t->seed, CHALLENGE_BYTES);
        for (size_t j = 0; j < L; j++) {
            PACK(sig + CHALLENGE_BYTES + j * Z_BYTES, t->z[j].at, N, Z_FIELD);
        }
        memcpy(sig + HINT_AT, hints, sizeof hints);
        GALACTICS_DECLASSIFY(sig, SIGNATURE_BYTES);
    }
    wipe(hints, sizeof hints);
    return row == K;
}

#endif
