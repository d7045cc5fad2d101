"""The words of a program on a region, as sums, products and remainders.

A value is known modulo 2^width, so a wrap that cancels later costs nothing. An operation that reads
the word itself takes a view of it, which needs the range to lie between two multiples of 2^width.
A shift a >> k is (a - r) / 2^k, and a mask of the low k bits is that same r.
"""

from collections.abc import Hashable
from dataclasses import replace

from galactics.core.numbers.floats import Rational
from galactics.core.programs.program import Graph, Operation
from galactics.verify.proving.forms import Form
from galactics.verify.proving.polynomials import Range
from galactics.verify.proving.regions import Case, Infeasible, Region
from galactics.verify.proving.unknowns import Unknowns
from galactics.verify.proving.values import Origin, Split, Value

# A quotient with more values than this is taken for rounding, and the range is not cut at them.
MOST_CUTS = 1 << 16
MOST_CASES = 64  # and one with more than this is not taken case by case


class Words:
    """`splits` are where dividing the region would help. `obstacles` are the operations about
    which little was found, with the reason. `Algebra` supplies the meaning of each operation.

    `named` has the value behind each unknown that is only a name. `same` has, for an operation
    that passes another's word on unchanged, that other.
    """

    def __init__(self, graph: Graph, region: Region, exact: bool = False) -> None:
        self.graph, self.region, self.unknowns = graph, region, Unknowns(region, exact)
        self.first, self.last = region.box[region.main]
        self.splits: list[Split] = []
        self.obstacles: dict[Operation, str] = {}
        self.known: dict[Operation, Value] = {}
        self.named: dict[int, Value] = {}
        self.same: dict[Operation, Operation] = {}
        self._parts: dict[tuple[Operation, int], Value] = {}
        self._limits: dict[Hashable, Range] = {}

    def operate(self, op: Operation) -> Value:
        raise NotImplementedError

    def is_float(self, op: Operation) -> bool:
        raise NotImplementedError

    def value(self, op: Operation) -> Value:
        if (value := self.known.get(op)) is None:
            value = self.operate(op)
            value = value if self.is_float(op) else self.tracked(op, value)
            for case in self.cases_of(op):
                self._assume(case, self.tighten(value))
            if self.unknowns.exact and not value.is_constant:
                self._by_form(value)
        elif not self._limits:
            return value
        self.known[op] = value = self.settled(value)
        return value

    def tracked(self, op: Operation, value: Value) -> Value:
        """If the operation is one of the region's iterates, its value becomes one unknown."""
        if op not in self.region.iterates or value.is_constant:
            return value
        form = self.unknowns.iterate(value.lower, value.upper, value.deep, value.zeros >= 0)
        return replace(value, deep=form, shallow=form)

    def cases_of(self, op: Operation, real: bool = False) -> list[Case]:
        return [case for case in self.region.cases if case.op is op and case.real == real]

    def settled(self, value: Value) -> Value:
        """Within what the cases say of it, and as a constant if that leaves just one value."""
        self._by_cases(value)
        return Value.exactly(value.lower) if value.is_constant else value

    def limit(self, value: Value, lower: Rational, upper: Rational) -> None:
        """Assume that it is in this range. That then holds of all values with such a form, so a
        case of a - b also tells of a < b."""
        if lower > value.upper or upper < value.lower:
            raise Infeasible
        if value.is_constant:
            return
        value.narrow(lower, upper)
        self._by_cases(value)
        if form := value.deep if any(value.deep.terms) else None:
            ends = sorted((end - form.offset) / form.leading for end in (value.lower, value.upper))
            self._limits[form.direction] = ends[0], ends[1]
            match [monomial for monomial in form.terms if monomial]:
                case [(number,)]:
                    least, most = self.unknowns.ranges[number]
                    self.unknowns.ranges[number] = max(least, ends[0]), min(most, ends[1])

    def tighten(self, value: Value) -> Value:
        """Ranges forget how operands depend on each other. Forms and models do not."""
        if not value.tight:
            value.narrow(*self.unknowns.model(value.deep).reach())
            value.tight = True
            self._by_form(value)
        self._by_cases(value)
        return value

    def _by_form(self, value: Value) -> None:
        value.narrow(*self.unknowns.range(value.deep))
        if self.unknowns.exact and (found := self.unknowns.congruences.lattice(value.deep)):
            self._by_cases(value)
            offset, step = found
            if step:
                least = offset - (offset - value.lower) // step * step
                value.narrow(least, offset + (value.upper - offset) // step * step)
            else:
                value.narrow(offset, offset)

    def _by_cases(self, value: Value) -> None:
        if self._limits and (found := self._limits.get((form := value.deep).direction)):
            value.narrow(*sorted(end * form.leading + form.offset for end in found))
        if value.lower > value.upper:
            assert self.region.cases, "a value with an empty range"
            raise Infeasible

    def _assume(self, case: Case, value: Value) -> None:
        """The value is the word plus some multiple of 2^width."""
        width = case.op.width
        least, most = -(case.upper - value.lower >> width), value.upper - case.lower >> width
        if least > most:
            raise Infeasible
        self.limit(value, case.lower + (least << width), case.upper + (most << width))

    def unknown(self, lower: Rational, upper: Rational, zeros: int = 0) -> Value:
        form = self.unknowns.new(lower, upper, whole=zeros >= 0)
        return Value(lower, upper, form, form, zeros, tight=True)

    def abbreviated(self, value: Value) -> Value:
        """A shallow form may hold one value that follows the input, and any remainders."""
        moving = [m for m in value.shallow.terms if any(map(self.unknowns.follows_input, m))]
        if len(moving) < 2 and all(len(m) < 2 for m in value.shallow.terms):
            return value
        number = len(self.unknowns.ranges)
        name = self.unknowns.alias(value.lower, value.upper, value.deep, value.zeros >= 0)
        if number < len(self.unknowns.ranges):
            self.named[number] = value
        return replace(value, shallow=name)

    def product(self, a: Value, b: Value) -> Value:
        if a.is_constant or b.is_constant:
            return b.times(a.lower) if a.is_constant else a.times(b.lower)
        ends = [x * y for x in (a.lower, a.upper) for y in (b.lower, b.upper)]
        least = max(min(ends), 0) if a.deep.key == b.deep.key else min(ends)
        form = self.abbreviated(a).shallow * self.abbreviated(b).shallow
        found = Value(least, max(ends), form, form, a.zeros + b.zeros, origin=Origin("*", (a, b)))
        return self.abbreviated(found)

    def near(self, value: Value, width: int, middle: int) -> Value:
        """The same modulo 2^width, with its range around `middle`."""
        wraps = ((value.lower + value.upper >> 1) - middle + (1 << width - 1)) >> width
        return value + Value.exactly(-wraps << width) if wraps else value

    def view(self, op: Operation, signed: bool = False) -> Value:
        """The word itself, as C reads it."""
        if not signed:
            return self.remainder(op, op.width)
        if (found := self._parts.get((op, -1))) is None:
            half = 1 << op.width - 1
            found = self._reduced(op, op.width, -half)
            if found is None:
                found = self.remainder(op, op.width - 1).times(2) - self.remainder(op, op.width)
                found = found.within(-half, half - 1)
            self._parts[op, -1] = found
        self._by_cases(found)
        return found

    def remainder(self, op: Operation, bits: int) -> Value:
        """Modulo 2^bits, for no more bits than it has."""
        value = self.value(op)
        if value.lower >= 0 and not value.upper >> bits:
            return value
        if (found := self._parts.get((op, bits))) is None:
            found = Value.exactly(0) if value.zeros >= bits else self._reduced(op, bits, 0)
            found = self._parts[op, bits] = found or self._low_bits(op, bits)
        self._by_cases(found)
        return found

    def modulo(self, value: Value, modulus: int) -> Value:
        form = self.unknowns.remainder(value.deep, modulus)
        if not any(form.terms):
            return Value.exactly(form.offset)
        zeros = min(value.zeros, Value.exactly(modulus).zeros)
        return Value(0, modulus - 1, form, form, zeros, tight=True)

    def _reduced(self, op: Operation, bits: int, least: int) -> Value | None:
        """In [least, least + 2^bits), if the same multiple of 2^bits takes every value there."""
        value, whole = self.value(op), bits == op.width

        def crossings() -> int:
            return int((value.upper - least >> bits) - (value.lower - least >> bits))

        if crossings() and (whole or crossings() < MOST_CUTS):
            self.tighten(value)
        if not crossings():
            wraps = value.lower - least >> bits
            return value + Value.exactly(-wraps << bits) if wraps else value
        key = self.graph.make(">>", op, value=bits - whole)
        last_edge = (value.upper - least >> bits << bits) + least
        cases: tuple[Case, ...] = ()
        if crossings() < MOST_CASES:
            cases = self.sides(op, value, last_edge - (crossings() // 2 << bits))
        self.splits.append(
            Split(value, 1 << bits, (key,), last_edge if whole else None, whole, cases)
        )
        if whole and crossings() < MOST_CUTS:
            self.obstacles[op] = f"a value that may wrap around in {bits} bits"
        return None

    def sides(self, op: Operation, value: Value, edge: int) -> tuple[Case, ...]:
        """The cases that an operation's value is below the edge, and that it is not.

        Where the word does not show which, a sum's carry or a difference's borrow may.
        """
        if not value.upper - value.lower >> op.width:
            return Case(op, value.lower, edge - 1), Case(op, edge, value.upper)
        if op.op not in ("+", "-") or edge % 2**op.width:
            return ()
        return both_answers(self.graph.test("<", *((op, op.args[0]) if op.op == "+" else op.args)))

    def _low_bits(self, op: Operation, bits: int) -> Value:
        """Fields of one word must come to the same unknowns, by whatever way they were cut out."""
        if op in self.same:
            return self.remainder(self.same[op], bits)
        a, k = op.args[0] if op.args else op, op.value
        if op.op in (">>", "sar", "slice", "zext", "sext") and k + bits <= a.width:
            upper = self.remainder(a, k + bits)
            return (upper - self.remainder(a, k)).divided(
                1 << k, upper.lower >> k, upper.upper >> k
            )
        if op.op == "<<":
            return self.remainder(a, bits - k).times(1 << k)
        for kept, other in (op.args, op.args[::-1]) if op.op in ("+", "|", "&") else ():
            known, ones = self.value(other), (1 << bits) - 1
            if (
                known.zeros >= bits
                if op.op != "&"
                else known.is_constant and known.lower & ones == ones
            ):
                return self.remainder(kept, bits)
        if self.unknowns.exact and op.op in ("+", "-") and bits == op.width:
            # Its operands may have been cut down from wider words, and the carry be known.
            left, right = map(self.view, op.args)
            total = self.tighten(left + right if op.op == "+" else left - right)
            if (wraps := total.lower >> bits) == total.upper >> bits:
                return total + Value.exactly(-wraps << bits)
        return self.modulo(self.value(op), 1 << bits)

    def input(self, op: Operation) -> Value:
        """An integer, or the real number in a float."""
        k = self.region.inputs.index(op)
        form = Form.unknown(k)
        return Value(*self.region.ranges[k], form, form)


def both_answers(test: Operation) -> tuple[Case, ...]:
    return Case(test, 0, 0), Case(test, 1, 1)
