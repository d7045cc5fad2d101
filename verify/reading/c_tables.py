"""The values of an array in someone's C, as both their compiler and clang work them out.

clang's syntax tree finds the definition. A marked copy is put right after it, where every name
means the same, and is looked for in each compiler's object. So a table inside a function is read
like any other, nothing is linked or run, and the format of the object does not matter.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from galactics.core.errors import BadInput
from galactics.core.storage.scratch import scratch_folder
from galactics.templates import render
from galactics.verify.reading.clang import clang, syntax_tree
from galactics.verify.reading.folding import WARNINGS
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.syntax import Node, walk
from galactics.verify.reading.table_declarations import (
    Declaration,
    declarations_of,
    extent,
    mentions,
    other_use,
)
from galactics.verify.reading.table_layout import Layout, layout_of
from galactics.verify.reading.tables import SourceTable, is_named, not_one
from galactics.verify.reading.understood import check_flags, passed_on
from galactics.verify.reading.units import PREPROCESS, Unit, user_options
from galactics.verify.running.compiler import CompileError, compiler, optimisation, run_compiler
from galactics.verify.running.subject import Subject

_MARK = bytes.fromhex("9e3779b97f4a7c15f39cc0605cedc834")
_LINE_MARKER = re.compile(rb'(?m)^# (\d+) "\d+\.(\d+)/(.*)"$')
_PUNCTUATION = re.compile(rb"""(?m)^#.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[;{}]""")
_HARMLESS = {"AlignedAttr", "UnusedAttr", "UsedAttr"}
_SPENT = re.compile(r"(?m)^#(define|undef|include).*")


class _File:
    """One file after the user's preprocessor. Offsets are those of `text`, which clang reads."""

    def __init__(self, path: Path, expanded: str, flags: Sequence[str]) -> None:
        self.path, self._expanded, self._flags = path, expanded, flags
        self.unit = self._unit(expanded)
        self.text = self.unit.text.encode()
        with scratch_folder() as folder:
            options = [*self.unit.written(folder), *WARNINGS]
            # Compiled beforehand, the standard headers stay out of the tree.
            standard = re.findall(r"(?m)^#include.*\n", self.unit.text + "\n")
            (folder / "standard").write_text("".join(standard))
            try:
                clang([*options, "-x", "c-header", "standard"], folder, "standard.pch")
                options += ["-include-pch", "standard.pch", "unit"]
                clang([*options, "-fsyntax-only"], folder)
                self.tree = syntax_tree(options, folder)
            except CompileError as error:
                self.users_object(expanded)  # if that fails too, the fault is the file's
                raise Unsupported(str(error)) from None

    def _unit(self, expanded: str) -> Unit:
        return Unit.of("c", expanded, (*user_options("c"), *passed_on(self._flags)))

    def _line(self, offset: int) -> tuple[re.Match[bytes], int]:
        """The last line marker before the offset, and the number of whole lines between them."""
        *_, marker = _LINE_MARKER.finditer(self.text, 0, offset)
        return marker, self.text.count(b"\n", marker.end(), offset) - 1

    def place(self, node: Node) -> str:
        marker, lines = self._line(extent(node)[0])
        return f"{Path(marker[3].decode()).name}:{int(marker[1]) + lines}"

    def with_insertions(self, insertions: dict[int, str]) -> str:
        """The preprocessor's whole output, so that the user's compiler sees its own headers."""
        lines = [line.encode() for line in self._expanded.splitlines()]
        for offset, text in sorted(insertions.items(), reverse=True):
            marker, between = self._line(offset)
            k, column = int(marker[2]) + 1 + between, offset - self.text.rfind(b"\n", 0, offset) - 1
            lines[k] = lines[k][:column] + text.encode() + lines[k][column:]
        return b"\n".join(lines).decode() + "\n"

    def users_object(self, expanded: str) -> bytes:
        flags = [flag for flag in self._flags if not flag.startswith(("-D", "-U", "-I", "-i"))]
        with scratch_folder() as folder:
            (folder / "unit.i").write_text(_SPENT.sub("", expanded))
            run_compiler([*flags, "-w", "-g0", "-fno-lto", "-c", "unit.i", "-o", "unit.o"], folder)
            return (folder / "unit.o").read_bytes()

    def clangs_object(self, expanded: str, name: str) -> tuple[Layout, bytes]:
        """The layout comes first, so that an array past the limit is never written out."""
        with scratch_folder() as folder:
            options = [*self._unit(expanded).written(folder), "unit"]
            instructions = clang([*options, "-g", "-S", "-emit-llvm"], folder)
            layout = layout_of(instructions, "galactics_rows", name)
            clang([*options, "-c"], folder, "unit.o")
            return layout, (folder / "unit.o").read_bytes()


