/* Masks for the gadgets: from ChaCha20, or with GALACTICS_CALLER_MASKS from the caller's generator.
 * SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MASKS_H
#define GALACTICS_MASKS_H

#include "platform.h"
#include "word.h"

#ifdef GALACTICS_CALLER_MASKS
typedef struct {
    void (*fill)(void *context, uint8_t *out, size_t size);
    void *context;
} mask_source;
#define DRAW_MASKS(source, out, size) (source)->fill((source)->context, out, size)
#else
#include "chacha.h"
typedef chacha mask_source;
#define DRAW_MASKS chacha_fill
#endif

WORD_FUNCTION void uniform_words(word *out, size_t count, mask_source *generator)
{
    DRAW_MASKS(generator, (uint8_t *)out, count * sizeof(word));
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    /* Masked keys are drawn from these words, and a seed must give the same key everywhere. */
    for (size_t i = 0; sizeof(word) == 8 && i < count; i++) {
        out[i] = (word)load64((const uint8_t *)&out[i]);
    }
#endif
}

/* Bitsliced numbers of `width` <= 32 bits, uniform below `modulus` <= 2^width. Lanes that are too
 * large are drawn again. Which ones were says nothing about the numbers that are kept. */
WORD_FUNCTION void uniform_below(word *out, size_t width, uint64_t modulus, mask_source *generator)
{
    const word none = {0};
    word redraw = ~none;
    for (size_t b = 0; b < width; b++) {
        out[b] = none;
    }
    while (memcmp(&redraw, &none, sizeof none) != 0) {
        word above = none; /* whether the bits so far exceed those of modulus - 1 */
        word fresh[32];
        uniform_words(fresh, width, generator);
        for (size_t b = 0; b < width; b++) {
            out[b] = (out[b] & ~redraw) | (fresh[b] & redraw);
            above = (modulus - 1) >> b & 1 ? above & fresh[b] : above | fresh[b];
        }
        wipe(fresh, sizeof fresh);
        redraw &= above;
        GALACTICS_DECLASSIFY(&redraw, sizeof redraw);
    }
}

#endif
