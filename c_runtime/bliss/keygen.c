/* BLISS key generation: algorithm 5 of "Lattice Signatures and Bimodal Gaussians".
 * Only whether a candidate is rejected is public. SPDX-License-Identifier: 0BSD */
#include "balance.h"
#include "chacha.h"
#include "challenge.h"
#include "keys.h"

/* D1 entries of +-1 and D2 of +-2. Each place takes a size with its share of what is left. */
static void sparse(poly *f, chacha *generator)
{
    uint8_t bytes[5 * N];
    uint32_t ones = D1;
    uint32_t twos = D2;
    chacha_fill(generator, bytes, sizeof bytes);
    for (size_t i = 0; i < N; i++) {
        const uint32_t draw = (uint32_t)((uint64_t)load32(bytes + 5 * i) * (uint32_t)(N - i) >> 32);
        const uint32_t is_one = mask_below(draw, ones) & 1;
        const uint32_t is_two = mask_below(draw, ones + twos) & (is_one ^ 1);
        const int32_t negative = (int32_t)opaque(bytes[5 * i + 4] & 1U);
        f->at[i] = (int16_t)(((int32_t)(is_one + 2 * is_two) ^ -negative) + negative);
        ones -= is_one;
        twos -= is_two;
    }
    wipe(bytes, sizeof bytes);
}

int SIGNER(keypair_from_seed)(uint8_t *pk, uint8_t *sk, const uint8_t *seed)
{
    struct {
        uint8_t key[CHACHA_KEY_BYTES];
        chacha generator;
        poly f, g, s2, a, top, bottom;
    } w;
    int status = GALACTICS_GAVE_UP;
    hash(w.key, sizeof w.key, FOR_KEY, seed, SEED_BYTES);
    chacha_init(&w.generator, w.key);
    for (int tries = 0; tries < MAX_TRIES && status != 0; tries++) {
        sparse(&w.f, &w.generator);
        sparse(&w.g, &w.generator);
        second_secret(&w.s2, &w.g);
        /* A rejected candidate is thrown away, and says nothing about the next. */
        if (!declassified(is_balanced(&w.f, &w.s2) & 1)) {
            continue;
        }
        ntt_centred(&w.top, &w.s2);
        ntt_centred(&w.bottom, &w.f);
        if (declassified(quotient(&w.a, &w.top, &w.bottom))) {
            GALACTICS_DECLASSIFY(&w.a, sizeof w.a); /* the public key */
            store_public_key(pk, &w.a);
            put_header(sk, SECRET_KEY_V1);
            memcpy(sk + HEADER_BYTES, pk, PUBLIC_KEY_BYTES);
            chacha_fill(&w.generator, sk + SECRET_AT, SEED_BYTES);
            PACK(sk + F_AT, w.f.at, N, SMALL_FIELD);
            PACK(sk + G_AT, w.g.at, N, SMALL_FIELD);
            status = 0;
        }
    }
    wipe(&w, sizeof w);
    return status;
}

#include "system_keypair.h"
