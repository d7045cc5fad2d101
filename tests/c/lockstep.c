/* Runs one program on many inputs at once, an instruction at a time, and t-tests what it leaks.
 *
 * Constant-time code takes one path, so each instruction is decoded once and applied to every
 * trace. A value that is the same in all of them is held once, and costs no more than in a plain
 * emulator. The first half of the traces is one class, and the second half the other. lockstep.py
 * lifts the instructions, and owns all the memory. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Each takes operands of `bits` bits, whose top one is `sign`. */
#define OPERATIONS(X)                                                                              \
    X(INT_ADD, a + b)                                                                              \
    X(INT_SUB, a - b)                                                                              \
    X(INT_MULT, (a) * (b))                                                                         \
    X(INT_AND, (a) & (b))                                                                          \
    X(INT_OR, a | b)                                                                               \
    X(INT_XOR, a ^ b)                                                                              \
    X(INT_LEFT, b < bits ? a << b : 0)                                                             \
    X(INT_RIGHT, b < bits ? a >> b : 0)                                                            \
    X(INT_SRIGHT, ((a ^ sign) >> (b < bits ? b : bits - 1)) - (sign >> (b < bits ? b : bits - 1))) \
    X(INT_SEXT, (a ^ sign) - sign)                                                                 \
    X(INT_EQUAL, a == b)                                                                           \
    X(INT_NOTEQUAL, a != b)                                                                        \
    X(INT_LESS, a < b)                                                                             \
    X(INT_LESSEQUAL, a <= b)                                                                       \
    X(INT_SLESS, (a ^ sign) < (b ^ sign))                                                          \
    X(INT_SLESSEQUAL, (a ^ sign) <= (b ^ sign))                                                    \
    X(INT_CARRY, (((a & b) | ((a | b) & ~(a + b))) & sign) != 0)                                   \
    X(INT_SCARRY, (~(a ^ b) & (a ^ (a + b)) & sign) != 0)                                          \
    X(INT_SBORROW, ((a ^ b) & (a ^ (a - b)) & sign) != 0)                                          \
    X(LZCOUNT, a == 0 ? bits : bits - 64 + (uint32_t)__builtin_clzll(a))

#define CODE(name, expression) name,
enum { OPERATIONS(CODE) LOAD, STORE, WRITE, SKIP_IF, JUMP_IF, JUMP };
enum { STOPPED, UNDECODED, DIVERGED, FAULT };
enum { RESULT, REGISTER, BUS, CELL };
enum { LOADED, STORED, ACTIVE, SPREAD_A, SPREAD_B, ONE, TWO, THREE, OWN_SLOTS };

/* If it `varies`, `lanes` has a word for each trace, and then for 64 bits another for each. */
typedef struct {
    uint64_t same, varies;
    uint32_t *lanes;
} value;

/* `out`, `a` and `b` are slots. `bits` is the width of a, and `out_bits` of the result. */
typedef struct {
    uint32_t code, out, a, b, bits, out_bits;
} step;

/* `entries` has the first step of each instruction, by its address over 2, or 0. */
typedef struct {
    uint64_t traces, pc, instructions, samples, worst_pc, worst_kind, ram_start, ram_words,
        flash_bytes, last_was_store, is_masked;
    double worst;
    value *slots, *ram;
    const step *steps;
    const uint32_t *entries;
    const uint8_t *flash, *stops;
} machine;

static inline uint32_t weight(uint32_t a)
{
#ifdef __AVX512VPOPCNTDQ__
    return (uint32_t)__builtin_popcount(a);
#else /* in a form that is vectorised */
    a -= a >> 1 & 0x55555555;
    a = (a & 0x33333333) + (a >> 2 & 0x33333333);
    a = (a + (a >> 4)) & 0x0f0f0f0f;
    a += a >> 8;
    return (a + (a >> 16)) & 63;
#endif
}

static const uint32_t *spread(machine *m, const value *v, size_t spare, int is_wide)
{
    uint32_t *lanes = m->slots[spare].lanes;
    const size_t count = m->traces;
    for (size_t half = 0; !v->varies && half <= (size_t)is_wide; half++) {
        const uint32_t word = (uint32_t)(v->same >> 32 * half);
        for (size_t i = 0; i < count; i++) {
            lanes[half * count + i] = word;
        }
    }
    return v->varies ? v->lanes : lanes;
}

#define ON_ONE(name, expression)                                                                   \
    case name:                                                                                     \
        out->same = mask & (expression);                                                           \
        break;
