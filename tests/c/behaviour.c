/* Prints a hash of what emitted C gives on many inputs. The random bytes come in long runs of zeros
 * and ones, so that the rare rows and the small probabilities are reached. */
#include "g.h"

#include <stdio.h>

static void note(uint64_t *hash, uint64_t value)
{
    *hash = (*hash ^ value ^ (*hash >> 29)) * UINT64_C(0x9e3779b97f4a7c15);
}

static uint64_t next(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return *state ^ (*state >> 32);
}

#ifdef GAUSSIAN
static void fill(void *state, uint8_t *out, size_t size)
{
    uint64_t word = 0;
    for (size_t i = 0; i < size; i++) {
        if (i % 8 == 0) {
            const uint64_t shape = next(state) >> 40;
            word = shape % 4 == 0 ? 0 : next(state) >> (shape % 4 == 1 ? shape / 4 % 64 : 0);
        }
        out[i] = (uint8_t)(word >> (i % 8 * 8));
    }
}

static void run(uint64_t *hash, uint64_t *state, const int64_t x[7])
{
    int32_t out[150];
    const size_t count = (next(state) >> 40) % 150;
    note(hash, g_exp((uint64_t)x[0], &out[0]));
    note(hash, g_cosh(x[0], &out[1]));
    note(hash, (uint64_t)out[0] * 4096 + (uint64_t)out[1]);
    note(hash, (uint64_t)g_bernoulli_exp((uint64_t)x[1], fill, state));
    note(hash, (uint64_t)g_bernoulli_sech(x[2], fill, state));
#ifdef BATCH
    uint64_t results[14];
    g_exp_batch(results, out, (const uint64_t *)x, 7);
    g_cosh_batch(results + 7, out + 7, x, 7);
    for (size_t i = 0; i < 14; i++) {
        note(hash, results[i] + (uint64_t)out[i]);
    }
#endif
    g_gaussian(out, count, fill, state);
    for (size_t i = 0; i < count; i++) {
        note(hash, (uint64_t)out[i]);
    }
}
#else
static void run(uint64_t *hash, uint64_t *state, const int64_t x[7])
{
    note(hash, (uint64_t)g((g_input)x[0]) + *state);
#ifdef BATCH
    g_input in[7];
    g_output out[7];
    for (size_t i = 0; i < 7; i++) {
        in[i] = (g_input)x[i];
    }
    g_batch(out, in, 7);
    for (size_t i = 0; i < 7; i++) {
        note(hash, (uint64_t)out[i]);
    }
#endif
}
#endif

int main(void)
{
    uint64_t hash = 0;
    uint64_t state = 1;
    for (int round = 0; round < 50000; round++) {
        int64_t x[7];
        for (size_t i = 0; i < 7; i++) {
            const uint64_t shape = next(&state) >> 40;
            const uint64_t size =
                next(&state) >> (shape % 4 ? 48 + shape / 4 % 16 : shape / 4 % 64);
            x[i] = (int64_t)(shape >> 23 ? ~size : size);
        }
        run(&hash, &state, x);
    }
    return printf("%llx\n", (unsigned long long)hash) < 0;
}
