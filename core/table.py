"""The base table of the Gaussian sampler."""

from dataclasses import dataclass

HIGH_BITS = 63


@dataclass(frozen=True)
class GaussianTable:
    """`tails[j]` / 2^(HIGH_BITS + `low_bits`) is the probability that the row exceeds j."""

    offset_bits: int
    low_bits: int
    tails: tuple[int, ...]

    @property
    def stride(self) -> int:
        return 1 << self.offset_bits
