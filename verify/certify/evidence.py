"""What is established about one emitted function: its proof, and its run on every input."""

import math
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from galactics.core.campaign import Campaign
from galactics.core.polynomial import Coefficients, Term
from galactics.core.table import GaussianTable
from galactics.verify.bounds.balls import arithmetic, below, bits_below
from galactics.verify.proving.proof import Goal, Proof, prove
from galactics.verify.reading.lifting import Core, lift
from galactics.verify.reading.outline import Mismatch, Outline
from galactics.verify.running.compiler import run_compiler
from galactics.verify.running.exhaustion import Exhaustion, exhaust
from galactics.verify.running.oracle import Oracle
from galactics.verify.running.subject import Subject

EXHAUSTED_INPUTS = 2**32
PROVED = "proved"
EXHAUSTED = "checked on every input"
SAMPLED = "sampled"
NO_BOUND = "no bound"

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
    table: GaussianTable | None = None
    complete: bool = False


def bits(error: float) -> float | str | None:
    return bits_below(error) if error < math.inf else NO_BOUND


def within(error: float, wanted: Fraction | int) -> bool:
    rings = arithmetic()
    return error < math.inf and bool(rings.ball(error) <= rings.ball(2) ** rings.ball(-wanted))


def terms(coefficients: Coefficients) -> list[dict[str, int | str]]:
    return [Term.of(power, c).to_json() for power, c in enumerate(coefficients) if c]


@dataclass(frozen=True)
class Judge:
    evidence: Evidence
    outline: Outline
    source: Path
    lanes: bool
    campaign: Campaign

    def core(self, label: str, name: str, quotient: bool) -> Core:
        """Lift a core and record its constants. Its vector twin must be the same program."""
        self.outline.require(f"@{name}", *[f"@{name}_x4"] * self.lanes)
        core = lift(self.outline.cores[name], quotient)
        self.evidence.certificate.setdefault("functions", {})[label] = {
            "constants": [hex(op.value) for op in core.constants]
        }
        for k, op in enumerate(core.constants):
            self.evidence.places[f"functions.{label}.constants.{k}"] = op.place
        twin = self.outline.cores.get(f"{name}_x4")
        if twin and (place := core.difference(lift(twin, quotient))):
            raise Mismatch(f"{place}: the vector code differs from the scalar code")
        return core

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
                f"{goal.core.operations[0].place}: {label} is proved to {bits(worst.bound)} bits, "
                f"not {float(wanted or 0):g}, on the inputs {first + worst.piece.first} to "
                f"{first + worst.piece.last}"
            )
        return proof

    def run(
        self,
        label: str,
        subject: Subject,
        oracle: Oracle,
        inputs: Sequence[int],
        wanted: Fraction | int | None,
    ) -> None:
        """Run the compiled function, and its batch form, on every input if there are few enough."""
        first, last = inputs
        entry = self.evidence.certificate["functions"][label]
        entry |= {"inputs": [str(first), str(last)], "required_bits": wanted and float(wanted)}
        entry["methods"] = [PROVED]
        if last - first >= EXHAUSTED_INPUTS and not self.campaign.exhaust:
            return
        entry["methods"].append(EXHAUSTED)
        subjects = {"exhaustion": subject}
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
