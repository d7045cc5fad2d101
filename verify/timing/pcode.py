"""Instructions as p-code, and what its arithmetic does to bytes that may not be known."""

import re
from collections.abc import Callable
from functools import reduce
from operator import or_, xor

import pypcode

from galactics.core.programs.semantics import signed
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.timing.architectures import Architecture
from galactics.verify.timing.errata import corrected, crashes_decoder
from galactics.verify.timing.image import Image
from galactics.verify.timing.instruction import Instruction, Node, Step
from galactics.verify.timing.state import IMAGE, PUBLIC, STACK, Bytes, Layout, known, value_of

_NAMES = {getattr(pypcode.OpCode, name): name for name in dir(pypcode.OpCode) if name.isupper()}
# On x86-64 its opcode lies among those that do nothing, and is decoded as one of them.
_PREFETCH = re.compile(rb"[\x26\x2e\x36\x3e\x40-\x4f\x64-\x67\xf2\xf3]*\x0f[\x0d\x18\x1c]")
_UNDECODED = (
    pypcode.BadDataError,
    pypcode.UnimplError,
    pypcode.LowlevelError,
    ValueError,
    IndexError,
)
_LONGEST = 32  # bytes that the decoder may look at


class Decoder:
    def __init__(self, image: Image) -> None:
        self._image, self._known = image, dict[int, Instruction]()
        self._context = _context(image.architecture)
        self.registers = {name: _node(each) for name, each in self._context.registers.items()}

    def at(self, address: int) -> Instruction:
        if address not in self._known:
            self._known[address] = self._decode(address)
        return self._known[address]

    def _decode(self, address: int) -> Instruction:
        if not (code := self._image.fixed(address, _LONGEST)):
            raise Unsupported("a jump to somewhere that is not code")
        unknown = Unsupported(f"an instruction whose meaning is not known, {code[:4].hex()}")
        if crashes_decoder(self._image.architecture.name, code):
            raise unknown
        try:
            (text,) = self._context.disassemble(code, address, max_instructions=1).instructions
            ops = self._context.translate(code, address, max_instructions=1).ops
        except _UNDECODED:
            raise unknown from None
        steps = []
        for op in ops[1:]:
            kind, output = _NAMES[op.opcode], _node(op.output) if op.output else None
            name = op.inputs[0].getUserDefinedOpName() if kind == "CALLOTHER" else ""
            inputs = op.inputs[kind in ("CALLOTHER", "LOAD", "STORE") :]
            if kind in ("LOAD", "STORE") and op.inputs[0].getSpaceFromConst().name != "ram":
                raise Unsupported(f"{text.mnem}, which indexes the registers")
            steps.append(Step(kind, output, tuple(map(_node, inputs)), name))
        sources = self._named(re.sub(r"\[.*?\]", "", text.body.partition(",")[2]))
        addressing = self._named(" ".join(re.findall(r"\[.*?\]", text.body)))
        mnemonic = "prefetch" if text.mnem == "NOP" and _PREFETCH.match(code) else text.mnem.lower()
        end, shown = address + text.length, f"{mnemonic} {text.body}".strip().lower()
        if re.match(r"blx\S* 0x", shown):  # Ghidra now takes all past its target for ARM code
            self._context = _context(self._image.architecture)
        found = Instruction(address, end, mnemonic, shown, tuple(steps), sources, addressing)
        return corrected(self._image.architecture.name, found, self.registers)

    def _named(self, text: str) -> tuple[Node, ...]:
        names = re.findall(r"\w+", text)
        return tuple(self.registers[name] for name in names if name in self.registers)


def _context(architecture: Architecture) -> pypcode.Context:
    context = pypcode.Context(architecture.language)
    if architecture.thumb:
        context.setVariableDefault("TMode", 1)
    return context


def _node(varnode: pypcode.Varnode) -> Node:
    return Node(varnode.space.name, varnode.offset, varnode.size)


def _overflows(total: int, width: int) -> int:
    return signed(total % 2**width, width) != total


