"""From someone's files, as they stand, to the program of one function."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from galactics.core.programs.program import Graph, Operation, Program, deeply
from galactics.core.specs.languages import LANGUAGES
from galactics.core.storage.scratch import scratch_folder
from galactics.templates import render
from galactics.verify.reading.clang import clang
from galactics.verify.reading.floating import FloatingPoint
from galactics.verify.reading.linking import linked
from galactics.verify.reading.llvm import Module, Type
from galactics.verify.reading.reader import MAX_BLOCKS, Reader
from galactics.verify.reading.refusals import OutOfReach, Unsupported
from galactics.verify.reading.syntax import Syntax
from galactics.verify.reading.tokens import departures, words
from galactics.verify.reading.understood import (
    check_flags,
    check_rust_flags,
    loose_floats,
    may_contract,
    names_target,
)
from galactics.verify.reading.units import Unit
from galactics.verify.running.compiler import compiler, optimisation
from galactics.verify.running.crates import check_crate_text, crate_instructions
from galactics.verify.running.processor import other_fma_macros
from galactics.verify.running.subject import Subject


@dataclass(frozen=True, eq=False)
class Source(Program):
    """`paths` are the conditions under which each side of each branch is taken."""

    paths: tuple[Operation, ...] = ()


def read_function(
    subject: Subject, graph: Graph, possible: Callable[[Operation], bool], steps: int = MAX_BLOCKS
) -> Source:
    """Its one output is the result that is judged. A float is the word that holds it.

    `OutOfReach` is raised only of code in which nothing else was found to refuse.
    """

    def read(module: Module, syntax: Syntax | None, barred: Unsupported | None = None) -> Source:
        reader = Reader(module, syntax, graph, possible)
        reader.blocks_left = steps
        reader.floating = barred or FloatingPoint(graph, reader.hazard, contracts(subject))
        return read_entry(subject, reader)

    with scratch_folder() as folder:
        if subject.language != "rust":
            return read(*translated(subject, folder))
        check_rust_flags(subject.flags)
        check_crate_text(subject)
        debug, *release = (read(Module(text), None) for text in crate_instructions(subject, folder))
    if any(each.outputs != debug.outputs for each in release):
        raise Unsupported("a debug_assert that changes the result").at(subject.source.name)
    return debug


def contracts(subject: Subject) -> bool:
    """Whether a compiler is free to fuse a product with a sum. rustc never does."""
    return subject.language != "rust" and any(
        may_contract([*compiler(language), *subject.flags]) for language, _ in files_of(subject)
    )


def read_entry(subject: Subject, reader: Reader) -> Source:
    """The entry point takes all by address, since targets differ on how they pass 128 bits."""
    graph, memory = reader.graph, reader.memory
    inputs = tuple(graph.input(k, kind.bits) for k, kind in enumerate(subject.inputs))
    *places, out = (memory.allocate(kind.bits // 8) for kind in (*subject.inputs, subject.output))
    for place, x in zip(places, inputs, strict=True):
        memory.put(place, x, x.width // 8)
    spares = [each.type for each in subject.spares.values()] if subject.language == "rust" else []
    places += [out, *(memory.allocate(kind.bits // 8) for kind in spares if kind)]
    try:
        with deeply():
            reader.call("@galactics_entry", [*places])
    except (OutOfReach, RecursionError):
        reader.screen("@galactics_entry")
        raise
    result = memory.load(out, Type("int", subject.output.bits // 8, 1, subject.output.bits))
    reader.require_set([result])
    return Source(inputs, (result,), tuple(reader.hazards.values()), tuple(reader.paths))


def files_of(subject: Subject) -> list[tuple[str, list[str]]]:
    return [(subject.language, [*subject.preprocessing, "entry"]), *subject.other_units]


def translated(subject: Subject, folder: Path) -> tuple[Module, Syntax, Unsupported | None]:
    """The last is what bars floating point, if anything does."""
    (folder / "entry").write_text(render("check/entry.c.j2", subject=subject))
    texts, syntax, barred = [], Syntax(), None
    for number, (language, flags) in enumerate(files_of(subject)):
        command = [*compiler(language), *subject.flags]
        check_flags(command)
        read = partial(Unit.for_user, language, folder=folder, number=number)
        unit = read(flags)
        for changed, cause in _variations(language, subject.flags):
            if refusal := _change(unit, read([*flags, *changed]), cause):
                raise refusal
        if may_contract(command) and not names_target(command):
            cause = "whether there is FMA; say which with -mfma or -mno-fma in `flags`"
            refusal = _change(unit, read([*flags, *other_fma_macros()]), cause)
            # Integer code is not held up by the floating point that shares its file.
            if refusal and any(kind.is_float for kind in (*subject.inputs, subject.output)):
                raise refusal
            barred = refusal or barred
        texts.append(unit.translated(syntax))
        if loose := loose_floats(command, unit.tokens):
            barred = barred or OutOfReach(loose)
    return linked(texts), syntax, barred


def _change(unit: Unit, other: Unit, cause: str) -> Unsupported | None:
    if words(other.tokens) == words(unit.tokens):
        return None
    place = next(iter(departures(other.tokens, unit.tokens)), "")
    return Unsupported(f"code that changes with {cause}").at(place)


def _variations(language: str, flags: Sequence[str]) -> Iterator[tuple[list[str], str]]:
    """Flags that must not change the text. Where the user has named no level, the claim is about
    all of them. And the file is included here, which it may not be in the user's build."""
    variable = LANGUAGES[language].variable
    for level in ("-O0", "-Os") if optimisation(language, flags) else ():
        yield [level], f"the level of optimisation; give yours in `flags` or in {variable}"
    yield ["-w", "-D__INCLUDE_LEVEL__=0"], "whether it is included"


def compile_watched(language: str, flags: Sequence[str], folder: Path, output: str) -> None:
    """clang's object, which shows what the user's build may hide. It traps on undefined behaviour,
    some of which gcc folds away before its own checks. Variables start as a pattern that is a NaN
    or a wild pointer, and a write to a global crashes."""
    options = [*Unit.for_user(language, flags, folder).written(folder), "-O2", "-fPIC"]
    checks = ["-fsanitize=undefined", "-fsanitize-trap=all", "-ftrivial-auto-var-init=pattern"]
    text = clang([*options, *checks, "-ffp-contract=off", "-S", "-emit-llvm", "unit"], folder)
    if "@llvm.global_ctors" not in text:  # with those, the reader refuses every variable
        text = re.sub(r"(?m)^(@(?!llvm\.)\S+ = (?!extern)[\w ]*?)\bglobal ", r"\1constant ", text)
    (folder / "unit.ll").write_text(text)
    as_it_is = ["-c", "-ffunction-sections", "-Xclang", "-disable-llvm-passes"]
    clang([*options, *as_it_is, "-x", "ir", "unit.ll"], folder, output)
