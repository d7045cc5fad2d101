"""What the floating-point operations compute, on the words that hold their operands.

Each is IEEE 754's, rounded to nearest with ties to even, by MPFR. Which NaN an operation gives
differs between machines, so no proof rests on a value that may be one.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import gmpy2

from galactics.core.numbers.floats import FloatType

ROUNDINGS = ("floor", "ceil", "trunc", "round", "roundeven")
"""The ways in which "fround" goes to an integer, by its own number."""
_TO_INTEGER = (gmpy2.floor, gmpy2.ceil, gmpy2.trunc, gmpy2.round_away, gmpy2.rint)
_FARTHEST_SCALING = 4096  # past which every result is zero or an infinity


@cache
def _context(width: int) -> Any:
    return gmpy2.ieee(width)


def _real(word: int, width: int) -> Any:
    return gmpy2.mpfr(FloatType(width).native(word), 53, _context(64))


def _word(real: Any, width: int) -> int:
    """A value that the type does not hold is rounded here."""
    kind = FloatType(width)
    sign = kind.sign_bit if gmpy2.is_signed(real) else 0
    if gmpy2.is_nan(real):
        return kind.most + 1 | 1 << kind.fraction_bits - 1
    if gmpy2.is_infinite(real):
        return sign | kind.most + 1
    return sign | kind.nearest(abs(gmpy2.mpq(real)))


def _arithmetic(name: str) -> Callable[..., int]:
    def operate(_: int, width: int, *words: int) -> int:
        return _word(getattr(_context(width), name)(*(_real(w, width) for w in words)), width)

    return operate


def _rounded(way: int, width: int, word: int) -> int:
    with gmpy2.context(precision=53):
        return _word(_TO_INTEGER[way](_real(word, width)), width)


def _scaled(_: int, width: int, word: int, exponent: int) -> int:
    exponent = min(max(exponent - (exponent >> 31 << 32), -_FARTHEST_SCALING), _FARTHEST_SCALING)
    with gmpy2.context(precision=53):
        return _word(_real(word, width) * gmpy2.mpfr(2) ** exponent, width)


def _truncated(_: int, width: int, word: int) -> int:
    """Towards zero. A value that does not fit its integer type is a hazard."""
    value = FloatType(width).native(word)
    return int(value) if math.isfinite(value) else 0


def _from_integer(to: int, value: int) -> int:
    return FloatType(to).word(FloatType(to).nearest(value))


# The own number of a product or a sum says whether a compiler may contract it, and here none is.
# That of a conversion to a float is the width of its result.
FLOATS: dict[str, Callable[..., int]] = {
    **{f"f{name}": _arithmetic(name) for name in ("add", "mul", "div", "sqrt")},
    "fma": _arithmetic("fma"),
    "fround": _rounded,
    "fscale": _scaled,
    "fconvert": lambda k, w, a: _word(_real(a, w), k),
    "uitofp": lambda k, w, a: _from_integer(k, a),
    "sitofp": lambda k, w, a: _from_integer(k, a - (a >> w - 1 << w)),
}
"""The operations whose results are floats."""
FROM_FLOATS: dict[str, Callable[..., int]] = {
    "ftrunc": _truncated,
    "f<": lambda k, w, a, b: FloatType(w).native(a) < FloatType(w).native(b),
    "f==": lambda k, w, a, b: FloatType(w).native(a) == FloatType(w).native(b),
}
"""Those whose results are integers. A NaN is neither less nor equal."""
