"""Inputs that reach what random ones almost never do: the rare side of a comparison, a clamp or a
carry, and the two inputs between which a comparison turns.

No proof rests on them. They are for running real builds where a misreading would hide.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce

from galactics.core.programs.program import Graph, Operation, Program, in_order
from galactics.verify.proving.solver import witness
from galactics.verify.reading.refusals import Unsupported

Arguments = Sequence[int]

_PRODUCTS = ("*", "mul32", "mul_low", "mul_high", "mul_top")
_SECONDS_EACH = 0.1


def rare_inputs(
    g: Graph,
    program: Program,
    seeds: Sequence[Arguments],
    seconds: float,
    given: Operation | None = None,
) -> list[Arguments]:
    """`seeds` are ordinary inputs, and every input that is found meets the condition `given`."""
    deadline, found = time.monotonic() + seconds, list[Arguments]()
    goals = list(_goals(g, program, program.runs(seeds)))
    judged = Program(program.inputs, (*program.outputs, *goals))
    runs = judged.runs(seeds)
    met = {goal for goal in goals if any(runs[goal])}
    for number, goal in enumerate(goals):
        seed = number % len(seeds)
        for question in _questions(g, goal, runs, seed):
            if goal in met or time.monotonic() > deadline:
                break
            with suppress(Unsupported):
                answer = witness(g.make("&", question, given or question), seconds=_SECONDS_EACH)
                if answer is not None:
                    found.append([*map(answer.get, program.inputs, seeds[seed])])
                    values = judged.run(*found[-1])
                    met |= {each for each in goals if values[each]}
    return found


def _goals(g: Graph, program: Program, runs: dict[Operation, list[int]]) -> Iterator[Operation]:
    """A carry, a flag or a mask that is rare has one value on all the seeds. Those come first."""
    operations = [op for op in in_order(program.outputs) if op.args]
    steady = {op for op in operations if len(set(runs[op])) == 1}
    for op in (each for each in operations if each in steady):
        if op.width == 1 or any(arg not in steady and arg.op != "constant" for arg in op.args):
            yield g.inverse(g.test("==", op, g.constant(runs[op][0], op.width)))
    for op in operations:
        pairs = [op.args] if op.op in ("<", "slt") else []
        if op.op == "clamp":
            pairs = [op.args[:2], op.args[::-2]]
        for low, high in pairs:
            yield g.test("==", low, high)
            yield g.test("==", g.make("+", low, g.constant(1, low.width)), high)


def _questions(
    g: Graph, goal: Operation, runs: dict[Operation, list[int]], seed: int
) -> Iterator[Operation]:
    """The solver cannot invert a product. So the products first keep the values that they have on a
    seed, then all but the last one do, and only then is the goal asked as it stands."""
    products = [op for op in in_order([goal]) if op.op in _PRODUCTS]
    for kept in (products, products[:-1]):
        fixed = {op: g.constant(runs[op][seed], op.width) for op in kept}
        operands = {arg: runs[arg][seed] for op in kept for arg in op.args}
        same = [g.test("==", arg, g.constant(value, arg.width)) for arg, value in operands.items()]
        if kept:
            yield reduce(partial(g.make, "&"), g.rewritten([goal, *same], fixed))
    yield goal
