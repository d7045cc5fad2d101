"""The integer program for any function between fixed-point formats."""

import math
from dataclasses import dataclass
from fractions import Fraction

from galactics.core.numbers.fixed_point import FixedPoint
from galactics.core.numbers.numeric import log2
from galactics.emit import program as ops
from galactics.emit.evaluation import Evaluator, Pieces, Scheme, split
from galactics.emit.helpers import clamp
from galactics.emit.program import Plan, constant
from galactics.emit.targets import Machine
from galactics.emit.words import Programs, variables


@dataclass(frozen=True)
class Domain:
    """Inputs `first` to `last`, in steps of `unit`. The program takes the offset from `first`."""

    first: int
    last: int
    unit: Fraction

    @property
    def span(self) -> int:
        return self.last - self.first

    @property
    def length(self) -> Fraction:
        """The power of two by which x - x(first) is divided to give t, in [0, 1)."""
        return self.unit * (1 << self.span.bit_length())


def offset_programs() -> Programs:
    """Return the program that gives the core's argument, for an x in or out of the domain."""
    x, order, first, last = variables("x order first last")
    return {"offset": [(clamp(x + order, first, last) - first).named("offset")]}


def function_program(
    domain: Domain, output: FixedPoint, pieces: Pieces, machine: Machine, scheme: Scheme
) -> Plan:
    """The result is rounded to `output` and saturates. Its error is absolute."""
    x = ops.argument("x", domain.span)
    t = (x << 64 - domain.span.bit_length()) if domain.span >> 63 == 0 else x + constant(0)
    t = t.rescaled(64).wrapped().within(0, t.upper).named("t", "the position in the domain, Q64")
    evaluator = Evaluator(*split(t, len(pieces)), machine, scheme)
    least, most = evaluator.range(pieces)
    margin = max(-least, most) / 2**20 + output.unit
    # Words are unsigned, so a result that may be negative is computed with a bias.
    bias = Fraction(0) if least > margin else Fraction(2) ** math.ceil(log2(2 * margin - least))
    scale = 63 - math.floor(log2(max(most, Fraction(0)) + bias + margin))
    half = output.unit / 2 if scale > output.fraction else 0
    lifted = tuple((piece[0] + bias + half, *piece[1:]) for piece in pieces)
    value = evaluator.evaluate(lifted, scale)
    if value.op == "constant":  # a C parameter must be used
        value += t >> 63 >> 1
    value = value.named("value")
    error = value.error * 2.0**-scale + float(half)

    step = Fraction(2) ** scale
    lowest = math.ceil((output.type.least * output.unit + bias) * step)
    highest = math.ceil(((output.type.most + 1) * output.unit + bias) * step) - 1
    result = value
    if value.lower < lowest or value.upper > highest:
        result = ops.clamp(value, max(lowest, 0), min(highest, ops.WORD - 1))
    result = result.at_scale(output.fraction)
    if bias:
        result -= constant(int(bias / output.unit))
    if result is not value:
        result = result.named("result", str(output))
    return Plan.of(result, error=error, description=scheme.describe(pieces))
