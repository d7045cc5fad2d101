"""A contract's function as a quotient of two terms in integers, where it can be written so.

That covers arithmetic, whole powers, floor, mod, abs, min and max. The prover makes a program of
the terms, and a run of every input evaluates them on arrays.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from galactics.core.numbers.domain import Box
from galactics.core.numbers.expression import Expression

MAX_TERM_BITS = 1024
_MOST_POWER = 64


class NotRational(Exception):
    """The function cannot be written in integers of `MAX_TERM_BITS`. The message says why."""


@dataclass(frozen=True, eq=False)
class Term:
    """An integer from `lower` to `upper`.

    `op` is "number", "input", "+", "*", "min", "max", "<<" or "//". The divisor of "//" is
    positive, and it rounds down. `value` is the number of an input.
    """

    op: str
    args: tuple["Term", ...]
    lower: int
    upper: int
    value: int = 0

    def __post_init__(self) -> None:
        if self.size >> MAX_TERM_BITS:
            raise NotRational(f"its values pass 2^{MAX_TERM_BITS}")

    @property
    def size(self) -> int:
        return max(-self.lower, self.upper)

    @property
    def constant(self) -> int | None:
        return self.lower if self.op == "number" else None

    def __add__(self, other: "Term") -> "Term":
        return _term("+", (self, other), [self.lower + other.lower, self.upper + other.upper])

    def __mul__(self, other: "Term") -> "Term":
        if 1 in (self.constant, other.constant):
            return other if self.constant == 1 else self
        ends = [a * b for a in (self.lower, self.upper) for b in (other.lower, other.upper)]
        return _term("*", (self, other), ends)

    def __neg__(self) -> "Term":
        return self * whole(-1)

    def __floordiv__(self, other: "Term") -> "Term":
        ends = [a // b for a in (self.lower, self.upper) for b in (other.lower, other.upper)]
        return self if other.constant == 1 else _term("//", (self, other), ends)


class Ratio(NamedTuple):
    """The denominator is positive."""

    numerator: Term
    denominator: Term

    def gap_to(self, value: Term) -> Term:
        """The value less this ratio, times the denominator."""
        return value * self.denominator + -self.numerator


def whole(value: int) -> Term:
    return Term("number", (), value, value)


def input_term(number: int, first: int, last: int) -> Term:
    return Term("input", (), first, last, number)


def _term(op: str, args: tuple[Term, ...], ends: list[int]) -> Term:
    lower, upper = min(ends), max(ends)
    return whole(lower) if lower == upper else Term(op, args, lower, upper)


def in_order(terms: Iterable[Term]) -> list[Term]:
    """These and all their parts, each after its operands."""
    found: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in found:
            for arg in term.args:
                visit(arg)
            found[term] = None

    for term in terms:
        visit(term)
    return list(found)


def as_ratio(function: Expression, box: Box) -> Ratio:
    """The inputs are integers in the box."""
    known: dict[Expression, Ratio] = {}

    def ratio(node: Expression) -> Ratio:
        if node not in known:
            if node.op == "number":
                known[node] = Ratio(*map(whole, node.value.as_integer_ratio()))
            elif node.op == "input":
                k = int(node.value)
                known[node] = Ratio(input_term(k, *box[k]), whole(1))
            else:
                known[node] = _operate(node.op, [*map(ratio, node.args)])
        return known[node]

    return ratio(function)


def _operate(op: str, args: list[Ratio]) -> Ratio:
    match op, args:
        case "+" | "-" | "min" | "max", [a, b]:
            left, right, denominator = _over_one_denominator(a, b)
            if op in ("min", "max"):
                return Ratio(_extreme(op, left, right), denominator)
            return Ratio(left + (right if op == "+" else -right), denominator)
        case "*" | "/", [a, b]:
            b = b if op == "*" else _inverse(b)
            return _product(a, b)
        case "^", [base, exponent]:
            return _power(base, exponent)
        case "floor", [a]:
            return Ratio(a.numerator // a.denominator, whole(1))
        case "abs", [a]:
            return Ratio(_extreme("max", a.numerator, -a.numerator), a.denominator)
    raise NotRational(f"it has {op}")


def _product(a: Ratio, b: Ratio) -> Ratio:
    """Constant factors are cancelled, so that scales which undo each other leave no trace."""
    for constant, other in ((a, b), (b, a)):
        top, bottom = constant.numerator.constant, other.denominator.constant
        if top and bottom and (common := math.gcd(top, bottom)) > 1:
            constant = Ratio(whole(top // common), constant.denominator)
            return _product(constant, Ratio(other.numerator, whole(bottom // common)))
    return Ratio(a.numerator * b.numerator, a.denominator * b.denominator)


def _over_one_denominator(a: Ratio, b: Ratio) -> tuple[Term, Term, Term]:
    common = whole(1)
    if a.denominator.constant and b.denominator.constant:
        common = whole(math.gcd(a.denominator.constant, b.denominator.constant))
    for_a, for_b = b.denominator // common, a.denominator // common
    return a.numerator * for_a, b.numerator * for_b, a.denominator * for_a


def _extreme(op: str, a: Term, b: Term) -> Term:
    pick = min if op == "min" else max
    return _term(op, (a, b), [pick(a.lower, b.lower), pick(a.upper, b.upper)])


def _inverse(a: Ratio) -> Ratio:
    if a.numerator.lower <= 0 <= a.numerator.upper:
        raise NotRational("it has a divisor that may be zero")
    if a.numerator.upper < 0:
        return Ratio(-a.denominator, -a.numerator)
    return Ratio(a.denominator, a.numerator)


def _power(base: Ratio, exponent: Ratio) -> Ratio:
    power = exponent.numerator
    if exponent.denominator.constant != 1 or power.size > MAX_TERM_BITS:
        raise NotRational("it has a power that is large, or not whole")
    if power.constant is not None and power.size <= _MOST_POWER:
        factor = base if power.constant >= 0 else _inverse(base)
        return Ratio(*(math.prod([part] * power.size, start=whole(1)) for part in factor))
    if (base.numerator.constant, base.denominator.constant) != (2, 1):
        raise NotRational("it has a power that is large, or varies and is not of 2")
    raised = max(-power.lower, 0)
    amount = power + whole(raised)
    return Ratio(
        _term("<<", (whole(1), amount), [1 << amount.lower, 1 << amount.upper]), whole(1 << raised)
    )
