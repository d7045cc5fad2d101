"""A bound on the error of a program's result on one region."""

import math
from dataclasses import dataclass

from gmpy2 import mpq

from galactics.core.numbers.domain import Point
from galactics.core.numbers.expression import number
from galactics.core.numbers.floats import DOUBLE, FloatType, Rational, power_of_two
from galactics.verify.bounds.balls import UP, Ball, NotRegular, above, fraction
from galactics.verify.bounds.reference import Reference
from galactics.verify.bounds.supnorm import ErrorFunction
from galactics.verify.proving.analysis import Analysis
from galactics.verify.proving.forward import Error, Forward
from galactics.verify.proving.function_models import FunctionModels
from galactics.verify.proving.models import Model
from galactics.verify.proving.polynomials import Polynomial, size_above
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
    region, forward = analysis.region, math.inf
    if result is None:
        return Bound(math.inf, region.point({}))
    if (
        reference.contract.output.is_float
        and (size := _forward(region, result, reference)) is not None
    ):
        forward = _in_units(size, scale)
    found = _by_models(analysis, result, reference, scale)
    return found if found.size <= forward else Bound(forward, found.peak)


def _by_models(analysis: Analysis, result: Value, reference: Reference, scale: int) -> Bound:
    region = analysis.region
    is_plain = not (region.box[1:] or reference.spaced or reference.function.has_steps)
    if is_plain and analysis.unknowns.radius:
        error, noise = analysis.error(result, reference)
        error.scale = scale
        return Curve(analysis, error, noise).on(region)
    try:
        size, difference = _on_box(analysis, result, reference)
    except NotRegular:
        return Bound(math.inf, region.point({}))
    return Bound(_in_units(size, scale), region.point(difference.middle.peak()))


def _forward(region: Region, result: Value, reference: Reference) -> Rational | None:
    """A relative error r is below r 2^p ulps, for a float of p bits."""
    forward, function = Forward(len(region.box)), reference.function / reference.unit
    if reference.kind == "complement" or (error := forward.error(result, function)) is None:
        return None
    if reference.kind == "relative":
        return error.relative if error.relative < 1 else None
    if not (kind := reference.spaced):
        return error.absolute * size_above(reference.output_scale)
    ulp = power_of_two(kind.quantum(max(result.least_size - error.absolute, 0)))

    def in_ulps(found: Error) -> Rational:
        relative = [found.relative * 2 ** (kind.fraction_bits + 1)] if found.relative < 1 else []
        return min([found.absolute / ulp, *relative])

    before = _before_rounding(result, reference)
    unrounded = before and forward.error(before, function)
    return min(in_ulps(error), _once_rounded(in_ulps(unrounded))) if unrounded else in_ulps(error)


def _once_rounded(gap: Rational) -> Rational:
    """The error in ulps of e's nearest float, where e is so many from the true value f.

    The ulps of e and f may differ. But f's own float is a candidate, so the rounding is at most
    half an ulp of f, plus |e - f|. It is not even that much more while |e - f| is below one.
    """
    return mpq(1, 2) + (gap if gap < 1 else 2 * gap)


def _on_box(analysis: Analysis, result: Value, reference: Reference) -> tuple[Rational, Model]:
    """The bound, and the model of the signed error. A last rounding is also bounded by itself."""
    models, function = FunctionModels(analysis.region), reference.function
    unit = Model(Polynomial.of([reference.output_scale]))
    difference = analysis.model(result) * unit - models.model(function)
    if reference.spaced:
        ulp = power_of_two(reference.spaced.quantum(models.least_size(function)))
        size = _size(difference) / ulp
        if before := _before_rounding(result, reference):
            gap = _size(analysis.model(before) - models.model(function)) / ulp
            size = min(size, _once_rounded(gap))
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


def _in_units(size: Rational, scale: int) -> float:
    """The least double that is no less, so that a bound of just half an ulp stays that."""
    scaled = mpq(size) * power_of_two(-scale)
    n = DOUBLE.nearest(scaled)
    return DOUBLE.native(min(n + (DOUBLE.value(n) < fraction(scaled)), DOUBLE.most + 1))
