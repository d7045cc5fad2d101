"""What clang's syntax tree says of a text, and its instructions no longer show.

`A; B` and `A + B` give the same instructions in the same order, and a `const` variable is stored
like any other. So the tree gives stretches of the text, and each instruction is found in them by
the position that its debug information gives.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from galactics.verify.reading.llvm import Instruction, Position

Node = dict[str, Any]

_LAST_COLUMN = (1 << 16) - 1  # LLVM gives the column 0 to whatever comes later in a line
_SEQUENCING = (",", "&&", "||")
_ASSIGNING = re.compile(r"([-+*/%&|^]|<<|>>)?=")
_UNORDERED = (
    *("BinaryOperator", "CompoundAssignOperator", "SubscriptExpr"),
    *("CallExpr", "ConstructExpr", "ObjectExpr", "InitListExpr"),
)
_MARKER = re.compile(rb'# (\d+) "(\d+)\.(\d+)/')
_CONST = re.compile(r"(const [^*&]*|.*\*const[ \w]*(\[\d*\])*|.*\(\*const\b.*)")
_RESTRICT = re.compile(r".*\*[ \w]*restrict")
_UNNAMED = {"CompoundLiteralExpr": ".compoundliteral", "MaterializeTemporaryExpr": "ref.tmp"}
_FUNCTIONS = ("FunctionDecl", "MethodDecl", "ConstructorDecl", "ConversionDecl")
_REUSES = ("CXXNewExpr", "CXXPseudoDestructorExpr")
_LOOPS = ("ForStmt", "CXXForRangeStmt", "WhileStmt", "DoStmt")
_JUMPS = ("GotoStmt", "ReturnStmt", "BreakStmt", "ContinueStmt")


@dataclass(frozen=True)
class Span:
    first: Position
    last: Position

    def __contains__(self, instruction: Instruction) -> bool:
        return instruction.position is not None and self.first <= instruction.position <= self.last


class Index:
    """Instructions in the order of their positions."""

    def __init__(self, instructions: Iterable[Instruction]) -> None:
        placed = [(each.position, each) for each in instructions if each.position]
        self._placed = sorted(placed, key=itemgetter(0))

    def within(self, span: Span) -> list[Instruction]:
        start = bisect_left(self._placed, span.first, key=itemgetter(0))
        end = bisect_right(self._placed, span.last, key=itemgetter(0))
        return [each for _, each in self._placed[start:end]]


@dataclass
class Syntax:
    """`operands` are those of one operator, call or initialiser, if the language fixes no order,
    with whether it is a call. `operators` are the sign of an assignment or the callee of a call,
    where its own instructions stand, and the whole expression.
    `constants` each make a const object, which has that name in the instructions. `parameters` are
    the const ones, with the spans of their functions. `scopes` are the blocks. `signs` are the
    calls of signbit, each with its function.
    """

    operands: list[tuple[list[Span], bool]] = field(default_factory=list)
    operators: list[tuple[Span, Span]] = field(default_factory=list)
    constants: list[tuple[Span, str]] = field(default_factory=list)
    parameters: list[tuple[Span, str]] = field(default_factory=list)
    obstacles: list[tuple[Span, str]] = field(default_factory=list)
    scopes: list[Span] = field(default_factory=list)
    signs: list[tuple[Span, Span]] = field(default_factory=list)

    def about(self, instructions: list[Instruction]) -> "Syntax":
        """The part that bears on one function."""
        reached = Index(instructions).within
        # clang itself works out the sign of 0.0 / 0.0, and a processor gives the other one.
        folded = [
            (function, "signbit of a constant")
            for call, function in self.signs
            if not any(each.words[0] == "bitcast" for each in reached(call))
        ]
        return Syntax(
            [each for each in self.operands if any(map(reached, each[0]))],
            [each for each in self.operators if reached(each[0])],
            [each for each in self.constants if reached(each[0])],
            [each for each in self.parameters if reached(each[0])],
            [each for each in (*self.obstacles, *folded) if reached(each[0])],
            [each for each in self.scopes if reached(each)],
        )


def marker(unit: int, stretch: int, line: str, file: str) -> str:
    """A line marker with numbers before the file's name. A header may be included twice, and gcc
    breaks a line at a library's macro, so that a file, a line and a column name no one place."""
    return f'# {line} "{unit}.{stretch}/{file[1:]}'


def unmarked(message: str) -> str:
    return re.sub(r"(?m)^( *)\d+\.\d+/", r"\1", message)


