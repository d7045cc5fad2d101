"""Range reductions: each leaves a function of a fraction s, from 0 to 1, and rebuilds the result.

On every stretch of inputs over which s runs once, the function is gain * g(s) + shift.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from itertools import pairwise

import gmpy2

from galactics.core.functions.forms import Form, form_of, period
from galactics.core.functions.pieces import Piece, Reduced
from galactics.core.functions.target import last_where
from galactics.core.numbers.numeric import Real, evaluate, to_fraction
from galactics.emit.functions.domain import Domain
from galactics.emit.functions.horner import Fixed
from galactics.emit.functions.tables import Column, Table
from galactics.emit.functions.words import LIMB, Builder, Word, round_up, width

_OWN_SHARE = 1 / 16  # of the slack, for the reduction's own roundings
_MOST_OCTAVES = 1024
_MOST_ROOT = 16  # the denominator of a power, up to which its factors repeat
_FEW_PERIODS = 8


@dataclass(frozen=True)
class Argument:
    """`word` has all of its bits after the point. From one input to the next it stays the same, or
    changes by at least `step`. `rebuild` takes the polynomial's value to the rounded result."""

    word: Word
    step: float
    rebuild: Callable[[Fixed], Word]


class Reduction:
    """With none, s is the input itself.

    `adds_half` says that the polynomial is to be 1/2 too large, so that a shift rounds it. The
    rebuilding loses up to `lost` units of the polynomial's last place, and needs `seam_room`.
    """

    title = "no reduction"
    adds_half, keeps_sign, lost, seam_room, stretches = True, False, 0, 0.0, 1

    def __init__(self, domain: Domain) -> None:
        self.domain = domain

    @cached_property
    def reduced(self) -> Reduced:
        d = self.domain
        anchors = tuple((gmpy2.mpfr(a), slack) for a, slack in d.bands.items())
        bounds = self.bounds()
        return Reduced(d.value, d.slack, anchors, d.shape.direction, bounds, d.limits, d.samples)

    def peaks(self, pieces: Sequence[Piece]) -> list[Real]:
        """Values of the function that samples of its inputs may have missed."""
        ends = (int(end) for piece in pieces for end in (piece.lower, piece.upper))
        return list(map(self.domain.target.value, ends))

    def bounds(self) -> tuple[Real, Real]:
        """Those on g."""
        return self.domain.bounds if self.domain.is_bounded else (-math.inf, math.inf)

    def argument(self, b: Builder, a: Word) -> Argument:
        return Argument(a, 1, lambda p: b.shifted(p.word, p.scale).called("y", "Rounding."))


class Fractional(Reduction):
    """`orientation` is the sign of the slope of s."""

    orientation = 1

    def g(self, s: Real) -> Real:
        raise NotImplementedError

    def locate(self, a: int) -> tuple[Real, Real]:
        """s at an input, and the gain there."""
        raise NotImplementedError

    def copies(self) -> Sequence[tuple[Real, Real]]:
        """The gain and the shift of each stretch."""
        raise NotImplementedError

    @cached_property
    def reduced(self) -> Reduced:
        d, ends = self.domain, [self.g(gmpy2.mpfr(s)) for s in (0, 0.5, 1)]

        def slack_on(copies: Sequence[tuple[Real, Real]], value: Real) -> float:
            least = min(d.slack(gain * value + shift) / abs(gain) for gain, shift in copies)
            return float(least) * (1 - _OWN_SHARE)

        anchors = []
        for a, slack in d.bands.items():
            s, gain = self.locate(a)
            anchors.append((s, float(slack / abs(gain)) * (1 - _OWN_SHARE)))
        # Only the stretches with the least slack need to be asked at every point.
        ranked = sorted(self.copies(), key=lambda c: min(slack_on([c], end) for end in ends))
        tightest = ranked[: 1 if d.target.spec.error == "absolute" else 4]
        for s in (0, 1):
            anchors.append((gmpy2.mpfr(s), slack_on(tightest, ends[2 * s])))
        direction = d.shape.direction * self.orientation
        return Reduced(
            self.g, partial(slack_on, tightest), tuple(anchors), direction, self.bounds()
        )

    @property
    def repeats(self) -> float:
        """How often s runs from 0 to 1."""
        return self.stretches

    def peaks(self, pieces: Sequence[Piece]) -> list[Real]:
        return []

    @cached_property
    def blur(self) -> float:
        """The error that s may have, at the steepest slope that 64 samples show."""
        values = [self.g(gmpy2.mpfr(k) / 64) for k in range(65)]
        slope = 64 * max(abs(b - a) for a, b in pairwise(values))
        slacks = [*map(self.reduced.slack, values), *(each for _, each in self.reduced.anchors)]
        return min(_OWN_SHARE * min(slacks) / float(1.25 * slope or 1), 2.0**-8)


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
        is_exact = None not in (_integer(self.rise), _integer(self.base))
        allowed = _OWN_SHARE * min([domain.least_slack, *domain.bands.values()])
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
        root = ratio.denominator if _integer(power * ratio.denominator) is not None else 0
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
            return _scaled(b, Fixed(value, p.scale), shift, int(gmpy2.rint(self.form.constant)))

        return Argument(s, step, rebuild)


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
        return Argument(
            s, step, lambda p: _scaled(b, p, whole, int(gmpy2.rint(self.form.constant)))
        )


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
        is_exact = None not in (_integer(self.slope * 2**LIMB), _integer(4 * self.offset))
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


