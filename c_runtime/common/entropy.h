/* Seeds from the operating system. Nothing is cached, so threads and fork need no care.
 * Firmware defines GALACTICS_NO_OS, and passes its own seeds. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_ENTROPY_H
#define GALACTICS_ENTROPY_H

#include "platform.h"

#ifndef GALACTICS_NO_OS
/* Systems agree on these functions, but not on the header or the feature macro that declares them.
 */
#ifdef _WIN32
int rand_s(unsigned *value);

static inline int system_random(uint8_t *out, size_t size)
{
    unsigned value = 0;
    size_t done = 0;
    for (; done < size && rand_s(&value) == 0; done++) {
        out[done] = (uint8_t)value;
    }
    wipe(&value, sizeof value);
    return done == size;
}
#else
int getentropy(void *buffer, size_t length);

static inline int system_random(uint8_t *out, size_t size)
{
    return getentropy(out, size) == 0;
}
#endif

/* Whether `size` bytes, at most 256, could be had. */
static inline int entropy(uint8_t *out, size_t size)
{
    const int ok = system_random(out, size);
    GALACTICS_CLASSIFY(out, size);
    return ok;
}

/* Wipes a seed that has served, and passes on the status of the call that it served. */
static inline int after_seed(uint8_t seed[32], int status)
{
    wipe(seed, 32);
    return status;
}
#endif

/* The prefix of the functions that the including file defines. */
#ifdef MASKED
#define API MASKED
#define SIGNING_KEY uint8_t /* which every signature rewrites */
#else
#define API SIGNER
#define SIGNING_KEY const uint8_t
#endif

#endif
