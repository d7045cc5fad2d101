/* ML-DSA.Verify, HashML-DSA.Verify and ML-DSA.Verify_internal: algorithms 3, 5 and 8 of FIPS 204.
 * Section 3.6.3 has their values wiped too, as the message or the signature may be confidential.
 * SPDX-License-Identifier: 0BSD */
#include "params.h"

#include "commitment.h"

/* t1 2^d, for one row. Gives 0 <= t < q. */
INLINE void decode_t1(poly *t, const uint8_t *pk, size_t row)
{
    bit_unpack(t, pk + SEED_BYTES + row * T1_BYTES, T1_FIELD);
    for (size_t i = 0; i < N; i++) {
        t->at[i] <<= DROPPED_BITS;
    }
}

/* Two forms of line 9, w' = A z - c t1 2^d, by rows. After each row, SPARE is free to hold w1. */
#ifdef GALACTICS_SMALL
enum { Z_KEPT = 1 };

typedef struct {
    poly w, z[Z_KEPT];
    challenge c;
} verifying;

typedef const uint8_t *public_matrix; /* only its seed */

INLINE void prepare(public_matrix *a, verifying *v, const uint8_t *pk)
{
    *a = pk;
    (void)v;
}

INLINE void w_approx(verifying *v, const public_matrix *a, const uint8_t *sig, const uint8_t *pk,
                     size_t row)
{
    const int32_t one[2] = {1, (int32_t)((UINT64_C(1) << 32) / Q)};
    multiply_packed_row(&v->w, *a, row, sig + CHALLENGE_BYTES, Z_FIELD, v->z);
    decode_t1(v->z, pk, row);
    add_challenge_product(&v->w, &v->c, v->z, 1); /* below (TAU + 1) q in size, which fits */
    for (size_t i = 0; i < N; i++) {
        v->w.at[i] = reduce_near(times_root(v->w.at[i], one));
    }
}

#define SPARE(v) ((v)->z)
#else
enum { Z_KEPT = L };

typedef struct {
    poly w, z[Z_KEPT], pair[2]; /* NTT(t1 2^d) and NTT(-c) */
    challenge c;
} verifying;

typedef matrix public_matrix;

INLINE void prepare(public_matrix *a, verifying *v, const uint8_t *pk)
{
    expand_a(a, pk);
    challenge_ntt(&v->pair[1], &v->c, 1);
    for (size_t j = 0; j < L; j++) {
        ntt(&v->z[j], &v->z[j]);
    }
}

INLINE void w_approx(verifying *v, const public_matrix *a, const uint8_t *sig, const uint8_t *pk,
                     size_t row)
{
    decode_t1(&v->pair[0], pk, row);
    ntt(&v->pair[0], &v->pair[0]);
    multiply_row(&v->w, a, row, v->z, v->pair);
    (void)sig;
}

#define SPARE(v) ((v)->pair)
#endif

INLINE void verify_internal_body(int *status, const uint8_t *sig, const uint8_t *mu,
                                 const uint8_t *pk)
{
    const uint8_t *hints = sig + HINT_AT;
    public_matrix a;
    struct {
        verifying v;
        shake sponge;
        uint8_t c_tilde[CHALLENGE_BYTES];
    } w;
    uint32_t too_long = 0;
    for (size_t j = 0; j < L; j++) {
        poly *z = &w.v.z[j < Z_KEPT ? j : 0];
        bit_unpack(z, sig + CHALLENGE_BYTES + j * Z_BYTES, Z_FIELD);
        too_long |= norm_is_at_least(z, GAMMA1 - BETA);
    }
    *status = GALACTICS_INVALID;
    if (!too_long && hint_bit_unpack_accepts(hints)) {
        sample_in_ball(&w.v.c, sig);
        prepare(&a, &w.v, pk);
        start_commitment(&w.sponge, mu);
        for (size_t row = 0, at = 0; row < K; row++) {
            poly *w1 = SPARE(&w.v);
            w_approx(&w.v, &a, sig, pk, row);
            high_bits_of(w1, &w.v.w);
            for (; at < hints[OMEGA + row]; at++) {
                w1->at[hints[at]] = use_hint(w.v.w.at[hints[at]]);
            }
            absorb_w1(&w.sponge, w1);
        }
        finish_commitment(w.c_tilde, &w.sponge);
        unsigned difference = 0;
        for (size_t i = 0; i < CHALLENGE_BYTES; i++) {
            difference |= (unsigned)(w.c_tilde[i] ^ sig[i]);
        }
        *status = difference == 0 ? 0 : GALACTICS_INVALID;
    }
    wipe(&w, sizeof w);
}

FOR_EACH_CPU(verify_internal,
             (int *status, const uint8_t *sig, const uint8_t *mu, const uint8_t *pk),
             (status, sig, mu, pk))

int SIGNER(verify_mu)(const uint8_t *sig, size_t siglen, const uint8_t *mu, const uint8_t *pk)
{
    int status = GALACTICS_INVALID;
    if (siglen == SIGNATURE_BYTES) {
        FOR_THIS_CPU(verify_internal)(&status, sig, mu, pk);
    }
    return status;
}

static int verify_message(const uint8_t *sig, size_t siglen, message m, const uint8_t *pk)
{
    uint8_t mu[DIGEST_BYTES]; /* which holds tr first */
    shake_pair(mu, sizeof mu, pk, PUBLIC_KEY_BYTES, NULL, 0);
    int status = compute_mu(mu, mu, &m);
    if (status == 0) {
        status = SIGNER(verify_mu)(sig, siglen, mu, pk);
    }
    wipe(mu, sizeof mu);
    return status;
}

int SIGNER(verify)(const uint8_t *sig, size_t siglen, const uint8_t *m, size_t mlen,
                   const uint8_t *pk)
{
    return verify_message(sig, siglen, pure_message(m, mlen, NULL, 0), pk);
}

int SIGNER(verify_with_context)(const uint8_t *sig, size_t siglen, const uint8_t *m, size_t mlen,
                                const uint8_t *context, size_t context_size, const uint8_t *pk)
{
    return verify_message(sig, siglen, pure_message(m, mlen, context, context_size), pk);
}

int SIGNER(verify_prehashed)(const uint8_t *sig, size_t siglen, const uint8_t *digest,
                             size_t digest_size, int hash, const uint8_t *context,
                             size_t context_size, const uint8_t *pk)
{
    return verify_message(sig, siglen,
                          prehashed_message(digest, digest_size, hash, context, context_size), pk);
}
