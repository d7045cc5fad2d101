/* An emitted envelope sampler, opened up: one candidate from chosen bits, and many from random
 * ones. */
#include <string.h>

#ifdef WITH_VALGRIND
#include <valgrind/memcheck.h>
#define GALACTICS_DECLASSIFY(address, size) ((void)VALGRIND_MAKE_MEM_DEFINED(address, size))
#endif

#include "g.c" // NOLINT(bugprone-suspicious-include)

#ifdef G_WORDS
typedef uint64_t sample_word;
enum { WORDS = G_WORDS };
#else
typedef int32_t sample_word;
enum { WORDS = 1 };
#endif
/* A long offset has words of its own, and a short one shares the field after the first two. */
enum {
    OFFSET_WORDS = G_GROUP_BYTES / G_GROUP > 18 ? WORDS : 0,
    EXTRA = G_GROUP_BYTES / G_GROUP - 10 - (size_t)8 * OFFSET_WORDS
};

/* The uniform's three parts, the side, the offset's two words, the centre and 1 / sigma. */
enum { FIRST, MIDDLE, LOW, SIDE, OFFSET, OFFSET_HIGH, CENTRE, INVERSE, FIELDS };

static void put(uint8_t *out, uint64_t value, size_t size)
{
    for (size_t k = 0; k < size; k++) {
        out[k] = (uint8_t)(value >> 8 * k);
    }
}

static uint16_t place_of(uint64_t first)
{
    uint8_t group[G_GROUP_BYTES] = {0};
    uint16_t places[G_GROUP];
    put(group, first, 2);
    g_locate(places, group);
    return places[0];
}

static int from_place(sample_word *value, uint16_t place, const uint64_t *f)
{
    uint8_t group[G_GROUP_BYTES];
    uint64_t extra = f[MIDDLE] << (8 * EXTRA - G_MIDDLE_BITS);
    if (OFFSET_WORDS > 0) {
        memcpy(group + (10 + EXTRA) * G_GROUP, f + OFFSET, sizeof *f * OFFSET_WORDS);
    } else {
        extra |= f[OFFSET] & (UINT64_MAX >> (64 - 8 * EXTRA + G_MIDDLE_BITS));
    }
    put(group + 2 * G_GROUP, f[LOW] | f[SIDE] << 63, 8);
    put(group + 10 * G_GROUP, extra, EXTRA);
#ifdef CENTRED
    return g_candidate(value, place, group, 0, f[CENTRE], f[INVERSE]);
#else
    return g_candidate(value, place, group, 0);
#endif
}

int candidate(sample_word *value, const uint64_t *f)
{
    return from_place(value, place_of(f[FIRST]), f);
}

#if G_MIDDLE_BITS + G_LOW_BITS < 16
/* counts[z] is how many of all the random inputs give z. Returns how many there are. */
uint64_t enumerate(uint64_t *counts, uint64_t centre, uint64_t inverse)
{
    const int more = G_OFFSET_BITS < 0 ? 0 : G_OFFSET_BITS;
    const uint64_t rest = UINT64_C(2) << (G_MIDDLE_BITS + G_LOW_BITS + more);
    uint64_t f[FIELDS] = {[CENTRE] = centre, [INVERSE] = inverse};
    for (uint64_t first = 0; first >> G_TABLE_BITS == 0; first++) {
        const uint16_t place = place_of(first);
        for (uint64_t bits = 0; bits < rest; bits++) {
            sample_word value;
            f[SIDE] = bits & 1;
            f[LOW] = bits >> 1 & ((1U << G_LOW_BITS) - 1);
            f[MIDDLE] = bits >> (1 + G_LOW_BITS) & ((1U << G_MIDDLE_BITS) - 1);
            f[OFFSET] = bits >> (1 + G_LOW_BITS + G_MIDDLE_BITS);
            const int kept = from_place(&value, place, f);
            counts[value] += (uint64_t)kept;
        }
    }
    return rest << G_TABLE_BITS;
}
#endif

#ifdef CENTRED
/* Returns how many candidates were drawn and not used. */
size_t draw_at(int32_t *out, size_t n, uint64_t centre, uint64_t inverse, g_fill fill)
{
    g_state state;
    g_init(&state, fill, NULL);
    for (size_t i = 0; i < n; i++) {
        out[i] = g_sample_at(&state, centre, inverse);
    }
    return state.left;
}
#endif

#ifdef WITH_VALGRIND
static void secret_bytes(void *context, uint8_t *out, size_t size)
{
    uint64_t *state = context;
    for (size_t i = 0; i < size; i++) {
        *state = *state * UINT64_C(6364136223846793005) + 1;
        out[i] = (uint8_t)(*state >> 56);
    }
    (void)VALGRIND_MAKE_MEM_UNDEFINED(out, size);
}

int main(void)
{
    uint64_t seed = 1;
    sample_word out[WORDS];
    volatile sample_word sink = 0;
    g_state state;
    g_init(&state, secret_bytes, &seed);
    for (int i = 0; i < 300; i++) {
#if defined(CENTRED)
        uint64_t secrets[2];
        secret_bytes(&seed, (uint8_t *)secrets, sizeof secrets);
        out[0] = g_sample_at(&state, secrets[0], secrets[1] >> 2);
#elif defined(G_WORDS)
        g_sample_wide(&state, out);
#else
        out[0] = g_sample(&state);
#endif
        sink ^= out[0];
    }
#ifdef PLANTED_LEAK
    const volatile uint8_t table[2] = {0, 1};
    sink = table[sink & 1];
#endif
    g_clear(&state);
    return 0;
}
#endif
