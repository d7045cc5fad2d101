/* ExpandA, ExpandS and ExpandMask, on four streams at once. SPDX-License-Identifier: 0BSD */

enum { ENTRIES = K * L, MASK_BLOCKS = (Z_BYTES + SHAKE_RATE - 1) / SHAKE_RATE };
enum { CANDIDATES = SHAKE128_RATE / 3 }; /* in one block of ExpandA */

/* The transform of A, row by row, with 0 <= coefficient < q. */
typedef struct {
    poly at[ENTRIES];
} matrix;

/* The loop of RejNTTPoly, algorithm 30, on some bytes of its stream, all of which are public. Gives
 * the number of candidates that it keeps. */
INLINE size_t keep_candidates(uint32_t *kept, const uint8_t *bytes, size_t size)
{
    size_t count = 0;
    for (size_t at = 0; at < size; at += 3) {
        const uint32_t candidate = coeff_from_three_bytes(bytes + at);
        kept[count] = candidate;
        count += candidate < Q;
    }
    return count;
}

/* On one block. These know nothing of the polynomial, so a checker of the machine code need not go
 * through them again for each. */
APART size_t rej_ntt_block_portable(uint32_t kept[CANDIDATES], const uint8_t bytes[SHAKE128_RATE])
{
    return keep_candidates(kept, bytes, SHAKE128_RATE);
}

#ifdef GALACTICS_HAS_AVX2
/* Only one candidate in a thousand is rejected, so eight in a row nearly always pass. */
VECTOR size_t rej_ntt_block_avx2(uint32_t kept[CANDIDATES], const uint8_t bytes[SHAKE128_RATE])
{
    const __m256i order = _mm256_setr_epi32(0x020100, 0x050403, 0x080706, 0x0b0a09, 0x060504,
                                            0x090807, 0x0c0b0a, 0x0f0e0d);
    size_t count = 0;
    for (size_t at = 0; at < SHAKE128_RATE; at += 24) {
        const __m256i both =
            _mm256_loadu2_m128i((const __m128i *)(bytes + at + 8), (const __m128i *)(bytes + at));
        const __m256i values =
            _mm256_shuffle_epi8(both, order) & _mm256_set1_epi32((1 << Q_BITS) - 1);
        const __m256i rejected = _mm256_cmpgt_epi32(values, _mm256_set1_epi32(Q - 1));
        if (_mm256_movemask_epi8(rejected) == 0) {
            store_eight(kept + count, values);
            count += 8;
        } else {
            count += keep_candidates(kept + count, bytes + at, 24);
        }
    }
    return count;
}

/* Eight half bytes at a time. Which of them are kept is public, and picks their new order. */
VECTOR size_t rej_bounded_poly_avx2(poly *s, size_t done, const uint8_t *bytes, size_t size)
{
    const __m256i fours = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
    size_t at = 0;
    for (; size - at >= 4 && done + 8 <= N; at += 4) {
        const __m256i b = _mm256_srlv_epi32(_mm256_set1_epi32((int)load32(bytes + at)), fours) &
                          _mm256_set1_epi32(15);
        const __m256i quotient =
            _mm256_srli_epi32(_mm256_mullo_epi16(b, _mm256_set1_epi32(SMALL_RECIPROCAL)), 8);
        const __m256i multiple = _mm256_mullo_epi16(quotient, _mm256_set1_epi32(SMALL_VALUES));
        const __m256i values =
            _mm256_add_epi32(_mm256_sub_epi32(_mm256_set1_epi32(ETA), b), multiple);
        const int kept = declassified((uint32_t)_mm256_movemask_ps(
            (__m256)_mm256_sub_epi32(b, _mm256_set1_epi32(NIBBLE_LIMIT))));
        const __m256i order = _mm256_srlv_epi32(_mm256_set1_epi32((int)kept_lanes[kept]), fours);
        store_eight(s->at + done, _mm256_permutevar8x32_epi32(values, order));
        done += (size_t)__builtin_popcount((unsigned)kept);
    }
    return rej_bounded_poly_portable(s, done, bytes + at, size - at);
}
#endif

