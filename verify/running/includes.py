"""The files that a function's sources bring in."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from galactics.core.errors import BadInput
from galactics.core.storage.files import read_bytes
from galactics.core.storage.scratch import scratch_folder
from galactics.verify.running.compiler import optimisation, run_compiler
from galactics.verify.running.subject import Subject

MAX_SOURCE_BYTES = 64 << 20
_INCLUDE = re.compile(
    rb'(?:#[ \t]*+include[ \t]*+["<]|\binclude(?:_str|_bytes)?!\("|#\[path[ \t]*+=[ \t]*+")'
    rb'([^">\n\0]{1,1024})[">]'
)
_ENTERED = re.compile(r'(?m)^# 1 "(.*)" 1( 3)?')
_FOLDER = re.compile(r"(?:-I|-isystem|-idirafter|-iquote)(.*)")
_MODULE = re.compile(rb"\bmod[ \t]++(\w++);")


def check_sources(sources: Iterable[Path], include_dirs: Sequence[Path] = ()) -> None:
    """Refuse a pipe or a device among them, before a compiler waits for its end.

    The files that they name are checked too, unless a macro gives the name.
    Even a pipe that ends is refused, since each file is compiled more than once.
    """
    pending, seen = list(sources), set[str]()
    while pending:
        path = pending.pop()
        if not os.path.exists(path):
            raise BadInput(f"the source file {path} does not exist")
        if not path.is_file():
            raise BadInput(f"the source {path} is not a regular file; save the code in one")
        if os.path.realpath(path) not in seen:
            seen.add(os.path.realpath(path))
            places = _places(path, include_dirs)
            pending += [each for each in places if os.path.exists(each) and not each.is_dir()]


def included_files(subject: Subject) -> list[Path]:
    """Its sources, and the headers that the preprocessor enters, other than the system's."""
    units = [(subject.language, [*subject.preprocessing, "/dev/null"]), *subject.other_units]
    found = dict.fromkeys([subject.source, *subject.others])
    # A header of the user's may pass for the system's, by a pragma or by the flag that names it.
    own = [path.resolve().parent for path in found]
    own += [Path(each[1]) for each in map(_FOLDER.fullmatch, subject.flags) if each]
    with scratch_folder() as folder:
        for language, flags in units:
            arguments = ["-x", language, *optimisation(language, flags), "-E", *flags]
            for name, is_system in _ENTERED.findall(run_compiler(arguments, folder, language)):
                path = folder / os.fsdecode(codecs.escape_decode(name.encode())[0])
                if not is_system or any(map(path.resolve().is_relative_to, own)):
                    found[path] = None
        return [path for path in found if path.is_file()]


def _places(path: Path, include_dirs: Sequence[Path]) -> Iterator[Path]:
    """Wherever a compiler may look for a header or a Rust module that the file names."""
    text = read_bytes(path, MAX_SOURCE_BYTES)
    for name in set(_INCLUDE.findall(text)):
        for folder in (path.parent, *include_dirs):
            yield folder / os.fsdecode(name)
    for module in set(_MODULE.findall(text)):
        for folder in (path.parent, path.parent / path.stem):
            yield folder / f"{module.decode()}.rs"
            yield folder / module.decode() / "mod.rs"
