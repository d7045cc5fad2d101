"""From someone's files, as they stand, to the rounds of a sampler."""

from collections.abc import Sequence

from galactics.core.programs.rounds import Rounds, SamplerGraph
from galactics.core.storage.scratch import scratch_folder
from galactics.verify.reading.drawing import HandedOver
from galactics.verify.reading.floating import FloatingPoint, Fusing
from galactics.verify.reading.rejection import Oracle, SamplerReader
from galactics.verify.reading.sources import read_entry, translated
from galactics.verify.running.replacing import Generator
from galactics.verify.running.subject import Subject


def read_sampler(
    subject: Subject,
    generators: Sequence[Generator],
    graph: SamplerGraph,
    oracle: Oracle,
    fused: bool = False,
) -> Rounds:
    """Each product of floats is rounded, unless it is `fused` with the sum that it goes into."""
    with scratch_folder() as folder:
        module, syntax, barred = translated(subject, folder)
    foreign: set[str] = set()
    while True:
        reader = SamplerReader(module, syntax, graph, oracle, generators, foreign)
        floats = Fusing if fused else FloatingPoint
        reader.floating = barred or floats(graph, reader.hazard, fused)
        try:
            return reader.rounds(read_entry(subject, reader).outputs[0])
        except HandedOver as found:
            foreign |= found.names
