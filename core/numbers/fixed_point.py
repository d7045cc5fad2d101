"""C integer types, and fixed-point formats on top of them."""

import re
from dataclasses import dataclass
from fractions import Fraction

from galactics.core.errors import BadInput

MAX_FRACTION_BITS = 256

# `long` differs between platforms, so it has no entry.
_ALIASES = {
    "int": "int32_t",
    "unsigned": "uint32_t",
    "unsigned int": "uint32_t",
    "long long": "int64_t",
    "unsigned long long": "uint64_t",
}


@dataclass(frozen=True)
class IntegerType:
    bits: int
    signed: bool
    is_float = False

    @classmethod
    def parse(cls, text: str) -> "IntegerType":
        if rust := re.fullmatch(r"([iu])(8|16|32|64)", text):
            return cls(int(rust[2]), signed=rust[1] == "i")
        match = re.fullmatch(r"(?:std::)?(u?)int(8|16|32|64)_t", _ALIASES.get(text, text))
        if not match:
            raise BadInput(f"{text!r} is not one of int8_t to int64_t, or uint8_t to uint64_t")
        return cls(int(match[2]), signed=not match[1])

    def __str__(self) -> str:
        return f"{'' if self.signed else 'u'}int{self.bits}_t"

    @property
    def rust(self) -> str:
        return f"{'i' if self.signed else 'u'}{self.bits}"

    def wrapped(self, value: int) -> int:
        """As a C cast."""
        return (value - self.least) % (1 << self.bits) + self.least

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
        """Read "int32_t:Q31", or a bare "Q63": 64 bits, with the given signedness."""
        match = re.fullmatch(r"(?:(.+?) ?: ?)?[Qq](\d{1,3})", text)
        if not match or int(match[2]) > MAX_FRACTION_BITS:
            raise BadInput(f"{text!r} is not a fixed-point format such as Q63 or int32_t:Q31")
        kind = IntegerType.parse(match[1]) if match[1] else IntegerType(64, signed)
        return cls(kind, int(match[2]))

    def __str__(self) -> str:
        return f"{self.type}:Q{self.fraction}"

    @property
    def unit(self) -> Fraction:
        return Fraction(1, 1 << self.fraction)
