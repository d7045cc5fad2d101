"""Rigorous references for blocks of consecutive inputs.

Each block has a Taylor model in ball arithmetic, rounded to 124-bit fixed point. At the start of
each short run the harness evaluates the model's first forward differences, and then steps through
the run by additions. `slack` bounds all that this loses.
"""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import galactics.core.interrupts  # noqa: F401

import numpy as np
from sage.rings.integer_ring import ZZ
from sage.rings.polynomial.polynomial_ring_constructor import PolynomialRing

from galactics.core.numbers.expression import Expression, X, number
from galactics.core.numbers.floats import SINGLE
from galactics.core.numbers.problem import Problem
from galactics.verify.bounds import series
from galactics.verify.bounds.balls import (
    DOWN,
    UP,
    Ball,
    NotRegular,
    above,
    arithmetic,
    below,
    magnitude,
)
from galactics.verify.bounds.extent import extent
from galactics.verify.bounds.pointwise import error_at
from galactics.verify.running.journal import Peak, Size
from galactics.verify.running.shard import (
    BLOCK,
    DIFFERENCES,
    FEW_DIFFERENCES,
    LOG_LONGEST_RUN,
    LOG_PARTS,
    TERMS,
)

_TOP = 124
_SLACK = 2.0**45  # for each of the three sources of error, in the last place of 2^_TOP
_LEAST_WEIGHT = 2.0**-12  # of the largest in the block
_LOG_LONGEST_BLOCK = 24
_FARTHEST_POINT = 900  # a 64-bit result times 2^900 is still a double
_INTEGER_POLYNOMIALS = PolynomialRing(ZZ, "v")


@dataclass(frozen=True)
class Block:
    """An error e from the harness stands for at most (e * `unit` + `slack`) * 2^`scale`.

    A result other than zero is a further 2^`excess` too large. A `listed` block has no reference:
    the harness only lists its results, and each is judged on its own in balls.
    """

    first: int
    record: Any
    unit: float = 1.0
    slack: float = 0.0
    scale: int = 0
    excess: int = 0
    listed: bool = False


class Oracle:
    """For a function whose input n stands for n * `input_scale`, and likewise its output.

    With `exponent`, each output comes with a further power of two. With `spaced` it is a float,
    and its absolute error is divided by the spacing of floats at the true value.
    """

    def __init__(
        self,
        problem: Problem,
        input_scale: Expression,
        output_scale: Expression,
        signed: bool,
        exponent: bool = False,
        spaced: bool = False,
    ) -> None:
        self.rings, self.signed, self.kind = arithmetic(), signed, problem.error
        function = problem.function.at(X * input_scale)
        self.problem = Problem(function, problem.lower, problem.upper, self.kind, problem.name)
        self.output_scale = series.value(output_scale, Fraction(0), self.rings)
        self.identity = f"{function} {output_scale} {self.kind}{' ulp' * spaced}"
        self.unit, self._exponent, self._spaced = output_scale, exponent, spaced
        self.shown: Callable[[int], str] = str

    def error(self, n: int, word: int, exponent: int) -> tuple[Ball, Ball]:
        """The least and the most that the error of one result can be, without any model."""
        output = word - (word >> 63 << 64) * self.signed
        result = number(output) * Expression("^", (number(2), number(exponent))) * self.unit
        spaced = SINGLE if self._spaced else None
        return error_at(self.problem, Fraction(n), result, spaced, self.shown(n))

    def judged(self, n: int, word: int, exponent: int) -> Peak:
        least, most = self.error(n, word, exponent)
        return Peak(size_of(least, is_bound=False), size_of(most, is_bound=True), n, word, exponent)

    def blocks(self, first: int, last: int, log_part: int) -> Iterator[Block]:
        """Cover the inputs with the longest blocks that the model allows."""
        log_length = longest = min(_LOG_LONGEST_BLOCK, log_part + LOG_PARTS)
        while first <= last:
            log_length = min(log_length, (last - first + 1).bit_length() - 1)
            try:
                yield self._block(first, log_length, log_part) if log_length else _list(first, 0)
            except NotRegular:
                log_length -= 1
                continue
            first += 1 << log_length
            log_length = min(log_length + 1, longest)

    def _model(self, first: int, log_length: int) -> series.TaylorModel:
        lower = first - Fraction(1, 2)
        upper = lower + (1 << log_length)
        return series.models(self.problem.function, number(1), lower, upper, TERMS, self.rings)[0]

    def _block(self, first: int, log_length: int, log_part: int) -> Block:
        model, ball = self._model(first, log_length), self.rings.ball
        origin = ball(self.kind == "complement")
        floor = abs(self.output_scale) if self.kind == "absolute" else origin
        if self._exponent and self.kind == "absolute":
            floor <<= SINGLE.least_exponent - SINGLE.fraction_bits
        size = sum(map(abs, model.polynomial.list()), floor) / self.output_scale
        if not size.is_zero() and not abs(magnitude(size)) < 2**30:
            raise NotRegular
        point = 0 if size.is_zero() else _TOP - math.ceil(magnitude(size))
        factor = (1 / self.output_scale) << point
        reference = model.polynomial * factor
        balls = reference.list()
        slack = above(model.remainder * factor) + sum(above(b.rad_as_ball()) for b in balls)
        if not slack <= _SLACK:
            raise NotRegular

        least = 1.0
        weighted = self.kind != "absolute" or self._spaced
        if weighted:
            weight = extent(reference - origin * factor)
            least = max(weight.least, 2.0 ** (point + SINGLE.least_exponent) if self._spaced else 0)
            if least < max(_LEAST_WEIGHT * weight.largest, 2**20 * _SLACK):
                raise NotRegular

        coefficients = [int(b.mid().round()) for b in balls] or [0]
        while len(coefficients) > 1 and not coefficients[-1]:
            coefficients.pop()
        rows = _differences(coefficients, log_length)
        log_part = min(log_part, log_length)
        wanted = min(LOG_LONGEST_RUN, log_part)
        for order in (FEW_DIFFERENCES, DIFFERENCES):
            log_run, stepping = _longest_run(rows, order, wanted)
            if log_run == wanted:
                break
        # Rounding of the coefficients and the origin, and the harness's conversions to double.
        slack = (slack + stepping + TERMS + 2**13) * UP

        # So far above the reference, the size of a result is its error, whatever the reference is.
        excess = 0 if self._exponent else max(point - _FARTHEST_POINT, 0)
        record = _record(first)
        fields = {"point": point - excess, "terms": len(coefficients), "order": order}
        fields |= {"log_length": log_length, "log_run": log_run, "log_part": log_part}
        fields |= {"is_signed": self.signed, "weighted": weighted + self._spaced}
        fields["log_normal"] = point + SINGLE.least_exponent
        for name, field in fields.items():
            record[name] = field
        record["origin"] = _wide(int((origin * factor).mid().round()))
        for k, row in enumerate(rows[:DIFFERENCES]):
            record["rows"][k, : len(row)] = np.frombuffer(b"".join(map(_wide, row)), "V16")
        if self._spaced:  # the harness divides by the power of two below the weight
            return Block(first, record, UP, 2 * slack / least * UP, SINGLE.fraction_bits)
        if self.kind == "absolute":
            unit = size_of(1 / factor, is_bound=True)
            mantissa, scale = unit.mantissa * UP, int(unit.exponent)
            return Block(first, record, mantissa, slack * mantissa, scale)
        # The harness divides by a weight that is itself off by `slack`.
        doubt = slack / ((least - slack) * DOWN)
        return Block(first, record, (1 + doubt) * UP, doubt * UP, excess=excess)


