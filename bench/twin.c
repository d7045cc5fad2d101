/* The loops of twin.rs, in C. Each does its work on 1024 values, `count` times, and gives a
 * checksum. */
#include <string.h>

#include "g.h"

enum { VALUES = 1024, POOL = 1 << 16 };

typedef struct {
    uint8_t bytes[POOL];
    size_t at;
} pool;

static void fill(void *context, uint8_t *out, size_t size)
{
    pool *from = context;
    from->at = from->at + size > POOL ? 0 : from->at;
    memcpy(out, from->bytes + from->at, size);
    from->at += size;
}

uint32_t exps(uint32_t count)
{
    uint64_t total = 0;
    for (uint64_t i = 0; i < (uint64_t)count * VALUES; i++) {
        volatile uint64_t x = i & 0x3fffff;
        int32_t exponent;
        total += g_exp(x, &exponent);
        total += (uint64_t)exponent;
    }
    return (uint32_t)total;
}

uint32_t coshes(uint32_t count)
{
    uint64_t total = 0;
    for (int64_t i = 0; i < (int64_t)count * VALUES; i++) {
        volatile int64_t x = i & 0x3fffff;
        int32_t exponent;
        total += g_cosh(x, &exponent);
        total += (uint64_t)exponent;
    }
    return (uint32_t)total;
}

uint32_t samples(uint32_t count)
{
    pool source = {{0}, 0};
    int32_t z[VALUES];
    uint32_t total = 0;
    uint64_t state = 1;
    for (size_t i = 0; i < POOL; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        source.bytes[i] = (uint8_t)(state >> 56);
    }
    for (uint32_t k = 0; k < count; k++) {
        g_gaussian(z, VALUES, fill, &source);
        total += (uint32_t)z[k % VALUES];
    }
    return total;
}
