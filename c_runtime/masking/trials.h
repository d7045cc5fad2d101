/* The masked Bernoulli trials: the unmasked ones, operation for operation, on the cores that the
 * including file has. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_TRIALS_H
#define GALACTICS_TRIALS_H

#include "operations.h"

/* Whether the first max(q - skipped, 0) of some fresh bits are zero, for q <= most. */
static bit all_zero(const bit *q, uint32_t skipped, uint32_t most, masker *m)
{
    bit zero = public_bit(~(word)0);
    for (uint32_t j = skipped; j < most; j++) {
        const bit unused = sec_below(q, QUOTIENT_BITS, j + 1, public_bit(0), m);
        zero = sec_and(zero, sec_or(unused, random_bit(m), m), m);
    }
    return zero;
}

static bit at_most(const bit x[64], uint64_t limit, masker *m)
{
    return sec_below(x, 64, limit + 1, public_bit(0), m);
}

/* For an x below 2^bits, a rejection is too rare for the cores' last bit. Its probability is then
 * s 2^-shift times a series in s, where s = (x / 2^bits)^power, and each factor is a trial of its
 * own. Returns the result of that for such an x, and `accept` for any other. */
static inline bit near_zero(bit accept, const bit x[64], int power, int bits, int shift,
                            const uint64_t *terms, size_t count, masker *m)
{
    struct {
        bit t[64], s[64], series[64], product[64], uniform[64];
    } w;
    op_shift(w.t, x, 64 - bits);
    memcpy(w.s, w.t, sizeof w.s);
    if (power == 2 && count > 1) {
        op_mul_high(w.s, w.t, w.t, m);
    }
    set(w.series, 64, terms[count - 1]);
    for (size_t k = count - 1; k > 0; k--) {
        op_mul_high(w.product, w.series, w.s, m);
        set(w.series, 64, terms[k - 1]);
        sec_sub(w.series, w.series, w.product, 64, m);
    }
    set_random(w.uniform, 63, m);
    w.uniform[63] = public_bit(0);
    bit reject = sec_sub(NULL, w.uniform, w.series, 64, m);
    for (int k = 0; k < shift; k++) {
        reject = sec_and(reject, random_bit(m), m);
    }
    for (int k = 0; k < power; k++) {
        set_random(w.uniform, (size_t)bits, m);
        reject = sec_and(reject, sec_sub(NULL, w.uniform, x, (size_t)bits, m), m);
    }
    const bit is_near = at_most(x, (UINT64_C(1) << bits) - 1, m);
    wipe(&w, sizeof w);
    return bit_xor(accept, sec_and(bit_xor(accept, bit_not(reject)), is_near, m));
}

static bit exp_trial(const bit x[64], masker *m)
{
    struct {
        bit q[64], mantissa[64], uniform[64];
    } w;
    masked_exp_core(w.mantissa, w.q, x, m);
    set_random(w.uniform, 63, m);
    w.uniform[63] = public_bit(0);
    bit accept = at_most(x, EXP_LIMIT, m);
    accept = sec_and(accept, sec_sub(NULL, w.uniform, w.mantissa, 64, m), m);
    accept = sec_and(accept, all_zero(w.q, 0, EXP_QUOTIENT, m), m);
#ifdef EXP_NEAR_BITS
    accept = near_zero(accept, x, 1, EXP_NEAR_BITS, EXP_NEAR_SHIFT, exp_near,
                       sizeof exp_near / sizeof *exp_near, m);
#endif
    wipe(&w, sizeof w);
    return accept;
}

/* x is signed, and is left as its absolute value. */
static bit sech_trial(bit x[64], masker *m)
{
    struct {
        bit q[64], mantissa[64], uniform[64], scaled[64];
    } w;
    sec_negate_if(x, 64, x[63], m);
    masked_cosh_core(w.mantissa, w.q, x, m);
    set_random(w.uniform, 64, m);
    op_mul_high(w.scaled, w.uniform, w.mantissa, m);
    /* The product must be below 2^63 for q = 0, and below 2^62 otherwise. */
    const bit large = sec_any(w.q, QUOTIENT_BITS, m);
    bit accept = bit_not(sec_or(w.scaled[63], sec_and(w.scaled[62], large, m), m));
    accept = sec_and(accept, at_most(x, COSH_LIMIT, m), m);
    accept = sec_and(accept, all_zero(w.q, 1, COSH_QUOTIENT, m), m);
#ifdef COSH_NEAR_BITS
    accept = near_zero(accept, x, 2, COSH_NEAR_BITS, COSH_NEAR_SHIFT, cosh_near,
                       sizeof cosh_near / sizeof *cosh_near, m);
#endif
    wipe(&w, sizeof w);
    return accept;
}

#endif
