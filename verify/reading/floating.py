"""Instructions, intrinsics and library functions on floats, as operations on their words.

Only what IEEE 754 fixes to the last bit is here. The rest of a C library, such as `exp`, differs
from one library to the next, and is out of a proof's reach.
"""

import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce

from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.floats import DOUBLE, FloatType
from galactics.core.programs.floating import ROUNDINGS
from galactics.core.programs.program import Graph, Operation
from galactics.verify.reading.pointers import Value
from galactics.verify.reading.refusals import OTHER_FLOATS, OutOfReach

ARITHMETIC = ("fadd", "fsub", "fmul", "fdiv")
CONVERSIONS = ("fpext", "fptrunc", "fptosi", "fptoui", "sitofp", "uitofp")
# C's names, where they are not LLVM's. The rounding mode is taken to be the default one.
_SAME = {"rint": "roundeven", "nearbyint": "roundeven", "scalbn": "ldexp"}
_SAME |= {"fmin": "minnum", "fmax": "maxnum", "minimumnum": "minnum", "maximumnum": "maxnum"}
_OPERANDS = {
    **dict.fromkeys((*ROUNDINGS, "sqrt", "fabs"), 1),
    **dict.fromkeys(("copysign", "ldexp", "minnum", "maxnum", "is.fpclass"), 2),
    **dict.fromkeys(("fma", "fmuladd"), 3),
    **dict.fromkeys(("fptosi.sat", "fptoui.sat"), 1),
}
_NAMES = "|".join(map(re.escape, (*_OPERANDS, *_SAME)))
INTRINSIC = re.compile(
    rf"({_NAMES})(\.(v\d+)?(f32|f64|i\d+))+|x86\.(?:sse3|avx)\.(hadd)\.p[sd](\.256)?"
)
FUNCTION = re.compile(rf"({_NAMES})(f?)")
# Each relation that holds of no NaN, as the tests of which it needs one: a < b, a == b and b < a.
_ORDERED = {"lt": "<", "le": "<=", "eq": "=", "ge": ">=", "gt": ">", "ne": "<>", "rd": "<=>"}
_OPPOSITES = {"lt": "ge", "le": "gt", "eq": "ne", "ge": "lt", "gt": "le", "ne": "eq", "no": "rd"}
RELATIONS = (*(f"o{name}" for name in _ORDERED), *(f"u{name}" for name in _OPPOSITES))


def literal(g: Graph, word: str, width: int) -> Operation:
    """LLVM writes a float's value as that of a double. A NaN may be one that clang has worked out,
    whose bits would be others at run time, so it stays an operation."""
    if width and re.fullmatch(r"0x[0-9A-F]{1,16}", word):
        value = DOUBLE.native(int(word, 16))
    elif width and re.fullmatch(r"-?\d\.\d+e[-+]\d+", word):
        value = float(word)
    else:
        raise OutOfReach(OTHER_FLOATS)
    return _again(g, g.constant(FloatType(width).from_native(value), width))


def _again(g: Graph, a: Operation) -> Operation:
    """The same float, through a conversion. No proof follows a NaN or the sign of a zero there."""
    return g.make("fconvert", a, value=a.width)


def functions_behind(intrinsic: str) -> list[str]:
    """The names of the C functions in whose place a compiler may have put it."""
    own = intrinsic.partition(".")[0]
    names = [own, *(name for name, same in _SAME.items() if same == own)]
    return [name + suffix for name in names for suffix in ("", "f")]


