"""What the floating-point operations compute, on the words that hold their operands.

Each is IEEE 754's, rounded to nearest with ties to even. A sum, product, quotient or root of floats
is taken in doubles and rounded again, which gives the same (Figueroa, When is double rounding
innocuous?). Which NaN an operation gives differs between machines.
"""

import math
from collections.abc import Callable
from fractions import Fraction

from galactics.core.numbers.floats import DOUBLE, SINGLE, FloatType, Rational, nearest_integer

ROUNDINGS = ("floor", "ceil", "trunc", "round", "roundeven")
"""The ways in which "fround" goes to an integer, by its own number."""
FARTHEST_SCALING = 4096  # past which every result is zero or an infinity
_TYPES = {32: SINGLE, 64: DOUBLE}


def to_integer(value: Rational, way: str) -> int:
    """In one of `ROUNDINGS`. "round" takes a tie away from zero."""
    sign = -1 if value < 0 else 1
    match way:
        case "floor":
            return int(value // 1)
        case "ceil":
            return -int(-value // 1)
        case "trunc":
            return sign * int(abs(value) // 1)
        case "round":
            return sign * int((2 * abs(value) + 1) // 2)
    return nearest_integer(value)


def is_nan(word: int, width: int) -> bool:
    return math.isnan(_TYPES[width].native(word))


def _in_doubles(operation: Callable[..., float]) -> Callable[..., int]:
    def operate(_: int, width: int, *words: int) -> int:
        kind = _TYPES[width]
        return kind.from_native(operation(*map(kind.native, words)))

    return operate


def _quotient(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _exactly(kind: FloatType, exact: Callable[..., Rational], rough: float, *values: float) -> int:
    """The float nearest to a function of the values. `rough` is about that too, and serves where
    one of them is not finite, and for the sign of a zero."""
    if not all(map(math.isfinite, values)):
        return kind.from_native(rough)
    found = exact(*map(Fraction, values))
    return kind.word(kind.nearest(found)) if found else kind.from_native(math.copysign(0, rough))


def _fused(_: int, width: int, *words: int) -> int:
    a, b, c = map(_TYPES[width].native, words)
    rough = c if math.isinf(c) and math.isfinite(a) and math.isfinite(b) else a * b + c
    return _exactly(_TYPES[width], lambda x, y, z: x * y + z, rough, a, b, c)


def _rounded(way: int, width: int, word: int) -> int:
    value = _TYPES[width].native(word)
    return _exactly(_TYPES[width], lambda x: to_integer(x, ROUNDINGS[way]), value, value)


def _scaled(_: int, width: int, word: int, exponent: int) -> int:
    exponent = min(max(exponent - (exponent >> 31 << 32), -FARTHEST_SCALING), FARTHEST_SCALING)
    value = _TYPES[width].native(word)
    return _exactly(_TYPES[width], lambda x: x * Fraction(2) ** exponent, value, value)


def _truncated(_: int, width: int, word: int) -> int:
    """Towards zero. A value that does not fit its integer type is a hazard."""
    value = _TYPES[width].native(word)
    return int(value) if math.isfinite(value) else 0


def _from_integer(to: int, value: int) -> int:
    return _TYPES[to].word(_TYPES[to].nearest(value))


# The own number of a product or a sum says whether a compiler may contract it, and here none is.
# That of a conversion to a float is the width of its result.
FLOATS: dict[str, Callable[..., int]] = {
    "fadd": _in_doubles(lambda a, b: a + b),
    "fmul": _in_doubles(lambda a, b: a * b),
    "fdiv": _in_doubles(_quotient),
    "fsqrt": _in_doubles(lambda a: math.nan if a < 0 else math.sqrt(a)),
    "fma": _fused,
    "fround": _rounded,
    "fscale": _scaled,
    "fconvert": lambda k, w, a: _TYPES[k].from_native(_TYPES[w].native(a)),
    "uitofp": lambda k, w, a: _from_integer(k, a),
    "sitofp": lambda k, w, a: _from_integer(k, a - (a >> w - 1 << w)),
}
"""The operations whose results are floats."""
FROM_FLOATS: dict[str, Callable[..., int]] = {
    "ftrunc": _truncated,
    "f<": lambda k, w, a, b: _TYPES[w].native(a) < _TYPES[w].native(b),
    "f==": lambda k, w, a, b: _TYPES[w].native(a) == _TYPES[w].native(b),
}
"""Those whose results are integers. A NaN is neither less nor equal."""
