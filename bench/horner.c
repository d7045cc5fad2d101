/* A plain Horner exp, to audit: exp(-n / 2^29) in Q63, for n < 2^28. */
#include <stdint.h>

__extension__ typedef unsigned __int128 wide;

uint64_t horner(uint64_t n)
{
    const uint64_t one = UINT64_C(1) << 63;
    const uint64_t taylor[] = {one / 3628800, one / 362880, one / 40320, one / 5040,
                               one / 720,     one / 120,    one / 24,    one / 6,
                               one / 2,       one,          one};
    uint64_t sum = 0;
    for (int k = 0; k < 11; k++) {
        sum = taylor[k] - (uint64_t)((wide)sum * (n << 35) >> 64);
    }
    return sum;
}
