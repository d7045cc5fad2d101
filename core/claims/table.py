"""A claim about a sampler's table, in any of the layouts that schemes publish."""

import re
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from galactics.core.claims.function import SourceCode
from galactics.core.distributions.gaussians import MAX_CENTRE, Distribution, Divergence
from galactics.core.distributions.tables import ScannedTable
from galactics.core.errors import BadInput
from galactics.core.numbers.numeric import whole
from galactics.core.storage.schema import FORMAT, Format, Integer, Keyword, Model, Text

MAX_ROWS = 1 << 16
MAX_NUMBERS = 1 << 19  # counting each limb
MAX_WIDTH = 1024
_LISTS = ("tails", "cumulative", "weights")
# A comment that is not closed runs to the end, so that the text is searched for its end only once.
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|//[^\n]*|\#[^\n]*", re.DOTALL)
_MARK = re.compile(rf"{_COMMENT.pattern}|[\[{{]|[\]}}][ \t]*;?", re.DOTALL)
_PLAIN = re.compile(r"(0|[1-9]\d{0,400}|0x[\da-f]{1,400})u?l{0,2}", re.IGNORECASE | re.ASCII)
# TOML's own braces open with a key. No initialiser in C does, since its designators have a dot.
_INLINE_TABLE = r"""\{(?:\s|\#[^\n]*+)*+["']?[A-Za-z_][-\w."' ]*+[ \t]*+="""
_START = re.compile(
    rf"^[ \t]*(?:table\.)?(?:{'|'.join(_LISTS)})[ \t]*=[ \t]*(?!{_INLINE_TABLE})(?=[\[{{])",
    re.MULTILINE,
)


def with_lists_quoted(text: str) -> str:
    """A table that was pasted from C is no TOML. As a string it is, and `_entries` reads that."""
    pieces, done = [], 0
    while start := _START.search(text, done):
        end = _end_of_list(text, start.end())
        inside = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text[start.end() : end])
        pieces += [text[done : start.end()], f"'''{inside} '''"]
        done = end
    return "".join(pieces) + text[done:]


def _end_of_list(text: str, start: int) -> int:
    depth = 0
    for mark in _MARK.finditer(text, start):
        if mark[0][0] in "[{":
            depth += 1
        elif mark[0][0] in "]}":
            depth -= 1
        if not depth:
            return mark.end()
    line = text.count("\n", 0, start) + 1
    raise BadInput(f"the list that opens on line {line} is not closed")


def _entries(value: Any) -> Any:
    """Numbers, or lists of them, from TOML's own list or from the text of a C initialiser."""
    if isinstance(value, str):
        text = _COMMENT.sub(_blank, value).rpartition("=")[2].strip().rstrip(";")
        stack: list[list[Any]] = [[]]
        for part in filter(None, map(str.strip, re.split(r"([\[\]{},])", text))):
            if part in "[{":
                stack.append([])
            elif part in "]}" and len(stack) > 1:
                inner = stack.pop()
                stack[-1].append(inner)
            elif part != ",":
                stack[-1].append(part.strip("\"'"))
        if len(stack) > 1:
            raise ValueError("a bracket is not closed")
        (top,) = stack
        value = top[0] if len(top) == 1 and isinstance(top[0], list) else top
    if not isinstance(value, list):
        raise ValueError("it must be a list in square brackets")
    if sum(len(x) if isinstance(x, list) else 1 for x in value) > MAX_NUMBERS:
        raise ValueError(f"it has more than the limit of {MAX_NUMBERS} numbers")
    return tuple(tuple(map(_number, x)) if isinstance(x, list) else _number(x) for x in value)


def _blank(comment: re.Match[str]) -> str:
    if comment[0].startswith("/*") and not comment[0][2:].endswith("*/"):
        raise ValueError("a comment is not closed")
    return " "


def _number(value: object) -> int:
    if isinstance(value, list | dict):
        raise ValueError("it is nested too deep: an entry is a number, or a list of limbs")
    text = re.sub(r"^U?INT\d+_C|^\(u?int\d+_t\)", "", str(value))
    text = re.sub(r"(?<=[\da-fA-F])'(?=[\da-fA-F])", "", text)
    try:
        plain = _PLAIN.fullmatch(text)
        number = int(plain[1], 0) if plain else whole(text, "an entry")
    except BadInput as error:  # as a ValueError, it is given its key
        raise ValueError(str(error)) from None
    if abs(number) > 1 << MAX_WIDTH:
        raise ValueError(f"an entry is wider than the limit of {MAX_WIDTH} bits")
    return number


def _entries_or_source(value: Any) -> Any:
    if not isinstance(value, dict):
        return _entries(value)
    try:
        return SourceCode.of(value)
    except BadInput as error:  # as a ValueError, it is given its key
        raise ValueError(str(error)) from None


