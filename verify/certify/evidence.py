"""What is established about one emitted function: its proof, and its run on every input."""

import math
import re
import subprocess
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from galactics.core.campaign import Campaign
from galactics.core.distributions.budget import Budget
from galactics.core.distributions.tables import NearZero, ScannedTable
from galactics.core.numbers.polynomial import Coefficients, Term
from galactics.core.numbers.problem import EXHAUSTED, PROVED
from galactics.core.programs.program import Core, Graph
from galactics.core.programs.semantics import HELPERS
from galactics.core.specs.spec import MARK, Spec
from galactics.templates import render
from galactics.verify.bounds.balls import arithmetic, below, bits_below
from galactics.verify.certify.configurations import Configuration, platforms, write
from galactics.verify.proving.equivalence import Prover
from galactics.verify.proving.proof import Goal, Proof, prove
from galactics.verify.reading.fixed_text import check_outline
from galactics.verify.reading.refusals import Mismatch
from galactics.verify.reading.tokens import tokens
from galactics.verify.running.compiler import STRICT, run_compiler
from galactics.verify.running.exhaustion import Exhaustion, exhaust
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.subject import Subject

EXHAUSTED_INPUTS = 2**32
NO_BOUND = "no bound"
# How a function's C was covered, in the certificate's `coverage`.
ALGEBRA, SOLVER, TEMPLATE = "algebra", "solver", "template"
# What the templates take in place of a core, when only the text around it is wanted.
NO_CORE = SimpleNamespace(statements=(), quotient=None, result={"name": "x"}, description="")

Json = dict[str, Any]


@dataclass
class Evidence:
    """`places` maps a path in the certificate to the line of C that it was read from."""

    certificate: Json
    findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    places: dict[str, str] = field(default_factory=dict)
    proofs: dict[str, Proof] = field(default_factory=dict)
    runs: dict[str, Exhaustion] = field(default_factory=dict)
    table: ScannedTable | None = None
    near: dict[str, NearZero] = field(default_factory=dict)
    budgets_missed: list[tuple[str, float, Budget]] = field(default_factory=list)
    complete: bool = False
    undecided: bool = False


def bits(error: float) -> float | str | None:
    return bits_below(error) if error < math.inf else NO_BOUND


def within(error: float, wanted: Fraction | int) -> bool:
    rings = arithmetic()
    return error < math.inf and bool(rings.ball(error) <= rings.ball(2) ** rings.ball(-wanted))


def terms(coefficients: Coefficients) -> list[dict[str, int | str]]:
    return [Term.of(power, c).to_json() for power, c in enumerate(coefficients) if c]


def distribution_entry(
    evidence: Evidence,
    place: str,
    label: str,
    error: float,
    divergence: float,
    wanted: int,
    budget: Budget,
) -> Json:
    if not within(error, wanted):
        evidence.findings.append(f"{place}: {label} has {bits(error)} bits, not {wanted}")
    met = within(divergence, budget.bits)
    if not met:
        evidence.budgets_missed.append((label, bits_below(min(divergence, 1)) or 0, budget))
        evidence.notes.append(
            f"{label} is outside the Renyi budget: {budget} needs {budget.bits} bits, and "
            f"{bits(divergence) if divergence < 1 else 'none'} are proved."
        )
    return {
        "method": PROVED,
        "required_bits": wanted,
        "proved_bits": bits(error),
        "renyi_bits": bits(divergence),
        "budget": budget.to_json(),
        "within_budget": met,
    }


