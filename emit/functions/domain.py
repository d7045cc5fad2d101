"""The first and last steps of every plan: clamping, symmetry, saturation and exact values.

An input is clamped to the interval, and folded onto its positive half if the function has a
symmetry. It is then trimmed to where the result still changes. What is left is the domain that a
reduction has to cover.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import gmpy2

from galactics.core.functions.target import Shape, Target, last_where, spread
from galactics.core.numbers.numeric import Real
from galactics.emit.functions.words import Builder, Word, round_up

USED = 0.97
"""The share of the slack that a plan may use. The rest is for the proof."""
_EXACT = 0.5 * USED  # the slack of a value that must round to a given integer
_PEAKS = 6


@dataclass(frozen=True, eq=False)
class Domain:
    """From `first` to `last`, after the `mirror` has been applied.

    The result at each of the `patches` is selected by a mask, and one of the `edges` serves all
    the inputs that were trimmed on its side. At each of the `bands`, the plan has
    less slack than elsewhere. If it `is_bounded`, constraints on the polynomial keep the result in
    its range, and no clamp is needed.
    """

    target: Target
    shape: Shape
    mirror: tuple[int, int] | None
    first: int
    last: int
    patches: dict[int, int] = field(default_factory=dict)
    bands: dict[int, float] = field(default_factory=dict)
    edges: tuple[int, ...] = ()
    is_bounded: bool = False

    @cached_property
    def samples(self) -> list[int]:
        return spread(self.first, self.last, *self.target.marks)

    @property
    def floor(self) -> int:
        return 0 if self.shape.nonnegative else self.target.least

    @cached_property
    def bounds(self) -> tuple[Real, Real]:
        """Between these, a value rounds into the output's range on both sides of the mirror."""
        ends = zip(self.sides(self.floor), self.sides(self.target.most), strict=True)
        lowers, uppers = zip(*map(sorted, ends), strict=True)
        return max(lowers) - gmpy2.mpfr(_EXACT), min(uppers) + gmpy2.mpfr(_EXACT)

    @cached_property
    def limits(self) -> tuple[int, int]:
        """Past these, the result saturates on both sides of the mirror."""
        ends = [end for each in (self.target.least, self.target.most) for end in self.sides(each)]
        return min(ends), max(ends)

    def sides(self, value: Real) -> list[Real]:
        return [value, self.mirror[1] + self.mirror[0] * value] if self.mirror else [value]

    @cached_property
    def least_slack(self) -> float:
        return USED * (self.target.tolerance(self.target.value(self.target.tightest)) - 0.5)

    def slack(self, value: Real) -> float:
        """The error that is allowed before the last rounding, which takes half an ulp."""
        if self.target.spec.error == "absolute" or not gmpy2.is_finite(value):
            return self.least_slack
        tolerance = min(map(self.target.tolerance, self.sides(value)))
        return max(USED * (tolerance - 0.5), self.least_slack)

    def value(self, a: Real) -> Real:
        return self.target.value(int(a)) if gmpy2.is_integer(a) else self.target.at(a)

    def without_first(self) -> "Domain":
        """With a patch for the first input, which a reduction cannot take."""
        patch = int(gmpy2.rint(gmpy2.mpfr(self.saturated(self.first))))
        bands = {a: slack for a, slack in self.bands.items() if a != self.first}
        patches = self.patches | {self.first: patch}
        edges = (*self.edges, self.first)
        return replace(self, first=self.first + 1, patches=patches, bands=bands, edges=edges)

    def saturated(self, a: int) -> Real:
        return min(max(self.target.value(a), self.limits[0]), self.limits[1])

    @cached_property
    def extremes(self) -> tuple[Real, Real]:
        """The least and the greatest value of the function, as far as a search finds."""
        value, points = self.target.value, list(self.samples)
        for sign in (1, -1) if not self.shape.direction else ():
            peaks = [
                (before, after, sign * value(a))
                for before, a, after in zip(points, points[1:], points[2:], strict=False)
                if sign * value(a) >= max(sign * value(before), sign * value(after))
            ]
            for before, after, _ in sorted(peaks, key=lambda peak: -peak[2])[:_PEAKS]:
                points.append(self._peak(before, after, sign))
            points.sort()
        return min(map(value, points)), max(map(value, points))

    def overflows(self, seen: Iterable[Real] = ()) -> tuple[bool, bool]:
        """Whether the tolerance lets a result fall below its floor, and rise above its range.
        A plan may have `seen` more values of the function."""
        values = [*self.extremes, *seen, *self.patches.values()]
        ends = [side for end in (min(values), max(values)) for side in self.sides(end)]
        lowest = gmpy2.mpfr(max(min(ends), self.floor - 2))
        highest = gmpy2.mpfr(min(max(ends), self.target.most + 2))
        is_low = lowest - self.target.tolerance(lowest) < self.floor - 1
        return bool(is_low), bool(highest + self.target.tolerance(highest) > self.target.most + 1)

    @property
    def can_be_bounded(self) -> bool:
        beyond = max(self.bounds[0] - self.extremes[0], self.extremes[1] - self.bounds[1])
        exact = (*self.patches.values(), *self.shape.exact.values())
        is_inside = all(self.bounds[0] < y < self.bounds[1] for y in exact)
        return any(self.overflows()) and is_inside and beyond < self.least_slack / 2

    def _peak(self, before: int, after: int, sign: int) -> int:
        value = self.target.value
        return last_where(lambda a: sign * (value(a) - value(a - 1)) >= 0, before, after)

    def enter(
        self, b: Builder, keeps_sign: bool, seen: Iterable[Real]
    ) -> tuple[Word, int | None, Callable[[Word], Word]]:
        """The argument of the reduction, how many low bits of its result are needed if not all,
        and what makes the output of that result.

        A reduction that `keeps_sign` gives nothing negative where the function has nothing.
        """
        target, a = self.target, b.input(self.target.input.type).called("x")
        sign = b.negative(a)
        is_centred = self.mirror and target.first == -target.last
        if not is_centred:
            a = b.clamped(a, target.first, target.last)
            a.called("x", "The input, clamped to the interval.")
        if self.mirror:
            a = b.negated_if(a, sign, (0, max(-a.lower, a.upper)))
            a.called("magnitude", "By symmetry, only the input's magnitude is needed.")
            a = b.at_most(a, max(-target.first, target.last))
        masks = {point: self._is_at(b, a, point) for point in self.patches}
        trimmed = b.clamped(a, self.first, self.last)
        trimmed.called("x", "The result needs no polynomial beyond these inputs.")
        is_low, is_high = (False, False) if self.is_bounded else self.overflows(seen)
        is_low &= not (keeps_sign and min(self.sides(self.extremes[1])) >= 0 <= self.extremes[0])
        output = round_up(target.output.type.bits)

        def leave(y: Word) -> Word:
            for point, mask in masks.items():
                y = b.select(mask, self.patches[point], y)
                y.called("y", f"The result at {target.shown(point)} is set exactly.")
            if self.mirror and self.mirror[0] < 0:
                y = b.add(b.negated_if(y, sign), b.bitwise("and", self.mirror[1], sign))
                y.called("y", "The result for the input's own sign.")
            y = b.at_least(y, self.floor).called("y", "Saturation.") if is_low else y
            y = b.at_most(y, target.most).called("y", "Saturation.") if is_high else y
            return b.word(y, output)

        return trimmed, None if is_low or is_high else output, leave

    def _is_at(self, b: Builder, a: Word, point: int) -> Word:
        if point in self.edges and point < self.first:
            return b.below(a, point + 1)
        if point in self.edges:
            return b.below(point - 1, a)
        return b.bitwise("xor", b.below(a, point + 1), b.below(a, point)).within(-1, 0)


