"""Parameters of BLISS, from "Lattice Signatures and Bimodal Gaussians", by Ducas, Durmus, Lepoint
and Lyubashevsky."""

import math
from typing import Self

import gmpy2
from pydantic import model_validator

from galactics.core.errors import BadInput
from galactics.core.specs.spec import GaussianSpec, Name, StoredSpec
from galactics.core.specs.targets import Target
from galactics.core.storage.schema import Integer, Text

MAX_REPETITIONS = 100
MAX_Q_BITS, MAX_KAPPA = 14, 48
TAIL = 13  # no sample exceeds this many sigmas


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

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        n, q, sigma = self.n, self.q, self.sigma_float
        _require(len(self.name) <= 30, "the name must have at most 30 characters")
        _require(n in (64, 128, 256, 512, 1024), "n must be a power of two from 64 to 1024")
        _require(
            2 * n < q < 2**MAX_Q_BITS and q % (2 * n) == 1 and gmpy2.is_prime(q),
            "q must be a prime below 2^14 that is 1 modulo 2n",
        )
        _require(self.d1 >= 1 and 0 <= self.d2 <= n - self.d1, "d1 + d2 must be from 1 to n")
        _require(2 * self.key_norm < q, "d1 + 4 d2 must be below q / 10")
        _require(
            2 <= self.kappa <= min(n // 4, MAX_KAPPA),
            "kappa must be from 2 to 48, and at most n / 4",
        )
        _require(
            6 <= sigma <= min(1000, (2 * q - 5 * self.kappa) / TAIL),
            f"sigma must be from 6 to 1000, and below about 2q / {TAIL}",
        )
        least = self.kappa * self.key_norm
        _require(self.key_bound > least, f"no key meets key_bound: N_kappa is above {least}")
        _require(
            self.key_bound <= 2 * sigma**2 * math.log(MAX_REPETITIONS),
            f"sigma is too small for key_bound: signing would take {MAX_REPETITIONS} attempts",
        )
        _require(
            1 <= self.dropped_bits < (q // 2).bit_length(),
            "dropped_bits must leave at least 2 high bits",
        )
        _require(
            2 * (2 * self.b_infinity + self.step + 1) < q,
            "b_infinity is too large: security needs 2 b_infinity + 2^dropped_bits + 1 < q / 2",
        )
        wanted = self.step * math.ceil(4 * sigma / self.step)
        _require(self.b_infinity >= wanted, f"b_infinity must be at least {wanted} for this sigma")
        _require(self.b_infinity <= 30 * sigma, "b_infinity must be at most 30 sigma")
        _require(self.b_infinity < 100 * self.step, "dropped_bits is too small for b_infinity")
        # Compressing z2 rounds it at random to a multiple of the step.
        rounded = max(
            sigma**2 + self.step**2 / 6 * (sigma > self.step / 2), 0.8 * sigma * self.step
        )
        typical = math.ceil(math.sqrt(n * (sigma**2 + rounded)))
        _require(
            typical <= self.b2 <= 8 * typical,
            f"b2 must be from {typical} to {8 * typical} for this sigma",
        )
        _require(self.cosh_max <= 1024 * sigma**2, "b2 and key_bound are too large for this sigma")
        return self

    @property
    def sigma_float(self) -> float:
        return float(GaussianSpec.of({"sigma": self.sigma}).sigma_value)

    @property
    def step(self) -> int:
        return 1 << self.dropped_bits

    @property
    def key_norm(self) -> int:
        """At least |S|^2."""
        return 5 * (self.d1 + 4 * self.d2) + 9

    @property
    def repetitions(self) -> float:
        """The paper's M. `key_bound` also serves as its sigma^2 / alpha^2."""
        return math.exp(self.key_bound / (2 * self.sigma_float**2))

    @property
    def cosh_max(self) -> int:
        """|2 <z, Sc>| is at most this when |z| <= B2, because |Sc|^2 < `key_bound`."""
        return math.isqrt(4 * self.b2**2 * self.key_bound) + 1

    def gaussian(self, target: Target = "portable", prefix: str = "") -> GaussianSpec:
        limits = {"exp_max": self.key_bound, "cosh_max": self.cosh_max}
        return GaussianSpec.of(
            {"name": prefix + self.name, "sigma": self.sigma, "target": target} | limits
        )


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise BadInput(message)
