"""The worst error of any program over its domain, by branch and bound.

On each piece the algebra gives a polynomial and the rounding around it. The piece with the worst
bound is divided, at a branch or a quotient's step if it has one, until that bound is close to an
error that occurs. Small pieces are evaluated input by input. A bound above the claim refutes
nothing, so inputs are tried all along the way.

Signed arithmetic wraps around here. That it never has to is for `conditions.py` to prove.
"""

import heapq
import itertools
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from galactics.core.numbers.domain import Point, points_in, size
from galactics.core.programs.program import Graph, Program, deeply
from galactics.verify.bounds.balls import Ball, above, arithmetic, below, fraction, magnitude
from galactics.verify.bounds.enclosure import Enclosure
from galactics.verify.bounds.reference import Reference
from galactics.verify.proving.analysis import Analysis
from galactics.verify.proving.errors import Bound, Curve, bound_error
from galactics.verify.proving.exploration import FULL_EFFORT, Budget, Exploration, Result
from galactics.verify.proving.iterates import iterates
from galactics.verify.proving.regions import Infeasible, Region

TIE = 1 + 2.0**-30
_POLISH_SECONDS = 4
_CELL_COST = 100
_TOLERANCE = 2**0.01
_FEW = 8
_PROBES = 8
_CLEAR_GAIN = 0.8  # a division that takes the bound down this far is not compared with others
_NEAR = 2
_LOOSE = 8  # a bound that is this many times too high comes from a choice, and not from rounding


@dataclass(frozen=True)
class Outcome:
    """The enclosure's error is attained at `worst`. `obstacle` says what keeps the bound up, and
    `suspects` are the inputs at which it does, if they are few.

    These are facts about the program that was read. They are for the caller to confirm by a run.
    """

    enclosure: Enclosure
    worst: Point
    obstacle: str = ""
    suspects: tuple[Point, ...] = ()


@dataclass(frozen=True, order=True)
class _Piece:
    """Of equal bounds the smaller comes first, which leads down to an input that is at fault. One
    with no `analysis` was evaluated input by input."""

    rank: tuple[float, int, int]
    region: Region = field(compare=False)
    found: Bound = field(compare=False)
    analysis: Analysis | None = field(compare=False)

    @property
    def bound(self) -> float:
        return -self.rank[0]


