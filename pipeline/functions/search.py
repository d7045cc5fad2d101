"""The cheapest plan that meets a request.

Every reduction and partition is first drafted from its Chebyshev series, at the least degree that
might do. The cheapest draft is then fitted under its constraints. If that fails it goes back into
the queue with one degree more, so the first plan that comes out is the cheapest that was found.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import count, product

import gmpy2
import numpy as np
from numpy.polynomial import polynomial

from galactics.approx.functions.chebyshev import Reals, Series
from galactics.approx.functions.fitting import Margins, fitted, on_lattice
from galactics.core.functions.target import Shape, Target
from galactics.emit.functions.cost import rank_of
from galactics.emit.functions.domain import domains
from galactics.emit.functions.horner import Layout, layout_for, sizes_of
from galactics.emit.functions.linear import Sinusoid
from galactics.emit.functions.program import Plan, program
from galactics.emit.functions.reduction import Reduction
from galactics.emit.functions.reductions import reductions
from galactics.emit.functions.words import Builder
from galactics.pipeline.functions.partitions import Partition, Partitions, TooManyPieces

# The shares of the slack that the arithmetic may take. A small one takes wider words, which a
# function that is nearly flat somewhere needs in order to stay monotone.
_SHARES = (1 / 3, 1 / 24, 2.0**-20)
_MORE_DEGREES = 3
_MOST_FITS = 150
_MANY_REPEATS = 16
_GRAIN_SHARE = 1 / 8
_COARSEST = 4  # bits of t, which `Piece.reach` allows for


@dataclass(frozen=True)
class _Draft:
    partition: Partition
    degree: int
    share: float
    looped: bool
    retries: int = _MORE_DEGREES


class Search:
    """Iterate in the target's precision. `shortfall` is set if too many pieces were needed."""

    def __init__(self, target: Target, shape: Shape) -> None:
        self.target, self.shape = target, shape
        self.shortfall: TooManyPieces | None = None
        self._queue: list[tuple[float, int, _Draft]] = []
        self._numbers, self._seen = count(), set[object]()
        self._truncated = cache(Series.truncated)

    def __iter__(self) -> Iterator[Plan]:
        loops = (False, True) if self.target.spec.optimize == "size" else (False,)
        for partition in self._partitions():
            if (degree := partition.degree) is not None:
                for share, looped in product(_SHARES, loops):
                    self._offer(_Draft(partition, degree, share, looped))
        for _ in range(_MOST_FITS):
            if not self._queue:
                return
            draft = heapq.heappop(self._queue)[2]
            if plan := self._fit(draft):
                yield plan
            elif draft.retries and draft.degree < draft.partition.series[0].most:
                self._offer(replace(draft, degree=draft.degree + 1, retries=draft.retries - 1))

    def _partitions(self) -> Iterator[Partition]:
        target, bits = self.target, float(self.target.spec.bits_value or 0)
        if target.spec.error == "absolute":
            largest = max(abs(target.saturated(n)) for n in target.samples)
            bits = math.log2(float(largest) / target.tolerance(largest) + 2)
        most = max(14, int(bits / 2.2) + 4)
        for domain in domains(target, self.shape, folds=True):
            is_served = False
            for reduction in reductions(domain):
                partitions = Partitions(reduction, most)
                for partition in (*partitions.symmetric(), *partitions.uniform()):
                    is_served |= partition.degree is not None and reduction.repeats > _MANY_REPEATS
                    yield partition
            partitions = Partitions(Reduction(domain), most)
            yield from partitions.symmetric()
            yield from partitions.uniform()
            try:
                # These would need some pieces each time that the reduction repeats.
                yield from () if is_served else partitions.uneven()
            except TooManyPieces as error:
                self.shortfall = error
        for domain in domains(target, self.shape, folds=False) if target.mirror else ():
            if any(domain.patches):  # a patch away from 0 would be on one side only
                continue
            exact = [r for r in reductions(domain) if isinstance(r, Sinusoid) and r.is_symmetric]
            for unfolded in [*exact, Reduction(domain)]:
                yield from Partitions(unfolded, most).symmetric()

    def _offer(self, draft: _Draft) -> None:
        series = draft.partition.series
        if draft.looped and (series[0].piece.powers == "odd" or draft.degree < 2):
            return
        polynomials = [self._truncated(each, draft.degree) for each in series]
        if (layout := _layout(draft, polynomials)) is None:
            return
        key = draft.partition, layout.widths, layout.scales, draft.looped
        if key not in self._seen:
            self._seen.add(key)
            rounded = [_rounded(each, layout) for each in polynomials]
            plan = _plan(draft, layout, rounded, _margins(draft, layout, polynomials)[1])
            rank = rank_of(program(plan), self.target.spec)
            heapq.heappush(self._queue, (rank, next(self._numbers), draft))

    def _fit(self, draft: _Draft) -> Plan | None:
        """The words are laid out for the coefficients, and those are fitted to the words' noise."""
        series = draft.partition.series
        drafted = [self._truncated(each, draft.degree) for each in series]
        layout = _layout(draft, drafted)
        for _ in range(3):
            if layout is None:
                return None
            margins, grains = _margins(draft, layout, drafted)
            reals = []
            for each, margin in zip(series, margins, strict=True):
                if (found := fitted(each, draft.degree, margin)) is None:
                    return None
                reals.append(found)
            if layout.holds(_sizes(series, reals)):
                pairs = zip(series, reals, margins, strict=True)
                whole = [on_lattice(s, r, layout.coefficient_scales, m) for s, r, m in pairs]
                rounded = [each for each in whole if each is not None]
                return _plan(draft, layout, rounded, grains) if len(rounded) == len(whole) else None
            layout = _layout(draft, reals, layout.sizes)
        return None


