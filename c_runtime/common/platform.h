/* What constant-time code needs from the compiler. SPDX-License-Identifier: 0BSD */
#ifndef GALACTICS_PLATFORM_H
#define GALACTICS_PLATFORM_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Hooks for a constant-time checker: bytes that become public, and bytes that are secret. */
#ifndef GALACTICS_DECLASSIFY
#define GALACTICS_DECLASSIFY(address, size) ((void)0)
#endif
#ifndef GALACTICS_CLASSIFY
#define GALACTICS_CLASSIFY(address, size) ((void)0)
#endif

#if defined(__GNUC__)
#define INLINE static inline __attribute__((always_inline, unused))
#define LOCAL static __attribute__((unused))
#else
#define INLINE static inline
#define LOCAL static inline
#endif

#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define UNROLL _Pragma("GCC unroll 16")
#else
#define UNROLL
#endif

/* AVX2(call) runs `call` in place of the statement that follows, where the processor allows. */
#if defined(__x86_64__) && defined(__GNUC__) && !defined(GALACTICS_PORTABLE)
#include <immintrin.h>
#define GALACTICS_HAS_AVX2
#define VECTOR static inline __attribute__((target("avx2,bmi,bmi2")))
#define VECTOR_INLINE VECTOR __attribute__((always_inline))
#define AVX2(call)                                                                                 \
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&                         \
        __builtin_cpu_supports("bmi2")) {                                                          \
        call;                                                                                      \
    } else
#define FOR_AVX2(name, body, parameters, arguments)                                                \
    VECTOR void name##_avx2 parameters                                                             \
    {                                                                                              \
        body arguments;                                                                            \
    }
#else
#define AVX2(call)
#define FOR_AVX2(name, body, parameters, arguments)
#endif

/* Defines `name`, which runs the INLINE function `body` as compiled for this processor. */
#define DISPATCHED(name, body, parameters, arguments)                                              \
    FOR_AVX2(name, body, parameters, arguments)                                                    \
    LOCAL void name parameters                                                                     \
    {                                                                                              \
        AVX2(name##_avx2 arguments)                                                                \
        body arguments;                                                                            \
    }

/* Hides a value from the optimiser, which would otherwise turn masks back into branches. */
static inline uint32_t opaque(uint32_t a)
{
#if defined(__GNUC__)
    __asm__("" : "+r"(a));
    return a;
#else
    volatile uint32_t hidden = a;
    return hidden;
#endif
}

/* All ones if a < b, for operands below 2^31. */
static inline uint32_t mask_below(uint32_t a, uint32_t b)
{
    return opaque(0 - ((a - b) >> 31));
}

/* Makes one bit public. The caller says why that is safe. */
static inline int declassified(uint32_t bit)
{
    GALACTICS_DECLASSIFY(&bit, sizeof bit);
    return (int)bit;
}

/* The same for whether a word is zero. */
static inline int is_publicly_zero(uint32_t a)
{
    return declassified((uint32_t)(((uint64_t)a - 1) >> 63));
}

/* Keeps the compiler from merging work on memory before this point with work after it. */
static inline void barrier(const void *memory)
{
#if defined(__GNUC__)
    __asm__ volatile("" : : "r"(memory) : "memory");
#else
    (void)memory;
#endif
}

static inline void wipe(void *secret, size_t size)
{
#if defined(__GNUC__)
    memset(secret, 0, size);
    barrier(secret);
#else
    volatile uint8_t *byte = (volatile uint8_t *)secret;
    for (size_t i = 0; i < size; i++) {
        byte[i] = 0;
    }
#endif
}

static inline uint32_t load32(const uint8_t *p)
{
    return (uint32_t)p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

static inline uint64_t load64(const uint8_t *p)
{
    return load32(p) | (uint64_t)load32(p + 4) << 32;
}

static inline void store32(uint8_t *p, uint32_t a)
{
    p[0] = (uint8_t)a;
    p[1] = (uint8_t)(a >> 8);
    p[2] = (uint8_t)(a >> 16);
    p[3] = (uint8_t)(a >> 24);
}

static inline void store64(uint8_t *p, uint64_t a)
{
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    memcpy(p, &a, sizeof a);
#else
    store32(p, (uint32_t)a);
    store32(p + 4, (uint32_t)(a >> 32));
#endif
}

#endif
