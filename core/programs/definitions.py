"""What each emitted function must compute, as a program around its core.

These are the definitions, with plain comparisons and no tricks. The bounds on the distributions in
docs/verification.md are derived for them, and each target's C is proved equal to them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from galactics.core.distributions.tables import HIGH_BITS, GaussianTable, NearZero, ScannedTable
from galactics.core.numbers.fixed_point import IntegerType
from galactics.core.programs.program import Core, Graph, Operation

Outputs = tuple[Operation, ...]


@dataclass(frozen=True)
class Definitions:
    """Random bytes come as a sequence of 8-bit operations, in the order that `fill` gives them."""

    graph: Graph

    def inside(self, x: Operation, limit: int, even: bool) -> Operation:
        """The argument of the core of exp, or of the even function cosh."""
        g, size = self.graph, self._magnitude(x) if even else x
        return g.make("clamp", size, g.constant(0), g.constant(limit))

    def offset(self, x: Operation, kind: IntegerType, first: int, last: int) -> Operation:
        """The argument of any other core: from the first input, to the one that is nearest to x."""
        g, order = self.graph, kind.signed << 63  # adding this makes signed order unsigned
        word = g.make("+", g.resized(x, 64, kind.signed), g.constant(order))
        nearest = g.make("clamp", word, g.constant(first + order), g.constant(last + order))
        return g.make("-", nearest, g.constant(first + order))

    def at(self, core: Core, x: Operation) -> Outputs:
        return self.graph.rewritten(core.outputs, {core.inputs[0]: x})

    def scaled(self, core: Core, x: Operation, limit: int, even: bool) -> Outputs:
        """The result of exp or cosh, and its exponent."""
        g = self.graph
        m, q = self.at(core, self.inside(x, limit, even))
        exponent = g.make("+" if even else "-", g.constant(-63), q)
        return m, g.resized(exponent, 32)

    def exp_trial(
        self, core: Core, x: Operation, limit: int, random: Sequence[Operation]
    ) -> Outputs:
        """A 63-bit uniform is below the mantissa, and q further bits are zero."""
        g = self.graph
        m, q = self.at(core, self.inside(x, limit, even=False))
        below = g.test("<", g.make(">>", g.joined(random[:8]), value=1), m)
        return self._accepted(x, limit, below, q, random[8:])

    def sech_trial(
        self, core: Core, x: Operation, limit: int, random: Sequence[Operation]
    ) -> Outputs:
        """A uniform times the bracket of cosh is below 1, and max(q - 1, 0) further bits are zero.

        The bracket is m / 2^63 for q = 0, and m / 2^62 otherwise.
        """
        g = self.graph
        _, q = self.at(core, self.inside(x, limit, even=True))
        size, product = self.sech_steps(core, x, limit, random)
        plain = g.test("==", q, g.constant(0))
        one = g.make("select", plain, g.constant(2**63), g.constant(2**62))
        halvings = g.make("select", plain, q, g.make("-", q, g.constant(1)))
        return self._accepted(size, limit, g.test("<", product, one), halvings, random[8:])

    def sech_steps(
        self, core: Core, x: Operation, limit: int, random: Sequence[Operation]
    ) -> Outputs:
        """|x|, and the high word of the uniform times the mantissa of cosh."""
        m, _ = self.at(core, self.inside(x, limit, even=True))
        return self._magnitude(x), self.graph.make("mul_high", self.graph.joined(random[:8]), m)

    def near_steps(self, near: NearZero, x: Operation) -> Outputs:
        """|x|, that as the fraction t, and the series by Horner's rule."""
        g, size = self.graph, self._magnitude(x) if near.power == 2 else x
        t = g.make("<<", size, value=64 - near.bits)
        s, series = g.make("mul_high", t, t) if near.power == 2 else t, g.constant(near.terms[-1])
        for term in reversed(near.terms[:-1]):
            series = g.make("-", g.constant(term), g.make("mul_high", series, s))
        return size, t, series

    def near_zero(
        self, near: NearZero, x: Operation, random: Sequence[Operation], otherwise: Operation
    ) -> Outputs:
        """For a small x, a trial rejects if each of its factors passes. The words are those of the
        trial that gives `otherwise`, and one more for each power of t."""
        g, (size, t, series) = self.graph, self.near_steps(near, x)
        passed = g.test("<", g.make(">>", g.joined(random[:8]), value=1), series)
        further = len(random) - 8 * near.power
        for start in range(further, len(random), 8):
            passed = g.make("&", passed, g.test("<", g.joined(random[start : start + 8]), t))
        (reject,) = self._accepted(
            g.constant(0), 0, passed, g.constant(near.shift), random[8:further]
        )
        is_near = g.test("<", size, g.constant(1 << near.bits))
        return (g.make("select", is_near, g.make("^", reject, g.constant(1, 32)), otherwise),)

    def candidate(self, core: Core, table: GaussianTable, random: Sequence[Operation]) -> Outputs:
        """A value, and whether it is kept, from the `table.field_bytes` of one candidate."""
        g, z = self.graph, self.graph.make("+", *self._drawn(table, random))
        negative, uniform = g.resized(random[0], 1), g.make(">>", g.joined(random[8:16]), value=1)
        m, q = self.at(core, self.argument(table, random))
        twice = g.make("&", g.test("==", z, g.constant(0)), negative)
        kept = g.make("&", g.test("<", uniform, g.make("lshr", m, q)), g.inverse(twice))
        value = g.make("select", negative, g.make("-", g.constant(0), z), z)
        return g.resized(value, 32), g.resized(kept, 8)

    def beyond(
        self, table: ScannedTable, random: Sequence[Operation], tail: Operation
    ) -> Operation:
        """Whether a sample's uniform is below an entry. Its row is the number of such entries."""
        g = self.graph
        return g.test("<", g.resized(g.resized(g.joined(random), table.bits), tail.width), tail)

    def table_value(
        self, table: ScannedTable, random: Sequence[Operation], row: Operation
    ) -> Operation:
        g = self.graph
        value = g.make("+", g.constant(table.first, row.width), row)
        if not table.signed:
            return value
        negative = g.make("slice", g.joined(random), value=table.bits, width=1)
        return g.make("select", negative, g.make("-", g.constant(0, row.width), value), value)

    def argument(self, table: GaussianTable, random: Sequence[Operation]) -> Operation:
        """That of exp for one candidate: z^2 - base^2."""
        g, (base, offset) = self.graph, self._drawn(table, random)
        return g.make("mul32", offset, g.make("+", g.make("+", base, offset), base))

    def _drawn(self, table: GaussianTable, random: Sequence[Operation]) -> Outputs:
        """The row is the number of entries above a uniform. Gives its base, and an offset."""
        g, low_bytes = self.graph, table.field_bytes[2]
        low = g.resized(g.joined(random[16 : 16 + low_bytes]), table.low_bits)
        offset = g.resized(g.joined(random[16 + low_bytes :]), 64)
        u = g.joined([low, g.make("slice", g.joined(random[:8]), value=1, width=HIGH_BITS)])
        base = g.make("<<", self._row(u, table.tails), value=table.offset_bits)
        return base, g.make("&", offset, g.constant(table.stride - 1))

    def _row(self, u: Operation, tails: Sequence[int]) -> Operation:
        g, row = self.graph, self.graph.constant(0)
        for tail in tails:
            row = g.make("+", row, g.resized(g.test("<", u, g.constant(tail, u.width)), 64))
        return row

    def _magnitude(self, x: Operation) -> Operation:
        g, zero = self.graph, self.graph.constant(0)
        return g.make("select", g.test("slt", x, zero), g.make("-", zero, x), x)

    def _accepted(
        self, size: Operation, limit: int, below: Operation, q: Operation, rest: Sequence[Operation]
    ) -> Outputs:
        """The q bits are taken from the top of each word, one word after the other."""
        g = self.graph
        conditions = [g.test("<", size, g.constant(limit + 1)), below]
        for start in range(0, len(rest), 8):
            leading_zeros = g.make("clz", g.joined(rest[start : start + 8]))
            enough = g.inverse(g.test("<", g.make("+", leading_zeros, g.constant(8 * start)), q))
            conditions.append(g.make("|", enough, g.test("==", leading_zeros, g.constant(64))))
        return (g.resized(reduce(lambda a, b: g.make("&", a, b), conditions), 32),)
