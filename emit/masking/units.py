"""One order of a masked signer: its gadgets, and the file that compiles the scheme with them."""

from collections.abc import Mapping

from galactics.core.circuit import Circuit
from galactics.core.spec import MARK
from galactics.emit.masking import gadgets, rings
from galactics.templates import render


def masked_unit(
    order: int, conversions: Mapping[str, Circuit], macros: Mapping[str, int]
) -> dict[str, str]:
    """The scheme's C calls each conversion by its key."""
    distinct = {circuit.name: circuit for circuit in conversions.values()}
    bitsliced = gadgets.header([*gadgets.on_one_bit(order), *distinct.values()])
    wide = gadgets.header([gadgets.conjunction(order, 1)], wide=True)
    values = {"order": order, "conversions": conversions, "macros": macros}
    return {
        f"src/gadgets{order}.h": f"{bitsliced}\n{wide}\n{rings.header(rings.basic(order))}",
        f"src/masked{order}.c": render("signer/masked.c.j2", mark=MARK, **values),
    }
