"""Compiling a Rust function behind an entry point that C can call."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from galactics.core.errors import BadInput
from galactics.core.storage.files import read_source
from galactics.core.storage.scratch import scratch_folder
from galactics.templates import render
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.running.compiler import CompileError, diagnostics, run_compiler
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
_ASSERTIONS = "--cfg=debug_assertions"  # those of the code, and not the standard library's too
_PROFILE = re.compile(r'\b(debug_assertions|overflow_checks|ub_checks|panic\s*=\s*r?#*")')
# What rustc says of the call. Only a lint reports a literal that is cut down to its type.
_OBJECTION = re.compile(rf"{_ENTRY}:\d+:\d+: (?:error\S*|warning): (.*)")


def check_crate(subject: Subject, folder: Path) -> None:
    """Refuse a declared type that is not the function's, or an argument that does not fit."""
    root, arguments = _lay_out(subject, folder)
    checks = ["--emit=metadata", "--force-warn=overflowing_literals", "-o", "../crate.rmeta"]
    if found := _OBJECTION.search(diagnostics([*arguments, *checks], root, "rust")):
        call = subject.call().replace("galactics_result", f"&mut {subject.output.rust}")
        call = re.sub(r"galactics_input(\d)", lambda x: subject.inputs[int(x[1])].rust, call)
        call = re.sub(r"galactics_spare\d+", "&mut _", call)
        call = re.sub(r"galactics_handle!\((\w+)\)", r"\1", call)
        returned = f" -> {subject.output.rust}" if subject.returns_result else ""
        returned = " -> an integer" if subject.is_sampler else returned
        raise BadInput(f"the claim's call {call}{returned} does not fit the function: {found[1]}")


def crate_prototype(subject: Subject) -> tuple[list[str], str] | None:
    """The types of the function's parameters and of its result, if it has just one such list.

    rustc spells them out when the function is given a type that it does not have. Whatever is
    made of that here, `check_crate` then has rustc confirm it.
    """
    with scratch_folder() as folder:
        root, arguments = _lay_out(subject, folder, f"const _: () = {subject.symbol};")
        arguments.remove("--error-format=short")
        report = diagnostics([*arguments, "--emit=metadata", "-o", "../crate.rmeta"], root, "rust")
    if found := re.search(r"found fn item `[^`(]*fn\(([^`()]*)\)(?: -> ([^`{]*))? \{", report):
        return [each for each in re.sub(r"'\w+ ", "", found[1]).split(", ") if each], found[
            2
        ] or "()"
    if errors := re.findall(r"(?m)^error(?:\[(?!E0308|E028)\w+\])?: (?!aborting)(.*)", report):
        raise CompileError("the Rust compiler failed:\n  " + "\n  ".join(errors[:3]))
    return None


def crate_files(subject: Subject) -> list[Path]:
    """Those of the user's that rustc reads."""
    with scratch_folder() as folder:
        root, arguments = _lay_out(subject, folder, "")
        run_compiler([*of_type("lib", arguments), "--emit=dep-info", "--out-dir=.."], root, "rust")
        paths = [subject.source.resolve().parent / name for name in _listed(folder)]
        return [path for path in paths if path.name != _ENTRY]


def _listed(folder: Path) -> Iterator[str]:
    """The files that rustc has said it read, by their paths from the crate's root."""
    for listing in folder.glob("*.d"):
        for name in re.findall(r"(?m)^(.*):$", listing.read_text()):
            yield name.replace("\\ ", " ")


def check_crate_text(subject: Subject) -> None:
    """Refuse `unsafe` code, and code that asks about a setting which is made here."""
    with scratch_folder() as folder:
        root, arguments = _lay_out(subject, folder)
        checks = ["--emit=metadata,dep-info", "--force-warn=unsafe_code", "--out-dir=.."]
        report = diagnostics([*arguments, *checks], root, "rust")
        for place in re.findall(r"([^/\s]+:\d+):\d+: warning", report):
            if not place.startswith(_ENTRY):
                raise Unsupported("unsafe Rust, whose rules the reader does not check").at(place)
        for path in map(root.joinpath, _listed(folder)):
            text = path.read_text(errors="replace")
            if found := _PROFILE.search(text):
                place = f"{path.name}:{text.count(chr(10), 0, found.start()) + 1}"
                raise Unsupported("code that changes with the profile of a build").at(place)


def crate_instructions(subject: Subject, folder: Path) -> list[str]:
    """With debug assertions, and then without them if that changes anything."""
    root, arguments = _lay_out(subject, folder)
    ways = ([*arguments, *TO_IR, *flags] for flags in ([_ASSERTIONS], []))
    return [*dict.fromkeys(run_compiler(way, root, "rust") for way in ways)]


def build_crate(subject: Subject, folder: Path, texts: Mapping[Path, str] | None = None) -> str:
    """Return the name of a static library in `folder`. `texts` take the place of those files."""
    root, arguments = edited_crate(subject, folder, texts or {}, None)
    has_level = any(flag.startswith(("-O", "-Copt-level")) for flag in subject.flags)
    flags = [*([] if has_level else ["-O"]), *([_ASSERTIONS] if subject.watched else [])]
    run_compiler([*arguments, *flags, "-o", "../crate.a"], root, "rust")
    return "crate.a"


def of_type(kind: str, arguments: Sequence[str]) -> list[str]:
    """rustc's arguments for another type of crate. A "lib" needs no handler for panics."""
    return [f"--crate-type={kind}" if each == FLAGS[0] else each for each in arguments]


def asks_about_profile(text: str) -> bool:
    return bool(_PROFILE.search(text))


def edited_crate(
    subject: Subject, folder: Path, texts: Mapping[Path, str], entry: str | None
) -> tuple[Path, list[str]]:
    """A crate's root folder and rustc's arguments, with `texts` in place of those files.

    A file outside the root's folder stays as it is. Each link on the way to any other is replaced
    first, so that nothing is written to the user's tree.
    """
    root, arguments = _lay_out(subject, folder, entry)
    source = subject.source.resolve()
    for path, text in texts.items():
        parts = Path(os.path.relpath(path, source.parent)).parts
        if parts[0] == "..":
            continue
        place = root
        for part in parts[:-1]:
            place /= part
            if place.is_symlink():
                original = place.readlink()
                place.unlink()
                place.mkdir()
                for each in original.iterdir():
                    (place / each.name).symlink_to(each)
        place /= parts[-1]
        place.unlink()
        place.write_text(_with_entry(text) if parts == (source.name,) else text)
    return root, arguments


def _with_entry(text: str) -> str:
    return f'{text}\n::core::include!("../{_ENTRY}");\n'


def _lay_out(subject: Subject, folder: Path, entry: str | None = None) -> tuple[Path, list[str]]:
    """The source is the crate's root. Its modules are found beside it, through links. `entry` is
    code of ours for the root's end, in place of the entry point."""
    source, root = subject.source.resolve(), folder / "crate"
    root.mkdir()
    for path in source.parent.iterdir():
        if path != source:
            (root / path.name).symlink_to(path)
    entry = render("check/entry.rs.j2", subject=subject) if entry is None else entry
    (folder / _ENTRY).write_text(entry)
    (root / source.name).write_text(_with_entry(read_source(source)))
    has_edition = any(flag.startswith("--edition") for flag in subject.flags)
    flags = [flag for flag in FLAGS if not (has_edition and flag.startswith("--edition"))]
    return root, [*flags, *subject.flags, f"--remap-path-prefix={root}=.", f"./{source.name}"]
