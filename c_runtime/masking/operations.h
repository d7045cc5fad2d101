/* The operations of an integer program, on masked 64-bit words, with the same results bit for bit.
 * `out` is never an operand. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_OPERATIONS_H
#define GALACTICS_OPERATIONS_H

#include "numbers.h"

/* To the left for a positive amount, and to the right for a negative one. */
static inline void op_shift(bit *out, const bit *x, int amount)
{
    for (int b = 0; b < 64; b++) {
        out[b] = b - amount >= 0 && b - amount < 64 ? x[b - amount] : public_bit(0);
    }
}

static inline void op_add(bit *out, const bit *x, const bit *y, masker *m)
{
    sec_add(out, x, y, 64, m);
}

static inline void op_subtract(bit *out, const bit *x, const bit *y, masker *m)
{
    sec_sub(out, x, y, 64, m);
}

#ifdef ONE_LANE
/* The bits of lane 0, each in a lane of its own. */
static inline bit across_lanes(const bit *x, size_t width)
{
    bit gathered = public_bit(0);
    for (size_t s = 0; s < SHARES; s++) {
        for (size_t b = 0; b < width; b++) {
            gathered.s[s] = value_barrier(gathered.s[s] | (value_barrier(x[b].s[s]) & 1) << b);
        }
    }
    return gathered;
}

/* A signer's trials have one value, in lane 0. So the lanes can hold the bits of x instead, and a
 * carry-save adder takes a whole row of the product in two ANDs. Other lanes get no meaning. */
LOCAL void word_product(bit *out, const bit *x, const bit *y, size_t width, masker *m)
{
    const bit row = across_lanes(x, width);
    bit total = public_bit(0), carries = public_bit(0), carry = public_bit(0);
    for (size_t j = 0; j < width; j++) {
        out[j] = sec_full_add(total, sec_and(row, bit_spread(y[j], 0), m), &carries, m);
        total = bit_shifted(out[j], 1);
    }
    for (size_t b = 0; b < width; b++) {
        out[width + b] = sec_full_add(bit_shifted(total, b), bit_shifted(carries, b), &carry, m);
    }
}
#else
LOCAL void word_product(bit *out, const bit *x, const bit *y, size_t width, masker *m)
{
    sec_mul(out, x, width, y, width, m);
}
#endif

static inline void op_mul32(bit *out, const bit *x, const bit *y, masker *m)
{
    word_product(out, x, y, 32, m);
}

static inline void half_product(bit *out, const bit *x, const bit *y, size_t from, masker *m)
{
    bit whole[128];
    word_product(whole, x, y, 64, m);
    memcpy(out, whole + from, 64 * sizeof(bit));
    wipe(whole, sizeof whole);
}

static inline void op_mul_low(bit *out, const bit *x, const bit *y, masker *m)
{
    half_product(out, x, y, 0, m);
}

static inline void op_mul_high(bit *out, const bit *x, const bit *y, masker *m)
{
    half_product(out, x, y, 64, m);
}

static inline void op_mul_top(bit *out, const bit *x, const bit *y, masker *m)
{
    bit part[96];
    set(part + 64, 32, 0);
    op_mul32(out, x + 32, y + 32, m);
    op_mul32(part, x + 32, y, m);
    sec_add(out, out, part + 32, 64, m);
    op_mul32(part, x, y + 32, m);
    sec_add(out, out, part + 32, 64, m);
    wipe(part, sizeof part);
}

static inline void op_shift_right(bit *out, const bit *x, const bit *amount, masker *m)
{
    const bit within = bit_not(sec_any(amount + 6, 58, m));
    for (size_t b = 0; b < 64; b++) {
        out[b] = sec_and(x[b], within, m);
    }
    for (size_t stage = 0; stage < 6; stage++) {
        for (size_t b = 0, from = (size_t)1 << stage; b < 64; b++, from++) {
            const bit moved = from < 64 ? out[from] : public_bit(0);
            out[b] = bit_xor(out[b], sec_and(bit_xor(out[b], moved), amount[stage], m));
        }
    }
}

/* One of four public words, as a polynomial in the index's two bits. */
static inline void op_pick(bit *out, const bit *index, const uint64_t table[4], masker *m)
{
    const bit terms[3] = {index[0], index[1], sec_and(index[0], index[1], m)};
    const uint64_t weights[3] = {table[0] ^ table[1], table[0] ^ table[2],
                                 table[0] ^ table[1] ^ table[2] ^ table[3]};
    set(out, 64, table[0]);
    for (size_t k = 0; k < 3; k++) {
        for (size_t b = 0; b < 64; b++) {
            out[b] = weights[k] >> b & 1 ? bit_xor(out[b], terms[k]) : out[b];
        }
    }
}

#endif