class Search(Exploration):
    """Errors are in units of 2^`scale`, near the claim's `limit`, so that doubles hold them."""

    def __init__(
        self, graph: Graph, program: Program, reference: Reference, limit: Ball, budget: Budget
    ) -> None:
        super().__init__(graph, Program(program.inputs, program.outputs), reference.domain, budget)
        self.reference, self.result = (
            reference,
            Result(program.outputs[0], reference.contract.output),
        )
        self.whole = replace(self.whole, iterates=iterates(self.program))
        self.scale = math.floor(magnitude(limit))
        self._claimed, self.limit, self._reached = limit, above(limit >> self.scale), -1.0
        self.worst, self.attained = self.whole.point({}), arithmetic().ball(0)
        self._tried: dict[Point, float] = {}
        self._order = itertools.count()

    def run(self, report: Callable[[Outcome], None] = lambda _: None) -> Outcome:
        """`report` is given the best that is known, after each step."""
        budget, start = self.budget, self.budget.work
        with deeply():
            heap, asked = self._pieces([self.whole], math.inf), False
            patience = min(budget.effort, FULL_EFFORT) // 16
            polished = math.inf  # the time at which it stops, once the verdict is known
            while patience > 0 and time.monotonic() < polished:
                worst, before = heap[0], budget.work
                self._probe(worst)
                report(self._outcome(worst))
                # A bound that all but equals the claim will not come down, however it is cut.
                decided = worst.bound <= self.limit * TIE or self._reached > self.limit
                is_close = decided and worst.bound <= self._reached * _TOLERANCE
                if (
                    worst.analysis is None
                    or is_close
                    or budget.is_spent
                    or (decided and budget.is_short)
                ):
                    break
                if not (decided or asked) and budget.work - start > FULL_EFFORT // 16:
                    asked = True
                    for point in self.find_facts(worst.analysis):
                        self._try(point)
                heapq.heappop(heap)
                for piece in self._divided(worst, worst.analysis):
                    heapq.heappush(heap, piece)
                if decided:
                    patience -= budget.work - before
                    polished = min(polished, time.monotonic() + _POLISH_SECONDS)
            if self._outcome(heap[0]).enclosure.verdict_at(self._claimed) != "undecided":
                return self._outcome(heap[0])
            for piece in [] if budget.is_late else heapq.nsmallest(_PROBES, heap) * 16:
                self._probe(piece)
            return self._outcome(heap[0], self._obstacle(heap[0]))

    def _outcome(self, worst: _Piece, obstacle: str = "") -> Outcome:
        found = Enclosure(worst.bound, self.scale, self.attained, self.domain.text(self.worst))
        box = worst.region.box
        return Outcome(
            found, self.worst, obstacle, () if size(box) > _FEW else tuple(points_in(box))
        )

    def _try(self, point: Point) -> float:
        """An upper bound on the error at one input, where no sum is contracted."""
        if point not in self._tried:
            value = self.result.at(self.program, self.domain.words(point))
            least = most = arithmetic().infinity
            if value is not None:
                least, most = self.reference.error(point, value)
            reached = below(least >> self.scale) if least.is_finite() else math.inf
            if reached > self._reached:
                self._reached, self.worst, self.attained = reached, point, least
            self._tried[point] = above(most >> self.scale)
            self.budget.work += 16 + len(self.program.operations) // 32
        return self._tried[point]

    def _at(self, point: Point) -> float:
        """Likewise, in any build. The error is greatest at one of the extreme results."""
        bound = self._try(point)
        if not self.is_open(self.program, [point]):
            return bound
        if (ends := self.possible_results(point, self.result)) is None:
            return math.inf
        return max(
            above(self.reference.error(point, fraction(e))[1] >> self.scale) for e in {*ends}
        )

    def _probe(self, piece: _Piece) -> None:
        """Rounding differs from one input to the next, so the polynomial's peak may not be the
        worst of its neighbours."""
        if piece.analysis is None:
            return
        box, draw = piece.region.box, self.draw

        def near(n: int, ends: tuple[int, int], scattered: bool) -> int:
            distance = draw.getrandbits(max((ends[1] - ends[0]).bit_length() - 4, 3)) * scattered
            return min(max(n + draw.randint(-1, 1) * distance, ends[0]), ends[1])

        points = [*zip(*box, strict=True), self.anywhere(box), self.corner(box)]
        for scattered in (False, True, True, True):
            points.append(tuple(map(near, piece.found.peak, box, [scattered] * len(box))))
        for point in points:
            self._try(point)

    def _pieces(
        self, regions: Iterable[Region], known: float, curve: Curve | None = None
    ) -> list[_Piece]:
        """Each has a bound of at most `known`. A case that no input meets gives none."""
        pieces = []
        for region in regions:
            try:
                found, analysis = self._bounded(region, curve)
            except Infeasible:
                continue
            rank = -min(found.size, known), size(region.box), next(self._order)
            pieces.append(_Piece(rank, region, found, analysis))
        return pieces

    def _bounded(self, region: Region, curve: Curve | None) -> tuple[Bound, Analysis | None]:
        if size(region.box) <= _FEW:
            return Bound(max(map(self._at, points_in(region.box))), region.point({})), None
        self.budget.work += _CELL_COST * len(region.box)
        if curve is not None:
            return curve.on(region), curve.analysis
        analysis = self.analyse(region)
        found = bound_error(analysis, self.result.of(analysis), self.reference, self.scale)
        analysis.keep_to(self.result.op)
        self.charge(analysis)
        return found, analysis

    def _divided(self, piece: _Piece, analysis: Analysis) -> list[_Piece]:
        """Where no place of a change is found, the other ways to divide it are tried out. If none
        gains clearly, the input that was cut least is cut."""
        region = piece.region
        if piece.found.curve is not None:
            return self._pieces(region.halves(0), piece.bound, piece.found.curve)
        regions = analysis.at_change(analysis.splits) or self._at_power_of_two(region)
        self.charge(analysis)
        if regions:
            return self._pieces(regions, piece.bound)
        needed = sorted((s for s in analysis.splits if s.needed), key=lambda s: s.count)
        axes = next(filter(None, map(analysis.axes_of, analysis.obstacles)), region.axes)
        is_loose = piece.found.size > _LOOSE * max(self.limit, self._reached)
        ways = [region.halves(axis) for axis in (axes if is_loose else region.axes)[:3]]
        cases = analysis.by_cases([*needed, *analysis.splits]) if is_loose else None
        tried = []
        for way in [*ways, *filter(None, [cases])]:
            pieces = self._pieces(way, piece.bound)
            worst = max((each.found.size for each in pieces), default=0.0)
            if worst < _CLEAR_GAIN * piece.found.size:
                return pieces
            tried.append(pieces)
        return tried[0]

    def _at_power_of_two(self, region: Region) -> list[Region] | None:
        """An ulp doubles where the true value passes a power of two. This cuts exactly there."""
        if not self.reference.spaced or region.box[1:]:
            return None
        ((low, high),), spacing = region.box, self.reference.spacing
        start = spacing((low,))
        if abs(spacing((high,)) - start) != 1:
            return None
        while low + 1 < high:
            middle = (low + high) // 2
            low, high = (middle, high) if spacing((middle,)) == start else (low, middle)
        self.budget.work += 2 * _CELL_COST
        return region.cut(0, low)

    def _obstacle(self, piece: _Piece) -> str:
        if piece.bound <= self.limit * TIE:
            return "the bound is too close to the claim to tell them apart"
        if piece.analysis is not None:
            if piece.bound < _NEAR * self._reached:  # so that nothing went badly wrong
                piece.analysis.obstacles.clear()
            cause = "the rounding may add up to more than the claim allows"
            return self.obstacle(piece.analysis, cause)
        if self.program.contracts:
            where = self.domain.described(piece.region.box)
            return (
                f"the error may pass the claim if a compiler contracts a product and a sum, {where}"
            )
        if piece.bound == math.inf:
            return (
                f"a NaN or the sign of a zero may matter, {self.domain.described(piece.region.box)}"
            )
        return "the error is too close to the claim to tell them apart"
