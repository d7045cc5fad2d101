"""What a form is modulo a number.

A remainder of F modulo m is F - m Q, for an integer Q. With every remainder written so, and every
name expanded, a form is a polynomial in integers, and its coefficients show what divides it. The
low word of a product is the product less a multiple of 2^k, for example. Montgomery's reduction
thus shifts out only zeros, and is an identity modulo q.
"""

import math
from collections.abc import Hashable

import gmpy2
from gmpy2 import mpq

from galactics.core.numbers.floats import Rational
from galactics.verify.proving.forms import Form

_MOST_TERMS = 200  # of a name's expansion. A longer one stays an integer of its own.


class Congruences:
    """`fractional` are the unknowns that need not be integers. Q has its remainder's number,
    negated."""

    def __init__(self) -> None:
        self.fractional: set[int] = set()
        self._meanings: dict[int, Form] = {}
        self._expansions: dict[int, Form] = {}

    def name(self, number: int, form: Form) -> None:
        self._meanings[number] = form

    def remainder(self, number: int, form: Form, modulus: int) -> None:
        self._meanings[number] = form + Form.unknown(-number).times(-modulus)

    def lattice(self, form: Form) -> tuple[Rational, Rational] | None:
        """An offset and a step: the form is the first plus a multiple of the second."""
        if (expanded := self._in_integers(form)) is None:
            return None
        coefficients = [c for monomial, c in expanded.terms.items() if monomial]
        top = math.gcd(*(c.numerator for c in coefficients))
        return expanded.offset, mpq(top, math.lcm(*(c.denominator for c in coefficients)))

    def residue(self, form: Form, modulus: int) -> Hashable | int | None:
        """Of a form whose value is an integer: its residue if that is fixed, or else a key that it
        shares only with congruent forms. A denominator that is prime to the modulus is inverted."""
        if (expanded := self._in_integers(form)) is None:
            return None
        terms = {}
        for monomial, c in expanded.terms.items():
            if math.gcd(c.denominator, modulus) > 1:
                return None
            if reduced := int(c.numerator * gmpy2.invert(c.denominator, modulus) % modulus):
                terms[monomial] = reduced
        return frozenset(terms.items()) if any(terms) else terms.get((), 0)

    def _in_integers(self, form: Form) -> Form | None:
        expanded = self._expanded(form)
        unknowns = (number for monomial in expanded.terms for number in monomial)
        return expanded if self.fractional.isdisjoint(unknowns) else None

    def _expanded(self, form: Form) -> Form:
        total = Form({})
        for monomial, c in form.terms.items():
            term = Form.constant(c)
            for number in monomial:
                term *= self._expansion(number)
            total += term
        return total

    def _expansion(self, number: int) -> Form:
        """One that holds a float's rounding is not used: the integer itself says more."""
        if number not in self._expansions:
            found = self._in_integers(self._meanings[number]) if number in self._meanings else None
            is_useful = found is not None and len(found.terms) <= _MOST_TERMS
            self._expansions[number] = found if found and is_useful else Form.unknown(number)
        return self._expansions[number]
