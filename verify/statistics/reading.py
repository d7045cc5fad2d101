"""Integers from a user's file, in the order in which they were drawn."""

import io
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from galactics.core.errors import BadInput

MAX_BYTES = 256 << 20
MAX_SAMPLES = 1 << 24
MAX_DIGITS = 4000
WORD_LIMIT = 1 << 62

Integers = NDArray[Any]
"""Of int64 if every magnitude is below `WORD_LIMIT`, and otherwise of Python's integers."""

_CHUNK = 1 << 20
_LINES_TO_JUDGE = 1000
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|//[^\n]*|#[^\n]*", re.DOTALL)
# What stands before the numbers: `int16_t noise[8] = {`, `array([`, or the name of one column.
_PREAMBLE = re.compile(
    r"""\s*+(?: [A-Za-z_][^=\n]{0,200}=(?=\s*(?:[\[{(]|(?:\w+\.)?array\()) )?
        \s*+(?: (?:\w+\.)?array(?=\()
              | "?(?!(?i:nan|inf|[a-f][0-9a-f]++)\b)[A-Za-z_][\w ]{0,200}+"?[,;\t]*+(?=\n) )?""",
    re.VERBOSE,
)
_CELL_ERROR = re.compile(r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)")
_ACCOUNTING = re.compile(r'"?\(\d+\)"?[,;]?')
_DTYPE = re.compile(r"dtype=\w+\)")
_PLAIN = str.maketrans(dict.fromkeys(",;[]{}()\"'", " ") | {"\N{MINUS SIGN}": "-"})
_SPACE = re.compile(r"\s")
_HEXADECIMAL = re.compile(r"[-+]?0x[0-9a-f]+", re.IGNORECASE)
_DECIMAL = re.compile(r"[-+]?\d+(\.\d*)?(?P<exponent>e[-+]?\d{1,3})?", re.IGNORECASE)
_GROUPED = re.compile(r'"?[-+]?(\d{1,3}([, \N{NO-BREAK SPACE}\u202f\']\d{3})*|\d+,00?)"?')


def integers_of(content: bytes) -> Integers:
    """The first bytes tell .npy from text, whatever the file is called."""
    is_npy = content.startswith(npy.MAGIC_PREFIX)
    values = _from_npy(content) if is_npy else _from_text(content)
    if not values.size:
        raise BadInput("it has no samples")
    if max(-int(values.min()), int(values.max())) < WORD_LIMIT:
        return values.astype(np.int64)
    return np.array([int(value) for value in values.tolist()], dtype=object)


def _check_count(count: int) -> None:
    if count > MAX_SAMPLES:
        raise BadInput(f"it has more than the limit of {MAX_SAMPLES:,} samples")


def _from_npy(content: bytes) -> NDArray[Any]:
    """The header is checked before anything is allocated, and nothing is ever unpickled."""
    stream = io.BytesIO(content)
    try:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, by_columns, dtype = read_header(stream)
    except (ValueError, TypeError, SyntaxError, TokenError, RecursionError):
        raise BadInput("its .npy header is damaged") from None
    if dtype.hasobject:
        raise BadInput("it holds pickled objects, which are not read; save wide integers as text")
    if dtype.kind not in "iuf":
        raise BadInput(f"its entries are of type {dtype}, and must be integers")
    if min(shape, default=0) < 0:
        raise BadInput("its .npy header is damaged")
    count, size = math.prod(shape), len(content) - stream.tell()
    _check_count(count)
    if size != count * dtype.itemsize:
        raise BadInput(
            f"its header promises {count * dtype.itemsize:,} bytes of samples, and {size:,} follow"
        )
    values = np.frombuffer(content, dtype, count, stream.tell())
    if by_columns and count:
        values = values.reshape(shape, order="F").ravel()
    if dtype.kind == "f":
        broken = np.flatnonzero(~np.isfinite(values) | (values != np.floor(values)))
        if broken.size:
            raise BadInput(f"entry {broken[0]}, {values[broken[0]]}, is not an integer")
        if count and int(np.abs(values).max()) >= 10**MAX_DIGITS:
            raise BadInput(f"an entry is longer than the limit of {MAX_DIGITS} digits")
    return values


