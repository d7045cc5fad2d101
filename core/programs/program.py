"""The one form of a straight-line program: operations on words of any width.

The generator builds these, the reader recovers them from C, and the provers and masking take them.
`semantics.py` says what each operation computes.
"""

import sys
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial

from galactics.core.programs.floating import FLOATS, is_nan
from galactics.core.programs.semantics import SEMANTICS

_FRAMES = 12_000


@dataclass(frozen=True, eq=False)
class Operation:
    """`value` is that of a constant, the amount of a fixed shift, or the number of an input.

    `place` is the file and line that it was read from, if any.
    """

    op: str
    args: tuple["Operation", ...]
    _: KW_ONLY
    value: int = 0
    width: int = 64
    place: str = ""

    def apply(self, *values: int) -> int:
        """The result, given those of the operands."""
        operand_width = self.args[0].width if self.args else 0
        return SEMANTICS[self.op](self.value, operand_width, *values) & (1 << self.width) - 1

    @cached_property
    def possible_bits(self) -> int:
        """Those that may be set, as far as shifts and widening show."""
        if self.op in ("constant", "|", "<<", ">>", "zext", "slice"):
            return self.apply(*(arg.possible_bits for arg in self.args))
        return (1 << self.width) - 1


def in_order(roots: Iterable[Operation], known: Container[Operation] = ()) -> list[Operation]:
    """All that the roots depend on, each after its operands. It stops at those that are `known`."""
    done: dict[Operation, None] = {}
    stack: list[tuple[Operation | None, Iterator[Operation]]] = [(None, iter(roots))]
    while stack:
        operation, operands = stack[-1]
        if (operand := next(operands, None)) is None:
            stack.pop()
            if operation is not None:
                done[operation] = None
        elif operand not in done and operand not in known:
            stack.append((operand, iter(operand.args)))
    return list(done)


@contextmanager
def deeply(frames: int = _FRAMES) -> Iterator[None]:
    """Room for recursion that goes as deep as a program is long."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + frames)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def identity(roots: Iterable[Operation]) -> tuple[object, ...]:
    """A value that is equal for equal expressions, whichever graph they are in."""
    roots, numbers, rows = list(roots), dict[Operation, int](), []
    for each in in_order(roots):
        numbers[each] = len(numbers)
        rows.append((each.op, each.value, each.width, *(numbers[arg] for arg in each.args)))
    return *rows, *(numbers[root] for root in roots)


@dataclass(frozen=True)
class Hazard:
    """Where the one-bit `condition` is set, the code has no defined result."""

    condition: Operation
    cause: str
    place: str


@dataclass(frozen=True, eq=False)
class Program:
    inputs: tuple[Operation, ...]
    outputs: tuple[Operation, ...]
    hazards: tuple[Hazard, ...] = ()

    @cached_property
    def operations(self) -> list[Operation]:
        return in_order([*self.outputs, *(hazard.condition for hazard in self.hazards)])

    @cached_property
    def contracts(self) -> bool:
        """Whether it has a product that a compiler may fuse with a sum. `run` fuses none.

        A compiler makes a product of a division by a power of two, and may of a scaling.
        """
        reaches: set[Operation] = set()
        for op in self.operations:
            is_reached = not reaches.isdisjoint(op.args)
            if op.op == "fadd" and op.value and is_reached:
                return True
            if is_reached or op.op in ("fmul", "fdiv", "fscale"):
                reaches.add(op)
        return False

    def is_open_at(self, *arguments: int) -> bool:
        """Whether a build may differ from `run` there: by a contraction, in the bits of a NaN, or
        in which of two zeros is the lesser."""
        floats = [op for op in self.operations if op.op in FLOATS]
        if not floats or self.contracts:
            return self.contracts
        values = self.run(*arguments)
        extremes = (op for op in floats if op.op == "fconvert" and op.width == op.args[0].width)
        has_zero = any(not values[op] % 2 ** (op.width - 1) for op in extremes)
        return has_zero or any(is_nan(values[op], op.width) for op in floats)

    def run(self, *arguments: int) -> dict[Operation, int]:
        """The value of every operation. One that was never initialised is taken as zero."""
        constants, steps = self._schedule
        values = constants | {
            x: a % 2**x.width for x, a in zip(self.inputs, arguments, strict=True)
        }
        for each in steps:
            if each.op == "lookup":  # whose table may be long
                values[each] = values[each.args[min(values[each.args[0]] + 1, len(each.args) - 1)]]
            else:
                values[each] = each.apply(*[values[arg] for arg in each.args])
        return values

    def runs(self, arguments: Sequence[Sequence[int]]) -> dict[Operation, list[int]]:
        """As `run` for each list of arguments, which is several times faster done together."""
        constants, steps = self._schedule
        values = {op: [value] * len(arguments) for op, value in constants.items()}
        for k, x in enumerate(self.inputs):
            values[x] = [each[k] % 2**x.width for each in arguments]
        for op in steps:
            function, mask = partial(SEMANTICS[op.op], op.value, op.args[0].width), 2**op.width - 1
            values[op] = [value & mask for value in map(function, *(values[a] for a in op.args))]
        return values

    def results(self, *arguments: int) -> tuple[int, ...]:
        values = self.run(*arguments)
        return tuple(values[output] for output in self.outputs)

    @cached_property
    def _schedule(self) -> tuple[dict[Operation, int], list[Operation]]:
        fixed = {op: op.apply() for op in self.operations if not op.args and op.op != "input"}
        return fixed, [op for op in self.operations if op.args]


@dataclass(frozen=True, eq=False)
class Core(Program):
    """A function of one word. A second output, where there is one, is a power of two's exponent."""

    @property
    def result(self) -> Operation:
        return self.outputs[0]

    @property
    def quotient(self) -> Operation | None:
        return self.outputs[1] if len(self.outputs) > 1 else None


