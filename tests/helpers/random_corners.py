"""Seeded C functions of one `uint64_t` that use the corners of the language.

They grow from patterns. `$e` is any expression without side effects, `$v` a place to assign to,
`$s` a statement, `$c` a condition, `$t` a type, `$k` a constant, `$n` a number below 8 and `$o` a
bitwise operator. `$T` is one type for its whole pattern, `@` makes a name unique, and `#` is
the seed.
"""

import random
import re
from dataclasses import dataclass
from itertools import count

PRELUDE = """#include <stddef.h>
#include <stdint.h>
#include <string.h>
typedef uint64_t u64;
enum sign { MINUS = -1, PLUS = 1 };
enum colour { RED, GREEN = 5, BLUE };
struct small { int8_t a; uint16_t b; int32_t c; };
struct large { u64 w[2]; struct small in; short z; };
struct bits { unsigned f : 3; int g : 7; _Bool k : 1; int : 0; unsigned i : 31, : 0; int j : 17; };
struct __attribute__((packed)) tight { char a; int32_t b; u64 c; };
union view { u64 w; int32_t h[2]; uint8_t b[8]; struct small s; };
static const int16_t table[2][4] = {{-32768, 7, -1}, [1][1] = 32767, 300};
static const struct { const char *name; long v; } rows[] = {{"one", -1}, {.name = "t\\377o"}};
static u64 next(u64 *s) { return ++*s; }
static void swap(u64 *restrict a, u64 *restrict b) { u64 t = *a; *a = *b; *b = t; }
static struct small turn(struct small s) { s.a ^= s.b; s.b += s.c & 255; return s; }
static struct large grow(struct large l, u64 by) { l.w[by & 1] += by; l.z--; return l; }
static u64 *escape(u64 v) { u64 *p = &v; return p; }
static u64 falls(u64 v) { if (v) return v; }
__attribute__((pure, noinline)) static u64 peek(const u64 *s) { return *s >> 1; }
__attribute__((pure, noinline)) static u64 impure(u64 *s, int on) { if (on) ++*s; return 1; }
"""


def _lines(text):
    return text.strip().splitlines()


def _row(text):
    return re.split(r"\s*;\s*", text.strip())


TYPES = _row("""char; signed char; unsigned char; short; unsigned short; int; unsigned; long;
    unsigned long; long long; _Bool; enum sign; enum colour; uint_fast8_t; int_fast16_t;
    uint_least16_t; int_least32_t; size_t; unsigned __int128""")
CONSTANTS = _row(r"""0; 1; (-1); 3u; 127; 128; 255; (-32768); 65535; 0x7fffffff; 0x80000000;
    2147483648; (-7L); 0xffffffffu; INT32_MIN; INT64_MIN; INT64_MAX; UINT64_MAX; '\377'; 017;
    MINUS; BLUE; sizeof(struct tight); offsetof(struct large, z); _Alignof(union view)""")
VARIABLES = _row("v0; v1; v2; s.a; s.b; l.in.c; l.z; b.f; b.g; b.k; b.i; b.j; t.a; t.b; t.c; *p")
PLACES = [*VARIABLES, *_row("a[$e & 3]; g[$e & 1][(unsigned)$e % 3]; l.w[!$e]; (&s)->c")]
LEAVES = [*VARIABLES, *["x", "y", "($t)y", "($t)(x >> $n * 8)", "$k"] * 4]
CONDITIONS = _row("""$e < $e; $e >= $e; $e & 1; y >> $n & 1; x >> $n & 1; x == K; !($t)$e;
    (y & 4) && $e != $e; (x & 2) || $e > $k""")
EXPRESSIONS = _row(r"""($t)$e; ($t)$e; $v; $e $o $e; ~$e; !$e; +$e; -(short)$e; -(unsigned)$e;
    (u64)$e + (long)$e; (unsigned)$e - (int)$e; (u64)$e * (int8_t)$e; (short)$e * (uint8_t)$e;
    (long)(int)$e - (unsigned)$e; (__int128)(long)$e * (long)$e >> $n * 9;
    (unsigned __int128)$e * (u64)$e >> 64; $e >> ($e & 31); (long)$e >> ($e & 63);
    (unsigned)$e << ($e & 31); (uint8_t)$e << $n; $e / ((int8_t)$e & ~3 | 2);
    $e % ((short)$e & ~3 | 2); $e / -3; $e % 7; (__int128)$e / ((long)$e & ~3 | 2); $e <= $e;
    $e == $e; $e && $e; $e || $e; $c ? $e : $e; $c ? -1 : (unsigned)$e; $e ?: $e; (void)$e, $e;
    sizeof(($t)$e + ($t)0); sizeof g / sizeof *g; sizeof(y++); table[$e & 1][$e & 3];
    "c\200\n\0rner"[$e & 7]; rows[$e & 1].name[$n % 4]; rows[$e & 1].v; (int)($e & 3)[a];
    u.h[$e & 1]; u.b[$e & 7]; u.s.b; ((unsigned char *)&y)[$e & 7]; ($t[3]){$e, [2] = $e}[y % 3];
    (struct small){.c = $e, .a = $e}.a; turn(s).b; grow(l, $e).w[1]; peek(&y); h#($e, $e);
    &a[$e & 3] - &a[$e & 3]; a + ($e & 3) < a + 2; p == &a[$n % 4]; *($c ? &y : l.w);
    __builtin_clz((unsigned)$e | 1); __builtin_ctzll((u64)$e | 1ULL << 63); __builtin_ffs($e);
    __builtin_popcountl($e); __builtin_parity($e); __builtin_clrsb($e); __builtin_bswap16($e);
    __builtin_bswap32($e); __builtin_bswap64($e); __builtin_abs((short)$e);
    __builtin_expect($e, 0); _Generic(($t)$e + 0, int: 1, unsigned: 2, long: 3, default: 4)""")
