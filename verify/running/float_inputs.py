"""References for a function of a `float`. In each binade the input is linear in its number."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from galactics.core.numbers.expression import X, number
from galactics.core.numbers.floats import SINGLE
from galactics.core.numbers.problem import Problem
from galactics.verify.bounds.balls import Ball
from galactics.verify.running.oracle import Block, Oracle


class FloatInputs(Oracle):
    """`oracle` gives one for a problem in an integer input."""

    def __init__(self, problem: Problem, oracle: Callable[[Problem], Oracle]) -> None:
        @cache
        def binade(index: int) -> Oracle:
            step, origin = SINGLE.line(index << SINGLE.fraction_bits)
            value = (X - number(origin)) * number(step)
            found = oracle(replace(problem, function=problem.function.at(value)))
            found.shown = self.shown
            return found

        self.__dict__ |= vars(oracle(problem))
        self.shown = SINGLE.shown
        self._binade, self.identity = binade, f"float {self.identity}"

    def error(self, n: int, word: int, exponent: int) -> tuple[Ball, Ball]:
        return self._binade(n >> SINGLE.fraction_bits).error(n, word, exponent)

    def blocks(self, first: int, last: int, log_part: int) -> Iterator[Block]:
        bits = SINGLE.fraction_bits
        for index in range(first >> bits, (last >> bits) + 1):
            ends = max(first, index << bits), min(last, (index + 1 << bits) - 1)
            yield from self._binade(index).blocks(*ends, log_part)
