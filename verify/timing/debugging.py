"""What DWARF says of a place in the code: its source line, and the function that it came from."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from elftools.dwarf.locationlists import LocationEntry, LocationExpr, LocationParser
from elftools.dwarf.ranges import BaseAddressEntry

from galactics.verify.timing.image import Image, demangled
from galactics.verify.timing.modules import Module

_FUNCTIONS = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine")
_NAMES = ("DW_AT_linkage_name", "DW_AT_MIPS_linkage_name", "DW_AT_name")
_ORIGINS = ("DW_AT_abstract_origin", "DW_AT_specification")
_SPLIT = ("DW_AT_dwo_name", "DW_AT_GNU_dwo_name")
_MAX_LINKS = 64
IN_REGISTER, IN_FRAME, _CALLERS_FRAME = 0x50, 0x91, 0x9C  # DW_OP_reg0, fbreg and call_frame_cfa
_IN_PLACE, _COMPUTED = range(0x50, 0x93), 0x9F  # DW_OP_reg0 to DW_OP_bregx, and DW_OP_stack_value


def lineage(entry: Any) -> Iterator[Any]:
    """An entry, then the abstract one of which it is a copy, and then its declaration."""
    for _ in range(_MAX_LINKS):
        yield entry
        key = next((key for key in _ORIGINS if key in entry.attributes), None)
        if key is None:
            return
        entry = entry.get_DIE_from_attribute(key)


def definition(entry: Any) -> Any:
    """The entry of a function that has all of its parameters, in their order."""
    defining = [each for each in lineage(entry) if "DW_AT_declaration" not in each.attributes]
    return defining[-1] if defining else entry


def _parameters(entry: Any) -> list[Any]:
    return [child for child in entry.iter_children() if child.tag == "DW_TAG_formal_parameter"]


def names_of(entry: Any) -> list[str]:
    """Its symbol comes first, if that is mangled."""
    found = [
        e.attributes[key].value for key in _NAMES for e in lineage(entry) if key in e.attributes
    ]
    return [name.decode(errors="replace") for name in found if isinstance(name, bytes)]


@dataclass(frozen=True)
class Source:
    """`names` are those of the innermost function there, which may have been inlined."""

    names: tuple[str, ...] = ()
    file: str | None = None
    line: int | None = None


class Unit:
    """One compilation unit. Its addresses are those in the file."""

    def __init__(self, unit: Any) -> None:
        self.unit, self.top = unit, unit.get_top_DIE()
        self.code = self.ranges(self.top)

    def ranges(self, entry: Any) -> list[range]:
        given = entry.attributes
        if "DW_AT_low_pc" in given and "DW_AT_high_pc" in given:
            low, high = given["DW_AT_low_pc"].value, given["DW_AT_high_pc"]
            return [range(low & ~1, high.value if "addr" in high.form else low + high.value)]
        lists = self.unit.dwarfinfo.range_lists()
        if "DW_AT_ranges" not in given or lists is None:
            return []
        start = self.top.attributes.get("DW_AT_low_pc")
        base, found = start.value if start else 0, []
        for each in lists.get_range_list_at_offset(given["DW_AT_ranges"].value, cu=self.unit):
            if isinstance(each, BaseAddressEntry):
                base = each.base_address
            else:
                shift = 0 if each.is_absolute else base
                found.append(range(shift + each.begin_offset, shift + each.end_offset))
        return found

    def receives(self, parameter: Any, address: int) -> bool:
        """Whether it is in a register or on the stack at that address, the function's first."""
        code = self.location(parameter, address)
        return bool(code) and code[0] in _IN_PLACE and code[-1] != _COMPUTED

    def location(self, parameter: Any, address: int) -> list[int]:
        """Its DWARF expression there, which is empty if none is given."""
        given = parameter.attributes.get("DW_AT_location")
        if given is None:
            return []
        found = LocationParser(self.unit.dwarfinfo.location_lists()).parse_from_attribute(
            given, self.unit["version"], parameter
        )
        return found.loc_expr if isinstance(found, LocationExpr) else self._at(found, address)

    def _at(self, entries: list[Any], address: int) -> list[int]:
        start = self.top.attributes.get("DW_AT_low_pc")
        base = start.value if start else 0
        for each in entries:
            if hasattr(each, "base_address"):
                base = each.base_address
            elif isinstance(each, LocationEntry):
                begin = each.begin_offset + (0 if each.is_absolute else base)
                if begin & ~1 == address & ~1:
                    return list(each.loc_expr)
        return []

    @cached_property
    def functions(self) -> list[tuple[Any, list[range]]]:
        """Each one before those that were inlined in it."""
        return [(e, self.ranges(e)) for e in self.unit.iter_DIEs() if e.tag in _FUNCTIONS]

    @cached_property
    def rows(self) -> list[tuple[int, int, int, int]]:
        """The first address, the end, the file's number and the line."""
        program, found, last = self.unit.dwarfinfo.line_program_for_CU(self.unit), [], None
        for state in (entry.state for entry in program.get_entries()) if program else ():
            if state is not None:
                if last is not None and last.address < state.address:
                    found.append((last.address, state.address, last.file, last.line))
                last = None if state.end_sequence else state
        return sorted(found)

    def line(self, address: int) -> tuple[str | None, int | None]:
        k = bisect(self.rows, address, key=lambda row: row[0])
        # The compiler gives line 0 to code that it merged. The line before is the nearest guess.
        for start, end, number, line in reversed(self.rows[max(k - 8, 0) : k]):
            if address > end or (address == end and start == self.rows[k - 1][0]):
                break
            if line:
                return self._file(number), line
            address = start
        return None, None

    def _file(self, number: int) -> str:
        header = self.unit.dwarfinfo.line_program_for_CU(self.unit).header
        first = 0 if header.version >= 5 else 1
        entry = header.file_entry[number - first]
        path = PurePosixPath(entry.name.decode(errors="replace"))
        if entry.dir_index:  # the first is the folder in which the compiler ran
            folder = header.include_directory[entry.dir_index - first]
            path = folder.decode(errors="replace") / path
        return str(path)


