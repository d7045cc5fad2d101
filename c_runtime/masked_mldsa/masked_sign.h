/* Masked ML-DSA signing, with the same signatures as FIPS 204. docs/masking.md lists what it makes
 * public. SPDX-License-Identifier: 0BSD */
#include "masked_steps.h"

typedef struct {
    matrix a;
    struct { /* what an attempt has made public */
        uint8_t c_tilde[CHALLENGE_BYTES], hints[OMEGA + K];
        shake sponge;
        challenge c;
        poly c_hat, r[K], scratch[2]; /* r is w1, and then w - c s2 */
    } t;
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
static void masked_begin(masked_signing *w, uint8_t *msk, const uint8_t *mu, const uint8_t *rnd)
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
    masked_shake_start(&w->secret.sponge, w->secret.k_rnd, both, mu, DIGEST_BYTES);
    masked_shake_squeeze(&w->secret.sponge, w->secret.seed, DIGEST_BYTES, m);
}

/* Lines 11 to 23 of algorithm 7. Returns whether z and r0 are within their bounds. */
static int masked_try_once(masked_signing *w, const uint8_t *mu, size_t kappa)
{
    masker *m = &w->secret.m;
    block *responses = w->secret.responses;
    refresh_bytes(w->secret.seed, DIGEST_BYTES, DIGEST_BYTES, m);
    masked_expand_mask(responses, L, w->secret.seed, kappa, m);
    masked_matrix_product(responses + L, &w->a, responses);
    start_commitment(&w->t.sponge, mu);
    for (size_t row = 0; row < K; row++) {
        masked_high_bits(&w->secret.w1, &responses[L + row], m);
        /* Public even for a rejected attempt, as in the paper. */
        reveal_planes(w->t.r[row].at, &w->secret.w1, W1_BITS, m);
        absorb_w1(&w->t.sponge, &w->t.r[row]);
        for (size_t i = 0; i < N; i++) { /* leaves w0 */
            uint32_t *share = &responses[L + row].s[0].at[i];
            *share = lift(*share - ALPHA * w->t.r[row].at[i]);
        }
    }
    finish_commitment(w->t.c_tilde, &w->t.sponge);
    sample_in_ball(&w->t.c, w->t.c_tilde);
    challenge_ntt(&w->t.c_hat, &w->t.c, 0);
    /* Each polynomial's verdict is made public, but not which coefficient fails, or how. */
    for (size_t j = 0; j < L + K; j++) {
        if (!reveal(masked_response(&responses[j], &w->t.c_hat, &w->secret.s_hat[j], j < L, m),
                    m)) {
            return 0;
        }
    }
    return 1;
}

/* The rest of an attempt that has passed, which may be public. Returns whether its hints fit. */
static int masked_finish(uint8_t *sig, masked_signing *w, const uint8_t *t0)
{
    poly *value = w->t.scratch;
    for (size_t row = 0; row < K; row++) {
        reveal_block(value->at, &w->secret.responses[L + row], &w->secret.m);
        for (size_t i = 0; i < N; i++) {
            w->t.r[row].at[i] = lift(ALPHA * w->t.r[row].at[i] + value->at[i] - Q);
        }
    }
    if (!make_hints(w->t.hints, &w->t.c, w->t.r, t0, w->t.scratch)) {
        return 0;
    }
    for (size_t j = 0; j < L; j++) {
        reveal_block(value->at, &w->secret.responses[j], &w->secret.m);
        for (size_t i = 0; i < N; i++) {
            value->at[i] = centre(value->at[i]);
        }
        bit_pack(sig + CHALLENGE_BYTES + j * Z_BYTES, value, Z_FIELD);
    }
    sig_encode(sig, w->t.c_tilde, w->t.hints);
    return 1;
}

int MASKED(signature_of_mu_from_seed)(uint8_t *sig, size_t *siglen, const uint8_t *mu, uint8_t *msk,
                                      const uint8_t *rnd, const uint8_t *seed)
{
    masked_signing w;
    int status = GALACTICS_GAVE_UP;
    *siglen = 0;
    if (!is_sealed(&w.epoch, msk) ||
        (msk[0] == MASKED_KEY_V1 && !shares_belong_together(&w, msk, seed))) {
        wipe(&w.secret, sizeof w.secret);
        return GALACTICS_BAD_KEY;
    }
    expand_a(&w.a, msk + PUBLIC_AT);
    start_masks(&w.secret.m, "masks", seed);
    masked_begin(&w, msk, mu, rnd);
    for (size_t attempt = 0; attempt < MAX_TRIES && status != 0; attempt++) {
        if (masked_try_once(&w, mu, attempt * L) && masked_finish(sig, &w, msk + MASKED_T0_AT)) {
            *siglen = SIGNATURE_BYTES;
            status = 0;
        }
    }
    wipe(&w.secret, sizeof w.secret);
    wipe(&w.t, sizeof w.t); /* section 3.6.3 spares only the matrix */
    return status;
}

#include "signing_forms.h"
