"""A bound on a core's error for every input, stretch by stretch, as the trials need it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.polynomial import Coefficients
from galactics.core.programs.program import Core, Graph, Operation, deeply, in_order
from galactics.verify.bounds.balls import UP, RationalPolynomial, above, below, fraction
from galactics.verify.bounds.supnorm import cover
from galactics.verify.proving.analysis import Analysis
from galactics.verify.proving.regions import Region
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.running.oracle import Oracle

MAX_RANGES = 8000
_MOST_QUOTIENT = 1 << 16
_NEGLIGIBLE = 2.0**-90


@dataclass(frozen=True)
class Goal:
    """On inputs 0 to `last`, the value is result * 2^(`exponent` + `slope` * quotient)."""

    core: Core
    oracle: Oracle
    last: int
    output: IntegerType
    exponent: int
    slope: int = 0
    zero: int | None = None  # an input at which the error's weight vanishes

    def result(self, graph: Graph) -> Operation:
        return graph.resized(self.core.result, self.output.bits)

    def scale(self, quotient: int) -> int:
        return self.exponent + self.slope * min(quotient, _MOST_QUOTIENT)

    def error_at(self, x: int) -> float:
        """At least this, by evaluating the core."""
        result, *quotient = self.core.results(x)
        word = self.output.wrapped(result) % 2**64
        return below(self.oracle.error(x, word, self.scale(sum(quotient)))[0])


@dataclass(frozen=True)
class Stretch:
    """Here the result is at most `largest`, and its error at most `approximation` + `rounding`."""

    first: int
    last: int
    quotient: int
    exponent: int
    largest: int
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


def stretches(graph: Graph, goal: Goal) -> tuple[Stretch, ...]:
    core, result, found = goal.core, goal.result(graph), []
    # The trials weigh the error by how near the input is to zero, so each octave has its own bound.
    starts = [0, *(2**k for k in range(goal.last.bit_length() if core.quotient else 0))]
    if goal.zero is not None:  # no rounding is allowed there, so that input stands alone
        starts = sorted({0, goal.zero, min(goal.zero + 1, goal.last)})
    for piece in pieces(graph, core, [*starts, goal.last + 1], [result], goal.output.signed):
        quotient = piece.view(core.quotient).lower if core.quotient else 0
        exponent = goal.scale(quotient)
        largest = piece.view(result, goal.output.signed).upper
        if piece.first == piece.last:
            errors = above(goal.oracle.error(piece.first, largest % 2**64, exponent)[1]), 0.0
        else:
            error, rounding = piece.error(
                piece.view(result, goal.output.signed), goal.oracle, exponent
            )
            cells = cover(error, Fraction(-1), Fraction(1), floor=_NEGLIGIBLE)
            weighed = (above(rounding / cell.weight) for cell in cells.cells if rounding)
            errors = cells.bound, max(weighed, default=0.0)
        found.append(Stretch(piece.first, piece.last, quotient, exponent, largest, *errors))
    return tuple(found)


def scaled(
    exact: RationalPolynomial, exponent: int, step: int = 0, shift: Fraction = Fraction(0)
) -> Coefficients:
    """The coefficients of 2^exponent * (exact(2^step * x) + shift)."""
    start, *rest = map(fraction, exact.list() or [0])
    return tuple(
        c * Fraction(2) ** (exponent + step * k) for k, c in enumerate([start + shift, *rest])
    )


def pieces(
    graph: Graph, core: Core, edges: Sequence[int], words: Sequence[Operation], signed: bool = False
) -> Iterator[Analysis]:
    """Ranges, in order, on which the quotient is fixed and each of `words` has one formula. Each
    lies between two neighbours of `edges`."""
    operations = in_order(words)
    if any(op.op == "input" and op is not core.inputs[0] for op in operations):
        raise Unsupported("a polynomial in more than its fraction").at(core.result.place)
    # Most cuts are for these, and take little work to find.
    selectors = [*core.outputs[1:], *{op.args[0]: 0 for op in operations if op.op[:4] == "pick"}]
    pending = [(first, stop - 1) for first, stop in pairwise(edges)][::-1]
    for _ in range(MAX_RANGES):
        piece = Analysis(graph, Region.of(core.inputs[0], *pending.pop()))
        with deeply():
            is_fixed = all(piece.constant(op) is not None for op in selectors)
            for word in words if is_fixed else ():
                piece.view(word, signed)
        if is_fixed and not piece.obstacles:
            yield piece
            if not pending:
                return
            continue
        op, reason = next(
            iter(piece.obstacles.items()),
            (core.result, "a quotient or an index that was not fixed"),
        )
        if piece.first == piece.last:
            break
        halves = piece.at_change(s for s in piece.splits if s.needed) or piece.region.halves(0)
        pending += [half.box[0] for half in reversed(halves)]
    raise Unsupported(f"{reason}, on the inputs {piece.first} to {piece.last}").at(op.place)
