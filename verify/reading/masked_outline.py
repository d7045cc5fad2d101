"""Masked C, as fixed text around one block of parameters. Every character must be accounted for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from galactics.core.digest import digest
from galactics.verify.reading.lifting import Core, Operation
from galactics.verify.reading.outline import Mismatch

_BLOCK = re.compile(r"(?<=/\* The parameters begin\. \*/\n).*?(?=/\* The parameters end)", re.S)
_NUMBER = r"0|[1-9]\d{0,18}"
_WORD = r"UINT64_C\(0x([\da-f]{16})\)"
_WORDS = rf"(?:{_WORD}(?:, )?)+"
_SLOT = r"v\[(0|[1-9]\d?)\]"
_MACROS = (
    "OFFSET_BITS|TAIL_LOW_BITS|ROWS|ROW_BITS|FACTORS|FACTOR_BITS|QUOTIENT_BITS"
    "|(?:EXP|COSH)_(?:LIMIT|QUOTIENT)|DIRECT_(?:TERMS|INPUT_BITS|POINT|WIDTH)"
)
_ITEM = re.compile(
    r"\n|/\* [\w ,.:^()/+'-]* \*/\n"
    rf"|#define (?P<macro>{_MACROS}) (?P<value>{_NUMBER})\n"
    r"|static const uint64_t (?P<table>tails\[ROWS\]\[2\]|factors\[FACTORS\]"
    r"|direct\[DIRECT_TERMS\]\[DIRECT_WIDTH / 64\]) = \{\n"
    rf"(?P<rows>(?:    {_WORD},\n)+|(?:    \{{{_WORDS}\}},\n)+)\}};\n"
    r"|static void masked_(?P<core>exp|cosh)_core\(bit \*result, bit \*quotient, const bit \*x, "
    r"masker \*m\)\n\{\n    bit v\[(?P<slots>[1-9]\d?)\]\[64\];\n"
    r"    memcpy\(v\[0\], x, sizeof v\[0\]\);\n(?P<calls>(?:    (?:set|op_).*\n)*)"
    r"    memcpy\(result, v\[(?P<result>0|[1-9]\d?)\], sizeof v\[0\]\);\n"
    r"    memcpy\(quotient, v\[(?P<quotient>0|[1-9]\d?)\], sizeof v\[0\]\);\n"
    r"    wipe\(v, sizeof v\);\n\}\n",
    re.ASCII,
)
_BINARY = "add|subtract|mul32|mul_low|mul_high|mul_top|shift_right"

Form = tuple[object, ...]


class Forms(dict[Form, int]):
    """Numbers each distinct expression, so that equal programs give equal numbers."""

    def __missing__(self, form: Form) -> int:
        self[form] = len(self)
        return self[form]

    def of_core(self, core: Core) -> tuple[int, int]:
        found: dict[Operation | None, int] = {}
        for op in core.operations:
            args = [found[arg] for arg in op.args]
            match op.op:
                case "<<" | ">>":
                    form: Form = ("shift", *args, op.value if op.op == "<<" else -op.value)
                case "pick2" | "pick4":
                    form = ("pick", args[0], *(args[1:] * 2)[:4])
                case _:
                    form = ({"+": "add", "-": "subtract"}.get(op.op, op.op), *args, op.value)
            found[op] = self[form]
        return found[core.result], found[core.quotient]


@dataclass
class Parameters:
    """`cores` holds the form of each core's result and quotient."""

    macros: dict[str, int] = field(default_factory=dict)
    tables: dict[str, list[list[int]]] = field(default_factory=dict)
    cores: dict[str, tuple[int, int]] = field(default_factory=dict)
    forms: Forms = field(default_factory=Forms)


def split(name: str, files: Mapping[str, str]) -> tuple[str, str]:
    """The fingerprint of the fixed text of both files, and the block."""
    header, source = files[f"{name}_masked.h"], files[f"{name}_masked.c"]
    if not (block := _BLOCK.search(source)) or "@" in header + source:
        raise Mismatch(f"{name}_masked.c is not the text that galactics emits")
    fixed = f"{header}@{source[: block.start()]}@{source[block.end() :]}"
    fixed = re.sub(rf"\b{name.upper()}_MASKED", "@1", re.sub(rf"\b{name}_masked", "@2", fixed))
    return digest(fixed)[:32], block[0]


def read_parameters(file: str, text: str) -> Parameters:
    found, position = Parameters(), 0
    while position < len(text):
        if not (item := _ITEM.match(text, position)):
            raise _unexpected(file, text[position:])
        position = item.end()
        if item["macro"] in found.macros:
            raise Mismatch(f"{file}: {item['macro']} is defined twice")
        if item["macro"]:
            found.macros[item["macro"]] = int(item["value"])
        elif item["table"]:
            found.tables[item["table"].partition("[")[0]] = [
                _words(row) for row in item["rows"].splitlines()
            ]
        elif item["core"]:
            found.cores[item["core"]] = _run(file, item, found.forms)
    return found


def _words(text: str) -> list[int]:
    return [int(word, 16) for word in re.findall(_WORD, text)]


def _run(file: str, core: re.Match[str], forms: Forms) -> tuple[int, int]:
    slots = {"0": forms["x", 0]}
    for line in map(str.strip, core["calls"].splitlines()):
        out, *operands = re.findall(_SLOT, line) or ["0"]
        if int(out) >= int(core["slots"]) or out in operands or not {*operands} <= {*slots}:
            raise _unexpected(file, line)
        args = [slots[slot] for slot in operands]
        constants = [forms["constant", word] for word in _words(line)]
        if re.fullmatch(rf"set\({_SLOT}, 64, {_WORD}\);", line):
            slots[out] = constants[0]
        elif call := re.fullmatch(rf"op_shift\({_SLOT}, {_SLOT}, (-?(?:{_NUMBER}))\);", line):
            slots[out] = forms["shift", *args, int(call[3])]
        elif re.fullmatch(
            rf"op_pick\({_SLOT}, {_SLOT}, \(const uint64_t\[\]\)\{{{_WORDS}\}}, m\);", line
        ):
            slots[out] = forms["pick", *args, *constants]
        elif call := re.fullmatch(rf"op_({_BINARY})\({_SLOT}, {_SLOT}, {_SLOT}, m\);", line):
            slots[out] = forms[call[1], *args, 0]
        else:
            raise _unexpected(file, line)
    return slots.get(core["result"], -1), slots.get(core["quotient"], -1)


def _unexpected(file: str, text: str) -> Mismatch:
    line = text.partition("\n")[0]
    return Mismatch(f"{file}: `{line[:60]}` does not begin anything that galactics emits")
