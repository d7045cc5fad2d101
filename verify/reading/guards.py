"""Which instructions of a function are checked as they run, for what a compiler may assume."""

from functools import partial

from galactics.verify.reading.constants import declarations, guarded, is_barred
from galactics.verify.reading.instructions import Registers, Step
from galactics.verify.reading.llvm import Instruction
from galactics.verify.reading.memory import Memory
from galactics.verify.reading.refusals import OutOfReach, Unsupported
from galactics.verify.reading.sequencing import (
    rivals_of,
    unordered_by_value,
    unordered_in_text,
    watched,
)
from galactics.verify.reading.syntax import Syntax
from galactics.verify.reading.variables import Blocks, lifetime, scalars, unmarked_scopes


class Guards:
    """Only accesses to memory can be watched. So `scalars`, the variables that are kept as
    registers, leaves out any that is under suspicion."""

    def __init__(self, blocks: Blocks, parameters: list[str], syntax: Syntax | None) -> None:
        """Rust has no `syntax`, since it leaves no order open and lets no constant be written."""
        listed = [each for block in blocks.values() for each in block]
        instructions = [each for each in listed if not lifetime(each)]
        kept, is_c, syntax = scalars(blocks), syntax is not None, (syntax or Syntax()).about(listed)
        pairs = [*unordered_in_text(listed, kept, syntax)]
        constants = declarations(listed, parameters, syntax)
        suspect = {each.words[-1] for each, _ in pairs}
        for each in instructions:
            if (target := each.words[-1]) in constants and is_barred(each, constants[target]):
                suspect.add(target)
        self.scalars = {name: kind for name, kind in kept.items() if name not in suspect}
        pairs += unordered_by_value(instructions, kept) if is_c else ()
        self._rivals = rivals_of(instructions, pairs)
        self.scopes = unmarked_scopes(blocks, syntax.scopes)
        self._constants = {name: constants[name] for name in constants.keys() - self.scalars.keys()}
        self._obstacles = syntax.obstacles

    def around(self, step: Step, instruction: Instruction, memory: Memory) -> Step:
        variables = {name for name, at in self._constants.items() if is_barred(instruction, at)}
        if variables:
            step = guarded(memory, step, variables)
        if instruction in self._rivals:
            step = watched(memory, step, instruction, self._rivals[instruction])
        return step

    def refusals(self, instruction: Instruction) -> list[Step]:
        causes = (cause for span, cause in self._obstacles if instruction in span)
        return [partial(refuse, OutOfReach(cause)) for cause in causes]


def refuse(error: Unsupported, _: Registers) -> None:
    raise error
