"""What each target offers, and what its operations cost."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from galactics.core.programs.program import Operation
from galactics.core.specs.targets import TARGETS, Target
from galactics.emit.program import Plan, Value, mul_high, mul_top

_FREE = {"input": (0, 0), "constant": (0, 0)}


@dataclass(frozen=True)
class Machine:
    """`costs` gives (instructions, latency) for each operation that takes more than one of each.

    `serial` is the weight of the longest dependency chain beside the instruction count.
    """

    multiply: Callable[[Value, Value], Value]
    costs: Mapping[str, tuple[float, float]]
    serial: float

    def cost(self, program: Plan) -> float:
        total, ready = 0.0, dict[Operation, float]()
        for value in program.values:
            work, latency = {**_FREE, **self.costs}.get(value.op, (1, 1))
            total += work
            ready[value] = latency + max((ready[operand] for operand in value.args), default=0)
        return total + self.serial * ready[program.result]


# The means of the costs with and without `__int128`.
_WORDS = Machine(
    mul_high,
    {"mul_high": (9, 6), "mul_low": (1, 3), "mul32": (1, 3), "pick2": (2, 1), "pick4": (6, 1)},
    serial=1.0,
)
_HALVES = Machine(
    mul_top,
    {
        **dict.fromkeys(("+", "-"), (2, 2)),
        **{"mul_high": (12, 12), "mul_top": (7, 7), "mul_low": (3, 3)},
        **{"pick2": (8, 8), "pick4": (20, 20)},
    },
    serial=0.0,
)
_LANES = Machine(
    mul_top,
    {"mul_high": (14, 9), "mul_top": (8, 7), "mul_low": (7, 7), "mul32": (1, 4), "pick2": (1.5, 3)}
    | {"pick4": (1.5, 3)},
    serial=0.25,
)

MACHINES = {"words": _WORDS, "halves": _HALVES, "lanes": _LANES}


def machine_for(target: Target, bits: float) -> Machine:
    """Near the limit of a word, the three units that `mul_top` loses are too many."""
    machine = MACHINES[TARGETS[target].machine]
    return replace(machine, multiply=mul_high) if bits > 54 else machine
