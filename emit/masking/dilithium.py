"""The gadgets of "Improved Gadgets for the High-Order Masking of Dilithium", by Coron, Gerard,
Trannoy and Zeitoun, with its numbers for algorithms. They take one coefficient at a time.

The signer uses the bitsliced gadgets, which bench/gadgets.py measures beside these.
"""

from galactics.core.programs.circuit import Circuit
from galactics.emit.masking import mixing
from galactics.emit.masking.mixing import Shares
from galactics.emit.masking.rings import Ring, Tape
from galactics.emit.masking.sharing import width_of
from galactics.emit.masking.words import Words


def shift_mod(order: int, modulus: int) -> Circuit:
    """Algorithm 1, NI: floor(x / 2), under half of an even modulus."""
    ring = Ring(Tape(order), modulus)
    ring, x = _halved(ring, ring.tape.shares("x", "arithmetic", modulus), 1)
    return ring.circuit(f"shift_mod{modulus}", x)


def approximate_conversion(order: int, width: int, q: int) -> Circuit:
    """Algorithm 5, SNI: from Boolean shares of x to summands of x + e, for 0 <= e <= order."""
    ring, x = _converted(Tape(order), width, q, 0)
    return ring.circuit(f"approximate{width}_mod{q}", x)


def exact_conversion(order: int, width: int, q: int) -> Circuit:
    """Algorithm 6, NI: the same, with the error in extra low bits that are then shifted out."""
    extra = order.bit_length()
    ring, x = _halved(*_converted(Tape(order), width, q, extra), extra)
    return ring.circuit(f"exact{width}_mod{q}", x)


def decompose_by_rounding(order: int, q: int, delta: int) -> Circuit:
    """Algorithm 9: summands of the high bits modulo delta, ready to be added up in public."""
    tape, rho = Tape(order), width_of(q * (order + 1)) + 1
    ring = Ring(tape, delta << rho)
    z = [_floor(tape, a, q, ring.modulus, q) for a in tape.shares("x", "arithmetic", q)]
    z[0] = ring.add(z[0], tape.constant(order + (1 << rho - 1)))
    ring, z = _halved(ring, z, rho)
    return ring.circuit(f"decompose_comp{delta}_mod{q}", mixing.refreshed(ring, z))


def decompose_by_remainder(order: int, q: int, delta: int) -> Circuit:
    """Algorithm 11: the same, as ((q - 1) / 2 - delta x mod q) mod delta."""
    tape = Tape(order)
    field, ring, words = Ring(tape, q), Ring(tape, delta), Words(tape, width_of(q) + 1)
    starts = words.constant((q - 1) // 2, order + 1)
    s = [
        field.subtract(start, _remainder(tape, tape.scale(a, delta, 0), q * delta, q))
        for start, a in zip(starts, tape.shares("x", "arithmetic", q), strict=True)
    ]
    s, total = words.from_summands(s, q), words.constant(0, order + 1)
    for place in reversed(range(width_of(q))):
        term = _one_bit(ring, words.bit(s, place))
        total = [ring.add(ring.add(a, a), b) for a, b in zip(total, term, strict=True)]
    return ring.circuit(f"decompose_mod{delta}_mod{q}", total)


def rejection(order: int, q: int, bound: int) -> Circuit:
    """Section 6.3: Boolean shares of whether |x| < bound."""
    tape = Tape(order)
    words, x = Words(tape, width_of(q) + 1), tape.shares("x", "arithmetic", q)
    x[0] = Ring(tape, q).add(x[0], tape.constant(bound - 1))
    less = words.add(words.from_summands(x, q), words.constant(1 - 2 * bound, order + 1))
    return Ring(tape, 2).circuit(
        f"below{bound}_mod{q}", words.bit(less, words.width - 1), "boolean"
    )


def _linear_refresh(ring: Ring, x: Shares) -> Shares:
    x = list(x)
    for i in range(len(x) - 1):
        mask = ring.gate("random")
        x[i], x[-1] = ring.add(x[i], mask), ring.subtract(x[-1], mask)
    return x


def _one_bit(ring: Ring, bits: Shares) -> Shares:
    """Algorithm 2, free-SNI: from Boolean shares of one bit to its summands."""
    v = [bits[1]]
    for bit in [*bits[2:], bits[0]]:
        v = _linear_refresh(ring, [*v, ring.tape.constant(0)])
        v = [ring.gate("negate_if", a, bit) for a in v]
        v[0] = ring.add(v[0], bit)
    return _linear_refresh(ring, v[::-1])[::-1]


def _halved(ring: Ring, x: Shares, times: int) -> tuple[Ring, Shares]:
    words = Words(ring.tape, 1)
    for _ in range(times):
        z = list(map(ring.subtract, x, _one_bit(ring, words.bit(x, 0))))
        for i, odd in enumerate(words.bit(z[:-1], 0)):
            z[i], z[-1] = ring.subtract(z[i], odd), ring.add(z[-1], odd)
        ring, x = Ring(ring.tape, ring.modulus // 2), [ring.tape.scale(a, 1, 1) for a in z]
    return ring, x


def _converted(tape: Tape, width: int, q: int, extra: int) -> tuple[Ring, Shares]:
    """Summands of x 2^extra + e, modulo q 2^extra."""
    k, ring = width_of(q) + width + extra, Ring(tape, q << extra)
    multiple = -(-(1 << k) // q) * q
    y = [
        _remainder(tape, tape.scale(a, multiple, k - extra), multiple << extra, ring.modulus)
        for a in Words(tape, k).to_summands(tape.shares("x", "boolean", 1 << width))
    ]
    y[0] = ring.add(y[0], tape.constant(tape.order))
    return ring, y


def _floor(tape: Tape, a: int, limit: int, numerator: int, denominator: int) -> int:
    """floor(a * numerator / denominator) for a < limit, with no division."""
    shift = width_of(limit * denominator)
    return tape.scale(a, -(-(numerator << shift) // denominator), shift)


def _remainder(tape: Tape, a: int, limit: int, modulus: int) -> int:
    multiple = tape.scale(_floor(tape, a, limit, 1, modulus), modulus, 0)
    return Ring(tape, 1 << width_of(limit)).subtract(a, multiple)
