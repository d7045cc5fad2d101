"""Proof that the C around the cores of exp and cosh computes what their definitions say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, count, pairwise

from galactics.core.distributions.tables import GaussianTable, NearZero
from galactics.core.programs.definitions import Definitions
from galactics.core.programs.program import Core, Hazard, Operation, Program, in_order
from galactics.core.programs.semantics import signed
from galactics.verify.certify.configurations import Configuration
from galactics.verify.proving.cores import ARGUMENT, find_core
from galactics.verify.reading.memory import Object, Pointer, Value, moved
from galactics.verify.reading.refusals import Mismatch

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


def read_core(config: Configuration, label: str, limit: int) -> Scaled:
    x, even = config.graph.input(0), label == "cosh"
    if not config.has(label):  # it only serves a trial or the sampler, and is known by its name
        x, quotient = config.graph.input(ARGUMENT), config.array(64, 1)
        result, _ = config.call(f"{label}_core", x, quotient)
        return Scaled(label, Core((x,), (result, *config.stored(quotient, 64, 1))), limit)
    core = find_core(
        config.graph,
        f"{config.place(label)}: {config.symbol(label)}",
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
    if config.has(f"{label}_batch"):
        config.compare(f"{label}_batch")
    if config.has(f"{label}_avx2"):
        # Its text shows that every round of the loop does what this one round is proved to.
        config.compare(f"{label}_avx2", movable=lambda statement: "return" not in statement)
        result, exponent = config.array(64, 4), config.array(32, 4)
        arguments = result, exponent, config.array(64, 4, xs), config.size(4)
        _, hazards = config.call(f"{label}_avx2", *arguments)
        lanes = zip(config.stored(result, 64, 4), config.stored(exponent, 32, 4), strict=True)
        for lane, wanted in zip(lanes, meant, strict=True):
            config.require(f"{label}_avx2", lane, wanted, hazards)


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
    what = f"{config.place(label)}: {config.symbol(label)}"

    def fill(ctx: Value, out: Pointer, size: Operation) -> None:
        fixed = size.op == reader.path.op == "constant" and size.value <= 8 + 8 * _MAX_WORDS
        if ctx != context or not fixed:
            raise Mismatch(f"{what} must ask `fill` for a fixed number of bytes, with its context")
        buffers.add(out.target)
        for k in range(size.value):
            random.append(g.input(_FIRST_BYTE + len(random), 8))
            reader.memory.put(moved(out, k), random[-1], 1)

    def on_return(target: Object) -> None:
        if target in buffers:
            left.extend(config.stored(Pointer(target), 8, target.size))

    x, reader.on_return = g.input(0), on_return
    result, hazards = config.call(label, x, Pointer(Object("fill", 0, function=fill)), context)
    words = len(random) // 8 - 1 - (near.power if near else 0)
    if words < 0 or len(random) % 8 or (near and near.shift > 64 * words):
        raise Mismatch(f"{what} does not draw the whole words that it needs")
    meaning = Definitions(g).sech_trial if function.even else Definitions(g).exp_trial
    meant = meaning(function.core, x, function.limit, random[: 8 + 8 * words])
    steps: Sequence[Operation] = ()
    if near:
        meant = Definitions(g).near_zero(near, x, random, *meant)
        steps = [step for step in Definitions(g).near_steps(near, x) if step.args]
    elif function.even:
        steps = Definitions(g).sech_steps(function.core, x, function.limit, random)
    if steps and isinstance(result, Operation):
        config.prover.require_in_steps(what, [result], meant, steps)
        config.require(label, (), (), hazards)
    else:
        config.require(label, [result], meant, hazards)
    if any(op.op == "input" for op in in_order(left)):
        raise Mismatch(f"{what} does not wipe its random bytes")
    return words


def prove_sampler(config: Configuration, exp: Scaled, table: GaussianTable) -> None:
    """The loop that gathers candidates is compared, and the candidates themselves are proved."""
    if table.largest_argument(len(table.tails)) > exp.limit:
        raise Mismatch("the sampler's candidates leave the domain of exp")
    config.compare("gaussian", config.is_independent)
    config.compare("wipe")
    for function in filter(config.has, ("candidates", "candidates_avx2")):
        text = config.module.text_of(f"@{config.symbol(function)}")
        config.prover.once((text, table), partial(_prove_candidates, config, function, exp, table))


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
