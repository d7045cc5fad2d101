/* The bytes of a masked BLISS key. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MASKED_KEY_H
#define GALACTICS_MASKED_KEY_H

#include "epoch.h"
#include "masked_values.h"

enum { MASKED_KEY_V1 = 0x14, MASKED_KEY_V2 = 0x15 };
/* A masked key is a header, the order, the public key, and then each share of s1 and s2 modulo
 * 2^32, with a checksum xor the epoch. Signing with a damaged key would not hide it. */
enum {
    MASKED_PUBLIC_AT = HEADER_BYTES + 1,
    MASKED_SHARES_AT = MASKED_PUBLIC_AT + PUBLIC_KEY_BYTES,
    SHARE_BYTES = 8 * N,
    CHECKSUM_BYTES = 4,
    SHARE_STRIDE = SHARE_BYTES + CHECKSUM_BYTES
};

/* H(public key || share), which both checks the share and stands for it in the masks' key. */
typedef struct {
    uint8_t checksum[CHECKSUM_BYTES], secret[SEED_BYTES];
} share_digest;

static void digest_share(share_digest *out, const uint8_t *msk, size_t s)
{
    const uint8_t *share = msk + MASKED_SHARES_AT + s * SHARE_STRIDE;
    uint8_t prefix[8] = PARAMETER_DIGEST;
    shake sponge = {{0}, 0};
    prefix[0] = FOR_CHECKSUM;
    shake_absorb(&sponge, prefix, sizeof prefix);
    if (msk[0] == MASKED_KEY_V2) {
        shake_absorb(&sponge, msk + MASKED_PUBLIC_AT, PUBLIC_KEY_BYTES);
    }
    shake_absorb(&sponge, share, SHARE_BYTES);
    shake_finish(&sponge);
    shake_squeeze(&sponge, out->checksum, sizeof out->checksum);
    shake_squeeze(&sponge, out->secret, sizeof out->secret);
    wipe(&sponge, sizeof sponge);
}

static void refresh_key(sum secret[2 * N], masker *m)
{
    for (size_t i = 0; i < 2 * (size_t)N; i++) {
        secret[i] = sum_refresh(secret[i], WORDS, m);
    }
}

/* Stores fresh shares of s1 and s2. `before` is the epoch of the key that they replace, if any. */
static void store_shares(uint8_t *msk, sum secret[2 * N], uint64_t before, masker *m)
{
    share_digest digest;
    refresh_key(secret, m);
    const uint32_t epoch = (uint32_t)next_epoch(before, m);
    put_header(msk, MASKED_KEY_V2);
    msk[HEADER_BYTES] = SHARES - 1;
    for (size_t s = 0; s < SHARES; s++) {
        uint8_t *share = msk + MASKED_SHARES_AT + s * SHARE_STRIDE;
        for (size_t i = 0; i < 2 * (size_t)N; i++) {
            store32(share + 4 * i, opaque(secret[i].s[s]));
        }
        digest_share(&digest, msk, s);
        store32(share + SHARE_BYTES, load32(digest.checksum) ^ epoch);
    }
    wipe(&digest, sizeof digest);
}

static void store_key(uint8_t *msk, const uint8_t *pk, sum secret[2 * N], masker *m)
{
    memcpy(msk + MASKED_PUBLIC_AT, pk, PUBLIC_KEY_BYTES);
    store_shares(msk, secret, 0, m);
}

typedef struct {
    sum secret[2 * N];
    poly a;
    share_digest digests[SHARES];
    uint64_t epochs[SHARES];
} masked_key;

/* Returns whether the key is well formed. */
static int load_masked_key(masked_key *key, const uint8_t *msk)
{
    const int is_version_1 = has_header(msk, MASKED_KEY_V1);
    uint8_t apart[CHECKSUM_BYTES] = {0};
    if (!(is_version_1 || has_header(msk, MASKED_KEY_V2)) || msk[HEADER_BYTES] != SHARES - 1 ||
        !load_public_key(&key->a, msk + MASKED_PUBLIC_AT)) {
        return 0;
    }
    if (is_version_1) { /* which hashed the public key on its own */
        hash(apart, sizeof apart, FOR_CHECKSUM, msk + MASKED_PUBLIC_AT, PUBLIC_KEY_BYTES);
    }
    for (size_t s = 0; s < SHARES; s++) {
        const uint8_t *share = msk + MASKED_SHARES_AT + s * SHARE_STRIDE;
        for (size_t i = 0; i < 2 * (size_t)N; i++) {
            key->secret[i].s[s] = opaque(load32(share + 4 * i));
        }
        digest_share(&key->digests[s], msk, s);
        key->epochs[s] =
            load32(key->digests[s].checksum) ^ load32(apart) ^ load32(share + SHARE_BYTES);
    }
    return epochs_agree(key->epochs, is_version_1);
}

#endif
