/* BLISS signing: algorithm 6 of "Lattice Signatures and Bimodal Gaussians".
 * Only the number of restarts is public. SPDX-License-Identifier: 0BSD */
#include "balance.h"
#include "chacha.h"
#include "challenge.h"
#include "coding.h"

/* The transforms of a_q, s1 and s2. */
typedef struct {
    poly a;
    poly s[2];
} signing_key;

/* Everything here is secret until the attempt is accepted. */
typedef struct {
    int32_t samples[2 * N];
    poly z[2], sc[2], values, u, w, c;
    signature result;
    uint32_t too_large; /* all ones if |Sc|^2 >= KEY_BOUND, which no valid key allows */
} attempt;

/* Nonzero unless f has D1 entries of +-1, D2 of +-2, and zeros elsewhere. */
INLINE uint32_t has_wrong_weights(const poly *f)
{
    uint16_t odd = 0;
    uint16_t squares = 0;
    int16_t outside = 0;
    for (size_t i = 0; i < N; i++) {
        odd = (uint16_t)(odd + (f->at[i] & 1));
        squares = (uint16_t)(squares + f->at[i] * f->at[i]);
        outside = (int16_t)(outside | (SMALL_BIAS - f->at[i]));
    }
    return (uint32_t)((odd ^ D1) | (squares ^ (D1 + 4 * D2)) | ((uint16_t)outside >> 15));
}

/* Returns whether the key is well formed, with a_q * s1 = s2. It leaves s1 and s2 in t->z. */
INLINE int load_secret_key(signing_key *key, attempt *t, const uint8_t *sk)
{
    if (!has_header(sk, SECRET_KEY_V1) || !load_public_key(&key->a, sk + HEADER_BYTES)) {
        return 0;
    }
    UNPACK(t->z[0].at, sk + F_AT, N, SMALL_FIELD);
    UNPACK(t->u.at, sk + G_AT, N, SMALL_FIELD);
    second_secret(&t->z[1], &t->u);
    ntt_centred(&key->s[0], &t->z[0]);
    ntt_centred(&key->s[1], &t->z[1]);
    pointwise(&t->values, &key->a, &key->s[0]);
    uint16_t unequal = 0;
    for (size_t i = 0; i < N; i++) {
        const int16_t a_times_s1 = centre(montgomery(t->values.at[i], MONTGOMERY_SQUARE), Q);
        unequal |= (uint16_t)(a_times_s1 ^ key->s[1].at[i]);
    }
    const uint32_t wrong = unequal | has_wrong_weights(&t->z[0]) | has_wrong_weights(&t->u);
    return declassified(mask_below(wrong, 1) & 1); /* the same for every valid key */
}

int SIGNER(check_key)(const uint8_t *sk)
{
    struct {
        signing_key key;
        attempt t;
    } w;
    /* The answer is the same for every valid key. */
    const int valid =
        load_secret_key(&w.key, &w.t, sk) && declassified(is_balanced(&w.t.z[0], &w.t.z[1]) & 1);
    wipe(&w, sizeof w);
    return valid ? 0 : GALACTICS_BAD_KEY;
}

/* One pass through the algorithm. Returns a secret bit: whether to keep the result. */
INLINE uint32_t try_once(attempt *t, const signing_key *key, const uint8_t *digest,
                         chacha *generator)
{
    /* 1 to 3. y is Gaussian, u = zeta a1 y1 + y2, and c = H(high bits of u, message). */
    SIGNER(gaussian)(t->samples, 2 * (size_t)N, chacha_fill, generator);
    for (size_t i = 0; i < N; i++) {
        t->z[0].at[i] = (int16_t)t->samples[i];
        t->z[1].at[i] = (int16_t)t->samples[N + i];
    }
    ntt(&t->values, &t->z[0]);
    multiply_ntts(&t->u, &t->values, &key->a);
    for (size_t i = 0; i < N; i++) {
        t->u.at[i] = commit(t->u.at[i], t->z[1].at[i]);
        t->w.at[i] = high_bits(t->u.at[i]);
    }
    challenge(t->result.indices, &t->w, digest);
    indicator(&t->c, t->result.indices);

    /* 4 to 6. z = y + (-1)^b Sc. */
    uint8_t coin;
    chacha_fill(generator, &coin, 1);
    const int16_t flip = (int16_t)-(int32_t)opaque(coin & 1U);
    uint32_t norm = 0;
    uint32_t inner = 0;
    ntt(&t->values, &t->c);
    for (size_t k = 0; k < 2; k++) {
        multiply_ntts(&t->sc[k], &t->values, &key->s[k]);
        for (size_t i = 0; i < N; i++) {
            const int16_t sc = centre(t->sc[k].at[i], Q);
            const int16_t z = (int16_t)(t->z[k].at[i] + ((sc ^ flip) - flip));
            t->z[k].at[i] = z;
            norm += (uint32_t)(sc * sc);
            inner += (uint32_t)(z * sc);
        }
    }
    wipe(&coin, 1);

    /* 7. Keep it with probability exp(-(K - |Sc|^2) / 2 sigma^2) / cosh(<z, Sc> / sigma^2). */
    t->too_large = ~mask_below(norm, KEY_BOUND);
    const int first = SIGNER(bernoulli_exp)(KEY_BOUND - norm, chacha_fill, generator);
    const int second = SIGNER(bernoulli_sech)(2 * (int64_t)(int32_t)inner, chacha_fill, generator);

    /* 8. Compress z2. The verifier's bounds apply to the result. */
    for (size_t i = 0; i < N; i++) {
        const int16_t rest = lift((int16_t)(t->u.at[i] - lift(t->z[1].at[i], 2 * Q)), 2 * Q);
        t->result.z1.at[i] = t->z[0].at[i];
        t->result.z2.at[i] = centre((int16_t)(t->w.at[i] - high_bits(rest)), P);
    }
    return (uint32_t)first & (uint32_t)second & is_short(&t->result.z1, &t->result.z2);
}

