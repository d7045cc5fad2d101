/* Draws from the sampler that `galactics generate --name mine` writes.
 * SPDX-License-Identifier: 0BSD */
#include <stdio.h>
#include <stdlib.h>

#include "mine.h"

/* `fill` must give cryptographic random bytes, or not return. The systems' functions are declared
 * here, because no one header declares them everywhere. */
#ifdef _WIN32
int rand_s(unsigned *value);

static void fill(void *ctx, uint8_t *out, size_t len)
{
    (void)ctx;
    for (size_t i = 0; i < len; i++) {
        unsigned value;
        if (rand_s(&value) != 0) {
            abort();
        }
        out[i] = (uint8_t)value;
    }
}
#else
int getentropy(void *buffer, size_t length);

static void fill(void *ctx, uint8_t *out, size_t len)
{
    (void)ctx;
    for (size_t n = 0; len > 0; out += n, len -= n) {
        n = len < 256 ? len : 256;
        if (getentropy(out, n) != 0) {
            abort();
        }
    }
}
#endif

int main(void)
{
    int32_t z[8];
    mine_gaussian(z, 8, fill, NULL);
    for (int i = 0; i < 8; i++) {
        printf("%d\n", (int)z[i]);
    }
    return 0;
}
