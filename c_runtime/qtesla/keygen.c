/* qTESLA key generation: algorithm 1 of "An Efficient and Provable Masked Implementation of
 * qTESLA", by Gerard and Rossi. SPDX-License-Identifier: 0BSD */
#include "chacha.h"
#include "steps.h"

int SIGNER(keypair_from_seed)(uint8_t *pk, uint8_t *sk, const uint8_t *seed)
{
    toeplitz a;
    struct {
        uint8_t seeds[SEED_BYTES + CHACHA_KEY_BYTES];
        chacha generator;
        poly secret[2], t;
    } w;
    size_t found = 0;
    hash(w.seeds, sizeof w.seeds, FOR_KEY, seed, SEED_BYTES, NULL, 0);
    chacha_init(&w.generator, w.seeds + SEED_BYTES);
    for (int tries = 0; tries < MAX_TRIES && found < 2; tries++) {
        SIGNER(gaussian)((int32_t *)w.secret[found].at, N, chacha_fill, &w.generator);
        /* A rejected candidate is thrown away, and says nothing about the next. */
        found +=
            (size_t)is_publicly_zero(is_too_heavy(w.secret[found].at, found ? E_BOUND : S_BOUND));
    }
    if (found == 2) {
        put_header(pk, PUBLIC_KEY_V1);
        memcpy(pk + HEADER_BYTES, w.seeds, SEED_BYTES);
        expand_a(&a, pk + HEADER_BYTES);
        toeplitz_multiply(&w.t, &a, &w.secret[0]);
        combine(w.t.at, w.t.at, w.secret[1].at, 0, N);
        PACK(pk + HEADER_BYTES + SEED_BYTES, w.t.at, N, T_FIELD);
        GALACTICS_DECLASSIFY(pk, PUBLIC_KEY_BYTES);
        put_header(sk, SECRET_KEY_V1);
        memcpy(sk + HEADER_BYTES, pk + HEADER_BYTES, BODY_BYTES);
        for (size_t k = 0; k < 2; k++) {
            PACK(sk + SMALL_AT + k * SMALL_BYTES, w.secret[k].at, N, SMALL_FIELD);
        }
    }
    wipe(&w, sizeof w);
    return found == 2 ? 0 : GALACTICS_GAVE_UP;
}

#include "system_keypair.h"
