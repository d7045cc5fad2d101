"""The range of a linear form under linear constraints, by the exact simplex of the Parma Polyhedra
Library. The symbols range over the rationals here, and only the result is rounded."""

from functools import lru_cache
from math import inf

import ppl

Terms = tuple[tuple[int, int], ...]
Range = tuple[float, float]
System = frozenset[tuple[Terms, Range]]


class Polyhedron:
    def __init__(self, system: System) -> None:
        symbols = sorted({symbol for terms, _ in system for symbol, _ in terms})
        self._columns = {symbol: k for k, symbol in enumerate(symbols)}
        self._answers: dict[Terms, Range] = {}
        constraints = ppl.Constraint_System()
        for terms, (low, high) in system:
            if low > -inf:
                constraints.insert(self._expression(terms, 1, -int(low)) >= 0)
            if high < inf:
                constraints.insert(self._expression(terms, -1, int(high)) >= 0)
        self._problem = ppl.MIP_Problem(len(symbols), constraints, 0)

    def _expression(self, terms: Terms, sign: int, constant: int = 0) -> "ppl.Linear_Expression":
        row = [0] * len(self._columns)
        for symbol, each in terms:
            row[self._columns[symbol]] = sign * each
        return ppl.Linear_Expression(row, constant)

    def range(self, terms: Terms) -> Range:
        """If no point meets the constraints, nothing is claimed."""
        if terms not in self._answers:
            self._answers[terms] = -self._most(terms, -1), self._most(terms, 1)
        return self._answers[terms]

    def _most(self, terms: Terms, sign: int) -> float:
        self._problem.set_objective_function(self._expression(terms, sign))
        if self._problem.solve()["status"] != "optimized":
            return inf
        most = self._problem.optimal_value()
        return int(most.numerator // most.denominator)


polyhedron = lru_cache(maxsize=4096)(Polyhedron)
