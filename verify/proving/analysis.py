"""The algebra of one region: the error that it leaves, and the best way to divide it.

`audit` and `verify` differ only in which regions they ask about. One follows the worst bound down,
and the other covers the whole domain.
"""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Protocol

from gmpy2 import mpq

from galactics.core.numbers.expression import Expression, X, number, polynomial
from galactics.core.numbers.problem import Problem
from galactics.core.programs.program import Operation, Program, in_order
from galactics.verify.bounds.balls import Ball, arithmetic, fraction
from galactics.verify.bounds.supnorm import ErrorFunction
from galactics.verify.proving.algebra import Algebra
from galactics.verify.proving.models import Model
from galactics.verify.proving.polynomials import ball
from galactics.verify.proving.regions import Region
from galactics.verify.proving.values import Split, Value
from galactics.verify.proving.words import MOST_CUTS

ORDER = 28
_PROBES = 8
_MOST_CASES_AT_ONCE = 32


class Target(Protocol):
    """A function of the one input, which the result times `unit` is to be near. `output_scale` is
    that unit as a ball."""

    problem: Problem
    unit: Expression
    output_scale: Ball


class Analysis(Algebra):
    """`work` counts the operations that were run to find a cut. A search notes in `charged` how
    much of this analysis it has counted."""

    work = charged = 0

    def model(self, value: Value) -> Model:
        """Its model, or its bare range where that says more."""
        model = self.unknowns.in_inputs(value.deep)
        is_loose = model.upper - model.lower > 2 * (value.upper - value.lower) + 8 * value.unit
        return Model.between(value.lower, value.upper) if is_loose else model

    def error(self, result: Value, target: Target, exponent: int = 0) -> tuple[ErrorFunction, Ball]:
        """The error of the result's polynomial, as a function of u in [-1, 1], and the most that
        rounding adds to its numerator. The result is further scaled by 2^`exponent`."""
        unknowns, model = self.unknowns, self.model(result)
        terms = [c << exponent for c in model.middle.main.list()]
        line = X * number(fraction(unknowns.radius)) + number(fraction(unknowns.centre))
        problem = replace(target.problem, function=target.problem.function.at(line))
        exact = polynomial([fraction(c.mid()) for c in terms] or [Fraction(0)])
        rounding = sum((c.rad_as_ball() for c in terms), ball(model.noise) << exponent)
        error = ErrorFunction(problem, exact * target.unit, arithmetic(), ORDER)
        return error, rounding * target.output_scale

    def keep_to(self, root: Operation) -> None:
        """Drop the splits and the obstacles that have no bearing on the root. An operand may have
        been worked out, and then masked off."""
        assumed, used, pending = {case.op for case in self.region.cases}, set[Operation](), [root]
        while pending:
            if (op := pending.pop()) in used:
                continue
            used.add(op)
            values = [each for each in (self.known.get(op), self.reals.get(op)) if each]
            source = self.same.get(op) or self.passed.get(op)
            if op in assumed or not (values and all(each.is_constant for each in values)):
                is_chosen = source is not None and op.op in ("select", "lookup", "&", "|", "^")
                pending += [source] if source and is_chosen else op.args

        def bears(key: Operation) -> bool:
            """A key may also be the upper bits of an operation."""
            return key in used or (key.op == ">>" and key.args[0] in used)

        self.splits = [split for split in self.splits if bears(split.keys[0])]
        self.obstacles = {op: reason for op, reason in self.obstacles.items() if op in used}

    def at_change(self, splits: Iterable[Split], or_cases: bool = False) -> list[Region] | None:
        """Cut the inputs where a branch, an index or a quotient changes, if such a place is found.

        Something that rounding decides changes all the time, and no cut will settle it. Nor will
        one settle what several inputs decide. With `or_cases`, those are taken case by case.
        """
        # Cases go in the program's order, so that a correction comes before what it settles.
        least = int(or_cases)
        few = (split for split in splits if split.count < MOST_CUTS)
        for split in sorted(few, key=lambda each: max(each.count, least)):
            axes, value = self.axes_of(*split.keys), split.value
            step = min(split.step, mpq(value.upper - value.lower) / 4) if or_cases else split.step
            if len(axes) == 1 and 4 * self.unknowns.in_inputs(value.deep).noise <= step:
                for find in (self._change, self._clear_of_edge):
                    if (after := find(split, axes[0])) is not None:
                        return self.region.cut(axes[0], after)
            if or_cases and (cases := self.by_cases([split])):
                return cases
        return None

    def by_cases(self, splits: Iterable[Split]) -> list[Region] | None:
        """The cases of the first split that has any, unless the region is in one of them."""
        taken = self.region.cases
        for split in splits if len(taken) < _MOST_CASES_AT_ONCE else ():
            if split.cases and not any(case in taken for case in split.cases):
                return self.region.in_cases(split.cases)
        return None

    def axes_of(self, *operations: Operation) -> list[int]:
        """The inputs that they depend on, and that can still be cut."""
        if len(axes := self.region.axes) < 2:
            return axes
        used = set(in_order(operations))
        return [k for k in axes if self.region.inputs[k] in used]

    def _change(self, split: Split, axis: int) -> int | None:
        region, keys = self.region, Program(self.region.inputs, split.keys)
        corner, (first, last) = [low for low, _ in region.box], region.box[axis]

        def run(n: int) -> tuple[int, ...]:
            return keys.results(*region.words((*corner[:axis], n, *corner[axis + 1 :])))

        points = [first + (last - first) * k // _PROBES for k in range(_PROBES + 1)]
        runs = [*map(run, points)]
        changes = [k for k, (a, b) in enumerate(pairwise(runs)) if a != b]
        self.work += len(keys.operations) * (5 if changes else 1) // 4
        if not changes:
            return None
        k = changes[len(changes) // 2]
        low, high = points[k : k + 2]
        while low + 1 < high:
            middle = (low + high) // 2
            low, high = (middle, high) if run(middle) == runs[k] else (low, middle)
        return low

    def _clear_of_edge(self, split: Split, axis: int) -> int | None:
        """A value that starts on an edge, as x - x^2 does at 0, may be past it for all that
        rounding shows. This finds a short stretch at that end, beyond which it is well clear."""
        unknowns, model = self.unknowns, self.unknowns.in_inputs(split.value.deep)
        if split.edge is None or axis != self.region.main or not unknowns.radius:
            return None
        kind, (first, last) = self.region.types[axis], self.region.box[axis]
        edge, margin = ball(split.edge), ball(model.noise + 2 * split.value.unit)

        def clear(n: int) -> bool:
            place = (mpq(kind.value(n)) - unknowns.centre) / unknowns.radius
            return bool(abs(model.middle.main(ball(place)) - edge) > margin)

        for end, way in ((first, 1), (last, -1)):
            for k in range(2, (last - first).bit_length() - 2, 2) if not clear(end) else ():
                if clear(end + way * 2**k):
                    return end + (way << k)
        return None
