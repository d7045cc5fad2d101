/* The word of the gadgets: 256 bits with GALACTICS_WIDE_WORD, whose caller must have checked for
 * AVX2, and otherwise GALACTICS_WORD or a machine word. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_WORD_H
#define GALACTICS_WORD_H

#include <stddef.h>
#include <stdint.h>

#ifdef GALACTICS_WIDE_WORD
typedef uint64_t word __attribute__((vector_size(32), aligned(1), may_alias));
#define WORD_FUNCTION static inline __attribute__((target("avx2")))
#define WORD_REGISTER "+x"
#else
#ifndef GALACTICS_WORD
#define GALACTICS_WORD size_t
#endif
typedef GALACTICS_WORD word;
#define WORD_FUNCTION static inline
#define WORD_REGISTER "+r"
#endif

#define GADGET WORD_FUNCTION void
/* Called, a small gadget would pass its shares through memory, at more than its own cost. */
#if defined(__GNUC__)
#define SMALL_GADGET __attribute__((always_inline)) GADGET
#else
#define SMALL_GADGET GADGET
#endif

/* Every gate passes through this. A compiler that could see through it might simplify
 * (~a & r) ^ (a & (b ^ r)) to (a & b) ^ r, and so form the product that masking must hide. */
WORD_FUNCTION word value_barrier(word a)
{
#if defined(__GNUC__)
    __asm__("" : WORD_REGISTER(a));
    return a;
#else
    volatile word hidden = a;
    return hidden;
#endif
}

#endif
