"""What a sampler is asked for, and the parameters of the two designs on single words.

docs/samplers.md derives both. The others are `LimbEnvelope`, and `GaussianTable` in tables.py.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from galactics.core.distributions.budget import Budget
from galactics.core.distributions.gaussians import Divergence
from galactics.core.numbers.expression import Expression
from galactics.core.numbers.numeric import value_of

GROUP = 16
"""Random bytes are laid out for so many candidates at a time, one field after the other."""
NARROW_SIGMA = 2**24  # the largest whose samples are `int32_t`
INVERSE_POINT = 62  # a secret 1 / sigma has so many fraction bits
EXPONENT_POINT = 56  # and so has y, in the weight 2^-y
DISTANCE_POINT = 60  # and v, in y = v^2
FARTHEST = 15  # the largest v that is squared. Its weight is zero in any word that we compare.
MOST_SAMPLER_BITS = 52  # as y has 56 fraction bits, and several roundings go into it
MOST_STATISTICAL_BITS = 128
DOUBLE_BITS = 53
SCAN_BITS, SCAN_LOW_BITS = 95, 32
OUT_OF_RANGE = -(2**30)
"""What stands for a sample whose sigma is outside the proved range."""
SLACK = Fraction(1, 2**20)
"""A caller's 1 / sigma may be past either end by this share, which is more than a float rounds."""


@dataclass(frozen=True)
class Sampling:
    """Gaussians of every sigma from `least` to `most`. The two are one, unless the centre is
    secret or sigma is public and set at run time.

    With a secret centre, the numbers of rejections must meet the budget too, unless the request
    has set it aside by asking for fewer bits than it needs.
    """

    least: Expression
    most: Expression
    secret_centre: bool
    bits: int
    budget: Budget
    budget_set_aside: bool = False
    error: Divergence = "renyi"
    public_sigma: bool = False

    @property
    def rate_bits(self) -> int:
        """The rate of rejections must be the same for all secrets, to so many bits."""
        return self.bits if self.budget_set_aside else self.budget.bits

    @property
    def sigmas(self) -> tuple[Fraction, Fraction]:
        return value_of(self.least), value_of(self.most)

    @property
    def varies(self) -> bool:
        return len(set(self.sigmas)) > 1

    @property
    def inverses(self) -> tuple[int, int]:
        """The least and the largest secret 1 / sigma that give a sample, with the slack."""
        least, most = self.sigmas
        one = 2**INVERSE_POINT
        return math.floor(one * (1 - SLACK) / most), math.ceil(one * (1 + SLACK) / least)

    @property
    def limits(self) -> tuple[Fraction, Fraction] | None:
        """Those of a public sigma, widened to the next doubles, which is how callers hold them."""
        if not self.public_sigma:
            return None
        least, most = self.sigmas
        fine, coarse = (Fraction(2) ** (int(end).bit_length() - DOUBLE_BITS) for end in self.sigmas)
        return math.floor(least / fine) * fine, math.ceil(most / coarse) * coarse

    @property
    def wide(self) -> bool:
        return self.sigmas[1] > NARROW_SIGMA


@dataclass(frozen=True)
class Scan:
    """A magnitude is the number of `tails` above a uniform of SCAN_BITS bits, and gets a fair sign.

    Each entry is one word: a large one has no low bits, and a small one no high bits.
    """

    tails: tuple[int, ...]

    template = "scan"
    field_bytes = (8, 4)

    @property
    def large(self) -> int:
        return sum(tail >> 63 > 0 for tail in self.tails)

    @property
    def words(self) -> list[int]:
        return [tail >> SCAN_LOW_BITS if tail >> 63 else tail for tail in self.tails]

    @property
    def masses(self) -> list[int]:
        return [a - b for a, b in pairwise([1 << SCAN_BITS, *self.tails, 0])]


@dataclass(frozen=True)
class Envelope:
    """Rejection under a coarse staircase, whose errors cost time and no precision.

    One long uniform picks a row with its first `table_bits`, and what it then exceeds the row's
    start by must be below the candidate's weight. `tails` has the starts of the common rows. Its
    last entry is also the number of rare rows, which follow with one unit each.

    The weight of a candidate at the distance d is 2^-y, where y is `start` plus d^2 / (2 sigma^2
    ln 2). `rate` and `shift` stand for that factor or its root: see `Candidate.exponent`.
    `inverses` are the limits of a secret 1 / sigma. A `wide` one may be `batched` as a narrow one
    is, so that it can use lanes.
    """

    tails: tuple[int, ...]
    row_bits: int
    offset_bits: int
    middle_bits: int
    low_bits: int
    rate: int
    shift: int
    start: int
    secret_centre: bool = False
    wide: bool = False
    inverses: tuple[int, int] | None = None
    batched: bool = False

    template = "envelope"

    @property
    def table_bits(self) -> int:
        """A row's number and a position in it share 16 bits."""
        return 16 - self.row_bits

    @property
    def starts(self) -> list[int]:
        """Of every row. They fall, and row 0 ends at 2^`table_bits`."""
        return [*self.tails, *reversed(range(self.tails[-1]))]

    @property
    def widths(self) -> list[int]:
        return [a - b for a, b in pairwise([1 << self.table_bits, *self.starts])]

    @property
    def high_bits(self) -> int:
        return self.table_bits + self.middle_bits

    @property
    def uniform_bits(self) -> int:
        return self.high_bits + self.low_bits

    @property
    def magnitude_bits(self) -> int:
        return self.row_bits + self.offset_bits

    @property
    def stride(self) -> Fraction:
        """No candidate of row j is nearer to the centre than j times this."""
        return Fraction(2) ** self.offset_bits

    @property
    def ranked(self) -> bool:
        """With -1 offset bits, a row is one integer, and the rows are in order of distance. The
        staircase then has twice as many steps, which matters where sigma is near 1."""
        return self.offset_bits < 0

    @property
    def reach(self) -> int:
        """Every integer that is nearer than this to the centre is a candidate."""
        return math.floor(len(self.starts) * self.stride)

    @property
    def squares_first(self) -> bool:
        """Whether a distance is an integer whose square fits 32 bits, which is the cheaper form."""
        return not self.secret_centre and self.magnitude_bits < 16

    @property
    def words(self) -> int:
        """Those of a wide sample, with its sign."""
        return self.magnitude_bits // 64 + 1 if self.wide else 0

    @property
    def offset_words(self) -> int:
        """Those that are drawn for the offset alone. Otherwise it shares the uniform's middle."""
        shares = self.batched and self.words == 1 and self.middle_bits + self.offset_bits <= 64
        return 0 if shares else self.words

    @property
    def inverse_shift(self) -> int:
        """It moves the largest secret 1 / sigma to the top of a word."""
        return 64 - self.inverses[1].bit_length() if self.inverses else 0

    @property
    def field_bytes(self) -> tuple[int, int, int, int]:
        """The uniform's first bits; its last, and the sign; its middle, and a short offset; and a
        long offset."""
        extra = self.middle_bits + max(self.offset_bits, 0) * (not self.offset_words)
        return 2, 8, 4 if extra <= 32 else 8, 8 * self.offset_words
