"""Masked C, as fixed text around one block of parameters. Every token must be accounted for."""

import re
from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from galactics.core.programs.program import Core, Graph, Operation
from galactics.verify.reading.fixed_text import NOT_OURS
from galactics.verify.reading.refusals import Mismatch
from galactics.verify.reading.released import MASKED, MASKED_SCANS, MASKED_WITH_SERIES, WITHDRAWN
from galactics.verify.reading.tokens import departures, fingerprint, tokens, words

# These patterns are matched against tokens that are joined by single spaces.
_NUMBER = r"0|[1-9]\d{0,18}"
_WORD = r"UINT64_C \( 0x([\da-f]{16}) \)"
_WORDS = rf"\{{ {_WORD}(?: , {_WORD})*(?: ,)? \}}"
_SLOT = r"v \[ (0|[1-9]\d?) \]"
_ALL = r"sizeof v \[ 0 \] \) ; "
_MACROS = (
    "OFFSET_BITS|TAIL_LOW_BITS|ROWS|ROW_BITS|FACTORS|FACTOR_BITS|QUOTIENT_BITS"
    "|(?:EXP|COSH)_(?:LIMIT|QUOTIENT|NEAR_BITS|NEAR_SHIFT)|DIRECT_(?:TERMS|INPUT_BITS|POINT|WIDTH)"
)
_ITEM = re.compile(
    rf"# define (?P<macro>{_MACROS}) (?P<value>{_NUMBER}) \n "
    r"|static const uint64_t (?P<table>tails \[ ROWS \] \[ 2 \]|factors \[ FACTORS \]"
    r"|(?:exp|cosh)_near \[ \]|direct \[ DIRECT_TERMS \] \[ DIRECT_WIDTH / 64 \]) = \{ "
    rf"(?P<rows>(?:{_WORD} , )+|(?:{_WORDS} , )+)\}} ; "
    r"|static void masked_(?P<core>exp|cosh)_core \( bit \* result , bit \* quotient , "
    r"const bit \* x , masker \* m \) \{ bit v \[ (?P<slots>[1-9]\d?) \] \[ 64 \] ; "
    rf"memcpy \( v \[ 0 \] , x , {_ALL}(?P<calls>(?:(?:set|op_)[^;\n]*; )*)"
    rf"memcpy \( result , v \[ (?P<result>0|[1-9]\d?) \] , {_ALL}"
    rf"memcpy \( quotient , v \[ (?P<quotient>0|[1-9]\d?) \] , {_ALL}"
    r"wipe \( v , sizeof v \) ; \} ",
    re.ASCII,
)
_FIRST = "# define OFFSET_BITS "
_BEGIN, _END = "/* The parameters begin. */", "/* The parameters end. */"
_BINARY = {"add": "+", "subtract": "-"} | {
    op: op for op in ("mul32", "mul_low", "mul_high", "mul_top", "shift_right")
}


@dataclass
class Parameters:
    """`cores` has the result and the quotient of each core, as operations of `graph`."""

    macros: dict[str, int] = field(default_factory=dict)
    tables: dict[str, list[list[int]]] = field(default_factory=dict)
    cores: dict[str, tuple[Operation | None, ...]] = field(default_factory=dict)
    graph: Graph = field(default_factory=Graph)

    def is_core(self, label: str, core: Core) -> bool:
        return self.cores[label] == self.graph.adopted(core, [self.graph.input(0)])


def check_masked(
    name: str, order: int, files: Mapping[str, str], installed: Mapping[str, str]
) -> Parameters:
    """`installed` has the two files as they are written today, less the block."""
    header, source = f"{name}_masked.h", f"{name}_masked.c"
    theirs = {file: tokens(file, files[file]) for file in (header, source)}
    text = " ".join([*words(theirs[source]), ""])
    start = max(text.find(_FIRST), 0)
    found, end = _read(source, text, start)
    ends = list(accumulate(len(token.text) + 1 for token in theirs[source]))
    before, through = bisect(ends, start), bisect(ends, end)
    theirs[source] = theirs[source][:before] + theirs[source][through:]
    ours = {file: tokens(file, installed[file]) for file in theirs}
    # The block's macros and tables are used as soon as it ends, so it may not move.
    at = len(tokens(source, installed[source].partition(_BEGIN)[0]))
    mark = _mark(name, words(theirs[header]), words(theirs[source]), before)
    # The oldest text has no series near zero, so it may not take credit for one.
    has_series = any("_NEAR_" in key for key in found.macros)
    released = (MASKED_WITH_SERIES if has_series else MASKED | MASKED_WITH_SERIES).get(
        mark
    ) == order
    for file in () if released else theirs:
        if lines := departures(ours[file], theirs[file]):
            raise Mismatch(f"{file}:{lines[0]}: this {NOT_OURS}")
        if words(ours[file]) != words(theirs[file]) or before != at:
            raise Mismatch(f"{file} {NOT_OURS}")
    return found


