"""Tables in emitted C: the sampler's base table, and the terms of a direct cosh."""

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
