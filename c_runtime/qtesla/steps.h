/* The steps and bytes that the masked and unmasked qTESLA signers share with the verifier.
 * SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_QTESLA_STEPS_H
#define GALACTICS_QTESLA_STEPS_H

#include "bits.h"
#include "ring.h"
#include "shake.h"

#define T_FIELD ((field){Q_BITS, 0, 1})
#define Z_FIELD ((field){Y_BITS, 1 << (Y_BITS - 1), 1})
#define SMALL_FIELD ((field){SMALL_BITS, 1 << (SMALL_BITS - 1), 1})

/* The first byte of each encoding, which the set's tag follows. */
enum { PUBLIC_KEY_V1 = 0x21, SECRET_KEY_V1, SIGNATURE_V1 };

/* The first byte of each hash input, which keeps their uses apart. */
enum {
    FOR_KEY,
    FOR_A,
    FOR_MESSAGE,
    FOR_COMMITMENT,
    FOR_CHALLENGE,
    FOR_SIGNING,
    FOR_MASKS,
    FOR_SHARE
};

enum {
    HEADER_BYTES = 2,
    SEED_BYTES = 32,
    DIGEST_BYTES = 64,
    T_BYTES = N / 8 * Q_BITS,
    SMALL_BYTES = N / 8 * SMALL_BITS,
    /* A public key is the seed of a, and t. A secret key is the public key, s and e. A signature is
     * the seed of c, and z. */
    BODY_BYTES = SEED_BYTES + T_BYTES,
    SMALL_AT = HEADER_BYTES + BODY_BYTES,
    Z_AT = HEADER_BYTES + SEED_BYTES,
    Z_BOUND = (1 << (Y_BITS - 1)) - 1 - S_BOUND,
    MAX_TRIES = 2000
};

INLINE void put_header(uint8_t *out, uint8_t kind)
{
    out[0] = kind;
    out[1] = SET_TAG;
}

INLINE int has_header(const uint8_t *in, uint8_t kind)
{
    return in[0] == kind && in[1] == SET_TAG;
}

/* Leaves the sponge open for more. */
LOCAL void begin_hash(shake *sponge, uint8_t use, const uint8_t *a, size_t a_size)
{
    const uint8_t prefix[8] = {use, SET_TAG};
    memset(sponge, 0, sizeof *sponge);
    shake_absorb(sponge, prefix, sizeof prefix);
    shake_absorb(sponge, a, a_size);
}

/* Leaves it ready to be squeezed. */
LOCAL void start_hash(shake *sponge, uint8_t use, const uint8_t *a, size_t a_size, const uint8_t *b,
                      size_t b_size)
{
    begin_hash(sponge, use, a, a_size);
    shake_absorb(sponge, b, b_size);
    shake_finish(sponge);
}

LOCAL void hash(uint8_t *out, size_t size, uint8_t use, const uint8_t *a, size_t a_size,
                const uint8_t *b, size_t b_size)
{
    shake sponge;
    start_hash(&sponge, use, a, a_size, b, b_size);
    shake_squeeze(&sponge, out, size);
    wipe(&sponge, sizeof sponge);
}

/* `body` is a public key without its header. */
LOCAL void expand_a(toeplitz *a, const uint8_t *body)
{
    uint8_t bytes[T_BYTES];
    hash(bytes, sizeof bytes, FOR_A, body, SEED_BYTES, NULL, 0);
    UNPACK(a->at + N, bytes, N, T_FIELD);
    mirror(a);
}

/* The seed of c, from each [v]_M + 1. It is public, even for an attempt that is then rejected. */
LOCAL void commit(uint8_t seed[SEED_BYTES], const uint8_t digest[DIGEST_BYTES], const poly *u)
{
    uint8_t packed[N / 4];
    PACK(packed, u->at, N, (field){2, 0, 1});
    hash(seed, SEED_BYTES, FOR_COMMITMENT, digest, DIGEST_BYTES, packed, sizeof packed);
    GALACTICS_DECLASSIFY(seed, SEED_BYTES);
    wipe(packed, sizeof packed);
}

LOCAL void challenge(sparse *c, const uint8_t seed[SEED_BYTES])
{
    uint8_t taken[N] = {0};
    shake sponge;
    memset(c, 0, sizeof *c);
    start_hash(&sponge, FOR_CHALLENGE, seed, SEED_BYTES, NULL, 0);
    for (size_t k = 0; k < WEIGHT;) {
        uint8_t draw[2] = {0}; /* or gcc builds it in a register that still has secret bits */
        shake_squeeze(&sponge, draw, sizeof draw);
        const uint16_t position = (draw[0] | draw[1] << 8) & (N - 1);
        c->position[k] = position;
        c->negative[k] = draw[1] >> 7;
        k += !taken[position];
        taken[position] = 1;
    }
}

