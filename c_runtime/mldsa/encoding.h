/* The bytes of ML-DSA's keys and signatures, from sections 7.1 and 7.2 of FIPS 204.
 * SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MLDSA_ENCODING_H
#define GALACTICS_MLDSA_ENCODING_H

#include "bits.h"
#include "rounding.h"

#define T1_FIELD ((field){T1_BITS, 0, 1})
#define T0_FIELD ((field){DROPPED_BITS, 1 << (DROPPED_BITS - 1), -1})
#define SMALL_FIELD ((field){SMALL_BITS, ETA, -1})
#define Z_FIELD ((field){Z_BITS, GAMMA1, -1})
#define W1_FIELD ((field){W1_BITS, 0, 1})

enum {
    SEED_BYTES = 32,
    DIGEST_BYTES = 64,
    T1_BYTES = N / 8 * T1_BITS,
    T0_BYTES = N / 8 * DROPPED_BITS,
    SMALL_BYTES = N / 8 * SMALL_BITS,
    Z_BYTES = N / 8 * Z_BITS,
    W1_BYTES = N / 8 * W1_BITS,
    /* A secret key is rho, K, tr, s1, s2 and t0. A signature is c~, z and h. */
    K_AT = SEED_BYTES,
    TR_AT = K_AT + SEED_BYTES,
    SMALL_AT = TR_AT + DIGEST_BYTES,
    T0_AT = SMALL_AT + (L + K) * SMALL_BYTES,
    HINT_AT = CHALLENGE_BYTES + L * Z_BYTES
};

static inline void bit_pack_portable(uint8_t *restrict out, const poly *restrict w, field f)
{
    uint32_t held = 0;
    for (size_t i = 0, bits = 0; i < N; i++) {
        held |= ((f.bias + (uint32_t)f.sign * w->at[i]) & ((1U << f.width) - 1)) << bits;
        for (bits += f.width; bits >= 8; bits -= 8) {
            *out++ = (uint8_t)held;
            held >>= 8;
        }
    }
}

/* Each field is read as part of four bytes. Those of the last fields begin early, to stay inside.
 */
static inline void bit_unpack_portable(poly *restrict w, const uint8_t *restrict in, field f)
{
    const size_t last = (size_t)N / 8 * f.width - 4;
    for (size_t i = 0, first = 0; i < N; i++, first += f.width) {
        const size_t at = first >> 3 < last ? first >> 3 : last;
        const uint32_t value = load32(in + at) >> (first - 8 * at) & ((1U << f.width) - 1);
        w->at[i] = (uint32_t)f.sign * (value - f.bias);
    }
}

#ifdef GALACTICS_HAS_AVX2
#include "encoding_avx2.h"
#endif

/* SimpleBitPack and BitPack, algorithms 16 and 17. Only the field's low bits are kept. Requires a
 * width from 3 to 16, or an even one up to 20. */
SHARED(bit_pack, FOR_THIS_CPU(bit_pack), (uint8_t *out, const poly *w, field f), (out, w, f))

/* SimpleBitUnpack and BitUnpack, algorithms 18 and 19. Takes any bytes. */
SHARED(bit_unpack, FOR_THIS_CPU(bit_unpack), (poly * w, const uint8_t *in, field f), (w, in, f))

/* Polynomial `index` of s1 and then s2, as in skDecode, algorithm 25. Returns 1 if a coefficient is
 * below -ETA. None can be above ETA. */
INLINE uint32_t decode_s(poly *s, const uint8_t *sk, size_t index)
{
    uint32_t damage = 0;
    bit_unpack(s, sk + SMALL_AT + index * SMALL_BYTES, SMALL_FIELD);
    for (size_t i = 0; i < N; i++) {
        damage |= s->at[i] + ETA;
    }
    return damage >> 31;
}

/* t becomes t + s2. Requires 0 <= t < q and |s2| <= ETA, and gives 0 <= t < q. */
INLINE void add_s2(poly *restrict t, const poly *restrict s2)
{
    assert_coefficients(s2, -ETA, ETA);
    for (size_t i = 0; i < N; i++) {
        t->at[i] = lift(centre(t->at[i] + s2->at[i]));
    }
}

/* The two halves of Power2Round on one row of t, packed. Both require 0 <= t < q. */
INLINE void encode_t0(uint8_t out[T0_BYTES], const poly *t)
{
    bit_pack(out, t, T0_FIELD); /* t0 and t have the same low bits */
}

/* This one leaves t1 in the place of t. */
INLINE void encode_t1(uint8_t out[T1_BYTES], poly *t)
{
    for (size_t i = 0; i < N; i++) {
        t->at[i] = power2round(t->at[i]);
    }
    bit_pack(out, t, T1_FIELD);
}

/* The parts of pkEncode and skEncode, algorithms 22 and 24, for one row of t, which is lost. */
INLINE void encode_t(uint8_t *pk, uint8_t *t0, poly *t, size_t row)
{
    encode_t0(t0 + row * T0_BYTES, t);
    encode_t1(pk + SEED_BYTES + row * T1_BYTES, t);
}

/* HintBitPack, algorithm 20, for the next row of public hints, each 0 or 1. `y` starts as zeros.
 * Returns whether there are still at most OMEGA. */
INLINE int hint_bit_pack(uint8_t y[OMEGA + K], const poly *h, size_t row)
{
    uint8_t places[N];
    size_t count = 0;
    const size_t before = row == 0 ? 0 : y[OMEGA + row - 1];
    for (size_t j = 0; j < N; j++) {
        places[count] = (uint8_t)j;
        count += h->at[j] & 1;
    }
    const int fits = before + count <= OMEGA;
    if (fits) {
        memcpy(y + before, places, count);
        y[OMEGA + row] = (uint8_t)(before + count);
    }
    wipe(places, sizeof places);
    return fits;
}

/* The checks of HintBitUnpack, algorithm 21: rising positions, rising ends, and zeros to fill. */
INLINE int hint_bit_unpack_accepts(const uint8_t *hints)
{
    size_t at = 0;
    for (size_t row = 0; row < K; row++) {
        const size_t first = at, end = hints[OMEGA + row];
        if (end < first || end > OMEGA) {
            return 0;
        }
        for (; at < end; at++) {
            if (at > first && hints[at - 1] >= hints[at]) {
                return 0;
            }
        }
    }
    for (; at < OMEGA; at++) {
        if (hints[at] != 0) {
            return 0;
        }
    }
    return 1;
}

#endif
