"""Polynomials with balls for coefficients, in variables that each run over [-1, 1].

One variable, u, may have a high degree, and Arb does the arithmetic in it. A function of several
inputs has a further variable for each of the others, in which its degree is kept low.
"""

import itertools
from functools import lru_cache, reduce
from operator import add

from gmpy2 import mpq

from galactics.core.numbers.floats import Rational, binade, power_of_two
from galactics.verify.bounds.balls import Ball, BallPolynomial, above, arithmetic
from galactics.verify.bounds.extent import extent

Range = tuple[Rational, Rational]
Monomial = tuple[int, ...]
"""The numbers of its variables, in order."""

OTHER_DEGREE = 8  # the total degree that is kept in the variables other than u
_SERIES_LENGTH = 24
_MOST_SIGNS = 3  # variables whose two ends are tried in every combination
_SAFE = 2.0**800  # sizes from its inverse up to it are handled in doubles


@lru_cache(maxsize=4096)
def ball(value: Rational) -> Ball:
    return arithmetic().balls(int(value.numerator)) / int(value.denominator)


def rational(real: object) -> Rational:
    """An end of a ball, exactly."""
    return mpq(*map(int, real.as_integer_ratio()))  # type: ignore[attr-defined]


def size_above(value: Ball) -> Rational:
    """At least |value|, which may be outside the range of doubles."""
    size = above(value)
    is_safe = not size or 1 / _SAFE < size < _SAFE
    return mpq(size) if is_safe else rational(value.above_abs().upper())


class Polynomial:
    """`parts` has a polynomial in u for each monomial in the other variables."""

    __slots__ = ("parts",)

    def __init__(self, parts: dict[Monomial, BallPolynomial] | None = None) -> None:
        self.parts = parts or {}

    @classmethod
    def of(cls, coefficients: list[Ball], variable: int | None = None) -> "Polynomial":
        """In ascending powers of u, or of another variable."""
        ring = arithmetic().polynomials
        if variable is None:
            return cls({(): ring(coefficients)})
        return cls({(variable,) * k: ring([c]) for k, c in enumerate(coefficients)})

    @property
    def main(self) -> BallPolynomial:
        """The part that is in u alone."""
        return self.parts[()] if () in self.parts else arithmetic().polynomials.zero()

    @property
    def others(self) -> dict[Monomial, BallPolynomial]:
        return {monomial: part for monomial, part in self.parts.items() if monomial}

    def __add__(self, other: "Polynomial") -> "Polynomial":
        parts = dict(self.parts)
        for monomial, part in other.parts.items():
            parts[monomial] = parts[monomial] + part if monomial in parts else part
        return Polynomial(parts)

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        return self + Polynomial({monomial: -part for monomial, part in other.parts.items()})

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        parts: dict[Monomial, BallPolynomial] = {}
        for left, a in self.parts.items():
            for right, b in other.parts.items():
                monomial = tuple(sorted(left + right))
                parts[monomial] = parts[monomial] + a * b if monomial in parts else a * b
        return Polynomial(parts)

    def times(self, factor: Ball) -> "Polynomial":
        return Polynomial({monomial: part * factor for monomial, part in self.parts.items()})

    def plus(self, constant: Ball) -> "Polynomial":
        return Polynomial(self.parts | {(): self.main + constant})

    def truncated(self, length: int) -> tuple["Polynomial", "Polynomial"]:
        """The terms below that power of u, and of a low degree in the rest. Then all the others."""
        kept, dropped = {}, {}
        for monomial, part in self.parts.items():
            if len(monomial) > OTHER_DEGREE:
                dropped[monomial] = part
            elif part.degree() < length:
                kept[monomial] = part
            else:
                kept[monomial], dropped[monomial] = part.truncate(length), part >> length << length
        return Polynomial(kept), Polynomial(dropped)

    def guess(self) -> "Polynomial":
        """A short polynomial near this one, whose coefficients are exact."""
        ring, kept = arithmetic().polynomials, self.truncated(_SERIES_LENGTH)[0]
        return Polynomial({m: ring([c.squash() for c in p.list()]) for m, p in kept.parts.items()})

    def power(self, exponent: Rational) -> "Polynomial":
        """A guess at the inverse or at the square root, by the binomial series about `main`.

        The constant term must not be zero, and for a root it must be positive.
        """
        base = self.guess()
        inverse = base.main.inverse_series_trunc(_SERIES_LENGTH)
        lead = inverse if exponent == -1 else base.main._sqrt_series(_SERIES_LENGTH)
        total, one = Polynomial({(): lead}).guess(), arithmetic().ball(1)
        if not base.others:
            return total
        small, series = (Polynomial(base.others) * Polynomial({(): inverse})).guess(), Polynomial()
        for k in range(OTHER_DEGREE, 0, -1):
            series = (series.plus(one) * small).times(ball(mpq(exponent - k + 1) / k)).guess()
        return (total * series.plus(one)).guess()

    def spread(self) -> Range:
        """A quick bound on its values: the constant term, give or take all the others."""
        start, *rest = self.main.list() or [arithmetic().balls(0)]
        if len(self.parts) > (() in self.parts):
            rest += [c for part in self.others.values() for c in part.list()]
        middle, size = rational(start.mid()), size_above(sum(map(abs, rest), start.rad_as_ball()))
        return middle - size, middle + size

    def reach(self) -> Range:
        """A close bound on its values."""
        if len(self.parts) == (() in self.parts):
            return _reach(self.main)
        corners, (least, most) = self._corners()
        ranges = [_reach(part) for part in corners.values()]
        return min(low for low, _ in ranges) + least, max(high for _, high in ranges) + most

    def peak(self) -> dict[int | None, float]:
        """About where its size is greatest. None stands for u."""
        size = max(map(abs, self.spread()))
        corners = self.times(ball(1 / size))._corners()[0] if size else {(): self.main}
        found = {corner: extent(part) for corner, part in corners.items()}
        corner = max(found, key=lambda each: found[each].peak)
        return {None: found[corner].peak_at, **dict(corner)}

    def _corners(self) -> tuple[dict[tuple[tuple[int, float], ...], BallPolynomial], Range]:
        """The terms that are linear in the other variables are extreme where those are 1 or -1.
        This gives them at each such corner, and a bound on the terms that are left."""
        rest = self.others
        linear = {m[0]: rest.pop(m) for m in sorted(m for m in rest if len(m) == 1)[:_MOST_SIGNS]}
        corners = {}
        for signs in itertools.product((1.0, -1.0), repeat=len(linear)):
            corner = tuple(zip(linear, signs, strict=True))
            terms = (linear[k] if sign > 0 else -linear[k] for k, sign in corner)
            corners[corner] = reduce(add, terms, self.main)
        return corners, Polynomial(rest).spread()


def _reach(polynomial: BallPolynomial) -> Range:
    """A polynomial whose slope keeps its sign is extreme at the ends."""
    start, slope, rest = polynomial[0], polynomial[1], polynomial.list()[2:]
    if not rest or abs(slope) >= sum(abs(c) * k for k, c in enumerate(rest, 2)):
        ends = [polynomial(start.parent()(u)) for u in (-1, 1)]
    else:
        scale = binade(size_above(sum(map(abs, rest), abs(slope))))
        found = extent(((polynomial >> 1) << 1) * ball(power_of_two(-scale)))
        ends = [start + (start.parent()(end) << scale) for end in (found.lower, found.upper)]
    return rational(min(end.lower() for end in ends)), rational(max(end.upper() for end in ends))
