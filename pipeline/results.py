"""What the API returns. Each `to_json` is what the command prints under --json."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from galactics.core.claims.timing_results import ConstantTime
from galactics.core.errors import GalacticsError
from galactics.core.numbers.domain import Shown
from galactics.core.numbers.polynomial import Term
from galactics.core.numbers.problem import ErrorKind, Verdict
from galactics.core.specs.spec import Method

Sampler = Literal["leaky", "constant-time"]
UNFINISHED = "the proof was not finished"
STATUS = {"holds": 0, "fails": 1, "undecided": 3}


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
class Property:
    """One thing that a claim about code promises: "error", "range", "exact_at" or a shape.

    `counterexamples` each have the input, or the pair of inputs, at which the compiled code breaks
    it. `detail` describes the first of them, or what is in the way of a verdict.
    """

    name: str
    verdict: Verdict
    method: str
    detail: str | None = None
    counterexamples: tuple[tuple[Shown, ...], ...] = ()


@dataclass(frozen=True)
class RejectionLoop:
    """`acceptance` is the chance that one of its rounds is not followed by another."""

    place: str
    acceptance: float


@dataclass(frozen=True)
class StatisticalTest:
    """`detail` says what was seen."""

    name: str
    p_value: float
    detail: str


@dataclass(frozen=True)
class Audit:
    """`method` is "proved", "checked on every input" or "sampled"; `inputs` counts those run.

    `finding` describes a crash, a hang, undefined behaviour or a broken property at `worst_input`.
    The figures then cover the inputs that gave a result, of which `worst_other_input` is the worst.
    After an overflow, `wrapping` is the audit of the same code with arithmetic that wraps around.
    Where no finite bound is known, `bounded` is false and `proved_bits` is None. `warnings` is
    empty, since a claim that is probably not the one that was meant is refused.

    `obstacle` says what stopped a proof. Where every input was run, `proof_bits` is what a short
    proof gave beside that, if the claim holds by it too.
    With an error in ulps, the bits are -log2 of their number. An exact claim has no bits.
    `sources` has the SHA-256 of each file that was read, by its path from the claim.

    For a table, `worst_row` costs most, and `worst_input` is its value. `holds_as` is another
    reading under which a false claim holds, and `security_left` is in bits.

    `of_a_sampler` is set for a whole sampler and for samples.
    For a sampler, `worst_input` is the output that costs most, and `worst_ratio` its realised over
    its ideal probability. `worst_excess` is that less 1, since the ratio may round to 1. Both are
    None where they are too large for a float. `acceptance` is that of the outermost of its `loops`.
    For samples, `inputs` counts them, and `tests` has the outcome of each statistical test.
    """

    verdict: Verdict
    function: str
    error: str
    claimed_bits: float | None
    method: str
    bounded: bool
    proved_bits: float | None
    attained_bits: float | None
    worst_input: Shown
    inputs: int | None = None
    finding: str | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    worst_other_input: Shown | None = None
    obstacle: str | None = None
    proof_bits: float | None = None
    claimed_ulps: float | None = None
    proved_ulps: float | None = None
    attained_ulps: float | None = None
    measure: str | None = None
    worst_row: int | None = None
    holds_as: str | None = None
    security_left: float | None = None
    of_a_sampler: bool = False
    worst_ratio: float | None = None
    worst_excess: float | None = None
    likely_cause: str | None = None
    acceptance: float | None = None
    loops: tuple[RejectionLoop, ...] = ()
    tests: tuple[StatisticalTest, ...] = ()
    properties: tuple[Property, ...] = ()
    wrapping: "Audit | None" = None
    sources: dict[str, str] = field(default_factory=dict)
    compiler: str | None = None
    flags: tuple[str, ...] = ()

    @property
    def is_faulty(self) -> bool:
        """Whether `finding` is about an input that gave no result, and not about a wrong one."""
        return self.finding not in (None, *(p.detail for p in self.properties if p.counterexamples))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Audited:
    """One claim among several. It has a `result`, or else the `failure` that took its place."""

    claim: str
    seconds: float
    result: Audit | ConstantTime | None = None
    failure: GalacticsError | None = None

    @property
    def status(self) -> int:
        """The exit status that it would have by itself."""
        return self.failure.status if self.failure else STATUS[self.verdict]

    @property
    def verdict(self) -> Verdict:
        return self.result.verdict if self.result else "undecided"

    def outcome(self) -> Audit | ConstantTime:
        """Return its result, or raise its failure."""
        if self.result is None:
            raise self.failure or GalacticsError()
        return self.result

    def to_json(self) -> dict[str, Any]:
        own = {"claim": self.claim, "status": self.status, "seconds": round(self.seconds, 2)}
        if self.result:
            return own | self.result.to_json()
        return own | {"verdict": self.verdict, "error": str(self.failure)}


@dataclass(frozen=True)
class Audits:
    """In the order in which they were named."""

    claims: tuple[Audited, ...]

    @property
    def status(self) -> int:
        found = {each.status for each in self.claims}
        return next((status for status in (1, 2, 3) if status in found), 0)

    @property
    def verdict(self) -> Verdict:
        return "fails" if self.status == 1 else "undecided" if self.status else "holds"

    def to_json(self) -> dict[str, Any]:
        return {"verdict": self.verdict, "claims": [each.to_json() for each in self.claims]}


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during an audit. `audits` has the best that was known of each claim."""

    def __init__(self, audits: Audits) -> None:
        super().__init__()
        self.audits = audits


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
