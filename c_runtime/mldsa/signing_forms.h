/* ML-DSA.Sign and HashML-DSA.Sign, algorithms 2 and 4 of FIPS 204, masked or not. Each forms mu,
 * and calls the including file's signature_of_mu_from_seed. SPDX-License-Identifier: 0BSD */
#include "entropy.h"

/* A seed is the standard's rnd. A masked signer takes rnd apart, since its seed feeds the masks. */
#ifdef MASKED
#define KEY_PARAMETERS uint8_t *key, const uint8_t *rnd
#define KEY_ARGUMENTS key, rnd
#define KEY_WITHOUT_RND key, NULL
#define KEY_TR_AT MASKED_TR_AT
#else
#define KEY_PARAMETERS const uint8_t *key
#define KEY_ARGUMENTS key
#define KEY_WITHOUT_RND key
#define KEY_TR_AT TR_AT
#endif

static int sign_message(uint8_t *sig, size_t *siglen, message m, KEY_PARAMETERS,
                        const uint8_t *seed)
{
    uint8_t mu[DIGEST_BYTES];
    int status = compute_mu(mu, key + KEY_TR_AT, &m);
    *siglen = 0;
    if (status == 0) {
        status = API(signature_of_mu_from_seed)(sig, siglen, mu, KEY_ARGUMENTS, seed);
    }
    wipe(mu, sizeof mu);
    return status;
}

int API(signature_from_seed)(uint8_t *sig, size_t *siglen, const uint8_t *m, size_t mlen,
                             SIGNING_KEY *key, const uint8_t *seed)
{
    return sign_message(sig, siglen, pure_message(m, mlen, NULL, 0), KEY_WITHOUT_RND, seed);
}

int API(signature_with_context_from_seed)(uint8_t *sig, size_t *siglen, const uint8_t *m,
                                          size_t mlen, const uint8_t *context, size_t context_size,
                                          KEY_PARAMETERS, const uint8_t *seed)
{
    return sign_message(sig, siglen, pure_message(m, mlen, context, context_size), KEY_ARGUMENTS,
                        seed);
}

int API(signature_prehashed_from_seed)(uint8_t *sig, size_t *siglen, const uint8_t *digest,
                                       size_t digest_size, int hash, const uint8_t *context,
                                       size_t context_size, KEY_PARAMETERS, const uint8_t *seed)
{
    return sign_message(sig, siglen,
                        prehashed_message(digest, digest_size, hash, context, context_size),
                        KEY_ARGUMENTS, seed);
}

#include "system_signature.h"

#ifndef GALACTICS_NO_OS
static int sign_with_system_seed(uint8_t *sig, size_t *siglen, message m, KEY_PARAMETERS)
{
    uint8_t seed[SEED_BYTES];
    *siglen = 0;
    return after_seed(seed, entropy(seed, sizeof seed)
                                ? sign_message(sig, siglen, m, KEY_ARGUMENTS, seed)
                                : GALACTICS_NO_ENTROPY);
}

int API(signature_with_context)(uint8_t *sig, size_t *siglen, const uint8_t *m, size_t mlen,
                                const uint8_t *context, size_t context_size, KEY_PARAMETERS)
{
    return sign_with_system_seed(sig, siglen, pure_message(m, mlen, context, context_size),
                                 KEY_ARGUMENTS);
}

int API(signature_prehashed)(uint8_t *sig, size_t *siglen, const uint8_t *digest,
                             size_t digest_size, int hash, const uint8_t *context,
                             size_t context_size, KEY_PARAMETERS)
{
    return sign_with_system_seed(
        sig, siglen, prehashed_message(digest, digest_size, hash, context, context_size),
        KEY_ARGUMENTS);
}

int API(signature_of_mu)(uint8_t *sig, size_t *siglen, const uint8_t *mu, KEY_PARAMETERS)
{
    uint8_t seed[SEED_BYTES];
    *siglen = 0;
    return after_seed(seed, entropy(seed, sizeof seed) ? API(signature_of_mu_from_seed)(
                                                             sig, siglen, mu, KEY_ARGUMENTS, seed)
                                                       : GALACTICS_NO_ENTROPY);
}
#endif
