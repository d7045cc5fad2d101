"""Proof that the C around the cores of exp and cosh computes what their definitions say."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, count, pairwise

from galactics.core.distributions.tables import GaussianTable, NearZero
from galactics.core.programs.definitions import Definitions
from galactics.core.programs.program import Core, Graph, Hazard, Operation, Program, in_order
from galactics.core.programs.semantics import signed
from galactics.verify.certify.calls import Gathering, function_calls, trial_calls
from galactics.verify.certify.configurations import CConfiguration, Configuration
from galactics.verify.proving.cores import ARGUMENT, find_core
from galactics.verify.reading.pointers import Object, Pointer, Value, moved
from galactics.verify.reading.refusals import Mismatch
from galactics.verify.running.recordings import Call

_MAX_WORDS = 64
_COUNTS = range(8, 65, 8)  # all that the loop in `gaussian` asks for
_FIRST_BYTE = 16  # the number of the input that is the first random byte


@dataclass(frozen=True)
class Scaled:
    """exp or cosh: its core, and its largest input."""

    label: str
    core: Core
    limit: int

    @property
    def even(self) -> bool:
        return self.label == "cosh"

    @property
    def inputs(self) -> tuple[int, int]:
        return -self.limit if self.even else 0, self.limit


def read_core(config: CConfiguration, label: str, limit: int) -> Scaled:
    x, even = config.graph.input(0), label == "cosh"
    if not config.has(label):  # it only serves a trial or the sampler, and is known by its name
        x, quotient = config.graph.input(ARGUMENT), config.array(64, 1)
        config.find(f"{label}_core", f"{config.name}_{label}_core")
        result, _ = config.call(f"{label}_core", x, quotient)
        return Scaled(label, Core((x,), (result, *config.stored(quotient, 64, 1))), limit)
    core = find_core(
        config.graph,
        config.title(label),
        Program((x,), _scaled(config, label, x)[0]),
        Definitions(config.graph).inside(x, limit, even),
        (-limit * even, limit),
        lambda exponent: (signed(exponent, 32) + 63) * (1 if even else -1),
    )
    return Scaled(label, core, limit)


def prove_scaled(config: Configuration, function: Scaled) -> None:
    """The function itself, and its batch form where there is one."""
    g, label = config.graph, function.label
    xs = [g.input(k) for k in range(4)]
    meant = [Definitions(g).scaled(function.core, x, function.limit, function.even) for x in xs]
    found, hazards = _scaled(config, label, xs[0])
    config.require(label, found, meant[0], hazards)
    if config.has(f"{label}_avx2"):
        result, exponent = config.array(64, 4), config.array(32, 4)
        arguments = result, exponent, config.array(64, 4, xs), config.size(4)
        _, hazards = config.call(f"{label}_avx2", *arguments)
        lanes = zip(config.stored(result, 64, 4), config.stored(exponent, 32, 4), strict=True)
        for lane, wanted in zip(lanes, meant, strict=True):
            config.require(f"{label}_avx2", lane, wanted, hazards)


def scaled_calls(config: Configuration, function: Scaled, worst: Sequence[int]) -> list[Call]:
    g, label = config.graph, function.label
    meant = Definitions(g).scaled(function.core, g.input(0), function.limit, function.even)
    definition = Program((g.input(0),), meant)
    return function_calls(
        g, label, definition, function.inputs, worst, config.has(f"{label}_batch")
    )


def _scaled(
    config: Configuration, label: str, x: Operation
) -> tuple[tuple[Value, ...], list[Hazard]]:
    exponent = config.array(32, 1)
    result, hazards = config.call(label, x, exponent)
    return (result, *config.stored(exponent, 32, 1)), hazards


def prove_trial(config: Configuration, label: str, function: Scaled, near: NearZero | None) -> int:
    """Returns how many words it draws for the bits that must be zero."""
    g, reader, context = config.graph, config.reader, Pointer(Object("ctx", 0))
    random, buffers, left = list[Operation](), set[Object | None](), list[Operation]()
    what = config.title(label)

    def fill(ctx: Value, out: Pointer, size: Operation) -> None:
        fixed = size.op == reader.path.op == "constant" and size.value <= 8 + 8 * _MAX_WORDS
        if ctx != context or not fixed:
            raise Mismatch(f"{what} must ask `fill` for a fixed number of bytes, with its context")
        buffers.add(out.target)
        for k in range(size.value):
            random.append(g.input(_FIRST_BYTE + len(random), 8))
            reader.memory.put(moved(out, k), random[-1], 1)

    def on_free(target: Object) -> None:
        if target in buffers:
            left.extend(value for value, _ in reader.memory.objects[target].values())

    x, reader.memory.on_free = g.input(0), on_free
    result, hazards = config.call(label, x, Pointer(Object("fill", 0, function=fill)), context)
    words = len(random) // 8 - 1 - (near.power if near else 0)
    if words < 0 or len(random) % 8 or (near and near.shift > 64 * words):
        raise Mismatch(f"{what} does not draw the whole words that it needs")
    meant, steps = _trial(g, function, near, words, random, [x]), list[Operation]()
    if near:
        steps = [step for step in Definitions(g).near_steps(near, x) if step.args]
    elif function.even:
        steps = [*Definitions(g).sech_steps(function.core, x, function.limit, random)]
    if steps and isinstance(result, Operation):
        config.prover.require_in_steps(what, [result], meant, steps)
        config.require(label, (), (), hazards)
    else:
        config.require(label, [result], meant, hazards)
    # A compiler drops a last store that no barrier follows.
    if any(cell.op != "barrier" for cell in left) or any(op.op == "input" for op in in_order(left)):
        raise Mismatch(f"{what} does not wipe its random bytes")
    return words


def _trial(
    g: Graph,
    function: Scaled,
    near: NearZero | None,
    words: int,
    random: Sequence[Operation],
    x: Sequence[Operation],
) -> Sequence[Operation]:
    trial = Definitions(g).sech_trial if function.even else Definitions(g).exp_trial
    meant = trial(function.core, x[0], function.limit, random[: 8 + 8 * words])
    return Definitions(g).near_zero(near, x[0], random, *meant) if near else meant


def calls_of_trial(
    config: Configuration, label: str, function: Scaled, near: NearZero | None, words: int
) -> list[Call]:
    g, size = config.graph, 8 * (1 + words + (near.power if near else 0))
    return trial_calls(g, label, partial(_trial, g, function, near, words), size, function.inputs)


def calls_of_sampler(g: Graph, exp: Scaled, table: GaussianTable) -> Iterator[Call]:
    def block(wanted: int) -> tuple[int, int]:
        count = min(-(-wanted // 8) * 8, _COUNTS[-1])
        return count, count

    candidate = partial(Definitions(g).candidate, exp.core, table)
    return Gathering.of(g, lambda random, _: candidate(random), table.field_bytes, block).calls(
        "gaussian"
    )


def prove_sampler(config: Configuration, exp: Scaled, table: GaussianTable) -> None:
    if table.largest_argument(len(table.tails)) > exp.limit:
        raise Mismatch("the sampler's candidates leave the domain of exp")
    for function in filter(config.has, ("candidates", "candidates_avx2")):
        _prove_candidates(config, function, exp, table)


def _prove_candidates(
    config: Configuration, function: str, exp: Scaled, table: GaussianTable
) -> None:
    g, sizes, definitions = config.graph, table.field_bytes, Definitions(config.graph)
    numbers = count(_FIRST_BYTE)
    owners = [[g.input(next(numbers), 8) for _ in range(sum(sizes))] for _ in range(_COUNTS[-1])]
    fields = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
    results, faults = dict[tuple[int, Operation, Operation], None](), dict[Operation, Hazard]()
    for n in _COUNTS:
        # Arrays of just the size that is needed, so that any access past it is a hazard.
        block = [byte for field in fields for own in owners[:n] for byte in own[field]]
        value, accepted = config.array(32, n), config.array(8, n)
        arguments = value, accepted, config.array(8, len(block), block), config.size(n)
        faults |= {hazard.condition: hazard for hazard in config.call(function, *arguments)[1]}
        found = zip(
            range(n), config.stored(value, 32, n), config.stored(accepted, 8, n), strict=True
        )
        results |= dict.fromkeys(found)

    def as_first(own: list[Operation], roots: Sequence[Operation]) -> tuple[Operation, ...]:
        """Each candidate changes names with the first, so that one proof serves them all."""
        pairs = list(zip(own, owners[0], strict=True))
        return g.rewritten(roots, dict(pairs) | {b: a for a, b in pairs})

    meant = definitions.candidate(exp.core, table, owners[0])
    # The solver knows too little of products to see this, which `prove_sampler` has checked.
    given = g.test("<", definitions.argument(table, owners[0]), g.constant(exp.limit + 1))
    for i, *outputs in results:
        config.require(function, as_first(owners[i], outputs), meant, (), given)
    for hazard in faults.values():
        used = set(in_order([hazard.condition]))
        own = next((each for each in owners if not used.isdisjoint(each)), owners[0])
        (condition,) = as_first(own, [hazard.condition])
        config.require(function, (), (), [replace(hazard, condition=condition)], given)
