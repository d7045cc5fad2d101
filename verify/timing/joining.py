"""One state that allows whatever either of two states allows."""

from dataclasses import dataclass
from itertools import zip_longest
from math import inf

from galactics.verify.timing.arithmetic import Arithmetic
from galactics.verify.timing.cells import BYTE, byte_of, cells_of, level_of, value_of
from galactics.verify.timing.layout import PAGE, PAGE_BITS
from galactics.verify.timing.linear import (
    Linear,
    Terms,
)
from galactics.verify.timing.memory import Below
from galactics.verify.timing.numbers import split
from galactics.verify.timing.relating import Relation, Widening
from galactics.verify.timing.state import State
from galactics.verify.timing.values import (
    LOST,
    SECRET,
    Choice,
    Form,
    Opaque,
    Parts,
    Public,
    Span,
    Test,
    Value,
    symbols_of,
)

_MOST_WORDS = 32  # that get symbols in one join. Past that, words of memory are taken for data
_WITHOUT_SYMBOLS = (Opaque, Public, int, tuple)
_LONGEST_RUN = 12
_ZERO: Linear = ((), 0)


@dataclass
class _Place:
    """A register, a limit or a word of memory, with its values in the two states."""

    kind: str
    key: int
    size: int
    values: tuple[Value, Value]
    forms: tuple[Linear, Linear] = (_ZERO, _ZERO)


def is_long(value: Value) -> bool:
    """Such a form is given one symbol at the next join, even if it is the same in both states."""
    return type(value) is Form and len(split(value.terms)[1]) > 2


