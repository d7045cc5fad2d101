"""Which coefficients a polynomial may have, and which of them are already decided."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

import gmpy2

from galactics.core.numbers.numeric import evaluate, value_of, working
from galactics.core.numbers.polynomial import Term
from galactics.core.numbers.problem import Problem
from galactics.core.specs.spec import MAX_DEGREE, Parity


@dataclass(frozen=True)
class Shape:
    """`free` lists every power whose coefficient may be chosen, up to the largest degree."""

    free: tuple[int, ...]
    fixed: tuple[Term, ...]

    @classmethod
    def of(
        cls,
        problem: Problem,
        parity: Parity | None = None,
        fix: Mapping[int, Fraction] | None = None,
    ) -> "Shape":
        step = 2 if parity else 1
        powers = range(parity == "odd", step * MAX_DEGREE + 1, step)
        forced = {power: value for power, value in _forced(problem).items() if power in powers}
        fixed = forced | dict(fix or {})
        terms = tuple(Term.of(power, fixed[power]) for power in sorted(fixed))
        return cls(tuple(power for power in powers if power not in fixed), terms)

    @property
    def least_degree(self) -> int:
        return max((term.power for term in self.fixed if term.mantissa), default=0)

    def count(self, degree: int) -> int:
        """How many coefficients are free at this degree."""
        return sum(power <= degree for power in self.free)


def _forced(problem: Problem) -> dict[int, Fraction]:
    """Where the weight vanishes like x^m at 0, a finite error needs the first m terms exact."""
    lower, upper = value_of(problem.lower), value_of(problem.upper)
    if not lower <= 0 <= upper:
        return {}
    with working(2048):
        near = gmpy2.mpfr(upper or lower) / 2**64
        slope = float(
            gmpy2.log2(evaluate(problem.weight, 2 * near) / evaluate(problem.weight, near))
        )
    if not math.isfinite(slope) or abs(slope - round(slope)) > 1e-3:
        return {}
    first = Fraction(problem.error == "complement")
    return {power: first if power == 0 else Fraction(0) for power in range(round(slope))}
