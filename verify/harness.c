/* Runs a function on every input of some blocks, and compares it with each block's reference.
 *
 * The job is a shared file, laid out as in shard.py, so that the input being run survives a crash.
 * oracle.py builds the references and bounds every rounding made here. */
#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <fcntl.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { DIFFERENCES = 7, TERMS = 28, PARTS = 64, LONGEST_RUN = 256 };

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
    int64_t weighted; /* whether errors are divided by |reference - origin| */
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

/* At v / 2^bits, which lies in (-1, 1). Each step rounds down once. */
static wide evaluate(const wide *row, int64_t terms, int64_t v, int64_t bits)
{
    const wide mask = ((wide)1 << bits) - 1;
    wide sum = 0;
    for (int64_t k = terms - 1; k >= 0; k--) {
        const int64_t low = (int64_t)(sum & mask) * v;
        sum = row[k] + (sum >> bits) * v + (low >> bits);
    }
    return sum;
}

/* |a|, less at most 1, to the precision of a double. */
static inline double size(wide a)
{
    const uwide b = (uwide)(a < 0 ? -a : a);
    return (double)(int64_t)(b >> 64) * 0x1p64 + (double)(int64_t)((uint64_t)b >> 1) * 2;
}

static inline double distance(wide output, int64_t shift, wide reference)
{
    if (shift >= 0 && (shift <= 62 || (shift < 126 && size(output) < ldexp(1, 126 - (int)shift)))) {
        return size((wide)((uwide)output << shift) - reference);
    }
    /* The output is far below or far above the reference's scale, so little can cancel. */
    const int64_t limited = shift < -4096 ? -4096 : shift;
    return fabs(ldexp((double)output, limited > 4096 ? 4096 : (int)limited) - (double)reference);
}

static void compare(struct block *block, int64_t offset, const uint64_t *output,
                    const int32_t *exponent)
{
    struct worst *worst = &block->worst[offset >> block->log_part];
    const int64_t v = 2 * offset + 1 - ((int64_t)1 << block->log_length);
    const int64_t count = (int64_t)1 << block->log_run;
    wide d[DIFFERENCES];
    for (int k = 0; k < DIFFERENCES; k++) {
        d[k] = evaluate(block->rows[k], k < count ? block->terms - k : 0, v, block->log_length);
    }
    double largest = worst->error;
    for (int64_t j = 0; j < count; j++) {
        const wide value = block->is_signed ? (wide)(int64_t)output[j] : (wide)output[j];
        const double error = distance(value, block->point + exponent[j], d[0]);
        const double weight = block->weighted ? size(d[0] - block->origin) : 1;
        if (error > largest * weight) {
            largest = error / weight;
            *worst = (struct worst){largest, block->first + (uint64_t)(offset + j), output[j],
                                    exponent[j]};
        }
#pragma GCC unroll 8
        for (int k = 0; k + 1 < DIFFERENCES; k++) {
            d[k] += d[k + 1];
        }
    }
}

int main(int argc, char **argv)
{
    struct stat status;
    const int file = argc == 2 ? open(argv[1], O_RDWR) : -1;
    if (file < 0 || fstat(file, &status) != 0) {
        return 2;
    }
    struct job *job =
        mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (job == MAP_FAILED) {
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
            compare(block, offset, output, exponent);
            job->finished += run;
        }
    }
    return 0;
}
