"""Plain multiprecision values of expressions, for validation and search. Nothing here is proved."""

import math
from fractions import Fraction
from typing import Any

import gmpy2

from galactics.core.errors import BadInput
from galactics.core.numbers.expression import (
    ARITHMETIC,
    EXTREMES,
    MAX_NUMBER_BITS,
    Expression,
    parse,
)

Real = Any  # gmpy2.mpfr


def working(precision: int) -> Any:
    """A context in which absurd magnitudes overflow at once rather than take forever."""
    return gmpy2.context(precision=precision, emax=MAX_NUMBER_BITS, emin=-MAX_NUMBER_BITS)


def evaluate(node: Expression, x: Real) -> Real:
    """The value at the current gmpy2 precision: NaN or infinite where it is undefined."""
    match node.op:
        case "number":
            return gmpy2.mpfr(node.value.numerator) / node.value.denominator
        case "x":
            return x
        case "pi":
            return gmpy2.const_pi()
    args = [evaluate(arg, x) for arg in node.args]
    match node.op:
        case "^":
            return args[0] ** args[1]
        case "abs":
            return abs(args[0])
        case op if op in ARITHMETIC:
            return ARITHMETIC[op](*args)
        case op if op in EXTREMES:
            return gmpy2.nan() if any(map(gmpy2.is_nan, args)) else EXTREMES[op](args)
    return getattr(gmpy2, node.op)(args[0])


def to_fraction(value: Real) -> Fraction:
    numerator, denominator = value.as_integer_ratio()
    return Fraction(int(numerator), int(denominator))


def value_of(node: Expression) -> Fraction:
    """A constant: exact if it is rational, and otherwise good to about 500 bits."""
    if node.op == "number":
        return node.value
    with working(512):
        value = evaluate(node, None)
    if not gmpy2.is_finite(value):
        raise BadInput(f"{node} is undefined or too large")
    return to_fraction(value)


def constant(text: str, what: str) -> Expression:
    """Parse an expression that must be a finite number."""
    node = parse(text, what)
    if not node.is_constant:
        raise BadInput(f"{what} must be a number, but {text!r} depends on x")
    try:
        value_of(node)
    except BadInput:
        raise BadInput(f"{what} {text!r} is undefined or too large") from None
    return node


def whole(text: str, what: str) -> int:
    """Parse an expression that must be an integer."""
    value = constant(text, what).integer
    if value is None:
        raise BadInput(f"{what} must be an integer, not {text}")
    return value


def log2(value: Fraction) -> float:
    """log2 |value|, for magnitudes that no float holds."""
    return math.log2(abs(value.numerator)) - math.log2(value.denominator)


def decimal(value: Fraction, digits: int) -> str:
    """`value` rounded to so many significant digits."""
    with gmpy2.context(precision=4 * digits + 64):
        return format(gmpy2.mpfr(value), f".{digits}g").removesuffix(".0")
