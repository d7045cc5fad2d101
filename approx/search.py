"""Finding the degree and the widths."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from itertools import count as counting
from typing import TypeVar

import gmpy2

from galactics.approx.enumeration import SHORT, SupNormSearch
from galactics.approx.lattice import Candidate
from galactics.approx.minimax import ChebyshevSpace, Minimax
from galactics.approx.shape import Shape
from galactics.approx.sobolev import SobolevSpace
from galactics.core.errors import Unreachable
from galactics.core.numbers.numeric import to_fraction
from galactics.core.numbers.polynomial import Coefficients, Term, dense, expand, is_dyadic
from galactics.core.numbers.problem import MAX_BITS, Problem
from galactics.core.progress import Progress, silent
from galactics.core.specs.spec import MAX_WIDTH, Method

# Without a goal or a width, coefficients are as narrow as costs this much precision.
_ROUNDING_LOSS = 0.05
_EXACT_FUNCTION_BITS = 64
_COSTLY = 40  # from this many coefficients on, building a space takes seconds
_LIKELY_SPARE = 15  # bits of width past the least that can succeed

Space = TypeVar("Space", SobolevSpace, ChebyshevSpace)


@dataclass(frozen=True)
class Request:
    """Either `bits` or `degree` is given. `extra` adds points to the search's grid."""

    problem: Problem
    shape: Shape
    bits: float | None = None
    degree: int | None = None
    width: int | None = None
    method: Method = "best"
    extra: tuple[Fraction, ...] = ()


@dataclass(frozen=True)
class Found:
    """A polynomial, and real minimax fits at its degree and below. Nothing here is proved."""

    terms: tuple[Term, ...]
    count: int
    grid_bits: float
    minimax: Minimax
    below: Minimax | None


def search(request: Request, progress: Progress = silent) -> Found:
    """The least degree and then the narrowest widths for `bits`, or the best at `degree`."""
    shape = request.shape
    if request.degree is not None:
        return _Rounding(request, shape.count(request.degree), progress).found()
    first, space = _least_count(request, progress)
    best = -math.inf
    for count in counting(first):
        assert request.bits is not None
        found = _Rounding(request, count, progress, space).found()
        if found.grid_bits >= request.bits:
            return found
        # With the width held, more terms soon stop helping.
        if count == len(shape.free) or (count > first + 3 and found.grid_bits < best + 0.1):
            break
        best = max(best, found.grid_bits)
    raise Unreachable(
        f"coefficients of {request.width or MAX_WIDTH} bits reach about {best:.1f} bits, "
        f"not {request.bits:g}. Allow wider coefficients."
    )


class Sketch:
    """Real minimax polynomials near the least degree for `request.bits`: enough to plan with."""

    def __init__(self, request: Request) -> None:
        self._request = request
        count, space = _least_count(replace(request, method="best"), silent)
        assert space is not None
        self._space = space
        self.least_degree = max([request.shape.least_degree, *request.shape.free[:count]])

    def at(self, degree: int) -> tuple[Coefficients, float]:
        """The coefficients and the precision at this degree."""
        request, shape = self._request, self._request.shape
        count = shape.count(degree)
        if count > self._space.frame.size:
            self._space = ChebyshevSpace(request.problem, shape, count, _depth(request), ())
        fit = self._space.minimax(count)
        free = map(Term.of, shape.free, (to_fraction(gmpy2.mpfr(c, 96)) for c in fit.coefficients))
        return dense([*free, *shape.fixed]), fit.bits


def _depth(request: Request) -> float:
    return MAX_BITS if request.bits is None else request.bits + 40


def _least_count(request: Request, progress: Progress) -> tuple[int, ChebyshevSpace | None]:
    problem, shape, goal, depth = request.problem, request.shape, request.bits, _depth(request)
    assert goal is not None
    if request.method == "sobolev":
        count, _ = _first_to_reach(
            request,
            lambda size: SobolevSpace(problem, shape, size, depth),
            lambda space, n: space.reach(n),
            progress,
        )
        return count, None
    return _first_to_reach(
        request,
        lambda size: ChebyshevSpace(problem, shape, size, depth, request.extra),
        lambda space, n: space.ceiling(n) if space.ceiling(n) < goal else space.minimax(n).bits,
        progress,
    )


