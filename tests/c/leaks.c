/* Functions for `galactics constant-time`. Those named leak_ have a leak, and the others none. */
#include <stddef.h>
#include <stdint.h>

void *memcpy(void *to, const void *from, size_t size);
uint32_t elsewhere(uint32_t x);

static const uint8_t table[16] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3};
static volatile uint32_t sink;
static volatile uint32_t kept;

__attribute__((noinline)) static uint32_t twice(uint32_t x)
{
    return 2 * x + 1;
}

void leak_branch(uint32_t x)
{
    for (uint32_t i = 0; i < twice(x); i++) {
        sink = i;
    }
}

uint32_t leak_address(uint32_t x)
{
    return table[twice(x) & 15];
}

uint32_t leak_division(uint32_t x, uint32_t y)
{
    return x / (y | 1);
}

uint32_t leak_floating(uint32_t x)
{
    return (uint32_t)((float)(int32_t)x * 0.3F);
}

uint32_t leak_pointed_to(const uint8_t *key)
{
    uint8_t copy[40];
    memcpy(copy, key, sizeof copy);
    return table[copy[37] & 15];
}

uint32_t leak_global(uint32_t x)
{
    kept = x;
    return table[kept & 15];
}

/* The secret takes many rounds of a loop of public length to reach the index. */
uint32_t leak_late(uint32_t x, size_t n)
{
    uint32_t index = 0;
    uint32_t sum = 0;
    for (size_t i = 0; i < n; i++) {
        sum += table[index & 15];
        index = i == 100000 ? x : index;
    }
    return sum;
}

/* The last argument is on the stack, and comes after a wide one. */
uint32_t by_last(uint32_t a, uint64_t b, uint32_t c, uint32_t d, uint32_t e, uint32_t f, uint32_t g,
                 uint32_t h, uint32_t last)
{
    return a + (uint32_t)b + c + d + e + f + g + h + table[last & 15];
}

uint32_t scan(uint32_t x)
{
    uint32_t found[16];
    uint32_t sum = 0;
    for (uint32_t i = 0; i < 16; i++) {
        uint32_t mask = 0 - (((x ^ i) - 1) >> 31);
        __asm__("" : "+r"(mask));
        found[i] = table[i] & mask;
    }
    for (uint32_t i = 0; i < 16; i++) {
        sum |= twice(found[i]);
    }
    return sum;
}

void accumulate(uint32_t *out, const uint32_t *in, size_t n, uint32_t x)
{
    for (size_t i = 0; i < n; i++) {
        out[i] += twice(in[i]) * x + table[i & 15];
    }
}

uint32_t not_here(uint32_t x)
{
    return elsewhere(x) + 1;
}

uint32_t through_pointer(uint32_t (*function)(uint32_t), uint32_t x)
{
    return function(x) + 1;
}

/* There is no branch in the source. Where a processor has no conditional move, clang makes one. */
uint32_t select_by_mask(uint32_t bit, uint32_t a, uint32_t b)
{
    const uint32_t mask = 0 - (bit & 1);
    return (a & mask) | (b & ~mask);
}
