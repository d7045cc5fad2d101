/* A hand-made exp(-x / 92450) in Q41, for 0 <= x <= 64082: Taylor's series, cut at degree 11.
 * Its comment claims "over 39 bits". exp_q41.toml puts that claim to the audit. */
#include <stdint.h>

#ifndef DEGREE
#define DEGREE 11
#endif

static inline uint64_t exp_q41(uint64_t x)
{
    const uint64_t one = UINT64_C(1) << 41;
    uint64_t sum = one;
    for (uint64_t k = DEGREE; k > 0; k--) {
        sum = one - sum * x / (92450 * k);
    }
    return sum;
}
