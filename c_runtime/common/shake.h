/* SHAKE256, from FIPS 202. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_SHAKE_H
#define GALACTICS_SHAKE_H

#include "platform.h"

enum { SHAKE_RATE = 136 };

/* Start from {{0}, 0}. Absorb, finish once, and then squeeze. */
typedef struct {
    uint64_t lanes[25];
    size_t position;
} shake;

static const uint8_t keccak_mod5[17] = {0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 0, 1};

/* Lane (x, y) is at x + 5y. */
INLINE void keccak_round(uint64_t out[25], const uint64_t in[25], uint64_t constant)
{
    static const uint8_t rotations[25] = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                                          25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};
    uint64_t parity[5];
    uint64_t theta[5];
    UNROLL
    for (int x = 0; x < 5; x++) {
        parity[x] = in[x] ^ in[x + 5] ^ in[x + 10] ^ in[x + 15] ^ in[x + 20];
    }
    UNROLL
    for (int x = 0; x < 5; x++) {
        const uint64_t next = parity[keccak_mod5[x + 1]];
        theta[x] = parity[keccak_mod5[x + 4]] ^ (next << 1 | next >> 63);
    }
    UNROLL
    for (int y = 0; y < 5; y++) {
        uint64_t row[5];
        UNROLL
        for (int x = 0; x < 5; x++) {
            const int column = keccak_mod5[x + 3 * y];
            const uint64_t lane = in[column + 5 * x] ^ theta[column];
            const unsigned n = rotations[column + 5 * x];
            row[x] = lane << n | lane >> ((64 - n) & 63);
        }
        UNROLL
        for (int x = 0; x < 5; x++) {
            out[x + 5 * y] = row[x] ^ (~row[keccak_mod5[x + 1]] & row[keccak_mod5[x + 2]]);
        }
    }
    out[0] ^= constant;
}

INLINE void keccak_portable(uint64_t lanes[25])
{
    static const uint64_t constants[24] = {
        0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000,
        0x000000000000808b, 0x0000000080000001, 0x8000000080008081, 0x8000000000008009,
        0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
        0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003,
        0x8000000000008002, 0x8000000000000080, 0x000000000000800a, 0x800000008000000a,
        0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008};
    uint64_t other[25];
    for (int round = 0; round < 24; round += 2) {
        keccak_round(other, lanes, constants[round]);
        keccak_round(lanes, other, constants[round + 1]);
    }
    wipe(other, sizeof other);
}

#ifdef GALACTICS_HAS_AVX2
/* The same code, with the and-not and rotate instructions that come with AVX2. */
VECTOR void keccak_avx2(uint64_t lanes[25])
{
    keccak_portable(lanes);
}
#endif

static inline void keccak(uint64_t lanes[25])
{
    AVX2(keccak_avx2(lanes))
    keccak_portable(lanes);
}

static inline void shake_absorb(shake *sponge, const uint8_t *in, size_t size)
{
    for (size_t i = 0; i < size;) {
        const size_t at = sponge->position;
        const size_t step = (at & 7) == 0 && size - i >= 8 ? 8 : 1;
        sponge->lanes[at >> 3] ^= step == 8 ? load64(in + i) : (uint64_t)in[i] << 8 * (at & 7);
        i += step;
        sponge->position += step;
        if (sponge->position == SHAKE_RATE) {
            keccak(sponge->lanes);
            sponge->position = 0;
        }
    }
}

static inline void shake_finish(shake *sponge)
{
    sponge->lanes[sponge->position >> 3] ^= UINT64_C(0x1f) << 8 * (sponge->position & 7);
    sponge->lanes[(SHAKE_RATE >> 3) - 1] ^= UINT64_C(1) << 63;
    sponge->position = SHAKE_RATE;
}

static inline void shake_squeeze(shake *sponge, uint8_t *out, size_t size)
{
    size_t at = sponge->position;
    for (size_t i = 0; i < size; i++, at++) {
        if (at == SHAKE_RATE) {
            keccak(sponge->lanes);
            at = 0;
        }
        out[i] = (uint8_t)(sponge->lanes[at >> 3] >> 8 * (at & 7));
    }
    sponge->position = at;
}

/* out = SHAKE256(a || b). */
static inline void shake_pair(uint8_t *out, size_t size, const uint8_t *a, size_t a_size,
                              const uint8_t *b, size_t b_size)
{
    shake sponge = {{0}, 0};
    shake_absorb(&sponge, a, a_size);
    shake_absorb(&sponge, b, b_size);
    shake_finish(&sponge);
    shake_squeeze(&sponge, out, size);
    wipe(&sponge, sizeof sponge);
}

#endif
