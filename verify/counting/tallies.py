"""The joint distribution of a few values, with an example of random bits for each outcome."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from gmpy2 import mpq
from oxidd.bcdd import BCDDFunction as Diagram

from galactics.verify.counting.diagrams import Assignment, Diagrams

_Outcome = TypeVar("_Outcome")


class Witness(NamedTuple):
    """Any bits that meet the condition, under other names if there are `names`, and then changed
    so that they also meet the `rest`."""

    condition: Diagram
    names: Mapping[int, int] | None = None
    rest: "Witness | None" = None

    def then(self, rest: "Witness | None") -> "Witness":
        return Witness(self.condition, self.names, self.rest.then(rest) if self.rest else rest)

    def example(self, d: Diagrams, prefer: Callable[[], bool]) -> Assignment:
        own = d.example(self.condition, prefer)
        own = {self.names[bit]: value for bit, value in own.items()} if self.names else own
        return own | self.rest.example(d, prefer) if self.rest else own


class Mass(NamedTuple):
    probability: mpq
    witness: Witness


Tally = dict[tuple[int, ...], Mass]
"""Only outcomes that can occur are listed."""


def add(tally: dict[_Outcome, Mass], outcome: _Outcome, mass: Mass) -> None:
    earlier = tally.get(outcome)
    tally[outcome] = Mass(earlier[0] + mass[0], earlier[1]) if earlier else mass
