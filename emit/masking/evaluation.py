"""Masked exp, cosh, trials and sampler: their parameters, and the two files that hold them."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

import gmpy2

from galactics.c_runtime import runtime
from galactics.core.distributions.tables import DirectCosh, GaussianTable, NearZero, ScannedTable
from galactics.core.numbers.numeric import working
from galactics.core.numbers.polynomial import Coefficients
from galactics.core.specs.spec import MARK, GaussianSpec
from galactics.emit.masking import gadgets
from galactics.emit.masking.lowering import Lowered
from galactics.templates import render

# Rounding must also be small beside cosh - 1, and the last step keeps 64 bits.
_DIRECT_POINT = 80


@dataclass(frozen=True)
class MaskedParts:
    """`quotients` bounds each core's second result. A sampler alone needs only `table`."""

    table: GaussianTable
    cores: Mapping[str, Lowered] = field(default_factory=dict)
    quotients: Mapping[str, int] = field(default_factory=dict)
    near: Mapping[str, NearZero] = field(default_factory=dict)
    direct: DirectCosh | None = None


def direct_cosh(coefficients: Coefficients, limit: int) -> DirectCosh:
    """An even polynomial in x, for x up to `limit`, in fixed point."""
    bits = limit.bit_length()
    point = max(_DIRECT_POINT, 2 * bits)
    terms = tuple(round(c * 2 ** (point + 2 * bits * k)) for k, c in enumerate(coefficients[::2]))
    width = (sum(map(abs, terms)) + len(terms)).bit_length() + 2
    return DirectCosh(bits, point, 64 * math.ceil(width / 64), terms)


def parameters(spec: GaussianSpec, parts: MaskedParts) -> str:
    table, direct = parts.table, parts.direct
    count = max(table.largest_argument(len(table.tails)).bit_length(), 1)
    width = min(spec.exp_bits + 2 + count.bit_length(), 63)
    macros = {
        **{"OFFSET_BITS": table.offset_bits, "TAIL_LOW_BITS": table.low_bits},
        **{"ROWS": len(table.tails), "ROW_BITS": len(table.tails).bit_length()},
        **{"FACTORS": count, "FACTOR_BITS": width},
    }
    if parts.quotients:
        macros |= {"EXP_LIMIT": spec.exp_limit, "COSH_LIMIT": spec.cosh_limit}
        macros |= {f"{name.upper()}_QUOTIENT": most for name, most in parts.quotients.items()}
        macros["QUOTIENT_BITS"] = (max(parts.quotients.values()) + 1).bit_length()
    for name, series in parts.near.items():
        macros[f"{name.upper()}_NEAR_BITS"] = series.bits
        macros[f"{name.upper()}_NEAR_SHIFT"] = series.shift
    if direct:
        macros |= {"DIRECT_TERMS": len(direct.terms), "DIRECT_INPUT_BITS": direct.input_bits}
        macros |= {"DIRECT_POINT": direct.point, "DIRECT_WIDTH": direct.width}
    return render(
        "masking/parameters.h.j2",
        mark=MARK,
        macros=macros,
        table=table,
        factors=[_factor(2**b / (2 * spec.sigma_value**2), width) for b in range(count)],
        cores=parts.cores,
        near=parts.near,
        direct=direct,
    )


def _factor(argument: Fraction, width: int) -> int:
    with working(256):
        return min(int(gmpy2.rint(gmpy2.exp(-gmpy2.mpfr(argument)) * 2**width)), 2**width - 1)


def evaluation_sources(name: str, order: int, parameter_text: str) -> dict[str, str]:
    """NAME_masked.h, and a NAME_masked.c that needs nothing else."""
    after = ["conversions", "direct_cosh", "sampler", "trials", "workspace", "evaluation"]
    return _sources(name, order, ["operations"], parameter_text, after)


def scan_sources(name: str, order: int, table: ScannedTable) -> dict[str, str]:
    """The same for a sampler that only scans a table."""
    return _sources(
        name, order, [], render("masking/table.h.j2", table=table), ["workspace", "table_scan"]
    )


def _sources(
    name: str, order: int, before: list[str], parameter_text: str, after: list[str]
) -> dict[str, str]:
    """`before` and `after` name the written headers on each side of the parameters."""
    files = runtime("common", "masking", "evaluation") | {
        "gadgets.h": gadgets.header(gadgets.on_one_bit(order))
    }

    def joined(names: Iterable[str]) -> str:
        return re.sub(r'#include ".*\n', "", "\n".join(files[f"{name}.h"] for name in names))

    guard = ["first_order"] if order == 1 else []
    values = {
        **{"name": name, "NAME": name.upper(), "order": order, "mark": MARK},
        "before": joined([*guard, "platform", "word", "masks", "gadgets", "numbers", *before]),
        "parameters": parameter_text,
        "after": joined(after),
        "evaluates": "evaluation" in after,
    }
    return {f"{name}_masked.{e}": render(f"masking/masked.{e}.j2", **values) for e in "hc"}
