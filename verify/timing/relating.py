"""Joining linear forms: one form for each place, and bounds that hold in both of two states.

A place that differs gets a symbol of its own, which has a meaning in each state. But if it moved in
step with places that already have symbols, it is written in terms of those. So a pointer and a
counter stay tied to each other, as in "Affine Relationships Among Variables of a Program" by Karr.
Which forms get bounds is a matter of guessing. Each bound is then worked out in both states, so a
bad guess only loses precision.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations, product
from math import inf

from galactics.verify.timing.linear import (
    EVERYTHING,
    Argument,
    Facts,
    Linear,
    Quotient,
    Range,
    Terms,
    hull,
    minus,
    primitive,
    scaled,
    serial,
    stride,
    substituted,
    summed,
)

Pair = tuple[Linear, Linear]
"""A form in each of the two states."""
Vector = dict[object, int | Fraction]

_MOST_TERMS = 4
_MOST_FACTS = 40
_MOST_PAIRED = 5


@dataclass
class Widening:
    """The history of one loop head, by which its states are made to settle. `landmarks` has the
    numbers with which each primitive form was compared."""

    landmarks: Mapping[Terms, set[int]]
    rounds: int = 0
    growth: Counter[object] = field(default_factory=Counter)

    @property
    def is_late(self) -> bool:
        """No more symbols are made from here on."""
        return self.rounds > 12

    def widened(self, key: Terms, before: Range, after: Range, meaning: Linear) -> Range:
        """A growing bound goes to the next landmark. With none ahead it is given a round or two to
        stop by itself, and then it is dropped."""
        found = list(after)
        for side, sign in enumerate((-1, 1)):
            if after[side] != before[side]:
                self.growth[key, side] += 1
                times = self.growth[key, side]
                marks = {*self.landmarks.get(key, ()), *self._marks_through(key, meaning)}
                ahead = [sign * mark for mark in marks if sign * mark >= sign * after[side]]
                if ahead and times <= 4:
                    found[side] = sign * min(ahead)
                elif times > (2 if len(key) == 1 else 1) + 3 * bool(marks):
                    found[side] = sign * inf
        return found[0], found[1]

    def _marks_through(self, key: Terms, meaning: Linear) -> set[int]:
        """A loop may compare only the value that it passes to its next round. Then it stops just
        short of the landmark, or on it."""
        if not meaning[0] or meaning[0] == key:
            return set()
        passed, factor = primitive(meaning[0])
        marks = self.landmarks.get(passed, ())
        return {factor * (mark + step) + meaning[1] for mark in marks for step in (-1, 0, 1)}


class Relation:
    """The `fixed` symbols mean the same in both states. `changed` says whether a bound of the first
    state had to give way."""

    def __init__(
        self, sides: tuple[Facts, Facts], fixed: set[int], widening: Widening | None
    ) -> None:
        self._sides, self._widening, self.changed = sides, widening, False
        self._fixed = fixed | {symbol for symbol in sides[0].single if type(symbol) is Argument}
        self._meanings: tuple[dict[int, Linear], dict[int, Linear]] = {}, {}
        self._rows: list[tuple[object, Vector, Vector]] = []
        self._templates: list[Terms] = []
        self._values: list[Terms] = []

    def _own(self, terms: Terms) -> Terms:
        return tuple([term for term in terms if term[0] > 0 and term[0] not in self._fixed])

    def rank(self, pair: Pair) -> tuple[float, ...]:
        """Places are to be taken in this order: those that can keep their symbols, then the
        narrow."""
        own = self._own(pair[0][0])
        if len(own) == 1:
            return 0, abs(own[0][1])
        ends = [
            facts.rough(tuple(t for t in form[0] if t[0] > 0))
            for facts, form in zip(self._sides, pair, strict=True)
        ]
        return 1, max(high - low for low, high in ends), abs(pair[0][1] - pair[1][1])

    def form(self, pair: Pair) -> Linear | None:
        """None if it would need a new symbol, and the loop has had too many rounds for that."""
        first, _second = pair
        vector = self._movement(pair)
        combination = self._reduce(vector)
        found = None if vector else self._derived(first, combination)
        if found is None:
            symbol, found = self._pivot(pair)
            if found is None:
                return None
            if vector:
                step = dict(found[0])[symbol]
                row = {each: -factor for each, factor in combination.items()} | {symbol: step}
                self._rows.append((next(iter(vector)), vector, row))
        numeric = tuple(term for term in found[0] if term[0] > 0)
        self._values.append(numeric)
        self._templates += [
            numeric,
            *(summed(numeric, side[0], -1) for side in pair if not self._own(side[0])),
        ]
        return found

    def _movement(self, pair: Pair) -> Vector:
        """Zero just if the two forms are the same one in the fixed symbols."""
        terms, constant = minus(pair[1], pair[0])
        vector: Vector = {
            (side, s): each for side in (0, 1) for s, each in self._own(pair[side][0])
        }
        vector |= {s: each for s, each in terms if s in self._fixed}
        return vector | {None: constant} if constant else vector

    def _reduce(self, vector: Vector) -> Vector:
        """Gaussian elimination, in place. Gives the multiples of the symbols that were taken
        out."""
        combination: Vector = {}
        for lead, row, symbols in self._rows:
            if lead in vector:
                ours, theirs = vector[lead], row[lead]
                factor = ours // theirs if ours % theirs == 0 else Fraction(ours, theirs)
                for total, part, sign in ((vector, row, -factor), (combination, symbols, factor)):
                    for key, each in part.items():
                        total[key] = total.get(key, 0) + sign * each
                        if not total[key]:
                            del total[key]
        return combination

    def _derived(self, first: Linear, combination: Vector) -> Linear | None:
        if any(each.denominator != 1 for each in combination.values()):
            return None
        terms = tuple(
            sorted((s, int(each)) for s, each in combination.items() if isinstance(s, int))
        )
        rest, constant = minus(first, substituted(terms, self._meanings[0]))
        terms = summed(terms, rest)
        return (terms, constant) if sum(symbol > 0 for symbol, _ in terms) <= _MOST_TERMS else None

    def _pivot(self, pair: Pair) -> tuple[int, Linear | None]:
        """A symbol for the place itself, less what is the same in both states."""
        first, second = pair
        common = tuple(t for t in first[0] if t in second[0] and (t[0] < 0 or t[0] in self._fixed))
        start: Linear = common, first[1]
        (ours, _), (theirs, distance) = rests = minus(first, start), minus(second, start)
        step = stride((*ours, *theirs, (0, distance)))
        if not step:
            return 0, start
        keeps = len(ours) == 1 and ours == self._own(ours) and ours[0][0] not in self._meanings[0]
        if keeps and abs(ours[0][1]) == step:
            symbol, step = ours[0]
        elif self._widening is not None and self._widening.is_late:
            return 0, None
        else:
            symbol = next(serial)
            if all(any(type(s) is Argument for s, _ in rest[0]) for rest in rests):
                symbol = Argument(symbol)
        for meanings, (terms, constant) in zip(self._meanings, rests, strict=True):
            meanings[symbol] = tuple((s, each // step) for s, each in terms), constant // step
        return symbol, (summed(common, ((symbol, step),)), first[1])

    def facts(self, others: Sequence[Terms]) -> Facts:
        """For the fixed symbols and those that `form` has made. `others` are the values of some
        places that did not differ."""
        first, second = self._sides
        made = self._meanings[0].keys()
        live = {symbol for symbol in self._fixed if symbol > 0} | made
        # What a quotient's definition says may be worth keeping after its own value is gone.
        for key in first.joint.keys() & second.joint.keys():
            gone = [(s, each) for s, each in key if s not in live]
            if len(gone) == 1 and type(gone[0][0]) is Quotient and made.isdisjoint(dict(key)):
                low, high = hull(first.joint[key], second.joint[key])
                if high - low < abs(gone[0][1]) - 1:
                    live.add(gone[0][0])
        kept = [key for key in first.joint if all(symbol in live for symbol, _ in key)]
        result = Facts()
        for key in (*(((symbol, 1),) for symbol in live), *kept):
            stated = first.stated(key)
            if stated is not None and stated == second.stated(key) and made.isdisjoint(dict(key)):
                result.state(key, stated)
            else:
                self._bound(result, key, stated)
        for key in first.joint.keys() - kept:
            self.changed |= self._tells_of(key, live)
        is_new = any(symbol not in first.single for symbol in made)
        if self._widening is None or self._widening.rounds < 3 or is_new:
            for terms in dict.fromkeys(primitive(terms)[0] for terms in self._candidates(live)):
                if self._has_room(result, terms):
                    self._bound(result, terms, None)
            for terms in dict.fromkeys(primitive(terms)[0] for terms in self._pairs(others)):
                if self._has_room(result, terms):
                    self._bound_pair(result, terms)
        return Facts(result.single, result.joint)

    def _tells_of(self, key: Terms, live: set[int]) -> bool:
        return any(symbol in live for symbol, _ in key)

    def _ranges(self, key: Terms) -> list[Range]:
        pairs = zip(self._sides, self._meanings, strict=True)
        return [facts.range(substituted(key, meanings)) for facts, meanings in pairs]

    def _has_room(self, result: Facts, key: Terms) -> bool:
        is_new = key not in result.joint and key not in self._sides[0].joint
        return is_new and len(result.joint) < _MOST_FACTS and result.can_link(key)

    def _bound(self, result: Facts, key: Terms, stated: Range | None) -> None:
        """A bound that the others imply is left out, except in a loop: they may yet be widened."""
        if stated is None or self._widening is None:
            bounds = hull(*self._ranges(key))
        else:
            meaning = substituted(key, self._meanings[1])
            after = hull(stated, self._sides[1].range(meaning))
            bounds = self._widening.widened(key, stated, after, meaning)
            self.changed |= bounds != stated
        if (
            len(key) > 1
            and self._widening is None
            and (
                hull(bounds, result.quick(key)) == bounds
                or hull(bounds, result.range((key, 0))) == bounds
            )
        ):
            return
        if len(key) == 1 or bounds != EVERYTHING:
            result.state(key, bounds)

    def _bound_pair(self, result: Facts, key: Terms) -> None:
        """Only if it cuts off a good part of the range. Each bound that links two symbols makes
        every later question about either of them dearer."""
        low, high = hull(*self._ranges(key))
        margin = int(min(high - low, 1 << 16)) // 8 + 1
        least, most = result.range((key, 0))
        if least + margin < low or high < most - margin or (low == high and least < most):
            result.state(key, (low, high))

    def _pairs(self, others: Sequence[Terms]) -> Iterator[Terms]:
        """The sums and the differences of two places, as in an octagon."""
        ours, theirs = (
            list(dict.fromkeys(each for each in values if each))[:_MOST_PAIRED]
            for values in (self._values, others)
        )
        for one, other in (*combinations(ours, 2), *product(ours, theirs)):
            for sign in (1, -1):
                if 1 < len(terms := summed(one, other, sign)) <= _MOST_TERMS:
                    yield terms

    def _candidates(self, live: set[int]) -> Iterator[Terms]:
        found, gone = list(self._templates), dict[int, Linear]()
        shared = [key for key in self._sides[0].joint if key in self._sides[1].joint]
        # A symbol that is in no place any more may be a sum of those that are.
        for symbol in {s for key in shared for s, _ in key if s not in self._fixed}:
            itself: Linear = ((symbol, 1),), 0
            combination = self._reduce(vector := self._movement((itself, itself)))
            if not vector and (form := self._derived(itself, combination)):
                gone[symbol] = form
        found += (
            substituted(key, gone)[0] for key in shared if not gone.keys().isdisjoint(dict(key))
        )
        for facts, meanings in zip(self._sides, self._meanings, strict=True):
            found += (each for key in facts.joint for each in _rewritten(key, meanings, live))
            for (one, (ours, _)), (other, (theirs, _)) in combinations(meanings.items(), 2):
                both = next((s for s, _ in ours if s in dict(theirs)), None)
                if both is not None:
                    found.append(
                        summed(((one, dict(theirs)[both]),), ((other, -dict(ours)[both]),))
                    )
        if self._widening is not None:
            found += self._slopes(live)
        for terms in found:
            terms = tuple(term for term in terms if term[0] in live)
            is_plain = terms in self._values or any(abs(each) == stride(terms) for _, each in terms)
            if 1 < len(terms) <= _MOST_TERMS and is_plain:
                yield terms

    def _slopes(self, live: set[int]) -> Iterator[Terms]:
        """Where one more round moved a bound, the bound less a multiple of a counter may be
        constant."""
        first, second = self._sides
        keys = [
            key for key in (*first.keys(), *second.joint) if first.stated(key) != second.stated(key)
        ]
        keys += [((symbol, 1),) for symbol in self._meanings[0]]
        for symbol, (terms, start) in self._meanings[0].items():
            theirs, end = self._meanings[1][symbol]
            for key in dict.fromkeys(keys) if not terms and not theirs else ():
                if all(each in live and each != symbol for each, _ in key):
                    for shift in {a - b for a, b in zip(*self._ranges(key), strict=True) if a != b}:
                        if abs(shift) < 1 << 16:
                            yield summed(scaled(key, end - start), ((symbol, int(shift)),))


def _rewritten(key: Terms, meanings: Mapping[int, Linear], live: set[int]) -> Iterable[Terms]:
    """A bound of one state, with the joined state's symbols in place of that state's own."""

    def through(terms: Terms, symbol: int, old: int) -> Terms:
        meaning = meanings[symbol][0]
        ours, theirs = dict(terms)[old], dict(meaning)[old]
        return summed(summed(scaled(terms, theirs), meaning, -ours), ((symbol, ours),))

    def users(old: int) -> list[int]:
        return [s for s, (terms, _) in meanings.items() if s != old and old in dict(terms)]

    for terms in (key, *(through(key, symbol, old) for old, _ in key for symbol in users(old))):
        for _ in range(_MOST_TERMS):
            old = next((s for s, _ in terms if s not in live and users(s)), None)
            if old is None:
                break
            terms = through(terms, users(old)[0], old)
        yield terms
