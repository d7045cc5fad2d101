/* The masked steps of ML-DSA. A polynomial is a block of summands in [0, q), and nothing here makes
 * anything public. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MASKED_STEPS_H
#define GALACTICS_MASKED_STEPS_H

#include "masked_shake.h"
#include "steps.h"

typedef poly slice;
#include "stored_shares.h"

/* The public part of a masked key is rho, tr and t0. */
enum { MASKED_TR_AT = PUBLIC_AT + SEED_BYTES, MASKED_T0_AT = MASKED_TR_AT + DIGEST_BYTES };

/* The masks' key is not the seed itself, which in key generation can also be the key's. `use` has
 * five letters. */
static void start_masks(masker *m, const char *use, const uint8_t seed[SEED_BYTES])
{
    uint8_t key[CHACHA_KEY_BYTES];
    shake_pair(key, sizeof key, (const uint8_t *)use, 5, seed, SEED_BYTES);
    masker_init(m, key);
    wipe(key, sizeof key);
}

/* x becomes x + y, or x - y. */
INLINE void accumulate_body(uint32_t *restrict x, const uint32_t *restrict y, uint32_t negative)
{
    for (size_t i = 0; i < N; i++) {
        x[i] = lift(x[i] + ((y[i] ^ negative) - negative) - (Q & ~negative));
    }
}

DISPATCHED(accumulate, accumulate_body,
           (uint32_t *restrict x, const uint32_t *restrict y, uint32_t negative), (x, y, negative))

/* From planes of Boolean shares of v, to summands of top - v. */
static void convert_downwards(block *x, uint32_t top, masker *m)
{
    block_to_arithmetic(x, m);
    for (size_t s = 0; s < SHARES; s++) {
        for (size_t i = 0; i < N; i++) {
            x->s[s].at[i] = lift((s == 0 ? top : 0) - x->s[s].at[i]);
        }
    }
}

static void start_stream(shared_shake *sponge, const uint8_t *seed, size_t index)
{
    const uint8_t counter[2] = {(uint8_t)index, (uint8_t)(index >> 8)};
    masked_shake_start(sponge, seed, DIGEST_BYTES, counter, sizeof counter);
}

/* One polynomial of y, from the shares of rho''. */
static void masked_expand_mask(block *y, const uint8_t *seed, size_t index, masker *m)
{
    struct {
        shared_shake sponge;
        uint8_t bytes[SHARES * Z_BYTES];
    } w;
    start_stream(&w.sponge, seed, index);
    masked_shake_squeeze(&w.sponge, w.bytes, Z_BYTES, m);
    for (size_t s = 0; s < SHARES; s++) {
        UNPACK(y->s[s].at, w.bytes + s * Z_BYTES, N, (field){Z_BITS, 0, 1});
    }
    transpose_shares(y);
    convert_downwards(y, GAMMA1, m);
    wipe(&w, sizeof w);
}

/* out = A x, share by share. */
static void masked_matrix_product(block out[K], const matrix *a, block x[L])
{
    poly transforms[L];
    for (size_t s = 0; s < SHARES; s++) {
        for (size_t j = 0; j < L; j++) {
            ntt(&transforms[j], &x[j].s[s]);
        }
        for (size_t row = 0; row < K; row++) {
            product(&out[row].s[s], a->at + row * L, transforms, L);
        }
    }
    wipe(transforms, sizeof transforms);
}

#define SWITCH_TO(modulus) (modulus), ((modulus) << 32) / Q

/* Rounds each summand of x + before times modulus / q, and adds `after`. The sum is then off by at
 * most half the number of shares, and a little more downwards. The result is in planes. */
INLINE void switch_modulus(block *out, const block *x, uint32_t before, uint64_t modulus,
                           uint64_t factor, uint32_t after)
{
    for (size_t s = 0; s < SHARES; s++) {
        for (size_t i = 0; i < N; i++) {
            const uint32_t value = s == 0 ? lift(x->s[s].at[i] + before - Q) : x->s[s].at[i];
            const uint64_t scaled = (value * factor + (UINT64_C(1) << 31)) >> 32;
            const uint64_t less = scaled + after - modulus;
            out->s[s].at[i] =
                (uint32_t)(s == 0 ? less + (modulus & sealed(0 - (less >> 63))) : scaled);
        }
        transpose(out->s[s].at);
    }
}

