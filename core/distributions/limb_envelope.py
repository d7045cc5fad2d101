"""The parameters of the sampler that works on numbers of several limbs.

It rejects under a staircase, as `Envelope` does, and docs/noise.md derives it. A candidate goes
through a chain of stages. Each is a function from arrays of words to arrays of words, and is proved
by itself. Every number has its lowest limb first.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

LIMB_BITS = 30
"""A column of such products fits a word, so only its end needs a carry, and a 32-bit multiplier
serves: that of a microcontroller, or of an AVX2 lane."""
PICK_BITS = 12  # the uniform's first bits, which pick a row
ROWS_PER_WORD = 4  # a word of the table has 16 bits for each
STRIDE_BITS = 2  # a row is about sigma / 2^STRIDE_BITS wide, or else a single integer
STEP_BITS = 3  # a public sigma picks its staircase by so many bits after its first
START_BITS = LIMB_BITS + 4
MOST_UNIFORM_BITS = 192


class Stage(NamedTuple):
    """The names of the arrays that a function writes, and of those that it reads."""

    writes: tuple[str, ...]
    reads: tuple[str, ...]


@dataclass(frozen=True)
class LimbEnvelope:
    """A candidate's magnitude is a row, followed by up to `offset_bits` random bits.

    The numbers v and t and the rate have `limbs` limbs after the point, and the weight has
    `power_point` bits there. Each of `plans` has what the stages need to know of a sigma: see
    `plan_widths`. A public sigma has `limits`, and a plan for each step between them.
    """

    uniform_bits: int
    offset_bits: int
    row_bits: int
    row_words: int
    limbs: int
    power_point: int
    wide: bool
    limits: tuple[Fraction, Fraction] | None = None
    plans: tuple[tuple[int, ...], ...] = ()

    template = "limbs"
    block = 64  # the most candidates for which bytes are drawn at once

    @property
    def stages(self) -> Mapping[str, Stage]:
        """Those of a candidate whose bytes have been unpacked, in order."""
        plan = ("plan",) if self.limits else ()
        return {
            "locate": Stage(("place",), ("pick", "plan")),
            "propose": Stage(("value", "distance"), ("fields", "place", *plan)),
            "scale": Stage(("v",), ("distance", "plan")),
            "square": Stage(("y",), ("v", "plan")),
            "power": Stage(("weight",), ("y",)),
            "decide": Stage(("kept",), ("fields", "place", "y", "weight")),
        }

    @property
    def setup_stages(self) -> Mapping[str, Stage]:
        """Those that take a public sigma to its plan."""
        if not self.limits:
            return {}
        return {
            "classify": Stage(("choice",), ("sigma",)),
            "divide": Stage(("step",), ("division",)),
        }

    @property
    def all_stages(self) -> Mapping[str, Stage]:
        return {**self.stages, **self.setup_stages}

    @property
    def widths(self) -> Mapping[str, tuple[int, ...]]:
        """The bits that each word of an array may have. The stage that writes it is proved to keep
        to them, and those that read it may count on that."""
        fraction, lower = (LIMB_BITS,) * self.limbs, (self.power_point - 1) // LIMB_BITS
        # The negative side adds one to a distance's lowest limb, with no carry.
        lowest, *distance = *(LIMB_BITS,) * self.distance_limbs, self.row_bits
        return {
            "pick": (PICK_BITS,),
            "fields": tuple(8 * size for size in self.field_bytes),
            "place": (self.row_bits, PICK_BITS),
            "value": (64,) * self.value_words,
            "distance": (lowest + 1, *distance),
            "v": (*fraction, self.row_bits + 2),
            "y": (*fraction, 2 * self.row_bits + 6),
            "weight": (*(LIMB_BITS,) * lower, self.power_point + 2 - LIMB_BITS * lower),
            "kept": (1,),
            "plan": self.plan_widths,
            "sigma": (64, 32),
            "choice": (64,) * 4,
            "division": (64, 1, 64),
            "step": (64, 1),
        }

    @property
    def plan_widths(self) -> tuple[int, ...]:
        """The start of the exponent, the rate, where each common row ends, and how wide it is.

        A public sigma's last word is its number of offset bits. Until that sigma is set, its rate
        and its last word hold the dividend that gives the rate.
        """
        rows = (64,) * 2 * self.row_words
        return START_BITS, *(LIMB_BITS,) * self.limbs, *rows, *(64,) * bool(self.limits)

    @property
    def rate_words(self) -> slice:
        """Where a plan has the limbs of its rate."""
        return slice(1, 1 + self.limbs)

    @property
    def table_words(self) -> slice:
        """Where it has the ends of its common rows, and then their widths."""
        return slice(self.rate_words.stop, self.rate_words.stop + 2 * self.row_words)

    @property
    def distance_limbs(self) -> int:
        """Those after the point. Offset bits past them hardly change the weight."""
        return min(-(-self.offset_bits // LIMB_BITS), self.limbs)

    @property
    def value_words(self) -> int:
        """With a public sigma, one more bit keeps every sample away from the least value."""
        return (self.row_bits + self.offset_bits + bool(self.limits)) // 64 + 1

    @property
    def words(self) -> int:
        """Those of a wide sample."""
        return self.value_words if self.wide else 0

    @property
    def head_bytes(self) -> int:
        """Those that every candidate draws. A public sigma draws the rest four at a time."""
        offset_bits = 0 if self.limits else self.offset_bits
        return max((self.uniform_bits + 1 + offset_bits + 7) // 8, 4)

    @property
    def spare_bits(self) -> int:
        """Those of the head that are left for the offset."""
        return 8 * self.head_bytes - self.uniform_bits - 1

    @property
    def field_bytes(self) -> tuple[int, ...]:
        """From the top of the first field on, they are the uniform, the side and the offset."""
        head, more = self.head_bytes, (self.offset_bits - self.spare_bits + 31) // 32
        return *(8,) * (head // 8), *(4,) * (head % 8 // 4), *(1,) * (head % 4), *(4,) * more

    @property
    def field_starts(self) -> list[int]:
        return list(accumulate(self.field_bytes[:-1], initial=0))

    @property
    def steps(self) -> range:
        """The step of each plan, for a public sigma. Every octave from 2^STRIDE_BITS on has the
        same steps, since its rows are wider in proportion."""
        assert self.limits is not None
        first, last = (step_of(each) for each in self.limits)
        top = STRIDE_BITS << STEP_BITS
        return range(min(first, top), min(last + 1, top + (1 << STEP_BITS)))


def to_limbs(number: int, count: int) -> list[int]:
    """The top one has all the bits that are left."""
    lower = [(number >> LIMB_BITS * k) % 2**LIMB_BITS for k in range(count - 1)]
    return [*lower, number >> LIMB_BITS * (count - 1)]


def from_limbs(limbs: Sequence[int]) -> int:
    return sum(limb << LIMB_BITS * k for k, limb in enumerate(limbs))


def offset_bits_of(sigma: Fraction) -> int:
    """Those of a public sigma."""
    return max(normalised(sigma)[0] - STRIDE_BITS, 0)


def normalised(sigma: Fraction) -> tuple[int, int]:
    """(e, m) for which sigma >= 1 is m 2^(e - 63), rounded down, where m has 64 bits."""
    octave = int(sigma).bit_length() - 1
    return octave, int(sigma * Fraction(2) ** (63 - octave))


def step_of(sigma: Fraction) -> int:
    """Its octave, followed by the STEP_BITS after its first bit."""
    octave, mantissa = normalised(sigma)
    return (octave - 1 << STEP_BITS) + (mantissa >> 63 - STEP_BITS)


def sigmas_of(step: int) -> tuple[Fraction, Fraction]:
    """The least sigma of a step, and that of the next."""
    octave, part = divmod(step, 1 << STEP_BITS)
    unit = Fraction(2**octave, 1 << STEP_BITS)
    return 2**octave + part * unit, 2**octave + (part + 1) * unit
