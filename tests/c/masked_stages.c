/* Sums the Hamming weight of every value that passes a barrier, in one stage of masked signing, for
 * a fixed secret and for random ones. */
#include <stddef.h>
#include <stdint.h>

/* For each class, the sums of the weights and of their squares; and then the length of a trace. */
enum { LONGEST = 1 << 22 };
uint32_t sums[2][LONGEST][2];
size_t length;
static uint32_t (*next)[2];

static inline void observe(uint64_t value)
{
    if (next) {
        const uint32_t weight = (uint32_t)__builtin_popcountll(value);
        (*next)[0] += weight;
        (*next++)[1] += weight * weight;
    }
}

#define GALACTICS_OBSERVE(value) observe(value)
#include "masked1.c" // NOLINT(bugprone-suspicious-include)

static masker m;

/* With `masked` unset, the first share is the secret. */
static sum shared(uint32_t value, ring r, int masked)
{
    const sum plain = {{value}};
    return masked ? sum_refresh(plain, r, &m) : plain;
}

enum { CONVERSION, MULTIPLICATION, EXP_TRIAL, SECH_TRIAL };

static void one_trace(int stage, int varying, int masked)
{
    const uint32_t secret = varying ? (uint32_t)*fresh(&m, 1) & 0x7fff : 0;
    const sum x = shared(secret, WORDS, masked);
    bit number[32];
    converted values;
    next = sums[varying];
    if (stage == CONVERSION) {
        to_bits(number, &x, 1, &m);
        convert(&values, number, number[0], &m);
    } else if (stage == MULTIPLICATION) {
        sum_add(x, sum_multiply(x, x, WORDS, &m), WORDS);
    } else {
        (stage == EXP_TRIAL ? masked_bernoulli_exp : masked_bernoulli_sech)(x, &m);
    }
    length = (size_t)(next - sums[varying]);
    next = NULL;
}

void traces(int stage, int count, int masked)
{
    const uint8_t seed[CHACHA_KEY_BYTES] = {1};
    masker_init(&m, seed);
    memset(sums, 0, sizeof sums);
    for (int k = 0; k < count; k++) {
        one_trace(stage, k & 1, masked);
    }
}