class FloatingPoint:
    """Where a compiler `contracts`, each sum has a number of its own, since it is the compiler's
    choice at each whether a product that goes into it is rounded. `sums` counts them."""

    def __init__(
        self, graph: Graph, hazard: Callable[[Operation, str], None], contracts: bool
    ) -> None:
        self.g, self._hazard, self._contracts = graph, hazard, contracts
        self.sums, self.has_sums = 0, False

    def arithmetic(self, op: str, a: Operation, b: Operation) -> Operation:
        if op == "fdiv":
            return self.g.make(op, a, b)
        if op == "fmul":
            return self._product(a, b, self._contracts)
        return self._sum(a, b if op == "fadd" else self.negated(b), self._contracts)

    def negated(self, a: Operation) -> Operation:
        return self.g.make("^", a, self.g.constant(FloatType(a.width).sign_bit, a.width))

    def compared(self, relation: str, a: Operation, b: Operation) -> Operation:
        """A relation that holds of a NaN is the negation of one that does not."""
        g = self.g
        if relation[0] == "u":
            return g.inverse(self.compared(f"o{_OPPOSITES[relation[1:]]}", a, b))
        signs = _ORDERED[relation[1:]]
        are_numbers = g.make("&", g.test("f==", a, a), g.test("f==", b, b))
        match signs:
            case "<" | ">":
                return g.test("f<", *((a, b) if signs == "<" else (b, a)))
            case "=":
                return g.test("f==", a, b)
            case "<=>":
                return are_numbers
        opposite = self.compared(f"o{_OPPOSITES[relation[1:]]}", a, b)
        return g.make("&", are_numbers, g.inverse(opposite))

    def converted(self, op: str, width: int, a: Operation) -> Operation:
        if op not in ("fptosi", "fptoui"):
            return self.g.make("fconvert" if op[0] == "f" else op, a, value=width, width=width)
        fits = self.g.make("&", *self._within(a, IntegerType(width, op == "fptosi")))
        cause = "undefined behaviour: a float that is outside the range of its integer type"
        self._hazard(self.g.inverse(fits), cause)
        return self.g.make("ftrunc", a, width=width)

    def intrinsic(self, name: str, args: list[Value]) -> Value:
        """`name` is without its `llvm.`"""
        found = INTRINSIC.fullmatch(name)
        assert found is not None
        if found[5]:
            return self._horizontal_sums(*args)
        to_integer = re.search(r"sat\.(?:v\d+)?i(\d+)", name)
        operate = partial(self._function, found[1], int(to_integer[1]) if to_integer else 0)
        if not isinstance(args[0], tuple):
            return operate(*args)
        return tuple(
            map(operate, *(x if isinstance(x, tuple) else (x,) * len(args[0]) for x in args))
        )

    def library(self, name: str, *args: Value) -> Operation:
        found = FUNCTION.fullmatch(name)
        assert found is not None
        own, width = _SAME.get(found[1], found[1]), 32 if found[2] else 64
        widths = [width, 32] if own == "ldexp" else [width] * _OPERANDS[own]
        if [getattr(arg, "width", 0) for arg in args] != widths:
            raise OutOfReach(f"a call of {name} with types that are not the C library's")
        return self._function(own, 0, *args)

    def _function(self, name: str, integer_width: int, a: Operation, *rest: Operation) -> Operation:
        g, name = self.g, _SAME.get(name, name)
        match name:
            case "sqrt":
                return g.make("fsqrt", a)
            case "fabs":
                return self._size(a)
            case "copysign":
                is_negative = g.test("slt", rest[0], g.constant(0, a.width))
                return g.make("select", is_negative, self.negated(self._size(a)), self._size(a))
            case "ldexp":
                return g.make("fscale", a, *rest, width=a.width)
            case "fma":
                return g.make("fma", a, *rest)
            case "fmuladd":
                return self._sum(self._product(a, rest[0], True), rest[1], True)
            case "minnum" | "maxnum":
                # Either of two zeros may be chosen, and a signalling NaN may not be passed over.
                a, b = _again(g, a), _again(g, rest[0])
                is_beaten = self.compared("ogt" if name == "minnum" else "olt", a, b)
                is_beaten = g.make("|", is_beaten, self.compared("uno", a, a))
                return g.unfolded("fconvert", g.make("select", is_beaten, b, a), value=a.width)
            case "is.fpclass":
                return self._is_of_class(a, rest[0].value)
            case "fptosi.sat" | "fptoui.sat":
                return self._saturated(a, IntegerType(integer_width, name == "fptosi.sat"))
        return g.make("fround", a, value=ROUNDINGS.index(name))

    def _product(self, a: Operation, b: Operation, contracts: bool) -> Operation:
        """Even one of two constants may be left to the run, as in a loop that is not unrolled."""
        product = self.g.make("fmul", a, b)
        if not contracts:
            return product
        if product.op == "constant":
            x, y, z = (FloatType(a.width).native(each.value) for each in (a, b, product))
            if z - z != 0 or Fraction(x) * Fraction(y) == z:
                return product
        return self.g.unfolded("fmul", a, b, value=1)

    def _sum(self, a: Operation, b: Operation, contracts: bool) -> Operation:
        self.sums, self.has_sums = self.sums + contracts, True
        return self.g.make("fadd", a, b, value=self.sums if contracts else 0)

    def _horizontal_sums(self, a: tuple[Operation, ...], b: tuple[Operation, ...]) -> Value:
        """Each 128 bits of the result have the sums of neighbours in a, and then those in b."""
        lanes = 128 // a[0].width
        groups = [each[k : k + lanes] for k in range(0, len(a), lanes) for each in (a, b)]
        pairs = [group[k : k + 2] for group in groups for k in range(0, lanes, 2)]
        return tuple(self.arithmetic("fadd", *pair) for pair in pairs)

    def _size(self, a: Operation) -> Operation:
        return self.g.make("&", a, self.g.constant(FloatType(a.width).sign_bit - 1, a.width))

    def _constant(self, n: int, width: int) -> Operation:
        return self.g.constant(FloatType(width).word(n), width)

    def _within(self, a: Operation, integer: IntegerType) -> tuple[Operation, Operation]:
        """Whether it is above all that is too low for the type, and below all that is too high."""
        kind = FloatType(a.width)
        low, high = kind.nearest(integer.least - 1), kind.nearest(integer.most + 1)
        low -= kind.value(low) > integer.least - 1
        below, above = self._constant(low, a.width), self._constant(high, a.width)
        return self.g.test("f<", below, a), self.g.test("f<", a, above)

    def _saturated(self, a: Operation, integer: IntegerType) -> Operation:
        g, (is_above, is_below) = self.g, self._within(a, integer)
        number = partial(g.constant, width=integer.bits)
        value = g.make("ftrunc", a, width=integer.bits)
        value = g.make("select", is_below, value, number(integer.most))
        value = g.make("select", is_above, value, number(integer.least))
        return g.make("select", g.test("f==", a, a), value, number(0))

    def _is_of_class(self, a: Operation, mask: int) -> Operation:
        """The mask has a bit for each kind of NaN, and then one for each class from -infinity to
        +infinity."""
        g, kind = self.g, FloatType(a.width)
        if mask & 3 in (1, 2):
            raise OutOfReach("a test for one kind of NaN")
        normal, infinite = 1 << kind.fraction_bits, kind.most + 1
        sizes = [(0, 0), (1, normal - 1), (normal, kind.most), (infinite, infinite)]
        tests = [g.make("&", self.compared("uno", a, a), g.constant(mask & 1, 1))]
        for k, ends in enumerate(sizes):
            low, high = (self._constant(n, a.width) for n in ends)
            size = self._size(a)
            fits = g.make("&", self.compared("oge", size, low), self.compared("ole", size, high))
            signs = (g.constant(mask >> bit & 1, 1) for bit in (5 - k, 6 + k))
            allowed = g.make("select", g.test("slt", a, g.constant(0, a.width)), *signs)
            tests.append(g.make("&", fits, allowed))
        return reduce(partial(g.make, "|"), tests)


class Fusing(FloatingPoint):
    """As a compiler that fuses each product with the sum into which it goes."""

    def _sum(self, a: Operation, b: Operation, contracts: bool) -> Operation:
        for term, other in ((a, b), (b, a)):
            is_negated = term.op == "^" and term is self.negated(term.args[0])
            if (product := term.args[0] if is_negated else term).op == "fmul":
                x, y = product.args
                return self.g.make("fma", self.negated(x) if is_negated else x, y, other)
        return self.g.make("fadd", a, b)
