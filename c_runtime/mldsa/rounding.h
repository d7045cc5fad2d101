/* High and low bits, hints and norms: section 7.4 of FIPS 204. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MLDSA_ROUNDING_H
#define GALACTICS_MLDSA_ROUNDING_H

#include "ring.h"

enum { ALPHA = 2 * GAMMA2 };

/* r1 of Power2Round, algorithm 35. Requires 0 <= r < q. r0 is r - r1 2^d, in (-2^(d-1), 2^(d-1)].
 */
INLINE uint32_t power2round(uint32_t r)
{
    ASSERT_RANGE(r, 0, Q - 1);
    return (r + (1 << (DROPPED_BITS - 1)) - 1) >> DROPPED_BITS;
}

/* HighBits, algorithm 37: r1 of Decompose, by a product in place of its division. Requires
 * 0 <= r < q. Gives 0 <= r1 < HIGH_VALUES, which is (q - 1) / ALPHA. */
INLINE uint32_t high_bits(uint32_t r)
{
    const uint32_t quotient =
        ((r + GAMMA2 - 1) >> ALPHA_SHIFT) * ALPHA_RECIPROCAL >> RECIPROCAL_BITS;
    ASSERT_RANGE(r, 0, Q - 1);
    return quotient & sign_mask(quotient - HIGH_VALUES);
}

/* LowBits, algorithm 38: r0 of Decompose. Requires 0 <= r < q. Gives |r0| <= GAMMA2. */
INLINE uint32_t low_bits(uint32_t r)
{
    return centre(r - ALPHA * high_bits(r));
}

/* MakeHint, algorithm 39: 1 if adding z changes the high bits of r. Requires 0 <= r < q and
 * |z| < q / 2. */
INLINE uint32_t make_hint(uint32_t z, uint32_t r)
{
    return (0 - (high_bits(r) ^ high_bits(lift(centre(r + z))))) >> 31;
}

/* UseHint, algorithm 40, for a hint of 1. Requires 0 <= r < q, which is public. */
INLINE uint32_t use_hint(uint32_t r)
{
    const uint32_t r1 = high_bits(r);
    if ((int32_t)low_bits(r) > 0) {
        return r1 + 1 == HIGH_VALUES ? 0 : r1 + 1;
    }
    return r1 == 0 ? HIGH_VALUES - 1 : r1 - 1;
}

/* Has its top bit set if |a| >= bound. Requires |a| < q. */
INLINE uint32_t beyond(uint32_t a, uint32_t bound)
{
    ASSERT_RANGE((int32_t)a, -Q, Q);
    return (bound - 1 - a) | (bound - 1 + a);
}

/* 1 if the infinity norm of a is `bound` or more. Requires centred coefficients. */
INLINE uint32_t norm_is_at_least(const poly *a, uint32_t bound)
{
    uint32_t outside = 0;
    for (size_t i = 0; i < N; i++) {
        outside |= beyond(a->at[i], bound);
    }
    return outside >> 31;
}

#endif
