"""Proof that the C around the cores of exp and cosh means what core/meanings.py says."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, count, pairwise

from galactics.core.meanings import Meanings
from galactics.core.program import Core, Hazard, Operation, Program, in_order
from galactics.core.semantics import signed
from galactics.core.table import GaussianTable, NearZero
from galactics.verify.certify.readings import Reading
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


def read_core(reading: Reading, label: str, limit: int) -> Scaled:
    x, even = reading.graph.input(0), label == "cosh"
    if not reading.has(label):  # it only serves a trial or the sampler, and is known by its name
        x, quotient = reading.graph.input(ARGUMENT), reading.array(64, 1)
        result, _ = reading.call(f"{label}_core", x, quotient)
        return Scaled(label, Core((x,), (result, *reading.stored(quotient, 64, 1))), limit)
    core = find_core(
        reading.graph,
        f"{reading.place(label)}: {reading.symbol(label)}",
        Program((x,), _scaled(reading, label, x)[0]),
        Meanings(reading.graph).inside(x, limit, even),
        (-limit * even, limit),
        lambda exponent: (signed(exponent, 32) + 63) * (1 if even else -1),
    )
    return Scaled(label, core, limit)


def prove_scaled(reading: Reading, function: Scaled) -> None:
    """The function itself, and its batch form where there is one."""
    g, label = reading.graph, function.label
    xs = [g.input(k) for k in range(4)]
    meant = [Meanings(g).scaled(function.core, x, function.limit, function.even) for x in xs]
    found, hazards = _scaled(reading, label, xs[0])
    reading.require(label, found, meant[0], hazards)
    if reading.has(f"{label}_batch"):
        reading.compare(f"{label}_batch")
    if reading.has(f"{label}_avx2"):
        # Its text shows that every round of the loop does what this one round is proved to.
        reading.compare(f"{label}_avx2", movable=lambda statement: "return" not in statement)
        result, exponent = reading.array(64, 4), reading.array(32, 4)
        arguments = result, exponent, reading.array(64, 4, xs), reading.size(4)
        _, hazards = reading.call(f"{label}_avx2", *arguments)
        lanes = zip(reading.stored(result, 64, 4), reading.stored(exponent, 32, 4), strict=True)
        for lane, wanted in zip(lanes, meant, strict=True):
            reading.require(f"{label}_avx2", lane, wanted, hazards)


def _scaled(reading: Reading, label: str, x: Operation) -> tuple[tuple[Value, ...], list[Hazard]]:
    exponent = reading.array(32, 1)
    result, hazards = reading.call(label, x, exponent)
    return (result, *reading.stored(exponent, 32, 1)), hazards


def prove_trial(reading: Reading, label: str, function: Scaled, near: NearZero | None) -> int:
    """Returns how many words it draws for the bits that must be zero."""
    g, reader, context = reading.graph, reading.reader, Pointer(Object("ctx", 0))
    random, buffers, left = list[Operation](), set[Object | None](), list[Operation]()
    what = f"{reading.place(label)}: {reading.symbol(label)}"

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
            left.extend(reading.stored(Pointer(target), 8, target.size))

    x, reader.on_return = g.input(0), on_return
    result, hazards = reading.call(label, x, Pointer(Object("fill", 0, function=fill)), context)
    words = len(random) // 8 - 1 - (near.power if near else 0)
    if words < 0 or len(random) % 8 or (near and near.shift > 64 * words):
        raise Mismatch(f"{what} does not draw the whole words that it needs")
    meaning = Meanings(g).sech_trial if function.even else Meanings(g).exp_trial
    meant = meaning(function.core, x, function.limit, random[: 8 + 8 * words])
    steps: Sequence[Operation] = ()
    if near:
        meant = Meanings(g).near_zero(near, x, random, *meant)
        steps = [step for step in Meanings(g).near_steps(near, x) if step.args]
    elif function.even:
        steps = Meanings(g).sech_steps(function.core, x, function.limit, random)
    if steps and isinstance(result, Operation):
        reading.prover.require_in_steps(what, [result], meant, steps)
        reading.require(label, (), (), hazards)
    else:
        reading.require(label, [result], meant, hazards)
    if any(op.op == "input" for op in in_order(left)):
        raise Mismatch(f"{what} does not wipe its random bytes")
    return words


def prove_sampler(reading: Reading, exp: Scaled, table: GaussianTable) -> None:
    """The loop that gathers candidates is compared, and the candidates themselves are proved."""
    if table.largest_argument(len(table.tails)) > exp.limit:
        raise Mismatch("the sampler's candidates leave the domain of exp")
    reading.compare("gaussian", reading.is_independent)
    reading.compare("wipe")
    for function in filter(reading.has, ("candidates", "candidates_avx2")):
        text = reading.module.text_of(f"@{reading.symbol(function)}")
        reading.prover.once(
            (text, table), partial(_prove_candidates, reading, function, exp, table)
        )


def _prove_candidates(reading: Reading, function: str, exp: Scaled, table: GaussianTable) -> None:
    g, sizes, meanings = reading.graph, table.field_bytes, Meanings(reading.graph)
    numbers = count(_FIRST_BYTE)
    owners = [[g.input(next(numbers), 8) for _ in range(sum(sizes))] for _ in range(_COUNTS[-1])]
    fields = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
    results, faults = dict[tuple[int, Operation, Operation], None](), dict[Operation, Hazard]()
    for n in _COUNTS:
        # Arrays of just the size that is needed, so that any access past it is a hazard.
        block = [byte for field in fields for own in owners[:n] for byte in own[field]]
        value, accepted = reading.array(32, n), reading.array(8, n)
        arguments = value, accepted, reading.array(8, len(block), block), reading.size(n)
        faults |= {hazard.condition: hazard for hazard in reading.call(function, *arguments)[1]}
        found = zip(
            range(n), reading.stored(value, 32, n), reading.stored(accepted, 8, n), strict=True
        )
        results |= dict.fromkeys(found)

    def as_first(own: list[Operation], roots: Sequence[Operation]) -> tuple[Operation, ...]:
        """Each candidate changes names with the first, so that one proof serves them all."""
        pairs = list(zip(own, owners[0], strict=True))
        return g.rewritten(roots, dict(pairs) | {b: a for a, b in pairs})

    meant = meanings.candidate(exp.core, table, owners[0])
    # The solver knows too little of products to see this, which `prove_sampler` has checked.
    given = g.test("<", meanings.argument(table, owners[0]), g.constant(exp.limit + 1))
    for i, *outputs in results:
        reading.require(function, as_first(owners[i], outputs), meant, (), given)
    for hazard in faults.values():
        used = set(in_order([hazard.condition]))
        own = next((each for each in owners if not used.isdisjoint(each)), owners[0])
        (condition,) = as_first(own, [hazard.condition])
        reading.require(function, (), (), [replace(hazard, condition=condition)], given)
