"""The ways to cut a reduced function into pieces that are worth a try."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property
from itertools import pairwise

import gmpy2

from galactics.approx.functions.chebyshev import Series
from galactics.core.functions.pieces import Piece, Powers, Seam
from galactics.emit.functions.linear import Sinusoid
from galactics.emit.functions.reduction import Fractional, Reduction
from galactics.emit.functions.tables import MOST_INDEXED
from galactics.pipeline.functions.refusals import MOST_PIECES

_MOST_CELLS = 2048  # pieces times stretches, each of which the proof takes by itself
_SHARE = 0.6  # of the slack, for the polynomial of a piece that is not cut further


@dataclass(frozen=True, eq=False)
class Partition:
    reduction: Reduction
    series: Sequence[Series]
    uniform: bool

    @property
    def degree(self) -> int | None:
        """No lower one can do."""
        degrees = [each.degree(1) for each in self.series]
        return None if None in degrees else max(each or 0 for each in degrees)


class TooManyPieces(Exception):
    def __init__(self, covered: int) -> None:
        """A quarter of the most pieces that a plan may have reach the input `covered`."""
        self.covered = covered


class Partitions:
    """`most` is the highest degree of a polynomial."""

    def __init__(self, reduction: Reduction, most: int) -> None:
        self.reduction, self.domain, self.most = reduction, reduction.domain, most
        spec = self.domain.target.spec
        is_wide = self.domain.target.output.type.bits > 64
        cells = _MOST_CELLS // (4 if is_wide else 1) // reduction.stretches
        self.most_uniform = max(min(MOST_INDEXED if spec.public_input else 16, cells), 2)
        self._between = cache(self._new_between)

    def _series(self, piece: Piece) -> Series:
        return Series(self.reduction.reduced, piece, self.most)

    def symmetric(self) -> Iterator[Partition]:
        """One piece, with half of the powers."""
        half, d = Fraction(1, 2), self.domain
        if isinstance(self.reduction, Sinusoid):
            piece = Piece(Fraction(0), Fraction(1), half, Fraction(1), "even")
            yield Partition(self.reduction, [self._series(piece)], True)
        elif not isinstance(self.reduction, Fractional) and (powers := self._parity()):
            unit = Fraction(2 << max(d.last, ~d.first, 1).bit_length())
            piece = Piece(Fraction(d.first), Fraction(d.last), Fraction(0), unit, powers)
            yield Partition(self.reduction, [self._series(self._seamed(piece))], False)

    def _parity(self) -> Powers | None:
        d = self.domain
        if d.target.kinks or d.last <= max(d.first, 0) or 2 * d.first > d.last:
            return None
        points = [gmpy2.mpfr(d.last) / gmpy2.sqrt(k) for k in (2, 3, 7, 61)]
        pairs = [(d.target.at(a), d.target.at(-a)) for a in points]
        if all(abs(right - left) < 2**-40 for right, left in pairs):
            return "even"
        is_odd = all(abs(right + left) < 2**-40 for right, left in pairs)
        return "odd" if is_odd and d.first >= 0 else None

    def uniform(self) -> Iterator[Partition]:
        count = 1
        while count <= self.most_uniform:
            if isinstance(self.reduction, Fractional):
                pieces = [self._fraction(k, count) for k in range(count)]
            else:
                pieces = self._equal(count)
            if pieces:
                yield Partition(self.reduction, list(map(self._series, pieces)), True)
            count *= 2

    def _fraction(self, k: int, count: int) -> Piece:
        reduced, room = self.reduction.reduced, self.reduction.seam_room
        lower, upper = Fraction(k, count), Fraction(k + 1, count)
        sides = ((lower, reduced.direction), (upper, -reduced.direction))
        seams = [Seam(s, reduced.g(gmpy2.mpfr(s)) + side * room, side) for s, side in sides if side]
        return Piece(lower, upper, (lower + upper) / 2, upper - lower, "all", tuple(seams))

    def _equal(self, count: int) -> list[Piece]:
        first, last = self.domain.first, self.domain.last
        length = 1 << ((last - first) // count).bit_length()
        starts = range(first, last + 1, length)
        if count == 1 or length == 1 or not {*starts} >= self._breaks:
            return []
        ends = ((start, min(start + length - 1, last), start + length // 2) for start in starts)
        return [self._of_inputs(*each, length) for each in ends]

    @cached_property
    def _breaks(self) -> set[int]:
        """A kink starts a piece. So must a patch, for its neighbours to be kept on their sides."""
        d = self.domain
        kinks = {max(n, 1 - n) if d.mirror and n else n for n in d.target.kinks}
        patches = {a for a in d.patches if a < d.last and d.shape.direction}
        return {a for a in kinks | patches if d.first < a <= d.last}

    def _of_inputs(self, first: int, last: int, centre: int, unit: int) -> Piece:
        return self._seamed(
            Piece(Fraction(first), Fraction(last), Fraction(centre), Fraction(unit))
        )

    def _seamed(self, piece: Piece) -> Piece:
        d, way, seams = self.domain, self.domain.shape.direction, []
        for end, outside in ((piece.lower, -1), (piece.upper, 1)) if way else ():
            pair = int(end), int(end) + outside
            patched = [d.patches[a] for a in pair if a in d.patches]
            if patched:
                seams.append(Seam(end, patched[0], -outside * way))
            elif d.first <= pair[1] <= d.last:
                middle = sum(gmpy2.mpfr(d.saturated(a)) for a in pair) / 2
                seams.append(Seam(end, middle, -outside * way))
        return replace(piece, seams=tuple(seams))

    def _new_between(self, first: int, last: int) -> Series:
        centre, unit = (first + last + 1) // 2, 1 << max((last - first).bit_length(), 1)
        return self._series(self._of_inputs(first, last, centre, unit))

    def uneven(self) -> Iterator[Partition]:
        """For each degree, pieces that are halved until it serves. They shrink towards a kink, a
        root or a pole. This is for no reduction. Raises `TooManyPieces` if no degree serves."""
        d, counts = self.domain, set[int]()
        starts = sorted({d.first, *self._breaks, d.last + 1})
        degree, limit = self.most, MOST_PIECES
        while degree:
            found: list[Series] = []
            for first, after in pairwise(starts):
                self._halve(first, after - 1, degree, found, limit)
            if len(found) > limit:
                if not counts:
                    raise TooManyPieces(int(found[limit // 4].piece.upper))
                return
            found = self._joined(found, degree)
            if len(found) not in counts:
                yield Partition(self.reduction, found, False)
            counts.add(len(found))
            limit = min(limit, max(4 * min(counts), self.most_uniform))
            degree = min(degree, max(each.degree(_SHARE) or 0 for each in found))
            degree -= degree // 8 + 1 if degree else 0

    def _joined(self, pieces: Sequence[Series], degree: int) -> list[Series]:
        """Halving leaves runs of short pieces that one polynomial can take."""
        found = [pieces[0]]
        for each in pieces[1:]:
            both = self._between(int(found[-1].piece.lower), int(each.piece.upper))
            needed = both.degree(_SHARE)
            if each.piece.lower in self._breaks or needed is None or needed > degree:
                found.append(each)
            else:
                found[-1] = both
        return found

    def _halve(self, first: int, last: int, degree: int, found: list[Series], limit: int) -> None:
        if len(found) > limit:
            return
        needed = (series := self._between(first, last)).degree(_SHARE)
        if first == last or (needed is not None and needed <= degree):
            found.append(series)
            return
        # The roundest number is the likeliest place of a kink, and leaves lengths of 2^k.
        step = 1 << (first ^ last).bit_length() - 1
        middle = 0 if first < 0 <= last else last // step * step
        self._halve(first, middle - 1, degree, found, limit)
        self._halve(middle, last, degree, found, limit)
