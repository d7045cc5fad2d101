/* Runs a function on each row of a table of inputs, and writes its results beside them. The job is
 * laid out as in listing.py. */
#include "job.h"

#include <stdint.h>

struct job {
    volatile uint64_t current;
    uint64_t started;
    uint64_t finished;
    uint64_t count;
    unsigned char columns[];
};

void galactics_row(unsigned char *columns, uint64_t count, uint64_t row);

int main(int argc, char **argv)
{
    struct job *job = map_job(argc, argv);
    if (job == NULL) {
        return 2;
    }
    job->started = 1;
    for (uint64_t row = 0; row < job->count; row++) {
        job->current = row;
        /* Keeps the optimiser from moving the call above the record of its row. */
        __asm__ volatile("" : : : "memory");
        galactics_row(job->columns, job->count, row);
    }
    job->finished = job->count;
    return 0;
}
