"""From the texts of a claim about code to its contract."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TypeVar

from galactics.core.claims.contract import MONOTONE, RANGE, SYMMETRIC, Contract
from galactics.core.claims.function import EVERY_INPUT, Claim
from galactics.core.errors import BadInput
from galactics.core.numbers.domain import Domain, Point, Type, negated
from galactics.core.numbers.expression import Expression, check_variable, input_number, parse
from galactics.core.numbers.floats import FloatType
from galactics.core.numbers.integer_terms import MAX_TERM_BITS
from galactics.core.numbers.numeric import constant, value_of
from galactics.core.numbers.problem import Problem
from galactics.verify.bounds.exact import exact_value

T = TypeVar("T")


class Terms:
    """All of a contract that can be parsed before the function's types are known."""

    def __init__(self, claim: Claim) -> None:
        assert claim.c is not None
        self._claim, self.names = claim, list(claim.inputs or ["x"])
        for name in self.names:
            check_variable(name)
        if claim.interval is not None:
            Problem.parse(claim.function, claim.interval, claim.weighing)
        intervals = claim.inputs or {"the interval": claim.interval or ("", "")}
        self._ends = {name: _ends(ends, name) for name, ends in intervals.items()}
        texts = self.for_each(claim.c.input_scale, "input_scale")
        self._scales = [constant(text or "1", "input_scale") for text in texts]
        self._unit = constant(claim.c.output_scale, "output_scale")
        if not all(map(value_of, (*self._scales, self._unit))):
            raise BadInput("a scale cannot be zero")
        variables = {name: input_number(k) for k, name in enumerate(self.names)}
        function = parse(claim.function, "the function", variables)
        scaled = [x * scale for x, scale in zip(variables.values(), self._scales, strict=True)]
        self._function = function.of(scaled)
        if function.integer == {"relative": 0, "complement": 1}.get(claim.error, math.inf):
            raise BadInput(
                f"the {claim.error} error of {claim.function} is undefined. Use absolute error."
            )
        if claim.modulus is not None and not 2 <= claim.modulus < 2 ** (MAX_TERM_BITS // 2):
            raise BadInput(f"modulus must be from 2 to below 2^{MAX_TERM_BITS // 2}")
        for shape in (each for each in claim.shape if each in (*MONOTONE, *SYMMETRIC)):
            if len(self.names) > 1:
                raise BadInput(f"the shape {shape} is for one input; fix the others in `arguments`")

    def for_each(self, table: Mapping[str, T], key: str) -> list[T | None]:
        """A setting that is given once for all of the inputs, or by their names."""
        if unknown := table.keys() - {*self.names, EVERY_INPUT}:
            raise BadInput(f"{key} names {min(unknown)!r}, which is not one of the inputs")
        return [table.get(name, table.get(EVERY_INPUT)) for name in self.names]

    def domain(self, types: Sequence[Type]) -> Domain:
        box = tuple(map(_numbers, types, self._ends, self._ends.values()))
        return Domain(tuple(types), box, tuple(self._claim.inputs or ()))

    def contract(self, types: Sequence[Type], output: Type) -> Contract:
        claim, domain, shapes = self._claim, self.domain(types), dict.fromkeys(self._claim.shape)
        if claim.modulus is not None and any(kind.is_float for kind in (*types, output)):
            raise BadInput("`modulus` is for code that takes and gives integers")
        is_flipped = value_of(self._unit) * value_of(self._scales[0]) < 0
        (first, last), symmetries = domain.box[0], tuple(s for s in shapes if s in SYMMETRIC)
        if symmetries and types[0].value(min(last, negated(types[0], first))) <= 0:
            raise BadInput(f"the shape {symmetries[0]} needs inputs on both sides of 0")
        return Contract(
            domain,
            output,
            self._function,
            self._unit,
            claim.function,
            claim.error,
            claim.modulus,
            tuple(self._limits(output)),
            tuple((s, (s == "increasing") != is_flipped) for s in shapes if s in MONOTONE),
            symmetries,
            tuple({p: None for each in claim.exact_at for p in self._points(each, domain)}),
        )

    def _limits(self, output: Type) -> Iterator[tuple[str, Fraction, Fraction]]:
        """Each end is a value of the output's type."""
        lowest, highest = output.value(output.least), output.value(output.most)
        if self._claim.range is not None:
            lower, upper = map(value_of, _ends(self._claim.range, "the range"))
            lower, upper = max(lower, lowest), min(upper, highest)
            if isinstance(output, FloatType) and lower <= upper:
                lower, upper = map(output.value, output.between(lower, upper))
            else:
                lower, upper = Fraction(math.ceil(lower)), Fraction(math.floor(upper))
            if lower > upper:
                raise BadInput(f"the range holds no value of the result's type, {output}")
            yield RANGE, lower, upper
        for shape in dict.fromkeys(
            s for s in self._claim.shape if s in ("nonnegative", "positive")
        ):
            least = output.value(int(shape == "positive"))
            if value_of(self._unit) > 0:
                yield shape, least, highest
            elif lowest <= -least:
                yield shape, lowest, -least
            else:
                raise BadInput("an unsigned result with a negative scale is never positive")

    def _points(self, table: Mapping[str, str], domain: Domain) -> Iterator[Point]:
        """The inputs that stand for these values of the variables. A float has two zeros."""
        numbers, texts = [], self.for_each(table, "exact_at")
        if None in texts or (EVERY_INPUT in table and self.names[1:]):
            example = ", ".join(f"{name} = 0" for name in self.names)
            raise BadInput(f"each entry of exact_at needs every input, as in {{ {example} }}")
        for k, (name, kind) in enumerate(zip(self.names, domain.types, strict=True)):
            value = constant(texts[k] or "", "exact_at")
            exact = exact_value(
                value if value.integer == 0 else value / self._scales[k], Fraction(0)
            )
            raw = None if exact is None or exact.pis else exact.rational
            n = kind.nearest(raw or 0) if isinstance(kind, FloatType) else int(raw or 0)
            if kind.value(n) != raw or not domain.box[k][0] <= n <= domain.box[k][1]:
                raise BadInput(
                    f"exact_at has {texts[k]}, but no input gives that value of {name}, which is "
                    "the input times input_scale"
                )
            numbers.append((-1, 0) if kind.is_float and n == 0 else (n,))
        return filter(domain.__contains__, itertools.product(*numbers))


def _ends(texts: tuple[str, str], name: str) -> tuple[Expression, Expression]:
    lower, upper = (constant(text, f"an end of {name}") for text in texts)
    if value_of(lower) > value_of(upper):
        raise BadInput(f"{name}, [{texts[0]}, {texts[1]}], is reversed: its lower end comes first")
    return lower, upper


def _numbers(kind: Type, name: str, ends: tuple[Expression, Expression]) -> tuple[int, int]:
    if isinstance(kind, FloatType):
        return kind.between(*map(value_of, ends))
    first, last = (end.integer for end in ends)
    if first is None or last is None:
        raise BadInput(
            f"for code, {name} holds the first and last integer input, before input_scale"
        )
    if first < kind.least or last > kind.most:
        raise BadInput(f"{name} does not fit the input type {kind}")
    return first, last
