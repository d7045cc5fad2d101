"""Results that depend on the order in which operands are evaluated, as in `mul(a, b, &hi) + hi`.

The language leaves that order open, and gcc's is often the reverse of clang's, so clang's reading
would prove nothing about the user's build. clang itself finds those with no call and no pointer.
"""

import re
from collections.abc import Container, Iterable, Iterator
from itertools import combinations, permutations, product

from galactics.verify.reading.instructions import Registers, Step
from galactics.verify.reading.llvm import Instruction
from galactics.verify.reading.memory import Footprint, Memory
from galactics.verify.reading.pointers import Value
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.syntax import Index, Span, Syntax
from galactics.verify.reading.variables import lifetime

FOOTPRINTS = "footprints"
"""The register that holds, for one call, what each watched instruction touched when it last ran."""

# clang's names for the variables and blocks through which one part of an expression feeds another.
_TEMPORARY = re.compile(
    r"%(agg\.tmp|ref\.tmp|coerce|\.compoundliteral|cond\.true|cond\.false|land\.rhs|lor\.rhs)\d*"
)

_Events = frozenset[Instruction]
Pair = tuple[Instruction, Instruction]


def unordered_in_text(
    instructions: list[Instruction], scalars: Container[str], syntax: Syntax
) -> Iterator[Pair]:
    """Calls and accesses that stand in two operands of one operator, and may meet in memory."""

    def may_meet(pair: Pair) -> bool:
        kept = [each.words[-1] if each.words[-1] in scalars else None for each in pair]
        return kept[0] == kept[1] and any(each.may_write for each in pair)

    order = {each: k for k, each in enumerate(instructions)}
    events = Index(e for e in instructions if (_is_call(e) and not lifetime(e)) or _is_access(e))
    for spans, is_call in syntax.operands:
        operands = [inside for span in spans if (inside := events.within(span))]
        if any(each.may_write for operand in operands for each in operand):
            for one, other in combinations(operands, 2):
                # A call has the position of its first operand, but is known by coming last.
                pairs = (p for p in product(one, other) if not is_call or order[p[0]] < order[p[1]])
                yield from filter(may_meet, pairs)
    # An operator waits for the values of its operands, but not for their side effects. And clang
    # reads a struct argument, or the left side of `+=`, only when all operands are done.
    makers = {each.target: each for each in instructions}
    first = {word: each for each in reversed(instructions) for word in each.words}

    def reads_late(own: Instruction, sign: Span, whole: Span) -> bool:
        """Not if it is from the temporary that holds an operand's value, or from the result."""
        source = _source(own, makers)
        if source is None or (maker := makers.get(source)) is None:
            return source is not None
        if maker.words[0] == "alloca":
            return first[source] not in whole
        return maker.words[0] != "call" or maker not in sign

    for sign, whole in syntax.operators:
        writers = [each for each in events.within(whole) if each.may_write and each not in sign]
        for own in events.within(sign) if writers else ():
            if own.words[0] == "store":
                yield from filter(may_meet, ((own, e) for e in writers if e.words[0] == "store"))
            elif reads_late(own, sign, whole):
                yield from filter(may_meet, ((own, each) for each in writers))


def _source(instruction: Instruction, makers: dict[str | None, Instruction]) -> str | None:
    """The variable or the pointer from which it loads or copies, if it does either."""
    words = instruction.words
    if words[0] == "call" and not words[2].startswith("@llvm.memcpy"):
        return None
    source = words[-1] if words[0] == "load" else words[words.index(",") + 2]
    while source in makers and (words := makers[source].words)[0] == "getelementptr":
        source = words[len(words) - words[::-1].index("ptr")]
    return source


def unordered_by_value(instructions: list[Instruction], scalars: Container[str]) -> set[Pair]:
    """Those that go into two operands of one instruction. This finds what has no place in the tree:
    the standard library's code, and a default argument."""
    needs: dict[str, _Events] = {}
    inside: dict[str, str] = {}  # the temporary that each pointer to a member points into
    made_from: dict[str, list[str]] = {}
    pairs: set[Pair] = set()
    for each in instructions:
        operands = [needs[word] for word in each.words if needs.get(word)]
        # The operands of these two are alternatives, or come in a fixed order.
        for one, other in permutations(operands, 2) if each.words[0] not in ("phi", "br") else ():
            pairs.update(product((e for e in one - other if e.may_write), other - one))
        counts = _is_call(each) or (_is_access(each) and each.words[-1] not in scalars)
        needed = _Events([each] if counts else ()).union(*operands)
        needs[each.target or ""], made_from[each.target or ""] = needed, each.words
        if counts and each.words[0] == "store":
            pairs.update((each, e) for e in needed - {each} if e.words[0] == "store")
            # Whatever goes on to use the stored value, or the old one after `s++`, has this effect.
            for value in _sources(each.words[-4], made_from):
                needs[value] |= needed
        for temporary in filter(_TEMPORARY.fullmatch, (inside.get(w, w) for w in each.words)):
            needs[temporary] = needs.get(temporary, needed) | needed
            if each.target and each.words[0] == "getelementptr":
                inside[each.target] = temporary
    return pairs


def rivals_of(
    instructions: list[Instruction], pairs: Iterable[Pair]
) -> dict[Instruction, set[Instruction]]:
    """For each instruction of a pair, the earlier ones that a compiler may put after it."""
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


def _is_access(instruction: Instruction) -> bool:
    return instruction.words[0] in ("load", "store")


def _is_call(instruction: Instruction) -> bool:
    """One with no pointer among its arguments can touch none of the caller's memory."""
    return instruction.words[0] == "call" and "ptr" in instruction.words


def watched(memory: Memory, step: Step, own: Instruction, rivals: set[Instruction]) -> Step:
    def run(registers: Registers) -> Value:
        seen: dict[Instruction, Footprint] = registers[FOOTPRINTS]
        with memory.watching() as seen[own]:
            result = step(registers)
        if any(seen[own].conflicts_with(seen[rival]) for rival in rivals if rival in seen):
            raise Unsupported(
                "operands whose order of evaluation matters, and is left to the compiler"
            )
        return result

    return run
