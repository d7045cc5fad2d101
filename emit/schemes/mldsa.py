"""The constants of ML-DSA, from table 1 of FIPS 204."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from galactics.core.programs.circuit import Circuit
from galactics.core.specs.preset import PresetSpec
from galactics.emit.masking import gadgets
from galactics.emit.masking.units import masked_unit, thumb_unit
from galactics.emit.schemes.scheme import (
    Scheme,
    prepared_bytes,
    stored_bytes,
    stored_public_bytes,
    stored_shares,
)

Q, N, ZETA, DROPPED_BITS = 8380417, 256, 1753, 13
# 2^this / 2q is above 4, and 44 * 2^this is below 2^32.
HIGH_SHIFT = 26
_RECIPROCAL_BITS = 26
_MASKED_KEY_V1 = 0x34


@dataclass(frozen=True)
class Parameters:
    """`high_values` is (q - 1) / 2 gamma2, and `strength` the standard's lambda."""

    rows: int
    columns: int
    eta: int
    tau: int
    gamma1: int
    high_values: int
    omega: int
    strength: int

    @property
    def gamma2(self) -> int:
        return (Q - 1) // (2 * self.high_values)

    @property
    def beta(self) -> int:
        return self.tau * self.eta

    @property
    def short_bits(self) -> int:
        """The width of a word that holds a coefficient of c s1 or c s2."""
        return 8 if self.beta < 128 else 16


SETS = {
    "ml-dsa-44": Parameters(4, 4, 2, 39, 2**17, 44, 80, 128),
    "ml-dsa-65": Parameters(6, 5, 4, 49, 2**19, 16, 55, 192),
    "ml-dsa-87": Parameters(8, 7, 2, 60, 2**19, 16, 75, 256),
}
# How the SHA-256 of known-answers.txt begins, when the answers are those of FIPS 204.
_ANSWERS = {
    "ml-dsa-44": "72ac6ac2d6d6c2cb07580eac4f4bda4d",
    "ml-dsa-65": "e4a862d9ef8f0eb9e3644d46e61d2283",
    "ml-dsa-87": "020dd77ba5fb843f8b3997e8a7815f51",
}


def scheme(spec: PresetSpec) -> Scheme:
    p = SETS[spec.preset]
    macros = _macros(p)
    t0 = N // 8 * p.rows * DROPPED_BITS
    transforms = 4 * N * p.rows * (p.columns + 1)  # of A and of t0
    rotations = 3 * N * (p.rows + p.columns) * p.short_bits // 8
    sizes = {
        "PUBLICKEYBYTES": 32 + N // 8 * p.rows * macros["T1_BITS"],
        "SECRETKEYBYTES": 128 + N // 8 * (p.rows + p.columns) * macros["SMALL_BITS"] + t0,
        "PREPAREDBYTES": prepared_bytes(transforms + rotations + 96),
        "BYTES": p.strength // 4 + N // 8 * p.columns * macros["Z_BITS"] + p.omega + p.rows,
    }
    layout = stored_shares(_MASKED_KEY_V1, 96 + t0, N * (p.rows + p.columns), 32)
    return Scheme(
        family="mldsa",
        title=spec.preset.upper(),
        caveat="It follows FIPS 204, but has not been validated by NIST.",
        name=spec.name,
        spec=spec,
        sizes=sizes,
        macros=macros,
        public_in_key=32,  # rho
        public_in_masked_key=stored_public_bytes(layout),
        masked_unit=partial(_masked_unit, p, layout),
        thumb_unit=partial(_thumb_unit, p, layout, spec.name),
        thumb_sizes=sizes | {"PREPAREDBYTES": prepared_bytes(sizes["SECRETKEYBYTES"])},
        masked_key_bytes=partial(stored_bytes, layout),
        tables=_tables(p),
        answers_digest=_ANSWERS[spec.preset],
    )


