/* The AVX2 word of a gadget, in a file that has the 64-bit word too. SPDX-License-Identifier: 0BSD
 */
#ifndef GALACTICS_WIDE_WORD_H
#define GALACTICS_WIDE_WORD_H

#include "platform.h"

#ifdef GALACTICS_HAS_AVX2
typedef uint64_t wide_word __attribute__((vector_size(32), aligned(1), may_alias));

/* As the barrier of word.h. */
VECTOR_INLINE wide_word wide_barrier(wide_word a)
{
    __asm__("" : "+x"(a));
    return a;
}
#endif

#endif
