"""From a sampler's source to its exact distribution."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from gmpy2 import mpq

from galactics.core.programs.program import deeply, in_order
from galactics.core.programs.rounds import Rounds, SamplerGraph
from galactics.verify.counting.confirming import SecondOpinion
from galactics.verify.counting.counter import Counter
from galactics.verify.counting.rejection import SolvedLoop, realised
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.reading.samplers import read_sampler
from galactics.verify.reading.variants import Variant
from galactics.verify.running.replacing import Generator
from galactics.verify.running.subject import Subject

_FRAMES = 60_000  # a diagram is as deep as it has variables


@dataclass(frozen=True)
class Count:
    """The distribution of one way in which the code may run, which the `variant` names if there
    are several. `compared` counts the calls of the compiled code that gave what the model did.
    `remainders` has the line of each remainder by a constant that is no power of two."""

    variant: str
    is_fused: bool
    probabilities: dict[int, mpq]
    loops: list[tuple[str, mpq]]
    acceptance: mpq
    compared: int
    remainders: list[str]


def counts(
    variant: Variant, generators: Sequence[Generator], at_work: Callable[[str], None]
) -> Iterator[Count]:
    """That with fused products comes second, if there is one. It is not run, nor `compared`."""
    subject, graph, counter = variant.subject, SamplerGraph(), Counter(at_work)
    with deeply(_FRAMES):
        rounds, may_fuse = read_sampler(variant, generators, graph, counter)
        opinion = SecondOpinion(variant.builds, generators, rounds, counter.diagrams)
        found = _count(subject, rounds, graph, counter, opinion if variant.builds else None)
    yield replace(found, variant=variant.name)
    if may_fuse:
        with deeply(_FRAMES):
            rounds, _ = read_sampler(variant, generators, graph, counter, fused=True)
            found = _count(subject, rounds, graph, counter, None)
        name = f"{variant.name} with each product fused".strip()
        yield replace(found, variant=name, is_fused=True)


def _count(
    subject: Subject,
    rounds: Rounds,
    graph: SamplerGraph,
    counter: Counter,
    opinion: SecondOpinion | None,
) -> Count:
    if counter.possible(graph.any_of(each.condition for each in rounds.hazards)):
        hazard = next(each for each in rounds.hazards if counter.possible(each.condition))
        if opinion:
            opinion.of_a_hazard(counter.tally(hazard.condition, ())[()].witness)
        raise Unsupported(hazard.cause).at(hazard.place)
    found = realised(rounds, graph, counter)
    used = in_order([rounds.result, *(loop.retry for loop in rounds.loops)])
    divisions = [op for op in used if op.op in ("urem", "srem") and op.args[1].op == "constant"]
    outermost = min(found.loops, key=lambda each: each.loop.depth, default=None)
    return Count(
        variant="",
        is_fused=False,
        probabilities={subject.output.number(w): m.probability for w, m in found.outputs.items()},
        loops=_by_line(found.loops),
        acceptance=outermost.acceptance if outermost else mpq(1),
        compared=opinion.of_a_count(found) if opinion else 0,
        remainders=[op.place for op in divisions if op.args[1].value.bit_count() > 1],
    )


def _by_line(loops: Sequence[SolvedLoop]) -> list[tuple[str, mpq]]:
    """A loop that is reached in several ways stands once for each of its rates."""
    return list(dict.fromkeys((each.loop.place, each.acceptance) for each in loops))
