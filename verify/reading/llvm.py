"""The text of LLVM IR, as clang writes it without optimising: its types, constants and blocks."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, count
from pathlib import PurePath

from galactics.verify.reading.refusals import Unsupported

_TOKEN = re.compile(r'[%@c]?"[^"]*"|[-%@#!$.\w]+|\S')
NAME = r'[@%](?:"[^"\n]*"|[-$.\w]+)'
# The look-behind spares a function or a variable that is called `tail` or `range`.
_ATTRIBUTE = re.compile(
    r"(?<![-@%$.\w])(?:(?:noundef|nonnull|signext|zeroext|inreg|noalias|immarg|writable|returned"
    r"|dead_on_\w+|readonly|writeonly|inbounds|volatile|nuw|nusw|exact|disjoint|nneg|samesign"
    r"|tail)\b|(?:sret|dereferenceable|captures|range|elementtype)\([^)]*\))|,? align \d+| #\d+"
)
# A parameter that is `restrict`. The place for a returned struct has a type after its `noalias`.
_RESTRICTED = re.compile(rf"\bnoalias(?: [^%@]*)? ({NAME})(?=[,)])")
_FLOATS = {"half": 2, "float": 4, "double": 8, "x86_fp80": 16, "fp128": 16}

Position = tuple[int, int, int, int]
"""A unit, a stretch of its text between two line markers, a line and a column."""


@dataclass(frozen=True)
class Type:
    """`kind` is int, ptr, float, void, array, vector or struct. `parts` are (offset, type)."""

    kind: str
    size: int
    align: int
    width: int = 0
    count: int = 0
    members: tuple[tuple[int, "Type"], ...] = ()

    @property
    def parts(self) -> list[tuple[int, "Type"]]:
        if self.kind == "struct":
            return list(self.members)
        return [(k * part.size, part) for _, part in self.members for k in range(self.count)]


@dataclass(frozen=True)
class Access:
    """What a load or a store assumes, or a variable has. An empty `type` may alias any other.

    One that is `plain` is not to a member of a struct, which might be packed.
    """

    align: int
    type: str
    plain: bool


@dataclass(frozen=True, eq=False)
class Instruction:
    """`checked` marks a test that the sanitizer added, and the source does not have."""

    target: str | None
    words: list[str]
    place: str
    checked: bool
    access: Access | None
    position: Position | None

    @property
    def may_write(self) -> bool:
        return self.words[0] in ("call", "store")


@dataclass
class Function:
    name: str
    header: list[str]
    place: str
    exported: bool
    weak: bool
    restricted: list[str]
    lines: list[str] = field(default_factory=list)


class Module:
    def __init__(self, text: str) -> None:
        self.pointer_size = 4 if re.search(r'datalayout = "[^"]*-p:32', text) else 8
        self.functions: dict[str, Function] = {}
        self.globals: dict[str, str] = {}
        self.disputed: set[str] = set()
        self._structs: dict[str, str] = {}
        self._metadata = dict(re.findall(r"^(!\d+) = (.*)", text, re.MULTILINE))
        self.has_assembly = "\nmodule asm" in text
        current = None
        for line in text.splitlines():
            if current is not None and line != "}":
                current.lines.append(line)
            elif line.startswith("define"):
                words, place = self.words(line), self._place(line)[0]
                at = next(k for k, word in enumerate(words) if word.startswith("@"))
                name, exported, weak = words[at], "internal" not in words, "weak" in words
                restricted = _RESTRICTED.findall(line)
                current = Function(name, words[at + 1 :], place, exported, weak, restricted)
                if not weak or name not in self.functions:
                    self.functions[name] = current
            elif found := re.match(rf"({NAME}) = (type )?(.*)", line):
                table = self._structs if found[2] else self.globals
                if found[1] not in table or not found[3].startswith("extern"):
                    table[found[1]] = found[3]
            else:
                current = None

    def blocks(self, function: Function) -> dict[str, list[Instruction]]:
        """The entry block comes first. Unless it has a name, that is the next free number."""
        entry = f"%{sum(word[1:].isdigit() for word in function.header if word[0] == '%')}"
        text = re.sub(r"\[\n(.*?)\n  \]", _one_line, "\n".join(function.lines), flags=re.DOTALL)
        # A throw is a call that never returns, so no handler is ever reached.
        text = re.sub(
            r"invoke (.*)\n +to (label \S+) unwind label [^\s,]+(.*)", r"call \1\3\n  br \2", text
        )
        blocks: dict[str, list[Instruction]] = {}
        place, current, numbers = function.place, None, count(len(text))  # which no name has yet
        for line in filter(None, text.splitlines()):
            if not line.startswith(" "):
                current = blocks[f"%{line.partition(':')[0]}"] = []
                continue
            current = blocks.setdefault(entry, []) if current is None else current
            words, (named, position) = self.words(line.partition(", !")[0]), self._place(line)
            place, checked = named or place, "!nosanitize" in line
            target, words = (words[0], words[2:]) if words[1:2] == ["="] else (None, words)
            access = self._access(line) if words[0] in ("load", "store", "alloca") else None
            instruction = Instruction(target, words, place, checked, access, position)
            current += self._with_copies(instruction, numbers)
        return blocks

    def _with_copies(self, call: Instruction, numbers: Iterator[int]) -> Iterator[Instruction]:
        """The copy that a `byval` argument implies becomes instructions of its own, so that it is
        seen as a read apart from what the callee does."""
        words = call.words
        while "byval" in words:
            at = words.index("byval")
            start = at + 2 + _closing(words[at + 1 :])
            kind, rest = words[at + 2 : start - 1], words[start:]
            end = 2 + _closing(rest[1:]) if rest[0] == "getelementptr" else 1
            copy, size = f"%agg.tmp{next(numbers)}", self.type(Words(kind)).size
            yield replace(call, target=copy, words=["alloca", *kind], access=Access(0, "", False))
            arguments = ["ptr", copy, ",", "ptr", *rest[:end], ",", "i64", str(size), ")"]
            yield replace(
                call, target=None, words=["call", "void", "@llvm.memcpy", "(", *arguments]
            )
            words = [*words[:at], copy, *rest[end:]]
        yield call if words is call.words else replace(call, words=words)

    def definition(self, name: str) -> str:
        """The text of a function, a variable or a type, less its linkage and its places."""
        if function := self.functions.get(name):
            parameters = function.header[: _closing(function.header)]
            text = " ".join([*parameters, *function.lines])
        else:
            text = self._structs.get(name) or _less_linkage(self.globals.get(name, ""))
        return outside_strings(r"(, ![.\w]+ !| [!#])\d+|, comdat", "", text)

    def text_of(self, name: str) -> tuple[str, ...]:
        """A function and all that it refers to. Equal texts mean the same."""
        names, found = [name], [str(self.pointer_size)]
        for each in names:
            found.append(f"{each} {self.definition(each)}")
            used = {word for word in re.findall(NAME, found[-1]) if not word[1:].isdigit()}
            names += sorted(used - {*names})
        return tuple(found)

    def words(self, text: str) -> list[str]:
        """Attributes that change nothing of the meaning are left out."""
        quoted = re.split(r'("[^"]*")', text)
        return _TOKEN.findall("".join(s if s[:1] == '"' else _ATTRIBUTE.sub("", s) for s in quoted))

    def type(self, words: "Words") -> Type:
        word = words.take()
        if re.fullmatch(r"i\d+", word):
            size = 1 << max((int(word[1:]) - 1).bit_length() - 3, 0)
            return Type("int", size, min(size, 16), int(word[1:]))
        if word in ("ptr", "void", *_FLOATS):
            size = _FLOATS.get(word, self.pointer_size)
            return Type("float" if word in _FLOATS else word, size, size)
        if word in self._structs:
            return self.type(Words(self.words(self._structs[word])))
        if packed := word == "<" and words.skip("{"):
            word = "{"
        if word in "[<":
            count, _, part, _ = int(words.take()), words.take(), self.type(words), words.take()
            kind, align = ("array", part.align) if word == "[" else ("vector", count * part.size)
            return Type(kind, count * part.size, align, count=count, members=((0, part),))
        if word != "{":
            raise Unsupported(f"the type {word}")
        members, size, align = [], 0, 1
        while not words.skip("}"):
            part = self.type(words)
            step = 1 if packed else part.align
            members.append((size + -size % step, part))
            size, align = members[-1][0] + part.size, max(align, step)
            words.skip(",")
        if packed:
            words.take()
        return Type("struct", size + -size % align, align, members=tuple(members))

    def _access(self, line: str) -> Access:
        """The type is the one that clang gives for type-based alias analysis."""
        align, tag = re.search(r", align (\d+)", line), re.search(r"!tbaa (!\d+)", line)
        base, own = re.findall(r"!\d+", self._metadata[tag[1]])[:2] if tag else ("", "")
        name = re.match(r'!\{!"(?!omnipotent|any |p\d)(.*?)"', self._metadata.get(own, ""))
        plain = bool(name) and base == own
        return Access(int(align[1]) if align else 1, name[1] if name else "", plain)

    def _place(self, line: str) -> tuple[str, Position | None]:
        """Only a text with the line markers of `syntax.py` has positions."""
        found = re.search(r"!dbg (!\d+)", line)
        node = self._metadata.get(found[1], "") if found else ""
        number = re.search(r"\bline: (\d+)(?:, column: (\d+))?", node)
        while node and not (file := re.search(r'filename: "([^"]*)"', node)):
            link = re.search(r"\bfile: (!\d+)", node) or re.search(r"\bscope: (!\d+)", node)
            node = self._metadata[link[1]] if link else ""
        if not (node and file and number):
            return "", None
        place, marked = f"{PurePath(file[1]).name}:{number[1]}", re.match(r"(\d+)\.(\d+)/", file[1])
        if not marked or number[1] == "0":
            return place, None
        return place, (int(marked[1]), int(marked[2]), int(number[1]), int(number[2] or 0))

    @cached_property
    def variables(self) -> list[str]:
        """Globals that the file defines, and that can change."""
        return [name for name, text in self._defined if _less_linkage(text).startswith("global")]

    @property
    def definitions(self) -> list[str]:
        """The functions and globals that the file defines, less those that another may replace."""
        strong = [name for name, function in self.functions.items() if not function.weak]
        return strong + [name for name, _ in self._defined]

    @property
    def _defined(self) -> list[tuple[str, str]]:
        return [(name, text) for name, text in self.globals.items() if text[:6] != "extern"]


class Words:
    """The rest of one line."""

    def __init__(self, words: list[str]) -> None:
        self._rest = words[::-1]

    def peek(self) -> str:
        return self._rest[-1] if self._rest else ""

    def take(self) -> str:
        return self._rest.pop()

    def skip(self, *options: str) -> bool:
        return self.peek() in options and bool(self.take())


def outside_strings(pattern: str, new: str | Callable[[re.Match[str]], str], text: str) -> str:
    """As `re.sub`, but sparing what is quoted: a table of bytes is written as a string."""

    def replaced(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else new if isinstance(new, str) else new(found)

    return re.sub(rf'{pattern}|"[^"\n]*"', replaced, text)


def _less_linkage(text: str) -> str:
    """A global's text, from the word that says whether it is constant."""
    return re.sub(r"^[ \w()]*?\b(?=constant |global )", "", text, count=1)


def _closing(words: list[str]) -> int:
    """Where the bracket that the words begin with is closed."""
    depths = accumulate((word == "(") - (word == ")") for word in words)
    return next(k for k, depth in enumerate(depths) if not depth)


def _one_line(cases: re.Match[str]) -> str:
    return "[ " + " ".join(cases[1].split()) + " ]"
