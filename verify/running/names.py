"""Names that emitted code must not take, because the programs that it joins already use them."""

from itertools import chain

from galactics.core.errors import BadInput
from galactics.core.programs.semantics import HELPERS
from galactics.core.storage.scratch import scratch_folder
from galactics.verify.running.compiler import diagnostics

_HEADERS = (
    *("assert", "complex", "ctype", "errno", "fenv", "float", "inttypes", "limits", "locale"),
    *("math", "setjmp", "signal", "stdarg", "stdbool", "stddef", "stdint", "stdio", "stdlib"),
    *("string", "strings", "time", "wchar", "wctype", "fcntl", "unistd"),
)
# The header is for C++ too.
_KEYWORDS = (
    *("alignas", "alignof", "and", "catch", "class", "concept", "constexpr", "decltype", "delete"),
    *("explicit", "export", "friend", "mutable", "namespace", "new", "noexcept", "not", "nullptr"),
    *("operator", "or", "private", "protected", "public", "requires", "std", "template", "this"),
    *("throw", "try", "typeid", "typename", "using", "virtual", "xor"),
)
_RUST_KEYWORDS = {
    *("abstract", "as", "async", "await", "become", "box", "crate", "dyn", "final", "fn", "gen"),
    *("impl", "in", "let", "loop", "macro", "match", "mod", "move", "mut", "override", "priv"),
    *("pub", "ref", "self", "Self", "super", "trait", "type", "unsafe", "unsized", "use", "where"),
    "yield",
}
# The names that every module has.
_TAKEN_IN_RUST = {
    *("W", "below", "black_box", "load", "offset_core", "opaque", "shift_left", "wipe"),
    *chain(_RUST_KEYWORDS, *HELPERS.values()),
}
_TAKEN_BY_CRATES = {
    *_RUST_KEYWORDS,
    "alloc",
    "core",
    "proc_macro",
    "rand_core",
    "std",
    "test",
    "try",
}


def check_name(name: str, is_symbol: bool, in_rust: bool = False, is_crate: bool = False) -> None:
    """`name` gives NAME.h, and with `is_symbol` a function too. The C library here is asked."""
    if name in _HEADERS:
        cause = f"{name}.h would hide the C library's"
    elif is_symbol and name in _KEYWORDS:
        cause = f"{name} is reserved in C++"
    elif is_symbol and in_rust and name in _TAKEN_IN_RUST:
        cause = f"{name} is taken in the Rust module"
    elif is_crate and name in _TAKEN_BY_CRATES:
        cause = f"{name} cannot be the name of a crate"
    elif is_symbol and _is_declared(name):
        cause = f"the C library already has {name}"
    else:
        return
    raise BadInput(f"{cause}. Choose another, such as my_{name}.", key="name")


def _is_declared(name: str) -> bool:
    includes = "".join(f"#if __has_include(<{h}.h>)\n#include <{h}.h>\n#endif\n" for h in _HEADERS)
    probe = (
        f'#line 1 "galactics-name"\n#ifdef {name}\n#error\n#endif\nstruct galactics *{name}(int);\n'
    )
    with scratch_folder() as folder:
        (folder / "name.c").write_text("#define _GNU_SOURCE\n" + includes + probe)
        return "galactics-name:" in diagnostics(["-fsyntax-only", "name.c"], folder)