def listing(first: int, last: int) -> Iterator[Block]:
    """Blocks that list every result."""
    while first <= last:
        log_length = min(LOG_PARTS, (last - first + 1).bit_length() - 1)
        yield _list(first, log_length)
        first += 1 << log_length


def _list(first: int, log_length: int) -> Block:
    """Each input is a part of its own, and so is the worst of that part."""
    record = _record(first)
    record["log_length"], record["order"] = log_length, FEW_DIFFERENCES
    return Block(first, record, listed=True)


def _record(first: int) -> Any:
    record = np.zeros((), BLOCK)
    record["first"], record["worst"]["error"] = first % 2**64, -1.0
    return record


def size_of(ball: Ball, is_bound: bool) -> Size:
    """Rounded up for a bound, and otherwise down."""
    if ball.is_zero() or not ball.is_finite():
        return Size.of(0.0 if ball.is_zero() else math.inf)
    scale = math.floor(magnitude(ball))
    return Size.of((above if is_bound else below)(ball >> scale), scale)


def _differences(coefficients: list[int], log_length: int) -> list[list[int]]:
    """Forward differences of a polynomial in v / 2^log_length, where v goes in steps of 2.

    They are taken exactly, and each coefficient is then rounded down.
    """
    shifts = [log_length * (len(coefficients) - 1 - k) for k in range(len(coefficients))]
    exact = _INTEGER_POLYNOMIALS(
        [c << shift for c, shift in zip(coefficients, shifts, strict=True)]
    )
    step, rows = _INTEGER_POLYNOMIALS([2, 1]), []
    for _ in range(DIFFERENCES + 1):
        rows.append([int(c) >> shift for c, shift in zip(exact.list(), shifts, strict=False)])
        exact = exact(step) - exact
    # Differences of an order that the block is too short for are never used, and may not fit.
    return [row if k < 1 << log_length else [] for k, row in enumerate(rows)]


def _longest_run(rows: list[list[int]], order: int, log_run: int) -> tuple[int, float]:
    """How far additions may go from one evaluation, and what they lose on the way."""
    if any(sum(map(abs, row)) >> _TOP + 1 for row in rows):
        raise NotRegular
    neglected = sum(map(abs, rows[order])) + len(rows[order])
    while True:
        steps = (1 << log_run) - 1
        # Each coefficient and each step of Horner's rule rounds by less than one.
        rounding = sum(math.comb(steps, k) * 2 * len(rows[k]) for k in range(order))
        loss = rounding + math.comb(steps, order) * neglected
        if loss <= _SLACK:
            return log_run, float(loss)
        log_run -= 1


def _wide(value: int) -> bytes:
    return value.to_bytes(16, sys.byteorder, signed=True)
