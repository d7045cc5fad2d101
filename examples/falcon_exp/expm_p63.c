/* A replacement for Falcon's fpr_expm_p63, in builds where `fpr` holds the bits of a double.
 * falcon_exp.h comes from `galactics generate request.toml`. SPDX-License-Identifier: 0BSD */
#include "falcon_exp.h"

typedef uint64_t fpr;

/* floor(|x| * 2^63), for |x| < 2. The shift is secret, so it is made of six fixed ones. */
static uint64_t to_q63(fpr x)
{
    const uint64_t amount = 1023 - (x >> 52 & 0x7ff);
    uint64_t value = x << 11 | UINT64_C(1) << 63;
    for (unsigned k = 0; k < 6; k++) {
        const uint64_t chosen = falcon_exp_opaque(0 - (amount >> k & 1));
        value ^= (value ^ value >> (1U << k)) & chosen;
    }
    return value & falcon_exp_below(amount, 64);
}

/* 2^63 * ccs * exp(-x), for 0 <= x <= ln 2 and 0 <= ccs <= 1. */
uint64_t fpr_expm_p63(fpr x, fpr ccs)
{
    return falcon_exp_mul_high(falcon_exp(to_q63(x)), to_q63(ccs)) << 1;
}
