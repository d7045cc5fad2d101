/* Feeds damaged signatures and keys, in buffers of exactly their size, to the decoders. */
#include <stdlib.h>

#include "chacha.h"
#include "params.h"

#ifdef PARAMETER_DIGEST /* BLISS, whose signatures have an entropy code */
#include "challenge.h"
#include "coding.h"

static int has_second_encoding(const uint8_t *sig, size_t size)
{
    uint8_t again[SIGNATURE_BYTES];
    signature s;
    int is_encoding;
    size_t length;
    decode(&is_encoding, &s, sig, size);
    if (!is_encoding || !is_short(&s.z1, &s.z2)) {
        return 0;
    }
    encode(again, &length, &s);
    return length != size || memcmp(again, sig, size) != 0;
}
#else
#define has_second_encoding(sig, size) 0
#endif

/* ML-DSA's secret key has no redundancy, so a damaged one may sign wrongly. */
#ifdef GALACTICS_BAD_CONTEXT
enum { CHECKS_ITS_KEY = 0 };
#else
enum { CHECKS_ITS_KEY = 1 };
#endif

static uint32_t below(chacha *generator, size_t bound)
{
    uint8_t bytes[4];
    chacha_fill(generator, bytes, sizeof bytes);
    return (uint32_t)(load32(bytes) % bound);
}

/* A copy of `size` bytes, with a few stretches made random or constant. */
static uint8_t *damaged(chacha *generator, const uint8_t *good, size_t good_size, size_t size)
{
    uint8_t *copy = calloc(size, 1);
    if (!copy) {
        abort();
    }
    memcpy(copy, good, size < good_size ? size : good_size);
    for (uint32_t left = below(generator, 4); left > 0; left--) {
        const size_t at = below(generator, size);
        const size_t length = 1 + below(generator, below(generator, 4) ? 1 : size - at);
        chacha_fill(generator, copy + at, length);
        if (below(generator, 3) == 0) {
            memset(copy + at, below(generator, 2) ? 0xff : 0, length);
        }
    }
    return copy;
}

int main(int argc, char **argv)
{
    const uint8_t seed[32] = {0};
    uint8_t pk[PUBLIC_KEY_BYTES], sk[SECRET_KEY_BYTES];
    uint8_t good[SIGNATURE_BYTES], again[SIGNATURE_BYTES];
    size_t good_size = 0, again_size = 0;
    chacha generator;
    int failures = SIGNER(keypair_from_seed)(pk, sk, seed) != 0;
    failures += SIGNER(signature_from_seed)(good, &good_size, NULL, 0, sk, seed) != 0;
    chacha_init(&generator, seed);
    for (long round = argc == 2 ? strtol(argv[1], NULL, 10) : 0; round > 0 && !failures; round--) {
        const size_t size = round & 1 ? good_size : 1 + below(&generator, SIGNATURE_BYTES + 50);
        uint8_t *sig = damaged(&generator, good, good_size, size);
        uint8_t *key = damaged(&generator, pk, sizeof pk, sizeof pk);
        const int same = size == good_size && memcmp(sig, good, size) == 0;
        failures += (SIGNER(verify)(sig, size, NULL, 0, pk) == 0) != same;
        failures += SIGNER(verify)(sig, size, NULL, 0, key) == 0 && memcmp(key, pk, sizeof pk) != 0;
        failures += has_second_encoding(sig, size);
        free(sig);
        free(key);
        if (round % 16 == 0) {
            key = damaged(&generator, sk, sizeof sk, sizeof sk);
            const int status = SIGNER(signature_from_seed)(again, &again_size, NULL, 0, key, seed);
            failures +=
                CHECKS_ITS_KEY && (status ? status != GALACTICS_BAD_KEY
                                          : SIGNER(verify)(again, again_size, NULL, 0, pk) != 0);
            free(key);
        }
    }
    return failures != 0;
}
