"""The table of targets: what the C for each may assume of its processor and compiler."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Target = Literal["portable", "int128", "mul32", "avx2"]


@dataclass(frozen=True)
class Features:
    """`machine` names the operation costs in emit/targets.py that programs are chosen by.

    With `int128` the compiler has `__int128`. With `halves` the C is for firmware: it multiplies
    nothing wider than 32 bits, and calls no library. With `lanes` it has AVX2 forms too. With
    `int128_on_x86` it uses that type where an AVX2 form would be compiled, and plain C elsewhere.
    """

    machine: str
    int128: bool = False
    halves: bool = False
    lanes: bool = False
    int128_on_x86: bool = False


# `portable` and `int128` must give the same bits, so they share one machine.
TARGETS: Mapping[Target, Features] = {
    "portable": Features("words"),
    "int128": Features("words", int128=True),
    "mul32": Features("halves", halves=True),
    "avx2": Features("lanes", lanes=True),
}

SIGNER_TARGETS = ("portable", "cortex-m4")
"""A portable signer finds vector instructions as it runs."""
