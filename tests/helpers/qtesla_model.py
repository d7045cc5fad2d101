"""qTESLA as the paper defines it, with the bytes of docs/formats.md, and none of our C."""

import hashlib
from dataclasses import dataclass

import numpy as np


def centred(x, modulus):
    return modulus // 2 - (modulus // 2 - x) % modulus


def packed(values, width):
    number = sum(int(v) % 2**width << width * k for k, v in enumerate(values))
    return number.to_bytes(len(values) * width // 8, "little")


def unpacked(data, width):
    bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
    return bits.reshape(-1, width) @ 2 ** np.arange(width)


def multiply(a, b):
    whole = np.append(np.convolve(a, b), 0)
    return whole[: len(a)] - whole[len(a) :]


@dataclass(frozen=True)
class Model:
    tag: int
    n: int
    q: int
    sigma: float
    b: int
    h: int
    d: int
    e_bound: int
    s_bound: int

    def hash(self, use, data, size):
        return hashlib.shake_256(bytes([use, self.tag, 0, 0, 0, 0, 0, 0]) + data).digest(size)

    def public(self, pk):
        width = self.q.bit_length() - 1
        size = self.n * width // 8
        return unpacked(self.hash(1, pk[2:34], size), width), unpacked(pk[34 : 34 + size], width)

    def secret(self, sk):
        return unpacked(sk[-self.n * 10 // 4 :], 10).reshape(2, -1) - 512

    def is_light(self, x, bound):
        return np.sort(abs(x))[-self.h :].sum() <= bound

    def high(self, v):
        return (centred(v, self.q) - centred(v, 2**self.d)) >> self.d

    def is_short(self, z):
        return abs(centred(z, self.q)).max() <= self.b - self.s_bound

    def is_well_rounded(self, w):
        low, whole = abs(centred(w, 2**self.d)).max(), abs(centred(w, self.q)).max()
        return low < 2 ** (self.d - 1) - self.e_bound and whole < self.q // 2 - self.e_bound

    def commit(self, pk, message, v):
        return self.hash(3, self.hash(2, pk[2:] + message, 64) + packed(self.high(v) + 1, 2), 32)

    def challenge(self, seed):
        c = np.zeros(self.n, int)
        for draw in np.frombuffer(self.hash(4, seed, 1000), "<u2").tolist():
            if abs(c).sum() < self.h and not c[draw % self.n]:
                c[draw % self.n] = -1 if draw >> 15 else 1
        return c

    def sign(self, pk, sk, message, rng, too_long=False):
        a, (s, e) = self.public(pk)[0], self.secret(sk)
        while True:
            y = rng.integers(-self.b, self.b + 1, self.n)
            seed = self.commit(pk, message, v := multiply(a, y))
            c = self.challenge(seed)
            z, w = y + multiply(s, c), v - multiply(e, c)
            if self.is_short(z) != too_long and abs(z).max() <= self.b and self.is_well_rounded(w):
                return bytes([0x23, self.tag]) + seed + packed(z + self.b + 1, self.d)

    def opened(self, pk, signature):
        """z, c and w."""
        (a, t), c = self.public(pk), self.challenge(signature[2:34])
        z = unpacked(signature[34:], self.d) - self.b - 1
        return z, c, multiply(a, z) - multiply(t, c)

    def verify(self, pk, message, signature):
        z, _, w = self.opened(pk, signature)
        return self.is_short(z) and self.commit(pk, message, w) == signature[2:34]


SETS = {
    "qtesla1": Model(1, 512, 2**22, 22.93, 2**20 - 1, 30, 21, 1586, 1586),
    "qtesla3": Model(3, 1024, 2**23, 10.2, 2**21 - 1, 48, 22, 1147, 1233),
}
