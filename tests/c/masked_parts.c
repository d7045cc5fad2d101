/* The stages of a masked signer, with their inputs shared and their outputs recombined. */
#ifndef SOURCE
#define SOURCE "masked1.c"
#endif
#include SOURCE // NOLINT(bugprone-suspicious-include)

static masker m;

void start(const uint8_t *seed)
{
    masker_init(&m, seed);
}

static summands shared(uint32_t value)
{
    return refresh_summands((summands){{value}}, WORDS, &m);
}

/* out gets the result and the quotient for each of LANES inputs. */
void core(uint64_t *out, const uint32_t *inputs, int is_cosh)
{
    bit x[64], both[2][64];
    for (size_t k = 0; k < LANES; k++) {
        const summands value = shared(inputs[k]);
        set(x, 64, 0);
        a2b_lanes(x, &value, 1, &m);
        (is_cosh ? masked_cosh_core : masked_exp_core)(both[0], both[1], x, &m);
        for (size_t b = 0; b < 128; b++) {
            out[2 * k + (b >> 6)] |= (reveal(both[b >> 6][b & 63], &m) & 1) << (b & 63);
        }
    }
}

int trial(int32_t x, int is_sech)
{
    return (int)(reveal(masked_trial(shared((uint32_t)x), is_sech, &m), &m) & 1);
}

int is_balanced(const int32_t *key)
{
    static summands secret[2 * N];
    for (size_t i = 0; i < 2 * (size_t)N; i++) {
        secret[i] = shared((uint32_t)key[i]);
    }
    return (int)reveal(masked_is_balanced(secret, &m), &m);
}

/* For each attempt: whether it was kept, then c and z. */
int attempts(int16_t *out, int count, const uint8_t *msk)
{
    static masked_key key;
    static masked_attempt t;
    const uint8_t digest[DIGEST_BYTES] = {0};
    if (!load_masked_key(&key, msk)) {
        return 1;
    }
    for (int k = 0; k < count; k++, out += 1 + 3 * N) {
        out[0] = (int16_t)masked_try_once(&t, key.secret, &key.a, digest, &m);
        memcpy(out + 1, &t.c, sizeof t.c);
        for (size_t i = 0; i < 2 * (size_t)N; i++) {
            out[1 + N + i] = (int16_t)reveal_summands(t.z[i], WORDS, &m);
        }
    }
    return 0;
}
