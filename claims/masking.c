/* A ring is a struct, which a claim cannot pass. These make it of a modulus. */
#include "../c_runtime/masking/residues.h"

static inline word reduced_modulo(word a, uint64_t modulus)
{
    return reduced(a, RING_OF(modulus));
}

static inline word product_modulo(word a, word b, uint64_t modulus)
{
    return ring_multiply(a, b, RING_OF(modulus));
}
