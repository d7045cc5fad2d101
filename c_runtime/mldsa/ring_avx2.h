/* The loops of ring.h with AVX2, with the same results. SPDX-License-Identifier: 0BSD */
VECTOR_INLINE __m256i load_eight(const void *p)
{
    return _mm256_loadu_si256((const __m256i *)p);
}

VECTOR_INLINE void store_eight(void *p, __m256i a)
{
    _mm256_storeu_si256((__m256i *)p, a);
}

VECTOR_INLINE __m256i odd_lanes(__m256i a)
{
    return _mm256_shuffle_epi32(a, 0xf5);
}

VECTOR_INLINE __m256i high_words(__m256i even, __m256i odd)
{
    return _mm256_blend_epi32(odd_lanes(even), odd, 0xaa);
}

/* gcc would replace a product by the constant with a slower chain of shifts. */
VECTOR_INLINE __m256i opaque_q(void)
{
    __m256i q = _mm256_set1_epi32(Q);
    __asm__("" : "+x"(q));
    return q;
}

/* A root in each lane, and those times 2^32 / q, with the odd lanes' once more in the even ones. */
typedef struct {
    __m256i roots, scaled, scaled_odd;
} eight_roots;

VECTOR_INLINE eight_roots one_root(const int32_t root[2])
{
    const __m256i scaled = _mm256_set1_epi32(root[1]);
    return (eight_roots){_mm256_set1_epi32(root[0]), scaled, scaled};
}

/* The scaled roots come first in the table, so that a load from one word on stays within it. */
VECTOR_INLINE eight_roots lane_roots(const int32_t table[16])
{
    return (eight_roots){load_eight(table + 8), load_eight(table), load_eight(table + 1)};
}

VECTOR_INLINE __m256i times_roots(__m256i a, eight_roots r)
{
    const __m256i even = _mm256_mul_epi32(a, r.scaled);
    const __m256i odd = _mm256_mul_epi32(odd_lanes(a), r.scaled_odd);
    const __m256i multiple = _mm256_mullo_epi32(high_words(even, odd), opaque_q());
    return _mm256_sub_epi32(_mm256_mullo_epi32(a, r.roots), multiple);
}

/* Cooley and Tukey's butterfly. */
VECTOR_INLINE void forward_butterfly(__m256i *a, __m256i *b, eight_roots r)
{
    const __m256i t = times_roots(*b, r);
    *b = _mm256_sub_epi32(*a, t);
    *a = _mm256_add_epi32(*a, t);
}

/* Gentleman and Sande's. */
VECTOR_INLINE void inverse_butterfly(__m256i *a, __m256i *b, eight_roots r)
{
    const __m256i difference = _mm256_sub_epi32(*a, *b);
    *a = _mm256_add_epi32(*a, *b);
    *b = times_roots(difference, r);
}

/* In the last three layers both ends of a butterfly lie in one vector. These exchanges between two
 * vectors part them: step 0 for a distance of 4, then step 1 for 2, and then step 2 for 1. */
VECTOR_INLINE void part_lanes(__m256i *pair, int step)
{
    const __m256i a = pair[0], b = pair[1];
    if (step == 0) {
        pair[0] = _mm256_permute2x128_si256(a, b, 0x20);
        pair[1] = _mm256_permute2x128_si256(a, b, 0x31);
    } else if (step == 1) {
        pair[0] = _mm256_unpacklo_epi64(a, b);
        pair[1] = _mm256_unpackhi_epi64(a, b);
    } else {
        pair[0] = (__m256i)_mm256_shuffle_ps((__m256)a, (__m256)b, 0x88);
        pair[1] = (__m256i)_mm256_shuffle_ps((__m256)a, (__m256)b, 0xdd);
    }
}

/* Undoes a step. The first two are their own inverses. */
VECTOR_INLINE void join_lanes(__m256i *pair, int step)
{
    const __m256i a = pair[0], b = pair[1];
    if (step < 2) {
        part_lanes(pair, step);
    } else {
        pair[0] = _mm256_unpacklo_epi32(a, b);
        pair[1] = _mm256_unpackhi_epi32(a, b);
    }
}

/* One layer on `count` vectors, whose butterflies are `len` vectors apart, from root m on. `len` is
 * a power of two, so that even an unoptimised build has no division. */
VECTOR_INLINE void layer(__m256i *v, size_t count, size_t len, size_t m, int is_inverse)
{
    UNROLL
    for (size_t k = 0; k < count / 2; k++) {
        const size_t group = k >> __builtin_ctz((unsigned)len);
        __m256i *a = v + k + group * len;
        if (is_inverse) {
            inverse_butterfly(a, a + len, one_root(inverse_roots[m + group]));
        } else {
            forward_butterfly(a, a + len, one_root(forward_roots[m + group]));
        }
    }
}

/* Two layers across the polynomial, and then six on each quarter of it, which stays in registers.
 */
