/* Access to memory that another thread may be writing, which C99 has no words for. Loads and stores
 * here are relaxed, and `fence` orders them. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_ATOMICS_H
#define GALACTICS_ATOMICS_H

#include "platform.h"

#ifdef __GNUC__
typedef uint32_t __attribute__((may_alias)) lock_word;
typedef size_t __attribute__((may_alias)) machine_word;
/* Firmware is compiled freestanding, where the plain name would be a call for each word. */
#define COPY_WORD(to, from) __builtin_memcpy(to, from, sizeof(machine_word))
#else
typedef uint32_t lock_word;
typedef size_t machine_word;
#define COPY_WORD(to, from) memcpy(to, from, sizeof(machine_word))
#endif

/* A processor with no compare-and-swap has one core, on which a volatile access is enough. */
#ifdef __GCC_HAVE_SYNC_COMPARE_AND_SWAP_4
#define ATOMIC_LOAD(type, address) __atomic_load_n((const type *)(address), __ATOMIC_RELAXED)
#define ATOMIC_STORE(type, address, a) __atomic_store_n((type *)(address), a, __ATOMIC_RELAXED)
#else
#define ATOMIC_LOAD(type, address) (*(const volatile type *)(address))
#define ATOMIC_STORE(type, address, a) (*(volatile type *)(address) = (a))
#endif

#if defined(_MSC_VER) && !defined(__GNUC__)
#include <intrin.h>

INLINE int compare_and_swap(lock_word *word, uint32_t expected, uint32_t wanted)
{
    return _InterlockedCompareExchange((long *)word, (long)wanted, (long)expected) ==
           (long)expected;
}
#elif defined(__ARM_ARCH_6M__)
/* A Cortex-M0 has no such instruction, so interrupts wait for these few. */
INLINE int compare_and_swap(lock_word *word, uint32_t expected, uint32_t wanted)
{
    uint32_t interrupts;
    __asm__ volatile("mrs %0, primask\n\tcpsid i" : "=r"(interrupts) : : "memory");
    const int is_expected = ATOMIC_LOAD(lock_word, word) == expected;
    if (is_expected) {
        ATOMIC_STORE(lock_word, word, wanted);
    }
    __asm__ volatile("msr primask, %0" : : "r"(interrupts) : "memory");
    return is_expected;
}
#else
/* Where the processor has none, this calls __sync_val_compare_and_swap_4 of the platform. It may
 * branch on the outcome, and is kept apart so that a claim of constant time can name it. */
APART int compare_and_swap(lock_word *word, uint32_t expected, uint32_t wanted)
{
    return __sync_val_compare_and_swap(word, expected, wanted) == expected;
}
#endif

INLINE void fence(void)
{
#if defined(_MSC_VER) && !defined(__GNUC__)
    lock_word any = 0;
    compare_and_swap(&any, 0, 0); /* which is a full barrier there */
#elif defined(__GCC_HAVE_SYNC_COMPARE_AND_SWAP_4)
    __sync_synchronize();
#else
    barrier(NULL);
#endif
}

INLINE uint8_t atomic_load8(const uint8_t *p)
{
    return ATOMIC_LOAD(uint8_t, p);
}

/* Little-endian, at any address. Each byte is atomic, and the four together are not. */
INLINE uint32_t atomic_load32(const uint8_t *p)
{
    return (uint32_t)atomic_load8(p) | (uint32_t)atomic_load8(p + 1) << 8 |
           (uint32_t)atomic_load8(p + 2) << 16 | (uint32_t)atomic_load8(p + 3) << 24;
}

/* How many of these bytes come before the first whole word. */
INLINE size_t unaligned_head(const uint8_t *p, size_t size)
{
    const size_t gap = (size_t)(0 - (uintptr_t)p) & (sizeof(machine_word) - 1);
    return gap < size ? gap : size;
}

/* memcpy, from memory that is shared. */
INLINE void atomic_read(uint8_t *to, const uint8_t *from, size_t size)
{
    size_t i = 0;
    for (const size_t head = unaligned_head(from, size); i < head; i++) {
        to[i] = atomic_load8(from + i);
    }
    for (; size - i >= sizeof(machine_word); i += sizeof(machine_word)) {
        const machine_word a = ATOMIC_LOAD(machine_word, (const void *)(from + i));
        COPY_WORD(to + i, &a);
    }
    for (; i < size; i++) {
        to[i] = atomic_load8(from + i);
    }
}

/* memcpy, to memory that is shared. */
INLINE void atomic_write(uint8_t *to, const uint8_t *from, size_t size)
{
    size_t i = 0;
    for (const size_t head = unaligned_head(to, size); i < head; i++) {
        ATOMIC_STORE(uint8_t, to + i, from[i]);
    }
    for (; size - i >= sizeof(machine_word); i += sizeof(machine_word)) {
        machine_word a;
        COPY_WORD(&a, from + i);
        ATOMIC_STORE(machine_word, (void *)(to + i), a);
    }
    for (; i < size; i++) {
        ATOMIC_STORE(uint8_t, to + i, from[i]);
    }
}

#endif
