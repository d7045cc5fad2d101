"""An ELF file, laid out in memory as a loader would lay it out."""

import struct
import subprocess
from bisect import bisect
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError

from galactics.core.errors import BadInput, Undecided
from galactics.core.storage.files import read_bytes
from galactics.core.storage.scratch import scratch_folder
from galactics.verify.reading.clang import home
from galactics.verify.timing.architectures import ARCHITECTURES
from galactics.verify.timing.elf import SYMBOL_TABLES, open_elf

MAX_FILE_BYTES = 256 << 20
# What the file does not define is given an address here, within a call's reach of the rest.
_ELSEWHERE, _BASE = 0x5A00_0000, 0x5A20_0000
_WRITE, _ALLOCATE = 1, 2
# These are written by the loader alone.
_SETTLED = (".got", ".data.rel.ro")
_RELOCATIONS = ("SHT_REL", "SHT_RELA", "SHT_RELR")
_ARM_ABS32 = 2
_LINK_SECONDS = 20
_DAMAGED = (ELFError, ConstructError, struct.error, ValueError, OverflowError, LookupError)


@dataclass(frozen=True)
class Section:
    """`data` is None where the program may have written to it."""

    start: int
    size: int
    data: bytearray | None


class Image:
    """`outside` names the symbols that the file uses and does not define, by their addresses."""

    def __init__(self, path: Path) -> None:
        self.path, self.outside = path, dict[int, str]()
        content = read_bytes(path, MAX_FILE_BYTES)
        if not content.startswith(b"\x7fELF"):
            hint = " It is an archive: take the object out with `ar x`." * content.startswith(
                b"!<ar"
            )
            raise BadInput(f"{path} is not an ELF object or shared library.{hint}")
        try:
            self._load(open_elf(content))
        except _DAMAGED as error:
            raise BadInput(f"{path} is a damaged ELF file: {error}") from None

    def function(self, name: str) -> int:
        for address, each in self.functions:
            if each == name:
                return address
        if name in self.outside.values():
            raise BadInput(f"{self.path} uses the symbol {name}, but does not define it")
        near = sorted({each for _, each in self.functions if name.lower() in each.lower()})[:3]
        hint = f"It has {', '.join(near)}." if near else "A static one may have been inlined."
        raise BadInput(f"{self.path} has no function with the symbol {name}. {hint}")

    def place(self, address: int) -> tuple[str, int]:
        """The function that holds an instruction, and the offset in it."""
        k = bisect(self.functions, address | 1, key=lambda entry: entry[0])
        start, name = self.functions[k - 1] if k else (0, "")
        return name, address - (start & ~self.architecture.thumb)

    def fixed(self, address: int, size: int) -> bytes:
        """As many of these bytes as can never change."""
        for section in self.sections:
            if section.data is not None and 0 <= (at := address - section.start) < section.size:
                return bytes(section.data[at : at + size])
        return b""

    def _load(self, elf: Any) -> None:
        architecture = ARCHITECTURES.get((elf["e_machine"], elf.elfclass))
        if architecture is None or not elf.little_endian:
            known = ", ".join(each.name for each in ARCHITECTURES.values())
            raise BadInput(
                f"{self.path} is for the architecture {elf['e_machine']}, {elf.elfclass}-bit"
                f"{' big-endian' * (not elf.little_endian)}. Those known are {known}."
            )
        self.architecture = architecture
        elf = self._linked(elf) if elf["e_type"] == "ET_REL" else elf
        base, self.sections = _BASE * (elf["e_type"] == "ET_DYN"), list[Section]()
        for each in elf.iter_sections():
            if each["sh_flags"] & _ALLOCATE and each["sh_size"]:
                changes = each["sh_flags"] & _WRITE and not each.name.startswith(_SETTLED)
                data = (
                    None if changes or each["sh_type"] == "SHT_NOBITS" else bytearray(each.data())
                )
                self.sections.append(Section(base + each["sh_addr"], each["sh_size"], data))
        kinds = ("STT_FUNC", "STT_NOTYPE")  # assembly often leaves the type out
        self.functions: list[tuple[int, str]] = sorted(
            (base + symbol["st_value"], symbol.name)
            for symbol in _symbols(elf)
            if symbol["st_info"]["type"] in kinds and isinstance(symbol["st_shndx"], int)
            if not symbol.name.startswith(("$", ".L"))
        )
        self._relocate(elf, base)
        self.sections.append(Section(_ELSEWHERE, _BASE - _ELSEWHERE, None))

    def _address_for(self, name: str) -> int:
        address = _ELSEWHERE + 16 * (len(self.outside) + 256)
        self.outside[address] = name
        return address | self.architecture.thumb

    def _linked(self, elf: Any) -> Any:
        """An object's relocations differ from one processor to the next, and lld knows them all."""
        missing = {symbol.name for symbol in _symbols(elf) if symbol["st_shndx"] == "SHN_UNDEF"}
        missing = {name for name in missing if '"' not in name} - {"_GLOBAL_OFFSET_TABLE_"}
        with scratch_folder() as folder:
            (folder / "in.o").write_bytes(elf.stream.getvalue())
            script = (f'"{each}" = {self._address_for(each)};\n' for each in sorted(missing))
            (folder / "symbols").write_text("".join(script), errors="replace")
            flags = ["-static", "--no-relax", "--no-dependent-libraries", f"--image-base={_BASE}"]
            command = [str(home() / "zig"), "ld.lld", *flags, "-e0", "in.o", "symbols", "-o", "out"]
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
                raise Undecided(f"{self.path} was not linked in {_LINK_SECONDS} seconds") from None
            if done.returncode:
                cause = done.stderr.partition("\n")[0]
                raise Undecided(f"the relocations in {self.path} could not be applied: {cause}")
            return open_elf(read_bytes(folder / "out", 2 * MAX_FILE_BYTES))

    def _relocate(self, elf: Any, base: int) -> None:
        """A library's own definitions are taken to be the ones that it calls."""
        word = self.architecture.word
        for table in elf.iter_sections():
            if table["sh_type"] in _RELOCATIONS and table["sh_flags"] & _ALLOCATE:
                symbols = elf.get_section(table["sh_link"])
                for entry in table.iter_relocations():
                    at = base + entry["r_offset"]
                    value = self._relocated(symbols, entry.entry, base, at)
                    for each in self.sections:
                        if each.data is not None and 0 <= (k := at - each.start) < each.size:
                            each.data[k : k + word] = (value % 256**word).to_bytes(word, "little")

    def _relocated(self, symbols: Any, entry: Any, base: int, at: int) -> int:
        """With no addend in the entry, it is the word that is there."""
        there = int.from_bytes(self.fixed(at, self.architecture.word), "little")
        relative = self.architecture.relative
        if entry.get("r_info_type", relative) == relative:
            return base + int(entry.get("r_addend", there))
        if not entry["r_info_sym"]:
            return self._address_for("a function that is chosen when the file is loaded")
        if symbols["sh_type"] not in SYMBOL_TABLES or entry["r_info_sym"] >= symbols.num_symbols():
            raise ELFError("a relocation names a symbol that does not exist")
        symbol = symbols.get_symbol(entry["r_info_sym"])
        addend = int(entry.get("r_addend", there * (entry["r_info_type"] == _ARM_ABS32)))
        if symbol["st_shndx"] == "SHN_UNDEF" or symbol["st_info"]["type"] == "STT_LOOS":
            return self._address_for(symbol.name) + addend
        return base + int(symbol["st_value"]) + addend


def _symbols(elf: Any) -> list[Any]:
    tables = (each for each in elf.iter_sections() if each["sh_type"] in SYMBOL_TABLES)
    return [symbol for table in tables for symbol in table.iter_symbols() if symbol.name]
