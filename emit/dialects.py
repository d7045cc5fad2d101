"""The table of dialects: how each language spells the parts of a program."""

from collections.abc import Mapping
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Dialect:
    """The fields are format strings, in which `name` and `NAME` are the prefix of the output."""

    constant: str  # a core's, with all of its digits
    literal: str  # a number that is written in a program
    parameter: str
    call: str
    statement: str
    comment: str
    argument: str
    opening: str  # of a function, from its name, its arguments and one of `results`
    results: tuple[str, str]  # for one result, and for one with a quotient
    returns: tuple[str, str]  # likewise
    special: Mapping[str, str]  # the parameters and operations that follow no rule
    shared: str = "{}"  # a word of an array that all candidates share
    variable: str = "{}"
    broadcast: str = "{}"  # a constant, where a function or a variable needs a whole value
    inlined: tuple[str, ...] = ()  # the operations that get no statement of their own


C = Dialect(
    constant="UINT64_C(0x{:016x})",
    literal="{}",
    parameter="{NAME}_{}",
    call="{name}_{}({})",
    statement="    const uint64_t {} = {};",
    comment="/* {} */",
    argument="uint64_t {}",
    opening="static inline uint64_t {name}_{}({}{})\n{{",
    results=("", ", uint64_t *quotient"),
    returns=("    return {};", "    *quotient = {1};\n    return {0};"),
    special={
        **{limit: limit for limit in ("UINT32_MAX", "INT64_MAX", "UINT64_MAX")},
        "ONE": "UINT64_C(1)",
        "OUT_OF_RANGE": "(uint64_t){NAME}_OUT_OF_RANGE",
        "shl32": "(uint64_t)((uint32_t){} << {})",
        "lshr32": "(uint64_t)((uint32_t){} >> {})",
        "mul128": "__extension__(uint64_t)(((unsigned __int128){} * {}) >> 64)",
        "pick4": "{name}_pick4({},\n        {}, {},\n        {}, {})",
    },
)
LANES = replace(
    C,
    call="{name}_{}_x4({})",
    statement="    const {name}_lanes {} = {};",
    argument="{name}_lanes {}",
    opening="{NAME}_VECTOR {name}_lanes {name}_{}_x4({}{})\n{{",
    results=("", ", {name}_lanes *quotient"),
    broadcast="{name}_splat_x4({})",
    shared="{name}_splat_x4({})",
    special={  # these three take their constants as single words
        **C.special,
        "clamp": "{name}_clamp_x4({}, {}, {})",
        "pick2": "{name}_pick2_x4({}, {}, {})",
        "pick4": "{name}_pick4_x4({},\n        {}, {},\n        {}, {})",
    },
)
# Each value is an array of vectors. A pick is cheaper to make where it is used than to keep.
INTERLEAVED = replace(LANES, variable="{}[k]", inlined=("pick2", "pick4"))
RUST = Dialect(
    constant="W(0x{:019_x})",
    literal="W({})",
    parameter="{}",
    shared="W({})",
    call="{}({})",
    statement="    let {} = {};",
    comment="// {}",
    argument="{}: Word",
    opening="#[inline(always)]\nfn {}({}) -> {} {{",
    results=("Word", "(Word, Word)"),
    returns=("    {}", "    ({}, {})"),
    special={
        **{limit: f"W({limit})" for limit in ("EXP_MAX", "COSH_MAX")},
        "UINT32_MAX": "W(0xffff_ffff)",
        "INT64_MAX": "W(u64::MAX >> 1)",
        "UINT64_MAX": "W(u64::MAX)",
        "ONE": "W(1u64)",
        "~": "!{}",
        "shl32": "W(u64::from(({}.0 as u32) << {}.0))",
        "lshr32": "W(u64::from(({}.0 as u32) >> {}.0))",
        "shl64": "{} << {}.0 as usize",
        "lshr64": "{} >> {}.0 as usize",
        "mul128": "W((u128::from({}.0).wrapping_mul(u128::from({}.0)) >> 64) as u64)",
    },
)

DIALECTS = {"c": C, "x4": LANES, "x16": INTERLEAVED, "rust": RUST}
"""The templates know each printer by its key here."""
