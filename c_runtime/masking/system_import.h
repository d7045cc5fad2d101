/* `import` of any scheme: its seeded form, on a seed from the system. SPDX-License-Identifier: 0BSD
 */
#include "entropy.h"

#ifndef GALACTICS_NO_OS
int API(import)(uint8_t *msk, const uint8_t *sk)
{
    uint8_t seed[32];
    return after_seed(seed, entropy(seed, sizeof seed) ? API(import_from_seed)(msk, sk, seed)
                                                       : GALACTICS_NO_ENTROPY);
}
#endif
