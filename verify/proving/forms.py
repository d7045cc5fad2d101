"""Exact polynomials in unknowns, which are numbered.

The unknowns are the inputs, the remainders that shifts drop, the errors of rounding, and values
that were given a name so that they need not be expanded. As a form is an identity, its terms cancel
exactly: the four partial products of two words add up to one product, less a few remainders.
"""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from gmpy2 import mpq

from galactics.core.numbers.floats import Rational

Monomial = tuple[int, ...]
"""The numbers of its unknowns, in order."""


class Form:
    def __init__(self, terms: dict[Monomial, Rational]) -> None:
        self.terms = terms

    @classmethod
    def constant(cls, value: Rational) -> "Form":
        return cls({(): mpq(value)} if value else {})

    @classmethod
    def unknown(cls, number: int) -> "Form":
        return cls({(number,): mpq(1)})

    @cached_property
    def key(self) -> Hashable:
        return frozenset(self.terms.items())

    @property
    def offset(self) -> Rational:
        return self.terms.get((), 0)

    @property
    def leading(self) -> Rational:
        """The coefficient of its last monomial."""
        return self.terms[max(self.terms)] if self.terms else 0

    @cached_property
    def direction(self) -> Hashable:
        """The same for all forms that are `leading` times one form, plus an `offset`."""
        leading = self.leading
        return frozenset((monomial, c / leading) for monomial, c in self.terms.items() if monomial)

    def __add__(self, other: "Form") -> "Form":
        terms = dict(self.terms)
        for monomial, coefficient in other.terms.items():
            if total := terms.pop(monomial, 0) + coefficient:
                terms[monomial] = total
        return Form(terms)

    def times(self, factor: Rational) -> "Form":
        return Form({monomial: c * factor for monomial, c in self.terms.items() if factor})

    def __mul__(self, other: "Form") -> "Form":
        terms: dict[Monomial, Rational] = defaultdict(int)
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                terms[tuple(sorted(left + right))] += a * b
        return Form({monomial: c for monomial, c in terms.items() if c})
