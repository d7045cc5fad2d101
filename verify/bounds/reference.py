"""What a contract says of one result: its error, or whether it is the right one."""

import math
from fractions import Fraction

from galactics.core.claims.contract import Contract
from galactics.core.claims.function import weighing
from galactics.core.errors import BadInput
from galactics.core.numbers.domain import Point
from galactics.core.numbers.expression import Expression, X, number
from galactics.core.numbers.floats import FloatType
from galactics.core.numbers.problem import Problem
from galactics.verify.bounds import series
from galactics.verify.bounds.balls import Ball, arithmetic
from galactics.verify.bounds.exact import exact_value
from galactics.verify.bounds.pointwise import error_at, spacing_at, value_at


class Reference:
    """The result times `unit` is compared with `function`, which is of the contract's inputs.

    An error in ulps, or an exact one, is absolute, of the function in units of the output. For a
    float it is then divided by the spacing of the type that is `spaced`. `problem` has the first
    input as x, and is of use only where there is no other.
    """

    def __init__(self, contract: Contract) -> None:
        self.contract, self.domain = contract, contract.domain
        self.function, self.unit = contract.function, contract.unit
        self.kind = weighing(contract.error)
        if contract.error in ("ulp", "exact"):
            self.function, self.unit = self.function / self.unit, number(1)
        output = contract.output
        self.spaced = output if isinstance(output, FloatType) and contract.error == "ulp" else None
        self.output_scale = series.value(self.unit, Fraction(0), arithmetic())
        self.problem = self._with(tuple(first for first, _ in self.domain.box))

    def error(self, point: Point, result: Fraction) -> tuple[Ball, Ball]:
        """The least and the most that it can be."""
        problem, x = self._at(point)
        scaled = number(result) * self.unit
        return error_at(problem, x, scaled, self.spaced, self.domain.text(point))

    def spacing(self, point: Point) -> int:
        """log2 of an ulp at the true value, or of the smaller one if that is in doubt."""
        assert self.spaced is not None
        return spacing_at(*self._at(point), self.spaced, arithmetic(), self.domain.text(point))[0]

    def is_right(self, point: Point, result: Fraction) -> bool | None:
        """Whether it has no error, or none modulo the modulus. None if that cannot be told."""
        problem, x = self._at(point)
        exact, modulus = exact_value(problem.function / self.unit, x), self.contract.modulus
        if modulus is None and exact is not None:
            return not exact.pis and exact.rational == result
        if modulus is None:
            least, most = self.error(point, result)
            return True if most.is_zero() else None if least.is_zero() else False
        if exact is None or exact.pis or math.gcd(exact.rational.denominator, modulus) > 1:
            raise BadInput(
                f"at the input {self.domain.text(point)}, {self.contract.name} has no value modulo "
                f"{modulus}: it must be a fraction whose denominator is prime to that"
            )
        return (result * exact.rational.denominator - exact.rational.numerator) % modulus == 0

    def wanted(self, point: Point) -> str:
        """The right result, for a message."""
        problem, x = self._at(point)
        function, modulus = problem.function / self.unit, self.contract.modulus
        exact = exact_value(function, x)
        if exact is not None and not exact.pis and modulus:
            residue = exact.rational.numerator * pow(exact.rational.denominator, -1, modulus)
            return f"{residue % modulus} modulo {modulus}"
        if exact is not None and not exact.pis and exact.rational.denominator < 2**16:
            return str(exact.rational)
        value = value_at(problem, function, x, arithmetic(), self.domain.text(point))
        if value.is_exact() and value.contains_integer():
            return str(value.mid().round())
        return f"about {value.mid().str(digits=20, skip_zeroes=True)}"

    def _at(self, point: Point) -> tuple[Problem, Fraction]:
        return self._with(point) if point[1:] else self.problem, self.domain.types[0].value(
            point[0]
        )

    def _with(self, point: Point) -> Problem:
        """The problem in the first input, with the others fixed as they are in the point."""
        types = self.domain.types
        values: list[Expression] = [
            number(kind.value(n)) for kind, n in zip(types, point, strict=True)
        ]
        lower, upper = (number(types[0].value(end)) for end in self.domain.box[0])
        return Problem(
            self.function.of([X, *values[1:]]), lower, upper, self.kind, self.contract.name
        )
