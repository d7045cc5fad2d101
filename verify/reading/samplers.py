"""From the translation of someone's files to the rounds of a sampler."""

from collections.abc import Sequence
from typing import NamedTuple

from galactics.core.programs.rounds import Rounds, SamplerGraph
from galactics.verify.reading.drawing import HandedOver
from galactics.verify.reading.floating import FloatingPoint, Fusing
from galactics.verify.reading.refusals import NoReturn, OutOfReach
from galactics.verify.reading.rejection import Oracle, SamplerReader
from galactics.verify.reading.sources import contracts, read_entry
from galactics.verify.reading.variants import Variant
from galactics.verify.running.replacing import Generator

NO_CONTRACTION = "Build it with -ffp-contract=off, and put that in `flags`"


class Reading(NamedTuple):
    """With `may_fuse`, the flags would let a build for another processor round differently."""

    rounds: Rounds
    may_fuse: bool


def read_sampler(
    variant: Variant,
    generators: Sequence[Generator],
    graph: SamplerGraph,
    oracle: Oracle,
    fused: bool = False,
) -> Reading:
    """Each product of floats is rounded, unless it is `fused` with the sum that it goes into."""
    foreign: set[str] = set()
    rounds = None
    while rounds is None:
        reader = SamplerReader(variant.module, variant.syntax, graph, oracle, generators, foreign)
        floats = (Fusing if fused else FloatingPoint)(graph, reader.hazard, fused)
        reader.floating = variant.barred or floats
        try:
            rounds = reader.rounds(read_entry(variant.subject, reader).outputs[0])
        except HandedOver as found:
            foreign |= found.names
        except NoReturn as refusal:
            rounds = reader.without_an_end(refusal)
    may_fuse = floats.has_sums and (contracts(variant.subject) or floats.sums > 0)
    if may_fuse and variant.module.may_use_fma:
        raise OutOfReach(f"a compiler may fuse any of its products with a sum. {NO_CONTRACTION}")
    return Reading(rounds, may_fuse)