#define ON_WORDS(name, expression)                                                                 \
    case name:                                                                                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            const uint32_t a = x[i], b = y[i], sign = 1U << (bits - 1);                            \
            z[i] = (uint32_t)mask & (expression);                                                  \
            (void)b, (void)sign;                                                                   \
        }                                                                                          \
        break;
#define ON_PAIRS(name, expression)                                                                 \
    case name:                                                                                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            const uint64_t a = x[i] | ((uint64_t)x[high + i] << 32 & in_mask);                     \
            const uint64_t b = y[i] | ((uint64_t)y[high + i] << 32 & b_mask);                      \
            const uint64_t sign = UINT64_C(1) << (bits - 1), result = mask & (expression);         \
            z[i] = (uint32_t)result;                                                               \
            z[count + i] = (uint32_t)(result >> 32);                                               \
            (void)b, (void)sign;                                                                   \
        }                                                                                          \
        break;

static void on_lanes(uint32_t code, uint32_t *restrict z, const uint32_t *restrict x,
                     const uint32_t *restrict y, size_t count, uint32_t bits, uint32_t out_bits)
{
    const uint64_t mask = UINT64_MAX >> (64 - out_bits), in_mask = UINT64_MAX >> (64 - bits);
    const uint64_t b_mask = code >= INT_LEFT && code <= INT_SRIGHT ? 0 : in_mask;
    const size_t high = bits > 32 ? count : 0;
    if (bits <= 32 && out_bits <= 32) {
        switch (code) {
            OPERATIONS(ON_WORDS)
        default:
            break;
        }
    } else {
        switch (code) {
            OPERATIONS(ON_PAIRS)
        default:
            break;
        }
    }
}

/* `out` is neither operand. */
static inline const value *apply(machine *m, uint32_t code, value *out, const value *x,
                                 const value *y, uint32_t bits, uint32_t out_bits)
{
    out->varies = x->varies | y->varies;
    if (out->varies) {
        on_lanes(code, out->lanes, spread(m, x, SPREAD_A, bits > 32),
                 spread(m, y, SPREAD_B, bits > 32), m->traces, bits, out_bits);
    } else {
        const uint64_t a = x->same, b = y->same, sign = UINT64_C(1) << (bits - 1);
        const uint64_t mask = UINT64_MAX >> (64 - out_bits);
        switch (code) {
            OPERATIONS(ON_ONE)
        default:
            break;
        }
    }
    return out;
}

static inline const value *with(machine *m, uint32_t code, size_t out, const value *x, uint32_t y)
{
    const value constant = {y, 0, NULL};
    return apply(m, code, &m->slots[out], x, &constant, 32, 32);
}

/* Welch's t of the Hamming weight of x xor y. The last term keeps it finite. */
static void observe(machine *m, const uint32_t *x, const uint32_t *y, uint32_t keep, uint64_t kind)
{
    const size_t half = m->traces / 2;
    const double size = (double)half;
    double mean[2], variance = 1 / size;
    for (size_t k = 0; k < 2; k++, x += half, y += half) {
        uint32_t sum = 0, squares = 0;
        for (size_t i = 0; i < half; i++) {
            const uint32_t ones = weight(x[i] ^ (y[i] & keep));
            sum += ones;
            squares += ones * ones;
        }
        mean[k] = sum / size;
        variance += squares / size - mean[k] * mean[k];
    }
    const double t = fabs(mean[0] - mean[1]) / sqrt(variance / size);
    m->samples++;
    if (t > m->worst) {
        m->worst = t;
        m->worst_pc = m->pc;
        m->worst_kind = kind;
    }
}

static void settle(const machine *m, value *v)
{
    const uint32_t *lanes = v->lanes;
    size_t i = 1;
    while (i < m->traces && lanes[i] == lanes[0]) {
        i++;
    }
    v->same = lanes[0];
    v->varies = i < m->traces;
}

static void overwrite_lanes(machine *m, value *place, const value *v, uint64_t kind)
{
    const uint32_t *old = spread(m, place, SPREAD_A, 0), *now = spread(m, v, SPREAD_B, 0);
    if (m->is_masked) { /* by an IT block, whose condition varies */
        uint32_t *blended = m->slots[SPREAD_B].lanes;
        for (size_t i = 0; i < m->traces; i++) {
            blended[i] = m->slots[ACTIVE].lanes[i] ? now[i] : old[i];
        }
        now = blended;
    }
    observe(m, now, old, UINT32_MAX, kind);
    if (kind == REGISTER && v->varies && (place->varies || place->same != 0)) {
        observe(m, now, now, 0, RESULT); /* over a zero, the transition was the result */
    }
    if (v->varies || m->is_masked) {
        memmove(place->lanes, now, m->traces * sizeof *now);
        settle(m, place);
    } else {
        place->same = v->same;
        place->varies = 0;
    }
}