SIMPLE = _lines("""
y = y * 33 + (u64)$e;
y ^= $e;
$v = $e;
$v $o= $e;
$v += (u64)$e;
$v *= (u64)$e;
$v /= (int8_t)$e & ~3 | 2;
$v %= (uint8_t)$e + 1;
$v >>= $e & 15;
{ u64 r@ = ($v = $e); y += r@; }
y += s.a++; y ^= --s.b; y += b.f--; y -= ++b.k; y ^= b.k--; y += ++b.g;
y += (s.a = $k, s.b <<= $n, s.a - s.b);
{ int r@ = ($c) && s.b++; r@ += ($c) || --s.a; y += r@; }
{ u64 r@ = $c ? next(&y) : s.b--; y ^= r@ << 9; }
{ u64 r@ = ({ $T q@ = $e; q@ ^= $e; q@; }); y += r@; }
{ $T n@ = $e, *q@ = &n@, **r@ = &q@; **r@ $o= $e; y += n@; }
{ int r@; y += __builtin_add_overflow(($t)$e + 0, (long)$e, &r@); y += r@; }
{ uint8_t r@; y += __builtin_sub_overflow((int)$e, (unsigned)$e, &r@); y += r@; }
{ long r@; y += __builtin_mul_overflow((long)$e, (u64)$e, &r@); y += r@; }
p = a + ($e & 3);
p = $c ? &a[1] : &g[1][2];
for (__typeof__(p) q@ = a; q@ != a + 4; q@++) y = y * 3 + *q@;
for (__typeof__(p) q@ = g[1] + 3; q@ > g[1];) y = y * 3 + *--q@;
s = turn(s);
l = grow(l, $e);
l.in = $c ? s : turn(l.in);
s = (struct small){.b = $e, $e};
{ struct bits c@ = {$e, .j = $e}; b = c@; }
{ struct tight c@ = t; c@.b ^= $e; t = c@; }
u.b[$e & 7] = (u64)$e + 1;
u.h[$n & 1] = (u64)$e + 1;
swap(&y, &l.w[$e & 1]);
memcpy(&s.c, (char *)&y + $n % 5, sizeof s.c);
memmove(u.b + $n % 4, u.b + 1, 5);
memset(l.w, $e, $n + 3);
{ char c@[8] = "ab"; u64 r@; c@[$e & 7] = $e; memcpy(&r@, c@, 8); y += r@; }
{ u64 r@; if ($c) r@ = $e; else r@ = 5; y += r@; }
""")
COMPOUND = _lines("""
if ($c) $s
if ($c) $s else $s
{ $t v0 = ($t)y; $s y += v0; }
for (int i@ = 0; i@ < 3; i@++) { if ($c) continue; $s y += i@; }
for (uint8_t i@ = 254; i@ != 1; ++i@) { $s if ($c) break; }
{ int i@ = 2; while (i@--) $s }
{ int i@ = 0; do { $s if ($c) continue; y++; } while (++i@ < 2); }
switch ($e & 7) { case 0: $s case 5: y++; break; default: y--; case 2 ... 3: $s }
switch ((int8_t)$e >> 6) { case -2: y += 3; case MINUS: $s break; case 256: y = 0; }
{ if ($c) goto on@; $s on@: y++; }
{ if ($c) goto in@; if ($c) { $s in@: y ^= 9; } }
{ int i@ = 0; back@: $s if (++i@ < 2) goto back@; }
if (x != K && (y & 15) == $n) return y;
""")
# Undefined for many inputs and defined for many others.
UNGUARDED = _lines("""
y += (int)$e + (int)$e;
y += (long)$e - (long)$e;
y += (uint16_t)$e * (uint16_t)$e;
y += (short)$e << ($e & 31);
y += (unsigned)$e >> ($e & 63);
y += (int)$e / ((int8_t)$e >> 5);
y += -(int)$e;
y += table[0][$e & 7];
y += __builtin_ctz($e & 6);
$v *= (int)$e;
$v <<= $n;
""")
# Undefined, or left to the compiler, where x is K, and nowhere else.
PLANTED = _lines("""
{ int n = INT32_MAX - 1 + (x == K); y += ++n; }
{ uint16_t n = x == K ? 65535 : 9; y += n * n; }
y += INT64_MIN % (x == K ? -1 : 3);
y += 7 / (x != K);
y += 1 << (30 + (x == K));
y += 1u >> (31 + (x == K));
y += __builtin_clzll(x ^ K);
y += __builtin_abs(INT32_MIN + (x != K));
{ $t n; if (x != K) n = 1; y += n; }
{ struct small n; n.a = 1; if (x != K) n.c = 2; s = n; s.b = 0; y += s.c; }
{ struct bits n; if (x != K) n = b; y += n.g; }
{ u64 *q; if (x != K) q = &x; y += *q; }
{ u64 *q = x == K ? NULL : &x; y += *q; }
{ u64 *q = &x; if (x == K) { u64 n = 5; q = &n; } y += *q; }
{ u64 *q = &x; if (x == K) { q = &(u64){5}; } y += *q; }
if (x == K) y += *escape(y);
y += falls(x ^ K);
{ u64 *q = l.w; y += q[1 + (x == K)]; }
{ __typeof__(p) q = g[0]; y += q[2 + (x == K)]; }
y += a + (4 + (x == K)) != a;
y += (x == K ? &y : l.w) < l.w + 1;
{ u64 n = 1; y += n + (x == K ? next(&n) : 0); }
{ u64 n = 1, m = 2, *q = x == K ? &n : &m; y += (*q)++ + n; }
{ u64 n = 1; impure(&n, x == K); y += n; }
{ u64 n = 1, m = 2; swap(&n, x == K ? &n : &m); y += n; }
{ const u64 n = 1; if (x == K) *(u64 *)&n = 2; y += n; }
{ u64 n = 1; if (x == K) *(short *)&n = 2; y += n; }
{ char n[9] = "abcdefgh"; memcpy(n, n + 4 - (x == K), 4); y += *n; }
{ struct { u64 m : 40; } n = {x == K ? -1 : 0}; y += n.m + 1; }
if (x == K) __builtin_unreachable();
""")
ATTRIBUTES = _row("noinline; always_inline; const; pure; unused")
FUNCTION = """static inline __attribute__(($a)) $t h#($t m, $t n) { return m $o n >> $n; }
u64 f#(u64 x) {
const u64 K = %dULL;
u64 y = x * 0x9e3779b97f4a7c15 + $n;
$t v0 = x; $t v1 = y >> 29; $t v2 = $k;
$T a[4] = {x >> 7, $k, [3] = y >> 40}, g[2][3] = {{y >> 9}, {$k, x >> 50, x}}, *p = &a[2];
struct small s = {x, y >> 48, y >> 16};
struct large l = {.in.c = x >> 32, .w = {y, $k}};
struct bits b = {x, y >> 57, x & 8, y >> 20, x >> 47};
struct tight t = {y >> 56, x >> 3, ~y};
union view u = {x ^ y};
%s
return y%s;
}
"""
LEFT_OVER = [*VARIABLES, "a[0]", "a[1]", "a[3]", "g[1][2]", "s.c", "l.w[0]", "l.w[1]", "u.w"]
STATEMENTS = 5