# Each takes the width of its first operand in bits.
_EXACT: dict[str, Callable[..., int]] = {
    "INT_ADD": lambda w, a, b: a + b,
    "INT_SUB": lambda w, a, b: a - b,
    "INT_MULT": lambda w, a, b: a * b,
    "INT_DIV": lambda w, a, b: a // b,
    "INT_REM": lambda w, a, b: a % b,
    "INT_LEFT": lambda w, a, n: a << min(n, w),
    "INT_RIGHT": lambda w, a, n: a >> min(n, w),
    "INT_SRIGHT": lambda w, a, n: signed(a, w) >> min(n, w),
    "INT_SEXT": lambda w, a: signed(a, w),
    "INT_2COMP": lambda w, a: -a,
    "INT_NEGATE": lambda w, a: ~a,
    "BOOL_NEGATE": lambda w, a: a ^ 1,
    "INT_EQUAL": lambda w, a, b: a == b,
    "INT_NOTEQUAL": lambda w, a, b: a != b,
    "INT_LESS": lambda w, a, b: a < b,
    "INT_LESSEQUAL": lambda w, a, b: a <= b,
    "INT_SLESS": lambda w, a, b: signed(a, w) < signed(b, w),
    "INT_SLESSEQUAL": lambda w, a, b: signed(a, w) <= signed(b, w),
    "INT_CARRY": lambda w, a, b: a + b >> w,
    "INT_SCARRY": lambda w, a, b: _overflows(signed(a, w) + signed(b, w), w),
    "INT_SBORROW": lambda w, a, b: _overflows(signed(a, w) - signed(b, w), w),
    "POPCOUNT": lambda w, a: a.bit_count(),
    "LZCOUNT": lambda w, a: w - a.bit_length(),
}
# The operation on bytes, and the byte that settles its result whatever the other is.
_BYTEWISE: dict[str, tuple[Callable[[int, int], int], int]] = {
    **dict.fromkeys(("INT_AND", "BOOL_AND"), (int.__and__, 0)),
    **dict.fromkeys(("INT_XOR", "BOOL_XOR"), (int.__xor__, -1)),
    **{"INT_OR": (int.__or__, 255), "BOOL_OR": (int.__or__, 1)},
}
# These give zero when both operands are one register, which is how compilers clear it.
_CANCELLING = ("INT_XOR", "INT_SUB", "INT_LESS", "INT_SLESS", "INT_SBORROW", "INT_NOTEQUAL")
_DISGUISING = {*_EXACT, "INT_XOR", "INT_OR"}


def compute(layout: Layout, step: Step, size: int, values: list[Bytes]) -> Bytes:
    """A known value shows what it points into only by its fourth byte. The distance from a table
    to the stack has lost that byte, and may yet be added to a pointer, so it is given up as a value
    and keeps its flags. The distance between two places in one region points nowhere."""
    result = _result(layout, step, size, values)
    if size < 4 or step.op not in _DISGUISING or max(result) >= PUBLIC:
        return result
    regions = reduce(xor if step.op in _CANCELLING else or_, map(layout.flags, values))
    lost = regions & (STACK | IMAGE) & ~layout.flags(result)
    return [layout.flags(*values)] * size if lost else result


def _result(layout: Layout, step: Step, size: int, values: list[Bytes]) -> Bytes:
    op, a = step.op, values[0]
    if op in ("COPY", "INT_ZEXT"):
        return a[:size] + [0] * (size - len(a))
    if op == "SUBPIECE":
        return (a[step.inputs[1].offset :] + [0] * size)[:size]
    if op == "PIECE":
        return values[1] + a
    if op in _CANCELLING and step.inputs[0] == step.inputs[1]:
        return [0] * size
    if op in _BYTEWISE:
        function, settles = _BYTEWISE[op]
        pairs = list(zip(*values, strict=True))
        flags = layout.flags(*values) if max(map(max, values)) >= PUBLIC else 0
        return [
            settles if settles in pair else flags if max(pair) >= PUBLIC else function(*pair)
            for pair in pairs
        ]
    numbers = [value_of(each) for each in values]
    by_zero = op in ("INT_DIV", "INT_REM") and numbers[1] == 0  # processors differ on that
    if op in _EXACT and None not in numbers and not by_zero:
        return known(_EXACT[op](8 * len(a), *numbers), size)
    if op == "INT_MULT" and 0 in numbers:
        return [0] * size
    return [layout.flags(*values)] * size
