"""Moving between the kinds of value: to linear forms and back, and up to the coarser kinds."""

from collections.abc import Iterable, Sequence
from math import gcd, inf

from galactics.verify.timing.layout import Layout
from galactics.verify.timing.linear import (
    Argument,
    Datum,
    Facts,
    Linear,
    Quotient,
    Range,
    Terms,
    stride,
    summed,
)
from galactics.verify.timing.values import (
    BY_LEVEL,
    LOST,
    NULL_PAGE,
    PUBLIC,
    SECRET,
    Base,
    Choice,
    Form,
    Opaque,
    Parts,
    Public,
    Span,
    Test,
    Value,
)

MOST_TERMS = 6
MOST_OPTIONS = 1024


def signed(number: int, width: int) -> int:
    half = 1 << width - 1
    return (number + half & (1 << width) - 1) - half


def split(terms: Terms) -> tuple[Terms, Terms]:
    """The objects' addresses in a form, and its other symbols."""
    k = 0
    while k < len(terms) and terms[k][0] < 0:
        k += 1
    return terms[:k], terms[k:]


def is_data(form: Form) -> bool:
    return all(type(symbol) is Datum for symbol, _ in form.terms)


def is_single(bases: Terms) -> bool:
    """Whether these make a plain number or one pointer, and not the distance of two objects."""
    return [each for _, each in bases] in ([], [1])


def moving(terms: Terms) -> list[tuple[Base, int]]:
    """The objects in a form whose true addresses are not known."""
    return [(s, each) for s, each in terms if isinstance(s, Base) and s.kind != "files"]


