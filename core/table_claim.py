"""A claim about a sampler's table, in any of the layouts that schemes publish."""

import re
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from galactics.core.errors import BadInput
from galactics.core.gaussians import MAX_CENTRE, Distribution, Divergence
from galactics.core.numeric import whole
from galactics.core.schema import FORMAT, Format, Integer, Keyword, Model, Text
from galactics.core.table import ScannedTable

MAX_ROWS = 1 << 16
MAX_WIDTH = 1024
_LISTS = ("tails", "cumulative", "weights")
_COMMENT = r"/\*.*?\*/|//[^\n]*|\#[^\n]*"
_START = re.compile(
    rf"^[ \t]*(?:table\.)?(?:{'|'.join(_LISTS)})[ \t]*=[ \t]*(?=[\[{{])", re.MULTILINE
)


def with_lists_quoted(text: str) -> str:
    """A table that was pasted from C is no TOML. As a string it is, and `_entries` reads that."""
    for start in reversed([found.end() for found in _START.finditer(text)]):
        depth = 0
        for mark in re.finditer(rf"{_COMMENT}|[\[{{]|[\]}}][ \t]*;?", text[start:], re.DOTALL):
            depth += (mark[0][0] in "[{") - (mark[0][0] in "]}")
            if not depth:
                inside = re.sub(
                    _COMMENT,
                    lambda m: "\n" * m[0].count("\n"),
                    text[start : start + mark.end()],
                    flags=re.DOTALL,
                )
                text = f"{text[:start]}'''{inside} '''{text[start + mark.end() :]}"
                break
    return text


def _entries(value: Any) -> Any:
    """Numbers, or lists of them, from TOML's own list or from the text of a C initialiser."""
    if isinstance(value, str):
        text = re.sub(_COMMENT, " ", value, flags=re.DOTALL).rpartition("=")[2].strip().rstrip(";")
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
    return tuple(tuple(map(_number, x)) if isinstance(x, list) else _number(x) for x in value)


def _number(value: object) -> int:
    text = re.sub(r"^U?INT\d+_C|^\(u?int\d+_t\)", "", str(value))
    text = re.sub(r"(?<=[\da-fA-F])'(?=[\da-fA-F])", "", text)
    try:
        return int(text) if re.fullmatch(r"[1-9]\d{0,400}", text) else whole(text, "an entry")
    except BadInput as error:  # as a ValueError, it is given its key
        raise ValueError(str(error)) from None


Entries = Annotated[tuple[int | tuple[int, ...], ...], BeforeValidator(_entries)]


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
        _ = self.table
        return self

    @property
    def table(self) -> ScannedTable:
        key = next(key for key in _LISTS if getattr(self, key) is not None)
        entries, whole_ = self._joined(key), 1 << self.bits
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

    def _joined(self, key: str) -> list[int]:
        """A flat list of limbs is cut into entries of as many limbs as the width needs."""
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
