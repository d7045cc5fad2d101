/* Steps of qTESLA. Each gives the unmasked answer and the masked one, as two decimal digits. */
#ifndef SOURCE
#define SOURCE "masked1.c"
#endif
#include SOURCE         // NOLINT(bugprone-suspicious-include)
#define GALACTICS_NO_OS /* the masked file has defined the functions that ask the system */
#include "sign.c"       // NOLINT(bugprone-suspicious-include)

static masker m;

static void share(shared_poly *x, const poly *values)
{
    const uint8_t seed[SEED_BYTES] = {0};
    if (m.used == 0) {
        masker_init(&m, seed);
    }
    for (size_t i = 0; i < N; i++) {
        const summands shares = refresh_summands((summands){{values->at[i]}}, MOD_Q, &m);
        for (size_t s = 0; s < SHARES; s++) {
            x->s[s].at[i] = shares.s[s];
        }
    }
}

void rounded(poly *values)
{
    shared_poly x;
    block u;
    poly plain;
    round_high(&plain, values);
    share(&x, values);
    for (size_t index = 0; index < BLOCKS; index++) {
        masked_round(&u, &x, index, &m);
        reveal_planes(values->at + index * BLOCK, &u, 2, &m);
    }
    for (size_t i = 0; i < N; i++) {
        values->at[i] += 10 * plain.at[i];
    }
}

int passes(const poly *values, int is_w)
{
    static const toeplitz zero[SHARES];
    static const sparse c;
    shared_poly x;
    share(&x, values);
    const int plain = !(is_w ? is_badly_rounded : is_too_long)(values);
    return 10 * plain + (int)reveal(masked_response(&x, zero, &c, is_w, &m), &m);
}

int is_light(const poly *values, uint32_t bound)
{
    shared_poly unused;
    bit total[TOTAL_BITS], thresholds[SMALL_BITS], size[MAGNITUDE_BITS];
    share(&unused, values);
    set_ramp(thresholds, SMALL_BITS, 1);
    set_ramp(total, TOTAL_BITS, WEIGHT);
    for (size_t i = 0; i < N; i++) {
        set(size, MAGNITUDE_BITS, magnitude(values->at[i]));
        add_excess(total, thresholds, size, 0, &m);
    }
    return 10 * !is_too_heavy(values->at, bound) +
           !reveal(masked_is_too_heavy(total, bound, &m), &m);
}
