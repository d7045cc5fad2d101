"""The reductions that count leading zeros: for logarithms and for powers."""

import math
from collections.abc import Sequence

import gmpy2

from galactics.core.functions.forms import Form
from galactics.core.numbers.numeric import Real, to_fraction
from galactics.emit.functions.domain import Domain
from galactics.emit.functions.horner import Fixed
from galactics.emit.functions.reduction import (
    OWN_SHARE,
    Argument,
    Fractional,
    integer,
    scaled,
)
from galactics.emit.functions.tables import Column, Table
from galactics.emit.functions.words import Builder, Word, width

_MOST_ROOT = 16  # the denominator of a power, up to which its factors repeat


class _Normalising(Fractional):
    """u = +-a + offset is 2^e (1 + s), where e comes from counting its leading zeros."""

    def __init__(self, domain: Domain, form: Form, offset: int) -> None:
        self.form, self.offset = form, offset
        self.orientation = 1 if form.slope > 0 else -1
        is_from_zero = self.orientation * domain.first + offset == 0
        super().__init__(domain.without_first() if is_from_zero else domain)
        ends = sorted(self.u(a) for a in (self.domain.first, self.domain.last))
        self.exponents = range(ends[0].bit_length() - 1, ends[1].bit_length())
        self.bits, self.stretches = width(*ends), len(self.exponents)

    def u(self, a: int) -> int:
        return self.orientation * a + self.offset

    def split(self, a: int) -> tuple[Real, int]:
        e = self.u(a).bit_length() - 1
        return gmpy2.div_2exp(gmpy2.mpfr(self.u(a)), e) - 1, e

    def normalised(self, b: Builder, a: Word) -> tuple[Word, float, Word]:
        """s, its step, and the leading zeros."""
        u = b.add(a, self.offset) if self.orientation > 0 else b.sub(self.offset, a)
        u = b.word(u, self.bits)
        zeros = b.leading_zeros(u).called("zeros", "Normalisation, to 2^e (1 + s).")
        s = b.shifted(b.shift_left(u, zeros), -1, self.bits).called("s")
        return s, 2.0 ** -self.exponents[-1], zeros


class Logarithm(_Normalising):
    title = "normalisation, for a logarithm"

    def __init__(self, domain: Domain, form: Form, offset: int) -> None:
        super().__init__(domain, form, offset)
        self.rise = form.factor * gmpy2.const_log2()  # over one octave
        self.base = form.factor * gmpy2.log(abs(form.slope)) + form.constant
        is_exact = None not in (integer(self.rise), integer(self.base))
        allowed = OWN_SHARE * min([domain.least_slack, *domain.bands.values()])
        self.guard = 0 if is_exact else max(math.ceil(math.log2((self.bits / 2 + 2) / allowed)), 1)
        self.seam_room = 0.0 if is_exact else 2.0 ** -(self.guard + 1)

    def g(self, s: Real) -> Real:
        return self.form.factor * gmpy2.log1p(s)

    def locate(self, a: int) -> tuple[Real, Real]:
        return self.split(a)[0], 1

    def copies(self) -> Sequence[tuple[Real, Real]]:
        return [(1, self.base + e * self.rise) for e in self.exponents]

    def argument(self, b: Builder, a: Word) -> Argument:
        s, step, zeros = self.normalised(b, a)
        top, rise = self.base + (self.bits - 1) * self.rise, self.rise
        top, rise = (int(gmpy2.rint(gmpy2.mul_2exp(each, self.guard))) for each in (top, rise))
        whole = b.sub(top, b.times(zeros, rise)).called("whole", "The logarithm of 2^e.")

        def rebuild(p: Fixed) -> Word:
            modulus, b.modulus = b.modulus, None if self.guard else b.modulus
            total = b.add(b.shifted(p.word, p.scale - self.guard), whole)
            b.modulus = modulus
            return b.shifted(total, self.guard).called("y", "Rounding.")

        return Argument(s, step, rebuild)


class Power(_Normalising):
    """2^(e * power) is a shift, times a factor from 1/2 to 1 that a table gives."""

    title, adds_half = "normalisation, for a power", False

    def __init__(self, domain: Domain, form: Form, offset: int) -> None:
        super().__init__(domain, form, offset)
        self.keeps_sign, self.lost = not form.constant, 0 if gmpy2.is_integer(form.power) else 4

    def g(self, s: Real) -> Real:
        return self.form.factor * (abs(self.form.slope) * (1 + s)) ** self.form.power

    def locate(self, a: int) -> tuple[Real, Real]:
        s, e = self.split(a)
        return s, gmpy2.exp2(e * self.form.power)

    def copies(self) -> Sequence[tuple[Real, Real]]:
        return [(gmpy2.exp2(e * self.form.power), self.form.constant) for e in self.exponents]

    def argument(self, b: Builder, a: Word) -> Argument:
        s, step, zeros = self.normalised(b, a)
        power, top = self.form.power, self.bits - 1
        ratio = to_fraction(power).limit_denominator(_MOST_ROOT)
        root = ratio.denominator if integer(power * ratio.denominator) is not None else 0
        # The shift is e * power rounded up, as far as a product with a short constant shows.
        point = root.bit_length() - 1 if root.bit_count() == 1 else 16
        slope = int(gmpy2.rint(gmpy2.mul_2exp(power, point)))
        start = top * slope + (1 << point) - 1 - (self.bits if point == 16 else 0)
        shift = b.shifted(b.sub(start, b.times(zeros, slope)), point).called("exponent")
        index, counts = b.sub(zeros, zeros.lower), range(zeros.lower, zeros.upper + 1)
        if root.bit_count() == 1:
            index, counts = b.bitwise("and", zeros, root - 1).within(0, root - 1), range(root)
        elif root:
            whole = b.shifted(b.times(zeros, 2**16 // root + 1), 16)
            index, counts = b.sub(zeros, b.times(whole, root)).within(0, root - 1), range(root)

        def rebuild(p: Fixed) -> Word:
            bits, value = p.word.bits, p.word
            logs = [(top - z) * power - (start - z * slope >> point) for z in counts]
            less = [int(gmpy2.rint(gmpy2.mul_2exp(gmpy2.exp2(each) - 1, bits))) for each in logs]
            if any(less):
                factor = Table(b, {0: Column(less, bits)}, index, self.domain.target.spec)[0]
                factor.called("factor", "What the shift leaves of 2^(e * power), less 1.")
                value = b.add(value, b.high(value, factor), bits)
                value.within(min(p.word.lower, -1), max(p.word.upper, 1))
            return scaled(b, Fixed(value, p.scale), shift, int(gmpy2.rint(self.form.constant)))

        return Argument(s, step, rebuild)
