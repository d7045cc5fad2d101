"""The constants of qTESLA with a power-of-two modulus, from "An Efficient and Provable Masked
Implementation of qTESLA", by Gerard and Rossi."""

from dataclasses import dataclass
from functools import partial

from galactics.core.specs.preset import PresetSpec
from galactics.core.specs.spec import GaussianSpec
from galactics.emit.masking import gadgets
from galactics.emit.masking.units import masked_unit
from galactics.emit.schemes.scheme import (
    Scheme,
    prepared_bytes,
    stored_bytes,
    stored_shares,
)

# With a sign, this holds more than 20 sigma, and the sampler stops short of 13.
_SMALL_BITS = 10
_MASKED_KEY_V1 = 0x24
_SPONGE = 208


@dataclass(frozen=True)
class Parameters:
    """In both sets, d is `q_bits` - 1 and B is 2^(d - 1) - 1."""

    tag: int
    n: int
    q_bits: int
    sigma: str
    weight: int
    e_bound: int
    s_bound: int


SETS = {
    "qtesla-1": Parameters(1, 512, 22, "22.93", 30, 1586, 1586),
    "qtesla-3": Parameters(3, 1024, 23, "10.2", 48, 1147, 1233),
}


def scheme(spec: PresetSpec) -> Scheme:
    p = SETS[spec.preset]
    body = 32 + p.n // 8 * p.q_bits
    macros = {
        **{"N": p.n, "LOG_N": p.n.bit_length() - 1, "Q": 2**p.q_bits, "Q_BITS": p.q_bits},
        **{"Y_BITS": p.q_bits - 1, "SMALL_BITS": _SMALL_BITS, "SET_TAG": p.tag},
        **{"WEIGHT": p.weight, "E_BOUND": p.e_bound, "S_BOUND": p.s_bound},
    }
    layout = stored_shares(_MASKED_KEY_V1, body, 2 * p.n, 0)
    sampler = {"name": f"galactics_{spec.name}", "sigma": p.sigma, "target": "avx2"}
    sampler["sampler"] = "original"  # through which a seed gives its key
    return Scheme(
        family="qtesla",
        title=f"qTESLA-{'I' * p.tag}",
        caveat="Its parameters were withdrawn, and its modulus is changed. It is for study only.",
        name=spec.name,
        spec=spec,
        sizes={
            "PUBLICKEYBYTES": 2 + body,
            "SECRETKEYBYTES": 2 + body + p.n // 4 * _SMALL_BITS,
            "PREPAREDBYTES": prepared_bytes(3 * 8 * p.n + _SPONGE + p.n // 8 * _SMALL_BITS),
            "BYTES": 2 + 32 + p.n // 8 * (p.q_bits - 1),
        },
        macros=macros,
        public_in_key=2 + body,
        masked_unit=partial(_masked_unit, p, layout),
        masked_key_bytes=partial(stored_bytes, layout),
        sampler=GaussianSpec.of(sampler),
    )


def _masked_unit(p: Parameters, layout: dict[str, int], order: int) -> dict[str, str]:
    conversions = {
        "B2A": gadgets.to_arithmetic(order, 2**p.q_bits),
        "A2B": gadgets.to_boolean(order, 2**p.q_bits),
    }
    macros = {"BOOLEAN_BITS": p.q_bits} | layout
    return masked_unit(order, conversions, macros)
