/* ML-DSA.Sign_internal: algorithm 7 of FIPS 204. SPDX-License-Identifier: 0BSD */
#include "params.h"

#include "commitment.h"

#ifdef GALACTICS_SMALL
#include "sign_small.h"
#else
#include "sign_fast.h"
#endif

FOR_EACH_CPU(sign_loop,
             (int *status, uint8_t *sig, const uint8_t *sk, const uint8_t *mu,
              const uint8_t *rho_second),
             (status, sig, sk, mu, rho_second))

int SIGNER(signature_of_mu_from_seed)(uint8_t *sig, size_t *siglen, const uint8_t *mu,
                                      const uint8_t *sk, const uint8_t *rnd)
{
    struct {
        uint8_t k_rnd[2 * SEED_BYTES], rho_second[DIGEST_BYTES];
    } w;
    int status;
    memcpy(w.k_rnd, sk + K_AT, SEED_BYTES);
    memcpy(w.k_rnd + SEED_BYTES, rnd, SEED_BYTES);
    shake_pair(w.rho_second, DIGEST_BYTES, w.k_rnd, sizeof w.k_rnd, mu, DIGEST_BYTES);
    FOR_THIS_CPU(sign_loop)(&status, sig, sk, mu, w.rho_second);
    wipe(&w, sizeof w);
    *siglen = status == 0 ? SIGNATURE_BYTES : 0;
    return status;
}

#include "signing_forms.h"
