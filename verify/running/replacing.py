"""Putting recorded bytes in the place of a sampler's generators, in its preprocessed text.

A generator may be static or inline, so a linker could not replace it. Its body is cut out instead.
The reader does not see this text: it passes over the generators by their symbols.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_TOKEN = re.compile(r"""^#.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|->|\S""", re.MULTILINE)
_MARKER = re.compile(r'# (\d+) "(.*)"')
_CLOSING = {"(": ")", "{": "}"}
_SPECIFIERS = ("const", "noexcept", "throw", "override", "final", "__attribute__", "(", "->")


@dataclass(frozen=True)
class Generator:
    """It returns so many uniform `bits`, or else fills the argument at `buffer`, a position from
    the end, and returns its `status`. `symbols` are its copies in the reader's module, with the
    place of the definition. `parameters` are types and names, as file `unit` has them."""

    name: str
    symbols: Mapping[str, str]
    bits: int = 0
    buffer: int | None = None
    status: int | None = None
    returned: str = ""
    parameters: tuple[tuple[str, str], ...] = ()
    has_body: bool = True
    unit: int = 0

    @property
    def assumption(self) -> str:
        if self.buffer is None:
            return f"{self.name} gives {self.bits} uniform bits"
        status = "" if self.status is None else f" and returns {self.status}"
        return f"{self.name} writes uniform bytes{status}"

    @property
    def bits_by_its_name(self) -> int:
        """Falcon's `prng_get_u8` returns an `unsigned`, and others do the like."""
        found = re.search(r"(?i)(?<!\d)(8|16|32|byte|bit)$", self.name)
        word = found[1].lower() if found else ""
        return int(word) if word.isdigit() else {"byte": 8, "bit": 1}.get(word, self.bits)


def replaced(generators: Sequence[Generator], unit: int, language: str, text: str) -> str:
    """Generator k reads from tape k + 1. Tape 0 is that of the callback."""
    for tape, each in enumerate(generators, 1):
        body = _body(each, tape)
        for start, end in reversed(_bodies(each, text)):
            # The line markers stay, so that a fault further on keeps its place.
            lines = text[start:end].split("\n")[1:]
            rest = "".join("\n" + line * line.startswith("#") for line in lines)
            text = f"{text[:start]}{body}{rest}{text[end:]}"
        if not each.has_body and each.unit == unit:
            typed = ", ".join(f"__typeof__({kind}) {name}" for kind, name in each.parameters)
            text += f"\n{each.returned} {each.name}({typed or 'void'}) {body}\n"
    linkage = 'extern "C" ' * (language == "c++")
    return (
        f"{linkage}__uint128_t galactics_word(int, int);"
        f"{linkage}void galactics_bytes(int, void *, unsigned long);\n{text}"
    )


def _body(generator: Generator, tape: int) -> str:
    if generator.buffer is None:
        return f"{{ return ({generator.returned})galactics_word({tape}, {generator.bits}); }}"
    out, size = (generator.parameters[generator.buffer + k][1] for k in (0, 1))
    status = "" if generator.status is None else f"return ({generator.returned}){generator.status};"
    return f"{{ galactics_bytes({tape}, {out}, (unsigned long){size}); {status} }}"


def _bodies(generator: Generator, text: str) -> list[tuple[int, int]]:
    """Where each definition's braces start and end. No call is followed by a brace."""
    found, name = [], generator.name.rpartition("::")[2].removesuffix("()")
    for use in re.finditer(rf"\b{name}(?=\s*\()", text):
        if _place(text, use.start()) not in generator.symbols.values():
            continue
        at, is_trailing = use.end(), False
        while token := _TOKEN.search(text, at):
            is_type = is_trailing and re.fullmatch(r"\w+|:", token[0])
            if not (token[0] in (*_SPECIFIERS, "{") or token[0][0] == "#" or is_type):
                break
            at, is_trailing = _end_of_group(token, text), is_trailing or token[0] == "->"
            if token[0] == "{":
                found.append((token.start(), at))
                break
    return found


def _place(text: str, at: int) -> str:
    """The file and the line, from the last line marker."""
    marker = _MARKER.match(text, text.rfind("\n# ", 0, at) + 1)
    if marker is None:
        return ""
    return f"{Path(marker[2]).name}:{int(marker[1]) + text.count(chr(10), marker.end(), at) - 1}"


def _end_of_group(first: re.Match[str], text: str) -> int:
    """The end of the token, or if it is a bracket, of the one that closes it."""
    depth, closing = 0, _CLOSING.get(first[0])
    for token in _TOKEN.finditer(text, first.start()) if closing else ():
        depth += (token[0] == first[0]) - (token[0] == closing)
        if not depth:
            return token.end()
    return first.end()
