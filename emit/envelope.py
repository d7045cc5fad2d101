"""The programs of the sampler that rejects under an envelope. docs/samplers.md derives them."""

from galactics.core.distributions.designs import Envelope
from galactics.emit import helpers as h
from galactics.emit.helpers import INT64_MAX, ONE, UINT32_MAX, UINT64_MAX
from galactics.emit.words import Programs, Word, call, parameters, variables

ROW_BITS, OFFSET_BITS, MAGNITUDE_BITS = parameters("ROW_BITS OFFSET_BITS MAGNITUDE_BITS")
HIGH_BITS, MIDDLE_BITS, LOW_BITS = parameters("HIGH_BITS MIDDLE_BITS LOW_BITS")
RATE, SHIFT, START, FARTHEST = parameters("RATE SHIFT START FARTHEST")


def envelope_programs(design: Envelope, lanes: bool) -> Programs:
    """A candidate comes in two parts, since vectors go through the core between them."""
    programs = {"proposal": _proposal(design, lanes), "decision": _decision(design, lanes)}
    return programs | _search() | (_secret_sigma(design) if design.inverses else {})


def _search() -> Programs:
    """Return the places of four uniforms before any start is passed, and what one takes off."""
    word, rare, last_row, start, width = variables("word rare last_row start width")
    u = (word & h.spread((ONE << (16 - ROW_BITS)) - 1)).named("u")
    passed = h.select(h.reaches(u, rare), h.spread(rare), u).named("passed")
    first = ((u - passed) << ROW_BITS) + (h.spread(last_row + rare) - passed)
    step = h.reaches(u, start) & h.spread((width << ROW_BITS) | 1)
    return {"first_place": [first.named("first")], "step": [step]}


def _secret_sigma(design: Envelope) -> Programs:
    value, inverse_sigma = variables("value inverse_sigma")
    least, most, refusal = parameters("LEAST_INVERSE MOST_INVERSE OUT_OF_RANGE")
    inverse = h.clamp(inverse_sigma, least, most).named("inverse")
    rate = h.mul_high(inverse << design.inverse_shift, RATE).named("rate")
    too_wide = h.below(inverse_sigma, least).named("too_wide")
    outside = (too_wide | h.below(most, inverse_sigma)).named("outside")
    return {"rate": [rate], "checked": [h.select(outside, refusal, value).named("result")]}


def _proposal(design: Envelope, lanes: bool) -> list[Word]:
    """Return the words of a candidate, with the lowest first, and then its exponent y."""
    place, last, extra, fraction = variables("place last extra fraction")
    row = (place & ((ONE << ROW_BITS) - 1)).named("row")
    bit = (row & 1) ^ (fraction >> 63) if design.ranked else last >> 63
    side = h.mask(bit, lanes).named("side")
    if design.offset_words:
        lowest, highest = variables(f"offset0 offset{design.words - 1}")
        top = ((row << (64 - ROW_BITS)) | (highest & (UINT64_MAX >> ROW_BITS))).named("top")
        n = (top >> (64 - MAGNITUDE_BITS)).named("n")
    elif design.ranked:
        n = (row >> 1).named("n")
    else:
        n = ((row << OFFSET_BITS) | (extra & ((ONE << OFFSET_BITS) - 1))).named("n")
    values = [0 - (n ^ side) if design.secret_centre else n ^ side]
    if design.words == 2:
        lower = (top << (MAGNITUDE_BITS - 64)) | (lowest >> 1 >> (127 - MAGNITUDE_BITS))
        values = [lower ^ side, (top >> 1 >> (127 - MAGNITUDE_BITS)) ^ side]
        y = _scaled_square(design, top, lanes)  # the first 64 bits are enough for the weight
    elif design.squares_first:
        square = h.mul32(n - side, n - side).named("square")
        coarse = h.mul32(square, RATE >> 32).named("coarse")
        fine = h.mul32(square, RATE & UINT32_MAX).named("fine")
        y = (coarse << (32 - SHIFT)) + (fine >> SHIFT)
    else:
        beyond = fraction ^ side if design.secret_centre else side
        distance = (n << (64 - MAGNITUDE_BITS)) | (beyond >> MAGNITUDE_BITS)
        y = _scaled_square(design, distance.named("distance"), lanes)
    return [*(value.named(f"value{k}") for k, value in enumerate(values)), (y + START).named("y")]


def _scaled_square(design: Envelope, distance: Word, lanes: bool) -> Word:
    (rate,) = variables("rate") if design.inverses else [RATE]
    scaled = h.mul_high(distance, rate).named("scaled")
    far = h.below(FARTHEST, scaled).named("far")
    limited = h.clamp(scaled, 0, FARTHEST) if lanes else h.select(far, FARTHEST, scaled)
    v = (limited << SHIFT).named("v")
    return h.mul_high(v, v)


def _decision(design: Envelope, lanes: bool) -> list[Word]:
    """Compare the uniform with the weight, which is printed first so that fewer words are live."""
    place, last, extra, y, m, rate = variables("place last extra y m rate")
    middle = extra >> (8 * design.field_bytes[2] - MIDDLE_BITS)
    high = (((place >> ROW_BITS) << MIDDLE_BITS) | middle).named("high")
    low = (last & (UINT64_MAX >> (64 - LOW_BITS))).named("low", "its first fraction bits")
    if lanes:
        note = "A vector shift by a negative amount gives zero, so only `up` or `down` counts."
        right = ((y >> 56) - HIGH_BITS).named("right", note)
        up = h.shift_left(m, 0 - right).named("up")
        down = h.shift_right(m, right & INT64_MAX).named("down")
        whole, fraction = h.shift_right(m, right + 63), up | down
    else:
        m = call("power_core", y << 8).named("m")
        if design.inverses:
            note = "Weights in proportion to 1 / sigma have one sum, so rejections do not tell it."
            m = h.mul_high(call("power_core", y << 8), rate).named("m", note)
        r = ((y >> 56) + 63 - HIGH_BITS).named("r", "the weight is m / 2^r")
        tiny = h.mask((63 - r) >> 63).named("tiny")
        down = h.shift_right(m, r - (tiny & 63)).named("down")
        up = h.shift_left(m, (63 - r) & 63).named("up")
        whole, fraction = down & ~tiny, h.select(tiny, down, up)
    part = ((fraction & INT64_MAX) >> (63 - LOW_BITS)).named("part")
    note = "It is 1 if the uniform (high, low) is below the weight."
    return [part, ((high - whole - ((low - part) >> 63)) >> 63).named("kept", note)]
