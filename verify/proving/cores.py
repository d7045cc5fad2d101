"""Finding the polynomial core inside a function that was read, whatever its parts are called.

Parts are picked out by their values on a few inputs. That is only a guess: the algebra then bounds
the core that was found, and the solver proves that the function is that core and nothing else.
"""

import random
from collections.abc import Callable, Sequence

from galactics.core.programs.program import Core, Graph, Operation, Program, in_order
from galactics.verify.reading.refusals import Mismatch

ARGUMENT = 1 << 21  # the number of a core's input, which no other input has


def find_core(
    graph: Graph,
    what: str,
    function: Program,
    argument: Operation,
    domain: Sequence[int],
    quotient: Callable[[int], int] | None = None,
) -> Core:
    """`argument` is what the core should be given. `quotient` is its second result, as a function
    of the second output."""
    draw, (first, last) = random.Random(0), domain
    points = [first, last, first - 1, last + 1, *(draw.randint(first, last) for _ in range(12))]
    both = Program(function.inputs, (*function.outputs, argument))
    runs, x = [both.run(point) for point in points], graph.input(ARGUMENT)

    def alike(roots: Sequence[Operation], values: list[int]) -> list[Operation]:
        words = (op for op in in_order(roots) if op.width == 64)
        return [op for op in words if [run[op] for run in runs] == values]

    result, *exponent = function.outputs
    outputs = [result.args[0] if result.op == "slice" else result]
    if quotient is not None:
        outputs += alike(exponent, [quotient(run[exponent[0]]) for run in runs])[-1:]
    if len(outputs) == len(function.outputs) and outputs[0].width == 64:
        options = alike(outputs, [run[argument] for run in runs])
        for found in sorted(options, key=lambda op: op is not argument):
            core = Core((x,), graph.rewritten(outputs, {found: x}))
            if all(op.op != "input" or op is x for op in core.operations):
                return core
    raise Mismatch(
        f"{what} is wrong: it does not clamp its input and scale its result as it should"
    )


def find_power(graph: Graph, what: str, decision: Operation, argument: Operation) -> Core:
    """The last word in a sampler's decision that depends on `argument` alone, and is near 2^-t."""
    inputs = tuple(op for op in in_order([decision, argument]) if op.op == "input")
    draw, both, x = random.Random(0), Program(inputs, (decision, argument)), graph.input(ARGUMENT)
    runs = [both.run(*(draw.getrandbits(each.width) for each in inputs)) for _ in range(24)]
    words = [op for op in in_order([decision]) if op.width == 64]
    near = [
        op
        for op in words
        if all(abs(run[op] / 2 ** (63 - run[argument] / 2**64) - 1) < 2**-4 for run in runs)
    ]
    for found in (op for op in words if all(run[op] == run[argument] for run in runs)):
        for result in reversed(graph.rewritten(near, {found: x})):
            if {op for op in in_order([result]) if op.op == "input"} == {x}:
                return Core((x,), (result,))
    raise Mismatch(f"{what} is wrong: it does not weigh a candidate as it should")


def fraction(core: Core) -> Operation:
    """t in x = q + t: the left shift of a word from which the quotient is taken too."""
    assert core.quotient is not None
    before = set(in_order([core.quotient]))
    for op in (each for each in core.operations if each not in before):
        if op.op == "<<" and op.args[0] in before - {core.quotient, *core.inputs}:
            return op
    raise Mismatch(f"{core.result.place}: this core does not split its input as q + t")


def halves(core: Core) -> tuple[Operation, Operation]:
    """The even and the odd part of the polynomial for 2^t. cosh shifts their difference."""
    for op in core.operations:
        if op.op == "shift_right" and op.args[0].op == "-":
            return op.args[0].args[0], op.args[0].args[1]
    raise Mismatch(f"{core.result.place}: this core does not form 2^-t as even - odd")
