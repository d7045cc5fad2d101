"""The text of LLVM IR, as clang and rustc write it without optimising.

The words that mean nothing to a result are listed here, and dropped. Every other word stays, and
must be taken by whoever decodes its line. llvmlite cannot serve for this: it shows neither an
instruction's flags, predicate, alignment and metadata, nor the type that an address steps through.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import accumulate, count
from pathlib import PurePath

from galactics.verify.reading.refusals import Unsupported

_TOKEN = re.compile(r'[%@c]?"[^"]*"|-?\d\.\d+e\+\d+|[-%@#!$.\w]+|\S')
NAME = r'[@%](?:"[^"\n]*"|[-$.\w]+)'
# These say how a value is passed, or repeat what the reader checks in any case. The look-behind
# spares a function or a variable that is called `tail` or `range`.
_HINT = re.compile(
    r'"[^"]*"|(?<![-@%$.\w])(?:(?:noundef|nonnull|signext|zeroext|inreg|noalias|immarg|writable'
    r"|returned|dead_on_\w+|readonly|writeonly|nocapture|inbounds|nusw|volatile|tail|dso_local"
    r"|hidden|protected|(?:local_)?unnamed_addr|fastcc|arm_aapcs\w*cc|x86_64_sysvcc)\b"
    r"|(?:sret|dereferenceable|captures|range|elementtype|nofpclass)\([^)]*\))|,? align \d+| #\d+"
)
_LINKAGES = ("internal", "private", "linkonce_odr", "weak_odr", "available_externally")
_PLACEMENT = r'(,? (comdat( ?\([^)]*\))?|section "[^"]*"|personality ptr \S+|! ?dbg ! ?\d+))*'
_FUNCTION_ATTRIBUTES = re.compile(
    r"( (always|no)inline| inlinehint| hot| cold| opt(none|size)| minsize| ssp\w*| builtin"
    r"| uwtable(\(\w+\))?| no(unwind|return|merge|builtin|nlazybind|recurse|redzone|profile)"
    r'| mustprogress| willreturn| nosanitize_\w+| memory\([^)]*\)| "(target-\w+|tune-cpu'
    r"|frame-pointer|min-legal-vector-width|no-trapping-math|stack-protector-buffer-size"
    r'|probe-stack|no-builtin[-\w]*|trap-func-name|fmv-features)"(="[^"]*")?)*'
)
_METADATA = {
    *("dbg", "tbaa", "tbaa.struct", "nosanitize", "llvm.loop", "prof", "annotation", "srcloc"),
    *("noundef", "nonnull", "range", "align", "invariant.load", "unpredictable"),
}
# The assembly is what <iostream> has, to link its own initialisation.
_INERT_LINE = re.compile(
    r"$|[;!]|source_filename |target |declare |attributes |\$.* = comdat (any|nodeduplicate)$"
    r'|module asm "\.globl _ZSt21ios_base_library_initv"$'
)
# A parameter that is `restrict`. The place for a returned struct has a type after its `noalias`.
_RESTRICTED = re.compile(rf"\bnoalias(?: [^%@]*)? ({NAME})(?=[,)])")
_NOT_NULL = re.compile(rf"\b(?:nonnull(?: align \d+)?|dereferenceable\((\d+)\)) ({NAME})(?=[,)])")
_FLOATS = {"half": 2, "float": 4, "double": 8, "x86_fp80": 16, "fp128": 16}

Position = tuple[int, int, int, int]
"""A unit, a stretch of its text between two line markers, a line and a column."""


@dataclass(frozen=True)
class Type:
    """`kind` is int, ptr, float, void, array, vector or struct. `parts` are (offset, type).

    A float has a `width` only if it is a `float` or a `double`.
    `declared` is the name of a struct that the source has, and the compiler did not make up.
    """

    kind: str
    size: int
    align: int
    width: int = 0
    count: int = 0
    members: tuple[tuple[int, "Type"], ...] = ()
    declared: str = ""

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
    type: str = ""
    plain: bool = False
    volatile: bool = False


@dataclass(frozen=True, eq=False)
class Instruction:
    """`checked` marks a test that the sanitizer added, and the source does not have. A library's
    code has no `place`. A call's `promise` is `pure` or `const`, if its callee was declared so."""

    target: str | None
    words: list[str]
    place: str
    checked: bool
    access: Access | None
    position: Position | None
    promise: str = ""

    @property
    def may_write(self) -> bool:
        return self.words[0] in ("call", "store")


