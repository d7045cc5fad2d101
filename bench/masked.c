/* Loops over masked key generation and signing, at the order that MASKED and KEY_BYTES name. */
#include "params.h"

static uint8_t pk[PUBLIC_KEY_BYTES];
static uint8_t msk[KEY_BYTES];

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
