"""One file of C or C++ after its preprocessor, and the instructions that clang makes of that."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from galactics.core.storage.scratch import scratch_folder
from galactics.verify.reading.clang import TO_IR, clang, home, syntax_tree
from galactics.verify.reading.folding import WARNINGS, check_folding
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.syntax import Survey, Syntax, marker
from galactics.verify.reading.tokens import Token, marked_tokens
from galactics.verify.reading.understood import check_extensions, passed_on, wraps_around
from galactics.verify.running.compiler import (
    CompileError,
    compiler,
    diagnostics,
    optimisation,
    run_compiler,
)

PREPROCESS = ("-E", "-dI", "-dD")
# A compiler need not elide a copy, so what is read is the code that makes them all.
_FOR_CXX = ("-fsanitize=null", "-fno-elide-constructors")
_MARKER = re.compile(r'# (\d+) (".*")((?: \d)*)')
# Where ziglang keeps the headers of the compiler, and of the C++ and C libraries.
_STANDARD = ("lib/include", "lib/libcxx/include", "lib/libc/include/generic-glibc")


@dataclass(frozen=True)
class Unit:
    """`text` has the user's own lines, and an `#include` for each standard header, which clang
    takes itself. It is to be read with `options`. `macros` are those that the user's files define.
    """

    language: str
    text: str
    options: tuple[str, ...]
    macros: dict[str, str] = field(compare=False)

    @classmethod
    def of(cls, language: str, expanded: str, options: Sequence[str], number: int = 0) -> "Unit":
        """`expanded` is what a compiler gave with the flags `PREPROCESS`."""
        text = "\n".join(_own_lines(expanded, number))
        macros = dict(re.findall(r"(?m)^#define (\w+) (.*)", text))
        return cls(language, re.sub("(?m)^#(define|undef) .*", "", text), tuple(options), macros)

    @classmethod
    def for_user(cls, language: str, flags: Sequence[str], folder: Path, number: int = 0) -> "Unit":
        """The user's compiler preprocesses the user's files, so that the code which is read is the
        code which is run, whatever it asks about the compiler."""
        arguments = ["-x", language, *optimisation(language, flags), *PREPROCESS, *flags]
        options = (*user_options(language), *passed_on(flags))
        return cls.of(language, run_compiler(arguments, folder, language), options, number)

    @cached_property
    def tokens(self) -> list[Token]:
        return marked_tokens(self.text)

    @property
    def code(self) -> list[str]:
        """Its words, less those of its directives."""
        return re.findall(r"\w+|\S", re.sub("(?m)^#.*", "", self.text))

    def written(self, folder: Path) -> list[str]:
        """Write the file `unit`, and return the options with which clang is to read it."""
        (folder / "unit").write_text(self.text)
        return ["-x", self.language, "-Wno-everything", *self.options]

    def translated(self, syntax: Syntax) -> str:
        """Return its LLVM IR, and add to `syntax` what only its text shows."""
        check_extensions(self.tokens)
        with scratch_folder() as folder:
            options, lines = self.written(folder), self.text.splitlines(keepends=True)
            # Compiled beforehand, the standard headers stay out of the tree. Those of C++ would
            # add hundreds of megabytes.
            (folder / "standard").write_text("".join(s for s in lines if s.startswith("#include")))
            options += [*TO_IR, *WARNINGS, *(_FOR_CXX if self.language == "c++" else ())]
            # Without this check, an overflow between two constants would leave no instruction.
            if not wraps_around(options):
                options.append("-fsanitize=signed-integer-overflow")
            try:
                clang(
                    [*options, "-x", f"{self.language}-header", "standard"], folder, "standard.pch"
                )
                options += ["-include-pch", "standard.pch", "unit"]
                instructions = clang([*options, "-S", "-emit-llvm"], folder)
                survey = Survey(syntax, self.text.encode(), syntax_tree(options, folder))
            except CompileError as error:
                raise Unsupported(str(error)) from None
        check_folding(self.tokens, survey.bit_fields)
        return instructions


def user_options(language: str) -> tuple[str, ...]:
    """The target, the dialect and the system's headers, as the user's compiler has them."""
    return _options(language, tuple(compiler(language)))


@cache
def _options(language: str, command: tuple[str, ...]) -> tuple[str, ...]:
    with scratch_folder() as folder:
        report = diagnostics(["-x", language, "-E", "-v", "/dev/null"], folder, language)
        target = run_compiler(["-dumpmachine"], folder, language).strip()
    listed = report.partition("<...> search starts here:")[2].partition("End of search")[0]
    folders = [line.split(" (")[0].strip() for line in listed.strip().splitlines()]
    # Another clang's own headers have the guards of ours, and would hide the C library's.
    folders = [each for each in folders if not Path(each, "__stddef_max_align_t.h").exists()]
    # The C++ library wraps the compiler's headers, and those wrap the C library's.
    folders.insert(sum("c++" in each for each in folders), str(home() / "lib/include"))
    return (f"--target={target}", *passed_on(command), *(f"-isystem{each}" for each in folders))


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
