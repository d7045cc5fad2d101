"""What in emitted C is compared with the installed text, because it has no meaning to prove: the
header, and the preprocessor's directives."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from galactics.verify.reading.refusals import Mismatch, Unsupported
from galactics.verify.reading.tokens import END, NOT_OURS, Token, renaming, tokens, words

_HAS_CLZ = re.escape(
    "__GNUC__ ) && ( defined ( __x86_64__ ) || defined ( __aarch64__ ) || defined ( __thumb2__ ) )"
)
# The code is read once for each way that these can go, so anything may stand under them.
_PLATFORM = re.compile(
    rf"# (if defined \( (__GNUC__ \)|__x86_64__ .*|{_HAS_CLZ})|ifdef \w+_AVX2|else|endif) \n"
)
_COMPILER_SPECIFIC = re.compile(r'_[A-Z_]\w*|GALACTICS_\w+|".*|##')
# The reader has its own list of what may follow these.
_READ = re.compile(r"__attribute__|__(always_inline|unused|noinline|const|pure|inline|volatile)__")
_AGGREGATES = ("struct", "union", "enum")
_NAMED = re.compile(r"(\* )?[A-Za-z_]|\( (\* )?[A-Za-z_]\w* [)\[]")


def check_outline(name: str, theirs: Mapping[str, str], ours: Mapping[str, str]) -> bool:
    """Refuse whatever could make another compiler see other code than the reader does. Return
    whether all the code under an `#else` is as it is installed."""
    header, source = f"{name}.h", f"{name}.c"
    mine, found = (words(tokens(header, side[header])) for side in (ours, theirs))
    if renaming(mine, found, lambda word: _is_public(name, word)) is None:
        raise Mismatch(f"{header} {NOT_OURS}")
    known = [words(item) for item in _items(tokens(source, ours[source]))]
    allowed = {word for item in known if _is_code(item) for word in item}
    items = list(_items(tokens(source, theirs[source])))
    for item in items:
        if not _is_code(words(item)):
            if words(item) not in known:
                raise Mismatch(f"{item[0].place}: this directive {NOT_OURS}")
            continue
        for token in item:
            word = token.text
            if _COMPILER_SPECIFIC.fullmatch(word) and not (
                word in allowed or _READ.fullmatch(word)
            ):
                raise Unsupported(f"what {word} means depends on the compiler").at(token.place)
    _check_layouts([token for item in items for token in item], [w for item in known for w in item])
    texts = list(map(words, items))
    return all(
        text in known and texts[k + 2][:2] == ["#", "endif"]
        for k, (before, text) in enumerate(pairwise(texts[:-1]))
        if before[:2] == ["#", "else"]
    )


def _check_layouts(found: Sequence[Token], installed: Sequence[str]) -> None:
    """One data model has several layouts of a struct, and C++ gives some expressions other sizes.
    So a type of one's own is not understood, and `sizeof` only of a name."""
    text = words(found)
    for at, word in enumerate(text):
        is_new = word in _AGGREGATES and text.count(word) > installed.count(word)
        if is_new or (word == "sizeof" and not _NAMED.match(" ".join(text[at + 1 : at + 6]))):
            cause = f"this {word} may be another size on another platform"
            raise Unsupported(cause).at(found[at].place)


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
