"""Horner's rule in fixed point, with the width of each step chosen from the error budget.

Stage k holds c_k + v * (stage k + 1). What it loses in rounding is multiplied by |v|^k, which is at
most 2^-k, so inner stages get by with narrower words than outer ones.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby
from operator import mul

from galactics.core.functions.pieces import Powers
from galactics.emit.functions.tables import Column, Table
from galactics.emit.functions.words import LIMB, Builder, Word, round_up

MOST_BITS = 640
_HEADROOM = 1.02


@dataclass(frozen=True)
class Fixed:
    """A word that stands for itself times 2^-scale."""

    word: Word
    scale: int


@dataclass(frozen=True)
class Layout:
    """For each stage, a bound on its size, its width and its scale.

    Odd powers have one more stage outermost, which multiplies by t and has no coefficient.
    `factors` bound what each stage multiplies the next one by.
    """

    powers: Powers
    looped: bool
    factors: tuple[float, ...]
    sizes: tuple[float, ...]
    widths: tuple[int, ...]
    scales: tuple[int, ...]

    @cached_property
    def weights(self) -> list[float]:
        return list(accumulate(self.factors, mul, initial=1.0))

    @property
    def coefficient_scales(self) -> tuple[int, ...]:
        return self.scales[self.powers == "odd" :]

    @cached_property
    def rounding(self) -> float:
        """The most that rounding the coefficients changes the polynomial by."""
        return sum(w * 2.0**-scale for w, scale in zip(self.weights, self.scales, strict=True)) / 2

    @cached_property
    def noise(self) -> float:
        """The most that the code's value differs from the polynomial's.

        A product is rounded down once, at the coarser scale of two. Its factor is cut to the inner
        stage's width, and a square has been rounded before that.
        """
        total, cuts = 0.0, 1 if self.powers == "all" else 2
        for k, weight in enumerate(self.weights[:-1]):
            is_whole = self.widths[k] > self.widths[k + 1] == LIMB
            coarser = self.scales[k] if is_whole else min(self.scales[k : k + 2])
            total += weight * (2.0**-coarser + cuts * self.sizes[k + 1] / 2 ** self.widths[k + 1])
        return total

    def holds(self, sizes: Sequence[float]) -> bool:
        return all(new <= old for new, old in zip(sizes, self.sizes, strict=True))


def factors_of(powers: Powers, reach: float, degree: int) -> tuple[float, ...]:
    inner = (reach if powers == "all" else reach**2,) * degree
    return (reach, *inner) if powers == "odd" else inner


def sizes_of(powers: Powers, reach: float, coefficients: Sequence[float]) -> list[float]:
    """Bounds on the stages of one piece, as interval arithmetic gives them."""
    terms = [0.0, *coefficients] if powers == "odd" else coefficients
    sizes = [abs(terms[-1])]
    factors = factors_of(powers, reach, len(coefficients) - 1)
    for term, factor in zip(terms[-2::-1], factors[::-1], strict=True):
        sizes.append(abs(term) + factor * sizes[-1])
    sizes[-1] += 1  # for the half that rounds the result
    return sizes[::-1]


def layout_for(
    powers: Powers, looped: bool, reach: float, sizes: Sequence[float], allowed: float
) -> Layout | None:
    """The narrowest words whose noise and rounding stay within `allowed`."""
    factors = factors_of(powers, reach, len(sizes) - 1 - (powers == "odd"))
    weights = list(accumulate(factors, mul, initial=1.0))
    # A stage must also have room for what the next fit may add, and for its own rounding.
    padded = [max(_HEADROOM * size, allowed / w) for size, w in zip(sizes, weights, strict=True)]
    tops = [math.ceil(math.log2(_HEADROOM * size)) + 1 for size in padded]
    tops = [max(tops)] * len(tops) if looped else tops
    least = (top + math.log2(w / allowed) for top, w in zip(tops, weights, strict=True))
    widths = [round_up(math.ceil(bits)) for bits in least]
    while max(widths) <= MOST_BITS:
        widths = [max(widths if looped else widths[k:]) for k in range(len(widths))]
        scales = tuple(bits - top for bits, top in zip(widths, tops, strict=True))
        layout = Layout(powers, looped, factors, tuple(padded), tuple(widths), scales)
        if layout.noise + layout.rounding <= allowed:
            return _with_fewer_shifts(layout, allowed)
        losses = [weights[max(k - 1, 0)] * 2.0**-scale for k, scale in enumerate(scales)]
        widths[losses.index(max(losses))] += LIMB
    return None


def _with_fewer_shifts(layout: Layout, allowed: float) -> Layout:
    """Neighbours that share a scale need no shift between them. Inner ones can best afford it."""
    stages = range(len(layout.widths))
    for _, group in groupby(reversed(stages), key=layout.widths.__getitem__):
        run: list[int] = []
        for k in group:
            common = min(layout.scales[j] for j in (*run, k))
            scales = tuple(common if j in (*run, k) else layout.scales[j] for j in stages)
            shared = replace(layout, scales=scales)
            if shared.noise + shared.rounding <= allowed:
                layout, run = shared, [*run, k]
            else:
                run = [k]
    return layout


def columns(layout: Layout, polynomials: Sequence[Sequence[int]], half: bool) -> dict[int, Column]:
    """By stage, the innermost first. With `half`, the value is 1/2 more, so that cutting it short
    rounds it."""
    rows = [[0, *each] if layout.powers == "odd" else list(each) for each in polynomials]
    for row in rows if half and layout.scales[0] > 0 else ():
        row[0] += 1 << layout.scales[0] - 1
    return {
        k: Column([row[k] for row in rows], layout.widths[k], layout.looped)
        for k in reversed(range(len(layout.widths)))
    }


def square(b: Builder, t: Word, layout: Layout) -> Word:
    """With all of its bits after the point, as t has."""
    if t.bits == LIMB:
        return b.product(t, t).called("square")
    t = _fraction(b, t, max(t.bits, layout.widths[0]))
    return b.high(t, t).called("square")


def evaluate(b: Builder, layout: Layout, table: Table, t: Word, v: Word) -> Fixed:
    """v is t, or its square."""
    innermost = len(layout.widths) - 1
    total = table[innermost].called("p", "The polynomial, by Horner's rule.")
    if layout.looped and innermost:
        bits, v = total.bits, _fraction(b, v, min(v.bits, total.bits))
        v = b.limbs(v) if total.is_array else v
        carried = b.make("loop", (total, v), bits, (), innermost).called("p")
        step = b.add(b.high(carried, v), table.in_turn(innermost - 1, carried), bits)
        return Fixed(_bounded(b.make("again", (carried, step), bits), layout, 0), layout.scales[0])
    for k in reversed(range(innermost)):
        factor = t if layout.powers == "odd" and not k else v
        factor = _fraction(b, factor, min(factor.bits, total.bits))
        bits, finer = layout.widths[k], layout.scales[k + 1] - layout.scales[k]
        if bits > total.bits == LIMB:
            product = b.shifted(b.product(total, factor), finer + LIMB, bits)
        else:
            product = b.shifted(b.high(total, factor), finer, bits)
        total = _bounded(b.add(product, table[k], bits), layout, k).called("p")
    return Fixed(total, layout.scales[0])


def _bounded(word: Word, layout: Layout, k: int) -> Word:
    bound = math.ceil(math.ldexp(layout.sizes[k] * 1.01, layout.scales[k]))
    if word.is_unsigned:
        return word.within(-bound, bound)
    return word.within(max(word.lower, -bound), min(word.upper, bound))


def _fraction(b: Builder, v: Word, bits: int) -> Word:
    """The same fraction in another width, rounded down."""
    return b.shifted(v, v.bits - bits, bits)