static inline void overwrite(machine *m, value *place, const value *v, uint64_t kind)
{
    if (place->varies | v->varies | m->is_masked) {
        overwrite_lanes(m, place, v, kind);
    } else {
        place->same = v->same;
    }
}

/* Loads and stores are taken to have a bus each, and also to share one. */
static inline void carry(machine *m, const value *v, uint64_t is_store)
{
    const value *other = &m->slots[is_store ? LOADED : STORED];
    if (m->last_was_store != is_store && (v->varies | other->varies)) {
        observe(m, spread(m, v, SPREAD_A, 0), spread(m, other, SPREAD_B, 0), UINT32_MAX, BUS);
    }
    overwrite(m, &m->slots[is_store ? STORED : LOADED], v, BUS);
    m->last_was_store = is_store;
}

static value *cell(const machine *m, uint64_t address)
{
    const uint64_t index = (address - m->ram_start) / 4;
    return index + 1 < m->ram_words ? &m->ram[index] : NULL;
}

static int load(machine *m, value *out, uint64_t address, uint32_t bits)
{
    const uint32_t shift = 8 * (address & 3);
    const value *word = cell(m, address), zero = {0, 0, NULL};
    if (address + 4 <= m->flash_bytes) {
        out->same = out->varies = 0;
        memcpy(&out->same, m->flash + address, bits / 8);
    } else if (word) {
        const value *low = shift ? with(m, INT_RIGHT, ONE, word, shift) : word;
        const value *high =
            shift + bits > 32 ? with(m, INT_LEFT, TWO, word + 1, 32 - shift) : &zero;
        apply(m, INT_OR, out, low, high, 32, bits);
    } else {
        return 0;
    }
    carry(m, out, 0);
    return 1;
}

static int store(machine *m, const value *v, uint64_t address, uint32_t bits)
{
    const uint32_t shift = 8 * (address & 3);
    const uint64_t covered = (UINT64_MAX >> (64 - bits)) << shift;
    value *word = cell(m, address);
    if (!word) {
        return 0;
    }
    carry(m, v, 1);
    for (uint32_t k = 0; k < 2 && covered >> 32 * k; k++) {
        const value *now = v;
        if (covered != UINT32_MAX) {
            const value *part = with(m, k ? INT_RIGHT : INT_LEFT, ONE, v, k ? 32 - shift : shift);
            const value *rest = with(m, INT_AND, TWO, word + k, ~(uint32_t)(covered >> 32 * k));
            now = apply(m, INT_OR, &m->slots[THREE], part, rest, 32, 32);
        }
        overwrite(m, word + k, now, CELL);
    }
    return 1;
}

static inline int is_public(const machine *m, value *v)
{
    if (v->varies) {
        settle(m, v);
    }
    return !v->varies;
}

/* One instruction. Its steps end in a jump. Returns 0, or why it could not be run. */
static int execute(machine *m, const step *s)
{
    m->is_masked = 0;
    for (;; s++) {
        value *out = &m->slots[s->out], *a = &m->slots[s->a], *b = &m->slots[s->b];
        if (s->code < LOAD) {
            apply(m, s->code, out, a, b, s->bits, s->out_bits);
        } else if (s->code == WRITE) {
            overwrite(m, out, a, REGISTER);
        } else if (s->code == SKIP_IF && !is_public(m, b)) {
            with(m, INT_XOR, ACTIVE, b, 1);
            m->is_masked = 1;
        } else if (!is_public(m, a) || (s->code == JUMP_IF && !is_public(m, b))) {
            return DIVERGED;
        } else if (s->code <= STORE) {
            if (!(s->code == LOAD ? load(m, out, a->same, s->out_bits)
                                  : store(m, b, a->same, s->bits))) {
                return FAULT;
            }
        } else if (s->code == JUMP || b->same) {
            if (m->is_masked && a->same - m->pc > 4) {
                return DIVERGED;
            }
            m->pc = a->same & ~UINT64_C(1);
            return 0;
        }
    }
}

/* Runs at least one instruction, and then up to an address that is in `stops`. */
int run(machine *m)
{
    do {
        if (m->pc >= m->flash_bytes) {
            return FAULT;
        }
        const uint32_t first = m->entries[m->pc / 2];
        const int trouble = first ? execute(m, m->steps + first) : UNDECODED;
        if (trouble) {
            return trouble;
        }
        m->instructions++;
    } while (m->pc >= m->flash_bytes || !m->stops[m->pc / 2]);
    return STOPPED;
}
