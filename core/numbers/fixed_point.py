"""C integer types, and fixed-point formats on top of them."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from galactics.core.errors import BadInput

MAX_FRACTION_BITS = 256
WIDEST = 256

# `long` differs between platforms, so it has no entry.
_ALIASES = {
    "int": "int32_t",
    "unsigned": "uint32_t",
    "unsigned int": "uint32_t",
    "long long": "int64_t",
    "unsigned long long": "uint64_t",
    "short": "int16_t",
    "unsigned short": "uint16_t",
    "__int128": "int128_t",
    "unsigned __int128": "uint128_t",
}


@dataclass(frozen=True)
class IntegerType:
    bits: int
    signed: bool
    is_float = False

    @classmethod
    def parse(cls, text: str, widest: int = 64) -> "IntegerType":
        widths = "(8|16|32|64|128|256)"
        text = f"{text}_t" if re.fullmatch(r"u?int\d+", text) else text
        match = re.fullmatch(f"([iu]){widths}", text)
        match = match or re.fullmatch(f"(?:std::|__)?(u?)int{widths}_t", _ALIASES.get(text, text))
        if not match or int(match[2]) > widest:
            raise BadInput(
                f"{text!r} is not one of int8_t to int{widest}_t, or uint8_t to uint{widest}_t"
            )
        return cls(int(match[2]), signed=match[1] != "u")

    def __str__(self) -> str:
        """As gcc and clang spell it, in C and in C++."""
        return f"{'__' if self.bits == 128 else ''}{'' if self.signed else 'u'}int{self.bits}_t"

    @property
    def rust(self) -> str:
        return f"{'i' if self.signed else 'u'}{self.bits}"

    def wrapped(self, value: int) -> int:
        """As a C cast."""
        return (value - self.least) % (1 << self.bits) + self.least

    def packed(self, values: Iterable[int]) -> bytes:
        """As an array in this machine's memory. A wide type has its low 64 bits first."""
        step = min(self.bits, 64)
        parts = (n >> low & (1 << step) - 1 for n in values for low in range(0, self.bits, step))
        return b"".join(part.to_bytes(step // 8, sys.byteorder) for part in parts)

    def unpacked(self, data: bytes) -> list[int]:
        def number(start: int) -> int:
            words = (data[at : at + min(size, 8)] for at in range(start, start + size, 8))
            return sum(int.from_bytes(w, sys.byteorder) << 64 * k for k, w in enumerate(words))

        size = self.bits // 8
        return [self.wrapped(number(start)) for start in range(0, len(data), size)]

    # These four are as for a float, whose values are numbered. An integer is its own number.
    def word(self, n: int) -> int:
        return n % (1 << self.bits)

    def number(self, word: int) -> int:
        return self.wrapped(word)

    def value(self, n: int) -> Fraction:
        return Fraction(n)

    def shown(self, n: int) -> str:
        return str(n)

    @property
    def least(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def most(self) -> int:
        return self.least + (1 << self.bits) - 1


@dataclass(frozen=True)
class FixedPoint:
    """An integer n that stands for n * 2^-fraction."""

    type: IntegerType
    fraction: int

    @classmethod
    def parse(cls, text: str, signed: bool = False) -> "FixedPoint":
        """Read "int32_t:Q31", "Q16.16", or a bare "Q63": 64 bits, with the given signedness.

        In Qm.n the sign is one of the m bits, and the word is the least that has m + n.
        """
        if both := re.fullmatch(r"([Uu]?)[Qq](\d{1,3})\.(\d{1,3})", text):
            needed = max(int(both[2]), not both[1]) + int(both[3])
            if needed > WIDEST:
                raise BadInput(f"{text} has {needed} bits, and the limit is {WIDEST}")
            bits = max(8, 1 << (needed - 1).bit_length())
            return cls(IntegerType(bits, signed=not both[1]), int(both[3]))
        match = re.fullmatch(r"(?:(.+?) ?: ?)?[Qq](\d{1,3})", text)
        if not match or int(match[2]) > MAX_FRACTION_BITS:
            raise BadInput(f"{text!r} is not a fixed-point format such as Q16.16 or int32_t:Q31")
        kind = IntegerType.parse(match[1], WIDEST) if match[1] else IntegerType(64, signed)
        return cls(kind, int(match[2]))

    def __str__(self) -> str:
        return f"{str(self.type).removeprefix('__')}:Q{self.fraction}"

    @property
    def unit(self) -> Fraction:
        return Fraction(1, 1 << self.fraction)
