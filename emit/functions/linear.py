"""The reductions that take the fraction of a multiple of the input: for exp, and periods."""

import math
from collections.abc import Sequence
from functools import cached_property

import gmpy2

from galactics.core.functions.forms import Form
from galactics.core.functions.pieces import Piece
from galactics.core.functions.target import last_where
from galactics.core.numbers.numeric import Real
from galactics.emit.functions.domain import Domain
from galactics.emit.functions.horner import Fixed
from galactics.emit.functions.reduction import (
    Argument,
    Fractional,
    Reduction,
    integer,
    scaled,
)
from galactics.emit.functions.words import LIMB, Builder, Word, round_up

_FEW_PERIODS = 8


class _Linear(Fractional):
    """s is the fractional part of z = slope * a + offset."""

    def __init__(self, domain: Domain, slope: Real, offset: Real) -> None:
        super().__init__(domain)
        self.slope, self.offset = slope, offset
        self.orientation = 1 if slope > 0 else -1

    def z(self, a: int) -> Real:
        found, bits = self.slope * a + self.offset, self.domain.target.precision // 2
        return gmpy2.div_2exp(gmpy2.rint(gmpy2.mul_2exp(found, bits)), bits)

    def product(self, b: Builder, a: Word, blur: float, wraps: bool) -> tuple[Fixed, float]:
        """z, and its step. Where it `wraps`, only its fractional part is kept.

        The low half of a product with a short constant serves if the constant's rounding does not
        add up to too much. Otherwise it is the high half of a product with a long one.
        """
        farthest = max(-a.lower, a.upper)
        largest = int(max(abs(self.z(a.lower)), abs(self.z(a.upper)))) + 1
        whole = 0 if wraps else largest.bit_length() + 1
        for bits in (LIMB, 64):
            scale = bits - whole
            slope, offset = (int(gmpy2.rint(c * 2**scale)) for c in (self.slope, self.offset))
            error = abs(slope - self.slope * 2**scale) * farthest
            error += abs(offset - self.offset * 2**scale)
            if error <= blur * 2**scale and 0 < abs(slope) < 1 << bits - 1:
                z = b.add(b.times(a, slope, bits), offset, bits)
                ends = [slope * end + offset for end in (a.lower, a.upper)]
                z = z if wraps else z.within(min(ends), max(ends))
                return Fixed(z, scale), abs(slope) / 2**scale
        a, scale = b.signed(a), round_up(math.ceil(2 - math.log2(blur)))
        factor = b.signed(int(gmpy2.rint(gmpy2.mul_2exp(self.slope, scale + a.bits))))
        z = b.high(b.word(factor, max(factor.bits, a.bits)), a)
        z = b.add(z, int(gmpy2.rint(gmpy2.mul_2exp(self.offset, scale))), scale if wraps else 0)
        return Fixed(z, scale), 2.0**-scale


class Exponential(_Linear):
    title, adds_half = "a split of the exponent", False

    def __init__(self, domain: Domain, form: Form) -> None:
        ln2 = gmpy2.const_log2()
        super().__init__(domain, form.slope / ln2, form.offset / ln2 + gmpy2.log2(abs(form.factor)))
        self.form, self.keeps_sign = form, not form.constant
        ends = sorted(int(gmpy2.floor(self.z(a))) for a in (domain.first, domain.last))
        self.exponents, self.stretches = range(ends[0], ends[1] + 1), ends[1] - ends[0] + 1

    def g(self, s: Real) -> Real:
        return gmpy2.sign(self.form.factor) * gmpy2.exp2(s)

    def locate(self, a: int) -> tuple[Real, Real]:
        whole = gmpy2.floor(self.z(a))
        return self.z(a) - whole, gmpy2.exp2(whole)

    def copies(self) -> Sequence[tuple[Real, Real]]:
        return [(gmpy2.exp2(n), self.form.constant) for n in self.exponents]

    def argument(self, b: Builder, a: Word) -> Argument:
        z, step = self.product(b, a, self.blur, wraps=False)
        z.word.called("z", "The result is 2^z, and z is a whole exponent plus a fraction s.")
        whole = b.shifted(z.word, z.scale).called("exponent")
        s = b.shifted(z.word, z.scale - round_up(z.scale), round_up(z.scale)).called("s")
        return Argument(s, step, lambda p: scaled(b, p, whole, int(gmpy2.rint(self.form.constant))))


