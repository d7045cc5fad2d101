/* The masked Gaussian sampler, for the table and the factors that the including file has.
 * SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_SAMPLER_H
#define GALACTICS_SAMPLER_H

#include "numbers.h"

enum { MAGNITUDE_BITS = OFFSET_BITS + ROW_BITS };

/* One candidate in each lane, as the unmasked sampler draws it. Returns which to keep.
 *
 * exp(-x / 2 sigma^2) is the product of a constant for each bit that is set in x. A trial for each
 * bit costs far fewer ANDs than the polynomial does. */
static bit candidates(bit magnitude[MAGNITUDE_BITS], bit *negative, masker *m)
{
    struct {
        bit low[TAIL_LOW_BITS], high[63], other[MAGNITUDE_BITS + 1], x[2 * MAGNITUDE_BITS + 1];
    } w;
    bit *row = magnitude + OFFSET_BITS;
    set(row, ROW_BITS, 0);
    set_random(magnitude, OFFSET_BITS, m);
    set_random(w.low, TAIL_LOW_BITS, m);
    set_random(w.high, 63, m);
    for (size_t j = 0; j < ROWS; j++) {
        const bit none = public_bit(0);
        bit beyond = tails[j][1] ? sec_below(w.low, TAIL_LOW_BITS, tails[j][1], none, m) : none;
        beyond = sec_below(w.high, 63, tails[j][0], beyond, m);
        for (size_t b = 0; b < ROW_BITS; b++) { /* steps the row from j to j + 1 */
            row[b] = (j ^ (j + 1)) >> b & 1 ? bit_xor(row[b], beyond) : row[b];
        }
    }
    /* x = offset * (offset + 2 k row). */
    memcpy(w.other, magnitude, MAGNITUDE_BITS * sizeof(bit));
    w.other[OFFSET_BITS] = public_bit(0);
    memcpy(w.other + OFFSET_BITS + 1, row, ROW_BITS * sizeof(bit));
    sec_mul(w.x, w.other, MAGNITUDE_BITS + 1, magnitude, OFFSET_BITS, m);

    *negative = random_bit(m);
    bit keep = sec_or(sec_any(magnitude, MAGNITUDE_BITS, m), bit_not(*negative), m);
    for (size_t b = 0; b < FACTORS; b++) {
        set_random(w.high, FACTOR_BITS, m);
        const bit passes = sec_below(w.high, FACTOR_BITS, factors[b], public_bit(0), m);
        keep = sec_and(keep, sec_or(passes, bit_not(w.x[b]), m), m);
    }
    wipe(&w, sizeof w);
    return keep;
}

#endif
