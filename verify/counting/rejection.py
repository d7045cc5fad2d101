"""From one round of each rejection loop to the distribution of the whole sampler.

A round that starts in a given state gives each outcome with a probability p, and a retry with r.
The rounds are independent, so in the end the outcome has p / (1 - r). So each way through the
program that meets no retry is weighted by 1 / (1 - r) for each loop that it enters. The r of a loop
is found in the same way, from the loops inside it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

from gmpy2 import mpq

from galactics.core.programs.program import Operation, in_order
from galactics.core.programs.rounds import Loop, Rounds, SamplerGraph
from galactics.verify.counting.counter import Counter
from galactics.verify.counting.tallies import Mass, Tally, Witness, add
from galactics.verify.reading.refusals import OutOfReach, Unsupported
from galactics.verify.reading.rejection import NEVER_ENDS


@dataclass(frozen=True)
class SolvedLoop:
    """`state` is all that its rounds use of what was drawn before them. `exits` has 1 - r for each
    value of that, and `retry` is an example of a round that is repeated."""

    loop: Loop
    state: tuple[Operation, ...]
    exits: dict[tuple[int, ...], mpq]
    acceptance: mpq
    retry: Witness


@dataclass(frozen=True)
class Realised:
    """`outputs` has the probability of each word that the sampler gives."""

    outputs: dict[int, Mass]
    loops: list[SolvedLoop]


def realised(rounds: Rounds, graph: SamplerGraph, counter: Counter) -> Realised:
    solved: list[SolvedLoop] = []
    for loop in reversed(rounds.loops):
        solved.insert(0, _solved(loop, solved[: loop.inner], graph, counter))
    ends = graph.inverse(graph.any_of(loop.retry for loop in rounds.loops))
    found = _weighted(ends, [rounds.result], solved, graph, counter)
    if sum(mass.probability for mass in found.values()) != 1:
        raise Unsupported("rejection loops whose probabilities do not add up to 1")
    return Realised({word: mass for (word,), mass in found.items()}, solved)


def _solved(loop: Loop, inner: list[SolvedLoop], g: SamplerGraph, counter: Counter) -> SolvedLoop:
    used = [loop.retry, *(op for each in inner for op in (each.loop.entry, *each.state))]
    state = _earlier(used, loop.first_input)
    entries, retries = (
        counter.tally(loop.entry, state),
        _weighted(loop.retry, state, inner, g, counter),
    )
    exits = {
        key: 1 - retries[key][0] / p if key in retries else mpq(1)
        for key, (p, _) in entries.items()
    }
    if not all(exits.values()):
        raise OutOfReach(NEVER_ENDS).at(loop.place)
    rounds = sum(p / exits[key] for key, (p, _) in entries.items())
    acceptance = sum(p for p, _ in entries.values()) / rounds
    return SolvedLoop(loop, state, exits, acceptance, next(iter(retries.values())).witness)


def _earlier(roots: Sequence[Operation], first_input: int) -> tuple[Operation, ...]:
    """The largest parts of the roots that depend on some input, and only on those before that."""
    latest: dict[Operation, int] = {}
    for op in in_order(roots):
        own = op.value if op.op == "input" else -1
        latest[op] = max((latest[arg] for arg in op.args), default=own)
    used = [*roots, *(arg for op in latest if latest[op] >= first_input for arg in op.args)]
    return tuple(op for op in dict.fromkeys(used) if 0 <= latest[op] < first_input)


def _weighted(
    condition: Operation,
    columns: Sequence[Operation],
    loops: Sequence[SolvedLoop],
    g: SamplerGraph,
    counter: Counter,
) -> Tally:
    """Of loops with one and the same chance to end, only how many were entered matters."""
    alike, varying = defaultdict[mpq, list[Operation]](list), []
    for each in loops:
        if len(chances := set(each.exits.values())) == 1:
            alike[chances.pop()].append(g.resized(each.loop.entry, 32))
        else:
            varying.append(each)
    counts = [reduce(partial(g.make, "+"), entries) for entries in alike.values()]
    states = [
        op
        for each in varying
        for op in (each.loop.entry, *(g.where(each.loop.entry, op) for op in each.state))
    ]
    found = Tally()
    for row, (p, witness) in counter.tally(condition, [*columns, *counts, *states]).items():
        rest = iter(row[len(columns) :])
        for chance in alike:
            p /= chance ** next(rest)
        for each in varying:
            is_entered, key = next(rest), tuple(next(rest) for _ in each.state)
            p /= each.exits[key] if is_entered else 1
        add(found, row[: len(columns)], Mass(p, witness))
    return found
