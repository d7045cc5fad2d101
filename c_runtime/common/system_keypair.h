/* `keypair` of any scheme: its seeded form, on a seed from the system. SPDX-License-Identifier:
 * 0BSD */
#include "entropy.h"

#ifndef GALACTICS_NO_OS
int API(keypair)(uint8_t *pk, uint8_t *sk)
{
    uint8_t seed[32];
    return after_seed(seed, entropy(seed, sizeof seed) ? API(keypair_from_seed)(pk, sk, seed)
                                                       : GALACTICS_NO_ENTROPY);
}
#endif
