/* qTESLA signing: algorithm 2 of the paper. SPDX-License-Identifier: 0BSD */
#include "chacha.h"
#include "steps.h"

typedef struct {
    uint8_t digest[DIGEST_BYTES + SEED_BYTES]; /* and then the caller's seed */
    uint8_t key[CHACHA_KEY_BYTES], seed[SEED_BYTES], bytes[N / 8 * Y_BITS];
    chacha generator;
    toeplitz a, secret[2];
    poly z, w, u;
} signing;

/* Nonzero if some |w| is within E of q / 4, where [w]_M changes, or of q / 2. */
static uint32_t is_badly_rounded(const poly *w)
{
    uint32_t near = 0;
    for (size_t i = 0; i < N; i++) {
        const uint32_t size = magnitude(w->at[i]);
        near |= (Q / 2 - E_BOUND - 1 - size) | (magnitude(size - Q / 4) - E_BOUND - 1);
    }
    return near >> 31;
}

static int try_once(signing *w)
{
    sparse c;
    chacha_fill(&w->generator, w->bytes, sizeof w->bytes);
    UNPACK(w->z.at, w->bytes, N, Z_FIELD);
    toeplitz_multiply(&w->w, &w->a, &w->z);
    round_high(&w->u, &w->w);
    commit(w->seed, w->digest, &w->u);
    challenge(&c, w->seed);
    add_sparse(&w->z, &w->secret[0], &c, 0);
    add_sparse(&w->w, &w->secret[1], &c, 1);
    return is_publicly_zero(is_too_long(&w->z) | is_badly_rounded(&w->w));
}

int SIGNER(signature_from_seed)(uint8_t *sig, size_t *siglen, const uint8_t *m, size_t mlen,
                                const uint8_t *sk, const uint8_t *seed)
{
    signing w;
    int status = load_secret_key(w.secret, &w.a, sk) ? GALACTICS_GAVE_UP : GALACTICS_BAD_KEY;
    *siglen = 0;
    hash(w.digest, DIGEST_BYTES, FOR_MESSAGE, sk + HEADER_BYTES, BODY_BYTES, m, mlen);
    memcpy(w.digest + DIGEST_BYTES, seed, SEED_BYTES);
    hash(w.key, sizeof w.key, FOR_SIGNING, w.digest, sizeof w.digest, sk + SMALL_AT, SMALL_BYTES);
    chacha_init(&w.generator, w.key);
    for (int tries = 0; tries < MAX_TRIES && status == GALACTICS_GAVE_UP; tries++) {
        if (try_once(&w)) {
            encode(sig, w.seed, &w.z);
            *siglen = SIGNATURE_BYTES;
            status = 0;
        }
    }
    wipe(&w, sizeof w);
    return status;
}

#include "system_signature.h"
