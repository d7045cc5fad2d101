/* The entry point of a firmware image that draws dependent samples from a pool of words. */
#include "galactics.h"

static void from_pool(void *context, uint8_t *out, size_t size)
{
    const volatile uint32_t **next = (const volatile uint32_t **)context;
    for (size_t i = 0; i < size; i += sizeof **next) {
        const uint32_t word = *(*next)++;
        __builtin_memcpy(out + i, &word, sizeof word);
    }
}

void _start(const uint32_t *pool, size_t count) // NOLINT(bugprone-reserved-identifier,cert-dcl*)
{
    galactics_state state;
    uint64_t centre = 0;
    galactics_init(&state, from_pool, (void *)&pool);
    for (size_t i = 0; i < count; i++) {
        const int32_t sample = galactics_sample_at(&state, centre, UINT64_C(5) << 59);
        centre += (uint64_t)(sample + 3) * UINT64_C(0x9e3779b97f4a7c15);
    }
}
