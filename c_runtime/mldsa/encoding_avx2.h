/* The packing of encoding.h with AVX2, eight fields at a time. SPDX-License-Identifier: 0BSD */

/* In each half: the low word, and above its `bits` bits the high one. */
VECTOR_INLINE __m256i join_words(__m256i a, int64_t bits)
{
    const __m256i high = _mm256_unpackhi_epi64(a, a);
    const __m256i stays = _mm256_sllv_epi64(high, _mm256_setr_epi64x(bits, 64, bits, 64));
    return _mm256_srlv_epi64(a, _mm256_setr_epi64x(0, 64 - bits, 0, 64 - bits)) | stays;
}

VECTOR void bit_pack_avx2(uint8_t *out, const poly *w, field f)
{
    uint8_t bytes[Z_BYTES + 16]; /* each store runs on past its fields */
    const __m256i mask = _mm256_set1_epi32((int)((1U << f.width) - 1));
    const __m256i sign = _mm256_set1_epi32(f.sign), bias = _mm256_set1_epi32((int)f.bias);
    for (size_t i = 0, at = 0; i < N; i += 8, at += f.width) {
        const __m256i one =
            _mm256_add_epi32(bias, _mm256_sign_epi32(load_eight(w->at + i), sign)) & mask;
        const __m256i odd =
            _mm256_sllv_epi64(_mm256_srli_epi64(one, 32), _mm256_set1_epi64x(f.width));
        const __m256i four =
            join_words((one & _mm256_set1_epi64x(UINT32_MAX)) | odd, 2 * (int64_t)f.width);
        if (f.width <= 16) {
            const __m256i eight =
                join_words(_mm256_permute4x64_epi64(four, 0x08), 4 * (int64_t)f.width);
            _mm_storeu_si128((__m128i *)(bytes + at), _mm256_castsi256_si128(eight));
        } else {
            _mm_storeu_si128((__m128i *)(bytes + at), _mm256_castsi256_si128(four));
            _mm_storeu_si128((__m128i *)(bytes + at + (f.width >> 1)),
                             _mm256_extracti128_si256(four, 1));
        }
    }
    memcpy(out, bytes, (size_t)N / 8 * f.width);
    wipe(bytes, (size_t)N / 8 * f.width + 16);
}

/* Each half of a vector takes 16 bytes, and each lane then picks the four that hold its field. */
VECTOR void bit_unpack_avx2(poly *w, const uint8_t *in, field f)
{
    const size_t half = f.width >> 1, last = (size_t)N / 8 * f.width - 16;
    const int skipped = 8 * (int)half;
    const __m256i starts = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                              _mm256_set1_epi32((int)f.width));
    const __m256i first =
        _mm256_sub_epi32(starts, _mm256_setr_epi32(0, 0, 0, 0, skipped, skipped, skipped, skipped));
    const __m256i order = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_srli_epi32(first, 3), _mm256_set1_epi32(0x01010101)),
        _mm256_set1_epi32(0x03020100));
    const __m256i shifts = first & _mm256_set1_epi32(7),
                  mask = _mm256_set1_epi32((int)((1U << f.width) - 1));
    const __m256i sign = _mm256_set1_epi32(f.sign), bias = _mm256_set1_epi32((int)f.bias);
    for (size_t i = 0, at = 0; i < N; i += 8, at += f.width) {
        __m256i bytes;
        if (at + half <= last) {
            bytes =
                _mm256_loadu2_m128i((const __m128i *)(in + at + half), (const __m128i *)(in + at));
            bytes = _mm256_shuffle_epi8(bytes, order);
        } else { /* the last loads begin early, to stay inside */
            const size_t low = at < last ? at : last;
            const __m256i early = _mm256_setr_m128i(_mm_set1_epi8((char)(at - low)),
                                                    _mm_set1_epi8((char)(at + half - last)));
            bytes = _mm256_loadu2_m128i((const __m128i *)(in + last), (const __m128i *)(in + low));
            bytes = _mm256_shuffle_epi8(bytes, _mm256_add_epi8(order, early));
        }
        const __m256i value = _mm256_srlv_epi32(bytes, shifts) & mask;
        store_eight(w->at + i, _mm256_sign_epi32(_mm256_sub_epi32(value, bias), sign));
    }
}
