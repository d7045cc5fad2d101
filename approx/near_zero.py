"""The series by which a trial rejects small inputs, where that is needed to meet its budget."""

import math
from fractions import Fraction

from galactics.core.distributions.tables import NearZero
from galactics.core.numbers.numeric import log2

# Near x = 0 the cores of exp and cosh are good to about so many bits, whatever their degree.
_CORE_BITS = 57


def near_zero(sigma: Fraction, power: int, bits: int) -> NearZero | None:
    """`power` is 1 for the exp trial and 2 for the sech trial. Its Renyi bits must reach `bits`.

    An error e in a probability p of rejecting counts as e / sqrt(p). So the core serves where p is
    at least 4^(bits - _CORE_BITS), and the series takes the inputs below.
    """
    rate = 1 / (2 * sigma**2)
    least = 2.0 ** (2 * (bits - _CORE_BITS))
    edge = (power * least) ** (1 / power)  # as p is about w, or w^2 / 2, at w = rate * x
    width = min(math.ceil(math.log2(edge / rate)), math.floor(log2(Fraction(1, 2) / rate)))
    if width < 1:
        return None
    step = (rate * 2**width) ** power
    shift = math.ceil(-log2(step / power)) - 1
    sizes = (abs(c) * step ** (k + 1) for k, c in enumerate(_series(power)))
    # A term of relative size e costs e sqrt(p).
    terms = [size for size in sizes if log2(size) + shift / 2 > -bits - 3 or size == step / power]
    return NearZero(power, width, shift, tuple(math.floor(t * 2 ** (63 + shift)) for t in terms))


def _series(power: int, count: int = 24) -> list[Fraction]:
    """exp(-w) and sech(w) are the inverses of the sum of s^k / (power k)!, in s = w^power."""
    inverse = [Fraction(1)]
    for k in range(1, count + 1):
        earlier = (inverse[k - j] / math.factorial(power * j) for j in range(1, k + 1))
        inverse.append(-sum(earlier, Fraction(0)))
    return inverse[1:]
