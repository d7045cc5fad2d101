"""Writing a program on 64-bit words once, for every language.

A core's values carry a scale and a range, from which the generator designs it. The programs around
the cores are written by hand, so their words need only a name and a note.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

from galactics.core.programs.program import Program
from galactics.emit.program import Step


def _operator(op: str) -> Callable[["Word", "Word | int"], "Word"]:
    return lambda a, b: call(op, a, b)


class Word(Step):
    """Arithmetic is modulo 2^64, and `<<` and `>>` take only amounts that the compiler knows."""

    __add__, __sub__ = _operator("+"), _operator("-")
    __and__, __or__, __xor__ = _operator("&"), _operator("|"), _operator("^")
    __lshift__, __rshift__ = _operator("shl"), _operator("lshr")

    def __rsub__(self, other: int) -> "Word":
        return call("-", other, self)

    def __invert__(self) -> "Word":
        return call("~", self)


Formula = Callable[..., Word]
Programs = dict[str, list[Word]]
"""Each program is the list of its results, under the key by which the templates ask for it."""


def call(op: str, *operands: Word | int) -> Word:
    """Apply an operator, or a function that the emitted file has."""
    args = (Word("constant", (), value=x) if isinstance(x, int) else x for x in operands)
    return Word(op, tuple(args))


def variables(names: str) -> list[Word]:
    """Return words that the text around a program supplies."""
    return [Word("input", (), name=name) for name in names.split()]


def parameters(names: str) -> list[Word]:
    """Return constants that the emitted file defines by name, since `verify` reads them there."""
    return [Word("parameter", (), name=name) for name in names.split()]


@dataclass(frozen=True, eq=False)
class Routine(Program):
    """A program that is printed as a function, under the comment `note`.

    `native` gives the same result by a shorter formula, which needs a 64-bit processor.
    """

    name: str = ""
    note: str = ""
    native: "Routine | None" = None

    def __call__(self, *operands: Word | int) -> Word:
        return call(self.name, *operands)


def routine(note: str, native: Formula | None = None) -> Callable[[Formula], Routine]:
    """Turn a Python function into a routine, which takes its name and those of its parameters."""

    def define(formula: Formula) -> Routine:
        inputs = tuple(variables(" ".join(inspect.signature(formula).parameters)))
        name = formula.__name__
        shorter = Routine(inputs, (native(*inputs),), (), name, note) if native else None
        return Routine(inputs, (formula(*inputs),), (), name, note, shorter)

    return define
