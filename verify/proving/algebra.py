"""What each operation of any integer program comes to, on a range of inputs.

Where that is not one formula on the whole range, as at a branch, the result is still enclosed, if
loosely, and a split says where to cut.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from gmpy2 import mpq

from galactics.core.programs.program import Graph, Operation
from galactics.core.programs.semantics import MOST_INDEX, MOST_SHIFT
from galactics.verify.proving.values import Split, Value, Values

_MOST_FIELDS = 4  # runs of ones in a mask that is written as remainders
_VARIABLE_SHIFTS = {"shl": "<<", "lshr": ">>", "ashr": "sar", "shift_right": ">>"}


class Algebra(Values):
    """`facts` are values that the solver has shown some operations always to have."""

    def __init__(self, graph: Graph, first: int, last: int, facts: Mapping[Operation, int]) -> None:
        super().__init__(graph, first, last)
        self.known |= {op: Value.exactly(value) for op, value in facts.items()}
        self._same: dict[Operation, Operation] = {}

    def operate(self, op: Operation) -> Value:
        args, width, k = op.args, op.width, op.value
        match op.op:
            case "constant":
                return Value.exactly(k)
            case "input":
                return Value(self.first, self.last, self.unknowns.input, self.unknowns.input)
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
                return rest.divided(1 << k, a.lower >> k, a.upper >> k) if k else a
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
                    self.splits.append(Split(a, mpq(a.upper - a.lower, 2), (op,)))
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
                return self._anything(op, "a table whose index takes too many values")
            case "shl" | "lshr" | "ashr" | "shift_right":
                most = MOST_SHIFT if op.op == "shift_right" else width - 1
                if (amount := self.constant(args[1])) is not None and amount <= most:
                    fixed = self.graph.make(
                        _VARIABLE_SHIFTS[op.op], args[0], value=min(amount, width)
                    )
                    return self._alias(op, fixed)
                return self._anything(op, "a shift by an amount that could not be fixed")
        return self._anything(op, "a value that was never set" if op.op == "undefined" else op.op)

    def _anything(self, op: Operation, reason: str) -> Value:
        self.obstacles[op] = reason
        return self.unknown(0, (1 << op.width) - 1)

    def _alias(self, op: Operation, same: Operation) -> Value:
        value = self.value(same)
        self._same[op] = self._same.get(same, same)
        return value

    def _low_bits(self, op: Operation, bits: int) -> Value:
        if op in self._same:
            return self.remainder(self._same[op], bits)
        return super()._low_bits(op, bits)

    def constant(self, op: Operation) -> int | None:
        value = self.tighten(self.view(op))
        if value.is_constant:
            return value.lower
        self.splits.append(Split(value, 4, (op,), needed=True))
        return None

    def _undecided(self, op: Operation, value: Value, *keys: Operation, edge: int = 0) -> None:
        """`op` is a test of `value` whose answer is not known to be the same on the whole range."""
        self.splits.append(Split(value, mpq(value.upper - value.lower), (op, *keys), edge, True))

    def _multiply(self, op: Operation) -> Value:
        """Any integers that equal the operands modulo 2^width will do. Small ones are best. If the
        product wraps even so, it is the low half of a long one, and must read as that does."""
        a, b = (self.near(self.value(arg), op.width, 0) for arg in op.args)
        if max(-a.lower, a.upper) * max(-b.lower, b.upper) >> op.width + 1:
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
        a, b = (self._same.get(arg, arg) for arg in op.args)
        for inner, outer in ((a, b), (b, a)) if op.op == "^" else ():
            pair = [self._same.get(arg, arg) for arg in inner.args]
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
            if value.lower >> op.width - 1 != value.upper >> op.width - 1:
                self._undecided(top, value, edge=1 << op.width - 1)
        return self.unknown(*self._range_by_bits(op))

    def _equal(self, op: Operation) -> Value:
        a, b = op.args
        difference = self.tighten(self.near(self.value(a) - self.value(b), a.width, 0))
        if difference.is_constant or difference.lower - 1 >> a.width == difference.upper >> a.width:
            return Value.exactly(difference.lower % 2**a.width == 0)
        self._undecided(op, difference, self.graph.test("<", a, b))
        return self.unknown(0, 1)

    def _less(self, op: Operation) -> Value:
        (a, b), size = op.args, 1 << op.args[0].width
        difference = self.view(a, op.op == "slt") - self.view(b, op.op == "slt")
        if difference.lower < 0 <= difference.upper:
            self.tighten(difference)
        if not difference.lower < 0 <= difference.upper:
            return Value.exactly(difference.upper < 0)
        self._undecided(op, difference)
        if op.op == "<" and a.op == "+" and b in a.args:  # the carry of a sum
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
        self._undecided(op, exact, edge=half if exact.upper >= half else -half)
        return self.unknown(0, 1)

    def _select(self, op: Operation) -> Value:
        condition, *options = op.args
        if (chosen := self.view(condition)).is_constant:
            return self._alias(op, options[1 - chosen.lower])
        b = self.value(options[1])
        a = self.near(self.value(options[0]), op.width, b.lower + b.upper >> 1)
        self.obstacles.setdefault(condition, "a condition that rounding or the low bits decide")
        hull = min(a.lower, b.lower), max(a.upper, b.upper)
        return self.abbreviated((b + self.product(chosen, self.tighten(a - b))).within(*hull))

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
            u, least = self.unknowns, min(abs(b.lower), abs(b.upper))
            exact = u.model(a.deep).divided(u.model(b.deep), least)
            model = replace(exact, lower=exact.lower - signs[1], upper=exact.upper - signs[0])
            form = u.new(lower, upper, lambda: model)
            return Value(lower, upper, form, form)
        self.splits.append(Split(a, abs(b.lower), (op,)))
        rest = self.unknown(
            *sorted(sign * (b.lower - (b.lower > 0) + (b.lower < 0)) for sign in signs)
        )
        return (a - rest).divided(b.lower, lower, upper)