static inline void expand_entries(matrix *a, const uint8_t rho[SEED_BYTES])
{
    for (size_t first = 0, row = 0, column = 0; first < ENTRIES; first += WAYS) {
        shake_four sponge;
        uint8_t blocks[WAYS][SHAKE128_RATE];
        uint32_t kept[CANDIDATES];
        uint64_t counters[WAYS];
        size_t done[WAYS] = {0};
        for (size_t way = 0; way < WAYS; way++) {
            counters[way] = (uint16_t)(row << 8 | column);
            column = column + 1 == L ? 0 : column + 1;
            row += column == 0;
        }
        shake_four_start(&sponge, SHAKE128_RATE, rho, SEED_BYTES, counters);
        for (size_t missing = 1; missing;) {
            shake_four_block(&sponge, (uint8_t *)blocks, sizeof *blocks);
            missing = 0;
            for (size_t way = 0; way < WAYS && first + way < ENTRIES; way++) {
                const size_t count = FOR_THIS_CPU(rej_ntt_block)(kept, blocks[way]);
                const size_t end = done[way] + count < N ? done[way] + count : N;
                memcpy(a->at[first + way].at + done[way], kept, (end - done[way]) * sizeof *kept);
                done[way] = end;
                missing |= N - done[way];
            }
        }
    }
}

/* ExpandA, algorithm 32. */
SHARED(expand_a, expand_entries, (matrix * a, const uint8_t rho[SEED_BYTES]), (a, rho))

/* One row of A v. Requires NTT(v). Gives 0 <= w < q. `pair` is as for `multiply_ntt`. */
INLINE void multiply_row(poly *w, const matrix *a, size_t row, const poly v_hat[L],
                         const poly *pair)
{
    multiply_ntt(w, a->at + row * L, v_hat, L, pair);
    inverse_ntt(w);
}

/* H(seed || index), for four indices from `first` on. */
INLINE void start_four_streams(shake_four *sponge, const uint8_t seed[DIGEST_BYTES], size_t first)
{
    const uint64_t counters[WAYS] = {(uint16_t)first, (uint16_t)(first + 1), (uint16_t)(first + 2),
                                     (uint16_t)(first + 3)};
    shake_four_start(sponge, SHAKE_RATE, seed, DIGEST_BYTES, counters);
}

/* ExpandS, algorithm 33: s1 and then s2. */
INLINE void expand_s(poly s[L + K], const uint8_t rho_prime[DIGEST_BYTES])
{
    struct {
        shake_four sponge;
        uint8_t blocks[WAYS][SHAKE_RATE];
    } w;
    for (size_t first = 0; first < L + K; first += WAYS) {
        size_t done[WAYS] = {0};
        start_four_streams(&w.sponge, rho_prime, first);
        for (size_t missing = 1; missing;) {
            shake_four_block(&w.sponge, (uint8_t *)w.blocks, sizeof *w.blocks);
            missing = 0;
            for (size_t way = 0; way < WAYS && first + way < L + K; way++) {
                done[way] = FOR_THIS_CPU(rej_bounded_poly)(&s[first + way], done[way],
                                                           w.blocks[way], SHAKE_RATE);
                missing |= N - done[way];
            }
        }
    }
    wipe(&w, sizeof w);
}

typedef struct {
    shake_four sponge;
    uint8_t bytes[WAYS][MASK_BLOCKS * SHAKE_RATE];
} mask_streams;

/* ExpandMask, algorithm 34: polynomial `index` of all the y that one signature draws. They must be
 * asked for in order. Gives -GAMMA1 < y <= GAMMA1. */
INLINE void expand_mask(poly *y, mask_streams *streams, const uint8_t rho_second[DIGEST_BYTES],
                        size_t index)
{
    if ((index & (WAYS - 1)) == 0) {
        start_four_streams(&streams->sponge, rho_second, index);
        for (size_t block = 0; block < MASK_BLOCKS; block++) {
            shake_four_block(&streams->sponge, (uint8_t *)streams->bytes + block * SHAKE_RATE,
                             sizeof *streams->bytes);
        }
    }
    bit_unpack(y, streams->bytes[index & (WAYS - 1)], Z_FIELD);
}
