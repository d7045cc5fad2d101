"""ELF files, linked and laid out in memory as a loader would lay them out."""

from bisect import bisect
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError

from galactics.core.errors import BadInput
from galactics.verify.timing.elf import SYMBOL_TABLES
from galactics.verify.timing.linking import chosen_objects, link
from galactics.verify.timing.modules import Archive, Module, Symbol, open_file
from galactics.verify.timing.placing import SLACK, Piece

# Far from the small numbers and the masks that code is full of.
_BASE = 0x5A20_0000
_GAP = 1 << 20
_LEAST_PAGE = 4096
# A public variable that no file defines may be of any size, so it has this much room to itself.
PUBLIC_ROOM = 1 << 25
_WRITE, _ALLOCATE, _EXECUTE, _THREAD_LOCAL = 1, 2, 4, 0x400
# These are written by the loader alone.
_SETTLED = (".got", ".data.rel.ro")
_RELOCATIONS = ("SHT_REL", "SHT_RELA", "SHT_RELR")
# The compiler's own variables: the stack's canary, and what __builtin_cpu_supports reads.
ALWAYS_PUBLIC = ("__stack_chk_guard", "__cpu_model", "__cpu_features2")
_LINKERS_OWN = ("_GLOBAL_OFFSET_TABLE_", "__global_pointer$", "_TLS_MODULE_BASE_")
_AT_LOAD_TIME = "something that is chosen when the file is loaded"


@dataclass(frozen=True)
class Section:
    """`data` is None where the program may have written to it."""

    start: int
    size: int
    data: bytearray | None
    is_code: bool = False


