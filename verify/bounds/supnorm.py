"""The largest error of an approximation over a real interval, by branch and bound."""

import heapq
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from galactics.core.errors import BadInput
from galactics.core.numbers.expression import Expression, number
from galactics.core.numbers.numeric import decimal, log2
from galactics.core.numbers.polynomial import expand
from galactics.core.numbers.problem import Problem
from galactics.verify.bounds import intervals, series
from galactics.verify.bounds.balls import (
    DOWN,
    TINY,
    UP,
    Arithmetic,
    Ball,
    NotRegular,
    above,
    below,
    fraction,
    magnitude,
)
from galactics.verify.bounds.extent import extent

MAX_CELLS = 12_000
TOLERANCE = 2**0.002
_DEPTH = 200  # a cell this many halvings below its own magnitude that has no bound is singular
_SLIVER = 64  # such a cell is at an end if it is within so many of its own widths
_HEADROOM = 600  # bits above the scale from which an error's bound may overflow a double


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


class OutOfScale(Exception):
    """The error reaches about 2^`scale`, which is too far above its unit for doubles to hold."""

    def __init__(self, scale: int) -> None:
        self.scale = scale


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

    def expanded_at(self, x: Fraction) -> Ball:
        """The same, with the rounding that a Taylor model about x has."""
        try:
            top, bottom, _ = series.models(self.difference, self.weight, x, x, 1, self.rings)
        except NotRegular:
            return self.at(x)
        return top.polynomial[0] / bottom.polynomial[0]

    def cell(self, lower: Fraction, upper: Fraction) -> Cell:
        try:
            found = self._by_taylor_models(lower, upper)
        except NotRegular:
            return self._by_intervals(lower, upper)
        # A remainder far above the size of the error: the range is too wide for a series.
        return found if found.bound < 2**20 else max(found, self._by_intervals(lower, upper))

    def sliver(self, lower: Fraction, upper: Fraction, end: Expression) -> Cell | None:
        """A bound on a tiny range at an end of the interval, where the domain may end as well."""
        rings, zero = self.rings, Fraction(0)
        try:
            ends = [fraction(x) for x in intervals.enclose(end, zero, zero, rings).endpoints()]
            low, high = (end.value, end.value) if end.op == "number" else ends
            if max(low - upper, lower - high) > _SLIVER * (upper - lower):
                return None
            intervals.enclose(self.quotient, low, high, rings, clip=True)
            error = intervals.enclose(self.quotient, lower, upper, rings, clip=True)
        except NotRegular:
            return None
        bound = above(rings.balls(error.magnitude()) >> self.scale)
        return Cell(lower, upper, bound, 0.0, lower, rings.ball(0)) if bound < math.inf else None

    def singularity(self, lower: Fraction, upper: Fraction, place: str = "") -> BadInput:
        """Say why the error has no bound on this tiny range."""
        name, kind = self.problem.name, self.problem.error
        digits = 12 if lower < upper else 20
        place = place or f"x = {decimal(series.simplest(lower, upper), digits)}"
        if self._range(self.problem.function, lower, upper) is None:
            return BadInput(f"{name} has a pole, is undefined or overflows at {place}")
        weight = self._range(self.weight, lower, upper)
        if weight is None or not weight.contains_zero():
            return BadInput(f"the error at {place} is too large to bound")
        return BadInput(
            f"{name} is {'zero' if kind == 'relative' else '1'} at {place}, so its {kind} error "
            "is undefined there.\n  Use absolute error, or an interval without that point."
        )

    def _range(self, node: Expression, lower: Fraction, upper: Fraction) -> Ball | None:
        """Every value on a tiny range, if they are bounded."""
        with suppress(NotRegular):
            return self.rings.balls(intervals.enclose(node, lower, upper, self.rings))
        with suppress(NotRegular):
            model = series.models(node, number(1), lower, upper, self.order or 8, self.rings)[0]
            spread = sum(map(abs, model.polynomial.list()[1:]), model.remainder)
            return model.polynomial[0].add_error(spread)
        return None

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
    rescale: bool = False,
    report: Callable[[float, Fraction], None] = lambda *_: None,
) -> Cover:
    """Split the worst cell until its bound is below `floor`, or close to an error that occurs.

    Splitting goes on while `threshold` lies between the two. After MAX_CELLS the cover is returned
    as it stands: sound, but loose. With `rescale`, an error that overflows raises `OutOfScale`.
    Before each split, `report` is told the bound and the worst x so far.
    """
    heap = [error.cell(lower, upper)]
    peak, peak_at = heap[0].peak, heap[0].peak_at
    for _ in range(MAX_CELLS // 2):
        worst = heap[0]
        settled = worst.bound <= peak * tolerance and not peak <= threshold < worst.bound
        if settled or worst.bound <= max(floor, peak * (1 + 2.0**-36)):
            break
        report(worst.bound, peak_at)
        if rescale and worst.bound == math.inf:
            _check_scale(error, worst)
        size = upper - lower if worst.lower <= 0 <= worst.upper else abs(worst.upper)
        depth = _DEPTH if worst.bound == math.inf else error.rings.precision * 4
        if log2((worst.upper - worst.lower) / min(size, upper - lower)) < -depth:
            if worst.bound < math.inf:
                break
            ends = error.problem.lower, error.problem.upper
            slivers = (error.sliver(worst.lower, worst.upper, end) for end in ends)
            if not (sliver := next(filter(None, slivers), None)):
                raise error.singularity(worst.lower, worst.upper)
            heapq.heapreplace(heap, sliver)
            continue
        heapq.heappop(heap)
        middle = Fraction(0) if worst.lower < 0 < worst.upper else (worst.lower + worst.upper) / 2
        for half in (error.cell(worst.lower, middle), error.cell(middle, worst.upper)):
            heapq.heappush(heap, half)
            if half.peak > peak:
                peak, peak_at = half.peak, half.peak_at
    return Cover(tuple(heap), peak, peak_at)


def _check_scale(error: ErrorFunction, cell: Cell) -> None:
    for x in (cell.lower, cell.upper):
        with suppress(NotRegular):
            least = series.value(error.quotient, x, error.rings).below_abs()
            if error.scale + _HEADROOM < magnitude(least) < 2**60:
                raise OutOfScale(math.floor(magnitude(least)))