@dataclass(frozen=True)
class _Object:
    """All the declarations of one object in one file."""

    file: _File
    declarations: tuple[Declaration, ...]

    @property
    def definition(self) -> Declaration:
        """The one with an initialiser, or else one that is not `extern`, if there is any."""
        return max(self.declarations, key=lambda x: (bool(x.initialiser), x.storage != "extern"))

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def place(self) -> str:
        return self.file.place(self.definition.node)

    @property
    def is_external(self) -> bool:
        return self.definition.is_linked and all(x.storage != "static" for x in self.declarations)

    @property
    def is_only_declared(self) -> bool:
        return self.definition.storage == "extern" and not self.definition.initialiser


def read_c_table(subject: Subject, symbol: str) -> SourceTable:
    """`symbol` is the subject's, with `function::` or `::` in front if the claim has that.

    Where the user has named no level of optimisation, the table must be the same at all of them.
    """
    check_flags([*compiler("c"), *subject.flags])
    paths = [subject.source, *(Path(flags[-1]) for _, flags in subject.other_units)]
    usual = optimisation("c", subject.flags)
    tables, seen = [], []
    for level in [usual, ["-O0"], ["-Os"]] if usual else [usual]:
        flags = [*level, *subject.flags]
        with scratch_folder() as folder:
            arguments = ["-x", "c", *PREPROCESS, *flags]
            texts = [run_compiler([*arguments, path.resolve()], folder) for path in paths]
        code = [Unit.of("c", text, ()).code for text in texts]
        if code not in seen:
            seen.append(code)
            files = [_File(path, text, flags) for path, text in zip(paths, texts, strict=True)]
            tables.append(_table_in(files, symbol))
    if len({table.rows for table in tables}) > 1:
        cause = f"{symbol} changes with the level of optimisation; give yours in `flags` or in CC"
        raise Unsupported(cause).at(tables[0].place)
    return next((table for table in tables if table.doubt), tables[0])


def _table_in(files: Sequence[_File], symbol: str) -> SourceTable:
    objects = [each for file in files for each in _objects(file, symbol.rpartition("::")[2])]
    if any(each.is_external and not each.is_only_declared for each in objects):
        objects = [each for each in objects if not (each.is_external and each.is_only_declared)]
    chosen = [each for each in objects if is_named(each.name, symbol)]
    # Several files may include one definition. Each then has a copy, and all must be the same.
    identities = {(each.name, each.place) for each in chosen}
    is_one = len(identities) == 1 and len({id(each.file) for each in chosen}) == len(chosen)
    tables = [_read(each) for each in chosen] if is_one else []
    if len({table.rows for table in tables}) != 1:
        names = ", ".join(file.path.name for file in files)
        raise not_one(symbol, names, [(each.name, each.place) for each in objects])
    return next((table for table in tables if table.doubt), tables[0])


def _objects(file: _File, name: str) -> list[_Object]:
    found = list(declarations_of(file.tree, name))
    linked = tuple(each for each in found if each.is_linked)
    objects = [_Object(file, linked)] if linked else []
    return objects + [_Object(file, (each,)) for each in found if not each.is_linked]


def _read(table: _Object) -> SourceTable:
    file, name, place = table.file, table.name.removeprefix("::"), table.place
    if table.is_only_declared:
        raise BadInput(f"{place} only declares {name}; give the file that defines it as source")
    try:
        marked = _marked(table, name)
        layout, clangs = file.clangs_object(marked, name)
        rows = layout.rows(_image(clangs, layout, name))
        if layout.rows(_image(file.users_object(marked), layout, name)) != rows:
            raise Unsupported(f"your compiler and clang give {name} different values")
    except CompileError as error:
        file.users_object(file.with_insertions({}))  # if that fails too, the fault is the file's
        cause = f"{name} could not be compiled as a constant: {' '.join(str(error).split())}"
        raise Unsupported(cause).at(place) from None
    except Unsupported as refusal:
        raise refusal.at(place) from None
    return SourceTable(name, place, rows, _doubt(table, name, layout.is_const))


