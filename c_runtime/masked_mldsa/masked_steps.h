/* The masked steps of ML-DSA. A polynomial is a block of summands in [0, q), and nothing here makes
 * anything public. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MASKED_STEPS_H
#define GALACTICS_MASKED_STEPS_H

#include "commitment.h"
#include "masked_shake.h"
#include "masked_shake_four.h"

typedef poly slice;
#include "stored_blocks.h"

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

/* x becomes x + y, or x - y if `negative` is all ones. Requires residues in [0, q), and gives one.
 */
INLINE void accumulate_body(uint32_t *restrict x, const uint32_t *restrict y, uint32_t negative)
{
    for (size_t i = 0; i < N; i++) {
        x[i] = lift(x[i] + ((y[i] ^ negative) - negative) - (Q & ~negative));
    }
}

FOR_EACH_CPU(accumulate, (uint32_t *restrict x, const uint32_t *restrict y, uint32_t negative),
             (x, y, negative))

/* B2A: from planes of Boolean shares of v, to summands of top - v. Requires v and top below q. */
static void convert_downwards(block *x, uint32_t top, masker *m)
{
    b2a_block(x, m);
    for (size_t s = 0; s < SHARES; s++) {
        for (size_t i = 0; i < N; i++) {
            x->s[s].at[i] = lift((s == 0 ? top : 0) - x->s[s].at[i]);
        }
    }
}

/* H(seed || index), on the shares of the seed. */
static void start_masked_stream(shared_shake *sponge, const uint8_t *seed, size_t index)
{
    const uint8_t counter[2] = {(uint8_t)index, (uint8_t)(index >> 8)};
    masked_shake_start(sponge, seed, DIGEST_BYTES, counter, sizeof counter);
}

/* BitUnpack on Boolean shares of a stream, which lie `stride` bytes apart. */
static void masked_unpack_y(block *y, const uint8_t *bytes, size_t stride, masker *m)
{
    for (size_t s = 0; s < SHARES; s++) {
        bit_unpack(&y->s[s], bytes + s * stride, (field){Z_BITS, 0, 1});
    }
    transpose_shares(y);
    convert_downwards(y, GAMMA1, m);
}

static void masked_expand_mask_portable(block *y, size_t count, const uint8_t *rho_second,
                                        size_t kappa, masker *m)
{
    struct {
        shared_shake sponge;
        uint8_t bytes[SHARES * Z_BYTES];
    } w;
    for (size_t j = 0; j < count; j++) {
        start_masked_stream(&w.sponge, rho_second, kappa + j);
        masked_shake_squeeze(&w.sponge, w.bytes, Z_BYTES, m);
        masked_unpack_y(&y[j], w.bytes, Z_BYTES, m);
    }
    wipe(&w, sizeof w);
}

#ifdef GALACTICS_HAS_AVX2
/* Four at a time, but for a single one that is left over. */
static void masked_expand_mask_avx2(block *y, size_t count, const uint8_t *rho_second, size_t kappa,
                                    masker *m)
{
    struct {
        shake_four sponges[SHARES];
        uint8_t bytes[WAYS][SHARES][MASK_BLOCKS * SHAKE_RATE];
    } w;
    size_t j = 0;
    while (count - j > 1) {
        masked_shake_four_start(w.sponges, rho_second, DIGEST_BYTES, kappa + j);
        for (size_t at = 0; at < sizeof **w.bytes; at += SHAKE_RATE) {
            masked_keccak_four(w.sponges, m);
            for (size_t s = 0; s < SHARES; s++) {
                shake_four_copy_out((uint8_t *)w.bytes + s * sizeof **w.bytes + at, sizeof *w.bytes,
                                    &w.sponges[s]);
            }
        }
        for (size_t way = 0; way < WAYS && j < count; way++, j++) {
            masked_unpack_y(&y[j], (const uint8_t *)w.bytes[way], sizeof **w.bytes, m);
        }
    }
    masked_expand_mask_portable(y + j, count - j, rho_second, kappa + j, m);
    wipe(&w, sizeof w);
}
#endif

/* ExpandMask, algorithm 34: `count` polynomials of y, from the shares of rho''. */
static void masked_expand_mask(block *y, size_t count, const uint8_t *rho_second, size_t kappa,
                               masker *m)
{
    FOR_THIS_CPU(masked_expand_mask)(y, count, rho_second, kappa, m);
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
            multiply_row(&out[row].s[s], a, row, transforms, NULL);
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
                (uint32_t)(s == 0 ? less + (modulus & value_barrier(0 - (less >> 63))) : scaled);
        }
        transpose(out->s[s].at);
    }
}

/* HighBits on shares: planes of w1 = round(w * HIGH_VALUES / q) mod HIGH_VALUES, by lemma 6 of
 * Coron, Gerard, Trannoy and Zeitoun. Scaled by 2^HIGH_SHIFT, no w is within 4 of a tie, so 8
 * shares may each be rounded.
 */
static void masked_high_bits(block *w1, const block *w, masker *m)
{
    struct {
        word rows[SHARES * (HIGH_SHIFT + W1_BITS)], random[A2B_HIGH_BITS_RANDOM];
    } t;
    switch_modulus(w1, w, 0, SWITCH_TO((uint64_t)HIGH_VALUES << HIGH_SHIFT),
                   1U << (HIGH_SHIFT - 1));
    for (size_t part = 0; part < PARTS; part++) {
        gather(t.rows, w1, HIGH_SHIFT + W1_BITS, part);
        uniform_words(t.random, A2B_HIGH_BITS_RANDOM, &m->generator);
        A2B_HIGH_BITS(t.rows, t.rows, t.random);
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
        a2b_part(w.value, &w.planes, part, m);
        inside = sec_and(inside, sec_below(w.value, BOOLEAN_BITS, limit, public_bit(0), m), m);
    }
    wipe(&w, sizeof w);
    return every_lane(inside, m);
}

/* From y to z = y + c s1, or from w0 to r0 = w0 - c s2. Returns whether that is within its bound.
 */
static bit masked_response(block *x, const poly *c_hat, block *secret_hat, int is_z, masker *m)
{
    poly pair[2];
    pair[1] = *c_hat;
    for (size_t s = 0; s < SHARES; s++) {
        pair[0] = secret_hat->s[s];
        multiply_ntt(pair, NULL, NULL, 0, pair);
        inverse_ntt(pair);
        FOR_THIS_CPU(accumulate)(x->s[s].at, pair->at, is_z ? 0 : UINT32_MAX);
    }
    wipe(pair, sizeof pair);
    return masked_is_short(x, is_z, m);
}

/* CoeffFromHalfByte, algorithm 15, on the next 256 half bytes of a stream. Plane 0 of `keep` says
 * which count.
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
        w.step[0] = sec_below(w.nibble, 4, NIBBLE_LIMIT, public_bit(0), m);
        set_part(keep, w.step, 1, part);
        for (uint32_t multiple = SMALL_VALUES; multiple < NIBBLE_LIMIT; multiple += SMALL_VALUES) {
            set(w.step, 4, SMALL_VALUES);
            set_if(w.step, 4, 0, sec_below(w.nibble, 4, SMALL_VALUES, public_bit(0), m), m);
            sec_sub(w.nibble, w.nibble, w.step, 4, m);
        }
        set_part(values, w.nibble, 4, part);
    }
    convert_downwards(values, ETA, m);
    wipe(&w, sizeof w);
}

#endif
