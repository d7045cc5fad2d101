"""What has been established about a folder, and the entries of its certificate."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from galactics.core.distributions.budget import Budget
from galactics.core.distributions.tables import NearZero, ScannedTable
from galactics.core.numbers.polynomial import Coefficients, Term
from galactics.core.numbers.problem import PROVED
from galactics.verify.bounds.balls import arithmetic, bits_below
from galactics.verify.proving.proof import Proof
from galactics.verify.running.exhaustion import Exhaustion

NO_BOUND = "no bound"
# How a function's C was covered, in the certificate's `coverage`.
ALGEBRA, SOLVER, TEMPLATE = "algebra", "solver", "template"

Json = dict[str, Any]


@dataclass
class Evidence:
    """`places` maps a path in the certificate to the line of C that it was read from.
    `unconfirmed` has what a stored certificate says, and could be neither proved nor refuted here.

    `left_out` has the properties of a function that its code lacks. For one with range reduction,
    `bounds` has the proved error by input, and `scripts` restates the proof.
    `polynomial_error` bounds the error of a polynomial that is given as the certificate has it.
    """

    certificate: Json
    findings: list[str] = field(default_factory=list)
    unconfirmed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    places: dict[str, str] = field(default_factory=dict)
    proofs: dict[str, Proof] = field(default_factory=dict)
    runs: dict[str, Exhaustion] = field(default_factory=dict)
    table: ScannedTable | None = None
    near: dict[str, NearZero] = field(default_factory=dict)
    budgets_missed: list[tuple[str, float, Budget]] = field(default_factory=list)
    polynomial_error: Callable[[Json, float], float] | None = None
    left_out: list[str] = field(default_factory=list)
    bounds: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    scripts: Callable[[], dict[str, str]] = dict
    complete: bool = False
    undecided: bool = False


def bits(error: float) -> float | str | None:
    return bits_below(error) if error < math.inf else NO_BOUND


def within(error: float, wanted: Fraction | int) -> bool:
    rings = arithmetic()
    return error < math.inf and bool(rings.ball(error) <= rings.ball(2) ** rings.ball(-wanted))


def terms(coefficients: Coefficients) -> list[dict[str, int | str]]:
    return [Term.of(power, c).to_json() for power, c in enumerate(coefficients) if c]


def statistical_entry(evidence: Evidence, place: str, distance: float, wanted: int) -> Json:
    if not within(distance, wanted):
        evidence.findings.append(f"{place}: gaussian has {bits(distance)} bits, not {wanted}")
    return {
        "method": PROVED,
        "error": "statistical distance",
        "required_bits": wanted,
        "proved_bits": bits(distance),
    }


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
