"""Building a function into a program that runs it on many inputs."""

import hashlib
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import resources
from pathlib import Path

from galactics.core.storage.scratch import scratch_folder
from galactics.templates import render
from galactics.verify.running.compiler import (
    CompileError,
    compiler,
    optimisation,
    run_compiler,
    version,
)
from galactics.verify.running.crates import build_crate, check_crate
from galactics.verify.running.subject import Subject

_UNDEFINED = ["-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
_TRAPS = [*_UNDEFINED, "-fsanitize-undefined-trap-on-error"]  # needs no run-time library
_PROBE = [*_UNDEFINED, "-fno-sanitize=object-size"]
# What stays in a program whose optimiser could not account for every use of a pointer.
_USES_POINTERS = re.compile(rb"handle_(type_mismatch|pointer_overflow|nonnull)|alloc|\0(mem|str)")
_FLOAT_PRODUCT = re.compile(r"\t(v?mul[sp][sd]|fmul|v?fn?m(add|sub|l[as]))")  # x86-64 and AArch64
# Other functions in the file may call code that lives elsewhere.
_DROP_UNUSED = "-Wl,-dead_strip" if sys.platform == "darwin" else "-Wl,--gc-sections"

COMPARING, LISTING = ("harness.c", "subject.c.j2"), ("listing.c", "rows.c.j2")
"""A harness, and the template of the entry point that it calls. The first compares the results
with a reference itself, and the second only writes them down."""

Translate = Callable[[str, Sequence[str], Path, str], None]
"""From a language, the preprocessor's arguments and a folder, to the object that is named."""
Edit = Callable[[int, str, str], str]
"""From the number of a file, its language and its preprocessed text, to the text to compile."""


@dataclass(frozen=True)
class Executable:
    """`identity` changes whenever the preprocessed code, the compiler or its flags do.

    `checks_memory` says that no stray pointer can go unnoticed.
    """

    image: bytes
    identity: str
    checks_memory: bool


def check_call(subject: Subject) -> None:
    """Raise what the user's compiler has against the call of the function."""
    with scratch_folder() as folder:
        if subject.language == "rust":
            check_crate(subject, folder)
        else:
            (folder / "entry.c").write_text(render("check/signature.c.j2", subject=subject))
            run_compiler([*_front(subject), "-fsyntax-only", "entry.c"], folder, subject.language)


def multiplies_floats(subject: Subject) -> bool:
    """Whether the function's build has any product of floats, which a compiler might contract."""
    with scratch_folder() as folder:
        (folder / "entry.c").write_text(render("check/entry.c.j2", subject=subject))
        units = [(subject.language, [*_front(subject), "entry.c"]), *subject.other_units]
        texts = (run_compiler([*flags, "-S", "-o", "-"], folder, each) for each, flags in units)
        return any(map(_FLOAT_PRODUCT.search, texts))


def _front(subject: Subject) -> list[str]:
    strict = ["-xc++"] if subject.language == "c++" else ["-Werror=implicit-function-declaration"]
    level = optimisation(subject.language, subject.flags)
    return [*level, *strict, *subject.preprocessing]


def build(
    subject: Subject,
    translate: Translate | None = None,
    parts: tuple[str, str] = COMPARING,
    edit: Edit = lambda number, language, text: text,
    crate_texts: Mapping[Path, str] | None = None,
) -> Executable:
    """`translate` takes the place of the user's compiler, and brings its own checks. `edit` changes
    C and C++, and `crate_texts` take the place of files of Rust."""
    with scratch_folder() as folder:
        harness, is_rust = (
            (resources.files(__package__) / parts[0]).read_text(),
            subject.language == "rust",
        )
        (folder / "subject.c").write_text(render(f"check/{parts[1]}", subject=subject))
        units = [(subject.language.replace("rust", "c"), [*_front(subject), "subject.c"])]
        units += [
            (each, ["-x", each, *optimisation(each, flags), *flags])
            for each, flags in subject.other_units
        ]
        options = [] if is_rust else [*_for_the_compiler(subject.flags), *subject.late_flags]
        text = harness + version("c") + " ".join(options)
        text += "".join(run_compiler(["-E", "-P", *flags], folder, each) for each, flags in units)
        (folder / "harness.o").write_bytes(_harness_object(harness, tuple(compiler())))
        if is_rust:
            library = build_crate(subject, folder, crate_texts)
            libraries = [library, "-lpthread", "-ldl"]
            built = _link(folder, units, edit, options, libraries, text, [], True)
            return replace(built, identity=hashlib.sha256(built.image).hexdigest())
        link = partial(_link, folder, units, edit, options, [], text)
        if translate or not subject.watched:
            return link([], False, translate)
        try:
            # AddressSanitizer slows table reads by half, so it is added only where it has work.
            probe = link(_PROBE, True)
            needed = bool(_USES_POINTERS.search(probe.image))
            return link(_UNDEFINED + ["-fsanitize=address"] * needed, True)
        except CompileError:
            objects = _compile(folder, units, edit, options, _PROBE)
            needed = any(_USES_POINTERS.search((folder / name).read_bytes()) for name in objects)
            return link(_TRAPS, not needed)


def _for_the_compiler(flags: Sequence[str]) -> list[str]:
    """Those that the preprocessor has not spent."""
    return [flag for flag in flags if not flag.startswith(("-D", "-U", "-I", "-i"))]


@cache
def _harness_object(source: str, _command: tuple[str, ...]) -> bytes:
    with scratch_folder() as folder:
        (folder / "harness.c").write_text(source)
        (folder / "job.h").write_text((resources.files(__package__) / "job.h").read_text())
        run_compiler(["-O2", "-ffp-contract=off", "-c", "harness.c"], folder)
        return (folder / "harness.o").read_bytes()


def _compile(
    folder: Path,
    units: Sequence[tuple[str, list[str]]],
    edit: Edit,
    options: Sequence[str],
    checks: Sequence[str],
    translate: Translate | None = None,
) -> list[str]:
    sections, objects = ["-ffunction-sections", "-fdata-sections"], list[str]()
    for language, flags in units:
        objects.append(f"unit{len(objects) + 1}.o")
        if translate:
            translate(language, flags, folder, objects[-1])
            continue
        # The text is expanded first, so that it cannot ask whether there are sanitizers. With
        # those, unrolling lets the compiler discharge most checks on table reads.
        text = folder / ("unit.ii" if language == "c++" else "unit.i")
        expanded = run_compiler([*flags, "-E"], folder, language)
        text.write_text(edit(len(objects) - 1, language, expanded))
        level = optimisation(language, options, "-O3" if checks else "-O2")
        arguments = [text.name, *level, *options, *checks, *sections, "-c", "-o", objects[-1]]
        run_compiler(arguments, folder, language)
    return objects


def _link(
    folder: Path,
    units: Sequence[tuple[str, list[str]]],
    edit: Edit,
    options: Sequence[str],
    libraries: Sequence[str],
    text: str,
    checks: Sequence[str],
    checks_memory: bool,
    translate: Translate | None = None,
) -> Executable:
    objects = ["harness.o", *_compile(folder, units, edit, options, checks, translate)]
    linker = "c++" if any(language == "c++" for language, _ in units) else "c"
    arguments = [_DROP_UNUSED, *objects, *libraries, *options, *checks, "-lm", "-o", "run"]
    run_compiler(arguments, folder, linker)
    way = "clang" if translate else repr(["-O3", *checks] if checks else [])
    identity = hashlib.sha256((text + way).encode()).hexdigest()
    return Executable((folder / "run").read_bytes(), identity, checks_memory)