def _scaled(b: Builder, p: Fixed, exponent: Word, constant: int) -> Word:
    """p * 2^exponent + constant, rounded to the nearest."""
    modulus, b.modulus = b.modulus, None
    more = max(exponent.upper + 1 - p.scale, 0)
    value = b.signed(b.shifted(p.word, -more))
    amount = b.at_most(b.sub(p.scale + more - 1, exponent), value.bits - 1)
    halves = b.shift_right(value, amount).called("halves", "Scaling and rounding.")
    rounded = b.shifted(b.add(halves, 1), 1).called("y")
    b.modulus = modulus
    return b.add(rounded, constant)


def _integer(value: Real) -> int | None:
    nearest = gmpy2.rint(value)
    is_near = abs(value - nearest) < gmpy2.exp2(-gmpy2.get_context().precision // 3)
    return int(nearest) if is_near else None


def reductions(domain: Domain) -> Iterator[Fractional]:
    """Those that the function's text allows, on a domain that is long enough to gain by them."""
    target = domain.target
    if domain.last - domain.first < 2:
        return
    unit, ulps = gmpy2.mpfr(target.input.unit), 1 << target.output.fraction
    form = form_of(target.function)
    numbers = (form.factor, form.constant, form.slope, form.offset, form.power) if form else ()
    if form and form.factor and all(map(gmpy2.is_finite, numbers)):
        form = Form(
            form.kind,
            form.factor * ulps,
            form.constant * ulps,
            form.slope * unit,
            form.offset,
            form.power,
        )
        found = _by_form(domain, form)
        if found and (isinstance(found, Sinusoid) or not domain.is_bounded):
            yield found
        # A table of the whole period saves the steps that restore a sign.
        if found and not target.spec.public_input:
            return
    length = period(target.function)
    if length and not domain.shape.direction:
        slope = unit / abs(evaluate(length, None))
        if slope < Fraction(1, 2) < slope * (domain.last - domain.first):
            yield Periodic(domain, slope, gmpy2.mpfr(0))


def _by_form(domain: Domain, form: Form) -> Fractional | None:
    if form.kind != "log" and _integer(form.constant) is None:
        return None
    if form.kind == "sin":
        is_useful = not domain.shape.direction and abs(form.slope) < 3
        return Sinusoid(domain, form) if is_useful else None
    if form.kind == "exp":
        octaves = abs(form.slope) * (domain.last - domain.first) / gmpy2.const_log2()
        return Exponential(domain, form) if 1 / 4 < octaves < _MOST_OCTAVES else None
    offset = _integer(form.offset / abs(form.slope))
    way = int(gmpy2.sign(form.slope))
    if offset is None or min(way * domain.first + offset, way * domain.last + offset - 1) < 0:
        return None
    if form.kind == "log":
        return Logarithm(domain, form, offset)
    return Power(domain, form, offset) if form.power != 1 and abs(form.power) <= 64 else None
