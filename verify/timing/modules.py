"""The files that a user names: objects, archives of them, shared libraries and programs."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from elftools.common.exceptions import DWARFError, ELFError
from elftools.construct import ConstructError

from galactics.core.errors import BadInput
from galactics.core.storage.files import read_bytes
from galactics.verify.timing.architectures import ARCHITECTURES, Architecture
from galactics.verify.timing.elf import SYMBOL_TABLES, open_elf

MAX_FILE_BYTES = 256 << 20
DAMAGED = (
    *(ELFError, DWARFError, ConstructError, struct.error),
    *(ValueError, OverflowError, LookupError, AssertionError),
)
_ARCHIVE, _THIN_ARCHIVE, _MEMBER_HEADER = b"!<arch>\n", b"!<thin>\n", 60
_HIDDEN_VERSION = 0x8000
_IN_GROUP = 0x200


@dataclass(frozen=True)
class Symbol:
    """`section` is a number, or SHN_UNDEF and its kin. A program or another library can bind to an
    `exported` symbol. `inline` marks a copy of something that C++ defines in every file.
    A version that is kept for old programs alone is in the `name` too, as in f@V1."""

    name: str
    value: int
    size: int
    kind: str
    binding: str
    section: int | str
    exported: bool
    inline: bool
    version: str = ""

    @property
    def is_defined(self) -> bool:
        return self.section != "SHN_UNDEF"

    @property
    def is_local(self) -> bool:
        return self.binding == "STB_LOCAL"


class Module:
    """One ELF file, which `title` names in messages."""

    def __init__(self, title: str, content: bytes) -> None:
        self.title, self.content = title, content
        if content.startswith(b"BC\xc0\xde"):
            raise BadInput(_no_machine_code(title))
        if not content.startswith(b"\x7fELF"):
            raise BadInput(f"{title} is not an ELF object, archive or shared library.")
        with self.reading():
            self.elf = open_elf(content)
        self.kind: str = self.elf["e_type"]

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except DAMAGED as error:
            raise BadInput(f"{self.title} is a damaged ELF file: {error}") from None

    @property
    def architecture(self) -> Architecture:
        elf = self.elf
        found = ARCHITECTURES.get((elf["e_machine"], elf.elfclass))
        if found is None or not elf.little_endian:
            known = ", ".join(each.name for each in ARCHITECTURES.values())
            order = "" if elf.little_endian else " big-endian"
            raise BadInput(
                f"{self.title} is for the architecture {elf['e_machine']}, {elf.elfclass}-bit"
                f"{order}. Those known are {known}."
            )
        return found

    @cached_property
    def sections(self) -> list[Any]:
        with self.reading():
            return list(self.elf.iter_sections())

    @cached_property
    def symbols(self) -> list[Symbol]:
        with self.reading():
            tables = [each for each in self.sections if each["sh_type"] in SYMBOL_TABLES]
            return [symbol for table in tables for symbol in self._read(table) if symbol.name]

    @cached_property
    def is_llvms(self) -> bool:
        """Whether any of its code says that it is from clang or rustc."""
        with self.reading():
            said = b"".join(each.data() for each in self.sections if each.name == ".comment")
        return b"clang" in said or b"rustc" in said

    def check_is_machine_code(self) -> None:
        """With link-time optimisation the linker compiles the code again, whatever is here."""
        if any(each.name.startswith((".gnu.lto_", ".llvm.lto")) for each in self.sections):
            raise BadInput(_no_machine_code(self.title))

    def version_of(self, number: int) -> tuple[str, bool]:
        """That of a dynamic symbol, and whether it is one that only old programs get."""
        numbers, names = self._versions
        index = int.from_bytes(numbers[2 * number : 2 * number + 2], "little")
        return names.get(index & ~_HIDDEN_VERSION, ""), bool(index & _HIDDEN_VERSION)

    @cached_property
    def _versions(self) -> tuple[bytes, dict[int, str]]:
        """The table of each symbol's index, and the names for those. Index 1 is for none."""
        numbers, names = b"", dict[int, str]()
        for section in self.sections:
            if section["sh_type"] == "SHT_GNU_versym":
                numbers = section.data()
            elif section["sh_type"] in ("SHT_GNU_verdef", "SHT_GNU_verneed"):
                most = section["sh_size"] // 8  # A damaged count would be followed for hours.
                pairs = ((own, each) for own, more in section.iter_versions() for each in more)
                for own, each in islice(pairs, most):
                    is_defined = section["sh_type"] == "SHT_GNU_verdef"
                    names.setdefault(own["vd_ndx"] if is_defined else each["vna_other"], each.name)
        return numbers, names | {1: ""}

    def _read(self, table: Any) -> Iterator[Symbol]:
        dynamic = table["sh_type"] == "SHT_DYNSYM"
        for number, symbol in enumerate(table.iter_symbols()):
            binding, section = symbol["st_info"]["bind"], symbol["st_shndx"]
            version, is_old = self.version_of(number) if dynamic else ("", False)
            if self.kind == "ET_REL":
                inline = isinstance(section, int) and self.sections[section]["sh_flags"] & _IN_GROUP
            else:  # Linking has dropped the groups, and only the mangled name is left to go by.
                inline = symbol.name.startswith(("_Z", "DW.ref.", "__clang_"))
            exported = binding != "STB_LOCAL" and (dynamic or self.kind == "ET_REL")
            yield Symbol(
                f"{symbol.name}@{version}" if is_old else symbol.name,
                symbol["st_value"],
                symbol["st_size"],
                symbol["st_info"]["type"],
                binding,
                section,
                exported,
                bool(inline),
                version,
            )


