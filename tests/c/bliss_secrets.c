/* Makes a key and signs with it. Built with valgrind_hooks.h, every seed is secret. */
#include "params.h"

int main(void)
{
    uint8_t pk[PUBLIC_KEY_BYTES], sk[SECRET_KEY_BYTES], sig[SIGNATURE_BYTES];
    size_t size;
    return SIGNER(keypair)(pk, sk) || SIGNER(signature)(sig, &size, pk, 59, sk) ||
           SIGNER(verify)(sig, size, pk, 59, pk);
}
