"""Rigorous references for blocks of consecutive inputs.

Each block has a Taylor model in ball arithmetic, rounded to 124-bit fixed point. At the start of
each short run the harness evaluates the model's first forward differences, and then steps through
the run by additions. `slack` bounds all that this loses.
"""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from sage.rings.integer_ring import ZZ
from sage.rings.polynomial.polynomial_ring_constructor import PolynomialRing

from galactics.core.expression import Expression, X, number
from galactics.core.problem import Problem
from galactics.verify import series
from galactics.verify.balls import DOWN, UP, Ball, NotRegular, above, arithmetic, magnitude
from galactics.verify.extent import extent
from galactics.verify.shard import (
    BLOCK,
    DIFFERENCES,
    FEW_DIFFERENCES,
    LOG_LONGEST_RUN,
    LOG_PARTS,
    TERMS,
)
from galactics.verify.supnorm import ErrorFunction

_TOP = 124
_SLACK = 2.0**45  # for each of the three sources of error, in the last place of 2^_TOP
_LEAST_WEIGHT = 2.0**-12  # of the largest in the block
_LOG_LONGEST_BLOCK = 24
_INTEGER_POLYNOMIALS = PolynomialRing(ZZ, "v")


@dataclass(frozen=True)
class Block:
    """An error e from the harness stands for at most e * `unit` + `slack`."""

    first: int
    record: Any
    unit: float
    slack: float


class Oracle:
    """For a function whose input n stands for n * `input_scale`, and likewise its output."""

    def __init__(
        self, problem: Problem, input_scale: Expression, output_scale: Expression, signed: bool
    ) -> None:
        self.rings, self.signed, self.kind = arithmetic(), signed, problem.error
        function = problem.function.at(X * input_scale)
        self.problem = Problem(function, problem.lower, problem.upper, self.kind, problem.name)
        self.output_scale = series.value(output_scale, Fraction(0), self.rings)
        self.identity = f"{function} {output_scale} {self.kind}"

    def error(self, n: int, output: int, exponent: int) -> Ball:
        """The error of one result, without any model."""
        result = self.rings.ball(output) * self.output_scale << exponent
        difference, weight = (
            result - self._at(self.problem.function, n),
            self._at(self.problem.weight, n),
        )
        if difference.is_zero():
            return difference
        if weight.contains_zero():
            raise self._singularity(n)
        return difference / weight

    def blocks(self, first: int, last: int, log_part: int) -> Iterator[Block]:
        """Cover the inputs with the longest blocks that the model allows."""
        log_length = min(_LOG_LONGEST_BLOCK, log_part + LOG_PARTS)
        while first <= last:
            log_length = min(log_length, (last - first + 1).bit_length() - 1)
            try:
                yield self._block(first, log_length, log_part)
            except NotRegular:
                log_length -= 1
                if log_length < 0:
                    raise self._singularity(first) from None
                continue
            first += 1 << log_length
            log_length = min(log_length + 1, _LOG_LONGEST_BLOCK, log_part + LOG_PARTS)

    def _at(self, node: Expression, n: int) -> Ball:
        try:
            return series.value(node, Fraction(n), self.rings)
        except NotRegular:
            raise self._singularity(n) from None

    def _singularity(self, n: int) -> Exception:
        probe = ErrorFunction(self.problem, number(0), self.rings, 8)
        return probe.singularity(Fraction(n), Fraction(n), "the input")

    def _model(self, first: int, log_length: int) -> series.TaylorModel:
        if not log_length:
            value = self._at(self.problem.function, first)
            return series.TaylorModel(self.rings.polynomials([value]), self.rings.ball(0))
        lower = first - Fraction(1, 2)
        upper = lower + (1 << log_length)
        return series.models(self.problem.function, number(1), lower, upper, TERMS, self.rings)[0]

    def _block(self, first: int, log_length: int, log_part: int) -> Block:
        model, ball = self._model(first, log_length), self.rings.ball
        origin = ball(self.kind == "complement")
        floor = abs(self.output_scale) if self.kind == "absolute" else origin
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

        least, unit = 1.0, above(1 / factor)
        if self.kind != "absolute":
            weight = extent(reference - origin * factor)
            least, unit = weight.least, 1.0
            if log_length and least < max(_LEAST_WEIGHT * weight.largest, 2**20 * _SLACK):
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

        record = np.zeros((), BLOCK)
        fields = {
            "first": first % 2**64,
            "point": point,
            "terms": len(coefficients),
            "order": order,
        }
        fields |= {"log_length": log_length, "log_run": log_run, "log_part": log_part}
        fields |= {"is_signed": self.signed, "weighted": self.kind != "absolute"}
        for name, field in fields.items():
            record[name] = field
        record["origin"] = _wide(int((origin * factor).mid().round()))
        for k, row in enumerate(rows[:DIFFERENCES]):
            record["rows"][k, : len(row)] = np.frombuffer(b"".join(map(_wide, row)), "V16")
        record["worst"]["error"] = -1.0
        if not log_length and self._at(self.problem.weight, first).is_zero():
            return Block(first, record, 1.0, 0.0)  # only an exact result has a finite error here
        if least <= 2 * slack and self.kind != "absolute":
            raise NotRegular
        if self.kind == "absolute":
            return Block(first, record, unit * UP, slack * unit * UP)
        # The harness divides by a weight that is itself off by `slack`.
        doubt = slack / ((least - slack) * DOWN)
        return Block(first, record, (1 + doubt) * UP, doubt * UP)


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
