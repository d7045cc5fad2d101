"""Tables for a rANS coder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate

SLOTS = 1 << 12
RECIPROCAL_BITS = 44
# With states of 16 bits or more, a symbol costs at most this much above its share of the slots.
WASTE = math.log2(1 + SLOTS / 2**16)


@dataclass(frozen=True)
class Alphabet:
    frequencies: tuple[int, ...]

    @classmethod
    def of(cls, weights: Sequence[Fraction]) -> "Alphabet":
        """One slot for each symbol, and the rest shared out by largest remainder."""
        scale = (SLOTS - len(weights)) / sum(weights, Fraction(0))
        shares = [1 + weight * scale for weight in weights]
        order = sorted(range(len(shares)), key=lambda k: -(shares[k] % 1))
        extra = order[: SLOTS - sum(map(math.floor, shares))]
        return cls(tuple(math.floor(share) + (k in extra) for k, share in enumerate(shares)))

    @property
    def symbols(self) -> list[tuple[int, int, int]]:
        """For each symbol: a reciprocal that divides states exactly, its first slot, its count."""
        starts = accumulate(self.frequencies, initial=0)
        return [
            (-(-(1 << RECIPROCAL_BITS) // f), s, f)
            for f, s in zip(self.frequencies, starts, strict=False)
        ]

    @property
    def slots(self) -> list[int]:
        return [k for k, frequency in enumerate(self.frequencies) for _ in range(frequency)]

    @cached_property
    def costs(self) -> list[float]:
        """The most bits that each symbol adds."""
        return [math.log2(SLOTS / frequency) + WASTE for frequency in self.frequencies]
