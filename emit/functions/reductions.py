"""Which range reductions apply to a function."""

from collections.abc import Iterator
from fractions import Fraction

import gmpy2

from galactics.core.functions.forms import Form, form_of, period
from galactics.core.numbers.numeric import evaluate
from galactics.emit.functions.domain import Domain
from galactics.emit.functions.linear import Exponential, Periodic, Sinusoid
from galactics.emit.functions.normalising import Logarithm, Power
from galactics.emit.functions.reduction import Fractional, integer

_MOST_OCTAVES = 1024


def reductions(domain: Domain) -> Iterator[Fractional]:
    """Those that the function's text allows, on a domain that is long enough to gain by them."""
    target = domain.target
    if domain.last - domain.first < 2:
        return
    unit, ulps = gmpy2.mpfr(target.input.unit), 1 << target.output.fraction
    form = form_of(target.function)
    numbers = (form.factor, form.constant, form.slope, form.offset, form.power) if form else ()
    if form and form.factor and all(map(gmpy2.is_finite, numbers)):
        form = Form(
            form.kind,
            form.factor * ulps,
            form.constant * ulps,
            form.slope * unit,
            form.offset,
            form.power,
        )
        found = _by_form(domain, form)
        if found and (isinstance(found, Sinusoid) or not domain.is_bounded):
            yield found
        # A table of the whole period saves the steps that restore a sign.
        if found and not target.spec.public_input:
            return
    length = period(target.function)
    if length and not domain.shape.direction:
        slope = unit / abs(evaluate(length, None))
        if slope < Fraction(1, 2) < slope * (domain.last - domain.first):
            yield Periodic(domain, slope, gmpy2.mpfr(0))


def _by_form(domain: Domain, form: Form) -> Fractional | None:
    if form.kind != "log" and integer(form.constant) is None:
        return None
    if form.kind == "sin":
        is_useful = not domain.shape.direction and abs(form.slope) < 3
        return Sinusoid(domain, form) if is_useful else None
    if form.kind == "exp":
        octaves = abs(form.slope) * (domain.last - domain.first) / gmpy2.const_log2()
        return Exponential(domain, form) if 1 / 4 < octaves < _MOST_OCTAVES else None
    offset = integer(form.offset / abs(form.slope))
    way = int(gmpy2.sign(form.slope))
    if offset is None or min(way * domain.first + offset, way * domain.last + offset - 1) < 0:
        return None
    if form.kind == "log":
        return Logarithm(domain, form, offset)
    return Power(domain, form, offset) if form.power != 1 and abs(form.power) <= 64 else None
