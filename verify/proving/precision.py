"""The worst error of any program over a range of inputs, by branch and bound.

On each piece the algebra gives a polynomial and the rounding around it. The piece with the worst
bound is cut, at a branch or a quotient's step if it has one, until that bound is close to an error
that occurs. Short pieces are evaluated input by input. A bound above the claim refutes nothing, so
inputs are tried all along the way.
"""

import heapq
import math
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from galactics.core.programs.program import Graph, Hazard, Operation, Program, deeply
from galactics.core.progress import Progress, silent
from galactics.verify.bounds.balls import UP, Ball, above, below, fraction, magnitude
from galactics.verify.bounds.enclosure import Enclosure
from galactics.verify.bounds.supnorm import ErrorFunction
from galactics.verify.proving.analysis import Analysis
from galactics.verify.proving.solver import witness
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.running.oracle import Oracle

# Work is counted in operations analysed, so that a verdict does not depend on the machine's load.
FULL_EFFORT = 600_000
_CELL_COST = 100
_TOLERANCE = 2**0.01
_FEW = 8
_PROBES = 8
_MOST_QUESTIONS = 16


@dataclass(frozen=True)
class Outcome:
    """`hazard` occurs at the enclosure's worst input. `obstacle` says what keeps the bound up.

    These are facts about the program that was read. They are for the caller to confirm by a run.
    """

    enclosure: Enclosure
    hazard: Hazard | None
    obstacle: str


@dataclass(frozen=True)
class _Analysis:
    """`error` is that of the polynomial, as a function of u, and `noise` the rounding around it."""

    algebra: Analysis
    error: ErrorFunction
    noise: Ball
    hazard: Hazard | None


@dataclass(frozen=True, order=True)
class _Piece:
    """Of equal bounds the shorter comes first, which leads down to an input that is at fault."""

    rank: tuple[float, int, int]
    first: int = field(compare=False)
    last: int = field(compare=False)
    analysis: _Analysis | None = field(compare=False, default=None)
    smooth: bool = field(compare=False, default=False)  # whether rounding is negligible in it
    peak: int = field(compare=False, default=0)

    @property
    def bound(self) -> float:
        return -self.rank[0]


def inside(graph: Graph, x: Operation, first: int, last: int) -> Operation:
    offset = graph.make("-", x, graph.constant(first, x.width))
    return graph.inverse(graph.test("<", graph.constant(last - first, x.width), offset))


