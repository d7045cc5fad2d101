"""Proving that a result never steps the wrong way, or finding two neighbours at which it does.

Within a piece, each value's step from one input to the next is enclosed in two ways. Its model
gives the slope, give or take the rounding, which is enough where the slope is steep. And the way in
which it was made gives another: steps add up, and a rounding of what does not go down does not go
down either. Where two pieces meet, the two results are compared.
"""

from collections import deque
from itertools import pairwise

from gmpy2 import mpq

from galactics.core.numbers.domain import Domain
from galactics.core.numbers.floats import FloatType, Rational, power_of_two
from galactics.core.programs.program import Graph, Operation, Program, deeply, in_order
from galactics.verify.proving.analysis import Analysis
from galactics.verify.proving.conditions import Ruling
from galactics.verify.proving.exploration import Budget, Exploration, Result
from galactics.verify.proving.forms import Form
from galactics.verify.proving.models import product
from galactics.verify.proving.polynomials import Polynomial, Range
from galactics.verify.proving.values import Value

_FEW = 32
_PIECE_COST = 100


class Steps:
    """For each value, the range of its value at x + 1 less that at x, with both in the piece.

    `given` are steps that are assumed.
    """

    def __init__(self, analysis: Analysis, given: dict[Value, Range] | None = None) -> None:
        self._analysis, self._unknowns, self._known = analysis, analysis.unknowns, dict(given or {})
        kind, (lower, upper) = analysis.region.types[0], self._unknowns.ranges[0]
        self._input: Range = (1, 1)
        if isinstance(kind, FloatType):  # -0 and +0 are neighbours
            least, most = (kind.quantum(end) for end in sorted(map(abs, (lower, upper))))
            self._input = power_of_two(least) if lower * upper > 0 else 0, power_of_two(most)

    def of(self, value: Value) -> Range:
        if value.is_constant:
            return 0, 0
        if value not in self._known:
            width = value.upper - value.lower
            ranges = [(-width, width), self._of_form(value.deep), self._by_origin(value)]
            if value.origin is None or value.origin.kind != "times":
                ranges.append(self._by_slope(value.deep))
            lowers, uppers = zip(*filter(None, ranges), strict=True)
            self._known[value] = value.on_grid(max(lowers), min(uppers))
        return self._known[value]

    def _by_origin(self, value: Value) -> Range | None:
        if value.origin is None or value.origin.kind == "/":
            return None
        kind, sources, factor = value.origin
        steps = [*map(self.of, sources)]
        if kind == "times":
            return product(steps[0], (factor, factor))
        if kind == "+":
            return _total(steps)
        if kind == "*":
            a, b = ((each.lower, each.upper) for each in sources)
            return _total([product(a, steps[1]), product(b, steps[0])])
        width = value.upper - value.lower
        return 0 if steps[0][0] >= 0 else -width, 0 if steps[0][1] <= 0 else width

    def _of_form(self, form: Form) -> Range:
        """The step of a b is a times that of b, plus the new b times that of a."""
        terms, ranges = [], self._unknowns.ranges
        rounding: dict[tuple[int, ...], Rational] = {}
        for monomial, c in form.terms.items():
            if not any(map(self._is_followed, monomial)):
                rounding[monomial] = c
            elif len(monomial) == 1:
                terms.append(product((c, c), self._of_unknown(monomial[0])))
            else:
                for a, b in (monomial, monomial[::-1]):
                    terms.append(product((c, c), product(ranges[a], self._of_unknown(b))))
        least, most = self._unknowns.range(Form(rounding))
        return _total([*terms, (least - most, most - least)])

    def _is_followed(self, number: int) -> bool:
        return not number or number in self._analysis.named

    def _of_unknown(self, number: int) -> Range:
        if number in self._analysis.named:
            return self.of(self._analysis.named[number])
        lower, upper = self._unknowns.ranges[number]
        return (lower - upper, upper - lower) if number else self._input

    def _by_slope(self, form: Form) -> Range | None:
        model, radius = self._unknowns.model(form), self._unknowns.radius
        if not radius:
            return None
        slope = Polynomial.of([k * c for k, c in enumerate(model.polynomial.main.list())][1:])
        least, most = product(slope.reach(), (self._input[0] / radius, self._input[1] / radius))
        return least - 2 * model.noise, most + 2 * model.noise


def _total(ranges: list[Range]) -> Range:
    return sum(low for low, _ in ranges), sum(high for _, high in ranges)


