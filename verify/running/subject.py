"""A function as it stands in someone's tree, and how it is called."""

from dataclasses import dataclass
from pathlib import Path

from galactics.core.numbers.domain import Type
from galactics.core.specs.languages import language_of

_HEADERS = (".h", ".hpp", ".hh")


@dataclass(frozen=True)
class Input:
    number: int = 0


@dataclass(frozen=True)
class Output:
    """A variable for the function to write. `spelling` is its type in C, and `type` is that too if
    it is a number's. C++ may take it `by_reference`."""

    judged: bool
    spelling: str = ""
    type: Type | None = None
    by_reference: bool = False


@dataclass(frozen=True)
class Handle:
    """A sampler's argument that stands for its generator: the "context", or a "fill" callback."""

    name: str


Argument = Input | Output | Handle | int | float


@dataclass(frozen=True)
class Subject:
    """The function can be called from the end of `source`, and `others` are linked with that.

    With `exponent`, a last argument receives a power of two by which the output is scaled. A
    `batch` function takes arrays. `watched` builds it with sanitizers, and galactics itself
    wrote one that is `emitted`. `late_flags` are for the compiler, and kept from its preprocessor.
    """

    source: Path
    symbol: str
    inputs: tuple[Type, ...]
    output: Type
    arguments: tuple[Argument, ...] = (Input(),)
    flags: tuple[str, ...] = ()
    exponent: bool = False
    batch: bool = False
    watched: bool = False
    emitted: bool = False
    others: tuple[Path, ...] = ()
    late_flags: tuple[str, ...] = ()
    is_sampler: bool = False

    @property
    def language(self) -> str:
        """A .h file is C++ among C++ files."""
        languages = [language_of(path) for path in (self.source, *self.others)]
        return "c++" if self.source.suffix == ".h" and "c++" in languages else languages[0]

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

    @property
    def has_handles(self) -> bool:
        return any(isinstance(each, Handle) for each in self.arguments)

    @property
    def returns_result(self) -> bool:
        return not any(isinstance(each, Output) and each.judged for each in self.arguments)

    @property
    def spares(self) -> dict[str, Output]:
        """The outputs that are not judged, by the names of their variables."""
        outputs = ((k, each) for k, each in enumerate(self.arguments) if isinstance(each, Output))
        return {_variable(k, each): each for k, each in outputs if not each.judged}

    @property
    def outputs(self) -> dict[str, str]:
        """The name and the C type of each variable that the function is to write."""
        result = {} if self.returns_result else {"galactics_result": str(self.output)}
        return result | {name: each.spelling for name, each in self.spares.items()}

    def call(self, exponent: str = "") -> str:
        """As an expression of the function's own language, in the variables of `call.j2`."""
        arguments = [self._passed(k, each) for k, each in enumerate(self.arguments)]
        return f"{self.symbol}({', '.join(arguments + [exponent] * self.exponent)})"

    def _passed(self, position: int, argument: Argument) -> str:
        is_rust = self.language == "rust"
        if isinstance(argument, Input):
            return f"galactics_input{argument.number}"
        if isinstance(argument, Output):
            address = "" if is_rust or argument.by_reference else "&"
            return address + _variable(position, argument)
        if isinstance(argument, Handle):
            if is_rust:
                return f"galactics_handle!({argument.name})"
            # An emitted header of the default name has a type galactics_fill.
            own = "callback" if argument.name == "fill" else argument.name
            return f"GALACTICS_HANDLE(galactics_{own})"
        return repr(argument) if is_rust or isinstance(argument, float) else _literal(argument)


def _variable(position: int, output: Output) -> str:
    return "galactics_result" if output.judged else f"galactics_spare{position}"


def _literal(value: int) -> str:
    if not -(2**63) <= value < 2**64:
        size = value if value > 0 else -value - 1
        halves = f"{size >> 64}ULL << 64 | {size % 2**64}ULL"
        return f"((__uint128_t){halves})" if value > 0 else f"(-((__int128_t){halves}) - 1)"
    return f"{value}ULL" if value >= 0 else f"(-{-value - 1}LL - 1)"
