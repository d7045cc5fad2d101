"""Boolean sharings of whole words, not bitsliced, and their conversions."""

from dataclasses import dataclass

from galactics.core.programs.circuit import Circuit, Gate
from galactics.emit.masking import mixing
from galactics.emit.masking.mixing import Shares
from galactics.emit.masking.rings import Ring, Tape


class _BitByBit(Ring):
    """Words as vectors of bits: the sum is xor, and the product is and."""

    def add(self, a: int, b: int) -> int:
        return self.tape.xor(a, b)

    subtract = add

    def multiply(self, a: int, b: int) -> int:
        return self.tape.record(Gate("and", (a, b)))

    def negate(self, a: int) -> int:
        return a

    def one_minus(self, a: int) -> int:
        return self.add(a, self.tape.constant(self.modulus - 1))


@dataclass(frozen=True)
class Words:
    tape: Tape
    width: int

    @property
    def ring(self) -> Ring:
        return Ring(self.tape, 1 << self.width)

    def both(self, a: int, b: int) -> int:
        return self.tape.record(Gate("and", (a, b)))

    def constant(self, value: int, count: int) -> Shares:
        return [self.tape.constant(0 if k else value % self.ring.modulus) for k in range(count)]

    def xor(self, x: Shares, y: Shares) -> Shares:
        return [self.tape.xor(a, b) for a, b in zip(x, y, strict=True)]

    def shifted(self, x: Shares, amount: int) -> Shares:
        return [self.ring.multiply(a, self.tape.constant(1 << amount)) for a in x]

    def bit(self, x: Shares, place: int) -> Shares:
        return [self.both(self.tape.scale(a, 1, place), self.tape.constant(1)) for a in x]

    def conjunction(self, x: Shares, y: Shares) -> Shares:
        return mixing.product(_BitByBit(self.tape, 1 << self.width), x, y)

    def add(self, x: Shares, y: Shares) -> Shares:
        """By Kogge and Stone's carries."""
        passes, carries = self.xor(x, y), self.conjunction(x, y)
        for stage in range((self.width - 2).bit_length()):
            carries = self.xor(carries, self.conjunction(passes, self.shifted(carries, 1 << stage)))
            passes = self.conjunction(passes, self.shifted(passes, 1 << stage))
        return self.xor(self.xor(x, y), self.shifted(carries, 1))

    def from_summands(self, x: Shares, modulus: int) -> Shares:
        """Each half is converted on its own shares. The word has a bit to spare, for a sign."""
        if len(x) == 1:
            return x
        half = len(x) // 2
        low, high = self.from_summands(x[:half], modulus), self.from_summands(x[half:], modulus)
        total = self.add(low + self.constant(0, len(high)), self.constant(0, half) + high)
        less = self.add(total, self.constant(-modulus, len(x)))
        return self.add(
            less, [self.tape.scale(a, modulus, 0) for a in self.bit(less, self.width - 1)]
        )

    def to_summands(self, x: Shares) -> Shares:
        """Modulo 2^width, in 2^shares steps: SNI. From "Improved High-Order Conversion From Boolean
        to Arithmetic Masking", by Bettale, Coron and Zeitoun."""
        return self._one_fewer([*x, self.tape.constant(0)])

    def _one_fewer(self, x: Shares) -> Shares:
        xor, y = self.tape.xor, list(x)
        if len(y) == 2:
            return [xor(*y)]
        for i in range(len(y) - 1):
            mask = self.ring.gate("random")
            y[i], y[-1] = xor(y[i], mask), xor(y[-1], mask)
        # (a xor r) - r is affine in r, so it can be taken share by share.
        z = [self.ring.subtract(xor(y[0], r), r) for r in y[1:]]
        if len(z) % 2 == 0:
            z[0] = xor(z[0], y[0])
        (*a, last_a), (*b, last_b) = self._one_fewer(y[1:]), self._one_fewer(z)
        return [*map(self.ring.add, a, b), last_a, last_b]


def adder(order: int, width: int) -> Circuit:
    """Return `Words.add` as a circuit of its own, so that it can be probed."""
    words = Words(Tape(order), width)
    x, y = (words.tape.shares(name, "boolean", 1 << width) for name in "xy")
    return words.ring.circuit(f"adder{width}", words.add(x, y), "boolean")
