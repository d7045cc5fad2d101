/* A masked key: its kind, its set and its order; MASKED_PUBLIC_BYTES in the clear; and then each
 * share, as KEY_BLOCKS blocks of 32-bit summands, BOOLEAN_BYTES, and a checksum xor the epoch.
 * SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_STORED_SHARES_H
#define GALACTICS_STORED_SHARES_H

#include "blocks.h"
#include "epoch.h"

enum {
    MASKED_KEY_V2 = MASKED_KEY_V1 + 1,
    PUBLIC_AT = 3,
    SHARES_AT = PUBLIC_AT + MASKED_PUBLIC_BYTES,
    BOOLEAN_AT = 4 * BLOCK * KEY_BLOCKS,
    CHECKSUM_AT = BOOLEAN_AT + BOOLEAN_BYTES,
    SHARE_STRIDE = CHECKSUM_AT + 8
};

/* FNV-1a on 32-bit words, over the public part and one share. It is there for accidents: a change
 * to any one word changes it. */
LOCAL uint64_t checksum(const uint8_t *msk, size_t s)
{
    uint64_t total = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < MASKED_PUBLIC_BYTES; i += 4) {
        total = (total ^ load32(msk + PUBLIC_AT + i)) * UINT64_C(0x100000001b3);
    }
    for (size_t i = 0; i < CHECKSUM_AT; i += 4) {
        total = (total ^ load32(msk + SHARES_AT + s * SHARE_STRIDE + i)) * UINT64_C(0x100000001b3);
    }
    return total;
}

/* `before` is the epoch of the key that this one replaces, or anything for a new key. */
LOCAL void seal_key(uint8_t *msk, uint64_t before, masker *m)
{
    const uint64_t epoch = next_epoch(before, m);
    msk[0] = MASKED_KEY_V2;
    msk[1] = SET_TAG;
    msk[2] = SHARES - 1;
    for (size_t s = 0; s < SHARES; s++) {
        store64(msk + SHARES_AT + s * SHARE_STRIDE + CHECKSUM_AT, checksum(msk, s) ^ epoch);
    }
}

/* Whether the key is whole. For version 1 that leaves open whether its shares belong together. */
LOCAL int is_sealed(uint64_t *epoch, const uint8_t *msk)
{
    uint64_t epochs[SHARES];
    const int is_known = msk[0] == MASKED_KEY_V1 || msk[0] == MASKED_KEY_V2;
    if (!is_known || msk[1] != SET_TAG || msk[2] != SHARES - 1) {
        return 0;
    }
    for (size_t s = 0; s < SHARES; s++) {
        const uint64_t stored = load64(msk + SHARES_AT + s * SHARE_STRIDE + CHECKSUM_AT);
        epochs[s] = sealed(checksum(msk, s) ^ stored);
    }
    *epoch = epochs[0];
    return epochs_agree(epochs, msk[0] == MASKED_KEY_V1);
}

/* Refreshes a block, and stores it. */
LOCAL void store_block(uint8_t *msk, size_t index, block *x, masker *m)
{
    refresh_block(x, m);
    for (size_t s = 0; s < SHARES; s++) {
        for (size_t i = 0; i < BLOCK; i++) {
            store32(msk + SHARES_AT + s * SHARE_STRIDE + 4 * (index * BLOCK + i), x->s[s].at[i]);
        }
    }
}

LOCAL void load_block(block *x, const uint8_t *msk, size_t index)
{
    for (size_t s = 0; s < SHARES; s++) {
        for (size_t i = 0; i < BLOCK; i++) {
            x->s[s].at[i] = load32(msk + SHARES_AT + s * SHARE_STRIDE + 4 * (index * BLOCK + i));
        }
    }
}

/* Loads a block, and leaves other shares of it in the key. */
LOCAL void renew_block(block *x, uint8_t *msk, size_t index, masker *m)
{
    load_block(x, msk, index);
    store_block(msk, index, x, m);
}

#endif
