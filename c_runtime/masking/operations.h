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
    add(out, x, y, 64, m);
}

static inline void op_subtract(bit *out, const bit *x, const bit *y, masker *m)
{
    subtract(out, x, y, 64, m);
}

static inline void op_mul32(bit *out, const bit *x, const bit *y, masker *m)
{
    multiply(out, x, 32, y, 32, m);
}

static inline void half_product(bit *out, const bit *x, const bit *y, size_t from, masker *m)
{
    bit whole[128];
    multiply(whole, x, 64, y, 64, m);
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
    add(out, out, part + 32, 64, m);
    op_mul32(part, x, y + 32, m);
    add(out, out, part + 32, 64, m);
    wipe(part, sizeof part);
}

static inline void op_shift_right(bit *out, const bit *x, const bit *amount, masker *m)
{
    const bit within = bit_not(any(amount + 6, 58, m));
    for (size_t b = 0; b < 64; b++) {
        out[b] = bit_and(x[b], within, m);
    }
    for (size_t stage = 0; stage < 6; stage++) {
        for (size_t b = 0, from = (size_t)1 << stage; b < 64; b++, from++) {
            const bit moved = from < 64 ? out[from] : public_bit(0);
            out[b] = bit_xor(out[b], bit_and(bit_xor(out[b], moved), amount[stage], m));
        }
    }
}

/* One of four public words, as a polynomial in the index's two bits. */
static inline void op_pick(bit *out, const bit *index, const uint64_t table[4], masker *m)
{
    const bit terms[3] = {index[0], index[1], bit_and(index[0], index[1], m)};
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
