"""What the stages of the sampler on limbs must compute, where they move and compare bits.

The stages that multiply have no definition: verify/proving/limb_algebra.py bounds them as they
stand. Each argument has the width that `LimbEnvelope.widths` gives it, and each result 64 bits.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from galactics.core.distributions.designs import GROUP
from galactics.core.distributions.limb_envelope import (
    LIMB_BITS,
    PICK_BITS,
    STEP_BITS,
    STRIDE_BITS,
    LimbEnvelope,
    normalised,
)
from galactics.core.programs.program import Graph, Operation

_WIDE = 320  # no number below leaves so many bits


@dataclass(frozen=True)
class LimbDefinitions:
    g: Graph
    design: LimbEnvelope
    arrays: Mapping[str, Sequence[Operation]]

    def propose(self) -> list[Operation]:
        """The words of the value, which is n or -1 - n, and the limbs of its distance from 0.

        That distance is in rows, and is exact unless the offset has more bits than the limbs. It
        is then within one unit.
        """
        g, d = self.g, self.design
        bits = self.arrays["plan"][-1] if d.limits else g.constant(d.offset_bits)
        bits, is_negative = g.resized(bits, _WIDE), self._random(d.uniform_bits, 1)
        parts = [self._random(d.uniform_bits + 1, d.offset_bits)] if d.offset_bits else []
        longest = g.resized(g.joined([*parts, self.arrays["place"][0]]), _WIDE)
        n = g.make("lshr", longest, g.make("-", g.constant(d.offset_bits, _WIDE), bits))
        value = g.make("select", is_negative, g.inverse(n), n)
        # n + 1 is n, followed by ones, and one unit more.
        point = LIMB_BITS * d.distance_limbs
        filled = g.joined([g.resized(is_negative, point, signed=True), n]) if point else n
        distance = g.make("lshr", g.resized(filled, _WIDE), bits)
        limbs = self._cut(distance, LIMB_BITS, d.distance_limbs + 1)
        limbs[0] = g.make("+", limbs[0], g.resized(is_negative, 64))
        return [*self._cut(value, 64, d.value_words), *limbs]

    def decide(self) -> list[Operation]:
        """Whether the uniform, less its row's start, is below weight / 2^(q + 2) of its range."""
        g, d = self.g, self.design
        rest = self._random(PICK_BITS, d.uniform_bits - PICK_BITS)
        uniform = g.resized(g.joined([rest, self.arrays["place"][1]]), _WIDE)
        weight = g.resized(g.joined(self.arrays["weight"]), _WIDE)
        shift = d.uniform_bits - d.power_point - 2
        weight = g.make("<<" if shift > 0 else ">>", weight, value=abs(shift))
        threshold = g.make("lshr", weight, g.resized(self.arrays["y"][-1], _WIDE))
        return [g.resized(g.test("<", uniform, threshold), 64)]

    def classify(self) -> list[Operation]:
        """The bytes of a group, the number of the plan, the offset bits and the whole mantissa."""
        g, d, (mantissa, exponent) = self.g, self.design, self.arrays["sigma"]
        assert d.limits is not None
        number, zeros = g.constant, g.make("clz", mantissa)
        m = g.make("shl", mantissa, zeros)
        octave = g.make("+", g.resized(exponent, 64, signed=True), g.make("-", number(63), zeros))
        # As in a floating-point number, these order sigmas as signed integers.
        sigma = g.joined([m, octave])
        least, most = (number(e << 64 | digits, 128) for e, digits in map(normalised, d.limits))
        outside = g.make("|", g.test("slt", sigma, least), g.test("slt", most, sigma))
        outside = g.make("|", outside, g.test("==", mantissa, number(0)))
        stride = number(STRIDE_BITS)
        in_rows = g.make("select", g.test("<", octave, stride), octave, stride)
        offset_bits = g.make("-", octave, in_rows)
        step = g.joined([g.make("slice", m, value=63 - STEP_BITS, width=STEP_BITS), in_rows])
        plan = g.make("-", g.resized(step, 64), number(d.steps[0]))
        size = number(GROUP * d.head_bytes)
        for count, drawn in enumerate(range(d.spare_bits, d.offset_bits, 32), 1):
            more = number(GROUP * (d.head_bytes + 4 * count))
            size = g.make("select", g.test("<", number(drawn), offset_bits), more, size)
        return [g.make("select", outside, number(0), x) for x in (size, plan, offset_bits, m)]

    def divide(self) -> list[Operation]:
        """The next remainder and the quotient's next bit, for a remainder below the divisor."""
        g, (remainder, bit, divisor) = self.g, self.arrays["division"]
        dividend, divisor = g.joined([bit, remainder]), g.resized(divisor, 65)
        fits = g.inverse(g.test("<", dividend, divisor))
        left = g.make("select", fits, g.make("-", dividend, divisor), dividend)
        return [g.resized(left, 64), g.resized(fits, 64)]

    def _random(self, skipped: int, width: int) -> Operation:
        whole = self.g.joined(reversed(self.arrays["fields"]))
        return self.g.make("slice", whole, value=whole.width - skipped - width, width=width)

    def _cut(self, number: Operation, width: int, count: int) -> list[Operation]:
        g = self.g
        parts = (g.make("slice", number, value=width * k, width=width) for k in range(count))
        return [g.resized(part, 64) for part in parts]
