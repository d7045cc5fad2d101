"""The declarations of one name in a file of C, and what the file does with the object."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from galactics.verify.reading.syntax import Node, walk

_SCALAR = re.compile(
    r"((const|volatile|(un)?signed|char|short|int|long|__int128|float|double|_Bool|bool)\b ?)+"
)


@dataclass(frozen=True)
class Declaration:
    """`function` is the one in whose body it stands. One that is `linked` is at the file's level or
    `extern`, so that all such declarations of a name are of one object."""

    node: Node
    function: Node | None

    @property
    def storage(self) -> str:
        return str(self.node.get("storageClass", ""))

    @property
    def is_linked(self) -> bool:
        return self.function is None or self.storage == "extern"

    @property
    def name(self) -> str:
        owner = "" if self.function is None or self.is_linked else self.function["name"]
        return f"{owner}::{self.node['name']}"

    @property
    def initialiser(self) -> Node | None:
        return self.node["inner"][0] if "init" in self.node else None

    @property
    def attributes(self) -> set[str]:
        return {each["kind"] for each in self.node.get("inner", ()) if each["kind"][-4:] == "Attr"}


def declarations_of(tree: Node, name: str) -> Iterator[Declaration]:
    """A variable that is a single number is no table, and is not mistaken for one."""
    for outer in tree.get("inner", ()):
        function = outer if outer["kind"] == "FunctionDecl" else None
        for node in walk(outer):
            if node["kind"] == "VarDecl" and node.get("name") == name and not _is_scalar(node):
                yield Declaration(node, function)


def _is_scalar(node: Node) -> bool:
    kind = node["type"]
    return bool(_SCALAR.fullmatch(kind.get("desugaredQualType") or kind["qualType"]))


def other_use(tree: Node, identities: set[str]) -> Node | None:
    """Return a use of those declarations that does more than read an element or take a size.

    An address that is kept or passed on counts, since a cast can take the const from any pointer.
    """
    waiting: list[tuple[Node, tuple[Node, ...]]] = [(tree, ())]
    while waiting:
        node, around = waiting.pop()
        is_use = node.get("referencedDecl", {}).get("id") in identities
        if is_use and not _only_reads(around):
            return node
        around = (node, *around)
        children = [*node.get("inner", ()), *node.get("array_filler", ())]
        waiting += [(child, around) for child in reversed(children) if "kind" in child]
    return None


def _only_reads(around: tuple[Node, ...]) -> bool:
    """`around` are the expressions that contain a use, from the inside out."""
    for node in around:
        kind, cast = node["kind"], node.get("castKind")
        if cast == "LValueToRValue" or kind == "UnaryExprOrTypeTraitExpr":
            return True
        selects = kind in ("ParenExpr", "ArraySubscriptExpr", "MemberExpr")
        moves = kind == "BinaryOperator" and node["opcode"] in ("+", "-")
        follows = kind == "UnaryOperator" and node["opcode"] == "*"
        if not (selects or moves or follows or cast == "ArrayToPointerDecay"):
            return False
    return False


def mentions(tree: Node, name: str) -> int:
    """The number of places at which the tree shows that the name is declared or used."""
    declared, used = set(), set()
    for node in walk(tree):
        if node.get("referencedDecl", {}).get("name") == name:
            used.add(extent(node))
        elif node.get("name") == name and not node.get("isImplicit"):
            declared.add(node["id"])
    return len(declared) + len(used)


def extent(node: Node) -> tuple[int, int]:
    """The offsets of its first byte, and of the one after its last."""
    first, last = (node["range"][end] for end in ("begin", "end"))
    first, last = first.get("expansionLoc", first), last.get("expansionLoc", last)
    return first["offset"], last["offset"] + last["tokLen"]
