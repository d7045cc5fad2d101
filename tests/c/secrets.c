/* Calls every emitted function on secrets. Under valgrind, secrets are marked undefined. */
#include <stdint.h>

#ifdef WITH_VALGRIND
#include <valgrind/memcheck.h>
#define SECRET(address, size) ((void)VALGRIND_MAKE_MEM_UNDEFINED(address, size))
#ifndef NOTHING_PUBLIC
#define GALACTICS_DECLASSIFY(address, size) ((void)VALGRIND_MAKE_MEM_DEFINED(address, size))
#endif
#else
#define SECRET(address, size) ((void)0)
#endif

#include "g.c" // NOLINT(bugprone-suspicious-include)

static void fill(void *context, uint8_t *out, size_t size)
{
    uint64_t *state = context;
    for (size_t i = 0; i < size; i++) {
        *state = *state * UINT64_C(6364136223846793005) + 1;
        out[i] = (uint8_t)(*state >> 56);
    }
    SECRET(out, size);
}

int main(void)
{
    int64_t inputs[] = {0, 1, -1, 40000, G_EXP_MAX, G_EXP_MAX + 1, INT64_MAX, INT64_MIN, 7};
    volatile uint64_t sink = 0;
    uint64_t state = 1;
    int32_t out[301];
    SECRET(inputs, sizeof inputs);
    for (size_t i = 0; i < 9; i++) {
        sink += g_exp((uint64_t)inputs[i], out) + g_cosh(inputs[i], out);
        sink += (uint64_t)g_bernoulli_exp((uint64_t)inputs[i], fill, &state);
        sink += (uint64_t)g_bernoulli_sech(inputs[i], fill, &state);
    }
#ifdef G_AVX2
    uint64_t results[9];
    g_exp_batch(results, out, (const uint64_t *)inputs, 9);
    sink += results[0];
    g_cosh_batch(results, out, inputs, 9);
    sink += results[0];
#endif
    g_gaussian(out, 301, fill, &state);
    sink += (uint64_t)out[300];
#ifdef PLANTED_LEAK
    const volatile uint8_t table[2] = {0, 1};
    sink += table[out[0] & 1];
#endif
    (void)sink;
    return 0;
}
