"""Exact polynomials in integer unknowns, and what they can come to on a range of inputs.

The unknowns are the input, the remainders that shifts drop, and values that were given a name so
that they need not be expanded. As a form is an identity, its terms cancel exactly: the four partial
products of two words add up to one product, less a few remainders. Only what is left is bounded.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache, cached_property

import galactics.core.interrupts  # noqa: F401

from gmpy2 import mpq
from sage.rings.rational_field import QQ

from galactics.verify.bounds.balls import (
    RATIONAL_POLYNOMIALS,
    RationalPolynomial,
    arithmetic,
)
from galactics.verify.proving.models import Model, Range, Rational, ball, product, spread

Monomial = tuple[int, ...]
"""The numbers of its unknowns, in order."""


class Form:
    def __init__(self, terms: dict[Monomial, Rational]) -> None:
        self.terms = terms

    @classmethod
    def constant(cls, value: int) -> "Form":
        return cls({(): mpq(value)} if value else {})

    @cached_property
    def key(self) -> Hashable:
        return frozenset(self.terms.items())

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


class Unknowns:
    """The unknowns on the inputs `first` to `last`, each with a range.

    A model is a polynomial in u, where the input is `centre` + `radius` u.
    """

    def __init__(self, first: int, last: int) -> None:
        self.rings = arithmetic()
        self.centre, self.radius = mpq(first + last, 2), mpq(last - first, 2)
        self._ranges = [(first, last)]
        self._sources: dict[int, Callable[[], Model]] = {}
        self._aliases: dict[int, Form] = {}
        self._fields: dict[int, tuple[Hashable, int]] = {}
        self._remainders: dict[tuple[Hashable, int], Form] = {}
        line = self.rings.polynomials([ball(self.centre), ball(self.radius)])
        self._models: dict[Hashable, Model] = {}
        self._split: dict[int | None, tuple[Model, Range]] = {
            0: (Model(line), (first, last)),
            None: (Model(self.rings.polynomials(1)), (1, 1)),
        }
        self.input = Form({(0,): mpq(1)})

    def new(self, lower: int, upper: int, model: Callable[[], Model] | None = None) -> Form:
        """Without a model, only its range is known."""
        if model is not None:
            self._sources[len(self._ranges)] = model
        self._ranges.append((lower, upper))
        return Form({(len(self._ranges) - 1,): mpq(1)})

    def alias(self, lower: int, upper: int, form: Form) -> Form:
        """An unknown that stands for the form, so that products of it need not be expanded."""
        self._aliases[len(self._ranges)] = form
        return self.new(lower, upper, lambda: self.model(form))

    def unrounded(self, form: Form) -> RationalPolynomial:
        """The form as a polynomial in the input, if nothing were dropped in rounding."""

        @cache
        def unknown(number: int) -> RationalPolynomial:
            if number in self._aliases:
                return expanded(self._aliases[number])
            return RATIONAL_POLYNOMIALS([0, number == 0])

        def expanded(form: Form) -> RationalPolynomial:
            terms = (math.prod(map(unknown, m), start=QQ(c)) for m, c in form.terms.items())
            return sum(terms, RATIONAL_POLYNOMIALS(0))

        return expanded(form)

    def remainder(self, form: Form, bits: int) -> Form:
        """Of the form modulo 2^bits. It is one unknown, however often it is asked for."""
        if (key := (form.key, bits)) not in self._remainders:
            self._fields[len(self._ranges)] = key
            self._remainders[key] = self.new(0, (1 << bits) - 1)
        return self._remainders[key]

    def follows_input(self, number: int) -> bool:
        return not number or number in self._sources

    def range(self, form: Form) -> tuple[Rational, Rational]:
        """Exact, but blind to how the unknowns depend on each other.

        Remainders of one value are the exception. They share their low bits, and each further field
        of bits is independent of those below it.
        """
        lower = upper = mpq(0)
        families: dict[Hashable, list[tuple[int, Rational]]] = defaultdict(list)
        for monomial, c in form.terms.items():
            if len(monomial) == 1 and monomial[0] in self._fields:
                family, bits = self._fields[monomial[0]]
                families[family].append((bits, c))
                continue
            ends = [c]
            for number in monomial:
                ends = [end * each for end in ends for each in self._ranges[number]]
            lower, upper = lower + min(ends), upper + max(ends)
        for members in families.values():
            weight, start = sum(c for _, c in members), 0
            for bits, c in sorted(members):
                most = weight * ((1 << bits) - (1 << start))
                lower, upper, weight, start = (
                    lower + min(most, 0),
                    upper + max(most, 0),
                    weight - c,
                    bits,
                )
        return lower, upper

    def model(self, form: Form) -> Model:
        """Forms have degree two at most. Each unknown is a polynomial plus its rounding, and that
        is multiplied by the form's whole derivative: in r (x - c), x and c cancel first."""
        if form.key in self._models:
            return self._models[form.key]
        linked = {n for m in form.terms for n in m if len(m) > 1 or self.follows_input(n)}
        rest = Form({m: c for m, c in form.terms.items() if m and linked.isdisjoint(m)})
        total, errors = self.rings.polynomials(0), [self.range(rest)]
        slopes = {n: list[tuple[Rational, int | None]]() for n in linked}
        for monomial, c in form.terms.items():
            if monomial in rest.terms:
                continue
            factors, term = [self._parts(n)[0] for n in monomial], ball(c)
            for factor in factors:
                term = factor.polynomial * term
            total += term
            if factors[1:]:
                errors.append(product((c, c), product(*((a.lower, a.upper) for a in factors))))
            for number, other in zip(
                monomial, monomial[::-1] if factors[1:] else [None], strict=False
            ):
                slopes[number].append((c, other))
        for number, slope in slopes.items():
            if (own := self._parts(number)[0]).lower or own.upper:
                errors.append(product((own.lower, own.upper), self._slope(slope)))
        self._models[form.key] = Model(total, *map(sum, zip(*errors, strict=True))).shortened()
        return self._models[form.key]

    def _slope(self, terms: list[tuple[Rational, int | None]]) -> Range:
        """The range of a sum of multiples of the unknowns' polynomials."""
        ranges = [product((c, c), self._parts(number)[1]) for c, number in terms]
        least, most = map(sum, zip(*ranges, strict=True))
        if sum(number is not None and self.follows_input(number) for _, number in terms) < 2:
            return least, most
        low, high = spread(sum(self._parts(n)[0].polynomial * ball(c) for c, n in terms))
        return max(least, low), min(most, high)

    def _parts(self, number: int | None) -> tuple[Model, Range]:
        """An unknown's model, and the range of that model's polynomial. None stands for 1."""
        if number is not None and number not in self._split:
            (lower, upper), source = self._ranges[number], self._sources.get(number)
            model = source() if source else None
            if model is None or model.upper - model.lower > 2 * (upper - lower) + 8:
                self._split[number] = Model.between(lower, upper), (0, 0)
            else:
                low, high = spread(model.polynomial)
                ends = max(low, lower - model.upper), min(high, upper - model.lower)
                self._split[number] = model, ends
        return self._split[number]