Rows = tuple[int | tuple[int, ...], ...]
Entries = Annotated[Rows | SourceCode, BeforeValidator(_entries_or_source)]


class TableLayout(Model):
    bits: Integer
    tails: Entries | None = None
    cumulative: Entries | None = None
    weights: Entries | None = None
    first: Integer = 0
    signed: bool = False
    inclusive: bool = False
    limb_bits: Integer | None = None

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        given = [key for key in _LISTS if getattr(self, key) is not None]
        if len(given) != 1:
            has = f", but it has {' and '.join(given)}" * bool(given)
            raise BadInput(f"the table must have exactly one of tails, cumulative and weights{has}")
        if not all(
            1 <= bits <= MAX_WIDTH
            for bits in (self.bits, 1 if self.limb_bits is None else self.limb_bits)
        ):
            raise BadInput(f"the table's bits and limb_bits must be from 1 to {MAX_WIDTH}")
        if self.inclusive and self.cumulative is None:
            raise BadInput("inclusive is for a cumulative table")
        if abs(self.first) > 2 * MAX_CENTRE:
            raise BadInput("first must be from -2^31 to 2^31")
        if self.source is None:
            _ = self.table
        return self

    @property
    def key(self) -> str:
        """The name of the one list that is given."""
        return next(key for key in _LISTS if getattr(self, key) is not None)

    @property
    def source(self) -> SourceCode | None:
        """Where the list is, if it has yet to be read. There is no `table` until then."""
        given = getattr(self, self.key)
        return given if isinstance(given, SourceCode) else None

    def with_rows(self, rows: Rows) -> Self:
        """The same layout, with the list that was read from its source."""
        layout = self.model_copy(update={self.key: rows})
        _ = layout.table
        return layout

    @property
    def table(self) -> ScannedTable:
        key = self.key
        entries, whole_ = self.entries, 1 << self.bits
        if len(entries) > MAX_ROWS:
            raise BadInput(f"the table has more than the limit of {MAX_ROWS} rows")
        for k, entry in enumerate(entries):
            if not 0 <= entry < whole_ + (key != "tails" and not self.inclusive):
                raise BadInput(f"entry {k} of {key}, {entry}, does not fit {self.bits} bits")
        if key == "weights":
            if sum(entries) != whole_:
                raise BadInput(
                    f"the weights add up to {sum(entries)}, and not to 2^{self.bits} = {whole_}"
                )
            return ScannedTable.of_weights(self.bits, entries, self.first, self.signed)
        while key == "cumulative" and any(entries) and not entries[-1]:  # padding
            entries.pop()
        for k, (a, b) in enumerate(pairwise(entries), 1):
            if b > a if key == "tails" else b < a:
                way = "rise" if key == "tails" else "fall"
                raise BadInput(
                    f"{key} must not {way}, but entry {k} is out of order, counting from 0"
                )
        tails = entries if key == "tails" else [whole_ - c - self.inclusive for c in entries]
        return ScannedTable(self.bits, tuple(tails), self.first, self.signed)

    @property
    def entries(self) -> list[int]:
        """A flat list of limbs is cut into entries of as many limbs as the width needs."""
        key = self.key
        entries, width = getattr(self, key), self.limb_bits
        nested = any(isinstance(entry, tuple) for entry in entries)
        if width is None:
            if nested:
                raise BadInput(f"the entries of {key} are lists, so the table needs limb_bits")
            return list(entries)
        count = -(-self.bits // width)
        if not nested:
            if len(entries) % count:
                raise BadInput(f"{key} has {len(entries)} limbs, and each entry needs {count}")
            entries = [entries[k : k + count] for k in range(0, len(entries), count)]
        joined = []
        for k, entry in enumerate(entries):
            limbs = entry if isinstance(entry, tuple) else None
            if limbs and (min(limbs) < 0 or max(limbs) >> width):
                raise BadInput(f"a limb of entry {k} of {key} does not fit {width} bits")
            if limbs is not None and len(limbs) < count and any(limbs):
                raise BadInput(f"entry {k} of {key} has {len(limbs)} limbs, and needs {count}")
            joined.append(
                entry
                if limbs is None
                else sum(limb << width * i for i, limb in enumerate(reversed(limbs)))
            )
        return joined


class TableClaim(Model):
    format: Format = FORMAT
    sigma: Text
    distribution: Annotated[Distribution, Keyword] = "discrete"
    center: Text = "0"
    error: Annotated[Divergence, Keyword] = "renyi"
    order: Text | None = None
    bits: Text
    security: Integer | None = None
    queries: Integer | None = None
    table: TableLayout

    @model_validator(mode="after")
    def _whole_budget(self) -> Self:
        if (self.security is None) != (self.queries is None):
            raise BadInput("give both security and queries, or neither")
        return self
