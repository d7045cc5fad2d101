"""Where the integers of a C array lie, from the debug information in clang's instructions.

The types of the instructions would not do: they have no signs, and show padding as members.
"""

import math
import re
from dataclasses import dataclass
from typing import Literal

from galactics.core.claims.table import Rows
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.tables import as_rows, check_size

_SIGNS = {
    "DW_ATE_signed": True,
    "DW_ATE_signed_char": True,
    "DW_ATE_unsigned": False,
    "DW_ATE_unsigned_char": False,
}
_TRANSPARENT = ("DW_TAG_typedef", "DW_TAG_const_type")
_OBSTACLES = {
    "DW_TAG_volatile_type": "is volatile, so something else may write it",
    "DW_TAG_pointer_type": "is a pointer, or has one; name the array itself",
    "DW_TAG_union_type": "is a union, or has one",
    "DW_TAG_enumeration_type": "has an enum, whose sign compilers choose differently",
    "DW_ATE_float": "has floating point, and a table is one of integers",
}

Node = dict[str, str]


@dataclass(frozen=True)
class Limb:
    """Its offset in its row and its size are in bytes."""

    offset: int
    size: int
    signed: bool


@dataclass(frozen=True)
class Layout:
    """An array of `count` rows, each of `stride` bytes."""

    count: int
    stride: int
    limbs: tuple[Limb, ...]
    order: Literal["little", "big"]
    is_const: bool

    @property
    def size(self) -> int:
        return self.count * self.stride

    def rows(self, image: bytes) -> Rows:
        def value(row: int, limb: Limb) -> int:
            start = row * self.stride + limb.offset
            return int.from_bytes(image[start : start + limb.size], self.order, signed=limb.signed)

        return as_rows([value(row, limb) for limb in self.limbs] for row in range(self.count))


def layout_of(instructions: str, member: str, name: str) -> Layout:
    """That of the struct's member which is called `member`. `name` stands for it in messages."""
    types = _Types(instructions, name)
    found = re.search(rf'(?m)^(!\d+) = .*DW_TAG_member, name: "{member}"', instructions)
    if not found:
        raise Unsupported(f"{name} is in code that the compiler leaves out")
    declared = types.node(found[1])
    array = types.plain(declared["baseType"])
    if array["tag"] != "DW_TAG_array_type":
        types.limbs(declared["baseType"], 0)  # which names a pointer or a union
        raise Unsupported(f"{name} is not an array")
    count, *inner = types.dimensions(array)
    check_size(name, count)
    stride = int(array.get("size", 0)) // 8 // count
    limbs = types.repeated(array["baseType"], math.prod(inner), stride, 0)
    check_size(name, count * len(limbs))
    order: Literal["little", "big"] = "big" if 'datalayout = "E' in instructions else "little"
    return Layout(count, stride, tuple(limbs), order, types.is_const(declared["baseType"]))


class _Types:
    def __init__(self, instructions: str, name: str) -> None:
        self._texts = dict(re.findall(r"(?m)^(!\d+) = (.*)", instructions))
        self._name = name

    def node(self, key: str) -> Node:
        fields = dict(re.findall(r'(\w+): ("[^"]*"|[^,)]*)', self._texts.get(key, "")))
        return {"tag": fields.get("encoding", "")} | fields

    def plain(self, key: str) -> Node:
        node = self.node(key)
        while node["tag"] in _TRANSPARENT:
            node = self.node(node["baseType"])
        return node

    def is_const(self, key: str) -> bool:
        node = self.node(key)
        while node["tag"] in ("DW_TAG_typedef", "DW_TAG_array_type"):
            node = self.node(node["baseType"])
        return node["tag"] == "DW_TAG_const_type"

    def _elements(self, node: Node) -> list[Node]:
        return [self.node(key) for key in re.findall(r"!\d+", self._texts[node["elements"]])]

    def dimensions(self, array: Node) -> list[int]:
        if "DIFlagVector" in array.get("flags", ""):
            raise Unsupported(f"{self._name} is a vector, or has one")
        counts = [each.get("count", "") for each in self._elements(array)]
        if not all(map(str.isdigit, counts)):
            raise Unsupported(f"{self._name} has an array whose length is not a constant")
        return [int(count) for count in counts]

    def repeated(self, key: str, count: int, size: int, offset: int) -> list[Limb]:
        """The limbs of `count` objects of one type, which fill `size` bytes."""
        first = self.limbs(key, offset)
        check_size(self._name, count * len(first))
        step = size // count
        return [Limb(x.offset + k * step, x.size, x.signed) for k in range(count) for x in first]

    def limbs(self, key: str, offset: int) -> list[Limb]:
        node = self.plain(key)
        tag, size = node["tag"], int(node.get("size", 0)) // 8
        # The top bits of a _BitInt are padding.
        if tag in _SIGNS and "_BitInt" not in node["name"]:
            return [Limb(offset, size, _SIGNS[tag])]
        if tag == "DW_TAG_array_type":
            return self.repeated(node["baseType"], math.prod(self.dimensions(node)), size, offset)
        if tag != "DW_TAG_structure_type":
            cause = _OBSTACLES.get(tag, "has something other than plain integers")
            raise Unsupported(f"{self._name} {cause}")
        found: list[Limb] = []
        for member in self._elements(node):
            if "DIFlagBitField" in member.get("flags", ""):
                raise Unsupported(f"{self._name} has a bit-field")
            if member["tag"] == "DW_TAG_member":
                found += self.limbs(member["baseType"], offset + int(member.get("offset", 0)) // 8)
                check_size(self._name, len(found))
        return found
