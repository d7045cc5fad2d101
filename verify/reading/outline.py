"""Emitted C, cut into top-level items, each of which must be accounted for.

An item is a straight-line core, which is proved; a parameter or the table, which is read and
judged; or fixed text, which must be one of the versions that the arguments in docs/verification.md
were made for. Nothing else may be in the files, so nothing else can change what they mean.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from galactics.verify.reading.reviewed import REVIEWED

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_TOKEN = re.compile(
    r'^[ \t]*#[^\n]*|extern\s+"C"\s+\{|"[^"\n]*"|'
    r"\w+|<<=?|>>=?|->|\+\+|--|&&|\|\||[-+*/%&|^<>=!]=|\S",
    re.MULTILINE | re.ASCII,
)
_NOT_OURS = re.compile(
    r"u?int\d+_t|size_t|U?INT\d+_(C|MAX)|GALACTICS_(DECLASSIFY|PORTABLE)|vector_size|always_inline"
)
_PARAMETER = re.compile(
    r"#define @(EXP_MAX|COSH_MAX|EXP_WORDS|COSH_WORDS|OFFSET_BITS|LOW_BITS|ROWS|ORDER|FIRST|LAST)"
    r" (?:(0|[1-9]\d{0,17})|UINT64_C\(0x([\da-f]{16})\))"
)
_TYPE = re.compile(r"typedef (u?int(?:8|16|32|64)_t) @(input|output) ;")
_ROW = r"\{ UINT64_C \( 0x([\da-f]{16}) \) , UINT64_C \( 0x([\da-f]{16}) \) \} , "
_TABLE = re.compile(rf"static const uint64_t @tails \[ @ROWS \] \[ 2 \] = \{{ (?:{_ROW})*\}} ;")
_CORE = re.compile(r"@(exp_|cosh_)?core(_x4)?")


class Mismatch(Exception):
    """The C is not what it should be. The message says where."""


@dataclass(frozen=True)
class Item:
    """In `tokens`, @ stands for the prefix of the output's own identifiers."""

    file: str
    tokens: tuple[str, ...]
    lines: tuple[int, ...]

    @property
    def text(self) -> str:
        return " ".join(self.tokens)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.lines[0]}"

    @property
    def function(self) -> str | None:
        """The name, if this is a function's definition."""
        defines = self.tokens[-1] == "}" and "(" in self.tokens
        return self.tokens[self.tokens.index("(") - 1] if defines else None

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:32]


@dataclass
class Outline:
    """`places` says where each parameter and each row of the table is."""

    cores: dict[str, Item] = field(default_factory=dict)
    parameters: dict[str, int] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    table: list[tuple[int, int]] = field(default_factory=list)
    places: dict[str, str] = field(default_factory=dict)
    fixed: list[Item] = field(default_factory=list)

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self.places:
                raise Mismatch(f"the C does not define {name.lstrip('@') or 'the function'}")

    def check_reviewed(self) -> None:
        for item in self.fixed:
            if item.fingerprint not in REVIEWED:
                what = (item.function or item.text[:40]).replace("@", "")
                raise Mismatch(f"{item.place}: `{what}` is not the text that galactics emits")

    def add(self, item: Item) -> None:
        name = item.function
        if name and _CORE.fullmatch(name):
            self.cores[name[1:]] = item
        elif found := _PARAMETER.fullmatch(item.text):
            name = found[1]
            self.parameters[name] = int(found[2]) if found[2] else int(found[3], 16)
        elif found := _TYPE.fullmatch(item.text):
            name = found[2]
            self.types[name] = found[1]
        elif _TABLE.fullmatch(item.text):
            name = "tails"
            self.table = [(int(a, 16), int(b, 16)) for a, b in re.findall(_ROW, item.text)]
            starts = [
                line for token, line in zip(item.tokens, item.lines, strict=True) if token == "{"
            ]
            self.places |= {f"row {j}": f"{item.file}:{line}" for j, line in enumerate(starts[1:])}
        else:
            self.fixed.append(item)
        if name in self.places:
            raise Mismatch(f"{item.place}: {name} is defined twice")
        if name:
            self.places[name] = item.place


def outline(name: str, sources: Mapping[str, str]) -> Outline:
    result = Outline()
    for file, text in sources.items():
        for item in _items(name, file, text):
            result.add(item)
    return result


def _items(name: str, file: str, text: str) -> Iterator[Item]:
    code = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)
    # A line splice can end or extend a comment, so it is looked for in comments too.
    for pattern, within in ((r"\\\s*\n|\?\?/", text), (r"\\|\?\?|@", code)):
        if found := re.search(pattern, within):
            line = within.count("\n", 0, found.start()) + 1
            raise Mismatch(f"{file}:{line}: emitted C never contains {found[0].strip()}")
    text = code
    tokens, lines = list[str](), list[int]()
    depth, line, position = 0, 1, 0
    for match in _TOKEN.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        token = _anonymous(name, " ".join(match[0].split()))
        if token == "(" and depth == 0 and tokens[-1:] == [name] and len(tokens) == 2:
            tokens[-1] = "@"
        tokens.append(token)
        lines.append(line)
        depth += (token == "{") - (token == "}" and depth > 0)
        whole = len(tokens) == 1 and token.startswith(("#", "extern ", "}"))
        body_ends = token == "}" and "{" in tokens and tokens[tokens.index("{") - 1] == ")"
        if depth == 0 and (whole or token == ";" or body_ends):
            yield Item(file, tuple(tokens), tuple(lines))
            tokens, lines = [], []
    if tokens:
        raise Mismatch(f"{file}:{lines[0]}: this declaration never ends")


def _anonymous(name: str, token: str) -> str:
    def strip(match: re.Match[str]) -> str:
        word = match[0]
        rest = word[len(name) + 1 :]
        ours = (word == f"{name}_{rest}" and rest.islower()) or (
            word == f"{name.upper()}_{rest}" and rest.isupper()
        )
        return f"@{rest}" if ours and not _NOT_OURS.fullmatch(word) else word

    if token == f'#include "{name}.h"':
        return '#include "@.h"'
    return re.sub(r"\w+", strip, token)
