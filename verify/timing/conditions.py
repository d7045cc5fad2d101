"""Comparisons: making them from a processor's flags, and learning from their outcomes."""

from math import inf

from galactics.verify.timing.linear import Facts, Linear, Terms, minus, primitive, stride
from galactics.verify.timing.numbers import Numbers, is_single, moving, signed, split
from galactics.verify.timing.values import (
    BY_LEVEL,
    LOST,
    NARROW_SECRETS,
    NULL_PAGE,
    PUBLIC,
    SECRET,
    Choice,
    Opaque,
    Parts,
    Test,
    Value,
)

Condition = tuple[str, "Linear | Condition | None", "Condition | None"]
"""(op, form, None) compares a form with zero, by == or <. Otherwise op is not, and or or, or it is
"unknown"."""

_UNKNOWN: Condition = ("unknown", None, None)
_UNORDERED = (Opaque, Parts, Choice)
_MOST_NESTED = 4
_NEAR = 1 << 24
_METHODS = {"==": "equal", "<": "less", "s<": "signed_less", "overflow": "overflows"}


class Conditions(Numbers):
    """`landmarks` has the numbers with which each primitive form was compared. A bound that keeps
    growing in a loop is widened to the next of them. `gap` is the difference of the last two known
    values that were compared."""

    landmarks: dict[Terms, set[int]]
    gap: int | None = None

    def equal(self, a: Value, b: Value, width: int) -> Value:
        if type(b) is int:
            if type(a) is int:
                optional, self.gap = self.layout.image.optional, a - b
                may_meet = self._are_apart(a, b) and self._is_at_edge(a) and self._is_at_edge(b)
                return PUBLIC[1] if may_meet or a in optional or b in optional else int(a == b)
            if type(a) is Test and b <= 1:
                return a if b else self.negated(a)
        if type(a) is Test and type(b) is Test:
            return self.negated(self.differ(a, b))
        if type(a) is int and type(b) is Test:
            return self.equal(b, a, width)
        return self._test("==", a, b, width)

    def _is_at_edge(self, address: int) -> bool:
        """Whether a variable may begin or end there, and so meet another one."""
        layout = self.layout
        return self._moves(address) and (
            address in layout.image.missing or not layout.placing.is_within(address)
        )

    def less(self, a: Value, b: Value, width: int) -> Value:
        if type(a) is int and type(b) is int:
            optional, self.gap = self.layout.image.optional, a - b
            is_known = a not in optional and b not in optional and self._are_ordered(a, b)
            return int(a < b) if is_known else PUBLIC[1]
        return self._test("<", a, b, width)

    def _are_ordered(self, a: int, b: int) -> bool:
        """Whether their order is the same wherever the files are put."""
        if a not in self._movable and b not in self._movable:
            return True
        return min(a, b) < NULL_PAGE or self.layout.placing.are_together(a, b)

    def signed_less(self, a: Value, b: Value, width: int) -> Value:
        if type(a) is int and type(b) is int:
            self.gap = signed(a, width) - signed(b, width)
            return PUBLIC[1] if self._are_apart(a, b) else int(self.gap < 0)
        return self._test("s<", a, b, width)

    def _are_apart(self, a: int, b: int) -> bool:
        """Whether their difference depends on where the files are put."""
        movable = self._movable
        return (a in movable or b in movable) and not self.layout.placing.are_together(a, b)

    def overflows(self, a: Value, b: Value, width: int) -> Value:
        """Whether a - b does, as signed numbers."""
        if type(b) is int:
            if type(a) is int:
                difference = signed(a, width) - signed(b, width)
                return int(signed(difference, width) != difference)
            if not b:
                return 0
        return self._test("overflow", a, b, width)

    def _test(self, op: str, a: Value, b: Value, width: int) -> Value:
        if a is SECRET or b is SECRET:
            return NARROW_SECRETS[1]
        is_one_object = type(a) is tuple and type(b) is tuple and a[0] is b[0]
        if is_one_object and op in ("==", "<") and min(a[1], b[1]) >= a[0].low:
            self.gap = a[1] - b[1]  # This is the commonest case of `_of_pointers`.
            return int(self.gap < 0 if op == "<" else self.gap == 0)
        if type(a) in _UNORDERED or type(b) in _UNORDERED:
            level = max(self.level(a), self.level(b))
            return BY_LEVEL[level] if level > LOST.level else PUBLIC[1]
        if {type(a), type(b)} == {Test, int}:  # a carry that goes into the next word's comparison
            bit, method = a if type(a) is Test else b, getattr(self, _METHODS[op])
            cases = [
                method(*(k if each is bit else each for each in (a, b)), width) for k in (0, 1)
            ]
            if all(type(each) is int for each in cases):
                return cases[0] if cases[0] == cases[1] else bit if cases[1] else self.negated(bit)
        return Test(
            op, PUBLIC[1] if type(a) is Test else a, PUBLIC[1] if type(b) is Test else b, width
        )

    def negated(self, a: Value) -> Value:
        if type(a) is int:
            return a ^ 1
        if type(a) is Test:
            return a.a if a.op == "not" else Test("not", a)
        return a if a is NARROW_SECRETS[1] else self.mix(1, a)

    def combined(self, op: str, a: Value, b: Value) -> Value:
        """Two bits, of which one is a test."""
        if type(b) is int:
            a, b = b, a
        if type(a) is int and a <= 1:
            return b if a == (op == "and") else a
        if type(a) is Test and type(b) is Test and max(_depth(a), _depth(b)) < _MOST_NESTED:
            return Test(op, a, b)
        return self.mix(max(self.bits(a, 64), self.bits(b, 64)), a, b)

    def differ(self, a: Test, b: Test) -> Value:
        """Processors find a signed order as the sign of a difference, unless that overflowed."""
        sign, overflow = (a, b) if b.op == "overflow" else (b, a)
        width = overflow.width
        if (overflow.op, sign.op, sign.b, sign.width) != ("overflow", "s<", 0, width):
            return PUBLIC[1]
        first, second = self.linear(overflow.a, width), self.linear(overflow.b, width)
        if first and second and self.value(minus(first, second), width) == sign.a:
            return Test("s<", overflow.a, overflow.b, width)
        return PUBLIC[1]

    def outcomes(self, bit: Value) -> tuple[Facts | None, Facts | None]:
        """The facts if a public bit is 0, and if it is not. None where that cannot be."""
        test = bit if type(bit) is Test else self.negated(self._test("==", bit, 0, 8))
        condition = self._resolved(test) if type(test) is Test else _UNKNOWN
        return (
            self._assume(condition, False, self.facts.copy()),
            self._assume(condition, True, self.facts.copy()),
        )

    def settled(self, value: Value) -> Value:
        """A test as a number, if only one outcome is possible."""
        if type(value) is not Test:
            return value
        otherwise, then = self.outcomes(value)
        return value if otherwise and then else int(otherwise is None)

    def _resolved(self, test: Test) -> Condition:
        if test.op == "not":
            return "not", self._resolved(test.a), None
        if test.op in ("and", "or"):
            return test.op, self._resolved(test.a), self._resolved(test.b)
        a, b = self.linear(test.a, test.width), self.linear(test.b, test.width)
        if a is None or b is None:
            return _UNKNOWN
        if moving(a[0]) or moving(b[0]):
            return self._of_pointers(test, a, b) if test.width == self.layout.width else _UNKNOWN
        if not self._are_comparable(test.op, a, b):
            return _UNKNOWN
        a, b = (split(a[0])[1], a[1]), (split(b[0])[1], b[1])
        if test.op == "==":
            terms, constant = minus(a, b)
            difference = terms, signed(constant, test.width)
            low, high = self.facts.range(difference)
            if -(1 << test.width) < low and high < 1 << test.width:
                return self._atom("==", difference)
        is_signed = test.op in ("s<", "overflow")
        difference = minus(
            self.window(a, test.width, is_signed), self.window(b, test.width, is_signed)
        )
        if test.op == "overflow":
            low, high = self.facts.range(difference)
            fits = -(1 << test.width - 1) <= low and high < 1 << test.width - 1
            return ("<", ((), 0), None) if fits else _UNKNOWN
        return self._atom(test.op.removeprefix("s"), difference)

    def _are_comparable(self, op: str, a: Linear, b: Linear) -> bool:
        """Whether the outcome is the same wherever the files are put."""
        ours, theirs = split(a[0])[0], split(b[0])[0]
        if not is_single(ours) or not is_single(theirs):
            return False
        return op == "==" or not (ours or theirs) or not self._are_apart(a[1], b[1])

    def _of_pointers(self, test: Test, a: Linear, b: Linear) -> Condition:
        """Two pointers into one object are in the order of their offsets."""
        ours, theirs = moving(a[0]), moving(b[0])
        if len(ours + theirs) > 2 or any(each != 1 for _, each in ours + theirs):
            return _UNKNOWN
        offsets = [(split(terms)[1], constant) for terms, constant in (a, b)]
        ranges = [self.facts.range(each) for each in offsets]
        if ours == theirs:
            distance = minus(offsets[0], offsets[1])
            low, high = self.facts.range(distance)
            limit = 1 << test.width
            if test.op == "==" and -limit < low and high < limit:
                return self._atom("==", distance)
            if test.op == "<" and all(
                low >= -NULL_PAGE and high <= limit // 2 for low, high in ranges
            ):
                return self._atom("<", distance)
        elif test.op == "==" and not (ours and theirs):
            ((base, _),), (pointer, other) = ours + theirs, ranges if ours else ranges[::-1]
            within = base.low - base.origin <= pointer[0] and pointer[1] <= base.high - base.origin
            if other == (0, 0) and within and base not in self.layout.may_be_null:
                return "==", ((), 1), None
        return _UNKNOWN

    def _atom(self, op: str, form: Linear) -> Condition:
        if form[0]:
            key, factor = primitive(form[0])
            # The last value on either side of the boundary between the two outcomes.
            edge = -form[1] // factor
            self.landmarks.setdefault(key, set()).add(edge)
            for k, (symbol, each) in enumerate(key) if len(key) > 1 else ():
                ends = [end for end in self.facts.rough(key[:k] + key[k + 1 :]) if abs(end) < _NEAR]
                marks = self.landmarks.setdefault(((symbol, 1),), set())
                marks.update([max((edge - int(end)) // each for end in ends)] if ends else ())
        return op, form, None

    def _assume(self, condition: Value, outcome: bool, facts: Facts) -> Facts | None:
        op, first, second = condition
        if op == "unknown":
            return facts
        if op == "not":
            return self._assume(first, not outcome, facts)
        if op == "<":
            bounds = (-inf, -1) if outcome else (0, inf)
            return facts if facts.restrict(first, *bounds) else None
        if op == "==":
            return facts if _assume_zero(facts, first, outcome) else None
        if (op == "and") == outcome:  # Both have that outcome. One may sharpen the other.
            found: Facts | None = facts
            for each in (first, second, first):
                found = found and self._assume(each, outcome, found)
            return found
        one = self._assume(first, outcome, facts.copy())
        other = self._assume(second, outcome, facts)
        if one and other:
            one.widen_to(other)
        return one or other


def _assume_zero(facts: Facts, form: Linear, outcome: bool) -> bool:
    if outcome:
        return facts.restrict(form, 0, 0)
    if not form[0] or form[1] % stride(form[0]):
        return form != ((), 0)
    low, high = facts.range(form)
    return facts.restrict(form, 1 if low == 0 else low, -1 if high == 0 else high)


def _depth(test: Value) -> int:
    if type(test) is not Test or test.op not in ("not", "and", "or"):
        return 0
    return (test.op != "not") + max(_depth(test.a), _depth(test.b))