class Monotony(Exploration):
    """The result is never to go down if it is `rising`, and otherwise never up."""

    def __init__(
        self, graph: Graph, program: Program, domain: Domain, budget: Budget, result: Result
    ) -> None:
        super().__init__(graph, Program(program.inputs, program.outputs), domain, budget)
        self._result, self._sign = result, 1

    def run(self, rising: bool) -> Ruling:
        self._sign, pending = 1 if rising else -1, deque([self.whole])
        with deeply():
            while pending:
                region = pending.pop() if self.draw.random() < 0.75 else pending.popleft()
                ((first, last),) = region.box
                if last - first < _FEW:
                    if ruling := self._compared(range(first, last + 1)):
                        return ruling
                    continue
                analysis = self.analyse(region)
                is_proved = self._is_proved(analysis)
                self.budget.work += _PIECE_COST + 2 * len(analysis.known)
                if is_proved:
                    continue
                if ruling := self._probed(first, last):
                    return ruling
                if self.budget.is_spent:
                    cause = "the rounding may outweigh the slope, and so step the wrong way"
                    return Ruling(obstacle=self.obstacle(analysis, cause))
                analysis.keep_to(self._result.op)
                halves = analysis.at_change(analysis.splits) or region.halves(0)
                self.charge(analysis)
                seam = halves[0].box[0][1]
                if ruling := self._compared(range(seam, seam + 2)):
                    return ruling
                pending += halves
        return Ruling()

    def _is_proved(self, analysis: Analysis) -> bool:
        """Code that drops the input's low bits mostly stands still. Where a value that moves by
        one at most is all that the result depends on, only the times that it does move count."""
        if (result := self._result.of(analysis)) is None:
            return False
        steps = Steps(analysis)
        if self._is_right(steps.of(result)):
            return True
        for op, value in reversed(analysis.known.items()):
            step = steps.of(value)
            is_slow = step in ((0, 1), (-1, 0)) and op is not self._result.op
            if is_slow and self._decides(op, analysis):
                moving = Steps(analysis, {value: (sum(step), sum(step))})
                if self._is_right(moving.of(result)):
                    return True
        return False

    def _is_right(self, step: Range) -> bool:
        return bool(step[0] >= 0 if self._sign > 0 else step[1] <= 0)

    def _decides(self, op: Operation, analysis: Analysis) -> bool:
        """Whether the result depends on the input through this operation alone."""
        still = {op, *(each for each, value in analysis.known.items() if value.is_constant)}
        self.budget.work += len(analysis.known) // 16
        return self.program.inputs[0] not in in_order([self._result.op], still)

    def _value(self, n: int) -> Rational:
        """A result that is not finite is left to the claim about the error."""
        self.budget.work += 1 + len(self.program.operations) // 32
        return self._sign * mpq(self._result.at(self.program, self.domain.words((n,))) or 0)

    def _compared(self, numbers: range) -> Ruling | None:
        """None if no step between these neighbours goes the wrong way."""
        for (x, a), (y, b) in pairwise((n, self._value(n)) for n in numbers):
            if a > b:
                return Ruling(((x,), (y,)))
        if self.is_open(self.program, zip(numbers)):
            ranges = [self.possible_results((n,), self._result) for n in numbers]
            for n, (low, high) in zip(numbers, pairwise(ranges[:: self._sign]), strict=False):
                if low is None or high is None or low[1] > high[0]:
                    where = f"near the input {self.domain.text((n,))}"
                    return Ruling(obstacle=f"a contraction may turn a step the wrong way, {where}")
        return None

    def _probed(self, first: int, last: int) -> Ruling | None:
        """If two inputs are in the wrong order, so is some pair of neighbours between them."""
        for _ in range(8):
            low = self.draw.randint(first, last - 1)
            high = min(low + 2 ** self.draw.randrange((last - first).bit_length()), last)
            start = self._value(low)
            is_wrong = start > self._value(high)
            while low + 1 < high and (is_wrong or self.draw.random() < 0.95):
                middle = (low + high) // 2
                value = self._value(middle)
                is_wrong = is_wrong or value < start
                # Where nothing is known to be wrong, this heads for a place where it moves at all.
                goes_left = value < start if is_wrong else value != start
                low, high, start = (low, middle, start) if goes_left else (middle, high, value)
            if low + 1 == high and start > self._value(high):
                return Ruling(((low,), (high,)))
        return None
