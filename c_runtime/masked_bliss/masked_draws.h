/* The masked sampler and trials, on BLISS's arithmetic sharings. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_DRAWS_H
#define GALACTICS_DRAWS_H

#define ONE_LANE /* the trials are on single values */
#include "masked_values.h"
#include "operations.h"

#include "masked_params.h"
#include "sampler.h"
#include "trials.h"

/* Returns which lanes to keep. */
static bit converted_candidates(converted *out, masker *m)
{
    struct {
        bit magnitude[SIGNED_BITS], negative;
    } w;
    set(w.magnitude, SIGNED_BITS, 0);
    const bit keep = candidates(w.magnitude, &w.negative, m);
    convert(out, w.magnitude, w.negative, m);
    wipe(&w, sizeof w);
    return keep;
}

static void masked_gaussian(summands *integers, summands *residues, size_t count, masker *m)
{
    converted values;
    for (size_t done = 0; done < count;) {
        /* Candidates are independent, so which were rejected says nothing about the others. */
        const word keep = reveal(converted_candidates(&values, m), m);
        for (size_t lane = 0; lane < LANES && done < count; lane++) {
            if (keep >> lane & 1) {
                integers[done] = from_lane(values.integer, 32, lane);
                residues[done++] = from_lane(values.residue, WIDE_BITS, lane);
            }
        }
    }
    wipe(&values, sizeof values);
}

/* One of the trials on a signed 32-bit argument, in lane 0. */
static bit masked_trial(summands argument, int is_sech, masker *m)
{
    bit x[64];
    a2b_lanes(x, &argument, 1, m);
    for (size_t b = 32; b < 64; b++) {
        x[b] = x[31];
    }
    const bit accept = is_sech ? sech_trial(x, m) : exp_trial(x, m);
    wipe(x, sizeof x);
    return accept;
}

#endif
