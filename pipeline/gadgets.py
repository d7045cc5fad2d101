"""Writing the Dilithium paper's gadgets, once small instances of them have passed probing."""

from pathlib import Path

from galactics.core.errors import BadInput
from galactics.emit.masking.dilithium import approximate_conversion, exact_conversion, shift_mod
from galactics.emit.masking.dilithium_header import header
from galactics.emit.masking.words import adder
from galactics.emit.schemes.mldsa import SETS
from galactics.pipeline.output import check_writable, write_all
from galactics.pipeline.results import Verification
from galactics.verify.probing.integers import leaking_probes

_LIMITS = (
    "Not probed at any size: decompose_by_rounding, decompose_by_remainder, rejection_z and "
    "rejection_r0. Not probed at any order above 1: the conversions and the adder. Not probed at "
    "any order above 2: shift_mod.",
    "Nothing was proved or sampled. NI and SNI, which composing the gadgets needs, were not "
    "checked. The C was not compiled or run, and where a register's transitions leak, expect half "
    "the order.",
)


def write_gadgets(preset: str, order: int, folder: Path) -> Verification:
    """Write the header. It never "holds", since its sizes have too many cases to try."""
    name = preset.replace("-", "")
    path = folder / f"{name}_gadgets{order}.h"
    check_writable([path])
    small = {
        "shift_mod at order 1, mod 10": shift_mod(1, 10),
        "shift_mod at order 2, mod 4": shift_mod(2, 4),
        "approximate_conversion at order 1, 2 bits mod 5": approximate_conversion(1, 2, 5),
        "exact_conversion at order 1, 1 bit mod 3": exact_conversion(1, 1, 3),
        "the Boolean adder alone at order 1, 3 bits": adder(1, 3),
    }
    findings = []
    for label, circuit in small.items():
        if wires := leaking_probes(circuit, circuit.order):
            findings.append(f"{label}: probes on the wires {list(wires)} depend on the secret")
    if findings:
        return Verification("fails", {}, tuple(findings), ("Nothing was written.",))
    notes = (
        f"The probing security of the written gadgets, for {preset.upper()} at order {order}, is "
        "undecided: none of them was probed at its written size.",
        "Checked on every input, uniform sharing and mask, in small circuits only, that as many "
        f"probes as the order learn nothing of the secret: {'; '.join(small)}.",
        *_LIMITS,
    )
    text = header(name, SETS[preset], order, notes)
    if path.exists() and path.read_bytes() != text.encode():
        raise BadInput(f"{path} was edited, or is from another release. Move or delete it first.")
    write_all({path: text})
    return Verification("undecided", {}, (), notes, (str(path),))