class Debugging:
    def __init__(self, image: Image) -> None:
        self._image, self._units = image, dict[Module, list[Unit]]()

    def source(self, address: int) -> Source:
        module, base = self._image.module_at(address)
        with module.reading():
            for unit in self._covering(module, address - base):
                holders = [e for e, code in unit.functions if _holds(code, address - base)]
                names = names_of(holders[-1]) if holders else []
                return Source(tuple(names), *unit.line(address - base))
        return Source()

    def subprogram(self, address: int) -> Any:
        """The entry of the function that begins there, or None."""
        module, base = self._image.module_at(address)
        with module.reading():
            for unit in self._covering(module, address - base):
                for entry, code in unit.functions:
                    starts = any(span.start == address - base for span in code)
                    if starts and entry.tag == "DW_TAG_subprogram":
                        return entry
        return None

    def keeps_parameters(self, address: int) -> bool:
        """Whether the function there still takes every parameter that it was declared with."""
        module, base = self._image.module_at(address)
        if (entry := self.subprogram(address)) is None:
            return False
        with module.reading():
            unit = next(each for each in self._of(module) if each.unit is entry.cu)
            lists = [_parameters(each) for each in lineage(entry)]
            return len(lists[0]) == max(map(len, lists)) > 0 and all(
                unit.receives(each, address - base) for each in lists[0]
            )

    def locations(self, address: int) -> dict[int, list[int]]:
        """By a parameter's position from 0, where the function that begins there finds it. An
        offset in the frame is given only if it is from the caller's stack pointer."""
        module, base = self._image.module_at(address)
        if (entry := self.subprogram(address)) is None:
            return {}
        with module.reading():
            unit = next(each for each in self._of(module) if each.unit is entry.cu)
            order = {each.offset: k for k, each in enumerate(_parameters(definition(entry)))}
            frame = entry.attributes.get("DW_AT_frame_base")
            is_from_caller = frame is not None and frame.value == [_CALLERS_FRAME]
            return {
                order[each.offset]: code
                for parameter in _parameters(entry)
                if (code := unit.location(parameter, address - base))
                for each in lineage(parameter)
                if each.offset in order and (is_from_caller or code[0] != IN_FRAME)
            }

    def is_split(self, address: int) -> bool:
        """Whether the types of the code there are in another file, as with -gsplit-dwarf."""
        module, base = self._image.module_at(address)
        with module.reading():
            units = self._covering(module, address - base)
            return any(key in unit.top.attributes for unit in units for key in _SPLIT)

    def has_function(self, name: str) -> bool:
        """Whether any code comes from a function of that name."""
        for module, _ in self._image.modules:
            with module.reading():
                for unit in self._of(module):
                    if any(code and is_named(names_of(e), name) for e, code in unit.functions):
                        return True
        return False

    def _covering(self, module: Module, address: int) -> Iterator[Unit]:
        return (unit for unit in self._of(module) if _holds(unit.code, address))

    def _of(self, module: Module) -> list[Unit]:
        if module not in self._units:
            has_units = any(
                each.name in (".debug_info", ".zdebug_info") for each in module.sections
            )
            # A link to another file of debug information is not followed.
            info = has_units and module.elf.get_dwarf_info(False, follow_links=False)
            self._units[module] = [Unit(unit) for unit in info.iter_CUs()] if info else []
        return self._units[module]


def is_named(names: list[str] | tuple[str, ...], wanted: str) -> bool:
    """gcc and LLVM name the parts and copies of a function `f.part.0`, `f.cold` and the like."""
    plain = [name.partition(".")[0] for name in names]
    shown = [demangled(name) for name in plain]
    return wanted in (*names, *plain, *shown, *(name.partition("(")[0] for name in shown))


def _holds(code: list[range], address: int) -> bool:
    return any(address in span for span in code)