@dataclass(frozen=True)
class Corner:
    """The text of the function `f<seed>`, which follows `PRELUDE`. One that has nothing `planted`
    and is not `unguarded` is defined for every input."""

    seed: int
    text: str
    trigger: int
    planted: str
    unguarded: bool


def corner(seed):
    draw, names = random.Random(seed), count()
    flat = {"t": TYPES, "k": CONSTANTS, "n": "01234567", "o": "&|^^", "a": ATTRIBUTES}

    def grown(pattern, depth=2, nesting=2):
        pattern = pattern.replace("#", str(seed)).replace("@", str(next(names)))
        pattern = pattern.replace("$T", draw.choice(TYPES))
        return re.sub(r"\$(\w)", lambda found: part(found[1], depth, nesting), pattern)

    def part(kind, depth, nesting):
        if kind == "e":
            is_leaf = depth <= 0 or draw.random() < 0.3
            return f"({grown(draw.choice(LEAVES if is_leaf else EXPRESSIONS), depth - 1)})"
        if kind == "s":
            is_nested = draw.random() < 0.2 * nesting
            return f"{{ {grown(draw.choice(COMPOUND if is_nested else SIMPLE), 2, nesting - 1)} }}"
        if kind in "cv":
            return f"({grown(draw.choice(CONDITIONS if kind == 'c' else PLACES), depth - 1)})"
        return draw.choice(flat[kind])

    planted = PLANTED[seed // 4 % len(PLANTED)] if seed % 4 == 3 else ""
    unguarded, trigger = seed % 8 == 2, draw.getrandbits(64)
    body = ["$s"] * STATEMENTS
    body.insert(draw.randrange(STATEMENTS), draw.choice(UNGUARDED) if unguarded else planted)
    ending = "".join(f" + (u64){name} * {2 * k + 3}" for k, name in enumerate(LEFT_OVER))
    text = grown(FUNCTION % (trigger, "\n".join(body), ending))
    return Corner(seed, text, trigger, planted, unguarded)