static void sort_public(int16_t indices[KAPPA])
{
    int16_t unsorted[KAPPA];
    memcpy(unsorted, indices, sizeof unsorted);
    for (size_t k = 0; k < KAPPA; k++) {
        uint16_t rank = 0;
        for (size_t j = 0; j < KAPPA; j++) {
            rank = (uint16_t)(rank + (unsorted[j] < unsorted[k]));
        }
        indices[rank] = unsorted[k];
    }
}

INLINE int sign_body(uint8_t *sig, size_t *siglen, const uint8_t *digest, const uint8_t *sk,
                     chacha *generator)
{
    signing_key key;
    attempt t;
    memset(t.result.indices, 0, sizeof t.result.indices);
    int status = load_secret_key(&key, &t, sk) ? GALACTICS_GAVE_UP : GALACTICS_BAD_KEY;
    for (int tries = 0; tries < MAX_TRIES && status == GALACTICS_GAVE_UP; tries++) {
        const uint32_t keep = try_once(&t, &key, digest, generator);
        if (declassified(t.too_large & 1)) { /* never, for a valid key */
            status = GALACTICS_BAD_KEY;
        } else if (declassified(keep)) { /* its probability does not depend on the key */
            GALACTICS_DECLASSIFY(&t.result, sizeof t.result); /* the signature */
            sort_public(t.result.indices);
            encode(sig, siglen, &t.result);
            status = 0;
        }
    }
    wipe(&key, sizeof key);
    wipe(&t, sizeof t);
    return status;
}

static int sign_portable(uint8_t *sig, size_t *siglen, const uint8_t *digest, const uint8_t *sk,
                         chacha *generator)
{
    return sign_body(sig, siglen, digest, sk, generator);
}

#ifdef GALACTICS_HAS_AVX2
VECTOR int sign_avx2(uint8_t *sig, size_t *siglen, const uint8_t *digest, const uint8_t *sk,
                     chacha *generator)
{
    return sign_body(sig, siglen, digest, sk, generator);
}
#endif

int SIGNER(signature_from_seed)(uint8_t *sig, size_t *siglen, const uint8_t *m, size_t mlen,
                                const uint8_t *sk, const uint8_t *seed)
{
    /* With the key and the message in the hash, a seed that repeats or is known does no harm. */
    struct {
        uint8_t input[DIGEST_BYTES + 2 * SEED_BYTES];
        uint8_t key[CHACHA_KEY_BYTES];
        chacha generator;
    } w;
    *siglen = 0;
    hash(w.input, DIGEST_BYTES, FOR_MESSAGE, m, mlen);
    memcpy(w.input + DIGEST_BYTES, sk + SECRET_AT, SEED_BYTES);
    memcpy(w.input + DIGEST_BYTES + SEED_BYTES, seed, SEED_BYTES);
    hash(w.key, sizeof w.key, FOR_SIGNING, w.input, sizeof w.input);
    chacha_init(&w.generator, w.key);
    const int status = FOR_THIS_CPU(sign)(sig, siglen, w.input, sk, &w.generator);
    wipe(&w, sizeof w);
    return status;
}

#include "system_signature.h"
