/* Arrays of fixed-width fields, least significant bit first. Eight fields fill `width` bytes, and
 * `count` is a multiple of eight. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_BITS_H
#define GALACTICS_BITS_H

#include "platform.h"

/* Packs the low `width` bits of each in[i] + bias. */
INLINE void pack(uint8_t *restrict out, const int16_t *restrict in, size_t count, unsigned width,
                 int bias)
{
    for (size_t i = 0; i < count; i += 8) {
        uint32_t held = 0;
        unsigned bits = 0;
        UNROLL
        for (size_t j = 0; j < 8; j++) {
            held |= ((uint32_t)(in[i + j] + bias) & ((1U << width) - 1)) << bits;
            for (bits += width; bits >= 8; bits -= 8) {
                *out++ = (uint8_t)held;
                held >>= 8;
            }
        }
    }
}

INLINE void unpack(int16_t *restrict out, const uint8_t *restrict in, size_t count, unsigned width,
                   int bias)
{
    for (size_t i = 0; i < count; i += 8) {
        uint32_t held = 0;
        unsigned bits = 0;
        UNROLL
        for (size_t j = 0; j < 8; j++) {
            for (; bits < width; bits += 8) {
                held |= (uint32_t)*in++ << bits;
            }
            out[i + j] = (int16_t)((int32_t)(held & ((1U << width) - 1)) - bias);
            held >>= width;
            bits -= width;
        }
    }
}

#endif
