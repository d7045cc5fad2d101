"""Where Ghidra's p-code differs from the processor, by enough to lose a secret or take a wrong way.

tests/verify/timing/test_instructions.py finds these by running instructions.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from galactics.verify.timing.effects import not_modelled
from galactics.verify.timing.instruction import SPARE, Instruction, Node, Step
from galactics.verify.timing.vectors import defined, gathered, masked

# Each pattern is matched against the start of an instruction's text.
# The p-code of these lacks an operand or a result, or writes too much.
_REFUSED = {
    "x86-64": r"v?pcmp[ei]str|vtestp|vcvtps2ph|rd|vmread|(s[lgi]dt|str|smsw|lar|lsl|ver[rw]) "
    r"|lahf|pushf",  # p-code does not compute the auxiliary carry, which these read.
    "AArch64": r"cas|swp|(ld|st)(add|clr|eor|set|[su]m)|stll?r[bh]|stl?x|rmif|fml[as]l2|fcvtz. h"
    r"|mrs .*fpsr",  # Nor does it set the flags for saturation, which these and Thumb's read.
    # Most of these are NEON, which no Cortex-M has.
    "Thumb-2": r"mrs\S* \w+, ?[acx]psr|vmrs\S* r|stlex|f(ld|st)m"
    r"|v(aba|padal|qdml|[su]+dot|tb[lx]|trn|uzp|zip|cmla|ld[234]|mvn)"
    r"|v(ml|fm)[as](?!\S*f64)\S* [dq]|v(?!mov\S*\.32 r)\S+ .*d\d+\[",
}
# That of these may compute something else. On AArch64 so many of the vector instructions do that
# only the plainest are believed.
_MISCOMPUTED = {
    "x86-64": r"ps(ll|ra)[dq] \w+, xmm|lzcnt|bs[fr]|vmulps y|vfn?m\w+p[sd] y|vpextr[bd] [er]",
    "AArch64": r"ld[tu]?rs[bh] w|(?!ld|st|mov|mvni|fmov|fc?cmp|dup|(orr|eor|and|add|sub) )"
    r"\S+ [vbhsd]\d",
}
# These read their destination, which their p-code may not show.
_ACCUMULATING = re.compile(r"[su]+dot|b?fc?ml|\w+n2 ")
# These set the carry from a shifted register or a rotated constant, which their p-code may omit.
_SHIFTER_CARRIES = re.compile(r"((and|bic|eor|mov|mvn|or[nr])s|tst|teq)\S* .*(, |#-?0x\w{3})")
# Of AVX-512, these have been compared with a processor, with no mask.
_EVEX = re.compile(rb"[\x26\x2e\x36\x3e\x64\x65\x67]*\x62..(.)", re.DOTALL)
_AVX512 = re.compile(
    r"(vmov(dq[au](8|16|32|64)|[au]p[sd]|[dq])|vp(add|sub|xor|or|andn?|ro[lr]v?|s[lr]l|ternlog)[dq]"
    r"|vpbroadcast[dq]|vpinsr[dq]|vpunpck[lh]q?dq) "
    # With memory, p-code scales the displacement of these wrongly.
    r"|(v(extract|insert)i(32x[48]|64x[24])|vpextr[dq]) (?!.* ptr )"
)

Registers = Mapping[str, Node]
Steps = tuple[Step, ...]


def crashes_decoder(machine: str, code: bytes) -> bool:
    """AArch64's USDOT by a lane and its kin, whose p-code uses an operand that was never set. And
    Thumb's VLDM and VSTM, with a list that is empty, long, or runs past the last register."""
    if machine == "AArch64":
        return int.from_bytes(code[:4], "little") & 0xBF00_F400 == 0x0F00_F000
    first, second = (int.from_bytes(code[k : k + 2], "little") for k in (0, 2))
    multiple = first & 0xFE00 == 0xEC00 and (first & 0x180 == 0x080 or first & 0x120 == 0x120)
    if machine != "Thumb-2" or not multiple or second & 0x0E00 != 0x0A00:
        return False
    d, vd, words = first >> 6 & 1, second >> 12, second & 255
    start, count = (d << 4 | vd, words // 2) if second & 0x100 else (vd << 1 | d, words)
    return not 0 < count <= 16 or start + count > 32


def corrected(machine: str, found: Instruction, registers: Registers, code: bytes) -> Instruction:
    evex = _EVEX.match(code) if machine == "x86-64" else None
    unusual = 0x87 if " ptr " in found.text else 0x97  # a mask, and with no memory a rounding mode
    if machine == "x86-64" and "gather" in found.mnemonic and code[0] != 0xC4:
        raise not_modelled(found)  # Its text does not show a prefix that changes the address.
    if evex and (evex[1][0] & unusual or not _AVX512.match(found.text)):
        raise not_modelled(found)
    if machine == "x86-64" and found.mnemonic.startswith("vpgather"):
        return gathered(found, registers)
    if machine == "x86-64" and found.mnemonic.startswith("vpmaskmov"):
        return masked(found, registers)
    if machine.startswith("RV"):
        return replace(found, steps=tuple(map(_discarding, found.steps)))
    if machine in _REFUSED and re.match(_REFUSED[machine], found.text):
        raise not_modelled(found)
    if machine in _MISCOMPUTED and re.match(_MISCOMPUTED[machine], found.text):
        found = replace(found, steps=_blurred(found, registers))
    if machine == "x86-64":
        found = defined(replace(found, steps=_x86(found, registers)))
        return replace(found, steps=(*found.steps, *_x86_extensions(found, registers)))
    if machine == "AArch64" and found.mnemonic == "ldpsw":  # its second word is 4 on, and not 8
        *_, k = (k for k, step in enumerate(found.steps) if step.op == "INT_ADD")
        step = found.steps[k]._replace(inputs=(found.steps[k].inputs[0], Node("const", 4, 8)))
        return replace(found, steps=(*found.steps[:k], step, *found.steps[k + 1 :]))
    if machine == "AArch64":
        return replace(found, steps=(*found.steps, *_aarch64_extensions(found, registers)))
    if machine == "Thumb-2" and _SHIFTER_CARRIES.match(found.text):
        return replace(found, steps=_with_shifter_carry(found, registers))
    return found


def _discarding(step: Step) -> Step:
    """p-code may give the constant 0 as the place for a result that goes to the register zero."""
    if step.output and step.output.space == "const":
        return step._replace(output=Node("unique", SPARE, step.output.size))
    return step


def _operands(found: Instruction, registers: Registers) -> list[Node]:
    """The registers that it names outside an address. A vector is cut to the lanes that it has."""
    nodes: list[Node] = []
    for name, shape in re.findall(r"(\w+)(\.\w+)?", re.sub(r"^\S+|\[.*?\]", "", found.text)):
        name = re.sub(r"^v(?=\d)", "d" if shape in (".8b", ".4h", ".2s", ".1d") else "q", name)
        nodes += filter(None, [registers.get(name) or registers.get(name.upper())])
    return nodes


def _blurred(found: Instruction, registers: Registers) -> Steps:
    """Its result, and any flags, then depend on all of its operands and on all that it loads."""
    result, *sources = _operands(found, registers)
    sources += [result] * bool(_ACCUMULATING.match(found.text))
    copies = [Node("unique", SPARE + 64 * k, node.size) for k, node in enumerate(sources)]
    outputs = [step.output for step in found.steps if step.output]
    loaded = [step.output for step in found.steps if step.op == "LOAD" and step.output]
    loaded += [node for step in found.steps for node in step.inputs if node.space == "ram"]
    flags = [node for node in outputs if node.space == "register" and node.size == 1]
    inputs = (*copies, *loaded, *(node for node in outputs if _overlap(node, result)))
    return (
        *(Step("COPY", copy, (source,)) for copy, source in zip(copies, sources, strict=True)),
        *found.steps,
        *(Step("CALLOTHER", node, inputs) for node in dict.fromkeys([result, *flags])),
    )


def _with_shifter_carry(found: Instruction, registers: Registers) -> Steps:
    """The carry is a bit of the last operand, or else stays as it was."""
    carry, kept = registers["CY"], Node("unique", SPARE, 4)
    shifted = _operands(found, registers)[-1] if ", " in found.text else Node("const", 0, 4)
    return Step("COPY", kept, (shifted,)), *found.steps, Step("CALLOTHER", carry, (carry, kept))


def _overlap(a: Node, b: Node) -> bool:
    return a.space == b.space and a.offset < b.offset + b.size and b.offset < a.offset + a.size


def _x86(found: Instruction, registers: Registers) -> Steps:
    steps = found.steps
    if lane := re.match(r"(?:vpextr([bwd])|extractps) \w+ ptr", found.text):
        # These store the wrong lane, or nothing, or too much.
        access = next((step for step in steps if step.op in ("LOAD", "STORE")), None)
        if access is None:  # at a fixed address
            raise not_modelled(found)
        data = Node("unique", SPARE, {"b": 1, "w": 2}.get(lane[1], 4))
        store = Step("STORE", None, (access.inputs[0], data))
        return *steps[: steps.index(access)], Step("CALLOTHER", data, found.sources), store
    if mask := re.match(r"v?(pmovmskb|movmskp[sd]) [er]\w+, ?[xy]mm", found.text):
        # These build their result in a temporary that was never cleared.
        lanes = found.sources[0].size // {"b": 1, "s": 4, "d": 8}[mask[1][-1]]
        bits, result = Node("unique", SPARE, 8), _operands(found, registers)[0]._replace(size=8)
        ones = Node("const", 2**lanes - 1, 8)
        return Step("MIX", bits, found.sources), Step("INT_AND", result, (bits, ones))
    if scalar := re.match(r"v(?:add|sub|mul)s([sd]) ", found.text):
        # The other lanes are not cleared, but come from the first source.
        low, whole = 4 if scalar[1] == "s" else 8, (found.sources[0], steps[-1].output)
        source, result = (Node("register", n.offset + low, 16 - low) for n in whole if n)
        kept = Node("unique", SPARE, 16 - low)
        return Step("COPY", kept, (source,)), *steps, Step("COPY", result, (kept,))
    return steps


def _x86_extensions(found: Instruction, registers: Registers) -> Iterator[Step]:
    """A write to a 32-bit register, or by AVX to part of a vector, clears the rest of it."""
    written = {s.output for s in found.steps if s.output and s.output.space == "register"}
    general = range(registers["RAX"].offset, registers["R15"].offset + 1, 8)
    for node in written:
        above = node._replace(offset=node.offset + 4)
        is_narrow = node.size == 4 and node.offset in general
        if is_narrow and not any(_overlap(above, each) for each in written):
            yield Step("INT_ZEXT", node._replace(size=8), (node,))
    if named := re.match(r"v\S+ ([xy]mm\d+)", found.text):
        result = registers[named[1].upper()]
        whole = result._replace(size=64)
        if whole not in written and any(_overlap(result, each) for each in written):
            yield Step("INT_ZEXT", whole, (result,))


def _aarch64_extensions(found: Instruction, registers: Registers) -> Iterator[Step]:
    """A write to the low part of a register clears the rest of it, unless it is to one lane."""
    listed = re.match(r"ld\S+ \{.*\}(?!\[)", found.text)
    count = listed[0].count(",") + 1 if listed else 1
    has_result = re.match(r"(?!st)\S+ \{?[wbhsdv]\d", found.text)
    written = [step.output for step in found.steps if step.output]
    for node in _operands(found, registers)[:count] if has_result else ():
        size = 16 if node.offset >= registers["q0"].offset else 8
        if node.size < size and any(_overlap(node, each) for each in written):
            yield Step("INT_ZEXT", node._replace(size=size), (node,))
