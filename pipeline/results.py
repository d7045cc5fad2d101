"""What the API returns. Each `to_json` is what the command prints under --json."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from galactics.core.numbers.polynomial import Term
from galactics.core.numbers.problem import ErrorKind, Verdict
from galactics.core.specs.spec import Method

Sampler = Literal["leaky", "constant-time"]


@dataclass(frozen=True)
class LowerDegree:
    """No polynomial of this shape and `degree`, even a real one, exceeds `most_bits`: proved."""

    degree: int
    most_bits: float | None
    ruled_out: bool


@dataclass(frozen=True)
class Approximation:
    """A polynomial in x. No real polynomial of its shape exceeds `minimax_bits`: proved."""

    function: str
    error: ErrorKind
    method: Method
    coefficients: tuple[Term, ...]
    proved_bits: float | None
    attained_bits: float | None
    worst_input: str
    minimax_bits: float | None
    lower_degree: LowerDegree | None

    @property
    def degree(self) -> int:
        return self.coefficients[-1].power

    @property
    def coefficient_bits(self) -> int:
        return max(abs(term.mantissa).bit_length() for term in self.coefficients)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "degree": self.degree,
            "coefficient_bits": self.coefficient_bits,
            "coefficients": [term.to_json() for term in self.coefficients],
        }


@dataclass(frozen=True)
class SweepPoint:
    degree: int
    coefficient_bits: int
    proved_bits: float | None


@dataclass(frozen=True)
class Sweep:
    """The best polynomial found for each degree and width, each with a proved bound."""

    function: str
    points: tuple[SweepPoint, ...]

    def to_json(self) -> dict[str, Any]:
        return {"sweep": [asdict(point) for point in self.points]}


@dataclass(frozen=True)
class Audit:
    """`method` is "proved", "checked on every input" or "sampled"; `inputs` counts those run.

    `finding` describes a crash, a hang or undefined behaviour at `worst_input`. The figures then
    cover the inputs that gave a result, of which `worst_other_input` is the worst. Where no finite
    bound is known, `bounded` is false and `proved_bits` is None. `warnings` is empty, since a
    claim that is probably not the one that was meant is refused.

    `obstacle` says what stopped a proof. Where every input was run, `proof_bits` is what a short
    proof gave beside that, if the claim holds by it too.
    With an error in ulps, the bits are -log2 of their number.

    For a table, `worst_row` costs most, and `worst_input` is its value. `holds_as` is another
    reading under which a false claim holds, and `security_left` is in bits.
    """

    verdict: Verdict
    function: str
    error: str
    claimed_bits: float
    method: str
    bounded: bool
    proved_bits: float | None
    attained_bits: float | None
    worst_input: str
    inputs: int | None = None
    finding: str | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    worst_other_input: str | None = None
    obstacle: str | None = None
    proof_bits: float | None = None
    claimed_ulps: float | None = None
    proved_ulps: float | None = None
    attained_ulps: float | None = None
    measure: str | None = None
    worst_row: int | None = None
    holds_as: str | None = None
    security_left: float | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Verification:
    """`certificate` is the one just computed from the C. `findings` say what fails, and where."""

    verdict: Verdict
    certificate: dict[str, Any] = field(repr=False)
    findings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    files: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class BestTable:
    """The row is the number of `tails` above a uniform of `table_bits` bits. `optimal` says that no
    table of that width is better: proved. `verification` is the sampler's, if one was written."""

    table_bits: int
    tails: tuple[int, ...]
    signed: bool
    first: int
    proved_bits: float | None
    optimal: bool
    verification: Verification | None = None

    def to_json(self) -> dict[str, Any]:
        own = asdict(self) | {"tails": list(map(str, self.tails))}
        del own["verification"]
        return own | (self.verification.to_json() if self.verification else {})


@dataclass(frozen=True)
class LeakPoint:
    """`correct` counts coefficients before the correction; `recovered` is the key after it."""

    estimator: str
    traces: int
    correct: int
    recovered: bool


@dataclass(frozen=True)
class LeakStudy:
    """Keys count up to sign. Guessing zero everywhere would get `coefficients_zero` right.

    `restarted` counts the traces with a restart.
    """

    preset: str
    sampler: Sampler
    compressed: bool
    seed: int
    restarted: int
    coefficients_total: int
    coefficients_zero: int
    points: tuple[LeakPoint, ...]

    @property
    def traces(self) -> int:
        return self.points[-1].traces

    @property
    def recovered(self) -> bool:
        return any(point.recovered for point in self.points if point.traces == self.traces)

    @property
    def coefficients_correct(self) -> int:
        best = max(point.correct for point in self.points if point.traces == self.traces)
        return self.coefficients_total if self.recovered else best

    def to_json(self) -> dict[str, Any]:
        names = ("recovered", "coefficients_correct", "traces")
        return {name: getattr(self, name) for name in names} | asdict(self)
