"""BLISS as its paper has it, with the bytes of docs/formats.md, and none of our code."""

import bisect
import hashlib
import itertools
import math
from dataclasses import astuple, dataclass
from functools import cached_property

import mpmath
import numpy as np


def multiply(a, b):
    full = np.append(np.convolve(np.asarray(a, np.int64), np.asarray(b, np.int64)), 0)
    return full[: len(a)] - full[len(a) :]


def pack(values, width):
    total = sum(int(value) % 2**width << width * i for i, value in enumerate(values))
    return total.to_bytes(math.ceil(len(values) * width / 8), "little")


def unpack(data, count, width):
    total = int.from_bytes(data, "little")
    return np.array([total >> width * i & 2**width - 1 for i in range(count)])


@dataclass(frozen=True)
class Bliss:
    n: int
    q: int
    d1: int
    d2: int
    kappa: int
    key_bound: int
    d: int
    b2: int
    b_infinity: int
    sigma: int

    @property
    def p(self):
        return 2 * self.q >> self.d

    @property
    def tag(self):
        fields = ["BLISS", *astuple(self)[:-1], self.sigma * 2**16]
        return hashlib.shake_256(" ".join(map(str, fields)).encode()).digest(7)

    def hash(self, use, data, size):
        return hashlib.shake_256(bytes([use]) + self.tag + data).digest(size)

    def digest(self, pk, message, version=2):
        if version == 1:
            return self.hash(0, message, 64)
        return self.hash(6, self.hash(5, pk, 64) + message, 64)

    def challenge(self, w, digest):
        data = digest + pack(w, (self.p - 1).bit_length())
        c = np.zeros(self.n, np.int64)
        for top, draw in enumerate(
            unpack(self.hash(1, data, 3 * self.kappa), self.kappa, 24), self.n - self.kappa
        ):
            index = draw * (top + 1) >> 24
            c[top if c[index] else index] = 1
        return c

    def high(self, u):
        return (u % (2 * self.q) + 2 ** (self.d - 1)) >> self.d

    def public(self, pk):
        assert pk[:2] == bytes([0x11, self.tag[0]])
        return unpack(pk[2:], self.n, self.q.bit_length())

    def secret(self, sk):
        width = 3 if self.d2 else 2
        f, g = (unpack(sk[-self.n * width // 4 :], 2 * self.n, width) - width + 1).reshape(2, -1)
        return f, 2 * g + np.eye(1, self.n, dtype=int)[0]

    def n_kappa(self, s1, s2):
        rotations = [
            np.concatenate([np.r_[-s[self.n - i :], s[: self.n - i]] for s in (s1, s2)])
            for i in range(self.n)
        ]
        gram = np.array(rotations, float) @ np.array(rotations, float).T
        return np.sort(np.sort(gram)[:, -self.kappa :].sum(axis=1))[-self.kappa :].sum()

    def is_short(self, z1, z2):
        z = np.concatenate([z1, z2 << self.d])
        return z @ z <= self.b2**2 and np.abs(z).max() <= self.b_infinity

    def sign(self, sk, message, rng, checked=True):
        zeta, a1, s = pow(self.q - 2, -1, 2 * self.q), 2 * self.public(sk[2:]), self.secret(sk)
        support = np.arange(-12 * self.sigma, 12 * self.sigma + 1)
        density = np.exp(-(support**2) / (2 * self.sigma**2))
        digest = self.digest(sk[2 : 4 + self.n * self.q.bit_length() // 8], message)
        while True:
            y = rng.choice(support, (2, self.n), p=density / density.sum())
            if not checked:
                y[0] = np.clip(y[0] * 1.45, -self.b_infinity + 99, self.b_infinity - 99)
            u = (zeta * multiply(a1, y[0]) + y[1]) % (2 * self.q)
            c = self.challenge(self.high(u) % self.p, digest)
            sc = np.array([multiply(part, c) for part in s])
            z = y + rng.choice([-1, 1]) * sc
            odds = math.exp((self.key_bound - (sc * sc).sum()) / (2 * self.sigma**2))
            z2 = (self.high(u) - self.high(u - z[1]) + self.p // 2) % self.p - self.p // 2
            if (
                rng.random() * odds * math.cosh((z * sc).sum() / self.sigma**2) < 1
                and self.is_short(z[0], z2) == checked
            ):
                return self.encode(z[0], z2, c)

    def verify(self, pk, message, signature):
        z1, z2, c = self.decode(signature)
        zeta = pow(self.q - 2, -1, 2 * self.q)
        w = (self.high(zeta * multiply(2 * self.public(pk), z1) + zeta * self.q * c) + z2) % self.p
        digest = self.digest(pk, message, {0x13: 1, 0x16: 2}[signature[0]])
        return self.is_short(z1, z2) and (self.challenge(w, digest) == c).all()

    @property
    def low(self):
        return int(math.log2(self.sigma / 3))

    @property
    def biases(self):
        return math.ceil(self.b_infinity / 2**self.low) * 2**self.low, self.b_infinity >> self.d

    @cached_property
    def weights(self):
        """Of z1's values, z1's symbols and z2's symbols."""
        rho = {
            z: mpmath.exp(-mpmath.mpf(z * z) / (2 * self.sigma**2))
            for z in range(-13 * self.sigma, 13 * self.sigma + 1)
        }
        one, two = self.biases
        inside = [rho.get(z, 0) * (z >= -self.b_infinity) for z in range(-one, self.b_infinity + 1)]
        first = [sum(inside[k : k + 2**self.low]) for k in range(0, len(inside), 2**self.low)]
        second = [
            sum(w * max(0, 2**self.d - abs(z - (k << self.d))) for z, w in rho.items())
            for k in range(-two, two + 1)
        ]
        return inside, first, second

    @cached_property
    def starts(self):
        tables = []
        for weights in self.weights[1:]:
            shares = [1 + w * (4096 - len(weights)) / sum(weights) for w in weights]
            counts = [int(share) for share in shares]
            ranked = sorted(range(len(shares)), key=lambda k: -int(shares[k] % 1 * 2**100))
            for k in ranked[: 4096 - sum(counts)]:
                counts[k] += 1
            tables.append([0, *itertools.accumulate(counts)])
        return tables

    def entropy_bytes(self):
        def entropy(weights):
            shares = np.array([float(w) for w in weights if w]) / float(sum(weights))
            return -shares @ np.log2(shares)

        return (
            self.n * (entropy(self.weights[0]) + entropy(self.weights[2]))
            + math.log2(math.comb(self.n, self.kappa))
        ) / 8

    def encode(self, z1, z2, c):
        states, words = [2**16, 2**16], []
        for a, b in zip(z1[::-1].tolist(), z2[::-1].tolist(), strict=True):
            for k, symbol in ((1, b + self.biases[1]), (0, a + self.biases[0] >> self.low)):
                start, count = (
                    self.starts[k][symbol],
                    self.starts[k][symbol + 1] - self.starts[k][symbol],
                )
                if states[k] >= count << 20:
                    states[k], word = divmod(states[k], 2**16)
                    words.append(word)
                states[k] = states[k] // count * 4096 + states[k] % count + start
        indices = pack(np.flatnonzero(c), self.n.bit_length() - 1)
        return b"\x16" + indices + pack(z1, self.low) + pack(states, 32) + pack(words[::-1], 16)

    def decode(self, data):
        width = self.n.bit_length() - 1
        low_at = 1 + math.ceil(self.kappa * width / 8)
        states_at = low_at + self.n * self.low // 8
        c = np.zeros(self.n, np.int64)
        c[unpack(data[1:low_at], self.kappa, width)] = 1
        states = unpack(data[states_at : states_at + 8], 2, 32).tolist()
        words, symbols = iter(np.frombuffer(data[states_at + 8 :], "<u2").tolist()), []
        for k in [0, 1] * self.n:
            slot, starts = states[k] % 4096, self.starts[k]
            symbols.append(bisect.bisect(starts, slot) - 1)
            start, stop = starts[symbols[-1] : symbols[-1] + 2]
            states[k] = (stop - start) * (states[k] >> 12) + slot - start
            if states[k] < 2**16:
                states[k] = states[k] << 16 | next(words)
        z1 = (
            (np.array(symbols[::2]) << self.low)
            + unpack(data[low_at:states_at], self.n, self.low)
            - self.biases[0]
        )
        return z1, np.array(symbols[1::2]) - self.biases[1], c


SETS = [
    Bliss(256, 7681, 141, 39, 12, 40095, 5, 2492, 530, 100),
    Bliss(512, 12289, 154, 0, 23, 46478, 10, 12872, 2100, 215),
    Bliss(512, 12289, 154, 0, 23, 46478, 10, 11074, 1563, 107),
    Bliss(512, 12289, 216, 16, 30, 128625, 9, 10206, 1760, 250),
    Bliss(512, 12289, 231, 31, 39, 244669, 8, 9901, 1613, 271),
]