@dataclass
class Function:
    name: str
    header: str
    place: str
    lines: list[str] = field(default_factory=list)

    @property
    def linkage(self) -> str:
        return self.header.split()[1]

    @property
    def restricted(self) -> list[str]:
        return _RESTRICTED.findall(self.header)

    @property
    def promised_sizes(self) -> dict[str, int]:
        """Of the parameters that may not be null, such as `a[static 4]`, in bytes."""
        return {name: int(size or 0) for size, name in _NOT_NULL.findall(self.header)}


class Module:
    def __init__(self, text: str) -> None:
        self.pointer_size = 4 if re.search(r'datalayout = "[^"]*-p:32', text) else 8
        self.functions: dict[str, Function] = {}
        self.globals: dict[str, str] = {}
        self.disputed: set[str] = set()
        self._structs: dict[str, str] = {}
        self._metadata = dict(re.findall(r"^(!\d+) = (.*)", text, re.MULTILINE))
        self._groups = dict(re.findall(r"^attributes (#\d+) = \{(.*) \}", text, re.MULTILINE))
        self._file = cache(self._file_of)
        current = None
        for line in text.split("\n"):
            if current is not None:
                current.lines += [] if line in ("", "}") or line[0] == ";" else [line]
                current = None if line == "}" else current
            elif line.startswith("define "):
                name = next(word for word in self.words(line) if word.startswith("@"))
                current = Function(name, line, self._place(line)[0])
                if current.linkage != "weak" or name not in self.functions:
                    self.functions[name] = current
            elif found := re.match(rf"({NAME}) = (type )?(.*)", line):
                table = self._structs if found[2] else self.globals
                if found[1] not in table or not found[3].startswith("extern"):
                    table[found[1]] = found[3]
            elif not _INERT_LINE.match(line):
                raise Unsupported(f"assembly or the like outside any function: {line[:60]}")
        # The line that declares or defines each function.
        self.prototypes = {
            found[1]: found[0]
            for found in re.finditer(rf"(?m)^de(?:clare|fine) [^@]*({NAME}).*", text)
        }
        self.weak = set(re.findall(rf"(?m)^declare [^@]*\bextern_weak [^@]*({NAME})", text))

    @property
    def may_use_fma(self) -> bool:
        """Whether any function is compiled for a processor that can fuse a product with a sum."""
        features = re.findall(r'"target-features"="([^"]*)"', " ".join(self._groups.values()))
        return any(re.search(r"\+(fma|avx512|neon|fp-armv8)", each) for each in features)

    def signature(self, function: Function) -> tuple[list[tuple[str, Type]], str]:
        """Its parameters, and its promise."""
        if function.linkage == "weak":
            raise Unsupported(f"the weak function {function.name[1:]}, which a link may replace")
        words, parameters = Words(self.words(function.header)[1:]), []
        words.skip(*_LINKAGES)
        self.type(words)
        words.expect(function.name, "(")
        while not words.skip(")"):
            kind = self.type(words)
            if words.skip("byval"):
                self.type(words.after("("))
                words.expect(")")
            parameters.append((words.take(), kind))
            words.skip(",")
        if not re.fullmatch(_PLACEMENT + r" \{", " " + " ".join(words.rest())):
            raise Unsupported(f"the linkage of {function.name[1:]}")
        return parameters, self._promise(function.header)

    def initialiser(self, name: str) -> tuple["Words", int]:
        """A global's type and value, and its alignment if that is stated."""
        text = re.sub(_PLACEMENT + "$", "", " ".join(self.words(self.globals[name])))
        found = re.fullmatch(rf"(?:(?:{'|'.join(_LINKAGES)}) )?(?:constant|global) (.*)", text)
        if not found:
            raise Unsupported(f"the variable {name[1:]}, whose definition is not here for certain")
        aligns = re.findall(r", align (\d+)", self.globals[name].rpartition('"')[2])
        return Words(_TOKEN.findall(found[1])), int(aligns[-1]) if aligns else 0

    def blocks(self, function: Function) -> dict[str, list[Instruction]]:
        """The entry block comes first. Unless it has a name, that is the next free number."""
        entry = f"%{len(re.findall(r'%[0-9]+[,)]', function.header))}"
        text = re.sub(r"\[\n(.*?)\n  \]", _one_line, "\n".join(function.lines), flags=re.DOTALL)
        # A throw or a panic is a call that never returns, so no handler is ever reached.
        text = re.sub(
            r"invoke (.*)\n +to (label \S+) unwind label [^\s,]+(.*)", r"call \1\3\n  br \2", text
        )
        blocks: dict[str, list[Instruction]] = {}
        place, current, numbers = function.place, None, count(len(text))  # which no name has yet
        for line in text.split("\n"):
            if not line.startswith(" "):
                current = blocks[f"%{line.partition(':')[0]}"] = []
                continue
            current = blocks.setdefault(entry, []) if current is None else current
            code, _, notes = line.partition(", !")
            words, (named, position) = self.words(code), self._place(line)
            words += sorted({*re.findall(r"(?:^|, !)([\w.]+) !", notes)} - _METADATA)
            place, checked = named or place, "nosanitize" in notes
            target, words = (words[0], words[2:]) if words[1:2] == ["="] else (None, words)
            access = self._access(line) if words[0] in ("load", "store", "alloca") else None
            instruction = Instruction(target, words, place, checked, access, position)
            if words[0] == "call" and " #" in code and "@llvm." not in code and "asm" not in words:
                instruction = replace(instruction, promise=self._promise(code))
            current += self._with_copies(instruction, numbers)
        return blocks

    def _promise(self, line: str) -> str:
        number = re.search(r" (#\d+)", line.rpartition('"')[2] if " section " not in line else line)
        group = self._groups[number[1]] if number else ""
        known = _FUNCTION_ATTRIBUTES.match(group)
        if known is None or group[known.end() :]:
            raise Unsupported(f"the attribute {group[known.end() if known else 0 :].split()[0]}")
        return "pure" if " memory(read" in group else "const" if " memory(" in group else ""

    def _with_copies(self, call: Instruction, numbers: Iterator[int]) -> Iterator[Instruction]:
        """The copy that a `byval` argument implies becomes instructions of its own, so that it is
        seen as a read apart from what the callee does."""
        words, own = call.words, replace(call, promise="") if call.promise else call
        while "byval" in words:
            at = words.index("byval")
            start = at + 2 + _closing(words[at + 1 :])
            kind, rest = words[at + 2 : start - 1], words[start:]
            end = 1 + _closing(rest) if rest[0] == "getelementptr" else 1
            copy, size = f"%agg.tmp{next(numbers)}", self.type(Words(kind)).size
            yield replace(own, target=copy, words=["alloca", *kind], access=Access(0))
            arguments = ["ptr", copy, ",", "ptr", *rest[:end], ",", "i64", str(size), ")"]
            yield replace(own, target=None, words=["call", "void", "@llvm.memcpy", "(", *arguments])
            words = [*words[:at], copy, *rest[end:]]
        yield call if words is call.words else replace(call, words=words)

    def definition(self, name: str) -> str:
        """The text of a function, a variable or a type, less its linkage and its places."""
        if function := self.functions.get(name):
            header = self.words(function.header)
            parameters = header[header.index(name) + 1 :]
            text = " ".join([*parameters[: _closing(parameters)], *function.lines])
        else:
            text = self._structs.get(name) or _less_linkage(self.globals.get(name, ""))
        return outside_strings(r"(, ![.\w]+ !| [!#])\d+|, comdat", "", text)

    def words(self, text: str) -> list[str]:
        return _TOKEN.findall(_HINT.sub(lambda hint: hint[0] if hint[0][0] == '"' else "", text))

    def type(self, words: "Words") -> Type:
        word = words.take()
        if word[0] == "i" and word[1:].isdigit():
            size = 1 << max((int(word[1:]) - 1).bit_length() - 3, 0)
            return Type("int", size, min(size, 16), int(word[1:]))
        if word in ("ptr", "void", *_FLOATS):
            size = _FLOATS.get(word, self.pointer_size)
            width = 8 * size if word in ("float", "double") else 0
            return Type("float" if word in _FLOATS else word, size, size, width)
        if word in self._structs:
            kind = self.type(Words(self.words(self._structs[word])))
            name = re.match(r'%(?:"(?:\d+:)?)?(?:struct|class)\.([^."]*)', word)
            return replace(kind, declared=name[1] if name else "")
        if packed := word == "<" and words.skip("{"):
            word = "{"
        if word in ("[", "<"):
            count, part = words.number(), self.type(words.after("x"))
            words.expect("]" if word == "[" else ">")
            shape, align = ("array", part.align) if word == "[" else ("vector", count * part.size)
            return Type(shape, count * part.size, align, count=count, members=((0, part),))
        if word != "{":
            raise Unsupported(f"`{word}` in the compiler's instructions")
        members, size, align = [], 0, 1
        while not words.skip("}"):
            part = self.type(words)
            step = 1 if packed else part.align
            members.append((size + -size % step, part))
            size, align = members[-1][0] + part.size, max(align, step)
            words.skip(",")
        if packed:
            words.expect(">")
        return Type("struct", size + -size % align, align, members=tuple(members))

    def _access(self, line: str) -> Access:
        """The type is the one that clang gives for type-based alias analysis."""
        align, tag = re.search(r", align (\d+)", line), re.search(r"!tbaa (!\d+)", line)
        base, own = re.findall(r"!\d+", self._metadata[tag[1]])[:2] if tag else ("", "")
        name = re.match(r'!\{!"(?!omnipotent|any |p\d)(.*?)"', self._metadata.get(own, ""))
        plain, volatile = bool(name) and base == own, " volatile " in line
        return Access(int(align[1]) if align else 1, name[1] if name else "", plain, volatile)

    def _place(self, line: str) -> tuple[str, Position | None]:
        """Of C, only the user's own files have the line markers of `syntax.py`."""
        found = re.search(r"!dbg (!\d+)", line)
        node = self._metadata.get(found[1], "") if found else ""
        number = re.search(r"\bline: (\d+)(?:, column: (\d+))?", node)
        link = re.search(r"\bfile: (!\d+)", node) or re.search(r"\bscope: (!\d+)", node)
        if not (number and link) or number[1] == "0":
            return "", None
        name, marks = self._file(link[1])
        position = (*marks, int(number[1]), int(number[2] or 0)) if marks else None
        return name and f"{name}:{number[1]}", position

    def _file_of(self, scope: str) -> tuple[str, tuple[int, int] | None]:
        node = self._metadata[scope]
        if not (file := re.search(r'filename: "([^"]*)"', node)):
            link = re.search(r"\bfile: (!\d+)", node) or re.search(r"\bscope: (!\d+)", node)
            return self._file(link[1]) if link else ("", None)
        marked, name = re.match(r"(\d+)\.(\d+)/", file[1]), PurePath(file[1]).name
        if marked:
            return name, (int(marked[1]), int(marked[2]))
        return name if name.endswith(".rs") and "library/" not in file[1] else "", None

    @cached_property
    def variables(self) -> list[str]:
        """Globals that the file defines, and that can change."""
        return [name for name, text in self._defined if _less_linkage(text).startswith("global")]

    @property
    def definitions(self) -> list[str]:
        """The functions and globals that the file defines, less those that another may replace."""
        strong = [name for name, function in self.functions.items() if function.linkage != "weak"]
        return strong + [name for name, _ in self._defined]

    @property
    def _defined(self) -> list[tuple[str, str]]:
        return [(name, text) for name, text in self.globals.items() if text[:6] != "extern"]


