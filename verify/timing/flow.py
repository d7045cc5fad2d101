"""Following secrets through one function of machine code, on every path.

Values that are the same in every run are computed, so loops of fixed length are unrolled. At a
branch on anything else both ways are taken, and states that meet there again are joined until
nothing changes. That covers a loop of any public length.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from galactics.core.programs.semantics import signed
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.timing.image import Image
from galactics.verify.timing.instruction import Instruction, Node, Step
from galactics.verify.timing.pcode import Decoder, compute
from galactics.verify.timing.state import (
    CALLER,
    PUBLIC,
    SECRET,
    STACK_TOP,
    Bytes,
    Layout,
    State,
    is_private,
    known,
    value_of,
)

MAX_INSTRUCTIONS = 1_000_000
_MAX_DEPTH = 64
_MOST_FINDINGS = 20
_LONGEST_COPY = 1 << 16
_RETURN = 0x7000_0000  # where the function returns to
_THREAD = 0x5A1F_0000  # thread-local storage, which holds the stack's canary
_JUMPS = ("BRANCH", "CBRANCH", "BRANCHIND", "CALL", "CALLIND", "RETURN")

_DIVIDES = re.compile(r"[siu]?div|rem")
_FLOATING = re.compile(
    r"v?(add|sub|mul|div|sqrt|rsqrt|rcp|min|max|round|hadd|hsub|addsub|dp|u?comi|cmp\w*)[sp][sdh]$"
    r"|v?cvt|vfn?m|[su]cvtf|f(?!mov|mv|l[wdh]$|s[wdh]$|ence|sgnj)|v(?!ld|st|mov)\S*\.f(16|32|64)"
)
# Operations that p-code leaves undefined, where the result is not all that they do.
_INDEXED = re.compile("gather|scatter|maskmov")
_TOUCHES = re.compile("prefetch|clflush|clwb|prfu?m|pl[di]")  # the cache, with no load to show it
_HARMLESS = re.compile(r"setISAMode|(UN)?LOCK|[Hh]int\w*|\w*Barrier|fence")
_TRAPS = re.compile(r"ud[012f]|hlt|int3|brk|bkpt|(c\.)?(ebreak|unimp)")
_SYSTEM = re.compile(r"syscall|sysenter|svc|swi|ecall|int$|rep|x?(save|rstor)")
# Library functions, by name. Those that copy or fill have the positions of (source or byte, size).
_COPIES = re.compile(r"(__aeabi_|__)?mem(cpy|move)([48]|_chk)?")
_FILLS = {r"(__)?memset(_chk)?": (1, 2), r"__aeabi_memset[48]?": (2, 1)}
_FILLS |= {r"__aeabi_memclr[48]?|(__)?(explicit_)?bzero(_chk)?": (-1, 1)}
_ENDS = re.compile(r"abort|_?exit|__stack_chk_fail\w*|__assert\w*")
_SOFTWARE = {
    "division": re.compile(r"__aeabi_u?[il]div(mod)?|__u?(div|mod|divmod)[sdt]i[34]"),
    "floating point": re.compile(
        r"__aeabi_(c?[df](?!\w*mem)|u?[il]2[df])\w*|__\w+[sdt]f(\d|[sdt]i)?"
    ),
}


@dataclass(frozen=True, order=True)
class Leak:
    """`kind` is branch, address, division or floating point; or, where it is not `sure`, also
    whatever could not be followed."""

    address: int
    kind: str
    instruction: str
    sure: bool


class Flow:
    """A meeting point keeps up to `patience` states apart before it joins them."""

    def __init__(self, image: Image, patience: int) -> None:
        self.image, self.machine, self.patience = image, image.architecture, patience
        self.decoder, self.layout = Decoder(image), Layout(image)
        self.leaks: set[Leak] = set()
        self.executed = 0
        self._pending: list[tuple[int, int, State]] = []
        self._met: dict[object, list[State]] = defaultdict(list)
        self._rounds: Counter[object] = Counter()
        self._temporaries: dict[int, int] = {}
        self._current = Instruction(0, 0, "", "", ())

    def run(self, entry: int, public: Collection[int], wide: Collection[int]) -> list[Leak]:
        machine = self.machine
        self._state = State(self.layout, {}, {}, calls=(_RETURN,))
        top = STACK_TOP - machine.word * (machine.link is None)
        self._set(machine.stack, top)
        self._set(machine.link or 0, _RETURN | machine.thumb)
        for name in (*machine.cleared, *machine.thread):
            self._set(name, _THREAD * (name in machine.thread))
        for number, slots in enumerate(machine.slots(max(public, default=0), wide), 1):
            for slot in slots if number in public else ():
                self._write(self._slot(slot), [PUBLIC | CALLER] * machine.word)
        if machine.thumb and not entry & 1:
            return [Leak(entry, "ARM code, where only Thumb is followed", "", False)]
        self._pending = [(entry & ~machine.thumb, 0, self._state)]
        while self._pending and len(self.leaks) < _MOST_FINDINGS:
            address, start, self._state = self._pending.pop()
            try:
                self._follow(address, start)
            except Unsupported as error:
                self._report(str(error), sure=False)
        return sorted(self.leaks)

    def _follow(self, address: int | None, start: int) -> None:
        while address is not None and address != _RETURN:
            self.executed += 1
            if self.executed > MAX_INSTRUCTIONS:
                self._pending.clear()
                raise Unsupported(f"more than {MAX_INSTRUCTIONS:,} instructions")
            self._temporaries.clear()
            if address in self.image.outside:
                address = self._library(self.image.outside[address])
            else:
                self._current = self.decoder.at(address)
                address = self._execute(self._current, start)
            start = 0

    def _report(self, kind: str, sure: bool) -> None:
        self.leaks.add(Leak(self._current.address, kind, self._current.text, sure))

    def _require_public(self, kind: str, *values: Bytes) -> None:
        if is_private(flags := self.layout.flags(*values)):
            self._report(kind, flags & SECRET == SECRET)

    def _slot(self, slot: str | int) -> Node:
        if isinstance(slot, str):
            return self.decoder.registers[slot]
        top = value_of(self._read(self.decoder.registers[self.machine.stack]))
        if top is None:
            raise Unsupported("a stack pointer that is not known")
        return Node("ram", top + slot, self.machine.word)

    def _set(self, slot: str | int, value: int) -> None:
        node = self._slot(slot)
        self._write(node, known(value, node.size))

    def _read(self, node: Node) -> Bytes:
        space, offset, size = node
        if space == "const":
            return known(offset, size)
        if space == "ram":
            return self._state.load(known(offset, 8), size)
        cells = self._state.registers if space == "register" else self._temporaries
        return [cells.get(at, SECRET) for at in range(offset, offset + size)]

    def _write(self, node: Node, data: Bytes) -> None:
        space, offset, size = node
        if space == "ram":
            self._state.store(known(offset, 8), data)
        else:
            cells = self._state.registers if space == "register" else self._temporaries
            cells.update(zip(range(offset, offset + size), data, strict=True))

    def _execute(self, instruction: Instruction, k: int) -> int | None:
        """From its step k on. Gives the next address, or None where the path ends or is put by."""
        steps = instruction.steps
        if _TRAPS.fullmatch(instruction.mnemonic):
            return None
        if _INDEXED.search(instruction.mnemonic) or _TOUCHES.match(instruction.mnemonic):
            self._require_public("address", *map(self._read, instruction.addressing))
        while k < len(steps):
            step = steps[k]
            if step.op not in _JUMPS:
                self._step(step)
                k += 1
                continue
            target, condition = step.inputs[0], [1]
            if step.op == "CBRANCH":
                condition = self._read(step.inputs[1])
            if value_of(condition) is None:
                return self._fork(instruction, k, self.layout.flags(condition))
            if not condition[0]:
                k += 1
            elif target.space == "const":
                k += _relative(target)
            else:
                return self._jump(instruction, step)
        return instruction.end

    def _step(self, step: Step) -> None:
        values, size = (
            [self._read(node) for node in step.inputs],
            step.output.size if step.output else 0,
        )
        self._check(step, values)
        if step.op == "STORE":
            self._state.store(*values)
        elif step.output and step.op == "LOAD":
            self._write(step.output, self._state.load(values[0], size))
        elif step.output and step.op == "CALLOTHER":
            # Such a definition sometimes leaves out an operand that the instruction has.
            values += map(self._read, self._current.sources)
            self._write(step.output, [self.layout.flags(*values)] * size)
        elif step.output:
            self._write(step.output, compute(self.layout, step, size, values))

    def _check(self, step: Step, values: list[Bytes]) -> None:
        op, mnemonic = step.op, self._current.mnemonic
        if op in ("LOAD", "STORE"):
            self._require_public("address", values[0])
        elif op.startswith("FLOAT_") or (op == "CALLOTHER" and _FLOATING.match(mnemonic)):
            self._require_public("floating point", *values)
        elif op.endswith(("DIV", "REM", "CALLOTHER")) and _DIVIDES.match(mnemonic):
            self._require_public("division", *values)
        if op == "CALLOTHER":
            effects = _INDEXED.search(mnemonic) or _SYSTEM.match(mnemonic)
            if effects or not (step.output or _HARMLESS.fullmatch(step.name)):
                raise Unsupported("an instruction whose effect is not modelled")

    def _fork(self, instruction: Instruction, k: int, flags: int) -> int | None:
        """p-code shows a conditional move as a branch within an instruction. That is no leak."""
        steps, target = instruction.steps, instruction.steps[k].inputs[0]
        inner = [s.inputs[0] for s in steps[k:] if s.op in _JUMPS]
        stays = all(s.op in _JUMPS[:2] for s in steps[k:] if s.op in _JUMPS) and all(
            node.space == "const" or node.offset == instruction.end for node in inner
        )
        if stays:
            loops = any(node.space == "const" and _relative(node) <= 0 for node in inner)
            self._predicated(steps[0 if loops else k + 1 :], flags)
            return instruction.end
        self._require_public("branch", [flags])
        # Temporaries are not kept, and one that is read again counts as secret.
        self._put_by(instruction.address, k + 1, self._state.copy())
        if target.space == "const":
            self._put_by(instruction.address, k + _relative(target), self._state)
        elif (address := self._jump(instruction, steps[k])) is not None:
            self._put_by(address, 0, self._state)
        return None

    def _predicated(self, steps: tuple[Step, ...], flags: int) -> None:
        """What these steps may write now depends on the condition, and on all that they read."""
        steps = tuple(step for step in steps if step.op not in _JUMPS or step.op == "CBRANCH")
        before, written = self._state.copy(), [step.output for step in steps if step.output]
        temporaries, mixed = dict(self._temporaries), flags
        for step in steps:
            if step.op in ("LOAD", "STORE"):  # whether it happens can be seen
                self._require_public("address", [flags])
            if step.op == "CBRANCH":
                mixed |= self.layout.flags(self._read(step.inputs[1]))
                continue
            mixed |= self.layout.flags(*map(self._read, step.inputs))
            self._step(step)
            mixed |= self.layout.flags(self._read(step.output)) if step.output else 0
            # The step may be skipped, and a later one may then read what was there before.
            if step.output and step.output.space == "unique":
                cells = range(step.output.offset, step.output.offset + step.output.size)
                mixed |= self.layout.flags([temporaries.get(at, 0) for at in cells])
        self._state = self._state.joined(before)
        for node in written:
            self._write(node, [mixed | self.layout.flags(self._read(node))] * node.size)

    def _jump(self, instruction: Instruction, step: Step) -> int | None:
        state, direct = self._state, step.op in ("BRANCH", "CBRANCH", "CALL")
        address = step.inputs[0].offset if direct else value_of(self._read(step.inputs[0]))
        secret = not direct and self.layout.flags(self._read(step.inputs[0])) & SECRET == SECRET
        if address is None and step.op == "RETURN" and not secret:
            address = state.calls[-1]  # a store that stays in its array does not reach this
        if address is None:
            self._require_public("branch", self._read(step.inputs[0]))
            raise Unsupported("a jump to an address that is not known")
        address &= ~self.machine.thumb
        if (
            self.machine.thumb
            and address not in self.image.outside
            and self._leaves_thumb(instruction)
        ):
            raise Unsupported("ARM code, where only Thumb is followed")
        if address in state.calls and not direct:
            state.calls = state.calls[: len(state.calls) - 1 - state.calls[::-1].index(address)]
        elif step.op.startswith("CALL"):
            state.calls += (instruction.end,)
            if len(state.calls) > _MAX_DEPTH:
                raise Unsupported("a recursion with no bound in sight")
        elif address <= instruction.address:
            self._rounds[address, state.calls] += 1
            if self._rounds[address, state.calls] > 300 * self.patience:
                self._put_by(address, 0, state)
                return None
        return address

    def _leaves_thumb(self, instruction: Instruction) -> bool:
        mode = self.decoder.registers["ISAModeSwitch"]
        return any(step.output == mode for step in instruction.steps) and self._read(mode) == [0]

    def _put_by(self, address: int, k: int, state: State) -> None:
        seen = self._met[address, k, state.calls]
        if not any(each.allows(state) for each in reversed(seen)):
            if len(seen) == self.patience:
                state = seen.pop().joined(state)
            seen.append(state)
            self._pending.append((address, k, state.copy()))

    def _library(self, name: str) -> int | None:
        """A function that is not in the file. Copying and filling are taken as constant-time."""
        machine, state = self.machine, self._state
        args = [self._read(self._slot(register)) for register in machine.arguments[:4]]
        fill = next((at for pattern, at in _FILLS.items() if re.fullmatch(pattern, name)), None)
        if _ENDS.fullmatch(name):
            return None
        if fill is None and not _COPIES.fullmatch(name):
            for kind, pattern in _SOFTWARE.items():
                if pattern.fullmatch(name):
                    self._require_public(kind, *args[:2])
            raise Unsupported(f"a call of {name}, which is not in the file")
        source, length = ([*args, [0]][at] for at in fill or (1, 2))
        self._require_public("address", args[0], length, *[source] * (not fill))
        size = value_of(length)
        if size is not None and size <= _LONGEST_COPY:
            state.store(args[0], source[:1] * size if fill else state.load(source, size))
        else:
            copied = source if fill else state.load([self.layout.flags(source)], 1)
            state.scatter(self.layout.flags(args[0]), self.layout.flags(copied))
        self._write(self._slot(machine.result), args[0])
        back = self._slot(machine.link or 0)
        step = Step("RETURN", None, (back,))
        if machine.link is None:
            self._set(machine.stack, back.offset + machine.word)
        return self._jump(Instruction(0, 0, "", "", ()), step)


def _relative(target: Node) -> int:
    """A branch within an instruction counts in steps."""
    return signed(target.offset % 2**32, 32)
