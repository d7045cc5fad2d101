/* A masked ML-DSA key, and the source of its masks. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MASKED_KEY_H
#define GALACTICS_MASKED_KEY_H

#ifdef GALACTICS_CORTEX_M4
#include "device_steps.h"
#else
#include "masked_steps.h"
#endif

#include "aes_masks.h"
#include "chacha.h"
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

/* Masks from ChaCha20. Its key is not the seed itself, which in key generation can also be the
 * key's. `use` has five letters. The caller wipes `generator`. */
APART void start_masks(masker *m, chacha *generator, const char *use,
                       const uint8_t seed[SEED_BYTES])
{
    uint8_t key[CHACHA_KEY_BYTES];
    shake_pair(key, sizeof key, (const uint8_t *)use, 5, seed, SEED_BYTES);
    chacha_init(generator, key);
    use_masks(m, chacha_fill, generator);
    wipe(key, sizeof key);
}

/* The generators behind a signature's masks. Wipe them after use. */
typedef struct {
    chacha first;
#ifdef GALACTICS_HAS_AVX2
    aes_ctr faster;
#endif
} generators;

/* Goes on with AES where the processor has it, keyed from ChaCha20. The masks then differ between
 * processors, so this is only for those that no output depends on. */
INLINE void use_fastest_masks(masker *m, generators *own)
{
#ifdef GALACTICS_HAS_AVX2
    if (has_aes_ni()) {
        uint8_t key[AES_KEY_BYTES];
        chacha_fill(&own->first, key, sizeof key);
        aes_init(&own->faster, key);
        use_masks(m, aes_fill, &own->faster);
        wipe(key, sizeof key);
    }
#else
    (void)m, (void)own;
#endif
}

#endif
