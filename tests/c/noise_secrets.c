/* Runs a wide sampler of a public sigma on bytes that valgrind takes for secret. */
#include <valgrind/memcheck.h>

#define GALACTICS_DECLASSIFY(address, size) (void)VALGRIND_MAKE_MEM_DEFINED(address, size)
#include "g.c" /* NOLINT(bugprone-suspicious-include): the mark above must reach it */

static void fill(void *ctx, uint8_t *out, size_t size)
{
    uint64_t *counter = ctx;
    for (size_t i = 0; i < size; i++) {
        *counter = *counter * UINT64_C(6364136223846793005) + 1;
        out[i] = (uint8_t)(*counter >> 56);
    }
    (void)VALGRIND_MAKE_MEM_UNDEFINED(out, size);
}

int main(void)
{
    uint64_t counter = 0;
    uint64_t samples[77 * G_WORDS];
    g_state state;
    g_init(&state, fill, &counter);
    for (int32_t exponent = 0; exponent < 59; exponent += 29) {
        if (g_set_sigma(&state, 3, exponent)) {
            return 1;
        }
        g_samples_wide(&state, samples, 77);
        g_sample_wide(&state, samples);
    }
    g_clear(&state);
#ifdef PLANTED_LEAK
    static volatile int table[2];
    table[samples[0] & 1] = table[0];
#endif
    return 0;
}