def _macros(p: Parameters) -> dict[str, int]:
    alpha, values = 2 * p.gamma2, 2 * p.eta + 1
    shift = (alpha & -alpha).bit_length() - 1
    return {
        **{"Q": Q, "Q_BITS": Q.bit_length(), "N": N},
        **{"Q_INVERSE": pow(Q, -1, 2**32), "MONTGOMERY_ONE": _with_quotient(2**32)[0]},
        **{"K": p.rows, "L": p.columns, "ETA": p.eta, "TAU": p.tau, "BETA": p.beta},
        **{"GAMMA1": p.gamma1, "GAMMA2": p.gamma2, "OMEGA": p.omega},
        **{"SET_TAG": 10 * p.rows + p.columns, "CHALLENGE_BYTES": p.strength // 4},
        **{"DROPPED_BITS": DROPPED_BITS, "T1_BITS": Q.bit_length() - DROPPED_BITS},
        **{"Z_BITS": p.gamma1.bit_length(), "W1_BITS": (p.high_values - 1).bit_length()},
        **{"SMALL_BITS": (2 * p.eta).bit_length(), "SMALL_VALUES": values},
        "SMALL_RECIPROCAL": 256 // values + 1,
        **{"NIBBLE_LIMIT": 16 // values * values, "HIGH_VALUES": p.high_values},
        **{"ALPHA_SHIFT": shift, "RECIPROCAL_BITS": _RECIPROCAL_BITS},
        "ALPHA_RECIPROCAL": 2**_RECIPROCAL_BITS // (alpha >> shift) + 1,
    }


def _with_quotient(value: int) -> tuple[int, int]:
    root = (value + Q // 2) % Q - Q // 2
    return root, (root * 2**33 // Q + 1) // 2


def _tables(p: Parameters) -> dict[str, Any]:
    """Appendix B of the standard has the zetas. Their inverses leave entry 0 free for the final
    factor, and one more entry holds that times the last layer's root."""
    forward = [pow(ZETA, int(f"{k:08b}"[::-1], 2), Q) for k in range(N)]
    inverse, final = [pow(zeta, -1, Q) for zeta in forward], 2**32 * pow(N, -1, Q)
    roots = {"forward": forward, "inverse": [final, *inverse[1:], final * inverse[1]]}
    pairs = {name: list(map(_with_quotient, each)) for name, each in roots.items()}
    lanes = {name: [_lanes(each, k) for k in range(N // 16)] for name, each in pairs.items()}
    places = ([k for k in range(8) if mask >> k & 1] for mask in range(256))
    kept = [sum(lane << 4 * k for k, lane in enumerate(each)) for each in places]
    return {"roots": pairs, "lanes": lanes, "kept": kept, "short_bits": p.short_bits}


def _lanes(roots: list[tuple[int, int]], pair: int) -> list[list[int]]:
    """For the last three layers of one pair of vectors, in the order that `part_lanes` leaves."""
    layers = (0, 0, 0, 0, 1, 1, 1, 1), (0, 0, 1, 1, 2, 2, 3, 3), (0, 2, 1, 3, 4, 6, 5, 7)
    return [
        [roots[(16 + pair << step + 1) + k][part] for part in (1, 0) for k in order]
        for step, order in enumerate(layers)
    ]


def _conversions(p: Parameters, order: int) -> tuple[dict[str, Circuit], dict[str, int]]:
    """The gadgets that every target has, and the macros that go with them."""
    width = Q.bit_length() + 1 + order.bit_length()
    conversions = {
        "B2A": gadgets.to_arithmetic(order, Q),
        "A2B": gadgets.to_boolean(order, 2**width),
        "A2B_HIGH_BITS": gadgets.to_boolean(order, p.high_values << HIGH_SHIFT, HIGH_SHIFT),
    }
    macros = {
        **{"BOOLEAN_BITS": width, "BOUND_SLACK": 2 ** order.bit_length(), "HIGH_SHIFT": HIGH_SHIFT},
        "Z_LIMIT": (2 * (p.gamma1 - p.beta) - 1 << width) // Q,
        "R0_LIMIT": (2 * (p.gamma2 - p.beta) - 1 << width) // Q,
    }
    return conversions, macros


def _masked_unit(p: Parameters, layout: dict[str, int], order: int) -> dict[str, str]:
    conversions, macros = _conversions(p, order)
    return masked_unit(order, conversions, macros | layout, caller_masks=True)


def thumb_gadgets(p: Parameters, order: int) -> dict[str, Circuit]:
    """On a Cortex-M4 shares meet in assembly alone, so what C loops over elsewhere is a circuit."""
    (conversions, macros), sizes = _conversions(p, order), _macros(p)
    width, kept = macros["BOOLEAN_BITS"], sizes["NIBBLE_LIMIT"]
    return conversions | {
        "CHI": gadgets.chi(order),
        "SEC_AND": gadgets.conjunction(order, 1),
        "BELOW_Z_LIMIT": gadgets.below(order, width, macros["Z_LIMIT"]),
        "BELOW_R0_LIMIT": gadgets.below(order, width, macros["R0_LIMIT"]),
        "IS_KEPT": gadgets.below(order, 4, kept),
        "REMAINDER": gadgets.remainder(order, 4, sizes["SMALL_VALUES"], kept, Q.bit_length()),
        "UNMASK": gadgets.unmasking(order),
        "UNMASK_HIGH_BITS": gadgets.unmasking(order, sizes["W1_BITS"]),
    }


def _thumb_unit(p: Parameters, layout: dict[str, int], name: str, order: int) -> dict[str, str]:
    macros = _conversions(p, order)[1] | layout
    return thumb_unit(order, thumb_gadgets(p, order), macros, f"galactics_{name}_")