class Survey:
    """Adds to `syntax` what is in one marked text, whose tree clang has written as JSON."""

    def __init__(self, syntax: Syntax, text: bytes, tree: Node) -> None:
        self._syntax = syntax
        self._starts: list[int] = []
        self._lines: list[tuple[int, int, int]] = []
        offset, unit, stretch, number = 0, 0, 0, 0
        for line in text.splitlines(keepends=True):
            self._starts.append(offset)
            self._lines.append((unit, stretch, number))
            if len(line) > _LAST_COLUMN:
                lost = (unit, stretch, number, 0)
                syntax.obstacles.append((Span(lost, lost), f"code past column {_LAST_COLUMN}"))
            offset, number = offset + len(line), number + 1
            if found := _MARKER.match(line):
                number, unit, stretch = map(int, found.groups())
        nodes = [node for node in walk(tree) if _is_placed(node)]
        has_signs = b"__builtin_signbit" in text
        self._const_types = {"typeof", "decltype"}  # which may be anything
        for node in nodes:
            if node["kind"] in ("TypedefDecl", "TypeAliasDecl") and self._is_const(node):
                self._const_types.add(node["name"])
        members = [node for node in nodes if node["kind"] == "FieldDecl"]
        self._const_members = {node["id"] for node in members if self._is_const(node)}
        self.bit_fields = {node.get("name", "") for node in members if node.get("isBitfield")}
        self._may_elide = any(node.get("nrvo") or node.get("elidable") for node in nodes)
        for node in nodes:
            self._lifetimes(node)
            self._order(node)
            self._qualifiers(node)
            syntax.scopes += map(self._span, filter(_is_placed, _blocks(node)))
            if has_signs and node["kind"].endswith(_FUNCTIONS):
                calls = filter(_is_signbit, walk(node))
                syntax.signs += [(self._span(call), self._span(node)) for call in calls]

    def _order(self, node: Node) -> None:
        parts = [part for part in _unordered_parts(node) if _is_placed(part)]
        if _is_assignment(node):
            right, left = map(self._span, parts)
            after_left = (*left.last[:3], left.last[3] + 1)
            before_right = (*right.first[:3], right.first[3] - 1)
            self._syntax.operators.append((Span(after_left, before_right), self._span(node)))
        elif node["kind"] == "CallExpr" and parts:
            self._syntax.operators.append((self._span(parts[0]), self._span(node)))
        parts = [part for part in parts if not _is_inert(part)]
        # What clang writes for a range-based `for` has no text, and stands all at one position.
        if len(spans := [*dict.fromkeys(map(self._span, parts))]) > 1:
            # In a template, any operator may turn out to be a call.
            calls = node["kind"].endswith("CallExpr") or _type(node) == "<dependent type>"
            self._syntax.operands.append((spans, calls))
            # A footprint is that of an instruction's last run, and a jump skips the other operands.
            for inner in (each for part in parts for each in walk(part, "LambdaExpr")):
                if inner["kind"] in (*_LOOPS, *_JUMPS):
                    self._refuse(inner, "a loop or a jump inside one of several operands")
        if node["kind"] == "VarDecl" and node.get("inner", [{}])[0].get("kind") == "InitListExpr":
            uses = walk(node, "UnaryExprOrTypeTraitExpr")
            if any(use.get("referencedDecl", {}).get("id") == node["id"] for use in uses):
                self._refuse(node, "a list of initialisers that uses its own variable")

    def _qualifiers(self, node: Node) -> None:
        kind, inner = node["kind"], node.get("inner", [])
        if kind == "DeclStmt":
            for each in filter(self._is_const, inner):
                self._syntax.constants.append((self._span(node), each.get("name", "")))
        elif kind in _UNNAMED and self._is_const(node):
            self._syntax.constants.append((self._span(node), _UNNAMED[kind]))
        elif kind.endswith("Decl"):
            for each in inner:
                if each.get("kind") == "ParmVarDecl" and "name" in each and self._is_const(each):
                    self._syntax.parameters.append((self._span(node), each["name"]))
        elif node.get("referencedMemberDecl") in self._const_members:
            self._refuse(node, "a const member of a struct")
        elif node.get("valueCategory") == "lvalue" and _RESTRICT.fullmatch(_type(node)):
            named = node.get("referencedDecl", {}).get("kind")
            if kind != "ParenExpr" and named != "ParmVarDecl":
                self._refuse(node, "a restrict pointer that is not a parameter")

    def _lifetimes(self, node: Node) -> None:
        """Where one compiler keeps a value, and another may drop it."""
        kind, inner = node["kind"], node.get("inner", [])
        is_destructor = node.get("name", "").startswith("~")
        if kind in _REUSES or (kind == "MemberExpr" and is_destructor):
            self._refuse(node, "an object that is made or ended by hand")
        elif kind == "GCCAsmStmt" and len({*map(_type, inner)}) > 1:
            if any(each.get("valueCategory") != "prvalue" for each in inner):  # it has an output
                self._refuse(node, "assembly whose operands have different types")
        elif self._may_elide and not (node.get("isImplicit") or node.get("explicitlyDefaulted")):
            is_copy = kind == "CXXConstructorDecl" and _takes_its_class(node)
            if is_copy or kind == "CXXDestructorDecl":
                self._refuse(node, "a copy or a destructor that a compiler may leave out")

    def _is_const(self, node: Node) -> bool:
        """Whether the object itself is, and not only what it points to. clang spells out the name
        of a type, but not if it is that of an array's elements."""
        text = re.sub(r"<.*>", "", _type(node))
        element = re.fullmatch(r"(?:volatile )?(?:\w*::)*(\w+)(?: ?\(.*\))?(?:\[\d*\])+", text)
        return bool(_CONST.fullmatch(text) or (element and element[1] in self._const_types))

    def _refuse(self, node: Node, obstacle: str) -> None:
        self._syntax.obstacles.append((self._span(node), obstacle))

    def _span(self, node: Node) -> Span:
        return Span(*(self._position(_offset(node, end) or 0) for end in ("begin", "end")))

    def _position(self, offset: int) -> Position:
        k = bisect_right(self._starts, offset) - 1
        return (*self._lines[k], offset - self._starts[k] + 1)


