"""The programs of the two samplers that count a table's entries above a uniform.

The count is a loop in the templates, which takes `high` and `last` and gives `row`. Lanes have a
comparison of their own, and no branch that a mask could be turned into.
"""

from galactics.core.distributions.designs import SCAN_LOW_BITS
from galactics.emit.helpers import INT64_MAX, below, mask, mul32, opaque, shift_right
from galactics.emit.words import Programs, Word, call, parameters, variables


def scan_programs(lanes: bool) -> Programs:
    first, row = variables("first row")
    negative = (first >> 63 if lanes else opaque(first >> 63)).named("negative")
    last = _last_bits((first & INT64_MAX).named("high"), SCAN_LOW_BITS, lanes)
    return {"last_bits": [last], "signed": [_signed(row, negative)]}


def original_programs(lanes: bool) -> Programs:
    """Seeds must keep giving the same samples through the first sampler that was released."""
    first, high, row, offset, uniform, m, q = variables("first high row offset uniform m q")
    offset_bits, low_bits = parameters("OFFSET_BITS LOW_BITS")
    negative = (first & 1 if lanes else opaque(first & 1)).named("negative")
    base = (row << offset_bits).named("base")
    z = (base + offset).named("z")
    x = mul32(offset, z + base).named("x", "the argument of exp")
    twice = call("less" if lanes else "below", z, negative)
    twice = twice.named("twice", "Both signs give zero, so the negative one is rejected.")
    if lanes:  # `twice` reaches their second pass as the top bit of the uniform
        kept = ((uniform - shift_right(m, q)) & ~uniform) >> 63
    else:
        kept = below(uniform, shift_right(m, q)) & ~twice & 1
    last = _last_bits(high, low_bits, lanes)
    return {"last_bits": [last], "proposal": [x, twice, _signed(z, negative)], "decision": [kept]}


def _last_bits(high: Word, low_bits: Word | int, lanes: bool) -> Word:
    """Return the uniform saturated to 63 bits, which is enough to compare with a small entry."""
    (low,), above = variables("low"), high >> (63 - low_bits)
    large = call("less", 0, above) if lanes else mask((0 - above) >> 63)
    return (((high << low_bits) | low | large.named("large")) & INT64_MAX).named("last")


def _signed(size: Word, negative: Word) -> Word:
    return ((size ^ (0 - negative)) + negative).named("sample")
