"""Whether a condition on a program's inputs can be met, by the SMT solver Bitwuzla.

Solvers do not finish on wide products, so none is given to it. A product is written as the
schoolbook sum over 32-bit limbs, of a function about which the solver knows only its range and its
symmetry. A core that algebra has already bounded is a function too. Both let the solver consider
more behaviours than the code has, so "cannot be met" is a proof, while inputs that it finds must
still be run.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

from bitwuzla import Bitwuzla, Kind, Option, Options, Result, TermManager

from galactics.core.programs.program import Core, Operation, identity, in_order
from galactics.core.programs.semantics import MOST_INDEX, MOST_SHIFT
from galactics.verify.reading.refusals import Unsupported

Term = Any

SECONDS = 30
_DIRECT = {
    **{"+": Kind.BV_ADD, "-": Kind.BV_SUB, "&": Kind.BV_AND, "|": Kind.BV_OR, "^": Kind.BV_XOR},
    **{"shl": Kind.BV_SHL, "lshr": Kind.BV_SHR, "ashr": Kind.BV_ASHR},
}
_FIXED_SHIFTS = {"<<": Kind.BV_SHL, ">>": Kind.BV_SHR, "sar": Kind.BV_ASHR}
_TESTS = {
    **{"==": Kind.EQUAL, "<": Kind.BV_ULT, "slt": Kind.BV_SLT},
    **{"overflow+": Kind.BV_SADD_OVERFLOW, "overflow-": Kind.BV_SSUB_OVERFLOW},
}
_LONG_CHAIN = 16
_NARROW = 16  # products of this width are left to the solver


@dataclass(frozen=True)
class Bounded:
    """What is proved of a core, on inputs up to `last`: its largest quotient, and its largest
    result where the quotient is zero."""

    core: Core
    last: int
    quotient: int
    result: int

    @cached_property
    def identity(self) -> tuple[object, ...]:
        return identity(self.core.outputs), self.last, self.quotient, self.result


def witness(
    condition: Operation, cores: Sequence[Bounded] = (), seconds: float = SECONDS
) -> dict[Operation, int] | None:
    """Inputs that may meet the condition, or None if there are none. A timeout is unsupported."""
    options = Options()
    options.set(Option.PRODUCE_MODELS, True)
    options.set(Option.TIME_LIMIT_PER, int(1000 * seconds))
    query = _Query(cores)
    formula = query.is_set(query.encode(condition))
    # Deeper rewriting pays on long chains of selections, and elsewhere costs more than it saves.
    deep = not query.facts and sum(op.op == "select" for op in query.known) > _LONG_CHAIN
    options.set(Option.PREPROCESS, deep)
    options.set(Option.REWRITE_LEVEL, 1 + deep)
    solver = Bitwuzla(query.terms, options)
    solver.assert_formula(formula, *query.facts)
    result = solver.check_sat()
    if result == Result.UNSAT:
        return None
    if result != Result.SAT:
        raise Unsupported(f"the solver found no answer in {seconds:g} s")
    inputs = ((x, term) for x, term in query.known.items() if x.op == "input")
    return {x: int(solver.get_value(term).value(10)) for x, term in inputs}


def argument_of(pattern: Operation, variable: Operation, found: Operation) -> Operation | None:
    """The a for which `found` is `pattern` with a in place of the variable, if there is one."""
    bound: dict[Operation, Operation] = {}
    pairs = [(pattern, found)]
    while pairs:
        ours, theirs = pairs.pop()
        if ours in bound or ours is variable:
            if bound.setdefault(ours, theirs) is not theirs:
                return None
            continue
        shapes = {(each.op, each.value, each.width, len(each.args)) for each in (ours, theirs)}
        if len(shapes) > 1:
            return None
        bound[ours] = theirs
        pairs += zip(ours.args, theirs.args, strict=True)
    return bound.get(variable)


class _Query:
    def __init__(self, cores: Sequence[Bounded]) -> None:
        self.terms, self.cores = TermManager(), cores
        self.known: dict[Operation, Term] = {}
        self.facts: list[Term] = []
        self._functions: dict[object, Term] = {}

    def encode(self, root: Operation) -> Term:
        order, opaque = in_order([root]), {}
        for operation in order:
            for each in self.cores:
                for output in each.core.outputs:
                    if output.args and (x := argument_of(output, each.core.inputs[0], operation)):
                        opaque[operation] = each, output, x
        needed = {root}
        for operation in reversed(order):
            if operation in needed:
                needed.update(opaque[operation][2:] if operation in opaque else operation.args)
        for operation in (each for each in order if each in needed):
            if operation in opaque:
                bounded, output, x = opaque[operation]
                self.known[operation] = self._core(bounded, output, self.known[x])
            else:
                self.known[operation] = self._term(
                    operation, *(self.known[a] for a in operation.args)
                )
        return self.known[root]

    def is_set(self, bit: Term) -> Term:
        return self._make(Kind.EQUAL, bit, self._number(1, 1))

    def _make(self, kind: Kind, *args: Term) -> Term:
        return self.terms.mk_term(kind, list(args))

    def _number(self, value: int, width: int = 64) -> Term:
        return self.terms.mk_bv_value(self.terms.mk_bv_sort(width), str(value), 10)

    def _at_most(self, a: Term, value: int) -> Term:
        return self._make(Kind.BV_ULE, a, self._number(value, _width(a)))

    def _bits(self, a: Term, low: int, width: int) -> Term:
        """Bits past the end are zero."""
        a = self.terms.mk_term(Kind.BV_ZERO_EXTEND, [a], [max(low + width - _width(a), 0)])
        return self.terms.mk_term(Kind.BV_EXTRACT, [a], [low + width - 1, low])

    def _any(self, width: int) -> Term:
        return self.terms.mk_const(self.terms.mk_bv_sort(width))

    def _apply(self, name: object, width: int, *args: Term) -> Term:
        if name not in self._functions:
            sort = self.terms.mk_fun_sort([a.sort() for a in args], self.terms.mk_bv_sort(width))
            self._functions[name] = self.terms.mk_const(sort)
        return self._make(Kind.APPLY, self._functions[name], *args)

    def _core(self, bounded: Bounded, output: Operation, x: Term) -> Term:
        if bounded.core.quotient is not None:
            m, q = (self._apply(each, 64, x) for each in bounded.core.outputs)
            small = self._make(Kind.IMPLIES, self._at_most(q, 0), self._at_most(m, bounded.result))
            proved = self._make(Kind.AND, self._at_most(q, bounded.quotient), small)
            self.facts.append(self._make(Kind.IMPLIES, self._at_most(x, bounded.last), proved))
        return self._apply(output, 64, x)

    def _limb_product(self, a: Term, b: Term) -> Term:
        """Of the low halves. A limb that is zero, as in a widened operand, gives zero."""
        a, b = self._bits(a, 0, 32), self._bits(b, 0, 32)
        smaller = self._make(Kind.BV_ULT, a, b)
        a, b = self._make(Kind.ITE, smaller, a, b), self._make(Kind.ITE, smaller, b, a)
        product = self._apply("limbs", 64, a, b)
        self.facts.append(self._at_most(product, (2**32 - 1) ** 2))
        return self._make(Kind.ITE, self._at_most(a, 0), self._number(0), product)

    def _product(self, a: Term, b: Term, width: int) -> Term:
        """Of unsigned operands, modulo 2^width."""
        if a.is_value() or b.is_value() or width <= _NARROW:
            return self._make(Kind.BV_MUL, self._bits(a, 0, width), self._bits(b, 0, width))
        # Knuth's algorithm M. No sum leaves 64 bits, as (2^32 - 1)^2 + 2 (2^32 - 1) < 2^64.
        count, zero = -(-width // 32), self._number(0)
        total = [zero] * count
        for j in range(count):
            carry = zero
            for i in range(count - j):
                part = self._limb_product(self._bits(a, 32 * i, 32), self._bits(b, 32 * j, 32))
                part = self._make(Kind.BV_ADD, self._make(Kind.BV_ADD, part, total[i + j]), carry)
                total[i + j], carry = (
                    self._bits(self._bits(part, 0, 32), 0, 64),
                    self._bits(part, 32, 64),
                )
        limbs = [self._bits(limb, 0, 32) for limb in reversed(total)]
        return self._bits(reduce(lambda x, y: self._make(Kind.BV_CONCAT, x, y), limbs), 0, width)

    def _choice(self, tests: Callable[[int], Term], options: Sequence[Term]) -> Term:
        """The first option whose test holds, or else the last."""
        earlier = reversed(range(len(options) - 1))
        return reduce(
            lambda rest, k: self._make(Kind.ITE, tests(k), options[k], rest), earlier, options[-1]
        )

    def _term(self, operation: Operation, *args: Term) -> Term:
        op, width, make = operation.op, operation.width, self._make
        if op in _DIRECT:
            return make(_DIRECT[op], *args)
        if op in _FIXED_SHIFTS:
            return make(_FIXED_SHIFTS[op], *args, self._number(min(operation.value, width), width))
        if op in _TESTS:
            return make(Kind.ITE, make(_TESTS[op], *args), self._number(1, 1), self._number(0, 1))
        match op:
            case "constant":
                return self._number(operation.value, width)
            case "select":
                return make(Kind.ITE, self.is_set(args[0]), *args[1:])
            case "lookup":
                index = self._bits(args[0], 0, max(_width(args[0]), 32))
                return self._choice(lambda k: self._at_most(index, k), args[1:])
            case "zext" | "slice":
                return self._bits(args[0], operation.value, width)
            case "sext":
                return self.terms.mk_term(
                    Kind.BV_SIGN_EXTEND, list(args), [width - _width(args[0])]
                )
            case "concat":
                return make(Kind.BV_CONCAT, args[1], args[0])
            case "clz":
                counts = [self._number(k, width) for k in range(width + 1)]
                return self._choice(
                    lambda k: self.is_set(self._bits(args[0], width - 1 - k, 1)), counts
                )
            case "udiv" | "sdiv" if args[1].is_value() and operation.args[1].value:
                return make(Kind.BV_UDIV if op == "udiv" else Kind.BV_SDIV, *args)
            case "*" | "mul_low":
                return self._product(args[0], args[1], width)
            case "mul32":
                return self._limb_product(*args)
            case "mul_high":
                return self._bits(self._product(args[0], args[1], 128), 64, 64)
            case "mul_top":
                a, b = (self._bits(each, 32, 32) for each in args)
                sides = self._limb_product(a, args[1]), self._limb_product(args[0], b)
                return make(
                    Kind.BV_ADD, self._limb_product(a, b), *(self._bits(s, 32, 64) for s in sides)
                )
            case "clamp":
                raised = make(Kind.ITE, make(Kind.BV_ULT, *args[:2]), args[1], args[0])
                return make(Kind.ITE, make(Kind.BV_ULT, args[2], raised), args[2], raised)
            case "shift_right":
                specified = self._at_most(args[1], MOST_SHIFT)
                return make(Kind.ITE, specified, make(Kind.BV_SHR, *args), self._any(width))
            case "pick2" | "pick4":
                index = self._bits(args[0], 0, len(args) // 2)
                picked = self._choice(lambda k: self._at_most(index, k), args[1:])
                return make(Kind.ITE, self._at_most(args[0], MOST_INDEX), picked, self._any(width))
        return self._any(width)  # an input, or an operation of which nothing is assumed


def _width(term: Term) -> int:
    return int(term.sort().bv_size())
