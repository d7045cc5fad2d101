"""A run of instructions as expressions over the registers that it begins with, and its effects.

Each byte of a register is traced to a byte of an expression, or to a constant. So moves, shuffles
and extensions cost nothing when the code is interpreted, and flags that nobody reads are dropped.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby

from galactics.verify.reading.refusals import Unsupported
from galactics.verify.timing.arithmetic import Arithmetic
from galactics.verify.timing.instruction import JUMPS, Instruction, Node, Step
from galactics.verify.timing.registers import Slots

# The method of `Arithmetic` for each operation. It takes the operands and the first one's width.
_METHODS = {
    "INT_ADD": "add",
    "INT_SUB": "subtract",
    "INT_MULT": "multiply",
    "INT_DIV": "divide",
    "INT_REM": "remainder",
    "INT_SDIV": "signed_divide",
    "INT_SREM": "signed_remainder",
    "INT_LEFT": "left",
    "INT_RIGHT": "right",
    "INT_SRIGHT": "signed_right",
    "INT_AND": "both",
    "INT_OR": "any_of",
    "INT_XOR": "one_of",
    "BOOL_AND": "both",
    "BOOL_OR": "flag_or",
    "BOOL_XOR": "one_of",
    "INT_EQUAL": "equal",
    "INT_LESS": "less",
    "INT_SLESS": "signed_less",
    "INT_CARRY": "carries",
    "INT_SCARRY": "sum_overflows",
    "INT_SBORROW": "overflows",
    "POPCOUNT": "ones",
    "LZCOUNT": "leading_zeros",
}
# These are the negations of others, and the last two have their operands swapped.
_NEGATIONS = {
    "INT_NOTEQUAL": "INT_EQUAL",
    "INT_LESSEQUAL": "INT_LESS",
    "INT_SLESSEQUAL": "INT_SLESS",
}
# These give zero when both operands are one register, which is how compilers clear it.
_CANCELLING = ("INT_XOR", "INT_SUB", "INT_LESS", "INT_SLESS", "INT_SBORROW", "INT_NOTEQUAL")
_BITWISE = ("INT_AND", "INT_OR", "INT_XOR")
_SUFFIXES = ("eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le")
_SUFFIX = re.compile(rf"\.({'|'.join(_SUFFIXES)})\b")
_serial = count()


class Expression:
    """A call of the interpreter's method `op`. Its `operands` are expressions and constants.
    `needs` is the mask of the slots on which it depends. A "blend" stands for any bytes that were
    mixed from its operands, and so two uses of one are not the same value."""

    __slots__ = ("cells", "needs", "number", "op", "operands", "size")

    def __init__(self, op: str, operands: Sequence["Operand"], size: int, needs: int = 0) -> None:
        self.op, self.operands, self.size, self.number = op, tuple(operands), size, next(_serial)
        for each in operands:
            if isinstance(each, Expression):
                needs |= each.needs
        self.needs: int = needs
        self.cells: list[Cell] = [(self, k) for k in range(size)]


Operand = Expression | int | str
Cell = int | tuple[Expression, int]
Paths = frozenset[frozenset[tuple[Operand, bool]]]
"""When a step is reached: on any of these paths, each a set of bits with their values."""
_ALWAYS: Paths = frozenset([frozenset()])


@dataclass
class Exit:
    """If `bit` is set, the code leaves for `target` with these slots written."""

    bit: Operand
    kind: str
    at: int
    target: int
    outputs: dict[int, Operand]
    number: int = field(default_factory=lambda: next(_serial))


@dataclass
class Lifted:
    """`target` is that of the last jump. On Arm, `mode` is zero if that leaves Thumb."""

    effects: list[Expression]
    exits: list[Exit]
    outputs: dict[int, Operand]
    target: Operand | None
    mode: Operand


class Lifter:
    def __init__(self, slots: Slots, numbers: Arithmetic, preserved: Iterable[int]) -> None:
        self._slots, self._numbers, self._preserved = slots, numbers, set(preserved)

    def lift(self, instructions: Sequence[Instruction]) -> Lifted:
        self._spaces: dict[str, dict[int, Cell]] = {"register": {}, "unique": {}}
        self._written: set[Node] = set()
        self._values: dict[tuple[Cell, ...], Operand] = {}
        self._blends: dict[frozenset[Expression], Expression] = {}
        self._conditions: dict[object, tuple[Operand, int]] = {}
        self._effects: list[Expression] = []
        self._exits: list[Exit] = []
        self._target: Operand | None = None
        for instruction in instructions:
            self._instruction(instruction)
        switch, mode = self._slots.named.get("ISAModeSwitch"), 1
        if switch and any(step.output == switch for step in instructions[-1].steps):
            return Lifted(
                self._effects, self._exits, self._outputs(), self._target, self._get(switch)
            )
        return Lifted(self._effects, self._exits, self._outputs(), self._target, mode)

    def _outputs(self) -> dict[int, Operand]:
        slots = self._slots
        written = {slots.holding(n.offset + k) for n in self._written for k in range(n.size)}
        found = {}
        for slot in sorted(written):
            slots.bit(slot)
            found[slot] = self._value(self._read(Node("register", slot, slots.sizes[slot])), False)
        return found

    def _instruction(self, instruction: Instruction) -> None:
        self._at, steps = instruction.address, instruction.steps
        transfer = instruction.transfer
        self._is_jump = transfer is not None and transfer.op in ("BRANCHIND", "CALLIND", "RETURN")
        self._is_atomic = instruction.mnemonic.startswith("cmpxchg")
        self._spaces["unique"] = {}
        vectors = self._slots.vector_bytes
        nodes = (node for step in steps for node in (*step.inputs, step.output) if node)
        self._has_vectors = any(n.space == "register" and n.offset in vectors for n in nodes)
        self._has_vectors &= "gather" not in instruction.mnemonic  # whose lanes are addresses
        self._lanes: set[int] = set()  # the temporaries' bytes that hold a vector's data
        self._paths = _ALWAYS
        arriving: dict[int, Paths] = {}
        guards = instruction.guards
        for k, step in enumerate(steps):
            if k in arriving:
                self._paths = _merged(self._paths | arriving[k])
            if not self._paths:
                continue
            if step.op not in JUMPS:
                self._step(step)
                continue
            bit = self._get(step.inputs[1]) if step.op == "CBRANCH" else 1
            if k in guards or step is instruction.transfer:
                self._leave(instruction, step, bit, k in guards)
                continue
            bit, skips = self._condition(instruction, bit)
            taken = self._with(bit, skips)
            if step.is_inner_jump:
                arriving[k + step.distance] = arriving.get(k + step.distance, frozenset()) | taken
            self._paths = self._with(bit, not skips)

    def _condition(self, instruction: Instruction, bit: Operand) -> tuple[Operand, bool]:
        """The instructions of an IT block share one bit, so that a then and an else are seen as
        such."""
        suffix = _SUFFIX.search(instruction.mnemonic)
        if suffix is None or self._paths != _ALWAYS or "ISAModeSwitch" not in self._slots.named:
            return bit, True
        pair, is_second = divmod(_SUFFIXES.index(suffix[1]), 2)
        flags = (self._read(self._slots.named[name])[0] for name in ("NG", "ZR", "CY", "OV"))
        first, was_second = self._conditions.setdefault((pair, *flags), (bit, is_second))
        return first, was_second == is_second

    def _known(self, cells: list[Cell], agrees: bool = True) -> list[Cell]:
        """A selection by the bit under which this step runs, as it is if the step runs or if
        not."""
        first = cells[0]
        if len(self._paths) == 1 and isinstance(first, tuple) and first[0].op == "select":
            (path,), (bit, a, b, _) = self._paths, first[0].operands
            if len(path) == 1 and first[0].cells == cells:
                ((own, value),) = path
                if bit is own:
                    return _cells(a if value == agrees else b, len(cells))
        return cells

    def _leave(self, instruction: Instruction, step: Step, bit: Operand, is_guard: bool) -> None:
        if self._paths != _ALWAYS:
            raise Unsupported(f"an instruction whose effect is not modelled, {instruction.text}")
        node = step.inputs[0]
        if step.op == "CBRANCH":
            kind = "address" if is_guard and instruction.transfer is None else "branch"
            self._exits.append(Exit(bit, kind, self._at, node.offset, self._outputs()))
        else:
            self._target = node.offset if step.op in ("BRANCH", "CALL") else self._get(node)

    def _with(self, bit: Operand, value: bool) -> Paths:
        if isinstance(bit, int):
            return self._paths if bool(bit) == value else frozenset()
        return frozenset(path | {(bit, value)} for path in self._paths)

    def _reached(self) -> Operand:
        found: Operand = 0
        for path in self._paths:
            both: Operand = 1
            for bit, value in sorted(path, key=lambda entry: getattr(entry[0], "number", 0)):
                term = bit if value else self._apply("negated", (bit,), 1)
                both = term if both == 1 else self._apply("both", (both, term, 8), 1)
            found = both if found == 0 else self._apply("flag_or", (found, both, 8), 1)
        return found

    def _read(self, node: Node) -> list[Cell]:
        space, offset, size = node
        if space == "const":
            return list((offset % 256**size).to_bytes(size, "little"))
        if space == "ram":
            return self._load(offset, size)
        cells = self._spaces[space]
        try:
            return [cells[at] for at in range(offset, offset + size)]
        except KeyError:
            for at in range(offset, offset + size):
                if at not in cells:
                    self._first_read(space, at)
            return self._read(node)

    def _first_read(self, space: str, offset: int) -> None:
        cells = self._spaces[space]
        if space == "unique":
            cells[offset] = Expression("unset", (), 1).cells[0]
            return
        slot = self._slots.holding(offset)
        value = Expression("input", (slot,), self._slots.sizes[slot], self._slots.bit(slot))
        for k, cell in enumerate(value.cells):
            cells.setdefault(slot + k, cell)

    def _get(self, node: Node) -> Operand:
        return self._value(self._read(node))

    def _write(self, node: Node, cells: list[Cell], is_data: bool = False) -> None:
        space, offset, size = node
        if space == "ram":
            self._store(offset, cells)
            return
        is_set = space == "register" or offset in self._spaces[space]
        if self._paths != _ALWAYS and is_set:
            before = self._known(self._read(node), agrees=False)
            literals = [literal for path in self._paths for literal in path]
            bit, value = literals[0] if len(literals) == 1 else (self._reached(), True)
            cells = self._selected(bit, *((cells, before) if value else (before, cells)), is_data)
        if space == "register":
            cells = self._kept_whole(cells)
            self._written.add(node)
            if offset not in self._slots.vector_bytes and self._has_vectors and size <= 8:
                cells = _cells(self._value(cells), size)
        elif is_data:
            self._lanes.update(range(offset, offset + size))
        else:
            self._lanes.difference_update(range(offset, offset + size))
        self._spaces[space].update(zip(range(offset, offset + size), cells, strict=True))

    def _kept_whole(self, cells: list[Cell]) -> list[Cell]:
        """The bytes of an address that moves are no constants."""
        if len(cells) in (4, 8) and all(isinstance(cell, int) for cell in cells):
            value = self._value(cells)
            if isinstance(value, int) and self._numbers.layout.placing.moves(value):
                return Expression("add", (value, 0, 8 * len(cells)), len(cells)).cells
        return cells

    def _selected(self, bit: Operand, a: list[Cell], b: list[Cell], is_data: bool) -> list[Cell]:
        if isinstance(bit, int):
            return a if bit else b
        if is_data or len(a) > 8:
            return self._blend([*_cells(bit, 1), *a, *b], len(a))
        operands = bit, self._value(a), self._value(b), 8 * len(a)
        return Expression("select", operands, len(a)).cells

    def _value(self, cells: list[Cell], is_own: bool = True) -> Operand:
        """With `is_own`, a blend is made into a value that nothing else shares."""
        first, size = cells[0], len(cells)
        if isinstance(first, tuple) and first[0].op != "blend" and first[0].cells == cells:
            return first[0]
        key = tuple(cells)
        if key in self._values:
            return self._values[key]
        runs = [list(run) for _, run in groupby(enumerate(cells), key=_run_of)]
        pieces = [[cell for _, cell in run] for run in runs]
        if len(pieces) == 1 and isinstance(first, int):
            return int.from_bytes(bytes(cell for cell in cells if isinstance(cell, int)), "little")
        blends = [
            each[0] for each, *_ in pieces if isinstance(each, tuple) and each[0].op == "blend"
        ]
        is_extended = len(pieces) == 2 and not any(pieces[1])
        if len(pieces) > 3 or (blends and not is_extended):
            blend = self._blend(cells, 1)[0]
            assert isinstance(blend, tuple)
            found = Expression("mix", (8 * size, *blend[0].operands), size)
            if is_own:
                return found
            return self._values.setdefault((blend, size), found)
        if is_extended:
            found = Expression(
                "widen", (self._value(pieces[0], is_own), 8 * len(pieces[0]), 8 * size), size
            )
        elif len(pieces) > 1:
            found = Expression(
                "joined", [x for each in pieces for x in (self._value(each), len(each))], size
            )
        else:
            assert isinstance(first, tuple)
            found = Expression("piece", (first[0], 8 * first[0].size, 8 * first[1], 8 * size), size)
        if not blends:
            self._values[key] = found
        return found

    def _blend(self, cells: Iterable[Cell], size: int) -> list[Cell]:
        sources: set[Expression] = set()
        for each in {cell[0] for cell in cells if isinstance(cell, tuple)}:
            if each.op == "blend":
                sources.update(x for x in each.operands if isinstance(x, Expression))
            else:
                sources.add(each)
        key = frozenset(sources)
        if key not in self._blends:
            ordered = sorted(key, key=lambda each: each.number)
            if len(ordered) > 8:  # Long lists would be gone through again and again.
                ordered = [Expression("mix", (64, *ordered), 8)]
            self._blends[key] = Expression("blend", ordered, 1)
        return self._blends[key].cells * size

    def _apply(self, op: str, operands: Sequence[Operand], size: int) -> Operand:
        if all(isinstance(each, int) for each in operands):
            found = getattr(self._numbers, op)(*operands)
            if isinstance(found, int):
                return found & (1 << 8 * size) - 1
        return Expression(op, operands, size)

    def _effect(self, op: str, operands: Sequence[Operand], size: int = 0) -> Expression:
        self._effects.append(Expression(op, operands, size))
        return self._effects[-1]

    def _chunks(self, address: Operand, size: int) -> Iterable[tuple[Operand, int, int]]:
        word = self._slots.word
        if self._paths != _ALWAYS and not self._is_atomic:  # whether it happens can be seen
            self._effect("touch", (self._at, self._reached()))
        for k in range(0, size, word):
            at = self._apply("add", (address, k, 8 * word), word) if k else address
            yield at, k, min(word, size - k)

    def _load(self, address: Operand, size: int) -> list[Cell]:
        parts = self._chunks(address, size)
        return [c for at, _, n in parts for c in self._effect("load", (at, n, self._at), n).cells]

    def _store(self, address: Operand, cells: list[Cell]) -> None:
        for at, k, size in self._chunks(address, len(cells)):
            value = self._value(cells[k : k + size], False)
            operands = at, size, self._at, value
            if self._paths != _ALWAYS:
                self._effect("store_if", (self._reached(), *operands))
            elif (
                isinstance(value, Expression)
                and value.op == "input"
                and value.operands[0] in self._preserved
            ):
                self._effect("save", (*operands, value.operands[0]))
            else:
                self._effect("store", operands)

    def _is_data(self, node: Node) -> bool:
        if node.space == "register":
            return node.offset in self._slots.vector_bytes
        return node.space == "ram" or (node.space == "unique" and node.offset in self._lanes)

    def _step(self, step: Step) -> None:
        op, output = step.op, step.output
        if op == "STORE":
            self._store(self._get(step.inputs[0]), self._read(step.inputs[1]))
            return
        if op == "EFFECT":
            self._effect(step.name, (self._at, *map(self._get, step.inputs)))
            return
        if output is None:
            return
        if op == "LOAD":
            self._write(
                output, self._load(self._get(step.inputs[0]), output.size), self._has_vectors
            )
            return
        inputs = [self._read(node) for node in step.inputs]
        if self._paths != _ALWAYS:
            inputs = [self._known(each) for each in inputs]
        if step.name:
            runs = _cells(self._reached(), 1)  # A slow instruction that is skipped takes less time.
            operands = self._blend((cell for each in (*inputs, runs) for cell in each), 1)
            self._effect("require", (step.name, self._at, self._value(operands, False)))
        is_data = self._has_vectors and any(map(self._is_data, step.inputs))
        self._write(output, self._result(step, inputs, output.size, is_data), is_data)

    def _result(self, step: Step, inputs: list[list[Cell]], size: int, is_data: bool) -> list[Cell]:
        op, zeros = step.op, list[Cell]([0] * size)
        if op in ("COPY", "INT_ZEXT"):
            return (inputs[0] + zeros)[:size]
        if op == "SUBPIECE":
            return (inputs[0][step.inputs[1].offset :] + zeros)[:size]
        if op == "PIECE":
            return inputs[1] + inputs[0]
        if op == "SELECT":
            return self._selected(self._value(inputs[0]), inputs[1], inputs[2], is_data)
        is_twice = len(step.inputs) == 2 and step.inputs[0] == step.inputs[1]
        if is_twice and op in (*_CANCELLING, "INT_EQUAL"):
            return [int(op == "INT_EQUAL"), *zeros[1:]]
        if is_twice and op in ("INT_AND", "INT_OR"):
            return inputs[0]
        if (simple := _simplified(op, inputs, size, is_data or size > 16)) is not None:
            return simple
        are_known = all(isinstance(cell, int) for each in inputs for cell in each)
        if op in _BITWISE and size > 8 and (is_data or size > 16):
            halves = (
                self._result(
                    step._replace(inputs=step.inputs[:1]),
                    [each[k : k + 8] for each in inputs],
                    min(8, size - k),
                    is_data,
                )
                for k in range(0, size, 8)
            )
            return [cell for half in halves for cell in half]
        is_word = op in ("INT_ADD", "INT_SUB", "INT_AND")
        is_lane = is_data and not are_known and not (size == 8 and is_word)
        if op == "MIX" or is_lane or max(size, *map(len, inputs)) > 16:
            cells = self._blend((cell for each in inputs for cell in each), size)
            return cells if is_data or size > 8 else _cells(self._value(cells), size)
        return _cells(
            self._computed(op, [self._value(each) for each in inputs], 8 * len(inputs[0]), size),
            size,
        )

    def _computed(self, op: str, values: list[Operand], width: int, size: int) -> Operand:
        if op in _NEGATIONS:
            ordered = values if op == "INT_NOTEQUAL" else values[::-1]
            return self._apply("negated", (self._computed(_NEGATIONS[op], ordered, width, 1),), 1)
        if op == "BOOL_NEGATE":
            return self._apply("negated", values, 1)
        if op in ("INT_2COMP", "INT_NEGATE"):
            start = 0 if op == "INT_2COMP" else (1 << width) - 1
            return self._apply("subtract", (start, *values, width), size)
        if op == "INT_SEXT":
            return self._apply("widen_signed", (*values, width, 8 * size), size)
        if op == "INT_AND" and self._is_jump:
            return self._apply("code_bits", (*values, width), size)
        if op not in _METHODS:
            raise Unsupported(f"the p-code operation {op}")
        first = values[0]
        if (
            op == "INT_EQUAL"
            and values[1] == 0
            and isinstance(first, Expression)
            and first.op == "subtract"
        ):
            values = list(first.operands[:2])
        return self._apply(_METHODS[op], (*values, width), size)


def _cells(value: Operand, size: int) -> list[Cell]:
    if isinstance(value, Expression):
        return (value.cells + [0] * size)[:size]
    return list(int(value).to_bytes(size, "little"))


def _run_of(entry: tuple[int, Cell]) -> object:
    """The same for neighbouring bytes of one value."""
    k, cell = entry
    if isinstance(cell, int):
        return None
    return cell[0] if cell[0].op == "blend" else (cell[0], cell[1] - k)


def _simplified(op: str, inputs: list[list[Cell]], size: int, is_vector: bool) -> list[Cell] | None:
    """p-code chooses between operands by multiplying them by constants, and masks the flags so."""
    if len(inputs) != 2:
        return None
    zeros: list[Cell] = [0] * size
    for a, b in (inputs, inputs[::-1]):
        is_zero, is_first = not any(b), a is inputs[0]
        if is_zero and op in ("INT_MULT", "INT_AND", "BOOL_AND"):
            return zeros
        if is_zero and op in ("INT_ADD", "INT_OR", "INT_XOR", "BOOL_OR", "BOOL_XOR"):
            return a
        if is_zero and is_first and op in ("INT_SUB", "INT_LEFT", "INT_RIGHT", "INT_SRIGHT"):
            return a
        if op in ("INT_MULT", "BOOL_AND") and b[0] == 1 and not any(b[1:]):
            return a
    count = inputs[1][0]
    if (
        is_vector
        and op in ("INT_LEFT", "INT_RIGHT")
        and isinstance(count, int)
        and not any(inputs[1][1:])
    ) and count % 8 == 0:
        gap = zeros[: count // 8]
        return (gap + inputs[0])[:size] if op == "INT_LEFT" else (inputs[0] + gap)[-size:]
    return None


def _merged(paths: Paths) -> Paths:
    """Two paths that differ in the value of one bit are one."""
    for path in paths:
        for bit, value in path:
            other = path - {(bit, value)} | {(bit, not value)}
            if other in paths:
                return _merged(paths - {path, other} | {path & other})
    return paths
