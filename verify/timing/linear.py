"""Linear forms over unknown public integers, and the bounds that one path has put on them.

Intervals alone cannot show that `a[done + i]` stays in its array when `i < n - done`. So bounds are
also kept on whole forms, and a query is a linear program. This is the template polyhedra of
"Scalable Analysis of Linear Systems Using Mathematical Programming" by Sankaranarayanan, Sipma
and Manna, with the program's own comparisons as the templates.
"""

from collections.abc import Mapping
from itertools import count
from math import gcd, inf

from galactics.verify.timing.polyhedra import Polyhedron, polyhedron

Terms = tuple[tuple[int, int], ...]
"""Symbols in rising order, each with a coefficient that is not zero."""
Linear = tuple[Terms, int]
"""Terms and a constant."""
Range = tuple[float, float]
"""Integers, or infinite."""

EVERYTHING: Range = (-inf, inf)
serial = count(1)
_MOST_LINKED = 9


class Argument(int):
    """The symbol of an argument, which may be a pointer to the caller's memory."""


class Datum(int):
    """The symbol of a public number that no comparison has looked at. It serves for an index, and
    is given up where keeping it would cost more."""


class Quotient(int):
    """A symbol q that was defined by 0 <= f - m q < m."""


def scaled(terms: Terms, factor: int) -> Terms:
    return tuple([(symbol, factor * each) for symbol, each in terms]) if factor else ()


def summed(first: Terms, second: Terms, factor: int = 1) -> Terms:
    """first + factor * second."""
    if not second:
        return first
    total = dict(first)
    for symbol, each in second:
        total[symbol] = total.get(symbol, 0) + factor * each
    return tuple(sorted([term for term in total.items() if term[1]]))


def minus(first: Linear, second: Linear, factor: int = 1) -> Linear:
    return summed(first[0], second[0], -factor), first[1] - factor * second[1]


def substituted(terms: Terms, values: Mapping[int, Linear]) -> Linear:
    """A symbol with no value stands for itself."""
    total: dict[int, int] = {}
    constant = 0
    for symbol, factor in terms:
        inner, offset = values.get(symbol) or (((symbol, 1),), 0)
        constant += factor * offset
        for each, coefficient in inner:
            total[each] = total.get(each, 0) + factor * coefficient
    return tuple(sorted([term for term in total.items() if term[1]])), constant


def stride(terms: Terms) -> int:
    return gcd(*[each for _, each in terms])


