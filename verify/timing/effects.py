"""What an instruction does besides computing: what its timing shows, and what it asks of a checker.

Here p-code's loops and undefined operations give way to steps that the lifter knows. An instruction
for which that cannot be done is refused.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from galactics.verify.reading.refusals import Unsupported
from galactics.verify.timing.instruction import JUMPS, SPARE, Instruction, Node, Step

TRAPS = re.compile(r"ud[012f]\S*|hlt|int3|brk|bkpt|(c\.)?(ebreak|unimp)")
_DIVIDES = re.compile(r"[siu]?div|rem")
_FLOATING = re.compile(
    r"v?(add|sub|mul|div|sqrt|rsqrt|rcp|min|max|round|hadd|hsub|addsub|dp|u?comi|cmp\w*)[sp][sdh]$"
    r"|v?cvt|vfn?m|[su]cvtf|f(?!mov|mv|l[wdh]$|s[wdh]$|ence|sgnj)|v(?!ld|st|mov)\S*\.f(16|32|64)"
)
# Operations that p-code leaves undefined, where the result is not all that they do.
_INDEXED = re.compile("gather|scatter|maskmov")
_TOUCHES = re.compile("prefetch|clflush|clwb|prfu?m|pl[di]")  # the cache, with no load to show it
_HARMLESS = re.compile(r"setISAMode|(UN)?LOCK|[Hh]int\w*|\w*Barrier|fence|\w*Exclusive\w*")
_SYSTEM = re.compile(r"syscall|sysenter|svc|swi|ecall|int$|x?(save|rstor)")
_REPEATS = re.compile(r"(stos|movs)([bwdq])\.rep r")
# The marks of templates/c/declassify.j2. Each does nothing, and names an address and a size.
_MARKS = {
    "x86-64": r"nop dword ptr \[(\w+) \+ (\w+)\*0x1 \+ 0x47414c43\]",
    "AArch64": r"eor xzr, ?(x\d+|sp), ?(x\d+), ror #0x3d",
    "Thumb-2": r"teq\S* (\w+),(\w+), ror #0x1d; teq\S* \1,\2, ror #0x13",
    "RV32": r"sltu zero,(\w+),(\w+)",
    "RV64": r"sltu zero,(\w+),(\w+)",
}

Registers = Mapping[str, Node]


def marked(machine: str, text: str, registers: Registers) -> Step | None:
    found = re.fullmatch(_MARKS[machine], text)
    if found is None:
        return None
    names = [name if name in registers else name.upper() for name in found.groups()]
    if not all(name in registers for name in names):
        return None
    return Step("EFFECT", None, tuple(registers[name] for name in names), "mark")


def with_effects(found: Instruction, registers: Registers) -> Instruction:
    if TRAPS.fullmatch(found.mnemonic):
        return replace(found, steps=())
    if repeated := _REPEATS.match(found.text):
        return replace(found, steps=tuple(_repeated(repeated[1], repeated[2], registers)))
    if found.mnemonic in ("cpuid", "xgetbv"):
        outputs = ("RAX", "RDX", "RBX", "RCX")[: 4 if found.mnemonic == "cpuid" else 2]
        answer = Node("unique", SPARE, 4)
        asked = (registers["EAX" if found.mnemonic == "cpuid" else "ECX"],)
        steps = [Step("EFFECT", None, asked, "touch")]
        for name in outputs:
            steps += [Step("MIX", answer, ()), Step("INT_ZEXT", registers[name], (answer,))]
        return replace(found, steps=tuple(steps))
    if any(step.is_inner_jump and step.distance <= 0 for step in found.steps):
        found = replace(found, steps=tuple(_without_loops(found)))
    first = []
    if _TOUCHES.match(found.mnemonic):
        read = (n for step in found.steps for n in step.inputs if n.space == "register")
        first.append(Step("EFFECT", None, (*found.addressing, *read), "touch"))
    steps = [_checked(found, step) for step in found.steps]
    for step in steps[:-1]:
        is_skip = step.op in JUMPS[:2] and step.inputs[0].offset == found.end
        if step.op in JUMPS and not step.is_inner_jump and not is_skip:
            raise not_modelled(found)
    return replace(found, steps=(*first, *steps))


def not_modelled(found: Instruction) -> Unsupported:
    return Unsupported(f"an instruction whose effect is not modelled, {found.text}")


def _checked(found: Instruction, step: Step) -> Step:
    """An operation whose time may depend on its operands gets the name of that kind of leak."""
    op, mnemonic, kind = step.op, found.mnemonic, ""
    if op.startswith("FLOAT_") or (op == "CALLOTHER" and _FLOATING.match(mnemonic)):
        kind = "floating point"
    elif op.endswith(("DIV", "REM", "CALLOTHER")) and _DIVIDES.match(mnemonic):
        kind = "division"
    if op.startswith("FLOAT_"):
        return Step("MIX", step.output, step.inputs, kind)
    if op != "CALLOTHER":
        return step._replace(name=kind) if kind else step
    has_effects = _INDEXED.search(mnemonic) or _SYSTEM.match(mnemonic)
    if has_effects or not (step.output or _HARMLESS.fullmatch(step.name)):
        raise not_modelled(found)
    if "Exclusive" in step.name:  # whether a reservation still holds does not depend on the data
        return Step("MIX", step.output, ())
    # Such a definition sometimes leaves out an operand that the instruction has.
    return Step("MIX", step.output, (*step.inputs, *found.sources), kind)


def _repeated(kind: str, letter: str, registers: Registers) -> Iterator[Step]:
    unit, size = 1 << "bwdq".index(letter), Node("unique", SPARE, 8)
    to, source, count = (registers[name] for name in ("RDI", "RSI", "RCX"))
    yield Step("INT_MULT", size, (count, Node("const", unit, 8)))
    if kind == "stos":
        value = registers["RAX"].part(0, unit)
        operands = registers["DF"], to, value, Node("const", unit, 8), size
        yield Step("EFFECT", None, operands, "repeat_store")
    else:
        yield Step("EFFECT", None, (registers["DF"], to, source, size), "repeat_copy")
        yield Step("INT_ADD", source, (source, size))
    yield Step("INT_ADD", to, (to, size))
    yield Step("COPY", count, (Node("const", 0, 8),))


def _without_loops(found: Instruction) -> Iterator[Step]:
    """p-code counts and gathers bits in loops. Every result then depends on every operand."""
    steps = found.steps
    first = next(k for k, step in enumerate(steps) if step.op in JUMPS)
    loads = [k for k, step in enumerate(steps) if step.op == "LOAD"]
    # A CALLOTHER with no name is from the errata, and only mixes its operands.
    has_effects = any(s.op == "STORE" or (s.op == "CALLOTHER" and s.name) for s in steps[first:])
    if found.transfer or has_effects or loads[-1:] > [first]:
        raise not_modelled(found)
    before = steps[: loads[-1] + 1] if loads else ()
    yield from before
    inputs = [step.output for step in before if step.op == "LOAD" and step.output]
    written: list[Node] = []
    for step in steps[len(before) :]:
        for node in step.inputs if step.op not in JUMPS else step.inputs[1:]:
            if node.space in ("register", "ram") and node not in written:
                inputs.append(node)
        if step.output and step.output.space == "register":
            written.append(step.output)
    if found.mnemonic in ("bsf", "bsr"):  # With an operand of zero, the result is left alone.
        inputs += [node for node in written if node.size > 1]
    mixed = Node("unique", SPARE + 2048, 8)
    yield Step("MIX", mixed, (*inputs, *found.sources))
    for step in steps[len(before) :]:
        if step.output and step.output.space == "register":
            is_extension = step.op == "INT_ZEXT" and step.inputs[0] in written
            yield step if is_extension else Step("MIX", step.output, (mixed,))
        elif step.output and step.output.space == "ram":
            raise not_modelled(found)
