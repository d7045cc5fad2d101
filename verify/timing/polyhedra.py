"""The range of a linear form under linear constraints, by the exact simplex of the Parma Polyhedra
Library. The symbols range over the rationals here, and only the result is rounded."""

from functools import lru_cache
from math import inf

import ppl

Terms = tuple[tuple[int, int], ...]
Range = tuple[float, float]
System = frozenset[tuple[Terms, Range]]

_FEW = 7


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
        # With few symbols it is quicker to list the vertices once than to pivot for each question.
        self._has_vertices = len(symbols) <= _FEW
        if self._has_vertices:
            self._solver = ppl.C_Polyhedron(len(symbols), "universe")
            self._solver.add_constraints(constraints)
        else:
            self._solver = ppl.MIP_Problem(len(symbols), constraints, 0)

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
        objective = self._expression(terms, sign)
        if self._has_vertices:
            found = self._solver.maximize(objective)
            return int(found["sup_n"] // found["sup_d"]) if found["bounded"] else inf
        self._solver.set_objective_function(objective)
        if self._solver.solve()["status"] != "optimized":
            return inf
        most = self._solver.optimal_value()
        return int(most.numerator // most.denominator)


polyhedron = lru_cache(maxsize=4096)(Polyhedron)