class Loaded:
    """`root` is the symbol for whose sake members are taken from archives.

    `outside` names what the files use and do not define, by its address. That address may be null
    instead if it is in `optional`. `unsettled` has the constants whose bytes another file may
    replace. `pieces` are what another linker or loader may put elsewhere. `missing` has the
    addresses of the secret variables among those outside. They have no sizes, so they overlap here.
    """

    def __init__(
        self, paths: Sequence[Path], root: str | None, public_globals: Collection[str]
    ) -> None:
        self.title = ", ".join(map(str, paths))
        self.sections: list[Section] = []
        self.symbols: list[Symbol] = []
        self.modules: list[tuple[Module, int]] = []
        self.outside: dict[int, str] = {}
        self.optional: set[int] = set()
        self.unsettled: list[range] = []
        self.pieces: list[Piece] = []
        self._public_names = {*public_globals, *ALWAYS_PUBLIC}
        self._files = [open_file(path) for path in dict.fromkeys(paths)]
        self._lay_out(root)
        self.sections.sort(key=lambda section: section.start)

    def module_at(self, address: int) -> tuple[Module, int]:
        """The file that holds an address, and what was added to the addresses in that file."""
        for module, base in self.modules:
            if _start(module) <= address - base < _end(module):
                return module, base
        return self.modules[0]

    def section_at(self, address: int) -> Section | None:
        k = bisect(self.sections, address, key=lambda section: section.start)
        found = self.sections[k - 1] if k else None
        return found if found and address < found.start + found.size else None

    def is_code(self, address: int) -> bool:
        section = self.section_at(address)
        return section is not None and section.is_code

    def fixed(self, address: int, size: int) -> bytes:
        """As many of these bytes as the program cannot change."""
        section = self.section_at(address)
        if section is None or section.data is None:
            return b""
        return bytes(section.data[address - section.start : address - section.start + size])

    def _similar(self, name: str, others: Collection[str] = ()) -> list[str]:
        """A few symbols, of the archives or among the others, that have this name in them."""
        names = {*others}.union(*(each.index for each in self._files if isinstance(each, Archive)))
        return sorted(each for each in names if name.lower() in each.lower())[:3]

    def _lay_out(self, root: str | None) -> None:
        """Shared libraries come first, then the objects, and last what no file defines."""
        objects = chosen_objects(self._files, root)
        linked = [each for each in self._files if isinstance(each, Module) and each not in objects]
        if not objects and not linked:
            near = self._similar(root or "")
            hint = f" It has {', '.join(near)}." if near else ""
            raise BadInput(f"{self.title} has no function with the symbol {root}.{hint}")
        self._check(objects, linked)
        base, placed = _BASE, []
        for module in linked:
            is_fixed = module.kind == "ET_EXEC"
            placed.append((module, 0 if is_fixed else base))
            if is_fixed and any(_BASE - _GAP <= s["sh_addr"] < 1 << 31 for s in _loaded(module)):
                raise BadInput(f"{module.title} lies at addresses that are kept for other uses")
            if not is_fixed:
                self.pieces.append(Piece(base, base + _end(module), _LEAST_PAGE))
                base = _aligned(base + _end(module) + _GAP)
        self._exports: dict[str, Symbol] = {}
        for module, at in placed:
            self._export(module, at)
        self._with_old_versions = {name.partition("@")[0] for name in self._exports if "@" in name}
        size = sum(s["sh_size"] + s["sh_addralign"] for m in objects for s in _loaded(m))
        # Not at a round address: Thumb's way of building that would look like setting a bit of it.
        self._next_outside = self._first_outside = _aligned(base + size + _GAP) + 16
        self._next_public = self._first_outside + 4 * PUBLIC_ROOM
        if objects:
            placed.insert(0, (self._link(objects, base), 0))
        inline = {symbol.name for module in objects for symbol in module.symbols if symbol.inline}
        for module, at in placed:
            self._load(module, at, inline)
        self.sections.sort(key=lambda section: section.start)
        for module, at in placed:
            with module.reading():
                self._relocate(module, at)
        self.sections.append(Section(self._first_outside, 2 * PUBLIC_ROOM, None))
        self.missing = range(self._first_outside - SLACK, self._first_outside + 2 * PUBLIC_ROOM)
        self.modules = placed
        flags = self.architecture.hard_float
        self.has_hard_float = not flags or bool(placed[0][0].elf["e_flags"] & flags)

    def _check(self, objects: Sequence[Module], linked: Sequence[Module]) -> None:
        modules = [*objects, *linked]
        self.architecture = modules[0].architecture
        for module in modules:
            module.check_is_machine_code()
            if module.architecture != self.architecture:
                raise BadInput(
                    f"{module.title} is for {module.architecture.name}, and {modules[0].title} is "
                    f"for {self.architecture.name}"
                )
            if module.kind not in ("ET_REL", "ET_DYN", "ET_EXEC"):
                raise BadInput(f"{module.title} is neither an object, a library nor a program")
        programs = [module for module in linked if module.kind == "ET_EXEC"]
        if programs and (objects or programs[1:] or linked[0] is not programs[0]):
            raise BadInput(f"{programs[0].title} is a program: only shared libraries may follow it")

    def _export(self, module: Module, base: int) -> None:
        for symbol in module.symbols:
            if symbol.exported and isinstance(symbol.section, int) and symbol.kind != "STT_TLS":
                self._exports.setdefault(symbol.name, replace(symbol, value=base + symbol.value))

    def _link(self, objects: Sequence[Module], base: int) -> Module:
        symbols = [symbol for module in objects for symbol in module.symbols if symbol.exported]
        defined = {symbol.name for symbol in symbols if symbol.is_defined} | {*_LINKERS_OWN}
        needed = {symbol.name for symbol in symbols if symbol.binding != "STB_WEAK"}
        missing = sorted({symbol.name for symbol in symbols} - defined)
        threads = {symbol.name for symbol in symbols if symbol.kind == "STT_TLS"}
        addresses = {
            name: self.address_of(name, name not in needed)
            for name in missing
            if name not in threads
        }
        program, pieces = link(objects, addresses, base)
        self.pieces += pieces
        if _end(program) > self._first_outside:
            raise BadInput(f"{self.title} takes more room than its sections say")
        # What the objects define comes before any shared library's symbol of that name.
        self._exports |= {
            symbol.name: symbol
            for symbol in program.symbols
            if not symbol.is_local and isinstance(symbol.section, int) and symbol.kind != "STT_TLS"
        }
        return program

    def address_of(self, name: str, is_weak: bool = False) -> int:
        """What another file would be given for this symbol. A missing one gets a new place."""
        symbol = self._exports.get(name)
        if symbol is not None and symbol.kind != "STT_LOOS":
            return symbol.value
        address = next((at for at, each in self.outside.items() if each == name), None)
        if address is None and name in self._public_names:
            address, self._next_public = self._next_public, self._next_public + PUBLIC_ROOM
            self.sections.append(Section(address, PUBLIC_ROOM // 2, None))
            self.pieces.append(Piece(address, address + PUBLIC_ROOM // 2, 1))
            if self._next_public >> 31:
                raise BadInput("too many public variables are defined in none of the files")
        elif address is None:
            address, self._next_outside = self._next_outside, self._next_outside + 16
            self.pieces.append(Piece(address, address + 15, 1))
        self.outside[address] = name
        if is_weak:
            self.optional.add(address | self.architecture.thumb)
        return address | self.architecture.thumb

    def _load(self, module: Module, base: int, inline: Collection[str]) -> None:
        with module.reading():
            for each in _loaded(module):
                flags, is_empty = each["sh_flags"], each["sh_type"] == "SHT_NOBITS"
                changes = flags & _WRITE and not each.name.startswith(_SETTLED)
                data = None if changes or is_empty else bytearray(each.data())
                start, is_code = base + each["sh_addr"], bool(flags & _EXECUTE)
                self.sections.append(Section(start, each["sh_size"], data, is_code))
        is_ours = all(module is not each for each in self._files)
        for symbol in module.symbols:
            if isinstance(symbol.section, int) and symbol.kind != "STT_TLS":
                is_inline = symbol.name in inline if is_ours else symbol.inline
                self.symbols.append(replace(symbol, value=base + symbol.value, inline=is_inline))

    def _relocate(self, module: Module, base: int) -> None:
        for table in module.sections:
            if table["sh_type"] in _RELOCATIONS and table["sh_flags"] & _ALLOCATE:
                symbols = module.sections[table["sh_link"]]
                for entry in table.iter_relocations():
                    at = base + entry["r_offset"]
                    self._patch(at, self._relocated(module, symbols, entry.entry, base, at))

    def _patch(self, at: int, value: int) -> None:
        """A word that the program may write to is not kept."""
        word, section = self.architecture.word, self.section_at(at)
        if section and section.data is not None and at + word <= section.start + section.size:
            k = at - section.start
            section.data[k : k + word] = (value % 256**word).to_bytes(word, "little")

    def _relocated(self, module: Module, symbols: Any, entry: Any, base: int, at: int) -> int:
        """With no addend in the entry, it is the word that is there."""
        machine = self.architecture
        there = int.from_bytes(self.fixed(at, machine.word), "little")
        kind = entry.get("r_info_type", machine.relative)
        if kind == machine.relative:
            return base + int(entry.get("r_addend", there))
        if kind == 0:
            return there
        if not entry["r_info_sym"]:
            return self.address_of(_AT_LOAD_TIME)
        if symbols["sh_type"] not in SYMBOL_TABLES or entry["r_info_sym"] >= symbols.num_symbols():
            raise ELFError("a relocation names a symbol that does not exist")
        symbol = symbols.get_symbol(entry["r_info_sym"])
        if kind not in machine.symbolic:  # a thread's variable, or a copy of a library's
            self.unsettled.append(range(at, at + max(symbol["st_size"], machine.word)))
            return self.address_of(_AT_LOAD_TIME)
        addend = int(entry.get("r_addend", there if kind == machine.symbolic[0] else 0))
        is_bound_here = (
            symbol["st_info"]["bind"] == "STB_LOCAL"
            or symbol["st_other"]["visibility"] != "STV_DEFAULT"
        )
        if is_bound_here and symbol["st_info"]["type"] != "STT_LOOS":
            return base + int(symbol["st_value"]) + addend
        is_weak = symbol["st_info"]["bind"] == "STB_WEAK" and symbol["st_shndx"] == "SHN_UNDEF"
        version = module.version_of(entry["r_info_sym"])[0]
        return self.address_of(self._versioned(symbol.name, version), is_weak) + addend

    def _versioned(self, name: str, wanted: str) -> str:
        """The name of the definition that the loader takes for an import of this version."""
        usual = self._exports.get(name)
        offered = usual.version if usual else ""
        if wanted and offered:
            return name if wanted == offered else f"{name}@{wanted}"
        if name not in self._with_old_versions:
            return name
        # It depends on the order of the files, or on which version is the oldest.
        return _AT_LOAD_TIME if usual or not wanted else f"{name}@{wanted}"


def _loaded(module: Module) -> Iterator[Any]:
    for each in module.sections:
        if each["sh_flags"] & (_ALLOCATE | _THREAD_LOCAL) == _ALLOCATE and each["sh_size"]:
            yield each


def _start(module: Module) -> int:
    return min((int(each["sh_addr"]) for each in _loaded(module)), default=0)


def _end(module: Module) -> int:
    return max((int(each["sh_addr"] + each["sh_size"]) for each in _loaded(module)), default=0)


def _aligned(address: int) -> int:
    return address + -address % _GAP
