/* The masked sampler for the table that the including file has. It rejects nothing, and makes
 * nothing public. SPDX-License-Identifier: 0BSD */
#include "workspace.h"

typedef struct {
    bit u[TABLE_BITS], negative;
} draw;

/* Leaves a sample in each lane of x. */
static void scan(workspace *w, draw *d)
{
    uint64_t value = (uint64_t)FIRST_VALUE;
    set(w->x, 64, value);
    set_random(d->u, TABLE_BITS, &w->m);
    for (size_t j = 0; j < ROWS; j++, value++) {
        bit beyond = public_bit(0);
        for (size_t at = 0; at < TABLE_BITS; at += 64) {
            const size_t width = TABLE_BITS - at < 64 ? TABLE_BITS - at : 64;
            beyond = sec_below(d->u + at, width, tails[j][at / 64], beyond, &w->m);
        }
        /* The entries fall, so a lane that is beyond this one holds `value`. An xor steps it on. */
        for (size_t b = 0; b < 64 && (value ^ (value + 1)) >> b; b++) {
            w->x[b] = bit_xor(w->x[b], beyond);
        }
    }
    if (IS_SIGNED) {
        d->negative = random_bit(&w->m);
        sec_negate_if(w->x, 64, d->negative, &w->m);
    }
}

void PUBLIC(gaussian)(shared *out, size_t n, PUBLIC(fill) fill, void *ctx)
{
    workspace w;
    draw d;
    start(&w, fill, ctx);
    for (size_t done = 0; done < n;) {
        scan(&w, &d);
        for (size_t lane = 0; lane < LANES && done < n; lane++) {
            take_lane(out + done++, w.x, lane);
        }
    }
    wipe(&w, sizeof w);
    wipe(&d, sizeof d);
}
