"""Ideal distributions on finitely many integers, whose probabilities are rational."""

import math
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Binomial:
    """The centred binomial distribution: a sum of `eta` fair bits, less another such sum."""

    eta: int

    is_symmetric = True

    @property
    def support(self) -> range:
        return range(-self.eta, self.eta + 1)

    def probability(self, z: int) -> Fraction:
        ways = math.comb(2 * self.eta, self.eta + z) if z in self.support else 0
        return Fraction(ways, 4**self.eta)


@dataclass(frozen=True)
class Uniform:
    """On the integers from `least` to `most`, both included."""

    least: int
    most: int

    @property
    def is_symmetric(self) -> bool:
        return self.least == -self.most

    @property
    def support(self) -> range:
        return range(self.least, self.most + 1)

    def probability(self, z: int) -> Fraction:
        return Fraction(z in self.support, self.most - self.least + 1)


Finite = Binomial | Uniform