class Numbers:
    """`facts` are those of the state that is being worked on. Widths are in bits. `passed` has the
    tops of the frames from which a pointer to the arguments above them was made. A join may mix
    that with one to the frame itself, as happens to a `va_list`."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.facts = layout, Facts()
        self.passed: set[int] = set()
        self._movable, self._moves = layout.placing.span, layout.placing.moves
        self._quotients: dict[tuple[Linear, int], int] = {}

    def level(self, value: Value) -> int:
        """0 for a public number, and otherwise the level of what is computed from it."""
        kind = type(value)
        if kind is Opaque:
            return int(value.level)
        if kind is int:
            return self.layout.area_of(value) is not None
        if kind is Form:
            return bool(value.terms[0][0] < 0)
        if kind is Parts:
            return max(self.level(piece) for piece, _ in value.pieces)
        if kind is Choice:
            return any(type(each) is Span or self.level(each) for each in value.options)
        return kind is not Public and kind is not Test

    def mix(self, width: int, *values: Value) -> Value:
        """The result of an operation that is not followed in detail."""
        if SECRET in values:
            return SECRET
        return BY_LEVEL[max(map(self.level, values), default=0)] or PUBLIC[width]

    def bits(self, value: Value, width: int) -> int:
        """A bound on the length of a public number."""
        kind = type(value)
        if kind is int:
            return int(value.bit_length())
        if kind is Public:
            return min(int(value.bits), width)
        if kind is Test:
            return 1
        if kind is Choice:
            return max(self.bits(each, width) for each in value.options)
        if kind is Form:
            low, high = self.facts.range((value.terms, value.constant))
            if high - low < 1 << width and int(low) >> width == int(high) >> width:
                return (int(high) & (1 << width) - 1).bit_length()
        return width

    def coarse(self, value: Value, width: int) -> Value:
        """The same value, with no symbol in it."""
        if type(value) in (int, Public, Opaque):
            return value
        return BY_LEVEL[self.level(value)] or PUBLIC[self.bits(value, width)]

    def exact(self, form: Form, width: int) -> Value:
        """As a number, if its symbols vary and yet it does not. A single symbol is kept even if its
        value is known, since it ties places together when paths with other values are joined."""
        bases, rest = split(form.terms)
        low, high = self.facts.quick(rest) if len(rest) > 1 else (0, 1)
        if low != high or len(set(self.facts.rough(rest))) == 1:
            return form
        return self.value((bases, form.constant + int(low)), width)

    def name(self, value: Value, width: int) -> Value:
        """Give a public number a symbol, so that what a comparison shows of it is remembered. So
        too for a form that may wrap around, unless the `width` is 0: a comparison would only tell
        of its low bits."""
        if type(value) is Public:
            return Form(((self.facts.fresh(0, (1 << value.bits) - 1), 1),), 0)
        if type(value) is Form and not any(isinstance(s, Base | Argument) for s, _ in value.terms):
            low, high = self.facts.rough(value.terms)
            if width and high - low >= 1 << width:
                low, high = self.facts.range((value.terms, 0))
            if width and high - low >= 1 << width:
                step = gcd(stride(value.terms), 1 << width - 1)
                symbol = self.facts.fresh(0, (1 << width) // step - 1)
                return Form(((symbol, step),), value.constant % step)
        if type(value) is Form and is_data(value):
            step = stride(value.terms)
            low, high = self.facts.rough(tuple((s, each // step) for s, each in value.terms))
            return Form(((self.facts.fresh(low, high), step),), value.constant)
        return value

    def linear(self, value: Value, width: int) -> Linear | None:
        """A form that is equal to the value modulo 2^width, unless the value is opaque."""
        kind = type(value)
        if kind is Form:
            return value.terms, value.constant
        if kind is int:
            area = self.layout.area_of(value)
            return ((), signed(value, width)) if area is None else (((area, 1),), value)
        if kind is tuple:
            self._note_passed(value[0], value[1] - value[0].origin)
            return ((value[0], 1),), value[1] - value[0].origin
        if kind is Opaque or self.level(value):
            return None
        return ((self.facts.fresh(0, (1 << self.bits(value, width)) - 1, Datum), 1),), 0

    def _note_passed(self, base: Base, offset: int) -> None:
        if offset >= 0 and base.kind == "stack":
            self.passed.add(base.origin)

    def value(self, form: Linear, width: int, is_final: bool = False) -> Value:
        """The inverse of `linear`. A long form is given a symbol of its own, unless it
        `is_final`."""
        terms, constant = form
        half = 1 << width - 1
        for _, factor in terms:
            if not -half <= factor < half:
                reduced = ((symbol, signed(each, width)) for symbol, each in terms)
                terms = tuple([term for term in reduced if term[1]])
                break
        if not terms:
            return constant & (1 << width) - 1
        constant, last = signed(constant, width), terms[-1][0]
        if isinstance(last, Base):  # and so are all the others
            bases = moving(terms)
            if not bases:
                return constant & (1 << width) - 1 if is_single(terms) else LOST
            if len(terms) == 1 and terms[0][1] == 1 and width == self.layout.width:
                return last, last.origin + constant
        if isinstance(first := terms[0][0], Base) and terms[0][1] == 1:
            self._note_passed(first, constant)
        if len(terms) - (first < 0) > MOST_TERMS and not is_final:
            return (
                self.value(self.collapsed((terms, constant)), width)
                if self._can_collapse(terms)
                else LOST
            )
        return Form(terms, constant)

    def _can_collapse(self, terms: Terms) -> bool:
        return sum(isinstance(symbol, Base | Argument) for symbol, _ in terms) < MOST_TERMS

    def collapsed(self, form: Linear) -> Linear:
        """With one symbol for all of those that cannot be pointers."""
        kept = tuple(term for term in form[0] if isinstance(term[0], Base | Argument))
        rest = summed(form[0], kept, -1)
        step = stride(rest)
        low, high = self.facts.range((tuple((s, each // step) for s, each in rest), 0))
        return (*kept, (self.facts.fresh(low, high), step)), form[1]

    def number(self, value: Value, width: int) -> Linear | None:
        """A form with no object's address in it."""
        if type(value) is int:
            return (), value
        form = self.linear(value, width)
        if form is None or moving(form[0]) or not is_single(split(form[0])[0]):
            return None
        return split(form[0])[1], form[1]

    def _is_unlinked(self, terms: Terms) -> bool:
        """Whether what is computed from the form is to get a range alone, and no tie to it."""
        return all(type(s) is Datum for s, _ in terms) or not self.facts.can_link(terms, 1)

    def quotient(self, form: Linear, divisor: int) -> Linear:
        """Rounded down. The same form gets the same symbol, while its definition is among the
        facts."""
        terms, constant = form
        for estimate in (self.facts.quick, lambda terms: self.facts.range((terms, 0))):
            low, high = (end + constant for end in estimate(terms))
            if high - low < divisor and low // divisor == high // divisor:
                return (), int(low // divisor)
        if stride(terms) % divisor and self._is_unlinked(terms):
            low, high = _floor(low, divisor), _floor(high, divisor)
            return ((self.facts.fresh(low, high, Datum), 1),), 0
        whole = tuple((symbol, each // divisor) for symbol, each in terms if each % divisor == 0)
        rest = tuple(term for term in terms if term[1] % divisor), constant % divisor
        if not rest[0]:
            return whole, constant // divisor
        symbol = self._quotients.get((rest, divisor))
        if symbol is not None:
            low, high = self.facts.quick(summed(rest[0], ((symbol, -divisor),)))
        if symbol is None or low + rest[1] < 0 or high + rest[1] >= divisor:
            symbol = self.facts.fresh(-inf, inf, Quotient)
            self._quotients[rest, divisor] = symbol
            self.facts.restrict((summed(rest[0], ((symbol, -divisor),)), rest[1]), 0, divisor - 1)
        found = summed(whole, ((symbol, 1),)), constant // divisor
        if whole:  # What was known of the whole form would be hard to find again.
            low, high = self.facts.range(form)
            self.facts.restrict(found, _floor(low, divisor), _floor(high, divisor))
        return found

    def window(self, form: Linear, width: int, is_signed: bool = False) -> Linear:
        """The integer for which the form's low bits stand."""
        terms, constant = tuple([term for term in form[0] if term[1] % (1 << width)]), form[1]
        shift = 1 << width - 1 if is_signed else 0
        if not terms:
            return (), (constant + shift & (1 << width) - 1) - shift
        if self._is_unlinked(terms):
            low, high = self.facts.range((terms, constant + shift))
            if high - low >= 1 << width or int(low) >> width != int(high) >> width:
                return ((self.facts.fresh(-shift, (1 << width) - 1 - shift, Datum), 1),), 0
        wraps, offset = self.quotient((terms, constant + shift), 1 << width)
        return summed(terms, wraps, -(1 << width)), constant - (offset << width)

    def bounds(self, value: Value, width: int) -> Range:
        """Of a public number, unsigned."""
        form = self.number(value, width)
        if form is None:
            return 0, (1 << width) - 1
        low, high = self.facts.range(self.window(form, width))
        return max(low, 0), min(high, (1 << width) - 1)

    def options(self, value: Value) -> list[int | Span] | None:
        """Where a pointer may point. None if that is not known."""
        kind = type(value)
        if kind is int:
            return [value]
        if kind is tuple:
            self._note_passed(value[0], value[1] - value[0].origin)
            return [Span(value[0], value[1], value[1])]
        if kind is Choice:
            return list(value.options)
        form = self.linear(value, self.layout.width)
        if form is None:
            return None
        bases, rest = split(form[0])
        objects = moving(bases) or bases
        if not objects and any(type(s) is Argument and each == 1 for s, each in rest):
            return [Span(self.layout.caller, -inf, inf)]
        base = objects[0][0] if len(objects) == 1 and objects[0][1] == 1 else None
        if not isinstance(base, Base):
            return None
        # Offsets are signed, so those in the upper half of memory come out negative.
        is_high = base.kind == "files" and base.low >> self.layout.width - 1
        origin = 1 << self.layout.width if is_high else base.origin
        low, high = self.offsets((rest, form[1]), origin)
        return [Span(base, low, high, stride(rest) or 1, origin + form[1] if low == -inf else inf)]

    def listed(self, value: Value) -> list[int] | None:
        """Every number that a form with few of them may be."""
        form = self.number(value, self.layout.width) if type(value) is Form else None
        if form is None:
            return None
        low, high = self.facts.range(self.window(form, self.layout.width))
        step = stride(form[0]) or 1
        return (
            list(range(int(low), int(high) + 1, step)) if high - low < step * MOST_OPTIONS else None
        )

    def offsets(self, form: Linear, origin: int = 0) -> Range:
        """The range of what is added to a pointer. One that may wrap around is unbounded."""
        low, high = self.facts.range(form)
        width = self.layout.width
        if high - low >= 1 << width - 1:
            return -inf, inf
        turns = int(low) - signed(int(low), width)
        return origin + low - turns, origin + high - turns

    def either(self, values: Sequence[Value], width: int, listed: bool = False) -> Value:
        """Any one of the values, with no symbol. If `listed`, plain numbers make a `Choice` too."""
        if (
            all(type(value) is int or type(value) is tuple for value in values)
            and len({*values}) == 1
        ):
            return values[0]
        level = max(map(self.level, values))
        if level > LOST.level:
            return self._by_bytes(values, width)
        if level or (listed and all(type(value) is int for value in values)):
            return self._choice(map(self.options, values))
        return PUBLIC[max(self.bits(value, width) for value in values)]

    def _by_bytes(self, values: Sequence[Value], width: int) -> Value:
        """A flag in the low byte of a register stays public, whatever lies above it."""
        sizes = [value.pieces[0][1] for value in values if type(value) is Parts]
        worst = self.mix(width, *values)
        if not sizes:
            return worst
        size = min(sizes)
        lows = [self._low_bytes(value, size) for value in values]
        low = self.either(lows, 8 * size)
        return worst if low is worst else Parts(((low, size), (worst, width // 8 - size)))

    def _low_bytes(self, value: Value, size: int) -> Value:
        first, length = value.pieces[0] if type(value) is Parts else (value, 0)
        if type(first) is int:
            return first & (1 << 8 * size) - 1
        return first if length == size else self.mix(8 * size, first)

    def _choice(self, lists: Iterable[list[int | Span] | None]) -> Value:
        numbers: set[int | Span] = set()
        spans: dict[Base, Span] = {}
        for options in lists:
            if options is None:
                return LOST
            for each in options:
                if isinstance(each, int):
                    numbers.add(each)
                else:
                    spans[each.base] = _covering(spans.get(each.base, each), each)
        if len(numbers) + len(spans) > MOST_OPTIONS:
            return LOST
        return Choice(frozenset(numbers.union(spans.values())))

    def moved(self, choice: Choice, form: Linear) -> Value:
        """A choice of pointers, with a number added."""
        low, high = self.offsets(form)
        step, found = stride(form[0]), list[list[int | Span] | None]()
        for each in choice.options:
            if isinstance(each, Span):
                common = stride(((0, each.step if each.low < each.high else 0), (1, step))) or 1
                found.append([Span(each.base, each.low + low, each.high + high, common)])
            elif low == high:
                found.append([each + int(low) & (1 << self.layout.width) - 1])
            elif (area := self.layout.area_of(each)) is not None:
                found.append([Span(area, each + low, each + high, step)])
            else:  # A null pointer is never followed, whatever is added to it.
                found.append([0] if each < NULL_PAGE else None)
        return self._choice(found)


def _floor(bound: float, divisor: int) -> float:
    return bound if abs(bound) == inf else bound // divisor


def _covering(first: Span, second: Span) -> Span:
    if first == second:
        return first
    return Span(first.base, min(first.low, second.low), max(first.high, second.high))
