"""The programs around the cores of exp and cosh: their domains, and their trials' decisions."""

from galactics.core.distributions.tables import NearZero
from galactics.emit.helpers import ONE, below, clamp, magnitude, mul_high, select, shift_right
from galactics.emit.words import Programs, Word, call, parameters, variables


def domain_programs(label: str) -> Programs:
    """Return the program that brings x into the domain of the core of exp or of cosh."""
    (x,), (limit,) = variables("x"), parameters(f"{label.upper()}_MAX")
    size = magnitude(x).named("size") if label == "cosh" else x
    return {f"{label}_domain": [clamp(size, 0, limit).named("inside")]}


def trial_programs(label: str, near: NearZero | None) -> Programs:
    """Return a trial's decision from the core's m and q, and one round of the loop `all_zero`."""
    m, q, uniform, word = variables("m q uniform word")
    (limit,) = parameters(f"{label.upper()}_MAX")
    (size,) = variables("size" if label == "cosh" else "x")
    passes, halvings = below(uniform >> 1, m), q
    if label == "cosh":
        note = "cosh = (m / 2^63) for q = 0, and (m / 2^62) * 2^(q - 1) otherwise."
        scaled = below(0, q).named("scaled", note)
        note = "Both brackets are at least 1. A uniform u is below 1 / bracket if u * bracket < 1."
        one = ((ONE << 63) - (scaled & (ONE << 62))).named("one", note)
        passes, halvings = below(mul_high(uniform, m), one), q + scaled
    passes = (passes & _all_zero(label, halvings)).named("passes")
    accept = passes & ~below(limit, size)
    if near:
        accept = _near_zero(label, near, size, accept.named("otherwise"))
    taken = clamp(q, 0, 64).named("taken")
    top = shift_right(word, 64 - taken).named("top")
    return {f"{label}_trial": [accept.named("accept")], "top_bits": [top]}


def _near_zero(label: str, near: NearZero, size: Word, otherwise: Word) -> Word:
    """A small input is rejected if each factor of that probability passes a trial of its own."""
    key = label.upper()
    bits, shift = parameters(f"{key}_NEAR_BITS {key}_NEAR_SHIFT")
    *terms, series = parameters(" ".join(f"{key}_TERM_{k}" for k in range(len(near.terms))))
    uniform, *factors = variables("uniform factor0 factor1")
    t = (size << (64 - bits)).named("t")
    power = t if near.power == 1 else mul_high(t, t).named("t2")
    for k, term in reversed(list(enumerate(terms))):
        series = (term - mul_high(series, power)).named(f"series{k}")
    reject = below(uniform >> 1, series) & _all_zero(label, shift)
    for factor in factors[: near.power]:
        reject &= below(factor, t)
    return select(below(size >> bits, 1), ~reject.named("reject"), otherwise)


def _all_zero(label: str, count: Word) -> Word:
    """`zeros` stands for the random bytes that the template's loop goes through."""
    return call("all_zero", *variables("zeros"), *parameters(f"{label.upper()}_WORDS"), count)
