"""A function in units of its formats' last bits, and what samples show of it.

Nothing here is proved. It tells the search what to aim at, and the verifier which properties to
try.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import gmpy2

from galactics.core.errors import BadInput
from galactics.core.numbers.expression import Expression
from galactics.core.numbers.numeric import Real, decimal, evaluate, working
from galactics.core.specs.function import FunctionSpec

_EVEN_SAMPLES = 256
_MOST_ZEROS = 16
_MOST_MARKS = 5
_LIMIT_ORDER = 16  # of a zero that may cancel where a limit is taken


@dataclass(frozen=True)
class Shape:
    """`direction` is 1 for a function that never falls, -1 for one that never rises, and else 0.
    `parity` is 1 for an even function and -1 for an odd one. `exact` has outputs by their inputs.
    """

    nonnegative: bool
    direction: int
    parity: int
    exact: dict[int, int]


class Target:
    """An input is an integer n, and the function's value there is a real number of ulps."""

    def __init__(self, spec: FunctionSpec) -> None:
        self.spec, self.function = spec, spec.problem.function
        self.input, self.output = spec.input_format, spec.output_format
        self.first, self.last = spec.inputs
        self.least, self.most = self.output.type.least, self.output.type.most
        self._bits = max(self.input.type.bits, self.input.fraction) + max(
            self.output.type.bits, self.output.fraction
        )
        self.precision = 2 * self._bits + 128
        self._values: dict[int, Real] = {}
        self._allowed = float(spec.ulps_value or 2.0 ** -float(spec.bits_value or 0))

    def working(self) -> Any:
        return working(self.precision)

    def at(self, n: Real) -> Real:
        """At any real n, in the caller's precision. It is NaN where the function is undefined."""
        x = gmpy2.div_2exp(gmpy2.mpfr(n), self.input.fraction)
        return gmpy2.mul_2exp(evaluate(self.function, x), self.output.fraction)

    def value(self, n: int) -> Real:
        """At an input. A pole has the sign of its right side, unless the interval ends there."""
        if n not in self._values:
            with self.working():
                found = self.at(n)
                # With pi rounded, a pole of tan shows only as a value of this size.
                found *= gmpy2.inf() if abs(found) > gmpy2.exp2(self.precision - 32) else 1
                self._values[n] = found if gmpy2.is_finite(found) else self._limit(n, found)
        return self._values[n]

    def _limit(self, n: int, found: Real) -> Real:
        step = gmpy2.exp2(-self._bits - 48)
        # Beside a zero of order k, as that of 1 - cos(x), k times the step's bits cancel.
        with working(_LIMIT_ORDER * self.precision):
            left, right = self.at(n - step), self.at(n + step)
        if gmpy2.is_infinite(found):
            inside = left if n == self.last else right
            return gmpy2.copy_sign(found, inside) if not gmpy2.is_nan(inside) else found
        if abs(left - right) < 2**-16:
            return (left + right) / 2
        raise BadInput(self._undefined(n))

    def _undefined(self, n: int) -> str:
        def is_defined(m: int) -> bool:
            return not gmpy2.is_nan(self.at(m))

        cause = f"{self.spec.problem.name} is undefined at x = {self.shown(n)}"
        ends = [end for end in (self.last, self.first) if is_defined(end)]
        good = next(iter(ends or filter(is_defined, spread(self.first, self.last))), None)
        if good is None:
            return f"{cause}, and at every other input that was tried"
        edge = last_where(is_defined, good, n)
        side = "start" if good > n else "end"
        return f"{cause}. Let the interval {side} at {self.shown(edge)}."

    def shown(self, n: int) -> str:
        """Exactly, so that it can be typed as an end of the interval."""
        x = n * self.input.unit
        if x.denominator <= 1024:
            return decimal(x, 100)
        return f"{x.numerator}/2^{x.denominator.bit_length() - 1}"

    def shown_within(self, n: int, other: int) -> str:
        """In a few digits, and moved towards the other input if need be."""
        x, gap = n * self.input.unit, abs(other - n) * self.input.unit
        step = Fraction(10) ** math.floor(math.log10(gap or 1) - 2)
        return decimal((math.ceil if other > n else math.floor)(x / step) * step, 100)

    def saturated(self, n: int) -> Real:
        return min(max(self.value(n), self.least), self.most)

    def weight(self, value: Real) -> Real:
        """That of the error, in ulps, where the function has this value."""
        if self.spec.error == "absolute":
            return 1 if self.spec.ulps else 1 << self.output.fraction
        return value if self.spec.error == "relative" else (1 << self.output.fraction) - value

    def tolerance(self, value: Real) -> float:
        """The error that is allowed, in ulps, where the function has this value."""
        return self._allowed * float(abs(self.weight(value)))

    def exactly(self, n: int) -> int | None:
        """The output that is the function's very value, if there is one."""
        value = self.value(n)
        if not self.least - 1 < value < self.most + 1:
            return None
        with self.working():
            nearest = int(gmpy2.rint(value))
            # Beside an asymptote, as for tanh(100), a function only seems to be an integer.
            beside = n + 1 if n < self.last else n - 1
            is_flat = abs(self.value(beside) - nearest) < gmpy2.exp2(-self._bits - 32)
            is_exact = abs(value - nearest) < gmpy2.exp2(-self._bits - 64)
            is_exact &= not is_flat or abs(n) <= 1 << self.input.fraction
        return nearest if is_exact and self.least <= nearest <= self.most else None

    @cached_property
    def samples(self) -> list[int]:
        return spread(self.first, self.last, *self.marks)

    @cached_property
    def marks(self) -> list[int]:
        """The inputs near 1 and near the numbers of the text, where it is apt to bend."""
        numbers, waiting = [Fraction(1)], [self.function]
        while waiting:
            node = waiting.pop()
            waiting += node.args
            numbers += [abs(node.value)] if node.op == "number" else []
        sizes = list(dict.fromkeys(numbers))[:_MOST_MARKS]
        return [sign * round(size / self.input.unit) for size in sizes for sign in (1, -1)]

    @cached_property
    def kinks(self) -> list[int]:
        """The first input after each place where an abs, a min or a max changes sides."""
        found, waiting = set[int](), [self.function]
        while waiting:
            waiting += (node := waiting.pop()).args
            if node.op in ("abs", "min", "max") and not node.is_constant:
                found |= self._changes(
                    node.args[0] if node.op == "abs" else Expression("-", node.args)
                )
        return sorted(found)

    def _changes(self, node: Expression) -> set[int]:
        def is_on(side: bool, n: int) -> bool:
            with self.working():
                return side == bool(evaluate(node, gmpy2.mpfr(n * self.input.unit)) < 0)

        sides = [(n, is_on(True, n)) for n in self.samples]
        changes = [(a, b, side) for (a, side), (b, other) in pairwise(sides) if side != other]
        return {last_where(partial(is_on, side), a, b) + 1 for a, b, side in changes[:_MOST_ZEROS]}

    @property
    def saturates(self) -> bool:
        return not all(self.least - 1 <= self.value(n) <= self.most + 1 for n in self.samples)

    @cached_property
    def zeros(self) -> list[int]:
        """The inputs at which the error's weight is zero, or after which it changes its sign."""
        with self.working():

            def sign(n: int) -> int:
                return 0 if self._vanishes(n) else int(gmpy2.sign(self.weight(self.value(n))))

            def differs(side: int, n: int) -> bool:
                return sign(n) != side

            found = {n for n in self.samples if not sign(n)}
            changes = [(a, b) for a, b in pairwise(self.samples) if sign(a) * sign(b) < 0]
            for a, b in changes[:_MOST_ZEROS]:
                found.add(last_where(partial(differs, sign(b)), a, b))
        return sorted(found)

    def _vanishes(self, n: int) -> bool:
        exact = self.exactly(n) if self.spec.error != "absolute" else None
        return exact is not None and not self.weight(exact)

    @cached_property
    def tightest(self) -> int:
        """The input with the least tolerance, among those that need not be exact."""
        near = {n + step for n in self.zeros for step in (-1, 0, 1)}
        inputs = [n for n in sorted({*self.samples, *near}) if self.first <= n <= self.last]
        with self.working():
            inexact = [n for n in inputs if not self._vanishes(n)] or inputs
            return min(inexact, key=lambda n: self.tolerance(self.value(n)))

    @cached_property
    def mirror(self) -> tuple[int, int] | None:
        """The sign s and the integer c for which F(-n) = c + s F(n), if the inputs have both signs.

        The sigmoid has such a symmetry, though it is neither odd nor even.
        """
        if not self.first < 0 < self.last:
            return None
        with self.working():
            points = spread(1, max(-self.first, self.last), *self.marks)[::2]
            pairs = [(self.at(-n), self.at(n)) for n in points]
            if any(gmpy2.is_nan(a) or gmpy2.is_nan(b) for a, b in pairs):
                return None
            pairs = [(a, b) for a, b in pairs if a != b or not gmpy2.is_infinite(a)]
            pairs = [(a, b) for a, b in pairs if a != -b or not gmpy2.is_infinite(a)]
            for sign in (1, -1):
                gaps = [a - sign * b for a, b in pairs]
                centre = gmpy2.rint(gaps[0]) if sign < 0 and gaps else 0
                if gaps and all(abs(gap - centre) < 2**-40 for gap in gaps):
                    return sign, int(centre)
        return None

    @cached_property
    def shape(self) -> Shape:
        values = [self.saturated(n) for n in self.samples]
        with self.working():
            noise = gmpy2.exp2(-self._bits - 32)
            steps = [b - a for a, b in pairwise(values)]
            direction = 1 if min(steps) > -noise else -1 if max(steps) < noise else 0
            is_nonnegative = min(values) > -noise
        anchors = {0, 1 << self.input.fraction, self.first, self.last}
        exact = {n: self.exactly(n) for n in sorted(anchors) if self.first <= n <= self.last}
        parity = self.mirror[0] if self.mirror and not self.mirror[1] else 0
        parity = parity if self.output.type.signed else max(parity, 0)
        known = {n: value for n, value in exact.items() if value is not None}
        return Shape(is_nonnegative, direction, parity, known)


def spread(first: int, last: int, *marks: int) -> list[int]:
    """Inputs at even steps, at seeded random places, and at every distance from 0, the `marks` and
    the ends. The random ones keep a periodic function from looking constant."""
    draw, length = random.Random(0), last - first
    points = {first + length * k // _EVEN_SAMPLES for k in range(_EVEN_SAMPLES + 1)}
    points |= {draw.randint(first, last) for _ in range(_EVEN_SAMPLES)}
    distances = [0, *(1 << k for k in range(length.bit_length()))]
    distances += [each + draw.randrange(each) for each in distances[1:]]
    for mark in {0, first, last, *(mark for mark in marks if first < mark < last)}:
        points |= {mark + sign * distance for distance in distances for sign in (1, -1)}
    return sorted(n for n in points if first <= n <= last)


def last_where(holds: Callable[[int], bool], good: int, bad: int) -> int:
    """By bisection, an integer at which it holds, and whose neighbour towards `bad` is not one."""
    while abs(bad - good) > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good
