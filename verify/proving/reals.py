"""The floats of a program on a region, as real numbers.

Each operation is the exact one, plus a new unknown for its rounding, of at most half an ulp. The
unknowns are in the forms, so an error that the code works out and takes off again does cancel. An
operation whose result is sure to be a float adds none: that covers Sterbenz's lemma.

Within a binade a float's word is linear in its value. That is the way between the two.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import NamedTuple

from gmpy2 import mpq

from galactics.core.numbers.floats import FloatType, Rational, binade, power_of_two
from galactics.core.programs.floating import FARTHEST_SCALING, FLOATS, ROUNDINGS, to_integer
from galactics.core.programs.program import Graph, Operation
from galactics.core.programs.semantics import signed
from galactics.verify.proving.forms import Form
from galactics.verify.proving.models import Model, square_roots
from galactics.verify.proving.regions import Case, Region
from galactics.verify.proving.values import NO_GRID, Origin, Split, Value
from galactics.verify.proving.words import MOST_CASES, Words, both_answers

_NOT_FINITE = "a float that may be infinite or NaN"


class _Unrounded(NamedTuple):
    """A product that a compiler may contract. Rounding moves it by at most `error`. `width` is that
    of its one rounding, or 0 if it has had two."""

    exact: Value
    error: Rational
    width: int


class Reals(Words):
    """A float's value is None where it may be infinite or NaN.

    `passed` has the float that an operation gives again, perhaps with its sign changed.
    """

    def __init__(self, graph: Graph, region: Region, exact: bool = False) -> None:
        super().__init__(graph, region, exact)
        self.reals: dict[Operation, Value | None] = {}
        self.passed: dict[Operation, Operation] = {}
        self._unrounded: dict[Operation, _Unrounded] = {}
        self._errors: dict[Hashable, Form] = {}

    def constant(self, op: Operation) -> int | None:
        raise NotImplementedError

    def is_float(self, op: Operation) -> bool:
        """Whether its real value comes first, and its word is found from that."""
        if op.op == "input":
            return op in self.region.inputs and self._input_type(op).is_float
        return op.op in FLOATS

    def real(self, op: Operation) -> Value | None:
        if op not in self.reals:
            value = self._real(op)
            self.reals[op] = value = value and self.tracked(op, value)
            for case in self.cases_of(op, real=True) if value else ():
                assert value is not None
                self.limit(value, case.lower, case.upper)
        if (value := self.reals[op]) is not None:
            self.reals[op] = value = self.settled(value)
        return value

    def _input_type(self, op: Operation) -> FloatType:
        return self.region.types[self.region.inputs.index(op)]  # type: ignore[return-value]

    def _real(self, op: Operation) -> Value | None:
        kind = FloatType(op.width)
        if op.op == "input" and self.is_float(op):
            value = self.input(op)
            return replace(value, zeros=kind.quantum(value.least_size))
        if op.op in ("sitofp", "uitofp"):
            return self._nearest(op, self.view(op.args[0], op.op == "sitofp"))
        if op.op == "fscale":
            return self._scaled(op)
        if op.op in FLOATS:
            operands = [self.real(arg) for arg in op.args]
            if any(each is None for each in operands):
                return None
            return self._arithmetic(op, *filter(None, operands))
        if op.op == "select":
            return self._selected(op)
        if op.op == "lookup" and (index := self.constant(op.args[0])) is not None:
            return self._passed_on(op, op.args[min(1 + index, len(op.args) - 1)])
        return self._of_sign(op) if self._sign_change(op) else self._from_word(op)

    def _arithmetic(self, op: Operation, a: Value, *rest: Value) -> Value | None:
        match op.op:
            case "fadd":
                return self._sum(op, a, rest[0])
            case "fmul":
                return self._product(op, a, rest[0])
            case "fma":
                return self._nearest(op, self.product(a, rest[0]) + rest[1])
            case "fdiv":
                return self._quotient(op, a, rest[0])
            case "fsqrt":
                return self._root(op, a)
            case "fround":
                return self.rounded(op, a, ROUNDINGS[op.value])
        return self._converted(op, a)

    def _converted(self, op: Operation, a: Value) -> Value | None:
        """A compiler may take a product in the narrower type from the start, and contract that."""
        source, before = op.args[0], self._unrounded.get(op.args[0])
        if op.width >= source.width or (before and before.width == op.width):
            return self._passed_on(op, source)
        if before:
            error = before.error + FloatType(op.width).half_ulp(a.size)
            self._unrounded[op] = _Unrounded(before.exact, error, 0)
        return self._nearest(op, a)

    def _passed_on(self, op: Operation, source: Operation, sign: int = 1) -> Value | None:
        """A compiler may see through this, and contract the product behind it."""
        value, self.passed[op] = self.real(source), source
        if before := self._unrounded.get(source):
            self._unrounded[op] = before._replace(exact=before.exact.times(sign))
        return value if value is None or sign == 1 else value.times(-1)

    def _sum(self, op: Operation, a: Value, b: Value) -> Value | None:
        terms = [self._either_way(op, k, value) for k, value in enumerate((a, b))]
        kind, most = FloatType(op.width), []
        for k, (own, other) in enumerate((terms, terms[::-1])):
            if not other.size:
                return self._passed_on(op, op.args[k])
            if own is (a, b)[k]:  # a float, from which the sum is no further than the other term
                if 4 * other.size < power_of_two(kind.quantum(own.least_size)):
                    return own
                most.append(other.size)
        return self._nearest(op, terms[0] + terms[1], min(most, default=None))

    def _either_way(self, op: Operation, k: int, rounded: Value) -> Value:
        """An operand of a sum, which may reach it unrounded. Each sum has its own choice."""
        if op.args[k] not in self._unrounded or not op.value:
            return rounded
        exact, half, width = self._unrounded[op.args[k]]
        if exact.deep.key == rounded.deep.key:
            return rounded
        least, most = self.unknowns.range((rounded - exact).deep)
        least = min(max(least, -half, rounded.lower - exact.upper), 0)
        most = max(min(most, half, rounded.upper - exact.lower), 0)
        error = self._error(exact, (op.value, k), least, most)
        ends = min(exact.lower, rounded.lower), max(exact.upper, rounded.upper)
        origin = Origin("either" if width else "monotone", (exact,), width)
        return replace(exact + error, zeros=exact.zeros, origin=origin).within(*ends)

    def _product(self, op: Operation, a: Value, b: Value) -> Value | None:
        most = None
        for k, factor in enumerate((b, a)):
            if factor.is_constant and factor.size == 1:
                return self._passed_on(op, op.args[k], factor.lower)
            if factor.is_constant and factor.size == power_of_two(factor.zeros):
                most = _underflow(FloatType(op.width))
        return self._rounded_product(op, self.product(a, b), most)

    def _rounded_product(self, op: Operation, exact: Value, most: Rational | None) -> Value | None:
        rounded, error = self._nearest(op, exact, most), FloatType(op.width).half_ulp(exact.size)
        self._unrounded[op] = _Unrounded(exact, min(error, most or error), op.width)
        return rounded

    def _scaled(self, op: Operation) -> Value | None:
        a, exponent = self.real(op.args[0]), self.constant(op.args[1])
        if a is None or exponent is None:
            return self._beyond(op, "a scaling by a power of two that could not be fixed")
        exponent = min(max(signed(exponent, 32), -FARTHEST_SCALING), FARTHEST_SCALING)
        return self._product(op, a, Value.exactly(power_of_two(exponent)))

    def _quotient(self, op: Operation, a: Value, b: Value) -> Value | None:
        """A compiler makes a product of a division by a power of two, and may contract that."""
        if not self.tighten(b).least_size:
            self._split_at_zero(op.args[1], b)
            return self._beyond(op, "a divisor that may be zero")
        if b.is_constant and b.size == power_of_two(b.zeros):
            return self._product(op, a, Value.exactly(1 / mpq(b.lower)))
        if b.is_constant:
            return self._nearest(op, a.times(1 / mpq(b.lower)))
        ratios = [mpq(x) / y for x in (self.tighten(a).lower, a.upper) for y in (b.lower, b.upper)]
        model = self.unknowns.model
        quotient = self._modelled(
            min(ratios), max(ratios), lambda: model(a.deep).divided(model(b.deep), b.least_size)
        )
        return self._nearest(op, replace(quotient, origin=Origin("/", (a, b))))

    def _root(self, op: Operation, a: Value) -> Value | None:
        if self.tighten(a).lower < 0:
            self._split_at_zero(op.args[0], a)
            return self._beyond(op, "the root of a number that may be negative")
        ends = square_roots(a.lower, a.upper)
        root = self._modelled(
            *ends, lambda: self.unknowns.model(a.deep).root(a.lower) or Model.between(*ends)
        )
        return self._nearest(op, replace(root, origin=Origin("sqrt", (a,))))

    def _modelled(self, lower: Rational, upper: Rational, model: Callable[[], Model]) -> Value:
        form = self.unknowns.new(lower, upper, model, whole=False)
        return Value(lower, upper, form, form, NO_GRID)

    def _nearest(self, op: Operation, exact: Value, most: Rational | None = None) -> Value | None:
        """The float that is nearest. Its error is known to be at most `most`, and where that is
        an underflow's, to be none unless a result is too fine for the subnormals."""
        kind, exact = FloatType(op.width), self.tighten(exact)
        first, last = kind.nearest(exact.lower), kind.nearest(exact.upper)
        if first < kind.least or last > kind.most:
            return self._beyond(op, _NOT_FINITE)
        lower, upper = mpq(kind.value(first)), mpq(kind.value(last))
        if lower == upper:
            return Value.exactly(lower)
        if exact.zeros >= kind.quantum(0) and (
            most == _underflow(kind)
            or exact.size <= power_of_two(exact.zeros + kind.fraction_bits + 1)
        ):
            return self.abbreviated(exact)
        half = min(kind.half_ulp(exact.size), most or exact.size)
        rounded = exact + self._error(exact, op.width, -half, half)
        zeros = max(exact.zeros, kind.quantum(exact.least_size))
        origin = Origin("nearest", (exact,), op.width)
        return self.abbreviated(
            Value(lower, upper, rounded.deep, rounded.shallow, zeros, True, origin)
        )

    def _error(self, exact: Value, rounding: Hashable, least: Rational, most: Rational) -> Value:
        """One rounding has one error for equal numbers, and the opposite for their negations."""
        sign = -1 if exact.deep.leading < 0 else 1
        key = exact.deep.times(sign).key, rounding
        if key not in self._errors:
            ends = sorted((sign * least, sign * most))
            self._errors[key] = self.unknowns.new(ends[0], ends[1], whole=False)
        form = self._errors[key].times(sign)
        return Value(least, most, form, form, NO_GRID)

    def rounded(self, op: Operation, a: Value, way: str) -> Value:
        """The integer to which a real is rounded, in one of `ROUNDINGS`."""
        if self.tighten(a).zeros >= 0:
            return replace(a, lower=int(a.lower), upper=int(a.upper))
        lower, upper = (to_integer(end, way) for end in (a.lower, a.upper))
        if lower == upper:
            return Value.exactly(lower)
        falls = way == "floor" or (way == "trunc" and a.upper > 0)
        rises = way == "ceil" or (way == "trunc" and a.lower < 0)
        step = 1 - a.unit if falls or rises else mpq(1, 2)
        least, most = -step if falls or not rises else 0, step if rises or not falls else 0
        found = a + self.unknown(least, most, NO_GRID)
        found = replace(found, lower=lower, upper=upper, zeros=0).following(a)
        middle, is_real = (lower + upper) // 2, op.op == "fround"
        cases = Case(op, lower, middle, is_real), Case(op, middle + 1, upper, is_real)
        are_few = upper - lower < MOST_CASES and not (upper - lower) >> op.width
        self.splits.append(Split(a, 1, (op,), cases=cases if are_few else ()))
        return found

    def compared(self, op: Operation) -> Value:
        """An infinite constant is beyond every float, as the next power of two is."""
        kind, (a, b) = FloatType(op.args[0].width), op.args
        sides = []
        for arg in (a, b):
            n = kind.number(arg.value)
            is_infinite = arg.op == "constant" and n in (kind.least - 1, kind.most + 1)
            sides.append(Value.exactly(kind.value(n)) if is_infinite else self.real(arg))
        if sides[0] is None or sides[1] is None:
            return self.unknown(0, 1)
        if a is b:
            return Value.exactly(op.op == "f==")
        difference = self.tighten(sides[0] - sides[1])
        for case in self.cases_of(op):
            if op.op == "f<":
                ends = (difference.lower, -difference.unit) if case.lower else (0, difference.upper)
                self.limit(difference, *ends)
            elif case.lower:
                self.limit(difference, 0, 0)
        if op.op == "f<" and not difference.lower < 0 <= difference.upper:
            return Value.exactly(difference.upper < 0)
        if op.op == "f==" and (difference.is_constant or difference.least_size):
            return Value.exactly(not difference.size)
        keys, width = (op, self.graph.test("f<", a, b)), difference.upper - difference.lower
        self.splits.append(Split(difference, width, keys, 0, True, both_answers(op)))
        return self.unknown(0, 1)

    def _selected(self, op: Operation) -> Value | None:
        condition, *options = op.args
        if (chosen := self.view(condition)).is_constant:
            return self._passed_on(op, options[1 - chosen.lower])
        self.obstacles.setdefault(condition, "a condition that rounding or the low bits decide")
        values = [self.real(each) for each in options]
        if values[0] is None or values[1] is None:
            return None
        a, b = values[0], values[1]
        either = b + self.product(chosen, self.tighten(a - b))
        if errors := [self._unrounded[each].error for each in options if each in self._unrounded]:
            # Which product it is, and so what it was before its rounding, is not known.
            error = max(errors)
            near = either + self.unknown(-error, error, NO_GRID)
            self._unrounded[op] = _Unrounded(self.abbreviated(near), error, 0)
        return self.abbreviated(either.within(min(a.lower, b.lower), max(a.upper, b.upper)))

    def _sign_change(self, op: Operation) -> Operation | None:
        """The float whose sign bit it flips or clears, if it does no more than that."""
        sign = FloatType(op.width).sign_bit
        for mask, other in (op.args, op.args[::-1]) if op.op in ("^", "&") else ():
            if mask.op == "constant" and mask.value == (sign if op.op == "^" else sign - 1):
                return other
        return None

    def _of_sign(self, op: Operation) -> Value | None:
        source = self._sign_change(op)
        assert source is not None
        if (value := self.real(source)) is None or op.op == "^":
            return self._passed_on(op, source, -1)
        if value.lower >= 0 or value.upper <= 0:
            return self._passed_on(op, source, 1 if value.lower >= 0 else -1)
        self._split_at_zero(source, value)
        return self.unknown(0, value.size, value.zeros)

    def _split_at_zero(self, op: Operation, value: Value) -> None:
        if value.lower < 0 < value.upper:
            cases = Case(op, value.lower, 0, True), Case(op, 0, value.upper, True)
            key = self.graph.make(">>", op, value=op.width - 1)
            self.splits.append(Split(value, value.upper - value.lower, (key,), 0, True, cases))

    def _from_word(self, op: Operation) -> Value | None:
        kind, word = FloatType(op.width), self.tighten(self.view(op))
        if op in self.same:
            return self._passed_on(op, self.same[op])
        inner, outer = word.lower & ~kind.sign_bit, word.upper & ~kind.sign_bit
        sign = -1 if word.lower & kind.sign_bit else 1
        key = self.graph.make(">>", op, value=kind.fraction_bits)
        step, origin = kind.line(inner)
        is_finite = word.upper - word.lower == outer - inner and outer <= kind.most
        if is_finite and step * (outer - origin) == kind.value(outer):
            size = word + Value.exactly(inner - word.lower - origin)
            return size.times(sign * mpq(step))
        if not word.is_constant:
            edge = word.upper >> kind.fraction_bits << kind.fraction_bits
            cases = (
                self.sides(op, word, edge)
                if word.upper - word.lower < 2 << kind.fraction_bits
                else ()
            )
            self.splits.append(Split(word, 1 << kind.fraction_bits, (key,), edge, True, cases))
        if not is_finite:
            return self._beyond(op, _NOT_FINITE)
        self.obstacles[op] = "a float that is made of bits, and whose exponent could not be fixed"
        ends = sorted(sign * mpq(kind.value(n)) for n in (inner, outer))
        return self.unknown(ends[0], ends[1], kind.quantum(kind.value(inner)))

    def word_of(self, op: Operation) -> Value:
        """The sign of a zero that was computed is not followed, so there the word is not known."""
        kind, value = FloatType(op.width), self.real(op)
        if value is None:
            return self.unknown(0, 2**op.width - 1)
        first, last = kind.nearest(value.lower), kind.nearest(value.upper)
        if op.op == "input":
            box = self.region.box[self.region.inputs.index(op)]
            first, last = (first if value.lower else box[0]), (last if value.upper else box[1])
        elif not value.least_size:
            first, last = min(first, -1), max(last, 0)
        if first < 0 <= last:
            self._split_at_zero(op, value)
            return self.unknown(0, kind.word(first))
        inner, outer = sorted(kind.word(n) & ~kind.sign_bit for n in (first, last))
        sign, (step, origin) = kind.sign_bit if first < 0 else 0, kind.line(inner)
        if step * (outer - origin) == kind.value(outer):
            size = value.divided(mpq(-step if sign else step), inner - origin, outer - origin)
            return size + Value.exactly(sign + origin)
        if op.op != "input" and outer - inner < 2 << kind.fraction_bits:
            edge = power_of_two(binade(value.size - value.unit)) * (-1 if sign else 1)
            cases = Case(op, value.lower, edge, True), Case(op, edge, value.upper, True)
            key = self.graph.make(">>", op, value=kind.fraction_bits)
            self.splits.append(Split(value, abs(edge) / 2, (key,), edge, cases=cases))
        return self.unknown(sign + inner, sign + outer)

    def _beyond(self, op: Operation, reason: str) -> Value | None:
        self.obstacles.setdefault(op, reason)
        return None


def _underflow(kind: FloatType) -> Rational:
    return power_of_two(kind.quantum(0) - 1)
