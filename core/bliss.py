"""BLISS parameter sets: table 3 of "Lattice Signatures and Bimodal Gaussians", by Ducas, Durmus,
Lepoint and Lyubashevsky."""

import math

from galactics.core.schema import Integer, Text
from galactics.core.spec import GaussianSpec, Name, StoredSpec, Target


class BlissSpec(StoredSpec):
    """The keys f and g have `d1` entries of +-1 and `d2` of +-2, and N_kappa(S) < `key_bound`."""

    name: Name
    sigma: Text
    n: Integer
    q: Integer
    d1: Integer
    d2: Integer
    kappa: Integer
    key_bound: Integer
    dropped_bits: Integer
    b2: Integer
    b_infinity: Integer

    @property
    def cosh_max(self) -> int:
        """|2 <z, Sc>| is at most this when |z| <= B2, because |Sc|^2 < `key_bound`."""
        return math.isqrt(4 * self.b2**2 * self.key_bound) + 1

    def gaussian(self, target: Target = "portable") -> GaussianSpec:
        limits = {"exp_max": self.key_bound, "cosh_max": self.cosh_max}
        return GaussianSpec.of({"name": self.name, "sigma": self.sigma, "target": target} | limits)
