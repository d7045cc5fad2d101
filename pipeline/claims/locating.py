"""From what a claim says of its code to the files, the flags and the numbers of a call."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from galactics.core.claims.function import SourceCode
from galactics.core.errors import BadInput
from galactics.core.numbers.floats import DOUBLE
from galactics.core.numbers.numeric import constant, value_of
from galactics.core.specs.languages import language_of
from galactics.pipeline.claims.flags import claimed_flags
from galactics.pipeline.claims.types import UNKNOWN
from galactics.verify.reading.understood import LIBRARY
from galactics.verify.running.includes import check_sources
from galactics.verify.running.subject import Subject

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# A path with template or generic arguments. It has nothing that could end an expression.
_QUALIFIED = re.compile(r"(::)?[A-Za-z_](\w|::)*(<(\w|::|[<>, -])*>(::\w+)*)?", re.ASCII)


def located(c: SourceCode, folder: Path) -> Subject:
    """The subject has no inputs and no arguments yet, and its types are yet to be settled."""
    sources, includes = ([folder / name for name in names] for names in (c.source, c.include_dirs))
    flags = [f"-I{name.resolve()}" for name in includes]
    flags += [f"-D{key}={int(v) if isinstance(v, bool) else v}" for key, v in c.defines.items()]
    flags += claimed_flags(c.flags, folder)
    forced = [Path(flag[8:]) for flag in flags if flag.startswith(("-include/", "-imacros/"))]
    check_sources([*sources, *forced], [Path(flag[2:]) for flag in flags if flag[:2] == "-I"])
    if missing := [name for name in includes if not os.path.isdir(name)]:
        raise BadInput(f"the include folder {missing[0]} does not exist")
    languages = set(map(language_of, sources))
    if "rust" in languages and (len(languages) > 1 or c.defines or includes):
        raise BadInput("a claim about Rust has only .rs files, and no defines or include_dirs")
    if not (_IDENTIFIER if languages == {"c"} else _QUALIFIED).fullmatch(c.symbol):
        raise BadInput(f"symbol: {c.symbol!r} is not a C identifier, or a name in C++ or Rust")
    if "rust" not in languages and LIBRARY.fullmatch(c.symbol):
        flags.append(f"-fno-builtin-{c.symbol}")  # or the compiler would call its own
    source, *others = dict.fromkeys(path.absolute() for path in sources)
    return Subject(
        source, c.symbol, (), UNKNOWN, (), tuple(flags), watched=True, others=tuple(others)
    )


def fixed_argument(text: str, words: Sequence[str]) -> int | float:
    """A fraction is rounded to a double, as a literal of C is. `words` are the other things that
    an argument may be."""
    try:
        value = constant(text, "an argument")
    except BadInput as error:
        known = ", ".join(f'"{word}"' for word in words[:-1])
        raise BadInput(f'{error}. An argument is a number, {known} or "{words[-1]}"') from None
    if value.integer is not None and -(2**127) <= value.integer < 2**128:
        return value.integer
    if not DOUBLE.least <= (n := DOUBLE.nearest(value_of(value))) <= DOUBLE.most:
        raise BadInput(f"the argument {text} fits neither 128 bits nor a double")
    return DOUBLE.native(DOUBLE.word(n))
