/* Pseudorandom sampling: section 7.3 of FIPS 204. With GALACTICS_SMALL each stream is used as it
 * comes, and otherwise four are drawn at once. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_MLDSA_SAMPLING_H
#define GALACTICS_MLDSA_SAMPLING_H

#include "encoding.h"
#include "shake_four.h"

/* c is the sum of (-1)^negative[k] X^position[k]. */
typedef struct {
    uint8_t position[TAU], negative[TAU];
} challenge;

/* SampleInBall, algorithm 29. Its seed is public, even for an attempt that is then rejected. */
APART void sample_in_ball(challenge *c, const uint8_t c_tilde[CHALLENGE_BYTES])
{
    struct {
        shake sponge;
        uint8_t signs[8], j, term_at[N]; /* 1 + k, where term k has this position */
    } w;
    set_to_zero(&w, sizeof w);
    set_to_zero(c, sizeof *c); /* so that a checker sees that none of it is secret */
    shake_absorb(&w.sponge, c_tilde, CHALLENGE_BYTES);
    shake_finish(&w.sponge);
    shake_squeeze(&w.sponge, w.signs, sizeof w.signs);
    for (size_t k = 0, i = N - TAU; i < N; k++, i++) {
        do {
            shake_squeeze(&w.sponge, &w.j, 1);
        } while (w.j > i);
        w.term_at[i] = w.term_at[w.j];
        c->position[w.term_at[i] ? w.term_at[i] - 1U : k] = (uint8_t)i;
        w.term_at[w.j] = (uint8_t)(1 + k);
        c->position[k] = w.j;
        c->negative[k] = w.signs[k >> 3] >> (k & 7) & 1;
    }
    wipe(&w, sizeof w);
}

/* NTT(c), or NTT(-c). */
INLINE void challenge_ntt(poly *out, const challenge *c, unsigned negated)
{
    set_to_zero(out, sizeof *out);
    for (size_t k = 0; k < TAU; k++) {
        out->at[c->position[k]] = 1 - 2 * (uint32_t)(c->negative[k] ^ negated);
    }
    ntt(out, out);
}

/* Adds c v to `out`, or subtracts it, as a sum of rotations and with no reduction. */
LOCAL void add_challenge_product(poly *restrict out, const challenge *c, const poly *restrict v,
                                 unsigned negated)
{
    for (size_t k = 0; k < TAU; k++) {
        const size_t shift = c->position[k];
        const uint32_t sign = 1 - 2 * (uint32_t)(c->negative[k] ^ negated);
        for (size_t i = 0; i < shift; i++) { /* X^256 is -1 */
            out->at[i] -= sign * v->at[N - shift + i];
        }
        for (size_t i = shift; i < N; i++) {
            out->at[i] += sign * v->at[i - shift];
        }
    }
}

/* CoeffFromThreeBytes, algorithm 14, before its test against q. */
INLINE uint32_t coeff_from_three_bytes(const uint8_t *b)
{
    return (b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16) & ((1U << Q_BITS) - 1);
}

/* RejNTTPoly, algorithm 30, for one entry of ExpandA, a block of SHAKE128 at a time. `a` holds the
 * coefficients from number `first` to before `end`. */
typedef struct {
    uint64_t lanes[25];
    size_t first, end;
    uint32_t a[SHAKE128_RATE / 3];
} entry_stream;

INLINE void start_entry(entry_stream *entry, const uint8_t rho[SEED_BYTES], size_t row,
                        size_t column)
{
    set_to_zero(entry, sizeof *entry);
    for (size_t i = 0; i < SEED_BYTES; i += 8) {
        entry->lanes[i >> 3] = load64(rho + i);
    }
    entry->lanes[SEED_BYTES >> 3] = column | row << 8 | 0x1f << 16; /* with SHAKE's padding */
    entry->lanes[(SHAKE128_RATE >> 3) - 1] = UINT64_C(1) << 63;
}

/* Draws the next coefficients. Returns 0 once there are no more. */
LOCAL int advance_entry(entry_stream *entry)
{
    const size_t first = entry->end;
    size_t count = 0;
    if (first >= N) {
        return 0;
    }
    keccak(entry->lanes);
    for (size_t lane = 0; lane < SHAKE128_RATE >> 3; lane += 3) {
        uint8_t bytes[24];
        UNROLL
        for (size_t k = 0; k < 3; k++) {
            store64(bytes + 8 * k, entry->lanes[lane + k]);
        }
        UNROLL
        for (size_t at = 0; at < sizeof bytes; at += 3) {
            const uint32_t candidate = coeff_from_three_bytes(bytes + at);
            entry->a[count] = candidate;
            count += candidate < Q;
        }
    }
    entry->first = first;
    entry->end = first + count < N ? first + count : N;
    return 1;
}

/* On those coefficients, w_hat gains a v_hat / 2^32. Requires |w_hat| < q and NTT(v). Gives
 * |w_hat| < q: the old value is carried through the reduction, which so keeps the sum small. */
INLINE void add_entry_terms(poly *restrict w_hat, const entry_stream *restrict entry,
                            const poly *restrict v_hat)
{
    for (size_t k = 0, i = entry->first; i < entry->end; k++, i++) {
        const uint64_t before = signed_product(w_hat->at[i], MONTGOMERY_ONE);
        w_hat->at[i] = montgomery_reduce(before + signed_product(entry->a[k], v_hat->at[i]));
    }
}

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
    set_to_zero(w, sizeof *w);
    for (size_t column = 0; column < L; column++) {
        bit_unpack(scratch, v + column * (N / 8) * f.width, f);
        ntt(scratch, scratch);
        add_entry_product(w, rho, row, column, scratch);
    }
    inverse_ntt(w);
}

/* The loop of RejBoundedPoly, algorithm 31, on some bytes of its stream. Takes and returns the
 * number of coefficients that are done, each within ETA. */
static inline size_t rej_bounded_poly_portable(poly *s, size_t done, const uint8_t *bytes,
                                               size_t size)
{
    for (size_t k = 0; k < 2 * size && done < N; k++) {
        /* CoeffFromHalfByte, algorithm 15, with a product in place of its remainder. */
        const uint32_t b = bytes[k >> 1] >> 4 * (k & 1) & 15;
        s->at[done] = ETA - b + SMALL_VALUES * (b * SMALL_RECIPROCAL >> 8);
        /* Whether a half byte is thrown away says nothing about those that are kept. */
        done += (size_t)declassified((b - NIBBLE_LIMIT) >> 31);
    }
    return done;
}

/* H(seed || index), with the index in two bytes. */
INLINE void start_stream(shake *sponge, const uint8_t seed[DIGEST_BYTES], size_t index)
{
    const uint8_t counter[2] = {(uint8_t)index, (uint8_t)(index >> 8)};
    set_to_zero(sponge, sizeof *sponge);
    shake_absorb(sponge, seed, DIGEST_BYTES);
    shake_absorb(sponge, counter, sizeof counter);
    shake_finish(sponge);
}

#ifdef GALACTICS_SMALL
#include "sampling_small.h"
#else
#include "sampling_four.h"
#endif

#endif
