"""Arithmetic on Boolean-shared numbers, and conversions to and from arithmetic sharings.

The adders and conversions follow "Bitslicing Arithmetic/Boolean Masking Conversions for Fun and
Profit", by Bronchain and Cassiers.
"""

from collections.abc import Sequence
from functools import reduce

from galactics.emit.masking.sharing import Bit, Number, width_of


def full_add(a: Bit, b: Bit, carry: Bit) -> tuple[Bit, Bit]:
    """The sum and the next carry, at one AND."""
    if carry.shares:
        return a ^ b ^ carry, a ^ ((a ^ b) & (a ^ carry))
    return a ^ b ^ carry, ~(~a & ~b) if carry.flip else a & b


def add(x: Number, y: Number, carry: bool = False) -> Number:
    """One bit longer than its operands."""
    total = [Bit(x[0].builder, flip=carry)]
    for a, b in zip(x, y, strict=True):
        total[-1:] = full_add(a, b, total[-1])
    return total


def subtract(x: Number, y: Number) -> tuple[Number, Bit]:
    """The difference modulo 2^width, and whether x < y."""
    *difference, carry = add(x, [~bit for bit in y], carry=True)
    return difference, ~carry


def is_below(x: Number, limit: int) -> Bit:
    """From the lowest bit up: where x and the limit agree, the answer so far stands."""
    below = Bit(x[0].builder)
    for k, bit in enumerate(x):
        below = ~(bit & ~below) if limit >> k & 1 else ~bit & below
    return below


def add_modulo(x: Number, y: Number, modulus: int) -> Number:
    total = add(x, y)
    if modulus == 1 << len(x):
        return total[:-1]
    return subtract_modulo(total, x[0].builder.constant(modulus, len(total)), modulus)


def subtract_modulo(x: Number, y: Number, modulus: int) -> Number:
    """For -modulus <= x - y < modulus."""
    difference, negative = subtract(x, y)
    width = width_of(modulus)
    if modulus == 1 << width:
        return difference[:width]
    correction = [bit & negative for bit in negative.builder.constant(modulus, width)]
    return add(difference[:width], correction)[:width]


def to_boolean(shares: Sequence[Number], modulus: int) -> Number:
    """Each half of the summands is converted on its own shares, and the two are added."""
    if len(shares) == 1:
        return shares[0]
    half = len(shares) // 2
    return add_modulo(
        to_boolean(shares[:half], modulus), to_boolean(shares[half:], modulus), modulus
    )


def to_arithmetic(x: Number, masks: Sequence[Number], modulus: int) -> Number:
    """The masks are all the summands but the last, which is x less their sum."""
    padded = x + x[0].builder.constant(0, width_of(modulus) - len(x))
    last = subtract_modulo(padded, to_boolean(masks, modulus), modulus)
    rows = [*masks, [bit.unmasked_into(len(masks)) for bit in last]]
    return [reduce(Bit.__xor__, column) for column in zip(*rows, strict=True)]
