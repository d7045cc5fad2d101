"""From someone's files, as they stand, to the rounds of a sampler."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from galactics.core.programs.rounds import Rounds, SamplerGraph
from galactics.core.storage.scratch import scratch_folder
from galactics.verify.reading.drawing import HandedOver
from galactics.verify.reading.floating import FloatingPoint, Fusing
from galactics.verify.reading.refusals import OutOfReach
from galactics.verify.reading.rejection import Oracle, SamplerReader
from galactics.verify.reading.sources import contracts, files_of, read_entry, translated
from galactics.verify.reading.units import Unit
from galactics.verify.running.replacing import Generator
from galactics.verify.running.subject import Subject

NO_CONTRACTION = "Build it with -ffp-contract=off, and put that in `flags`"


class Reading(NamedTuple):
    """With `may_fuse`, the flags would let a build for another processor round differently."""

    rounds: Rounds
    may_fuse: bool


def read_sampler(
    subject: Subject,
    generators: Sequence[Generator],
    graph: SamplerGraph,
    oracle: Oracle,
    fused: bool = False,
) -> Reading:
    """Each product of floats is rounded, unless it is `fused` with the sum that it goes into."""
    with scratch_folder() as folder:
        module, syntax, barred = translated(subject, folder)
    foreign: set[str] = set()
    while True:
        reader = SamplerReader(module, syntax, graph, oracle, generators, foreign)
        floats = (Fusing if fused else FloatingPoint)(graph, reader.hazard, fused)
        reader.floating = barred or floats
        try:
            rounds = reader.rounds(read_entry(subject, reader).outputs[0])
            break
        except HandedOver as found:
            foreign |= found.names
    may_fuse = floats.has_sums and (contracts(subject) or floats.sums > 0)
    if may_fuse and module.may_use_fma:
        raise OutOfReach(f"a compiler may fuse any of its products with a sum. {NO_CONTRACTION}")
    return Reading(rounds, may_fuse)


def features_asked(subject: Subject) -> set[str]:
    """Those of the processor about which the code asks as it runs."""
    with scratch_folder() as folder:
        (folder / "entry").touch()
        text = "".join(Unit.for_user(*file, folder).text for file in files_of(subject))
    return set(re.findall(r'__builtin_cpu_supports\s*\(\s*"([^"]*)"', text))
