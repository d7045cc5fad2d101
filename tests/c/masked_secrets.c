/* Makes a masked key and signs with it. Built with valgrind_hooks.h, every seed is secret. */
#include "params.h"

int main(void)
{
    static uint8_t msk[1 << 16];
    uint8_t pk[PUBLIC_KEY_BYTES], sig[SIGNATURE_BYTES];
    size_t size;
    return SIGNER(masked1_keypair)(pk, msk) || SIGNER(masked1_signature)(sig, &size, pk, 59, msk) ||
           SIGNER(verify)(sig, size, pk, 59, pk);
}
