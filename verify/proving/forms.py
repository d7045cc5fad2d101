"""Exact polynomials in integer unknowns, and what they can come to on a range of inputs.

The unknowns are the input, the remainders that shifts drop, and values that were given a name so
that they need not be expanded. As a form is an identity, its terms cancel exactly: the four partial
products of two words add up to one product, less a few remainders. Only what is left is bounded.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

from gmpy2 import mpq

from galactics.verify.bounds.balls import BallPolynomial, above, arithmetic
from galactics.verify.bounds.extent import extent

Rational = Any
Monomial = tuple[int, ...]
"""The numbers of its unknowns, in order."""

_LENGTH = 48  # terms that a Taylor model keeps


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

    A Taylor model is a polynomial in u, where the input is `centre` + `radius` u. Its coefficients
    are balls, and for each input some choice from them gives the value: so they hold the rounding.
    """

    def __init__(self, first: int, last: int) -> None:
        self.rings = arithmetic()
        self.centre, self.radius = mpq(first + last, 2), mpq(last - first, 2)
        self._ranges = [(first, last)]
        self._sources: dict[int, Callable[[], BallPolynomial]] = {}
        self._fields: dict[int, tuple[Hashable, int]] = {}
        self._remainders: dict[tuple[Hashable, int], Form] = {}
        line = self.rings.polynomials([self.ball(self.centre), self.ball(self.radius)])
        self._models: dict[Hashable, BallPolynomial] = {}
        self._split = {0: (line, line * 0), None: (line * 0 + 1, line * 0)}
        self.input = Form({(0,): mpq(1)})

    def new(
        self, lower: int, upper: int, model: Callable[[], BallPolynomial] | None = None
    ) -> Form:
        """Without a model, only its range is known."""
        if model is not None:
            self._sources[len(self._ranges)] = model
        self._ranges.append((lower, upper))
        return Form({(len(self._ranges) - 1,): mpq(1)})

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

    def model(self, form: Form) -> BallPolynomial:
        """Forms have degree two at most. Each unknown is a polynomial plus its rounding, and that
        is multiplied by the form's whole derivative: in r (x - c), x and c cancel first."""
        if form.key not in self._models:
            linked = {n for m in form.terms for n in m if len(m) > 1 or self.follows_input(n)}
            rest = Form({m: c for m, c in form.terms.items() if linked.isdisjoint(m)})
            total = self.between(*self.range(rest))
            slopes = dict.fromkeys(linked, self.rings.polynomials(0))
            for monomial, exact in form.terms.items():
                if monomial not in rest.terms:
                    c, (a, off_a), (b, off_b) = (
                        self.ball(exact),
                        *map(self._parts, (*monomial, None)[:2]),
                    )
                    total += (a * b + off_a * off_b) * c
                    for number, other in zip(monomial, (b, a), strict=False):
                        slopes[number] += other * c
            for number, slope in slopes.items():
                total += self._parts(number)[1] * slope
            tail = sum(map(abs, total.list()[_LENGTH:]), self.ball(0))
            self._models[form.key] = total.truncate(_LENGTH) + self.ball(0).add_error(tail)
        return self._models[form.key]

    def reach(self, model: BallPolynomial) -> tuple[float, float]:
        """The least and the most that a model of an integer can be."""
        start, slope, rest = model[0], model[1], model.list()[2:]
        if abs(slope) >= sum(abs(c) * k for k, c in enumerate(rest, 2)):
            ends = [model(self.ball(u)) for u in (-1, 1)]
        else:
            found = extent((model >> 1) << 1)
            ends = [start + self.rings.balls(end) for end in (found.lower, found.upper)]
        if not all(end.is_finite() for end in ends):
            return -math.inf, math.inf
        return min(int(e.lower().ceil()) for e in ends), max(int(e.upper().floor()) for e in ends)

    def ball(self, value: Rational) -> Any:
        return self.rings.balls(int(value.numerator)) / int(value.denominator)

    def between(self, lower: Rational, upper: Rational) -> BallPolynomial:
        middle = self.ball(mpq(lower + upper) / 2)
        return self.rings.polynomials([middle.add_error(self.ball(mpq(upper - lower) / 2))])

    def quotient(self, top: BallPolynomial, bottom: BallPolynomial, least: int) -> BallPolynomial:
        """Of two values, the second at least `least` in size: top / bottom = q + (top - q bottom)
        / bottom, for any polynomial q."""
        if bottom[0].mid() == 0:
            return self.between(-(2**200), 2**200)
        guess = midpoints(
            midpoints(top)._mul_trunc_(midpoints(bottom).inverse_series_trunc(24), 24)
        )
        residue = sum(map(abs, (top - guess * bottom).list()), self.ball(0))
        return guess + self.ball(0).add_error(residue / least)

    def _parts(self, number: int | None) -> tuple[BallPolynomial, BallPolynomial]:
        """An unknown's polynomial, and the rounding around it. None stands for 1."""
        if number is not None and number not in self._split:
            (lower, upper), source = self._ranges[number], self._sources.get(number)
            model = source() if source else None
            if model is None or not noise(model) < (upper - lower) / 2:
                model = self.between(lower, upper)
            middle = midpoints(model)
            self._split[number] = middle, model - middle
        return self._split[number]


def noise(model: BallPolynomial) -> float:
    """How far a value can be from the polynomial of its model's midpoints."""
    return above(sum((c.rad_as_ball() for c in model.list()), model.base_ring()(0)))


def midpoints(model: BallPolynomial) -> BallPolynomial:
    return model.parent()([c.squash() for c in model.list()])
