/* The linear steps of masked ML-DSA, in which shares never meet. A polynomial is a block of
 * summands in [0, q). The including file has `block`. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_SHARE_BY_SHARE_H
#define GALACTICS_SHARE_BY_SHARE_H

#include "commitment.h"
#include "separation.h"

INLINE void accumulate_body(uint32_t *restrict x, const uint32_t *restrict y, uint32_t negative)
{
    for (size_t i = 0; i < N; i++) {
        x[i] = lift(x[i] + ((y[i] ^ negative) - negative) - (Q & ~negative));
    }
}

FOR_EACH_CPU(accumulate, (uint32_t *restrict x, const uint32_t *restrict y, uint32_t negative),
             (x, y, negative))

/* x becomes x + y, or x - y if `negative` is all ones. Requires residues in [0, q), and gives one.
 */
ONE_SHARE void accumulate(poly *x, const poly *y, uint32_t negative)
{
    FOR_THIS_CPU(accumulate)(x->at, y->at, negative);
}

ONE_SHARE void copy_share(void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
}

/* Copies a string whose shares are some bytes apart. */
LOCAL void copy_shares(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride,
                       size_t size)
{
    for (size_t s = 0; s < SHARES; s++) {
        copy_share(to + s * to_stride, from + s * from_stride, size);
        separate();
    }
}

ONE_SHARE void ntt_of_share(poly *out, const poly *in)
{
    ntt(out, in);
}

ONE_SHARE void inverse_ntt_of_share(poly *x)
{
    inverse_ntt(x);
}

ONE_SHARE void add_terms_to_share(poly *w_hat, const entry_stream *entry, const poly *v_hat)
{
    add_entry_terms(w_hat, entry, v_hat);
}

/* `out` may be `in`. */
LOCAL void masked_ntt(block *out, const block *in)
{
    for (size_t s = 0; s < SHARES; s++) {
        ntt_of_share(&out->s[s], &in->s[s]);
        separate();
    }
}

LOCAL void masked_inverse_ntt(block *x)
{
    for (size_t s = 0; s < SHARES; s++) {
        inverse_ntt_of_share(&x->s[s]);
        separate();
    }
}

/* w_hat gains one entry of A times v_hat. The entry is drawn once, for all the shares. */
APART void masked_add_entry_product(block *w_hat, const uint8_t rho[SEED_BYTES], size_t row,
                                    size_t column, const block *v_hat)
{
    entry_stream entry;
    start_entry(&entry, rho, row, column);
    while (advance_entry(&entry)) {
        for (size_t s = 0; s < SHARES; s++) {
            add_terms_to_share(&w_hat->s[s], &entry, &v_hat->s[s]);
            separate();
        }
    }
}

/* From w to w0 = w - ALPHA w1. w1 is public, so the first share takes it. */
ONE_SHARE void subtract_high_bits(poly *restrict w, const uint8_t *restrict w1)
{
    for (size_t i = 0; i < N; i++) {
        w->at[i] = lift(w->at[i] - ALPHA * (uint32_t)w1[i]);
    }
}

/* x becomes x + c s, or x - c s. pair[1] is NTT(c), and pair[0] is scratch. */
ONE_SHARE void add_challenge_to_share(poly *x, const poly *s_hat, poly pair[2], uint32_t negative)
{
    memcpy(pair, s_hat, sizeof *pair);
    multiply_ntt(pair, NULL, NULL, 0, pair);
    inverse_ntt(pair);
    FOR_THIS_CPU(accumulate)(x->at, pair->at, negative);
    wipe(pair, sizeof *pair); /* the next share must not overwrite this one */
}

/* From y to z = y + c s1, or from w0 to r0 = w0 - c s2. */
APART void masked_response(block *x, const block *s_hat, poly pair[2], int is_z)
{
    for (size_t s = 0; s < SHARES; s++) {
        add_challenge_to_share(&x->s[s], &s_hat->s[s], pair, is_z ? 0 : UINT32_MAX);
        separate();
    }
}

/* A change from the modulus q to another, at most 2^32, in which each summand is rounded on its
 * own. The sum is then off by at most half the number of shares, and a little more downwards.
 * `before` is added to the value first, and `after` last. */
typedef struct {
    uint32_t before, after;
    uint64_t modulus, factor;
} modulus_switch;

#define SWITCH_TO(modulus, before, after)                                                          \
    ((modulus_switch){before, after, modulus, ((uint64_t)(modulus) << 32) / Q})

/* HighBits is w1 = round(w * HIGH_VALUES / q) mod HIGH_VALUES, by lemma 6 of Coron, Gerard, Trannoy
 * and Zeitoun. Scaled by 2^HIGH_SHIFT, no w is within 4 of a tie, so 8 shares may each be rounded.
 */
#define FOR_HIGH_BITS SWITCH_TO((uint64_t)HIGH_VALUES << HIGH_SHIFT, 0, 1U << (HIGH_SHIFT - 1))

/* |x| < gamma - BETA is 0 <= x + bound - 1 < 2 bound - 1, for that bound. Modulo 2^BOOLEAN_BITS,
 * neighbouring values are more than 2 BOUND_SLACK apart, so rounding the shares takes none of them
 * across the limit, which is Z_LIMIT or R0_LIMIT. */
#define FOR_THE_BOUND(is_z)                                                                        \
    SWITCH_TO(UINT64_C(1) << BOOLEAN_BITS, ((is_z) ? GAMMA1 : GAMMA2) - BETA - 1, BOUND_SLACK)

/* Requires 0 <= summand < q. Gives one below the new modulus. */
INLINE uint32_t switched(uint32_t summand, size_t s, modulus_switch to)
{
    const uint32_t value = s == 0 ? lift(summand + to.before - Q) : summand;
    const uint64_t scaled = (value * to.factor + (UINT64_C(1) << 31)) >> 32;
    const uint64_t less = scaled + to.after - to.modulus;
    return s == 0 ? (uint32_t)less + ((uint32_t)to.modulus & opaque((uint32_t)(less >> 32)))
                  : (uint32_t)scaled;
}

#endif
