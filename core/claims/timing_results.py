"""The outcome of a claim of constant time. A certificate is made from it too."""

from dataclasses import asdict, dataclass, field
from typing import Any

from galactics.core.numbers.problem import Verdict


@dataclass(frozen=True)
class Finding:
    """An instruction, `offset` bytes into `function`. `kind` is what depends on a secret there:
    "branch", "address", "division" or "floating point". Or it is "not followed", or "declassified".

    With debug information it has a `file` and a `line`, and `inlined` names the function in whose
    text that line is, if that is another.
    """

    kind: str
    function: str
    offset: int
    instruction: str
    cause: str
    file: str | None = None
    line: int | None = None
    inlined: str | None = None

    @property
    def place(self) -> str:
        source = f"{self.file}:{self.line}: " if self.file else ""
        inner = f"{self.inlined}, inlined at " if self.inlined else ""
        return f"{source}{inner}{self.function}+{self.offset:#x}"

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.place, self.instruction, self.cause)))


@dataclass(frozen=True)
class ConstantTime:
    """Each of `findings`, `not_followed` and `declassified` is complete. `assumed` is what the
    verdict takes for granted. For a claim, `sources` has the SHA-256 of each file."""

    verdict: Verdict
    symbol: str
    architecture: str
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    not_followed: tuple[Finding, ...] = ()
    declassified: tuple[Finding, ...] = ()
    assumed: tuple[str, ...] = ()
    sources: dict[str, str] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
