"""The three ways in which code can fail to get a proof. Each message says where."""

from typing import Self

OTHER_FLOATS = "floating point of a type other than float and double"


class Refusal(Exception):
    place = ""

    def at(self, place: str) -> Self:
        """The same refusal with a place in front, unless it has one already."""
        if self.place or not place:
            return self
        placed = type(self)(f"{place}: {self}")
        placed.place = place
        return placed


class Mismatch(Refusal):
    """The code is not what it should be."""


class Unsupported(Refusal):
    """The code has something that is not understood. It may be right, but it never holds."""


class OutOfReach(Unsupported):
    """The code is understood, but it is too large for a proof, or calls the mathematical library.
    Runs on every input can still decide a claim about it."""


class NoReturn(OutOfReach):
    """No way through a function leads to its end."""
