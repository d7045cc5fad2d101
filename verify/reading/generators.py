"""The functions that a claim names as sources of randomness, with the types that they have."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from galactics.core.claims.sampler import BOUNDED, Named
from galactics.core.errors import BadInput
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.storage.scratch import scratch_folder
from galactics.verify.reading.clang import declarations
from galactics.verify.reading.rust_generators import rust_generators
from galactics.verify.reading.signature import spelling_of, type_of
from galactics.verify.reading.sources import files_of
from galactics.verify.reading.symbols import Symbols, bare
from galactics.verify.reading.syntax import Node
from galactics.verify.reading.units import Unit
from galactics.verify.reading.variants import Variant
from galactics.verify.running.replacing import Generator

_FUNCTIONS = ("FunctionDecl", "CXXMethodDecl")
_BYTES = re.compile(r"(void|(unsigned |signed )?char|(std::)?(u?int8_t|byte)) ?\*[ \w]*")
# The C library's, which return an `int` or a `long` that is never negative.
_OF_31_BITS = ("rand", "rand_r", "random", "lrand48", "nrand48")


def find_generators(variant: Variant, named: Sequence[Named]) -> list[Generator]:
    """Each must be declared in one of the subject's files, though it need not be called."""
    subject, links = variant.subject, Symbols(variant.module)
    symbols = {each: links.named(each.name) for each in named}
    if subject.language == "rust":
        return [_chosen(each.name, rust_generators(subject, each, symbols[each])) for each in named]
    declared: dict[Named, list[Generator]] = {each: [] for each in named}
    with scratch_folder() as folder:
        (folder / "entry").touch()
        for number, (language, flags) in enumerate(files_of(subject)):
            unit = Unit.for_user(language, flags, folder)
            options, words = unit.written(folder), set(unit.code)
            for each in (each for each in named if each.own_name.removesuffix("()") in words):
                for node in declarations([*options, "unit"], folder, each.name.lstrip(":"))[0]:
                    if _is_meant(node, each, symbols[each]):
                        found = _Declaration(node, options, folder)
                        declared[each].append(found.generator(each, symbols[each], number))
    return [_chosen(each.name, found) for each, found in declared.items()]


def _is_meant(node: Node, named: Named, symbols: Mapping[str, str]) -> bool:
    if node["kind"] not in _FUNCTIONS or node["name"] != named.own_name:
        return False
    return not symbols or node.get("mangledName") in {*map(bare, symbols)}


def _chosen(name: str, found: Sequence[Generator]) -> Generator:
    """The definition, if there is one, since its body is written in its parameters' names."""
    if not found:
        raise BadInput(
            f"the generator {name} is no function that the source declares or defines. "
            "If it is a macro or a template, name a plain function that it calls."
        )
    if len({(each.bits, each.buffer, len(each.parameters)) for each in found}) > 1:
        raise BadInput(f"several functions of different types have the name {name}")
    return max(found, key=lambda each: each.has_body)


class _Declaration:
    def __init__(self, node: Node, options: Sequence[str], folder: Path) -> None:
        self._options, self._folder = options, folder
        inner = node.get("inner", ())
        self._parameters = [each for each in inner if each["kind"] == "ParmVarDecl"]
        self._has_body = any(each["kind"] == "CompoundStmt" for each in inner)
        self._returned = spelling_of(node).partition("(")[0].strip()

    def generator(self, named: Named, symbols: Mapping[str, str], unit: int) -> Generator:
        parameters = tuple(
            (each["type"]["qualType"], each.get("name", f"galactics_unnamed{k}"))
            for k, each in enumerate(self._parameters)
        )
        bits, buffer = (0, self._buffer(named.name)) if named.fills else (self._bits(named), None)
        status = None if self._returned == "void" or not named.fills else named.returns
        return Generator(
            named.name,
            symbols,
            bits,
            buffer,
            status,
            self._returned,
            parameters,
            self._has_body,
            unit,
        )

    def _integer(self, node: Node) -> IntegerType | None:
        if "*" in spelling_of(node):
            return None
        known = type_of(node, self._options, self._folder).known
        return known if isinstance(known, IntegerType) else None

    def _bits(self, named: Named) -> int:
        name, kind = named.name, self._integer({"type": {"qualType": self._returned}})
        if kind is None:
            raise BadInput(
                f"{name} returns {self._returned}, and a function in `uniform` returns an integer. "
                "One that writes to a buffer belongs in `random`."
            )
        if named.bits is None and name in _OF_31_BITS and kind.signed and not self._has_body:
            raise BadInput(
                f"{name} is never negative, so its whole result is not uniform. Say how many of "
                f'its bits are, as in uniform = [{{ name = "{name}", bits = 31 }}].'
            )
        if named.bits is None and any(map(self._integer, self._parameters)):
            raise BadInput(BOUNDED.format(name=name, bits=kind.bits))
        if (named.bits or 0) > kind.bits:
            raise BadInput(f"{name} returns {kind.bits} bits, and not {named.bits}")
        return named.bits or kind.bits

    def _buffer(self, name: str) -> int:
        """The position of the buffer, counted from the end, since a method has a hidden first
        parameter. The size follows it, and any other parameter is a pointer to some context."""
        parameters = self._parameters
        sizes = [k for k, each in enumerate(parameters) if self._integer(each)]
        if len(sizes) == 1 and sizes[0] and self._is_bytes(parameters[sizes[0] - 1]):
            return sizes[0] - 1 - len(parameters)
        raise BadInput(
            f"a function in `random` takes a pointer to bytes and then their number, and no other "
            f"integer. {name} does not, so call it from a wrapper that does."
        )

    def _is_bytes(self, parameter: Node) -> bool:
        if _BYTES.fullmatch(spelling := spelling_of(parameter)):
            return True
        target = re.fullmatch(r"([\w: ]+?) ?\*[ \w]*", spelling)
        kind = self._integer({"type": {"qualType": target[1]}}) if target else None
        return kind is not None and kind.bits == 8