def walk(root: Node, closed: str = "") -> Iterator[Node]:
    """Every node in the order of the text, but none below one of the kind `closed`."""
    waiting = [root]
    while waiting:
        if "kind" in (node := waiting.pop()):
            yield node
            waiting += _children(node)[::-1] if node["kind"] != closed else []


def _children(node: Node) -> list[Node]:
    """The elements of a list that leaves some to be zero follow the filler, under its key."""
    return [*node.get("inner", ()), *node.get("array_filler", ())]


def _unordered_parts(node: Node) -> list[Node]:
    """In clang's order, which takes the right side of an assignment first. C++17 orders some of
    these, but the user's compiler may follow an older standard."""
    kind, parts = node["kind"], _children(node)
    sign = node.get("opcode", "")
    if kind == "CXXOperatorCallExpr":
        *_, callee = walk(parts[0])
        name = callee.get("referencedDecl", callee).get("name", "")
        sign = name.removeprefix("operator")
    elif sign in _SEQUENCING or not kind.endswith(_UNORDERED):
        return []
    return parts[::-1] if _ASSIGNING.fullmatch(sign) else parts


def _blocks(node: Node) -> list[Node]:
    """A statement that selects or repeats is a block, and so is each of its bodies (C11 6.8)."""
    kind, inner = node["kind"], node.get("inner", [])
    if kind in (*_LOOPS, "IfStmt", "SwitchStmt"):
        return [node, *(inner[:1] if kind == "DoStmt" else inner[-1 - ("hasElse" in node) :])]
    return [node] if kind == "CompoundStmt" else []


def _is_assignment(node: Node) -> bool:
    assigns = node["kind"] == "CompoundAssignOperator" or node.get("opcode") == "="
    return assigns and all(map(_is_placed, node["inner"]))


def _is_signbit(node: Node) -> bool:
    callees = walk(node["inner"][0]) if node["kind"] == "CallExpr" and _is_placed(node) else ()
    return any(
        each.get("referencedDecl", {}).get("name") == "__builtin_signbit" for each in callees
    )


def _takes_its_class(constructor: Node) -> bool:
    name = re.escape(constructor["name"].partition("<")[0])
    return bool(re.search(rf"\((const )?([\w:]*::)?{name}\b[^)]*&", _type(constructor)))


def _is_inert(node: Node) -> bool:
    """A number, or a name whose value is not taken: nothing that another operand could change."""
    while node["kind"] == "ImplicitCastExpr" and node["castKind"] != "LValueToRValue":
        node = node["inner"][0]
    return node["kind"] in ("IntegerLiteral", "DeclRefExpr")


def _type(node: Node) -> str:
    kind = node.get("type", {})
    return str(kind.get("desugaredQualType") or kind.get("qualType", ""))


def _is_placed(node: Node) -> bool:
    return _offset(node, "begin") is not None and _offset(node, "end") is not None


def _offset(node: Node, end: str) -> int | None:
    place = node.get("range", {}).get(end, {})
    offset: int | None = place.get("expansionLoc", place).get("offset")
    return offset
