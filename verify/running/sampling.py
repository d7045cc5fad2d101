"""Inputs on which to run compiled code, where there are too many to run them all."""

import itertools
import random
from fractions import Fraction

from galactics.core.numbers.domain import Domain, Point, Type
from galactics.core.numbers.floats import FloatType

SAMPLES = 2048


def spread(first: int, last: int, count: int = SAMPLES) -> list[int]:
    """Both ends, the powers of two and their neighbours, and an integer from each stretch."""
    draw, total = random.Random(0), last - first + 1
    powers = range(max(-first, last).bit_length() + 1)
    round_ones = {sign * 2**k + step for k in powers for sign in (1, -1) for step in (-1, 0)}
    stretches = {first + (total * k + draw.randrange(total)) // count for k in range(count)}
    return sorted(x for x in {first, last} | round_ones | stretches if first <= x <= last)


def spread_over(domain: Domain, count: int = SAMPLES) -> list[Point]:
    """Several inputs are shuffled against each other, and the corners are added."""
    draw = random.Random(0)
    columns = [
        _numbers(kind, *ends, count, draw)
        for kind, ends in zip(domain.types, domain.box, strict=True)
    ]
    if len(columns) == 1:
        return [(n,) for n in columns[0]]
    length = max(map(len, columns))
    shuffled = [draw.sample(each * -(-length // len(each)), length) for each in columns]
    notable = [
        {first, last, *(n for n in (-1, 0, 1) if first < n < last)} for first, last in domain.box
    ]
    corners = itertools.product(*(notable if len(columns) < 5 else domain.box))
    return sorted({*corners, *zip(*shuffled, strict=True)})


def _numbers(kind: Type, first: int, last: int, count: int, draw: random.Random) -> list[int]:
    """Half of a float's stretches are even in its value, since most floats are tiny."""
    if not isinstance(kind, FloatType):
        return spread(first, last, count)
    lower, width, half = kind.value(first), kind.value(last) - kind.value(first), count // 2
    values = [lower + width * Fraction(k + draw.random()) / half for k in range(half)]
    powers = (sign * Fraction(2) ** k for k in range(-kind.bits, kind.bits + 1) for sign in (1, -1))
    found = {*map(kind.nearest, values), *spread(first, last, half)}
    found |= {kind.nearest(power) + step for power in powers for step in (-1, 0, 1)}
    return sorted(n for n in found if first <= n <= last)
