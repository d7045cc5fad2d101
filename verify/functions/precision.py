"""The proof of a function's error, and of the range of its results, cell by cell.

On a stretch of a cell, the code and the true function each have a polynomial model, and the error
is bounded through their difference. A stretch is halved until its bound is within the tolerance.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from galactics.core.specs.function import FunctionSpec
from galactics.verify.bounds.balls import fraction
from galactics.verify.functions.cells import Cell, Wheel
from galactics.verify.functions.models import POINT, Model, line, model
from galactics.verify.functions.reference import Reference
from galactics.verify.functions.terms import Range, Sum, atoms_of
from galactics.verify.reading.refusals import Mismatch, Unsupported

FEW = 4
"""So many inputs are taken one by one."""
_MOST_STRETCHES = 3000  # of one cell
_SHARPENINGS = 6  # halvings for the sake of a bound that is near the truth
_SPARE_ORDER = 6
_STEADY = 40  # stretches of about one length, which show the pace of a proof


@dataclass(frozen=True)
class Stretch:
    """From `first` to `last` of its cell's variable, the error over its weight is at most `bound`.

    In a wheel, `inputs` has real inputs with the same values of the function.
    """

    cell: Cell
    first: int
    last: int
    bound: Fraction
    inputs: tuple[Fraction, Fraction]


@dataclass(frozen=True)
class _Phase:
    """Each input has the function's value of some real x, for which the phase is within `blur` of
    `slope` * x + `offset`."""

    slope: Fraction = Fraction(1)
    offset: Fraction = Fraction(0)
    blur: Fraction = Fraction(0)

    def inputs(self, first: int, last: int) -> tuple[Fraction, Fraction]:
        ends = [(end - self.offset) / self.slope for end in (first - self.blur, last + self.blur)]
        return min(ends), max(ends)


class Precision:
    """An error is divided by its weight, so it is in ulps only if the request is."""

    def __init__(self, spec: FunctionSpec) -> None:
        self.spec, self.reference = spec, Reference(spec)
        self.rings, self.output = self.reference.rings, spec.output_format.type
        self._one = 1 << POINT + spec.output_format.fraction
        bits = spec.bits_value or Fraction(0)
        fractional = self.rings.ball(2) ** self.rings.ball(math.floor(bits) - bits)
        self.allowed = spec.ulps_value or fraction(fractional.lower()) / 2 ** math.floor(bits)

    def prove(self, cells: Sequence[Cell | Wheel]) -> list[Stretch]:
        found: list[Stretch] = []
        for each in cells:
            phase = self._phase(each) if isinstance(each, Wheel) else None
            for cell in each.cells if isinstance(each, Wheel) else [each]:
                found += self._stretches(cell, phase)
                if not self.stays_within(cell, self.output.least, self.output.most):
                    raise Unsupported(f"its result may wrap around{_where(cell, phase)}")
        return found

    def _weighed(self, error: int, true: Range) -> Fraction | None:
        """None where the weight may be zero."""
        if self.spec.error == "absolute" or not error:
            return Fraction(error, 1 << POINT if self.spec.ulps else self._one)
        lower, upper = (end - self._one * (self.spec.error == "complement") for end in true)
        return None if lower <= 0 <= upper else Fraction(error, min(abs(lower), abs(upper)))

    def error_at(self, n: int, result: int) -> Fraction:
        """A bound on it. It raises unless that is within the tolerance."""
        true = self.reference.at(n)
        if true is None:
            cause = f"no value of the function could be proved at the input {n}"
            raise Unsupported(f"{cause}. An interval without that input may do.")
        gaps = [(result << POINT) - end for end in true]
        bound = self._weighed(max(map(abs, gaps)), true)
        if bound is not None and bound <= self.allowed:
            return bound
        least = 0 if min(gaps) <= 0 <= max(gaps) else min(map(abs, gaps))
        weighed = [self._weighed(least, (end, end)) for end in true]
        shown = f"at the input {n} it gives {result}, which is {least / 2**POINT:.6g} ulp off"
        if all(each is None or each > self.allowed * (1 + Fraction(1, 2**40)) for each in weighed):
            raise Mismatch(f"{shown}, and more than was asked for")
        raise Unsupported(f"{shown}, too near to the limit to tell")

    def _stretches(self, cell: Cell, phase: _Phase | None) -> Iterator[Stretch]:
        waiting = [(cell.first, cell.last, 0)]
        lengths: list[int] = []
        for _ in range(_MOST_STRETCHES):
            if not waiting:
                return
            first, last, depth = waiting.pop()
            inputs = (phase or _Phase()).inputs(first, last)
            if phase is None and last - first < FEW:
                results = {n: self.output.wrapped(cell.at(n)) for n in range(first, last + 1)}
                bound = max(self.error_at(*each) for each in results.items())
                yield Stretch(cell, first, last, bound, inputs)
                continue
            found, is_sharp = self._bound(cell, first, last, phase or _Phase())
            is_final = is_sharp or depth >= _SHARPENINGS or first == last
            if found is not None and found <= self.allowed and is_final:
                yield Stretch(cell, first, last, found, inputs)
                lengths.append(last - first + 1)
                if _crawls(lengths, cell.last - last):
                    break
                continue
            if first == last:
                break
            middle = (first + last) // 2
            if phase is None and is_sharp:
                self.error_at(middle, self.output.wrapped(cell.at(middle)))
            waiting += [(middle + 1, last, depth + 1), (first, middle, depth + 1)]
        cause = f"its error could not be bounded well enough{_where(cell, phase)}"
        raise Unsupported(f"{cause}. An interval without those, or a wider tolerance, may do.")

    def _bound(
        self, cell: Cell, first: int, last: int, phase: _Phase
    ) -> tuple[Fraction | None, bool]:
        """A bound, and whether the function's own model adds little to it."""
        inputs = phase.inputs(first, last)
        if not cell.core.parts and (true := self.reference.over(*inputs)):
            error = max(abs((cell.at(first) << POINT) - end) for end in true)
            if (bound := self._weighed(error, true)) is not None and bound <= self.allowed:
                return bound, True
        variable = line(*inputs, self.rings) * self.rings.ball(phase.slope)
        variable += self.rings.ball(phase.offset)
        radius = math.ceil(phase.blur * 2**POINT)
        code = model(cell.formula, (first, last), Model(variable, radius), self.rings)
        order = max(code.polynomial.degree(), self.output.bits // 4) + _SPARE_ORDER
        if inputs[0] == inputs[1] or (taylor := self.reference.model(*inputs, order)) is None:
            return None, False
        if not cell.core.parts:
            true = self.reference.saturated(taylor.extent())
            error = max(abs((cell.at(first) << POINT) - end) for end in true)
            return self._weighed(error, true), 64 * taylor.radius <= max(error, 1 << POINT)
        gap = Model(code.polynomial - taylor.polynomial, code.radius + taylor.radius).extent()
        error, true = max(map(abs, gap)), (0, 0)
        # Clamping both sides to the output's range only brings them closer. A narrower clamp may
        # keep the result from the function, by as much as that lies outside it.
        is_usual = cell.low in (None, self.output.least) and cell.high in (None, self.output.most)
        if self.spec.error != "absolute" or not is_usual:
            true = self.reference.saturated(taylor.extent())
            below = [] if cell.low is None else [(cell.low << POINT) - true[0]]
            above = [] if cell.high is None else [true[1] - (cell.high << POINT)]
            error = max([error, *below, *above])
        return self._weighed(error, true), 64 * taylor.radius <= error

    def stays_within(self, cell: Cell, least: int, most: int) -> bool:
        """Whether every result is proved to."""
        waiting, formula = [(cell.first, cell.last)], cell.formula

        def is_inside(lower: int, upper: int) -> bool:
            return least <= cell.clamped(lower) and cell.clamped(upper) <= most

        for _ in range(_MOST_STRETCHES):
            if not waiting:
                return True
            span = waiting.pop()
            if is_inside(*cell.core.within(formula.ranges(*span))):
                continue
            middle = sum(span) // 2
            if not all(is_inside(*[formula.at(n)] * 2) for n in (*span, middle)):
                return False
            lower, upper = model(formula, span, Model(line(*span, self.rings)), self.rings).extent()
            if not is_inside(-(-lower >> POINT), upper >> POINT):
                waiting += [(middle + 1, span[1]), (span[0], middle)]
        return False

    def _phase(self, wheel: Wheel) -> _Phase:
        """One turn of the word is nearly a whole number of periods. What it lacks adds up over the
        turns."""
        slope, offset, loose = _affine(wheel.turn)
        length = self.reference.period()
        if length is None or not slope:
            raise Unsupported("a word that wraps around, and is not the function's phase")
        turn = self.rings.ball(2**wheel.bits / slope)
        drift = fraction((turn - length * (turn / length).mid().round()).above_abs().upper())
        farthest = max(abs(slope * end + offset) for end in (wheel.first, wheel.last)) + loose
        turns = farthest // 2**wheel.bits + 1
        return _Phase(slope, offset, loose + turns * drift * abs(slope))


def _crawls(lengths: Sequence[int], left: int) -> bool:
    """Whether the stretches have settled at a length that would use up their number long before
    the inputs that are `left`. Near a kink they are short too, but they do not stay so."""
    latest = lengths[-_STEADY:]
    is_steady = len(latest) == _STEADY and max(latest) <= 4 * min(latest)
    return is_steady and left > 4 * _MOST_STRETCHES * max(latest)


def _affine(total: Sum) -> tuple[Fraction, Fraction, Fraction]:
    """The slope and the offset of a line, and how far the sum may be from it."""
    lines: dict[object, tuple[Fraction, ...]] = {}

    def of(each: Sum) -> tuple[Fraction, Fraction, Fraction]:
        slope, offset, loose = Fraction(0), Fraction(each.constant), Fraction(0)
        for atom, c in each.parts:
            own = lines[atom]
            slope, offset, loose = slope + c * own[0], offset + c * own[1], loose + abs(c) * own[2]
        return slope, offset, loose

    for atom in atoms_of(total):
        if atom.kind == "variable":
            lines[atom] = Fraction(1), Fraction(0), Fraction(0)
        elif atom.kind == "floor":
            (slope, offset, loose), half = of(atom.args[0]), Fraction((1 << atom.shift) - 1, 2)
            lines[atom] = tuple(v / 2**atom.shift for v in (slope, offset - half, loose + half))
        else:
            raise Unsupported("a phase that is not a multiple of the input")
    return of(total)


def _where(cell: Cell, phase: _Phase | None) -> str:
    return f", on the {'phases' if phase else 'inputs'} {cell.first} to {cell.last}"
