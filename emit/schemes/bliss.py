"""Every constant of the BLISS source, from a parameter set."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property, partial

import gmpy2

from galactics.core.errors import BadInput
from galactics.core.numbers.numeric import to_fraction, working
from galactics.core.specs.bliss import MAX_KAPPA, MAX_Q_BITS, TAIL, BlissSpec
from galactics.emit.masking import gadgets
from galactics.emit.masking.units import masked_unit
from galactics.emit.schemes.coding import RECIPROCAL_BITS, Alphabet
from galactics.emit.schemes.scheme import (
    Scheme,
    prepared_bytes,
    stored_bytes,
    stored_shares,
)

_MAX_TRIES = 20_000
_KEY_HEADER, _SEED, _DIGEST = 2, 32, 64
_MONTGOMERY = 1 << 16
_MASKED_KEY_V1 = 0x14


@dataclass(frozen=True)
class BlissConstants:
    spec: BlissSpec

    @cached_property
    def macros(self) -> dict[str, int]:
        spec, n, q = self.spec, self.spec.n, self.spec.q
        p = 2 * q // spec.step
        return {
            **{"N": n, "HALF_N": n // 2, "LOG_N": self._log_n, "Q": q, "Q_BITS": q.bit_length()},
            **{"D1": spec.d1, "D2": spec.d2, "KAPPA": spec.kappa, "KEY_BOUND": spec.key_bound},
            **{"DROPPED_BITS": spec.dropped_bits, "P": p, "P_BITS": (p - 1).bit_length()},
            **{"B2": spec.b2, "B_INFINITY": spec.b_infinity, "MAX_TRIES": _MAX_TRIES},
            "NORM_BLOCK": min(n, 1 << ((2**31 - 1) // spec.b_infinity**2).bit_length() - 1),
            "Q_INVERSE": (pow(q, -1, _MONTGOMERY) + 2**15) % _MONTGOMERY - 2**15,
            "MONTGOMERY_ONE": self._scaled(1),
            "MONTGOMERY_SQUARE": self._scaled(_MONTGOMERY),
            "INVERSE_SCALE": self._scaled(self._last_scale),
            **{"SMALL_BITS": self._small_bits, "SMALL_BIAS": self._small_bits - 1},
            **{"LOW_BITS": self._low_bits, "Z1_BIAS": self._z1_bias, "Z2_BIAS": self._z2_bias},
            "RECIPROCAL_BITS": RECIPROCAL_BITS,
        }

    @cached_property
    def sizes(self) -> dict[str, int]:
        n = self.spec.n
        public = _KEY_HEADER + n // 8 * self.spec.q.bit_length()
        secret = _KEY_HEADER + public + _SEED + n // 4 * self._small_bits
        return {
            "PUBLICKEYBYTES": public,
            "SECRETKEYBYTES": secret,
            "PREPAREDBYTES": prepared_bytes(3 * 2 * n + _DIGEST + _SEED),
            "BYTES": self._longest(),
        }

    @property
    def stored_key(self) -> dict[str, int]:
        public = self.sizes["PUBLICKEYBYTES"]
        return stored_shares(_MASKED_KEY_V1, public, 2 * self.spec.n, 0, seal=4)

    @property
    def digest(self) -> bytes:
        """Goes into every hash, so that no two parameter sets share an oracle."""
        s = self.spec
        fields = (s.n, s.q, s.d1, s.d2, s.kappa, s.key_bound, s.dropped_bits, s.b2, s.b_infinity)
        sigma = math.floor(s.gaussian().sigma_value * 2**16)
        return b"\0" + hashlib.shake_256(
            " ".join(map(str, ("BLISS", *fields, sigma))).encode()
        ).digest(7)

    @property
    def roots(self) -> dict[str, list[list[int]]]:
        """Layer l splits X^m - r into X^(m/2) -+ sqrt(r). Its 2^l factors are interleaved."""
        n, q = self.spec.n, self.spec.q
        psi = next(r for r in range(2, q) if pow(r, n, q) == q - 1)
        forward, exponents = [], [n // 2]
        for _ in range(self._log_n):
            forward.append([pow(psi, exponents[i % len(exponents)], q) for i in range(n // 2)])
            exponents = [half for e in exponents for half in (e // 2, (e + n) // 2)]
        inverse = [
            [pow(root, -1, q) * (1 if layer else self._last_scale) for root in roots]
            for layer, roots in enumerate(forward)
        ]
        tables = {"forward": forward, "inverse": inverse}
        return {
            name: [list(map(self._scaled, row)) for row in rows] for name, rows in tables.items()
        }

    @cached_property
    def alphabets(self) -> dict[str, Alphabet]:
        """For the high part of z1, and for z2 rounded at random to a multiple of 2^d."""
        spec, low = self.spec, self._low_bits
        z1 = [gmpy2.mpq()] * ((spec.b_infinity + self._z1_bias >> low) + 1)
        z2 = [gmpy2.mpq()] * (2 * self._z2_bias + 1)
        reach = math.ceil(TAIL * spec.sigma_float)
        with working(128):
            rate = gmpy2.mpfr(1 / (2 * spec.gaussian().sigma_value ** 2))
            weights = {z: gmpy2.mpq(gmpy2.exp(-rate * z * z)) for z in range(-reach, reach + 1)}
        for z, weight in weights.items():
            if abs(z) <= spec.b_infinity:
                z1[z + self._z1_bias >> low] += weight
            below, part = divmod(z, spec.step)
            for value, share in ((below, spec.step - part), (below + 1, part)):
                if abs(value) <= self._z2_bias:
                    z2[value + self._z2_bias] += weight * share
        exact = {"z1": map(to_fraction, z1), "z2": map(to_fraction, z2)}
        return {name: Alphabet.of(list(each)) for name, each in exact.items()}

    def _longest(self) -> int:
        """For any price, cost <= price * B2^2 + the sum over symbols of cost - price * square."""
        spec, size = self.spec, 1 << self._low_bits
        starts = range(-self._z1_bias, spec.b_infinity + 1, size)
        squares = {
            "z1": [min(abs(start), abs(start + size - 1)) ** 2 for start in starts],
            "z2": [(spec.step * k) ** 2 for k in range(-self._z2_bias, self._z2_bias + 1)],
        }

        def bound(price: float) -> float:
            return price * spec.b2**2 + spec.n * sum(
                max(
                    cost - price * square
                    for cost, square in zip(alphabet.costs, squares[name], strict=True)
                )
                for name, alphabet in self.alphabets.items()
            )

        coded = min(bound(k / 64 / spec.sigma_float**2) for k in range(128))
        fixed = 1 + (spec.kappa * self._log_n + 7) // 8 + spec.n // 8 * self._low_bits + 8
        return fixed + 2 * math.ceil(coded / 16)

    def _scaled(self, value: int) -> int:
        q = self.spec.q
        return (value * _MONTGOMERY + q // 2) % q - q // 2

    @property
    def _last_scale(self) -> int:
        """The inverse's last layer also divides by n, and undoes one Montgomery product."""
        return pow(self.spec.n, -1, self.spec.q) * _MONTGOMERY

    @property
    def _log_n(self) -> int:
        return self.spec.n.bit_length() - 1

    @property
    def _small_bits(self) -> int:
        return 3 if self.spec.d2 else 2

    @property
    def _low_bits(self) -> int:
        """The bits of z1 below a third of sigma are all but uniform, and are stored raw."""
        return int(self.spec.sigma_float / 3).bit_length() - 1

    @property
    def _z1_bias(self) -> int:
        return -(-self.spec.b_infinity >> self._low_bits << self._low_bits)

    @property
    def _z2_bias(self) -> int:
        return self.spec.b_infinity // self.spec.step


