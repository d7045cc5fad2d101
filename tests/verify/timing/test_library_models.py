"""The models of the C library and the compiler's routines: a leak in each, and a clean use."""

import pytest
from objects import (
    ADDRESS,
    BRANCH,
    DIVISION,
    FLOATING,
    HOLDS,
    UNDECIDED,
    audit,
    build,
    builder,
    public,
    secret,
    settle,
)

NEVER_HOLDS = None
# Statements, with what they must give. `s` is 32 secret bytes and `p` is 32 public ones, `x` is a
# secret word and `n` a public one from 0 to 16, and `b` is 32 zeros on the stack.
CASES = {
    "memcpy(b, s, 8); BRANCH(b[7]);": BRANCH,
    "memcpy(b, s, 8); BRANCH(b[8]);": HOLDS,
    "memcpy(b, s, n); BRANCH(b[15]);": BRANCH,
    "memcpy(b, s, n); BRANCH(b[16]);": HOLDS,
    "memcpy(s, p, n); BRANCH(s[0]);": BRANCH,
    "memcpy(b, p, x & 7);": BRANCH,
    "memcpy(b, p + (x & 7), 4);": ADDRESS,
    "b[0] = x; memmove(b + 1, b, 8); BRANCH(b[1]);": BRANCH,
    "b[0] = x; memmove(b + 1, b, 8); BRANCH(b[2]);": HOLDS,
    "b[8] = x; BRANCH(*(u8 *)mempcpy(b, p, 8));": BRANCH,
    "__memcpy_chk(b, s, 8, 32); BRANCH(b[7]);": BRANCH,
    "memset(b, x, 8); BRANCH(b[7]);": BRANCH,
    "memset(b, 0, x & 7);": BRANCH,
    "memset(s, 0, 8); BRANCH(s[7]);": HOLDS,
    "memset(s, 0, n); BRANCH(s[0]);": BRANCH,
    "explicit_bzero(s, 8); BRANCH(s[7]);": HOLDS,
    "explicit_bzero(s, 8); BRANCH(s[8]);": BRANCH,
    "BRANCH(memcmp(p, b, 32));": HOLDS,
    "b[31] = x; sink = memcmp(p, b, 32);": BRANCH,
    "sink = bcmp(s, p, n);": BRANCH,
    "sink = timingsafe_bcmp(s, p, 32);": HOLDS,
    "BRANCH(timingsafe_bcmp(s, p, 32));": BRANCH,
    "sink = !memchr(p, 7, 32);": HOLDS,
    "sink = !memchr(p, x, 32);": BRANCH,
    "sink = !memchr(s, 7, 32);": BRANCH,
    "BRANCH(strlen(p));": HOLDS,
    "b[0] = 1; b[1] = x; sink = strlen(b);": NEVER_HOLDS,
    "b[0] = 1; b[2] = x; sink = strlen(b);": HOLDS,
    "BRANCH(strcmp(p, b));": HOLDS,
    "sink = strcmp(p, s);": BRANCH,
    "sink = strncmp(p, s, 4);": BRANCH,
    "u8 *h = malloc(8); if (h) { h[0] = x; h[1] = 1; HIDE(h); BRANCH(h[1]); free(h); }": HOLDS,
    "u8 *h = malloc(8); if (h) { h[0] = x; HIDE(h); BRANCH(h[0]); free(h); }": BRANCH,
    "u8 *h = malloc(8), *g = malloc(8); *h = x; *g = 0; HIDE(h); BRANCH(*h);": BRANCH,
    "u8 *h = malloc(8); BRANCH(h[0]);": NEVER_HOLDS,
    "if (!malloc(8)) BRANCH(x);": BRANCH,
    "free(malloc(x & 63));": ADDRESS,
    "u8 *h = calloc(4, 2); if (h) BRANCH(h[7]);": HOLDS,
    "sink = !calloc(x & 7, 2);": NEVER_HOLDS,
    "u8 *h = aligned_alloc(32, 64); *h = x; HIDE(h); BRANCH(*h);": BRANCH,
    "u8 *h = aligned_alloc(32, 64); *h = x; free(h);": HOLDS,
    "void *h; if (!posix_memalign(&h, 32, 8)) { *(u8 *)h = x; free(h); }": HOLDS,
    "void *h; if (posix_memalign(&h, 32, 8)) BRANCH(x);": BRANCH,
    "u8 *h = malloc(8); *h = x; h = realloc(h, 16); BRANCH(*h);": NEVER_HOLDS,
    "getrandom(b, 8, 0); BRANCH(b[7]);": BRANCH,
    "BRANCH(getrandom(b, 8, 0)); BRANCH(b[8]);": HOLDS,
    "getentropy(b, 8); BRANCH(b[0]);": BRANCH,
    "arc4random_buf(b, 8); BRANCH(b[0]);": BRANCH,
    "BRANCH(arc4random());": BRANCH,
    "BRANCH(*__errno_location());": HOLDS,
    "*__errno_location() = x; BRANCH(*__errno_location());": BRANCH,
    "usleep(n); sched_yield();": HOLDS,
    "usleep(x);": BRANCH,
    "if (n == 3) exit(1);": HOLDS,
    "if (x == 3) abort();": BRANCH,
    "puts(p);": UNDECIDED,
    "real = exp(*(double *)p);": HOLDS,
    "real = exp(*(double *)s);": FLOATING,
    "real = pow(2, *(double *)s);": FLOATING,
    "real = fma(2, 3, *(double *)s);": FLOATING,
    "real = ldexp(2, x);": FLOATING,
    "sink = __popcountdi2(n);": HOLDS,
    "sink = __popcountdi2(x);": NEVER_HOLDS,
}
# Processors with 32 bits, no divider for 64 and no floating point, call routines for these.
NARROW_CASES = {
    "wide = *(u64 *)p / (n + 1);": HOLDS,
    "wide = ((u64)x << 32) / *(u64 *)p;": DIVISION,
    "wide = *(long long *)p % (long long)((u64)x << 32 | 1);": DIVISION,
    "real = *(double *)p * n;": HOLDS,
    "real = *(double *)p * *(double *)s;": FLOATING,
    "real = (long long)((u64)x << 32);": FLOATING,
    "sink = *(float *)s;": FLOATING,
    "sink = *(double *)p < *(double *)s;": FLOATING,
    "real = pow(5, *(double *)s);": FLOATING,
    "real = fma(2, 5, *(double *)s);": FLOATING,
    "real = ldexp(5, x);": FLOATING,
    "__builtin_memset(b, x, n); HIDE(n); BRANCH(b[15]);": BRANCH,
    "__builtin_memset(b, x, n); HIDE(n); BRANCH(b[16]);": HOLDS,
    "__builtin_memcpy(b, s, n); HIDE(n); BRANCH(b[15]);": BRANCH,
}
DECLARATIONS = """
void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t);
void *mempcpy(void *, const void *, size_t), *__memcpy_chk(void *, const void *, size_t, size_t);
void *memset(void *, int, size_t), explicit_bzero(void *, size_t);
int memcmp(const void *, const void *, size_t), bcmp(const void *, const void *, size_t);
int timingsafe_bcmp(const void *, const void *, size_t), puts(const void *);
void *memchr(const void *, int, size_t);
size_t strlen(const void *);
int strcmp(const void *, const void *), strncmp(const void *, const void *, size_t);
void *malloc(size_t), *calloc(size_t, size_t), *aligned_alloc(size_t, size_t), free(void *);
void *realloc(void *, size_t);
int posix_memalign(void **, size_t, size_t), getentropy(void *, size_t);
long getrandom(void *, size_t, unsigned);
void arc4random_buf(void *, size_t), exit(int), abort(void);
u32 arc4random(void);
int *__errno_location(void), usleep(u32), sched_yield(void), __popcountdi2(u64);
double exp(double), pow(double, double), fma(double, double, double), ldexp(double, int);
static volatile double real;
static volatile u64 wide;
"""
SYMBOLS = {body: f"case{k}" for k, body in enumerate(CASES | NARROW_CASES)}
SOURCE = DECLARATIONS + "".join(
    f"void {symbol}(u8 *s, u8 *p, u32 x, size_t n) {{ u8 b[32] = {{0}}; {body} sink = 0; }}\n"
    for body, symbol in SYMBOLS.items()
)
ARGUMENTS = secret(32), public(32), "secret", {"range": [0, 16]}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return builder(tmp_path_factory, SOURCE, "-fno-builtin", "-w")