class Words:
    """The rest of one line. A word that is not the one expected is not understood."""

    def __init__(self, words: list[str]) -> None:
        self._rest = words[::-1]

    def peek(self) -> str:
        return self._rest[-1] if self._rest else ""

    def take(self) -> str:
        if not self._rest:
            raise Unsupported("an instruction that ends too soon")
        return self._rest.pop()

    def skip(self, *options: str) -> bool:
        return self.peek() in options and bool(self.take())

    def expect(self, *expected: str) -> None:
        """The empty word stands for the end of the line."""
        for word in expected:
            if self.peek() != word:
                raise Unsupported(f"`{self.peek()}` in the compiler's instructions")
            self._rest[-1:] = []

    def after(self, word: str) -> "Words":
        self.expect(word)
        return self

    def number(self) -> int:
        if not self.peek().isdigit():
            self.expect("a number")
        return int(self.take())

    def rest(self) -> list[str]:
        return self._rest[::-1]


def outside_strings(pattern: str, new: str | Callable[[re.Match[str]], str], text: str) -> str:
    """As `re.sub`, but sparing what is quoted: a table of bytes is written as a string."""

    def replaced(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else new if isinstance(new, str) else new(found)

    return re.sub(rf'{pattern}|"[^"\n]*"', replaced, text)


def _less_linkage(text: str) -> str:
    """A global's text, from the word that says whether it is constant."""
    return re.sub(r"^[ \w()]*?\b(?=constant |global )", "", text, count=1)


def _closing(words: list[str]) -> int:
    """Where the first bracket among the words is closed."""
    depths = accumulate((word == "(") - (word == ")") for word in words)
    return next(k for k, depth in enumerate(depths) if not depth and words[k] == ")")


def _one_line(cases: re.Match[str]) -> str:
    return "[ " + " ".join(cases[1].split()) + " ]"
