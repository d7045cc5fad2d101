/* Runs a function on each row of a table of inputs, and writes its results beside them.
 *
 * The job is a shared file, laid out as in listing.py, so that the row being run survives a crash.
 */
#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>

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
    for (uint64_t row = 0; row < job->count; row++) {
        job->current = row;
        /* Keeps the optimiser from moving the call above the record of its row. */
        __asm__ volatile("" : : : "memory");
        galactics_row(job->columns, job->count, row);
    }
    job->finished = job->count;
    return 0;
}
