/* Draws 1024 samples so many times, from bytes that were made beforehand. */
#include "galactics.h"

#include <string.h>

static void from_pool(void *pool, uint8_t *out, size_t size)
{
    memcpy(out, pool, size);
}

int32_t draw(int count)
{
    uint8_t pool[4096];
    int32_t samples[1024] = {0};
    for (size_t i = 0; i < sizeof pool; i++) {
        pool[i] = (uint8_t)(i * i / 7);
    }
    for (int i = 0; i < count; i++) {
        galactics_gaussian(samples, 1024, from_pool, pool);
    }
    return samples[0];
}
