/* What binds the shares of a stored key to each other. SPDX-License-Identifier: 0BSD
 *
 * Each share is stored with its checksum xor the key's epoch, an odd number that changes whenever
 * the shares do. Shares from before and after a signature, as a torn write leaves them, each match
 * a checksum but disagree on the epoch. The checksums themselves never meet, since together they
 * would depend on the key. Version 1 of the format had no epoch, which is an epoch of zero. */
#ifndef GALACTICS_EPOCH_H
#define GALACTICS_EPOCH_H

#include "numbers.h"

/* Never the same as `epoch`, even in its low 32 bits, and even if the masks repeat. */
static inline uint64_t next_epoch(uint64_t epoch, masker *m)
{
    return (epoch | 1) + 2 * (*fresh(m, 1) | 1);
}

/* Whether the epochs that the shares give are one, and fit the version. That is the same for every
 * valid key. */
static inline int epochs_agree(const uint64_t epochs[SHARES], int is_version_1)
{
    uint64_t damage = is_version_1 ? epochs[0] : ~epochs[0] & 1;
    for (size_t s = 1; s < SHARES; s++) {
        damage |= epochs[s] ^ epochs[0];
    }
    return is_publicly_zero((uint32_t)(damage | damage >> 32));
}

#endif