VECTOR void ntt_avx2(poly *out, const poly *in)
{
    __m256i v[8];
    for (size_t i = 0; i < N / 4; i += 8) {
        UNROLL
        for (size_t k = 0; k < 4; k++) {
            v[k] = load_eight(in->at + N / 4 * k + i);
        }
        layer(v, 4, 2, 1, 0);
        layer(v, 4, 1, 2, 0);
        UNROLL
        for (size_t k = 0; k < 4; k++) {
            store_eight(out->at + N / 4 * k + i, v[k]);
        }
    }
    for (size_t quarter = 0; quarter < 4; quarter++) {
        UNROLL
        for (size_t k = 0; k < 8; k++) {
            v[k] = load_eight(out->at + N / 4 * quarter + 8 * k);
        }
        layer(v, 8, 4, 4 + quarter, 0);
        layer(v, 8, 2, 8 + 2 * quarter, 0);
        layer(v, 8, 1, 16 + 4 * quarter, 0);
        UNROLL
        for (int step = 0; step < 3; step++) {
            UNROLL
            for (size_t k = 0; k < 4; k++) {
                part_lanes(v + 2 * k, step);
                forward_butterfly(v + 2 * k, v + 2 * k + 1,
                                  lane_roots(forward_lanes[4 * quarter + k][step]));
            }
        }
        UNROLL
        for (size_t k = 0; k < 8; k += 2) {
            join_lanes(v + k, 2);
            join_lanes(v + k, 1);
            join_lanes(v + k, 0);
            store_eight(out->at + N / 4 * quarter + 8 * k, v[k]);
            store_eight(out->at + N / 4 * quarter + 8 * k + 8, v[k + 1]);
        }
    }
}

VECTOR void inverse_ntt_avx2(poly *a)
{
    const __m256i q = _mm256_set1_epi32(Q);
    __m256i v[8];
    for (size_t quarter = 0; quarter < 4; quarter++) {
        UNROLL
        for (size_t k = 0; k < 8; k += 2) {
            v[k] = load_eight(a->at + N / 4 * quarter + 8 * k);
            v[k + 1] = load_eight(a->at + N / 4 * quarter + 8 * k + 8);
            part_lanes(v + k, 0);
            part_lanes(v + k, 1);
            part_lanes(v + k, 2);
        }
        UNROLL
        for (int step = 2; step >= 0; step--) {
            UNROLL
            for (size_t k = 0; k < 4; k++) {
                inverse_butterfly(v + 2 * k, v + 2 * k + 1,
                                  lane_roots(inverse_lanes[4 * quarter + k][step]));
                join_lanes(v + 2 * k, step);
            }
        }
        layer(v, 8, 1, 16 + 4 * quarter, 1);
        layer(v, 8, 2, 8 + 2 * quarter, 1);
        layer(v, 8, 4, 4 + quarter, 1);
        UNROLL
        for (size_t k = 0; k < 8; k++) {
            store_eight(a->at + N / 4 * quarter + 8 * k, v[k]);
        }
    }
    for (size_t i = 0; i < N / 4; i += 8) {
        UNROLL
        for (size_t k = 0; k < 4; k++) {
            v[k] = load_eight(a->at + N / 4 * k + i);
        }
        layer(v, 4, 1, 2, 1);
        UNROLL
        for (size_t k = 0; k < 2; k++) { /* the last layer, whose root has the final factor in it */
            inverse_butterfly(v + k, v + k + 2, one_root(inverse_roots[N]));
            v[k] = times_roots(v[k], one_root(inverse_roots[0]));
        }
        UNROLL
        for (size_t k = 0; k < 4; k++) {
            const __m256i raised = _mm256_min_epu32(v[k], _mm256_add_epi32(v[k], q));
            store_eight(a->at + N / 4 * k + i,
                        _mm256_min_epu32(raised, _mm256_sub_epi32(raised, q)));
        }
    }
}

VECTOR_INLINE void add_products(__m256i sums[2], const uint32_t *a, const uint32_t *b)
{
    const __m256i x = load_eight(a), y = load_eight(b);
    sums[0] = _mm256_add_epi64(sums[0], _mm256_mul_epi32(x, y));
    sums[1] = _mm256_add_epi64(sums[1], _mm256_mul_epi32(odd_lanes(x), odd_lanes(y)));
}

VECTOR_INLINE void sum_products(poly *out, const poly *a, const poly *b, size_t count,
                                const poly *pair)
{
    const __m256i q = _mm256_set1_epi32(Q), inverse = _mm256_set1_epi32(Q_INVERSE);
    for (size_t i = 0; i < N; i += 8) {
        __m256i sums[2] = {{0}};
        if (pair) {
            add_products(sums, pair[0].at + i, pair[1].at + i);
        }
        UNROLL
        for (size_t j = 0; j < count; j++) {
            add_products(sums, a[j].at + i, b[j].at + i);
        }
        UNROLL
        for (size_t k = 0; k < 2; k++) {
            sums[k] =
                _mm256_sub_epi64(sums[k], _mm256_mul_epi32(_mm256_mul_epi32(sums[k], inverse), q));
        }
        store_eight(out->at + i, high_words(sums[0], sums[1]));
    }
}

/* The count is 0 or L, and each gets a loop that is unrolled for it. */
VECTOR void multiply_ntt_avx2(poly *out, const poly *a, const poly *b, size_t count,
                              const poly *pair)
{
    if (count == 0) {
        sum_products(out, a, b, 0, pair);
    } else {
        sum_products(out, a, b, L, pair);
    }
}
