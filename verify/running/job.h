/* What both harnesses share. A job is a shared file, so that the input being run survives a crash.
 */
#ifndef GALACTICS_JOB_H
#define GALACTICS_JOB_H

#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

void galactics_fault(const char *cause);

/* For the entry point, when the function has returned and its result will not do. */
void galactics_fault(const char *cause)
{
    (void)fprintf(stderr, "galactics: %s\n", cause);
    abort();
}

/* The job that the command names, or NULL. */
static void *map_job(int argc, char **argv)
{
    struct stat status;
    const int file = argc == 2 ? open(argv[1], O_RDWR) : -1;
    if (file < 0 || fstat(file, &status) != 0) {
        return NULL;
    }
    void *job = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return job == MAP_FAILED ? NULL : job;
}

#endif
