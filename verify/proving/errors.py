"""A bound on the error of a program's result on one region."""

import math
from dataclasses import dataclass

from gmpy2 import mpq

from galactics.core.numbers.domain import Point
from galactics.core.numbers.expression import number
from galactics.core.numbers.floats import FloatType, Rational, power_of_two
from galactics.verify.bounds.balls import UP, Ball, NotRegular, above, fraction
from galactics.verify.bounds.reference import Reference
from galactics.verify.bounds.supnorm import ErrorFunction
from galactics.verify.proving.analysis import Analysis
from galactics.verify.proving.function_models import FunctionModels
from galactics.verify.proving.models import Model
from galactics.verify.proving.polynomials import Polynomial, ball
from galactics.verify.proving.regions import Region
from galactics.verify.proving.values import Value


@dataclass(frozen=True)
class Bound:
    """The error is at most `size`, in the search's units, and is likely to be greatest near `peak`.

    Where rounding is negligible in it, `curve` serves for each part of the region too.
    """

    size: float
    peak: Point
    curve: "Curve | None" = None


@dataclass(frozen=True)
class Curve:
    """For one input: the error of the polynomial as a function of u, and the rounding around it."""

    analysis: Analysis
    error: ErrorFunction
    noise: Ball

    def on(self, region: Region) -> Bound:
        unknowns, ((lower, upper),) = self.analysis.unknowns, region.ranges
        ends = (fraction((end - unknowns.centre) / unknowns.radius) for end in (lower, upper))
        cell, rounding = self.error.cell(*ends), 0.0
        if not self.noise.is_zero():
            rounding = above(self.noise / cell.weight >> self.error.scale)
        is_smooth = rounding < max(cell.bound - cell.peak, cell.bound / 512)
        peak = self.analysis.region.point({None: mpq(cell.peak_at)})
        return Bound((cell.bound + rounding) * UP, peak, self if is_smooth else None)


def bound_error(
    analysis: Analysis, result: Value | None, reference: Reference, scale: int
) -> Bound:
    """In units of 2^`scale`. There is none for a float that may not be finite."""
    region = analysis.region
    if result is None:
        return Bound(math.inf, region.point({}))
    is_plain = not (region.box[1:] or reference.spaced or reference.function.has_steps)
    if is_plain and analysis.unknowns.radius:
        error, noise = analysis.error(result, reference)
        error.scale = scale
        return Curve(analysis, error, noise).on(region)
    try:
        size, difference = _on_box(analysis, result, reference)
    except NotRegular:
        return Bound(math.inf, region.point({}))
    return Bound(above(ball(mpq(size)) >> scale), region.point(difference.middle.peak()))


def _on_box(analysis: Analysis, result: Value, reference: Reference) -> tuple[Rational, Model]:
    """The bound, and the model of the signed error.

    Where the last step is a rounding of e to a float, that is bounded by itself. The ulp of e and
    that of the true value f may differ, but f's own float is a candidate, so the rounding is at
    most half an ulp of f, plus |e - f|. It is not even that much more while |e - f| is below one.
    """
    models, function = FunctionModels(analysis.region), reference.function
    unit = Model(Polynomial.of([reference.output_scale]))
    difference = analysis.model(result) * unit - models.model(function)
    if reference.spaced:
        ulp = power_of_two(reference.spaced.quantum(models.least_size(function)))
        size = _size(difference) / ulp
        if before := _before_rounding(result, reference):
            gap = _size(analysis.model(before) - models.model(function)) / ulp
            size = min(size, mpq(1, 2) + (gap if gap < 1 else 2 * gap))
        return size, difference
    if reference.kind == "absolute":
        return _size(difference), difference
    weight = function if reference.kind == "relative" else number(1) - function
    if not (least := models.least_size(weight)):
        raise NotRegular
    quotient = difference.divided(models.model(weight), least)
    size = min(_size(quotient), _size(difference) / least)
    output = reference.contract.output
    if reference.kind == "relative" and (before := _before_rounding(result, reference)):
        assert isinstance(output, FloatType)
        if before.least_size >= power_of_two(output.least_exponent):
            unrounded = analysis.model(before) * unit - models.model(function)
            gap = _size(unrounded.divided(models.model(weight), least))
            size = min(size, gap + (1 + gap) / (2 ** (output.fraction_bits + 1) + 1))
    return size, quotient


def _before_rounding(result: Value, reference: Reference) -> Value | None:
    """What was rounded to give the result, if that was to the nearest float of its own type."""
    origin, output = result.origin, reference.contract.output
    is_rounded = origin and origin.kind == "nearest" and origin.factor == output.bits
    return origin.sources[0] if origin and is_rounded and output.is_float else None


def _size(model: Model) -> Rational:
    return max(map(abs, model.reach()))
