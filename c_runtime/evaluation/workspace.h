/* What the public masked functions work in, LANES values at a time. SPDX-License-Identifier: 0BSD
 */
#include "numbers.h"

typedef struct {
    bit x[64], second[64], scratch[64];
    masker m;
} workspace;

/* Replaces x by its result, and may leave a second one. */
typedef void (*evaluator)(workspace *w);

static void start(workspace *w, PUBLIC(fill) fill, void *context)
{
    w->m.generator.fill = fill;
    w->m.generator.context = context;
    w->m.used = POOL;
}

static void take_lane(shared *out, const bit x[64], size_t lane)
{
    for (size_t s = 0; s < SHARES; s++) {
        uint64_t share = 0;
        for (size_t b = 0; b < 64; b++) {
            share |= (uint64_t)(value_barrier(x[b].s[s]) >> lane & 1) << b;
        }
        out->share[s] = share;
    }
}
