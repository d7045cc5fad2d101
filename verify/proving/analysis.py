"""The prover of precision, on one range of inputs: a polynomial, and the rounding around it.

`audit` and `verify` differ only in which ranges they ask about. One follows the worst bound down,
and the other covers the whole domain.
"""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from galactics.core.numbers.expression import X, number, polynomial
from galactics.core.programs.program import Graph, Operation, Program
from galactics.verify.bounds.balls import Ball, fraction
from galactics.verify.bounds.supnorm import ErrorFunction
from galactics.verify.proving.algebra import Algebra
from galactics.verify.proving.models import Model, ball
from galactics.verify.proving.values import MOST_CUTS, Split
from galactics.verify.running.oracle import Oracle

_ORDER = 28
_PROBES = 8


class Analysis(Algebra):
    """`work` counts the operations that were run to find a cut."""

    def __init__(
        self, graph: Graph, x: Operation, first: int, last: int, facts: Mapping[Operation, int]
    ) -> None:
        super().__init__(graph, first, last, facts)
        self.input, self.work = x, 0

    def error(
        self, result: Operation, oracle: Oracle, exponent: int = 0
    ) -> tuple[ErrorFunction, Ball]:
        """The error of the result's polynomial, as a function of u in [-1, 1], and the most that
        rounding adds to its numerator. The result is further scaled by 2^`exponent`."""
        unknowns, value = self.unknowns, self.view(result, oracle.signed)
        model = unknowns.model(value.deep)
        if model.upper - model.lower > 2 * (value.upper - value.lower) + 8:
            model = Model.between(value.lower, value.upper)
        terms = [c << exponent for c in model.middle.list()]
        line = X * number(fraction(unknowns.radius)) + number(fraction(unknowns.centre))
        problem = replace(oracle.problem, function=oracle.problem.function.at(line))
        exact = polynomial([fraction(c.mid()) for c in terms] or [Fraction(0)])
        rounding = sum((c.rad_as_ball() for c in terms), ball(model.noise) << exponent)
        error = ErrorFunction(problem, exact * oracle.unit, oracle.rings, _ORDER)
        return error, rounding * oracle.output_scale

    def cut(self, first: int, last: int, splits: list[Split]) -> int:
        """An input after which a branch, an index or a quotient changes. If none is found, it is
        the one before the roundest number near the middle, where leading bits change."""
        # Something that rounding decides changes all the time, and no cut will settle it.
        for split in sorted((s for s in splits if s.count < MOST_CUTS), key=lambda s: s.count):
            if 4 * self.unknowns.model(split.value.deep).noise <= split.step:
                for find in (self._change, self._clear_of_edge):
                    if (at := find(split, first, last)) is not None:
                        return at
        low, high = first + (last - first) // 4, last - (last - first) // 4
        place = (low ^ high).bit_length() - 1
        return -1 if low < 0 <= high else (high >> place << place) - 1

    def _change(self, split: Split, first: int, last: int) -> int | None:
        keys = Program((self.input,), split.keys)
        points = [first + (last - first) * k // _PROBES for k in range(_PROBES + 1)]
        runs = [keys.results(x) for x in points]
        changes = [k for k, (a, b) in enumerate(pairwise(runs)) if a != b]
        self.work += len(keys.operations) * (5 if changes else 1) // 4
        if not changes:
            return None
        k = changes[len(changes) // 2]
        low, high = points[k : k + 2]
        while low + 1 < high:
            middle = (low + high) // 2
            low, high = (middle, high) if keys.results(middle) == runs[k] else (low, middle)
        return low

    def _clear_of_edge(self, split: Split, first: int, last: int) -> int | None:
        """A value that starts on an edge, as x - x^2 does at 0, may be past it for all that
        rounding shows. This finds a short stretch at that end, beyond which it is well clear."""
        unknowns, model = self.unknowns, self.unknowns.model(split.value.deep)

        def clear(x: int) -> bool:
            value = model.middle(ball((x - unknowns.centre) / unknowns.radius))
            return bool(abs(value - split.edge) > ball(model.noise + 2))

        for end, way in ((first, 1), (last, -1)) if split.edge is not None else ():
            for k in range(2, (last - first).bit_length() - 2, 2) if not clear(end) else ():
                if clear(end + way * 2**k):
                    return end + (way << k)
        return None
