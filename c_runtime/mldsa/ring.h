/* Polynomials modulo X^256 + 1 and q, and their NTT: section 7.5 of FIPS 204. A coefficient is a
 * 32-bit word, read as signed where it may be negative, so that nothing here can overflow.
 * SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MLDSA_RING_H
#define GALACTICS_MLDSA_RING_H

#include "params.h"
#include "platform.h"

typedef struct {
    uint32_t at[N] ALIGNED;
} poly;

/* Each of the eight layers adds less than 5q / 4 to a coefficient. */
enum { NTT_BOUND = 11 * Q };

/* In a debug build, checks that least <= coefficient <= most. */
INLINE void assert_coefficients(const poly *a, int32_t least, int32_t most)
{
#ifdef GALACTICS_DEBUG
    for (size_t i = 0; i < N; i++) {
        ASSERT_RANGE((int32_t)a->at[i], least, most);
    }
#endif
    (void)a, (void)least, (void)most;
}

INLINE uint32_t sign_mask(uint32_t a)
{
    return 0 - (a >> 31);
}

/* a mod q. Requires -q <= a < q. Gives 0 <= a < q. */
INLINE uint32_t lift(uint32_t a)
{
    ASSERT_RANGE((int32_t)a, -Q, Q - 1);
    return a + (Q & sign_mask(a));
}

/* The standard's a mod+- q. Requires -q / 2 < a < 3q / 2. Gives |a| < q / 2. */
INLINE uint32_t centre(uint32_t a)
{
    ASSERT_RANGE((int32_t)a, -(Q / 2), Q + Q / 2);
    return a - (Q & sign_mask((Q >> 1) - a));
}

/* a mod q. Requires -q <= a < 2q. Gives 0 <= a < q. */
INLINE uint32_t reduce_near(uint32_t a)
{
    const uint32_t lower = a - (Q & opaque(sign_mask(Q - 1 - a)));
    ASSERT_RANGE((int32_t)a, -Q, 2 * Q - 1);
    return lower + (Q & opaque(sign_mask(lower)));
}

INLINE uint32_t high_word(uint32_t a, uint32_t b)
{
    return (uint32_t)((uint64_t)((int64_t)(int32_t)a * (int32_t)b) >> 32);
}

/* Shoup's multiplication by root[0], where root[1] is that times 2^32 / q. Takes any a. Gives a
 * residue between -q / 4 and 5q / 4. */
INLINE uint32_t times_root(uint32_t a, const int32_t root[2])
{
    return a * (uint32_t)root[0] - high_word(a, (uint32_t)root[1]) * Q;
}

/* MontgomeryReduce, algorithm 49: a / 2^32 mod q. Gives a size of at most |a| / 2^32 + q / 2. */
INLINE uint32_t montgomery_reduce(uint64_t a)
{
    return (uint32_t)(a >> 32) - high_word((uint32_t)a * Q_INVERSE, Q);
}

INLINE uint64_t signed_product(uint32_t a, uint32_t b)
{
    return (uint64_t)((int64_t)(int32_t)a * (int32_t)b);
}

static inline void ntt_portable(poly *out, const poly *in)
{
    for (size_t len = N / 2, first = 1; len > 0; len >>= 1, first <<= 1, in = out) {
        for (size_t start = 0, m = first; m < 2 * first; start += 2 * len, m++) {
            for (size_t j = start; j < start + len; j++) {
                const uint32_t a = in->at[j], t = times_root(in->at[j + len], forward_roots[m]);
                out->at[j] = a + t;
                out->at[j + len] = a - t;
            }
        }
    }
}

/* Sums start below 2^23 and double in each layer, so eight layers fit without a reduction. */
static inline void inverse_ntt_portable(poly *a)
{
    for (size_t len = 1, first = N / 2; len < N; len <<= 1, first >>= 1) {
        for (size_t start = 0, m = first; m < 2 * first; start += 2 * len, m++) {
            for (size_t j = start; j < start + len; j++) {
                const uint32_t x = a->at[j], y = a->at[j + len];
                a->at[j] = x + y;
                a->at[j + len] = times_root(x - y, inverse_roots[m]);
            }
        }
    }
    for (size_t i = 0; i < N; i++) {
        a->at[i] = reduce_near(times_root(a->at[i], inverse_roots[0]));
    }
}

static inline void multiply_ntt_portable(poly *out, const poly *a, const poly *b, size_t count,
                                         const poly *pair)
{
    for (size_t i = 0; i < N; i++) {
        uint64_t total = pair ? signed_product(pair[0].at[i], pair[1].at[i]) : 0;
        for (size_t j = 0; j < count; j++) {
            total += signed_product(a[j].at[i], b[j].at[i]);
        }
        out->at[i] = montgomery_reduce(total);
    }
}

#ifdef GALACTICS_HAS_AVX2
#include "ring_avx2.h"
#endif

static inline void checked_ntt(poly *out, const poly *in)
{
    assert_coefficients(in, -Q, Q);
    FOR_THIS_CPU(ntt)(out, in);
    assert_coefficients(out, -NTT_BOUND, NTT_BOUND);
}

static inline void checked_inverse_ntt(poly *a)
{
    assert_coefficients(a, -Q, Q);
    FOR_THIS_CPU(inverse_ntt)(a);
    assert_coefficients(a, 0, Q - 1);
}

/* NTT, algorithm 41. Requires |in| <= q. Gives |out| <= NTT_BOUND. `out` may be `in`. */
SHARED(ntt, checked_ntt, (poly * out, const poly *in), (out, in))

/* NTT^-1, algorithm 42, times the 2^32 that `multiply_ntt` takes off. Requires |a| <= q. Gives
 * 0 <= a < q. */
SHARED(inverse_ntt, checked_inverse_ntt, (poly * a), (a))

/* MultiplyNTT and AddNTT, algorithms 45 and 44: the sum of a[j] b[j] for j < count, and of
 * pair[0] pair[1] unless that is NULL, over 2^32. Requires a count of 0 or L, 0 <= a < q, and the
 * others within NTT_BOUND. Gives |out| < q. */
SHARED(multiply_ntt, FOR_THIS_CPU(multiply_ntt),
       (poly * out, const poly *a, const poly *b, size_t count, const poly *pair),
       (out, a, b, count, pair))

#endif
