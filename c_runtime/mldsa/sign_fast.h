/* The loop of ML-DSA.Sign_internal, with the matrix and the key kept in memory. Line numbers are
 * those of algorithm 7 of FIPS 204. SPDX-License-Identifier: 0BSD */

/* -s, s and -s. Each X^k s, and each -X^k s, is then a run of N entries. */
typedef struct {
    short_word at[3 * N] ALIGNED;
} rotations;

/* What lines 1 to 5 give. */
typedef struct {
    matrix a;
    rotations s[L + K];
    poly t0_hat[K];
    uint8_t k[SEED_BYTES], tr[DIGEST_BYTES];
} signing_key;

typedef struct {
    poly z[L], y_hat[L], w[K], scratch[2];
    mask_streams streams;
    shake sponge;
    challenge c;
    uint8_t c_tilde[CHALLENGE_BYTES], hints[OMEGA + K];
} signing;

/* Where term k of c times s begins. c is public. */
INLINE const short_word *rotation(const rotations *s, const challenge *c, size_t k)
{
    return s->at + N * (size_t)(1 + (c->negative[k] & 1)) - c->position[k];
}

/* c s, as a sum of rotations. As |c s| <= BETA, the sums fit a `short_word`, and a vector holds so
 * many of those that this is faster than the NTT. */
static void multiply_by_challenge_portable(poly *restrict out, const challenge *c,
                                           const rotations *s)
{
    for (size_t start = 0; start < N; start += 32) {
        short_word total[32] = {0};
        for (size_t k = 0; k < TAU; k++) {
            const short_word *rotated = rotation(s, c, k) + start;
            for (size_t i = 0; i < 32; i++) {
                total[i] = (short_word)(total[i] + rotated[i]);
            }
            barrier(total); /* or gcc merges two rounds of this loop, and vectorises neither */
        }
        for (size_t i = 0; i < 32; i++) {
            out->at[start + i] = (uint32_t)(int32_t)total[i];
        }
        wipe(total, sizeof total);
    }
}

#ifdef GALACTICS_HAS_AVX2
typedef short_word short_words __attribute__((vector_size(32), aligned(1), may_alias));

VECTOR void multiply_by_challenge_avx2(poly *out, const challenge *c, const rotations *s)
{
    short_word product[N] ALIGNED;
    for (size_t start = 0; start < N; start += 8 * sizeof(short_words) / sizeof(short_word)) {
        short_words totals[8] = {{0}};
        for (size_t k = 0; k < TAU; k++) {
            UNROLL
            for (size_t i = 0; i < 8; i++) {
                totals[i] += ((const short_words *)(rotation(s, c, k) + start))[i];
            }
        }
        UNROLL
        for (size_t i = 0; i < 8; i++) {
            ((short_words *)(product + start))[i] = totals[i];
        }
    }
    for (size_t i = 0; i < N; i++) {
        out->at[i] = (uint32_t)(int32_t)product[i];
    }
    wipe(product, sizeof product);
}
#endif

/* Lines 11 to 23. Returns whether z and r0 are within their bounds. Which polynomial is not is made
 * public. z goes first: once it has passed, the verdict on r0 is one that the public key gives too.
 */
INLINE int try_once(signing *w, const signing_key *key, const uint8_t *mu,
                    const uint8_t *rho_second, size_t kappa)
{
    poly *term = w->scratch;
    for (size_t j = 0; j < L; j++) {
        expand_mask(&w->z[j], &w->streams, rho_second, kappa + j);
        ntt(&w->y_hat[j], &w->z[j]);
    }
    start_commitment(&w->sponge, mu);
    for (size_t row = 0; row < K; row++) {
        multiply_row(&w->w[row], &key->a, row, w->y_hat, NULL);
        high_bits_of(term, &w->w[row]);
        absorb_w1(&w->sponge, term);
    }
    finish_commitment(w->c_tilde, &w->sponge);
    sample_in_ball(&w->c, w->c_tilde);
    for (size_t j = 0; j < L; j++) {
        FOR_THIS_CPU(multiply_by_challenge)(term, &w->c, &key->s[j]);
        for (size_t i = 0; i < N; i++) {
            w->z[j].at[i] += term->at[i];
        }
        if (!is_publicly_zero(norm_is_at_least(&w->z[j], GAMMA1 - BETA))) {
            return 0;
        }
    }
    for (size_t row = 0; row < K; row++) {
        FOR_THIS_CPU(multiply_by_challenge)(term, &w->c, &key->s[L + row]);
        if (!is_publicly_zero(subtract_cs2(&w->w[row], term))) {
            return 0;
        }
    }
    return 1;
}

