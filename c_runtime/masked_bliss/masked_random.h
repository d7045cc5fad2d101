/* The masked Gaussian sampler and the masked trials. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MASKED_RANDOM_H
#define GALACTICS_MASKED_RANDOM_H

#include "masked_params.h"
#include "masked_values.h"

/* One candidate in each lane, as the unmasked sampler draws it. Returns which to keep.
 *
 * exp(-x / 2 sigma^2) is the product of a constant for each bit that is set in x. A trial for each
 * bit costs far fewer ANDs than the polynomial does. */
static bit candidates(bit magnitude[SIGNED_BITS], bit *negative, masker *m)
{
    struct {
        bit low[TAIL_LOW_BITS], high[63], other[SIGNED_BITS + 1], x[2 * SIGNED_BITS + 1];
    } w;
    bit *row = magnitude + OFFSET_BITS;
    set(magnitude, SIGNED_BITS, 0);
    set_random(magnitude, OFFSET_BITS, m);
    set_random(w.low, TAIL_LOW_BITS, m);
    set_random(w.high, 63, m);
    for (size_t j = 0; j < ROWS; j++) {
        const bit none = public_bit(0);
        bit beyond =
            tails[j][1] ? below_constant(w.low, TAIL_LOW_BITS, tails[j][1], none, m) : none;
        beyond = below_constant(w.high, 63, tails[j][0], beyond, m);
        for (size_t b = 0; b < ROW_BITS; b++) { /* steps the row from j to j + 1 */
            row[b] = (j ^ (j + 1)) >> b & 1 ? bit_xor(row[b], beyond) : row[b];
        }
    }
    /* x = offset * (offset + 2 k row). */
    memcpy(w.other, magnitude, OFFSET_BITS * sizeof(bit));
    w.other[OFFSET_BITS] = public_bit(0);
    memcpy(w.other + OFFSET_BITS + 1, row, ROW_BITS * sizeof(bit));
    multiply(w.x, w.other, OFFSET_BITS + 1 + ROW_BITS, magnitude, OFFSET_BITS, m);

    *negative = random_bit(m);
    bit keep = bit_or(any(magnitude, OFFSET_BITS + ROW_BITS, m), bit_not(*negative), m);
    for (size_t b = 0; b < FACTORS; b++) {
        set_random(w.high, FACTOR_BITS, m);
        const bit passes = below_constant(w.high, FACTOR_BITS, factors[b], public_bit(0), m);
        keep = bit_and(keep, bit_or(passes, bit_not(w.x[b]), m), m);
    }
    wipe(&w, sizeof w);
    return keep;
}

static void masked_gaussian(sum *integers, sum *residues, size_t count, masker *m)
{
    struct {
        bit magnitude[SIGNED_BITS], negative;
        converted values;
    } w;
    for (size_t done = 0; done < count;) {
        /* Candidates are independent, so which were rejected says nothing about the others. */
        const word keep = reveal(candidates(w.magnitude, &w.negative, m), m);
        convert(&w.values, w.magnitude, w.negative, m);
        for (size_t lane = 0; lane < LANES && done < count; lane++) {
            if (keep >> lane & 1) {
                integers[done] = from_lane(w.values.integer, 32, lane);
                residues[done++] = from_lane(w.values.residue, WIDE_BITS, lane);
            }
        }
    }
    wipe(&w, sizeof w);
}

/* Whether the first max(q - skipped, 0) of some fresh bits are zero, for q <= most. */
static bit all_zero(const bit *q, uint32_t skipped, uint32_t most, masker *m)
{
    bit zero = public_bit(~(word)0);
    for (uint32_t j = skipped; j < most; j++) {
        const bit unused = below_constant(q, QUOTIENT_BITS, j + 1, public_bit(0), m);
        zero = bit_and(zero, bit_or(unused, random_bit(m), m), m);
    }
    return zero;
}

/* Each is the unmasked trial, operation for operation, on a 32-bit argument. */
static bit masked_bernoulli_exp(sum argument, masker *m)
{
    struct {
        bit x[64], q[64], mantissa[64], uniform[64];
    } w;
    set(w.x, 64, 0);
    to_bits(w.x, &argument, 1, m);
    masked_exp_core(w.mantissa, w.q, w.x, m);
    set_random(w.uniform, 63, m);
    w.uniform[63] = public_bit(0);
    bit accept = below_constant(w.x, 32, EXP_LIMIT + 1, public_bit(0), m);
    accept = bit_and(accept, subtract(NULL, w.uniform, w.mantissa, 64, m), m);
    accept = bit_and(accept, all_zero(w.q, 0, EXP_QUOTIENT, m), m);
    wipe(&w, sizeof w);
    return accept;
}

static bit masked_bernoulli_sech(sum argument, masker *m)
{
    struct {
        bit x[64], q[64], mantissa[64], uniform[64], scaled[64];
    } w;
    set(w.x, 64, 0);
    to_bits(w.x, &argument, 1, m);
    negate_if(w.x, 32, w.x[31], m);
    masked_cosh_core(w.mantissa, w.q, w.x, m);
    set_random(w.uniform, 64, m);
    op_mul_high(w.scaled, w.uniform, w.mantissa, m);
    /* The product must be below 2^63 for q = 0, and below 2^62 otherwise. */
    const bit over = bit_or(w.scaled[63], bit_and(w.scaled[62], any(w.q, QUOTIENT_BITS, m), m), m);
    bit accept = below_constant(w.x, 32, COSH_LIMIT + 1, public_bit(0), m);
    accept = bit_and(accept, bit_not(over), m);
    accept = bit_and(accept, all_zero(w.q, 1, COSH_QUOTIENT, m), m);
    wipe(&w, sizeof w);
    return accept;
}

#endif
