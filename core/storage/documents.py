"""Parsing TOML and JSON, after a scan that refuses what the parsers would choke on."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from galactics.core.errors import BadInput
from galactics.core.numbers.expression import MAX_LITERAL_LENGTH
from galactics.core.storage.files import read_text

MAX_NESTING = 32

# A string that is not closed runs to the end of its line or of the text, and no quantifier gives
# anything back, so that every character is looked at once.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]|\\.|"(?!""))*+"{0,5}'
    r"|'''(?:[^']|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+",
    re.DOTALL,
)
_BRACKET = re.compile(r"[\[\]{}]")
_KEY_OR_VALUE = re.compile(r"[-+.\w \t]++")
_LONG_WORD = re.compile(rf"\b\w{{{MAX_LITERAL_LENGTH + 1}}}")
_LOOKS_LIKE_C = re.compile(r"=\s*\{[^=]*$|\b\d[\da-fx]*(U?LL?|U)\b|;\s*$", re.IGNORECASE)


def parse_toml(text: str, origin: object) -> dict[str, Any]:
    """Floats stay text, so that 3.2 is 16/5 and not the nearest double."""
    _check_shape(text, origin)
    try:
        return tomllib.loads(text, parse_float=str)
    except ValueError as error:
        found = re.search(r"\(at line (\d+), column \d+\)$", str(error))
        line = text.split("\n")[int(found[1]) - 1][:80] if found else ""
        hint = ""
        if _LOOKS_LIKE_C.search(line):
            hint = (
                " This looks like C. Write a list in square brackets, with no semicolon, and put"
                ' quotes around numbers that have a suffix: ["0x10ULL", "3"].'
            )
        elif "=" in line:
            hint = " Expressions such as 2^64 need straight quotes."
        raise BadInput(f"{origin} is not valid TOML: {error}: {line!a}.{hint}") from None


def read_json(path: Path) -> Any:
    text = read_text(path)
    _check_shape(text, path)
    try:
        return json.loads(text)
    except ValueError as error:
        raise BadInput(f"{path} is not valid JSON: {error}") from None


def _check_shape(text: str, origin: object) -> None:
    """Both parsers recurse at each bracket, and a dotted key costs the square of its length."""
    bare = _STRING_OR_COMMENT.sub("_", text)
    depth = 0
    for bracket in _BRACKET.findall(bare):
        depth += 1 if bracket in "[{" else -1
        if depth > MAX_NESTING:
            raise BadInput(f"{origin} has brackets that are nested more than {MAX_NESTING} deep")
    if any(part.count(".") > MAX_NESTING for part in _KEY_OR_VALUE.findall(bare)):
        raise BadInput(f"{origin} has a key that is nested more than {MAX_NESTING} deep")
    if _LONG_WORD.search(bare):
        raise BadInput(f"{origin} has a number or key of over {MAX_LITERAL_LENGTH} characters")
