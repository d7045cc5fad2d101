"""The files that a masked BLISS adds to a signer's folder."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import gmpy2

from galactics.core.bliss import BlissSpec
from galactics.core.errors import BadInput
from galactics.core.numeric import working
from galactics.core.spec import MARK
from galactics.core.table import GaussianTable
from galactics.emit.masking import gadgets
from galactics.emit.masking.lowering import Lowered
from galactics.templates import render

MAX_SIGNER_ORDER = 7
FACTOR_BITS = 52
# A valid key runs out of attempts with probability exp(-this).
_ATTEMPTS_PER_REPETITION = 60


@dataclass(frozen=True)
class MaskedParts:
    """Taken from the verified sampler. `quotients` bounds each core's second result."""

    table: GaussianTable
    cores: Mapping[str, Lowered]
    quotients: Mapping[str, int]


def check_orders(spec: BlissSpec, orders: Sequence[int]) -> None:
    if any(not 1 <= order <= MAX_SIGNER_ORDER for order in orders):
        raise BadInput(f"the masking order must be from 1 to {MAX_SIGNER_ORDER}")
    if orders and spec.n < 128:
        raise BadInput("masking needs n of at least 128")


def factors(spec: BlissSpec, table: GaussianTable) -> list[int]:
    """exp(-2^b / 2 sigma^2), for each bit b of the sampler's argument."""
    with working(256):
        rate = gmpy2.mpfr(1 / (2 * spec.gaussian().sigma_value ** 2))
        bits = range(table.largest_argument(len(table.tails)).bit_length())
        return [int(gmpy2.rint(gmpy2.exp(-rate * 2**b) * 2**FACTOR_BITS)) for b in bits]


def masked_sources(spec: BlissSpec, parts: MaskedParts, orders: Sequence[int]) -> dict[str, str]:
    table, sampler = parts.table, spec.gaussian()
    constants = factors(spec, table)
    macros = {
        **{"OFFSET_BITS": table.offset_bits, "TAIL_LOW_BITS": table.low_bits},
        **{"ROWS": len(table.tails), "ROW_BITS": len(table.tails).bit_length()},
        **{"FACTORS": len(constants), "FACTOR_BITS": FACTOR_BITS},
        **{"EXP_LIMIT": sampler.exp_limit, "COSH_LIMIT": sampler.cosh_limit},
        **{f"{name.upper()}_QUOTIENT": most for name, most in parts.quotients.items()},
        "QUOTIENT_BITS": (max(parts.quotients.values()) + 1).bit_length(),
        "MASKED_TRIES": math.ceil(_ATTEMPTS_PER_REPETITION * spec.repetitions),
    }
    files = {
        "src/masked_params.h": render(
            "signer/masked_params.h.j2",
            mark=MARK,
            macros=macros,
            table=table,
            factors=constants,
            cores=parts.cores,
        )
    }
    for order in orders:
        conversions = {
            "TO_BOOLEAN": gadgets.to_boolean(order, 2**32),
            "TO_WORDS": gadgets.to_arithmetic(order, 2**32),
            "TO_RESIDUES": gadgets.to_arithmetic(order, 2 * spec.q),
        }
        small = [
            gadgets.conjunction(order, 1),
            gadgets.refresh(order, 1),
            gadgets.full_adder(order),
        ]
        files[f"src/gadgets{order}.h"] = gadgets.header([*small, *conversions.values()])
        files[f"src/masked{order}.c"] = render(
            "signer/masked.c.j2", mark=MARK, order=order, conversions=conversions
        )
    return files
