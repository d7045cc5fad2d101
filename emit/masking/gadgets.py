"""The gadgets, each as a circuit for a given order and size, and their C."""

from collections.abc import Sequence

from galactics.core.circuit import Circuit, Port
from galactics.core.spec import MARK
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


def unmasking(order: int) -> Circuit:
    b = Builder(order)
    value = b.boolean("x", 2)[0].unmasked_into(0)
    return b.pruned("unmask", Port("out", "boolean", 2, ((value.shares[0],),)))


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
