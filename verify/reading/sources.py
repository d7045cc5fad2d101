"""From someone's C or C++ files, as they stand, to the program of one function."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from pathlib import Path

from galactics.core.programs.program import Graph, Operation, Program, deeply, in_order
from galactics.core.storage.scratch import scratch_folder
from galactics.templates import render
from galactics.verify.reading.clang import IN_DETAIL, TO_IR, clang, home, syntax_tree
from galactics.verify.reading.linking import linked
from galactics.verify.reading.reader import MAX_BLOCKS, Reader
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.syntax import Node, Survey, Syntax, marker, unmarked
from galactics.verify.running.compiler import CompileError, compiler, diagnostics, run_compiler
from galactics.verify.running.subject import Subject

_MARKER = re.compile(r'# (\d+) (".*")((?: \d)*)')
# Flags in CC that change what the language means.
_MEANINGFUL = re.compile(
    r"-std=.*|-f(no-)?(wrapv|(un)?signed-char|strict-aliasing|short-enums|short-wchar)"
    r"|-fpack-struct.*|-m(arch=.*|avx.*|bmi.*|32|x32)"
)
# Where ziglang keeps the headers of the compiler, and of the C++ and C libraries.
_STANDARD = ("lib/include", "lib/libcxx/include", "lib/libc/include/generic-glibc")


@dataclass(frozen=True, eq=False)
class Source(Program):
    """`paths` are the conditions under which each side of each branch is taken."""

    paths: tuple[Operation, ...] = ()


def read_function(
    subject: Subject, graph: Graph, possible: Callable[[Operation], bool], steps: int = MAX_BLOCKS
) -> Source:
    """Its one output is the result, widened to 64 bits as the harness widens it."""
    if subject.language == "rust" or subject.has_floats:
        raise Unsupported(f"{subject.source.name}: Rust and floating point are run, and not read")
    with scratch_folder() as folder:
        (folder / "entry").write_text(render("check/entry.c.j2", subject=subject))
        units = [(subject.language, [*subject.preprocessing, "entry"]), *subject.other_units]
        texts, syntax = [], Syntax()
        try:
            for number, (language, flags) in enumerate(units):
                options = prepare(language, flags, folder, number)
                texts.append(_clang([*options, *TO_IR, *IN_DETAIL, "unit"], folder))
                Survey(syntax, (folder / "unit").read_bytes(), _tree(language, options, folder))
        except CompileError as error:
            raise Unsupported(str(error)) from None
    reader = Reader(linked(texts), graph, possible)
    reader.blocks_left, reader.syntax, x = steps, syntax, graph.input(0, subject.input.bits)
    with deeply():
        try:
            result = reader.call("@galactics_entry", [x])
        except (ValueError, LookupError, AttributeError, TypeError) as error:
            raise Unsupported(
                f"{graph.place}: code that the reader does not know ({error})"
            ) from None
    graph.place = result.place
    reader.hazard(_unset(graph, result), "undefined behaviour: a value that was never set")
    return Source((x,), (result,), tuple(reader.hazards.values()), tuple(reader.paths))


def _unset(g: Graph, result: Operation) -> Operation:
    """When the result comes from something that was not initialised."""
    never, found = g.constant(0, 1), dict[Operation, Operation]()
    for op in in_order([result]):
        parts = [found[arg] for arg in op.args]
        if op.op in ("select", "lookup") and any(part is not never for part in parts[1:]):
            parts = [parts[0], g.make(op.op, op.args[0], *parts[1:])]
        found[op] = reduce(partial(g.make, "|"), parts, g.constant(op.op == "undefined", 1))
    return found[result]


def compile_watched(language: str, flags: Sequence[str], folder: Path, output: str) -> None:
    """An object that traps on undefined behaviour. gcc folds some away before its own checks."""
    checks = ["-O0", "-c", "-fPIC", "-fsanitize=undefined", "-fsanitize-trap=all"]
    options = prepare(language, flags, folder)
    _clang([*options, *checks, "-ffunction-sections", "unit"], folder, output)


def _clang(arguments: Sequence[str], folder: Path, output: str = "-") -> str:
    try:
        return clang(arguments, folder, output)
    except CompileError as error:
        raise CompileError(unmarked(str(error))) from None


def _tree(language: str, options: Sequence[str], folder: Path) -> Node:
    """The standard headers are compiled beforehand, which keeps them out of the tree. Those of C++
    would add hundreds of megabytes."""
    lines = (folder / "unit").read_text().splitlines(keepends=True)
    (folder / "standard").write_text("".join(s for s in lines if s.startswith("#include")))
    _clang([*options, "-x", f"{language}-header", "standard"], folder, "standard.pch")
    return syntax_tree([*options, "-include-pch", "standard.pch", "unit"], folder)


def prepare(language: str, flags: Sequence[str], folder: Path, number: int = 0) -> list[str]:
    """Write the file `unit`, and return the options with which clang is to read it.

    The user's compiler preprocesses the user's files, so that the code which is read is the code
    which is run, whatever it asks about the compiler. clang takes the standard headers itself.
    """
    expanded = run_compiler(["-x", language, "-O3", "-E", "-dI", *flags], folder, language)
    (folder / "unit").write_text("\n".join(_own_lines(expanded, number)))
    return list(_options(language, tuple(compiler(language))))


@cache
def _options(language: str, command: tuple[str, ...]) -> tuple[str, ...]:
    """The target, the dialect and the system's headers, as the user's compiler has them."""
    with scratch_folder() as folder:
        report = diagnostics(["-x", language, "-E", "-v", "/dev/null"], folder, language)
        target = run_compiler(["-dumpmachine"], folder, language).strip()
    listed = report.partition("<...> search starts here:")[2].partition("End of search")[0]
    folders = [line.split(" (")[0].strip() for line in listed.strip().splitlines()]
    # The C++ library wraps the compiler's headers, and those wrap the C library's.
    folders.insert(sum("c++" in each for each in folders), str(home() / "lib/include"))
    own = [f"--target={target}", *filter(_MEANINGFUL.fullmatch, command)]
    return ("-x", language, "-Wno-everything", *own, *(f"-isystem{each}" for each in folders))


def _own_lines(expanded: str, unit: int) -> Iterator[str]:
    """Preprocessed text, with each standard header put back as the line that included it. A library
    that is merely installed beside those stays as it was expanded, under the user's macros."""
    in_system, directive = [False], ""
    for stretch, line in enumerate(expanded.splitlines()):
        if found := _MARKER.fullmatch(line):
            flags = found[3].split()
            if "1" in flags:
                in_system.append(in_system[-1] or ("3" in flags and _is_standard(directive)))
                if in_system[-2:] == [False, True]:
                    yield directive
                directive = ""
            elif "2" in flags:
                in_system.pop()
            if not in_system[-1]:
                yield marker(unit, stretch, found[1], found[2])
        elif not in_system[-1]:
            directive, line = (line, "") if line.startswith("#include") else (directive, line)
            yield line


def _is_standard(directive: str) -> bool:
    """There is no directive for a header that the compiler includes by itself."""
    name = re.search(r'[<"](.*)[>"]', directive)
    return not name or any((home() / each / name[1]).is_file() for each in _STANDARD)
