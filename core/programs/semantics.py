"""What each operation of a program computes.

Each function takes the operation's own number k, its first operand's width w, and the operands as
unsigned integers. The result is then reduced to the operation's width.
"""

from collections.abc import Callable

from galactics.core.programs.floating import FLOATS, FROM_FLOATS

_HALF = 0xFFFFFFFF
# Emitted helpers differ from target to target outside these limits, so there the result is not
# specified, and a proof may not rest on it.
MOST_SHIFT = 2**63 - 1
MOST_INDEX = 2**31 - 1


def signed(value: int, width: int) -> int:
    return value - (value >> width - 1 << width)


def _quotient(a: int, b: int) -> int:
    """As C divides: towards zero. A division by zero is a hazard, and has any value."""
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1) if b else 0


def _overflows(total: int, width: int) -> int:
    return not -(1 << width - 1) <= total < 1 << width - 1


def _mul_top(a: int, b: int) -> int:
    return (a >> 32) * (b >> 32) + ((a >> 32) * (b & _HALF) >> 32) + ((a & _HALF) * (b >> 32) >> 32)


SEMANTICS: dict[str, Callable[..., int]] = {
    "constant": lambda k, w: k,
    "undefined": lambda k, w: 0,
    "barrier": lambda k, w, a: a,
    "+": lambda k, w, a, b: a + b,
    "-": lambda k, w, a, b: a - b,
    "*": lambda k, w, a, b: a * b,
    "&": lambda k, w, a, b: a & b,
    "|": lambda k, w, a, b: a | b,
    "^": lambda k, w, a, b: a ^ b,
    # Shifts by a fixed amount, and then by an operand. "sar" and "ashr" keep the sign.
    "<<": lambda k, w, a: a << min(k, w),
    ">>": lambda k, w, a: a >> k,
    "sar": lambda k, w, a: signed(a, w) >> k,
    "shl": lambda k, w, a, n: a << min(n, w),
    "lshr": lambda k, w, a, n: a >> min(n, w),
    "ashr": lambda k, w, a, n: signed(a, w) >> min(n, w),
    "udiv": lambda k, w, a, b: _quotient(a, b),
    "sdiv": lambda k, w, a, b: _quotient(signed(a, w), signed(b, w)),
    # Only a sampler's program has remainders. Elsewhere they are written with the quotient.
    "urem": lambda k, w, a, b: a - _quotient(a, b) * b,
    "srem": lambda k, w, a, b: a - _quotient(signed(a, w), signed(b, w)) * b,
    # Of one bit. The last three say whether the signed result does not fit.
    "==": lambda k, w, a, b: a == b,
    "<": lambda k, w, a, b: a < b,
    "slt": lambda k, w, a, b: signed(a, w) < signed(b, w),
    "overflow+": lambda k, w, a, b: _overflows(signed(a, w) + signed(b, w), w),
    "overflow-": lambda k, w, a, b: _overflows(signed(a, w) - signed(b, w), w),
    "overflow*": lambda k, w, a, b: _overflows(signed(a, w) * signed(b, w), w),
    "select": lambda k, w, condition, a, b: a if condition else b,
    "lookup": lambda k, w, index, *table: table[min(index, len(table) - 1)],
    "zext": lambda k, w, a: a,
    "sext": lambda k, w, a: signed(a, w),
    "slice": lambda k, w, a: a >> k,
    "concat": lambda k, w, low, high: low | high << w,
    "clz": lambda k, w, a: w - a.bit_length(),
    **FLOATS,
    **FROM_FLOATS,
    # The operations on 64-bit words that the generator has, each a helper in its C.
    "mul32": lambda k, w, a, b: (a & _HALF) * (b & _HALF),
    "mul_low": lambda k, w, a, b: a * b,
    "mul_high": lambda k, w, a, b: a * b >> 64,
    "mul_top": lambda k, w, a, b: _mul_top(a, b),
    "shift_right": lambda k, w, a, n: a >> min(n, 64),
    "clamp": lambda k, w, a, least, most: min(max(a, least), most),
    "pick2": lambda k, w, index, *table: table[index % 2],
    "pick4": lambda k, w, index, *table: table[index % 4],
}
HELPERS = {
    2: ("mul32", "mul_low", "mul_high", "mul_top", "shift_right"),
    3: ("clamp", "pick2"),
    5: ("pick4",),
}
"""By their number of operands."""
