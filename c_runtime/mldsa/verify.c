/* ML-DSA verification: algorithms 3 and 8 of FIPS 204. SPDX-License-Identifier: 0BSD */
#include "steps.h"

static uint32_t use_hint(uint32_t r)
{
    const uint32_t high = high_bits(r);
    if ((int32_t)centre(r - ALPHA * high) > 0) {
        return high + 1 == HIGH_VALUES ? 0 : high + 1;
    }
    return high == 0 ? HIGH_VALUES - 1 : high - 1;
}

/* Section 3.6.3 has these destroyed too: the message or the signature may be confidential. */
typedef struct {
    uint8_t tr[DIGEST_BYTES], mu[DIGEST_BYTES], seed[CHALLENGE_BYTES];
    poly z[L], w1[K], c, t1, ct1, w;
} verifying;

INLINE void verify_body(int *status, const uint8_t *sig, verifying *v, const uint8_t *pk)
{
    const uint8_t *hints = sig + HINT_AT;
    matrix a;
    uint32_t too_long = 0;
    for (size_t j = 0; j < L; j++) {
        UNPACK(v->z[j].at, sig + CHALLENGE_BYTES + j * Z_BYTES, N, Z_FIELD);
        too_long |= reaches(&v->z[j], GAMMA1 - BETA);
        ntt(&v->z[j], &v->z[j]);
    }
    *status = GALACTICS_INVALID;
    if (too_long || !hints_are_canonical(hints)) {
        return;
    }
    expand_matrix(&a, pk);
    challenge(&v->c, sig);
    for (size_t row = 0, at = 0; row < K; row++) {
        UNPACK(v->t1.at, pk + SEED_BYTES + row * T1_BYTES, N, T1_FIELD);
        for (size_t i = 0; i < N; i++) {
            v->t1.at[i] <<= DROPPED_BITS;
        }
        ntt(&v->t1, &v->t1);
        product(&v->ct1, &v->c, &v->t1, 1);
        product(&v->w, a.at + row * L, v->z, L);
        for (size_t i = 0; i < N; i++) {
            v->w.at[i] = lift(v->w.at[i] - v->ct1.at[i]);
            v->w1[row].at[i] = high_bits(v->w.at[i]);
        }
        for (; at < hints[OMEGA + row]; at++) {
            v->w1[row].at[hints[at]] = use_hint(v->w.at[hints[at]]);
        }
    }
    commit(v->seed, v->mu, v->w1);
    *status = memcmp(v->seed, sig, sizeof v->seed) == 0 ? 0 : GALACTICS_INVALID;
}

DISPATCHED(verify, verify_body, (int *status, const uint8_t *sig, verifying *v, const uint8_t *pk),
           (status, sig, v, pk))

int SIGNER(verify_with_context)(const uint8_t *sig, size_t siglen, const uint8_t *m, size_t mlen,
                                const uint8_t *context, size_t context_size, const uint8_t *pk)
{
    verifying v;
    int status = context_size > MAX_CONTEXT ? GALACTICS_BAD_CONTEXT : GALACTICS_INVALID;
    if (context_size <= MAX_CONTEXT && siglen == SIGNATURE_BYTES) {
        shake_pair(v.tr, sizeof v.tr, pk, PUBLIC_KEY_BYTES, NULL, 0);
        message_digest(v.mu, v.tr, m, mlen, context, context_size);
        verify(&status, sig, &v, pk);
        wipe(&v, sizeof v);
    }
    return status;
}

int SIGNER(verify)(const uint8_t *sig, size_t siglen, const uint8_t *m, size_t mlen,
                   const uint8_t *pk)
{
    return SIGNER(verify_with_context)(sig, siglen, m, mlen, NULL, 0, pk);
}
