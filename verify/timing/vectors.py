"""Definitions for some AVX instructions whose p-code only names them.

Compilers move pointers and counters through vector registers, and those must come out as they went
in. Every other vector instruction is taken to mix all of its operands.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from galactics.verify.timing.effects import not_modelled
from galactics.verify.timing.instruction import SPARE, Instruction, Node, Step

_SIZES = {"b": 1, "w": 2, "d": 4, "q": 8}
_GATHER = re.compile(
    r"vpgather([dq])([dq]) (\w+), \w+ ptr \[(?:([re]\w+) \+ )?([xy]mm\d+)(?:\*0x(\d))?"
    r"(?: \+ (-?0x\w+))?\], (\w+)"
)
_ON_WORDS = {"vpaddq": "INT_ADD", "vpsubq": "INT_SUB", "vpand": "INT_AND"}
_RESULT = SPARE + 4096
_ADDRESS, _BIT = Node("unique", SPARE, 8), Node("unique", SPARE + 8, 1)


def _constant(value: int, size: int) -> Node:
    return Node("const", value % 256**size, size)


def defined(found: Instruction) -> Instruction:
    """Only an instruction with no jump inside it, so that no distance between steps is changed."""
    if any(step.is_inner_jump for step in found.steps):
        return found
    steps: list[Step] = []
    for step in found.steps:
        lanes = list(_lanes(step)) if step.op == "CALLOTHER" and step.output else []
        at = _RESULT
        for op, size, inputs in lanes:
            steps.append(Step(op, Node("unique", at, size), inputs))
            at += size
        if lanes and step.output:
            whole = Node("unique", _RESULT, min(at - _RESULT, step.output.size))
            step = Step("INT_ZEXT", step.output, (whole,))
        steps.append(step)
    return replace(found, steps=tuple(steps))


def _lanes(step: Step) -> Iterator[tuple[str, int, tuple[Node, ...]]]:
    """The operation, size and operands of each part of the result, the lowest first."""
    assert step.output
    name, inputs, size = step.name.partition("_")[0], step.inputs, step.output.size

    def copies(*parts: Node) -> Iterator[tuple[str, int, tuple[Node, ...]]]:
        return (("COPY", part.size, (part,)) for part in parts if part.size)

    is_twice = len(inputs) == 2 and inputs[0] == inputs[1]
    if is_twice and re.fullmatch(r"vpcmpeq[bwdq]", name) and size >= 16:
        yield from copies(*[_constant(-1, 8)] * (size // 8))
    elif is_twice and re.fullmatch(r"vpxor[dq]?|vxorp[sd]|vpsub[bwdq]|vpcmpgt[bwdq]", name):
        yield from copies(_constant(0, 8))
    elif len(inputs) == 1 and re.fullmatch(r"vmov(dq[au](32|64)?|[au]p[sd])", name):
        yield from copies(inputs[0])
    elif len(inputs) == 1 and name in ("vmovd", "vmovq"):
        yield from copies(inputs[0].part(0, min(_SIZES[name[-1]], inputs[0].size)))
    elif len(inputs) == 1 and re.fullmatch(r"vmov[lh]p[sd]", name) and size == 8:
        yield from copies(inputs[0].part(8 * (name[4] == "h"), 8))
    elif len(inputs) == 1 and name == "vmovddup" and size == 16:
        yield from copies(*[inputs[0].part(0, 8)] * 2)
    elif len(inputs) == 2 and name in ("vmovhps", "vmovhpd") and size == 16:
        yield from copies(inputs[0].part(0, 8), inputs[1].part(0, 8))
    elif len(inputs) == 3 and re.fullmatch(r"vpinsr[dq]", name) and inputs[2].space == "const":
        unit = _SIZES[name[-1]]
        at = inputs[2].offset * unit % 16
        rest = inputs[0].part(at + unit, 16 - at - unit)
        yield from copies(inputs[0].part(0, at), inputs[1].part(0, unit), rest)
    elif len(inputs) == 2 and (halves := re.fullmatch(r"vpunpck([lh])qdq", name)):
        for at in range(8 * (halves[1] == "h"), size, 16):
            yield from copies(inputs[0].part(at, 8), inputs[1].part(at, 8))
    elif len(inputs) == 2 and name == "vpermq" and inputs[1].space == "const" and size == 32:
        yield from copies(
            *(inputs[0].part(8 * (inputs[1].offset >> k & 3), 8) for k in (0, 2, 4, 6))
        )
    elif len(inputs) == 2 and name in _ON_WORDS:
        yield from (
            (_ON_WORDS[name], 8, tuple(each.part(at, 8) for each in inputs))
            for at in range(0, size, 8)
        )


def gathered(found: Instruction, registers: Mapping[str, Node]) -> Instruction:
    """Each lane is loaded where the top bit of its mask is set. The mask is then cleared."""
    parsed = _GATHER.fullmatch(found.text)
    if parsed is None or (parsed[4] or "r")[0] != "r":
        raise not_modelled(found)
    wide, unit = _SIZES[parsed[1]], _SIZES[parsed[2]]
    result, index, mask = (registers[parsed[k].upper()] for k in (3, 5, 8))
    base = registers[parsed[4].upper()] if parsed[4] else _constant(0, 8)
    count = min(result.size // unit, index.size // wide)
    address, steps = _ADDRESS, []
    for k in range(count):
        steps += [
            Step("INT_SEXT" if wide < 8 else "COPY", address, (index.part(k * wide, wide),)),
            Step("INT_MULT", address, (address, _constant(int(parsed[6] or 1), 8))),
            Step("INT_ADD", address, (address, base)),
            Step("INT_ADD", address, (address, _constant(int(parsed[7] or "0", 16), 8))),
            *_tested(mask.part(k * unit, unit)),
            *_loaded(k, result.part(k * unit, unit)),
        ]
    steps.append(_collected(result, count * unit))
    steps.append(Step("INT_ZEXT", mask._replace(size=64), (_constant(0, 8),)))
    return replace(found, steps=tuple(steps))


def masked(found: Instruction, registers: Mapping[str, Node]) -> Instruction:
    """vpmaskmovd and vpmaskmovq. A lane that is not loaded is cleared."""
    names = re.findall(r"[xy]mm\d+", found.text)
    access = next((step for step in found.steps if step.op in ("LOAD", "STORE")), None)
    fixed = [n for s in found.steps for n in (*s.inputs, s.output) if n and n.space == "ram"]
    if len(names) != 2 or not (access or fixed):
        raise not_modelled(found)
    first, second = (registers[name.upper()] for name in names)
    start = access.inputs[0] if access else _constant(fixed[0].offset, 8)
    before = found.steps[: found.steps.index(access)] if access else ()
    steps = [step for step in before if step.op != "CALLOTHER"]
    unit, is_store = _SIZES[found.mnemonic[-1]], "], " in found.text
    for k, at in enumerate(range(0, first.size, unit)):
        steps.append(Step("INT_ADD", _ADDRESS, (start, _constant(at, 8))))
        steps += _tested((first if is_store else second).part(at, unit))
        if is_store:
            steps += _loaded(k, second.part(at, unit), is_inverse=True)
            steps.append(Step("STORE", None, (_ADDRESS, _lane(k, unit))))
        else:
            steps += _loaded(k, _constant(0, unit))
    if not is_store:
        steps.append(_collected(first, first.size))
    return replace(found, steps=tuple(steps))


def _tested(mask: Node) -> list[Step]:
    """Whether a lane's memory is touched can be seen, so the top bit of its mask must be public."""
    top = mask.part(mask.size - 1, 1)
    return [Step("INT_SLESS", _BIT, (top, _constant(0, 1))), Step("EFFECT", None, (_BIT,), "touch")]


def _loaded(number: int, other: Node, is_inverse: bool = False) -> list[Step]:
    """The lane gets what is in memory if the bit is set, and otherwise `other`, or the reverse."""
    lane = _lane(number, other.size)
    choices = (other, lane) if is_inverse else (lane, other)
    return [Step("LOAD", lane, (_ADDRESS,)), Step("SELECT", lane, (_BIT, *choices))]


def _lane(number: int, size: int) -> Node:
    return Node("unique", _RESULT + number * size, size)


def _collected(result: Node, size: int) -> Step:
    return Step("INT_ZEXT", result._replace(size=64), (Node("unique", _RESULT, size),))
