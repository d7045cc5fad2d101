"""What each operation on integers comes to, on a region of a program's inputs.

Where that is not one formula on the whole region, as at a branch, the result is still enclosed, if
loosely, and a split says how to divide the region.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from gmpy2 import mpq

from galactics.core.programs.program import Graph, Operation
from galactics.core.programs.semantics import MOST_INDEX, MOST_SHIFT
from galactics.verify.proving.reals import Reals
from galactics.verify.proving.regions import Case, Region
from galactics.verify.proving.values import Split, Value
from galactics.verify.proving.words import MOST_CASES, both_answers

_MOST_FIELDS = 4  # runs of ones in a mask that is written as remainders
_VARIABLE_SHIFTS = {"shl": "<<", "lshr": ">>", "ashr": "sar", "shift_right": ">>"}


class Algebra(Reals):
    """`facts` are values that the solver has shown some operations always to have. Any use of it
    may find that the region is `Infeasible`."""

    def __init__(
        self,
        graph: Graph,
        region: Region,
        facts: Mapping[Operation, int] | None = None,
        exact: bool = False,
    ) -> None:
        super().__init__(graph, region, exact)
        self.known |= {op: Value.exactly(value) for op, value in (facts or {}).items()}
        self._quotients: dict[Hashable, Value] = {}
        for case in region.cases:  # before all else, so that all else gains by them
            (self.real if case.real else self.value)(case.op)

    def operate(self, op: Operation) -> Value:
        args, width, k = op.args, op.width, op.value
        if self.is_float(op):
            return self.word_of(op)
        match op.op:
            case "constant":
                return Value.exactly(k)
            case "input" if op in self.region.inputs:
                return self.input(op)
            case "f<" | "f==":
                return self.compared(op)
            case "ftrunc" if (real := self.real(args[0])) is not None:
                return self.rounded(op, real, "trunc")
            case "+":
                return self.abbreviated(self.value(args[0]) + self.value(args[1]))
            case "-":
                return self.abbreviated(self.value(args[0]) - self.value(args[1]))
            case "*":
                return self._multiply(op)
            case "<<":
                return self.value(args[0]).times(1 << k)
            case ">>" | "sar" | "slice":
                a = self.value(args[0]) if op.op == "slice" else self.view(args[0], op.op == "sar")
                rest = a - self.remainder(args[0], k)
                return rest.divided(1 << k, a.lower >> k, a.upper >> k).following(a) if k else a
            case "zext" | "sext":
                return self.view(args[0], op.op == "sext")
            case "concat":
                return self.abbreviated(
                    self.view(args[0]) + self.value(args[1]).times(1 << args[0].width)
                )
            case "&" | "|" | "^":
                return self._bitwise(op)
            case "==" | "<" | "slt":
                return self._equal(op) if op.op == "==" else self._less(op)
            case "overflow+" | "overflow-" | "overflow*":
                return self._overflow(op)
            case "select":
                return self._select(op)
            case "udiv" | "sdiv":
                return self._divide(op)
            case "clz":
                a = self.tighten(self.view(args[0]))
                counts = width - a.upper.bit_length(), width - a.lower.bit_length()
                if counts[0] < counts[1]:
                    cases = self.sides(args[0], a, 1 << width - (sum(counts) + 1) // 2)
                    self.splits.append(Split(a, mpq(a.upper - a.lower, 2), (op,), cases=cases))
                return self.unknown(*counts)
            case "pick2" | "pick4":
                if (index := self.constant(args[0])) is not None and index <= MOST_INDEX:
                    return self._alias(op, args[1 + index % (len(args) - 1)])
                return self._anything(op, "a table whose index takes too many values")
            case "mul32" | "mul_low" | "mul_high" | "mul_top":
                return self._word_product(op)
            case "clamp":
                return self._clamp(op)
            case "lookup":
                if (index := self.constant(args[0])) is not None:
                    return self._alias(op, args[min(1 + index, len(args) - 1)])
                return self._one_of(op, 0, "a table whose index takes too many values")
            case "shl" | "lshr" | "ashr" | "shift_right":
                most = MOST_SHIFT if op.op == "shift_right" else width - 1
                if (amount := self.constant(args[1])) is not None and amount <= most:
                    fixed = self.graph.make(
                        _VARIABLE_SHIFTS[op.op], args[0], value=min(amount, width)
                    )
                    return self._alias(op, fixed)
                return self._one_of(op, 1, "a shift by an amount that could not be fixed")
        return self._anything(op, "a value that was never set" if op.op == "undefined" else op.op)

    def _anything(self, op: Operation, reason: str) -> Value:
        self.obstacles[op] = reason
        return self.unknown(0, (1 << op.width) - 1)

    def _one_of(self, op: Operation, selector: int, reason: str) -> Value:
        """If all operands but the selector are constants, its possible results are listed."""
        chosen = self.view(op.args[selector])
        least, most = chosen.on_grid(chosen.lower, chosen.upper)
        choices = range(least, most + 1, 1 << chosen.zeros)
        if op.op == "lookup":
            options: Sequence[Operation] = op.args[
                min(1 + chosen.lower, len(op.args) - 1) : 2 + chosen.upper
            ]
            is_listed = all(each.op == "constant" for each in options)
            words = [each.value for each in options]
        else:
            is_listed = op.args[0].op == "constant" and chosen.upper < op.width
            words = [op.apply(op.args[0].value, amount) for amount in choices] if is_listed else []
        if not is_listed:
            return self._anything(op, reason)
        self.obstacles[op] = reason
        return self.unknown(min(words), max(words), min(Value.exactly(w).zeros for w in words))

    def _alias(self, op: Operation, same: Operation) -> Value:
        value = self.value(same)
        self.same[op] = self.same.get(same, same)
        return value

    def constant(self, op: Operation) -> int | None:
        value = self.tighten(self.view(op))
        if value.is_constant:
            return int(value.lower)
        cases: tuple[Case, ...] = ()
        if value.upper - value.lower < MOST_CASES:
            cases = self.sides(op, value, (value.lower + value.upper + 1) // 2)
        self.splits.append(Split(value, 4, (op,), needed=True, cases=cases))
        return None

    def _undecided(
        self, keys: tuple[Operation, ...], value: Value, edge: int, cases: tuple[Case, ...]
    ) -> None:
        """The first key is a test of `value`, whose answer may not be the same on the region."""
        self.splits.append(Split(value, mpq(value.upper - value.lower), keys, edge, True, cases))

    def _multiply(self, op: Operation) -> Value:
        """Any integers that equal the operands modulo 2^width will do. Small ones are best. If the
        product wraps even so, it is the low half of a long one, and must read as that does."""
        a, b = (self.near(self.value(arg), op.width, 0) for arg in op.args)
        if a.size * b.size >> op.width + 1:
            a, b = (self.value(arg) for arg in op.args)
        return self.product(a, b)

    def _word_product(self, op: Operation) -> Value:
        """These come whole, and never as the limbs of a longer product, so nothing in them will
        cancel. `mul_top` leaves out the lowest product and two carries, so it may be 2 less."""
        a, b = (self.remainder(arg, 32 if op.op == "mul32" else 64) for arg in op.args)
        if a.is_constant and b.is_constant and op.op != "mul_low":
            return Value.exactly(op.apply(a.lower, b.lower))
        lower, upper = a.lower * b.lower, a.upper * b.upper
        form = self.abbreviated(a).shallow * self.abbreviated(b).shallow
        if op.op in ("mul_high", "mul_top"):
            lost = 2 if op.op == "mul_top" else 0
            form = (form + self.unknowns.new(1 - (lost + 1 << 64), 0)).times(mpq(1, 1 << 64))
            lower, upper = max((lower >> 64) - lost, 0), upper >> 64
        if not (a.is_constant or b.is_constant):
            form = self.unknowns.alias(lower, upper, form)
        return Value(lower, upper, form, form)

    def _clamp(self, op: Operation) -> Value:
        """Near a limit, rounding decides whether the value is moved. That counts as more of it."""
        a, (least, most) = self.tighten(self.view(op.args[0])), map(self.constant, op.args[1:])
        if least is None or most is None:
            return self._anything(op, "a clamp whose limits vary")
        lower, upper = (min(max(end, least), most) for end in (a.lower, a.upper))
        raised, cut = max(lower - a.lower, 0), max(a.upper - upper, 0)
        if lower < upper and max(raised, cut) > 4 * (self.unknowns.model(a.deep).noise + 1):
            self.obstacles[op] = "a clamp that cuts off part of a value"
        return replace(a + self.unknown(-cut, raised), lower=lower, upper=upper, zeros=0)

    def _bitwise(self, op: Operation) -> Value:
        ones = (1 << op.width) - 1
        for fixed, other in (op.args, op.args[::-1]):
            if not (value := self.value(fixed)).is_constant:
                continue
            word = value.lower & ones
            if word == (ones if op.op == "&" else 0):
                return self._alias(op, other)
            if word in (0, ones):
                return value if op.op != "^" else Value.exactly(-1) - self.value(other)
        a, b = (self.same.get(arg, arg) for arg in op.args)
        for inner, outer in ((a, b), (b, a)) if op.op == "^" else ():
            pair = [self.same.get(arg, arg) for arg in inner.args]
            if inner.op == "^" and outer in pair:  # a ^ (a ^ b), once a mask has been settled
                return self._alias(op, pair[pair[0] is outer])
        return self._masked(op) or self._by_known_bits(op)

    def _masked(self, op: Operation) -> Value | None:
        """Where a & b has a formula, so have a | b = a + b - (a & b) and a ^ b, with twice that."""
        twice = {"&": 0, "|": 1, "^": 2}[op.op]
        for mask, other in (op.args, op.args[::-1]):
            a, m = self.value(other), self.value(mask)
            if m.zeros and twice and self.view(other).upper.bit_length() <= m.zeros:
                return self.abbreviated(m + self.view(other))
            if m.upper - m.lower == 1 and m.upper % 2**op.width == 0:  # all ones, or none
                a, chosen = self.near(a, op.width, 0), Value.exactly(m.upper) - m
                both = self.product(a, chosen)
                return self.abbreviated(a - chosen - both.times(twice)) if twice else both
        for mask, other in (op.args, op.args[::-1]):
            if (m := self.value(mask)).is_constant and (kept := self._fields(other, m.lower)):
                if not twice:
                    return kept
                total = self.view(other) + self.view(mask) - kept.times(twice)
                return self.abbreviated(total).within(*self._range_by_bits(op))
        return None

    def _fields(self, op: Operation, mask: int) -> Value | None:
        """The unsigned word and a constant mask, as a sum of fields."""
        runs = [run.span() for run in re.finditer("1+", f"{mask % 2**op.width:b}"[::-1])]
        if len(runs) > _MOST_FIELDS:
            return None
        total = Value.exactly(0)
        for start, end in runs:
            upper = self.remainder(op, end)
            ends = upper.lower >> start, upper.upper >> start
            total += (
                (upper - self.remainder(op, start)).divided(1 << start, *ends).times(1 << start)
            )
        return total

    def _range_by_bits(self, op: Operation) -> tuple[int, int]:
        """The leading bits that both ends of a range share are those of every value in it."""
        bounds = []
        for value in (self.tighten(self.view(arg)) for arg in op.args):
            free = (1 << (value.lower ^ value.upper).bit_length()) - 1
            bounds.append((value.lower & ~free, value.lower | free))
        (a_sure, a_maybe), (b_sure, b_maybe) = bounds
        if op.op == "^":
            return a_sure & ~b_maybe | b_sure & ~a_maybe, a_maybe & ~b_sure | b_maybe & ~a_sure
        return op.apply(a_sure, b_sure), op.apply(a_maybe, b_maybe)

    def _by_known_bits(self, op: Operation) -> Value:
        if op.width > 1:
            self.obstacles[op] = f"a bitwise {op.op} that has no arithmetic meaning here"
        for arg in op.args:  # such tricks are mostly about signs
            value, top = self.view(arg), self.graph.make(">>", arg, value=op.width - 1)
            if value.lower < (half := 1 << op.width - 1) <= value.upper:
                self._undecided((top,), value, half, self.sides(arg, value, half))
        return self.unknown(*self._range_by_bits(op))

    def _equal(self, op: Operation) -> Value:
        a, b = op.args
        difference = self.tighten(self.near(self.value(a) - self.value(b), a.width, 0))
        for case in self.cases_of(op) if not difference.size >> a.width else ():
            if case.lower:
                self.limit(difference, 0, 0)
            elif not difference.least_size and not difference.lower < 0 < difference.upper:
                self.limit(difference, difference.lower or 1, difference.upper or -1)
        if difference.is_constant or difference.lower - 1 >> a.width == difference.upper >> a.width:
            return Value.exactly(difference.lower % 2**a.width == 0)
        self._undecided((op, self.graph.test("<", a, b)), difference, 0, both_answers(op))
        return self.unknown(0, 1)

    def _less(self, op: Operation) -> Value:
        (a, b), size = op.args, 1 << op.args[0].width
        is_carry = op.op == "<" and a.op == "+" and b in a.args
        for case in self.cases_of(op) if is_carry else ():
            total = self.view(a.args[0]) + self.view(a.args[1])
            self.limit(total, case.lower * size, (case.lower + 1) * size - 1)
        difference = self.view(a, op.op == "slt") - self.view(b, op.op == "slt")
        for case in self.cases_of(op):
            self.limit(difference, *((-size, -1) if case.lower else (0, size)))
        if difference.lower < 0 <= difference.upper:
            self.tighten(difference)
        if not difference.lower < 0 <= difference.upper:
            return Value.exactly(difference.upper < 0)
        self._undecided((op,), difference, 0, both_answers(op))
        if is_carry:
            lost = self.view(a.args[0]) + self.view(a.args[1]) - self.view(a)
        elif op.op == "<" and (minus := self.graph.make("-", a, b)) in self.known:  # a borrow
            lost = self.view(minus) - difference
        else:
            return self.unknown(0, 1)
        return Value(0, 1, lost.deep.times(mpq(1, size)), self.unknowns.new(0, 1), tight=True)

    def _overflow(self, op: Operation) -> Value:
        (a, b), half = (self.view(arg, signed=True) for arg in op.args), 1 << op.args[0].width - 1
        exact = self.product(a, b) if op.op[-1] == "*" else a + b if op.op[-1] == "+" else a - b
        if exact.lower < -half or exact.upper >= half:
            self.tighten(exact)
        if -half <= exact.lower <= exact.upper < half or exact.upper < -half or exact.lower >= half:
            return Value.exactly(not -half <= exact.lower < half)
        self._undecided((op,), exact, half if exact.upper >= half else -half, ())
        return self.unknown(0, 1)

    def _select(self, op: Operation) -> Value:
        condition, *options = op.args
        if (chosen := self.view(condition)).is_constant:
            return self._alias(op, options[1 - chosen.lower])
        self.obstacles.setdefault(condition, "a condition that rounding or the low bits decide")
        test = (
            condition.args[0]
            if condition.op == "^" and condition.args[1].op == "constant"
            else condition
        )
        is_extreme = test.op in ("<", "slt") and {*test.args} == {*options}
        if is_extreme:
            a, b = (self.view(each, test.op == "slt") for each in options)
        else:
            b = self.value(options[1])
            a = self.near(self.value(options[0]), op.width, b.lower + b.upper >> 1)
        either = b + self.product(chosen, self.tighten(a - b))
        if not is_extreme:
            return self.abbreviated(either.within(min(a.lower, b.lower), max(a.upper, b.upper)))
        pick = min if (test.args[0] is options[0]) == (test is condition) else max
        either = either.within(pick(a.lower, b.lower), pick(a.upper, b.upper))
        if a.is_constant or b.is_constant:  # a saturation
            either = either.following(b if a.is_constant else a)
        return self.abbreviated(either)

    def _divide(self, op: Operation) -> Value:
        """C's quotient is a / b less a fraction, which has the sign of a / b."""
        a, b = (self.tighten(self.view(arg, op.op == "sdiv")) for arg in op.args)
        if b.lower <= 0 <= b.upper:
            return self._anything(op, "a divisor that may be zero")
        ratios = [mpq(x, y) for x in (a.lower, a.upper) for y in (b.lower, b.upper)]
        lower, upper = int(min(ratios)), int(max(ratios))
        signs = -(min(ratios) < 0), int(max(ratios) > 0)
        if lower == upper:
            return Value.exactly(lower)
        if not b.is_constant:
            if (key := (a.deep.key, b.deep.key)) not in self._quotients:
                exact = self.unknowns.model(a.deep).divided(
                    self.unknowns.model(b.deep), b.least_size
                )
                model = replace(exact, lower=exact.lower - signs[1], upper=exact.upper - signs[0])
                form = self.unknowns.new(lower, upper, lambda: model)
                self._quotients[key] = Value(lower, upper, form, form)
            return self._quotients[key]
        is_few = upper - lower < MOST_CASES
        cases = (Case(op, lower, (lower + upper) // 2), Case(op, (lower + upper) // 2 + 1, upper))
        self.splits.append(Split(a, b.size, (op,), cases=cases if is_few else ()))
        if a.lower >= 0 or a.upper <= 0:
            sign = 1 if a.lower >= 0 else -1
            rest = self.modulo(a.times(sign), b.size).times(sign)
        else:
            top = self.graph.make(">>", op.args[0], value=op.width - 1)
            self.splits.append(
                Split(a, a.upper - a.lower, (top,), cases=self.sides(op.args[0], a, 0))
            )
            form = self.unknowns.congruent(a.deep, b.size, 1 - b.size, b.size - 1)
            rest = Value(1 - b.size, b.size - 1, form, form)
        return (
            (a - rest).divided(b.lower, lower, upper).following(a if b.lower > 0 else a.times(-1))
        )
