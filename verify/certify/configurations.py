"""An emitted file as one platform sees it, ready for its functions to be run on symbols."""

import re
from collections.abc import Callable, Container, Sequence
from dataclasses import replace

from galactics.core.programs.program import Hazard, Operation
from galactics.verify.proving.barriers import check_masks
from galactics.verify.proving.equivalence import Helpers, Prover
from galactics.verify.reading.llvm import Module, Type
from galactics.verify.reading.pointers import Pointer, Value, moved
from galactics.verify.reading.reader import MAX_BLOCKS, Reader
from galactics.verify.reading.refusals import Mismatch, Unsupported
from galactics.verify.reading.syntax import Syntax
from galactics.verify.reading.tokens import NOT_OURS, declarations, functions, renaming, words
from galactics.verify.reading.units import Unit

LIMB_STAGES = ("unpack", "locate", "propose", "scale", "square", "power", "decide")
SETUP_STAGES = ("classify", "divide")
PROVED_PARTS = (
    *("", "one", "exp", "cosh", "bernoulli_exp", "bernoulli_sech", "checked", "draw", "draw_x16"),
    *("locate", "locate_x16", "candidate", "candidates", "candidates_x16", "candidates_avx2"),
    *("uniform", "below", "store", "uniform_x8", "below_x8", "store_x8", "opaque"),
    *(*LIMB_STAGES, *SETUP_STAGES, *(f"{stage}_x4" for stage in LIMB_STAGES)),
)
"""The functions that are proved. Any other that the public ones call has a loop that goes on for as
long as its caller asks, or only has effects, and is compared with the installed text."""
# One round of each of these is proved, with all that it calls. Its text shows that the rest follow.
_ROUNDS = ("avx2", "exp_avx2", "cosh_avx2")


