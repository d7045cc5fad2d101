/* The steps of masked ML-DSA in which shares meet, on a Cortex-M4, under the names that
 * masked_steps.h gives them elsewhere.
 *
 * Each takes LANES coefficients at a time. A ONE_SHARE function turns one share of them into
 * planes, where plane b holds bit b of each, and a gadget in assembly takes the planes of all the
 * shares. The code between those calls only passes pointers. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_DEVICE_STEPS_H
#define GALACTICS_DEVICE_STEPS_H

#include "device_shake.h"

/* Between LANES values and their planes. It is its own inverse. */
APART void transpose_words(word a[LANES])
{
    word low = 0xffff;
    UNROLL
    for (unsigned step = LANES / 2; step > 0; step >>= 1) {
        for (word *first = a; first < a + LANES; first += 2 * (size_t)step) {
            for (size_t i = 0; i < step; i++) {
                const word change = (first[i] >> step ^ first[i + step]) & low;
                first[i] ^= change << step;
                first[i + step] ^= change;
            }
        }
        low ^= low << (step >> 1);
    }
}

/* The next three leave their arrays to `separate`, which clears that part of the stack. */
ONE_SHARE void planes_of_fields(word *planes, size_t count, const uint8_t *bytes, unsigned width)
{
    word values[LANES], held = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < LANES; i++) {
        for (; bits < width; bits += 8) {
            held |= (word)*bytes++ << bits;
        }
        values[i] = held & ((1U << width) - 1);
        held >>= width;
        bits -= width;
    }
    transpose_words(values);
    memcpy(planes, values, count * sizeof *planes);
}

ONE_SHARE void planes_for_high_bits(word *planes, const uint32_t *summands, size_t s)
{
    word values[LANES];
    for (size_t i = 0; i < LANES; i++) {
        values[i] = switched(summands[i], s, FOR_HIGH_BITS);
    }
    transpose_words(values);
    memcpy(planes, values, (HIGH_SHIFT + W1_BITS) * sizeof *planes);
}

ONE_SHARE void planes_for_the_bound(word *planes, const uint32_t *summands, size_t s, int is_z)
{
    word values[LANES];
    for (size_t i = 0; i < LANES; i++) {
        values[i] = switched(summands[i], s, FOR_THE_BOUND(is_z));
    }
    transpose_words(values);
    memcpy(planes, values, BOOLEAN_BITS * sizeof *planes);
}

ONE_SHARE void planes_of_masks(word *planes, word residues[LANES])
{
    transpose_words(residues);
    memcpy(planes, residues, Q_BITS * sizeof *planes);
    wipe(residues, LANES * sizeof *residues);
}

INLINE void values_of_planes(word values[LANES], const word *planes, size_t count)
{
    memset(values, 0, LANES * sizeof *values);
    memcpy(values, planes, count * sizeof *planes);
    transpose_words(values);
}

ONE_SHARE void subtract_planes_from(uint32_t out[LANES], const word *planes, uint32_t top)
{
    values_of_planes(out, planes, Q_BITS);
    for (size_t i = 0; i < LANES; i++) {
        out[i] = lift(top - out[i]);
    }
}

/* B2A: from planes of Boolean shares of v, to summands of top - v, in the coefficients of x from
 * `at` on. Requires v and top below q. */
APART void convert_downwards(block *x, size_t at, const word *v, uint32_t top, masker *m)
{
    struct {
        word residues[LANES], masks[SHARES - 1][Q_BITS], summands[SHARES][Q_BITS];
        word random[B2A_RANDOM];
    } w;
    for (size_t s = 0; s + 1 < SHARES; s++) {
        draw_residues(w.residues, m);
        planes_of_masks(w.masks[s], w.residues);
        separate();
    }
    draw(w.random, B2A_RANDOM, m);
    B2A(*w.summands, v, *w.masks, w.random);
    for (size_t s = 0; s < SHARES; s++) {
        subtract_planes_from(x->s[s].at + at, w.summands[s], s == 0 ? top : 0);
        separate();
    }
    wipe(&w, sizeof w);
}

/* H(seed || index), on the shares of the seed. */
INLINE void start_masked_stream(shared_shake *sponge, const uint8_t *seed, size_t index)
{
    const uint8_t counter[2] = {(uint8_t)index, (uint8_t)(index >> 8)};
    masked_shake_start(sponge, seed, DIGEST_BYTES, counter, sizeof counter);
}

/* ExpandMask, algorithm 34: `count` polynomials of y, from the shares of rho''. */
APART void masked_expand_mask(block *y, size_t count, const uint8_t *rho_second, size_t kappa,
                              masker *m)
{
    struct {
        shared_shake sponge;
        uint8_t bytes[SHARES][LANES / 8 * Z_BITS];
        word planes[SHARES][Q_BITS];
    } w;
    for (size_t j = 0; j < count; j++) {
        /* If the compiler counted from kappa, the proof of constant time would lose j's bound. */
        start_masked_stream(&w.sponge, rho_second, kappa + opaque((uint32_t)j));
        for (size_t at = 0; at < N; at += LANES) {
            masked_shake_squeeze(&w.sponge, (uint8_t *)w.bytes, sizeof *w.bytes, m);
            for (size_t s = 0; s < SHARES; s++) {
                planes_of_fields(w.planes[s], Q_BITS, w.bytes[s], Z_BITS);
                separate();
            }
            convert_downwards(&y[j], at, *w.planes, GAMMA1, m);
        }
    }
    wipe(&w, sizeof w);
}

