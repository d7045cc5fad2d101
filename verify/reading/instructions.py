"""LLVM's instructions, each turned once into a step that computes its result on symbols."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from galactics.core.programs.program import Graph, Operation
from galactics.core.programs.semantics import signed
from galactics.verify.reading.llvm import Access, Module, Type, Words
from galactics.verify.reading.memory import Memory, Pointer, Value, moved
from galactics.verify.reading.refusals import Unsupported

Registers = dict[Any, Value]
Step = Callable[[Registers], Value]

_BINARY = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
_SHIFTS = {"shl": "<<", "lshr": ">>", "ashr": "sar"}
# The test, whether its operands are swapped, and whether its answer is.
_COMPARISONS = {"eq": ("==", 1, False), "ne": ("==", 1, True)} | {
    sign + relation: (test, order, negated)
    for sign, test in (("u", "<"), ("s", "slt"))
    for relation, order, negated in (
        ("lt", 1, False),
        ("gt", -1, False),
        ("ge", 1, True),
        ("le", -1, True),
    )
}


class Machine(Protocol):
    graph: Graph
    module: Module
    memory: Memory

    def hazard(self, condition: Operation, cause: str) -> None: ...
    def symbol(self, name: str) -> Pointer: ...
    def invoke(self, callee: Value, args: list[Value]) -> Value: ...


class Decoder:
    def __init__(self, machine: Machine) -> None:
        self.machine, self.g, self.memory = machine, machine.graph, machine.memory

    def typed(self, words: Words) -> tuple[Type, Step]:
        """A type and an operand of it, and any comma after them."""
        kind = self.machine.module.type(words)
        operand = self.operand(words, kind)
        words.skip(",")
        return kind, operand

    def operand(self, words: Words, kind: Type) -> Step:
        if words.peek().startswith("%"):
            name = words.take()
            return lambda registers: registers[name]
        if words.peek().startswith("@"):
            name = words.take()
            return lambda _: self.machine.symbol(name)
        if words.skip("getelementptr"):
            words.take()
            return self._address(words)
        value = self._constant(words, kind)
        return lambda _: value

    def _constant(self, words: Words, kind: Type) -> Value:
        word = words.take()
        if word in ("zeroinitializer", "undef", "poison", "null"):
            if kind.members:
                return tuple(self._constant(Words([word]), part) for _, part in kind.parts)
            if kind.kind == "ptr":
                return Pointer(None)
            width = kind.width or 8 * kind.size
            return self.g.constant(0, width) if word[0] == "z" else self.g.undefined(width)
        if kind.kind == "int" and re.fullmatch(r"-?\d+|true|false", word):
            return self.g.constant(int({"true": "1", "false": "0"}.get(word, word)), kind.width)
        if word.startswith('c"'):
            pieces = re.findall(r"\\\\|\\..|.", word[2:-1])
            codes = (int(p[1:], 16) if len(p) == 3 else ord(p[0]) for p in pieces)
            return tuple(self.g.constant(code, 8) for code in codes)
        if word not in ("splat", "[", "<", "{"):
            raise Unsupported("floating point" if kind.kind == "float" else f"the constant {word}")
        brackets = 1 + words.skip("{") if word == "<" and kind.kind == "struct" else 1
        repeats = kind.count if word == "splat" and words.take() else 1
        parts = tuple(self.typed(words)[1]({}) for _ in range(len(kind.parts) // repeats))
        for _ in range(brackets):
            words.take()
        return parts * repeats

    def step(self, words: Words, access: Access | None) -> Step:
        memory, module, op = self.memory, self.machine.module, words.take()
        if op in (*_BINARY, *_SHIFTS, "udiv", "sdiv", "urem", "srem", "icmp"):
            detail = words.take() if op == "icmp" or words.peek() == "nsw" else ""
            kind, a = self.typed(words)
            b = self.operand(words, kind)
            scalar = partial(self._compare if op == "icmp" else self._arithmetic, op, detail)
            if kind.kind == "vector":
                return lambda r: tuple(map(scalar, a(r), b(r)))
            return lambda r: scalar(a(r), b(r))
        match op:
            case "alloca" if access:
                kind = module.type(words)
                if words.peek():
                    raise Unsupported("an array of variable length")
                return lambda _: memory.allocate(kind.size, align=access.align)
            case "load" if access:
                kind, _, (_, a) = module.type(words), words.take(), self.typed(words)
                return lambda r: memory.load(memory.checked(a(r), kind.size, access), kind)
            case "store" if access:
                (kind, a), (_, b) = self.typed(words), self.typed(words)
                return lambda r: memory.store(memory.checked(b(r), kind.size, access), kind, a(r))
            case "getelementptr":
                return self._address(words)
            case "zext" | "sext" | "trunc" | "bitcast":
                words.skip("nsw")
                (_, a), _, kind = self.typed(words), words.take(), module.type(words)
                return lambda r: self._cast(op, a(r), kind)
            case "select":
                (_, c), (_, a), (_, b) = (self.typed(words) for _ in range(3))
                return lambda r: self._select(c(r), a(r), b(r))
            case "extractvalue":
                (_, a), index = self.typed(words), int(words.take())
                return lambda r: a(r)[index]
            case "extractelement":
                (_, a), (_, b) = self.typed(words), self.typed(words)
                return lambda r: a(r)[_lane(b(r), len(a(r)))]
            case "insertelement":
                (_, a), (_, b), (_, c) = (self.typed(words) for _ in range(3))
                return lambda r: _inserted(a(r), b(r), c(r))
            case "shufflevector":
                (_, a), (_, b), (_, c) = (self.typed(words) for _ in range(3))
                return lambda r: tuple((a(r) + b(r))[_lane(k, 2 * len(a(r)))] for k in c(r))
            case "call":
                return self._call(words)
        floating = op[0] == "f" or op.endswith("fp")
        raise Unsupported("floating point" if floating else f"the instruction {op}")

    def _arithmetic(self, op: str, flag: str, a: Operation, b: Operation) -> Operation:
        g, hazard, width = self.g, self.machine.hazard, a.width
        if op in _BINARY:
            if flag:
                hazard(
                    g.test(f"overflow{_BINARY[op]}", a, b), "undefined behaviour: a signed overflow"
                )
            return g.make(_BINARY[op], a, b)
        if op in _SHIFTS:
            if b.op == "constant" and b.value < width:
                return g.make(_SHIFTS[op], a, value=b.value)
            too_far = g.inverse(g.test("<", b, g.constant(width, width)))
            hazard(too_far, "undefined behaviour: a shift past the width")
            return g.make(op, a, b)
        hazard(g.test("==", b, g.constant(0, width)), "undefined behaviour: a division by zero")
        if op[0] == "s":
            ends = (
                g.test("==", a, g.constant(1 << width - 1, width)),
                g.test("==", b, g.constant(-1, width)),
            )
            hazard(g.make("&", *ends), "undefined behaviour: a signed overflow")
        quotient = g.make(f"{op[0]}div", a, b)
        return quotient if op.endswith("div") else g.make("-", a, g.make("*", quotient, b))

    def _compare(self, _: str, relation: str, a: Value, b: Value) -> Operation:
        test, order, negated = _COMPARISONS[relation]
        if not (isinstance(a, Operation) and isinstance(b, Operation)):
            fixed = all(isinstance(p, Pointer) and not p.indices for p in (a, b))
            if not fixed or (a.target is not b.target and a.target and b.target):
                raise Unsupported("a comparison of pointers")
            a, b = (self.g.constant(p.offset + 2**32 if p.target else 0) for p in (a, b))
        answer = self.g.test(test, *(a, b)[::order])
        return self.g.inverse(answer) if negated else answer

    def _cast(self, op: str, a: Value, kind: Type) -> Value:
        g, lanes = self.g, a if isinstance(a, tuple) else (a,)
        if not (width := (kind.members[0][1] if kind.members else kind).width):
            raise Unsupported("floating point")
        if op != "bitcast":
            lanes = tuple(g.resized(lane, width, op == "sext") for lane in lanes)
        elif (ratio := width // lanes[0].width) >= 1:
            lanes = tuple(g.joined(lanes[k : k + ratio]) for k in range(0, len(lanes), ratio))
        else:
            starts = range(0, lanes[0].width, width)
            lanes = tuple(g.make("slice", x, value=k, width=width) for x in lanes for k in starts)
        return lanes if kind.members else lanes[0]

    def _select(self, condition: Value, a: Value, b: Value) -> Value:
        if isinstance(condition, tuple):
            return tuple(map(self._select, condition, a, b))
        if condition.op == "constant":
            return a if condition.value else b
        return self.memory.merged(condition, a, b)

    def _address(self, words: Words) -> Step:
        kind, _, (_, base) = self.machine.module.type(words), words.take(), self.typed(words)
        offset, indices = 0, [(self.typed(words)[1], kind.size)]
        while words.peek() and not words.skip(")"):
            index = self.typed(words)[1]
            at, kind = kind.members[index({}).value if (field := kind.kind == "struct") else 0]
            offset, indices = offset + at, indices + [(index, kind.size)] * (not field)

        def address(registers: Registers) -> Pointer:
            pointer = moved(base(registers), offset)
            total, symbolic = pointer.offset, pointer.indices
            for operand, stride in indices:
                if (index := operand(registers)).op == "constant":
                    total += signed(index.value, index.width) * stride
                else:
                    symbolic += ((self.g.resized(index, 64, signed=True), stride),)
            return Pointer(pointer.target, total, symbolic, pointer.bases)

        return address

    def _call(self, words: Words) -> Step:
        returned = self.machine.module.type(words)
        if words.peek() == "(":
            raise Unsupported("a call with a variable number of arguments")
        constraints = None
        if words.skip("asm"):
            words.skip("sideeffect")
            code, _, constraints = words.take(), words.take(), words.take()
            # An empty statement only hides its operand from the optimiser.
            if code != '""' or not re.fullmatch(r'"(=[rx],0|[rg]?)(,?~\{\w+\})*"', constraints):
                raise Unsupported("inline assembly")
        name = words.peek()
        callee = None if constraints or name.startswith("@llvm.") else self.operand(words, _POINTER)
        words.skip(name if name != "(" else "")
        words.take()
        args: list[Step] = []
        while not words.skip(")"):
            kind = self.machine.module.type(words)
            args.append(self.operand(words, kind))
            words.skip(",")
        if constraints:
            return args[0] if "=" in constraints else lambda _: None

        def call(r: Registers) -> Value:
            result = self.machine.invoke(callee(r) if callee else name, [a(r) for a in args])
            if returned.kind != "void" and not fits(result, returned):
                raise Unsupported("a call of a function that is defined with another type")
            return result

        return call


_POINTER = Type("ptr", 8, 8)


def fits(value: Value, kind: Type) -> bool:
    if isinstance(value, tuple):
        parts = [part for _, part in kind.parts]
        return len(value) == len(parts) and all(map(fits, value, parts))
    if isinstance(value, Operation):
        return value.width == kind.width
    return value is not None and kind.kind == "ptr"


def _lane(index: Operation, count: int) -> int:
    if index.op != "constant" or index.value >= count:
        raise Unsupported("a vector's lane that is not fixed, or does not exist")
    return index.value


def _inserted(lanes: tuple[Value, ...], value: Value, index: Operation) -> tuple[Value, ...]:
    k = _lane(index, len(lanes))
    return (*lanes[:k], value, *lanes[k + 1 :])
