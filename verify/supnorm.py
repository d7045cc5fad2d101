"""The largest error of an approximation over a real interval, by branch and bound."""

import heapq
import math
from dataclasses import dataclass
from fractions import Fraction

from galactics.core.errors import BadInput
from galactics.core.expression import Expression, number
from galactics.core.numeric import decimal, log2
from galactics.core.polynomial import expand
from galactics.core.problem import Problem
from galactics.verify import intervals, series
from galactics.verify.balls import (
    DOWN,
    TINY,
    UP,
    Arithmetic,
    Ball,
    NotRegular,
    above,
    below,
)
from galactics.verify.extent import extent

MAX_CELLS = 12_000
TOLERANCE = 2**0.002
_DEPTH = 200  # a cell this many halvings below its own magnitude that has no bound is singular


@dataclass(frozen=True)
class Cell:
    """The error is at most `bound` on [lower, upper], and at least `peak` at `peak_at`."""

    lower: Fraction
    upper: Fraction
    bound: float
    peak: float
    peak_at: Fraction
    weight: Ball  # at most |weight|; zero where that has a zero

    def __lt__(self, other: "Cell") -> bool:
        """The worse bound comes first. Among cells with no bound, the narrower one does."""
        if self.bound != other.bound:
            return self.bound > other.bound
        return self.upper - self.lower < other.upper - other.lower


class ErrorFunction:
    """|approximation - f| / |weight|, in units of 2^scale so that doubles can hold it."""

    def __init__(
        self, problem: Problem, approximation: Expression, rings: Arithmetic, order: int
    ) -> None:
        self.problem, self.rings, self.order = problem, rings, order
        self.difference, self.weight = approximation - problem.function, problem.weight
        self.quotient = self.difference / self.weight
        self.scale = 0

    @property
    def is_zero(self) -> bool:
        return expand(self.difference) == (Fraction(0),)

    def at(self, x: Fraction) -> Ball:
        """The signed error at one point, unscaled."""
        try:
            return series.value(self.quotient, x, self.rings)
        except NotRegular:
            raise self.singularity(x, x) from None

    def cell(self, lower: Fraction, upper: Fraction) -> Cell:
        try:
            found = self._by_taylor_models(lower, upper)
        except NotRegular:
            return self._by_intervals(lower, upper)
        # A remainder far above the size of the error: the range is too wide for a series.
        return found if found.bound < 2**20 else max(found, self._by_intervals(lower, upper))

    def singularity(self, lower: Fraction, upper: Fraction, variable: str = "x =") -> BadInput:
        """Say why the error has no bound on this tiny range."""
        name, kind = self.problem.name, self.problem.error
        place = f"{variable} {decimal(series.simplest(lower, upper), 12 if lower < upper else 20)}"
        alone = Problem(self.problem.function, number(lower), number(upper), "absolute")
        probe = ErrorFunction(alone, number(0), self.rings, self.order)
        if probe.cell(lower, upper).bound == math.inf:
            return BadInput(f"{name} has a pole, is undefined or overflows at {place}")
        if kind == "absolute":
            return BadInput(f"the error at {place} is too large to bound")
        return BadInput(
            f"{name} is {'zero' if kind == 'relative' else '1'} at {place}, so its {kind} error "
            "is undefined there.\n  Use absolute error, or an interval without that point."
        )

    def _by_taylor_models(self, lower: Fraction, upper: Fraction) -> Cell:
        n = self.order
        top, bottom, divided = series.models(
            self.difference, self.weight, lower, upper, n, self.rings
        )
        # Dividing the models rather than the functions keeps the cancellation in the numerator:
        # top / bottom = q + (top - q * bottom) / bottom, for any polynomial q.
        unit = 1 / bottom.polynomial[0]
        shrunk = unit >> self.scale
        numerator, denominator = top.polynomial * shrunk, bottom.polynomial * unit
        wobble = above(bottom.remainder * unit)
        least = (extent(denominator).least - wobble * UP) * DOWN
        if not least > 0:
            raise NotRegular
        quotient = numerator._mul_trunc_(denominator.inverse_series_trunc(n), n)
        shape = extent(quotient)
        residue = sum(map(abs, (numerator - quotient * denominator).list()), top.remainder * 0)
        slack = (above(residue) + above(top.remainder * shrunk) + shape.largest * wobble) / least
        if not slack < math.inf:
            raise NotRegular
        weight = abs(bottom.polynomial[0]) * self.rings.ball(0 if divided else least)
        peak = max(shape.peak - slack * UP, 0.0) * DOWN
        peak_at = (lower + upper + (upper - lower) * Fraction(shape.peak_at)) / 2
        return Cell(lower, upper, (shape.largest + slack) * UP, peak, peak_at, weight)

    def _by_intervals(self, lower: Fraction, upper: Fraction) -> Cell:
        rings, centre = self.rings, (lower + upper) / 2
        try:
            error = intervals.enclose(self.quotient, lower, upper, rings)
            weight = intervals.enclose(self.weight, lower, upper, rings).mignitude()
            peak, peak_at = max(
                (below(rings.balls(intervals.enclose(self.quotient, x, x, rings)) >> self.scale), x)
                for x in (lower, centre, upper)
            )
        except NotRegular:
            return Cell(lower, upper, math.inf, 0.0, centre, rings.ball(0))
        bound = above(rings.balls(error.magnitude()) >> self.scale)
        return Cell(lower, upper, bound, peak, peak_at, rings.balls(weight))


@dataclass(frozen=True)
class Cover:
    """Cells that cover the interval, and the largest error that any of them shows."""

    cells: tuple[Cell, ...]
    peak: float
    peak_at: Fraction

    @property
    def bound(self) -> float:
        return max(cell.bound for cell in self.cells)


def cover(
    error: ErrorFunction,
    lower: Fraction,
    upper: Fraction,
    *,
    tolerance: float = TOLERANCE,
    floor: float = 4 * TINY,
    threshold: float = 0.0,
) -> Cover:
    """Split the worst cell until its bound is below `floor`, or close to an error that occurs.

    Splitting goes on while `threshold` lies between the two. After MAX_CELLS the cover is returned
    as it stands: sound, but loose.
    """
    heap = [error.cell(lower, upper)]
    peak, peak_at = heap[0].peak, heap[0].peak_at
    for _ in range(MAX_CELLS // 2):
        worst = heap[0]
        settled = worst.bound <= peak * tolerance and not peak <= threshold < worst.bound
        if settled or worst.bound <= max(floor, peak * (1 + 2.0**-36)):
            break
        size = upper - lower if worst.lower <= 0 <= worst.upper else abs(worst.upper)
        depth = _DEPTH if worst.bound == math.inf else error.rings.precision * 4
        if log2((worst.upper - worst.lower) / min(size, upper - lower)) < -depth:
            if worst.bound == math.inf:
                raise error.singularity(worst.lower, worst.upper)
            break
        heapq.heappop(heap)
        middle = Fraction(0) if worst.lower < 0 < worst.upper else (worst.lower + worst.upper) / 2
        for half in (error.cell(worst.lower, middle), error.cell(middle, worst.upper)):
            heapq.heappush(heap, half)
            if half.peak > peak:
                peak, peak_at = half.peak, half.peak_at
    return Cover(tuple(heap), peak, peak_at)
