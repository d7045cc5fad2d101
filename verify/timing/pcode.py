"""Machine code as p-code, by Ghidra's descriptions of the processors."""

import atexit
import re
import weakref
from dataclasses import replace
from functools import cache

import pypcode

from galactics.verify.reading.refusals import Unsupported
from galactics.verify.timing.architectures import Architecture
from galactics.verify.timing.effects import marked, with_effects
from galactics.verify.timing.errata import corrected, crashes_decoder
from galactics.verify.timing.image import Image
from galactics.verify.timing.instruction import Instruction, Node, Step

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
        self._image, self._machine = image, image.architecture
        self._known: dict[int, Instruction] = {}
        self._modelled: dict[int, Instruction] = {}
        self._texts: dict[int, str] = {}
        # pypcode complains of a context that is still alive when Python exits.
        self._contexts = [_context(image.architecture)]
        weakref.finalize(self, self._contexts.clear)
        self.registers = {name: _node(each) for name, each in self._contexts[0].registers.items()}

    def at(self, address: int) -> Instruction:
        """With its p-code corrected."""
        if address not in self._known:
            self._known[address] = self._decode(address)
        return self._known[address]

    def text(self, address: int) -> str:
        """Of an instruction that has been asked for, whether or not it was understood."""
        return self._texts.get(address, "")

    def modelled(self, address: int) -> Instruction:
        """As the lifter takes it. A mark or a request to valgrind counts as one instruction."""
        if address not in self._modelled:
            self._modelled[address] = self._model(address)
        return self._modelled[address]

    def _model(self, address: int) -> Instruction:
        machine, found = self._machine, self.at(address)
        for request in machine.request:
            if self._image.fixed(address, len(request)) == request:
                step = Step("EFFECT", None, (self.registers[machine.request_register],), "request")
                return replace(found, end=address + len(request), steps=(step,))
        parts = (
            [found, self.at(found.end)]
            if found.text.endswith("ror #0x1d") and machine.thumb
            else [found]
        )
        if mark := marked(machine.name, "; ".join(each.text for each in parts), self.registers):
            steps = (mark, *(step for each in parts for step in each.steps))
            if not any(step.op == "CBRANCH" for step in steps):
                found = replace(found, end=parts[-1].end, steps=steps)
        return with_effects(found, self.registers)

    def _decode(self, address: int) -> Instruction:
        if not (code := self._image.fixed(address, _LONGEST)):
            raise Unsupported("a jump to somewhere that is not code")
        unknown = Unsupported(f"an instruction whose meaning is not known, {code[:4].hex()}")
        if crashes_decoder(self._machine.name, code):
            raise unknown
        try:
            (text,) = self._contexts[0].disassemble(code, address, max_instructions=1).instructions
            ops = self._contexts[0].translate(code, address, max_instructions=1).ops
        except _UNDECODED:
            raise unknown from None
        mnemonic = "prefetch" if text.mnem == "NOP" and _PREFETCH.match(code) else text.mnem.lower()
        shown = self._texts[address] = f"{mnemonic} {text.body}".strip().lower()
        steps = []
        for op in ops[1:]:
            kind, output, inputs = _NAMES[op.opcode], op.output, op.inputs
            name = inputs[0].getUserDefinedOpName() if kind == "CALLOTHER" else ""
            if kind in ("LOAD", "STORE") and inputs[0].getSpaceFromConst().name != "ram":
                raise Unsupported(f"{text.mnem}, which indexes the registers")
            nodes = tuple(map(_node, inputs[kind in ("CALLOTHER", "LOAD", "STORE") :]))
            steps.append(Step(kind, _node(output) if output else None, nodes, name))
        sources = self._named(re.sub(r"\[.*?\]", "", text.body.partition(",")[2]))
        addressing = self._named(" ".join(re.findall(r"\[.*?\]", text.body)))
        if re.match(r"blx\S* 0x", shown):  # Ghidra now takes all past its target for ARM code
            self._contexts[0] = _context(self._machine)
        end = address + text.length
        found = Instruction(address, end, mnemonic, shown, tuple(steps), sources, addressing)
        return corrected(self._machine.name, found, self.registers, code)

    def _named(self, text: str) -> tuple[Node, ...]:
        names = re.findall(r"\w+", text)
        return tuple(self.registers[name] for name in names if name in self.registers)


def _context(architecture: Architecture) -> pypcode.Context:
    """Loading one takes longer than checking a small function. Only ARM's description carries state
    from one instruction to others, by `globalset`, so a context of any other serves every image."""
    if not architecture.thumb:
        return _stateless_context(architecture.language)
    context = pypcode.Context(architecture.language)
    context.setVariableDefault("TMode", 1)
    return context


@cache
def _stateless_context(language: str) -> pypcode.Context:
    return pypcode.Context(language)


# As in Decoder: no context may outlive the interpreter.
atexit.register(_stateless_context.cache_clear)


def _node(varnode: pypcode.Varnode) -> Node:
    return Node(varnode.space.name, varnode.offset, varnode.size)
