/* Masks from AES-256 (FIPS 197) in counter mode, on x86-64 processors with AES-NI. There it is
 * faster than ChaCha20, and has no table to leak through the cache. Block i is the encryption of i,
 * as a little-endian number. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_AES_MASKS_H
#define GALACTICS_AES_MASKS_H

#include "platform.h"

#ifdef GALACTICS_HAS_AVX2
#define AES_NI static inline __attribute__((target("avx2,aes")))

/* Eight blocks at a time hide the latency of a round. */
enum { AES_KEY_BYTES = 32, AES_ROUNDS = 14, AES_WAYS = 8, AES_BATCH = 16 * AES_WAYS };

/* Holds the key: wipe it after use. */
typedef struct {
    __m128i round_keys[AES_ROUNDS + 1];
    __m128i counter;
} aes_ctr;

INLINE int has_aes_ni(void)
{
    return has_avx2() && __builtin_cpu_supports("aes");
}

/* KeyExpansion, algorithm 2 of FIPS 197, four words at a time. */
AES_NI void aes_init(aes_ctr *generator, const uint8_t key[AES_KEY_BYTES])
{
    __m128i *w = generator->round_keys;
    memcpy(w, key, AES_KEY_BYTES);
    for (int i = 2; i <= AES_ROUNDS; i++) {
        /* Word 2 is SubWord of the last word so far, and word 3 is RotWord of that. */
        const __m128i substituted = _mm_aeskeygenassist_si128(w[i - 1], 0);
        const __m128i rcon = _mm_set1_epi32(1 << ((i >> 1) - 1));
        const __m128i temp = i & 1 ? _mm_shuffle_epi32(substituted, 0xaa)
                                   : _mm_xor_si128(_mm_shuffle_epi32(substituted, 0xff), rcon);
        const __m128i pairs = _mm_xor_si128(w[i - 2], _mm_slli_si128(w[i - 2], 4));
        w[i] = _mm_xor_si128(_mm_xor_si128(pairs, _mm_slli_si128(pairs, 8)), temp);
    }
    generator->counter = _mm_setzero_si128();
}

AES_NI void aes_batch(uint8_t out[AES_BATCH], aes_ctr *generator)
{
    const __m128i *w = generator->round_keys;
    __m128i blocks[AES_WAYS];
    UNROLL
    for (int way = 0; way < AES_WAYS; way++) {
        blocks[way] = _mm_xor_si128(generator->counter, w[0]);
        generator->counter = _mm_add_epi64(generator->counter, _mm_set_epi64x(0, 1));
    }
    UNROLL
    for (int round = 1; round < AES_ROUNDS; round++) {
        UNROLL
        for (int way = 0; way < AES_WAYS; way++) {
            blocks[way] = _mm_aesenc_si128(blocks[way], w[round]);
        }
    }
    UNROLL
    for (int way = 0; way < AES_WAYS; way++) {
        _mm_storeu_si128((__m128i_u *)out + way, _mm_aesenclast_si128(blocks[way], w[AES_ROUNDS]));
    }
}

/* A `fill`. What is left of the last batch is thrown away, so no call repeats another's bytes. */
AES_NI void aes_fill(void *context, uint8_t *out, size_t size)
{
    for (; size >= AES_BATCH; out += AES_BATCH, size -= AES_BATCH) {
        aes_batch(out, (aes_ctr *)context);
    }
    if (size > 0) {
        uint8_t last[AES_BATCH];
        aes_batch(last, (aes_ctr *)context);
        memcpy(out, last, size);
        wipe(last, sizeof last);
    }
}
#endif

#endif