def sampled(compilers, cases, quick):
    return [
        pytest.param(compiler, body, marks=[pytest.mark.campaign] * (not quick(j, k)))
        for j, compiler in enumerate(compilers)
        for k, body in enumerate(cases)
    ]


def is_quick(build, case):
    """All of those that must not hold, and some of the others. RV64 calls in a way of its own."""
    expected = list(CASES.values())[case]
    return (build, case) == (4, 1) or (build == 0 and (expected != HOLDS or case % 3 == 0))


@pytest.mark.parametrize(
    ("compiler", "body"),
    [
        *sampled(["gcc", "AArch64", "Thumb-2", "RV32", "RV64"], CASES, is_quick),
        *sampled(["Thumb-2", "RV32", "Thumb-2 hard"], NARROW_CASES, lambda j, k: j == 0 and k % 2),
    ],
)
def test_a_model_passes_on_just_the_secrets_that_its_function_does(built, compiler, body):
    expected = (CASES | NARROW_CASES)[body]
    if expected is NEVER_HOLDS:
        assert audit(built(compiler), SYMBOLS[body], *ARGUMENTS).verdict != "holds"
    else:
        assert settle(built(compiler), SYMBOLS[body], *ARGUMENTS) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("BRANCH(swap(0, 1, &w)); BRANCH(w);", HOLDS),
        ("swap(0, x, &w);", HOLDS),
        ("swap(0, x, &w); BRANCH(w);", BRANCH),
        ("swap(x, 1, &w);", BRANCH),
        ("w = x; swap(0, 1, &w);", BRANCH),
    ],
)
def test_aarch64s_compare_and_swap_branches_on_what_it_compares(tmp_path, body, expected):
    text = f"""u32 swap(u32, u32, u32 *) __asm__("__aarch64_cas4_acq_rel");
        void f(u32 x) {{ u32 w = 0; {body} }}"""
    assert settle(build(tmp_path, "code.c", text, compiler="AArch64"), "f") == expected
