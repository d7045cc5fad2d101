"""A bound on a core's error for every input, without running it: polynomial plus rounding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import galactics.core.interrupts  # noqa: F401

from sage.rings.rational_field import QQ

from galactics.core.numbers.expression import polynomial
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.polynomial import Coefficients
from galactics.core.numbers.problem import Problem
from galactics.core.programs.program import Core
from galactics.core.progress import Progress, silent
from galactics.verify.bounds.balls import UP, RationalPolynomial, above, arithmetic, fraction
from galactics.verify.bounds.supnorm import ErrorFunction, cover
from galactics.verify.proving.rounding import Piece, pieces
from galactics.verify.reading.refusals import Mismatch

_ORDER = 28
_TOLERANCE = 2**0.01
_NEGLIGIBLE = 2.0**-90


@dataclass(frozen=True)
class Goal:
    """On inputs 0 to `last`, the value is result * 2^(`exponent` + `slope` * quotient)."""

    core: Core
    problem: Problem
    last: int
    output: IntegerType
    exponent: int
    slope: int = 0
    zero: int | None = None  # an input at which the error's weight vanishes


@dataclass(frozen=True)
class Stretch:
    """The error on one piece is at most `approximation` + `rounding`."""

    piece: Piece
    quotient: int
    exponent: int
    polynomial: Coefficients
    approximation: float
    rounding: float

    @property
    def bound(self) -> float:
        return (self.approximation + self.rounding) * UP


@dataclass(frozen=True)
class Proof:
    goal: Goal
    stretches: tuple[Stretch, ...]

    @property
    def worst(self) -> Stretch:
        return max(self.stretches, key=lambda stretch: stretch.bound)


def prove(goal: Goal, progress: Progress = silent, task: str = "proving") -> Proof:
    core, window = goal.core, (goal.output.least, 1 << goal.output.bits)
    ranges = _octaves(goal.last) if core.quotient else [(0, goal.last)]
    if goal.zero is not None:  # no rounding is allowed there, so that input is evaluated exactly
        around = (0, goal.zero - 1), (goal.zero, goal.zero), (goal.zero + 1, goal.last)
        ranges = [(first, last) for first, last in around if first <= last]
    stretches = []
    for piece in pieces(core, core.inputs[0], ranges, [core.result], window):
        quotient = piece.constant(core.quotient) if core.quotient else 0
        exponent = goal.exponent + goal.slope * min(quotient, 1 << 16)
        word = piece.word(core.result, *window)
        if word.error > 2.0**128:
            raise Mismatch(f"{core.result.place}: rounding swamps the result")
        # Rounding is mostly downwards, so the polynomial is moved to the middle of what it allows.
        middle = Fraction(round(word.over - word.under), 2)
        slack = max(word.under + middle, word.over - middle) * UP
        exact = scaled(word.polynomial + QQ(middle), exponent)
        if piece.first == goal.zero:
            is_exact = exact == (Fraction(goal.problem.error == "complement"),)
            approximation, rounding = 0.0 if is_exact else math.inf, 0.0
        else:
            approximation, rounding = _bounds(goal.problem, exact, piece, slack, exponent)
        stretches.append(Stretch(piece, quotient, exponent, exact, approximation, rounding))
        progress(task, piece.last + 1, goal.last + 1)
    return Proof(goal, tuple(stretches))


def scaled(exact: RationalPolynomial, exponent: int, step: int = 0) -> Coefficients:
    """The coefficients of 2^exponent * exact(2^step * x)."""
    terms = enumerate(exact.list())
    return tuple(fraction(c) * Fraction(2) ** (exponent + step * k) for k, c in terms) or (
        Fraction(0),
    )


def _octaves(last: int) -> Sequence[tuple[int, int]]:
    """0, 1, 2 to 3, and so on: the trials weigh the error by how near the input is to zero."""
    return [(0, 0), *((1 << k, min((2 << k) - 1, last)) for k in range(last.bit_length()))]


def _bounds(
    problem: Problem, exact: Coefficients, piece: Piece, slack: float, exponent: int
) -> tuple[float, float]:
    rings = arithmetic()
    error = ErrorFunction(problem, polynomial(exact), rings, max(_ORDER, min(len(exact) + 8, 120)))
    if piece.first == piece.last:
        return above(error.at(Fraction(piece.first))), 0.0
    found = cover(
        error, Fraction(piece.first), Fraction(piece.last), tolerance=_TOLERANCE, floor=_NEGLIGIBLE
    )
    size = rings.ball(slack) << exponent
    return found.bound, max(above(size / cell.weight) for cell in found.cells) if slack else 0.0
