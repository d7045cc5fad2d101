"""Exact polynomials, as tuples of fractions in ascending powers."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import zip_longest

from galactics.core.numbers.expression import Expression

Coefficients = tuple[Fraction, ...]

MAX_EXPANDED_DEGREE = 256
_MAX_EXPANDED_BITS = 20_000


@dataclass(frozen=True)
class Term:
    """mantissa * 2^exponent * x^power."""

    power: int
    mantissa: int
    exponent: int

    @property
    def coefficient(self) -> Fraction:
        return self.mantissa * Fraction(2) ** self.exponent

    @classmethod
    def of(cls, power: int, coefficient: Fraction) -> "Term":
        """The term with an odd mantissa, for a coefficient whose denominator is a power of two."""
        if coefficient == 0:
            return cls(power, 0, 0)
        zeros = (coefficient.numerator & -coefficient.numerator).bit_length() - 1
        exponent = zeros - (coefficient.denominator.bit_length() - 1)
        return cls(power, coefficient.numerator >> zeros, exponent)

    def to_json(self) -> dict[str, int | str]:
        return {"power": self.power, "mantissa": str(self.mantissa), "exponent": self.exponent}


def dense(terms: Sequence[Term]) -> Coefficients:
    by_power = {term.power: term.coefficient for term in terms}
    return tuple(by_power.get(k, Fraction(0)) for k in range(max(by_power, default=0) + 1))


def is_dyadic(value: Fraction) -> bool:
    return value.denominator & (value.denominator - 1) == 0


def add(left: Coefficients, right: Coefficients) -> Coefficients:
    total = [a + b for a, b in zip_longest(left, right, fillvalue=Fraction(0))]
    while len(total) > 1 and total[-1] == 0:
        total.pop()
    return tuple(total)


def multiply(left: Coefficients, right: Coefficients) -> Coefficients:
    product = [Fraction(0)] * (len(left) + len(right) - 1)
    for i, a in enumerate(left):
        for j, b in enumerate(right if a else ()):
            product[i + j] += a * b
    return add(tuple(product), ())


def compose(outer: Coefficients, inner: Coefficients) -> Coefficients:
    result: Coefficients = (outer[-1],)
    for coefficient in reversed(outer[:-1]):
        result = add(multiply(result, inner), (coefficient,))
    return result


@lru_cache(maxsize=256)
def expand(node: Expression) -> Coefficients | None:
    """The coefficients of `node`, if it is a polynomial of modest size over the rationals."""
    match node.op:
        case "number":
            return (node.value,)
        case "x":
            return (Fraction(0), Fraction(1))
        case "polynomial" if all(arg.op == "number" for arg in node.args):
            return add(tuple(arg.value for arg in node.args), ())
        case "+" | "-" | "*" | "/" | "^":
            left, right = expand(node.args[0]), expand(node.args[1])
            if left is not None and right is not None:
                return _apply(node.op, left, right)
    return None


def _apply(op: str, left: Coefficients, right: Coefficients) -> Coefficients | None:
    if op == "+":
        return add(left, right)
    if op == "-":
        return add(left, tuple(-c for c in right))
    if op == "*":
        return multiply(left, right) if len(left) + len(right) <= MAX_EXPANDED_DEGREE else None
    if len(right) > 1:
        return None
    if op == "/":
        return tuple(c / right[0] for c in left) if right[0] else None
    bits = max(c.numerator.bit_length() + c.denominator.bit_length() for c in left)
    most = min(MAX_EXPANDED_DEGREE // max(len(left) - 1, 1), _MAX_EXPANDED_BITS // bits)
    if right[0].denominator != 1 or not 0 <= right[0] <= most:
        return None
    return compose((Fraction(0),) * int(right[0]) + (Fraction(1),), left)
