/* Four SHAKE streams at once, from one seed and four 16-bit counters. SPDX-License-Identifier: 0BSD
 */
#ifndef GALACTICS_SHAKE_FOUR_H
#define GALACTICS_SHAKE_FOUR_H

#include "shake.h"

enum { SHAKE128_RATE = 168, WAYS = 4 };

typedef struct {
    uint64_t lanes[25][WAYS] ALIGNED;
    size_t rate;
} shake_four;

static inline void keccak_four_portable(shake_four *sponge)
{
    uint64_t lanes[25];
    for (size_t way = 0; way < WAYS; way++) {
        for (size_t i = 0; i < 25; i++) {
            lanes[i] = sponge->lanes[i][way];
        }
        keccak(lanes);
        for (size_t i = 0; i < 25; i++) {
            sponge->lanes[i][way] = lanes[i];
        }
    }
    wipe(lanes, sizeof lanes);
}

static inline void copy_out_portable(uint8_t *out, size_t stride, const shake_four *sponge)
{
    for (size_t way = 0; way < WAYS; way++) {
        for (size_t i = 0; i < sponge->rate; i += 8) {
            store64(out + way * stride + i, sponge->lanes[i >> 3][way]);
        }
    }
}

#ifdef GALACTICS_HAS_AVX2
typedef uint64_t four_lanes __attribute__((vector_size(32), may_alias));
#define LANE four_lanes
#define LANE_FUNCTION VECTOR_INLINE
#define NAMED(name) name##_x4
#include "keccak_round.h"

VECTOR void keccak_four_avx2(shake_four *sponge)
{
    four_lanes other[25];
    keccak_rounds_x4((four_lanes *)sponge->lanes, other);
    wipe(other, sizeof other);
}

/* Transposes four lanes of the four streams at a time. Both rates leave one lane over. */
VECTOR void copy_out_avx2(uint8_t *out, size_t stride, const shake_four *sponge)
{
    const size_t last = sponge->rate - 8;
    for (size_t i = 0; i < last; i += 32) {
        const __m256i *in = (const __m256i *)sponge->lanes[i >> 3];
        const __m256i even[2] = {_mm256_unpacklo_epi64(in[0], in[1]),
                                 _mm256_unpacklo_epi64(in[2], in[3])};
        const __m256i odd[2] = {_mm256_unpackhi_epi64(in[0], in[1]),
                                _mm256_unpackhi_epi64(in[2], in[3])};
        _mm256_storeu_si256((__m256i *)(out + i),
                            _mm256_permute2x128_si256(even[0], even[1], 0x20));
        _mm256_storeu_si256((__m256i *)(out + stride + i),
                            _mm256_permute2x128_si256(odd[0], odd[1], 0x20));
        _mm256_storeu_si256((__m256i *)(out + 2 * stride + i),
                            _mm256_permute2x128_si256(even[0], even[1], 0x31));
        _mm256_storeu_si256((__m256i *)(out + 3 * stride + i),
                            _mm256_permute2x128_si256(odd[0], odd[1], 0x31));
    }
    for (size_t way = 0; way < WAYS; way++) {
        store64(out + way * stride + last, sponge->lanes[last >> 3][way]);
    }
}
#endif

#ifdef GALACTICS_HAS_AVX512
VECTOR_512 void keccak_four_avx512(shake_four *sponge)
{
    four_lanes state[25], other[25];
    UNROLL
    for (size_t i = 0; i < 25; i++) {
        state[i] = *(const four_lanes *)sponge->lanes[i];
    }
    keccak_rounds_x4(state, other);
    UNROLL
    for (size_t i = 0; i < 25; i++) {
        *(four_lanes *)sponge->lanes[i] = state[i];
    }
}
#endif

SHARED(keccak_four, WIDEST(keccak_four), (shake_four * sponge), (sponge))

/* The current block of each stream, `stride` bytes apart. */
SHARED(shake_four_copy_out, FOR_THIS_CPU(copy_out),
       (uint8_t *out, size_t stride, const shake_four *sponge), (out, stride, sponge))

/* `size` is a multiple of 8, and less than `rate`. The counters are below 2^16. They take a word
 * each, or gcc packs them in one register with stale bits, which may be secret. */
static inline void shake_four_start(shake_four *sponge, size_t rate, const uint8_t *seed,
                                    size_t size, const uint64_t counters[WAYS])
{
    set_to_zero(sponge->lanes, sizeof sponge->lanes);
    sponge->rate = rate;
    for (size_t way = 0; way < WAYS; way++) {
        for (size_t i = 0; i < size; i += 8) {
            sponge->lanes[i >> 3][way] = load64(seed + i);
        }
        sponge->lanes[size >> 3][way] = counters[way] | UINT64_C(0x1f) << 16;
        sponge->lanes[(rate >> 3) - 1][way] ^= UINT64_C(1) << 63;
    }
}

/* The next block of each stream, `stride` bytes apart. */
static inline void shake_four_block(shake_four *sponge, uint8_t *restrict out, size_t stride)
{
    keccak_four(sponge);
    shake_four_copy_out(out, stride, sponge);
}

#endif