class Join:
    """Makes `first` allow `second` as well. `changed` is false if it already did."""

    def __init__(
        self, first: State, second: State, numbers: Arithmetic, widening: Widening | None = None
    ) -> None:
        self._states, self._numbers, self._widening = (first, second), numbers, widening
        self.changed = False
        self._places: list[_Place] = []
        self._fixed = set(first.pinned)  # the symbols of the forms that are the same in both
        self._same: dict[Terms, None] = {}
        self._compare_registers()
        self._compare_memory()
        self._compare_rest()
        self._relate()

    def _on(self, side: int) -> Arithmetic:
        self._numbers.facts = self._states[side].facts
        return self._numbers

    def _compare_registers(self) -> None:
        ours, theirs = (state.registers for state in self._states)
        sizes = self._numbers.layout.register_sizes
        for key, value in list(ours.items()):
            is_same = type(value) in _WITHOUT_SYMBOLS and value == theirs.get(key)
            if value is not SECRET and not is_same:
                self._compare(_Place("register", key, sizes[key], (value, theirs.get(key, SECRET))))

    def _compare_rest(self) -> None:
        first, second = self._states
        word = self._numbers.layout.machine.word
        for key, value in list(first.limits.items()):
            self._compare(_Place("limit", key, word, (value, second.limits.get(key, SECRET))))
        for base, byte in second.spoiled.items():
            worst = byte_of(level_of([byte, first.spoiled.get(base, BYTE)], self._numbers))
            self.changed |= first.spoiled.get(base) is not worst
            first.spoiled[base] = worst
        self.changed |= not second.heap <= first.heap
        first.heap |= second.heap

    def _compare_memory(self) -> None:
        ours, theirs = (state.memory for state in self._states)
        differing: set[int] = set()
        if len(ours.forms) > _LONGEST_RUN:
            self._forget_arrays()
        for number in sorted(ours.pages.keys() | theirs.pages.keys()):
            one, other = ours.page(number), theirs.page(number)
            if one is not other and one != other:
                for address, size in self._compare_page(number, one, other):
                    # A word that lies across another is joined byte by byte.
                    left = [at for at in range(address, address + size) if at not in differing]
                    differing.update(left)
                    for extent in (
                        [(address, size)] if len(left) == size else [(at, 1) for at in left]
                    ):
                        self._compare_word(*extent)
        for word in ours.live_forms():
            form, address, size = word
            cells = ours.read(address, address + size)
            same = [cell == word and address + k not in differing for k, cell in enumerate(cells)]
            if all(same) and is_long(form) and self._widening is None:
                self._compare_word(address, size)
            elif any(same):
                self._fixed.update(symbol for symbol, _ in form.terms)

    def _forget_arrays(self) -> None:
        """Many forms side by side are an array of data. Their symbols would only slow every
        join."""
        memory, run = self._states[0].memory, list[tuple[Form, int, int]]()
        words = sorted(
            (w for w in memory.live_forms() if not self._numbers.level(w[0])), key=lambda w: w[1]
        )
        for word, following in zip_longest(words, words[1:]):
            run.append(word)
            if following is None or following[1:] != (word[1] + word[2], word[2]):
                for form, address, size in run if len(run) > _LONGEST_RUN else ():
                    value = value_of(memory.read(address, address + size), address, self._on(0))
                    if value == form:
                        plain = self._on(0).coarse(form, 8 * size)
                        memory.write(address, cells_of(plain, address, size, memory))
                        self.changed = True
                run = []

    def _compare_word(self, address: int, size: int) -> None:
        a, b = (
            value_of(state.memory.read(address, address + size), address, self._on(side))
            for side, state in enumerate(self._states)
        )
        self._compare(_Place("memory", address, size, (a, b)))

    def _compare_page(
        self, number: int, one: list[Value], other: list[Value]
    ) -> list[tuple[int, int]]:
        """Joins the plain bytes, and gives the extents of the words."""
        start, numbers = number << PAGE_BITS, self._numbers
        joined, words = {}, dict[tuple[int, int], None]()
        pairs = zip(range(PAGE), one, other, strict=True)
        for k, a, b in [
            (k, a, b) for k, a, b in pairs if a is not b and a is not SECRET and a != b
        ]:
            whole = [cell for cell in (a, b) if type(cell) is tuple]
            if whole and type(a) is not Opaque and type(b) is not Opaque:
                words[max(whole, key=lambda word: word[2])[1:]] = None
            elif type(a) is Below or type(b) is Below:
                mark, plain = (a, b) if type(a) is Below else (b, a)
                joined[k] = SECRET if level_of([plain], numbers) else mark
            else:
                joined[k] = byte_of(level_of([a, b], numbers))
        for k, byte in joined.items():
            if byte != one[k]:
                self._states[0].memory.write(start + k, [byte])
                self.changed = True
        return list(words)

    def _compare(self, place: _Place) -> None:
        """Settles a place at once, unless both of its values are linear."""
        width = 8 * place.size
        first, second = place.values
        if type(first) in (Parts, Test) and first == second and place.kind == "register":
            self._fixed.update(symbols_of(first))
            return
        a, b = (self._plain(value, k, width) for k, value in enumerate(place.values))
        if a == b and not is_long(a):
            if type(a) is Form:
                self._fixed.update(symbol for symbol, _ in a.terms)
                self._same[split(a.terms)[1]] = None
            self._set(place, a)
            return
        has_room = place.kind != "memory" or len(self._places) < _MOST_WORDS or type(a) is Form
        if has_room and {type(a), type(b)} <= {int, tuple, Form}:
            first, second = self._on(0).linear(a, width), self._on(1).linear(b, width)
            if first and second and self._numbers.are_alike(first, second):
                place.forms = self._nearest(first, second, width)
                self._places.append(place)
                return
        self._set(place, self._coarse(place, a, b))

    def _plain(self, value: Value, side: int, width: int) -> Value:
        """Symbols are kept only in forms that stand by themselves."""
        if type(value) is Form and self._widening is None:
            return self._on(side).exact(value, width)
        if type(value) is Parts:
            return Parts(tuple((self._on(side).coarse(v, 8 * n), n) for v, n in value.pieces))
        return self._on(side).coarse(value, width) if type(value) is Test else value

    def _coarse(self, place: _Place, a: Value, b: Value) -> Value:
        width, numbers = 8 * place.size, self._numbers
        pointers = max(numbers.level(a), numbers.level(b)) == LOST.level
        plain = []
        for side, value in enumerate((a, b)):
            if type(value) is Form:
                options = self._on(side).options(value) if pointers else None
                value = (
                    Choice(frozenset(options)) if options else self._on(side).coarse(value, width)
                )
            plain.append(value)
        found = numbers.either(plain, width)
        if self._widening is None or found == place.values[0]:
            return found
        self._widening.growth[place.kind, place.key] += 1
        times = self._widening.growth[place.kind, place.key]
        if type(found) is Choice and times > 3:
            spans = (Span(s.base, -inf, inf) if isinstance(s, Span) else s for s in found.options)
            return Choice(frozenset(spans)) if times < 8 else LOST
        return (
            numbers.mix(width, found)
            if times > 2 and type(found) is not Choice and type(found) is not Parts
            else found
        )

    def _nearest(self, first: Linear, second: Linear, width: int) -> tuple[Linear, Linear]:
        """Values are only known modulo 2^width. Take the two that lie nearest to each other."""
        lows = [
            [end + form[1] for end in state.facts.rough(split(form[0])[1])]
            for state, form in zip(self._states, (first, second), strict=True)
        ]
        if any(abs(end) == inf for ends in lows for end in ends):
            return first, second
        distance = int(sum(lows[0]) - sum(lows[1])) // 2
        turns = (distance + (1 << width - 1)) >> width
        if width <= 16 and not first[0] and not second[0]:  # narrow numbers are mostly unsigned
            return ((), first[1] % (1 << width)), ((), second[1] % (1 << width))
        if lows[0][0] >= 0 <= lows[1][0] and max(lows[0][1], lows[1][1]) < 1 << width:
            return first, second
        return first, (second[0], second[1] + (turns << width))

    def _set(self, place: _Place, value: Value) -> None:
        if value == place.values[0] and (place.kind != "memory" or type(value) is not Parts):
            if place.kind != "memory":
                return
        else:
            self.changed |= value != self._plain(place.values[0], 0, 8 * place.size)
        state = self._states[0]
        if place.kind == "register":
            state.registers[place.key] = value
        elif place.kind == "memory":
            state.memory.write(place.key, cells_of(value, place.key, place.size, state.memory))
        elif type(value) is Form:
            state.limits[place.key] = value
        else:
            del state.limits[place.key]

    def _relate(self) -> None:
        first, second = self._states
        relation = Relation((first.facts, second.facts), self._fixed, self._widening)
        for place in sorted(self._places, key=lambda each: relation.rank(each.forms)):
            form = relation.form(place.forms)
            if form is None:
                self._set(place, self._coarse(place, *place.values))
            else:
                self._set(place, self._numbers.value(form, 8 * place.size, is_final=True))
        first.facts = self._numbers.facts = relation.facts(list(self._same))
        self.changed |= relation.changed
