/* The gates of gadgets on integers. Each result is hidden from the compiler, so that sums of shares
 * are formed in the order given. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_RESIDUES_H
#define GALACTICS_RESIDUES_H

#include "platform.h"
#include "word.h"

/* `inverse` is floor(2^32 / modulus), rounded up to 1, or 0 for a power of two. Any other modulus
 * leaves the word's top bit free, and is below 2^16 for products. */
typedef struct {
    uint64_t modulus;
    uint64_t inverse;
} ring;

#define RING_OF(m)                                                                                 \
    ((ring){(m), (m) & ((m) - 1)                                                                   \
                     ? (UINT64_C(1) << 32) / (uint64_t)(m) + ((uint64_t)(m) >> 32 != 0)            \
                     : 0})

/* From -modulus <= a < modulus to 0 <= a < modulus. */
INLINE word lifted(word a, ring r)
{
    if (r.inverse == 0) {
        return value_barrier(a & (word)(r.modulus - 1));
    }
    ASSERT_RANGE((word)(a + r.modulus), 0, 2 * r.modulus - 1);
    return value_barrier(a + ((word)r.modulus & value_barrier(0 - (a >> (8 * sizeof a - 1)))));
}

/* By Barrett's method. Unless the modulus is a power of two, it and a are below 2^32. */
INLINE word reduced(word a, ring r)
{
    return lifted(r.inverse ? a - (word)(((a * r.inverse >> 32) + 1) * r.modulus) : a, r);
}

INLINE word ring_add(word a, word b, ring r)
{
    return lifted(a + b - (r.inverse ? (word)r.modulus : 0), r);
}

INLINE word ring_subtract(word a, word b, ring r)
{
    return lifted(a - b, r);
}

INLINE word ring_multiply(word a, word b, ring r)
{
    return reduced(a * b, r);
}

INLINE word ring_negate_if(word a, word negative, ring r)
{
    return lifted((a ^ value_barrier(0 - negative)) + negative, r);
}

#endif
