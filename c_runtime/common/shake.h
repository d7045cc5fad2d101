/* SHAKE256, from FIPS 202. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_SHAKE_H
#define GALACTICS_SHAKE_H

#include "platform.h"

enum { SHAKE_RATE = 136, KECCAK_ROUNDS = 24 };

/* Start from {{0}, 0}. Absorb, finish once, and then squeeze. */
typedef struct {
    uint64_t lanes[25];
    size_t position;
} shake;

static const uint8_t keccak_mod5[17] = {0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 0, 1};

static const uint8_t keccak_rotations[25] = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                                             25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};
static const uint64_t keccak_constants[KECCAK_ROUNDS] = {
    0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000,
    0x000000000000808b, 0x0000000080000001, 0x8000000080008081, 0x8000000000008009,
    0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
    0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003,
    0x8000000000008002, 0x8000000000000080, 0x000000000000800a, 0x800000008000000a,
    0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008};

#define LANE uint64_t
#define LANE_FUNCTION INLINE
#define NAMED(name) name##_x1
#include "keccak_round.h"

INLINE void keccak_body(uint64_t lanes[25])
{
    uint64_t other[25];
    keccak_rounds_x1(lanes, other);
    wipe(other, sizeof other);
}

/* And-not and rotate instructions come with AVX2. */
FOR_EACH_CPU(keccak, (uint64_t lanes[25]), (lanes))

#ifdef GALACTICS_HAS_AVX512
typedef uint64_t lane_pair __attribute__((vector_size(16)));
#define LANE lane_pair
#define LANE_FUNCTION VECTOR_512 __attribute__((always_inline))
#define NAMED(name) name##_x2
#include "keccak_round.h"

/* Half of each vector is idle, but the whole state stays in registers. */
VECTOR_512 void keccak_avx512(uint64_t lanes[25])
{
    lane_pair state[25], other[25];
    UNROLL
    for (size_t i = 0; i < 25; i++) {
        state[i] = (lane_pair){lanes[i], 0};
    }
    keccak_rounds_x2(state, other);
    UNROLL
    for (size_t i = 0; i < 25; i++) {
        lanes[i] = state[i][0];
    }
}
#endif

/* Keccak-f[1600], algorithm 7 of FIPS 202. GALACTICS_KECCAK names a function that takes its place,
 * for a chip that has one. Lane (x, y) is at x + 5y. Shares are never passed to it. */
#ifdef GALACTICS_KECCAK
void GALACTICS_KECCAK(uint64_t lanes[25]);
SHARED(keccak, GALACTICS_KECCAK, (uint64_t lanes[25]), (lanes))
#else
SHARED(keccak, WIDEST(keccak), (uint64_t lanes[25]), (lanes))
#endif

/* A byte in its place in a lane. For a 64-bit shift, some 32-bit builds would call a library. */
INLINE uint64_t placed(uint32_t byte, size_t at)
{
    const uint64_t half = byte << 8 * (at & 3);
    return at & 4 ? half << 32 : half;
}

LOCAL void shake_absorb(shake *sponge, const uint8_t *in, size_t size)
{
    size_t at = sponge->position;
    for (size_t i = 0; i < size;) {
        for (; (at & 7) == 0 && at < SHAKE_RATE && size - i >= 8; at += 8, i += 8) {
            sponge->lanes[at >> 3] ^= load64(in + i);
        }
        if (at < SHAKE_RATE && i < size) {
            sponge->lanes[at >> 3] ^= placed(in[i++], at);
            at++;
        }
        if (at >= SHAKE_RATE) {
            keccak(sponge->lanes);
            at = 0;
        }
    }
    sponge->position = at;
}

static inline void shake_finish(shake *sponge)
{
    sponge->lanes[sponge->position >> 3] ^= placed(0x1f, sponge->position);
    sponge->lanes[(SHAKE_RATE >> 3) - 1] ^= UINT64_C(1) << 63;
    sponge->position = SHAKE_RATE;
}

LOCAL void shake_squeeze(shake *sponge, uint8_t *out, size_t size)
{
    size_t at = sponge->position;
    for (size_t i = 0; i < size;) {
        if (at >= SHAKE_RATE) {
            keccak(sponge->lanes);
            at = 0;
        }
        const size_t step = (at & 7) == 0 && size - i >= 8 ? 8 : 1;
        if (step == 8) {
            store64(out + i, sponge->lanes[at >> 3]);
        } else {
            const uint64_t lane = sponge->lanes[at >> 3];
            out[i] = (uint8_t)((uint32_t)(at & 4 ? lane >> 32 : lane) >> 8 * (at & 3));
        }
        i += step;
        at += step;
    }
    sponge->position = at;
}

/* out = SHAKE256(a || b). */
LOCAL void shake_pair(uint8_t *out, size_t size, const uint8_t *a, size_t a_size, const uint8_t *b,
                      size_t b_size)
{
    shake sponge;
    memset(&sponge, 0, sizeof sponge);
    shake_absorb(&sponge, a, a_size);
    shake_absorb(&sponge, b, b_size);
    shake_finish(&sponge);
    shake_squeeze(&sponge, out, size);
    wipe(&sponge, sizeof sponge);
}

#endif