/* Lines 25 to 28. Returns whether the hints of every row fit. */
INLINE int make_hints(signing *w, const signing_key *key)
{
    int fits = 1;
    set_to_zero(w->hints, sizeof w->hints);
    challenge_ntt(&w->scratch[1], &w->c, 0);
    for (size_t row = 0; row < K && fits; row++) {
        w->scratch[0] = key->t0_hat[row];
        fits = add_hints_from_transforms(w->hints, row, &w->w[row], w->scratch);
    }
    return fits;
}

INLINE void sign_loop_body(int *status, uint8_t *sig, const signing_key *key, const uint8_t *mu,
                           const uint8_t *rho_second)
{
    signing w;
    *status = GALACTICS_GAVE_UP;
    for (size_t attempt = 0; attempt < MAX_TRIES && *status != 0; attempt++) {
        if (try_once(&w, key, mu, rho_second, attempt * L) && make_hints(&w, key)) {
            for (size_t j = 0; j < L; j++) {
                bit_pack(sig + CHALLENGE_BYTES + j * Z_BYTES, &w.z[j], Z_FIELD);
            }
            sig_encode(sig, w.c_tilde, w.hints);
            *status = 0;
        }
    }
    wipe(&w, sizeof w);
}

FOR_EACH_CPU(sign_loop,
             (int *status, uint8_t *sig, const signing_key *key, const uint8_t *mu,
              const uint8_t *rho_second),
             (status, sig, key, mu, rho_second))

INLINE void set_rotations(rotations *restrict out, const poly *restrict s)
{
    for (size_t i = 0; i < N; i++) {
        out->at[N + i] = (short_word)(int32_t)s->at[i];
        out->at[i] = out->at[2 * (size_t)N + i] = (short_word)-out->at[N + i];
    }
}

/* Lines 1 to 5, and the check of key_check.h, which shares the matrix with them. */
INLINE void decode_key_body(int *is_valid, signing_key *key, const uint8_t *sk)
{
    struct {
        poly s[L + K], t;
        key_check check;
    } w;
    uint32_t damage = 0;
    for (size_t j = 0; j < L + K; j++) {
        damage |= decode_s(&w.s[j], sk, j);
        set_rotations(&key->s[j], &w.s[j]);
    }
    *is_valid = is_publicly_zero(damage);
    if (*is_valid) {
        memcpy(key->k, sk + K_AT, SEED_BYTES);
        memcpy(key->tr, sk + TR_AT, DIGEST_BYTES);
        expand_a(&key->a, sk);
        for (size_t j = 0; j < L; j++) {
            ntt(&w.s[j], &w.s[j]);
        }
        start_key_check(&w.check, sk);
        for (size_t row = 0; row < K; row++) {
            multiply_row(&w.t, &key->a, row, w.s, NULL);
            check_row(&w.check, &w.t, &w.s[L + row], sk, row);
            bit_unpack(&w.t, sk + T0_AT + row * T0_BYTES, T0_FIELD);
            ntt(&key->t0_hat[row], &w.t);
        }
        *is_valid = passes_key_check(&w.check, sk);
    }
    wipe(&w, sizeof w);
}

FOR_EACH_CPU(decode_key, (int *is_valid, signing_key *key, const uint8_t *sk), (is_valid, key, sk))

static int expand_key(signing_key *key, const uint8_t *sk)
{
    int is_valid;
    FOR_THIS_CPU(decode_key)(&is_valid, key, sk);
    return is_valid;
}

INLINE const uint8_t *tr_of(const signing_key *key)
{
    return key->tr;
}

static int sign_expanded(uint8_t *sig, const signing_key *key, const uint8_t *mu,
                         const uint8_t *rnd)
{
    uint8_t rho_second[DIGEST_BYTES];
    int status;
    private_seed(rho_second, key->k, rnd, mu);
    FOR_THIS_CPU(sign_loop)(&status, sig, key, mu, rho_second);
    wipe(rho_second, sizeof rho_second);
    return status;
}

static int sign_packed(uint8_t *sig, const uint8_t *sk, const uint8_t *mu, const uint8_t *rnd)
{
    signing_key key;
    const int status = expand_key(&key, sk) ? sign_expanded(sig, &key, mu, rnd) : GALACTICS_BAD_KEY;
    wipe(key.s, sizeof key - offsetof(signing_key, s)); /* all but the matrix, which is public */
    return status;
}
