"""A function as it stands in someone's tree, and how it is called."""

from dataclasses import dataclass
from pathlib import Path

from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.numbers.floats import FloatType
from galactics.core.specs.languages import language_of

Type = IntegerType | FloatType

_HEADERS = (".h", ".hpp", ".hh")


@dataclass(frozen=True)
class Subject:
    """The function can be called from the end of `source`, and `others` are linked with that. In
    `arguments`, None is the input.

    With `exponent`, a last argument receives a power of two by which the output is scaled. A
    `batch` function takes arrays. `watched` builds it with sanitizers, and galactics itself
    wrote one that is `emitted`.
    """

    source: Path
    symbol: str
    input: Type
    output: Type
    arguments: tuple[int | None, ...] = (None,)
    flags: tuple[str, ...] = ()
    exponent: bool = False
    batch: bool = False
    watched: bool = False
    emitted: bool = False
    others: tuple[Path, ...] = ()

    @property
    def language(self) -> str:
        """A .h file is C++ among C++ files."""
        languages = [language_of(path) for path in (self.source, *self.others)]
        return "c++" if self.source.suffix == ".h" and "c++" in languages else languages[0]

    @property
    def has_floats(self) -> bool:
        return self.input.is_float or self.output.is_float

    @property
    def preprocessing(self) -> list[str]:
        """The flags that put the source in front of a file of ours."""
        if self.language == "rust":
            return []
        return ["-Dmain=galactics_unused_main", *self.flags, "-include", str(self.source.resolve())]

    @property
    def other_units(self) -> list[tuple[str, list[str]]]:
        """The language and the compiler's arguments for each file that is compiled by itself."""
        return [
            (language_of(path), [f"-Dmain=galactics_main{k}", *self.flags, str(path.resolve())])
            for k, path in enumerate(self.others)
            if path.suffix not in _HEADERS and language_of(path) != "rust"
        ]

    def call(self, value: str, exponent: str = "") -> str:
        """As a C expression."""
        if self.language == "rust":
            return f"galactics_entry({value})"
        arguments = [value if each is None else _literal(each) for each in self.arguments]
        return f"{self.symbol}({', '.join(arguments + [exponent] * self.exponent)})"


def _literal(value: int) -> str:
    return f"{value}ULL" if value >= 0 else f"(-{-value - 1}LL - 1)"