def _from_text(content: bytes) -> NDArray[Any]:
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise BadInput("it is neither .npy nor UTF-8 text; save it as one of those") from None
    text = _DTYPE.sub(" ", _COMMENT.sub(_blank, text))
    if preamble := _PREAMBLE.match(text):
        text = "\n" * preamble[0].count("\n") + text[preamble.end() :]
    _refuse_ambiguous(text)
    values: list[int] = []
    for first_line, chunk in _chunks(text.translate(_PLAIN)):
        values += _integers(chunk, first_line)
        _check_count(len(values))
    return np.array(values, dtype=object)


def _blank(comment: re.Match[str]) -> str:
    """Its line breaks stay, so that an error names the right line."""
    is_open = comment[0].startswith("/*") and not comment[0][2:].endswith("*/")
    if is_open or _CELL_ERROR.match(comment[0]):
        line = comment.string.count("\n", 0, comment.start()) + 1
        if is_open:
            raise BadInput(f"the comment that opens on line {line} is not closed")
        raise BadInput(f"line {line}: {comment[0][:40]!r} is a spreadsheet's error, not a sample")
    return " " + "\n" * comment[0].count("\n")


def _refuse_ambiguous(text: str) -> None:
    """Some of a spreadsheet's layouts read as a list of integers, and as the wrong one."""
    numbered = enumerate(text[:_CHUNK].split("\n"), 1)
    filled = ((number, line.strip()) for number, line in numbered if line.strip())
    lines = list(islice(filled, _LINES_TO_JUDGE))
    for number, line in lines:
        if _ACCOUNTING.fullmatch(line):
            raise BadInput(f"line {number}: {line[:40]!r} may be negative; write a sign instead")
    rows = [line[:200].translate(_PLAIN).split() for _, line in lines]
    split = [each for each, row in zip(lines, rows, strict=True) if len(row) > 1]
    if split and len(lines) > 1 and all(_GROUPED.fullmatch(line) for _, line in lines):
        raise BadInput(
            f"line {split[0][0]}: {split[0][1][:40]!r} may be one number or several; write "
            "numbers in plain digits, with a comma and a space between them"
        )
    # The first row may be a header, and the last may have been cut short.
    labels = [row[0] if len(row) > 1 else "" for row in rows[1:-1]]
    for first in (0, 1, 2):
        if len(labels) >= 6 and labels == [str(first + k) for k in range(len(labels))]:
            raise BadInput(
                f"line {lines[1][0]}: the first column counts the rows; save the samples without it"
            )


def _chunks(text: str) -> Iterator[tuple[int, str]]:
    """Pieces that end between numbers, each with the number of its first line."""
    start, line = 0, 1
    while start < len(text):
        space = _SPACE.search(text, start + _CHUNK)
        end = space.end() if space else len(text)
        yield line, text[start:end]
        line += text.count("\n", start, end)
        start = end


def _integers(chunk: str, first_line: int) -> list[int]:
    words = chunk.split()
    if max(map(len, words), default=0) <= MAX_DIGITS:
        try:
            return list(map(int, words))
        except ValueError:
            pass  # Another notation or a mistake: the slower way below tells which.
    known: dict[str, int] = {}
    for number, line in enumerate(chunk.split("\n"), first_line):
        for word in line.split():
            if word not in known:
                known[word] = _integer(word, number)
    return [known[word] for word in words]


def _integer(word: str, line: int) -> int:
    place = f"line {line}: {word[:40]!r}"
    if len(word) > MAX_DIGITS:
        raise BadInput(f"{place} is longer than the limit of {MAX_DIGITS} digits")
    if _HEXADECIMAL.fullmatch(word):
        return int(word, 16)
    if word == "...":
        raise BadInput(f"{place} stands for samples that were left out when the list was printed")
    form = _DECIMAL.fullmatch(word)
    if not form or (value := Decimal(word)) != value.to_integral_value():
        raise BadInput(f"{place} is not an integer")
    # numpy.savetxt writes this form through a double, and a spreadsheet cuts it to six digits.
    # The low bits that are lost would be blamed on the sampler.
    has_every_digit = int(value.as_tuple().exponent) <= 0
    if form["exponent"] and not (has_every_digit and abs(value) <= 2**53):
        raise BadInput(f"{place} may have lost its last digits; save the samples as integers")
    return int(value)
