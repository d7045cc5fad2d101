"""From someone's files, as they stand, to the program of one function."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from galactics.core.programs.program import Graph, Operation, Program, deeply
from galactics.core.specs.languages import LANGUAGES
from galactics.core.storage.scratch import scratch_folder
from galactics.templates import render
from galactics.verify.reading.clang import clang
from galactics.verify.reading.linking import linked
from galactics.verify.reading.llvm import Module
from galactics.verify.reading.reader import MAX_BLOCKS, Reader
from galactics.verify.reading.refusals import OutOfReach, Unsupported
from galactics.verify.reading.syntax import Syntax
from galactics.verify.reading.tokens import departures, words
from galactics.verify.reading.understood import check_flags
from galactics.verify.reading.units import Unit
from galactics.verify.running.compiler import compiler, optimisation
from galactics.verify.running.crates import check_crate_text, crate_instructions
from galactics.verify.running.subject import Subject


@dataclass(frozen=True, eq=False)
class Source(Program):
    """`paths` are the conditions under which each side of each branch is taken."""

    paths: tuple[Operation, ...] = ()


def read_function(
    subject: Subject, graph: Graph, possible: Callable[[Operation], bool], steps: int = MAX_BLOCKS
) -> Source:
    """Its one output is the result, widened to 64 bits as the harness widens it.

    `OutOfReach` is raised only of code in which nothing else was found to refuse.
    """
    with scratch_folder() as folder:
        if subject.language != "rust":
            return _read(subject, *_units(subject, folder), graph, possible, steps)
        check_crate_text(subject)
        debug, *release = (
            _read(subject, Module(text), None, graph, possible, steps)
            for text in crate_instructions(subject, folder)
        )
    if any(each.outputs != debug.outputs for each in release):
        raise Unsupported("a debug_assert that changes the result").at(subject.source.name)
    return debug


def _read(
    subject: Subject,
    module: Module,
    syntax: Syntax | None,
    graph: Graph,
    possible: Callable[[Operation], bool],
    steps: int,
) -> Source:
    reader, x = Reader(module, syntax, graph, possible), graph.input(0, subject.input.bits)
    reader.blocks_left = steps
    try:
        if subject.has_floats:
            raise OutOfReach("floating point").at(subject.source.name)
        with deeply():
            result = reader.call("@galactics_entry", [x])
    except (OutOfReach, RecursionError):
        reader.screen("@galactics_entry")
        raise
    reader.require_set([result])
    result = graph.resized(result, 64, subject.output.signed)
    return Source((x,), (result,), tuple(reader.hazards.values()), tuple(reader.paths))


def _units(subject: Subject, folder: Path) -> tuple[Module, Syntax]:
    (folder / "entry").write_text(render("check/entry.c.j2", subject=subject))
    files = [(subject.language, [*subject.preprocessing, "entry"]), *subject.other_units]
    texts, syntax = [], Syntax()
    for number, (language, flags) in enumerate(files):
        check_flags(compiler(language))
        unit = Unit.for_user(language, flags, folder, number)
        for changed, cause in _variations(language):
            other = Unit.for_user(language, [*flags, *changed], folder, number)
            if words(other.tokens) != words(unit.tokens):
                place = next(iter(departures(other.tokens, unit.tokens)), "")
                raise Unsupported(f"code that changes with {cause}").at(place)
        texts.append(unit.translated(syntax))
    return linked(texts), syntax


def _variations(language: str) -> Iterator[tuple[list[str], str]]:
    """Flags that must not change the text. Where the user has named no level, the claim is about
    all of them. And the file is included here, which it may not be in the user's build."""
    variable = LANGUAGES[language].variable
    for level in ("-O0", "-Os") if optimisation(language) else ():
        yield [level], f"the level of optimisation; give yours in {variable}"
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
