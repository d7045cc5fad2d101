/* Simulated leakage of compiled code. tests/helpers/tracing.py adds a record after every
 * instruction that computes a value, outside functions whose names have "untraced" or "chacha" in
 * them. A harness includes this through stages.h. */
#ifndef GALACTICS_TRACER_H
#define GALACTICS_TRACER_H

/* A record is a tag and then 8, 16 or 32 bytes. The tag has the instruction's number above bit 8,
 * then its register, and in its last two bits the logarithm of its number of words. */
#ifdef TRACING
register uint8_t *cursor __asm__("r15");
#else
static uint8_t *cursor;
#endif

enum { INSTRUCTIONS = 1 << 18, LONGEST = 1 << 24, REGISTERS = 64 };
static uint8_t records[36 * (size_t)LONGEST];
static uint32_t next[INSTRUCTIONS];
static chacha source;
static int varying, masked;

/* For each class and sample: sums of the value's weight and its square, then of the transition's.
 */
typedef uint32_t moments __attribute__((vector_size(16)));
moments sums[2][LONGEST];
uint32_t sizes[2], length, begin[INSTRUCTIONS + 1];

UNTRACED void untraced_secret(void *out, size_t size)
{
    memset(out, 0, size);
    chacha_fill(&source, out, varying ? size : 0);
}

UNTRACED void untraced_masks(void *unused, uint8_t *out, size_t size)
{
    (void)unused;
    memset(out, 0, size);
    chacha_fill(&source, out, masked ? size : 0);
}

UNTRACED void untraced_steer(uint64_t *shares, size_t count)
{
    untraced_secret(shares, sizeof *shares);
    for (size_t s = 1; s < count; s++) {
        shares[0] ^= shares[s];
    }
    /* The secret must not stay in a register that traced code may later write in part. */
    __asm__ volatile("xor %%eax, %%eax; xor %%ecx, %%ecx; xor %%edx, %%edx; xor %%esi, %%esi"
                     :
                     :
                     : "rax", "rcx", "rdx", "rsi", "cc", "memory");
}

/* The k-th run of an instruction is always the same sample, so a loop that redraws masks does not
 * move the rest. With `counting`, this only finds how often each one runs. */
UNTRACED void untraced_add(const uint8_t *end, int counting)
{
    uint64_t held[REGISTERS][4] = {{0}};
    moments *totals = sums[varying];
    for (const uint8_t *at = records; at < end;) {
        __builtin_prefetch(at + 1024);
        const uint32_t tag = load32(at), sample = next[tag >> 8]++;
        uint64_t *before = held[tag >> 2 & (REGISTERS - 1)];
        uint32_t weight = 0, change = 0;
        size_t left = 1U << (tag & 3);
        at += sizeof tag;
        do {
            uint64_t value;
            memcpy(&value, at, sizeof value);
            weight += (uint32_t)__builtin_popcountll(value);
            change += (uint32_t)__builtin_popcountll(value ^ *before);
            *before++ = value;
            at += sizeof value;
        } while (__builtin_expect(--left > 0, 0));
        if (!counting && sample < begin[(tag >> 8) + 1]) {
            __builtin_prefetch(totals + sample + 8);
            totals[sample] += (moments){weight, weight * weight, change, change * change};
        }
    }
}

void untraced_traces(void (*prepare)(void), void (*stage)(void), int count, int with_masks,
                     uint32_t instructions)
{
    const uint8_t seed[CHACHA_KEY_BYTES] = {1};
    uint8_t *const callers = cursor;
    chacha_init(&source, seed);
    masked = with_masks;
    sizes[0] = sizes[1] = 0;
    memset(begin, 0, sizeof begin);
    for (int k = -1; k < count; k++) {
        uint8_t coin;
        chacha_fill(&source, &coin, 1);
        varying = coin & 1;
        cursor = records;
        prepare();
        cursor = records;
        __asm__ volatile("xor %%eax, %%eax; xor %%ecx, %%ecx; xor %%edx, %%edx; xor %%esi, %%esi;"
                         "xor %%edi, %%edi; xor %%r8d, %%r8d; xor %%r9d, %%r9d; xor %%r10d, %%r10d;"
                         "xor %%r11d, %%r11d; vzeroall"
                         :
                         :
                         : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc");
        stage();
        memcpy(next, begin, instructions * sizeof *next);
        untraced_add(cursor, k < 0);
        sizes[varying] += k >= 0;
        if (k < 0) {
            for (uint32_t i = 0; i < instructions; i++) {
                begin[i + 1] = begin[i] + next[i];
            }
            length = begin[instructions];
            memset(sums[0], 0, length * sizeof **sums);
            memset(sums[1], 0, length * sizeof **sums);
        }
    }
    cursor = callers;
}

#endif
