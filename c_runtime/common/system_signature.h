/* `signature` of any scheme: its seeded form, on a seed from the system. SPDX-License-Identifier:
 * 0BSD */
#include "entropy.h"

#ifndef GALACTICS_NO_OS
int API(signature)(uint8_t *sig, size_t *siglen, const uint8_t *m, size_t mlen, SIGNING_KEY *sk)
{
    uint8_t seed[32];
    *siglen = 0;
    return after_seed(seed, entropy(seed, sizeof seed)
                                ? API(signature_from_seed)(sig, siglen, m, mlen, sk, seed)
                                : GALACTICS_NO_ENTROPY);
}
#endif
