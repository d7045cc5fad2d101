/* Masks on a Cortex-M4, and the refreshes that use them.
 *
 * No branch here depends on a mask, so every signature with the same public values runs the same
 * instructions, and a stuck generator cannot hang it. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_DEVICE_MASKS_H
#define GALACTICS_DEVICE_MASKS_H

#include "checked_build.h"
#include "commitment.h"

typedef uint32_t word;
typedef poly slice;

/* Gadgets take LANES coefficients at once. POOL serves the small ones. */
enum { LANES = 32, BLOCK = N, PAIRS = SHARES * (SHARES - 1) / 2, POOL = 8 * PAIRS };

typedef struct {
    slice s[SHARES];
} block;

#include "share_by_share.h"

typedef struct {
    struct {
        void (*fill)(void *context, uint8_t *out, size_t size);
        void *context;
    } generator;
    size_t used;
    word pool[POOL];
} masker;

/* Link-time optimisation would compile this file again, with flags and inlining that nothing here
 * can check. Only assembly refers to this constant, so that optimisation removes it, and the link
 * fails with its name. */
const uint8_t MASKED(must_be_compiled_with_fno_lto) = 0;

/* The generator leaves masks in registers, just as a share would be left. */
APART void draw(word *out, size_t count, masker *m)
{
    __asm__ volatile("b 1f\n.word " EXPANDED(MASKED(must_be_compiled_with_fno_lto)) " - .\n1:");
    m->generator.fill(m->generator.context, (uint8_t *)out, count * sizeof *out);
    separate();
}

/* Up to POOL fresh words. */
LOCAL const word *fresh(masker *m, size_t count)
{
    ASSERT_RANGE(count, 0, POOL);
    if (m->used > POOL - count) {
        draw(m->pool, POOL, m);
        m->used = 0;
    }
    m->used += count;
    return m->pool + m->used - count;
}

/* floor(q r / 2^64), for each r of two words. That is within 2^-41 of uniform in [0, q). */
ONE_SHARE void scale_to_residues(word out[LANES], const word drawn[2 * LANES])
{
    for (size_t i = 0; i < LANES; i++) {
        const uint64_t low = (uint64_t)drawn[2 * i] * Q >> 32;
        out[i] = (word)(((uint64_t)drawn[2 * i + 1] * Q + low) >> 32);
    }
}

APART void draw_residues(word out[LANES], masker *m)
{
    word drawn[2 * LANES];
    draw(drawn, sizeof drawn / sizeof *drawn, m);
    scale_to_residues(out, drawn);
    separate();
    wipe(drawn, sizeof drawn);
}

ONE_SHARE void xor_into(uint8_t *restrict share, const uint8_t *restrict mask, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        share[i] ^= mask[i];
    }
}

/* RefreshMasks on a string of up to DIGEST_BYTES, a multiple of 4, whose shares are `stride` bytes
 * apart. As in the gadget, each pair of shares has a mask, which the two take in turn. */
APART void refresh_bytes(uint8_t *shares, size_t stride, size_t size, masker *m)
{
    word mask[DIGEST_BYTES / 4];
    ASSERT_RANGE(size, 0, sizeof mask);
    for (size_t i = 0; i < SHARES; i++) {
        for (size_t j = i + 1; j < SHARES; j++) {
            draw(mask, size >> 2, m);
            xor_into(shares + i * stride, (const uint8_t *)mask, size);
            separate();
            xor_into(shares + j * stride, (const uint8_t *)mask, size);
            separate();
        }
    }
    wipe(mask, sizeof mask);
}

/* Shares of `value`, or of a uniform string if that is NULL. */
APART void share_bytes(uint8_t *shares, size_t stride, const uint8_t *value, size_t size, masker *m)
{
    for (size_t s = 0; s < SHARES; s++) {
        memset(shares + s * stride, 0, size);
        if (!value) {
            m->generator.fill(m->generator.context, shares + s * stride, size);
        } else if (s == 0) {
            copy_share(shares, value, size);
        }
        separate();
    }
    refresh_bytes(shares, stride, size, m);
}

/* The same as `refresh_bytes`, on summands below q. */
APART void refresh_block(block *x, masker *m)
{
    poly mask;
    for (size_t i = 0; i < SHARES; i++) {
        for (size_t j = i + 1; j < SHARES; j++) {
            for (size_t at = 0; at < N; at += LANES) {
                draw_residues(mask.at + at, m);
            }
            accumulate(&x->s[i], &mask, 0);
            separate();
            accumulate(&x->s[j], &mask, UINT32_MAX);
            separate();
        }
    }
    wipe(&mask, sizeof mask);
}

/* Makes a polynomial public: a refresh, and then the sum. The caller says why that is safe. It is
 * kept whole, as a ONE_SHARE function is, so that a leakage test can find where it begins. */
ONE_SHARE void reveal_block(uint32_t out[N], block *x, masker *m)
{
    refresh_block(x, m);
    for (size_t s = 1; s < SHARES; s++) {
        accumulate(&x->s[0], &x->s[s], 0);
        separate();
    }
    memcpy(out, x->s[0].at, sizeof *x->s);
}

#endif