class Graph:
    """Builds operations so that equal expressions are one object, and folds what is constant.

    Two pieces of C that differ only in names and in the order of statements thus read the same.
    """

    def __init__(self) -> None:
        self.place = ""
        self._known: dict[tuple[object, ...], Operation] = {}
        self._bare: dict[Operation, Operation] = {}

    def constant(self, value: int, width: int = 64) -> Operation:
        return self._intern("constant", (), value & (1 << width) - 1, width)

    def input(self, number: int, width: int = 64) -> Operation:
        return self._intern("input", (), number, width)

    def undefined(self, width: int) -> Operation:
        return self._intern("undefined", (), len(self._known), width)

    def barrier(self, a: Operation) -> Operation:
        """The same value, of which an optimiser knows nothing. Not even a constant is folded."""
        return self._intern("barrier", (a,), 0, a.width)

    def unfolded(self, op: str, *args: Operation, value: int = 0) -> Operation:
        """An operation that stays one, even if all of its operands are constants."""
        return self._intern(op, args, value, args[-1].width)

    def make(self, op: str, *args: Operation, value: int = 0, width: int = 0) -> Operation:
        """The width is that of the last operand, unless it is given."""
        width = width or args[-1].width
        for arg in args:
            if arg.op != "constant":
                simpler = self._simplified(op, args, value, width)
                return simpler or self._intern(op, args, value, width)
        folded = SEMANTICS[op](value, args[0].width, *[a.value for a in args])
        if op in FLOATS and is_nan(folded, width):  # whose bits depend on the machine
            return self._intern(op, args, value, width)
        return self.constant(folded, width)

    def test(self, op: str, a: Operation, b: Operation) -> Operation:
        return self.make(op, a, b, width=1)

    def inverse(self, a: Operation) -> Operation:
        return self.make("^", a, self.constant(-1, a.width))

    def resized(self, a: Operation, width: int, signed: bool = False) -> Operation:
        """As a C cast."""
        return self.make(
            "slice" if width <= a.width else "sext" if signed else "zext", a, width=width
        )

    def joined(self, parts: Iterable[Operation]) -> Operation:
        """The lowest part comes first."""
        whole, *rest = parts
        for part in rest:
            whole = self.make("concat", whole, part, width=whole.width + part.width)
        return whole

    def rewritten(
        self,
        roots: Iterable[Operation],
        replace: Mapping[Operation, Operation] | Callable[[Operation], Operation | None],
    ) -> tuple[Operation, ...]:
        """The roots, with other operations in place of some that they depend on."""
        roots, lookup = tuple(roots), replace if callable(replace) else replace.get
        new: dict[Operation, Operation] = {}
        for old in in_order(roots):
            args, self.place = tuple(map(new.__getitem__, old.args)), old.place
            new[old] = lookup(old) or self._remade(old, args)
        return tuple(new[root] for root in roots)

    def without_barriers(self, roots: Sequence[Operation]) -> tuple[Operation, ...]:
        for op in in_order(roots, self._bare):
            args, self.place = tuple(map(self._bare.__getitem__, op.args)), op.place
            self._bare[op] = args[0] if op.op == "barrier" else self._remade(op, args)
        return tuple(self._bare[root] for root in roots)

    def _remade(self, old: Operation, args: tuple[Operation, ...]) -> Operation:
        if args == old.args:
            return old
        if old.op in ("fadd", "fmul") and old.value:  # a compiler may contract it, or fold it
            return self.unfolded(old.op, *args, value=old.value)
        return self.make(old.op, *args, value=old.value, width=old.width)

    def adopted(self, program: Program, inputs: Iterable[Operation]) -> tuple[Operation, ...]:
        """The outputs of a program that was built elsewhere, as operations of this graph."""
        new = dict(zip(program.inputs, inputs, strict=True))
        for old in (each for each in program.operations if each not in new):
            args = [new[arg] for arg in old.args]
            if args:
                new[old] = self.make(old.op, *args, value=old.value, width=old.width)
            else:
                new[old] = self._intern(old.op, (), old.value, old.width)
        return tuple(new[output] for output in program.outputs)

    def _intern(self, op: str, args: tuple[Operation, ...], value: int, width: int) -> Operation:
        key = op, args, value, width
        if (found := self._known.get(key)) is None:
            found = self._known[key] = Operation(
                op, args, value=value, width=width, place=self.place
            )
        return found

    def _simplified(
        self, op: str, args: tuple[Operation, ...], value: int, width: int
    ) -> Operation | None:
        a = args[0]
        if op in ("+", "-", "*", "&", "|", "^"):
            neutral = {"*": 1, "&": (1 << width) - 1}.get(op, 0)
            for other, fixed in (args, args[::-1])[: 1 if op == "-" else 2]:
                if fixed.op == "constant" and fixed.value == neutral:
                    return other
                if fixed.op == "constant" and fixed.value == 0 and op in "*&":
                    return fixed
        elif op in ("<<", ">>", "sar") and value == 0:
            return a
        elif op == "select" and (a.op == "constant" or args[1] is args[2]):
            return args[1] if a.value else args[2]
        elif op == "lookup" and a.op == "constant":
            return args[min(1 + a.value, len(args) - 1)]
        elif op == "pick4" and args[1:3] == args[3:]:
            return self.make("pick2", *args[:3])
        elif op == "slice":
            return self._slice(a, value, width)
        elif op == "concat" and a.op == args[1].op == "slice" and a.args == args[1].args:
            adjacent = a.value + a.width == args[1].value
            return self.make("slice", *a.args, value=a.value, width=width) if adjacent else None
        return None

    def _slice(self, a: Operation, low: int, width: int) -> Operation | None:
        """Vectors are cut and joined all the time. This keeps their lanes apart."""
        if width == a.width:
            return a
        if a.op == "slice":
            return self.make("slice", *a.args, value=a.value + low, width=width)
        if a.op in ("concat", "zext", "sext") and low + width <= a.args[0].width:
            return self.make("slice", a.args[0], value=low, width=width)
        if a.op == "concat" and low >= a.args[0].width:
            return self.make("slice", a.args[1], value=low - a.args[0].width, width=width)
        if a.op == "concat":
            cut = a.args[0].width - low
            lower = self.make("slice", a.args[0], value=low, width=cut)
            return self.joined([lower, self.resized(a.args[1], width - cut)])
        for other, part in (a.args, a.args[::-1]) if a.op == "|" else ():
            if not part.possible_bits >> low & (1 << width) - 1:
                return self.make("slice", other, value=low, width=width)
        if a.op == "<<" and low >= a.value:
            return self.make("slice", *a.args, value=low - a.value, width=width)
        return None
