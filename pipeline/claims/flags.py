"""A claim's own flags for its compiler."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from galactics.core.errors import BadInput

_WITH_PATHS = ("-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-I", "-L")
_WITH_VALUES = (*_WITH_PATHS, "-D", "-U", "-l", "-C")
_RUST_WITH_VALUES = ("--cfg", "--edition")
# These name an output, another stage or another program, or hand their text on unread.
_NOT_ABOUT_THE_CODE = re.compile(
    r"-[cSE]|-[oMxXBZ].*|-W[pal],.*|-fplugin.*|-+(save-temps|wrapper|specs|dump|aux-info).*"
    r"|-f(syntax-only|dump-.*|profile.*|opt-info.*)|--(out|emit|crate-|print|sysroot).*|-+coverage"
    r"|-C(incremental|linker|link-arg|save-temps|profile).*"
)
_WARNING = re.compile(r"-W.*|-pedantic(-errors)?")


def claimed_flags(words: Sequence[str], folder: Path) -> list[str]:
    """Each flag with its value in one word, and each path taken from the claim's folder.

    Warnings are left out. They change no result, and the harness is not written to satisfy them.
    """
    flags, rest = [], iter(word.strip() for word in words)
    for word in rest:
        name, _, value = word.partition(" ")
        if name in (*_WITH_VALUES, *_RUST_WITH_VALUES):
            if not (value := value.strip() or next(rest, "")):
                raise BadInput(f"flags: {name} needs a value")
            word = name + "=" * (name in _RUST_WITH_VALUES) + value
        elif not word.startswith("-") or "\0" in word or " -" in word:
            raise BadInput(f"flags: {word!r} is not one flag; list each by itself, in quotes")
        if _NOT_ABOUT_THE_CODE.fullmatch(word):
            raise BadInput(f"flags: {word} is about a build's files or tools, so leave it out")
        if prefix := next(filter(word.startswith, _WITH_PATHS), None):
            path = folder / word.removeprefix(prefix)
            is_header_elsewhere = prefix in _WITH_PATHS[:2] and not os.path.exists(path)
            word = word if is_header_elsewhere else f"{prefix}{path.resolve()}"
        if not _WARNING.fullmatch(word):
            flags.append(word)
    return flags
