"""The table of languages: how each is compiled, and what can be written in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from galactics.core.specs.targets import TARGETS, Target


@dataclass(frozen=True)
class Language:
    """The environment's `variable` names its compiler, which is otherwise `compiler`.

    Output gets the first of the `suffixes`. A language with no `targets` is only audited.
    """

    title: str
    suffixes: tuple[str, ...]
    variable: str
    compiler: str
    advice: str
    targets: tuple[Target, ...] = ()


LANGUAGES: Mapping[str, Language] = {
    "c": Language("C", (".c", ".h"), "CC", "cc", "gcc or clang", tuple(TARGETS)),
    "c++": Language("C++", (".cpp", ".cc", ".cxx", ".hpp", ".hh"), "CXX", "c++", "g++ or clang"),
    "rust": Language(
        "Rust",
        (".rs",),
        "RUSTC",
        "rustc",
        "Rust 1.82 or later, as with rustup",
        ("portable", "int128", "mul32"),
    ),
}


def language_of(path: Path) -> str:
    """A file with a suffix that no language has is taken for C."""
    suffix = path.suffix.lower()
    return next((name for name, each in LANGUAGES.items() if suffix in each.suffixes), "c")