class Configuration:
    """Functions are named without the prefix of the output's symbols, as the templates name them.

    `symbols` has the symbol of each one that has been found, and `places` where it stands.
    """

    def __init__(self, file: str, module: Module, syntax: Syntax | None, prover: Prover) -> None:
        self.file, self.module, self.prover, self.graph = file, module, prover, prover.graph
        self.reader = Reader(module, syntax, self.graph, prover.possible)
        self.reader.combined = {}
        self.symbols: dict[str, str] = {}
        self.places: dict[str, str] = {}
        Helpers(self.reader, prover)

    def has(self, function: str) -> bool:
        return function in self.symbols

    def place(self, function: str) -> str:
        return self.places.get(function, self.file)

    def title(self, function: str) -> str:
        return f"{self.place(function)}: {function or 'the function'}"

    def size(self, count: int) -> Operation:
        return self.graph.constant(count, 8 * self.module.pointer_size)

    def array(self, width: int, count: int, values: Sequence[Operation] = ()) -> Pointer:
        pointer = self.reader.memory.allocate(count * width // 8)
        for k, value in enumerate(values):
            self.reader.memory.put(moved(pointer, k * width // 8), value, width // 8)
        return pointer

    def stored(self, pointer: Pointer, width: int, count: int) -> list[Operation]:
        kind, load = Type("int", width // 8, 1, width), self.reader.memory.load
        values = [load(moved(pointer, k * width // 8), kind) for k in range(count)]
        return list(self.graph.without_barriers(values))

    def call(self, function: str, *args: Value, hidden: bool = False) -> tuple[Value, list[Hazard]]:
        """Its result and its hazards. Every symbol is a secret, so it fails if it branches on one.
        A `hidden` result must come out of a barrier."""
        name, reader = f"@{self.symbols.get(function)}", self.reader
        if name not in self.module.functions:
            raise Mismatch(
                f"{self.file} does not define {name[1:] if self.has(function) else function}"
            )
        reader.hazards, reader.paths, reader.blocks_left = {}, [], MAX_BLOCKS
        self.graph.place = self.place(function)
        result = reader.call(name, list(args))
        for place, cause in reader.leaks.items():
            raise Mismatch(f"{place} {cause}, so the time may depend on it. Select with a mask.")
        assert reader.combined is not None
        check_masks(self.graph, reader.combined)
        reader.combined.clear()
        if hidden and "barrier" not in (each.op for each in (result, *result.args)):
            raise Mismatch(f"{self.title(function)} must pass its result through a barrier")
        results = [
            each
            for each in (result if isinstance(result, tuple) else [result])
            if isinstance(each, Operation)
        ]
        reader.require_set(results)
        bare = self.graph.without_barriers([*results, *reader.hazards])
        conditions = zip(reader.hazards.values(), bare[len(results) :], strict=True)
        hazards = [replace(hazard, condition=condition) for hazard, condition in conditions]
        return bare[: len(results)] if isinstance(result, tuple) else next(
            iter(bare[: len(results)]), None
        ), hazards

    def require(
        self,
        function: str,
        found: Sequence[Operation],
        meant: Sequence[Operation],
        hazards: Sequence[Hazard],
        given: Operation | None = None,
    ) -> None:
        self.prover.require(self.title(function), found, meant, hazards, given)


class CConfiguration(Configuration):
    """A static function is found by comparing the text of its caller, whatever it is called."""

    def __init__(self, name: str, unit: Unit, text: str, syntax: Syntax, prover: Prover) -> None:
        super().__init__(f"{name}.c", Module(text), syntax, prover)
        self.name, self._words = name, words(unit.tokens)
        prefix = f"{name.upper()}_"
        self.macros = {
            key.removeprefix(prefix): value
            for key, value in unit.macros.items()
            if key.startswith(prefix)
        }
        if self.module.variables:
            raise Mismatch(f"{name}.c has a global variable, and emitted C has none")

    def title(self, function: str) -> str:
        return f"{self.place(function)}: {self.symbols[function]}"

    def find(self, function: str, symbol: str) -> None:
        if self.symbols.setdefault(function, symbol) != symbol:
            raise Mismatch(f"{self.file} calls both {symbol} and {self.symbols[function]}")
        if found := self.module.functions.get(f"@{symbol}"):
            self.places[function] = found.place

    def compare(self, installed: Unit) -> None:
        """Every function that is not proved must have the installed text, up to names and the order
        of independent statements. So must the types and tables that those name."""
        template = words(installed.tokens)
        ours, theirs = functions(template), functions(self._words)
        public = [name for name, text in ours.items() if "static" not in text]
        exported = {
            name[1:] for name, each in self.module.functions.items() if each.linkage != "internal"
        }
        for name in sorted(exported.symmetric_difference(public)):
            raise Mismatch(
                f"{self.file} must {'not ' if name in exported else ''}define the symbol {name}"
            )
        if template.count("GALACTICS_DECLASSIFY") != self._words.count("GALACTICS_DECLASSIFY"):
            raise Mismatch(f"{self.file} does not declassify what emitted C does")
        fixed = {*public, *(f"{self.name}_{kind}" for kind in ("fill", "input", "output", "state"))}
        names, waiting = {name: name for name in public}, list(public)
        for name in waiting:
            function = name.removeprefix(self.name).removeprefix("_")
            self.find(function, names[name])
            if name not in ours or function in PROVED_PARTS:
                continue
            found = renaming(
                ours[name],
                theirs.get(names[name], []),
                lambda word: word in fixed or word.startswith("GALACTICS_"),
                self._is_independent,
            )
            inner = {a: b for a, b in (found or {}).items() if a.startswith(f"{self.name}_")}
            is_renamed = found is not None and all(
                names.setdefault(a, b) == b for a, b in inner.items()
            )
            if not is_renamed or self.module.signature(self.module.functions[f"@{names[name]}"])[1]:
                raise Mismatch(f"{self.title(function)} {NOT_OURS}")
            waiting += (
                [] if function in _ROUNDS else [each for each in inner if each not in waiting]
            )
        declared = declarations(self._words)
        for each in declarations(template):
            used = [names.get(word, word) for word in each]
            if {*waiting} & {*each} and each[0] in ("typedef", "static") and used not in declared:
                raise Mismatch(f"{self.file} does not declare `{' '.join(used)}`")
        if self.has("opaque"):
            x = self.graph.input(0)
            result, hazards = self.call("opaque", x, hidden=True)
            self.require("opaque", [result], [x], hazards)
        if self.has("wipe"):  # no build that is run has its form for other compilers
            secret = self.array(8, 3, [self.graph.input(k, 8) for k in range(3)])
            _, hazards = self.call("wipe", secret, self.size(3))
            self.require(
                "wipe", self.stored(secret, 8, 3), [self.graph.constant(0, 8)] * 3, hazards
            )

    def _is_independent(self, statement: list[str]) -> bool:
        """Declarations with no operand, the wipes, and the mark for a checker."""
        plain = "=" not in statement or statement[2:] == ["=", "0", ";"]
        declares = statement[0].endswith(("_t", "_lanes")) and plain
        return declares or statement[0] in (f"{self.name}_wipe", "GALACTICS_DECLASSIFY")

    def macro(self, key: str, allowed: Container[int], place: Callable[[str], str]) -> int:
        """Only a guess at what the code does, which the proof then confirms."""
        text = re.sub(r"UINT64_C|[() ]", "", self.macros.get(key, "missing"))
        if not re.fullmatch(r"-?(0|[1-9]\d*)|0x[\da-fA-F]+", text) or int(text, 0) not in allowed:
            raise Mismatch(f"{place(key)}: {self.name.upper()}_{key} cannot be {text}")
        return int(text, 0)

    def table(self, name: str = "", width: int = 64) -> list[int]:
        """The words of a constant array. With no name, the file must have just one."""
        shape = r"internal constant (\[\d+ x |<\{ )"
        found = [name for name, text in self.module.globals.items() if re.match(shape, text)]
        found = [f"@{self.symbols[name]}"] if name else found
        if len(found) != 1:
            raise Unsupported(f"{self.file} has {len(found)} tables, and not one")
        pointer = self.reader.symbol(found[0])
        assert pointer.target is not None
        count = 8 * pointer.target.size // width
        return [word.value for word in self.stored(pointer, width, count)]
