/* The public masked functions, LANES values at a time. SPDX-License-Identifier: 0BSD */
#include "conversions.h"
#include "sampler.h"
#include "trials.h"
#include "workspace.h"

static void evaluate(evaluator function, shared *out, shared *second, const shared *x, size_t n,
                     PUBLIC(fill) fill, void *context)
{
    workspace w;
    start(&w, fill, context);
    for (size_t done = 0; done < n; done += LANES) {
        const size_t count = n - done < LANES ? n - done : LANES;
        set(w.x, 64, 0);
        for (size_t s = 0; s < SHARES; s++) {
            for (size_t lane = 0; lane < count; lane++) {
                const uint64_t share = x[done + lane].share[s];
                for (size_t b = 0; b < 64; b++) {
                    w.x[b].s[s] = value_barrier(w.x[b].s[s]) | (word)(share >> b & 1) << lane;
                }
            }
        }
        function(&w);
        for (size_t lane = 0; lane < count; lane++) {
            take_lane(out + done + lane, w.x, lane);
            if (second) {
                take_lane(second + done + lane, w.second, lane);
            }
        }
    }
    wipe(&w, sizeof w);
}

static void clamp(workspace *w, uint64_t limit)
{
    memcpy(w->scratch, w->x, sizeof w->x);
    set_if(w->scratch, 64, limit, bit_not(at_most(w->x, limit, &w->m)), &w->m);
}

static void evaluate_exp(workspace *w)
{
    clamp(w, EXP_LIMIT);
    masked_exp_core(w->x, w->second, w->scratch, &w->m);
    set(w->scratch, 64, (uint64_t)-63);
    sec_sub(w->second, w->scratch, w->second, 64, &w->m);
}

static void evaluate_cosh(workspace *w)
{
    sec_negate_if(w->x, 64, w->x[63], &w->m);
    clamp(w, COSH_LIMIT);
    masked_cosh_core(w->x, w->second, w->scratch, &w->m);
    set(w->scratch, 64, 63);
    sec_sub(w->second, w->second, w->scratch, 64, &w->m);
}

static void evaluate_exp_trial(workspace *w)
{
    w->x[0] = exp_trial(w->x, &w->m);
    set(w->x + 1, 63, 0);
}

static void evaluate_sech_trial(workspace *w)
{
    w->x[0] = sech_trial(w->x, &w->m);
    set(w->x + 1, 63, 0);
}

static void evaluate_to_boolean(workspace *w)
{
    a2b(w->second, w->x, w->scratch, 64, &w->m);
    memcpy(w->x, w->second, sizeof w->x);
}

static void evaluate_to_arithmetic(workspace *w)
{
    b2a(w->second, w->x, w->scratch, 64, &w->m);
    memcpy(w->x, w->second, sizeof w->x);
}

/* Leaves a signed candidate in each lane of x, and returns which to keep. */
static bit signed_candidates(workspace *w)
{
    bit negative;
    set(w->x, 64, 0);
    const bit keep = candidates(w->x, &negative, &w->m);
    sec_negate_if(w->x, 64, negative, &w->m);
    wipe(&negative, sizeof negative);
    return keep;
}

void PUBLIC(exp)(shared *result, shared *exponent, const shared *x, size_t n, PUBLIC(fill) fill,
                 void *ctx)
{
    evaluate(evaluate_exp, result, exponent, x, n, fill, ctx);
}

void PUBLIC(cosh)(shared *result, shared *exponent, const shared *x, size_t n, PUBLIC(fill) fill,
                  void *ctx)
{
    evaluate(evaluate_cosh, result, exponent, x, n, fill, ctx);
}

void PUBLIC(bernoulli_exp)(shared *accept, const shared *x, size_t n, PUBLIC(fill) fill, void *ctx)
{
    evaluate(evaluate_exp_trial, accept, NULL, x, n, fill, ctx);
}

void PUBLIC(bernoulli_sech)(shared *accept, const shared *x, size_t n, PUBLIC(fill) fill, void *ctx)
{
    evaluate(evaluate_sech_trial, accept, NULL, x, n, fill, ctx);
}

void PUBLIC(to_boolean)(shared *out, const shared *x, size_t n, PUBLIC(fill) fill, void *ctx)
{
    evaluate(evaluate_to_boolean, out, NULL, x, n, fill, ctx);
}

void PUBLIC(to_arithmetic)(shared *out, const shared *x, size_t n, PUBLIC(fill) fill, void *ctx)
{
    evaluate(evaluate_to_arithmetic, out, NULL, x, n, fill, ctx);
}

void PUBLIC(gaussian)(shared *out, size_t n, PUBLIC(fill) fill, void *ctx)
{
    workspace w;
    start(&w, fill, ctx);
    for (size_t done = 0; done < n;) {
        /* Candidates are independent, so which were rejected says nothing about the others. */
        const word keep = reveal(signed_candidates(&w), &w.m);
        for (size_t lane = 0; lane < LANES && done < n; lane++) {
            if (keep >> lane & 1) {
                take_lane(out + done++, w.x, lane);
            }
        }
    }
    wipe(&w, sizeof w);
}
