/* Four masked SHAKE256 streams at once, on the vector word. A vector holds one share of four
 * different streams, and never two shares of one. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MASKED_SHAKE_FOUR_H
#define GALACTICS_MASKED_SHAKE_FOUR_H

#include "numbers.h"
#include "shake_four.h"

#ifdef GALACTICS_HAS_AVX2
/* The steps of masked_keccak. */
VECTOR void masked_keccak_four(shake_four sponges[SHARES], masker *m)
{
    four_lanes moved[SHARES][25] ALIGNED;
    for (size_t round = 0; round < KECCAK_ROUNDS; round++) {
        for (size_t s = 0; s < SHARES; s++) {
            four_lanes theta[5];
            keccak_theta_x4(theta, (const four_lanes *)sponges[s].lanes);
            UNROLL
            for (size_t y = 0; y < 5; y++) {
                keccak_row_x4(moved[s] + 5 * y, (const four_lanes *)sponges[s].lanes, theta,
                              (int)y);
            }
            barrier(moved);
        }
        for (size_t row = 0; row < 25; row += 5) {
            for (size_t x = 0; x < 5; x++) {
                wide_word next[SHARES], after[SHARES];
                UNROLL
                for (size_t s = 0; s < SHARES; s++) {
                    next[s] = wide_barrier(moved[s][row + keccak_mod5[x + 1]]);
                    after[s] = wide_barrier(moved[s][row + keccak_mod5[x + 2]]);
                }
                next[0] = ~next[0];
                GADGET_NAME(wide_and1)(next, next, after,
                                       (const wide_word *)fresh(m, WAYS * (size_t)PAIRS));
                UNROLL
                for (size_t s = 0; s < SHARES; s++) {
                    *(four_lanes *)sponges[s].lanes[row + x] =
                        wide_barrier(moved[s][row + x] ^ next[s]);
                }
            }
        }
        *(four_lanes *)sponges[0].lanes[0] ^= keccak_constants[round];
    }
    wipe(moved, sizeof moved);
}

/* SHAKE256(secret || counter) for four counters from `first` on. The secret is SHARES strings of
 * `size` bytes, a multiple of 8. */
LOCAL void masked_shake_four_start(shake_four sponges[SHARES], const uint8_t *secret, size_t size,
                                   size_t first)
{
    const uint64_t counters[WAYS] = {(uint16_t)first, (uint16_t)(first + 1), (uint16_t)(first + 2),
                                     (uint16_t)(first + 3)};
    for (size_t s = 0; s < SHARES; s++) {
        shake_four_start(&sponges[s], SHAKE_RATE, secret + s * size, size, counters);
        if (s > 0) { /* the counter and the padding belong to one share only */
            memset(sponges[s].lanes[size >> 3], 0, (25 - (size >> 3)) * sizeof *sponges->lanes);
        }
    }
}
#endif

#endif
