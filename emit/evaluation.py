"""Fixed-point evaluation of a polynomial: the choice of scales, signs and multiplications."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

from gmpy2 import mpq

from galactics.core.numbers.numeric import log2, to_fraction
from galactics.core.numbers.polynomial import Coefficients
from galactics.emit.program import Value, mul32, pick, rounded
from galactics.emit.targets import Machine

Pieces = tuple[Coefficients, ...]
"""One polynomial for each piece of the interval, all of one length."""


@dataclass(frozen=True)
class Scheme:
    """Horner's rule or Estrin's. Terms from the power `narrow_from` on use 32-bit operands."""

    estrin: bool
    narrow_from: int

    def describe(self, pieces: Pieces) -> str:
        degree = len(pieces[0]) - 1
        parts = f" on each of {len(pieces)} pieces" if len(pieces) > 1 else ""
        rule = "Estrin's scheme" if self.estrin else "Horner's rule"
        narrow = f", with 32-bit operands from power {self.narrow_from} on"
        return f"Degree {degree}{parts}, by {rule}{narrow * (self.narrow_from <= degree)}"


def schemes(degree: int) -> Iterator[Scheme]:
    for estrin in (False, True)[: 1 + (degree > 2)]:
        for narrow_from in range(1, degree + 2):
            yield Scheme(estrin, narrow_from)


def split(t: Value, count: int) -> tuple[Value, Value | None]:
    """The position within one of `count` equal pieces of [0, 1), and the piece."""
    if count == 1:
        return t, None
    bits = count.bit_length() - 1
    u = (t << bits).rescaled(64).wrapped().named("u", "the position in the piece, Q64")
    return u, (t >> 64 - bits).named("piece")


class Evaluator:
    """Polynomials in `variable`, a fraction in Q64. `index` selects the piece."""

    def __init__(
        self, variable: Value, index: Value | None, machine: Machine, scheme: Scheme
    ) -> None:
        self.variable, self.index, self.machine, self.scheme = variable, index, machine, scheme
        self._powers, self._halves = {1: variable}, dict[int, Value]()
        self._names: dict[str, int] = {}

    def range(self, pieces: Pieces) -> tuple[Fraction, Fraction]:
        reach = Fraction((self.variable.upper >> 48) + 1, 1 << 16)
        ranges = [_bernstein_range(piece, reach) for piece in pieces]
        return min(low for low, _ in ranges), max(high for _, high in ranges)

    def evaluate(self, pieces: Pieces, scale: int, first: int = 0) -> Value:
        """The polynomial times 2^scale. Its constant term is the term of power `first`."""
        used = [k for k in range(len(pieces[0])) if any(piece[k] for piece in pieces)]
        if used in ([], [0]):
            options = [rounded(piece[0], scale) for piece in pieces]
            if self.index is None or len({option.lower for option in options}) == 1:
                return options[0]
            return pick(self.index, options).named(self._fresh(f"c{first}"))
        cut = next(k for k in used if k)
        if self.scheme.estrin and len(used) > 2:
            cut = next(k for k in used if k >= 1 << used[-1].bit_length() - 1)
        low = self.evaluate(tuple(piece[:cut] for piece in pieces), scale, first)
        value = self._add_product(low, tuple(p[cut:] for p in pieces), cut, first + cut)
        least, most = self.range(pieces)
        slack = math.ceil(value.error) + 1
        unit = Fraction(2) ** scale
        value = value.within(math.floor(least * unit) - slack, math.ceil(most * unit) + slack)
        span = f"{first + used[0]} to {first + used[-1]}"
        return value.named(self._fresh(f"p{first}"), f"terms {span}, Q{scale}")

    def _add_product(self, low: Value, high: Pieces, cut: int, first: int) -> Value:
        """low + high * variable^cut. Words are unsigned, so `high` is made positive first."""
        least, most = self.range(high)
        size = max(-least, most, Fraction(1, 1 << 400))
        margin = size / 2**20
        negate = most < -margin
        bias = 0 if negate or least > margin else Fraction(2) ** math.ceil(log2(2 * margin - least))
        positive = tuple(
            tuple(-c for c in piece) if negate else (piece[0] + bias, *piece[1:]) for piece in high
        )
        fits = 64 - math.floor(log2(size + bias + margin)) - 1
        power = self._power(cut)
        if first >= self.scheme.narrow_from:
            constant_only = not any(c for piece in high for c in piece[1:])
            operand = self.evaluate(positive, fits - 32 * constant_only, first)
            product = mul32(operand.at_scale(fits - 32), self._half(cut))
        else:
            operand = self.evaluate(positive, min(fits, low.scale), first)
            product = self.machine.multiply(operand, power)
        product = product.at_scale(low.scale)
        if low.upper == low.lower == 0 and not negate:
            total = product
        else:
            total = low - product if negate else low + product
        if bias:
            total -= _times(power, Fraction(bias), low.scale)
        return total

    def _power(self, n: int) -> Value:
        if n not in self._powers:
            product = self.machine.multiply(self._power(n // 2), self._power(n - n // 2))
            self._powers[n] = product.named(f"{self.variable.name}{n}", "Q64")
        return self._powers[n]

    def _half(self, n: int) -> Value:
        if n not in self._halves:
            power = self._power(n)
            self._halves[n] = (power >> 32).named(f"{power.name}h", "Q32")
        return self._halves[n]

    def _fresh(self, name: str) -> str:
        self._names[name] = self._names.get(name, -1) + 1
        return f"{name}_{self._names[name]}" if self._names[name] else name


def _times(power: Value, factor: Fraction, scale: int) -> Value:
    """The word for `power` times a power of two, which is a shift."""
    return power << scale - power.scale + round(log2(factor))


def padded(pieces: Sequence[Coefficients]) -> Pieces:
    length = max(map(len, pieces))
    return tuple((*piece, *[Fraction(0)] * (length - len(piece))) for piece in pieces)


@lru_cache(maxsize=4096)
def _bernstein_range(coefficients: Coefficients, reach: Fraction) -> tuple[Fraction, Fraction]:
    """Bounds on [0, reach]: a polynomial lies between its Bernstein coefficients on each part."""
    n = len(coefficients) - 1
    scaled = [mpq(c) * mpq(reach) ** k / math.comb(n, k) for k, c in enumerate(coefficients)]
    parts = [[sum(math.comb(i, k) * scaled[k] for k in range(i + 1)) for i in range(n + 1)]]
    for _ in range(3 if n > 1 else 0):
        parts = [half for part in parts for half in _halved(part)]
    return to_fraction(min(map(min, parts))), to_fraction(max(map(max, parts)))


def _halved(points: list[mpq]) -> tuple[list[mpq], list[mpq]]:
    left, right = [], []
    while points:
        left.append(points[0])
        right.append(points[-1])
        points = [(a + b) / 2 for a, b in pairwise(points)]
    return left, right[::-1]