def _marked(table: _Object, name: str) -> str:
    file, definition = table.file, table.definition
    if definition.initialiser is None:
        raise Unsupported(f"{name} has no initialiser, so it is filled at run time")
    start, end = extent(definition.initialiser)
    after = _end_of_statement(file.text, end)
    initialiser = re.sub(r"(?m)^#.*|\n", " ", file.text[start:end].decode())
    if "\N{REPLACEMENT CHARACTER}" in initialiser:
        raise Unsupported(f"{name} is written with bytes that are not UTF-8")
    # In `t[] = {N}, N = 3;` the copy would see another N.
    for node in walk(definition.function or file.tree):
        is_later = node["kind"] == "VarDecl" and end <= extent(node)[1] - 1 < after
        if is_later and node.get("name") in re.findall(r"\w+", initialiser):
            raise Unsupported(f"the declaration of {name} goes on to hide {node['name']}")
    copy = render(
        "check/table_copy.c.j2", symbol=definition.node["name"], initialiser=initialiser, mark=_MARK
    )
    insertions = {after: copy.replace("\n", " ")}
    if definition.function is not None:  # which is dropped with its tables if nothing calls it
        insertions[extent(definition.function)[0]] = "__attribute__((__used__)) "
    return file.with_insertions(insertions)


def _end_of_statement(text: bytes, start: int) -> int:
    depth = 0
    for found in _PUNCTUATION.finditer(text, start):
        depth += (found[0] == b"{") - (found[0] == b"}")
        if found[0] == b";" and not depth:
            return found.end()
    raise Unsupported("a declaration whose end was not found")


def _image(compiled: bytes, layout: Layout, name: str) -> bytes:
    """The copy's bytes stand before the mark, and their number after it."""
    before, mark, after = compiled.partition(_MARK)
    if not mark or _MARK in after:
        raise Unsupported(f"{name} is in code that the compiler leaves out")
    if int.from_bytes(after[:4], "little") != layout.size:
        raise Unsupported(f"your compiler and clang give {name} different sizes")
    return before[len(before) - layout.size :]


def _doubt(table: _Object, name: str, is_const: bool) -> str:
    """Why the program may see other values than the initialiser's, if it may."""
    file, definition = table.file, table.definition
    attributes = {each for declared in table.declarations for each in declared.attributes}
    is_weak = re.search(rf"(?m)^#\s*pragma\s+weak\s+{definition.node['name']}\b", file.unit.text)
    if is_weak or attributes & {"WeakAttr", "SelectAnyAttr"}:
        return f"{table.place}: {name} is weak, so a link may replace it"
    is_on_stack = not definition.is_linked and definition.storage != "static"
    if is_const and not is_on_stack and "SectionAttr" not in attributes:
        return ""  # it lies in memory that cannot be written
    is_shared = definition.is_linked and file.path.suffix == ".h"
    if table.is_external or is_shared:
        cause = "has a section of its own" if is_const else "is not const"
        return f"{table.place}: {name} {cause}, so another file may write it"
    if use := other_use(file.tree, {each.node["id"] for each in table.declarations}):
        return f"{file.place(use)}: {name} may be written from here; declare it static const"
    # An alias, a label or assembly reaches an object without a use of its declaration.
    symbol, words = definition.node["name"], [token.text for token in file.unit.tokens]
    quoted = re.compile(rf'".*(?<!\w){symbol}\b')
    if any(map(quoted.match, words)) or attributes - _HARMLESS:
        return f"{table.place}: {name} may be written under another name; declare it static const"
    # The tree leaves out an expression inside a type, such as the length of an array.
    if words.count(symbol) > mentions(file.tree, symbol):
        return f"{table.place}: {name} has a use that was not followed; declare it static const"
    return ""
