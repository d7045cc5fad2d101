/* Secrets are undefined to valgrind, from the moment that the operating system gives them. */
#include <valgrind/memcheck.h>
#define GALACTICS_CLASSIFY(address, size) ((void)VALGRIND_MAKE_MEM_UNDEFINED(address, size))
#define GALACTICS_DECLASSIFY(address, size) ((void)VALGRIND_MAKE_MEM_DEFINED(address, size))
