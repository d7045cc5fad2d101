"""References for a function of a `float`. In each binade the input is linear in its number."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from galactics.core.numbers import floats
from galactics.core.numbers.expression import X, number
from galactics.core.numbers.problem import Problem
from galactics.verify.bounds.balls import Ball
from galactics.verify.running.oracle import Block, Oracle


class FloatInputs(Oracle):
    """`oracle` gives one for a problem in an integer input."""

    def __init__(self, problem: Problem, oracle: Callable[[Problem], Oracle]) -> None:
        @cache
        def binade(index: int) -> Oracle:
            step, origin = floats.line(index << floats.FRACTION_BITS)
            value = (X - number(origin)) * number(step)
            found = oracle(replace(problem, function=problem.function.at(value)))
            found.shown = self.shown
            return found

        self.__dict__ |= vars(oracle(problem))
        self.shown = lambda n: "-0.0" if n == -1 else repr(float(floats.value(n)))
        self._binade, self.identity = binade, f"float {self.identity}"

    def error(self, n: int, word: int, exponent: int) -> tuple[Ball, Ball]:
        return self._binade(n >> floats.FRACTION_BITS).error(n, word, exponent)

    def blocks(self, first: int, last: int, log_part: int) -> Iterator[Block]:
        bits = floats.FRACTION_BITS
        for index in range(first >> bits, (last >> bits) + 1):
            ends = max(first, index << bits), min(last, (index + 1 << bits) - 1)
            yield from self._binade(index).blocks(*ends, log_part)
