"""Choosing the members of archives as a linker does, and having lld apply the relocations."""

import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence

from galactics.core.errors import BadInput, Undecided
from galactics.core.storage.files import read_bytes
from galactics.core.storage.scratch import scratch_folder
from galactics.verify.reading.clang import home
from galactics.verify.timing.modules import MAX_FILE_BYTES, Archive, Module
from galactics.verify.timing.placing import Piece

_LINK_SECONDS = 60
# A line of lld's map: the address, the address for loading, the size, the alignment and the file.
_INPUT_SECTION = re.compile(
    r"^ *(\w+) +\w+ +(\w+) +(\d+) {9}(?:\d+\.o|<internal>):\(", re.MULTILINE
)

Position = tuple[int, int]
"""A file's number in the list, and the offset of a member in it."""


def chosen_objects(files: Sequence[Module | Archive], root: str | None) -> list[Module]:
    """Every object that was named, and the members that `root` and those objects need.

    A symbol that no object defines comes from the first archive or shared library that has it. A
    weak reference draws no member in.
    """
    objects: list[Module] = []
    defined: set[str] = set()
    wanted: list[tuple[str, Position]] = [(root, (-1, 0))] if root else []
    offers: dict[str, list[Position]] = {}

    def take(module: Module, position: Position) -> None:
        wanted.extend((name, position) for name in _needed(module))
        if module.kind == "ET_REL":
            objects.append(module)
            defined.update(_exported(module))

    for number, file in enumerate(files):
        if isinstance(file, Archive):
            for name, offsets in file.index.items():
                offers.setdefault(name, []).extend((number, offset) for offset in offsets)
            continue
        take(file, (number, 0))
        for name in () if file.kind == "ET_REL" else _exported(file):
            offers.setdefault(name, []).append((number, 0))
    if root and root not in defined and root not in offers:
        for position in _with_static(files, root):
            take(_at(files, position), position)
    for name, user in wanted:  # which grows
        if name in offers and name not in defined:
            first = offers[name][0]
            provider = _at(files, first)
            if isinstance(files[first[0]], Archive) and provider not in objects:
                _check_is_agreed(name, provider, _at(files, _next_offer(offers[name], user)))
                take(provider, first)
    return objects


def _exported(module: Module) -> list[str]:
    return [symbol.name for symbol in module.symbols if symbol.exported and symbol.is_defined]


def _needed(module: Module) -> list[str]:
    return [s.name for s in module.symbols if s.binding == "STB_GLOBAL" and not s.is_defined]


def _at(files: Sequence[Module | Archive], position: Position) -> Module:
    file = files[position[0]]
    return file.member(position[1]) if isinstance(file, Archive) else file


def _next_offer(offers: Sequence[Position], user: Position) -> Position:
    """lld takes the first. GNU ld goes on from the user, round its archive, and then further."""
    later = [each for each in offers if each[0] >= user[0]]
    return min(later, key=lambda each: (each[0], each < user, each[1]), default=offers[0])


def _check_is_agreed(name: str, first: Module, second: Module) -> None:
    is_inline = any(symbol.name == name and symbol.inline for symbol in first.symbols)
    if first.content != second.content and not is_inline:
        raise BadInput(
            f"both {first.title} and {second.title} define {name}, and linkers differ on which "
            "they take. Name the object that is meant, or the linked library or program."
        )


def _with_static(files: Sequence[Module | Archive], name: str) -> Iterator[Position]:
    for number, file in enumerate(files):
        for offset in file.mentioning(name) if isinstance(file, Archive) else ():
            if any(s.name == name and s.is_defined for s in _at(files, (number, offset)).symbols):
                yield number, offset


def link(
    objects: Sequence[Module], addresses: Mapping[str, int], base: int
) -> tuple[Module, list[Piece]]:
    """The program, and where each of the objects' sections went. `addresses` are those of the
    symbols that the objects do not define.

    Relocations differ from one processor to the next, and lld knows them all.
    """
    with scratch_folder() as folder:
        names = [f"{number}.o" for number in range(len(objects))]
        for name, module in zip(names, objects, strict=True):
            (folder / name).write_bytes(module.content)
        script = (
            f'PROVIDE("{name}" = {at});\n' for name, at in addresses.items() if '"' not in name
        )
        (folder / "symbols").write_text("".join(script), errors="replace")
        (folder / "inputs").write_text("\n".join(names))
        flags = ["-static", "--no-relax", "--no-dependent-libraries", f"--image-base={base}", "-e0"]
        flags += ["-zmax-page-size=65536", "-zseparate-loadable-segments"]  # for gaps between them
        command = [str(home() / "zig"), "ld.lld", *flags, "@inputs", "symbols", "-oout", "-Map=map"]
        try:
            done = subprocess.run(
                command,
                cwd=folder,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_LINK_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise Undecided(f"the files were not linked in {_LINK_SECONDS} seconds") from None
        if done.returncode:
            cause = done.stderr.partition("\n")[0].removeprefix("ld.lld: error: ")
            cause = re.sub(r"\b(\d+)\.o\b", lambda n: _title(objects, n), cause)
            if cause.startswith("duplicate symbol"):
                raise BadInput(f"the files cannot be linked together: {cause}")
            raise Undecided(f"the files could not be linked: {cause}")
        program = Module(objects[0].title, read_bytes(folder / "out", 4 * MAX_FILE_BYTES))
        return program, list(_pieces((folder / "map").read_text(errors="replace"), base))


def _pieces(listing: str, base: int) -> Iterator[Piece]:
    for address, size, alignment in _INPUT_SECTION.findall(listing):
        if (start := int(address, 16)) >= base and int(size, 16):
            yield Piece(start, start + int(size, 16), max(int(alignment), 1))


def _title(objects: Sequence[Module], number: re.Match[str]) -> str:
    return objects[int(number[1])].title if int(number[1]) < len(objects) else number[0]
