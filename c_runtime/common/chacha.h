/* A random generator: the ChaCha20 key stream, with a 64-bit block counter and a zero nonce.
 *
 * Blocks come eight at a time, interleaved word by word, so that vector code needs no
 * transposition: word w of block 8i + b is at byte 512i + 32w + 4b. SPDX-License-Identifier: 0BSD
 */
#ifndef GALACTICS_CHACHA_H
#define GALACTICS_CHACHA_H

#include "platform.h"

enum {
    CHACHA_KEY_BYTES = 32,
    CHACHA_LANES = 8,
    CHACHA_BATCH_BITS = 9,
    CHACHA_BATCH = 1 << CHACHA_BATCH_BITS
};

/* Holds the key: wipe it after use. */
typedef struct {
    uint32_t state[16]; /* of the next batch's first block */
    size_t used;
    uint8_t buffer[CHACHA_BATCH];
} chacha;

static inline uint32_t rotate32(uint32_t a, unsigned n)
{
    return a << n | a >> (32 - n);
}

/* The loop is over blocks, so that a compiler can use whatever vectors the processor has. */
INLINE void chacha_quarter(uint32_t x[16][CHACHA_LANES], int a, int b, int c, int d)
{
    for (int i = 0; i < CHACHA_LANES; i++) {
        x[d][i] = rotate32(x[d][i] ^ (x[a][i] += x[b][i]), 16);
        x[b][i] = rotate32(x[b][i] ^ (x[c][i] += x[d][i]), 12);
        x[d][i] = rotate32(x[d][i] ^ (x[a][i] += x[b][i]), 8);
        x[b][i] = rotate32(x[b][i] ^ (x[c][i] += x[d][i]), 7);
    }
}

static inline void chacha_batch_portable(uint8_t *out, const uint32_t state[16])
{
    /* A table, or else gcc counts the loops below in a sum that includes the key. */
    static const uint32_t steps[2][CHACHA_LANES] = {{0}, {0, 1, 2, 3, 4, 5, 6, 7}};
    uint32_t x[16][CHACHA_LANES];
    for (size_t w = 0; w < 16; w++) {
        for (size_t i = 0; i < CHACHA_LANES; i++) {
            x[w][i] = state[w] + steps[w == 12][i];
        }
    }
    for (int round = 0; round < 10; round++) {
        chacha_quarter(x, 0, 4, 8, 12);
        chacha_quarter(x, 1, 5, 9, 13);
        chacha_quarter(x, 2, 6, 10, 14);
        chacha_quarter(x, 3, 7, 11, 15);
        chacha_quarter(x, 0, 5, 10, 15);
        chacha_quarter(x, 1, 6, 11, 12);
        chacha_quarter(x, 2, 7, 8, 13);
        chacha_quarter(x, 3, 4, 9, 14);
    }
    for (size_t w = 0; w < 16; w++) {
        for (size_t i = 0; i < CHACHA_LANES; i++) {
            store32(out + 32 * w + 4 * i, x[w][i] + state[w] + steps[w == 12][i]);
        }
    }
    wipe(x, sizeof x);
}

#ifdef GALACTICS_HAS_AVX2
typedef uint32_t chacha_lanes __attribute__((vector_size(32)));

/* Rotations by whole bytes are one shuffle. */
VECTOR_INLINE chacha_lanes chacha_rotate(chacha_lanes a, int n)
{
    if (n & 7) {
        return a << n | a >> (32 - n);
    }
    const chacha_lanes words = {0, 1, 2, 3, 0, 1, 2, 3};
    const chacha_lanes order = words * 0x04040404 + rotate32(0x03020100, (unsigned)n);
    return (chacha_lanes)_mm256_shuffle_epi8((__m256i)a, (__m256i)order);
}

/* One add-xor-rotate step of all four quarter rounds. Rows are shifted by `diagonal` columns each.
 */
VECTOR_INLINE void chacha_step(chacha_lanes *x, int sum, int term, int mixed, int n, int diagonal)
{
    UNROLL
    for (int column = 0; column < 4; column++) {
        chacha_lanes *a = &x[4 * sum + ((column + sum * diagonal) & 3)];
        chacha_lanes *d = &x[4 * mixed + ((column + mixed * diagonal) & 3)];
        *a += x[4 * term + ((column + term * diagonal) & 3)];
        *d = chacha_rotate(*d ^ *a, n);
    }
}

