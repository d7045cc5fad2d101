/* Draws 1024 samples so many times, from one of three sources of bytes. */
#include <stdlib.h>

#include "chacha.h"
#include "galactics.h"

enum { SAMPLES = 1024, POOL_BYTES = 1 << 16 };

static uint8_t pool[POOL_BYTES];
static size_t used = POOL_BYTES + 1;
static uint64_t drawn;

/* Bytes that were made beforehand. They repeat, from a place that keeps changing. */
static void from_pool(void *generator, uint8_t *out, size_t size)
{
    if (used > POOL_BYTES) {
        chacha_fill(generator, pool, POOL_BYTES);
    }
    used = used + size > POOL_BYTES ? (size_t)(drawn % 4093) : used;
    memcpy(out, pool + used, size);
    used += size;
    drawn += size;
}

#ifdef __AES__
/* The work of AES-256 in counter mode, eight blocks at a time, with arbitrary round keys. */
static void from_aes(void *generator, uint8_t *out, size_t size)
{
    static __m128i keys[15];
    static __m128i counter;
    if (_mm_cvtsi128_si64(counter) == 0) {
        chacha_fill(generator, (uint8_t *)keys, sizeof keys);
    }
    for (size_t done = 0; done < size; done += 128) {
        __m128i blocks[8];
        for (size_t k = 0; k < 8; k++) {
            counter = _mm_add_epi64(counter, _mm_set_epi64x(0, 1));
            blocks[k] = _mm_xor_si128(counter, keys[0]);
        }
        for (size_t round = 1; round < 14; round++) {
            for (size_t k = 0; k < 8; k++) {
                blocks[k] = _mm_aesenc_si128(blocks[k], keys[round]);
            }
        }
        for (size_t k = 0; k < 8; k++) {
            blocks[k] = _mm_aesenclast_si128(blocks[k], keys[14]);
        }
        if (size - done >= sizeof blocks) {
            memcpy(out + done, blocks, sizeof blocks);
        } else {
            memcpy(out + done, blocks, size - done);
        }
    }
}
#else
#define from_aes chacha_fill
#endif

galactics_fill source(int number)
{
    const galactics_fill sources[] = {from_pool, from_aes, chacha_fill};
    return sources[number];
}

/* The context that each source takes. */
void *seeded(void)
{
    static chacha generator;
    const uint8_t key[CHACHA_KEY_BYTES] = {1};
    chacha_init(&generator, key);
    return &generator;
}

/* Only a public sigma is an argument. It is a whole number. */
void draw_from(galactics_fill fill, void *ctx, double sigma, int count)
{
    (void)sigma;
#if defined(DEPENDENT)
    /* As in a signer, each centre is known only once the sample before it is. */
    galactics_state state;
    uint64_t centre = 0;
    galactics_init(&state, fill, ctx);
    for (long i = 0; i < (long)count * SAMPLES; i++) {
        const uint64_t inverse = (UINT64_C(9) << 58) + ((uint64_t)(i & 63) << 53) * 3 / 2;
        const int32_t sample = galactics_sample_at(&state, centre, inverse);
        centre += (uint64_t)(sample + 3) * UINT64_C(0x9e3779b97f4a7c15);
    }
#elif defined(PUBLIC)
    galactics_state state;
    uint64_t samples[SAMPLES * GALACTICS_WORDS];
    galactics_init(&state, fill, ctx);
    if (galactics_set_sigma(&state, (uint64_t)sigma, 0)) {
        abort();
    }
    for (int i = 0; i < count; i++) {
        galactics_samples_wide(&state, samples, SAMPLES);
    }
#elif defined(GALACTICS_WORDS)
    uint64_t samples[SAMPLES * GALACTICS_WORDS];
    for (int i = 0; i < count; i++) {
        galactics_gaussian_wide(samples, SAMPLES, fill, ctx);
    }
#else
    int32_t samples[SAMPLES];
    for (int i = 0; i < count; i++) {
        galactics_gaussian(samples, SAMPLES, fill, ctx);
    }
#endif
}

/* Returns the bytes that came from the pool for each sample. A public sigma is 2^40. */
double draw(int number, int count)
{
    const uint64_t before = drawn;
    draw_from(source(number), seeded(), 0x1p40, count);
    return (double)(drawn - before) / count / SAMPLES;
}

#ifdef PUBLIC
void set_sigmas(int count)
{
    galactics_state state;
    galactics_init(&state, from_pool, seeded());
    for (int i = 0; i < count; i++) {
        if (galactics_set_sigma(&state, (uint64_t)i + 3, 30)) {
            abort();
        }
    }
}
#endif
