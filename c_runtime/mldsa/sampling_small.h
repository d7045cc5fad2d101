/* ExpandA, ExpandS and ExpandMask in little memory: the matrix is never stored. After "Dilithium
 * for Memory Constrained Devices", by Bos, Renes and Sprenkels. SPDX-License-Identifier: 0BSD */

/* w_hat gains one entry of A times v_hat, over 2^32. The ranges are those of `add_entry_terms`. */
APART void add_entry_product(poly *w_hat, const uint8_t rho[SEED_BYTES], size_t row, size_t column,
                             const poly *v_hat)
{
    entry_stream entry;
    start_entry(&entry, rho, row, column);
    while (advance_entry(&entry)) {
        add_entry_terms(w_hat, &entry, v_hat);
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
