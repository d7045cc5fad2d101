"""Which of a module's symbols lead to which, and which of them a name in a claim means."""

import re
from collections.abc import Iterable
from functools import cache

import pycxxfilt

from galactics.core.errors import BadInput
from galactics.verify.reading.llvm import NAME, Module

_HASH = re.compile(r"17h[\da-f]{16}E$")  # which tells the copies of a generic in Rust apart


class Symbols:
    def __init__(self, module: Module) -> None:
        self._module, self._mentioned = module, cache(self._mentioned_by)

    def text(self, symbol: str) -> str:
        function = self._module.functions.get(symbol)
        return "\n".join(function.lines) if function else self._module.globals.get(symbol, "")

    def reached(self, symbols: Iterable[str]) -> set[str]:
        """These functions and globals, and all that their text leads to."""
        found, pending = set[str](), list(symbols)
        while pending:
            if (symbol := pending.pop()) not in found:
                found.add(symbol)
                pending += self._mentioned(symbol)
        return found

    def named(self, name: str) -> dict[str, str]:
        """The function that the entry point may reach, with the place of its definition.

        A static function of a header, or a generic one, has a symbol for each copy. But two
        definitions are refused, since to replace the wrong one would hide a part of the sampler.
        """
        found = {}
        for symbol in sorted(self.reached(["@galactics_entry"]) & self._module.prototypes.keys()):
            function = self._module.functions.get(symbol)
            is_standard = function is not None and not function.place
            if not is_standard and f"::{_path(symbol)}".endswith(f"::{name.lstrip(':')}"):
                found[symbol] = function.place if function else ""
        if len({(_HASH.sub("", bare(symbol)), at) for symbol, at in found.items()}) > 1:
            listed = {f"{_path(each)} ({at or 'declared'})" for each, at in found.items()}
            raise BadInput(
                f"the generator {name} could be any of {', '.join(sorted(listed))}. Give its "
                "scope, as in Source::next, or call it from a wrapper with a name of its own."
            )
        return found

    def _mentioned_by(self, symbol: str) -> set[str]:
        return {word for word in re.findall(NAME, self.text(symbol)) if word[0] == "@"}


def bare(symbol: str) -> str:
    """Without the number of its file, which a static one has."""
    return re.sub(r'^@"?(\d+:)?|"$', "", symbol)


@cache
def _path(symbol: str) -> str:
    """With its scopes, and without parameters, generic arguments or Rust's hash. A trait's method
    is in the scope of the type that implements it."""
    name = bare(symbol)
    plain = (name.startswith("_Z") and pycxxfilt.demangle(name)) or name
    plain = plain.replace("(anonymous namespace)::", "").replace("..", "::")
    plain = re.sub(r"^_?\$LT\$(.*?)\$u20\$as\$u20\$.*\$GT\$(?=::)", r"\1", plain)
    plain = re.sub(r"^subject::|::h[\da-f]{16}$|\$LT\$.*\$GT\$|<.*>(?=::)", "", plain)
    return re.sub(r"(?<!operator)\(.*", "", plain)
