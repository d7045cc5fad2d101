"""Results that depend on the order in which operands are evaluated, as in `mul(a, b, &hi) + hi`.

The language leaves that order open, and gcc's is often the reverse of clang's, so clang's reading
would prove nothing about the user's build. clang itself finds those with no call and no pointer.
"""

import re
from collections.abc import Container, Iterator
from itertools import permutations, product

from galactics.verify.reading.instructions import Registers, Step
from galactics.verify.reading.llvm import Instruction
from galactics.verify.reading.memory import Footprint, Memory, Value
from galactics.verify.reading.refusals import Beyond
from galactics.verify.reading.variables import Blocks, lifetime

FOOTPRINTS = "footprints"
"""The register that holds, for one call, what each watched instruction touched when it last ran."""

# clang's names for the variables and blocks through which one part of an expression feeds another.
_TEMPORARY = re.compile(
    r"%(agg\.tmp|ref\.tmp|coerce|\.compoundliteral|cond\.true|cond\.false|land\.rhs|lor\.rhs)\d*"
)

_Events = frozenset[Instruction]


def unordered(blocks: Blocks, scalars: Container[str]) -> dict[Instruction, set[Instruction]]:
    """For each call or access, the earlier ones that a compiler may put after it: those that go
    into another operand of the same instruction."""
    instructions = [each for block in blocks.values() for each in block if not lifetime(each)]
    needs: dict[str, _Events] = {}
    inside: dict[str, str] = {}  # the temporary that each pointer to a member points into
    made_from: dict[str, list[str]] = {}
    pairs: set[tuple[Instruction, Instruction]] = set()
    for each in instructions:
        operands = [needs[word] for word in each.words if needs.get(word)]
        # The operands of these two are alternatives, or come in a fixed order.
        for one, other in permutations(operands, 2) if each.words[0] not in ("phi", "br") else ():
            pairs.update(product(filter(_may_write, one - other), other - one))
        counts = _is_call(each) or (each.access and each.words[-1] not in scalars)
        needed = _Events([each] if counts else ()).union(*operands)
        needs[each.target or ""], made_from[each.target or ""] = needed, each.words
        if counts and each.words[0] == "store":
            # An assignment waits for the values of its operands, but not for their side effects.
            pairs.update((each, e) for e in needed - {each} if e.words[0] == "store")
            # Whatever goes on to use the stored value, or the old one after `s++`, has this effect.
            for value in _sources(each.words[-4], made_from):
                needs[value] |= needed
        for temporary in filter(_TEMPORARY.fullmatch, (inside.get(w, w) for w in each.words)):
            needs[temporary] = needs.get(temporary, needed) | needed
            if each.target and each.words[0] == "getelementptr":
                inside[each.target] = temporary
    rivals: dict[Instruction, set[Instruction]] = {}
    position = {each: k for k, each in enumerate(instructions)}
    for earlier, later in (sorted(pair, key=position.__getitem__) for pair in pairs):
        rivals.setdefault(earlier, set())
        rivals.setdefault(later, set()).add(earlier)
    return rivals


def _sources(value: str, made_from: dict[str, list[str]]) -> Iterator[str]:
    """A register, and those that it was computed from, back to the loads and calls. A variable's
    address is left out, since later statements use it too."""
    words = made_from.get(value, ["alloca"])
    if words[0] != "alloca":
        yield value
    if words[0] not in ("alloca", "load", "call", "phi"):
        for word in words:
            yield from _sources(word, made_from)


def _may_write(instruction: Instruction) -> bool:
    return instruction.words[0] in ("call", "store")


def _is_call(instruction: Instruction) -> bool:
    """One with no pointer among its arguments can touch none of the caller's memory."""
    return instruction.words[0] == "call" and "ptr" in instruction.words


def watched(memory: Memory, step: Step, own: Instruction, rivals: set[Instruction]) -> Step:
    def run(registers: Registers) -> Value:
        seen: dict[Instruction, Footprint] = registers[FOOTPRINTS]
        with memory.watching() as seen[own]:
            result = step(registers)
        if any(seen[own].conflicts_with(seen[rival]) for rival in rivals if rival in seen):
            raise Beyond("operands whose order of evaluation matters, and is left to the compiler")
        return result

    return run
