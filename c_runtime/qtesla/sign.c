/* qTESLA signing: algorithm 2 of the paper. SPDX-License-Identifier: 0BSD */
#include "chacha.h"
#include "steps.h"

typedef struct {
    toeplitz a, secret[2];
    shake message_hash; /* which has absorbed all that comes before the message */
    uint8_t packed_s[SMALL_BYTES];
} signing_key;

typedef struct {
    uint8_t digest[DIGEST_BYTES + SEED_BYTES]; /* and then the caller's seed */
    uint8_t key[CHACHA_KEY_BYTES], seed[SEED_BYTES], bytes[N / 8 * Y_BITS];
    shake sponge;
    chacha generator;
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

static int try_once(signing *w, const signing_key *key)
{
    sparse c;
    chacha_fill(&w->generator, w->bytes, sizeof w->bytes);
    UNPACK(w->z.at, w->bytes, N, Z_FIELD);
    toeplitz_multiply(&w->w, &key->a, &w->z);
    round_high(&w->u, &w->w);
    commit(w->seed, w->digest, &w->u);
    challenge(&c, w->seed);
    add_sparse(&w->z, &key->secret[0], &c, 0);
    add_sparse(&w->w, &key->secret[1], &c, 1);
    return is_publicly_zero(is_too_long(&w->z) | is_badly_rounded(&w->w));
}

static int expand_key(signing_key *key, const uint8_t *sk)
{
    begin_hash(&key->message_hash, FOR_MESSAGE, sk + HEADER_BYTES, BODY_BYTES);
    memcpy(key->packed_s, sk + SMALL_AT, SMALL_BYTES);
    return load_secret_key(key->secret, &key->a, sk);
}

static int sign_with_key(uint8_t *sig, size_t *siglen, const uint8_t *m, size_t mlen,
                         const signing_key *key, const uint8_t *seed)
{
    signing w;
    int status = GALACTICS_GAVE_UP;
    w.sponge = key->message_hash;
    /* It is this already, past the prefix and the key. But a prepared key is secret as a whole. */
    w.sponge.position = (8 + BODY_BYTES) % SHAKE_RATE;
    shake_absorb(&w.sponge, m, mlen);
    shake_finish(&w.sponge);
    shake_squeeze(&w.sponge, w.digest, DIGEST_BYTES);
    memcpy(w.digest + DIGEST_BYTES, seed, SEED_BYTES);
    hash(w.key, sizeof w.key, FOR_SIGNING, w.digest, sizeof w.digest, key->packed_s, SMALL_BYTES);
    chacha_init(&w.generator, w.key);
    for (int tries = 0; tries < MAX_TRIES && status != 0; tries++) {
        if (try_once(&w, key)) {
            encode(sig, w.seed, &w.z);
            *siglen = SIGNATURE_BYTES;
            status = 0;
        }
    }
    wipe(&w, sizeof w);
    return status;
}

#include "packed_signature.h"
#include "prepared.h"
