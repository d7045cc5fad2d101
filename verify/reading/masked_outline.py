"""Masked C, as fixed text around one block of parameters. Every token must be accounted for."""

import re
from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from galactics.core.programs.program import Graph, Operation
from galactics.core.programs.semantics import HELPERS
from galactics.core.storage.scratch import scratch_folder, write
from galactics.templates import render
from galactics.verify.reading.llvm import Module, Type
from galactics.verify.reading.pointers import moved
from galactics.verify.reading.reader import Reader
from galactics.verify.reading.refusals import Mismatch, Unsupported
from galactics.verify.reading.released import MASKED, MASKED_SCANS, MASKED_WITH_SERIES, WITHDRAWN
from galactics.verify.reading.syntax import Syntax
from galactics.verify.reading.tokens import NOT_OURS, Token, departures, fingerprint, tokens, words
from galactics.verify.reading.units import Unit

# These patterns are matched against tokens that are joined by single spaces.
_NUMBER = r"0|[1-9]\d{0,18}"
_WORD = r"UINT64_C \( 0x([\da-f]{16}) \)"
_WORDS = rf"\{{ {_WORD}(?: , {_WORD})*(?: ,)? \}}"
_SLOT = r"v \[ (0|[1-9]\d?) \]"
_ALL = r"sizeof v \[ 0 \] \) ; "
_CALL = (
    rf"set \( {_SLOT} , 64 , {_WORD}|op_\w+ \( {_SLOT} , {_SLOT} , "
    rf"(?:(?:- )?\d\d?|(?:{_SLOT}|\( const uint64_t \[ \] \) {_WORDS}) , m)"
)
_MACROS = (
    "OFFSET_BITS|TAIL_LOW_BITS|ROWS|ROW_BITS|FACTORS|FACTOR_BITS|QUOTIENT_BITS"
    "|(?:EXP|COSH)_(?:LIMIT|QUOTIENT|NEAR_BITS|NEAR_SHIFT)|DIRECT_(?:TERMS|INPUT_BITS|POINT|WIDTH)"
)
_ITEM = re.compile(
    rf"# define (?P<macro>{_MACROS}) (?P<value>{_NUMBER}) \n "
    r"|static const uint64_t (?P<table>tails \[ ROWS \] \[ 2 \]|factors \[ FACTORS \]"
    r"|(?:exp|cosh)_near \[ \]|direct \[ DIRECT_TERMS \] \[ DIRECT_WIDTH / 64 \]) = \{ "
    rf"(?P<rows>(?:{_WORD} , )+|(?:{_WORDS} , )+)\}} ; "
    # A core is a list of calls on its own slots. What those come to is for the reader to say.
    r"|static void masked_(?P<core>exp|cosh)_core \( bit \* result , bit \* quotient , "
    r"const bit \* x , masker \* m \) \{ bit v \[ \d\d? \] \[ 64 \] ; "
    rf"memcpy \( {_SLOT} , x , {_ALL}(?:(?:{_CALL}) \) ; )*"
    rf"memcpy \( result , {_SLOT} , {_ALL}memcpy \( quotient , {_SLOT} , {_ALL}"
    r"wipe \( v , sizeof v \) ; \} ",
    re.ASCII,
)
_WORD_TYPE = Type("int", 8, 8, 64)
_FIRST = "# define OFFSET_BITS "
_BEGIN, _END = "/* The parameters begin. */", "/* The parameters end. */"


@dataclass
class Parameters:
    """`cores` has the text of each core."""

    macros: dict[str, int] = field(default_factory=dict)
    tables: dict[str, list[list[int]]] = field(default_factory=dict)
    cores: dict[str, str] = field(default_factory=dict)


def masked_cores(found: Parameters, graph: Graph) -> dict[str, tuple[Operation, ...]]:
    """The result and the quotient of each core, as operations on the graph's first input."""
    helpers, syntax, results = [*HELPERS[2], "pick4"], Syntax(), {}
    text = render("check/masked_core.c.j2", helpers=HELPERS[2], cores=found.cores)
    with scratch_folder() as folder:
        unit = Unit.for_user("c", [str(write(folder, {"core.c": text}) / "core.c")], folder)
    reader = Reader(Module(unit.translated(syntax)), syntax, graph, lambda _: True)
    reader.summary = lambda name, args: name[1:] in helpers and graph.make(name[1:], *args)
    for label in found.cores:
        out = reader.memory.allocate(16)
        reader.call(f"@core_{label}", [out, graph.input(0)])
        results[label] = tuple(reader.memory.load(moved(out, at), _WORD_TYPE) for at in (0, 8))
    return {} if reader.hazards else results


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
    mark = _mark(name, words(theirs[header]), words(theirs[source]), before)
    # The oldest text has no series near zero, so it may not take credit for one.
    has_series = any("_NEAR_" in key for key in found.macros)
    if (MASKED_WITH_SERIES if has_series else MASKED | MASKED_WITH_SERIES).get(mark) != order:
        raise _unknown(ours, theirs, mark)
    return found


def check_masked_scan(
    name: str, order: int, files: Mapping[str, str], installed: Mapping[str, str]
) -> None:
    """`installed` has the two files as they are written today, for the table that was proved."""
    header, source = f"{name}_masked.h", f"{name}_masked.c"
    theirs = {file: tokens(file, files[file]) for file in (header, source)}
    table = words(tokens(source, installed[source].partition(_BEGIN)[2].partition(_END)[0]))
    before, found, after = "\0".join(words(theirs[source])).partition("\0".join(["", *table, ""]))
    head, tail = before.split("\0"), after.split("\0")
    mark = _mark(name, words(theirs[header]), head + tail, len(head))
    if not found or MASKED_SCANS.get(mark) != order:
        raise _unknown({file: tokens(file, installed[file]) for file in theirs}, theirs, mark)


def _unknown(
    ours: Mapping[str, list[Token]], theirs: Mapping[str, list[Token]], mark: str
) -> Exception:
    """The installed text only shows where a change is. It could itself have been changed."""
    for place in (place for file in theirs for place in departures(ours[file], theirs[file])):
        return Mismatch(f"{place}: this {NOT_OURS}")
    return Unsupported(f"the masked text with the fingerprint {mark} is none that was released")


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
            found.cores[item["core"]] = item[0]
    return found, position


def _words(text: str) -> list[int]:
    return [int(word, 16) for word in re.findall(_WORD, text)]


def _unexpected(file: str, text: str) -> Mismatch:
    line = text.partition("\n")[0]
    return Mismatch(f"{file}: `{line[:60]}` does not begin anything that galactics emits")
