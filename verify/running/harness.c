/* Runs a function on every input of some blocks, and compares it with each block's reference.
 *
 * The job is laid out as in shard.py. oracle.py builds the references and bounds every rounding
 * made here. */
#include "job.h"

#include <math.h>
#include <stdint.h>

enum { FEW_DIFFERENCES = 4, DIFFERENCES = 7, TERMS = 28, PARTS = 64, LONGEST_RUN = 256 };
enum { BINADE = 2 };

__extension__ typedef __int128 wide;
__extension__ typedef unsigned __int128 uwide;

struct worst {
    double error;
    uint64_t input;
    uint64_t output;
    int64_t exponent;
};

struct block {
    uint64_t first;
    int64_t log_length;
    int64_t log_run;
    int64_t log_part;
    int64_t point; /* the reference is in units of 2^-point of the output */
    int64_t terms;
    int64_t is_signed;
    int64_t weighted;   /* 1 divides errors by |reference - origin|, and BINADE by its binade */
    int64_t order;      /* how many of the differences are used */
    int64_t log_normal; /* of the least normal float, in the reference's units */
    wide origin;
    wide rows[DIFFERENCES][TERMS]; /* the reference's forward differences, as polynomials */
    struct worst worst[PARTS];
};

struct job {
    volatile uint64_t current;
    uint64_t started;
    uint64_t finished;
    uint64_t count;
    struct block blocks[];
};

void galactics_subject(uint64_t first, unsigned count, uint64_t *output, int32_t *exponent,
                       volatile uint64_t *current);

/* sum * v / 2^63, rounded down, for |sum| < 2^126. */
static inline wide times(wide sum, int64_t v)
{
    return (wide)(int64_t)(sum >> 63) * v + ((wide)(int64_t)(sum & INT64_MAX) * v >> 63);
}

/* Where an input lies in its block: from -1 to 1, in Q63. */
static inline int64_t position(const struct block *block, int64_t offset)
{
    const int64_t odd = 2 * offset + 1 - ((int64_t)1 << block->log_length);
    return odd ? odd * ((int64_t)1 << (63 - block->log_length)) : 0;
}

/* |a|, to the precision of a double. The parts are signed, as those convert in one instruction. */
static inline double size(wide a)
{
    const uwide b = (uwide)(a < 0 ? -a : a);
    const double low = (double)(int64_t)((uint64_t)b >> 1) * 2 + (double)(int)(b & 1);
    return (double)(int64_t)(b >> 64) * 0x1p64 + low;
}

static double distance(wide output, int64_t shift, wide reference)
{
    if (shift >= 0 && (shift <= 62 || (shift < 126 && size(output) < ldexp(1, 126 - (int)shift)))) {
        return size((wide)((uwide)output << shift) - reference);
    }
    /* The output is far below or far above the reference's scale, so little can cancel. */
    const int64_t limited = shift < -4096 ? -4096 : shift;
    return fabs(ldexp((double)output, limited > 4096 ? 4096 : (int)limited) - (double)reference);
}

/* What an error is divided by. Just above a power of two the true value may be below it, so the
 * smaller spacing is taken there. */
static double weight_at(const struct block *block, double height)
{
    if (block->weighted != BINADE) {
        return block->weighted ? height : 1;
    }
    const int power = height >= 1 ? ilogb(height * (1 - 0x1p-50)) : 0;
    return ldexp(1, power > block->log_normal ? power : (int)block->log_normal);
}

/* The slow path: measures one result, and returns the largest error so far. */
static double measure(const struct block *block, struct worst *worst, struct worst result,
                      wide reference)
{
    const wide value = block->is_signed ? (wide)(int64_t)result.output : (wide)result.output;
    const double error = distance(value, block->point + result.exponent, reference);
    const double weight = weight_at(block, size(reference - block->origin));
    if (error > worst->error * weight) {
        *worst = result;
        worst->error = error / weight;
    }
    return worst->error;
}

