"""A compiled noise sampler, probed through its public functions with bytes that are chosen.

It knows only the layout of the bytes, which the C describes, and shares no code with the package.
"""

import ctypes
import re
from collections import Counter
from fractions import Fraction
from itertools import pairwise

import mpmath
from support import Emitted, filler, threshold

STATISTICAL = {"kind": "sampler", "error": "statistical", "bits": 128, "target": None}
RANGE = STATISTICAL | {"sigma": None, "sigma_min": 2, "sigma_max": "2^60", "public_sigma": True}
SMALL_RANGE = RANGE | {"sigma_min": "3.3", "sigma_max": "2^22", "bits": 24}
LEAST = {0: -(2**30), 1: -(2**63), 2: -(2**127)}


class Noise(Emitted):
    def __init__(self, folder, scratch, *flags):
        super().__init__(folder, scratch, *flags)
        header, source = ((folder / f"g.{ending}").read_text() for ending in "hc")
        self.words = int((re.search(r"G_WORDS (\d)", header) or "00")[1])
        self.is_public = "g_set_sigma" in header
        self.entry = self.certificate["distributions"]["gaussian"]
        self.sizes = list(map(int, re.findall(r"\] = g_load\(.*, (\d)\);", source)))
        self.source, self.offset_bits = None, self.parameters["OFFSET_BITS"]
        self._fill = filler(lambda size: self.source(size))
        self.state = ctypes.create_string_buffer(8192)
        self.function("_init")(self.state, self._fill, None)

    def set_sigma(self, mantissa, exponent=0):
        whole = int(mantissa * Fraction(2) ** max(min(exponent, 200), -200))
        self.offset_bits = max(whole.bit_length() - 3, 0)
        arguments = ctypes.c_uint64(mantissa), ctypes.c_int32(exponent)
        return self.function("_set_sigma", ctypes.c_int)(self.state, *arguments)

    def samples(self, count, source):
        size, ending = 8 * self.words or 4, "_wide" if self.words else ""
        out, self.source = ctypes.create_string_buffer(size * count), source
        if self.is_public:
            self.function(f"_samples{ending}")(self.state, out, ctypes.c_size_t(count))
        else:
            self.function(f"_gaussian{ending}")(out, ctypes.c_size_t(count), self._fill, None)
        data = out.raw
        pieces = (data[k : k + size] for k in range(0, len(data), size))
        return [int.from_bytes(piece, "little", signed=True) for piece in pieces]

    def sample(self, source):
        self.source = source
        if not self.words:
            return self.function("_sample", ctypes.c_int32)(self.state)
        out = ctypes.create_string_buffer(8 * self.words)
        self.function("_sample_wide")(self.state, out)
        return int.from_bytes(out.raw, "little", signed=True)

    def candidate(self, uniform, side, offset):
        """Its value if it is kept. The rest of its group is rejected, and a second one is not."""
        bits = (uniform << 1 | side) << self.offset_bits | offset
        bits <<= 8 * sum(self.sizes) - self.parameters["UNIFORM_BITS"] - 1 - self.offset_bits
        data, group, calls = bits.to_bytes(sum(self.sizes), "big"), b"", []
        for size in self.sizes:
            group, data = group + data[:size][::-1].ljust(16 * size, b"\xff"), data[size:]

        def source(size):
            calls.append(size)
            return bytes(size) if calls[1:] else group

        (value,) = self.samples(1, source)
        return None if calls[1:] else value

    def rows(self):
        """The uniforms of each row in which some candidate is kept."""
        shift, starts = self.parameters["UNIFORM_BITS"] - 12, {}
        for pick in range(4096):
            if (value := self.candidate(pick << shift, 0, 0)) is not None:
                starts.setdefault(value, pick << shift)
        ends = [*sorted(starts.values()), max(starts.values()) + (1 << shift)]
        return [range(a, b) for a, b in pairwise(ends)]

    def weight(self, row, side, offset):
        """A value, and how many uniforms keep it."""

        def is_kept(k):
            return self.candidate(row.start + k, side, offset) is not None

        return self.candidate(row.start, side, offset), threshold(is_kept, row.stop - row.start)

    def weights(self):
        offsets = range(2**self.offset_bits)
        found = (self.weight(r, side, k) for r in self.rows() for side in (0, 1) for k in offsets)
        counts = Counter()
        for value, count in found:
            counts[value] += count
        return +counts


def rho(z, sigma):
    return mpmath.exp(-((mpmath.mpf(z) / sigma) ** 2) / 2)


def exact_figures(counts, sigma):
    """The statistical distance, the greatest ratio less 1, and the mass that is cut."""
    reach = int(20 * sigma)
    ideal = {z: rho(z, sigma) for z in range(-reach, reach + 1)}
    total, mass = mpmath.mpf(sum(counts.values())), sum(ideal.values())
    return (
        sum(abs(counts[z] / total - weight / mass) for z, weight in ideal.items()) / 2,
        max(count / total * mass / ideal[z] for z, count in counts.items()) - 1,
        sum(weight for z, weight in ideal.items() if not counts[z]) / mass,
    )
