"""An emitted file as each platform sees it, ready for its functions to be run on symbols."""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path

from galactics.core.programs.program import Hazard, Operation
from galactics.core.specs.targets import Features
from galactics.verify.proving.equivalence import Helpers, Prover
from galactics.verify.reading.clang import TO_IR, clang
from galactics.verify.reading.fixed_text import NOT_OURS, Preprocessed
from galactics.verify.reading.llvm import Module, Type
from galactics.verify.reading.memory import Pointer, Value, moved
from galactics.verify.reading.reader import MAX_BLOCKS, Reader
from galactics.verify.reading.refusals import Mismatch, Unsupported
from galactics.verify.reading.tokens import declarations, renaming

_X86 = ("--target=x86_64-linux-gnu", "-mavx2")


def platforms(features: Features) -> list[tuple[str, ...]]:
    """Flags that between them take every branch of the preprocessor, with 64 and 32 bits."""
    other = _X86 if features.int128 else ("--target=armv7-none-eabi",)
    flags = [_X86, *[(*_X86, "-DGALACTICS_PORTABLE")] * (features.lanes or features.int128_on_x86)]
    return [
        (*each, "-std=c99", "-ffreestanding") for each in (*flags, (*other, "-fgnuc-version=0"))
    ]


class Configuration:
    """Functions are named without the prefix of the output's symbols, as the templates name them.

    `names` has what each is called here. A static one is found by comparing the text of its caller.
    """

    def __init__(self, folder: Path, name: str, flags: Sequence[str], prover: Prover) -> None:
        self.name, self.prover, self.graph = name, prover, prover.graph
        self._folder, self._flags = folder, flags
        self.module = Module(clang([*flags, *TO_IR, f"{name}.c"], folder))
        self.text = Preprocessed(folder, name, flags)
        self.reader = Reader(self.module, self.graph, prover.possible)
        self.names: dict[str, str] = {}
        self._template = self.text
        Helpers(self.reader, prover)
        if self.module.variables or self.module.has_assembly:
            raise Mismatch(f"{name}.c has a global variable or assembly, and emitted C has neither")

    def expect(self, template: Path) -> None:
        """`template` is a folder with the installed text for the same parameters."""
        self._template = Preprocessed(template, self.name, self._flags)
        ours = {name for name, text in self._template.functions.items() if "static" not in text}
        self.names |= {name: name for name in ours}
        found = {name[1:] for name, each in self.module.functions.items() if each.exported}
        for name in sorted(ours ^ found):
            raise Mismatch(f"{self.name}.c must {'not ' * (name in found)}define the symbol {name}")
        if (
            len({side.words.count("GALACTICS_DECLASSIFY") for side in (self._template, self.text)})
            > 1
        ):
            raise Mismatch(f"{self.name}.c does not declassify what emitted C does")

    def symbol(self, function: str) -> str:
        ours = f"{self.name}_{function}" if function else self.name
        return self.names.get(ours, ours)

    def has(self, function: str) -> bool:
        return f"{self.name}_{function}" in self.names

    def place(self, function: str) -> str:
        found = self.module.functions.get(f"@{self.symbol(function)}")
        if found is None:
            raise Mismatch(f"{self.name}.c does not define {self.symbol(function)}")
        return found.place

    def compare(
        self, function: str, movable: Callable[[list[str]], bool] = lambda _: False
    ) -> None:
        """Its text must be the template's, up to names and the order of `movable` statements."""
        place, ours = self.place(function), self._template.functions
        public = {name for name, text in ours.items() if "static" not in text}
        public |= {f"{self.name}_{kind}" for kind in ("fill", "input", "output")}
        found = renaming(
            ours[f"{self.name}_{function}"],
            self.text.functions.get(self.symbol(function), []),
            lambda word: word in public or word.startswith("GALACTICS_"),
            movable,
        )
        helpers = {a: b for a, b in (found or {}).items() if a.startswith(f"{self.name}_")}
        if found is None or any(self.names.setdefault(a, b) != b for a, b in helpers.items()):
            raise Mismatch(f"{place}: {self.symbol(function)} {NOT_OURS}")

    def is_independent(self, statement: list[str]) -> bool:
        """Declarations with no operand, the wipes, and the mark for a checker."""
        plain = "=" not in statement or statement[2:] == ["=", "0", ";"]
        declares = statement[0].endswith("_t") and plain
        return declares or statement[0] in (f"{self.name}_wipe", "GALACTICS_DECLASSIFY")

    def numbers(self, key: str) -> list[int]:
        """Those of a macro that is a number or a list of them, and otherwise none."""
        parts = re.sub(r"UINT64_C|[() ]", "", self.text.macros.get(key, "")).split(",")
        plain = all(re.fullmatch(r"-?(0|[1-9]\d*)|0x[\da-fA-F]+", part) for part in parts)
        return [int(part, 0) for part in parts] if plain else []

    def macro(self, key: str, allowed: Container[int], place: Callable[[str], str]) -> int:
        """Only a guess at what the code does, which the proof then confirms."""
        found = self.numbers(key)
        if len(found) != 1 or found[0] not in allowed:
            text = self.text.macros.get(key, "missing").strip("()")
            raise Mismatch(f"{place(key)}: {self.name.upper()}_{key} cannot be {text}")
        return found[0]

    def compare_declarations(self) -> None:
        """The types and tables that compared functions name must be declared as the template's."""
        theirs = declarations(self.text.words)
        for each in declarations(self._template.words):
            used = [self.names.get(word, word) for word in each]
            if self.names.keys() & each and each[0] in ("typedef", "static") and used not in theirs:
                raise Mismatch(f"{self.name}.c does not declare `{' '.join(used)}`")

    def table(self, name: str = "", width: int = 64) -> list[int]:
        """The words of a constant array. With no name, the file must have just one."""
        shape = r"internal constant (\[\d+ x |<\{ )"
        found = [name for name, text in self.module.globals.items() if re.match(shape, text)]
        found = [f"@{self.symbol(name)}"] if name else found
        if len(found) != 1:
            raise Unsupported(f"{self.name}.c has {len(found)} tables, and not one")
        pointer = self.reader.symbol(found[0])
        assert pointer.target is not None
        return [
            word.value for word in self.stored(pointer, width, 8 * pointer.target.size // width)
        ]

    def size(self, count: int) -> Operation:
        return self.graph.constant(count, 8 * self.module.pointer_size)

    def array(self, width: int, count: int, values: Sequence[Operation] = ()) -> Pointer:
        pointer = self.reader.memory.allocate(count * width // 8)
        for k, value in enumerate(values):
            self.reader.memory.put(moved(pointer, k * width // 8), value, width // 8)
        return pointer

    def stored(self, pointer: Pointer, width: int, count: int) -> list[Operation]:
        kind, load = Type("int", width // 8, 1, width), self.reader.memory.load
        return [load(moved(pointer, k * width // 8), kind) for k in range(count)]

    def call(self, function: str, *args: Value) -> tuple[Value, list[Hazard]]:
        place, name, reader = self.place(function), f"@{self.symbol(function)}", self.reader
        takes = [
            [part.width for _, part in kind.parts] or kind.width for kind in reader.parameters(name)
        ]
        if takes != [
            [x.width for x in a] if isinstance(a, tuple) else getattr(a, "width", 0) for a in args
        ]:
            raise Mismatch(f"{place}: {name[1:]} does not take the arguments that it is given")
        reader.hazards, reader.blocks_left = {}, MAX_BLOCKS
        return reader.call(name, list(args)), list(reader.hazards.values())

    def require(
        self,
        function: str,
        found: Sequence[Operation],
        meant: Sequence[Operation],
        hazards: Sequence[Hazard],
        given: Operation | None = None,
    ) -> None:
        what = f"{self.place(function)}: {self.symbol(function)}"
        self.prover.require(what, found, meant, hazards, given)


def write(folder: Path, files: Mapping[str, str]) -> Path:
    folder.mkdir(exist_ok=True)
    for file, text in files.items():
        (folder / file).write_text(text, encoding="utf-8")
    return folder
