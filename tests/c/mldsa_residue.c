/* Runs ML-DSA's verify (argument v) or masked sign on a stack of its own. Writes the public key,
 * the signature and then that stack to standard output. */
#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <pthread.h>
#include <stdio.h>

#include "params.h"

static uint8_t stack[1 << 19] __attribute__((aligned(4096)));
static uint8_t pk[PUBLIC_KEY_BYTES], msk[1 << 16], sig[SIGNATURE_BYTES];
static const uint8_t seed[32] = {1};

static void *run(void *which)
{
    size_t size;
    const int status = *(const char *)which == 'v'
                           ? SIGNER(verify)(sig, sizeof sig, seed, 1, pk)
                           : SIGNER(masked1_signature_from_seed)(sig, &size, seed, 1, msk, seed);
    return status == 0 ? NULL : which;
}

int main(int argc, char **argv)
{
    pthread_attr_t attributes;
    pthread_t thread;
    void *failed = NULL;
    if (argc != 2 || SIGNER(masked1_keypair_from_seed)(pk, msk, seed) || run("s") ||
        pthread_attr_init(&attributes) || pthread_attr_setstack(&attributes, stack, sizeof stack) ||
        pthread_create(&thread, &attributes, run, argv[1]) || pthread_join(thread, &failed)) {
        return 1;
    }
    return failed || !fwrite(pk, sizeof pk, 1, stdout) || !fwrite(sig, sizeof sig, 1, stdout) ||
           !fwrite(stack, sizeof stack, 1, stdout);
}