/* A lower bound on the weight during a run of `count` inputs that starts with these differences. */
static double least_weight(const struct block *block, const wide *d, int64_t count)
{
    double drift = 0;
    for (int64_t k = block->order - 1; k > 0; k--) {
        drift = (drift + size(d[k]) + 1) * (double)count / (double)k;
    }
    return weight_at(block, size(d[0] - block->origin) * (1 - 0x1p-40) - drift * (1 + 0x1p-40));
}

/* Results closer to the reference than this cannot be the worst so far. */
static inline uwide harmless(double largest, double weight)
{
    return largest > 0 && weight > 0 ? (uwide)fmin(largest * weight * (1 - 0x1p-40), 0x1p126) : 0;
}

/* Inlined for each order, so that the differences stay in registers. */
static inline __attribute__((always_inline)) void compare(struct block *block, int64_t offset,
                                                          const uint64_t *output,
                                                          const int32_t *exponent, const int order)
{
    struct worst *worst = &block->worst[offset >> block->log_part];
    const int64_t count = (int64_t)1 << block->log_run;
    const int64_t v = position(block, offset);
    const int64_t v_last = position(block, offset + count - 1);
    /* A short output is first moved up within its word, so that one product places it. */
    const int64_t excess = block->point + exponent[0] - 62;
    const int lift = excess < 0 || excess > 63 ? 0 : (int)excess;
    const int64_t point = block->point - lift;
    const uint64_t sign = (uint64_t)block->is_signed << 63;
    wide start[DIFFERENCES] = {0};
    wide end = 0;
    for (int64_t term = block->terms - 1; term >= 0; term--) {
        end = block->rows[0][term] + times(end, v_last);
        for (int k = 0; k < order; k++) {
            start[k] = block->rows[k][term] + times(start[k], v);
        }
    }
    /* The last input goes first, or else a rising error would take the slow path at every step. */
    const struct worst last = {0, block->first + (uint64_t)(offset + count - 1), output[count - 1],
                               exponent[count - 1]};
    measure(block, worst, last, end);
    const double weight = least_weight(block, start, count);
    uwide limit = harmless(worst->error, weight);
    wide d[DIFFERENCES];
#pragma GCC unroll 8
    for (int k = 0; k < order; k++) {
        d[k] = start[k];
    }
    for (int64_t j = 0; j < count; j++) {
        const uint64_t shift = (uint64_t)(point + exponent[j]);
        const uint64_t unit = UINT64_C(1) << (shift & 63);
        const uint64_t biased = output[j] + (sign >> lift);
        const uwide value = (uwide)(biased << lift) * unit - (uwide)sign * unit;
        const int placed = shift <= 62 && biased <= UINT64_MAX >> lift;
        if (__builtin_expect(!placed || value - (uwide)d[0] + limit >= 2 * limit, 0)) {
            const struct worst result = {0, block->first + (uint64_t)(offset + j), output[j],
                                         exponent[j]};
            const double before = worst->error;
            if (measure(block, worst, result, d[0]) > before) {
                limit = harmless(worst->error, weight);
            }
        }
#pragma GCC unroll 8
        for (int k = 0; k + 1 < order; k++) {
            d[k] += d[k + 1];
        }
    }
}

int main(int argc, char **argv)
{
    struct job *job = map_job(argc, argv);
    if (job == NULL) {
        return 2;
    }
    job->started = 1;
    for (uint64_t b = 0; b < job->count; b++) {
        struct block *block = &job->blocks[b];
        const unsigned run = 1U << block->log_run;
        for (int64_t offset = 0; offset >> block->log_length == 0; offset += run) {
            uint64_t output[LONGEST_RUN];
            int32_t exponent[LONGEST_RUN];
            galactics_subject(block->first + (uint64_t)offset, run, output, exponent,
                              &job->current);
            if (block->order == FEW_DIFFERENCES) {
                compare(block, offset, output, exponent, FEW_DIFFERENCES);
            } else {
                compare(block, offset, output, exponent, DIFFERENCES);
            }
            job->finished += run;
        }
    }
    return 0;
}
