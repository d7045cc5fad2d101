/* cosh as one even polynomial over the whole domain, as in section 4.3 of the GALACTICS paper.
 * SPDX-License-Identifier: 0BSD */
#ifdef DIRECT_TERMS
#include "numbers.h"

enum { SQUARE_BITS = 2 * DIRECT_INPUT_BITS, PRODUCT_BITS = DIRECT_WIDTH + SQUARE_BITS };

/* Horner's rule in u = x^2 / 2^SQUARE_BITS, in two's complement with DIRECT_POINT fraction bits.
 * Each product is rounded down. The result is then cut to its first 64 bits. */
static void masked_cosh_core(bit *result, bit *quotient, const bit *x, masker *m)
{
    struct {
        bit u[SQUARE_BITS], summands[DIRECT_WIDTH], term[DIRECT_WIDTH], product[PRODUCT_BITS];
    } w;
    sec_mul(w.u, x, DIRECT_INPUT_BITS, x, DIRECT_INPUT_BITS, m);
    set(w.summands, DIRECT_WIDTH, 0);
    for (size_t k = DIRECT_TERMS; k-- > 0;) {
        /* Read as unsigned, a negative sum makes the product too large by u * 2^DIRECT_WIDTH. */
        sec_mul(w.product, w.summands, DIRECT_WIDTH, w.u, SQUARE_BITS, m);
        for (size_t b = 0; b < SQUARE_BITS; b++) {
            w.term[b] = sec_and(w.u[b], w.summands[DIRECT_WIDTH - 1], m);
        }
        sec_sub(w.product + DIRECT_WIDTH, w.product + DIRECT_WIDTH, w.term, SQUARE_BITS, m);
        for (size_t b = 0; b < DIRECT_WIDTH; b += 64) {
            set(w.term + b, 64, direct[k][b >> 6]);
        }
        sec_add(w.summands, w.product + SQUARE_BITS, w.term, DIRECT_WIDTH, m);
    }
    set(result, 64, 0);
    set(quotient, 64, 0);
    bit found = public_bit(0);
    for (size_t q = COSH_QUOTIENT + 1; q-- > 0;) {
        const bit *top = w.summands + DIRECT_POINT + q;
        const bit leads = q > 0 ? sec_and(*top, bit_not(found), m) : bit_not(found);
        found = bit_xor(found, leads);
        for (size_t b = 0; b < 64; b++) {
            result[63 - b] = bit_xor(result[63 - b], sec_and(*(top - b), leads, m));
            quotient[b] = (uint64_t)q >> b & 1 ? bit_xor(quotient[b], leads) : quotient[b];
        }
    }
    wipe(&w, sizeof w);
}

#endif
