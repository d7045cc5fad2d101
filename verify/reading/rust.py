"""The outline of an emitted Rust module. Its functions are read from rustc's IR, as C is.

That IR is for one platform, so the text may have nothing that would make it mean more on another,
and nothing that could change the loops which are compared with the installed text.
"""

import re
from collections.abc import Iterator, Sequence

from galactics.verify.reading.refusals import Mismatch, Unsupported
from galactics.verify.reading.tokens import NOT_OURS, Token, departures, words

_TOKEN = re.compile(r"//.*|/\*|\w+|<<=?|>>=?|->|=>|::|\.\.=?|&&|\|\||[-+*/%&|^<>=!]=|\S")
# What a function of one's own may have of attributes, macros, paths, casts and pointer-sized
# integers. A cast to `usize` is of a value below 64.
_HARMLESS = re.compile(
    r"# \[ (inline( \( (always|never) \))?|must_use|cold|allow \( [\w :,]* \)) \]|& mut impl FnMut"
    r"|(& (63|1) \)|(>> 63|& W \( 63 \)) \) \. 0|(?<= (<<|>>) )\w+ \. 0) as usize [)},;]"
    r"|as [ui](8|16|32|64|128)\b|(: |, |-> )usize(?! ::)"
    r"|:: ((from|from_le_bytes|default|MAX|MIN)\b|<)"
    r"|\. (\d+|len|iter(_mut)?|map|sum|fold|zip|enumerate|windows|step_by|chunks_exact(_mut)?"
    r"|copy_from_slice|fill|into|wrapping_\w+|rotate_\w+)\b"
)
_DOUBTFUL = re.compile(
    r" (\w+ ! [(\[{]|[#\"'.]|/\*|::|as|\w*[ui]size|impl|trait|use|mod|unsafe|extern|size_of\w*) "
)
_WIDTH_SHOWS = r"(Not\(|Shl|[^(\n]*(wrapping_|rotate_|Wrapping|ops::| as (Not|Shl)))"
_KINDS = ("fn", "const", "static", "struct", "type")


def rust_tokens(file: str, text: str) -> list[Token]:
    """Less the commas that rustfmt puts at the end of a list. Only a line feed ends a comment."""
    found = [
        Token(word, number, file)
        for number, line in enumerate(text.split("\n"), 1)
        for word in _TOKEN.findall(line)
        if not word.startswith("//")
    ]
    closes = [token.text in ")]}" for token in found[1:]] + [False]
    return [
        token for token, last in zip(found, closes, strict=True) if token.text != "," or not last
    ]


def rust_items(found: Sequence[Token]) -> dict[str, list[Token]]:
    """The items of a module by their names. One that has no name stands under its whole text."""
    items: dict[str, list[Token]] = {}
    for item in _split(found):
        text = words(item)
        at = next((k for k, word in enumerate(text[:-1]) if word in (*_KINDS, "use", "impl")), 0)
        name = text[at + 1] if text[at] in _KINDS and text[:2] != ["#", "!"] else " ".join(text)
        if items.setdefault(name, item) is not item:
            raise Mismatch(f"{item[0].place}: a second {name} {NOT_OURS}")
    return items


def _split(found: Sequence[Token]) -> Iterator[list[Token]]:
    start = depth = 0
    for k, token in enumerate(found):
        depth += (token.text in "([{") - (token.text in ")]}")
        if k + 1 == len(found) or (not depth and token.text in "};"):
            yield list(found[start : k + 1])
            start = k + 1


def check_module(
    theirs: dict[str, list[Token]], ours: dict[str, list[Token]], proved: Sequence[str]
) -> None:
    """A public item must be the installed one, and so must all that it mentions. Only what is
    `proved`, and whatever private functions and constants that uses, may be written otherwise."""
    fixed = [name for name, item in ours.items() if not _is_private(item)]
    for name in fixed:
        if name not in theirs:
            raise Mismatch(f"{ours[name][0].file} does not have `{name[:60]}`")
        mine, found = (
            _head(side[name]) if name in proved else words(side[name]) for side in (ours, theirs)
        )
        if mine != found:
            place = next(iter(departures(ours[name], theirs[name])), theirs[name][0].place)
            raise Mismatch(f"{place}: this {NOT_OURS}")
        fixed += sorted({*mine} & ours.keys() - {*fixed, *proved})
    # A new item with a name that the fixed ones use would take the place of what they mean by it.
    taken = {word for name in fixed if name not in proved for word in words(ours[name])}
    for name, item in theirs.items():
        if name not in fixed and (not _is_private(item) or name in taken - ours.keys()):
            raise Mismatch(f"{item[0].place}: this item {NOT_OURS}")
        if name not in fixed or name in proved:
            _check_vocabulary(item)


def check_sizes(mir: str, theirs: dict[str, list[Token]], ours: dict[str, list[Token]]) -> None:
    """A `usize` may be inferred, and so stand nowhere in the text. rustc's MIR shows every type."""
    for body in mir.split("\n}\n"):
        named = re.search(r"(?m)^(?:fn|const|static) (\w+)|^(\w+)::", body)
        item = theirs.get(name := (named[1] or named[2]) if named else "", [])
        sizes = re.findall(r"(_\d+): (?:usize|(?:\w+::)*Wrapping<usize>)[;,)]", body)
        if words(item) != words(ours.get(name, [])) and any(
            re.search(rf"\b{local} = {_WIDTH_SHOWS}", body) for local in sizes
        ):
            cause = "arithmetic on usize, which may differ between platforms"
            raise Unsupported(cause).at(item[0].place)


def _is_private(item: Sequence[Token]) -> bool:
    return _head(item)[:1] in (["fn"], ["const"], ["static"])


def _head(item: Sequence[Token]) -> list[str]:
    """Its words before its body, less its attributes."""
    text = re.sub(r"# \[ .*? \] ", "", " ".join(words(item)))
    return re.split(r" [{=] ", text, maxsplit=1)[0].split()


def _check_vocabulary(item: Sequence[Token]) -> None:
    text = f" {' '.join(words(item))} "
    rest = _HARMLESS.sub(lambda found: re.sub(r"\S", "_", found[0]), text)
    if found := _DOUBTFUL.search(rest):
        token = item[text.count(" ", 0, found.start())]
        shown = text[found.start() : found.end() + 16].strip()
        raise Unsupported(f"`{shown}`, which may differ between platforms").at(token.place)
