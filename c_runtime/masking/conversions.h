/* Conversions modulo 2^width, as loops over the one-bit gadgets. SPDX-License-Identifier: 0BSD
 *
 * In an arithmetic sharing, share s of bit b is that bit of the s-th summand. */
#ifndef GALACTICS_CONVERSIONS_H
#define GALACTICS_CONVERSIONS_H

#include "numbers.h"

/* Share s of x, as a number that has no other share. */
LOCAL void isolate(bit *out, const bit *x, size_t width, size_t s)
{
    set(out, width, 0);
    for (size_t b = 0; b < width; b++) {
        out[b].s[s] = value_barrier(x[b].s[s]);
    }
}

/* A2B: the summands are added up on Boolean shares. */
LOCAL void a2b(bit *out, const bit *x, bit *scratch, size_t width, masker *m)
{
    isolate(out, x, width, 0);
    for (size_t s = 1; s < SHARES; s++) {
        isolate(scratch, x, width, s);
        sec_add(out, out, scratch, width, m);
    }
}

/* B2A: every summand but the first is a mask, and the first is x less their sum. Overwrites x. */
LOCAL void b2a(bit *out, bit *x, bit *scratch, size_t width, masker *m)
{
    for (size_t s = 1; s < SHARES; s++) {
        for (size_t b = 0; b < width; b++) {
            out[b].s[s] = value_barrier(*fresh(m, 1));
        }
        isolate(scratch, out, width, s);
        sec_sub(x, x, scratch, width, m);
    }
    for (size_t b = 0; b < width; b++) {
        out[b].s[0] = recombine(x[b], m);
    }
}

#endif
