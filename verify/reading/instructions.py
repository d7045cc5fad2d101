"""LLVM's instructions, each turned once into a step that computes its result on symbols."""

import re
from collections.abc import Callable, Container
from functools import partial
from operator import itemgetter
from typing import Any, Protocol

from galactics.core.programs.program import Graph, Operation
from galactics.core.programs.semantics import signed
from galactics.verify.reading import floating
from galactics.verify.reading.intrinsics import check_intrinsic, wraps
from galactics.verify.reading.llvm import Instruction, Module, Type, Words
from galactics.verify.reading.memory import Memory
from galactics.verify.reading.pointers import (
    UNSET,
    Choice,
    Pointer,
    Value,
    moved,
    narrowed,
    targets,
    within_global,
)
from galactics.verify.reading.refusals import OTHER_FLOATS, OutOfReach, Unsupported

Registers = dict[Any, Value]
Step = Callable[[Registers], Value]

_BINARY = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
_SHIFTS = {"shl": "<<", "lshr": ">>", "ashr": "sar"}
_DIVISIONS = ("udiv", "sdiv", "urem", "srem")
_FLOATING = (*floating.ARITHMETIC, *floating.CONVERSIONS, "fneg", "fcmp", "frem")
_FAST_MATH = ("fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc")
# An instruction's flags promise that it loses nothing. A broken promise is undefined behaviour.
_FLAGS = dict.fromkeys(("add", "sub", "mul", "trunc"), ("nuw", "nsw")) | {
    **dict.fromkeys(("udiv", "sdiv", "lshr", "ashr"), ("exact",)),
    "getelementptr": ("nuw",),
}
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
# The marks of templates/c/declassify.j2 for x86-64 and AArch64. They have no effect.
_DECLASSIFICATIONS = (
    '"$(nopl 0x47414c43($0,$1)$|nop dword ptr [$0+$1+0x47414c43]$)"',
    '"eor xzr, $0, $1, ror #61"',
)
_POINTER = Type("ptr", 8, 8)
_OVERFLOW = "undefined behaviour: a signed overflow"


class Machine(Protocol):
    graph: Graph
    module: Module
    memory: Memory

    def hazard(self, condition: Operation, cause: str) -> None: ...
    def floats(self) -> floating.FloatingPoint: ...
    def leak(self, cause: str) -> None: ...
    def hidden(self, value: Value) -> Value: ...
    def combining(self, result: Operation) -> Operation: ...
    def symbol(self, name: str) -> Pointer: ...
    def invoke(self, callee: Value, args: list[Value], promise: str) -> Value: ...


