/* ExpandA, ExpandS and ExpandMask in little memory: the matrix is never stored. After "Dilithium
 * for Memory Constrained Devices", by Bos, Renes and Sprenkels. SPDX-License-Identifier: 0BSD */

/* RejNTTPoly, algorithm 30, for one entry of ExpandA. Each coefficient is multiplied as soon as it
 * is drawn: w_hat gains a v_hat / 2^32. Requires |w_hat| < q and NTT(v). Gives |w_hat| < q. */
APART void add_entry_product(poly *w_hat, const uint8_t rho[SEED_BYTES], size_t row, size_t column,
                             const poly *v_hat)
{
    uint64_t lanes[25] = {0};
    uint8_t block[SHAKE128_RATE];
    for (size_t i = 0; i < SEED_BYTES; i += 8) {
        lanes[i >> 3] = load64(rho + i);
    }
    lanes[SEED_BYTES >> 3] = column | row << 8 | UINT64_C(0x1f) << 16; /* with SHAKE's padding */
    lanes[(SHAKE128_RATE >> 3) - 1] = UINT64_C(1) << 63;
    for (size_t done = 0; done < N;) {
        keccak(lanes);
        for (size_t i = 0; i < SHAKE128_RATE; i += 8) {
            store64(block + i, lanes[i >> 3]);
        }
        for (size_t at = 0; at < SHAKE128_RATE && done < N; at += 3) {
            const uint32_t a = coeff_from_three_bytes(block + at);
            if (a < Q) {
                /* The old value is carried through the reduction, which so keeps the sum small. */
                const uint64_t before = signed_product(w_hat->at[done], MONTGOMERY_ONE);
                w_hat->at[done] = montgomery_reduce(before + signed_product(a, v_hat->at[done]));
                done++;
            }
        }
    }
}

/* One row of A v, where v is packed in fields f. Gives 0 <= w < q. `scratch` is left with NTT(v).
 */
LOCAL void multiply_packed_row(poly *w, const uint8_t rho[SEED_BYTES], size_t row, const uint8_t *v,
                               field f, poly *scratch)
{
    memset(w, 0, sizeof *w);
    for (size_t column = 0; column < L; column++) {
        bit_unpack(scratch, v + column * (N / 8) * f.width, f);
        ntt(scratch, scratch);
        add_entry_product(w, rho, row, column, scratch);
    }
    inverse_ntt(w);
}

/* Polynomial `index` of ExpandS, algorithm 33: s1 and then s2. */
APART void expand_s(poly *s, const uint8_t rho_prime[DIGEST_BYTES], size_t index)
{
    struct {
        shake sponge;
        uint8_t bytes[8];
    } w;
    start_stream(&w.sponge, rho_prime, index);
    for (size_t done = 0; done < N;) {
        shake_squeeze(&w.sponge, w.bytes, sizeof w.bytes);
        done = rej_bounded_poly_portable(s, done, w.bytes, sizeof w.bytes);
    }
    wipe(&w, sizeof w);
}

/* ExpandMask, algorithm 34: polynomial `index` of all the y that one signature draws. Gives
 * -GAMMA1 < y <= GAMMA1. */
APART void expand_mask(poly *y, const uint8_t rho_second[DIGEST_BYTES], size_t index)
{
    struct {
        shake sponge;
        uint8_t bytes[4 * Z_BITS];
    } w;
    start_stream(&w.sponge, rho_second, index);
    for (size_t i = 0; i < N; i += 32) {
        shake_squeeze(&w.sponge, w.bytes, sizeof w.bytes);
        UNPACK(y->at + i, w.bytes, 32, Z_FIELD);
    }
    wipe(&w, sizeof w);
}