def _first_to_reach(
    request: Request,
    build: Callable[[int], Space],
    reach: Callable[[Space, int], float],
    progress: Progress,
) -> tuple[int, Space]:
    shape, goal = request.shape, request.bits or 0.0
    low = shape.count(shape.least_degree) or (0 if shape.fixed else 1)
    size = max(low, 12)
    while True:
        size = min(size, len(shape.free))
        progress(f"finding the degree (up to {shape.free[size - 1]})", 0, 0)
        space = build(size)
        if (reached := reach(space, size)) >= goal:
            return bisect_left(range(size), goal, low, key=partial(reach, space)), space
        if size == len(shape.free):
            raise Unreachable(
                f"no polynomial of degree up to {shape.free[-1]} reaches {goal:g} bits by this "
                f"method: the limit is about {reached:.1f}. Narrow the interval."
            )
        low, size = size + 1, 2 * size
        if size > 2 * _COSTLY and (gain := reached - reach(space, size // 4)) > 0:
            # Precision mostly grows in step with the degree, which says how far to go.
            ahead = math.ceil(1.15 * (goal - reached) * (size // 4) / gain) + 4
            size = low + min(ahead, size)


class _Rounding:
    """Integer coefficients at one degree."""

    def __init__(
        self, request: Request, count: int, progress: Progress, space: ChebyshevSpace | None = None
    ) -> None:
        self.request, self.count, self.progress = request, count, progress
        problem, shape, depth = request.problem, request.shape, _depth(request)
        progress("fitting real coefficients", 0, 0)
        if space is None or space.frame.size < count:
            space = ChebyshevSpace(problem, shape, count, depth, request.extra)
        self.space, self.sup = space, SupNormSearch(space, count)

    @cached_property
    def sobolev(self) -> SobolevSpace:
        request = self.request
        return SobolevSpace(request.problem, request.shape, self.count, _depth(request))

    def found(self) -> Found:
        shape, best = self.request.shape, self.sup.measured(self._candidate())
        free = [
            Term.of(power, Term(power, mantissa, exponent).coefficient)
            for power, mantissa, exponent in zip(
                shape.free, best.mantissas, best.exponents, strict=False
            )
        ]
        degree = max([shape.least_degree, self.request.degree or 0, *shape.free[: self.count]])
        terms = [*free, *(term for term in shape.fixed if term.power <= degree)]
        lower = (
            self.request.bits is not None
            and self.count > 0
            and shape.free[self.count - 1] > shape.least_degree
        )
        return Found(
            tuple(sorted(terms, key=lambda term: term.power)),
            self.count,
            best.bits,
            self.sup.minimax,
            self.space.minimax(self.count - 1) if lower else None,
        )

    def _candidate(self) -> Candidate:
        request, exact = self.request, self._exact()
        if exact is not None and exact.width <= (request.width or MAX_WIDTH):
            return exact
        if request.bits is None and request.width is not None:
            return self._at_width(request.width)
        if request.bits is not None:
            return self._narrowest(request.bits)
        reach = (
            self.sobolev.reach(self.count) if request.method == "sobolev" else self.sup.minimax.bits
        )
        return self._narrowest(
            _EXACT_FUNCTION_BITS if reach >= MAX_BITS else reach - _ROUNDING_LOSS
        )

    def _exact(self) -> Candidate | None:
        """The function itself, where it has the shape."""
        if not self.count:
            return Candidate((), (), math.inf)
        shape, exact = self.request.shape, expand(self.request.problem.function)
        if exact is None or not all(map(is_dyadic, exact)):
            return None
        rest = dict(enumerate(exact))
        terms = [Term.of(power, rest.pop(power, Fraction(0))) for power in shape.free[: self.count]]
        if any(rest.pop(t.power, 0) != t.coefficient for t in shape.fixed) or any(rest.values()):
            return None
        return Candidate(
            tuple(t.mantissa for t in terms), tuple(t.exponent for t in terms), math.inf
        )

    def _at_width(self, width: int, goal: float = math.inf) -> Candidate:
        self.progress(f"rounding to {width}-bit coefficients", 0, 0)
        start = self.sobolev.at_width(self.count, width, goal)
        if self.request.method == "sobolev":
            return start
        if self.sup.basis is None:
            self.sup.basis = self.sobolev.basis
        return self.sup.best(width, start, goal)

    def _quick(self, exponents: Sequence[int], width: int, goal: float) -> Candidate | None:
        """One descent without backtracking: a polynomial that reaches `goal`, or None."""
        if self.request.method == "best":
            return self.sup.search(exponents, width, goal, goal, nodes_per_coefficient=1)
        found = self.sobolev.rounded(exponents)
        return found if found.bits >= goal and found.width <= width else None

    def _narrowest(self, goal: float) -> Candidate:
        widest = self.request.width or MAX_WIDTH
        good: dict[int, Candidate] = {}

        def reaches(width: int) -> bool:
            self.progress(f"trying {width}-bit coefficients", 0, 0)
            if self.request.method == "best":
                found = self._quick(self.sup.exponents(width, goal), width, goal)
            else:
                found = self.sobolev.at_width(self.count, width, goal)
            if found is not None and found.bits >= goal:
                good[width] = found
            return width in good

        low, high = 1, min(max(math.ceil(goal), 8), widest)
        if self.count > SHORT:  # each try costs seconds, so the hopeless ones are left out
            low = bisect_left(range(widest), True, 1, key=lambda w: self.sup.is_dense(w, goal))
            high = min(low + _LIKELY_SPARE, widest)
        least = low - 1
        while not reaches(high):
            if high == widest:
                return self._at_width(widest, goal)
            low, high = high + 1, min(2 * high - least, widest)
        best = good[bisect_left(range(high), True, low, key=reaches)]
        if self.count > SHORT:
            return best
        while best.width > 1 and (narrower := self._at_width(best.width - 1, goal)).bits >= goal:
            best = narrower
        return self._trimmed(best, goal)

    def _trimmed(self, best: Candidate, goal: float) -> Candidate:
        """Give each coefficient its own width: coarsen one at a time while the goal is met."""
        for i in reversed(range(self.count)):
            for step in (8, 4, 2, 1):
                if step < abs(best.mantissas[i]).bit_length():
                    coarser = [e + step * (k == i) for k, e in enumerate(best.exponents)]
                    best = self._quick(coarser, best.width, goal) or best
        return best