class Judge:
    """`configurations` has the source as each platform sees it, a 64-bit GNU compiler first.

    `cores` and `values` are what the source was found to have, by their names in the templates.
    """

    def __init__(
        self,
        spec: Spec,
        sources: Mapping[str, str],
        folder: Path,
        evidence: Evidence,
        campaign: Campaign,
    ) -> None:
        self.spec, self.sources, self.evidence, self.campaign = spec, sources, evidence, campaign
        self.source, self.lanes = folder / f"{spec.name}.c", spec.features.lanes
        self.tokens = tokens(self.source.name, sources[self.source.name])
        campaign.progress("reading the C", 0, 0)
        run_compiler([*STRICT, "-fsyntax-only", self.source.name], folder)
        self.prover = Prover(Graph())
        self.cores: dict[str, Core] = {}
        self.values: dict[str, object] = {}
        self.configurations = [
            Configuration(folder, spec.name, flags, self.prover)
            for flags in platforms(spec.features)
        ]

    def expect(self, **values: object) -> None:
        """Set the installed templates beside the source. `values` are their parameters."""
        spec, uses = (
            self.spec,
            {op for ops in HELPERS.values() for op in ops} | {"below", "shift_left"},
        )
        values |= {"spec": spec, "name": spec.name, "NAME": spec.name.upper(), "mark": MARK}
        self.values = values
        ours = {
            f"{spec.name}.{ending}": render(
                f"c/{spec.kind}.{ending}.j2", uses=uses, api="", **values
            )
            for ending in "hc"
        }
        check_outline(spec.name, self.sources, ours)
        folder = write(self.source.parent / "installed", ours)
        for config in self.configurations:
            config.expect(folder)

    def parameter(self, key: str, allowed: Container[int]) -> int:
        """A macro's value, which goes into the certificate."""
        value = self.configurations[0].macro(key, allowed, self.macro_place)
        self.note(key, value)
        return value

    def note(self, key: str, value: int) -> None:
        self.evidence.certificate.setdefault("parameters", {})[key] = str(value)
        self.evidence.places[f"parameters.{key}"] = self.macro_place(key)

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Gives a place to the refusals of a bound, which knows nothing of the text."""
        try:
            yield
        except Mismatch as error:
            raise type(error)(f"{place}: {error}") from None

    def record(self, label: str, core: Core, section: str = "functions") -> None:
        """List the numbers of the text that a core has."""
        written = {token.text.lower().removeprefix("0x").lstrip("0") for token in self.tokens}
        found = {op.value: op.place for op in core.operations if op.op in ("constant", "<<", ">>")}
        found = {n: at for n, at in found.items() if n and {f"{n:x}", str(n)} & written}
        self.evidence.certificate.setdefault(section, {})[label] = {
            "constants": list(map(hex, found))
        }
        for n, place in found.items():
            self.evidence.places[f"{section}.{label}.constants.{hex(n)}"] = place

    def macro_place(self, key: str) -> str:
        pattern = rf"(?m)^[ \t]*#[ \t]*define[ \t]+{self.spec.name.upper()}_{key}\b"
        for file, text in self.sources.items():
            if found := re.search(pattern, text):
                return f"{file}:{text.count(chr(10), 0, found.start()) + 1}"
        return self.source.name

    def number_place(self, number: int) -> str:
        lines = (line for text, line in self.tokens if text.lower() == f"0x{number:016x}")
        return f"{self.source.name}:{next(lines, 1)}"

    def covered(self, function: str, *methods: str) -> None:
        symbol = f"{self.spec.name}_{function}".removesuffix("_" * (not function))
        self.evidence.certificate.setdefault("coverage", {})[symbol] = list(methods)

    def conclude(self) -> None:
        self.evidence.complete = True
        places = {place: None for each in self.configurations for place in each.reader.branches}
        self.evidence.findings += [
            f"{place} branches on a secret, so the time may depend on it. Select with a mask."
            for place in places
        ]

    def prove(self, label: str, goal: Goal, wanted: Fraction | int | None, first: int = 0) -> Proof:
        proof = self.evidence.proofs[label] = prove(
            goal, self.campaign.progress, f"proving {label}"
        )
        worst = proof.worst
        self.evidence.certificate["functions"][label]["proof"] = {
            "method": PROVED,
            "proved_bits": bits(worst.bound),
            "polynomial_bits": bits(max(s.approximation for s in proof.stretches)),
            "rounding_bits": bits(max(s.rounding for s in proof.stretches)),
        }
        if worst.bound == math.inf or (wanted is not None and not within(worst.bound, wanted)):
            self.evidence.findings.append(
                f"{goal.core.result.place}: {label} is proved to {bits(worst.bound)} bits, "
                f"not {float(wanted or 0):g}, on the inputs {first + worst.piece.first} to "
                f"{first + worst.piece.last}"
            )
        return proof

    def run(
        self,
        label: str,
        subject: Subject | None,
        oracle: Oracle,
        inputs: Sequence[int],
        wanted: Fraction | int | None,
    ) -> None:
        """Run the compiled function, and its batch form, on every input if there are few enough."""
        first, last = inputs
        entry = self.evidence.certificate["functions"][label]
        entry |= {"inputs": [str(first), str(last)], "required_bits": wanted and float(wanted)}
        entry["methods"] = [PROVED]
        if subject is None or (last - first >= EXHAUSTED_INPUTS and not self.campaign.exhaust):
            return
        entry["methods"].append(EXHAUSTED)
        # The scalar function does not need the vector code, which is most of the time to compile.
        subjects = {"exhaustion": replace(subject, flags=("-DGALACTICS_PORTABLE",))}
        if self.lanes and self._has_avx2():
            subjects["avx2_exhaustion"] = replace(
                subject, symbol=f"{subject.symbol}_batch", batch=True
            )
        elif self.lanes:
            self.evidence.notes.append(
                f"This machine has no AVX2: that form of {label} is proved, but was not run."
            )
        for key, each in subjects.items():
            run = exhaust(each, oracle, first, last, self.campaign)
            self.evidence.runs.setdefault(label, run)
            found = run.enclosure
            entry[key] = {
                "method": EXHAUSTED,
                "proved_bits": found.proved_bits if found.is_bounded else NO_BOUND,
                "attained_bits": found.attained_bits,
                "worst_input": found.worst_input,
            }
            where = found.worst_input
            if run.faults:
                where, cause = str(run.faults[0].input), run.faults[0].cause
            elif run.infinite:
                where, cause = str(run.infinite[0]), "its error is infinite"
            elif below(found.attained) > self.evidence.proofs[label].worst.bound:
                cause = "its error is above what was proved of its text; suspect the compiler"
            elif wanted is not None and found.verdict(Fraction(wanted)) != "holds":
                cause = f"it has {found.attained_bits} bits, not {float(wanted):g}"
            else:
                continue
            self.evidence.findings.append(f"{each.symbol} at the input {where}: {cause}")

    def _has_avx2(self) -> bool:
        folder = self.source.parent
        (folder / "probe-avx2.c").write_text(
            "int main(void) {\n#if defined(__x86_64__)\n"
            'return !__builtin_cpu_supports("avx2");\n#endif\nreturn 1; }\n'
        )
        run_compiler(["probe-avx2.c", "-o", "probe-avx2"], folder)
        return subprocess.run([folder / "probe-avx2"], check=False).returncode == 0
