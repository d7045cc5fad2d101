/* exp(-x) in Q63 for x in [0, ln 2], with no product wider than 32 by 32 bits. The coefficients are
 * those of the Falcon specification, which takes them from FACCT, by Zhao, Steinfeld and Sakzad. */
#include <stdint.h>

static const uint64_t magnitudes[13] = {
    0x8000000000000000, 0x7FFFFFFFFFFF4800, 0x400000000002B400, 0x155555555581FF00,
    0x0555555555070F00, 0x011111110E066FD0, 0x002D82D8305B0FEA, 0x000680681CF796E3,
    0x0000D00CF58F6F84, 0x0000171D939DE045, 0x0000024FDCBF140A, 0x00000036548CFC06,
    0x00000004741183A3,
};

static uint64_t upper_word(uint64_t a, uint64_t b)
{
    const uint64_t lowest = (uint64_t)(uint32_t)a * (uint32_t)b;
    const uint64_t middle = (a >> 32) * (uint32_t)b + (lowest >> 32);
    const uint64_t other = (b >> 32) * (uint32_t)a + (uint32_t)middle;
    const uint64_t high = (a >> 32) * (b >> 32);
    return high + (middle >> 32) + (other >> 32);
}

uint64_t expm(uint64_t x)
{
    uint64_t y = 0;
    for (int k = 12; k >= 0; k--) {
        y = magnitudes[k] - upper_word(y, 2 * x);
    }
    return y;
}