def _plan(
    draft: _Draft, layout: Layout, polynomials: Sequence[Sequence[int]], grains: list[int] | None
) -> Plan:
    partition = draft.partition
    pieces = [each.piece for each in partition.series]
    return Plan(partition.reduction, pieces, partition.uniform, layout, polynomials, grains)


def _rounded(coefficients: Reals, layout: Layout) -> list[int]:
    pairs = zip(coefficients, layout.coefficient_scales, strict=True)
    return [int(gmpy2.rint(c * gmpy2.exp2(scale))) for c, scale in pairs]


def _sizes(series: Sequence[Series], polynomials: Sequence[Reals]) -> list[float]:
    each = (
        sizes_of(one.piece.powers, one.piece.reach, list(map(float, coefficients)))
        for one, coefficients in zip(series, polynomials, strict=True)
    )
    return [max(stage) for stage in zip(*each, strict=True)]


def _layout(
    draft: _Draft, polynomials: Sequence[Reals], least: Sequence[float] = ()
) -> Layout | None:
    series = draft.partition.series
    sizes = _sizes(series, polynomials)
    sizes = [max(pair) for pair in zip(sizes, least or sizes, strict=True)]
    allowed = draft.share * min(each.least_slack for each in series)
    allowed /= 1 + draft.partition.reduction.lost / 4
    reach = max(each.piece.reach for each in series)
    return layout_for(series[0].piece.powers, draft.looped, reach, sizes, allowed)


def _margins(
    draft: _Draft, layout: Layout, polynomials: Sequence[Reals]
) -> tuple[list[Margins], list[int] | None]:
    """Those of each piece, and the grains if the variable's own steps are too short."""
    reduction, series = draft.partition.reduction, draft.partition.series
    noise = layout.noise + reduction.lost * 2.0 ** -layout.scales[0]
    if not reduction.reduced.direction or not draft.degree + (layout.powers == "odd"):
        return [Margins(noise, layout.rounding, 0, 0)] * len(series), None
    # Each step must raise the polynomial by more than rounding can take back.
    rise, step = 2 * layout.noise, _step(reduction)
    slopes = [_slopes(*each) for each in zip(series, polynomials, strict=True)]
    steps = [0 if layout.powers == "even" else step / float(each.piece.unit) for each in series]
    finest = layout.widths[0]
    ranges = {
        k: _grains(rise, *slopes[k], each.least_slack, finest)
        for k, each in enumerate(series)
        if each.constant is None
    }
    needy = [k for k, (_, most) in ranges.items() if steps[k] < 2.0**-most]
    if not needy:
        return [Margins(noise, layout.rounding, rise / (each or 1), 0) for each in steps], None
    # One grain for all pieces is a constant, and needs no column in the table.
    common = min(ranges[k][1] for k in needy)
    is_common = all(least <= common or steps[k] >= 2.0**-common for k, (least, _) in ranges.items())
    grains = [common if is_common or k not in ranges else ranges[k][1] for k in range(len(series))]
    margins = []
    for grain, own, (_, steepest) in zip(grains, steps, slopes, strict=True):
        is_exact = own >= 2.0**-grain and (own * 2.0**grain).is_integer()
        length = 0.0 if is_exact else 2.0**-grain
        stride = own if is_exact else length
        before = length if layout.powers == "all" else 0.0
        margins.append(Margins(noise + steepest * length, layout.rounding, rise / stride, before))
    return margins, grains


def _grains(
    rise: float, flattest: float, steepest: float, slack: float, finest: int
) -> tuple[int, int]:
    """The fewest bits of t that keep the error small, and the most that keep the code monotone."""
    least = max(math.ceil(math.log2(max(steepest / (_GRAIN_SHARE * slack), 1))), _COARSEST)
    most = math.floor(math.log2(max(flattest / (2 * rise), 1)))
    return least, max(least, min(most, finest))


@lru_cache(maxsize=16)
def _step(reduction: Reduction) -> float:
    b = Builder()
    return reduction.argument(b, reduction.domain.enter(b, True, ())[0]).step


def _slopes(series: Series, coefficients: Reals) -> tuple[float, float]:
    """The least and the greatest slope in the function's direction, in the variable that is
    rounded."""
    floats, ts = coefficients.astype(float), series.points(np.linspace(-1, 1, 33)).astype(float)
    if series.piece.powers == "odd":
        floats = np.kron(floats, [0, 1])
    places = ts * ts if series.piece.powers == "even" else ts
    slopes = polynomial.polyval(places, polynomial.polyder(floats)) * series.reduced.direction
    return float(slopes.min()), 1.1 * float(np.abs(slopes).max())
