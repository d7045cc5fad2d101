"""C as tokens, for the text that is compared with the templates rather than proved."""

import difflib
import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from galactics.verify.reading.refusals import Mismatch

# What is not closed runs to the end of the text or of its line, and is not searched a second time.
_TOKEN = re.compile(
    r"""/\*.*?(?:\*/|\Z)|//[^\n]*|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|\d(?:'?\w)*|\w+|\n"""
    r"|<<=?|>>=?|->|::|\+\+|--|&&|\|\||\#\#|[-+*/%&|^<>=!]=|\S",
    re.DOTALL | re.ASCII,
)
_SPLICE = re.compile(r"\\\n")
# Compilers disagree on whether these continue a line, and so on where a comment ends.
_AMBIGUOUS = re.compile(r"\\[^\S\n]+\n|[\0\r]|\?\?/")
_NAME = re.compile(r"[A-Za-z]\w*")
_FIXED = re.compile(
    "const|static|inline|void|int|unsigned|volatile|for|while|if|else|return|sizeof|typedef|struct"
    r"|extern|size_t|u?int\d+_t|target|unused|always_inline|include|define|ifn?def|endif"
    "|stddef|stdint|h"
)
_MOST_DEPARTURES = 3
NOT_OURS = "is not the text that galactics emits"
END = "\n"
"""The token that ends a directive."""


class Token(NamedTuple):
    text: str
    line: int
    file: str

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


def tokens(file: str, text: str) -> list[Token]:
    """Comments and spacing are left out, but for the one space that changes a macro's meaning."""
    code = _TOKEN.sub(lambda m: " " if m[0][:2] in ("/*", "//") else m[0], _SPLICE.sub("", text))
    if found := _AMBIGUOUS.search(text) or re.search(r"\?\?|%:|<%|%>|<:|:>", code):
        line = text.count("\n", 0, text.find(found[0])) + 1
        raise Mismatch(f"{file}:{line}: emitted C never contains {found[0]!r}")
    pieces, found_tokens = _SPLICE.split(text), list[Token]()
    splices = list(accumulate(map(len, pieces[:-1])))[::-1]
    text, line, in_directive = "".join(pieces), 1, False
    for match in _TOKEN.finditer(text):
        while splices and splices[-1] <= match.start():
            splices.pop()
            line += 1
        word = match[0]
        if word == "\n" and in_directive:
            found_tokens.append(Token(END, line, file))
        elif word != "\n" and not word.startswith(("/*", "//")):
            defined = in_directive and [t.text for t in found_tokens[-3:-1]] == ["#", "define"]
            attached = re.match(r"\w", text[match.start() - 1])
            found_tokens.append(
                Token("( " if defined and word == "(" and not attached else word, line, file)
            )
        in_directive = word != "\n" and (in_directive or word == "#")
        line += word.count("\n")
    return found_tokens + [Token(END, line, file)] * in_directive


def marked_tokens(text: str) -> list[Token]:
    """Those of preprocessed text, whose line markers give their places."""
    found, file, number = list[Token](), "", 0
    for line in text.split("\n"):
        if mark := re.match(r'# (\d+) "(?:.*/)?(.*)"', line):
            number, file = int(mark[1]), mark[2]
            continue
        ending = [END] if line.startswith("#") else []
        found += [Token(word, number, file) for word in _TOKEN.findall(line) + ending]
        number += 1
    return found


def words(found: Iterable[Token]) -> list[str]:
    return [token.text for token in found]


def fingerprint(found: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(found).encode()).hexdigest()[:32]


def functions(found: Sequence[str]) -> dict[str, list[str]]:
    """The definitions in text that has been preprocessed, from their first word to their brace."""
    result = {}
    for item in _items(found):
        if item[-1] == "}" and (head := item[: item.index("{")])[-1:] == [")"]:
            opening = max(at for at, each in enumerate(head) if each == "(")
            result[head[opening - 1]] = item
    return result


def declarations(found: Sequence[str]) -> list[list[str]]:
    """Those at the top level of such text, each up to its initialiser or its end."""
    heads = (item[: item.index("{")] if "{" in item else item for item in _items(found))
    return [head for head in heads if head[-1:] in ([";"], ["="])]


def _items(found: Sequence[str]) -> Iterator[list[str]]:
    start = depth = 0
    for k, word in enumerate(found):
        depth += (word == "{") - (word == "}")
        if not depth and word in ("}", ";", END):
            yield list(found[start : k + 1])
            start = k + 1


def renaming(
    ours: Sequence[str],
    theirs: Sequence[str],
    public: Callable[[str], bool],
    movable: Callable[[list[str]], bool] = lambda _: False,
) -> dict[str, str] | None:
    """How our names must change, one for one, to give their text; None if nothing gives it.

    Neighbouring statements of ours that are `movable` may come in any order there.
    """

    def fixed(word: str) -> bool:
        return not _NAME.fullmatch(word) or bool(_FIXED.fullmatch(word)) or public(word)

    def match(left: list[list[str]], at: int, names: dict[str, str]) -> dict[str, str] | None:
        if not left:
            return names
        free = next((k for k, s in enumerate(left) if s[-1] != ";" or not movable(s)), len(left))
        for k in range(max(free, 1)):
            trial = dict(names)
            same = len(left[k]) == len(others[at]) and all(
                a == b if fixed(a) or fixed(b) else trial.setdefault(a, b) == b
                for a, b in zip(left[k], others[at], strict=True)
            )
            if same and len(set(trial.values())) == len(trial):
                rest = match(left[:k] + left[k + 1 :], at + 1, trial)
                if rest is not None:
                    return rest
        return None

    statements, others = list(_statements(ours)), list(_statements(theirs))
    return match(statements, 0, {}) if len(statements) == len(others) else None


def _statements(found: Sequence[str]) -> Iterator[list[str]]:
    statement, depth = [], 0
    for word in found:
        statement.append(word)
        depth += (word == "(") - (word == ")")
        if not depth and word in (";", "{", "}", END):
            yield statement
            statement = []
    yield from filter(None, [statement])


def departures(ours: Sequence[Token], theirs: Sequence[Token]) -> list[str]:
    """The first places of theirs that differ from ours. If many do, other names do not count."""
    lines, same = list[int](), 0

    def line(kind: str, mine: int, _: int, at: int, *__: int) -> int:
        """What is missing would have been as far below the token before it as it is in ours."""
        if kind == "delete" and same + at and same + mine:
            return theirs[same + at - 1].line + ours[same + mine].line - ours[same + mine - 1].line
        return theirs[min(same + at, len(theirs) - 1)].line

    for named in (True, False):
        a, b = (
            [w if named or not _NAME.fullmatch(w) else "" for w in words(side)]
            for side in (ours, theirs)
        )
        same = next(
            (k for k, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b))
        )
        # Two lines may begin alike, so the search starts again at the beginning of this one.
        while 0 < same < len(ours) and ours[same - 1].line == ours[same].line:
            same -= 1
        a, b = a[same:], b[same:]
        while a and b and a[-1] == b[-1]:
            a.pop(), b.pop()
        changes = difflib.SequenceMatcher(None, a, b).get_opcodes()
        lines = sorted({line(*change) for change in changes if change[0] != "equal" and theirs})
        if len(lines) <= _MOST_DEPARTURES:
            break
    file = theirs[min(same, len(theirs) - 1)].file if theirs else ""
    return [f"{file}:{line}" for line in lines[:_MOST_DEPARTURES]]
