"""The gadgets of dilithium.py at the sizes of one ML-DSA set, as a C header that stands alone."""

import re
from collections.abc import Sequence
from dataclasses import replace

from galactics.c_runtime import runtime
from galactics.core.specs.spec import MARK
from galactics.emit.masking import dilithium, rings
from galactics.emit.schemes.mldsa import Parameters, Q
from galactics.templates import render


def header(name: str, p: Parameters, order: int, notes: Sequence[str]) -> str:
    """Return the header, whose first comment repeats `notes`. Its symbols begin with `name`."""
    width = p.gamma1.bit_length()
    circuits = {
        "shift_mod": dilithium.shift_mod(order, 2 * Q),
        "approximate_conversion": dilithium.approximate_conversion(order, width, Q),
        "exact_conversion": dilithium.exact_conversion(order, width, Q),
        "decompose_by_rounding": dilithium.decompose_by_rounding(order, Q, p.high_values),
        "decompose_by_remainder": dilithium.decompose_by_remainder(order, Q, p.high_values),
        "rejection_z": dilithium.rejection(order, Q, p.gamma1 - p.beta),
        "rejection_r0": dilithium.rejection(order, Q, p.gamma2 - p.beta),
    }
    named = [replace(circuit, name=f"{name}_{key}") for key, circuit in circuits.items()]
    values = {"name": name, "p": p, "q": Q, "order": order, "notes": notes, "mark": MARK}
    text = render(
        "masking/dilithium.h.j2", runtime=runtime("masking"), gadgets=rings.header(named), **values
    )
    return re.sub(r'#include ".*\n', "", text)
