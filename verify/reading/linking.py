"""The modules of several files joined into one, as a linker would join their objects."""

import re
from collections.abc import Sequence

from galactics.verify.reading.llvm import NAME, Module, outside_strings

_PRIVATE = re.compile(
    rf"(?m)^(?:({NAME}) = (?:type|internal|private)|define (?:internal|private) [^@]*({NAME}))"
)


def linked(texts: Sequence[str]) -> Module:
    """An inline function may be defined in every file, and a compiler may use any of the copies.
    Where they differ, the name is `disputed`, and nothing is proved of code that uses it."""
    if len(texts) == 1:
        return Module(texts[0])
    apart = [_apart(text, k) for k, text in enumerate(texts)]
    whole, copies = Module("\n".join(apart)), dict[str, list[Module]]()
    for part in map(Module, apart):
        for name in part.definitions:
            copies.setdefault(name, []).append(part)
    whole.disputed = {
        name
        for name, parts in copies.items()
        if len(parts) > 1 and len({_meaning(part, name) for part in parts}) > 1
    }
    return whole


def _apart(text: str, unit: int) -> str:
    """With the number of its file in each private name, and in each number of its metadata."""
    private = {"".join(groups) for groups in _PRIVATE.findall(text)}

    def renamed(found: re.Match[str]) -> str:
        sigil, name = found[0][0], found[0][1:].strip('"')
        if sigil in "!#":
            return f"{sigil}{unit + 1}0000000{name}"
        return f'{sigil}"{unit}:{name}"' if found[0] in private else found[0]

    return outside_strings(rf"{NAME}|[!#]\d+", renamed, text)


def _meaning(module: Module, name: str) -> str:
    """Its text, with what is private to its file written out, and named by order of use."""
    names, texts = [name], []

    def numbered(found: re.Match[str]) -> str:
        if not re.match(r'."\d+:', found[0]):
            return found[0]
        names.extend({found[0]} - {*names})
        return f"<{names.index(found[0])}>"

    for each in names:
        texts.append(outside_strings(NAME, numbered, module.definition(each)))
    return "\n".join(texts)
