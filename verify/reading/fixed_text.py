"""What is compared with the installed templates, because it has no meaning to prove.

That is the header, the preprocessor's conditions, and the few functions that loop for as long as
their caller asks or that exist only for their side effects.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from galactics.verify.reading.clang import clang
from galactics.verify.reading.refusals import Mismatch, Unsupported
from galactics.verify.reading.tokens import END, Token, functions, renaming, tokens, words

# The code is read once for each way that these can go, so anything may stand under them.
_PLATFORM = re.compile(
    r"# (if defined \( (__GNUC__ \)|__x86_64__ .*)|ifdef \w+_AVX2|else|endif) \n"
)
_COMPILER_SPECIFIC = re.compile(r'_[A-Z_]\w*|GALACTICS_\w+|".*|##')
_PROBE = "-DGALACTICS_DECLASSIFY(address, size)=GALACTICS_DECLASSIFY(address, size)"
NOT_OURS = "is not the text that galactics emits"


def check_outline(name: str, theirs: Mapping[str, str], ours: Mapping[str, str]) -> None:
    """Refuse whatever could make another compiler see other code than the reader does."""
    header, source = f"{name}.h", f"{name}.c"
    mine, found = (words(tokens(header, side[header])) for side in (ours, theirs))
    if renaming(mine, found, lambda word: _is_public(name, word)) is None:
        raise Mismatch(f"{header} {NOT_OURS}")
    known = [words(item) for item in _items(tokens(source, ours[source]))]
    allowed = {word for item in known if _is_code(item) for word in item}
    for item in _items(tokens(source, theirs[source])):
        if not _is_code(words(item)):
            if words(item) not in known:
                raise Mismatch(f"{source}:{item[0].line}: this directive {NOT_OURS}")
            continue
        for word, line in item:
            if _COMPILER_SPECIFIC.fullmatch(word) and word not in allowed:
                raise Unsupported(f"{source}:{line}: what {word} means depends on the compiler")


def _is_public(name: str, word: str) -> bool:
    return word.upper().startswith((f"{name.upper()}_", "GALACTICS_")) or word == name


def _is_code(item: list[str]) -> bool:
    return item[0] != "#" or item[1] == "define"


def _items(found: Sequence[Token]) -> Iterator[list[Token]]:
    """Directives, and the code between them. Any other condition comes with all that it guards."""
    item, guarded = list[Token](), False
    for token in found:
        if token.text == "#" and item and not guarded:
            yield item
            item = []
        item.append(token)
        if token.text == END:
            guarded = item[1].text.startswith("if") and item[-2].text != "endif"
            guarded = guarded and not _PLATFORM.fullmatch(" ".join(words(item)))
            if not guarded:
                yield item
                item = []
    yield from filter(None, [item])


class Preprocessed:
    """One platform's view of a source. Its vector intrinsics stay as they are written."""

    def __init__(self, folder: Path, name: str, flags: Sequence[str]) -> None:
        (folder / "stubs").mkdir(exist_ok=True)
        (folder / "stubs/immintrin.h").touch()
        text = clang([*flags, "-E", "-P", "-dD", "-Istubs", _PROBE, f"{name}.c"], folder)
        self.macros = dict(re.findall(rf"^#define {name.upper()}_(\w+) (.*)", text, re.MULTILINE))
        code = re.sub("^#(define|undef).*", "", text, flags=re.MULTILINE)
        self.words = words(tokens(f"{name}.c", code))
        self.functions = functions(self.words)
