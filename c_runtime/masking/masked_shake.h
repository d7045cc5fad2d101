/* SHAKE256 on Boolean shares, for a 64-bit word. Only chi mixes shares, through the AND gadget.
 * SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MASKED_SHAKE_H
#define GALACTICS_MASKED_SHAKE_H

#include "numbers.h"
#include "shake.h"

typedef struct {
    shake s[SHARES];
} shared_shake;

INLINE void masked_keccak_body(shared_shake *sponge, masker *m)
{
    uint64_t moved[SHARES][25];
    for (size_t round = 0; round < KECCAK_ROUNDS; round++) {
        for (size_t s = 0; s < SHARES; s++) {
            uint64_t theta[5];
            keccak_theta_x1(theta, sponge->s[s].lanes);
            UNROLL
            for (size_t y = 0; y < 5; y++) {
                keccak_row_x1(moved[s] + 5 * y, sponge->s[s].lanes, theta, (int)y);
            }
            barrier(moved);
        }
        for (size_t row = 0; row < 25; row += 5) {
            const word *random = fresh(m, 5 * (size_t)PAIRS);
            UNROLL
            for (size_t x = 0; x < 5; x++, random += PAIRS) {
                word next[SHARES], after[SHARES];
                UNROLL
                for (size_t s = 0; s < SHARES; s++) {
                    next[s] = value_barrier(moved[s][row + keccak_mod5[x + 1]]);
                    after[s] = value_barrier(moved[s][row + keccak_mod5[x + 2]]);
                }
                next[0] = ~next[0];
                GADGET_NAME(and1)(next, next, after, random);
                UNROLL
                for (size_t s = 0; s < SHARES; s++) {
                    sponge->s[s].lanes[row + x] = value_barrier(moved[s][row + x] ^ next[s]);
                }
            }
        }
        sponge->s[0].lanes[0] ^= keccak_constants[round];
    }
    wipe(moved, sizeof moved);
}

FOR_EACH_CPU(masked_keccak, (shared_shake * sponge, masker *m), (sponge, m))

/* Absorbs a secret, as SHARES strings of `size` bytes, and then a public tail. The two together are
 * shorter than a block. */
LOCAL void masked_shake_start(shared_shake *sponge, const uint8_t *secret, size_t size,
                              const uint8_t *tail, size_t tail_size)
{
    memset(sponge, 0, sizeof *sponge);
    for (size_t s = 0; s < SHARES; s++) {
        shake_absorb(&sponge->s[s], secret + s * size, size);
    }
    shake_absorb(&sponge->s[0], tail, tail_size);
    shake_finish(&sponge->s[0]);
}

/* SHARES strings of `size` bytes. */
LOCAL void masked_shake_squeeze(shared_shake *sponge, uint8_t *out, size_t size, masker *m)
{
    for (size_t done = 0; done < size;) {
        size_t at = sponge->s[0].position;
        if (at == SHAKE_RATE) {
            FOR_THIS_CPU(masked_keccak)(sponge, m);
            at = 0;
        }
        const size_t step = size - done < SHAKE_RATE - at ? size - done : SHAKE_RATE - at;
        for (size_t s = 0; s < SHARES; s++) {
            sponge->s[s].position = at;
            shake_squeeze(&sponge->s[s], out + s * size + done, step);
        }
        done += step;
    }
}

/* Fresh shares of a string whose shares are `stride` bytes apart, for a multiple of 8 bytes. */
LOCAL void refresh_bytes(uint8_t *shares, size_t stride, size_t size, masker *m)
{
    bit x;
    for (size_t i = 0; i < size; i += 8) {
        for (size_t s = 0; s < SHARES; s++) {
            x.s[s] = value_barrier(load64(shares + s * stride + i));
        }
        GADGET_NAME(refresh1)(x.s, x.s, fresh(m, PAIRS));
        for (size_t s = 0; s < SHARES; s++) {
            store64(shares + s * stride + i, x.s[s]);
        }
    }
    wipe(&x, sizeof x);
}

/* Shares of `value`, or of a uniform string if that is NULL. */
LOCAL void share_bytes(uint8_t *shares, size_t stride, const uint8_t *value, size_t size, masker *m)
{
    for (size_t i = 0; i < size; i += 8) {
        bit x = value ? public_bit(load64(value + i)) : random_bit(m);
        for (size_t s = 0; s < SHARES; s++) {
            store64(shares + s * stride + i, x.s[s]);
        }
        wipe(&x, sizeof x);
    }
    refresh_bytes(shares, stride, size, m);
}

#endif