/* Each [v]_M + 1. As q = 2^(d + 1), the top two bits of v + q / 2 - 1 give it: 0, 1, 1 or 2. */
LOCAL void round_high(poly *restrict u, const poly *restrict v)
{
    for (size_t i = 0; i < N; i++) {
        u->at[i] = (((v->at[i] + Q / 2 - 1) >> (Q_BITS - 2) & 3) + 1) >> 1;
    }
}

/* Of the representative in (-q / 2, q / 2]. */
INLINE uint32_t magnitude(uint32_t a)
{
    const uint32_t negative = 0 - (a >> (Q_BITS - 1) & 1);
    return ((a ^ negative) - negative) & (Q - 1);
}

/* Nonzero if some |z| is above B - S. */
LOCAL uint32_t is_too_long(const poly *z)
{
    uint32_t outside = 0;
    for (size_t i = 0; i < N; i++) {
        outside |= Z_BOUND - magnitude(z->at[i]);
    }
    return outside >> 31;
}

/* Nonzero unless the WEIGHT largest sizes, each below 2^SMALL_BITS, sum to at most `bound`.
 *
 * That sum is the least, over t, of WEIGHT t plus the sum of all excesses over t. The least is
 * taken at the WEIGHT-th largest size, which is found bit by bit. */
INLINE void weigh_body(uint32_t *heavy, const uint32_t *x, uint32_t bound)
{
    uint16_t sizes[N];
    uint32_t t = 0;
    for (size_t i = 0; i < N; i++) {
        sizes[i] = (uint16_t)magnitude(x[i]);
    }
    for (uint32_t step = 1U << (SMALL_BITS - 1); step > 0; step >>= 1) {
        const uint16_t below = (uint16_t)(t + step - 1);
        uint16_t reaching = 0;
        for (size_t i = 0; i < N; i++) {
            reaching = (uint16_t)(reaching + ((uint16_t)(below - sizes[i]) >> 15));
        }
        t += step & ~mask_below(reaching, WEIGHT);
    }
    const uint32_t one = opaque(1); /* so that the mask below is not turned into a branch */
    uint32_t total = WEIGHT * t;
    for (size_t i = 0; i < N; i++) {
        const uint32_t excess = sizes[i] - t;
        total += excess & ((excess >> 31) - one);
    }
    wipe(sizes, sizeof sizes);
    *heavy = (bound - total) >> 31;
}

FOR_EACH_CPU(weigh, (uint32_t *heavy, const uint32_t *x, uint32_t bound), (heavy, x, bound))
SHARED(weigh, FOR_THIS_CPU(weigh), (uint32_t *heavy, const uint32_t *x, uint32_t bound),
       (heavy, x, bound))

LOCAL uint32_t is_too_heavy(const uint32_t x[N], uint32_t bound)
{
    uint32_t heavy;
    weigh(&heavy, x, bound);
    return heavy;
}

LOCAL void encode(uint8_t *sig, const uint8_t seed[SEED_BYTES], const poly *z)
{
    put_header(sig, SIGNATURE_V1);
    memcpy(sig + HEADER_BYTES, seed, SEED_BYTES);
    PACK(sig + Z_AT, z->at, N, Z_FIELD);
    GALACTICS_DECLASSIFY(sig, SIGNATURE_BYTES);
}

/* Returns whether s and e are those of the public key that is stored with them, and are within
 * the bounds S and E. The rejection step hides a key only if they are. */
LOCAL int load_secret_key(toeplitz secret[2], toeplitz *a, const uint8_t *sk)
{
    poly t[2];
    uint32_t damage = 0;
    if (!has_header(sk, SECRET_KEY_V1)) {
        return 0;
    }
    for (size_t k = 0; k < 2; k++) {
        UNPACK(secret[k].at + N, sk + SMALL_AT + k * SMALL_BYTES, N, SMALL_FIELD);
        mirror(&secret[k]);
        damage |= is_too_heavy(secret[k].at + N, k ? E_BOUND : S_BOUND);
    }
    expand_a(a, sk + HEADER_BYTES);
    memcpy(&t[1], secret[0].at + N, sizeof *t);
    toeplitz_multiply(&t[0], a, &t[1]);
    UNPACK(t[1].at, sk + HEADER_BYTES + SEED_BYTES, N, T_FIELD);
    for (size_t i = 0; i < N; i++) {
        damage |= (t[0].at[i] + secret[1].at[N + i] - t[1].at[i]) & (Q - 1);
    }
    wipe(t, sizeof t);
    return is_publicly_zero(damage); /* the same for every valid key */
}

#endif
