/* A masked ML-DSA key, and the source of its masks. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MASKED_KEY_H
#define GALACTICS_MASKED_KEY_H

#ifdef GALACTICS_CORTEX_M4
#include "device_steps.h"
#else
#include "masked_steps.h"
#endif

#include "aes_masks.h"
#include "key_lock.h"
#include "mask_streams.h"
#include "stored_blocks.h"

/* The public part of a masked key is rho, tr and t0. Each share has s1 and s2, and then K. */
enum {
    MASKED_TR_AT = PUBLIC_AT + SEED_BYTES,
    MASKED_T0_AT = MASKED_TR_AT + DIGEST_BYTES,
    MASKED_K_AT = SHARES_AT + BOOLEAN_AT
};

INLINE void use_masks(masker *m, void (*fill)(void *, uint8_t *, size_t), void *context)
{
    m->generator.fill = fill;
    m->generator.context = context;
    m->used = POOL;
}

/* Masks for work on a stored key. Every renewal changes the shares of K, so they stand for the
 * key's state. `mu` may be NULL. The caller wipes `stream`. */
LOCAL void start_masks(masker *m, chacha *stream, mask_use use, const uint8_t seed[SEED_BYTES],
                       const uint8_t *mu, const uint8_t *msk)
{
    seed_masks(stream, use, seed, mu, mu ? DIGEST_BYTES : 0);
    bind_masks(stream, msk + MASKED_K_AT, SHARE_STRIDE);
    use_masks(m, chacha_fill, stream);
}

INLINE void renew_shares(uint8_t *msk, uint64_t epoch, block *scratch, masker *m)
{
    for (size_t j = 0; j < L + K; j++) {
        renew_block(scratch, msk, j, m);
    }
    refresh_bytes(msk + MASKED_K_AT, SHARE_STRIDE, SEED_BYTES, m);
    seal_key(msk, epoch, m);
}

/* Gives `renewed` fresh shares of the key in view, and may be that key itself. Returns whether they
 * could be made, which fails if the key has changed. The seals are checked once more, on the copy,
 * so that no damage is ever sealed in. */
APART int renew_key(uint8_t *renewed, const key_view *view, const uint8_t seed[SEED_BYTES])
{
    const uint8_t *msk = view->msk;
    struct {
        masker m;
        chacha stream;
        block x;
        uint64_t epoch;
        uint8_t key[MASKED_KEY_BYTES];
    } w;
    copy_key(w.key, msk);
    const int is_current = !has_changed(view) && is_sealed(&w.epoch, w.key);
    if (is_current) {
        start_masks(&w.m, &w.stream, MASKS_FOR_RENEWAL, seed, NULL, w.key);
        renew_shares(w.key, w.epoch, &w.x, &w.m);
        if (renewed == msk) {
            replace_key(view, w.key);
        } else {
            memcpy(renewed, w.key, SHARES_AT);
            copy_shares(renewed + SHARES_AT, SHARE_STRIDE, w.key + SHARES_AT, SHARE_STRIDE,
                        SHARE_STRIDE);
        }
    }
    wipe(&w, sizeof w);
    return is_current;
}

/* The generators behind a signature's masks. Wipe them after use. */
typedef struct {
    chacha first;
#ifdef GALACTICS_HAS_AVX2
    aes_ctr faster;
#endif
} generators;

#ifdef GALACTICS_HAS_AVX2
/* Its context is at the same address as ChaCha20's, so that a checker of the machine code need not
 * know which of the two is in use. */
AES_NI void fill_faster(void *own, uint8_t *out, size_t size)
{
    aes_fill(&((generators *)own)->faster, out, size);
}
#endif

/* Goes on with AES where the processor has it, keyed from ChaCha20. The masks then differ between
 * processors, so this is only for those that no output depends on. */
INLINE void use_fastest_masks(masker *m, generators *own)
{
#ifdef GALACTICS_HAS_AVX2
    if (has_aes_ni()) {
        uint8_t key[AES_KEY_BYTES];
        chacha_fill(&own->first, key, sizeof key);
        aes_init(&own->faster, key);
        use_masks(m, fill_faster, own);
        wipe(key, sizeof key);
    }
#else
    (void)m, (void)own;
#endif
}

#endif
