"""The functions and variables of the loaded files, by name and by address."""

from bisect import bisect
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

import pycxxfilt

from galactics.core.errors import BadInput
from galactics.verify.timing.loading import ALWAYS_PUBLIC, PUBLIC_ROOM, Loaded, Section
from galactics.verify.timing.modules import Symbol

__all__ = ["Image", "Section", "demangled"]

_LABELS = ("$", ".L")  # the assembler's own


def demangled(name: str) -> str:
    try:
        return (name.startswith(("_Z", "_R")) and pycxxfilt.demangle(name)) or name
    except ValueError:
        return name


class Image(Loaded):
    """`replaceable` names the weak functions. `public` has the variables that hold no secret."""

    def __init__(
        self, paths: Sequence[Path], root: str | None = None, public_globals: Collection[str] = ()
    ) -> None:
        super().__init__(paths, root, public_globals)
        kinds = ("STT_FUNC", "STT_NOTYPE")  # assembly often leaves the type out
        self.functions = sorted(
            (s for s in self.symbols if s.kind in kinds and self._is_function(s)),
            key=lambda symbol: (symbol.value, symbol.kind == "STT_FUNC", not symbol.is_local),
        )
        weak = [s for s in self.symbols if s.binding == "STB_WEAK" and not s.inline]
        self.replaceable = {self._start(s): s.name for s in weak if self.is_code(s.value)}
        for symbol in weak:
            if not self.is_code(symbol.value) or symbol.kind == "STT_OBJECT":
                self.unsettled.append(self._extent(symbol))
        self.public = [span for name in self._public_names for span in self._variables(name)]
        for name in public_globals:
            if not self._variables(name):
                raise BadInput(f"{self.title} has no variable named {name}")

    @cached_property
    def has_handlers(self) -> bool:
        """Whether any code catches an exception, or cleans up after one."""
        names = (section.name for module, _ in self.modules for section in module.sections)
        return any(name.startswith((".gcc_except_table", ".ARM.extab")) for name in names)

    def function(self, name: str) -> int:
        """The one that a caller would get. A static one counts only if there is no other."""
        named = [each for each in self.functions if name in (each.name, demangled(each.name))]
        found = [each for each in named if not each.is_local][:1] or named
        if len({each.value for each in found}) > 1:
            raise BadInput(f"{self.title} has several static functions with the symbol {name}")
        if found:
            return found[0].value
        if any(each.name == name and each.kind == "STT_LOOS" for each in self.symbols):
            raise BadInput(f"{name} is chosen when the file is loaded. Name each of its forms.")
        if name in self.outside.values():
            raise BadInput(f"{self.title} uses the symbol {name}, but does not define it")
        near = self._similar(name, [each.name for each in self.functions])
        hint = f"It has {', '.join(near)}." if near else "A static one may have been inlined."
        raise BadInput(f"{self.title} has no function with the symbol {name}. {hint}")

    def entries(self, name: str) -> set[int]:
        """The first instruction of every function of that name, defined or not."""
        found = {self._start(s) for s in self.functions if name in (s.name, demangled(s.name))}
        return found | {address for address, each in self.outside.items() if each == name}

    def holder(self, address: int) -> Symbol | None:
        """The function that holds an instruction. A label within a function is passed over."""
        k = bisect(self.functions, address | self.architecture.thumb, key=lambda s: s.value)
        label = None
        for symbol in reversed(self.functions[max(k - 256, 0) : k]):
            if symbol.size:
                return symbol if address < self._start(symbol) + symbol.size else label
            label = label or symbol
        return label

    def place(self, address: int) -> tuple[str, int]:
        """The name of that function, or else of the file, and the offset in it."""
        if symbol := self.holder(address):
            return symbol.name, address - self._start(symbol)
        module, base = self.module_at(address)
        return Path(module.title).name, address - base

    def _start(self, symbol: Symbol) -> int:
        return symbol.value & ~self.architecture.thumb

    def _is_function(self, symbol: Symbol) -> bool:
        return not symbol.name.startswith(_LABELS) and self.is_code(symbol.value)

    def _extent(self, symbol: Symbol) -> range:
        """One with no size may reach to the end of its section."""
        section = self.section_at(symbol.value)
        end = section.start + section.size if section else symbol.value
        return range(symbol.value, symbol.value + symbol.size if symbol.size else end)

    def _variables(self, name: str) -> list[range]:
        """The bytes that are sure to be its own."""
        found = {
            range(each.value, each.value + each.size if each.size else self._next_label(each))
            for each in self.symbols
            if name in (each.name, demangled(each.name)) and not self.is_code(each.value)
        }
        missing = (at for at, each in self.outside.items() if each == name)
        found |= {range(at, at + PUBLIC_ROOM // 2) for at in missing}
        if len(found) > 1 and name not in ALWAYS_PUBLIC:
            raise BadInput(f"{self.title} has several variables named {name}")
        return list(found)

    def _next_label(self, symbol: Symbol) -> int:
        """Assembly often gives its data no size."""
        later = (each.value for each in self.symbols if each.value > symbol.value)
        return min([*later, self._extent(symbol).stop])

    def variables_at(self, addresses: Collection[int]) -> list[str]:
        """The names of the secret variables that hold any of these."""
        named = (each for each in self.symbols if not each.name.startswith(_LABELS))
        writable = [each for each in named if not self.fixed(each.value, 1)]
        writable.sort(key=lambda symbol: (symbol.value, symbol.size))
        found = set()
        for address in addresses:
            k = bisect(writable, address, key=lambda symbol: symbol.value)
            if self.fixed(address, 1) or any(address in span for span in self.public):
                continue
            if self._first_outside <= address < self._next_outside:
                found.add(self.outside.get(address & -16, ""))
            elif k and address in self._extent(writable[k - 1]):
                found.add(writable[k - 1].name)
        return sorted(map(demangled, found - {""}))
