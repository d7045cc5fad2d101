/* Prints how much of a painted stack one signature touches. */
#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "params.h"

static uint8_t stack[1 << 20] __attribute__((aligned(4096)));

static void *sign(void *sk)
{
    uint8_t sig[SIGNATURE_BYTES];
    size_t size;
    return SIGNER(signature)(sig, &size, NULL, 0, sk) == 0 ? NULL : sk;
}

int main(void)
{
    uint8_t pk[PUBLIC_KEY_BYTES], sk[SECRET_KEY_BYTES];
    pthread_attr_t attributes;
    pthread_t thread;
    void *failed = NULL;
    size_t untouched = 0;
    memset(stack, 0xa5, sizeof stack);
    if (SIGNER(keypair)(pk, sk) || pthread_attr_init(&attributes) ||
        pthread_attr_setstack(&attributes, stack, sizeof stack) ||
        pthread_create(&thread, &attributes, sign, sk) || pthread_join(thread, &failed) || failed) {
        return 1;
    }
    while (stack[untouched] == 0xa5) {
        untouched++;
    }
    printf("%zu\n", sizeof stack - untouched);
    return 0;
}
