/* The word of the bitsliced gadgets: 256 bits with GALACTICS_WIDE_WORD, whose caller must have
 * checked for AVX2, and otherwise a machine word. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_WORD_H
#define GALACTICS_WORD_H

#include <stddef.h>
#include <stdint.h>

#ifdef GALACTICS_WIDE_WORD
typedef uint64_t word __attribute__((vector_size(32), aligned(1), may_alias));
#define WORD_FUNCTION static inline __attribute__((target("avx2")))
#define WORD_REGISTER "+x"
#else
typedef size_t word;
#define WORD_FUNCTION static inline
#define WORD_REGISTER "+r"
#endif

/* A hook for simulated leakage, which sees every gate. */
#ifndef GALACTICS_OBSERVE
#define GALACTICS_OBSERVE(value) ((void)0)
#endif

#define GADGET WORD_FUNCTION void

/* Every gate passes through this. A compiler that could see through it might simplify
 * (~a & r) ^ (a & (b ^ r)) to (a & b) ^ r, and so form the product that masking must hide. */
WORD_FUNCTION word sealed(word a)
{
    GALACTICS_OBSERVE(a);
#if defined(__GNUC__)
    __asm__("" : WORD_REGISTER(a));
    return a;
#else
    volatile word hidden = a;
    return hidden;
#endif
}

#endif