class Periodic(_Linear):
    """z counts periods."""

    title, parts = "a period", 1

    @property
    def repeats(self) -> float:
        return float(self.parts * abs(self.slope) * (self.domain.last - self.domain.first))

    def g(self, s: Real) -> Real:
        return self.domain.target.at(s / self.slope)

    def locate(self, a: int) -> tuple[Real, Real]:
        z = self.parts * self.z(a)
        return z - gmpy2.floor(z), 1

    def copies(self) -> Sequence[tuple[Real, Real]]:
        return [(1, 0)]

    def peaks(self, pieces: Sequence[Piece]) -> list[Real]:
        """Over many periods, some input comes near to each."""
        return [gain * peak + shift for peak in self._peaks for gain, shift in self.copies()]

    @cached_property
    def _peaks(self) -> list[Real]:
        found, count = [], 2 ** (self.domain.target.output.type.bits // 2 + 8)
        for sign in (1, -1):

            def height(k: int, sign: int = sign) -> Real:
                return sign * self.g(gmpy2.mpfr(k) / count)

            step = count // 256
            best = max(range(0, count + 1, step), key=height)
            ends = max(best - step, 0), min(best + step, count) + 1
            found.append(sign * height(last_where(lambda k: height(k) >= height(k - 1), *ends)))
        return found if self.repeats > 1 else []

    def phase(self, b: Builder, a: Word) -> Word:
        blur = self.blur / self.parts
        z, _ = self.product(b, a, blur / 2, wraps=True)
        bits = min(round_up(math.ceil(1 - math.log2(blur))), z.scale)
        phase = b.shifted(z.word, z.scale - bits, bits)
        if phase.is_unsigned:
            phase.within(-(1 << bits - 1), (1 << bits - 1) - 1)
        return phase.called("phase", "Whole periods fall off the top of the word.")

    def argument(self, b: Builder, a: Word) -> Argument:
        return Argument(self.phase(b, a), 0, Reduction.argument(self, b, a).rebuild)


class Sinusoid(Periodic):
    """The second half of a period mirrors the first, and each half is even about its middle."""

    title, parts, stretches = "half a period", 2, 4

    def __init__(self, domain: Domain, form: Form) -> None:
        turn = 2 * gmpy2.const_pi()
        super().__init__(domain, form.slope / turn, form.offset / turn)
        self.form = form

    @property
    def is_symmetric(self) -> bool:
        """Whether its phase is exact, so that even powers keep a symmetry with no folding."""
        is_exact = None not in (integer(self.slope * 2**LIMB), integer(4 * self.offset))
        return is_exact and self.repeats <= 2 * _FEW_PERIODS

    def g(self, s: Real) -> Real:
        return self.form.factor * gmpy2.sin(gmpy2.const_pi() * s)

    def copies(self) -> Sequence[tuple[Real, Real]]:
        return [(sign, self.form.constant) for sign in (1, -1)]

    def bounds(self) -> tuple[Real, Real]:
        room = min(abs(bound - self.form.constant) for bound in super().bounds())
        return -room, room

    def argument(self, b: Builder, a: Word) -> Argument:
        phase = self.phase(b, a)
        is_late = b.negative(phase)

        def rebuild(p: Fixed) -> Word:
            y = b.negated_if(b.shifted(p.word, p.scale).called("y", "Rounding."), is_late)
            y.called("y", "The second half of a period has the other sign.")
            return b.add(y, int(gmpy2.rint(self.form.constant)))

        return Argument(b.shifted(phase, -1, phase.bits).called("s"), 0, rebuild)
