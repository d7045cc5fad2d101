/* Masked ML-DSA signing, with the same signatures as FIPS 204. docs/masking.md lists what it makes
 * public. SPDX-License-Identifier: 0BSD */
#include "entropy.h"
#include "masked_steps.h"

typedef struct {
    matrix a;
    uint8_t mu[DIGEST_BYTES];
    transcript t;
    uint64_t epoch;
    struct {
        masker m;
        shared_shake sponge;
        uint8_t k_rnd[SHARES * 2 * SEED_BYTES], seed[SHARES * DIGEST_BYTES];
        block s_hat[L + K];
        block responses[L + K]; /* y and w, and then z and r0 */
        block w1;
    } secret;
} masked_signing;

/* Version 1 has no epoch. But shares that do not belong together sum to uniform values, where those
 * of a key are small. The answer is the same for every valid key. */
static int shares_belong_together(masked_signing *w, const uint8_t *msk, const uint8_t *seed)
{
    start_masks(&w->secret.m, "check", seed);
    load_block(&w->secret.w1, msk, 0);
    return (int)reveal(masked_is_short(&w->secret.w1, 1, &w->secret.m), &w->secret.m);
}

/* Loads the key, leaves fresh shares in it, and derives the shares of rho''. */
static void masked_begin(masked_signing *w, uint8_t *msk, const uint8_t *rnd)
{
    masker *m = &w->secret.m;
    uint8_t *k = msk + SHARES_AT + BOOLEAN_AT;
    const size_t both = 2 * (size_t)SEED_BYTES;
    for (size_t j = 0; j < L + K; j++) {
        renew_block(&w->secret.s_hat[j], msk, j, m);
        for (size_t s = 0; s < SHARES; s++) {
            ntt(&w->secret.s_hat[j].s[s], &w->secret.s_hat[j].s[s]);
        }
    }
    refresh_bytes(k, SHARE_STRIDE, SEED_BYTES, m);
    for (size_t s = 0; s < SHARES; s++) {
        memcpy(w->secret.k_rnd + s * both, k + s * SHARE_STRIDE, SEED_BYTES);
    }
    share_bytes(w->secret.k_rnd + SEED_BYTES, both, rnd, SEED_BYTES, m);
    seal_key(msk, w->epoch, m);
    masked_shake_start(&w->secret.sponge, w->secret.k_rnd, both, w->mu, DIGEST_BYTES);
    masked_shake_squeeze(&w->secret.sponge, w->secret.seed, DIGEST_BYTES, m);
}

/* Returns whether z and r0 are within their bounds, and only then makes them public. */
static int masked_try_once(masked_signing *w, size_t attempt)
{
    masker *m = &w->secret.m;
    block *responses = w->secret.responses;
    transcript *t = &w->t;
    refresh_bytes(w->secret.seed, DIGEST_BYTES, DIGEST_BYTES, m);
    for (size_t j = 0; j < L; j++) {
        masked_expand_mask(&responses[j], w->secret.seed, attempt * L + j, m);
    }
    masked_matrix_product(responses + L, &w->a, responses);
    for (size_t row = 0; row < K; row++) {
        masked_high_bits(&w->secret.w1, &responses[L + row], m);
        /* Public even for a rejected attempt, as in the paper. */
        reveal_planes(t->w1[row].at, &w->secret.w1, W1_BITS, m);
        for (size_t i = 0; i < N; i++) {
            uint32_t *share = &responses[L + row].s[0].at[i];
            *share = lift(*share - ALPHA * t->w1[row].at[i]);
        }
    }
    commit(t->seed, w->mu, t->w1);
    challenge(&t->c, t->seed);
    /* Each polynomial's verdict is made public, but not which coefficient fails, or how. */
    for (size_t j = 0; j < L + K; j++) {
        if (!reveal(masked_response(&responses[j], &t->c, &w->secret.s_hat[j], j < L, m), m)) {
            return 0;
        }
    }
    for (size_t j = 0; j < L + K; j++) {
        poly *out = j < L ? &t->z[j] : &t->r0[j - L];
        reveal_block(out->at, &responses[j], m);
        for (size_t i = 0; i < N; i++) {
            out->at[i] = centre(out->at[i]);
        }
    }
    return 1;
}

int MASKED(signature_with_context_from_seed)(uint8_t *sig, size_t *siglen, const uint8_t *m,
                                             size_t mlen, const uint8_t *context,
                                             size_t context_size, uint8_t *msk, const uint8_t *rnd,
                                             const uint8_t *seed)
{
    masked_signing w;
    int status = GALACTICS_GAVE_UP;
    *siglen = 0;
    if (context_size > MAX_CONTEXT) {
        return GALACTICS_BAD_CONTEXT;
    }
    if (!is_sealed(&w.epoch, msk) ||
        (msk[0] == MASKED_KEY_V1 && !shares_belong_together(&w, msk, seed))) {
        wipe(&w.secret, sizeof w.secret);
        return GALACTICS_BAD_KEY;
    }
    message_digest(w.mu, msk + MASKED_TR_AT, m, mlen, context, context_size);
    expand_matrix(&w.a, msk + PUBLIC_AT);
    start_masks(&w.secret.m, "masks", seed);
    masked_begin(&w, msk, rnd);
    for (size_t attempt = 0; attempt < MAX_TRIES && status != 0; attempt++) {
        if (masked_try_once(&w, attempt) && finish(sig, &w.t, msk + MASKED_T0_AT)) {
            *siglen = SIGNATURE_BYTES;
            status = 0;
        }
    }
    wipe(&w.secret, sizeof w.secret);
    wipe(&w.t, sizeof w.t); /* section 3.6.3 spares only the matrix */
    wipe(w.mu, sizeof w.mu);
    return status;
}

int MASKED(signature_from_seed)(uint8_t *sig, size_t *siglen, const uint8_t *m, size_t mlen,
                                uint8_t *msk, const uint8_t *seed)
{
    return MASKED(signature_with_context_from_seed)(sig, siglen, m, mlen, NULL, 0, msk, NULL, seed);
}

#ifndef GALACTICS_NO_OS
int MASKED(signature_with_context)(uint8_t *sig, size_t *siglen, const uint8_t *m, size_t mlen,
                                   const uint8_t *context, size_t context_size, uint8_t *msk,
                                   const uint8_t *rnd)
{
    *siglen = 0;
    RETURN_WITH_SEED(MASKED(signature_with_context_from_seed)(sig, siglen, m, mlen, context,
                                                              context_size, msk, rnd, seed));
}

int MASKED(signature)(uint8_t *sig, size_t *siglen, const uint8_t *m, size_t mlen, uint8_t *msk)
{
    return MASKED(signature_with_context)(sig, siglen, m, mlen, NULL, 0, msk, NULL);
}
#endif
