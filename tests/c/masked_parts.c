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

static sum shared(uint32_t value)
{
    return sum_refresh((sum){{value}}, WORDS, &m);
}

/* out gets the result and the quotient for each of LANES inputs. */
void core(uint64_t *out, const uint32_t *inputs, int is_cosh)
{
    bit x[64], both[2][64];
    sum values[LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
        values[lane] = shared(inputs[lane]);
    }
    set(x, 64, 0);
    to_bits(x, values, LANES, &m);
    (is_cosh ? masked_cosh_core : masked_exp_core)(both[0], both[1], x, &m);
    for (size_t b = 0; b < 128; b++) {
        const word lanes = reveal(both[b >> 6][b & 63], &m);
        for (size_t lane = 0; lane < LANES; lane++) {
            out[2 * lane + (b >> 6)] |= (uint64_t)(lanes >> lane & 1) << (b & 63);
        }
    }
}

int trial(int32_t x, int is_sech)
{
    return (int)(reveal(masked_trial(shared((uint32_t)x), is_sech, &m), &m) & 1);
}

int is_balanced(const int32_t *key)
{
    static sum secret[2 * N];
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
            out[1 + N + i] = (int16_t)sum_reveal(t.z[i], WORDS, &m);
        }
    }
    return 0;
}
