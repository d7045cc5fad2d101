"""Where the text of a Rust file seems to define a `const`, a `static` or a `fn` of some name.

Nothing rests on this alone. rustc says which of these places are compiled, and how many such items
the crate really has.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

_TOKEN = re.compile(
    r"""//[^\n]*|/\*|[bc]?r(\#*)".*?"\1|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.[^']{0,9})'|'?\w+|\S""",
    re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")


@dataclass(frozen=True)
class Site:
    """The item's initialiser lies between the offsets `start` and `end`."""

    path: Path
    line: int
    start: int
    end: int
    is_mutable: bool

    @property
    def place(self) -> str:
        return f"{self.path.name}:{self.line}"


def sites_in(path: Path, text: str, name: str) -> Iterator[Site]:
    """Those in an `impl` or a `trait` are left out, since their own name is not in scope there."""
    found = list(_tokens(text))
    words = [token[0] for token in found]
    are_associated, header = [False], set[str]()
    for at, word in enumerate(words):
        header.add(word)
        if word == "{":
            are_associated.append(bool(header & {"impl", "trait"}) and "fn" not in header)
        elif word == "}" and len(are_associated) > 1:
            are_associated.pop()
        if word in ("{", "}"):
            header = set()
        if word not in ("const", "static") or are_associated[-1]:
            continue
        is_mutable = words[at + 1 : at + 2] == ["mut"]
        rest = at + 1 + is_mutable
        is_parameter = at > 0 and words[at - 1] in ("<", ",")
        if words[rest : rest + 2] != [name, ":"] or is_parameter:
            continue
        sign = _next_outside_brackets(words, rest, ("=", ";"))
        end = _next_outside_brackets(words, rest, (";",))
        if sign is not None and end is not None and sign < end:
            line = text.count("\n", 0, found[at].start()) + 1
            yield Site(path, line, found[sign].end(), found[end].start(), is_mutable)


@dataclass(frozen=True)
class Definition:
    """Each parameter is its words, joined by spaces. The body lies from `start` to `end`."""

    line: int
    parameters: tuple[str, ...]
    returned: str
    start: int
    end: int


def functions_in(text: str, name: str) -> Iterator[Definition]:
    """Methods too, but not a trait's declarations."""
    found = list(_tokens(text))
    words = [token[0] for token in found]
    for at in (at for at in range(len(words)) if words[at : at + 2] == ["fn", name]):
        first = next((k for k in range(at, len(words)) if words[k] == "("), len(words))
        last = _closing(words, first)
        body = next((k for k in range(last, len(words)) if words[k] in ("{", ";")), None)
        if body is not None and words[body] == "{":
            inside = " ".join(words[first + 1 : last]).removesuffix(" ,")
            returned = " ".join(words[last + 1 : body]).partition("where")[0].strip("-> ")
            ends = found[body].start(), found[min(_closing(words, body), len(words) - 1)].end()
            line = text.count("\n", 0, found[at].start()) + 1
            yield Definition(line, tuple(inside.split(" , ")) if inside else (), returned, *ends)


def _closing(words: Sequence[str], first: int) -> int:
    depths = accumulate((word in _OPENING) - (word in _CLOSING) for word in words[first:])
    return next((at for at, depth in enumerate(depths, first) if not depth), len(words))


def has_unsafe(text: str) -> bool:
    return any(token[0] == "unsafe" for token in _tokens(text))


def _next_outside_brackets(words: Sequence[str], start: int, wanted: Sequence[str]) -> int | None:
    depth = 0
    for at in range(start, len(words)):
        depth += (words[at] in _OPENING) - (words[at] in _CLOSING)
        if depth < 0:
            break
        if not depth and words[at] in wanted:
            return at
    return None


def _tokens(text: str) -> Iterator[re.Match[str]]:
    at = 0
    while token := _TOKEN.search(text, at):
        at = token.end()
        if token[0] == "/*":
            at = _end_of_comment(text, at)
        elif not token[0].startswith("//"):
            yield token


def _end_of_comment(text: str, start: int) -> int:
    """Comments nest in Rust."""
    depth = 1
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(text)