class Search:
    """Errors are in units of 2^`scale`, near the claim's `limit`, so that doubles hold them."""

    def __init__(self, graph: Graph, program: Program, oracle: Oracle, limit: Ball) -> None:
        self.graph, self.program, self.oracle = graph, program, oracle
        self.scale = math.floor(magnitude(limit))
        self.limit, self.work = above(limit >> self.scale), 0
        self.hazard: Hazard | None = None
        self.worst_input, self.attained = 0, oracle.rings.ball(0)
        self._reached, self._draw = -1.0, random.Random(0)
        self._facts: dict[Operation, int] = {}
        self._tried: dict[int, float] = {}

    def run(
        self, first: int, last: int, effort: int = FULL_EFFORT, progress: Progress = silent
    ) -> Outcome:
        with deeply():
            heap, asked, patience = [self._piece(first, last)], False, effort // 16
            while self.hazard is None and self.work < effort and patience > 0:
                worst, before = heap[0], self.work
                self._probe(worst)
                decided = worst.bound * UP <= self.limit or self._reached > self.limit
                if worst.analysis is None or (
                    decided and worst.bound <= self._reached * _TOLERANCE
                ):
                    break
                if not (decided or asked) and self.work > FULL_EFFORT // 16:
                    asked = True
                    self._ask_solver(worst.analysis.algebra, first, last)
                heapq.heappop(heap)
                for piece in self._halves(worst, worst.analysis):
                    heapq.heappush(heap, piece)
                patience -= (self.work - before) * decided
                progress("proving", self.work, effort)
            for piece in (
                heapq.nsmallest(_PROBES, heap) * 16 * (self._reached <= self.limit < heap[0].bound)
            ):
                self._probe(piece)
        found = Enclosure(heap[0].bound, self.scale, self.attained, str(self.worst_input))
        return Outcome(found, self.hazard, self._obstacle(heap[0]))

    def _try(self, x: int) -> float:
        """An upper bound on the error at one input."""
        if x not in self._tried and self.hazard is None:
            values = self.program.run(x)
            self.hazard = next((h for h in self.program.hazards if values[h.condition]), None)
            least, most = self.oracle.error(x, values[self.program.outputs[0]], 0)
            size = below(least >> self.scale) if least.is_finite() else math.inf
            if self.hazard or size > self._reached:
                self._reached, self.worst_input, self.attained = size, x, least
            self._tried[x] = math.inf if self.hazard else above(most >> self.scale)
            self.work += 16 + len(values) // 32
        return self._tried.get(x, math.inf)

    def _probe(self, piece: _Piece) -> None:
        """Rounding differs from one input to the next, so the polynomial's peak may not be the
        worst of its neighbours."""
        if piece.analysis is not None:
            first, last, draw = piece.first, piece.last, self._draw
            offsets = (
                draw.randint(-1, 1) * draw.getrandbits(max((last - first).bit_length() - 4, 3))
                for _ in range(3)
            )
            for x in (
                first,
                last,
                draw.randint(first, last),
                *(piece.peak + d for d in (0, *offsets)),
            ):
                self._try(min(max(x, first), last))

    def _piece(self, first: int, last: int, known: _Analysis | None = None) -> _Piece:
        if last - first < _FEW:
            return _Piece((-max(map(self._try, range(first, last + 1))), 0, first), first, last)
        analysis = known or self._analyse(first, last)
        if analysis.hazard:
            return _Piece((-math.inf, last - first, first), first, last, analysis, peak=first)
        self.work += _CELL_COST
        unknowns = analysis.algebra.unknowns
        centre, radius = fraction(unknowns.centre), fraction(unknowns.radius)
        cell = analysis.error.cell((first - centre) / radius, (last - centre) / radius)
        rounding = 0.0
        if not analysis.noise.is_zero():
            rounding = above(analysis.noise / cell.weight >> self.scale)
        bound = (cell.bound + rounding) * UP
        smooth = rounding < max(cell.bound - cell.peak, cell.bound / 512)
        peak = round(centre + radius * cell.peak_at)
        return _Piece((-bound, last - first, first), first, last, analysis, smooth, peak)

    def _analyse(self, first: int, last: int) -> _Analysis:
        algebra = Analysis(self.graph, self.program.inputs[0], first, last, self._facts)
        open_ = [h for h in self.program.hazards if algebra.view(h.condition).upper]
        error, rounding = algebra.error(self.program.outputs[0], self.oracle)
        error.scale = self.scale
        self.work += len(algebra.known)
        return _Analysis(algebra, error, rounding, next(iter(open_), None))

    def _halves(self, piece: _Piece, analysis: _Analysis) -> Iterator[_Piece]:
        algebra, before = analysis.algebra, analysis.algebra.work
        at = algebra.cut(piece.first, piece.last, [] if piece.smooth else algebra.splits)
        self.work += algebra.work - before
        for ends in ((piece.first, at), (at + 1, piece.last)):
            yield self._piece(*ends, analysis if piece.smooth else None)

    def _ask_solver(self, algebra: Analysis, first: int, last: int) -> None:
        """A value that is the same on all of some inputs, though the algebra cannot see why, is
        either always so or is hiding a rare input."""
        g, x = self.graph, self.program.inputs[0]
        runs = [self.program.run(self._draw.randint(first, last)) for _ in range(32)]
        open_ = [
            op for op, value in algebra.known.items() if not value.is_constant and op in runs[0]
        ]
        steady = [op for op in open_ if len({run[op] for run in runs}) == 1]
        for op in steady[:_MOST_QUESTIONS]:
            usual = g.test("==", op, g.constant(runs[0][op], op.width))
            with suppress(Unsupported):
                found = witness(
                    g.make("&", g.inverse(usual), inside(g, x, first, last)), seconds=0.5
                )
                if found is None:
                    self._facts[op] = runs[0][op]
                else:
                    self._try(first + (found.get(x, first) - first) % 2**x.width)

    def _obstacle(self, piece: _Piece) -> str:
        if piece.analysis is None:
            return "the error is too close to the claim to tell them apart"
        where = f"on the inputs {piece.first} to {piece.last}"
        if hazard := piece.analysis.hazard:
            return f"{hazard.place}: {hazard.cause} was not ruled out, {where}"
        for op, reason in piece.analysis.algebra.obstacles.items():
            return f"{op.place}: {reason}, {where}"
        return f"the rounding may add up to more than the claim allows, {where}"
