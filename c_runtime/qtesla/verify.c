/* qTESLA verification: z is short, and [a z - t c]_M gives the seed of c back.
 * SPDX-License-Identifier: 0BSD */
#include "steps.h"

int SIGNER(verify)(const uint8_t *sig, size_t siglen, const uint8_t *m, size_t mlen,
                   const uint8_t *pk)
{
    uint8_t digest[DIGEST_BYTES], seed[SEED_BYTES];
    toeplitz a;
    poly z, w;
    sparse c;
    if (!has_header(pk, PUBLIC_KEY_V1)) {
        return GALACTICS_BAD_KEY;
    }
    if (siglen != SIGNATURE_BYTES || !has_header(sig, SIGNATURE_V1)) {
        return GALACTICS_INVALID;
    }
    UNPACK(z.at, sig + Z_AT, N, Z_FIELD);
    if (is_too_long(&z)) {
        return GALACTICS_INVALID;
    }
    expand_a(&a, pk + HEADER_BYTES);
    toeplitz_multiply(&w, &a, &z);
    UNPACK(a.at + N, pk + HEADER_BYTES + SEED_BYTES, N, T_FIELD);
    mirror(&a);
    challenge(&c, sig + HEADER_BYTES);
    add_sparse(&w, &a, &c, 1);
    round_high(&z, &w);
    hash(digest, sizeof digest, FOR_MESSAGE, pk + HEADER_BYTES, BODY_BYTES, m, mlen);
    commit(seed, digest, &z);
    return memcmp(seed, sig + HEADER_BYTES, sizeof seed) == 0 ? 0 : GALACTICS_INVALID;
}
