"""What each part of a sampler must compute. As in definitions.py, these are the plain definitions.

verify/proving/samplers.py derives its bounds from them, and the C is proved equal to them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from galactics.core.distributions.designs import (
    DISTANCE_POINT,
    EXPONENT_POINT,
    FARTHEST,
    OUT_OF_RANGE,
    Envelope,
    Scan,
)
from galactics.core.programs.program import Core, Graph, Operation, in_order

Bytes = Sequence[Operation]


def scanned(g: Graph, scan: Scan, random: Bytes) -> Operation:
    """One sample from its two fields. The top bit of the first is the sign."""
    first = g.joined(random[:8])
    u = g.joined([*random[8:], g.resized(first, 63)])
    above = (g.resized(g.test("<", u, g.constant(tail, u.width)), 32) for tail in scan.tails)
    row = reduce(lambda a, b: g.make("+", a, b), above)
    return g.make("select", _top(g, first), g.make("-", g.constant(0, 32), row), row)


def located(g: Graph, envelope: Envelope, random: Bytes) -> Operation:
    """The place of a uniform in the table: how far it is into its row, and below that the row."""
    u, less = g.resized(g.resized(g.joined(random), envelope.table_bits), 16), g.constant(0, 16)
    for row, start in reversed(list(enumerate(envelope.starts))):
        here = g.constant((start << envelope.row_bits) - row, 16)
        less = g.make("select", g.test("<", u, g.constant(start, 16)), less, here)
    return g.make("-", g.make("<<", u, value=envelope.row_bits), less)


def checked(g: Graph, limits: tuple[int, int], value: Operation, inverse: Operation) -> Operation:
    """The value if 1 / sigma is within its limits, and otherwise OUT_OF_RANGE."""
    least, most = map(g.constant, limits)
    outside = g.make("|", g.test("<", inverse, least), g.test("<", most, inverse))
    return g.make("select", outside, g.constant(OUT_OF_RANGE % 2**32, 32), value)


@dataclass(frozen=True)
class Candidate:
    """A candidate under an envelope, from its `place` and its random bytes after the first two.

    `secrets` are the centre's fraction and 1 / sigma, where the sampler takes them.
    """

    g: Graph
    envelope: Envelope
    place: Operation
    random: Bytes
    secrets: Sequence[Operation] = ()

    @property
    def value(self) -> Operation:
        """With the magnitude n, the two sides give n and -1 - n; or -n and n + 1, for a centre in
        [0, 1). So no integer has two ways to arise, and n is never above the distance."""
        g, e = self.g, self.envelope
        n = g.resized(self._magnitude, 64 * e.words or 32)
        value = g.make("select", self._other_side, g.inverse(n), n)
        return g.make("-", g.constant(0, 32), value) if e.secret_centre else value

    @property
    def exponent(self) -> Operation:
        """y, with EXPONENT_POINT fraction bits."""
        g, e = self.g, self.envelope
        if e.squares_first:
            distance = g.make("+", g.resized(self._magnitude, 64), g.resized(self._other_side, 64))
            square = g.make("mul32", distance, distance)
            high, low = (g.make("mul32", square, g.constant(k)) for k in divmod(e.rate, 2**32))
            y = g.make(
                "+", g.make("<<", high, value=32 - e.shift), g.make(">>", low, value=e.shift)
            )
        else:
            v = g.make("mul_high", self._distance, self._rate)
            most = g.constant(FARTHEST << DISTANCE_POINT - e.shift)
            v = g.make("<<", g.make("select", g.test("<", most, v), most, v), value=e.shift)
            y = g.make("mul_high", v, v)
        return g.make("+", y, g.constant(e.start))

    @property
    def fraction(self) -> Operation:
        """That of y, which is the argument of the core."""
        return self.g.make("<<", self.exponent, value=64 - EXPONENT_POINT)

    def weight(self, core: Core) -> Operation:
        """2^-y in Q63, but for the integer part of y."""
        g = self.g
        (power,) = g.rewritten(core.outputs, {core.inputs[0]: self.fraction})
        # In proportion to 1 / sigma, so that the total does not depend on sigma.
        return g.make("mul_high", power, self._rate) if self.envelope.inverses else power

    def threshold(self, core: Core) -> list[Operation]:
        """The weight in units of the uniform's last bit, rounded down: its low and high word."""
        g, e = self.g, self.envelope
        halvings = g.resized(g.make(">>", self.exponent, value=EXPONENT_POINT), 128)
        whole = g.make("<<", g.resized(self.weight(core), 128), value=e.high_bits)
        whole = g.make("lshr", whole, halvings)
        low = g.make("slice", whole, value=63 - e.low_bits, width=e.low_bits)
        return [g.resized(low, 64), g.resized(g.make("slice", whole, value=63, width=63), 64)]

    def kept(self, core: Core) -> Operation:
        """Whether the uniform, less its row's start, is below the threshold."""
        g, e, extra = self.g, self.envelope, self._field(1)
        middle = g.make("slice", extra, value=extra.width - e.middle_bits, width=e.middle_bits)
        position = g.make("slice", self.place, value=e.row_bits, width=e.table_bits)
        low, high = g.resized(self._field(0), e.low_bits), g.joined([middle, position])
        uniform = g.joined([g.resized(low, 64), g.resized(high, 64)])
        return g.resized(g.test("<", uniform, g.joined(self.threshold(core))), 8)

    def steps(self, core: Core) -> list[Operation]:
        """Values that the C has too, by which its proof is cut into small ones."""
        operations = in_order([self.exponent])
        products = [op for op in operations if op.op in ("mul32", "mul_high")]
        operands = {arg for op in products for arg in op.args if arg.op != "constant"}
        ours = [op for op in operations if op in operands or op in products]
        return [*ours, self.exponent, self.weight(core), *self.threshold(core)]

    def _field(self, k: int) -> Operation:
        sizes = self.envelope.field_bytes[1:]
        return self.g.joined(self.random[sum(sizes[:k]) :][: sizes[k]])

    @property
    def _other_side(self) -> Operation:
        g = self.g
        if self.envelope.ranked:  # an even row is on the nearer side
            return g.make("^", g.resized(self.place, 1), _top(g, self.secrets[0]))
        return _top(g, self._field(0))

    @property
    def _magnitude(self) -> Operation:
        g, e = self.g, self.envelope
        row = g.resized(self.place, e.row_bits)
        if e.ranked:
            return g.make("slice", row, value=1, width=e.magnitude_bits)
        if e.offset_words:  # the row takes the place of the top bits, and the last are dropped
            bits = self._field(2)
            start = bits.width - e.magnitude_bits
            return g.joined([g.make("slice", bits, value=start, width=e.offset_bits), row])
        return g.joined([g.resized(self._field(1), e.offset_bits), row]) if e.offset_bits else row

    @property
    def _distance(self) -> Operation:
        """Its first 64 bits, out of `magnitude_bits` and a fraction. 1 - c is taken as ~c."""
        g, e = self.g, self.envelope
        centre = self.secrets[0] if e.secret_centre else g.constant(0)
        fraction = g.make("select", self._other_side, g.inverse(centre), centre)
        whole = g.joined([fraction, self._magnitude])
        return g.make("slice", whole, value=e.magnitude_bits, width=64)

    @property
    def _rate(self) -> Operation:
        g, e = self.g, self.envelope
        if not e.inverses:
            return g.constant(e.rate)
        inverse = g.make("clamp", self.secrets[1], *map(g.constant, e.inverses))
        return g.make("mul_high", g.make("<<", inverse, value=e.inverse_shift), g.constant(e.rate))


def _top(g: Graph, word: Operation) -> Operation:
    return g.make("slice", word, value=63, width=1)
