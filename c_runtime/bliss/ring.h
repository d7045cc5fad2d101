/* Arithmetic in Z_q[X] / (X^N + 1), on signed 16-bit coefficients, for q < 2^14.
 *
 * A Montgomery product is a * b / 2^16 mod q. It is below 3q/4 in size whenever |a * b| < 2^14 q,
 * so the sum of two still fits. The transform has the same shape in every layer (Pease's), which
 * vectorises with no transposition. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_BLISS_RING_H
#define GALACTICS_BLISS_RING_H

#include "params.h"
#include "platform.h"

typedef struct {
    int16_t at[N];
} poly;

INLINE int16_t high_half(int16_t a, int16_t b)
{
    return (int16_t)(((int32_t)a * b) >> 16);
}

/* Montgomery multiplication: a b / 2^16 mod q. Requires |a b| < 2^14 q. Gives a size below 3q/4. */
INLINE int16_t montgomery(int16_t a, int16_t b)
{
    ASSERT_RANGE(a * b, -(Q << 14), Q << 14);
    const int16_t multiple = (int16_t)((int16_t)(a * b) * Q_INVERSE);
    return (int16_t)(high_half(a, b) - high_half(multiple, Q));
}

/* From [-m, m) to [0, m). */
INLINE int16_t lift(int16_t a, int16_t m)
{
    ASSERT_RANGE(a, -m, m - 1);
    return (int16_t)(a + ((a >> 15) & m));
}

/* From (-m, m) to [-m/2, m/2), or to (-m/2, m/2) for an odd m. */
INLINE int16_t centre(int16_t a, int16_t m)
{
    const int16_t lifted = lift(a, m);
    return (int16_t)(lifted - (((int16_t)(((m - 1) >> 1) - lifted) >> 15) & m));
}

static inline void forward_layer_portable(int16_t *restrict out, const int16_t *restrict in,
                                          const int16_t *restrict roots)
{
    for (size_t i = 0; i < HALF_N; i++) {
        const int16_t a = montgomery(in[i], MONTGOMERY_ONE);
        const int16_t b = montgomery(in[i + HALF_N], roots[i]);
        out[2 * i] = (int16_t)(a + b);
        out[2 * i + 1] = (int16_t)(a - b);
    }
}

static inline void inverse_layer_portable(int16_t *restrict out, const int16_t *restrict in,
                                          const int16_t *restrict roots, int16_t scale)
{
    for (size_t i = 0; i < HALF_N; i++) {
        out[i] = montgomery((int16_t)(in[2 * i] + in[2 * i + 1]), scale);
        out[i + HALF_N] = montgomery((int16_t)(in[2 * i] - in[2 * i + 1]), roots[i]);
    }
}

#ifdef GALACTICS_HAS_AVX2
VECTOR_INLINE __m256i load_x16(const int16_t *in)
{
    return _mm256_loadu_si256((const __m256i *)in);
}

VECTOR_INLINE __m256i montgomery_x16(__m256i a, __m256i b)
{
    const __m256i multiple =
        _mm256_mullo_epi16(a, _mm256_mullo_epi16(b, _mm256_set1_epi16(Q_INVERSE)));
    return _mm256_sub_epi16(_mm256_mulhi_epi16(a, b),
                            _mm256_mulhi_epi16(multiple, _mm256_set1_epi16(Q)));
}

VECTOR void forward_layer_avx2(int16_t *out, const int16_t *in, const int16_t *roots)
{
    for (size_t i = 0; i < HALF_N; i += 16) {
        const __m256i a = montgomery_x16(load_x16(in + i), _mm256_set1_epi16(MONTGOMERY_ONE));
        const __m256i b = montgomery_x16(load_x16(in + i + HALF_N), load_x16(roots + i));
        const __m256i sum = _mm256_add_epi16(a, b);
        const __m256i difference = _mm256_sub_epi16(a, b);
        const __m256i low = _mm256_unpacklo_epi16(sum, difference);
        const __m256i high = _mm256_unpackhi_epi16(sum, difference);
        _mm256_storeu_si256((__m256i *)(out + 2 * i), _mm256_permute2x128_si256(low, high, 0x20));
        _mm256_storeu_si256((__m256i *)(out + 2 * i + 16),
                            _mm256_permute2x128_si256(low, high, 0x31));
    }
}

