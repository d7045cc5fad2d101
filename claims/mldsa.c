/* The runtime keeps a coefficient in an unsigned word, and reads it as signed where it may be
 * negative. A claim takes a function's own types, so these give it the signed ones. */
#include "../c_runtime/mldsa/rounding.h"

static inline int32_t signed_lift(int32_t a)
{
    return (int32_t)lift((uint32_t)a);
}

static inline int32_t signed_centre(int32_t a)
{
    return (int32_t)centre((uint32_t)a);
}

static inline int32_t signed_reduce_near(int32_t a)
{
    return (int32_t)reduce_near((uint32_t)a);
}

static inline int32_t signed_montgomery_reduce(int64_t a)
{
    return (int32_t)montgomery_reduce((uint64_t)a);
}

static inline int32_t signed_low_bits(uint32_t r)
{
    return (int32_t)low_bits(r);
}

/* For any centred root. Its second word is root 2^32 / q, rounded to nearest, as in the tables. */
static inline int32_t signed_times_root(int32_t a, int32_t root)
{
    const int64_t lifted = ((int64_t)root + Q) * (INT64_C(1) << 32) + Q / 2;
    const int32_t pair[2] = {root, (int32_t)(lifted / Q - (INT64_C(1) << 32))};
    return (int32_t)times_root((uint32_t)a, pair);
}
