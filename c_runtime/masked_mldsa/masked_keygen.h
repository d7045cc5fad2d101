/* Masked ML-DSA key generation, with the same keys as FIPS 204. docs/masking.md lists what it makes
 * public. SPDX-License-Identifier: 0BSD */
#include "entropy.h"
#include "masked_steps.h"

/* Polynomial `index` of ExpandS, algorithm 33, from the shares of rho'. */
static void masked_expand_s(block *out, const uint8_t *seed, size_t index, masker *m)
{
    struct {
        shared_shake sponge;
        block values, keep;
    } w;
    uint32_t kept[N];
    start_masked_stream(&w.sponge, seed, index);
    for (size_t done = 0; done < N;) {
        masked_small_candidates(&w.values, &w.keep, &w.sponge, m);
        /* Whether a nibble is thrown away says nothing about those that are kept. */
        reveal_planes(kept, &w.keep, 1, m);
        for (size_t i = 0; i < N && done < N; done += kept[i++]) {
            set_value(out, done, value_at(&w.values, i));
        }
    }
    wipe(&w, sizeof w);
}

int MASKED(keypair_from_shares)(uint8_t *pk, uint8_t *msk, const uint8_t *xi, const uint8_t *seed)
{
    const uint8_t shape[2] = {K, L};
    matrix a;
    poly t;
    struct {
        masker m;
        shared_shake sponge;
        uint8_t bytes[SHARES * DIGEST_BYTES], rho_prime[SHARES * DIGEST_BYTES];
        block s1[L], s2, t[K];
    } w;
    start_masks(&w.m, "masks", seed);
    for (size_t s = 0; s < SHARES; s++) {
        memcpy(w.bytes + s * SEED_BYTES, xi + s * SEED_BYTES, SEED_BYTES);
        barrier(w.bytes);
    }
    refresh_bytes(w.bytes, SEED_BYTES, SEED_BYTES, &w.m);
    masked_shake_start(&w.sponge, w.bytes, SEED_BYTES, shape, sizeof shape);
    for (size_t i = 0; i < SEED_BYTES; i += 8) {
        bit rho;
        masked_shake_squeeze(&w.sponge, w.bytes, 8, &w.m);
        for (size_t s = 0; s < SHARES; s++) {
            rho.s[s] = value_barrier(load64(w.bytes + 8 * s));
        }
        store64(pk + i, reveal(rho, &w.m)); /* part of the public key */
    }
    masked_shake_squeeze(&w.sponge, w.rho_prime, DIGEST_BYTES, &w.m);
    masked_shake_squeeze(&w.sponge, w.bytes, SEED_BYTES, &w.m);
    for (size_t s = 0; s < SHARES; s++) {
        memcpy(msk + SHARES_AT + s * SHARE_STRIDE + BOOLEAN_AT, w.bytes + s * SEED_BYTES,
               SEED_BYTES);
    }
    for (size_t j = 0; j < L; j++) {
        masked_expand_s(&w.s1[j], w.rho_prime, j, &w.m);
        store_block(msk, j, &w.s1[j], &w.m);
    }
    expand_a(&a, pk);
    masked_matrix_product(w.t, &a, w.s1);
    for (size_t row = 0; row < K; row++) {
        masked_expand_s(&w.s2, w.rho_prime, L + row, &w.m);
        store_block(msk, L + row, &w.s2, &w.m);
        for (size_t s = 0; s < SHARES; s++) {
            FOR_THIS_CPU(accumulate)(w.t[row].s[s].at, w.s2.s[s].at, 0);
        }
        reveal_block(t.at, &w.t[row], &w.m); /* the security proof takes all of t as public */
        encode_t(pk, msk + MASKED_T0_AT, &t, row);
    }
    memcpy(msk + PUBLIC_AT, pk, SEED_BYTES);
    shake_pair(msk + MASKED_TR_AT, DIGEST_BYTES, pk, PUBLIC_KEY_BYTES, NULL, 0);
    seal_key(msk, 0, &w.m);
    wipe(&w, sizeof w);
    return 0;
}

int MASKED(keypair_from_seed)(uint8_t *pk, uint8_t *msk, const uint8_t *seed)
{
    uint8_t xi[SHARES * SEED_BYTES] = {0};
    memcpy(xi, seed, SEED_BYTES);
    const int status = MASKED(keypair_from_shares)(pk, msk, xi, seed);
    wipe(xi, sizeof xi);
    return status;
}

int MASKED(import_from_seed)(uint8_t *msk, const uint8_t *sk, const uint8_t *seed)
{
    struct {
        masker m;
        block x;
    } w;
    uint32_t damage = 0;
    for (size_t j = 0; j < L + K; j++) {
        damage |= decode_s(&w.x.s[0], sk, j);
    }
    const int status = is_publicly_zero(damage) ? 0 : GALACTICS_BAD_KEY;
    if (status == 0) {
        start_masks(&w.m, "masks", seed);
        for (size_t j = 0; j < L + K; j++) {
            memset(&w.x, 0, sizeof w.x);
            decode_s(&w.x.s[0], sk, j);
            for (size_t i = 0; i < N; i++) {
                w.x.s[0].at[i] = lift(w.x.s[0].at[i]);
            }
            store_block(msk, j, &w.x, &w.m);
        }
        share_bytes(msk + SHARES_AT + BOOLEAN_AT, SHARE_STRIDE, sk + K_AT, SEED_BYTES, &w.m);
        memcpy(msk + PUBLIC_AT, sk, SEED_BYTES);
        memcpy(msk + MASKED_TR_AT, sk + TR_AT, DIGEST_BYTES);
        memcpy(msk + MASKED_T0_AT, sk + T0_AT, K * (size_t)T0_BYTES);
        seal_key(msk, 0, &w.m);
    }
    wipe(&w, sizeof w);
    return status;
}

#ifndef GALACTICS_NO_OS
/* Section 3.6.1 wants xi from an approved generator. Each share is, and so their xor is too. */
int MASKED(keypair)(uint8_t *pk, uint8_t *msk)
{
    struct {
        uint8_t xi[SHARES * SEED_BYTES], seed[SEED_BYTES];
    } w;
    int drawn = entropy(w.seed, SEED_BYTES);
    for (size_t s = 0; s < SHARES; s++) {
        drawn = drawn && entropy(w.xi + s * SEED_BYTES, SEED_BYTES);
    }
    const int status =
        drawn ? MASKED(keypair_from_shares)(pk, msk, w.xi, w.seed) : GALACTICS_NO_ENTROPY;
    wipe(&w, sizeof w);
    return status;
}
#endif

#include "system_import.h"
