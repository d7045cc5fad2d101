"""What claims about polynomials and about code share: a limit on the error of a function."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from galactics.core.claims.function import Claim
from galactics.core.errors import BadInput
from galactics.core.numbers.numeric import constant, log2, value_of
from galactics.core.numbers.problem import MAX_BITS, check_bits
from galactics.pipeline.results import Audit

if TYPE_CHECKING:
    from galactics.verify.bounds.enclosure import Enclosure

Curve = Callable[[], list[tuple[float, float]]]
"""Inputs, and log2 of the error at each. For a sampler: outputs, and the realised over the ideal
probability of each, less 1. It is worked out only for a report."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


@dataclass(frozen=True)
class Statement:
    """The error is at most `ulps`, where those are given, and otherwise 2^-`bits`."""

    name: str
    error: str
    bits: Fraction
    ulps: Fraction | None

    @classmethod
    def of(cls, claim: Claim) -> "Statement":
        ulps = None if claim.ulps is None else value_of(constant(claim.ulps, "ulps"))
        if ulps is not None and ulps <= 0:
            raise BadInput("ulps must be above 0")
        if ulps is None:
            bits = value_of(constant(claim.bits or "", "bits"))
            check_bits(bits)
        elif abs(bits := Fraction(-log2(ulps))) > MAX_BITS:
            raise BadInput(f"ulps must be from 2^-{MAX_BITS} to 2^{MAX_BITS}")
        return cls(claim.function, claim.error, bits, ulps)

    @property
    def limit(self) -> Any:
        from galactics.verify.bounds.balls import arithmetic

        ball = arithmetic().ball
        return ball(self.ulps) if self.ulps else ball(2) ** ball(-self.bits)

    def judged(self, found: "Enclosure", method: str) -> Audit:
        result = Audit(
            verdict=found.verdict_at(self.limit),
            function=self.name,
            error=self.error,
            claimed_bits=float(self.bits),
            method=method,
            bounded=found.is_bounded,
            proved_bits=found.proved_bits,
            attained_bits=found.attained_bits,
            worst_input=found.worst_input,
        )
        if self.ulps:
            return _in_ulps(replace(result, claimed_ulps=float(self.ulps)), found)
        return result


def _in_ulps(result: Audit, found: "Enclosure") -> Audit:
    """To four places: the bound is rounded up, and the error that occurs down."""
    from galactics.verify.bounds.balls import above, arithmetic

    most = above(arithmetic().ball(found.bound) << found.scale) if found.is_bounded else math.inf
    proved = math.ceil(Fraction(most) * 10**4) / 10**4 if most < math.inf else None
    attained = None
    if above(found.attained) < 2.0**500:
        attained = max(int((found.attained * 10**4).lower().floor()), 0) / 10**4
    if result.verdict == "holds":
        proved = min(proved or 0, result.claimed_ulps or 0)
    return replace(result, proved_ulps=proved, attained_ulps=attained)
