"""A Rust sampler's generators: their types, and its files with recorded bytes in their place.

The text is only searched. If that goes wrong, the compiled code disagrees with what was read.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from galactics.core.claims.sampler import BOUNDED, Named
from galactics.core.errors import BadInput
from galactics.core.storage.files import read_source
from galactics.verify.reading.rust_items import Definition, functions_in
from galactics.verify.running.crates import crate_files
from galactics.verify.running.replacing import Generator
from galactics.verify.running.subject import Subject

_INTEGER = re.compile(r"[iu](8|16|32|64|128|size)")
_BUFFER = re.compile(r"(?:mut )?(\w+) : & (?:'\w+ )?mut \[ u8 \]")


def rust_generators(subject: Subject, named: Named, symbols: Mapping[str, str]) -> list[Generator]:
    """One for each definition that is meant, or for each of that name if none is called."""
    return [
        _generator(named, symbols, each)
        for path, text in _texts(subject).items()
        for each in functions_in(text, named.own_name)
        if not symbols or f"{path.name}:{each.line}" in symbols.values()
    ]


def _generator(named: Named, symbols: Mapping[str, str], found: Definition) -> Generator:
    """A slice is passed as a pointer and a length, so a buffer is the last but one argument."""
    if named.fills:
        if found.returned or not (found.parameters and _BUFFER.fullmatch(found.parameters[-1])):
            raise BadInput(
                "in Rust, a function in `random` takes a &mut [u8] last, and returns nothing. "
                f"{named.name} does not, so call it from a wrapper that does."
            )
        return Generator(named.name, symbols, buffer=-2)
    if not (integer := _INTEGER.fullmatch(found.returned)):
        raise BadInput(f"a function in `uniform` returns an integer, and {named.name} does not")
    width = 64 if integer[1] == "size" else int(integer[1])
    if named.bits is None and any(_INTEGER.fullmatch(p.split()[-1]) for p in found.parameters):
        raise BadInput(BOUNDED.format(name=named.name, bits=width))
    if (named.bits or 0) > width:
        raise BadInput(f"{named.name} returns {width} bits, and not {named.bits}")
    return Generator(named.name, symbols, named.bits or width)


def replaced_in_crate(generators: Sequence[Generator], subject: Subject) -> dict[Path, str]:
    """Generator k reads from tape k + 1, as in C. Each line keeps its number."""
    texts = _texts(subject)
    for tape, generator in enumerate(generators, 1):
        for path, text in texts.items():
            for found in reversed(list(functions_in(text, generator.name.rpartition("::")[2]))):
                if f"{path.name}:{found.line}" not in generator.symbols.values():
                    continue
                call = f"crate::galactics_word({tape}, {generator.bits}) as {found.returned}"
                if generator.buffer and (buffer := _BUFFER.fullmatch(found.parameters[-1])):
                    call = f"crate::galactics_write({tape}, {buffer[1]})"
                lines = "\n" * text.count("\n", found.start, found.end)
                text = f"{text[: found.start]}{{ {call}{lines} }}{text[found.end :]}"
            texts[path] = text
    return texts


def _texts(subject: Subject) -> dict[Path, str]:
    paths = [subject.source.resolve(), *crate_files(subject)]
    return {path: read_source(path) for path in paths if path.suffix == ".rs"}
