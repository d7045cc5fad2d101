"""The Renyi budget: how precise a distribution must be to cost at most one bit of security.

Following Prest, "Sharper Bounds in Lattice-Based Cryptography Using the Renyi Divergence", a scheme
keeps `security` - 1 bits over Q queries if the divergence of order 2 * `security` is at most
1 + 1/(4Q). A relative error of 2^-K gives 1 + `security` * 2^(-2K), to first order.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

from galactics.core.errors import BadInput

DEFAULT_SECURITY = 256
SAMPLER_QUERIES = 2**78
TRIAL_QUERIES = 2**64
EXP_FLOOR = 45
COSH_FLOOR = 37
MAX_SECURITY = 1024
MAX_QUERIES = 2**256


def binds(bits: int | None, security: int, queries: int | None) -> bool:
    """Only the default budget can be set aside, and only by asking for a number of bits."""
    return bits is None or security != DEFAULT_SECURITY or queries is not None


@dataclass(frozen=True)
class Budget:
    """The precision that `queries` calls need at a security level of `security` bits."""

    security: int
    queries: int

    def __post_init__(self) -> None:
        if not 1 <= self.security <= MAX_SECURITY:
            raise BadInput(f"security must be from 1 to {MAX_SECURITY} bits")
        if not 1 <= self.queries <= MAX_QUERIES:
            raise BadInput("queries must be from 1 to 2^256")

    def __str__(self) -> str:
        return f"{self.security}-bit security over 2^{math.log2(self.queries):g} queries"

    @property
    def order(self) -> int:
        return 2 * self.security

    @property
    def bits(self) -> int:
        """The least K with security * 2^(-2K) <= 1/(4 * queries)."""
        return ((4 * self.queries * self.security - 1).bit_length() + 1) // 2

    @property
    def pair_bits(self) -> Fraction:
        """What two distributions need together. Their divergences multiply, and so do their
        allowances, which doubles the square of the error that is allowed."""
        return self.bits - Fraction(1, 2)

    @property
    def working(self) -> tuple[str, ...]:
        queries, security = math.log2(self.queries), math.log2(self.security)
        return (
            f"Renyi order       a = 2 * {self.security} = {self.order}",
            f"allowed           R_a - 1 <= 1/(4Q) = 2^-{queries + 2:g}, at Q = 2^{queries:g}",
            f"error 2^-K gives  R_a - 1 = (a/2) * 2^(-2K) = 2^({security:g} - 2K), to first order",
            f"so                K >= ({queries + 2:g} + {security:g}) / 2"
            f" = {(queries + 2 + security) / 2:g}",
        )

    def advice(self, reached: float) -> str:
        """What a distribution of `reached` bits is enough for."""
        spare = 2 * math.floor(reached) - (4 * self.security - 1).bit_length()
        if spare < 0:
            return f"That covers no query at {self.security}-bit security."
        return f"At {self.security}-bit security that covers --queries 2^{spare}."

    def to_json(self) -> dict[str, object]:
        return {"bits": self.bits, "security": self.security, "queries": str(self.queries)}