/* Planes of w1 = round(w * HIGH_VALUES / q) mod HIGH_VALUES, by lemma 6 of Coron, Gerard, Trannoy
 * and Zeitoun. Scaled by 2^HIGH_SHIFT, no w is within 4 of a tie, so 8 shares may each be rounded.
 */
static void masked_high_bits(block *w1, const block *w, masker *m)
{
    struct {
        word rows[SHARES * (HIGH_SHIFT + W1_BITS)], random[TO_HIGH_BITS_RANDOM];
    } t;
    switch_modulus(w1, w, 0, SWITCH_TO((uint64_t)HIGH_VALUES << HIGH_SHIFT),
                   1U << (HIGH_SHIFT - 1));
    for (size_t part = 0; part < PARTS; part++) {
        gather(t.rows, w1, HIGH_SHIFT + W1_BITS, part);
        uniform_words(t.random, TO_HIGH_BITS_RANDOM, &m->generator);
        TO_HIGH_BITS(t.rows, t.rows, t.random);
        scatter(w1, t.rows, W1_BITS, part);
    }
    wipe(&t, sizeof t);
}

/* Whether every |coefficient| is below gamma - BETA, in lane 0, for GAMMA1 or GAMMA2.
 *
 * That is 0 <= x + bound - 1 < 2 bound - 1. Modulo 2^BOOLEAN_BITS, neighbouring values are more
 * than 2 BOUND_SLACK apart, so rounding the shares takes none of them across a limit. */
static bit masked_is_short(const block *x, int is_z, masker *m)
{
    struct {
        block planes;
        bit value[BOOLEAN_BITS];
    } w;
    bit inside = public_bit(~(word)0);
    const uint32_t bound = (is_z ? GAMMA1 : GAMMA2) - BETA, limit = is_z ? Z_LIMIT : R0_LIMIT;
    switch_modulus(&w.planes, x, bound - 1, SWITCH_TO(UINT64_C(1) << BOOLEAN_BITS), BOUND_SLACK);
    for (size_t part = 0; part < PARTS; part++) {
        part_to_boolean(w.value, &w.planes, part, m);
        inside = bit_and(inside, below_constant(w.value, BOOLEAN_BITS, limit, public_bit(0), m), m);
    }
    wipe(&w, sizeof w);
    return every_lane(inside, m);
}

/* From y to z = y + c s1, or from w0 to r0 = w0 - c s2. Returns whether that is within its bound.
 */
static bit masked_response(block *x, const poly *c, block *secret_hat, int is_z, masker *m)
{
    poly term;
    for (size_t s = 0; s < SHARES; s++) {
        product(&term, c, &secret_hat->s[s], 1);
        accumulate(x->s[s].at, term.at, is_z ? 0 : UINT32_MAX);
    }
    wipe(&term, sizeof term);
    return masked_is_short(x, is_z, m);
}

/* The next 256 nibbles of a stream, as candidates for s1 or s2. Plane 0 of `keep` says which count.
 */
static void masked_small_candidates(block *values, block *keep, shared_shake *sponge, masker *m)
{
    struct {
        uint8_t bytes[SHARES * (N / 2)];
        bit nibble[4], step[4];
    } w;
    masked_shake_squeeze(sponge, w.bytes, N / 2, m);
    for (size_t s = 0; s < SHARES; s++) {
        UNPACK(values->s[s].at, w.bytes + s * (N / 2), N, (field){4, 0, 1});
    }
    transpose_shares(values);
    for (size_t part = 0; part < PARTS; part++) {
        get_part(w.nibble, values, 4, part);
        w.step[0] = below_constant(w.nibble, 4, NIBBLE_LIMIT, public_bit(0), m);
        set_part(keep, w.step, 1, part);
        for (uint32_t multiple = SMALL_VALUES; multiple < NIBBLE_LIMIT; multiple += SMALL_VALUES) {
            set(w.step, 4, SMALL_VALUES);
            set_if(w.step, 4, 0, below_constant(w.nibble, 4, SMALL_VALUES, public_bit(0), m), m);
            subtract(w.nibble, w.nibble, w.step, 4, m);
        }
        set_part(values, w.nibble, 4, part);
    }
    convert_downwards(values, ETA, m);
    wipe(&w, sizeof w);
}

#endif
