/* What a harness of masked stages needs, under either tracer: tracer.h on x86-64, and
 * tests/helpers/device_stages.py on a Cortex-M4.
 *
 * The including file gives, for each stage, `prepare_STAGE` and `stage_STAGE`. Its secrets come
 * from `untraced_secret`: zeros for the fixed class, and random bytes for the other. */
#ifndef GALACTICS_STAGES_H
#define GALACTICS_STAGES_H

#include "chacha.h"

#define UNTRACED static __attribute__((noinline, unused))

#ifndef MASKED_UNIT
#define MASKED_UNIT "masked1.c"
#endif

#ifdef __thumb__
/* The emulator stands in for this function, and tells the three uses apart by their context. */
void fill(void *context, uint8_t *out, size_t size);

UNTRACED void untraced_masks(void *unused, uint8_t *out, size_t size)
{
    (void)unused;
    fill((void *)0, out, size);
}

#define untraced_secret(out, size) fill((void *)1, (uint8_t *)(out), size)
#define GALACTICS_STEER(shares) fill((void *)2, (uint8_t *)(shares), SHARES * sizeof *(shares))
#else
#include "tracer.h"
#define GALACTICS_STEER(shares) untraced_steer(shares, SHARES)
#endif

/* Splits numbers below a modulus of at most 2^32 into summands. The numbers lie `step` words apart,
 * and the summands of each lie `stride` words apart. It has no branch on them, and no division. */
UNTRACED void untraced_split(uint32_t *first, size_t count, size_t step, size_t shares,
                             size_t stride, uint64_t modulus)
{
    static uint32_t drawn[256][2];
    for (size_t s = 1; s < shares; s++) {
        for (size_t i = 0; i < count; i++) {
            if (i % 256 == 0) {
                untraced_masks(NULL, (uint8_t *)drawn, sizeof drawn);
            }
            const uint32_t *pair = drawn[i % 256];
            const uint64_t mask = (pair[0] * modulus + (pair[1] * modulus >> 32)) >> 32;
            const uint64_t rest = first[i * step] - mask;
            first[i * step] = (uint32_t)(rest + (modulus & opaque((uint32_t)(rest >> 32))));
            first[i * step + s * stride] = (uint32_t)mask;
        }
    }
}

#define chacha_fill untraced_masks
#define STAGE(name, preparation, work)                                                             \
    void prepare_##name(void)                                                                      \
    {                                                                                              \
        preparation;                                                                               \
    }                                                                                              \
    void stage_##name(void)                                                                        \
    {                                                                                              \
        work;                                                                                      \
    }

#endif
