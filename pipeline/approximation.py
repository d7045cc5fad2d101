"""Search and proof together: every polynomial that leaves here has a rigorous bound."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product

from galactics.approx.search import Found, Request, search
from galactics.approx.shape import Shape
from galactics.core.errors import Undecided, Unreachable
from galactics.core.numbers.expression import polynomial
from galactics.core.numbers.polynomial import Term, dense
from galactics.core.numbers.problem import Problem
from galactics.core.progress import Progress, silent
from galactics.core.specs.function import PolynomialSpec
from galactics.pipeline.results import Approximation, LowerDegree, Sweep, SweepPoint
from galactics.verify.bounds.enclosure import Enclosure, check_defined, enclose_error
from galactics.verify.bounds.optimality import most_bits

_MAX_REFINEMENTS = 8
_GRID_GAP = 0.006


@dataclass(frozen=True)
class Proved:
    found: Found
    enclosure: Enclosure


_MOST_RECENT = 64
_RECENT: dict[tuple[object, ...], Proved] = {}


def request_of(spec: PolynomialSpec) -> Request:
    problem, bits = spec.problem, spec.bits_value
    shape = Shape.of(problem, spec.parity, spec.fixed)
    goal = None if bits is None else float(bits)
    if goal is not None and bits is not None and goal < bits:
        # Upwards, so that a proof of the double is a proof of what was asked.
        goal = math.nextafter(goal, math.inf)
    return Request(problem, shape, goal, spec.degree, spec.coefficient_bits, spec.method)


def check_shape(problem: Problem, shape: Shape) -> None:
    """Refuse a pole, or a zero of the weight that this shape does not cancel."""
    check_defined(problem, polynomial(dense([*shape.fixed, Term(shape.free[0], 1, 0)])))


def find(request: Request, progress: Progress = silent) -> Proved:
    """Recent answers are kept. Writing C and describing its polynomial both ask for one, and the
    polynomials of exp and cosh are the same for every sigma."""
    problem = request.problem
    text = (str(problem.function), str(problem.lower), str(problem.upper), problem.error)
    key = (
        *text,
        request.shape,
        request.bits,
        request.degree,
        request.width,
        request.method,
        request.extra,
    )
    if key not in _RECENT:
        if len(_RECENT) == _MOST_RECENT:
            del _RECENT[next(iter(_RECENT))]
        _RECENT[key] = _find(request, progress)
    return _RECENT[key]


def _find(request: Request, progress: Progress) -> Proved:
    """Search, prove, and search again with the worst point wherever the grid missed it."""
    check_shape(request.problem, request.shape)
    wanted = None if request.bits is None else Fraction(request.bits)
    best = None
    for _ in range(_MAX_REFINEMENTS):
        found = search(request, progress)
        progress("proving the bound", 0, 0)
        enclosure = enclose_error(request.problem, polynomial(dense(found.terms)), wanted)
        if not enclosure.is_bounded:
            raise Undecided(f"the error against {request.problem.name} could not be bounded")
        attained = enclosure.attained_bits
        missed = attained is not None and attained < found.grid_bits - _GRID_GAP
        if wanted is None:
            if best is None or (enclosure.proved_bits or 0) > (best.enclosure.proved_bits or 0):
                best = Proved(found, enclosure)
            if not missed or request.method == "sobolev":
                break
        elif enclosure.verdict(wanted) == "holds":
            return Proved(found, enclosure)
        elif request.bits is not None and not missed:
            request = replace(request, bits=request.bits + _GRID_GAP / 2)
        request = replace(request, extra=(*request.extra, Fraction(enclosure.worst_input)))
    if best is None:
        raise Unreachable(
            f"no polynomial was found that is proved to reach {float(wanted or 0):g} bits"
        )
    return best


def approximate(request: Request, progress: Progress = silent) -> Approximation:
    """The polynomial, with proved limits on what its degree and the next lower one can reach."""
    proved = find(request, progress)
    found, shape = proved.found, request.shape

    def limit(count: int, reference: Sequence[tuple[Fraction, int]]) -> float | None:
        return most_bits(request.problem, shape.free[:count], shape.fixed, reference)

    lower = None
    if found.below is not None and request.bits is not None:
        most = limit(found.count - 1, found.below.reference)
        ruled_out = most is not None and most < request.bits
        lower = LowerDegree(shape.free[found.count - 1] - 1, most, ruled_out)
    return Approximation(
        function=request.problem.name,
        error=request.problem.error,
        method=request.method,
        coefficients=found.terms,
        proved_bits=proved.enclosure.proved_bits,
        attained_bits=proved.enclosure.attained_bits,
        worst_input=proved.enclosure.worst_input,
        minimax_bits=limit(found.count, found.minimax.reference),
        lower_degree=lower,
    )


def sweep(request: Request, around: Approximation, progress: Progress = silent) -> Sweep:
    """Degrees and widths on both sides of those of `around`."""
    shape = request.shape
    count, width = shape.count(around.degree), max(around.coefficient_bits, 8)
    degrees = [d for d in shape.free[max(count - 4, 0) : count + 2] if d >= shape.least_degree]
    widths = sorted({width * k // 4 for k in (2, 3, 4, 5, 6)})
    cases, points = list(product(degrees, widths)), list[SweepPoint]()
    for degree, bits in cases:
        progress("sweeping", len(points), len(cases))
        proved = find(replace(request, bits=None, degree=degree, width=bits))
        points.append(SweepPoint(degree, bits, proved.enclosure.proved_bits))
    return Sweep(request.problem.name, tuple(points))
