"""From a claim, which speaks of names and of a prototype, to a question about addresses."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from galactics.core.claims.constant_time import Argument, Declassification, Operation
from galactics.core.errors import BadInput
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.timing.debugging import Debugging, is_named
from galactics.verify.timing.image import Image, demangled
from galactics.verify.timing.prototypes import (
    Passing,
    Prototype,
    Type,
    assumed_prototype,
    contradicts,
    passings,
    read_prototype,
    result_place,
)
from galactics.verify.timing.question import Buffer, Fill, Given, Hook, Place, Question, Word

_FILL = "the callback fill"
# gcc's copies of a function, whose parameters need not be those that it was declared with.
_CLONE = re.compile(r"\.(isra|constprop|part)\b")


@dataclass
class Asking:
    """`assumed` collects what is taken for granted about this claim in particular."""

    operation: Operation
    image: Image
    debugging: Debugging
    assumed: list[str] = field(default_factory=list)

    def question(self) -> Question:
        """Raises `Unsupported` if it is not known where the arguments are."""
        self._hooks: dict[int, tuple[Hook, ...]] = defaultdict(tuple)
        entry = self.image.function(self.operation.symbol)
        for name in self.operation.random:
            for address in self._entries(name, "random"):
                if address == entry & ~self.image.architecture.thumb:
                    raise BadInput(f"random: {name} is the function that is to be checked")
                self._check_takes_bytes(address, f"random: {name}")
                self._hooks[address] += (Hook("random"),)
        for each in self.operation.declassify:
            self._declassify(each)
        arguments = dict(self._arguments(entry))
        return Question(entry, arguments, dict(self._hooks), self._excuse)

    def _entries(self, name: str, key: str) -> set[int]:
        if found := self.image.entries(name):
            return found
        if copy := next((s.name for s in self.image.functions if is_named([s.name], name)), None):
            raise BadInput(
                f"{key}: {name} became {copy}, whose parameters may differ. Make it not static."
            )
        if self.debugging.has_function(name):
            raise BadInput(f"{key}: every call of {name} was inlined, so none can be seen")
        raise BadInput(f"{key}: the files neither define nor call a function {name}")

    def _declassify(self, each: Declassification) -> None:
        ((key, name),) = each.subjects.items()
        if key == "branches_in":
            symbols = [symbol for symbol in self.image.functions if is_named([symbol.name], name)]
            for symbol in symbols:
                self._check_is_alone(symbol.value & ~self.image.architecture.thumb, name)
            if not symbols and not self.debugging.has_function(name):
                raise BadInput(
                    f"declassify: the files have no code of a function {name}. If it was inlined, "
                    "compile with -g."
                )
            return
        for address in self._entries(name, "declassify"):
            self._check_is_alone(address, name)
            self._hooks[address] += (self._hook(each, name, address),)

    def _hook(self, each: Declassification, name: str, address: int) -> Hook:
        reason = f": {each.reason}" if each.reason else ""
        if each.call:
            self._check_takes_bytes(address, f"declassify: {name}")
            return Hook("call", f"a call of {name}{reason}")
        if each.result_of:
            return Hook("result", f"the result of {name}{reason}")
        assert each.number
        assert each.size
        cause = f"{each.size} bytes at argument {each.number} of {name}{reason}"
        return Hook("argument", cause, self._place_of(address, each.number, name), each.size)

    def _check_takes_bytes(self, address: int, subject: str) -> None:
        """Otherwise whatever lay in the registers would be taken for an address and a size."""
        self._check_parameters(address)
        prototype = self._prototype(address)
        kinds = [each.kind for each in prototype.parameters[:2]] if prototype else None
        if kinds is not None and (len(kinds) < 2 or kinds[1] not in ("integer", "other")):
            raise BadInput(f"{subject} must take an address and a size, in that order")

    def _check_parameters(self, address: int) -> None:
        """LLVM drops and replaces the parameters of a static function, and leaves its name as it
        was. gcc gives such a copy another name."""
        address &= ~self.image.architecture.thumb
        symbol = None if address in self.image.outside else self.image.holder(address)
        if symbol is None or not symbol.is_local or not self.image.module_at(address)[0].is_llvms:
            return
        if not self.debugging.keeps_parameters(address):
            raise Unsupported(
                f"{demangled(symbol.name)} is static, so the compiler may have moved its "
                "arguments. Export it, or compile with -g"
            )

    def _check_convention(self, address: int, prototype: Prototype) -> None:
        """Compare the places that the ABI gives the arguments with the compiler's own account."""
        machine = self.image.architecture
        address &= ~machine.thumb
        if address in self.image.outside:
            return
        name = demangled(self.image.place(address)[0])
        if self.debugging.is_split(address):
            raise Unsupported(f"the prototype of {name} is in a .dwo file. Leave out -gsplit-dwarf")
        if self._prototype(address) is None:
            return
        expected: list[Passing] = []
        with suppress(Unsupported):  # which is raised again if that argument matters
            expected += passings(machine, prototype, self.image.has_hard_float)
        for k, location in self.debugging.locations(address).items():
            if k < len(expected) and contradicts(machine, location, expected[k]):
                raise Unsupported(f"{name} does not follow the usual calling convention")

    def _check_is_alone(self, address: int, name: str) -> None:
        """A linker may fold functions with the same code into one, as it does empty ones."""
        thumb = self.image.architecture.thumb
        for symbol in self.image.functions:
            is_there = symbol.value & ~thumb == address and symbol.kind == "STT_FUNC"
            if is_there and not is_named([symbol.name], name):
                raise BadInput(
                    f"declassify: {name} has the same address as {demangled(symbol.name)}, so "
                    "calls of the two cannot be told apart"
                )

    def _place_of(self, address: int, number: int, name: str) -> Place:
        machine = self.image.architecture
        self._check_parameters(address)
        prototype = self._prototype(address) or assumed_prototype(machine, [1] * number)
        if number > len(prototype.parameters):
            raise BadInput(f"declassify: {name} has no argument {number}")
        self._check_convention(address, prototype)
        found = passings(machine, prototype, self.image.has_hard_float)
        return [next(found) for _ in range(number)][-1].places[0]

    def _excuse(self, address: int) -> str | None:
        """With debug information, a branch is of the function in whose text it stands."""
        wanted = [each for each in self.operation.declassify if each.branches_in]
        if not wanted:
            return None
        names = self.debugging.source(address).names or (self.image.place(address)[0],)
        for each in wanted:
            if each.branches_in and is_named(names, each.branches_in):
                return f"a branch in {each.branches_in}: {each.reason}"
        return None

    def _prototype(self, address: int) -> Prototype | None:
        address &= ~self.image.architecture.thumb
        subprogram = None if address in self.image.outside else self.debugging.subprogram(address)
        if subprogram is None or _CLONE.search(self.image.place(address)[0]):
            return None
        with self.image.module_at(address)[0].reading():
            return read_prototype(subprogram, self.image.architecture.word)

    def _arguments(self, entry: int) -> Iterator[tuple[Place, Given]]:
        machine, given = self.image.architecture, list(self.operation.arguments)
        prototype = self._declared(entry, given)
        while given and given[-1].is_secret_number:
            given.pop()
        if given:
            self._check_parameters(entry)
            self._check_convention(entry, prototype)
        try:
            if (place := result_place(machine, prototype)) and prototype.result:
                yield place, Buffer(prototype.result.size)
        except Unsupported:
            if given:
                raise
        passed = passings(machine, prototype, self.image.has_hard_float)
        found = zip(given, prototype.parameters, passed, strict=False)
        for k, (argument, kind, passing) in enumerate(found):
            follows_buffer = k > 0 and given[k - 1].buffer == "any"
            if follows_buffer and kind.name == "size_t" and argument == Argument(public=True):
                self.assumed.append(f"Argument {k + 1} is the size of the buffer before it.")
                argument = Argument(size=True)
            yield from zip(passing.places, self._words(argument, kind, passing, k + 1), strict=True)

    def _declared(self, entry: int, given: Sequence[Argument]) -> Prototype:
        machine, symbol = self.image.architecture, self.operation.symbol
        assumed = assumed_prototype(machine, [1 + each.wide for each in given])
        prototype = self._prototype(entry)
        if prototype is None:
            if any(not each.is_secret_number for each in given):
                self.assumed.append(
                    f"There is no debug information for {symbol}, so each argument is taken to "
                    "fill one register for integers, or two if it is called wide."
                )
            return assumed
        count = len(prototype.parameters)
        if len(given) > count and not prototype.is_variadic:
            raise BadInput(f"{symbol} takes {count} argument{'s' * (count != 1)}, not {len(given)}")
        pairs = zip(given, prototype.parameters, strict=False)
        for number, (argument, kind) in enumerate(pairs, 1):
            if argument.wide and kind.kind != "other" and kind.size <= machine.word:
                raise BadInput(
                    f"argument {number} of {symbol} is not wide: it has {kind.size} bytes"
                )
        return replace(prototype, parameters=(*prototype.parameters, *assumed.parameters[count:]))

    def _words(self, argument: Argument, kind: Type, passing: Passing, number: int) -> list[Given]:
        word, count = self.image.architecture.word, len(passing.places)
        if not argument.kinds:
            if passing.by_reference:
                return [Buffer(kind.size, all_public=argument.public is True)]
            return [Word(argument.public is True)] * count
        is_pointer = argument.kinds[0] in ("buffer", "fill")
        if (
            kind.kind == "float"
            or passing.by_reference
            or (is_pointer and kind.size != word)
            or (count > 1 and argument.value is None)
        ):
            raise BadInput(
                f"argument {number} of {self.operation.symbol} is a {kind.kind} of {kind.size} "
                f"bytes, which cannot have {argument.kinds[0]}"
            )
        if argument.value is None:
            return [self._word(argument, kind.size)]
        value, width = argument.value, 8 * kind.size
        if not -(1 << width - 1) <= value < 1 << width:
            raise BadInput(f"argument {number} has {kind.size} bytes, and {value} does not fit")
        if self.image.architecture.name == "RV64" and kind.size == 4:  # even an unsigned one
            value = (value + 2**31) % 2**32 - 2**31
        parts = (value >> 8 * word * k & 256**word - 1 for k in range(count))
        return [Word(True, part, part) for part in parts]

    def _word(self, argument: Argument, size: int) -> Given:
        word = self.image.architecture.word
        if argument.fill:
            address = self.image.address_of(_FILL)
            self._hooks[address & ~self.image.architecture.thumb] = (Hook("fill"),)
            return Fill(address)
        if argument.buffer is not None:
            if fault := argument.check_fields(word):
                raise BadInput(f"arguments: {fault}")
            spans = () if isinstance(argument.public, bool) else argument.public
            return Buffer(
                None if argument.buffer == "any" else argument.buffer,
                tuple(range(*span) for span in spans),
                argument.public is True,
                {offset: self._word(inner, word) for offset, inner in argument.pointers.items()},
            )
        if argument.value is not None:
            return Word(True, argument.value % 256**word, argument.value % 256**word)
        if argument.range is not None:
            limit = 1 << 8 * size - (size < word)
            if argument.range[1] >= limit:
                raise BadInput(
                    f"arguments: the range ends at {argument.range[1]}, which is past {limit - 1}"
                )
            return Word(True, *argument.range)
        if argument.size and size == word:  # No object is larger than half of memory.
            return Word(True, 0, (1 << 8 * word - 1) - 1)
        return Word(argument.size or argument.public is True)