def scheme(spec: BlissSpec) -> Scheme:
    constants = BlissConstants(spec)
    return Scheme(
        family="bliss",
        title="BLISS",
        caveat=(
            "BLISS is no standard, BLISS-0 is a toy, and galactics does not estimate lattice "
            "security."
        ),
        name=spec.name,
        spec=spec,
        sizes=constants.sizes,
        macros=constants.macros,
        public_in_key=_KEY_HEADER + constants.sizes["PUBLICKEYBYTES"],
        masked_unit=partial(_masked_unit, constants),
        masked_key_bytes=partial(stored_bytes, constants.stored_key),
        tables=constants,
        sampler=spec.gaussian("avx2", prefix="galactics_"),
        masked_trials=True,
        notes=(f"A signature takes {spec.repetitions:.2f} attempts.",),
    )


def _masked_unit(constants: BlissConstants, order: int) -> dict[str, str]:
    spec = constants.spec
    if spec.n < 128:
        raise BadInput("masking needs n of at least 128")
    conversions = {
        "A2B": gadgets.to_boolean(order, 2**32),
        "B2A_WORDS": gadgets.to_arithmetic(order, 2**32),
        "B2A_RESIDUES": gadgets.to_arithmetic(order, 2 * spec.q),
    }
    # These hold for every parameter set. A width decides how many masks are drawn, and so which key
    # a seed gives: it must not shrink for a set that could do with less.
    entry, terms = MAX_Q_BITS + 1, MAX_KAPPA.bit_length()
    macros = {
        "COUNT_BITS": spec.n.bit_length(),  # a count up to n
        "ENTRY_BITS": entry,  # q plus an entry of the Gram matrix
        "ROW_SUM_BITS": entry + terms,  # a sum of kappa of those
        "TOTAL_BITS": entry + 2 * terms,  # and of kappa such sums
        "SIGNED_BITS": MAX_Q_BITS + 2,  # a value below 2q in size, with its sign
        "WIDE_BITS": (2 * spec.q).bit_length(),
        "SET_TAG": constants.digest[1],
        "MASKED_TRIES": math.ceil(60 * spec.repetitions),  # all fail with probability exp(-60)
    }
    return masked_unit(order, conversions, macros | constants.stored_key)
