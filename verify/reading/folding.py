"""Constants that gcc and clang work out differently.

The instructions show only the number that clang came to, and no trace of the code that it then
dropped. So no input would be chosen to tell the two builds apart, and the text itself is refused.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.tokens import Token

WARNINGS = (
    *("-Werror=integer-overflow", "-Werror=division-by-zero", "-Werror=initializer-overrides"),
    *(f"-Werror=shift-{each}" for each in ("count-overflow", "count-negative", "overflow")),
)
"""For undefined behaviour in a constant, and for two initialisers of one member."""
_NEVER = ("_Atomic", "__alignof", "__alignof__", "__PRETTY_FUNCTION__")
# In gcc a bit-field has a type of its own width, and in clang that with which it was declared.
_ASK_FOR_A_TYPE = ("sizeof", "_Generic", "typeof", "__typeof", "__typeof__", "__auto_type", "auto")
_ALIGN = ("aligned", "__aligned__", "_Alignas", "alignas")


def check_folding(code: Sequence[Token], bit_fields: Collection[str]) -> None:
    """`bit_fields` are the names of those that the code declares."""
    words, at = [token.text for token in code], 0
    while at < len(words):
        word, cause = words[at], ""
        if word == "__assert_fail":  # whose arguments are only a message
            at += 2 + len([*_rest(words, at + 2)])
        elif word in _NEVER or (bit_fields and word in _ALIGN):
            cause = word + " beside bit-fields" * (word in _ALIGN)
        elif word in ("_Alignof", "alignof") and {"(", "void"} & {*_rest(words, at + 2)}:
            cause = "the alignment of what is no plain type"
        elif bit_fields and word in _ASK_FOR_A_TYPE:
            rest = [*_rest(words, at + 1)]
            members = {b for a, b in pairwise(rest) if a in (".", "->")}
            cause = "the type of a bit-field" * (not members.isdisjoint(bit_fields))
        if cause:
            raise Unsupported(f"{cause}, on which compilers differ").at(code[at].place)
        at += 1


def _rest(words: Sequence[str], start: int) -> Iterator[str]:
    """Up to the end of the statement, or of the brackets that it starts in."""
    depth = 0
    for at in range(start, len(words)):
        depth += (words[at] in ("(", "[", "{")) - (words[at] in (")", "]", "}"))
        if depth < 0 or (not depth and words[at] == ";"):
            return
        yield words[at]
