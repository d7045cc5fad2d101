"""The gadgets, each as a circuit for a given order and size, and their C."""

from collections.abc import Sequence

from galactics.core.programs.circuit import Circuit, Port
from galactics.core.specs.spec import MARK
from galactics.emit.masking import arithmetic
from galactics.emit.masking.sharing import Builder
from galactics.templates import render


def refresh(order: int, width: int) -> Circuit:
    b = Builder(order)
    result = [bit.refreshed() for bit in b.boolean("x", 1 << width)]
    return b.circuit(f"refresh{width}", "boolean", 1 << width, result)


def conjunction(order: int, width: int) -> Circuit:
    b = Builder(order)
    pairs = zip(b.boolean("x", 1 << width), b.boolean("y", 1 << width), strict=True)
    return b.circuit(f"and{width}", "boolean", 1 << width, [x & y for x, y in pairs])


def full_adder(order: int) -> Circuit:
    b = Builder(order)
    result = arithmetic.full_add(*(b.boolean(name, 2)[0] for name in ("x", "y", "carry")))
    return b.circuit("full_adder", "boolean", 4, list(result))


def unmasking(order: int, width: int = 1) -> Circuit:
    b = Builder(order)
    wires = tuple(bit.unmasked_into(0).shares[0] for bit in b.boolean("x", 1 << width))
    name = "unmask" + str(width) * (width > 1)
    return b.pruned(name, Port("out", "boolean", 1 << width, (wires,)))


def chi(order: int, width: int = 5) -> Circuit:
    """The step of Keccak, on one row."""
    b = Builder(order)
    x = b.boolean("x", 1 << width)
    row = [x[k] ^ (~x[(k + 1) % width] & x[(k + 2) % width]) for k in range(width)]
    return b.circuit(f"chi{width}", "boolean", 1 << width, row)


def below(order: int, width: int, limit: int) -> Circuit:
    """Whether x < limit, at no more than one AND a bit."""
    b = Builder(order)
    result = arithmetic.is_below(b.boolean("x", 1 << width), limit)
    return b.circuit(f"below{limit}", "boolean", 2, [result])


def remainder(order: int, width: int, divisor: int, limit: int, padded: int) -> Circuit:
    """x mod `divisor` for x < `limit`, by repeated subtraction. Zeros fill it to `padded` bits."""
    b = Builder(order)
    x = b.boolean("x", 1 << width)
    for _ in range(divisor, limit, divisor):
        reaches = ~arithmetic.is_below(x, divisor)
        x = arithmetic.subtract(x, [bit & reaches for bit in b.constant(divisor, width)])[0]
    return b.circuit(f"mod{divisor}", "boolean", 1 << padded, x + b.constant(0, padded - width))


def to_boolean(order: int, modulus: int, dropped: int = 0) -> Circuit:
    """floor(x / 2^dropped)."""
    b = Builder(order)
    result = arithmetic.to_boolean(b.shares("x", "arithmetic", modulus), modulus)[dropped:]
    name = f"a2b_mod{modulus}" + f"_drop{dropped}" * bool(dropped)
    return b.circuit(name, "boolean", (modulus - 1 >> dropped) + 1, result)


def to_arithmetic(order: int, modulus: int) -> Circuit:
    b = Builder(order)
    result = arithmetic.to_arithmetic(
        b.boolean("x", modulus), b.shares("masks", "mask", modulus), modulus
    )
    return b.circuit(f"b2a_mod{modulus}", "arithmetic", modulus, result)


def on_one_bit(order: int) -> list[Circuit]:
    """What c_runtime/masking/numbers.h builds on."""
    return [conjunction(order, 1), refresh(order, 1), unmasking(order), full_adder(order)]


def header(circuits: Sequence[Circuit], wide: bool = False) -> str:
    """C for any word that c_runtime/masking/word.h defines, or for that of wide_word.h."""
    return render("masking/gadgets.h.j2", circuits=circuits, wide=wide, mark=MARK)
