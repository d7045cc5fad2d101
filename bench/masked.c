/* Measures the masked signer in SOURCE. */
#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <pthread.h>

#include "chacha.h"
#if __has_include("aes_masks.h")
#include "aes_masks.h"
#endif

uint64_t drawn; /* bytes of masks */

static void counted_chacha(void *generator, uint8_t *out, size_t size)
{
    drawn += size;
    chacha_fill(generator, out, size);
}
#define chacha_fill counted_chacha

#ifdef AES_NI
static void counted_aes(void *generator, uint8_t *out, size_t size)
{
    drawn += size;
    aes_fill(generator, out, size);
}
#define aes_fill counted_aes
#endif

#ifndef SOURCE
#define SOURCE "masked1.c"
#endif
#include SOURCE // NOLINT(bugprone-suspicious-include)

static uint8_t pk[PUBLIC_KEY_BYTES];
static uint8_t msk[1 << 17];

int keygen(int count)
{
    int failures = 0;
    for (int i = 0; i < count; i++) {
        failures += MASKED(keypair)(pk, msk) != 0;
    }
    return failures;
}

int sign(int count)
{
    uint8_t message[59] = {0};
    uint8_t sig[SIGNATURE_BYTES];
    size_t size = 0;
    int failures = 0;
    for (int i = 0; i < count; i++) {
        message[0]++;
        failures += MASKED(signature)(sig, &size, message, sizeof message, msk) != 0;
    }
    return failures + (SIGNER(verify)(sig, size, message, sizeof message, pk) != 0);
}

static void *once(void *is_keygen)
{
    return (is_keygen ? keygen(1) : sign(1)) ? pk : NULL;
}

/* How much of a painted stack one call touches. */
long stack_bytes(int is_keygen)
{
    static uint8_t stack[1 << 20] __attribute__((aligned(4096)));
    pthread_attr_t attributes;
    pthread_t thread;
    size_t untouched = 0;
    memset(stack, 0xa5, sizeof stack);
    if (pthread_attr_init(&attributes) || pthread_attr_setstack(&attributes, stack, sizeof stack) ||
        pthread_create(&thread, &attributes, once, is_keygen ? pk : NULL) ||
        pthread_join(thread, NULL)) {
        return -1;
    }
    while (stack[untouched] == 0xa5) {
        untouched++;
    }
    return (long)(sizeof stack - untouched);
}