class Decoder:
    """`addresses` are the registers that hold a pointer as a number. Where an object lies differs
    from run to run, so they may only be subtracted or compared."""

    def __init__(self, machine: Machine, addresses: Container[str | None] = ()) -> None:
        self.machine, self.g, self.memory = machine, machine.graph, machine.memory
        self._addresses = addresses

    def typed(self, words: Words) -> tuple[Type, Step]:
        """A type and an operand of it, and any comma after them."""
        kind = self.machine.module.type(words)
        operand = self.operand(words, kind)
        words.skip(",")
        return kind, operand

    def operand(self, words: Words, kind: Type) -> Step:
        if words.peek() in self._addresses:
            raise Unsupported("an address that is used as a number")
        if words.peek().startswith("%"):
            return itemgetter(words.take())
        if words.peek().startswith("@"):
            name = words.take()
            return lambda _: self.machine.symbol(name)
        if words.skip("getelementptr"):
            words.skip("nuw")
            return self._address(words.after("("), unsigned=False)
        value = self._constant(words, kind)
        return lambda _: value

    def _constant(self, words: Words, kind: Type) -> Value:
        word = words.take()
        if word in ("zeroinitializer", "undef", "poison", "null"):
            if kind.kind in ("struct", "array", "vector"):
                return tuple(self._constant(Words([word]), part) for _, part in kind.parts)
            if kind.kind == "ptr":
                return UNSET if word in ("undef", "poison") else Pointer(None)
            width = kind.width or 8 * kind.size
            return self.g.constant(0, width) if word[0] == "z" else self.g.undefined(width)
        if kind.kind == "int" and re.fullmatch(r"-?\d+|true|false", word):
            return self.g.constant(int({"true": "1", "false": "0"}.get(word, word)), kind.width)
        if word.startswith('c"'):
            pieces = re.findall(r"\\\\|\\..|.", word[2:-1])
            codes = (int(p[1:], 16) if len(p) == 3 else ord(p[0]) for p in pieces)
            return tuple(self.g.constant(code, 8) for code in codes)
        if kind.kind == "float":
            return floating.literal(self.g, word, kind.width)
        if word not in ("splat", "[", "<", "{"):
            raise Unsupported(f"the constant {word}")
        is_packed = word == "<" and kind.kind == "struct" and words.skip("{")
        closing = "}>" if is_packed else {"splat": ")", "[": "]", "{": "}", "<": ">"}[word]
        repeats = kind.count if word == "splat" and words.skip("(") else 1
        parts = tuple(self.typed(words)[1]({}) for _ in range(len(kind.parts) // repeats))
        words.expect(*closing)
        return parts * repeats

    def step(self, words: Words, instruction: Instruction) -> Step:
        memory, module, access = self.memory, self.machine.module, instruction.access
        hide = self.machine.hidden if access and access.volatile else lambda value: value
        op = words.take()
        flags = [flag for flag in _FLAGS.get(op, ()) if words.skip(flag)]
        if words.peek() in _FAST_MATH:
            raise OutOfReach("floating point that a compiler may rearrange")
        if op in _FLOATING:
            return self._floating(op, words)
        if op in (*_BINARY, *_SHIFTS, *_DIVISIONS, "icmp"):
            return self._binary(op, [] if instruction.checked else flags, words)
        match op:
            case "alloca" if access:
                kind = module.type(words)
                if words.peek():
                    raise OutOfReach("an array of variable length")
                return lambda _: memory.allocate(kind.size, align=access.align)
            case "load" if access:
                kind, (_, a) = module.type(words), self.typed(words.after(","))
                return lambda r: hide(memory.load(memory.checked(a(r), kind.size, access), kind))
            case "store" if access:
                (kind, a), (_, b) = self.typed(words), self.typed(words)
                return lambda r: memory.store(
                    memory.checked(b(r), kind.size, access), kind, hide(a(r))
                )
            case "getelementptr":
                return self._address(words, unsigned=bool(flags))
            case "zext" | "sext" | "trunc" | "bitcast" | "ptrtoint":
                (_, a), kind = self.typed(words), module.type(words.after("to"))
                if op == "ptrtoint" and kind.size == module.pointer_size:
                    return a
                if op != "ptrtoint":
                    return lambda r: self._cast(op, flags, a(r), kind)
            case "select":
                (_, c), (_, a), (_, b) = (self.typed(words) for _ in range(3))
                return lambda r: self._select(c(r), a(r), b(r))
            case "extractvalue":
                (_, a), index = self.typed(words), words.number()
                return lambda r: a(r)[index]
            case "insertvalue":
                (_, a), (_, b), index = self.typed(words), self.typed(words), words.number()
                return lambda r: _inserted(a(r), b(r), index)
            case "extractelement":
                (_, a), (_, b) = self.typed(words), self.typed(words)
                return lambda r: a(r)[_lane(b(r), len(a(r)))]
            case "insertelement":
                (_, a), (_, b), (_, c) = (self.typed(words) for _ in range(3))
                return lambda r: _inserted(a(r), b(r), _lane(c(r), len(a(r))))
            case "shufflevector":
                (_, a), (_, b), (_, c) = (self.typed(words) for _ in range(3))
                return lambda r: tuple((a(r) + b(r))[_lane(k, 2 * len(a(r)))] for k in c(r))
            case "call":
                return self._call(words, instruction.promise)
        raise Unsupported(f"the instruction {op}")

    def _floating(self, op: str, words: Words) -> Step:
        floats, module = self.machine.floats(), self.machine.module
        relation = words.take() if op == "fcmp" else ""
        if op == "frem" or relation not in ("", *floating.RELATIONS):
            raise OutOfReach(f"the instruction {op} {relation}".strip())
        kind, first = self.typed(words)
        operands = [first]
        _lane_width(kind)
        scalar: Callable[..., Operation] = floats.negated
        if op in floating.CONVERSIONS:
            width = _lane_width(module.type(words.after("to")))
            scalar = partial(floats.converted, op, width)
        elif op != "fneg":
            operands.append(self.operand(words, kind))
            scalar = partial(floats.compared if relation else floats.arithmetic, relation or op)
        if kind.kind == "vector":
            return lambda r: tuple(map(scalar, *(operand(r) for operand in operands)))
        return lambda r: scalar(*(operand(r) for operand in operands))

    def _binary(self, op: str, flags: list[str], words: Words) -> Step:
        scalar: Callable[[Value, Value], Operation] = partial(self._arithmetic, op, flags)
        if op == "icmp":
            if words.peek() not in _COMPARISONS:
                words.expect("a relation")
            scalar = partial(self._compare, words.take())
        kind = self.machine.module.type(words)
        left, right = words.peek(), words.rest()[-1]
        is_paired = right in self._addresses or (op, right) == ("icmp", "0")
        if op in ("sub", "icmp") and left in self._addresses and is_paired:
            words.expect(left, ",", right)
            scalar = self._difference if op == "sub" else scalar
            return lambda r: scalar(r[left], r.get(right, Pointer(None)))
        a, b = self.operand(words, kind), self.operand(words.after(","), kind)
        if kind.kind == "vector":
            return lambda r: tuple(map(scalar, a(r), b(r)))
        return lambda r: self.machine.combining(scalar(a(r), b(r)))

    def _arithmetic(self, op: str, flags: list[str], a: Operation, b: Operation) -> Operation:
        g, hazard, width = self.g, self.machine.hazard, a.width
        if op in _BINARY:
            for flag in flags:
                sign = _BINARY[op]
                lost = g.test(f"overflow{sign}", a, b) if flag == "nsw" else wraps(g, sign, a, b)
                hazard(lost, _OVERFLOW)
            return g.make(_BINARY[op], a, b)
        if op in _SHIFTS:
            if b.op == "constant" and b.value < width:
                result = g.make(_SHIFTS[op], a, value=b.value)
            else:
                too_far = g.inverse(g.test("<", b, g.constant(width, width)))
                hazard(too_far, "undefined behaviour: a shift past the width")
                result = g.make(op, a, b)
        else:
            if a.op != "constant" or b.op != "constant":
                self.machine.leak("divides with a secret")
            hazard(g.test("==", b, g.constant(0, width)), "undefined behaviour: a division by zero")
            if op[0] == "s":
                least = g.test("==", a, g.constant(1 << width - 1, width))
                hazard(g.make("&", least, g.test("==", b, g.constant(-1, width))), _OVERFLOW)
            result = g.make(f"{op[0]}div", a, b)
        if flags:
            self._require_equal(a, g.make("shl" if op in _SHIFTS else "*", result, b))
        return g.make("-", a, g.make("*", result, b)) if op.endswith("rem") else result

    def _require_equal(self, a: Operation, b: Operation) -> None:
        cause = "undefined behaviour: a result that should be exact, and is not"
        self.machine.hazard(self.g.inverse(self.g.test("==", a, b)), cause)

    def _compare(self, relation: str, a: Value, b: Value) -> Operation:
        test, order, negated = _COMPARISONS[relation]
        if not isinstance(a, Operation):
            a, b = self._offsets(a, b, may_be_null=test == "==")
        answer = self.g.test(test, *(a, b)[::order])
        return self.g.inverse(answer) if negated else answer

    def _difference(self, a: Value, b: Value) -> Operation:
        difference = self.g.make("-", *self._offsets(a, b, may_be_null=False))
        return self.g.resized(difference, 8 * self.machine.module.pointer_size)

    def _offsets(self, a: Value, b: Value, may_be_null: bool) -> tuple[Operation, Operation]:
        """Numbers that stand for two pointers into one object, or for a null one and another."""
        memory, g = self.memory, self.g
        objects = {*targets(a), *targets(b)}
        if not (may_be_null and Pointer(None) in (a, b)) and len(objects) > 1:
            raise Unsupported("a comparison of pointers into two objects")

        def offset(pointer: Pointer) -> Operation:
            if memory.is_dead(pointer) or pointer.target is None:
                return g.constant(pointer.target is not None)
            return g.make("+", memory.index(pointer, 1), g.constant(2**32))

        return memory.each(a, offset), memory.each(b, offset)

    def _cast(self, op: str, flags: list[str], a: Value, kind: Type) -> Value:
        g, lanes, width = self.g, a if isinstance(a, tuple) else (a,), _lane_width(kind)
        if isinstance(a, Operation) and a.width == 1 and not _is_one_bit(a):
            self.machine.leak("compares secrets, which some processors do by a branch")
        if op != "bitcast":
            whole, lanes = lanes, tuple(g.resized(lane, width, op == "sext") for lane in lanes)
            for flag in flags:
                for before, after in zip(whole, lanes, strict=True):
                    self._require_equal(before, g.resized(after, before.width, flag == "nsw"))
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
        self.machine.leak("branches on a secret")
        return self.memory.merged(condition, a, b)

    def _address(self, words: Words, unsigned: bool) -> Step:
        """The first index steps through an array of the type, and each other one into the type."""
        g, memory = self.g, self.memory
        outer, (_, base) = self.machine.module.type(words), self.typed(words.after(","))
        first, kind, path = self.typed(words)[1], outer, []
        while words.peek() and not words.skip(")"):
            index = self.typed(words)[1]
            path.append((kind, index))
            kind = kind.members[index({}).value if kind.kind == "struct" else 0][1]

        def stepped(pointer: Pointer, index: Operation, stride: int) -> Pointer:
            if index.op == "constant":
                moved_by: Pointer = moved(pointer, signed(index.value, index.width) * stride)
                return moved_by
            indices = (*pointer.indices, (g.resized(index, 64, signed=True), stride))
            return Pointer(pointer.target, pointer.offset, indices, pointer.bases, pointer.member)

        def address(registers: Registers, pointer: Pointer) -> Pointer:
            if (index := first(registers)).op != "constant" or index.value:
                pointer = stepped(within_global(pointer, outer), index, outer.size)
                if unsigned:
                    memory.hazard(
                        g.test("slt", index, g.constant(0, index.width)),
                        "a pointer that wraps around",
                    )
                if not memory.is_dead(pointer):
                    memory.check_inside(pointer, 0)
            if path and pointer.member:
                memory.check_inside(pointer, outer.size)
            for whole, operand in path:
                if whole.kind == "struct":
                    at, part = whole.members[operand(registers).value]
                    pointer = moved(pointer, at)
                    pointer = (
                        narrowed(pointer, part.size, whole.declared) if whole.declared else pointer
                    )
                else:
                    row = narrowed(pointer, whole.size)
                    pointer = stepped(row, operand(registers), whole.members[0][1].size)
            return pointer

        return lambda r: memory.each(base(r), partial(address, r))

    def _call(self, words: Words, promise: str) -> Step:
        returned = self.machine.module.type(words)
        if words.peek() == "(":
            raise Unsupported("a call with a variable number of arguments")
        name, callee, constraints = words.peek(), None, ""
        if words.skip("asm"):
            words.skip("sideeffect")
            code, constraints = words.take(), words.after(",").take()
            operands = "r,r" if code in _DECLASSIFICATIONS else "=[rx],0|[rg]?"
            is_inert = code == '""' or code in _DECLASSIFICATIONS
            if not (is_inert and re.fullmatch(rf'"({operands})(,?~\{{\w+\}})*"', constraints)):
                raise Unsupported("inline assembly")
        elif name.startswith("@llvm."):
            check_intrinsic(words.take().removeprefix("@llvm."))
        else:
            callee = self.operand(words, _POINTER)
        words.expect("(")
        args: list[Step] = []
        while not words.skip(")"):
            args.append(self.typed(words)[1])
        if constraints:
            return lambda r: self._barrier(constraints, *(a(r) for a in args[:1]))

        def call(r: Registers) -> Value:
            result = self.machine.invoke(
                callee(r) if callee else name, [a(r) for a in args], promise
            )
            if returned.kind != "void" and not fits(result, returned):
                raise Unsupported("a call of a function that is defined with another type")
            return result

        return call

    def _barrier(self, constraints: str, operand: Value = None) -> Value:
        """An empty statement hides from the optimiser its result, or the memory it is given."""
        if "=" in constraints:
            return self.machine.hidden(operand)
        if "memory" in constraints and isinstance(operand, Pointer) and operand.target:
            reached = [operand.target]
            for cells in (self.memory.objects.get(target, {}) for target in reached):
                for at, (value, size) in cells.items():
                    cells[at] = self.machine.hidden(value), size
                    if not isinstance(value, Operation):
                        reached += {*targets(value)} - {*reached}
        return None


def _lane_width(kind: Type) -> int:
    """That of a scalar, or of a vector's lanes. Other kinds of float are refused."""
    if not (width := (kind.members[0][1] if kind.members else kind).width):
        raise OutOfReach(OTHER_FLOATS)
    return width


def _is_one_bit(flag: Operation) -> bool:
    """Whether it is a constant, or only asks for the lowest bit of a word, as `w & 1 == 1` does."""
    if flag.op == "==" and flag.args[0].op == "&" and flag.args[1].op == "constant":
        return flag.args[0].args[1].possible_bits == 1
    return flag.op == "constant"


def fits(value: Value, kind: Type) -> bool:
    if isinstance(value, tuple):
        parts = [part for _, part in kind.parts]
        return len(value) == len(parts) and all(map(fits, value, parts))
    if isinstance(value, Operation):
        return value.width == kind.width
    return isinstance(value, Pointer | Choice) and kind.kind == "ptr"


def _lane(index: Operation, count: int) -> int:
    if index.op != "constant" or index.value >= count:
        raise OutOfReach("a vector's lane that is not fixed, or does not exist")
    return index.value


def _inserted(parts: tuple[Value, ...], value: Value, index: int) -> tuple[Value, ...]:
    return (*parts[:index], value, *parts[index + 1 :])
