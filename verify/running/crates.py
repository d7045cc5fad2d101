"""Compiling a Rust function behind an entry point that C can call."""

import re
from pathlib import Path

from galactics.core.errors import BadInput
from galactics.core.storage.files import read_source
from galactics.core.storage.scratch import scratch_folder
from galactics.templates import render
from galactics.verify.running.compiler import diagnostics, run_compiler
from galactics.verify.running.subject import Subject

_ENTRY = "galactics-entry.rs"
# An overflow panics, as it does in a debug build.
FLAGS = (
    *("--crate-type=staticlib", "--crate-name=subject", "--edition=2021"),
    *("-Coverflow-checks=on", "-Cpanic=abort", "--cap-lints=allow", "--error-format=short"),
)
# No pass of LLVM is run. Below this level, rustc would leave out the generic functions of which the
# standard library has a copy. An incremental build keeps it from inlining any by itself.
TO_IR = (
    *("--emit=llvm-ir=-", "-Copt-level=2", "-Cno-prepopulate-passes", "-Cincremental=../cache"),
    *("-Ccodegen-units=1", "-Cdebuginfo=line-tables-only"),
)
# What rustc says of the call. Only a lint reports a literal that is cut down to its type.
_OBJECTION = re.compile(rf"{_ENTRY}:\d+:\d+: (?:error\S*|warning): (.*)")


def check_crate(subject: Subject, folder: Path) -> None:
    """Refuse a declared type that is not the function's, or an argument that does not fit."""
    root, arguments = _lay_out(subject, folder)
    checks = ["--emit=metadata", "--force-warn=overflowing_literals", "-o", "../crate.rmeta"]
    if found := _OBJECTION.search(diagnostics([*arguments, *checks], root, "rust")):
        given = (subject.input.rust if each is None else str(each) for each in subject.arguments)
        raise BadInput(
            f"the claim's call {subject.symbol}({', '.join(given)}) -> {subject.output.rust} "
            f"does not fit the function: {found[1]}"
        )


def first_unsafe(subject: Subject) -> str | None:
    """The place of the crate's first `unsafe` code, if it has any."""
    with scratch_folder() as folder:
        root, arguments = _lay_out(subject, folder)
        checks = ["--emit=metadata", "--force-warn=unsafe_code", "-o", "../crate.rmeta"]
        places = re.findall(
            r"([^/\s]+:\d+):\d+: warning", diagnostics([*arguments, *checks], root, "rust")
        )
    return next((place for place in places if not place.startswith(_ENTRY)), None)


def crate_instructions(subject: Subject, folder: Path) -> str:
    root, arguments = _lay_out(subject, folder)
    return run_compiler([*arguments, *TO_IR], root, "rust")


def build_crate(subject: Subject, folder: Path) -> str:
    """Return the name of a static library in `folder`."""
    root, arguments = _lay_out(subject, folder)
    run_compiler([*arguments, "-O", "-o", "../crate.a"], root, "rust")
    return "crate.a"


def _lay_out(subject: Subject, folder: Path) -> tuple[Path, list[str]]:
    """The source is the crate's root. Its modules are found beside it, through links."""
    source, root = subject.source.resolve(), folder / "crate"
    root.mkdir()
    for path in source.parent.iterdir():
        if path != source:
            (root / path.name).symlink_to(path)
    (folder / _ENTRY).write_text(render("check/entry.rs.j2", subject=subject))
    (root / source.name).write_text(f'{read_source(source)}\n::core::include!("../{_ENTRY}");\n')
    return root, [*FLAGS, f"--remap-path-prefix={root}=.", f"./{source.name}"]