def domains(target: Target, shape: Shape, folds: bool) -> Iterator[Domain]:
    """An exact value that the tolerance does not force is first a constraint on the polynomial,
    which costs nothing if the words have bits to spare, and then a patch."""
    mirror = target.mirror if folds else None
    ends = (0, max(-target.first, target.last)) if mirror else (target.first, target.last)
    whole = Domain(target, shape, mirror, *ends)
    domain = _trimmed(_trimmed(whole, 1), -1)
    zeros = {abs(n) if mirror else n: domain.least_slack for n in target.zeros}
    anchors = {n: y for n in target.zeros if (y := target.exactly(n)) is not None} | shape.exact
    needed = {
        abs(n) if mirror else n: whole.sides(y)[bool(mirror) and n < 0]
        for n, y in anchors.items()
        if not 0.5 < target.tolerance(y) <= 1
    }
    bands = zeros | domain.bands
    forms = [replace(domain, bands=bands, patches=domain.patches | needed)] if needed else []
    if all(domain.first <= a <= domain.last for a in needed):
        exact = {a: min(_EXACT, domain.bands.get(a, _EXACT)) for a in needed}
        forms.insert(0, replace(domain, bands=bands | exact))
    yield from forms
    yield from (replace(each, is_bounded=True) for each in forms if each.can_be_bounded)


def _trimmed(domain: Domain, way: int) -> Domain:
    """Less the inputs at one end that all get the same result. `way` is 1 from the first input."""
    points, value = domain.samples[::way], domain.target.value
    end, length = points[0], domain.last - domain.first
    level, span = domain.saturated(end), domain.limits[1] - domain.limits[0]
    # So far out, the result is the very end of its range, whatever its error.
    spare = int(domain.target.tolerance(level) * (1 - 2**-20))
    lowest, highest = domain.limits[0] - spare, domain.limits[1] + spare
    is_saturated = not lowest <= value(end) <= highest
    room = 0 if is_saturated else domain.slack(level) / 2

    # An exact value that differs from the level stays in the domain, between its neighbours.
    exact = {abs(n) if domain.mirror else n for n in domain.shape.exact}
    stops = [a for a in exact if way * (a - end) > 0 and abs(domain.saturated(a) - level) > 0.5]

    def is_level(a: int) -> bool:
        if any(way * (a - stop) >= 0 for stop in stops):
            return False
        is_inside = is_saturated and lowest < value(a) < highest
        return bool(abs(domain.saturated(a) - level) <= room) and not is_inside

    count = next((k for k, a in enumerate(points) if not is_level(a)), len(points))
    if count == len(points):
        return replace(domain, first=end, last=end, bands=domain.bands | {end: room or _EXACT})
    edge = last_where(is_level, points[count - 1], points[count])
    is_far_out = abs(value(end) - level) > span // 4
    if not is_far_out and abs(edge - end) < length // (64 if is_saturated else 4):
        return domain
    patches, bands, edges = domain.patches, domain.bands, domain.edges
    if abs(value(edge) - level) > span // 2:
        patches, edges, edge = patches | {edge: int(level)}, (*edges, edge), edge + way
    elif not is_saturated:
        bands = bands | {edge: room}
    first, last = (edge, domain.last) if way > 0 else (domain.first, edge)
    return replace(domain, first=first, last=last, patches=patches, bands=bands, edges=edges)
