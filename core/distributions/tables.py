"""Tables in emitted C: the samplers' tables, and the terms of series."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

HIGH_BITS = 63


@dataclass(frozen=True)
class GaussianTable:
    """`tails[j]` / 2^(HIGH_BITS + `low_bits`) is the probability that the row exceeds j."""

    offset_bits: int
    low_bits: int
    tails: tuple[int, ...]

    template = "original"

    @property
    def stride(self) -> int:
        return 1 << self.offset_bits

    @property
    def rows(self) -> list[tuple[int, int]]:
        """Each entry as its high and low bits."""
        return [divmod(tail, 1 << self.low_bits) for tail in self.tails]

    @property
    def field_bytes(self) -> tuple[int, int, int, int]:
        """A candidate's random bytes: the row's first bits with the sign, the trial's uniform, the
        row's further bits, and the offset. Each field is an array over a block's candidates."""
        return 8, 8, 4 if self.low_bits <= 32 else 8, 1 if self.offset_bits <= 8 else 4

    def largest_argument(self, row: int) -> int:
        """The largest input of exp among the candidates of one row."""
        return (self.stride - 1) * (self.stride - 1 + 2 * self.stride * row)


@dataclass(frozen=True)
class DirectCosh:
    """The sum of `terms[k]` (x / 2^`input_bits`)^2k / 2^`point`, in `width` bits with a sign."""

    input_bits: int
    point: int
    width: int
    terms: tuple[int, ...]

    @property
    def rows(self) -> list[list[int]]:
        """Each term as 64-bit words, the lowest first."""
        return [[term >> b & 2**64 - 1 for b in range(0, self.width, 64)] for term in self.terms]


@dataclass(frozen=True)
class ScannedTable:
    """The row is the number of `tails` above a uniform of `bits` bits, and its value is `first` +
    row. If it is `signed`, the value then gets a fair sign."""

    bits: int
    tails: tuple[int, ...]
    first: int = 0
    signed: bool = False

    @classmethod
    def of_weights(
        cls, bits: int, weights: Sequence[int], first: int, signed: bool
    ) -> "ScannedTable":
        return cls(bits, tuple(accumulate(reversed(weights[1:])))[::-1], first, signed)

    @property
    def weights(self) -> list[int]:
        return [a - b for a, b in pairwise([1 << self.bits, *self.tails, 0])]

    @property
    def sample_bytes(self) -> int:
        """They hold the uniform, lowest bits first, and then the sign."""
        return (self.bits + self.signed + 7) // 8

    def limbs(self, width: int) -> list[list[int]]:
        """Each entry in limbs, the lowest first. C has no empty array, so one zero may stand in."""
        starts = range(0, self.bits, width)
        return [[tail >> k & (1 << width) - 1 for k in starts] for tail in self.tails or (0,)]


@dataclass(frozen=True)
class NearZero:
    """How a trial rejects an x below 2^`bits`, where 1 - exp or 1 - sech is too small for a word.

    With t = x / 2^`bits` and s = t^`power`, that probability is s 2^-`shift` times the series
    (terms[0] - terms[1] s + terms[2] s^2 - ...) / 2^63. Each factor is a trial of its own.
    """

    power: int
    bits: int
    shift: int
    terms: tuple[int, ...]
