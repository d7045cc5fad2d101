// Runs the shipping C on a word that records its gates, and prints them for
// tests/c_runtime/masking/test_masking_c.py. The arguments are the function's name and a width. A
// line is a gate, or names a port's wires.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace
{
int record(const char *op, int a = -1, int b = -1)
{
    static int count = 0;
    std::printf("%s %d %d\n", op, a, b);
    return count++;
}

struct word {
    int wire;
    word() = default;
    word(uint64_t lanes) : wire(record("zero"))
    {
        wire = lanes != 0 ? record("not", wire) : wire;
    }
};

word gate(const char *op, int a = -1, int b = -1)
{
    word result;
    result.wire = record(op, a, b);
    return result;
}

word operator^(word a, word b)
{
    return gate("xor", a.wire, b.wire);
}

word operator&(word a, word b)
{
    return gate("and", a.wire, b.wire);
}

word operator~(word a)
{
    return gate("not", a.wire);
}

// Only 0 - bit, which spreads a public bit over the lanes. Here there is one lane.
word operator-(int /*zero*/, word a)
{
    return a;
}

word operator>>(word a, size_t /*lane*/)
{
    return a;
}

word value_barrier(word a)
{
    return a;
}

struct mask_source {};

void uniform_words(word *out, size_t count, mask_source * /*source*/)
{
    for (size_t k = 0; k < count; k++) {
        out[k] = gate("random");
    }
}

// No recorded function draws below a modulus.
void uniform_below(word * /*out*/, size_t /*width*/, uint64_t /*modulus*/, mask_source * /*source*/)
{
    std::abort();
}
} // namespace

#define GALACTICS_WORD_H
#define GALACTICS_MASKS_H
#define GALACTICS_CALLER_MASKS
#define GALACTICS_PORTABLE
#define SMALL_GADGET static void
#define GADGET static void
#include "gadgets.h"
#include "platform.h"

#include "conversions.h"

int main(int /*argc*/, char **argv)
{
    const std::string name = argv[1];
    const size_t width = std::stoul(argv[2]);
    record("zero"); // wire 0, which a word has when C initialises it to zero
    masker m;
    m.used = POOL;
    bit in[2][8], out[16], scratch[8];
    bit *x = in[0], *y = in[1];
    for (auto &number : in) {
        for (size_t k = 0; k < SHARES * width; k++) {
            number[k % width].s[k / width] = gate("input");
        }
    }
    set(out, 16, 0);
    if (name == "add") {
        sec_add(out, x, y, width, &m);
    } else if (name == "subtract") {
        out[width] = sec_sub(out, x, y, width, &m);
    } else if (name == "multiply") {
        sec_mul(out, x, width, y, width, &m);
    } else if (name == "below_constant") {
        out[0] = sec_below(x, width, 2, public_bit(0), &m);
    } else if (name == "any") {
        out[0] = sec_any(x, width, &m);
    } else if (name == "arithmetic_to_boolean") {
        a2b(out, x, scratch, width, &m);
    } else if (name == "boolean_to_arithmetic") {
        b2a(out, x, scratch, width, &m);
    } else {
        if (name == "negate_if") {
            sec_negate_if(x, width, y[0], &m);
        } else if (name == "set_if") {
            set_if(x, width, 1, y[0], &m);
        } else {
            sec_sort(x, y, width, &m);
        }
        memcpy(out, x, width * sizeof *x);
    }
    for (size_t share = 0; share < SHARES; share++) {
        for (size_t k = 0; k < 2 * width; k++) {
            std::printf("out %d -1\n", out[k].s[share].wire);
        }
    }
    return 0;
}