def primitive(terms: Terms) -> tuple[Terms, int]:
    """The key under which a form's bounds are kept, and the factor that gives the form back."""
    factor = stride(terms) if terms[0][1] > 0 else -stride(terms)
    if factor == 1:
        return terms, 1
    return tuple([(symbol, each // factor) for symbol, each in terms]), factor


def times(bounds: Range, factor: int) -> Range:
    low, high = factor * bounds[0], factor * bounds[1]
    return (low, high) if factor > 0 else (high, low)


def divided(bounds: Range, divisor: int) -> Range:
    """The integers whose multiple by the divisor lies within the bounds."""
    low, high = bounds if divisor > 0 else (-bounds[1], -bounds[0])
    size = abs(divisor)
    return (low if low == -inf else -(-low // size)), (high if high == inf else high // size)


def hull(first: Range, second: Range) -> Range:
    return min(first[0], second[0]), max(first[1], second[1])


class Facts:
    """`single` has the bounds of symbols, and `joint` those of primitive forms of several."""

    __slots__ = ("_links", "_polyhedra", "joint", "single")

    def __init__(
        self, single: dict[int, Range] | None = None, joint: dict[Terms, Range] | None = None
    ) -> None:
        self.single, self.joint = single or {}, joint or {}
        self._links: dict[int, frozenset[int]] | None = None
        self._polyhedra: dict[frozenset[int], Polyhedron] = {}

    def copy(self) -> "Facts":
        other = Facts(self.single.copy(), self.joint.copy())
        other._links, other._polyhedra = self._links, self._polyhedra.copy()
        return other

    def fresh(self, low: float, high: float, kind: type[int] = int) -> int:
        symbol = kind(next(serial))
        self.single[symbol] = low, high
        return symbol

    def rough(self, terms: Terms) -> Range:
        """By interval arithmetic."""
        low: float = 0
        high: float = 0
        for symbol, factor in terms:
            least, most = self.single.get(symbol, EVERYTHING)
            if factor < 0:
                least, most = most, least
            low += factor * least
            high += factor * most
        return low, high

    def quick(self, terms: Terms) -> Range:
        """By intervals, and by the bound on this very form if there is one."""
        low, high = self.rough(terms)
        if len(terms) > 1 and self.joint:
            key, factor = primitive(terms)
            if key in self.joint:
                least, most = times(self.joint[key], factor)
                return max(low, least), min(high, most)
        return low, high

    def range(self, form: Linear) -> Range:
        """By linear programming, for each group of symbols that joint bounds link together."""
        terms, constant = form
        if not self.joint:
            low, high = self.rough(terms)
            return low + constant, high + constant
        links, parts = self._links or self._link(), dict[frozenset[int] | None, Terms]()
        for term in terms:
            group = links.get(term[0])
            parts[group] = (*parts.get(group, ()), term)
        low = high = constant
        for group, part in parts.items():
            least, most = self.rough(part)
            if group is not None and least < most:
                key, factor = primitive(part)
                found = times(self._polyhedron(group).range(key), factor)
                if max(least, found[0]) <= min(most, found[1]):
                    least, most = max(least, found[0]), min(most, found[1])
            low, high = low + least, high + most
        return low, high

    def can_link(self, terms: Terms, more: int = 0) -> bool:
        """Whether a bound on these and `more` new symbols would leave their group small enough."""
        links = self._links or self._link()
        groups = [links.get(symbol) or frozenset([symbol]) for symbol, _ in terms]
        return len(groups[0].union(*groups)) + more <= max(_MOST_LINKED, *map(len, groups))

    def _link(self) -> dict[int, frozenset[int]]:
        links = self._links = {}
        for key in self.joint:
            group = frozenset([symbol for symbol, _ in key])
            if not group <= links.get(key[0][0], frozenset()):
                group = group.union(*[links.get(symbol, ()) for symbol in group])
                links.update(dict.fromkeys(group, group))
        return links

    def _polyhedron(self, group: frozenset[int]) -> Polyhedron:
        if group not in self._polyhedra:
            system: list[tuple[Terms, Range]] = [
                (((each, 1),), self.single.get(each, EVERYTHING)) for each in group
            ]
            system += [fact for fact in self.joint.items() if fact[0][0][0] in group]
            self._polyhedra[group] = polyhedron(frozenset(system))
        return self._polyhedra[group]

    def restrict(self, form: Linear, low: float, high: float) -> bool:
        """Record that the form lies within these bounds. False if it turns out that it cannot."""
        terms, constant = form
        if not terms:
            return low <= constant <= high
        key, factor = primitive(terms)
        low, high = divided((low - constant, high - constant), factor)
        before = self.range((key, 0))
        low, high = max(low, before[0]), min(high, before[1])
        if low > high:
            return False
        if len(key) > 1 and not self.can_link(key):
            self.joint[key] = low, high
            is_possible = self.propagate({symbol for symbol, _ in key})
            del self.joint[key]
            return is_possible
        self.state(key, (low, high))
        if (low, high) == before:
            return True
        return self._round(key, low, high) and self.propagate({symbol for symbol, _ in key})

    def _round(self, key: Terms, low: float, high: float) -> bool:
        """An equality may show that the form is a multiple of something, and so is each bound."""
        own = dict(key)
        for fact, (least, most) in list(self.joint.items()):
            for symbol, each in fact if least == most and fact != key else ():
                if abs(each) == 1 and symbol in own:
                    rest, shift = summed(key, fact, -each * own[symbol]), each * own[symbol] * least
                    if rest and (step := stride(rest)) > 1:
                        ends = times(divided((low - shift, high - shift), step), step)
                        low, high = ends[0] + shift, ends[1] + shift
        self.state(key, (low, high))
        return low <= high

    def propagate(self, changed: set[int]) -> bool:
        """Narrow each symbol by the joint bounds that it is in. False on a contradiction."""
        for _ in range(3):
            narrowed: set[int] = set()
            for fact, (low, high) in self.joint.items():
                if changed.isdisjoint([symbol for symbol, _ in fact]):
                    continue
                for k, (symbol, factor) in enumerate(fact):
                    least, most = self.quick(fact[:k] + fact[k + 1 :])
                    least, most = divided((low - most, high - least), factor)
                    before = self.single.get(symbol, EVERYTHING)
                    if least > before[0] or most < before[1]:
                        least, most = max(least, before[0]), min(most, before[1])
                        if least > most:
                            return False
                        self.state(((symbol, 1),), (least, most))
                        narrowed.add(symbol)
            if not (changed := narrowed):
                break
        return True

    def keys(self) -> list[Terms]:
        return [*(((symbol, 1),) for symbol in self.single), *self.joint]

    def stated(self, key: Terms) -> Range | None:
        return self.single.get(key[0][0]) if len(key) == 1 else self.joint.get(key)

    def state(self, key: Terms, bounds: Range) -> None:
        """Set the bounds of a primitive form, and derive nothing from them."""
        self._polyhedra = {}
        if len(key) == 1:
            self.single[key[0][0]] = bounds
        else:
            self._links = self._links if key in self.joint else None
            self.joint[key] = bounds

    def widen_to(self, other: "Facts") -> None:
        """Keep only what also holds in `other`, which is about the same symbols."""
        differing: list[Terms] = [((s, 1),) for s, _ in self.single.items() ^ other.single.items()]
        differing += [key for key, _ in self.joint.items() ^ other.joint.items()]
        found = {key: hull(self.range((key, 0)), other.range((key, 0))) for key in differing}
        for key, bounds in found.items():
            self.state(key, bounds)
