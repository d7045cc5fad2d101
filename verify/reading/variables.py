"""A function's local variables: which of them can be kept in registers, and where each ends."""

import re
from dataclasses import replace

from galactics.verify.reading.llvm import Instruction

Blocks = dict[str, list[Instruction]]

_DESTINATION = "%cleanup.dest.slot"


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
        each.target: each.words[1]
        for each in instructions
        if each.target and re.fullmatch(r"alloca (i\d+|ptr)", " ".join(each.words))
    }
    for each in instructions:
        whole = each.words[0] in ("load", "store") and kinds.get(each.words[-1]) == each.words[1]
        for word in each.words[: -1 if whole else None]:
            kinds.pop(word, None)
    return kinds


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