/* Appends the values whose bits are set in `kept`, which is public, while there is room. */
ONE_SHARE void append_kept(poly *out, size_t done, const poly *values, word kept)
{
    for (size_t i = 0; i < LANES && done < N; i++) {
        if (kept >> i & 1) {
            out->at[done++] = values->at[i];
        }
    }
}

/* Polynomial `index` of ExpandS, algorithm 33, from the shares of rho'. */
APART void masked_expand_s(block *out, const uint8_t *rho_prime, size_t index, masker *m)
{
    struct {
        shared_shake sponge;
        uint8_t bytes[SHARES][LANES / 2];
        word halves[SHARES][4], keep[SHARES], planes[SHARES][Q_BITS];
        word random[IS_KEPT_RANDOM + REMAINDER_RANDOM];
        block values;
    } w;
    start_masked_stream(&w.sponge, rho_prime, index);
    for (size_t done = 0; done < N;) {
        word kept;
        masked_shake_squeeze(&w.sponge, (uint8_t *)w.bytes, sizeof *w.bytes, m);
        for (size_t s = 0; s < SHARES; s++) {
            planes_of_fields(w.halves[s], 4, w.bytes[s], 4);
            separate();
        }
        /* CoeffFromHalfByte, algorithm 15. */
        draw(w.random, IS_KEPT_RANDOM + REMAINDER_RANDOM, m);
        IS_KEPT(w.keep, *w.halves, w.random);
        REMAINDER(*w.planes, *w.halves, w.random + IS_KEPT_RANDOM);
        convert_downwards(&w.values, 0, *w.planes, ETA, m);
        /* Whether a half byte is thrown away says nothing about those that are kept. */
        UNMASK(&kept, w.keep, fresh(m, UNMASK_RANDOM));
        GALACTICS_DECLASSIFY(&kept, sizeof kept);
        for (size_t s = 0; s < SHARES; s++) {
            append_kept(&out->s[s], done, &w.values.s[s], kept);
            separate();
        }
        for (; kept != 0; kept >>= 1) {
            done += kept & 1;
        }
    }
    wipe(&w, sizeof w);
}

APART void reveal_high_bits(poly *w1, const block *x, masker *m)
{
    struct {
        word planes[SHARES][HIGH_SHIFT + W1_BITS], high[SHARES * W1_BITS];
        word random[A2B_HIGH_BITS_RANDOM];
    } w;
    word revealed[W1_BITS];
    for (size_t at = 0; at < N; at += LANES) {
        for (size_t s = 0; s < SHARES; s++) {
            planes_for_high_bits(w.planes[s], x->s[s].at + at, s);
            separate();
        }
        draw(w.random, A2B_HIGH_BITS_RANDOM, m);
        A2B_HIGH_BITS(w.high, *w.planes, w.random);
        UNMASK_HIGH_BITS(revealed, w.high, fresh(m, UNMASK_HIGH_BITS_RANDOM));
        values_of_planes(w1->at + at, revealed, W1_BITS);
    }
    wipe(&w, sizeof w);
    wipe(revealed, sizeof revealed);
}

ONE_SHARE void shift_share(word *out, const word *in, unsigned lanes)
{
    *out = *in >> lanes;
}

/* Whether every |coefficient| is below gamma - BETA, for GAMMA1 or GAMMA2. */
APART int reveal_is_short(const block *x, int is_z, masker *m)
{
    enum { BELOW_RANDOM = BOOLEAN_BITS * PAIRS };
    struct {
        word planes[SHARES][BOOLEAN_BITS], value[SHARES * BOOLEAN_BITS], below[SHARES];
        word inside[2][SHARES]; /* a gadget's output is never its input, so they take turns */
        word random[A2B_RANDOM + BELOW_RANDOM];
    } w;
    word verdict;
    size_t turn = 0;
    memset(w.inside, 0, sizeof w.inside);
    w.inside[0][0] = ~(word)0;
    for (size_t at = 0; at < N; at += LANES, turn ^= 1) {
        for (size_t s = 0; s < SHARES; s++) {
            planes_for_the_bound(w.planes[s], x->s[s].at + at, s, is_z);
            separate();
        }
        draw(w.random, A2B_RANDOM + BELOW_RANDOM, m);
        A2B(w.value, *w.planes, w.random);
        (is_z ? BELOW_Z_LIMIT : BELOW_R0_LIMIT)(w.below, w.value, w.random + A2B_RANDOM);
        SEC_AND(w.inside[turn ^ 1], w.inside[turn], w.below, fresh(m, SEC_AND_RANDOM));
    }
    /* Lane 0 gathers all the others. Zeros are shifted in, so no other lane ends with a one. */
    for (unsigned lanes = LANES / 2; lanes > 0; lanes >>= 1, turn ^= 1) {
        for (size_t s = 0; s < SHARES; s++) {
            shift_share(&w.below[s], &w.inside[turn][s], lanes);
            separate();
        }
        SEC_AND(w.inside[turn ^ 1], w.inside[turn], w.below, fresh(m, SEC_AND_RANDOM));
    }
    UNMASK(&verdict, w.inside[turn], fresh(m, UNMASK_RANDOM));
    wipe(&w, sizeof w);
    return declassified(verdict);
}

#endif
