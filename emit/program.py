"""Building a program on 64-bit words, with a fixed-point scale, a range and an error for each."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction
from typing import Self, cast

from galactics.core.programs.program import Core, Operation, in_order

WORD = 1 << 64
HALF = 1 << 32


class Overflow(Exception):
    """A value that is multiplied or shifted right may not fit a word."""


@dataclass(frozen=True, eq=False)
class Step(Operation):
    """An operation that is to be printed. One with a name gets a statement of its own."""

    args: tuple["Step", ...]
    _: KW_ONLY
    name: str = ""
    note: str = ""

    def named(self, name: str, note: str = "") -> Self:
        return replace(self, name=name, note=note or self.note)

    @property
    def is_constant(self) -> bool:
        """Whether its text names no variable."""
        return self.op == "parameter" or (not self.name and all(x.is_constant for x in self.args))


@dataclass(frozen=True, eq=False)
class Value(Step):
    """An integer in [lower, upper], held modulo 2^64, that stands for itself times 2^-scale.

    It is within `error` units of what exact arithmetic would give. Sums may leave the word, as
    two's complement does; the operands of every other operation may not.
    """

    args: tuple["Value", ...]
    scale: int
    lower: int
    upper: int
    error: float = 0.0

    def rescaled(self, scale: int) -> "Value":
        """The same word, read at another scale."""
        return replace(self, scale=scale)

    def within(self, lower: int, upper: int) -> "Value":
        """Narrow the range by what is known from elsewhere."""
        return replace(self, lower=max(self.lower, lower), upper=min(self.upper, upper))

    def __add__(self, other: "Value") -> "Value":
        lower, upper = self.lower + other.lower, self.upper + other.upper
        return Value("+", (self, other), self.scale, lower, upper, self.error + other.error)

    def __sub__(self, other: "Value") -> "Value":
        lower, upper = self.lower - other.upper, self.upper - other.lower
        return Value("-", (self, other), self.scale, lower, upper, self.error + other.error)

    def __rshift__(self, amount: int) -> "Value":
        if amount <= 0:
            return self << -amount if amount else self
        _require_words(self)
        if amount >= 64:
            return constant(0, self.scale - amount, (self.error + self.upper) / 2**amount)
        lower, upper, error = self.lower >> amount, self.upper >> amount, self.error / 2**amount + 1
        return Value(">>", (self,), self.scale - amount, lower, upper, error, value=amount)

    def __lshift__(self, amount: int) -> "Value":
        if amount <= 0:
            return self >> -amount
        if amount >= 64:
            raise Overflow
        lower, upper, error = self.lower << amount, self.upper << amount, self.error * 2**amount
        return Value("<<", (self,), self.scale + amount, lower, upper, error, value=amount)

    def at_scale(self, scale: int) -> "Value":
        return self << scale - self.scale

    def wrapped(self) -> "Value":
        """Reduced modulo 2^64 on purpose: what remains when an integer part is shifted out."""
        return replace(self, lower=0, upper=WORD - 1, error=0.0)


def argument(name: str, upper: int) -> Value:
    return Value("input", (), 0, 0, upper, name=name)


def constant(word: int, scale: int = 0, error: float = 0.0) -> Value:
    return Value("constant", (), scale, word, word, error, value=word % WORD)


def rounded(value: Fraction, scale: int) -> Value:
    exact = value * Fraction(2) ** scale
    return constant(round(exact), scale, float(abs(exact - round(exact))))


def mul_low(a: Value, b: Value) -> Value:
    """The product modulo 2^64."""
    return _product("mul_low", a, b, 0, 0)


def mul32(a: Value, b: Value) -> Value:
    if max(a.upper, b.upper) >= HALF:
        raise Overflow
    return _product("mul32", a, b, 0, 0)


def mul_high(a: Value, b: Value) -> Value:
    """The upper word of the product."""
    return _product("mul_high", a, b, 64, 1)


def mul_top(a: Value, b: Value) -> Value:
    """The upper word from three 32-bit products, which is up to 2 less than `mul_high`."""
    return _product("mul_top", a, b, 64, 3)


def shift_right(a: Value, amount: Value) -> Value:
    """By a secret amount; zero from 64 on."""
    _require_words(a, amount)
    return Value("shift_right", (a, amount), a.scale, 0, a.upper, a.error + 1)


def pick(index: Value, options: Sequence[Value]) -> Value:
    """One of two or four constants, by a scan that reads them all."""
    lower, upper = min(o.lower for o in options), max(o.upper for o in options)
    error = max(option.error for option in options)
    return Value(f"pick{len(options)}", (index, *options), options[0].scale, lower, upper, error)


def clamp(a: Value, lower: int, upper: int) -> Value:
    _require_words(a)
    bounds = constant(lower), constant(upper)
    return Value("clamp", (a, *bounds), a.scale, max(a.lower, lower), min(a.upper, upper), a.error)


def _product(op: str, a: Value, b: Value, dropped: int, rounding: int) -> Value:
    _require_words(a, b)
    lower = max((a.lower * b.lower >> dropped) - max(rounding - 1, 0), 0)
    error = (a.upper * b.error + b.upper * a.error + a.error * b.error) / 2**dropped + rounding
    return Value(
        op, (a, b), a.scale + b.scale - dropped, lower, a.upper * b.upper >> dropped, error
    )


def _require_words(*values: Value) -> None:
    if any(value.lower < 0 or value.upper >= WORD for value in values):
        raise Overflow


@dataclass(frozen=True, eq=False)
class Plan(Core):
    """A core as the generator designs it.

    `error` estimates what rounding adds to the polynomial's error. It guides the choice between
    plans; the bound in the certificate is the verifier's.
    """

    error: float = 0.0
    description: str = ""

    @classmethod
    def of(cls, *outputs: Value, error: float, description: str) -> "Plan":
        inputs = tuple(op for op in in_order(outputs) if op.op == "input")
        return cls(inputs, outputs, (), error, description)

    @property
    def values(self) -> list[Value]:
        """Each after its operands, and the quotient's first."""
        return cast(list[Value], in_order(reversed(self.outputs)))
