"""The second opinion on a count: the compiled sampler, on bytes for which the model has an answer.

Random bytes would never reach the rare outputs, nor the ends of a comparison's ranges. So the
diagrams give the least and the greatest bits that lead to each output, and others in between.
"""

import random
from collections.abc import Sequence

from galactics.core.programs.rounds import Rounds
from galactics.verify.counting.diagrams import Diagrams
from galactics.verify.counting.recording import Recorder, Recording
from galactics.verify.counting.rejection import Realised
from galactics.verify.counting.tallies import Witness
from galactics.verify.reading.refusals import Unsupported
from galactics.verify.running.replacing import Generator
from galactics.verify.running.replaying import EXHAUSTED, Tapes, build_replay, replay
from galactics.verify.running.shard import Fault
from galactics.verify.running.subject import Subject

_WORK = 1 << 21  # operands read, for the first round of all recordings together
_FEWEST, _MOST = 48, 1200
_SPARE_BYTES = 1 << 16
_SHOWN_BYTES = 64


class Crash(Exception):
    """The compiled sampler gave no result. The message says why, and on which bytes."""


class SecondOpinion:
    def __init__(
        self,
        builds: Sequence[Subject],
        generators: Sequence[Generator],
        rounds: Rounds,
        d: Diagrams,
    ) -> None:
        self._builds, self._generators, self._d = builds, generators, d
        self._source = random.Random(0)
        self._recorder = Recorder(rounds, 1 + len(generators), self._source)

    def of_a_count(self, realised: Realised) -> int:
        """Return how many calls were compared, in each of the builds."""
        recordings = self._recordings(realised)
        for subject in self._builds:
            executable = build_replay(subject, self._generators)
            found = replay(executable, [[*map(bytes, each.tapes)] for each in recordings])
            if isinstance(found, Fault):
                tapes = [*map(bytes, recordings[found.word].tapes)]
                if EXHAUSTED in found.cause:
                    raise self._disagreement(tapes, "draws more of them")
                raise Crash(f"{found.cause}, on {self._shown(tapes)}")
            for each, (word, left) in zip(recordings, found, strict=True):
                if left or word != each.result:
                    what = "draws fewer of them" if left else "gives another result"
                    raise self._disagreement([*map(bytes, each.tapes)], what)
        return len(recordings)

    def of_a_hazard(self, witness: Witness) -> None:
        """Raise the crash, if the compiled sampler shows one on the way to the hazard."""
        recordings = [self._started(witness, filler) for filler in (False, True, None)]
        self._recorder.play(recordings, most_retries=0)
        executable = build_replay(self._builds[0], self._generators)
        for each in recordings:
            spare = self._source.randbytes(_SPARE_BYTES)
            found = replay(executable, [[bytes(tape) + spare for tape in each.tapes]])
            if isinstance(found, Fault) and EXHAUSTED not in found.cause:
                raise Crash(f"{found.cause}, on {self._shown([*map(bytes, each.tapes)])}")

    def _recordings(self, realised: Realised) -> list[Recording]:
        """A quarter are on random bytes. Of many outputs, the rarest and the commonest are kept."""
        quarter = min(max(_WORK // (1 + self._recorder.cost), _FEWEST), _MOST) // 4
        outputs = sorted(realised.outputs.items(), key=lambda each: each[1].probability)
        if len(outputs) > quarter:
            outputs = [outputs[k * (len(outputs) - 1) // (quarter - 1)] for k in range(quarter)]
        fillers = (False, True, None)
        aimed = [(word, self._started(mass.witness, f)) for word, mass in outputs for f in fillers]
        others = [self._recorder.started({}, None) for _ in range(quarter)]
        retries = [each.retry for each in realised.loops[:quarter]]
        others += [self._started(witness, filler) for witness in retries for filler in fillers]
        self._recorder.play([each for _, each in aimed], most_retries=0)
        if any(each.result != word for word, each in aimed):
            raise Unsupported("the count and the program that was read disagree")
        self._recorder.play(others)
        return [each for _, each in aimed] + [each for each in others if each.result is not None]

    def _started(self, witness: Witness, filler: bool | None) -> Recording:
        def prefer() -> bool:
            return self._source.random() < 0.5 if filler is None else filler

        return self._recorder.started(witness.example(self._d, prefer), filler)

    def _disagreement(self, tapes: Tapes, what: str) -> Unsupported:
        return Unsupported(
            f"the compiled code is not what was read: on {self._shown(tapes)}, it {what}. "
            "One cause is two draws in one expression, whose order the language leaves open"
        )

    def _shown(self, tapes: Tapes) -> str:
        names = ["the callback", *(each.name for each in self._generators)]
        parts = [
            f"{tape[:_SHOWN_BYTES].hex()}{'...' * (len(tape) > _SHOWN_BYTES)} from {name}"
            for name, tape in zip(names, tapes, strict=True)
            if tape
        ]
        return f"the bytes {' and '.join(parts)}" if parts else "any bytes"