VECTOR void chacha_batch_avx2(uint8_t *out, const uint32_t state[16])
{
    const chacha_lanes zero = {0};
    const chacha_lanes steps = {0, 1, 2, 3, 4, 5, 6, 7};
    chacha_lanes x[16];
    UNROLL
    for (size_t w = 0; w < 16; w++) {
        x[w] = state[w] + (w == 12 ? steps : zero);
    }
#pragma GCC unroll 1
    for (int round = 0; round < 10; round++) {

        UNROLL
        for (int diagonal = 0; diagonal < 2; diagonal++) {
            chacha_step(x, 0, 1, 3, 16, diagonal);
            chacha_step(x, 2, 3, 1, 12, diagonal);
            chacha_step(x, 0, 1, 3, 8, diagonal);
            chacha_step(x, 2, 3, 1, 7, diagonal);
        }
    }
    UNROLL
    for (size_t w = 0; w < 16; w++) {
        const chacha_lanes word = x[w] + state[w] + (w == 12 ? steps : zero);
        _mm256_storeu_si256((__m256i *)(out + 32 * w), (__m256i)word);
    }
}
#endif

#ifdef GALACTICS_HAS_AVX512
typedef uint32_t chacha_pairs __attribute__((vector_size(64)));

VECTOR_512 __attribute__((always_inline)) void chacha_quarter_x16(chacha_pairs *x, int column,
                                                                  int diagonal)
{
    chacha_pairs *a = &x[column], *b = &x[4 + ((column + diagonal) & 3)];
    chacha_pairs *c = &x[8 + ((column + 2 * diagonal) & 3)],
                 *d = &x[12 + ((column + 3 * diagonal) & 3)];
    UNROLL
    for (int half = 0; half < 2; half++) {
        *d ^= *a += *b;
        *d = *d << (half ? 8 : 16) | *d >> (half ? 24 : 16);
        *b ^= *c += *d;
        *b = *b << (half ? 7 : 12) | *b >> (half ? 25 : 20);
    }
}

/* Two batches, one in each half of the vectors. Requires that the counter's low word does not wrap.
 */
VECTOR_512 void chacha_two_batches(uint8_t *out, const uint32_t state[16])
{
    const chacha_pairs zero = {0};
    const chacha_pairs steps = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    chacha_pairs x[16];
    UNROLL
    for (size_t w = 0; w < 16; w++) {
        x[w] = state[w] + (w == 12 ? steps : zero);
    }
#pragma GCC unroll 1
    for (int round = 0; round < 10; round++) {
        UNROLL
        for (int k = 0; k < 8; k++) {
            chacha_quarter_x16(x, k & 3, k >> 2);
        }
    }
    UNROLL
    for (size_t w = 0; w < 16; w++) {
        const chacha_pairs word = x[w] + state[w] + (w == 12 ? steps : zero);
        memcpy(out + 32 * w, &word, 32);
        memcpy(out + CHACHA_BATCH + 32 * w, (const uint8_t *)&word + 32, 32);
    }
}
#endif

INLINE void chacha_advance(uint32_t state[16], uint32_t batches)
{
    state[12] += batches * CHACHA_LANES;
    state[13] += state[12] == 0;
}

static inline void chacha_run(uint8_t *out, size_t count, uint32_t state[16])
{
    while (count > 0) {
#ifdef GALACTICS_HAS_AVX512
        if (count > 1 && state[12] + CHACHA_LANES != 0 && has_avx512()) {
            chacha_two_batches(out, state);
            chacha_advance(state, 2);
            out += 2 * (size_t)CHACHA_BATCH;
            count -= 2;
            continue;
        }
#endif
        FOR_THIS_CPU(chacha_batch)(out, state);
        chacha_advance(state, 1);
        out += CHACHA_BATCH;
        count--;
    }
}

/* The next `count` batches. */
SHARED(chacha_batches, chacha_run, (uint8_t *out, size_t count, uint32_t state[16]),
       (out, count, state))

static inline void chacha_init(chacha *generator, const uint8_t key[CHACHA_KEY_BYTES])
{
    const uint8_t *constants = (const uint8_t *)"expand 32-byte k";
    for (size_t w = 0; w < 4; w++) {
        generator->state[w] = load32(constants + 4 * w);
        generator->state[4 + w] = load32(key + 4 * w);
        generator->state[8 + w] = load32(key + 16 + 4 * w);
        generator->state[12 + w] = 0;
    }
    generator->used = CHACHA_BATCH;
}

/* Has the type of the generated code's `fill`. */
APART void chacha_fill(void *context, uint8_t *out, size_t size)
{
    chacha *generator = (chacha *)context;
    /* It is never more than a batch. Saying so here bounds the copies, for the proof. */
    const size_t used = generator->used < CHACHA_BATCH ? generator->used : CHACHA_BATCH;
    const size_t left = CHACHA_BATCH - used;
    if (size <= left) {
        memcpy(out, generator->buffer + used, size);
        generator->used = used + size;
        return;
    }
    const size_t batches = (size - left) >> CHACHA_BATCH_BITS;
    const size_t rest = (size - left) & (CHACHA_BATCH - 1);
    memcpy(out, generator->buffer + used, left);
    chacha_batches(out + left, batches, generator->state);
    generator->used = CHACHA_BATCH;
    if (rest > 0) {
        chacha_batches(generator->buffer, 1, generator->state);
        memcpy(out + size - rest, generator->buffer, rest);
        generator->used = rest;
    }
}

#endif