def check_masked_scan(
    name: str, order: int, files: Mapping[str, str], installed: Mapping[str, str]
) -> None:
    """`installed` has the two files as they are written today, for the table that was proved."""
    header, source = f"{name}_masked.h", f"{name}_masked.c"
    theirs = {file: tokens(file, files[file]) for file in (header, source)}
    table = words(tokens(source, installed[source].partition(_BEGIN)[2].partition(_END)[0]))
    before, found, after = "\0".join(words(theirs[source])).partition("\0".join(["", *table, ""]))
    if found:
        head, tail = before.split("\0"), after.split("\0")
        if MASKED_SCANS.get(_mark(name, words(theirs[header]), head + tail, len(head))) == order:
            return
    for file in theirs:
        ours = tokens(file, installed[file])
        if words(ours) != words(theirs[file]):
            line = min(departures(ours, theirs[file]), default=1)
            raise Mismatch(f"{file}:{line}: this {NOT_OURS}")


def _mark(name: str, header: Sequence[str], source: Sequence[str], block_at: int) -> str:
    """Return the fingerprint of the text around a block, or refuse that text if it is withdrawn."""
    fixed = [*header, f"@{block_at}", *source]
    fixed = [re.sub(rf"\b{name}_masked", "@name", word) for word in fixed]
    mark = fingerprint(re.sub(rf"\b{name.upper()}_MASKED", "@NAME", word) for word in fixed)
    if mark in WITHDRAWN:
        raise Mismatch(
            f"{name}_masked.c was written by an earlier release, and is withdrawn: "
            + WITHDRAWN[mark]
        )
    return mark


def read_parameters(file: str, text: str) -> Parameters:
    """A block that stands alone, as a signer's does."""
    joined = " ".join([*words(tokens(file, text)), ""])
    found, end = _read(file, joined, 0)
    if end < len(joined):
        raise _unexpected(file, joined[end:])
    return found


def _read(file: str, text: str, position: int) -> tuple[Parameters, int]:
    found = Parameters()
    while item := _ITEM.match(text, position):
        position = item.end()
        if item["macro"] in found.macros:
            raise Mismatch(f"{file}: {item['macro']} is defined twice")
        if item["macro"]:
            found.macros[item["macro"]] = int(item["value"])
        elif item["table"]:
            rows = re.split("} , " if "}" in item["rows"] else ", ", item["rows"])[:-1]
            found.tables[item["table"].split()[0]] = [_words(row) for row in rows]
        else:
            found.cores[item["core"]] = _run(file, item, found.graph)
    return found, position


def _words(text: str) -> list[int]:
    return [int(word, 16) for word in re.findall(_WORD, text)]


def _run(file: str, core: re.Match[str], g: Graph) -> tuple[Operation | None, ...]:
    slots, two = {"0": g.input(0)}, rf"\( {_SLOT} , {_SLOT} ,"
    for line in core["calls"].split(" ; ")[:-1]:
        out, *operands = re.findall(_SLOT, line) or ["0"]
        if int(out) >= int(core["slots"]) or out in operands or not {*operands} <= {*slots}:
            raise _unexpected(file, line)
        args, constants = [slots[slot] for slot in operands], list(map(g.constant, _words(line)))
        if re.fullmatch(rf"set \( {_SLOT} , 64 , {_WORD} \)", line):
            slots[out] = constants[0]
        elif call := re.fullmatch(rf"op_shift {two} (- )?([1-5]?\d|6[0-3]) \)", line):
            slots[out] = g.make(">>" if call[3] else "<<", *args, value=int(call[4]))
        elif re.fullmatch(rf"op_pick {two} \( const uint64_t \[ \] \) {_WORDS} , m \)", line):
            if len(constants) != 4:
                raise _unexpected(file, line)
            slots[out] = g.make("pick4", *args, *constants)
        elif call := re.fullmatch(rf"op_({'|'.join(_BINARY)}) {two} {_SLOT} , m \)", line):
            slots[out] = g.make(_BINARY[call[1]], *args)
        else:
            raise _unexpected(file, line)
    return slots.get(core["result"]), slots.get(core["quotient"])


def _unexpected(file: str, text: str) -> Mismatch:
    line = text.partition("\n")[0]
    return Mismatch(f"{file}: `{line[:60]}` does not begin anything that galactics emits")
