/* SHAKE256 on Boolean shares, on a Cortex-M4. Only chi mixes shares, and it is a gadget.
 * SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_DEVICE_SHAKE_H
#define GALACTICS_DEVICE_SHAKE_H

#include "device_masks.h"

enum { RATE_WORDS = SHAKE_RATE / 4 };

/* Half h of lane (x, y) is at [y][h][share][x], so that each [y][h] is what chi takes. */
typedef word shared_state[5][2][SHARES][5];

/* `position` counts words. */
typedef struct {
    shared_state state;
    size_t position;
} shared_shake;

/* Word k of a share's state, in the order of FIPS 202. */
INLINE word *state_word(shared_state state, size_t s, size_t k)
{
    const size_t lane = k >> 1, x = (size_t)(lane - 5 * (lane * 13 >> 6));
    return &state[lane * 13 >> 6][k & 1][s][x]; /* 13 / 64 divides a lane's number by 5 */
}

INLINE uint64_t lane_of(shared_state state, size_t s, size_t x, size_t y)
{
    return state[y][0][s][x] | (uint64_t)state[y][1][s][x] << 32;
}

/* To the left, by a constant. In halves, a 32-bit processor takes two instructions for each. */
INLINE uint64_t rotate64(uint64_t a, unsigned n)
{
    const uint32_t low = (uint32_t)(n & 32 ? a >> 32 : a), high = (uint32_t)(n & 32 ? a : a >> 32);
    const unsigned m = n & 31;
    return (low << m | high >> 1 >> (31 - m)) | (uint64_t)(high << m | low >> 1 >> (31 - m)) << 32;
}

/* theta, rho and pi. */
ONE_SHARE void linear_steps(shared_state out, shared_state in, size_t s)
{
    uint64_t parity[5];
    UNROLL
    for (size_t x = 0; x < 5; x++) {
        parity[x] = lane_of(in, s, x, 0) ^ lane_of(in, s, x, 1) ^ lane_of(in, s, x, 2) ^
                    lane_of(in, s, x, 3) ^ lane_of(in, s, x, 4);
    }
    barrier(parity); /* reading the lanes again is cheaper than keeping them on the stack */
    UNROLL
    for (size_t x = 0; x < 5; x++) {
        const uint64_t theta = parity[keccak_mod5[x + 4]] ^ rotate64(parity[keccak_mod5[x + 1]], 1);
        UNROLL
        for (size_t y = 0; y < 5; y++) {
            const uint64_t lane =
                rotate64(lane_of(in, s, x, y) ^ theta, keccak_rotations[x + 5 * y]);
            const size_t row = keccak_mod5[keccak_mod5[2 * x] + 3 * y];
            out[row][0][s][y] = (word)lane;
            out[row][1][s][y] = (word)(lane >> 32);
        }
    }
}

ONE_SHARE void iota(shared_state state, size_t round)
{
    state[0][0][0][0] ^= (word)keccak_constants[round];
    state[0][1][0][0] ^= (word)(keccak_constants[round] >> 32);
}

APART void masked_keccak(shared_state state, masker *m)
{
    struct {
        shared_state moved;
        word random[5][2][CHI_RANDOM];
    } w;
    for (size_t round = 0; round < KECCAK_ROUNDS; round++) {
        for (size_t s = 0; s < SHARES; s++) {
            linear_steps(w.moved, state, s);
            separate();
        }
        draw((word *)w.random, sizeof w.random / sizeof(word), m);
        for (size_t y = 0; y < 5; y++) {
            CHI(*state[y][0], *w.moved[y][0], w.random[y][0]);
            CHI(*state[y][1], *w.moved[y][1], w.random[y][1]);
        }
        iota(state, round);
        separate();
    }
    wipe(&w, sizeof w);
}

ONE_SHARE void absorb_share(shared_state state, size_t s, size_t at, const uint8_t *in, size_t size)
{
    for (size_t i = 0; i < size; i++, at++) {
        *state_word(state, s, at >> 2) ^= (word)in[i] << 8 * (at & 3);
    }
}

ONE_SHARE void squeeze_share(uint8_t *out, shared_state state, size_t s, size_t at, size_t words)
{
    for (size_t k = 0; k < words; k++) {
        store32(out + 4 * k, *state_word(state, s, at + k));
    }
}

/* Absorbs a secret, as SHARES strings of `size` bytes, and then a public tail. The two together are
 * shorter than a block. */
APART void masked_shake_start(shared_shake *sponge, const uint8_t *secret, size_t size,
                              const uint8_t *tail, size_t tail_size)
{
    const uint8_t padding[2] = {0x1f, 0x80};
    memset(sponge, 0, sizeof *sponge);
    absorb_share(sponge->state, 0, size, tail, tail_size);
    absorb_share(sponge->state, 0, size + tail_size, &padding[0], 1);
    absorb_share(sponge->state, 0, SHAKE_RATE - 1, &padding[1], 1);
    for (size_t s = 0; s < SHARES; s++) {
        absorb_share(sponge->state, s, 0, secret + s * size, size);
        separate();
    }
    sponge->position = RATE_WORDS;
}

/* SHARES strings of `size` bytes, a multiple of 4. */
APART void masked_shake_squeeze(shared_shake *sponge, uint8_t *out, size_t size, masker *m)
{
    size_t position = sponge->position;
    for (size_t done = 0; done < size;) {
        if (position >= RATE_WORDS) {
            masked_keccak(sponge->state, m);
            position = 0;
        }
        const size_t wanted = (size - done) >> 2, left = RATE_WORDS - position;
        const size_t words = wanted < left ? wanted : left;
        for (size_t s = 0; s < SHARES; s++) {
            squeeze_share(out + s * size + done, sponge->state, s, position, words);
            separate();
        }
        position += words;
        done += 4 * words;
    }
    sponge->position = position;
}

/* The next bytes of a stream, a multiple of 4, made public. */
APART void reveal_stream(uint8_t *out, size_t size, shared_shake *sponge, masker *m)
{
    word shares[SHARES], value;
    for (size_t i = 0; i < size; i += 4) {
        masked_shake_squeeze(sponge, (uint8_t *)shares, 4, m);
        UNMASK(&value, shares, fresh(m, UNMASK_RANDOM));
        memcpy(out + i, &value, 4);
    }
    wipe(shares, sizeof shares);
    GALACTICS_DECLASSIFY(out, size);
}

#endif
