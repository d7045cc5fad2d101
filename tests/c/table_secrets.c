/* Runs a table sampler, masked and not, on bytes that valgrind takes for secret. */
#include "g.h"
#include "g_masked.h"

#include <valgrind/memcheck.h>

static void fill(void *ctx, uint8_t *out, size_t size)
{
    (void)ctx;
    for (size_t i = 0; i < size; i++) {
        out[i] = (uint8_t)(i * 37);
    }
    (void)VALGRIND_MAKE_MEM_UNDEFINED(out, size);
}

int main(void)
{
    int32_t samples[77];
    g_masked shared[77];
    g_gaussian(samples, 77, fill, NULL);
    g_masked_gaussian(shared, 77, fill, NULL);
#ifdef PLANTED_LEAK
    static volatile int table[2];
    table[samples[3] & 1] = table[0];
#endif
    return 0;
}
