"""The likely cause of a sampler's error.

Each usual fault is tried as an explanation: the ideal distribution is changed as that fault would
change it, or the fault is undone in the realised one. An explanation is good if little of the error
is then left. This is a guess, and no verdict rests on it.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import NamedTuple, get_args

import gmpy2
from gmpy2 import mpq

from galactics.core.distributions.finite import Binomial, Uniform
from galactics.core.distributions.gaussians import Distribution, Gaussian
from galactics.core.numbers.numeric import constant, decimal, log2, value_of
from galactics.verify.bounds.balls import Ball, approximately, fraction
from galactics.verify.bounds.divergence import divergence, log2_of, probabilities_of
from galactics.verify.counting.comparison import Comparison

_LEAST_GAIN = 8  # bits, for an explanation that does not by itself bring the claim within reach
_FEW_UNITS = 4
_MOST_BIAS = 0.001  # as log2: a remainder gives no value more than twice as often as another
_CONVENTIONS = {
    "it is taken as the parameter s of exp(-pi x^2 / s^2)": 1 / math.sqrt(2 * math.pi),
    "it is the parameter s of exp(-pi x^2 / s^2), and not the deviation": math.sqrt(2 * math.pi),
    "the 2 of exp(-x^2 / 2 sigma^2) is missing": 1 / math.sqrt(2),
    "the 2 of exp(-x^2 / 2 sigma^2) is there twice": math.sqrt(2),
}


class Explanation(NamedTuple):
    cause: str
    realised: Mapping[int, Ball]
    wanted: Callable[[int], Ball]


def likely_cause(c: Comparison, remainders: Sequence[str]) -> str | None:
    """`remainders` are the lines that take one."""
    if len(c.exact) == 1:
        return f"it always gives {min(c.exact)}"
    if max(c.exact) + 1 in (2**16, 2**32, 2**64) and c.wanted(-1) > c.wanted(max(c.exact)):
        return "negative values come back in an unsigned type"
    enough, before = -float(c.claimed or c.bits), log2_of(c.error)
    best, cause = min(before, 0) - _LEAST_GAIN, None
    for each in _explanations(c, remainders):
        left = log2_of(divergence(each.realised, each.wanted, c.measure)[0])
        if left <= enough:
            return each.cause
        if left < best - (_LEAST_GAIN if cause else 0):
            best, cause = left, each.cause
    return cause or _rounding(c)


def _explanations(c: Comparison, remainders: Sequence[str]) -> Iterator[Explanation]:
    """The narrower ones come first, since a general one would also fit them."""
    yield from _wrapped(c)
    yield from _one_value(c)
    yield from _other_kinds(c)
    yield from _cut(c)
    if remainders:
        yield from _two_levels(c, f". There is a remainder at {remainders[0]}")
    if isinstance(c.ideal, Gaussian):
        yield from _off_by_one(c)
        yield from _other_parameters(c, c.ideal)
    yield from _sign(c)
    yield from _one_entry(c)
    yield from _two_levels(c, "")


def _scaled(c: Comparison, cause: str, factors: Mapping[int, Ball], others: int = 1) -> Explanation:
    """With the ideal weight of each value multiplied by its factor."""
    total = others + sum((factor - others) * c.wanted(z) for z, factor in factors.items())
    return Explanation(cause, c.realised, lambda z: c.wanted(z) * factors.get(z, others) / total)


def _wrapped(c: Comparison) -> Iterator[Explanation]:
    top = max(c.exact)
    if min(c.exact) >= 0 and top > c.mode + 100 and not c.wanted(-1).is_zero():
        signed = {z - (top + 1) * (2 * z > top): c.realised[z] for z in c.exact}
        yield Explanation(f"negative values come back with {top + 1} added", signed, c.wanted)


def _one_value(c: Comparison) -> Iterator[Explanation]:
    for z in dict.fromkeys((0, c.worst)):
        if z in c.realised and len(c.realised) > 2 and not c.wanted(z).is_zero():
            twice = ": it comes with both signs" * (z == 0 and c.ideal.is_symmetric)
            name = "zero" if z == 0 else str(z)
            yield _scaled(c, f"{name} is counted twice{twice}", {z: c.ball(2)})
            yield _scaled(c, f"{name} has half of its weight", {z: c.ball(1) / 2})
            if z not in c.exact and min(c.exact) < z < max(c.exact):
                yield _scaled(c, f"{name} is never given", {z: c.ball(0)})


def _cut(c: Comparison) -> Iterator[Explanation]:
    least, most = min(c.exact), max(c.exact)
    is_whole = least <= c.mode <= most and most - least < 2 * len(c.exact)
    if is_whole and c.is_within_support and not isinstance(c.ideal, Uniform):
        ends = f"it gives only values from {least} to {most}"
        inside = dict.fromkeys(range(least, most + 1), c.ball(1))
        cut = _scaled(c, f"the tail is cut: {ends}", inside, others=0)
        yield cut
        # A scan does not draw again. It gives the rest of the tail to its last row, or its first.
        lost = 1 - sum(map(c.wanted, inside))
        for rows in ([least, most], [most], [least], [c.mode]):
            more = {z: 1 + lost / len(rows) / c.wanted(z) for z in rows}
            yield _scaled(c, cut.cause, inside | more, others=0)


def _other_kinds(c: Comparison) -> Iterator[Explanation]:
    ideal, least, most = c.ideal, min(c.exact), max(c.exact)
    others: dict[str, Gaussian | Binomial | Uniform] = {}
    if isinstance(ideal, Gaussian):
        for kind in get_args(Distribution):
            others[f'it is a sampler of distribution = "{kind}"'] = replace(
                ideal, distribution=kind
            )
    if 0 < most == -least < len(c.exact):
        others[f"it is a sampler of the binomial distribution with eta = {most}"] = Binomial(most)
    others[f"it is uniform from {least} to {most}"] = Uniform(least, most)
    for cause, other in others.items():
        if other != ideal:
            yield Explanation(cause, c.realised, probabilities_of(other, c.bits))


def _two_levels(c: Comparison, place: str) -> Iterator[Explanation]:
    """Rounding touches common values least. So the commonest gives one level, and the other is
    that of the value which departs from it by the most probability."""
    if len(c.exact) < 3 or not c.is_within_support:
        return
    ratios = {z: c.realised[z] / c.wanted(z) - 1 for z in c.exact}
    usual = ratios[max(c.exact, key=c.exact.__getitem__)]
    other = ratios[max(c.exact, key=lambda z: log2_of(c.wanted(z) * (ratios[z] - usual)))]
    high, low = (usual, other) if usual > other else (other, usual)
    favoured = {z for z, r in ratios.items() if 2 * r > high + low}
    gap = log2_of((high - low) / (1 + low))
    cause = f"a modulo bias: some values are drawn 1 + 2^{gap:.1f} times as often as the others"
    if gap < _MOST_BIAS:
        yield _scaled(c, cause + place, dict.fromkeys(favoured, (1 + high) / (1 + low)))


def _one_entry(c: Comparison) -> Iterator[Explanation]:
    """An entry is the weight of one magnitude, or the border between two."""
    z = c.worst
    for rows in ([z], [z - 1, z], [z, z + 1]):
        values = {*rows, *(-row for row in rows if c.ideal.is_symmetric)} & c.realised.keys()
        others = c.exact.keys() - values
        if len(others) > len(values) and c.is_within_support:
            usual = max(others, key=c.exact.__getitem__)
            scale = c.wanted(usual) / c.realised[usual]
            factors = {x: scale * c.realised[x] / c.wanted(x) for x in values}
            named = sorted(map(abs, rows) if c.ideal.is_symmetric else rows)
            what = (
                f"border between {named[0]} and {named[-1]}"
                if rows[1:]
                else f"weight of {named[0]}"
            )
            yield _scaled(c, f"only the {what} is wrong, as with one entry of a table", factors)


def _sign(c: Comparison) -> Iterator[Explanation]:
    if c.ideal.is_symmetric:
        sums = [sum(p for z, p in c.exact.items() if z * sign > 0) for sign in (1, -1)]
        if all(sums) and sums[0] != sums[1]:
            factors = {z: c.as_ball(2 * sums[z < 0] / sum(sums)) for z in c.realised if z}
            yield _scaled(c, "its sign is not fair", factors)


def _unit(c: Comparison) -> mpq:
    """The largest probability of which all the others are multiples."""
    numerator = reduce(gmpy2.gcd, (p.numerator for p in c.exact.values()))
    return mpq(numerator, reduce(gmpy2.lcm, (p.denominator for p in c.exact.values())))


def _off_by_one(c: Comparison) -> Iterator[Explanation]:
    """A `<=` for a `<` moves one uniform of a scan from its first row to its last. In a trial for
    acceptance, it adds one to each value."""
    cause = "a comparison is off by one, as with < in the place of <="
    unit, least, most = _unit(c), min(c.exact), max(c.exact)
    ends = [z for z in (least, most) if z != c.mode]
    changes = [dict.fromkeys(c.exact, -1), dict.fromkeys(c.exact, 1)]
    changes += [{**dict.fromkeys(ends, step), c.mode: -step * len(ends)} for step in (-1, 1)]
    for change in changes:
        weights = {z: c.exact.get(z, 0) + unit * change.get(z, 0) for z in {*c.exact, c.mode}}
        if min(weights.values()) >= 0 and (total := sum(weights.values())):
            yield Explanation(
                cause, {z: c.as_ball(w / total) for z, w in weights.items()}, c.wanted
            )


def _other_parameters(c: Comparison, ideal: Gaussian) -> Iterator[Explanation]:
    if (fit := _fitted(c, ideal)) is None:
        return
    sigma, centre = value_of(ideal.sigma), value_of(ideal.centre)
    found_sigma, found_centre = (constant(decimal(x, 60), "a fit") for x in fit)
    about_sigma = _about("sigma", fit[0], (fit[0] - sigma) / sigma)
    about_centre = _about("the centre", fit[1], (fit[1] - centre) / (abs(centre) or 1))
    for reason, factor in _CONVENTIONS.items():
        about_sigma += f": {reason}" * math.isclose(fit[0] / sigma, factor, rel_tol=1e-6)
    for cause, other in (
        (about_sigma, replace(ideal, sigma=found_sigma)),
        (about_centre, replace(ideal, centre=found_centre)),
        (
            f"{about_sigma}, and {about_centre}",
            Gaussian(ideal.distribution, found_sigma, found_centre),
        ),
    ):
        yield Explanation(cause, c.realised, probabilities_of(other, c.bits))


def _fitted(c: Comparison, ideal: Gaussian) -> tuple[Fraction, Fraction] | None:
    """The sigma and the centre that the realised distribution has, if they are of a usual size."""
    if ideal.distribution == "rounded":  # with Sheppard's correction
        centre: Ball = sum(z * p for z, p in c.realised.items())
        variance = sum((z - centre) ** 2 * p for z, p in c.realised.items()) - c.ball(1) / 12
    else:  # the logarithm is a parabola, so three values fix it
        step = max(round(value_of(ideal.sigma)), 1)
        middle = max(max(c.exact, key=c.exact.__getitem__), min(c.exact) + step)
        if not all(middle + k * step in c.exact for k in (-1, 0, 1)):
            return None
        left, top, right = (c.realised[middle + k * step].log() for k in (-1, 0, 1))
        variance = step**2 / (2 * top - left - right)
        centre = middle + variance * (right - left) / (2 * step)
    width = max(c.exact) - min(c.exact)
    is_usual = 1 < 1024 * variance < 1024 * min(width, len(c.exact)) ** 2
    is_usual = is_usual and abs(centre - c.mode) < width
    return (fraction(variance.sqrt().mid()), fraction(centre.mid())) if is_usual else None


def _about(name: str, value: Fraction, change: Fraction) -> str:
    size = log2(change) if change else -math.inf
    if size > -16:
        return f"{name} is {float(value):.6g}"
    how = "as if it had passed through a double" if size < -50 else "as if it had too few digits"
    how = "as if it had passed through a float" if -28 < size < -22 else how
    return f"{name} is off by one part in 2^{-size:.1f}, {how}"


def _rounding(c: Comparison) -> str | None:
    unit = _unit(c)
    gaps = {z: abs(p - c.wanted(z)) for z, p in c.realised.items()}
    is_coarse = all(gap < _FEW_UNITS * c.as_ball(unit) for gap in gaps.values())
    if is_coarse and unit < 2.0**-7 and isinstance(c.ideal, Gaussian):
        return (
            "too few random bits, or a table that is rounded the wrong way: each probability is "
            f"a multiple of 2^{log2(Fraction(unit)):.1f}, and none is off by more than a few"
        )
    if approximately(distance := sum(gaps.values()) / 2) < 2.0**-16:
        if c.excess(c.worst) > 1:
            return f"its tail is too heavy: the weights or the table are wrong at {c.worst}"
        return (
            "a constant, a table or a polynomial is less precise than the claim needs: "
            f"a probability of 2^{log2_of(distance):.1f} is in the wrong place"
        )
    return None
