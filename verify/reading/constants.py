"""Writes to a const local. A compiler may go on using the value that the variable began with."""

import re

from galactics.verify.reading.instructions import Registers, Step
from galactics.verify.reading.llvm import Instruction
from galactics.verify.reading.memory import Memory
from galactics.verify.reading.pointers import Value, targets
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.syntax import Index, Span, Syntax
from galactics.verify.reading.variables import lifetime

_RESULT = "%agg.result"  # the caller's memory, in which clang makes a struct that it will return


def declarations(
    instructions: list[Instruction], parameters: list[str], syntax: Syntax
) -> dict[str, list[Span]]:
    """Each const variable, with the declarations around its first use. Only what stands in all of
    them may write it. A parameter has none, and is set by a store that has no position."""
    placed = [each for each in instructions if each.position]
    # A temporary's scope opens where its expression starts, which an inner temporary's may share.
    uses = [each for each in placed if not (lifetime(each) or ("", ""))[1].startswith("%ref.tmp")]
    first = {word: each for each in reversed(uses) for word in each.words}
    own = {each.target or "" for each in instructions if each.words[0] == "alloca"} | {_RESULT}
    names = {name for span, name in syntax.parameters if placed[0] in span}
    # A struct that is passed by value has its parameter's name, and any other a copy beside it.
    copies = {f"%{name}.addr" if f"%{name}.addr" in own else f"%{name}" for name in names}
    found: dict[str, list[Span]] = {each: [] for each in copies & {*own, *parameters}}
    index = Index(first[variable] for variable in own & first.keys())
    for span, name in syntax.constants:
        for word in {word for each in index.within(span) for word in own.intersection(each.words)}:
            if first[word] in span and _may_be_called(word, name):
                found.setdefault(word, []).append(span)
    return found


def is_barred(instruction: Instruction, spans: list[Span]) -> bool:
    """Whether it must leave alone a variable with those declarations."""
    inside = bool(spans) and all(instruction in span for span in spans)
    return instruction.may_write and instruction.position is not None and not inside


def _may_be_called(variable: str, name: str) -> bool:
    """clang numbers a name that is taken, quotes one that is not ASCII, and makes a variable in the
    place of the result if it is to be returned."""
    return bool(re.fullmatch(rf'%({re.escape(name)}\d*|".*"|retval|agg\.result)', variable))


def guarded(memory: Memory, step: Step, variables: set[str]) -> Step:
    def run(registers: Registers) -> Value:
        watched = {each for variable in variables for each in targets(registers[variable])}
        with memory.watching(lambda pointer: pointer.target in watched) as footprint:
            result = step(registers)
        if footprint.written:
            raise Unsupported("a write to a const variable")
        return result

    return run
