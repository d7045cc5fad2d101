"""The unknowns of a region's forms, and what a form in them can come to."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache

import galactics.core.interrupts  # noqa: F401

from gmpy2 import mpq
from sage.rings.rational_field import QQ

from galactics.core.numbers.floats import Rational
from galactics.verify.bounds.balls import RATIONAL_POLYNOMIALS, RationalPolynomial
from galactics.verify.proving.congruences import Congruences
from galactics.verify.proving.forms import Form
from galactics.verify.proving.models import Model, product
from galactics.verify.proving.polynomials import Polynomial, Range, ball
from galactics.verify.proving.regions import Region


class Unknowns:
    """Each unknown has a range. The first ones are the inputs.

    In a model, the main input is `centre` + `radius` u, and each of the others is likewise. Where
    the claim is `exact`, forms that are congruent have the same remainder. That takes time, and a
    bound on an error has no use for it.
    """

    def __init__(self, region: Region, exact: bool) -> None:
        self.ranges, self.exact, self.congruences = region.ranges, exact, Congruences()
        self._count = len(self.ranges)
        self._sources: dict[int, Callable[[], Model]] = {}
        self._aliases: dict[int, Form] = {}
        self._names: dict[Hashable, Form] = {}
        self._fields: dict[int, tuple[Hashable, int]] = {}
        self._remainders: dict[tuple[Hashable, int], Form] = {}
        self._models: dict[Hashable, Model] = {}
        self._split: dict[int | None, tuple[Model, Range]] = {
            None: (Model(Polynomial.of([ball(1)])), (1, 1))
        }
        for k, (lower, upper) in enumerate(self.ranges):
            centre, radius = mpq(lower + upper) / 2, mpq(upper - lower) / 2
            line = Polynomial.of([ball(centre), ball(radius)], None if k == region.main else k)
            self._split[k] = Model(line), (lower, upper)
            if k == region.main:
                self.centre, self.radius = centre, radius
            if region.types[k].is_float:
                self.congruences.fractional.add(k)

    def new(
        self,
        lower: Rational,
        upper: Rational,
        model: Callable[[], Model] | None = None,
        whole: bool = True,
    ) -> Form:
        """Without a model, only its range is known. One that is `whole` is an integer."""
        number = len(self.ranges)
        if model is not None:
            self._sources[number] = model
        if not whole:
            self.congruences.fractional.add(number)
        self.ranges.append((lower, upper))
        return Form.unknown(number)

    def alias(self, lower: Rational, upper: Rational, form: Form, whole: bool = True) -> Form:
        """An unknown that stands for the form, so that products of it need not be expanded.

        For an exact claim, a form and its negation have one name between them.
        """
        if self.exact and form.key in self._names:
            return self._names[form.key]
        self._aliases[len(self.ranges)] = form
        self.congruences.name(len(self.ranges), form)
        name = self.new(lower, upper, lambda: self.model(form), whole)
        if self.exact:
            self._names |= {form.times(-1).key: name.times(-1), form.key: name}
        return name

    def iterate(self, lower: Rational, upper: Rational, form: Form, whole: bool) -> Form:
        """An unknown for the form. Its rounding is a variable of its model, with its own number."""
        number = len(self.ranges)

        def model() -> Model:
            found = self.in_inputs(form)
            if found.noise > upper - lower:
                return Model.between(lower, upper)
            return Model(found.middle + Polynomial.of([ball(0), ball(found.noise)], number))

        return self.new(lower, upper, model, whole)

    def in_inputs(self, form: Form) -> Model:
        """Its model, in which the rounding of any iterate is part of the interval again."""
        model = self.model(form)
        parts = model.polynomial.parts
        rounding = {m: part for m, part in parts.items() if m and m[-1] >= self._count}
        if not rounding:
            return model
        kept = Polynomial({m: part for m, part in parts.items() if m not in rounding})
        least, most = Polynomial(rounding).reach()
        return Model(kept, model.lower + least, model.upper + most)

    def unrounded(self, form: Form) -> RationalPolynomial:
        """The form as a polynomial in the one input, if nothing were dropped in rounding."""

        @cache
        def unknown(number: int) -> RationalPolynomial:
            if number in self._aliases:
                return expanded(self._aliases[number])
            return RATIONAL_POLYNOMIALS([0, number == 0])

        def expanded(form: Form) -> RationalPolynomial:
            terms = (math.prod(map(unknown, m), start=QQ(c)) for m, c in form.terms.items())
            return sum(terms, RATIONAL_POLYNOMIALS(0))

        return expanded(form)

    def remainder(self, form: Form, modulus: int) -> Form:
        """From 0 to below the modulus. It is one unknown, however often it is asked for."""
        residue = self.congruences.residue(form, modulus) if self.exact else None
        if isinstance(residue, int):
            return Form.constant(residue)
        if (key := (residue or form.key, modulus)) not in self._remainders:
            if modulus.bit_count() == 1:
                self._fields[len(self.ranges)] = form.key, modulus.bit_length() - 1
            self._remainders[key] = self.congruent(form, modulus, 0, modulus - 1)
        return self._remainders[key]

    def congruent(self, form: Form, modulus: int, lower: int, upper: int) -> Form:
        """A new unknown that differs from the form by a multiple of the modulus."""
        self.congruences.remainder(len(self.ranges), form, modulus)
        return self.new(lower, upper)

    def follows_input(self, number: int) -> bool:
        return number < self._count or number in self._sources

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
                ends = [end * each for end in ends for each in self.ranges[number]]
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
        total, errors = Polynomial(), [self.range(rest)]
        slopes = {n: list[tuple[Rational, int | None]]() for n in linked}
        for monomial, c in form.terms.items():
            if monomial in rest.terms:
                continue
            factors = [self._parts(n)[0] for n in monomial or [None]]
            term = factors[0].polynomial.times(ball(c))
            total += term * factors[1].polynomial if factors[1:] else term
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
        multiples = (self._parts(n)[0].polynomial.times(ball(c)) for c, n in terms)
        low, high = sum(multiples, Polynomial()).spread()
        return max(least, low), min(most, high)

    def _parts(self, number: int | None) -> tuple[Model, Range]:
        """An unknown's model, and the range of that model's polynomial. None stands for 1."""
        if number is not None and number not in self._split:
            (lower, upper), source = self.ranges[number], self._sources.get(number)
            model = source() if source else None
            slack = 0 if number in self.congruences.fractional else 8
            if model is None or model.upper - model.lower > 2 * (upper - lower) + slack:
                # About its middle, a remainder that multiplies an input cancels its own offset.
                middle = mpq(lower + upper) / 2 if self.exact else 0
                flat = Polynomial.of([ball(middle)]) if middle else Polynomial()
                self._split[number] = Model(flat, lower - middle, upper - middle), (middle, middle)
            else:
                low, high = model.polynomial.spread()
                ends = max(low, lower - model.upper), min(high, upper - model.lower)
                self._split[number] = model, ends
        return self._split[number]
