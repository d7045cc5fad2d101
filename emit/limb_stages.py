"""The programs of the sampler on limbs, one for each stage. docs/noise.md derives them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, combinations_with_replacement, product
from operator import add

from galactics.core.distributions.designs import GROUP
from galactics.core.distributions.limb_envelope import (
    LIMB_BITS,
    PICK_BITS,
    STEP_BITS,
    STRIDE_BITS,
    LimbEnvelope,
    normalised,
)
from galactics.core.numbers.polynomial import Coefficients
from galactics.emit import helpers as h
from galactics.emit.limb_arithmetic import (
    LIMB_MASK,
    Bits,
    Limb,
    carried,
    clipped,
    constant_limbs,
    literal,
    named,
    products,
    shifted_down,
    taken,
)
from galactics.emit.words import Programs, Word, variables

_TOPS = 0x8000_8000_8000_8000


def limb_programs(design: LimbEnvelope, polynomial: Coefficients, lanes: bool) -> Programs:
    """The words of each array, by its name."""
    stages = _Stages(design, lanes)
    programs = {
        "place": stages.place(),
        **stages.proposal(),
        "v": stages.scaled(),
        "y": stages.exponent(),
        "weight": stages.weight(polynomial),
        "kept": [stages.decision()],
    }
    if design.limits and not lanes:
        programs |= {"choice": stages.choice(), "step": stages.division_step()}
    return programs


@dataclass(frozen=True)
class _Stages:
    design: LimbEnvelope
    lanes: bool

    def _array(self, name: str) -> list[Word]:
        return variables(" ".join(f"{name}[{k}]" for k in range(len(self.design.widths[name]))))

    def _number(self, name: str, lowest: int, words: slice = slice(None)) -> list[Limb]:
        """The limbs in an array, of which the first is in the column `lowest`."""
        pairs = list(zip(self._array(name), self.design.widths[name], strict=True))[words]
        return [Limb(word, lowest + k, 2**width - 1) for k, (word, width) in enumerate(pairs)]

    def _random(self, skipped: int, width: int) -> list[Bits]:
        """So many of a candidate's random bits, after the first `skipped`."""
        sizes = self.design.widths["fields"]
        ends = zip(self._array("fields"), accumulate(sizes), sizes, strict=True)
        pieces = [Bits(word, -end, size) for word, end, size in ends]
        return clipped(pieces, -skipped - width, width)

    def place(self) -> list[Word]:
        """Four rows are compared at a time, each in 16 bits of a word."""
        d, (pick,) = self.design, self._array("pick")
        table = self._array("plan")[d.table_words]
        ends, sizes = table[: d.row_words], table[d.row_words :]
        twice = (pick | pick << 16).named("twice")
        picks = (twice | twice << 32 | _TOPS).named("picks")
        passed = [((picks - end) & _TOPS).named(f"passed{k}") for k, end in enumerate(ends)]
        ones = [(each >> 15).named(f"ones{k}") for k, each in enumerate(passed)]
        skipped = ((a - b) & size for a, b, size in zip(passed, ones, sizes, strict=True))
        beyond = (pick - _total(list(skipped), "skipped")).named("beyond")
        note = "Past the common rows, each uniform is a row of its own."
        is_rare = h.mask(passed[-1] >> 63, self.lanes).named("is_rare", note)
        return [_total(ones, "rows") + (beyond & is_rare), beyond & ~is_rare]

    def proposal(self) -> Programs:
        d, row = self.design, self._array("place")[0]
        bit = named(taken(self._random(d.uniform_bits, 1), 0, 1), "is_negative")
        side = h.mask(bit, self.lanes).named("side")
        offset = self._random(d.uniform_bits + 1, d.offset_bits)
        whole = [*offset, Bits(row, d.offset_bits, d.row_bits)]
        # A public sigma's magnitude starts at the top of its words, and is shifted down from there.
        spare = 64 * d.value_words - d.row_bits - d.offset_bits if d.limits else 0
        lows = (64 * k - spare for k in range(d.value_words))
        words = [named(taken(whole, low, 64), f"magnitude{k}") for k, low in enumerate(lows)]
        if d.limits:
            dropped = (spare + d.offset_bits - self._array("plan")[-1]).named("dropped")
            words = shifted_down(words, dropped, "n", self.lanes)
        # The negative side is one integer further: its unused bits are all set, and one is added.
        distance = [row]
        for k in range(d.distance_limbs):
            limb = taken(offset, d.offset_bits - LIMB_BITS * (k + 1), LIMB_BITS)
            if d.limits:
                limb = h.select(self._unused(k), side, named(limb, f"offset{k}"))
            elif unused := LIMB_MASK >> d.offset_bits - LIMB_BITS * k:
                limb = limb | (side & unused)
            distance.insert(0, limb)
        distance[0] = distance[0] + bit
        return {"value": [word ^ side for word in words], "distance": distance}

    def _unused(self, k: int) -> Word:
        """The bits of the distance's limb k after the point that a public sigma has no use for."""
        used = self._array("plan")[-1]
        if k:
            excess = (used - LIMB_BITS * k).named(f"excess{k}")
            used = excess & ~h.mask(excess >> 63, self.lanes)
        return h.shift_right(LIMB_MASK, used).named(f"unused{k}")

    def scaled(self) -> list[Word]:
        d = self.design
        distance = self._number("distance", -d.distance_limbs)
        rate = self._number("plan", 0, d.rate_words)
        return [limb.word for limb in carried(products(product(distance, rate)), "v", d.limbs + 1)]

    def exponent(self) -> list[Word]:
        d, v = self.design, self._number("v", 0)
        pairs = []
        for a, b in combinations_with_replacement(v, 2):
            factor = b if a is b else Limb(b.word << 1, b.column, 2 * b.most)
            pairs.append((a, factor._replace(column=b.column - d.limbs)))
        start = self._number("plan", d.limbs - 1, slice(1))
        *fraction, whole = carried(products(pairs) + start, "y", d.limbs + 1)
        return [*(limb.word ^ LIMB_MASK for limb in fraction), whole.word]

    def weight(self, polynomial: Coefficients) -> list[Word]:
        """Horner's rule. All coefficients are positive, and the high ones take fewer limbs."""
        d = self.design
        t = self._number("y", -d.limbs, slice(d.limbs))
        total, count = list[Limb](), len(d.widths["weight"])
        for power, coefficient in reversed(list(enumerate(polynomial))):
            terms = constant_limbs(round(coefficient * 2**d.power_point), count)
            if total:
                terms = products(product(total, t)) + terms
                terms = carried(terms, f"p{power}", 0 if power else count)
            total = terms
        return [limb.word for limb in total]

    def decision(self) -> Word:
        """Both sides stand at the top of their words. With ones after the uniform's last bit, it
        is the lesser just where it is below the weight rounded down."""
        d, halvings = self.design, self._array("y")[-1]
        count = -(-d.uniform_bits // 64)
        limbs = zip(self._array("weight"), d.widths["weight"], strict=True)
        weight = [Bits(word, LIMB_BITS * k, width) for k, (word, width) in enumerate(limbs)]
        lows = [d.power_point + 2 - 64 * (count - k) for k in range(count)]
        words = [named(taken(weight, low, 64), f"top{k}") for k, low in enumerate(lows)]
        words = shifted_down(words, halvings, "bound", self.lanes)
        rest = d.uniform_bits - PICK_BITS
        uniform = [*self._random(PICK_BITS, rest), Bits(self._array("place")[1], rest, PICK_BITS)]
        padding, borrow = 64 * count - d.uniform_bits, None
        for k, bound in enumerate(words):
            u = taken(uniform, 64 * k - padding, 64)
            u = named(u | 2**padding - 1 if padding and not k else u, f"u{k}")
            gap = u - bound if borrow is None else u - bound - borrow
            borrow = (((~u & bound) | ((~u | bound) & gap)) >> 63).named(f"borrow{k}")
        assert borrow is not None
        return borrow & ((halvings - (64 << (count - 1).bit_length())) >> 63)

    def choice(self) -> list[Word]:
        d, (mantissa, exponent) = self.design, self._array("sigma")
        assert d.limits is not None
        # The bias keeps the octave positive, whatever the exponent.
        bias = 2**31
        m, octave = mantissa, (exponent ^ bias) + 63
        for size in (32, 16, 8, 4, 2, 1):
            is_short = h.below(m, 1 << 64 - size).named(f"is_short{size}")
            m = h.select(is_short, m << size, m).named(f"m{size}")
            octave = (octave - (is_short & size)).named(f"octave{size}")
        least, most = (
            (literal(e + bias), literal(digits)) for e, digits in map(normalised, d.limits)
        )
        outside = _is_below((octave, m), least) | _is_below(most, (octave, m))
        inside = (h.below(0, mantissa) & ~outside).named("inside")
        lowest = h.select(h.below(octave, bias + STRIDE_BITS), octave, literal(bias + STRIDE_BITS))
        lowest = lowest.named("lowest", "the octave of sigma, in rows")
        offset_bits = (octave - lowest).named("offset_bits")
        step = ((lowest - bias) << STEP_BITS) + ((m << 1) >> 64 - STEP_BITS)
        more = (offset_bits + 31 - d.spare_bits) >> 5
        group_bytes = (more << (4 * GROUP).bit_length() - 1) + GROUP * d.head_bytes
        return [word & inside for word in (group_bytes, step - d.steps[0], offset_bits, m)]

    def division_step(self) -> list[Word]:
        remainder, bit, divisor = self._array("division")
        low = (remainder << 1 | bit).named("low")
        fits = (h.mask(remainder >> 63) | ~h.below(low, divisor)).named("fits")
        return [low - (divisor & fits), fits & 1]


def _total(words: Sequence[Word], name: str) -> Word:
    """The sum of all their 16-bit parts."""
    four = named(reduce(add, words), f"{name}4")
    two = (four + (four >> 32)).named(f"{name}2")
    return (two + (two >> 16)) & 0xFFFF


def _is_below(a: tuple[Word, Word], b: tuple[Word, Word]) -> Word:
    """For pairs whose first words count first."""
    return h.below(a[0], b[0]) | (~h.below(b[0], a[0]) & h.below(a[1], b[1]))