VECTOR void inverse_layer_avx2(int16_t *out, const int16_t *in, const int16_t *roots, int16_t scale)
{
    for (size_t i = 0; i < HALF_N; i += 16) {
        const __m256i first = load_x16(in + 2 * i);
        const __m256i second = load_x16(in + 2 * i + 16);
        const __m256i low = _mm256_permute2x128_si256(first, second, 0x20);
        const __m256i high = _mm256_permute2x128_si256(first, second, 0x31);
        const __m256i a = montgomery_x16(_mm256_hadd_epi16(low, high), _mm256_set1_epi16(scale));
        const __m256i b = montgomery_x16(_mm256_hsub_epi16(low, high), load_x16(roots + i));
        _mm256_storeu_si256((__m256i *)(out + i), a);
        _mm256_storeu_si256((__m256i *)(out + i + HALF_N), b);
    }
}
#endif

static inline void ntt_layers(poly *out, const poly *in)
{
    poly other;
    const int16_t *from = in->at;
    for (int layer = 0; layer < LOG_N; layer++) {
        int16_t *to = (LOG_N - layer) & 1 ? out->at : other.at;
        FOR_THIS_CPU(forward_layer)(to, from, forward_roots[layer]);
        from = to;
    }
    wipe(&other, sizeof other);
}

/* The NTT: values at the roots of X^N + 1. Takes any coefficients, and gives |value| < 3q/2. `out`
 * is not `in`. */
SHARED(ntt, ntt_layers, (poly * out, const poly *in), (out, in))

static inline void inverse_layers(poly *out, const poly *in)
{
    poly other;
    const int16_t *from = in->at;
    for (int layer = LOG_N - 1; layer >= 0; layer--) {
        int16_t *to = layer & 1 ? other.at : out->at;
        const int16_t scale = layer == 0 ? INVERSE_SCALE : MONTGOMERY_ONE;
        FOR_THIS_CPU(inverse_layer)(to, from, inverse_roots[layer], scale);
        from = to;
    }
    wipe(&other, sizeof other);
}

/* Undoes `ntt` and the 2^-16 of one Montgomery product. Requires sizes below 3q/4, and gives such.
 */
SHARED(inverse_ntt, inverse_layers, (poly * out, const poly *in), (out, in))

/* A transform with centred values, which may be the second operand of `pointwise`. */
INLINE void ntt_centred(poly *restrict out, const poly *restrict in)
{
    ntt(out, in);
    for (size_t i = 0; i < N; i++) {
        out->at[i] = centre(montgomery(out->at[i], MONTGOMERY_ONE), Q);
    }
}

/* Requires |a| < 3q/2 and |centred| < q/2. Gives the products over 2^16, below 3q/4 in size. */
INLINE void pointwise(poly *restrict out, const poly *restrict a, const poly *restrict centred)
{
    for (size_t i = 0; i < N; i++) {
        out->at[i] = montgomery(a->at[i], centred->at[i]);
    }
}

/* The product, in (-q, q), of two polynomials that are given by their transforms. */
INLINE void multiply_ntts(poly *out, const poly *a, const poly *centred)
{
    poly values;
    pointwise(&values, a, centred);
    inverse_ntt(out, &values);
    wipe(&values, sizeof values);
}

/* a = top / bottom in [0, q), from their centred transforms, by Fermat's theorem.
 * Returns 1 if `bottom` is invertible. */
static inline uint32_t quotient(poly *a, const poly *top, const poly *bottom)
{
    struct {
        poly base, inverse;
    } w;
    uint32_t singular = 0;
    for (size_t i = 0; i < N; i++) {
        singular |= (uint32_t)(uint16_t)bottom->at[i] - 1;
        w.base.at[i] = montgomery(bottom->at[i], MONTGOMERY_SQUARE);
        w.inverse.at[i] = 1;
    }
    for (unsigned power = Q - 2; power > 0; power >>= 1) {
        for (size_t i = 0; i < N; i++) {
            if (power & 1) {
                w.inverse.at[i] = montgomery(w.inverse.at[i], w.base.at[i]);
            }
            w.base.at[i] = montgomery(w.base.at[i], w.base.at[i]);
        }
    }
    multiply_ntts(a, &w.inverse, top);
    for (size_t i = 0; i < N; i++) {
        a->at[i] = lift(a->at[i], Q);
    }
    wipe(&w, sizeof w);
    return opaque(~singular >> 31);
}

#endif