def _no_machine_code(title: str) -> str:
    return (
        f"{title} was compiled with -flto, so its machine code is only made when it is linked. "
        "Name the linked library or program, or compile with -fno-lto."
    )


class Archive:
    """`index` gives, for each symbol, the offsets of the members that define it."""

    def __init__(self, title: str, content: bytes) -> None:
        self.title, self._content, self._opened = title, content, dict[int, Module]()
        self.offsets, self.index, self._names = list[int](), dict[str, list[int]](), b""
        try:
            self._scan()
        except (ValueError, struct.error):
            raise BadInput(f"{title} is a damaged archive") from None
        if not self.index:  # ranlib was not run
            for offset in self.offsets:
                for symbol in self.member(offset).symbols:
                    if symbol.exported and symbol.is_defined:
                        self.index.setdefault(symbol.name, []).append(offset)

    def member(self, offset: int) -> Module:
        if offset not in self._opened:
            name, data = self._at(offset)
            if name[:1] == b"/" and name[1:].isdigit():
                name = self._names[int(name[1:]) :].partition(b"\n")[0]
            shown = name.removesuffix(b"/").decode(errors="replace")
            self._opened[offset] = Module(f"{self.title}({shown})", data)
        return self._opened[offset]

    def mentioning(self, name: str) -> Iterator[int]:
        """The offsets of the members that may have a symbol of this name."""
        for offset in self.offsets:
            data = self._at(offset)[1]
            if data.startswith(b"\x7fELF") and name.encode(errors="replace") + b"\0" in data:
                yield offset

    def _at(self, offset: int) -> tuple[bytes, bytes]:
        header, start = self._content[offset : offset + _MEMBER_HEADER], offset + _MEMBER_HEADER
        size = int(header[48:58])
        if header[58:] != b"`\n" or size < 0 or start + size > len(self._content):
            raise ValueError
        return header[:16].rstrip(), self._content[start : start + size]

    def _scan(self) -> None:
        offset = len(_ARCHIVE)
        while offset < len(self._content):
            name, data = self._at(offset)
            if name == b"/":
                (count,) = struct.unpack_from(">I", data)
                places = struct.unpack_from(f">{count}I", data, 4)
                for symbol, place in zip(data[4 + 4 * count :].split(b"\0"), places, strict=False):
                    self.index.setdefault(symbol.decode(errors="replace"), []).append(place)
            elif name == b"//":
                self._names = data
            elif name != b"/SYM64/":
                self.offsets.append(offset)
            offset += _MEMBER_HEADER + len(data) + len(data) % 2
        if not set[int]().union(*self.index.values()) <= set(self.offsets):
            raise ValueError


def open_file(path: Path) -> Module | Archive:
    content = read_bytes(path, MAX_FILE_BYTES)
    if content.startswith(_THIN_ARCHIVE):
        raise BadInput(f"{path} is a thin archive, which holds no code. Name its objects.")
    return (Archive if content.startswith(_ARCHIVE) else Module)(str(path), content)
