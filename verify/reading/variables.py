"""A function's local variables: which of them can be kept in registers, and where each ends."""

import re
from dataclasses import replace

from galactics.verify.reading.llvm import Instruction
from galactics.verify.reading.syntax import Span

Blocks = dict[str, list[Instruction]]

_DESTINATION = "%cleanup.dest.slot"
# rustc gives a variable only its size.
_BYTES = {f"i{8 * size}": f"[ {size} x i8 ]".split() for size in (1, 2, 4, 8, 16)}
_BYTES |= {"i1": [], "ptr": _BYTES["i64"], "float": _BYTES["i32"], "double": _BYTES["i64"]}
_TEMPORARY = re.compile(r"%(retval|cleanup\.[.\w]+|.*\.addr|(agg|ref)\.[.\w]+|coerce|)\d*")


def lifetime(instruction: Instruction) -> tuple[str, str] | None:
    """`start` or `end`, and the variable whose scope does that here."""
    words = instruction.words
    marks = words[0] == "call" and words[2].startswith("@llvm.lifetime.")
    return (words[2].split(".")[2], words[-2]) if marks else None


def scalars(blocks: Blocks) -> dict[str, str]:
    """Variables that are only ever loaded and stored whole, with their types. They are kept as
    registers are, which is several times faster than in memory."""
    instructions = [each for block in blocks.values() for each in block if not lifetime(each)]
    kinds = {
        each.target or "": each.words[1:] for each in instructions if each.words[0] == "alloca"
    }
    found: dict[str, str] = {}
    for each in instructions:
        kind, variable = each.words[1:2], each.words[-1]
        whole = each.words[0] in ("load", "store") and kinds.get(variable) in (
            kind,
            _BYTES.get(kind[0]),
        )
        whole = whole and kind[0] in _BYTES and found.setdefault(variable, kind[0]) == kind[0]
        for word in each.words[: -1 if whole else None]:
            kinds.pop(word, None)
    return {variable: kind for variable, kind in found.items() if variable in kinds}


def unmarked_scopes(blocks: Blocks, scopes: list[Span]) -> dict[str, Span]:
    """clang does not mark the life of a compound literal, nor that of a variable near a label. Each
    is taken to live in the innermost block that has all its uses, which is never too long."""
    listed = [each for block in blocks.values() for each in block]
    marked = {event[1] for event in map(lifetime, listed) if event}
    found = {}
    for variable in {each.target or "" for each in listed if each.words[0] == "alloca"} - marked:
        if scopes and not _TEMPORARY.fullmatch(variable):
            uses = [each for each in listed if variable in each.words]
            around = [span for span in scopes if uses and all(use in span for use in uses)]
            if len(around) > 1:  # the first is the function's body
                found[variable] = around[-1]
    return found


def with_direct_jumps(blocks: Blocks) -> Blocks:
    """clang sends every way out of a scope through one block, which ends the variables and then
    switches on a stored number. Paths would meet there only to part again, and the prover would
    lose sight of which was which. So each jump gets a copy of that block."""
    return {label: _direct(blocks, block) for label, block in blocks.items()}


def _direct(blocks: Blocks, block: list[Instruction]) -> list[Instruction]:
    if len(block) < 2 or block[-2].words[0] != "store" or block[-2].words[-1] != _DESTINATION:
        return block
    *body, jump = block
    number, passed = body[-1].words[2], set()
    while jump.words[:2] == ["br", "label"] and jump.words[2] not in passed:
        passed.add(jump.words[2])
        *rest, last = blocks[jump.words[2]]
        loads = [each.target for each in rest if each.words[-1] == _DESTINATION and each.target]
        ends = [each for each in rest if (lifetime(each) or ("",))[0] == "end"]
        switches = last.words[0] == "switch" and last.words[2] in loads
        if not ends or len(loads + ends) < len(rest) or not (switches or last.words[1] == "label"):
            break
        case = re.search(rf" i32 {number} , label (\S+)", " ".join(last.words))
        to = (case[1] if case else last.words[5]) if switches else last.words[2]
        body, jump = body + ends, replace(jump, words=["br", "label", to])
    return [*body, jump]
