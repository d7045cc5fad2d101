"""Choosing the members of archives as a linker does, and having lld apply the relocations."""

import re
import subprocess
from collections.abc import Mapping, Sequence

from galactics.core.errors import BadInput, Undecided
from galactics.core.storage.files import read_bytes
from galactics.core.storage.scratch import scratch_folder
from galactics.verify.reading.clang import home
from galactics.verify.timing.modules import MAX_FILE_BYTES, Archive, Module

_LINK_SECONDS = 60


def chosen_objects(files: Sequence[Module | Archive], root: str | None) -> list[Module]:
    """Every object that was named, and the members that `root` and those objects need.

    A symbol that no object defines comes from the first archive or shared library that has it. A
    weak reference draws no member in.
    """
    objects = [each for each in files if isinstance(each, Module) and each.kind == "ET_REL"]
    providers = [(each, _offered(each)) for each in files if each not in objects]
    defined: set[str] = set()
    wanted = [root] if root else []

    def note(module: Module) -> None:
        for symbol in module.symbols:
            if symbol.exported and symbol.is_defined:
                defined.add(symbol.name)
            elif symbol.binding == "STB_GLOBAL":
                wanted.append(symbol.name)

    for module in objects:
        note(module)
    for library, _ in providers:
        if isinstance(library, Module):
            needs = (s for s in library.symbols if s.binding == "STB_GLOBAL" and not s.is_defined)
            wanted += [symbol.name for symbol in needs]
    if root and root not in defined and not any(root in names for _, names in providers):
        for member in _with_static(files, root):
            objects.append(member)
            note(member)
    for name in wanted:  # which grows
        provider = next((each for each, names in providers if name in names), None)
        if name not in defined and isinstance(provider, Archive):
            member = provider.member(provider.index[name])
            if member not in objects:
                objects.append(member)
                note(member)
    return objects


def _offered(library: Module | Archive) -> set[str]:
    if isinstance(library, Archive):
        return set(library.index)
    return {symbol.name for symbol in library.symbols if symbol.exported and symbol.is_defined}


def _with_static(files: Sequence[Module | Archive], name: str) -> list[Module]:
    members = (m for each in files if isinstance(each, Archive) for m in each.mentioning(name))
    return [m for m in members if any(s.name == name and s.is_defined for s in m.symbols)]


def link(objects: Sequence[Module], addresses: Mapping[str, int], base: int) -> Module:
    """`addresses` are those of the symbols that the objects do not define.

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
        command = [str(home() / "zig"), "ld.lld", *flags, "@inputs", "symbols", "-o", "out"]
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
        return Module(objects[0].title, read_bytes(folder / "out", 4 * MAX_FILE_BYTES))


def _title(objects: Sequence[Module], number: re.Match[str]) -> str:
    return objects[int(number[1])].title if int(number[1]) < len(objects) else number[0]
