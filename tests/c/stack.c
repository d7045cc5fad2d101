/* Prints how much of a painted stack key generation, signing and verification each touch. */
#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "params.h"

static uint8_t stack[1 << 20] __attribute__((aligned(4096)));
static uint8_t pk[PUBLIC_KEY_BYTES], sk[SECRET_KEY_BYTES], sig[SIGNATURE_BYTES];
static size_t size, above;

static void *run(void *job)
{
    const int which = *(const int *)job;
    above = (size_t)((uint8_t *)__builtin_frame_address(0) -
                     stack); /* the thread keeps its own there */
    const int status = which == 0   ? SIGNER(keypair)(pk, sk)
                       : which == 1 ? SIGNER(signature)(sig, &size, NULL, 0, sk)
                                    : SIGNER(verify)(sig, size, NULL, 0, pk);
    return status == 0 ? NULL : job;
}

int main(void)
{
    for (int job = 0; job < 3; job++) {
        pthread_attr_t attributes;
        pthread_t thread;
        void *failed = run(&job); /* so that the loader has done its work */
        size_t untouched = 0;
        memset(stack, 0xa5, sizeof stack);
        if (failed || pthread_attr_init(&attributes) ||
            pthread_attr_setstack(&attributes, stack, sizeof stack) ||
            pthread_create(&thread, &attributes, run, &job) || pthread_join(thread, &failed) ||
            failed) {
            return 1;
        }
        while (stack[untouched] == 0xa5) {
            untouched++;
        }
        printf("%zu\n", above - untouched);
    }
    return 0;
}
