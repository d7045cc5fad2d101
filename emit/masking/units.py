"""One order of a masked signer: its gadgets, and the file that compiles the scheme with them."""

from collections.abc import Mapping

from galactics.core.programs.circuit import Circuit
from galactics.core.specs.spec import MARK
from galactics.emit.masking import gadgets, rings, thumb
from galactics.templates import render


def masked_unit(
    order: int,
    conversions: Mapping[str, Circuit],
    macros: Mapping[str, int],
    caller_masks: bool = False,
) -> dict[str, str]:
    """The scheme's C calls each conversion by its key. With `caller_masks`, it chooses the masks'
    generator as it runs."""
    distinct = {circuit.name: circuit for circuit in conversions.values()}
    bitsliced = gadgets.header([*gadgets.on_one_bit(order), *distinct.values()])
    wide = gadgets.header([gadgets.conjunction(order, 1)], wide=True)
    values = {"order": order, "conversions": conversions, "macros": macros, "mark": MARK}
    return {
        f"src/gadgets{order}.h": f"{bitsliced}\n{wide}\n{rings.header(rings.basic(order))}",
        f"src/masked{order}.c": render(
            "signer/masked.c.j2", target="portable", caller_masks=caller_masks, **values
        ),
    }


def thumb_unit(
    order: int, circuits: Mapping[str, Circuit], macros: Mapping[str, int], prefix: str
) -> dict[str, str]:
    """The same for a Cortex-M4, where `circuits` are all the gadgets that there are."""
    assembly, header = thumb.sources(list(circuits.values()), prefix)
    values = {"order": order, "conversions": circuits, "macros": macros, "mark": MARK}
    return {
        f"src/gadgets{order}.h": header,
        f"src/gadgets{order}.S": assembly,
        f"src/masked{order}.c": render("signer/masked.c.j2", target="cortex-m4", **values),
    }
