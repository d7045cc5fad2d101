"""p-code's operations on values that may not be known. Each begins with its commonest cases."""

from collections.abc import Callable, Sequence
from math import inf

from galactics.verify.timing.conditions import Conditions
from galactics.verify.timing.layout import Layout
from galactics.verify.timing.linear import (
    Argument,
    Datum,
    Facts,
    Linear,
    hull,
    minus,
    scaled,
    stride,
    summed,
)
from galactics.verify.timing.numbers import is_single, moving, signed, split
from galactics.verify.timing.values import (
    BY_LEVEL,
    LOST,
    NARROW_SECRETS,
    PUBLIC,
    SECRET,
    Base,
    Choice,
    Form,
    Opaque,
    Parts,
    Public,
    Test,
    Value,
    sparse,
)

# A public number of more bits than this is taken for data. It gets no symbol just for a sum.
_INDEX_BITS = 16
_ONES = [(1 << width) - 1 for width in range(129)]


def _secret(bits: int, width: int) -> Value:
    return NARROW_SECRETS[bits] if bits <= 8 and bits < width else SECRET


class Arithmetic(Conditions):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.landmarks = {}

    def add(self, a: Value, b: Value, width: int) -> Value:
        if a is SECRET or b is SECRET:
            return SECRET
        if type(b) is int:
            if type(a) is tuple:
                return a[0], a[1] + (b - (1 << width) if b >> width - 1 else b)
            if type(a) is int:
                return a + b & _ONES[width]
        return self._sum(a, b, 1, width)

    def subtract(self, a: Value, b: Value, width: int) -> Value:
        if a is SECRET or b is SECRET:
            return SECRET
        if type(b) is int:
            if type(a) is int:
                if b in self._movable and self._moves(b) and self._are_apart(a, b):
                    return self._distance(a, b, width)
                return a - b & _ONES[width]
            if type(a) is tuple:
                return a[0], a[1] - signed(b, width)
        return self._sum(a, b, -1, width)

    def _distance(self, a: int, b: int, width: int) -> Value:
        """As an index it may lead from one variable to another, or from one constant to another.
        An unbounded index is taken to do no more than that."""
        return PUBLIC[width] if self.layout.area_of(a) is self.layout.area_of(b) else LOST

    def _is_address(self, value: Value) -> bool:
        """Whether it is a known number only because the files were put where they are."""
        return type(value) is int and value in self._movable and self._moves(value)

    def _sum(self, a: Value, b: Value, sign: int, width: int) -> Value:
        if type(a) is Test or type(b) is Test:
            a, b = self.settled(a), self.settled(b)
            if type(a) is int and type(b) is int:
                return a + sign * b & _ONES[width]
        if type(b) is int and not b:
            return a
        if sign > 0 and (type(b) is Choice or type(a) is int):
            if type(a) is int and not a:
                return b
            a, b = b, a
        if type(a) is Choice:
            if type(b) is int and all(type(each) is int for each in a.options):
                return self._each(a, lambda each: each + sign * b & _ONES[width])
            if self.level(a) and not self.level(b) and (step := self.linear(b, width)):
                return self.moved(a, minus(((), 0), step, -sign))
        if type(a) is Public and type(b) is Public and max(a.bits, b.bits) > 8:
            return PUBLIC[min(max(a.bits, b.bits) + 1, width) if sign > 0 else width]
        if (self._is_data(a) and self._is_plain(b)) or (self._is_data(b) and self._is_plain(a)):
            longest = max(self.bits(a, width), self.bits(b, width))
            return PUBLIC[min(longest + 1, width) if sign > 0 else width]
        if type(a) is Parts or type(b) is Parts:
            return self._by_halves(self.add if sign > 0 else self.subtract, a, b, width, True)
        if type(a) is Opaque or type(b) is Opaque:
            return self.mix(width, a, b)
        first, second = self.linear(a, width), self.linear(b, width)
        if first is None or second is None:
            return self.mix(width, a, b)
        return self.value(minus(first, second, -sign), width)

    def _by_halves(
        self, operation: Callable[..., Value], a: Value, b: Value, width: int, carries: bool = False
    ) -> Value:
        """Compilers work on a whole register where only its low byte matters."""
        size = 8 * min(each.pieces[0][1] for each in (a, b) if type(each) is Parts)
        low = operation(self.piece(a, width, 0, size), self.piece(b, width, 0, size), size)
        highs = (self.piece(each, width, size, width - size) for each in (a, b))
        high = self.mix(width - size, a, b) if carries else operation(*highs, width - size)
        return self.concatenate([(low, size // 8), (high, (width - size) // 8)])

    def _is_data(self, value: Value) -> bool:
        return type(value) is Public and value.bits > _INDEX_BITS

    def _is_plain(self, value: Value) -> bool:
        return type(value) is int and not self.level(value)

    def _each(self, choice: Choice, function: Callable[[int], int]) -> Value:
        found = frozenset(function(each) for each in choice.options if isinstance(each, int))
        return Choice(found) if len(found) > 1 else next(iter(found))

    def _lists_numbers(self, value: Value) -> bool:
        return type(value) is Choice and all(type(each) is int for each in value.options)

    def multiply(self, a: Value, b: Value, width: int) -> Value:
        if type(a) is int:
            if type(b) is int:
                is_known = a * b in (0, a, b) or not (self._is_address(a) or self._is_address(b))
                return a * b & _ONES[width] if is_known else LOST
            a, b = b, a
        if type(b) is int and b <= 1:
            return a if b else 0
        if a is SECRET or b is SECRET:
            return SECRET
        if type(a) is Parts or type(b) is Parts:
            return self._by_halves(self.multiply, a, b, width, True)
        if type(b) is int:
            if self._lists_numbers(a):
                return self._each(a, lambda each: each * b & _ONES[width])
            is_index = type(a) in (Form, Test, tuple) or (
                type(a) is Public and a.bits <= _INDEX_BITS
            )
            if is_index and (form := self.linear(a, width)):
                factor = signed(b, width)
                return self.value((scaled(form[0], factor), form[1] * factor), width)
        return self.mix(min(self.bits(a, width) + self.bits(b, width), width), a, b)

    def left(self, a: Value, count: Value, width: int) -> Value:
        if type(count) is int:
            if 0 < width - count <= _INDEX_BITS and self._is_address(a):  # a test of its alignment
                a = self._aligned(a, 0, width - count, width)
            if type(a) is Public and count > _INDEX_BITS // 2:
                return PUBLIC[min(a.bits + count, width)]
            return self.multiply(a, 1 << count if count < width else 0, width)
        if a is SECRET or (found := self.mix(width, a, count)) is not PUBLIC[width]:
            return SECRET if a is SECRET else found
        return PUBLIC[int(min(self.bits(a, width) + self.bounds(count, 64)[1], width))]

    def right(self, a: Value, count: Value, width: int) -> Value:
        if type(count) is not int:
            return self.mix(self.bits(a, width) or 1, a, count)
        if type(a) is int:
            return LOST if count and self._is_address(a) else a >> min(count, width)
        if count >= width or not count:
            return 0 if count else a
        if a is SECRET:
            return _secret(width - count, width)
        if type(a) is Parts and count % 8 == 0:
            return self.widen(self.piece(a, width, count, width - count), width - count, width)
        if type(a) is Form and not self.level(a):
            return self.value(
                self.quotient(self.window((a.terms, a.constant), width), 1 << count), width
            )
        return self.mix(max(self.bits(a, width) - count, 0), a)

    def signed_right(self, a: Value, count: Value, width: int) -> Value:
        if a is SECRET:
            return SECRET
        if type(count) is int and not self._is_address(a):
            if type(a) is int:
                return signed(a, width) >> min(count, width) & _ONES[width]
            if type(a) is Form and not self.level(a):
                form = self.window((a.terms, a.constant), width, True)
                return self.value(self.quotient(form, 1 << min(count, width)), width)
        if not self.level(a) and self.bits(a, width) < width:
            return self.right(a, count, width)
        return self.mix(width, a, count)

    def divide(self, a: Value, b: Value, width: int) -> Value:
        """Processors differ on a division by zero, so that gives any number."""
        if type(b) is int and b and not self._is_address(a):
            if type(a) is int:
                return a // b
            if type(a) is Form and not self.level(a):
                return self.value(
                    self.quotient(self.window((a.terms, a.constant), width), b), width
                )
        return self.mix(width, a, b)

    def remainder(self, a: Value, b: Value, width: int) -> Value:
        if type(b) is int and b and type(a) is Public:
            return Form(((self.facts.fresh(0, b - 1, Datum), 1),), 0)
        return self.subtract(a, self.multiply(self.divide(a, b, width), b, width), width)

    def signed_divide(self, a: Value, b: Value, width: int) -> Value:
        if type(a) is int and type(b) is int and b and not self._is_address(a):
            a, b = signed(a, width), signed(b, width)
            return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) & _ONES[width]
        return self.mix(width, a, b)

    def signed_remainder(self, a: Value, b: Value, width: int) -> Value:
        return self.subtract(a, self.multiply(self.signed_divide(a, b, width), b, width), width)

    def both(self, a: Value, b: Value, width: int) -> Value:
        """Bitwise and."""
        if type(a) is int:
            if type(b) is int and not self._is_address(a) and not self._is_address(b):
                return a & b
            if not (type(b) is int and self._is_address(a)):
                a, b = b, a
        if type(b) is int:
            if not b or b == _ONES[width]:
                return a if b else 0
            if a is SECRET or (type(a) is Opaque and a.bits):
                return _secret(min(b.bit_length(), a.bits or width), width)
            return self._masked(a, b, width)
        if a is SECRET or b is SECRET:
            return SECRET
        if type(a) is Test and type(b) is Test:
            return self.combined("and", a, b)
        if type(a) is Parts or type(b) is Parts:
            return self._by_halves(self.both, a, b, width)
        return self.mix(min(self.bits(a, width), self.bits(b, width)), a, b)

    def code_bits(self, a: Value, b: Value, width: int) -> Value:
        """Bitwise and, by which a jump of Thumb or RISC-V drops its target's lowest bit. That bit
        is the same wherever the function is put."""
        return a & b if type(a) is int and type(b) is int else self.both(a, b, width)

    def _masked(self, a: Value, mask: int, width: int) -> Value:
        kind, top, low = type(a), mask.bit_length(), (mask & -mask).bit_length() - 1
        if kind is Test:
            return a if mask & 1 else 0
        if kind is Parts:
            found = self._by_halves(self.both, a, mask, width)
            return PUBLIC[top] if top <= _INDEX_BITS and self.level(found) == LOST.level else found
        if self._lists_numbers(a):
            return self._each(a, lambda each: each & mask)
        is_run = mask == (1 << top) - (1 << low)
        if is_run and kind in (Form, tuple, int) and self.level(a):
            return self._aligned(a, low, top, width)
        if is_run and kind is Form:
            form = (
                (a.terms, a.constant) if top == width else self.window((a.terms, a.constant), top)
            )
            terms, constant = self.quotient(form, 1 << low)
            return self.value((scaled(terms, 1 << low), constant << low), width)
        if is_run and kind is Public and low and top <= _INDEX_BITS:  # an index with its scale
            return self.multiply(PUBLIC[max(min(a.bits, top) - low, 0)], 1 << low, width)
        if top <= _INDEX_BITS and self.level(a) == LOST.level:  # too few bits to be a pointer
            return PUBLIC[top]
        found = self.mix(min(self.bits(a, width), top), a, mask)
        return (
            sparse(found.bits, min(found.bits, mask.bit_count()))
            if type(found) is Public
            else found
        )

    def _aligned(self, pointer: Value, low: int, top: int, width: int) -> Value:
        """Bits `low` to `top` of a pointer: how far it is from a boundary, or that boundary."""
        size = 1 << (low if top == width else top)
        if size > 1 << _INDEX_BITS or (low and top < self.layout.width):
            return PUBLIC[top] if top <= _INDEX_BITS else LOST
        terms, constant = self.linear(pointer, width) or ((), 0)
        bases, rest = moving(terms), split(terms)[1]
        if len(bases) + len(rest) < len(terms):  # It is in the files, which move by these steps.
            step = self.layout.placing.alignment(constant) if is_single(split(terms)[0]) else 1
            if step < size:
                constant %= step
                rest = summed(rest, ((self.facts.fresh(0, size // step - 1, Datum), step),))
        if all(base.alignment >= size for base, _ in bases):
            constant += sum(base.origin * each for base, each in bases)
            excess = self.value(self.window((rest, constant), size.bit_length() - 1), width)
        elif top == width and type(pointer) is tuple and pointer[0].kind == "stack":
            # A function aligns its own frame. The new base has no known distance from the old one.
            return self.layout.frame(pointer[0].origin, size), pointer[1] & -size
        else:
            excess = PUBLIC[size.bit_length() - 1]
        return self.subtract(pointer, excess, width) if top == width else excess

    def any_of(self, a: Value, b: Value, width: int) -> Value:
        """Bitwise or."""
        if type(a) is int:
            if type(b) is int:
                return a | b if self._leaves_place(a, b) and self._leaves_place(b, a) else LOST
            a, b = b, a
        if type(b) is int and (b == _ONES[width] or (b == 1 and type(a) is Test)):
            return b
        if a is SECRET or b is SECRET:
            return SECRET
        if type(a) is Test and type(b) is Test:
            return self.combined("or", a, b)
        if type(b) is int and self._lists_numbers(a):
            return self._each(a, lambda each: each | b)
        if type(a) is Parts or type(b) is Parts:
            return self._by_halves(self.any_of, a, b, width)
        return self._merged(a, b, width)

    def _leaves_place(self, a: int, bits: int) -> bool:
        """Whether changing these bits of `a` does the same wherever the files are put. Thumb builds
        an address from two halves, of which the upper is no address yet."""
        if a not in self._movable or (bits >> 16 == 0 == a & 0xFFFF and bits & bits + 1):
            return True
        return bits < self.layout.placing.alignment(a)

    def one_of(self, a: Value, b: Value, width: int) -> Value:
        """Bitwise exclusive or."""
        if a is SECRET or b is SECRET:
            return SECRET
        if type(a) is int:
            if type(b) is int:
                return a ^ b if self._leaves_place(a, b) and self._leaves_place(b, a) else LOST
            a, b = b, a
        if type(a) is Test and type(b) is Test:
            return self.differ(a, b)
        if type(b) is int and b == 1 and type(a) is Test:
            return self.negated(a)
        if type(a) is Parts or type(b) is Parts:
            return self._by_halves(self.one_of, a, b, width)
        if type(b) is int and b == _ONES[width]:
            return self.subtract(b, a, width)
        return self._merged(a, b, width)

    def _merged(self, a: Value, b: Value, width: int) -> Value:
        """Compilers write a sum as either kind of or, where the operands share no bit."""
        if type(a) is Public and type(b) is Public:
            return PUBLIC[max(a.bits, b.bits)]
        if type(b) is int and not b:
            return a
        for high, low in ((a, b), (b, a)):
            is_multiple = type(high) in (Form, tuple) or (type(high) is int and type(low) is Form)
            if is_multiple and not self.level(low) and self.bits(low, width) <= self._zeros(high):
                return self.add(high, low, width)
        return self.mix(max(self.bits(a, width), self.bits(b, width)), a, b)

    def _zeros(self, value: Value) -> int:
        """How many of its low bits are sure to be zero."""
        terms, common = self.linear(value, 128) or ((), 1)
        for symbol, factor in terms:
            if not isinstance(symbol, Base):
                common |= factor
            elif symbol.kind != "files":
                common += factor * symbol.origin
                common |= symbol.alignment
        return (common & -common).bit_length() - 1

    def flag_or(self, a: Value, b: Value, width: int) -> Value:
        """Of two bits: one that is set settles it."""
        if (type(a) is int and a) or (type(b) is int and b):
            return 1
        return self.any_of(a, b, width)

    def carries(self, a: Value, b: Value, width: int) -> Value:
        if type(a) is int and type(b) is not int:
            a, b = b, a
        if type(b) is int and not b:
            return 0
        return self.less(self.subtract(_ONES[width], b, width), a, width)

    def sum_overflows(self, a: Value, b: Value, width: int) -> Value:
        if type(b) is int and b != 1 << width - 1:
            return self.overflows(a, -b & _ONES[width], width)
        if type(a) is int and type(b) is int:
            return a >> width - 1
        return self.mix(1, a, b) if max(self.level(a), self.level(b)) > LOST.level else PUBLIC[1]

    def ones(self, a: Value, width: int) -> Value:
        if type(a) is int and not self._is_address(a):
            return a.bit_count()
        if self.level(a):
            return self._count(a, width)
        return Form(
            (
                (
                    self.facts.fresh(
                        0, a.ones if type(a) is Public else self.bits(a, width), Datum
                    ),
                    1,
                ),
            ),
            0,
        )

    def leading_zeros(self, a: Value, width: int) -> Value:
        is_known = type(a) is int and not self._is_address(a)
        return width - a.bit_length() if is_known else self._count(a, width)

    def _count(self, a: Value, width: int) -> Value:
        return self.mix(width, a) if self.level(a) > LOST.level else PUBLIC[width.bit_length()]

    def widen(self, a: Value, width: int, wider: int) -> Value:
        """With zeros."""
        kind = type(a)
        if kind is Form and not self.level(a):
            return self.value(self.window((a.terms, a.constant), width), wider)
        if kind is Parts:
            return Parts((*a.pieces, (0, (wider - width) // 8)))
        if kind is Form:
            return Parts(((a, width // 8), (0, (wider - width) // 8)))
        return LOST if kind is tuple or (kind is Choice and not self._lists_numbers(a)) else a

    def widen_signed(self, a: Value, width: int, wider: int) -> Value:
        if a is SECRET:
            return SECRET
        if type(a) is int:
            return signed(a, width) & _ONES[wider]
        if type(a) is Opaque and a.bits and a.bits < width:
            return a
        if self._lists_numbers(a):
            return self._each(a, lambda each: signed(each, width) & _ONES[wider])
        if type(a) is Form and self.level(a):
            return Parts(((a, width // 8), (LOST, (wider - width) // 8)))
        if self.level(a):
            return self.mix(wider, a)
        if type(a) is not Form and self.bits(a, width) < width:
            return self.widen(a, width, wider)
        if self._is_data(a):
            return PUBLIC[wider]
        form = self.linear(a, width) or ((), 0)
        return self.value(self.window(form, width, True), wider)

    def piece(self, a: Value, width: int, start: int, size: int) -> Value:
        """`size` bits, from bit `start` on. Both are multiples of 8."""
        kind = type(a)
        if kind is int:
            if size >= 32 or not self._is_address(a):
                return a >> start & _ONES[size]
            return LOST if start else self._aligned(a, 0, size, width)
        if kind is Opaque:
            return (0 if start else a) if a.bits else BY_LEVEL[a.level]
        if size == width:
            return a
        if kind is Public:
            return PUBLIC[min(max(a.bits - start, 0), size)]
        if kind is Parts:
            return self._piece_of_parts(a, start, size)
        if self._lists_numbers(a):
            return self._each(a, lambda each: each >> start & _ONES[size])
        if kind is Test:
            return 0 if start else a
        if self.level(a):  # The low half of a pointer may yet be taken from that of another.
            form = self.linear(a, width) if size == 32 and not start else None
            return (
                self.value(form, size)
                if form and form[0] == tuple(moving(form[0])) + split(form[0])[1]
                else LOST
            )
        a = self.right(a, start, width)
        return (
            self.value((a.terms, a.constant), size)
            if type(a) is Form
            else self.piece(a, width, 0, size)
        )

    def _piece_of_parts(self, whole: Parts, start: int, size: int) -> Value:
        found, at = [], 0
        for value, length in whole.pieces:
            first, end = max(start, at), min(start + size, at + 8 * length)
            if first < end:
                found.append(
                    (self.piece(value, 8 * length, first - at, end - first), (end - first) // 8)
                )
            at += 8 * length
        return self.concatenate(found)

    def concatenate(self, pieces: Sequence[tuple[Value, int]]) -> Value:
        """Each value with its size in bytes, the lowest first."""
        flat: list[tuple[Value, int]] = []
        for whole in pieces:
            for value, size in whole[0].pieces if type(whole[0]) is Parts else (whole,):
                before, length = flat[-1] if flat else (None, 0)
                if type(value) is int and type(before) is int:
                    flat[-1] = before | value << 8 * length, length + size
                elif value is before and (type(value) is Opaque or value is PUBLIC[8 * size]):
                    same = value if type(value) is Opaque else PUBLIC[8 * (length + size)]
                    flat[-1] = same, length + size
                else:
                    flat.append((value, size))
        total = sum(size for _, size in flat)
        if len(flat) == 1:
            return flat[0][0]
        if len(flat) == 2 and type(flat[1][0]) is int and not flat[1][0]:
            return self.widen(flat[0][0], 8 * flat[0][1], 8 * total)
        if all(type(value) is Public for value, _ in flat):
            return PUBLIC[8 * (total - flat[-1][1]) + flat[-1][0].bits]
        return Parts(tuple(flat))

    def select(self, bit: Value, a: Value, b: Value, width: int) -> Value:
        """a if the bit is set, and otherwise b. No branch is taken."""
        if type(bit) is int:
            return a if bit else b
        if self.level(bit) > LOST.level:
            return self.mix(width, bit, a, b)
        are_flags = width == 8 and type(bit) is Test and {type(a), type(b)} <= {int, Test}
        if are_flags and max(self.bits(a, 8), self.bits(b, 8)) <= 1:
            return self.any_of(self.both(bit, a, 8), self.both(self.negated(bit), b, 8), 8)
        otherwise, then = self.outcomes(bit)
        if then is None or otherwise is None:
            return b if then is None else a
        if a == b and type(a) is not Public:
            return a
        if self._is_data(a) or self._is_data(b):
            return self.either((a, b), width)
        first, second = self.linear(a, width), self.linear(b, width)
        if not first or not second or not self.are_alike(first, second):
            return self.either((a, b), width)
        for facts in (then, otherwise):  # `linear` may have made symbols
            for symbol in self.facts.single.keys() - facts.single.keys():
                facts.state(((symbol, 1),), self.facts.single[symbol])
        return self.value(self._chosen(((first, then), (second, otherwise))), width)

    def are_alike(self, first: Linear, second: Linear) -> bool:
        """Whether one form can stand for both: they point into one object, and not to code."""
        bases = split(first[0])[0]
        if bases != split(second[0])[0]:
            return False
        return not bases or not (first[0] == bases and self.layout.image.is_code(first[1] & ~1))

    def _chosen(self, cases: Sequence[tuple[Linear, Facts]]) -> Linear:
        """A new symbol, with its range and its distance from each case. So a minimum is known to be
        at most either of its operands."""
        (first, _), (second, _) = cases
        shared = tuple(term for term in first[0] if term in second[0])
        start: Linear = shared, first[1]
        rests = [minus(form, start) for form, _ in cases]
        step = stride((*rests[0][0], *rests[1][0], (0, rests[1][1])))
        if not step:
            return first
        are_arguments = all(any(type(s) is Argument for s, _ in rest[0]) for rest in rests)
        own = ((self.facts.fresh(-inf, inf, Argument if are_arguments else int), step),)
        references: list[Linear] = [((), 0), *rests, (scaled(split(shared)[1], -1), 0)]
        for reference in references:
            ranges = [
                f.range(minus(rest, reference)) for rest, (_, f) in zip(rests, cases, strict=True)
            ]
            self.facts.restrict(minus((own, 0), reference), *hull(*ranges))
        return summed(shared, own), first[1]
